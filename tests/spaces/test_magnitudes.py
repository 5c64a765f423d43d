"""A solver's tolerances are absolute, but no answer may depend on the unit in which a model counts its variables."""

import itertools

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import linprog

import regretopt

CRITERIA = {"a": {}, "b": {}, "c": {}}


def amounts(seed):
    """What four switches and two amounts add to each criterion, and take of a limit of 11."""
    rng = np.random.default_rng(seed)
    return np.hstack([rng.integers(-3, 9, (3, 4)), rng.integers(-2, 4, (3, 2))]), np.append(
        rng.integers(1, 9, 4), [1, 2]
    )


def model(seed, unit, upper, domain=pyo.Reals):
    """Rows hold each amount to 4 units, whatever its own bound."""
    m, (gains, loads) = pyo.ConcreteModel(), amounts(seed)
    m.z, m.x = pyo.Var(range(4), domain=pyo.Binary), pyo.Var(range(2), bounds=(0, upper), domain=domain)
    terms = [*(unit * z for z in m.z.values()), *m.x.values()]
    m.a, m.b, m.c, m.taken = (
        pyo.Expression(expr=sum(int(c) * term for c, term in zip(row, terms, strict=True))) for row in (*gains, loads)
    )
    m.rows = pyo.ConstraintList(rule=lambda m: [m.taken <= 11 * unit, *(x <= 4 * unit for x in m.x.values())])
    return m


def least_regret(seed):
    """One LP for each setting of the switches. The worst weights lie wholly on one criterion."""
    gains, loads = amounts(seed)

    def least(cost, rows, limits):
        fixed = ([*zip(z, z, strict=True), (0, 4), (0, 4), (0, 1)] for z in itertools.product((0, 1), repeat=4))
        found = (linprog(cost, [[*loads, 0], *rows], [11, *limits], bounds=bounds) for bounds in fixed)
        return min(each.fun for each in found if each.success)

    low, high = (np.array([sign * least([*sign * row, 0], [], []) for row in gains]) for sign in (1, -1))
    return least(np.eye(7)[6], -np.column_stack([gains, high - low]), -high)


def check(seed, sizes):
    truth = least_regret(seed)
    for unit, upper in sizes:
        result = regretopt.solve(regretopt.load(model(seed, unit, upper), criteria=CRITERIA))
        assert result.status == "optimal"
        assert (result.lower, result.upper) == pytest.approx((truth, truth), abs=1e-6), (unit, upper)


@pytest.mark.parametrize("seed", range(3))
def test_amounts_in_the_billions_count_beside_switches(seed):
    check(seed, [(1e8, 4e8), (1e8, None), (1e10, 4e10), (1e12, None)])


def test_a_whole_number_too_fine_for_a_solver_is_refused():
    with pytest.raises(regretopt.InputError, match=r"whole number x\[\d\] .* continuous"):
        regretopt.load(model(0, 1e9, 4e9, pyo.Integers), criteria=CRITERIA)
