"""One suite that every solver passes: optimal, infeasible, unbounded, time-out, ties and bad scaling."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pyomo.environ as pyo
import pytest
from installed import SOLVERS, installed
from pytest import approx
from scipy.sparse import csr_array

import regretopt
from regretopt import InputError, Program, Solver
from regretopt.deadline import Deadline

INF = math.inf
every_solver = pytest.mark.parametrize("solver", SOLVERS)
every_kind = pytest.mark.parametrize("integer", [(0, 0), (1, 0), (1, 1)], ids=["lp", "mixed", "integer"])


def program(cost, rows, bounds, integer, offset=0.0):
    """Each row is its lower limit, its coefficients and its upper limit."""
    rows, (lower, upper) = np.reshape(rows, (-1, len(cost) + 2)).astype(float), np.array(bounds, float).T
    whole = np.broadcast_to(np.array(integer, bool), len(cost))
    matrix = csr_array(rows[:, 1:-1])
    return Program(np.array(cost, float), offset, matrix, rows[:, 0], rows[:, -1], lower, upper, whole, [], "test")


@every_solver
@pytest.mark.parametrize(("integer", "best"), [((0, 0), -21), ((1, 0), -21), ((0, 1), -62 / 3), ((1, 1), -20)])
def test_optimal(solver, integer, best):
    rows = [[-INF, 6, 4, 24], [-INF, 1, 2, 6], [-1, 1, -1, 9]]
    outcome = Solver(solver).solve(given := program([-5, -4], rows, [(0, 10), (-5, 10)], integer, offset=100))
    assert not outcome.cut_short and given.admits(outcome.values, 1e-9)
    assert given.objective(outcome.values) == approx(100 + best, abs=1e-9)
    assert 100 + best - 1e-5 <= outcome.bound <= 100 + best + 1e-9


@every_solver
@every_kind
def test_no_rows_and_no_objective(solver, integer):
    assert Solver(solver).solve(program([1, -1], [], [(-2, 3), (-4, -1)], integer)).values == approx([-2, -1])
    outcome = Solver(solver).solve(program([0, 0], [[2, 1, 1, 2], [0, 1, -1, 0]], [(-INF, INF)] * 2, integer))
    assert (*outcome.values, outcome.bound) == approx((1, 1, 0), abs=1e-6)


@every_solver
@every_kind
@pytest.mark.parametrize("top", [9, INF], ids=["bounded", "with an improving ray"])
def test_infeasible(solver, integer, top):
    outcome = Solver(solver).solve(program([-1, -1], [[1, 1, -1, INF], [1, -1, 1, INF]], [(0, top)] * 2, integer))
    assert (outcome.values, outcome.bound, outcome.cut_short) == (None, INF, False)


@every_solver
def test_infeasible_only_in_whole_numbers(solver):
    assert Solver(solver).solve(program([1, 1], [[3, 2, 2, 3]], [(0, 9)] * 2, True)).bound == INF


@every_solver
@every_kind
def test_unbounded(solver, integer):
    with pytest.raises(InputError, match="no best value"):
        Solver(solver).solve(program([-1, 0], [[1, 1, -1, 1]], [(0, INF)] * 2, integer))


@every_solver
@every_kind
def test_ties(solver, integer):
    outcome = Solver(solver).solve(program([-1, -1], [[-INF, 1, 1, 3]], [(0, 2)] * 2, integer))
    assert (outcome.values.sum(), outcome.bound) == approx((3, -3), abs=1e-6)


def market_split():
    """Cornuéjols and Dawande's family, which takes any solver hours. A planted solution makes the optimum 0."""
    random = np.random.default_rng(0)
    sizes, slacks = random.integers(0, 100, (8, 70)), np.hstack([np.eye(8), -np.eye(8)])
    targets = sizes @ (random.random(70) < 0.5)
    rows = np.column_stack([targets, sizes, slacks, targets])
    return program([0] * 70 + [1] * 16, rows, [(0, 1)] * 70 + [(0, 9999)] * 16, True)


@pytest.mark.slow
@pytest.mark.parametrize("solver", [*SOLVERS, installed("gurobi_persistent"), installed("cplex_direct")])
def test_time_out(solver):
    given = pyo.SolverFactory(solver) if "_" in solver else solver
    outcome = Solver(given).solve(hard := market_split(), Deadline(0.3))
    assert outcome.cut_short and outcome.bound <= 1e-9
    assert outcome.values is None or hard.admits(outcome.values)


@every_solver
def test_a_cost_in_small_units_or_with_close_coefficients(solver):
    cost = -1 - 1e-6 * np.random.default_rng(1).random(8)
    given = program(cost, [[-INF, *[1] * 8, 3]], [(0, 1)] * 8, True)
    best = min(cost[list(taken)].sum() for taken in itertools.combinations(range(8), 3))
    for each in (given, replace(given, integer=~given.integer)):
        assert best - 1e-6 <= Solver(solver).solve(each).bound <= best + 2e-9


@every_solver
@pytest.mark.parametrize(("x", "y", "row", "goal"), [(1e-9, 1e9, 1, 1), (1e9, 1e6, 1e-9, 1e9), (1e-6, 1e-9, 1e9, 1e-9)])
def test_bad_scaling(solver, x, y, row, goal):
    """In any units, the front is the line from (0, 4) to (8, 0), and its middle has a regret of a half."""
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(domain=pyo.NonNegativeReals), pyo.Var(domain=pyo.NonNegativeReals)
    m.open = pyo.Var(domain=pyo.Binary)
    m.shared = pyo.Constraint(expr=row * (m.x / x + 2 * m.y / y) <= row * (2 + 6 * m.open))
    m.first, m.second = (pyo.Objective(expr=goal * each, sense=pyo.maximize) for each in (m.x / x, m.y / y))
    result = regretopt.solve(regretopt.load(m, solver=solver))
    plan = result.options[0].attributes
    assert (result.status, result.value) == ("optimal", approx(0.5, abs=1e-6))
    assert (plan["x"] / x, plan["y"] / y) == approx((4, 2), abs=1e-5)


@pytest.mark.parametrize(
    ("solver", "good", "fixed"),
    [
        pytest.param(name, good, fixed, marks=installed(name).marks)
        for name, good, fixed in [
            ("gurobi", {"MIPFocus": 1}, "mipgap"),
            ("cplex", {"emphasis_mip": 1}, "mip_tolerances_mipgap"),
            ("scip", {"limits/memory": 2000}, "limits/gap"),
            ("cbc", {"randomSeed": 3}, "ratioGap"),
            ("glpk", {"dfs": None}, "mipgap"),
        ]
    ],
)
def test_options(solver, good, fixed):
    given = program([-1], [[-INF, 2, 5]], [(0, 9)], True)
    assert Solver(solver, options=good).solve(given).values == approx([2])
    with pytest.raises(InputError, match="cannot be set"):
        Solver(solver, options={fixed: 0.1}).solve(given)
    with pytest.raises(regretopt.RegretoptError, match="nonsense"):
        Solver(solver, options={"nonsense": 1}).solve(given)


@pytest.mark.parametrize("solver", [installed("cbc")])
def test_cbc_refuses_a_big_m_that_it_cannot_be_trusted_with(solver):
    with pytest.raises(InputError, match="big-M"):
        Solver(solver).solve(program([1, 1], [[-INF, 1, -1e9, 0]], [(0.5, INF), (0, 1)], (0, 1)))


@every_solver
def test_a_row_with_no_limits(solver):
    outcome = Solver(solver).solve(program([-1, -2], [[-INF, 1, 0, INF], [-INF, 1, 1, 4]], [(0, 3)] * 2, False))
    assert (*outcome.values, outcome.bound) == approx((1, 3, -7), abs=1e-6)
