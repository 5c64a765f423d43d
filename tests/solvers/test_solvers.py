"""A solver's word is checked, and a result says truly how its search ended."""

import itertools
import subprocess

import highspy
import numpy as np
import pyomo.environ as pyo
import pytest
from installed import SOLVERS, installed
from pytest import approx

import regretopt
from regretopt.deadline import NEVER, Deadline
from regretopt.solvers.backends.pyomo import PROFILES
from regretopt.solvers.hitting_set import smallest_hitting_set
from regretopt.spaces.mip.space import MipSpace


def knapsack(seed, factor=10_000, items=12, space="mip"):
    """Values that differ only far behind their first digit. With every option's features and the box's corners."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 10, items)
    values, room = (factor * sizes[:, None] + rng.random((items, 2))).round(3), int(sizes.sum() // 2)
    attributes = {
        f"i{at}": {"no": {"a": 0, "b": 0, "s": 0}, "yes": {"a": a, "b": b, "s": size}}
        for at, (size, (a, b)) in enumerate(zip(sizes.tolist(), values.tolist(), strict=True))
    }
    instance = {
        "attributes": attributes,
        "rules": [f"s <= {room}"],
        "criteria": {name: {"weight": [0.5, 1]} for name in "ab"},
        "weights": {"scale": "absolute"},
    }
    picks = np.array(list(itertools.product((0, 1), repeat=items)))
    return regretopt.load(instance, space=space), values, picks[picks @ sizes <= room]


def assert_true_bounds(result, values, picks):
    """One option's regret over a box peaks at a corner."""
    utilities = values @ np.array(list(itertools.product((0.5, 1), repeat=2))).T
    best = (picks @ utilities).max(axis=0)
    taken = np.array([result.options[0].attributes[f"i{at}"] == "yes" for at in range(len(values))])
    assert result.lower - 1e-8 <= (best - picks @ utilities).max(axis=1).min()
    assert (best - taken @ utilities).max() <= result.upper + 1e-8


@pytest.mark.slow
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("seed", "factor"), [(0, 10_000), (2, 300), (3, 1e6)])
def test_a_named_solvers_bounds_are_true(solver, seed, factor):
    problem, values, picks = knapsack(seed, factor)
    assert_true_bounds(regretopt.solve(problem, method="mip", solver=solver), values, picks)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("settings", [{}, {"objective": "eus", "samples": 8}])
def test_a_named_solver_proves_an_ordinary_optimum(solver, settings):
    problem = regretopt.load("example:lunch")
    result = regretopt.solve(problem, k=2, method="mip", solver=solver, **settings)
    assert (result.status, result.value) == ("optimal", approx(regretopt.solve(problem, k=2, **settings).value))


@pytest.mark.slow
@pytest.mark.parametrize("solver", [installed("cbc"), installed("glpk")])
def test_a_solver_whose_tolerances_are_unknown_has_its_bounds_widened(solver, monkeypatch):
    monkeypatch.delitem(PROFILES, solver)
    problem, values, picks = knapsack(0)
    result = regretopt.solve(problem, method="mip", solver=pyo.SolverFactory(solver))
    assert_true_bounds(result, values, picks)
    assert result.status == "heuristic"


@pytest.mark.slow
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("seconds", [0, 0.2])
def test_a_time_limit_leaves_the_best_so_far(solver, seconds):
    problem, values, picks = knapsack(4, items=16)
    assert_true_bounds(regretopt.solve(problem, method="mip", solver=solver, time_limit=seconds), values, picks)


@pytest.mark.parametrize("solver", [installed("cbc"), installed("glpk")])
def test_a_solver_that_pyomo_ends_leaves_the_best_so_far(solver, monkeypatch):
    def overrun(self, command):
        raise subprocess.TimeoutExpired(command.cmd, 1)

    problem, values, picks = knapsack(0)
    monkeypatch.setattr("pyomo.opt.solver.shellcmd.SystemCallSolver._execute_command", overrun)
    result = regretopt.solve(problem, method="mip", solver=pyo.SolverFactory(solver), time_limit=60)
    assert result.status == "time_limit"
    assert_true_bounds(result, values, picks)


def users_own_solve(threads):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", threads)
    highs.maximize(highs.addVariable(0, 3))
    assert highs.getObjectiveValue() == 3


def test_highs_is_shared_with_the_user_at_any_number_of_threads():
    users_own_solve(2)
    problem = regretopt.load("example:lunch")
    expected = regretopt.solve(problem).value
    for theirs, ours in [(2, 1), (3, 2), (1, 2), (4, 1)]:
        users_own_solve(theirs)
        assert regretopt.solve(problem, method="mip", threads=ours).value == approx(expected)
    users_own_solve(2)
    assert smallest_hitting_set([[0, 1], [1, 2], [3]], 4) == [1, 3]


@pytest.mark.parametrize("response", ["indifferent:5", "logistic:5"])
def test_a_search_that_ends_early_without_a_proof_did_not_run_out_of_time(response):
    problem = regretopt.load("example:lunch", space="compiled")
    result = regretopt.solve(problem, k=2, objective="eus", samples=50, response=response, time_limit=600)
    assert result.status == "heuristic"


def test_a_program_skipped_for_lack_of_time_is_reported(monkeypatch):
    problem, values, picks = knapsack(0)
    monkeypatch.setattr(MipSpace, "build_seconds", 1e6)
    result = regretopt.solve(problem, method="mip", time_limit=600)
    assert result.status == "time_limit"
    assert_true_bounds(result, values, picks)
    assert not problem.space.cut_short(NEVER)
    assert problem.space.cut_short(Deadline(0))
