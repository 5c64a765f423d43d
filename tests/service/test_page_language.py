"""The web page in another language, and on another site."""

import functools
import http.server
import json
import re
import threading
from dataclasses import asdict

from pages import begin, interview_url, press, settled, stored, titles
from playwright.sync_api import expect

from regretopt.explain.messages import ENGLISH
from regretopt.model.rules.clause import Clause
from regretopt.model.rules.condition import Condition
from regretopt.service.app import STATIC

READINGS = [
    ("de", "40.000", 40_000),
    ("de", "1.250,5 €", 1250.5),
    ("de", "1.5", [1.5, 15]),
    ("de", "40,000", [40, 40_000]),
    ("en", "150,50", [150.5, 15_050]),
    ("en", "1.500", [1.5, 1500]),
    ("en", "1,500 EUR", 1500),
    ("en", "1.125", 1.125),
    ("en", "-.5", -0.5),
    ("en", "0,500", [0.5, 500]),
    ("en", "1e3", []),
    ("en", "", []),
    ("fr", "40 000,5", 40_000.5),
    ("de-CH", "40'000.5", 40_000.5),
    ("en-IN", "12,34,567", 1_234_567),
]


def test_numbers_are_read_as_they_are_printed_and_a_doubt_is_a_question(headphones):
    page = headphones
    read = """async (cases) => {
        const { readNumber } = await import(new URL("static/shared/fields.js", location.href));
        return cases.map(([locale, text]) => readNumber(text, locale, "EUR")).map((found) => found.value ?? found.readings);
    }"""
    assert page.evaluate(read, [list(case) for case in READINGS]) == [expected for *_, expected in READINGS]
    locales = ["en", "de", "fr", "es", "pl", "sv", "hi", "ar-EG", "fa", "bn", "de-CH", "de-AT"]
    printed = page.evaluate("(all) => all.map((each) => [each, (-1234567.25).toLocaleString(each)])", locales)
    assert page.evaluate(read, printed) == [-1234567.25] * len(locales)
    settled(page)
    page.get_by_label("At most").fill("150,50")
    press(page, "Start")
    expect(page.locator(".feedback button")).to_have_text(["€150.50", "€15,050"])
    press(page, "€150.50")
    assert stored(page)["requirements"] == ["price <= 150.5"]


def test_a_german_page(shop, visit, tmp_path):
    (tmp_path / "de.json").write_text(json.dumps({"language": "de", "budgetTitle": "Ihr Budget?"}))
    (tmp_path / "cars.csv").write_text("name,price,year\nA,21000,2019\nB,38500,2022\nC,52000,2024\n")
    (tmp_path / "cars.toml").write_text(
        '[catalog]\nfile = "cars.csv"\nid = "name"\n'
        '[criteria]\nprice = { prefer = "low", unit = "EUR", money = true }\nyear = {}\n'
    )
    page = visit(shop.offer({"wording": tmp_path / "de.json"}, cars=tmp_path / "cars.toml"))
    expect(page.get_by_role("heading", name="Ihr Budget?")).to_be_visible()
    expect(page.locator("html")).to_have_attribute("lang", "de")
    begin(page, budget="40.000")
    assert stored(page)["requirements"] == ["price <= 40000"]
    expect(page.locator(".card", has_text="38.500").locator(".value")).to_have_text(["38.500 €", "2022"])


def test_every_text_is_used_and_every_key_has_a_text():
    texts = ENGLISH
    source = "".join(path.read_text(encoding="utf-8") for path in STATIC.rglob("*.js"))
    assert set(re.findall(r'\.say\("(\w+)"', source)) <= set(texts)
    source += "".join(path.read_text(encoding="utf-8") for path in STATIC.parents[1].rglob("*.py"))
    composed = {"language", "moreNone", "lessNone", "restartYes", "restartConfirm", "forgetYes", "forgetConfirm"}
    assert [key for key in texts if f'"{key}"' not in source and key not in composed] == []


def test_embedded_in_another_site(serve, visit, tmp_path):
    (tmp_path / "de.json").write_text(json.dumps({"language": "de", "budgetNone": "Ohne Grenze"}))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        url = serve("example:headphones", "--allow-origin", origin, "--wording", "de.json").url
        (tmp_path / "index.html").write_text(
            f'<!doctype html><h1>A shop</h1><script type="module" src="{url}static/regretopt.js"></script>'
            '<regretopt-interview problem="headphones" k="3"></regretopt-interview>'
            '<script>addEventListener("regretopt-result", (e) => (document.title = e.detail.option.id))</script>'
        )
        page = visit(origin)
        press(page, "Ohne Grenze")
        assert len(titles(begin(page))) == 3
        page.keyboard.press("1")  # the best of the three, and then the worst
        page.keyboard.press("3")
        expect(page.get_by_text("Question 2")).to_be_visible()
        page.reload()
        expect(page.get_by_text("Question 2")).to_be_visible()
        press(page, "Show my results")
        expect(page).to_have_title(titles(page)[0])
        assert page.url == f"{origin}/"
        site.shutdown()


def test_rules_and_what_was_set_aside_read_as_words(headphones):
    def after_a_change(route):
        rules = ["battery >= 2 d", "style == 'in-ear'", "battery >= 2 or sound > 9", "price < 89"]
        conditions = {rule: asdict(found) for rule in rules if (found := Condition.parse(rule))}
        statements = [{"kind": "requirement", "about": rule} for rule in rules]
        lapsed = [{"kind": "requirement", "subject": rules[1]}]
        clauses = {rules[2]: asdict(Clause.parse(rules[2]))}
        changes = {"statements": statements, "set_aside": lapsed, "conditions": conditions, "clauses": clauses}
        route.fulfill(json=route.fetch().json() | changes)

    page = begin(headphones)
    page.route("**/api/interviews/*", after_a_change)
    page.reload()
    expect(page.locator(".news")).to_contain_text("your must-have “Style is in-ear”")
    chips = [
        "Battery at least 2 d",
        "Style is in-ear",
        "Battery at least 2 h or Sound score above 9",
        "Price below €89",
    ]
    expect(page.locator(".removable button")).to_have_text(chips)


def test_a_strict_bound_reads_as_words_and_can_be_changed(headphones):
    page = begin(headphones)
    for rule in ("price < 89", "battery >= 1 d"):
        assert page.request.post(f"{interview_url(page)}/requirements", data={"rule": rule}).ok
    press(page, "What I said")
    expect(page.locator(".entries p")).to_have_text(["Price below €89", "Battery at least 1 d"])
    expect(page.get_by_role("button", name="Change")).to_have_count(1)  # the editor would read the days as hours
    press(page, "Change")
    page.locator("dialog input").fill("120")
    press(page, "Save")
    assert set(stored(page)["requirements"]) == {"price < 120", "battery >= 1 d"}
