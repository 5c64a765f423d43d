"""No bound exceeds the regret against an option that is best on everything."""

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import linprog

import regretopt
from regretopt.deadline import Deadline
from regretopt.regret.union import reach
from regretopt.solvers.lp import DenseLp
from regretopt.utility.polytope import Cut, PartWorths, Polytope, WeightSet

TASTES = [PartWorths(0, np.array([1, 2, 3])), PartWorths(5, np.array([6, 7]))]


@pytest.mark.parametrize("relative", [True, False])
def test_the_ceiling_is_exact_with_tastes(relative):
    shares = np.isin(np.arange(8), [0, 4, 5])
    lower = np.zeros(8) if relative else shares * 0.25
    polytope = Polytope.box(lower, np.ones(8), shares & relative, TASTES)
    total = {"A_eq": [shares * 1.0], "b_eq": [1]} if relative else {}
    for direction in np.random.default_rng(0).normal(size=(20, 8)):
        best = linprog(-direction, polytope.rows, polytope.limits, bounds=[(low, 1) for low in lower], **total)
        assert polytope.ceiling(direction) == approx(-best.fun)
        assert DenseLp(polytope).bound(direction) == approx(-best.fun)
        assert polytope.contains(best.x)
    assert not polytope.contains(np.array([0.3, 0.4, 0, 0, 0.4, 0.3, 0, 0]))


def tasteful(space, levels=14):
    """The rules keep the sums well inside what their parts could add up to."""
    parts = {f"p{at}": {"no": {"gain": 0, "cost": 0}, "yes": {"gain": at + 1, "cost": 5 - at}} for at in range(6)}
    instance = {
        "attributes": parts | {"colour": [f"c{at}" for at in range(levels)]},
        "rules": ["gain <= 12", "gain >= 9"],
        "criteria": {"gain": {}, "cost": {"prefer": "low"}, "colour": {"prefer": "any"}},
    }
    return regretopt.load(instance, space=space)


@pytest.mark.parametrize("space", ["listed", "compiled", "mip"])
@pytest.mark.parametrize("method", ["exact", "mip", "iteration"])
def test_a_solve_with_no_time_claims_at_most_everything(space, method):
    problem, uppers = tasteful(space), []
    result = regretopt.solve(problem, k=2, method=method, time_limit=0, progress=lambda _, upper: uppers.append(upper))
    judged = regretopt.evaluate(problem, result.options, time_limit=0)
    # Two options leave a colour out, and someone cares for nothing else.
    assert (result.upper, judged.max_regret) == (approx(1), approx(1))
    assert max(*uppers, result.upper, judged.max_regret, judged.worst_case_regret) <= 1


@pytest.mark.parametrize("space", ["compiled", "mip"])
def test_a_space_knows_its_true_ranges(space):
    extent, true = tasteful(space).space.extent, tasteful("listed").space.extent
    assert (extent.lowest, extent.highest) == (approx(true.lowest), approx(true.highest))


def test_a_taste_with_many_levels_takes_few_programs(monkeypatch):
    rng, solves, maximise = np.random.default_rng(0), [], DenseLp.maximise
    values = {f"c{at}": {"q": quality} for at, quality in enumerate(rng.random(200).round(3).tolist())}
    problem = regretopt.load({"attributes": {"colour": values}, "criteria": {"q": {}, "colour": {"prefer": "any"}}})
    monkeypatch.setattr(DenseLp, "maximise", lambda *arguments: solves.append(1) or maximise(*arguments))
    assert regretopt.solve(problem).value == approx(1)
    assert len(solves) < 20


def test_ranges_of_weights_hold_with_no_time():
    simplex = Polytope.box(np.zeros(2), np.ones(2), np.ones(2, bool))
    weights = WeightSet(simplex.cut(Cut.of(np.array([[1.0, -1.0]]))))
    assert reach(weights, np.eye(2)) == approx([0.5, 1])
    assert reach(weights, np.eye(2), Deadline(0)) == approx([1, 1])
