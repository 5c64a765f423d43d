"""A shopper's ways through the web page, in a real Chromium."""

import json
import re

from pages import PHONE, begin, check_screen, press, prices, require, require_part, settled, stored, titles
from playwright.sync_api import expect


def choose_the_cheaper(page):
    shown = prices(page)
    page.keyboard.press(str(shown.index(min(shown)) + 1))
    settled(page)


def said(page):
    return [(each["kind"], each["about"], each["value"]) for each in stored(page)["statements"]]


def test_who_always_takes_the_cheaper_gets_the_cheapest_with_figures_that_agree(headphones):
    page = begin(headphones, budget=40)
    while page.locator(".progress").count():
        choose_the_cheaper(page)
    expect(page.locator(".winner h3").first).to_have_text("Hazel Bud")
    expect(page.locator(".reasons")).to_contain_text("Within your budget of €40")
    expect(page.get_by_text("We stopped asking because")).to_be_visible()
    expect(page.locator(".guarantee")).to_be_hidden()
    probable, worst = (page.locator(each).text_content() for each in (".confidence", ".guarantee"))
    for figure in (r"(\d+)%", r"€(\d+)"):
        figures = [int(each) for each in re.findall(figure, probable + worst)]
        assert figures == sorted(figures)
    assert all(int(money) <= 40 for money in re.findall(r"€(\d+)", probable + worst))


def test_alternatives_say_what_they_trade_and_why_they_lost(headphones):
    page = begin(headphones, budget=200)
    for _ in range(3):
        choose_the_cheaper(page)
    press(page, "Show my results")
    (winner, *others), (price, *other_prices) = titles(page), prices(page)
    assert len(others) == 2
    for card, other in zip(page.locator(".alternatives .card").all(), other_prices, strict=True):
        expect(card.locator(".badge")).to_have_text(re.compile("Better on |Style: | cheaper"))
        for gap in re.findall(r"€(\d+) cheaper", card.inner_text()):
            assert int(gap) == price - other
        for gap in re.findall(r"Costs €(\d+) more", card.inner_text()):
            assert int(gap) == other - price
    press(page, "Why not this one?")
    assert titles(page) == [winner, others[0]]
    cheaper = page.locator(".card").nth(int(other_prices[0] < price))
    expect(cheaper.locator(".reasons")).to_contain_text(f"€{abs(other_prices[0] - price):.0f} cheaper")
    press(page, "Search")
    page.get_by_label("Name, brand or feature").fill("dogwood pro")
    expect(page.get_by_text("Found: 1", exact=True)).to_be_visible()
    press(page, "Why not this one?")
    expect(page.locator(".verdict")).to_contain_text("Price at most €200")
    press(page, "Remove Price at most €200")
    press(page, "Compare it")
    assert "Dogwood Pro" in titles(page)


def test_the_budget_is_asked_again_after_an_undo_and_can_be_raised(headphones):
    page = begin(headphones, budget=100)
    press(page, "Undo")
    expect(page.get_by_role("heading", name="What is your budget?")).to_be_visible()
    expect(page.locator(".news")).to_have_text("Undone: Price at most €100")
    page.get_by_role("slider").fill("100")
    press(page, "Start")
    press(page, "on-ear")
    require(page, "Price", "300")
    expect(page.locator(".removable button")).to_have_text(["Style: ideally on-ear", "Price at most €300"])
    assert stored(page)["requirements"] == ["price <= 300"]


def test_a_must_have_that_only_a_ruled_out_option_meets_offers_it_back(headphones):
    page = begin(headphones, budget=200)
    press(page, "Search")
    page.get_by_label("Name, brand or feature").fill("marathon")
    press(page, "Compare it (Elm Marathon)")
    press(page, "None of these")
    require(page, "Battery", "80")
    expect(page.get_by_role("alert")).to_contain_text("You ruled out the only match")
    expect(page.get_by_role("alert")).to_contain_text("Elm Marathon")
    expect(page.get_by_role("alert")).not_to_contain_text("200")
    press(page, "Bring it back")
    expect(page.locator(".winner h3").first).to_have_text("Elm Marathon")


def test_what_is_said_on_a_row_can_be_changed_and_taken_back(headphones):
    page = begin(headphones)

    def say(label, what):
        page.locator(".card").first.locator("button.line", has_text=label).click()
        press(page, what)

    anchor = stored(page)["question"]["options"][0]["attributes"]
    say("Battery", "I want more")
    hours = {option["id"]: option["attributes"]["battery"] for option in stored(page)["question"]["options"]}
    assert hours[anchor["model"]] < max(hours.values())
    enough = hours[titles(page)[0]]
    say("Battery", "That is enough")
    assert said(page) == [("enough", "battery", enough)]
    say("Sound", "Nice to have")
    say("Price", "Must have")
    assert [kind for kind, *_ in said(page)] == ["enough", "wish", "requirement"]
    press(page, "I prefer this")
    press(page, "What I said")
    for what, value in (("Battery", "30"), ("Nice to have", "7.5"), ("Price", "250")):
        press(page, f"Change ({what}")
        page.get_by_role("dialog").get_by_label("Value").fill(value)
        press(page, "Save")
    press(page, re.compile("Take back .* rather than"))
    assert said(page) == [
        ("enough", "battery", 30),
        ("wish", "sound >= 7.5", None),
        ("requirement", "price <= 250", None),
    ]
    press(page, "Undo")
    expect(page.get_by_text("Question 2")).to_be_visible()


def test_back_reload_starting_again_and_deleting(headphones, visit):
    page = begin(headphones, budget=300)
    first = titles(page)
    press(page, "I prefer this")
    second = titles(page)
    page.go_back()
    expect(page.get_by_text(f"Your answer: {first[0]}")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("do you have a favourite?")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("At most")).to_have_value("300")
    page.evaluate("history.go(3)")
    expect(page.get_by_text("Question 2")).to_be_visible()
    assert titles(page) == second
    press(page, "Show my results")
    shortlist, link = titles(page), page.url
    page.reload()
    expect(page.locator(".card h3")).to_have_text(shortlist)
    press(page, "Start again")
    assert page.url == link
    press(page, "Yes, start again")
    expect(page.get_by_label("At most")).to_have_value("")
    page.go_back()
    expect(page.locator(".card h3")).to_have_text(shortlist)
    press(page, "Delete my answers")
    press(page, "Cancel")
    assert len(stored(page)["answers"]) == 1
    press(page, "Delete my answers")
    press(page, "Yes, delete them")
    expect(page.locator(".news")).to_have_text("Your answers have been deleted.")
    expect(visit(link).get_by_role("alert")).to_contain_text("no longer exists")


def test_markup_stays_text_and_on_a_phone_a_clash_is_heard_and_leaves_the_buttons_in_reach(shop, visit, tmp_path):
    names = ["<img src=x onerror=alert(1)>", "<script>alert(2)</script>", "<b>&amp;</b>"]
    rows = [f"{name},javascript:alert(3),{int(at == 0)},{int(at == 1)},{int(at == 2)}" for at, name in enumerate(names)]
    (tmp_path / "c.csv").write_text("\n".join(["name,url,<i>a</i>,b,c", *rows]))
    columns = {"file": "c.csv", "id": "name", "link": "url", "image": "url"}
    instance = {"name": "<u>Shop", "catalog": columns, "criteria": {"<i>a</i>": {}, "b": {}, "c": {}}}
    (tmp_path / "c.json").write_text(json.dumps(instance))
    page = visit(shop.offer(c=tmp_path / "c.json"), viewport=PHONE | {"height": 480})
    settled(page)
    live = page.locator(".news[role=status]").element_handle()
    for _ in range(3):
        for choice in page.get_by_role("button", name="I prefer this").all():
            expect(choice).to_be_in_viewport(ratio=1)
        first, second = map(names.index, titles(page))
        page.keyboard.press("1" if (second - first) % 3 == 1 else "2")
        settled(page)
    assert "answers disagree" in live.inner_text()
    press(page, "Review")
    check_screen(page, "clash")
    expect(page.locator("regretopt-interview").locator("img, script, b, i, u, a")).to_have_count(0)
    expect(page.locator("h1")).to_have_text("<u>Shop")
    press(page, "Look again at question 3")
    page.keyboard.press("2" if (second - first) % 3 == 1 else "1")
    expect(page.locator(".guarantee")).to_contain_text("At worst it falls 1% short")  # the margin, rounded up


def test_a_model_greys_what_is_impossible_and_admits_an_unfinished_search(shop, visit):
    page = visit(shop.offer(lunch="example:lunch", camper="example:camper"))
    press(page, "Camper van")
    begin(page)
    require_part(page, "hob induction")
    page.get_by_text("Add a must-have or a wish").click()
    page.get_by_label("Group", exact=True).select_option(label="battery")
    expect(page.locator(".part-finder .impossible")).to_contain_text(["lead", "lithium 100"])
    press(page, "Remove hob is induction")
    assert stored(page)["requirements"] == []
    page.route("**/recommendation?*", lambda route: route.fulfill(json=route.fetch().json() | {"cut_short": True}))
    press(page, "Show my results")
    expect(page.get_by_text("a better match may exist")).to_be_visible()
