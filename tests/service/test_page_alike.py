"""Searching for a product, and asking for one like it, on the page and behind it."""

import numpy as np
import pandas as pd
import pytest
from pages import begin, check_screen, press, prices, settled, stored, titles
from playwright.sync_api import expect

import regretopt
from regretopt import Interview
from regretopt.explain.search import CatalogSearch
from regretopt.service.public.problem import PublicProblemView

LAPTOPS = """\
sku,brand,model,kind,inches,ram,weight,price,backlit,supplier
a,Dell,XPS 13,Ultrabook,13.3,16GB,1.2,1599,yes,Secretco
b,Dell,XPS 13,Ultrabook,13.3,8GB,1.2,1299,yes,Secretco
c,Dell,Rugged 13,Toughened,13.3,8GB,2.4,1350,no,Secretco
d,Dell,XPS 15,Notebook,15.6,16GB,2,1399,yes,Secretco
e,Apple,MacBook Air,Ultrabook,13.3,8GB,1.3,1100,yes,Secretco
f,Apple,MacBook Pro,Ultrabook,13.3,16GB,1.4,1900,yes,Secretco
g,Bjørn,Élan,Notebook,15.6,16GB,1.9,500,no,Secretco
h,Bjørn,Élan Mini,Netbook,11.6,4GB,1,300,no,Secretco
i,Dell,XPS 13 Plume,Ultrabook,13.3,16GB,1.05,1750,yes,Secretco
j,Dell,XPS 13 Stock,Ultrabook,13.3,32GB,1.1,1199,yes,Secretco
k,Dell,Prototype,Ultrabook,13.3,16GB,1.2,1400,yes,Unreleased
"""
INSTANCE = """\
name = "Laptops"
rules = ["supplier != 'Unreleased'"]
[catalog]
file = "laptops.csv"
id = "sku"
title = "model"
show = ["kind", "backlit"]
[criteria]
price = { prefer = "low", label = "Price", unit = "EUR", money = true }
ram = { label = "Memory" }
weight = { prefer = "low", label = "Weight", unit = "kg" }
inches = { prefer = "ideal", label = "Screen" }
brand = { prefer = "any", label = "Brand" }
"""


@pytest.fixture(scope="module")
def laptops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("laptops")
    (folder / "laptops.csv").write_text(LAPTOPS, encoding="utf-8")
    (folder / "laptops.toml").write_text(INSTANCE, encoding="utf-8")
    return folder / "laptops.toml"


@pytest.fixture(scope="module")
def searches(laptops):
    """The terminal's search and the service's."""
    problem = regretopt.load(laptops)
    public = PublicProblemView(problem)
    return [
        (CatalogSearch(problem), problem.instance.options.ids),
        (public.search, public.problem.instance.options.ids),
    ]


@pytest.mark.parametrize(
    "query, found",
    [
        ("Dell XPS 13", "abij"),
        ("13 xps - DELL", "abij"),
        ("Apple", "ef"),
        ("bjorn elan", "gh"),
        ("ÉLAN", "gh"),
        ("book apple", "ef"),
        ("apple 16 gb", "f"),
        ("apple 16GB", "f"),
        ("15,6", "dg"),
        ("€1,399", "d"),
        ("1.9kg", "g"),
        ("toughened", "c"),
        ("backlit notebook", "d"),
        ("secretco", ""),
        (".*", ""),
    ],
)
def test_search_reads_what_a_card_shows(searches, query, found):
    for search, ids in searches:
        assert "".join(ids[row] for row in search.matches(query)) == found


def test_search_puts_titles_first_and_finds_no_hidden_row(searches):
    search, ids = searches[1]
    assert "".join(ids[row] for row in search.matches("13")) == "abcijef"
    assert search.matches("prototype") == []


def offer_for(interview, option, name="price"):
    interview.critique(option, name, "less")
    question = interview.ask()
    return question, [shown.id != option for shown in question.options].index(True)


@pytest.mark.parametrize("option, name, alike", [("f", "price", "e"), ("g", "price", "h"), ("a", "weight", "i")])
def test_the_offer_keeps_the_brand_and_size_where_it_can(laptops, option, name, alike):
    question, at = offer_for(Interview(regretopt.load(laptops)), option, name)
    assert question.options[at].id == alike


def test_an_option_that_only_fills_the_question_sets_no_limit(laptops):
    interview = Interview(regretopt.load(laptops))
    interview.require("price != 500")
    interview.critique("g", "price", "less")
    question = interview.ask()
    filler = [option.id != "h" for option in question.options].index(True)
    interview.tell(question, filler)
    assert interview.requirements == ["price != 500"]
    interview.revise(question, 1 - filler)
    assert interview.requirements == ["price != 500", "price <= 300"]


def test_real_laptops_are_offered_one_of_their_brand_and_size(data, cases):
    table = pd.read_csv(data / "catalogs/laptop_price.csv", encoding="latin1", index_col="laptop_ID")
    interview = Interview(regretopt.load(cases / "laptop_shop.toml"))
    for number, own in table.sample(25, random_state=1).iterrows():
        question, at = offer_for(interview, str(number), "Price_euros")
        interview.undo()
        offer, cheaper = table.loc[int(question.options[at].id)], table[table.Price_euros < own.Price_euros]
        assert offer.Price_euros < own.Price_euros
        if ((cheaper.Company == own.Company) & (cheaper.Inches == own.Inches)).any():
            assert offer.Company == own.Company and abs(offer.Inches - own.Inches) < 0.45


def test_after_choosing_the_cheaper_one_the_best_is_no_dearer_and_no_worse():
    problem = regretopt.load("example:headphones")
    for seed in range(21):
        interview = Interview(problem, seed=seed)
        for choice in np.random.default_rng(seed).integers(2, size=seed % 3).tolist():
            interview.tell(interview.ask(), choice)
        dearer = max(interview.ask().options, key=lambda option: option.attributes["price"])
        question, at = offer_for(interview, dearer.id)
        interview.tell(question, at)
        best, chosen = interview.recommend(), question.options[at]
        losses = {ranked.option.id: ranked.expected_loss for ranked in interview.ranking(50)}
        assert best.option.attributes["price"] <= chosen.attributes["price"]
        assert losses[best.option.id] <= losses[chosen.id]


def search(page, text, count):
    press(page, "Search", exact=True)
    page.get_by_role("searchbox").fill(text)
    expect(page.locator(".entries li")).to_have_count(count)


def choose(page, title):
    press(page, f"I prefer this: {title}")


def test_a_searched_product_over_the_budget_has_a_cheaper_like_and_the_limit_is_a_chip(shop, visit, laptops):
    page = begin(visit(shop.offer(laptops=laptops)), budget=1500)
    search(page, "pro apple", 1)
    press(page, "Like this, but")
    press(page, "Cheaper than €1,900")
    expect(page.get_by_text("Like MacBook Pro, but cheaper.")).to_be_visible()
    assert "MacBook Air" in titles(page)
    choose(page, "MacBook Air")
    assert stored(page)["recommendation"]["option"]["attributes"]["price"] <= 1100
    press(page, "Remove Price at most €1,100")
    assert stored(page)["requirements"] == ["price <= 1500"]


def test_a_result_and_a_ranked_card_can_be_critiqued(shop, visit, laptops):
    page = begin(visit(shop.offer(laptops=laptops)))
    press(page, "Show my results")
    best = stored(page)["recommendation"]["option"]
    press(page, "Like this, but")
    press(page, "Weight: less than")
    expect(page.locator(".card", has_text="Your example").locator("h3")).to_have_text(best["title"])
    weights = sorted(option["attributes"]["weight"] for option in stored(page)["question"]["options"])
    assert weights[0] < weights[1] == best["attributes"]["weight"]
    page.request.post(f"{shop.url}api/interviews/{stored(page)['id']}/make-sure")
    page.reload()
    settled(page)
    dearest = max(prices(page))
    page.locator(".ranked .card").nth(prices(page).index(dearest)).get_by_text("Like this, but").click()
    press(page, "Cheaper than")
    assert len(prices(page)) == 4 and sorted(prices(page))[2] < max(prices(page)) == dearest


def test_a_searched_product_that_is_preferred_wins_or_the_page_says_why_not(shop, visit, laptops):
    page = begin(visit(shop.offer(laptops=laptops)))
    best = stored(page)["recommendation"]["option"]["title"]
    search(page, "rugged", 1)
    press(page, "Compare it")
    assert set(titles(page)) == {best, "Rugged 13"}
    choose(page, "Rugged 13")
    press(page, "Show my results")
    expect(page.locator(".passed-over")).to_contain_text("You chose Rugged 13 (€1,350)")
    check_screen(page, "passed-over")
    for _ in range(len(LAPTOPS.splitlines())):
        if not stored(page)["passed_over"]:
            break
        expect(page.locator(".passed-over")).to_contain_text("You chose Rugged 13")
        assert page.locator(".passed-over li").count() > 0
        press(page, "Compare these two")
        choose(page, "Rugged 13")
    assert stored(page)["recommendation"]["option"]["title"] == "Rugged 13"


def test_a_better_level_stays_in_force_in_a_shoppers_words(headphones):
    page = begin(headphones)
    search(page, "alder 300", 1)
    press(page, "Like this, but")
    press(page, "Noise cancelling: better than basic")
    offer = next(each for each in stored(page)["question"]["options"] if each["title"] != "Alder 300")
    assert offer["attributes"]["style"] == "in-ear"
    choose(page, offer["title"])
    expect(page.locator(".removable button")).to_have_text("Noise cancelling at least good")


def test_the_search_is_kept_on_coming_back(shop, visit, laptops):
    page = begin(visit(shop.offer(laptops=laptops)))
    search(page, "Dell XPS 13", 4)

    def is_kept():
        expect(page.get_by_role("searchbox")).to_have_value("Dell XPS 13")
        expect(page.locator(".entries li")).to_have_count(4)

    press(page, "Why not this one?")
    press(page, "Back to the search")
    is_kept()
    press(page, "Compare it")
    page.go_back()
    is_kept()
    page.reload()
    is_kept()


def test_of_equal_matches_those_within_the_budget_come_first(shop, visit, laptops):
    page = begin(visit(shop.offer(laptops=laptops)), 1300)
    search(page, "XPS 13", 4)
    expect(page.locator(".entries li")).to_contain_text(["€1,299", "€1,599", "€1,199", "€1,750"])
