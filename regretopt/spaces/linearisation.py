"""Good options and proven bounds for curved utilities, from weighted-sum solves alone.

Utility is a sum over raw columns of broken lines g_c(x_c). For any slopes s,

    max over options of sum_c g_c(x_c)  <=  max over options of s.x  +  sum_c max over t of (g_c(t) - s_c t),

where t ranges over the column's extent, and the last maxima lie at knots (Lagrange). The first slopes are the chords.
Later ones are secants over ever shorter stretches around the options found, which leads towards a compromise.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.deadline import Deadline
from regretopt.spaces.base import Optima, Point, Space, best_rows, distinct, stack
from regretopt.utility.basis import Basis

ROUNDS = 5


class _ColumnCurves(NamedTuple):
    """The features that read one raw column."""

    features: Ints
    knots: Floats
    """Those of all its curves, within the extent and with its ends."""
    heights: Floats
    """(features, knots)"""
    outer_slopes: Floats
    """(features, 2): below the first knot, and above the last."""


class Linearisation:
    def __init__(self, space: Space, basis: Basis) -> None:
        self._space, self._basis = space, basis
        self._columns = [self._curves_of(column) for column in range(len(basis.quantities))]
        self._starts = np.array([column.knots[0] for column in self._columns])

    def _curves_of(self, column: int) -> _ColumnCurves:
        features = np.flatnonzero(self._basis.columns == column)
        curves, (low, high) = [self._basis.curves[at] for at in features], (end[column] for end in self._space.extent)
        knots = np.clip([low, high, 0.0, *(knot for curve in curves for knot in curve.knots)], low, high)
        knots = np.unique(knots[np.isfinite(knots)])
        heights = np.reshape([curve(knots) for curve in curves], (len(curves), len(knots)))
        return _ColumnCurves(features, knots, heights, np.reshape([curve.slopes[[0, -1]] for curve in curves], (-1, 2)))

    def optima(
        self, weights: Floats, scored: Callable[[list[Point]], list[Point]], rounds: int, deadline: Deadline
    ) -> Optima:
        """`scored` gives the space's points their features."""
        utilities = [weights[:, column.features] @ column.heights for column in self._columns]
        centres = np.zeros((len(weights), len(self._columns)))
        found, bounds = list[Point](), np.full(len(weights), np.inf)
        for done in range(rounds):
            slopes = self._admissible(self._secants(utilities, centres, 0.4**done if done else np.inf), weights)
            sums = self._space.estimate(slopes, deadline)
            found, reached = found + sums.points, np.array([point.values for point in sums.points])
            furthest = (slopes * (reached - self._starts)).sum(axis=1) + sums.bounds - sums.values
            bounds = np.minimum(bounds, furthest + self._above_lines(utilities, slopes))
            # A weighted sum jumps between extremes, and the compromise lies between them (Frank and Wolfe).
            centres += (reached - centres) * 2 / (done + 2)
            if deadline.expired:
                break
        found = scored(distinct(found))
        chosen = Optima.of([found[row] for row in best_rows(stack(found), weights).tolist()], weights)
        return chosen._replace(bounds=np.maximum(bounds, chosen.values))

    def _secants(self, utilities: Sequence[Floats], centres: Floats, reach: float) -> Floats:
        """(m, r): mean slopes from the centres to `reach` times each column's range on either side."""
        slopes = np.zeros_like(centres)
        for at, (column, utility) in enumerate(zip(self._columns, utilities, strict=True)):
            if len(knots := column.knots) > 1:
                around = np.clip(centres[:, [at]], knots[0], knots[-1]) + np.array([-reach, reach]) * np.ptp(knots)
                covered = np.diff(np.clip(knots, around[:, :1], around[:, 1:]))
                width = covered.sum(axis=1)
                rise = (np.diff(utility) / np.diff(knots) * covered).sum(axis=1)
                slopes[:, at] = rise / np.where(width > 0, width, 1)
        return slopes

    def _admissible(self, slopes: Floats, weights: Floats) -> Floats:
        """Slopes that the space may be asked, and that no curve outruns where the extent has no end."""
        (rises, falls), (lowest, highest) = self._space.askable, self._space.extent
        slopes = np.clip(slopes, np.where(falls, -np.inf, 0), np.where(rises, np.inf, 0))
        for at in np.flatnonzero(np.isinf(highest - lowest)).tolist():
            below, above = (weights[:, self._columns[at].features] @ self._columns[at].outer_slopes).T
            slopes[:, at] = (
                np.minimum(slopes[:, at], below) if np.isinf(lowest[at]) else np.maximum(slopes[:, at], above)
            )
        return slopes

    def _above_lines(self, utilities: Sequence[Floats], slopes: Floats) -> Floats:
        """(m,): the most by which the curves exceed lines with these slopes, which are 0 at each first knot."""
        columns = zip(self._columns, utilities, slopes.T, strict=True)
        return np.sum([(u - np.outer(s, c.knots - c.knots[0])).max(axis=1) for c, u, s in columns], axis=0)
