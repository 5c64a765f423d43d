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


def after_critique(name="price", direction="less", takes_other=True):
    interview = Interview(PROBLEM)
    interview.critique("office", name, direction)
    question = interview.ask()
    anchor = [option.id for option in question.options].index("office")
    interview.tell(question, 1 - anchor if takes_other else anchor)
    return interview, question, anchor


def offered(interview):
    return {name for name in SHOP.name if interview.is_on_offer(name)}


@pytest.mark.parametrize(
    "name, direction, rule, left",
    [
        ("price", "less", "price <= 400", {"budget", "basic"}),
        ("ram", "more", "ram >= 32", {"studio", "desk"}),
        ("grade", "more", "grade in ['fine']", {"desk"}),
        ("size", "less", "size <= 14", {"travel", "tiny"}),
        ("mass", "less", "mass <= 1.4kg", {"travel", "tiny"}),
    ],
)
def test_choosing_what_a_critique_asked_for_requires_it(name, direction, rule, left):
    interview = reopened(after_critique(name, direction)[0])
    assert (interview.requirements, offered(interview)) == ([rule], left)
    assert interview.recommend().option.id in left


def test_a_critique_removes_only_what_is_dearer_than_the_chosen_option():
    interview = Interview(PROBLEM)
    interview.critique("tiny", "price", "less")
    question = interview.ask()
    interview.tell(question, at := [option.id != "tiny" for option in question.options].index(True))
    assert offered(interview) == set(SHOP.name[SHOP.price <= question.options[at].attributes["price"]])


@pytest.mark.parametrize(
    "take_back",
    [
        lambda interview, question, anchor: interview.undo(),
        lambda interview, question, anchor: interview.lift("price <= 400"),
        lambda interview, question, anchor: interview.withdraw(question),
        lambda interview, question, anchor: interview.revise(question, anchor),
        lambda interview, question, anchor: interview.revise(question, "tie"),
        lambda interview, question, anchor: interview.retract(interview.statements[-1]),
        lambda interview, question, anchor: interview.exchange(interview.statements, []),
    ],
)
def test_the_limit_from_a_critique_can_be_taken_back(take_back):
    interview, question, anchor = after_critique()
    take_back(interview, question, anchor)
    assert offered(interview) == offered(reopened(interview)) == set(SHOP.name)


def test_keeping_the_criticised_option_limits_nothing_until_that_is_revised():
    interview, question, anchor = after_critique(takes_other=False)
    assert interview.requirements == []
    interview.revise(question, 1 - anchor)
    assert interview.requirements == ["price <= 400"]


def test_a_revised_critique_does_not_overrule_a_later_requirement():
    interview, question, anchor = after_critique(takes_other=False)
    interview.require("price >= 600")
    interview.revise(question, 1 - anchor)
    assert interview.requirements == ["price >= 600"]


def test_a_critique_that_was_stored_without_a_limit_opens_as_it_was():
    record = after_critique()[0].to_dict()
    record["events"] = [
        {k: v for k, v in event.items() if k not in ("limit", "required")} for event in record["events"]
    ]
    interview = Interview.from_dict(record, PROBLEM)
    assert (len(interview.answers), offered(interview)) == (1, set(SHOP.name))


@pytest.mark.parametrize(
    "rule, is_budget",
    [
        ("price >= 400", False),
        ("400 < price", False),
        ("price != 400", False),
        ("not price <= 400", False),
        ("price <= 700 or ram >= 32", False),
        ("price not in [300]", False),
        ("700 >= price", True),
        ("400 <= price <= 700", True),
        ("not (price > 700 or ram < 8)", True),
        ("price == 400", True),
        ("price in [300, 400]", True),
    ],
)
def test_only_a_ceiling_settles_the_budget(rule, is_budget):
    interview = Interview(PROBLEM)
    interview.require(rule)
    assert ("budget" not in [opener.kind for opener in interview.openers]) == is_budget


def test_an_assumption_said_twice_is_one_step():
    interview = Interview(PROBLEM)
    for _ in range(2):
        interview.assume("price >= 0.3")
    interview.undo()
    assert (interview.assumptions, interview.can_undo) == ([], False)


@pytest.mark.parametrize("later_answers", [0, 1])
def test_revising_to_none_is_the_same_as_telling_none(later_answers):
    told, revised = Interview(PROBLEM), Interview(PROBLEM)
    told.tell(told.ask(), "none")
    revised.tell(question := revised.ask(), 0)
    for _ in range(later_answers):
        revised.tell(revised.ask(), "skip")
    revised.revise(question, "none")
    assert revised.recommend().expected_weights == approx(told.recommend().expected_weights)
    assert later_answers or revised.ask() == told.ask()


@pytest.mark.parametrize("is_criterion", [True, False])
@pytest.mark.parametrize(
    "cells",
    [
        ["256 GB", "512 GB", "1 TB"],
        ["1 lb", "900 g", "1.1 kg"],
        ["$1.2k", "$900", "$950"],
        ["1.2M", "900k", "5"],
        [1 / 3, 2 / 3, -1e-7],
        ["a b", None, "it's"],
    ],
)
def test_whatever_is_possible_can_be_picked(cells, is_criterion):
    own = {"x": {"prefer": "any" if None in cells else "high", "missing": "other" if None in cells else None}}
    problem = regretopt.load(
        pd.DataFrame({"y": [1, 2, 3], "x": cells}), criteria={"y": {}} | (own if is_criterion else {})
    )
    for value in Interview(problem).possible("x"):
        interview = Interview(problem)
        assert interview.why_not({"x": value}) == []
        assert interview.complete({"x": value}).option.attributes["x"] == value
        interview.forbid("x", value)
        assert value not in interview.possible("x")
        interview.undo()
        interview.fix("x", value)
        assert interview.possible("x") == [value]


def test_on_a_continuum_a_critique_requires_a_noticeable_step(tmp_path):
    (path := tmp_path / "mix.lp").write_text("Minimize\n cost: 100 x\n co2: y\nSubject To\n x + y = 1\nEnd\n")
    interview = Interview(regretopt.load(path, criteria={"cost": {}, "co2": {}}), shape="straight")
    interview.assume("co2 >= 0.9")
    dearest = interview.recommend().option
    interview.critique(dearest, "cost", "less")
    question = interview.ask()
    interview.tell(question, [option != dearest for option in question.options].index(True))
    assert dearest.attributes["cost"] == approx(100)
    assert interview.recommend().option.attributes["cost"] == approx(97, abs=0.01)


@pytest.mark.parametrize("level", ["1.1", "1.10"])
def test_a_favourite_keeps_the_spelling_that_tells_two_levels_apart(tmp_path, level):
    (tmp_path / "releases.csv").write_text("id,release,speed\na,1.1,1\nb,1.10,2\nc,beta,3\n")
    criteria = {"release": {"prefer": "any"}, "speed": {}}
    interview = Interview(regretopt.load({"catalog": {"file": str(tmp_path / "releases.csv")}, "criteria": criteria}))
    interview.wish(f"release == {level}")
    assert interview.statements[0].value == level
