"""What a load and an interview claim when solves do not finish. Slow solvers are simulated, so nothing is timed."""

import itertools
import queue
import sys
from dataclasses import replace

import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx

import regretopt
from regretopt import Interview
from regretopt.cli import console
from regretopt.interview.questions import strategies
from regretopt.solvers.program import Outcome
from regretopt.solvers.solver import Solver
from regretopt.spaces.mip.formulation import Formulation

SIZES, GAINS = np.array([5, 4, 7, 3, 6, 8]), np.array([[9, 1, 6, 2, 7, 3], [1, 8, 5, 4, 2, 9]])
PACKINGS = np.array([take for take in itertools.product((0, 1), repeat=6) if SIZES @ take <= 15]) @ GAINS.T
COSTS, EMISSIONS = {"diesel": 900, "coal": 30, "gas": 45, "wind": 80}, {"diesel": 0.95, "coal": 0.9, "gas": 0.4}


def knapsack():
    m = pyo.ConcreteModel()
    m.take = pyo.Var(range(6), domain=pyo.Binary)
    m.fits = pyo.Constraint(expr=sum(int(size) * m.take[at] for at, size in enumerate(SIZES)) <= 15)
    m.a, m.b = (
        pyo.Objective(expr=sum(int(gain) * m.take[at] for at, gain in enumerate(row)), sense=pyo.maximize)
        for row in GAINS
    )
    return m


def power(bounds=(0, 100)):
    m = pyo.ConcreteModel()
    m.make = pyo.Var(list(COSTS), bounds=bounds)
    m.demand = pyo.Constraint(expr=sum(m.make.values()) == 100)
    m.cost = pyo.Objective(expr=sum(cost * m.make[plant] for plant, cost in COSTS.items()))
    m.co2 = pyo.Objective(expr=sum(tonnes * m.make[plant] for plant, tonnes in EMISSIONS.items()))
    return m


def total(option):
    return option.attributes["cost"] + 50 * option.attributes["co2"]


def answer_all(interview):
    while question := interview.ask():
        interview.tell(question, int(np.argmin(list(map(total, question.options)))))


def finish_nothing_with_an_objective(patch, out_of_time=True):
    solve = Solver.solve

    def unfinished(solver, program, deadline, *more):
        if not program.cost.any():
            return solve(solver, program, deadline, *more)
        if out_of_time:
            solver.journal.too_short.add(deadline)
        return Outcome(None, -np.inf, out_of_time)

    patch.setattr(Solver, "solve", unfinished)


@pytest.mark.parametrize("out_of_time", [True, False])
def test_unfinished_solves_never_make_a_criterion_constant(monkeypatch, out_of_time):
    stages = []
    with monkeypatch.context() as patch:
        finish_nothing_with_an_objective(patch, out_of_time)
        problem = regretopt.load(knapsack(), space="mip", time_limit=60, progress=stages.append)
    assert "finding the most a" in stages
    assert problem.ranges == {"a": (0, GAINS[0].sum()), "b": (0, GAINS[1].sum())}
    assert "did not finish" in problem.notes[0]
    features = PACKINGS / GAINS.sum(axis=1)
    assert regretopt.solve(problem).value == approx((features.max(axis=0) - features).max(axis=1).min(), abs=1e-6)


def test_a_load_that_proves_no_bound_in_time_is_refused(monkeypatch):
    finish_nothing_with_an_objective(monkeypatch)
    with pytest.raises(regretopt.OutOfTimeError, match="time limit was too short"):
        regretopt.load(power(bounds=(0, None)), time_limit=60)


@pytest.mark.parametrize("limit", [-1, float("nan")])
def test_a_time_limit_is_not_negative(limit):
    with pytest.raises(regretopt.InputError, match="time_limit"):
        regretopt.load(power(), time_limit=limit)


def test_a_finished_load_has_no_note():
    problem = regretopt.load(power(), time_limit=600)
    assert (problem.ranges, problem.notes) == ({"cost": (3000, 8000), "co2": (0, 90)}, [])


@pytest.mark.parametrize("ranges", ["payoff", "observed"])
@pytest.mark.parametrize("strategy", ["default", "regret"])
def test_with_no_time_the_plan_is_undominated_and_the_estimate_is_a_bound(ranges, strategy):
    problem = regretopt.load(power(), weights={"ranges": ranges})
    best = Interview(problem, time_budget=0, strategy=strategy).recommend()
    for option in (best.option, regretopt.solve(problem, time_limit=0).options[0]):
        assert option.attributes["make[diesel]"] == approx(0)
    assert best.cut_short and 0.03 < best.probable_loss <= best.max_regret


def test_a_step_that_is_too_short_for_any_solve_goes_into_overtime(monkeypatch):
    monkeypatch.setattr(strategies, "OVERTIME", ((600, 0),))
    interview = Interview(regretopt.load(power()), time_budget=0, shape="straight")
    answer_all(interview)
    assert total(interview.recommend().option) == approx(100 * (45 + 50 * 0.4))


def test_a_solver_that_never_finishes_is_out_of_time_and_not_exhausted(monkeypatch):
    problem = replace(regretopt.load(power()), slowest_solve=0)
    monkeypatch.setattr(strategies, "OVERTIME", ((0, 0), (0, 0)))
    monkeypatch.setattr(Formulation, "can_maximise", lambda *_: False)
    interview = Interview(problem, time_budget=0)
    answer_all(interview)
    best = interview.recommend()
    assert interview.stop_reason == "out_of_time"
    assert best.cut_short and best.probable_loss > 0.1


def test_a_terminal_is_told_what_a_slow_load_is_doing(monkeypatch):
    lines = queue.SimpleQueue()
    monkeypatch.setattr(console, "ACTIVITY_LOG_SECONDS", 0.001)
    monkeypatch.setattr(console, "note", lines.put)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with console.activity_log("reading") as report:
        assert lines.get(timeout=60).endswith("reading")
        report("finding the least cost")
        assert any(lines.get(timeout=60).endswith("finding the least cost") for _ in range(10_000))
