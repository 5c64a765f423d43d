"""A customer configures a small PC in a real Chromium."""

import re

import pytest
import small_pc
from pages import PHONE, begin, check_screen, press, require, settled, stored
from playwright.sync_api import expect


@pytest.fixture
def page(shop, visit, tmp_path):
    marked_up = small_pc.TOML.replace('"Case lights"', '"<i>Lights</i>"')
    return begin(visit(shop.offer(pc=small_pc.write(tmp_path, marked_up)), viewport=PHONE), 1000)


def test_a_must_have_part_is_required_and_a_conflict_says_what_to_give_up(page):
    require(page, "G60", None)
    assert stored(page)["recommendation"]["option"]["attributes"]["G60"] is True
    require(page, "Gaming", "11")
    alert = page.get_by_role("alert")
    expect(alert).to_contain_text("“Gaming at least 11” does not go with")
    ways = [
        "raise the limit on Price from €1,000 to €1,440.50 (the least that would do) and give up “Graphics card: G60”"
    ]
    expect(alert.locator(".remedies button")).to_have_text([*ways, "settle for “Gaming at least 6”"])
    assert not re.search(r"uvl|line \d|=", alert.inner_text())
    press(page, "Raise the limit")
    assert stored(page)["requirements"] == ["Price <= 1440.5", "gpu >= 11"]
    expect(page.get_by_text("Your shortlist")).to_be_visible()  # only one build is left
    expect(page.locator(".card.first .part-row").first).to_have_text(re.compile("Processor.*Ember 5"))


def test_parts_are_picked_by_keyboard_and_the_price_follows(page):
    def activate(name):
        settled(page)
        page.get_by_role("button", name=name).first.press("Enter")

    def total():
        return page.locator(".build-bar strong")

    press(page, "Configure")
    activate(re.compile("^Power"))
    activate(re.compile("^400 W"))
    expect(page.get_by_role("button", name=re.compile("^400 W"), pressed=True)).to_be_focused()
    activate(re.compile("^Graphics card"))
    activate(re.compile("^G90"))
    expect(page.locator(".remedies")).to_contain_text("give up “Power: 400 W”")
    check_screen(page, "configurator")
    activate("Raise the limit")
    expect(total()).to_have_text("Price €1,440.50")
    activate(re.compile("^Onboard"))
    expect(page.locator(".chips button")).to_have_text(["Price at most €1,440.50", "Graphics card: Onboard"])
    price = stored(page)["recommendation"]["option"]["attributes"]["Price"]
    assert float(re.sub(r"[^\d.]", "", total().inner_text())) == price
    press(page, "Undo")
    expect(total()).to_have_text("Price €1,440.50")
    page.get_by_role("searchbox").fill("<i>")
    expect(page.locator(".part .what")).to_have_text(["<i>Lights</i>"])
