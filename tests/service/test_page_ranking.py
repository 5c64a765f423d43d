"""Ranking and "Make sure" on the page, in a real Chromium."""

from pages import PHONE, begin, check_screen, press, prices, settled, stored, titles
from playwright.sync_api import expect


def last_answer(page):
    answer = stored(page)["answers"][-1]
    return answer["choice"], answer["ranking"], answer["worst"]


def type_keys(page, keys):
    for key in keys:
        page.keyboard.press(key)
    settled(page)


def test_making_sure_on_a_phone_by_taps_and_keys(shop, visit):
    page = begin(visit(shop.offer(headphones="example:headphones"), viewport=PHONE))
    press(page, "Show my results")
    expect(page.locator(".sure")).to_contain_text("at most 12 sets of 4")
    press(page, "Make sure")
    expect(page.get_by_role("heading", name="do you have a favourite?")).to_be_visible()
    press(page, "It does not matter to me")
    expect(page.locator(".progress")).to_have_text("Making sure: 1 of at most 12")
    expect(page.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "0")

    first = titles(page)
    press(page, f"Best ({first[0]})")
    press(page, f"Clear (Best: {first[0]}")
    press(page, f"Best ({first[2]})")
    expect(page.get_by_text("Now pick the worst.")).to_be_in_viewport()
    assert stored(page)["answers"] == []
    check_screen(page, "ranking")
    press(page, f"Worst ({first[0]})")
    assert last_answer(page) == (2, None, 0)

    press(page, "Order them all")
    type_keys(page, "241")
    assert last_answer(page) == (1, [1, 3, 0, 2], None)
    type_keys(page, "u")
    expect(page.locator(".news")).to_contain_text(f"Undone: Best: {titles(page)[1]}")
    type_keys(page, "42d")
    assert last_answer(page) == (3, [3, 1], None)

    press(page, "What I said")
    expect(page.locator(".places dt")).to_have_text(["Best", "Between", "Worst", "Best", "No. 2", "Then"])
    expect(page.locator(".places dd").nth(2)).to_contain_text(first[0])
    check_screen(page, "said-ranked")
    press(page, f"Change (Best: {first[2]}")
    expect(page.locator(".card .badge")).to_have_text(["Worst", "", "Best", ""])
    type_keys(page, "24")
    assert [stored(page)["answers"][0][key] for key in ("choice", "worst")] == [1, 3]

    for _ in range(3):
        type_keys(page, "u")
    assert stored(page)["answers"] == []
    press(page, "Order them all")
    while page.locator(".ranked").count():
        shown = prices(page)
        type_keys(page, [str(at + 1) for at in sorted(range(len(shown)), key=shown.__getitem__)[:-1]])
    assert titles(page)[0] == "Hazel Bud" and len(stored(page)["answers"]) <= 12
    expect(page.get_by_role("button", name="Make sure")).to_have_count(0)
    assert stored(page)["recommendation"]["max_regret"] <= 0.03
    check_screen(page, "made-sure")
