"""The web page in a real Chromium. Set REGRETOPT_SCREENSHOTS to a folder to keep a picture of each state."""

import functools
import http.server
import json
import os
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (executable := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--no-sandbox"])


@pytest.fixture
def visit(browser):
    faults, contexts = [], []

    def visit(url, **settings):
        contexts.append(browser.new_context(**settings))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


def settled(page, picture=None):
    page.locator("[aria-busy=false]").wait_for()
    if picture and (folder := os.environ.get("REGRETOPT_SCREENSHOTS")):
        page.screenshot(path=f"{folder}/{picture}.png", full_page=True)


def press(page, name):
    settled(page)
    page.get_by_role("button", name=name).first.click()
    settled(page)


def cheapest(page):
    prices = [float(card.locator(".value").first.inner_text().split()[0]) for card in page.locator(".card").all()]
    return prices.index(min(prices))


def test_a_whole_interview_with_undo_and_reload(serve, visit):
    page = visit(serve("example:headphones").url, viewport={"width": 1120, "height": 720})
    settled(page, "budget")
    page.get_by_label("At most").fill("300")
    press(page, "Start")
    expect(page.get_by_role("button", name="Remove Price at most 300")).to_be_visible()
    first = page.locator(".card h3").all_inner_texts()
    press(page, "I prefer this")
    second = page.locator(".card h3").all_inner_texts()
    page.reload()
    expect(page.locator(".card h3")).to_have_text(second)
    press(page, "Undo")
    expect(page.locator(".card h3")).to_have_text(first)
    for turn in range(25):
        settled(page, "question" if turn == 4 else None)
        if page.get_by_text("Your shortlist").count():
            break
        page.keyboard.press(str(cheapest(page) + 1))
    settled(page, "results")
    expect(page.locator(".card")).to_have_count(3)
    expect(page.locator(".guarantee")).to_contain_text("your answers")
    assert float(page.locator(".card.first .value").first.inner_text().split()[0]) <= 49
    resumed = visit(page.url)
    expect(resumed.locator(".card h3")).to_have_text(page.locator(".card h3").all_inner_texts())
    press(page, "Delete my answers")
    resumed.reload()
    expect(resumed.get_by_role("alert")).to_contain_text("no longer exists")


def test_requirements_on_a_narrow_dark_screen(serve, visit):
    page = visit(
        serve("example:lunch", "example:camper").url, viewport={"width": 360, "height": 740}, color_scheme="dark"
    )
    press(page, "Camper van")
    press(page, "No limit")
    for name in ("About equal", "Skip", "None of these"):
        press(page, name)
    expect(page.get_by_text("Question 4")).to_be_visible()
    page.get_by_label("What").select_option(label="hob")
    page.get_by_label("Value").select_option(label="induction")
    press(page, "Add")
    page.get_by_label("What").select_option(label="battery")
    expect(page.get_by_label("Value").locator("option:disabled")).to_have_text(["lead", "lithium 100"])
    page.get_by_label("What").select_option(label="Price")
    page.get_by_label("Value").fill("10")
    press(page, "Add")
    expect(page.get_by_role("alert")).to_contain_text("Nothing would be left")
    settled(page, "phone")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    press(page, "Remove hob is induction")
    expect(page.locator(".chips button")).to_have_count(0)


def test_markup_is_shown_as_text_and_a_contradiction_can_be_revisited(serve, visit, tmp_path):
    names = ["<img src=x onerror=alert(1)>", "<script>alert(2)</script>", "<b>&amp;</b>"]
    rows = [f"{name},javascript:alert(3),{int(at == 0)},{int(at == 1)},{int(at == 2)}" for at, name in enumerate(names)]
    (tmp_path / "c.csv").write_text("\n".join(["name,url,<i>a</i>,b,c", *rows]))
    columns = {"file": "c.csv", "id": "name", "link": "url", "image": "url"}
    (tmp_path / "c.json").write_text(
        json.dumps({"name": "<u>Shop", "catalog": columns, "criteria": {"<i>a</i>": {}, "b": {}, "c": {}}})
    )
    page = visit(serve("c.json").url)
    for _ in range(3):
        settled(page)
        first, second = map(names.index, page.locator(".card h3").all_inner_texts())
        page.keyboard.press("1" if (second - first) % 3 == 1 else "2")
    settled(page, "conflict")
    expect(page.locator("regretopt-interview").locator("img, script, b, i, u, a")).to_have_count(0)
    expect(page.locator("h1")).to_have_text("<u>Shop")
    press(page, "Look again at question 3")
    page.keyboard.press("2" if (second - first) % 3 == 1 else "1")
    expect(page.get_by_text("Nothing else is better for you")).to_be_visible()


def test_embedded_in_another_site_and_translated(serve, visit, tmp_path):
    (tmp_path / "de.json").write_text(json.dumps({"language": "de", "budgetNone": "Ohne Grenze"}))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as shop:
        threading.Thread(target=shop.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{shop.server_port}"
        url = serve("example:headphones", "--allow-origin", origin, "--wording", "de.json").url
        (tmp_path / "index.html").write_text(
            f'<!doctype html><h1>A shop</h1><script type="module" src="{url}static/regretopt.js"></script>'
            '<regretopt-interview problem="headphones" k="3"></regretopt-interview>'
            '<script>addEventListener("regretopt-result", (e) => (document.title = e.detail.option.id))</script>'
        )
        page = visit(origin)
        press(page, "Ohne Grenze")
        expect(page.locator(".card")).to_have_count(3)
        press(page, "I prefer this")
        page.reload()
        expect(page.get_by_text("Question 2")).to_be_visible()
        settled(page, "embedded")
        press(page, "Show my results")
        expect(page).to_have_title(page.locator(".card.first h3").inner_text())
        assert page.url == f"{origin}/"
        shop.shutdown()


def test_labels_units_and_what_was_set_aside_or_cut_short(serve, visit, tmp_path):
    (tmp_path / "kit.toml").write_text(
        "[attributes]\nsize = { s = { price = 1, room = 1 }, l = { price = 4, room = 4 } }\n"
        '[display]\nlabels = { size = "Size", "size=s" = "Small" }\ngroups = { Body = ["size"] }\n'
        '[criteria]\nprice = { prefer = "low" }\nroom = {}\n'
    )
    page = visit(serve("kit.toml").url)
    expect(page.locator(".card .line", has_text="Small")).to_have_text("BodySizeSmall")

    def after_a_change(route):
        state = route.fetch().json()
        state["requirements"] = ["room >= 2 GB", "size == 's'", "room >= 2 or true"]
        state["set_aside"] = [{"kind": "requirement", "subject": "size == 's'", "message": ""}]
        state["recommendation"]["cut_short"] = True
        route.fulfill(json=state)

    page.route("**/api/interviews/*", after_a_change)
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("your must-have “Size is Small”")
    expect(page.locator(".chips button")).to_have_text(
        ["room at least 2 GB ✕", "Size is Small ✕", "room >= 2 or true ✕"]
    )
    expect(page.get_by_text("Time ran out")).to_be_visible()
