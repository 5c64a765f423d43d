"""Curves on mixed-integer models: exact optima without binaries, and options from warm relaxations."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx

import regretopt
from regretopt.model.configurations import SparseRules
from regretopt.spaces.base import stack
from regretopt.utility.basis import Basis, Polyline

CRITERIA = {"cost": {"prefer": "low"}, "co2": {"prefer": "low"}}
CONCAVE = (
    Polyline((0, 50, 120), (1, 1, 0)),
    Polyline((0, 120), (1, 0)),
    Polyline((0, 30, 60, 100), (1, 0.9, 0.6, 0)),
    Polyline((0, 45, 100), (0, 1, 0)),
)


def plants(with_gas=False):
    """Coal is cheap and wind is clean. Gas lies between them, but has a set-up cost and a least output."""
    model = pyo.ConcreteModel()
    model.coal, model.wind, model.gas = (pyo.Var(bounds=(0, top)) for top in (100, 100, 100 * with_gas))
    model.built = pyo.Var(domain=pyo.Binary)
    model.demand = pyo.Constraint(expr=model.coal + model.wind + model.gas == 100)
    model.most = pyo.Constraint(expr=model.gas <= 60 * model.built)
    model.least = pyo.Constraint(expr=model.gas >= 20 * model.built)
    model.cost = pyo.Expression(expr=0.2 * model.coal + model.wind + 0.3 * model.gas + 10 * model.built)
    model.co2 = pyo.Expression(expr=model.coal + 0.5 * model.gas)
    return regretopt.load(model, criteria=CRITERIA)


def curved_plants():
    space = plants(with_gas=True).space
    return space.scored_by(Basis(space.basis.quantities, np.array([0, 0, 1, 1]), CONCAVE))


def features_on_a_grid():
    gas, coal = np.meshgrid(np.append(0, np.arange(20, 60.01, 0.1)), np.arange(0, 100.01, 0.1))
    gas, coal = gas[gas + coal <= 100 + 1e-9], coal[gas + coal <= 100 + 1e-9]
    cost, co2 = 0.2 * coal + (100 - gas - coal) + 0.3 * gas + 10 * (gas > 0), coal + 0.5 * gas
    return np.column_stack([curve(x) for curve, x in zip(CONCAVE, (cost, cost, co2, co2), strict=True)])


@pytest.mark.parametrize("least", [0, -1], ids=["concave", "any"])
def test_optima_agree_with_a_fine_grid(least):
    space, weights = curved_plants(), np.random.default_rng(0).uniform(least, 1, (8, 4))
    on_grid, best = (features_on_a_grid() @ weights.T).max(axis=0), space.best(weights)
    assert (best.bounds >= on_grid - 1e-9).all()
    assert best.values == approx(on_grid, abs=3e-3) and best.bounds == approx(best.values, abs=1e-6)
    assert (stack(space.propose(weights)) * weights).sum(axis=1) == approx(best.values, abs=1e-5)


def test_concave_curves_add_no_integers():
    seen = []

    class Counting(regretopt.Solver):
        def solve(self, program, *limits):
            seen.append(program.integer.sum())
            return super().solve(program, *limits)

    curved_plants().using(Counting()).best(np.ones((1, 4)))
    assert set(seen) == {1}


def knapsack(items=14):
    worths, model = np.random.default_rng(1).integers(1, 30, (3, items)), pyo.ConcreteModel()
    model.x = pyo.Var(range(items), domain=pyo.Binary)
    size, first, second = (sum(int(worth) * model.x[at] for at, worth in enumerate(row)) for row in worths)
    model.fits = pyo.Constraint(expr=size <= 90)
    model.first, model.second = pyo.Expression(expr=first), pyo.Expression(expr=second)
    sums = np.array(list(itertools.product((0, 1), repeat=items))) @ worths.T
    return model, sums[sums[:, 0] <= 90, 1:].astype(float)


def test_threads_and_copies_get_good_proposals_from_one_warm_model():
    model, sums = knapsack()
    problem = regretopt.load(model, criteria={"first": {"shape": "curved"}, "second": {"shape": "curved"}}, space="mip")
    space = problem.space
    batches = np.random.default_rng(0).dirichlet(np.ones(len(space.basis)), (4, 5))
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(space.propose, batches))
    found.append(cloudpickle.loads(cloudpickle.dumps(space)).propose(batches[0]))
    for points, weights in zip(found, [*batches, batches[0]], strict=True):
        assert space.admitted(points) == points
        best = (space.basis.features(sums) @ weights.T).max(axis=0)
        assert (stack(points) * weights).sum(axis=1) == approx(best, abs=0.03)


def test_sparse_rules_mean_what_the_evaluator_does():
    attributes = {name: {f"v{v}": {"p": v * (at + 1)} for v in range(3)} for at, name in enumerate("abc")}
    rules = ["p < 10", "p >= 2", "p != 5", "a == 'v1' or p <= 7"]
    model = regretopt.load({"attributes": attributes, "rules": rules}, space="mip").space.raw.model
    states = np.array(list(itertools.product(range(3), repeat=3)), float)
    p = states @ [1, 2, 3]
    assert (SparseRules(model).hold(states) == (p < 10) & (p >= 2) & (p != 5) & ((states[:, 0] == 1) | (p <= 7))).all()


@pytest.mark.slow
def test_an_interview_finds_a_blend_of_coal_and_wind():
    def utility(option):
        coal = option.attributes["coal"] / 100
        return np.sqrt(max(coal, 0)) + np.sqrt(max(1 - coal, 0))

    interview = regretopt.Interview(plants(), max_questions=6, time_budget=None)
    while question := interview.ask():
        interview.tell(question, int(np.argmax([utility(option) for option in question.options])))
    assert 35 <= interview.recommend().option.attributes["coal"] <= 65
    assert interview.stop_reason != "proven"


@pytest.mark.parametrize("form", ["compiled", "mip"])
def test_wishes_critiques_and_enough_work_on_unlisted_options(form):
    model, sums = knapsack()
    interview = regretopt.Interview(regretopt.load(model, criteria={"first": {}, "second": {}}, space=form))
    level = int(sums[:, 0].max()) - 3
    interview.wish(f"first >= {level}")
    interview.enough("second", int(sums[sums[:, 0] >= level, 1].max()))
    best = interview.recommend().option
    assert best.attributes["first"] >= level
    interview.critique(best, "first", "less")
    firsts = sorted(option.attributes["first"] for option in interview.ask().options)
    assert firsts[0] < firsts[1] == best.attributes["first"]
    interview.consider(best)
    assert best.id in [option.id for option in interview.ask().options]


def test_the_estimate_allows_for_options_that_were_never_found():
    rng, model = np.random.default_rng(0), pyo.ConcreteModel()
    model.x = pyo.Var(range(30), bounds=(0, 1))
    model.budget = pyo.Constraint(expr=sum(model.x.values()) <= 8)
    for at, row in enumerate(rng.exponential(1, (12, 30)).tolist()):
        model.add_component(f"c{at}", pyo.Expression(expr=sum(worth * model.x[i] for i, worth in enumerate(row))))
    interview = regretopt.Interview(
        regretopt.load(model, criteria={f"c{at}": {} for at in range(12)}), time_budget=None
    )
    recommender = interview._recommender
    weights = recommender.estimates.sample.weights
    true = recommender.state.space.best(weights).values - weights @ recommender.favourite.features
    assert recommender.estimates.expected_loss([recommender.favourite]) == approx(true.mean(), rel=0.25)
