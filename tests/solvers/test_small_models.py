"""Small LPs and MIPs with open bounds, constant objectives and odd units, on every solver."""

import numpy as np
import pyomo.environ as pyo
import pytest
from installed import SOLVERS, installed
from pytest import approx
from scipy.optimize import linprog

import regretopt

every_solver = pytest.mark.parametrize("solver", SOLVERS)


def model(bounds, rows, costs, integer=()):
    """Each row and each cost is a function of the variables. Costs are minimised."""
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(len(bounds)), bounds=dict(enumerate(bounds)))
    for at in integer:
        m.x[at].domain = pyo.Integers
    m.rows = pyo.ConstraintList()
    for row in rows(*m.x.values()):
        m.rows.add(row)
    for at, cost in enumerate(costs(*m.x.values())):
        m.add_component(f"f{at}", pyo.Objective(expr=cost))
    return m


OPEN = (0, None)
SOLVED = {
    "bounded only by rows": (0, [OPEN] * 2, lambda y, x: [y + 2 * x <= 50, x <= 1], lambda y, x: [-y, -x - y]),
    "a narrow front": (0.5, [OPEN] * 2, lambda y, x: [y + 2 * x <= 50, x <= 1], lambda y, x: [-y, -x]),
    "a tiny criterion": (0.5, [(0, 1)] * 2, lambda x, y: [x + y <= 1], lambda x, y: [-x, 1e-9 * (2 - y)]),
    "constant objectives": (
        0,
        [(-2, None), (-0.0002, None), (0, 0.005)],
        lambda x, y, z: [1e7 * y == -1500, 100 * y - 400 * z <= -1.935],
        lambda x, y, z: [0.01 * x + 500 * y - 100 * z, -300 * y, 0.2 * y],
    ),
    "an objective whose terms cancel": (
        0,
        [(0, 7)] * 3,
        lambda x, y, z: [0.1 * x + 0.7 * y == 0.3 * z + 0.1],
        lambda x, y, z: [-x, (x + 7 * y - 3 * z - 1) / 3],
    ),
    "goal programming": (
        0.5,
        [(0, 10)] * 2 + [OPEN] * 4,
        lambda x, y, a, b, c, d: [3 * x + 2 * y + a - b == 17, x + 4 * y + c - d == 21],
        lambda x, y, a, b, c, d: [a + b, c + d + x],
    ),
    "open on the worse side": (
        0,
        [OPEN, (-2, None)],
        lambda x, y: [2 * y <= 85.5, x + y >= 41.5, 4 * y - 4 * x <= 173],
        lambda x, y: [x + 3 * y, 2 * x + 4 * y],
    ),
    "large costs on whole numbers": (
        0,
        [(0, 1), (1, 4)],
        lambda x, y: [-x == -1, 0.02 * x - 0.03 * y <= -0.04],
        lambda x, y: [-3e7 * x - 4e7 * y, 2000 * x],
        (0, 1),
    ),
}


@every_solver
@pytest.mark.parametrize("case", SOLVED)
def test_the_minimax_regret(solver, case):
    regret, *parts = SOLVED[case]
    result = regretopt.solve(regretopt.load(model(*parts), solver=solver, space="mip"))
    assert (result.status, result.value) == ("optimal", approx(regret, abs=1e-6))


def test_a_variable_that_only_rows_bound_reaches_its_best():
    plan = regretopt.solve(regretopt.load(model(*SOLVED["bounded only by rows"][1:]))).options[0]
    assert plan.attributes["x[0]"] == approx(50)


@pytest.mark.parametrize(
    ("case", "constant"), [("constant objectives", "f2"), ("an objective whose terms cancel", "f1")]
)
def test_a_constant_objective_has_no_range(case, constant):
    assert any(note.startswith(f"{constant} is the same") for note in regretopt.load(model(*SOLVED[case][1:])).notes)


@pytest.mark.parametrize("seed", range(25))
def test_a_random_lp_with_fixed_weights_matches_scipy(seed):
    random = np.random.default_rng(seed)
    rows, limits = random.integers(0, 4, (3, 3)) + np.eye(3), random.choice([1, 2, 50, 500], 3)
    gains = random.integers(1, 10, (2, 3)).astype(float)
    built = model(
        [OPEN] * 3, lambda *x: [a <= b for a, b in zip(rows @ x, limits.tolist(), strict=True)], lambda *x: -gains @ x
    )
    criteria = {name: {"prefer": "low", "weight": [1, 1]} for name in ("f0", "f1")}
    plan = regretopt.solve(regretopt.load(built, criteria=criteria, weights={"scale": "absolute"})).options[0]
    assert plan.attributes["f0"] + plan.attributes["f1"] == approx(linprog(-gains.sum(axis=0), rows, limits).fun)


def test_an_optional_solve_that_fails_does_not_end_an_interview():
    built = model(
        [OPEN, (1, 2), (-2, 8)],
        lambda x, y, z: [2 * x - 2 * y - 3 * z <= -5, 3 * x - 3 * y + 3 * z <= 2.5, -3 * x - 3 * y + 4 * z <= 2],
        lambda x, y, z: [-3 * x + 3 * y + 4 * z, -3 * x + 3 * y - 3 * z, -x - 2 * y + z + 10000],
        integer=[1],
    )
    plan = regretopt.Interview(regretopt.load(built)).recommend().option.attributes
    assert [plan[f"x[{at}]"] for at in range(3)] == approx([1.5, 2, 4 / 3], abs=1e-6)


DIAMOND = [(None, None)] * 2, lambda x, y: [x + y <= 1, x - y <= 1, y - x <= 1, -x - y <= 1]


@pytest.mark.parametrize("method", ["exact", "mip"])
@pytest.mark.parametrize(("k", "regret"), [(1, 0.5), (2, 0), (3, 0)])
@pytest.mark.parametrize("idle", [[], [(None, None)]], ids=["held in by rows", "with a free variable"])
def test_sets_on_variables_that_have_no_bounds(k, regret, method, idle):
    built = model(DIAMOND[0] + idle, lambda x, y, *_: DIAMOND[1](x, y), lambda x, y, *_: [x, y])
    result = regretopt.solve(regretopt.load(built), k, method=method)
    assert (result.status, result.value) == ("optimal", approx(regret, abs=1e-6))
    assert len({option.id for option in result.options}) == k


def test_a_disjunction_on_variables_that_only_rows_bound():
    interview = regretopt.Interview(regretopt.load(model(*DIAMOND, lambda x, y: [x, y])))
    interview.require("f0 >= 0.5 or f1 >= 0.5")
    plan = interview.recommend().option.attributes
    assert sorted([plan["f0"], plan["f1"]]) == approx([-0.5, 0.5], abs=1e-6)


@pytest.mark.parametrize("solver", [installed("cbc")])
def test_cbc_keeps_enough_digits_for_rows_in_the_thousands(solver):
    demand = (1e4 * np.random.default_rng(0).random(20) / 7).tolist()
    built = model(
        [(0, 1e4)] * 21,
        lambda z, *x: [3 * a + z / 7 == d + 2000 for a, d in zip(x, demand, strict=True)],
        lambda z, *x: [z, sum(x)],
    )
    result = regretopt.solve(regretopt.load(built, solver=solver))
    assert (result.value, result.options[0].attributes["x[0]"]) == approx((0.5, 5000))
