"""A block of rows held as a matrix must mean, and encode to, the same as its rows taken one at a time."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog

from regretopt.io.models.linear import ParsedColumn, ParsedProgram, Sum
from regretopt.model.bounds import implied_bounds
from regretopt.model.configurations import SparseRules
from regretopt.model.rows import individual
from regretopt.solvers.formulations.encoding import Encoding, column_ranges

INF = np.inf
COLUMNS = [(0, 1, True), (-3, 9, True), (0, INF, True), (0, INF), (-INF, INF), (0, 1e9), (1.7e6, 1.7e6 + 50), (0, 1e-4)]
AMOUNTS = [1, -1, 2, -6, 0.25, 1 / 3, -0.1, 1e7, -1e7, 3e-6]


def random_model(seed):
    """Return a model with every kind of column and row, and a solution that lies on many of its limits."""
    rng, program = np.random.default_rng(seed), ParsedProgram()
    program.columns = {f"x{at}": ParsedColumn(*COLUMNS[kind]) for at, kind in enumerate(rng.integers(0, 8, 6))}
    point = {name: np.clip(rng.integers(0, 5), c.lower, c.upper) for name, c in program.columns.items()}
    for at in range(5):
        terms = {str(name): rng.choice(AMOUNTS) for name in rng.choice(list(point), rng.integers(0, 4), replace=False)}
        value = sum(amount * point[name] for name, amount in terms.items())
        below, above = [(0, 0), (INF, 0), (2, INF), (1, 4), (INF, INF)][rng.integers(5)]
        program.rows.add(f"row {at}", Sum(terms), value - below, value + above)
    return program.model(None), np.array(list(point.values()), float)


def test_a_block_is_encoded_and_checked_as_its_rows_are():
    verdicts = set()
    for seed in range(120):
        block, point = random_model(seed)
        apart = replace(block, constraints=tuple(individual(block.constraints)))
        ours, theirs = Encoding(block).program(), Encoding(apart).program()
        assert ours.matrix.toarray() == pytest.approx(theirs.matrix.toarray(), rel=1e-6, abs=0), seed
        for field in ("row_lower", "row_upper", "lower", "upper"):
            assert getattr(ours, field) == pytest.approx(getattr(theirs, field), rel=1e-6, abs=1e-6), seed
        states = np.clip(point + np.vstack([np.zeros(6), np.eye(6), -np.eye(6)]), *block.domains[:2])
        expected = np.ones(len(states), bool)
        for row in apart.constraints:
            expected &= apart.evaluator(states).holds(row.formula)
        assert expected[0] and (SparseRules(block).hold(states) == expected).all(), seed
        verdicts |= set(expected.tolist())
    assert verdicts == {True, False}


def test_derived_bounds_hold_every_solution_of_the_lp():
    derived = 0
    for seed in range(25):
        rng, program = np.random.default_rng(seed), ParsedProgram()
        ends = [[(0, INF), (-INF, 5), (-INF, INF), (-2, 4), (0, 1e7)][kind] for kind in rng.integers(0, 5, 4)]
        matrix, limits = rng.choice([0, 0, 0, 1, 2, -1], (6, 4)), rng.integers(0, 9, 6)
        program.columns = {f"x{at}": ParsedColumn(*pair) for at, pair in enumerate(ends)}
        for row, limit in zip(matrix.tolist(), limits.tolist(), strict=True):
            program.rows.add("row", Sum(dict(zip(program.columns, row, strict=True))), -INF, limit)
        model = program.model(None)
        for variable, pair in [*implied_bounds(model).items(), *column_ranges(model).items()]:
            at = model.position[variable]
            for sign, end, own in zip((1, -1), pair, ends[at], strict=True):
                if end != own and np.isfinite(end):
                    best = linprog(sign * np.eye(4)[at], matrix, limits, bounds=ends)
                    assert best.status == 0 and sign * end <= best.fun + 1e-9, seed
                    derived += 1
    assert derived > 40


def test_a_huge_bound_costs_an_implied_bound_no_digits():
    program = ParsedProgram({"x": ParsedColumn(-1e17, INF), "y": ParsedColumn(0.25, 1)})
    program.rows.add("row", Sum({"x": 1.0, "y": 1.0}), -INF, 1.0)
    assert list(implied_bounds(program.model(None)).values()) == [(-1e17, 0.75)]


def test_a_row_with_two_limits_is_one_constraint():
    program = ParsedProgram({"x": ParsedColumn()})
    for name, limits in {"range": (1, 2), "free": (-INF, INF), "fixed": (2, 2)}.items():
        program.rows.add(name, Sum({"x": 1.0}), *limits)
    rows = individual(program.model(None).constraints)
    assert [(row.name, len(row.formula.parts)) for row in rows] == [("range", 2), ("fixed", 1)]
