"""A customer configures a small PC in a real Chromium."""

import re

import pytest
import small_pc
from pages import PHONE, begin, check_screen, lose_reply, press, prices, require, require_part, settled, stored
from playwright.sync_api import expect

from regretopt.spaces.compiled.space import CompiledSpace


@pytest.fixture
def page(shop, visit, tmp_path):
    marked_up = small_pc.TOML.replace('"Case lights"', '"<i>Lights</i>"')
    return begin(visit(shop.offer(pc=small_pc.write(tmp_path, marked_up)), viewport=PHONE), 1000)


def test_a_must_have_part_is_required_and_a_conflict_says_what_to_give_up(page):
    require_part(page, "G60")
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


def amounts(within):
    """The amounts that can be seen, where "included" is none."""
    texts = within.locator(".cost:visible").all_inner_texts()
    return [float(digits) for text in texts if (digits := re.sub(r"[^\d.]", "", text))]


def pick(page, group, part):
    settled(page)
    header = page.locator(".part-group h3").get_by_role("button", name=re.compile(f"^{group}"))
    if header.get_attribute("aria-expanded") == "false":
        header.click()
    page.locator(".part", has_text=part).click()
    settled(page)


def chips(page):
    return page.locator(".chips button")


def test_the_parts_add_up_to_the_price_on_every_screen(page):
    def check_cards():
        cards = page.locator(".card").all()
        assert len(cards) > 1
        assert [sum(amounts(card)) for card in cards] == prices(page)
        expect(page.locator(".card .rest", has_text="Base price")).to_have_text(["Base price€300"] * len(cards))

    check_cards()
    press(page, "Configure")
    build = {name for name, has in stored(page)["recommendation"]["option"]["attributes"].items() if has is True}
    price = small_pc.price(build & small_pc.PRICES.keys())
    assert sum(amounts(page.locator(".part-groups"))) == price
    expect(page.locator(".build-bar .left")).to_have_text(re.compile(rf"^€{int(1000 - price)}(\.50)? under budget"))
    press(page, "Done")
    check_cards()


def test_folded_parts_count_towards_the_price(shop, visit, tmp_path):
    parts = "".join(
        f"[attributes.p{at}]\na = {{ price = {at + 1} }}\nb = {{ price = 50, fun = 1 }}\n" for at in range(16)
    )
    (tmp_path / "kit.toml").write_text(f'{parts}[criteria]\nprice = {{ prefer = "low", money = true }}\nfun = {{}}\n')
    page = begin(visit(shop.offer(kit=tmp_path / "kit.toml")), 400)
    press(page, "Show my results")
    card = page.locator(".card.first")
    assert (len(amounts(card)), sum(amounts(card))) == (6, prices(page)[0])
    card.get_by_text("Show 11 more").click()
    assert (len(amounts(card)), sum(amounts(card))) == (16, prices(page)[0])


def test_a_must_have_part_is_found_by_group_or_by_words(page):
    page.get_by_text("Add a must-have or a wish").click()
    expect(page.get_by_label("What", exact=True).locator("option")).to_have_text(["Price", "Speed", "Gaming", "Room"])
    page.get_by_label("Group", exact=True).select_option(label="Power")
    matches = page.locator(".part-finder .matches")
    expect(matches.locator("button")).to_have_text(["400 W+€30", "750 W+€120"])
    check_screen(page, "part-finder")
    page.get_by_label("Group", exact=True).select_option(label="All groups")
    page.get_by_label("Or find a part").fill("swift")
    expect(matches.locator("h4")).to_have_text(["Processor"])
    matches.get_by_role("button", name="Swift 7").click()
    press(page, "Without Processor: Swift 7")
    require_part(page, "system home", "Nice to have")
    expect(chips(page)).to_have_text(
        ["Price at most €1,000", "Without Processor: Swift 7", "Nice to have: System: Home"]
    )


def test_this_build_follows_a_pick(page):
    press(page, "Configure")
    for part, speed in (("Swift 7", 8), ("Swift 3", 3)):
        pick(page, "Processor", part)
        expect(page.locator(".sidebar .part-row").first).to_have_text(f"Speed{speed}")
        expect(page.locator(".build-bar .figures")).to_contain_text(f"Speed {speed}")


def test_undo_takes_back_a_pick_and_names_an_answer_first(page):
    press(page, "I prefer this")
    press(page, "Configure")
    pick(page, "Power", "750 W")
    press(page, "Undo", exact=True)
    expect(page.locator(".build-bar")).to_contain_text("Undone: Power: 750 W")
    assert (len(stored(page)["answers"]), stored(page)["requirements"]) == (1, ["Price <= 1000"])
    press(page, "Undo answer 1")
    assert stored(page)["answers"] == []


@pytest.mark.parametrize("lost", [["Swift 3"], ["Swift 7", "Swift 3"]])
def test_the_last_pick_counts_after_lost_replies(page, lost):
    press(page, "Configure")
    for part in lost:
        lose_reply(page, "**/picks")
        pick(page, "Processor", part)
        expect(page.get_by_role("alert")).to_contain_text("The connection failed")
    pick(page, "Processor", "Swift 7")
    expect(chips(page)).to_have_text(["Price at most €1,000", "Processor: Swift 7"])
    expect(page.locator(".build-bar")).to_contain_text("Chosen: Processor: Swift 7")


def remove_g60(shop, folder):
    (folder / "pc.uvl").write_text(small_pc.UVL.replace("          G60 {Price 250, gpu 6}\n", ""))
    shop.offer(pc=folder / "pc.toml")


@pytest.mark.parametrize("touched", ["G60", "Onboard"])
def test_a_removed_part_leaves_the_screen_with_a_sentence(page, shop, tmp_path, touched):
    press(page, "Configure")
    press(page, re.compile("^Graphics card"))
    expect(page.locator(".part")).to_have_count(3)
    remove_g60(shop, tmp_path)
    pick(page, "Graphics card", touched)
    expect(page.get_by_text("No longer on offer: Graphics card: G60.")).to_be_visible()
    expect(page.locator(".part .what")).to_have_text(["Onboard", "G90"])
    expect(page.get_by_role("alert")).to_be_empty()


def test_the_rest_of_the_build_stays_when_a_picked_part_is_removed(page, shop, tmp_path):
    press(page, "Configure")
    pick(page, "Processor", "Ember 5")
    pick(page, "Graphics card", "G60")
    remove_g60(shop, tmp_path)
    press(page, re.compile("^Power"))
    expect(page.get_by_text(re.compile("G60” is no longer on offer. The rest of your choices stay"))).to_be_visible()
    expect(chips(page)).to_have_text(["Price at most €1,000", "Processor: Ember 5"])
    expect(page.locator(".part-group h3 .what").nth(1)).to_have_text("Onboard")
    check_screen(page, "removed-pick")
    press(page, "Remove it from my choices")
    assert stored(page)["set_aside"] == []


def test_a_wish_on_the_camper_lists_no_front_without_a_deadline(shop, visit, monkeypatch):
    page = begin(visit(shop.offer(camper="example:camper")))
    seconds, listed = [], CompiledSpace._listed_front

    def recording(space, rises, falls, deadline):
        seconds.append(deadline.remaining)
        return listed(space, rises, falls, deadline)

    monkeypatch.setattr(CompiledSpace, "_listed_front", recording)
    require_part(page, "roof high", "Nice to have")
    expect(chips(page)).to_have_text(["Nice to have: roof is high"])
    assert max(seconds) < 2


def test_a_removed_part_leaves_the_finder_with_a_sentence(page, shop, tmp_path):
    page.get_by_text("Add a must-have or a wish").click()
    page.get_by_label("Or find a part").fill("G60")
    page.locator(".part-finder .matches button").click()
    remove_g60(shop, tmp_path)
    press(page, "Must have: Graphics card: G60")
    expect(page.get_by_role("alert")).to_contain_text("Our range has just changed")
    expect(page.get_by_text("G60")).to_have_count(0)


BROKEN_WORDS = r"""(elements) => elements.flatMap((element) => [...element.childNodes].flatMap((node) =>
    [...(node.data ?? "").matchAll(/[\p{L}\d][\p{L}\d.,]*/gu)].filter((word) => {
        const range = new Range();
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        return range.getClientRects().length > 1;
    }).map(String)))"""


def test_no_word_or_price_on_a_card_is_broken_on_a_phone(shop, visit, tmp_path):
    groups = "".join(
        f"[attributes.{name}]\nplain = {{ price = 10177.9 }}\nfine = {{ price = {11120.9 + 300 * at}, q{at} = 1 }}\n"
        for at, name in enumerate(["Motherboard", "Loudspeakers", "Processor"])
    )
    criteria = '[criteria]\nprice = { prefer = "low", money = true, unit = "EUR" }\nq0 = {}\nq1 = {}\nq2 = {}\n'
    (tmp_path / "kit.toml").write_text(groups + criteria)
    page = begin(visit(shop.offer(kit=tmp_path / "kit.toml"), viewport=PHONE))
    for step in ("Show my results", "Make sure", None):
        expect(page.locator(".card .cost").first).to_be_visible()
        assert page.locator(".card :not(.unseen)").evaluate_all(BROKEN_WORDS) == []
        if step:
            press(page, step)
    expect(page.locator(".ranked")).to_be_visible()
