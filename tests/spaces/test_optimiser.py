"""A user's own optimiser, against the enumeration of every simple path."""

import json
import runpy
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from pytest import approx

import regretopt
from regretopt import ExtensionError, InputError, Interview
from regretopt.spaces.optimiser import oracle

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "routes.py"))
ROADS, CRITERIA = EXAMPLE["road_map"](), EXAMPLE["CRITERIA"]
ROUTES = [EXAMPLE["describe"](ROADS, path) for path in nx.all_simple_paths(ROADS, "A1", "D4")]
VALUES = np.array([[route[name] for name in CRITERIA] for route in ROUTES], float)
best_route = partial(EXAMPLE["best_route"], ROADS)


def load(function=best_route, **keywords):
    return regretopt.load(optimise=function, gap=0, criteria=CRITERIA, **keywords)


def answer(interview, count):
    for _ in range(count):
        if question := interview.ask():
            interview.tell(question, int(np.argmin([EXAMPLE["driver_cost"](o.attributes) for o in question.options])))


def test_the_example_proves_the_best_of_all_paths():
    best = EXAMPLE["main"]()
    assert best.option.attributes == min(ROUTES, key=EXAMPLE["driver_cost"])
    assert best.max_regret == approx(0, abs=1e-7)


def test_solve_evaluate_and_simulate():
    problem = load()
    features = problem.space.basis.features(VALUES)
    result = regretopt.solve(problem)
    regrets = (features.max(axis=0) - features).max(axis=1)
    assert result.upper == approx(regrets[ROUTES.index(result.options[0].attributes)])
    assert result.lower <= regrets.min() + 1e-9
    assert regretopt.evaluate(problem, [result.options[0].id]).max_regret == approx(result.upper)
    assert regretopt.simulate(problem, users=1, max_questions=2, shape="straight").to_dict()


def test_it_is_asked_only_the_preferred_way_and_ties_give_no_dominated_option():
    options = [{"cost": 1, "jobs": 0}, {"cost": 1, "jobs": 4}, {"cost": 9, "jobs": 7}, {"cost": 5, "jobs": 7}]

    def first_best(weights):
        assert weights["cost"] <= 0 <= weights["jobs"] and any(weights.values())
        return max(options, key=lambda option: sum(weights[name] * option[name] for name in weights))

    problem = regretopt.load(optimise=first_best, criteria={"cost": {"prefer": "low"}, "jobs": {"prefer": "high"}})
    assert [c.range for c in regretopt.check(problem).criteria] == [(1, 5), (4, 7)]
    assert sorted(o.attributes["cost"] for o in Interview(problem).ask().options) == [1, 5]
    assert problem.space.raw.best(np.zeros((1, 2))).points[0].values.tolist() in ([1, 4], [5, 7])


@pytest.mark.parametrize(
    "rule", ["time <= 95", "time <= 110 and toll <= 70", "toll >= 60", "time <= 85 or climb < 400"]
)
@pytest.mark.parametrize("say", ["wish", "require"])
def test_bounds_hold_under_wishes_and_requirements(rule, say):
    interview = Interview(load(), shape="straight", time_budget=0.3)
    getattr(interview, say)(rule)
    meets = np.array([eval(rule, dict(route)) for route in ROUTES])
    space = interview._state.space
    raw = np.column_stack([VALUES, meets]) if say == "wish" else VALUES[meets]
    weights = np.random.default_rng(0).dirichlet(np.ones(len(space.basis)), 15)
    optima, true = space.best(weights), (weights @ space.basis.features(raw).T).max(axis=1)
    assert (optima.values <= true + 1e-9).all() and (true <= optima.bounds + 1e-9).all()
    assert np.mean(true - optima.values) < 0.03
    answer(interview, 1)
    assert say == "wish" or eval(rule, dict(interview.recommend().option.attributes))


def test_a_criterion_that_varies_only_between_the_ends_keeps_its_weight():
    routes = [dict(zip(CRITERIA, values, strict=True)) for values in [(10, 0, 90), (90, 0, 10), (20, 7, 20)]]
    problem = load(lambda weights: max(routes, key=lambda route: sum(weights[n] * route[n] for n in weights)))
    assert [c.range for c in regretopt.check(problem).criteria] == [(10, 90), (0, 7), (10, 90)]


def test_curves_critiques_and_none():
    interview = Interview(load(), shape="curved", time_budget=0.5)
    anchor = max(interview.ask().options, key=lambda option: option.attributes["toll"])
    interview.critique(anchor, "toll", "less")
    question = interview.ask()
    assert all(o == anchor or o.attributes["toll"] < anchor.attributes["toll"] for o in question.options)
    interview.tell(question, "none")
    assert not {*question.options} & {*interview.ask().options}
    best, basis = interview.recommend(), interview._state.space.basis
    left = VALUES[[route not in [o.attributes for o in question.options] for route in ROUTES]]
    own = basis.features(VALUES[ROUTES.index(best.option.attributes)])
    assert (basis.features(left) - own).max() <= best.max_regret + 1e-9


def test_a_requirement_that_nothing_meets():
    interview = Interview(load())
    with pytest.raises(regretopt.InfeasibleError, match="time <= 3"):
        interview.require("time <= 3")
    with pytest.raises(InputError, match="one may still exist"):
        interview.require("time >= 300")
    assert not interview.requirements


def test_a_saved_interview_reopens_on_a_fresh_optimiser():
    interview = Interview(load(), shape="straight", tolerance=0)
    answer(interview, 2)
    pending, saved = interview.ask(), json.loads(json.dumps(interview.to_dict()))
    reopened = Interview.from_dict(saved, load())
    assert (reopened.answers, reopened.set_aside, reopened.ask()) == (interview.answers, [], pending)
    for invented in ("time=1.0,toll=1.0,climb=1.0", "time=nan,toll=1.0,climb=inf", "A1"):
        assert reopened.problem.space.find(invented) is None


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda route: 1 / 0, "raised ZeroDivisionError"),
        (lambda route: None, "None, not a dict"),
        (lambda route: {"time": 1, "climb": 1}, "lacks 'toll'"),
        (lambda route: route | {"toll": np.nan}, "toll = nan, which is not a finite number"),
        (lambda route: route | {"toll": "3"}, "toll = '3', which is not a finite number"),
        (lambda route: route | {"graph": object()}, "graph = <object"),
    ],
)
def test_a_faulty_optimiser_loses_no_answer(fault, message, untraced):
    faults = []
    interview = Interview(load(lambda w: faults[0](best_route(w)) if faults else best_route(w)), shape="straight")
    question = interview.ask()
    faults.append(fault)
    interview.tell(question, 0)
    with pytest.raises(ExtensionError, match=message):
        interview.ask()
    faults.clear()
    assert len(interview.answers) == 1 and interview.recommend().max_regret < 2


def test_an_optimiser_that_is_not_optimal_gives_no_bound(untraced):
    lazy = []
    problem = load(lambda weights: lazy[0] if lazy else best_route(weights))
    (earlier := Interview(problem, shape="straight")).recommend()
    lazy.append(max(ROUTES, key=EXAMPLE["driver_cost"]))
    for interview in (Interview(problem, seed=1), earlier):
        with pytest.raises(ExtensionError, match="does not maximise"):
            interview.recommend()
        lazy.clear()


def test_what_cannot_be_asked_is_refused():
    for criteria in ({}, {"time": {"prefer": "ideal"}}, {"time": {"value": "2 * toll"}}):
        with pytest.raises(InputError, match="criteri"):
            regretopt.load(optimise=best_route, criteria=criteria)
    with pytest.raises(InputError, match="cannot be written as a MIP"):
        regretopt.solve(load(), method="mip")


TWO = {"cost": {"prefer": "low"}, "co2": {"prefer": "low"}}
ARC = np.array([(1e6 + 1e5 * (1 - np.sin(a)), 500 * (1 - np.cos(a))) for a in np.linspace(0, np.pi / 2, 200)])


def first_within(gap, weights):
    sums = ARC @ [weights["cost"], weights["co2"]]
    return dict(zip(TWO, ARC[(sums >= sums.max() - gap * abs(sums.max())).argmax()].tolist(), strict=True))


@pytest.mark.parametrize(("gap", "keywords"), [(1e-4, {}), (1e-2, {"gap": 1e-2})])
def test_bounds_allow_for_the_gap_of_the_users_solver(gap, keywords):
    problem = regretopt.load(optimise=partial(first_within, gap), criteria=TWO, **keywords)
    weights, features = np.random.default_rng(0).dirichlet([1, 1], 200), problem.space.basis.features(ARC)
    optima, true = problem.space.best(weights), (weights @ features.T).max(axis=1)
    assert (true > optima.values + 1e-6).any() and (true <= optima.bounds + 1e-12).all()
    result = regretopt.solve(problem)
    own = problem.space.basis.features(np.array([result.options[0].attributes[name] for name in TWO]))
    assert (features - own).max() <= result.upper + 1e-12


def test_three_calls_prove_a_front_of_two_points():
    calls = []

    def ends(weights):
        calls.append(weights)
        return dict(zip(TWO, max(ARC[[0, -1]].tolist(), key=lambda p: np.dot(p, [*weights.values()])), strict=True))

    interview = Interview(regretopt.load(optimise=ends, criteria=TWO), shape="straight")
    interview.tell(interview.ask(), 0)
    interview.recommend()
    assert len(calls) == 3


@pytest.mark.parametrize("gap", [0, 0.01])
def test_estimates_bracket_the_best_route_after_few_calls(gap):
    calls = []

    def worst_allowed(weights):
        calls.append(weights)
        sums = VALUES @ [weights[name] for name in CRITERIA]
        return ROUTES[np.where(sums >= sums.max() * (1 + gap), sums, np.inf).argmin()]

    space = regretopt.load(optimise=worst_allowed, gap=gap, criteria=CRITERIA).space.raw
    directions = -np.random.default_rng(0).dirichlet(np.ones(3), 300) / np.ptp(VALUES, axis=0)
    found, true = space.estimate(directions), (directions @ VALUES.T).max(axis=1)
    assert (found.bounds >= true - 1e-12).all()
    assert (found.values >= true * (1 + 2 * gap) - oracle.ROUGH_GAP).all()
    assert len(calls) < 100
