"""Sets of weight vectors.

A polytope is {w : lower <= w <= upper, rows @ w <= limits, w[simplex] sums to 1}, with w of shape (d,).
A weight set is a union of polytopes: those that break at most `mistakes` of the doubted cuts.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regretopt.arrays import Bools, Floats

MEMBERSHIP_SLACK = 1e-9


@dataclass(frozen=True, eq=False)
class Cut:
    """rows @ w <= limits, with each row scaled to a largest entry of 1. A strict cut holds with a margin."""

    rows: Floats
    limits: Floats
    name: str = ""
    strict: bool = False

    @classmethod
    def of(cls, rows: Floats, limits: Floats | float = 0.0, name: str = "", strict: bool = False) -> Cut:
        sizes = np.abs(rows).max(axis=1, initial=0.0)
        limits = np.broadcast_to(limits, sizes.shape)
        informative = (sizes > 0) | (limits < 0)
        sizes = np.where(sizes > 0, sizes, np.abs(limits))[informative]
        return cls(rows[informative] / sizes[:, None], limits[informative] / sizes, name, strict)

    @classmethod
    def best_of(cls, features: Floats, chosen: int, name: str = "") -> Cut:
        """The weights under which one of the options (k, d) is at least as good as the others."""
        return cls.of(features - features[chosen], name=name, strict=True)

    def holds(self, weights: Floats) -> Bools:
        return np.all(weights @ self.rows.T <= self.limits + MEMBERSHIP_SLACK, axis=-1)


@dataclass(frozen=True, eq=False)
class Polytope:
    lower: Floats
    upper: Floats
    simplex: Bools
    rows: Floats
    limits: Floats

    @classmethod
    def box(cls, lower: Floats, upper: Floats, simplex: Bools) -> Polytope:
        """Coordinates on the simplex must have bounds [0, 1]."""
        return cls(lower, upper, simplex, np.empty((0, len(lower))), np.empty(0))

    @property
    def dimension(self) -> int:
        return len(self.lower)

    @property
    def is_box(self) -> bool:
        return not len(self.rows) and not self.simplex.any()

    def cut(self, *cuts: Cut) -> Polytope:
        rows = np.vstack([self.rows, *(cut.rows for cut in cuts)])
        return replace(self, rows=rows, limits=np.concatenate([self.limits, *(cut.limits for cut in cuts)]))

    @cached_property
    def _half_spaces(self) -> tuple[Floats, Floats]:
        """Every condition as a row, so that one product tests them all."""
        sums = np.array([self.simplex, -1.0 * self.simplex])[: 2 * self.simplex.any()]
        identity, boxed = np.eye(self.dimension), ~self.simplex
        rows = np.vstack([self.rows, sums, -identity, identity[boxed]])
        return rows, np.concatenate([self.limits, [1, -1][: len(sums)], -self.lower, self.upper[boxed]])

    def contains(self, weights: Floats, slack: float = MEMBERSHIP_SLACK) -> Bools:
        rows, limits = self._half_spaces
        return np.asarray((limits + slack >= (rows @ weights.T).T).all(axis=-1))

    def ceiling(self, directions: Floats) -> Floats:
        """For each direction c of (n, d), a bound on max c.w that ignores `rows`, and is exact without them."""
        if self.simplex.all():
            return directions.max(axis=-1)
        boxed = directions[..., ~self.simplex]
        bound = np.maximum(boxed * self.lower[~self.simplex], boxed * self.upper[~self.simplex]).sum(axis=-1)
        return bound + directions[..., self.simplex].max(axis=-1) if self.simplex.any() else bound


@dataclass(frozen=True, eq=False)
class WeightSet:
    certain: Polytope
    doubted: tuple[Cut, ...] = ()
    mistakes: int = 0
    suspects: tuple[int, ...] = ()
    """Cuts without which the rest are known to hold together: one piece to fall back on."""

    @classmethod
    def of(cls, certain: Polytope, doubted: Sequence[Cut], mistakes: int, suspects: Sequence[int] = ()) -> WeightSet:
        return cls(certain, tuple(doubted), mistakes, tuple(suspects)) if mistakes else cls(certain.cut(*doubted))

    def cut(self, *cuts: Cut) -> WeightSet:
        return replace(self, certain=self.certain.cut(*cuts))

    def contains(self, weights: Floats) -> Bools:
        broken = sum(~cut.holds(weights) for cut in self.doubted)
        return self.certain.contains(weights) & (broken <= self.mistakes)
