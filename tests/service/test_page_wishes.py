"""Wishes, must-haves and results as a shopper reads them, in a real Chromium."""

import html
import json
import re

import pytest
from pages import begin, interview_url, press, prices, require, settled, stored, titles
from playwright.sync_api import expect

import regretopt
from regretopt.explain.labels import format_value
from regretopt.explain.phrases import rule_in_words
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.report.aggregate import Tally
from regretopt.service.report.render import report_html

LAPTOPS = """id,name,price,ram,screen,brand,build
1,Air,500,8,13,Oak,fair
2,Air,700,16,13,Oak,good
3,Air,1500,32,15,Oak,best
4,Slab,300,4,17,Elm,poor
5,Sliver,1900,8,11,Fir,best
"""
CRITERIA = {
    "price": {"prefer": "low", "label": "Price", "unit": "EUR", "money": True},
    "ram": {"label": "Memory", "unit": "GB"},
    "build": {"order": ["poor", "fair", "good", "best", "unheard of"], "label": "Build"},
    "screen": {"prefer": "ideal", "label": "Screen", "unit": "in"},
    "brand": {"prefer": "any", "label": "Brand"},
}
RULES = {
    "brand in ['Oak', 'Elm']": "Brand is Oak or Elm",
    "brand not in ['Fir']": "Brand is not Fir",
    "build in ['good', 'best']": "Build at least good",
    "build in ['poor', 'best']": "Build is poor or best",
    "name contains 'Air'": "name includes Air",
    "ram >= 8 and (brand == 'Oak' or ram > 16)": "Memory at least 8 GB and (Brand is Oak or Memory above 16 GB)",
    "brand == 'Elm' -> ram < 8": "if Brand is Elm, then Memory below 8 GB",
    "not (ram <= 4)": "not (Memory at most 4 GB)",
    "2 * (ram + 1) >= screen - 1": "2 × (Memory + 1) at least Screen − 1",
    "max(ram, screen) >= 15": "max(Memory, Screen) at least 15",
}


@pytest.fixture
def instance(tmp_path):
    (tmp_path / "laptops.csv").write_text(LAPTOPS)
    catalog = {"file": "laptops.csv", "id": "id", "title": "name"}
    (tmp_path / "laptops.json").write_text(json.dumps({"catalog": catalog, "criteria": CRITERIA}))
    return tmp_path / "laptops.json"


@pytest.fixture
def laptops(shop, visit, instance):
    return visit(shop.offer(laptops=instance))


def post(page, path, **body):
    reply = page.request.post(f"{interview_url(page)}/{path}", data=body)
    assert reply.ok, reply.text()


def reload(page):
    page.reload()
    settled(page)


def chips(page):
    return page.locator(".removable button")


def report(page):
    """The text of the downloadable report, without its certificate."""
    markup = page.request.get(f"{interview_url(page)}/report").text()
    return html.unescape(re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", markup, flags=re.DOTALL))


def test_every_kind_of_rule_reads_alike_on_the_page_and_in_the_report(laptops, instance):
    page, problem = begin(laptops), regretopt.load(instance)
    assert {rule: rule_in_words(problem, rule) for rule in RULES} == RULES
    for rule in RULES:
        post(page, "wishes", rule=rule)
    reload(page)
    expect(chips(page)).to_have_text([f"Nice to have: {words}" for words in RULES.values()])
    text = report(page)
    assert all(words in text for words in RULES.values())
    assert not any(rule in text for rule in RULES)


def test_each_result_says_whether_it_meets_a_wish_and_equal_titles_are_told_apart(laptops):
    page = begin(laptops)
    post(page, "requirements", name="brand", value="Oak")
    post(page, "wishes", name="ram", operator=">=", value=16)
    post(page, "openers", name="screen", value=13)
    reload(page)
    press(page, "Show my results")
    assert titles(page) == ["Air"] * 3
    memory = [{500: 8, 700: 16, 1500: 32}[price] for price in prices(page)]
    for place, size in zip([page.locator(".winner"), *page.locator(".alternatives .card").all()], memory, strict=True):
        expect(place).to_contain_text(f"{'Meets' if size >= 16 else 'Misses'} your wish: Memory at least 16 GB")
        expect(place).to_contain_text("Screen: 15 in, where you wished for 13 in" if size == 32 else "as you wished")
    against = [each for each in page.locator(".winner .reasons li").all_inner_texts() if "Air" in each]
    assert against and all(re.search(r"Air \(Memory \d+\sGB\)$", each) for each in against)
    assert ">=" not in page.locator(".screen").text_content()
    press(page, "Why not this one?")
    expect(page.locator("h2")).to_have_text(f"Why not Air (Memory {memory[1]} GB)?")
    expect(page.locator(".verdict")).to_contain_text(f"Air (Memory {memory[0]} GB)")
    expect(page.locator(".card", has_text="your wish: Memory at least 16 GB")).to_have_count(2)
    assert ">=" not in page.locator(".screen").text_content()


@pytest.mark.parametrize(
    ("path", "first", "second"),
    [("wishes", "ram >= 16", "ram >= 32"), ("requirements", "ram != 16", "ram != 32")],
)
def test_one_undo_takes_a_change_back(laptops, path, first, second):
    page = begin(laptops)
    post(page, path, rule=first)
    press(page, "What I said")
    press(page, "Change")
    page.get_by_role("dialog").get_by_label("Value").fill("32")
    press(page, "Save")
    assert [each["about"] for each in stored(page)["statements"]] == [second]
    press(page, "Undo")
    assert [each["about"] for each in stored(page)["statements"]] == [first]


def test_a_changed_wish_is_saved_and_undone_as_one_step(instance):
    problem = regretopt.load(instance)
    interview = regretopt.Interview(problem)
    interview.wish("ram >= 16")
    interview.wish("ram >= 32", instead_of=interview.statements[0])
    interview = regretopt.Interview.from_dict(json.loads(json.dumps(interview.to_dict())), problem)
    assert interview.undo().about == "ram >= 32"
    assert [said.about for said in interview.statements] == ["ram >= 16"]


def test_must_haves_on_an_ordered_level_and_on_a_brand(laptops):
    page = begin(laptops, budget=1000)
    for level in ("good", "fair"):
        require(page, "Build", level, how="at least")
        expect(chips(page)).to_have_text(["Price at most €1,000", f"Build at least {level}"])
    matches = page.request.get(f"{interview_url(page)}/options").json()["matches"]
    assert [each["option"]["id"] for each in matches] == ["1", "2"]
    page.get_by_text("Add a must-have or a wish").click()
    page.get_by_label("What", exact=True).select_option(label="Brand")
    reasons = ["Not available with “Build at least fair”: Elm.", "Not available with “Price at most €1,000”: Fir."]
    expect(page.locator(".greyed p")).to_have_text(reasons)
    expect(page.locator("option:disabled")).to_have_text(["Elm", "Fir"])
    press(page, "Remove Build at least fair")
    for brand in ("Oak", "Elm"):
        require(page, "Brand", brand)
        expect(chips(page)).to_have_text(["Price at most €1,000", f"Brand is {brand}"])
    page.get_by_text("Add a must-have or a wish").click()
    page.get_by_label("What", exact=True).select_option(label="Brand")
    expect(page.locator("option:disabled")).to_have_text(["Fir"])


def test_an_ideal_beyond_the_range_is_a_question(laptops):
    page = laptops
    press(page, "No limit")
    for choice, ideal in (("17 in", 17), ("Keep 100 in", 100)):
        page.get_by_label("About").fill("100")
        press(page, "Next")
        expect(page.locator(".feedback")).to_contain_text("runs from 11 in to 17 in")
        assert stored(page)["statements"] == []
        page.locator(".feedback").get_by_role("button", name=choice).click()
        settled(page)
        assert [each["value"] for each in stored(page)["statements"]] == [ideal]
        post(page, "undo")
        page.go_back()
        settled(page)


def test_a_link_opens_its_screen_in_another_browser(laptops, visit):
    page = begin(laptops)
    press(page, "I prefer this")
    for steps in (["Show my results", "Why not this one?"], ["What I said", "Change"]):
        for step in steps:
            press(page, step)
        other = visit(page.url)
        expect(other.locator("h2")).to_have_text(page.locator("h2").inner_text())
        assert titles(other) == titles(page)


def take_the_cheaper_to_the_end(page):
    while page.locator(".progress").count():
        shown = prices(page)
        page.keyboard.press(str(shown.index(min(shown)) + 1))
        settled(page)


def test_the_reason_for_stopping_is_true_after_going_back(headphones):
    page = begin(headphones, budget=40)
    press(page, "Show my results")
    expect(page.locator(".sure")).to_contain_text("There are still questions to ask")
    page.go_back()
    expect(page.locator(".progress")).to_be_visible()
    settled(page)
    take_the_cheaper_to_the_end(page)
    page.go_back()
    press(page, "Keep my answer")
    expect(page.locator(".sure")).to_contain_text("We stopped asking because")
    press(page, "Remove Price at most €40")
    expect(page.locator(".sure")).to_contain_text("There are still questions to ask")


def test_making_sure_says_how_long_it_takes_and_ends_in_time(laptops):
    page = begin(laptops)
    press(page, "Show my results")
    expect(page.locator(".sure")).to_contain_text("at most 12 sets")
    press(page, "Make sure")
    begin(page)
    expect(page.locator(".progress")).to_have_text("Making sure: 1 of at most 12")
    for _ in range(12):
        if question := stored(page)["question"]:
            post(page, "answers", question=question["id"], choice="skip")
    reload(page)
    expect(page.locator(".sure")).to_contain_text("We stopped asking because")


def test_a_notice_about_an_earlier_step_clears(laptops, shop, instance):
    page = begin(laptops)
    require(page, "Memory", "8")
    expect(page.locator(".news")).to_contain_text("Noted")
    require(page, "Memory", "64")
    expect(page.get_by_role("alert")).not_to_be_empty()
    expect(page.locator(".news")).to_be_empty()
    criteria = {name: each for name, each in CRITERIA.items() if name != "ram"}
    instance.write_text(json.dumps(json.loads(instance.read_text()) | {"criteria": criteria}))
    shop.offer(laptops=instance)
    reload(page)
    expect(page.locator(".news")).to_contain_text("no longer applies")
    press(page, "Skip")
    expect(page.locator(".notice")).to_have_count(0)
    press(page, "What I said")
    expect(page.locator(".news")).to_contain_text("no longer applies")


def test_the_owners_report_tells_equal_titles_apart(instance, browser, monkeypatch):
    monkeypatch.setattr("regretopt.service.report.render.weights_of", lambda *_: None)  # the tally has no choices
    public = PublicProblemView(regretopt.load(instance))
    winners = [public.problem.instance.options.option(row) for row in [0] * 5 + [1] * 6]
    with browser.new_page() as page:
        page.set_content(report_html("laptops", public, Tally(opened=11, informative=11, recommended=winners)))
        most = page.locator("h2:text('most recommended') ~ table").first
        expect(most.locator("tr", has_text="Air")).to_contain_text(
            [
                re.compile(r"Air \(#2\): Price 700 EUR, Memory 16 GB, Build good\s*6"),
                re.compile(r"Air \(#1\): Price 500 EUR, Memory 8 GB, Build fair\s*5"),
            ]
        )
        never = page.locator("h2:text('never recommended') ~ ul").first.locator("li")
        expect(never).to_have_text(["Air (#3): Price 1500 EUR, Memory 32 GB, Build best", "Slab", "Sliver"])


@pytest.mark.parametrize(
    "value, unit, text",
    [
        (841.9, "€", "841.90 €"),
        (12841.9, "EUR", "12,841.90 EUR"),
        (842.0, "€", "842 €"),
        (0.125, "$", "0.125 $"),
        (1.5, "KWD", "1.500 KWD"),
        (1.5, "kg", "1.5 kg"),
    ],
)
def test_reports_print_money_with_its_currencys_decimals(value, unit, text):
    assert format_value(value, unit) == text
