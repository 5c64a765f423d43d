"""Writes a piecewise-linear utility as a program's objective, with binaries only where it is not concave.

A raw column with a curve is split into one continuous variable for each segment between its knots, whose cost is that
segment's slope. Where slopes fall, an optimum fills the segments in order, so the program is exact. Where a slope
rises, a binary keeps the later segments empty until the earlier ones are full. Heuristics avoid those binaries by using
the curve's concave envelope, and prove nothing.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.solvers.diving import Diver
from regretopt.solvers.program import Program
from regretopt.spaces.base import Extent
from regretopt.tolerances import CLOSED
from regretopt.utility.basis import Basis


class Objective(NamedTuple):
    """A scaled cost vector, such that utility = constant - size * cost @ x."""

    cost: Floats
    size: float
    constant: float


class _Segments(NamedTuple):
    """The segments of one raw column, measured from its first knot as shares of its curves' width."""

    column: int
    origin: float
    width: float
    lower: Floats
    upper: Floats
    lengths: Floats
    """The part of each segment that lies within the scale."""
    slopes: Floats
    """(d, segments)"""


def _segments(basis: Basis, column: int, low: float, high: float) -> _Segments:
    curves = {at: basis.curves[at] for at in np.flatnonzero(basis.columns == column).tolist()}
    first, last = np.sort([knot for at in curves if basis.bent[at] for knot in curves[at].knots])[[0, -1]]
    bends = [knot for curve in curves.values() for knot in curve.bends if low < knot < high]
    knots, width = np.unique(bends or [np.clip(first, low, high)]), last - first
    slopes = np.zeros((len(basis), len(knots) + 1))
    for at, curve in curves.items():
        inner = curve.knots[1:-1]
        places = np.append(np.searchsorted(inner, knots[0], "left"), np.searchsorted(inner, knots, "right"))
        slopes[at] = curve.slopes[places] * width
    lower = np.append((low - knots[0]) / width, np.zeros(len(knots)))
    upper = np.append(0.0, np.diff([*knots, high]) / width)
    lengths = np.maximum(np.diff([max(first, low), *knots, min(last, high)]) / width, CLOSED)
    return _Segments(column, float(knots[0]), float(width), lower, upper, lengths, slopes)


class SegmentProgram:
    """A space's program, extended by a variable for each segment of each curved column."""

    def __init__(self, program: Program, effects: Any, constants: Floats, basis: Basis, extent: Extent) -> None:
        """The raw columns are `x @ effects + constants`, and lie within the extent."""
        from scipy import sparse

        self._effects, self._constants = effects, constants
        bent = np.unique(basis.columns[basis.bent]).tolist()
        self._split = [_segments(basis, at, extent.lowest[at], extent.highest[at]) for at in bent]
        origin, self._slopes = basis.straight_part.origin.copy(), basis.straight_part.slopes.copy()
        origin[bent], self._slopes[:, bent] = [each.origin for each in self._split], 0
        self._origin, self._heights = origin, basis.features(origin)
        if self._split:
            widths = np.array([each.width for each in self._split])
            measures = (effects[:, bent] @ sparse.diags_array(1 / widths)).T
            fills = sparse.block_diag([-np.ones((1, len(each.lower))) for each in self._split])
            starts, added = (origin - constants)[bent] / widths, fills.shape[1]
            program = replace(
                program,
                cost=np.zeros(len(program.cost) + added),
                matrix=sparse.csr_array(sparse.block_array([[program.matrix, None], [measures, fills]])),
                row_lower=np.append(program.row_lower, starts),
                row_upper=np.append(program.row_upper, starts),
                lower=np.concatenate([program.lower, *(each.lower for each in self._split)]),
                upper=np.concatenate([program.upper, *(each.upper for each in self._split)]),
                integer=np.append(program.integer, np.zeros(added, bool)),
                variables=[*program.variables, *[None] * added],
            )
        self.program = replace(program, offset=0.0)
        self.diver = Diver(self.program)

    def enveloped(self, weights: Floats) -> Objective:
        """Return the objective for `program` in which each curve is replaced by its concave envelope."""
        from scipy.optimize import isotonic_regression

        fits = [isotonic_regression(weights @ s.slopes, weights=s.lengths, increasing=False) for s in self._split]
        return self._objective(weights, [fit.x for fit in fits])

    def exact(self, weights: Floats) -> tuple[Program, Objective] | None:
        """Return the exact program and its objective. None if a curve that is not concave has an unbounded column."""
        slopes, convex_breaks, first = [], list[tuple[Ints, Ints]](), self._effects.shape[0]
        for segments in self._split:
            own = weights @ segments.slopes
            rises = 1 + np.flatnonzero(np.diff(own) > CLOSED * np.abs(own).max())
            if len(rises) and np.isinf(segments.upper - segments.lower).any():
                return None
            # A slope that rises only by rounding could make the program unbounded.
            slopes.append(np.concatenate([np.minimum.accumulate(run) for run in np.split(own, rises)]))
            convex_breaks += pairwise(np.split(first + np.arange(len(own)), rises))
            first += len(own)
        objective = self._objective(weights, slopes)
        return _filled_in_order(replace(self.program, cost=objective.cost), convex_breaks), objective

    def _objective(self, weights: Floats, slopes: list[Floats]) -> Objective:
        direction = weights @ self._slopes
        gain = np.concatenate([self._effects @ direction, *slopes])
        size = float(np.abs(gain).max()) or 1.0
        constant = float(weights @ self._heights + direction @ (self._constants - self._origin))
        return Objective(-gain / size, size, constant)


def _filled_in_order(program: Program, convex_breaks: list[tuple[Ints, Ints]]) -> Program:
    """Add a binary for each pair of runs of columns: at 1 the first run is full, and at 0 the second is empty."""
    from scipy import sparse

    if not convex_breaks:
        return program
    width, count, widths = len(program.cost), len(convex_breaks), program.upper - program.lower
    rows, limits = sparse.lil_array((2 * count, width + count)), []
    for at, runs in enumerate(convex_breaks):
        for row, run, sign in zip((2 * at, 2 * at + 1), runs, (-1, 1), strict=True):
            rows[row, run], rows[row, width + at] = sign, -sign * widths[run].sum()
            limits.append(sign * program.lower[run].sum())
    widened = sparse.hstack([program.matrix, sparse.csr_array((program.matrix.shape[0], count))])
    return replace(
        program,
        cost=np.append(program.cost, np.zeros(count)),
        matrix=sparse.csr_array(sparse.vstack([widened, rows])),
        row_lower=np.append(program.row_lower, np.full(2 * count, -np.inf)),
        row_upper=np.append(program.row_upper, limits),
        lower=np.append(program.lower, np.zeros(count)),
        upper=np.append(program.upper, np.ones(count)),
        integer=np.append(program.integer, np.ones(count, bool)),
        variables=[*program.variables, *[None] * count],
    )
