"""What people say outright: wishes, enough, critiques. What it does, and what becomes of it."""

import json

import pandas as pd
import pytest
from pytest import approx

import regretopt
from regretopt import InfeasibleError, InputError, Interview

SHOP = pd.DataFrame(
    [
        ("budget", 300, "4GB", 15.6, "poor", "Ash", "HDD", "2.4kg"),
        ("basic", 400, "8GB", 15.6, "fair", "Ash", "HDD", "2.2kg"),
        ("office", 600, "16GB", 15.6, "good", "Ash", "SSD", "2kg"),
        ("travel", 650, "16GB", 14, "good", "Ash", "HDD", "1.4kg"),
        ("niche", 650, "16GB", 15.6, "good", "Oak", "HDD", "2kg"),
        ("tiny", 700, "8GB", 11.6, "fair", "Elm", "SSD", "1kg"),
        ("studio", 900, "32GB", 15.6, "good", "Elm", "HDD", "2.1kg"),
        ("desk", 1500, "64GB", 17.3, "fine", "Elm", "SSD", "3kg"),
    ],
    columns=["name", "price", "ram", "size", "grade", "brand", "disk", "mass"],
)
CRITERIA = {
    "price": {"prefer": "low", "money": True},
    "ram": {},
    "size": {"prefer": "ideal"},
    "grade": {"order": ["poor", "fair", "good", "fine"]},
    "brand": {"prefer": "any"},
}


def shop(table=SHOP, criteria=CRITERIA):
    return regretopt.load(table, catalog={"id": "name"}, criteria=criteria)


PROBLEM = shop()
SAYINGS = {
    "favourite": lambda interview: interview.wish("brand == 'Oak'"),
    "ideal": lambda interview: interview.wish("size == 14"),
    "nice to have": lambda interview: interview.wish("disk == 'SSD'"),
    "enough": lambda interview: interview.enough("ram", 8),
    "enough of an order": lambda interview: interview.enough("grade", "fair"),
    "ignore": lambda interview: interview.ignore("brand"),
}


def reopened(interview, problem=PROBLEM):
    return Interview.from_dict(json.loads(json.dumps(interview.to_dict())), problem)


def ids(question):
    return {option.id for option in question.options}


def standing(interview):
    return {ranked.option.id: round(ranked.expected_loss, 9) for ranked in interview.ranking(8)}


@pytest.mark.parametrize(
    "wish, heavy, winner",
    [("size == 14", "size", "travel"), ("brand == 'oak'", "brand", "niche"), ("mass < 1.2kg", None, "tiny")],
)
def test_a_wish_brings_forward_what_was_wished_for(wish, heavy, winner):
    interview = Interview(PROBLEM)
    before = {ranked.option.id: ranked.chance for ranked in interview.ranking(8)}
    interview.wish(wish)
    assert {ranked.option.id: ranked.chance for ranked in interview.ranking(8)}[winner] > before[winner] + 0.1
    if heavy:
        interview.assume(f"{heavy} >= 0.95")
        assert interview.recommend().option.id == winner
    else:
        assert winner in ids(interview.ask())


@pytest.mark.parametrize(
    "rule, value", [("14 == size", 14), ("(size == (10 + 18) / 2)", 14), ("size == max(3, 14)", 14), ("size == -3", -3)]
)
def test_an_ideal_is_read_as_it_was_written(rule, value):
    interview = Interview(PROBLEM)
    interview.wish(rule)
    assert [(said.kind, said.about, said.value) for said in interview.statements] == [("favourite", "size", value)]


@pytest.mark.parametrize("amount", [16, "16", "16GB", "16 GB"])
def test_more_than_enough_is_neither_worth_paying_for_nor_a_reason(amount):
    interview = Interview(shop(criteria={name: CRITERIA[name] for name in ("price", "ram")}))
    interview.enough("ram", amount)
    interview.require("ram >= 16")
    best, reason = interview.recommend(), interview.explain("desk")
    assert (best.option.id, best.max_regret) == ("office", approx(0, abs=1e-9))
    assert (reason.verdict, reason.answers, reason.losses) == ("proven", (), ())
    assert [(gain.name, gain.value, gain.rival_value) for gain in reason.gains] == [("price", 600, 1500)]


def test_enough_of_the_least_still_counts_against_a_worse_newcomer():
    criteria = {name: CRITERIA[name] for name in ("price", "ram")}
    interview = Interview(shop(SHOP[1:], criteria))
    interview.enough("ram", 8)
    assert interview.recommend().max_regret == approx(0, abs=1e-9)
    later = reopened(interview, shop(criteria=criteria))
    # Whoever cares only for memory loses it all with the newcomer, and whoever cares only for price loses 100.
    later.require("price <= 400")
    best = later.recommend()
    assert best.max_regret == approx(1) if best.option.id == "budget" else best.max_regret >= 100 / 1100 - 1e-9


def test_someone_to_whom_nothing_matters_loses_nothing():
    interview = Interview(PROBLEM)
    for name in CRITERIA:
        interview.ignore(name)
    assert (interview.recommend().max_regret, interview.ask()) == (0, None)


@pytest.mark.parametrize("say", SAYINGS.values(), ids=SAYINGS)
def test_a_statement_is_saved_and_can_be_taken_back(say):
    interview = Interview(PROBLEM, time_budget=None)
    interview.tell(interview.ask(), 0)
    before = standing(interview)
    say(interview)
    say(interview)
    after, said = standing(interview), interview.statements
    assert after != before and len(said) == 2
    copy = reopened(interview)
    assert (copy.statements, standing(copy)) == (said, after)
    copy.undo()
    assert standing(copy) == before
    interview.retract(said[-1])
    assert standing(interview) == before
    interview.undo()
    assert standing(interview) == after


@pytest.mark.parametrize(
    "method, words, message",
    [
        ("wish", ["brand == 'Fir'"], "unknown value of brand"),
        ("wish", ["colour == 'red'"], "colour"),
        ("wish", ["price < 5"], "no option has"),
        ("wish", ["size = 14"], "write =="),
        ("wish", ["size == 1e18"], "far from any size"),
        ("wish", [None], "a wish is a rule"),
        ("enough", ["ram", "lots"], "ram takes a number"),
        ("enough", ["ram", None], "ram takes a number"),
        ("enough", ["ram", float("nan")], "ram takes a number"),
        ("enough", ["ram", "16 kg"], "ram: it is in GB"),
        ("enough", ["grade", "superb"], "unknown level of grade"),
        ("enough", ["brand", "Ash"], "no direction"),
        ("enough", [None, 1], "unknown criterion"),
        ("ignore", ["disk"], "unknown criterion"),
        ("consider", ["nothing"], "has the id 'nothing'"),
        ("consider", ["desk"], "price <= 1000"),
        ("critique", ["budget", "price", "less"], "nothing on offer has less price"),
        ("critique", ["budget", "price", "up"], "unknown direction"),
        ("critique", ["budget", "brand", "more"], "matter of taste"),
        ("critique", ["budget", "disk", "more"], "not a number"),
        ("critique", ["budget", None, "more"], "unknown name"),
        ("explain", ["nothing"], "has the id 'nothing'"),
        ("ranking", [0], "size"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(method, words, message):
    interview = Interview(PROBLEM)
    interview.require("price <= 1000")
    log = interview.events
    with pytest.raises((InputError, InfeasibleError), match=message):
        getattr(interview, method)(*words)
    assert interview.events == log


def test_enough_beyond_all_reach_changes_nothing():
    interview = Interview(PROBLEM)
    before = standing(interview)
    interview.enough("ram", 1e300)
    assert standing(interview) == before


@pytest.mark.parametrize("say", SAYINGS.values(), ids=SAYINGS)
def test_a_statement_outlives_a_change_of_stock(say):
    interview = Interview(PROBLEM)
    interview.tell(interview.ask(), 0)
    say(interview)
    later = reopened(interview, shop(SHOP[SHOP.name != "niche"].assign(price=lambda table: table.price + 10)[::-1]))
    assert (later.statements, later.set_aside) == (interview.statements, [])
    assert "niche" not in standing(later) | dict.fromkeys(ids(later.ask()))


@pytest.mark.parametrize("kind, column", [("favourite", "brand"), ("nice to have", "disk"), ("enough", "ram")])
def test_a_statement_on_a_column_that_is_gone_is_set_aside(kind, column):
    interview = Interview(PROBLEM)
    SAYINGS[kind](interview)
    criteria = {name: criterion for name, criterion in CRITERIA.items() if name != column}
    later = reopened(interview, shop(SHOP.drop(columns=column), criteria))
    assert [column in each.message for each in later.set_aside] == [True]
    assert later.ask() is not None


def test_enough_keeps_its_amount_when_the_unit_changes():
    criteria = {"price": CRITERIA["price"], "mass": {"prefer": "low"}}
    interview = Interview(shop(criteria=criteria))
    interview.enough("mass", "2000 g")
    in_grams = SHOP.assign(mass=[f"{float(cell[:-2]) * 1000:g}g" for cell in SHOP.mass])
    later = reopened(interview, shop(in_grams, criteria))
    later.require("price >= 600")
    assert (later.recommend().option.id, later.recommend().max_regret) == ("office", approx(0, abs=1e-9))


@pytest.mark.parametrize(
    "name, direction, rivals",
    [
        ("price", "less", {"budget", "basic"}),
        ("ram", "more", {"studio", "desk"}),
        ("grade", "more", {"desk"}),
        ("size", "less", {"travel", "tiny"}),
        ("mass", "less", {"travel", "tiny"}),
    ],
)
def test_a_critique_sets_the_option_against_one_that_is_so(name, direction, rivals):
    interview = Interview(PROBLEM)
    interview.critique("office", name, direction)
    question = reopened(interview).ask()
    assert question.purpose == "requested" and "office" in ids(question) and ids(question) - {"office"} <= rivals


def test_a_request_holds_for_one_question_and_can_be_undone():
    interview = Interview(PROBLEM)
    interview.consider("tiny")
    interview.undo()
    assert interview.ask().purpose is None
    interview.consider("tiny")
    assert reopened(interview, shop(SHOP[SHOP.name != "tiny"])).ask().purpose is None
    question = interview.ask()
    assert "tiny" in ids(question)
    interview.tell(question, 0)
    assert interview.ask().purpose is None


def test_openers_ask_for_the_budget_first_and_go_once_settled():
    interview = Interview(PROBLEM)
    budget, ideal, favourite = interview.openers
    assert (budget.kind, budget.range) == ("budget", (300, 1500))
    assert (ideal.choices, favourite.choices) == ((11.6, 14, 15.6, 17.3), ("Ash", "Elm", "Oak"))
    for opener, value in [(budget, 650), (ideal, 14), (favourite, None)]:
        interview.settle(opener, value)
    assert interview.openers == []
    assert max(ranked.option.attributes["price"] for ranked in interview.ranking()) == 650
    assert interview.recommend().weight_ranges["brand"] == (0, 0)


def test_explain_says_what_is_gained_given_up_and_excluded():
    interview = Interview(PROBLEM)
    interview.assume("price >= 0.9")
    reason = interview.explain("desk")
    assert reason.gains[0].name == "price" and {"ram", "grade"} <= {loss.name for loss in reason.losses}
    assert interview.explain(reason.option.id).rival != reason.option
    interview.require("price <= 300")
    assert (interview.explain("desk").verdict, interview.explain("desk").excluded_by) == ("excluded", ("price <= 300",))
    assert interview.explain().verdict == "alone"


def test_a_ranking_starts_with_the_recommendation_and_its_chances_add_up():
    interview = Interview(PROBLEM)
    ranking = interview.ranking(20)
    losses = [ranked.expected_loss for ranked in ranking]
    assert ranking[0].option == interview.recommend().option
    assert sorted(ranked.option.id for ranked in ranking) == sorted(SHOP.name)
    assert losses == sorted(losses) and sum(ranked.chance for ranked in ranking) == approx(1)
