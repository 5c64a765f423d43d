"""Curves, ideal values and favourites, against answers worked out from their definitions."""

import highspy
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import linprog

import regretopt
from regretopt import Interview
from regretopt.regret.adversaries.base import ideal_regret
from regretopt.spaces.base import Extent

LOW, HIGH, IDEAL = {"prefer": "low"}, {}, {"prefer": "ideal"}
LINEAR = LOW | {"shape": "straight"}


def prefer(interview, winner, loser):
    interview.require(rule := f"name in ['{winner}', '{loser}']")
    interview.consider(winner)
    question = interview.ask()
    interview.tell(question, [option.id for option in question.options].index(winner))
    interview.lift(rule)


def catalog(criteria, weights=None, **columns):
    table = pd.DataFrame({"name": list("abcdefgh")[: len(columns["price"])], **columns})
    return regretopt.load(table, catalog={"id": "name"}, criteria=criteria, weights=weights or {})


def in_the_middle(ram=HIGH, weights=None):
    """On straight lines b is a poor deal: a quarter of the memory for half of the price."""
    return catalog({"price": LINEAR, "ram": ram}, weights, price=[0, 5, 10], ram=[0, 1, 4])


@pytest.mark.parametrize(
    "stated, shape, bends",
    [
        ({}, None, True),
        ({}, "straight", False),
        ({"ram": {"shape": "straight"}}, None, False),
        ({"weights": {"shape": "straight"}}, None, False),
        ({"weights": {"shape": "straight"}, "ram": {"shape": "curved"}}, None, True),
        ({"weights": {"shape": "curved"}}, "straight", True),
    ],
)
def test_answers_that_fit_a_curve_conflict_only_on_straight_lines(stated, shape, bends):
    interview = Interview(in_the_middle(**stated), shape=shape)
    prefer(interview, "b", "a")
    prefer(interview, "b", "c")
    assert len(interview.conflict) == (0 if bends else 2)
    assert Interview.from_dict(interview.to_dict(), interview.problem).conflict == interview.conflict
    assert interview.recommend().option.id == "b"


@pytest.mark.parametrize("stated, regret", [({}, 0), ({"shape": "straight"}, 0), ({"shape": "curved"}, 0.25)])
def test_evaluate_keeps_straight_lines_unless_told(stated, regret):
    problem = in_the_middle(weights={"known": ["price == ram"]} | stated)
    assert regretopt.evaluate(problem, ["c"]).max_regret == approx(regret, abs=1e-9)


@pytest.mark.parametrize("shape, conflicts", [(None, 0), ("straight", 2)])
def test_levels_of_an_order_may_be_any_distance_apart(shape, conflicts):
    """Only the top grade is worth paying for, which no diminishing curve allows."""
    criteria = {"price": LINEAR, "grade": {"order": ["poor", "fair", "fine"]}}
    interview = Interview(catalog(criteria, price=[0, 1, 10], grade=["poor", "fair", "fine"]), shape=shape)
    prefer(interview, "a", "b")
    prefer(interview, "c", "b")
    assert len(interview.conflict) == conflicts


def test_an_ideal_criterion_is_solved_evaluated_and_exported_exactly(tmp_path):
    price, size = np.array([3.0, 5, 4, 9, 6]), np.array([11.0, 12, 14, 15, 17])
    problem = catalog({"price": LOW, "size": IDEAL}, {"known": ["price == 0.4"]}, price=price, size=size)
    people = []
    for distance in abs(size - size[:, None]):
        share, corners = distance / distance.max(), np.linspace(0, 1, 7)
        people += [0.4 * (9 - price) / 6 + 0.6 * (1 - fall) for fall in (share, np.interp(share, corners, corners**2))]
    regrets = (np.max(people, axis=1, keepdims=True) - people).max(axis=0)
    assert [regretopt.evaluate(problem, [name]).max_regret for name in "abcde"] == approx(regrets)
    for method in ("exact", "mip"):
        assert regretopt.solve(problem, method=method).value == approx(regrets.min(), abs=1e-6)
    (path := tmp_path / "master.lp").write_text(regretopt.export(problem))
    solver = highspy.Highs()
    solver.silent()
    solver.readModel(str(path))
    solver.run()
    assert solver.getObjectiveValue() == approx(regrets.min(), abs=1e-6)


def test_an_ideal_is_learned_from_answers_alone():
    interview = Interview(catalog({"size": IDEAL}, price=[1] * 8, size=range(11, 19)))
    while question := interview.ask():
        interview.tell(question, int(np.argmin([abs(option.attributes["size"] - 12.1) for option in question.options])))
    assert interview.recommend().option.attributes["size"] == 12


def test_an_ideal_beyond_the_options_keeps_the_whole_scale():
    interview = Interview(catalog({"price": LOW, "size": IDEAL}, price=[1, 2], size=[10, 11]))
    interview.wish("size == 20")
    interview.assume("price == 0")
    assert interview.explain("a").gains[0].worth == approx(1)


@pytest.mark.parametrize("winner, loser", ["ab", "ba"])
def test_a_choice_between_options_equally_far_from_the_ideal_is_believed_and_proves_nothing(winner, loser):
    problem = catalog({"price": LOW, "size": IDEAL}, price=[1, 1, 2, 3], size=[13.1, 14.3, 13.7, 11])
    interview = Interview(problem)
    prefer(interview, winner, loser)
    interview.wish("size == 13.7")
    assert (interview.conflict, interview.recommend().weight_ranges["size"]) == ([], approx((0, 1)))
    interview.require("price == 1")
    assert interview.recommend().option.id == winner


def test_values_that_differ_by_rounding_are_one_knot():
    criteria = {"price": LOW, "sum": {"value": "x + y"}}
    interview = Interview(catalog(criteria, price=[1, 2, 0, 5], x=[0.1, 0.3, 0, 0.5], y=[0.2, 0, 0, 0.5]))
    assert interview.to_dict()["scale"]["criteria"]["sum"]["knots"] == approx([0.3])


def test_the_trivial_bound_counts_a_favourite_or_another_level_but_not_both():
    interview = Interview(catalog({"brand": {"prefer": "any"}}, price=[1, 2, 3], brand=list("xyz")))
    interview.wish("brand == 'x'")
    problem = interview._state.problem
    features = problem.space.matrix
    bound = ideal_regret(problem.weights, features[1:2], Extent.of(features), lambda w: (w @ features.T).max(axis=1))
    assert bound == approx(1)


def gap(curve, knots):
    """The greatest distance from a curve on [0, 1] to the nearest mix of ramps."""
    x = np.union1d(np.linspace(0, 1, 201), knots)
    ramps, ones = np.minimum(x[:, None] / [*knots, 1], 1), np.ones((len(x), 1))
    rows, total = np.block([[ramps, -ones], [-ramps, -ones]]), [[1] * ramps.shape[1] + [0]]
    return linprog([0] * ramps.shape[1] + [1], rows, np.append(curve(x), -curve(x)), total, [1]).fun


def test_what_the_knots_leave_out_is_as_the_manual_says():
    problem = regretopt.load(pd.DataFrame({"x": np.linspace(0, 1, 101)}), criteria={"x": {}})
    knots = Interview(problem).to_dict()["scale"]["criteria"]["x"]["knots"]
    assert knots == approx([0.15, 0.35, 0.55, 0.75, 0.9])
    smooth = [gap(lambda x, a=a: np.expm1(-a * x) / np.expm1(-a), knots) for a in (1, 4, 8)]
    sharp = max(gap(lambda x, t=t: np.minimum(x / t, 1), knots) for t in np.linspace(0.15, 1, 86))
    early = gap(lambda x: np.minimum(x / 0.05, 1), knots)
    assert [*smooth, sharp, early] == approx([0.003, 0.024, 0.073, 0.133, 0.667], abs=0.001)


def test_thresholds_are_believed_but_do_not_widen_the_bound():
    rows = pd.DataFrame({"id": list("pqr"), "a": [10, 0, 6], "b": [0, 10, 6]})
    interview = regretopt.Interview(regretopt.load(rows, criteria={"a": {}, "b": {}}, catalog={"id": "id"}))
    assert any("threshold" in name for name in interview._state.problem.scale.names)
    best = interview.recommend()
    # Among diminishing curves, the straight line is the worst for 6 against 10.
    assert (best.option.id, best.max_regret, best.cut_short) == ("r", pytest.approx(0.4), False)
