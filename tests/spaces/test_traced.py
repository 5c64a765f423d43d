"""LPs whose front is traced once, checked against SciPy's solves of the same LP."""

import itertools
import pickle

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import linprog

import regretopt
from regretopt import InputError
from regretopt.model.terms import Constraint, compare
from regretopt.solvers.backends.highs import quiet_highs
from regretopt.spaces import factory
from regretopt.spaces.mip.traced import TRACED_GAP, TracedSpace
from regretopt.spaces.mip.wishes import WishedSpace
from regretopt.spaces.tracer import Tracer

# x >= 0 and ROWS @ x >= NEEDS. The first two rows push each other up, so no cap on x can be derived.
ROWS = np.vstack([[[1, -0.5, 0, 0, 0], [-0.9, 1, 0, 0, 0]], np.random.default_rng(0).uniform(0, 1, (12, 5)) ** 2])
NEEDS = np.array([0.1, 0.1, *[5] * 12])
COSTS = np.random.default_rng(6).uniform(0.2, 2, (5, 5)) ** 3


def load(criteria=2, cap=None):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(5), bounds=(0, cap))
    m.rows = pyo.Constraint(range(len(ROWS)), rule=lambda m, i: sum(ROWS[i, j] * m.x[j] for j in m.x) >= NEEDS[i])
    for at in range(criteria):
        m.add_component(f"f{at}", pyo.Objective(expr=sum(COSTS[at, j] * m.x[j] for j in m.x)))
    return regretopt.load(m)


def least(weights, row=None, most=0.0):
    row = np.zeros(5) if row is None else row
    return linprog(weights @ COSTS[: len(weights)], np.vstack([-ROWS, row]), np.append(-NEEDS, most)).fun


def assert_brackets(space, weights, true):
    found = space.estimate(-weights)
    assert (found.values <= -true + 1e-7).all()
    assert (found.bounds >= -true - 1e-7).all()
    assert space.best(-weights).values == pytest.approx(-true)
    return found


@pytest.mark.parametrize("criteria", [2, 3, 5])
def test_an_lp_without_caps_is_traced_and_its_bounds_hold(criteria):
    problem, weights = load(criteria), np.random.default_rng(2).dirichlet(np.ones(criteria), 12)
    assert isinstance(problem.space.raw, TracedSpace)
    assert len(set(problem.space.raw.estimate(-weights).points)) > 2
    found = assert_brackets(problem.space.raw, weights, np.array([least(each) for each in weights]))
    assert (found.bounds - found.values <= TRACED_GAP * weights @ np.ptp(list(problem.ranges.values()), axis=1)).all()


@pytest.mark.parametrize("name", ["f1", "x[3]"])
def test_a_requirement_cuts_the_front(name):
    problem, weights = load(), np.random.default_rng(2).dirichlet(np.ones(2), 8)
    row, most = (COSTS[1], np.mean(problem.ranges["f1"])) if name == "f1" else (np.eye(5)[3], 0.01)
    space = problem.space.raw.restricted([Constraint("", compare(problem.instance.options.number(name), "<=", most))])
    space.estimate(-weights)
    assert name != "f1" or not space.sums.is_built  # only an exact optimum needs the solver
    assert_brackets(space, weights, np.array([least(each, row, most) for each in weights]))


def test_an_interview_finds_the_best_plan_and_bounds_its_loss():
    problem, weights = load(), np.array([1.0, 2.0])
    interview = regretopt.Interview(problem)

    def total(option):
        return weights @ [option.attributes["f0"], option.attributes["f1"]]

    while question := interview.ask():
        assert b"TracedSpace" not in pickle.dumps(question)
        interview.tell(question, int(np.argmin([total(option) for option in question.options])))
    advice = interview.recommend()
    loss = (total(advice.option) - least(weights)) / (weights @ np.ptp(list(problem.ranges.values()), axis=1))
    assert loss <= min(advice.max_regret + 1e-7, TRACED_GAP)
    assert advice.expected_loss <= 2e-4 or interview.stop_reason != "confident"


@pytest.mark.parametrize("criteria", [2, 3])
def test_wishes_need_no_caps_and_their_optima_match_an_enumeration(criteria):
    problem, rng = load(criteria), np.random.default_rng(3)
    limits = np.array([*(np.quantile(problem.ranges[name], 0.1) for name in ("f0", "f1")), 0.01])
    rows, names = np.vstack([COSTS[:2], np.eye(5)[3]]), ["f0", "f1", "x[3]"]
    interview = regretopt.Interview(problem)
    for name, limit in zip(names, limits, strict=True):
        interview.wish(f"{name} <= {limit}")
    space = interview._state.space.raw
    assert isinstance(space, WishedSpace)
    for weights in rng.dirichlet(np.ones(criteria), 4):
        worths, true = rng.exponential(0.3 * least(weights), 3), -np.inf
        for met in map(np.array, itertools.product([False, True], repeat=3)):
            matrix, sides = np.vstack([-ROWS, rows[met]]), np.append(-NEEDS, limits[met])
            found = linprog(weights @ COSTS[:criteria], matrix, sides)
            true = max(true, worths @ met - found.fun) if found.success else true
        direction = np.append(-weights, worths)[None]
        assert min(space.ceiling(direction)[0], space.estimate(direction).bounds[0]) >= true - 1e-7
        assert space.best(direction).values == pytest.approx([true])


@pytest.mark.slow
@pytest.mark.parametrize("worth", [0, 0.5])
def test_an_interview_with_a_wish_finds_the_best_plan_and_bounds_its_loss(worth):
    problem = load()
    weights, limit = [0.9, 0.1] / np.ptp(list(problem.ranges.values()), axis=1), np.quantile(problem.ranges["f1"], 0.1)
    interview = regretopt.Interview(problem)
    interview.wish(f"f1 <= {limit}")

    def utility(option):
        values = [option.attributes["f0"], option.attributes["f1"]]
        return worth * (values[1] <= limit + 1e-7) - weights @ values

    while question := interview.ask():
        interview.tell(question, int(np.argmax([utility(option) for option in question.options])))
    advice = interview.recommend()
    loss = (max(-least(weights), worth - least(weights, COSTS[1], limit)) - utility(advice.option)) / (1 + worth)
    assert loss <= min(advice.max_regret + 1e-7, 0.02)
    assert regretopt.Interview.from_dict(interview.to_dict(), problem).recommend().max_regret < 1


@pytest.mark.parametrize("say", ["wish", "require"])
def test_a_rule_that_is_not_linear_needs_caps(monkeypatch, say):
    interview = regretopt.Interview(load())
    with pytest.raises(InputError, match=r"not linear.*need bounds"):
        getattr(interview, say)("f0 <= 1000 or f1 <= 1000")
    assert interview.ask()
    monkeypatch.setattr(factory, "LARGE_LP", 0)
    interview = regretopt.Interview(problem := load(cap=100))
    assert isinstance(problem.space.raw, TracedSpace)
    getattr(interview, say)(f"f0 <= 0 or f1 <= {np.mean(problem.ranges['f1'])}")
    assert interview.ask()


def test_one_option_is_found_and_exported_as_a_mip_without_caps(tmp_path):
    problem = load()
    (low, high), gains = np.transpose(list(problem.ranges.values())), COSTS[:2]
    rows = np.block([[-ROWS, np.zeros((len(ROWS), 1))], [gains / (high - low)[:, None], -np.ones((2, 1))]])
    true = linprog(np.eye(6)[5], rows, np.append(-NEEDS, low / (high - low))).fun
    result = regretopt.solve(problem, method="mip")
    assert (result.status, result.value) == ("optimal", pytest.approx(true, abs=1e-6))
    (path := tmp_path / "master.lp").write_text(regretopt.export(problem))
    highs = quiet_highs()
    highs.readModel(str(path))
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(true, abs=1e-6)
    assert all(regretopt.export(problem, model) for model in ("space", "weights"))
    with pytest.raises(InputError, match="k > 1"):
        regretopt.export(problem, k=2)


@pytest.mark.parametrize("settings", [{"k": 2}, {"k": 2, "objective": "eus", "samples": 50}])
def test_sets_are_found_without_caps(settings):
    result = regretopt.solve(load(), **settings)
    assert len(result.options) == 2
    assert result.lower <= result.upper < np.inf


def test_a_front_of_one_plan_still_fills_a_set():
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(domain=pyo.NonNegativeReals), pyo.Var(domain=pyo.NonNegativeReals)
    m.rows = pyo.ConstraintList(rule=lambda m: [m.x >= 0.5 * m.y + 1, m.y >= 0.5 * m.x + 1])
    m.first, m.second = pyo.Objective(expr=m.x), pyo.Objective(expr=m.y)
    result = regretopt.solve(regretopt.load(m), k=2)
    assert [result.options[0].attributes[name] for name in ("first", "second")] == pytest.approx([2, 2])
    assert len(result.options) == 2
    assert result.upper == pytest.approx(0, abs=1e-6)


def test_a_front_goes_on_from_what_the_load_traced(monkeypatch):
    problem, solved, maximise = load(), [], Tracer._maximise
    monkeypatch.setattr(Tracer, "_maximise", lambda *arguments: solved.append(1) or maximise(*arguments))
    assert regretopt.front(problem, TRACED_GAP).gap <= TRACED_GAP
    assert not solved
    values = [[option.attributes["f0"], option.attributes["f1"]] for option in regretopt.front(problem, 0).options]
    for weights in np.random.default_rng(2).dirichlet(np.ones(2), 8):
        assert (values @ weights).min() == pytest.approx(least(weights))


def test_a_wish_or_a_critique_does_not_depend_on_time_left_by_the_last_question():
    interview = regretopt.Interview(load(cap=500), seed=0)
    option = max(interview.ask().options, key=lambda each: each.attributes["f0"])
    interview._state.budget._left = 0.0
    interview.critique(option, "x[4]", "more")
    interview._state.budget._left = 0.0
    with pytest.raises(regretopt.InfeasibleError, match="no option has what this wishes for"):
        interview.wish("f0 <= 0.001")


def test_a_wish_is_taken_if_there_is_no_time_to_show_that_an_option_meets_it():
    interview = regretopt.Interview(load(cap=500), time_budget=1e-9, seed=0)
    interview.wish("x[3] >= 400")
    best = interview.recommend()
    assert len(interview.statements) == 1
    assert best.option.attributes["x[3]"] >= 400 or best.max_regret >= 1 - 1e-6


def test_a_large_plan_that_is_not_on_offer_is_named_briefly():
    m, least_values = pyo.ConcreteModel(), np.random.default_rng(0).random(100).tolist()
    m.x = pyo.Var(range(100), bounds=lambda m, at: (least_values[at], 2))
    problem = regretopt.load(m, objectives={"total": sum(m.x.values())})
    plan, interview = regretopt.solve(problem).options[0], regretopt.Interview(problem)
    interview.require("x[0] >= 1")
    with pytest.raises(regretopt.InfeasibleError, match="is not on offer") as caught:
        interview.consider(plan)
    assert len(str(caught.value)) < 300 < len(plan.id)
