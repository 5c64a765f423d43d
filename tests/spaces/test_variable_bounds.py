"""Caps on open variables keep every efficient option."""

import itertools

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

from regretopt.model.bounds import implied_bounds
from regretopt.model.configurations import Model
from regretopt.model.terms import Constraint, Variable, compare, number, total
from regretopt.spaces.mip.variable_bounds import _BoundDerivation


def test_no_weighted_sum_gets_worse_under_the_caps_whatever_the_bounded_variables_are():
    compared = 0
    for seed in range(80):
        rng = np.random.default_rng(seed)
        ways, whole = np.append(rng.choice([1, -1], 3), [1, 1]), np.append(rng.random(3) < 0.3, [True, True])
        ends = np.sort(np.column_stack([np.zeros(5), ways * [np.inf, np.inf, np.inf, 1, 1]]))
        variables = [Variable(f"v{at}", (), *ends[at].tolist(), bool(whole[at])) for at in range(5)]
        rows = np.hstack([rng.choice([-2, -1, -1, 0, 0, 0, 1], (3, 3)), rng.integers(-9, 10, (3, 2))]) * ways
        limits, equal = rng.integers(-9, 5, 3), rng.random(3) < 0.25
        losses = rng.choice([-1, 0, 0, 1, 1, 2, 3], (2, 5)) * ways
        sums = [total(number(v) * float(a) for v, a in zip(variables, row, strict=True)) for row in (*rows, *losses)]
        rules = [compare(sums[at], "==" if equal[at] else "<=", float(limits[at])) for at in range(3)]
        model = Model(tuple(variables), tuple(Constraint("row", rule) for rule in rules))
        capped, derived = ends.copy(), list(_BoundDerivation(model, implied_bounds(model), sums[3:]).derive())
        for cap in derived:
            [((variable, _), amount)] = cap.formula.linear.terms.items()
            capped[variables.index(variable), int(amount > 0)] = -cap.formula.linear.constant / amount
        constraint = LinearConstraint(rows, np.where(equal, limits, -np.inf), limits)
        for fixed in itertools.product((0, 1), repeat=2) if derived else ():
            ends[3:] = capped[3:] = np.array(fixed)[:, None]
            cost, options = rng.random(2) @ losses, {"node_limit": 200, "mip_rel_gap": 0, "presolve": False}
            free, held = (
                milp(cost, integrality=whole, bounds=Bounds(*box.T), constraints=constraint, options=options)
                for box in (ends, capped)
            )
            if free.status == 0:
                assert held.fun == pytest.approx(free.fun, abs=1e-4), seed
                compared += 1
    assert compared > 50
