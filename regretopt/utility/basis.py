"""Turns the raw values of options (n, r) into the features (n, d) that weights multiply.

Each feature is a piecewise-linear function of one raw column. Spaces know only the raw columns.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.model.terms import Linear

Signs = tuple[Bools, Bools]
"""For each coordinate, whether more of it can be better, and whether less can."""
FEW_OPTIONS = 16
"""For at most this many options, all curves are evaluated at once, which saves a call for each curve."""


@dataclass(frozen=True)
class Polyline:
    """A piecewise-linear function through at least two points. Its first and last segments extend without end."""

    knots: tuple[float, ...]
    heights: tuple[float, ...]

    @cached_property
    def slopes(self) -> Floats:
        return np.diff(self.heights) / np.diff(self.knots)

    @property
    def is_straight(self) -> bool:
        return len(self.knots) == 2

    @property
    def anchor(self) -> tuple[float, float]:
        """The end of the first segment that is nearer to height 0. Measuring from there loses the fewest digits."""
        end = int(abs(self.heights[1]) < abs(self.heights[0]))
        return self.knots[end], self.heights[end]

    @property
    def bends(self) -> dict[float, float]:
        """The change of slope at each knot where there is one."""
        changes = zip(self.knots[1:-1], np.diff(self.slopes).tolist(), strict=True)
        return {knot: change for knot, change in changes if change}

    @cached_property
    def pieces(self) -> Floats:
        """The start, height and slope that apply after passing 0, 1, 2, ... knots, as (3, knots + 1)."""
        starts, heights = ((each[0], *each) for each in (self.knots, self.heights))
        return np.array([starts, heights, (self.slopes[0], *self.slopes, self.slopes[-1])], float)

    def __call__(self, x: Floats) -> Floats:
        return _along(self.pieces[:, self.pieces[0, 1:].searchsorted(x, "right")], x)

    def __mul__(self, factor: float) -> Polyline:
        return Polyline(self.knots, tuple(factor * height for height in self.heights))

    def levelled_off(self, limit: float, rising: bool) -> Polyline:
        """Return the curve made flat above the limit if it is `rising`, and otherwise below the limit."""
        side = (self.knots[-1] - self.knots[0]) * (1 if rising else -1)
        kept = [knot for knot in self.knots if (limit - knot) * side > 0] or [limit - side]
        knots = np.sort([*kept, limit, limit + side])
        heights = self(np.minimum(knots, limit) if rising else np.maximum(knots, limit))
        return Polyline(tuple(knots.tolist()), tuple(heights.tolist()))


def _along(pieces: Floats, x: Floats) -> Floats:
    starts, heights, slopes = pieces
    return np.where(slopes == 0, 0.0, x - starts) * slopes + heights  # a flat end stays flat at infinity


FLAT = Polyline((0.0, 1.0), (0.0, 0.0))


class Affine(NamedTuple):
    """features = (raw - origin) @ slopes.T + heights, with slopes of shape (d, r)."""

    origin: Floats
    slopes: Floats
    heights: Floats


@dataclass(frozen=True, eq=False)
class Basis:
    """The features of a utility, each a curve over one raw column."""

    quantities: tuple[Linear, ...]
    """The raw columns."""
    columns: Ints
    """The raw column that each feature reads."""
    curves: tuple[Polyline, ...]

    @classmethod
    def plain(cls, quantities: tuple[Linear, ...]) -> Basis:
        """Return the basis whose features are the raw values."""
        return cls(quantities, np.arange(len(quantities)), (Polyline((0.0, 1.0), (0.0, 1.0)),) * len(quantities))

    def __len__(self) -> int:
        return len(self.curves)

    @cached_property
    def bent(self) -> Bools:
        """Which features are not linear."""
        return np.array([not curve.is_straight for curve in self.curves], bool)

    @cached_property
    def _lines(self) -> Floats:
        """(3, d): each curve's anchor and its first slope."""
        return np.reshape([(*curve.anchor, curve.slopes[0]) for curve in self.curves], (-1, 3)).T

    def features(self, raw: Floats) -> Floats:
        """Return the features (..., d) of raw values (..., r)."""
        starts, heights, slopes = self._lines
        features = (raw.take(self.columns, axis=-1) - starts) * slopes + heights
        if raw.size > FEW_OPTIONS * raw.shape[-1]:
            for at in np.flatnonzero(self.bent).tolist():
                features[..., at] = self.curves[at](raw[..., self.columns[at]])
        elif self.bent.any():
            features = np.where(self.bent, self._all_curves_at(raw), features)
        return features

    def _all_curves_at(self, raw: Floats) -> Floats:
        """Evaluate every curve in one array operation. Raw values may be infinite."""
        x, (pieces, knots, firsts) = raw.take(self.columns, axis=-1), self._piece_table
        passed = (x.reshape(math.prod(x.shape[:-1]), len(self)) >= knots).sum(axis=0, dtype=np.int32)
        return _along(pieces.take(firsts + passed.reshape(x.shape), axis=1), x)

    @cached_property
    def _piece_table(self) -> tuple[Floats, Floats, Ints]:
        """All curves' pieces side by side, their knots (most, 1, d) padded with NaN, and each one's first piece."""
        knots = np.full((max((len(curve.knots) for curve in self.curves), default=0), 1, len(self)), np.nan)
        for at, curve in enumerate(self.curves):
            knots[: len(curve.knots), 0, at] = curve.knots
        firsts = np.cumsum([0, *(len(curve.knots) + 1 for curve in self.curves)])[:-1]
        return np.hstack([np.empty((3, 0)), *(curve.pieces for curve in self.curves)]), knots, firsts

    @cached_property
    def straight_part(self) -> Affine:
        """The affine map that gives the linear features, and 0 for the others."""
        slopes, origin = self._lines[2] * ~self.bent, np.zeros(len(self.quantities))
        origin[self.columns[slopes != 0]] = self._lines[0, slopes != 0]
        return Affine(origin, np.eye(len(origin))[self.columns] * slopes[:, None], self.features(origin) * ~self.bent)

    @cached_property
    def affine(self) -> Affine | None:
        """The affine map from raw values to features, or None if some feature is not linear."""
        return None if self.bent.any() else self.straight_part

    @cached_property
    def _trends(self) -> Signs:
        """Which curves rise somewhere, and which fall."""
        ups, downs = (np.array([(sign * curve.slopes > 0).any() for curve in self.curves], bool) for sign in (1, -1))
        return ups, downs

    @cached_property
    def relevant_quantities(self) -> tuple[Linear, ...]:
        """The raw columns that can change a feature."""
        return tuple(self.quantities[at] for at in np.unique(self.columns[self._trends[0] | self._trends[1]]))

    def extremes(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Return the least and the greatest features over boxes of raw values (..., r)."""
        ends = self._all_curves_at(np.array([low, high]))
        least, most = ends.min(axis=0), ends.max(axis=0)
        # Only a curve that both rises and falls can have an extreme inside an interval.
        for at in np.flatnonzero(self._trends[0] & self._trends[1]).tolist():
            (knots, heights, _), column = self.curves[at].pieces, self.columns[at]
            inside = (low[..., column, None] < knots) & (knots < high[..., column, None])
            least[..., at] = np.minimum(least[..., at], np.where(inside, heights, np.inf).min(axis=-1))
            most[..., at] = np.maximum(most[..., at], np.where(inside, heights, -np.inf).max(axis=-1))
        return least, most

    def raw_signs(self, signs: Signs) -> Signs:
        """Return which raw values can gain by rising and by falling, given the signs that the weights can have."""
        ups, downs = self._trends
        rises, falls = np.zeros((2, len(self.quantities)), bool)
        rises[self.columns[(signs[0] & ups) | (signs[1] & downs)]] = True
        falls[self.columns[(signs[0] & downs) | (signs[1] & ups)]] = True
        return rises, falls
