"""The element in sites whose layout, colours and styles it knows nothing about."""

import json
import os

import pytest
from axe_playwright_python.sync_playwright import Axe
from pages import DESKTOP, PHONE, Shop, begin, press, settled, titles
from playwright.sync_api import expect

ELEMENT = '<regretopt-interview problem="headphones"></regretopt-interview>'


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("shop"))
    yield shop.offer(headphones="example:headphones")
    shop.close()


@pytest.fixture
def site(service, visit, request):
    """Opens a site's page with this markup. `before` may intercept its requests."""
    pages = []

    def site(markup, before=None, url=service, viewport=DESKTOP):
        pages.append(page := visit("about:blank", viewport=viewport))
        head = f'<!doctype html><meta charset="utf-8"><script type="module" src="{url}static/regretopt.js"></script>'
        body = f"{head}<style>body {{ font-family: sans-serif }}</style>{markup}"
        page.route("**/shop.html", lambda route: route.fulfill(body=body, content_type="text/html"))
        if before:
            before(page)
        page.goto(f"{url}shop.html")
        return page

    yield site
    if folder := os.environ.get("REGRETOPT_SCREENSHOTS"):
        pages[-1].screenshot(path=f"{folder}/{request.node.name}.png")


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def unreadable(page):
    page.evaluate(f"{Axe().axe_script}; null")
    found = page.evaluate("axe.run('regretopt-interview', {runOnly: ['color-contrast'], preload: false})")
    assert found["passes"]
    return [node["html"] for each in found["violations"] for node in each["nodes"]]


def test_it_has_a_width_in_any_parent_and_overflows_none(site):
    parents = [
        '<div style="display: flex">{}</div>',
        '<div style="display: flex; flex-wrap: wrap"><nav style="width: 200px">Menu</nav>{}</div>',
        '<div style="display: flex"><div>{}</div></div>',
        '<div style="display: flex; flex-direction: column; align-items: center">{}</div>',
        '<div style="display: grid; place-items: center">{}</div>',
        '<div style="display: grid; grid-template-columns: auto 1fr"><div>{}</div><p>Ad</p></div>',
        '<div style="display: inline-block">{}</div>',
        '<div style="float: left">{}</div>',
    ]
    page = site("".join(parent.format(ELEMENT) for parent in parents))
    expect(page.locator(".opening")).to_have_count(len(parents))
    for viewport in (DESKTOP, PHONE):
        page.set_viewport_size(viewport)
        widths = [frame.bounding_box()["width"] for frame in page.locator(".frame").all()]
        assert min(widths) > 0.75 * viewport["width"], widths
        assert page.locator("nav").bounding_box()["width"] == 200
        assert not overflows(page)


def test_nothing_sticks_out_of_a_narrow_column(site):
    page = begin(site(f'<aside style="width: 240px">{ELEMENT}</aside>'))
    right_edge = "(all) => Math.max(...all.map((each) => each.getBoundingClientRect().right))"
    assert page.locator(".frame :not(.unseen)").evaluate_all(right_edge) <= 248
    press(page, "Show my results")
    assert page.locator(".frame :not(.unseen)").evaluate_all(right_edge) <= 248


BACKGROUNDS = {
    "dark": ("body { background: #111; color: #eee }", "dark"),
    "dark section": ("main { background: oklch(20% 0.05 260) }", "dark"),
    "scheme alone": (":root { color-scheme: dark; background: canvas }", "dark"),
    "light card": (":root { color-scheme: dark } main { background: white }", "light"),
    "light text alone": ("body { color: white }", "dark"),
    "middling": ("body { background: #3a7bd5; color: white }", "light"),
    "gradient": ("body { background: linear-gradient(#203, #048); color: white }", "dark"),
}


@pytest.mark.parametrize("name", BACKGROUNDS)
def test_it_is_readable_on_any_background(site, name):
    style, scheme = BACKGROUNDS[name]
    page = begin(site(f"<style>{style}</style><main>{ELEMENT}</main>"))
    expect(page.locator(".frame")).to_have_css("color-scheme", scheme)
    assert unreadable(page) == []


def test_it_follows_a_switch_of_theme(site):
    page = site(f"<style>.night {{ background: black }}</style>{ELEMENT}")
    settled(page)
    expect(page.locator(".frame")).to_have_css("color-scheme", "light")
    page.evaluate("document.body.className = 'night'")
    expect(page.locator(".frame")).to_have_css("color-scheme", "dark")


def test_resets_and_root_font_sizes_change_nothing(site):
    page = begin(site(f"<style id='reset'></style>{ELEMENT}"))
    boxes = (
        "(all) => all.flatMap((each) => { const box = each.getBoundingClientRect(); return [box.width, box.height] })"
    )
    plain = page.locator(".card, h2").evaluate_all(boxes)
    for style in (
        "html { font-size: 62.5% }",
        "html { font-size: 100px } body { font-size: 0.14rem }",
        "body * { all: unset } body style { display: none }",
        "* { color: gray; font-size: 0; line-height: 0; letter-spacing: 1px; text-transform: uppercase; --text: red;"
        " white-space: nowrap; text-align: center; font-weight: 900; text-indent: 9px } html { font-size: 16px }",
    ):
        page.evaluate("(style) => { reset.textContent = style; dispatchEvent(new Event('resize')) }", style)
        assert page.locator(".card, h2").evaluate_all(boxes) == pytest.approx(plain, rel=0.03), style


@pytest.mark.parametrize("position", ["sticky", "fixed"])
def test_the_question_and_a_failure_appear_below_a_sticky_header(site, position):
    header = f'<header style="position: {position}; top: 0; z-index: 1; width: 100%; height: 120px"></header>'
    space = '<div style="height: 900px"></div>'
    page = begin(site(f"<style>html {{ font-size: 10px }}</style>{header}{space}{ELEMENT}{space}", viewport=PHONE))
    scroll_past = "(host) => scrollBy(0, host.getBoundingClientRect().top + 100)"
    page.locator("regretopt-interview").evaluate(scroll_past)
    press(page, "I prefer this")
    assert 120 <= page.locator("h1").bounding_box()["y"] < 160
    page.locator("regretopt-interview").evaluate(scroll_past)
    page.route("**/answers", lambda route: route.abort())
    press(page, "I prefer this")
    assert 120 <= page.get_by_role("alert").bounding_box()["y"] < 160


def test_the_direction_is_that_of_the_wording(site, shop, tmp_path):
    page = site(f'<body dir="rtl">{ELEMENT}')
    expect(page.locator("h2")).to_have_css("direction", "ltr")
    (tmp_path / "he.json").write_text(json.dumps({"language": "he", "questionTitle": "מה עדיף?"}))
    page = begin(site(ELEMENT, url=shop.offer({"wording": tmp_path / "he.json"}, headphones="example:headphones")))
    first, second = (card.bounding_box()["x"] for card in page.locator(".card").all())
    assert first > second
    assert not overflows(page)


def test_inside_a_shadow_root_the_page_gets_the_result(site):
    page = site(
        f'<body style="background: #111"><div><template shadowrootmode="open">{ELEMENT}</template></div>'
        '<script>addEventListener("regretopt-result", (event) => (document.title = event.detail.option.id))</script>'
    )
    press(begin(page), "Show my results")
    expect(page).to_have_title(titles(page)[0])
    expect(page.locator(".frame")).to_have_css("color-scheme", "dark")


def test_a_server_that_is_down_at_the_start_gets_a_message(site):
    def down(pattern):
        return lambda page: page.route(pattern, lambda route: route.abort())

    own_words = ELEMENT.replace("><", ">Gerade nicht erreichbar.<")
    expect(site(own_words, down("**/static/**")).get_by_text("Gerade nicht erreichbar.")).to_be_visible()

    page = site(own_words, down("**/*.{json,css}"))
    expect(page.get_by_role("alert").locator("slot")).to_be_attached()
    expect(page.get_by_text("Gerade nicht erreichbar.")).to_be_visible()
    page.unroute("**/*.{json,css}")
    expect(page.locator(".opening")).to_have_css("border-radius", "16px")  # it tries again by itself
    expect(page.locator("slot")).to_have_count(0)

    for pattern, message in (("**/*.{json,css}", "could not be loaded"), ("**/api/**", "The connection failed")):
        page = site(ELEMENT, down(pattern))
        expect(page.get_by_role("alert")).to_contain_text(message)
        expect(page.get_by_role("button", name="Try again")).to_be_visible()
    page.unroute(pattern)
    press(page, "Try again")
    expect(page.get_by_text("What is your budget?")).to_be_visible()
