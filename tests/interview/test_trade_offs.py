"""Trade-offs, against the Charnes-Cooper LP solved by SciPy, and against people whose rates are known."""

from itertools import combinations

import numpy as np
import pytest
from samples import catalog
from scipy.optimize import linprog

import regretopt
from regretopt import InputError, Interview

CRITERIA = {"cost": {"prefer": "low", "unit": "EUR"}, "co2": {"prefer": "low", "unit": "t"}, "jobs": {}}
SIGNS = np.array([-1, -1, 1])


def plants(seed, **sections):
    """Options on a sphere, so that none is dominated. Returns the problem and the worth of a unit of each weight."""
    points = np.abs(np.random.default_rng(seed).normal(size=(40, 3)))
    raw = ((2 + SIGNS * points / np.linalg.norm(points, axis=1, keepdims=True)) * [50_000, 400, 30]).round()
    return catalog(dict(zip(CRITERIA, raw.T, strict=True)), CRITERIA, **sections), 1 / np.ptp(raw, axis=0)


def gains(option):
    return SIGNS * [option.attributes[name] for name in CRITERIA]


def ranked(problem, utility, answers, **settings):
    interview = Interview(problem, k=4, tolerance=0, time_budget=None, **{"shape": "straight", "margin": 0} | settings)
    while len(interview.answers) < answers and (question := interview.ask()):
        interview.tell(question, np.argsort([-utility(option) for option in question.options]).tolist())
    return interview


def ratio_range(rows, margin, above, below):
    """The range of above.w / below.w over w >= 0 with sum 1 and rows @ w <= margin, in the variables y = w / below.w."""
    rows, ends = np.reshape(rows, (-1, len(above))) - margin, []
    for sign in (1, -1):
        found = linprog(sign * above, rows, np.zeros(len(rows)), [below], [1], options={"presolve": False})
        if found.status == 2:
            return np.inf, -np.inf
        ends.append(-sign * np.inf if found.status == 3 else sign * found.fun)
    return tuple(ends)


@pytest.mark.parametrize(
    ("seed", "answers", "margin", "mistakes"),
    [(0, 0, 0, 0), (1, 1, 0, 0), (2, 3, 0, 0), (3, 4, 0.005, 0), (4, 4, 0, 1)],
)
def test_the_range_is_that_of_an_independent_lp(seed, answers, margin, mistakes):
    problem, units = plants(seed)
    slopes = np.array([0.4, 0.35, 0.25]) * units
    interview = ranked(problem, lambda option: gains(option) @ slopes, answers, margin=margin, mistakes=mistakes)
    cuts = [
        [(gains(each.question.options[b]) - gains(each.question.options[a])) * units for a, b in each.pairs]
        for each in interview.answers
    ]
    rates = interview.trade_offs("cost")
    assert [(rate.name, rate.step) for rate in rates] == [("co2", "1 t less"), ("jobs", "1 more")]
    for at, rate in enumerate(rates, 1):
        pieces = [
            ratio_range([row for cut in kept for row in cut], margin, np.eye(3)[at], np.eye(3)[0])
            for kept in combinations(cuts, len(cuts) - mistakes)
        ]
        expected = np.array([min(low for low, _ in pieces), max(high for _, high in pieces)]) * units[at] / units[0]
        assert [rate.low, rate.high] == pytest.approx(expected, rel=1e-6, abs=1e-9)
        assert rate.low <= slopes[at] / slopes[0] <= rate.high
        assert rate.low <= rate.probable[0] <= rate.likely <= rate.probable[1] <= rate.high


def test_with_curves_the_range_is_that_of_the_slopes_at_the_recommendation():
    """Cost is straight, and size has one knot, at 2: its value is a line from 1 to 5 plus a ramp from 1 to 2."""
    criteria = {"cost": {"prefer": "low", "shape": "straight"}, "size": {"shape": "curved"}}
    sizes, costs = np.array([1, 2, 2, 5, 5]), np.array([10, 20, 24, 50, 70])
    problem = catalog({"cost": costs, "size": sizes}, criteria)
    interview = Interview(problem, k=4, margin=0, tolerance=0, time_budget=None)
    features = np.column_stack([(70 - costs) / 60, (sizes - 1) / 4, np.minimum(sizes - 1, 1)])
    question = interview.ask()
    shown = features[[int(option.id) - 1 for option in question.options]]
    interview.tell(question, np.argsort(-shown @ [0.6, 0.2, 0.2]).tolist())
    interview.assume("cost >= 0.5")
    rows = [shown[b] - shown[a] for a, b in interview.answers[0].pairs] + [[-1, 1, 1]]
    assert interview.recommend().option.id == "2"
    (rate,) = interview.trade_offs("cost")
    expected = ratio_range(rows, 0, np.array([0, 1 / 4, 1 / 2]), np.array([1 / 60, 0, 0]))  # the mean of both sides
    assert (rate.low, rate.high) == pytest.approx(expected, rel=1e-6)
    assert 0 < rate.low < rate.high < np.inf


@pytest.mark.slow
def test_the_likely_rate_is_near_the_true_one():
    (problem, units), errors, inside = plants(7), [], []
    for weights in np.random.default_rng(7).dirichlet([4, 4, 4], 15):
        slopes = weights * units
        rates = ranked(problem, lambda option, slopes=slopes: gains(option) @ slopes, 5).trade_offs("cost")
        for rate, true in zip(rates, slopes[1:] / slopes[0], strict=True):
            errors.append(abs(np.log(rate.likely / true)))
            inside.append(rate.probable[0] <= true <= rate.probable[1])
    assert np.median(errors) < 0.1
    assert np.mean(inside) >= 0.8


def test_known_weights_give_exact_rates_for_levels_and_an_absolute_scale():
    table = {"cost": [100, 200, 300], "grade": ["c", "b", "a"], "flat": [1, 1, 1]}
    criteria = {"cost": {"prefer": "low"}, "grade": {"order": ["c", "b", "a"]}, "flat": {}}
    interview = Interview(catalog(table, criteria, weights={"known": ["cost == 0.8"]}), shape="straight")
    (rate,) = interview.trade_offs("cost")  # a grade is worth 0.1, and a unit of cost 0.8 / 200
    assert (rate.step, [rate.low, rate.likely, rate.high]) == ("b instead of c", pytest.approx([25] * 3))

    criteria = {"cost": {"prefer": "low", "weight": [1, 2]}, "noise": {"weight": [-6, 3]}}
    problem = catalog({"cost": [1, 9], "noise": [3, 700]}, criteria, weights={"scale": "absolute"})
    (rate,) = Interview(problem).trade_offs("cost")
    assert (rate.low, rate.high) == pytest.approx((-6, 3))
    (rate,) = Interview(problem).trade_offs("noise")
    assert (rate.low, rate.high) == (-np.inf, np.inf)


def test_worth_is_counted_only_in_a_number_that_matters():
    interview = Interview(regretopt.load("example:headphones"))
    interview.wish("mass <= 200")
    interview.ignore("battery")
    rates = {rate.name: rate for rate in interview.trade_offs("Price")}
    assert (rates["battery"].low, rates["battery"].high, rates["(mass <= 200)"].step) == (0, 0, "having it")
    for name, cause in [("style", "name a numeric criterion"), ("battery", "worth nothing"), ("prize", "price")]:
        with pytest.raises(InputError, match=cause):
            interview.trade_offs(name)
