"""A small model with several objectives, for the tests of fronts."""

import numpy as np
import pyomo.environ as pyo

import regretopt


def covering_lp(count, integer=False):
    """Return the problem `min costs @ x` with `rows @ x >= 1` and `0 <= x <= 3`, and those two matrices."""
    random = np.random.default_rng(count)
    costs, rows = random.integers(0, 9, (count, 6)) * 1.0, random.integers(0, 5, (5, 6)) / 8
    model = pyo.ConcreteModel("covering")
    model.x = pyo.Var(range(6), bounds=(0, 3), domain=pyo.Integers if integer else pyo.Reals)
    sums = [sum(float(c) * model.x[at] for at, c in enumerate(row)) for row in [*rows, *costs]]
    model.cover = pyo.Constraint(range(5), rule=lambda _, at: sums[at] >= 1)
    for at in range(count):
        model.add_component(f"f{at}", pyo.Objective(expr=sums[5 + at]))
    return regretopt.load(model), costs, rows
