"""An open tab while the shop changes its products, criteria or name, or purges the interview."""

import re

import pytest
import small_pc
from pages import begin, interview_url, press, prices, require, settled, stored, titles
from playwright.sync_api import expect

import regretopt
from regretopt.service.public.problem import PublicProblemView

CRITERIA = 'price = { prefer = "low" }\nsize = {}\nmass = { prefer = "low" }\n'
CHANGED = "Our range has just changed"


@pytest.fixture
def offer(shop, tmp_path):
    """Restarts the shop with some change, and returns its address."""

    def offer(without=(), surcharge=0, criteria=CRITERIA, key="id", mass="mass", names=("tents",)):
        rows = [
            (f"Tent {chr(64 + size)}", 10 + size * size + surcharge, size, 1 + size * 7 % 5) for size in range(1, 13)
        ]
        lines = [",".join(map(str, row)) for row in rows if row[0] not in without]
        (tmp_path / "tents.csv").write_text("\n".join([f"name,price,size,{mass}", *lines]))
        title = '[catalog]\nfile = "tents.csv"\n' + ('id = "name"\n' if key == "id" else 'title = "name"\n')
        (tmp_path / "tents.toml").write_text(f"{title}[criteria]\n{criteria}")
        return shop.offer(**dict.fromkeys(names, tmp_path / "tents.toml"))

    return offer


def alert(page):
    return page.get_by_role("alert")


def test_a_removed_product_leaves_a_question_and_the_results(offer, visit):
    page = begin(visit(offer()))
    removed = titles(page)[:1]
    offer(removed)
    press(page, "I prefer this")
    expect(page.locator(".frame")).to_contain_text(CHANGED)
    assert removed[0] not in titles(page)
    press(page, "Show my results")
    expect(page.locator(".frame")).not_to_contain_text(CHANGED)
    removed.append(titles(page)[1])
    offer(removed)
    press(page, "Why not this one?")
    expect(alert(page)).to_contain_text(CHANGED)
    assert not set(removed) & set(titles(page))
    press(page, "Why not this one?")
    removed.append(titles(page)[1])
    offer(removed)
    page.reload()
    expect(alert(page)).to_contain_text("no longer on offer")
    settled(page)
    assert len(titles(page)) == 2
    assert not set(removed) & set(titles(page))


@pytest.mark.parametrize("key", ["id", "row number"])
def test_a_removed_product_leaves_the_search_and_no_other_is_taken_for_it(offer, visit, key):
    page = begin(visit(offer(key=key)))
    press(page, "Search")
    offer(["Tent C"], key=key)
    press(page, "Compare it (Tent C")
    expect(alert(page)).to_contain_text(CHANGED)
    expect(page.locator(".entries")).not_to_contain_text("Tent C")
    assert stored(page)["question"]["purpose"] != "requested"
    press(page, "Compare it (Tent D")
    assert "Tent D" in titles(page)


def test_coming_back_to_a_tab_shows_the_new_prices(offer, visit):
    page = begin(visit(offer()))
    press(page, "Show my results")
    before = dict(zip(titles(page), prices(page), strict=True))
    offer()
    press(page, "Back to the questions")
    expect(page.locator(".news")).to_be_empty()  # a restart alone is no change
    press(page, "Show my results")
    offer(surcharge=5)
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator(".news")).to_contain_text(CHANGED)
    assert prices(page)[0] == before[titles(page)[0]] + 5


def test_a_renamed_column_and_a_removed_criterion(offer, visit):
    page = begin(visit(offer()))
    require(page, "mass", "4")
    offer(criteria=CRITERIA.replace("mass", "weight"), mass="weight")
    require(page, "mass", "3")
    expect(alert(page)).to_contain_text(f"{CHANGED}, so that was not applied")
    expect(page.locator(".news")).to_contain_text("your must-have")
    require(page, "weight", "3")
    assert "weight <= 3" in stored(page)["requirements"]
    offer(criteria='weight = { prefer = "low" }\nsize = {}\n', mass="weight")
    page.locator("button.line.price").first.click()
    press(page, "It does not matter to me")
    expect(alert(page)).to_contain_text(CHANGED)
    expect(page.locator(".card .price")).to_have_count(0)
    press(page, "I prefer this")
    assert len(stored(page)["answers"]) == 1


def test_a_budget_for_a_price_that_has_gone(offer, visit):
    settled(page := visit(offer()))
    offer(criteria='mass = { prefer = "low" }\nsize = {}\n')
    begin(page, budget=50)
    expect(alert(page)).to_contain_text(CHANGED)
    assert len(titles(page)) == 2


def test_a_renamed_problem(offer, visit):
    address = f"{offer()}?problem=tents"
    opening, asking = visit(address), begin(visit(address))
    offer(names=["shelters"])
    press(opening, "No limit")
    press(asking, "I prefer this")
    for page in (opening, asking):
        expect(alert(page)).to_contain_text("That finder is no longer here")
        assert stored(begin(page))["problem"] == "shelters"
    offer(names=["shelters", "huts"])
    bookmarked = visit(address)
    expect(bookmarked.locator(".news")).to_contain_text("That finder is no longer here")
    expect(bookmarked.locator(".menu button")).to_have_count(2)


def test_the_report_of_a_purged_interview(offer, visit):
    page = begin(visit(offer()))
    press(page, "Show my results")
    page.request.delete(interview_url(page))
    page.get_by_role("link", name="Download the report").click()
    expect(alert(page)).to_contain_text("no longer exists, so here is a new one")
    assert len(titles(begin(page))) == 2


def test_a_new_price_of_a_part_is_told_while_configuring(shop, visit, tmp_path):
    page = begin(visit(shop.offer(pc=small_pc.write(tmp_path))))
    press(page, "Configure")
    press(page, re.compile("^Graphics card"))
    (tmp_path / "pc.uvl").write_text(small_pc.UVL.replace("Price 250", "Price 275"))
    shop.offer(pc=tmp_path / "pc.toml")
    page.locator(".part", has_text="G60").click()
    expect(page.locator(".news")).to_contain_text(CHANGED)
    expect(page.locator(".part", has_text="G60")).to_contain_text("275")


def test_the_version_tells_nothing_of_private_rows_or_columns(tmp_path):
    (tmp_path / "t.toml").write_text(
        'rules = ["margin > 0"]\n[catalog]\nfile = "t.csv"\n[criteria]\nprice = { prefer = "low" }\nsize = {}\n'
    )

    def version(*rows):
        (tmp_path / "t.csv").write_text("\n".join(["price,size,margin", *rows]))
        return PublicProblemView(regretopt.load(tmp_path / "t.toml")).version

    first = version("10,1,5", "20,2,5")
    assert version("20,9,0", "10,1,7", "20,2,8") == first
    assert version("10,2,5", "20,1,5") != first
