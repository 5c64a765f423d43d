"""Warm-started relaxations and dives, against SciPy's cold solves."""

import numpy as np
from pytest import approx
from scipy.optimize import LinearConstraint, milp

import regretopt
from regretopt.deadline import NEVER
from regretopt.solvers.diving import Diver
from tests.spaces.test_compromises import knapsack


def test_earlier_solves_change_no_relaxation_and_leave_no_variable_fixed():
    problem = regretopt.load(knapsack()[0], criteria={"first": {}, "second": {}}, space="mip")
    program, rng = problem.space.raw.sums.program.program, np.random.default_rng(0)
    diver, rows = Diver(program), LinearConstraint(program.matrix, program.row_lower, program.row_upper)
    for cost in -rng.uniform(0.5, 1, (25, len(program.cost))):
        least = milp(cost, bounds=(program.lower, program.upper), constraints=rows).fun
        values, relaxed_cost = diver.dive(cost, NEVER)
        assert relaxed_cost == approx(least) == cost @ diver.relaxed(cost, NEVER)
        assert values[program.integer] == approx(values[program.integer].round())
        assert min(map(np.min, rows.residual(values))) >= -1e-9
        assert cost @ diver.dive(cost, NEVER).values <= cost @ values + 1e-9
