"""Sets of weight vectors.

A polytope is {w : lower <= w <= upper, rows @ w <= limits, w[simplex] sums to 1}, with w of shape (d,).
A weight set is a union of polytopes: those that break at most `mistakes` of the doubted cuts.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.tolerances import MEMBERSHIP_SLACK

ROUNDING = 1e-12
SLIGHT_SLOPE = 0.03


@dataclass(frozen=True, eq=False)
class Cut:
    """The constraints rows @ w <= limits, such as an answer gives."""

    rows: Floats
    limits: Floats
    name: str = ""
    strict: bool = False
    """Whether consistency checks need some weights to meet it with a margin. `holds` still accepts equality."""

    @classmethod
    def of(cls, rows: Floats, limits: Floats | float = 0.0, name: str = "", strict: bool = False) -> Cut:
        """Create a cut, scaling each row to a largest entry of 1 and dropping those that always hold."""
        sizes = np.abs(rows).max(axis=1, initial=0.0)
        limits = np.broadcast_to(limits, sizes.shape)
        informative = (sizes > 0) | (limits < 0)
        sizes = np.where(sizes > 0, sizes, np.abs(limits))[informative]
        return cls(rows[informative] / sizes[:, None], limits[informative] / sizes, name, strict)

    @classmethod
    def best_of(cls, features: Floats, chosen: int, name: str = "") -> Cut:
        """Return the cut that says that option `chosen` is at least as good as the other options (k, d)."""
        differences = features - features[chosen]  # each row gives w . (other - chosen) <= 0
        # Options equally far from an ideal differ by rounding alone, which scaling would blow up into a constraint.
        return cls.of(differences[np.abs(differences).max(axis=1, initial=0.0) > ROUNDING], name=name, strict=True)

    @classmethod
    def of_pairs(cls, features: Floats, pairs: Sequence[tuple[int, int]], margin: float = 0.0, name: str = "") -> Cut:
        """Return the cut that says that in each pair of options, the second is ahead by at most the margin."""
        better, worse = np.array(pairs, dtype=int).reshape(-1, 2).T
        differences = features[worse] - features[better]
        # Options that differ by far less than the margin say nothing, and scaling would give them a huge limit.
        differ = np.abs(differences).max(axis=1, initial=0.0) > max(ROUNDING, 1e-6 * margin)
        return cls.of(differences[differ], margin, name, strict=not margin)

    def holds(self, weights: Floats) -> Bools:
        return np.all(weights @ self.rows.T <= self.limits + MEMBERSHIP_SLACK, axis=-1)


class PartWorths(NamedTuple):
    """The coordinates of a categorical criterion: its levels' part-worths, each between 0 and its weight, `owner`."""

    owner: int
    worths: Ints


@dataclass(frozen=True, eq=False)
class Polytope:
    """A box of weights, some of which sum to 1, under linear inequalities."""

    lower: Floats
    upper: Floats
    simplex: Bools
    rows: Floats
    limits: Floats
    tastes: tuple[PartWorths, ...] = ()
    """The categorical criteria. The first rows state worth <= owner, one for each part-worth."""

    @classmethod
    def box(cls, lower: Floats, upper: Floats, simplex: Bools, tastes: Sequence[PartWorths] = ()) -> Polytope:
        """Create a polytope with no cuts. Part-worths and simplex coordinates need bounds [0, 1], and owners within."""
        pairs = [(worth, owner) for owner, worths in tastes for worth in worths.tolist()]
        rows = np.zeros((len(pairs), len(lower)))
        for row, pair in zip(rows, pairs, strict=True):
            row[list(pair)] = 1, -1
        return cls(lower, upper, simplex, rows, np.zeros(len(rows)), tuple(tastes))

    @property
    def worth_count(self) -> int:
        return sum(len(taste.worths) for taste in self.tastes)

    @property
    def dimension(self) -> int:
        return len(self.lower)

    @property
    def is_box(self) -> bool:
        return not len(self.rows) and not self.simplex.any()

    @cached_property
    def is_simplex(self) -> bool:
        """Whether the weights that do not sum to 1 are all fixed at 0."""
        return bool(
            self.simplex.any() and not self.tastes and (self.simplex | (self.lower == 0) & (self.upper == 0)).all()
        )

    def cut(self, *cuts: Cut) -> Polytope:
        rows = np.vstack([self.rows, *(cut.rows for cut in cuts)])
        return replace(self, rows=rows, limits=np.concatenate([self.limits, *(cut.limits for cut in cuts)]))

    def contains(self, weights: Floats, slack: float = MEMBERSHIP_SLACK) -> Bools:
        inside = (weights >= self.lower - slack).all(axis=-1)
        if len(self.rows) > (first := self.worth_count):
            inside &= (weights @ self.rows[first:].T <= self.limits[first:] + slack).all(axis=-1)
        if not self.simplex.all():
            inside &= ((weights <= self.upper + slack) | self.simplex).all(axis=-1)
        if self.simplex.any():
            inside &= np.abs(weights @ self.simplex.astype(float) - 1) <= slack
        for owner, worths in self.tastes:
            inside &= weights[..., worths].max(axis=-1) <= weights[..., owner] + slack
        return np.asarray(inside)

    def ceiling(self, directions: Floats) -> Floats:
        """Bound c.w for each direction c of (n, d), ignoring the cuts. With no cuts, the bound is exact."""
        if self.simplex.all():
            return directions.max(axis=-1)
        if self.is_simplex:
            return directions[..., self.simplex].max(axis=-1)
        if not self.tastes:
            return self._box_ceiling(directions, np.arange(self.dimension))
        # At the maximum, each worth is 0 or its owner.
        others = np.delete(np.arange(self.dimension), np.concatenate([taste.worths for taste in self.tastes]))
        folded = directions[..., others].astype(float)
        for owner, worths in self.tastes:
            folded[..., np.searchsorted(others, owner)] += np.maximum(directions[..., worths], 0).sum(axis=-1)
        return self._box_ceiling(folded, others)

    def _box_ceiling(self, directions: Floats, coordinates: Ints) -> Floats:
        simplex, lower, upper = self.simplex[coordinates], self.lower[coordinates], self.upper[coordinates]
        boxed = directions[..., ~simplex]
        bound = np.maximum(boxed * lower[~simplex], boxed * upper[~simplex]).sum(axis=-1)
        return bound + directions[..., simplex].max(axis=-1) if simplex.any() else bound


@dataclass(frozen=True, eq=False)
class WeightSet:
    """The weights in `certain` that break at most `mistakes` of the `doubted` cuts."""

    certain: Polytope
    doubted: tuple[Cut, ...] = ()
    mistakes: int = 0
    suspects: tuple[int, ...] = ()
    """Doubted cuts without which the rest are known to be feasible. A search that runs out of time drops these."""

    @classmethod
    def of(cls, certain: Polytope, doubted: Sequence[Cut], mistakes: int, suspects: Sequence[int] = ()) -> WeightSet:
        return cls(certain, tuple(doubted), mistakes, tuple(suspects)) if mistakes else cls(certain.cut(*doubted))

    def cut(self, *cuts: Cut) -> WeightSet:
        return replace(self, certain=self.certain.cut(*cuts))

    def broken_by(self, weights: Floats, decided: Sequence[int]) -> list[int]:
        """Return the doubted cuts, other than `decided`, that a weight vector breaks, the hardest to meet first."""
        excess = self._excess(weights)
        broken = [at for at in np.flatnonzero(excess > MEMBERSHIP_SLACK).tolist() if at not in decided]
        return sorted(broken, key=lambda at: -excess[at] / self._slopes[at])

    @cached_property
    def _slopes(self) -> list[float]:
        """For each doubted cut, roughly how fast moving weight can lower its excess."""
        free = self.certain.lower < self.certain.upper
        return [SLIGHT_SLOPE - cut.rows[:, free].clip(max=0).sum() / max(len(cut.rows), 1) for cut in self.doubted]

    def excuses(self, weights: Floats) -> bool:
        """Tell whether a weight vector breaks no more of the doubted cuts than allowed."""
        return int(np.count_nonzero(self._excess(weights) > MEMBERSHIP_SLACK)) <= self.mistakes

    def _excess(self, weights: Floats) -> Floats:
        """Return how far a weight vector exceeds each doubted cut's limits, or 0."""
        strictest, first, excess = self.strictest, len(self.certain.rows), np.zeros(len(self.doubted))
        np.maximum.at(excess, self._owners, strictest.rows[first:] @ weights - strictest.limits[first:])
        return excess

    @cached_property
    def strictest(self) -> Polytope:
        """The polytope under all the cuts, which may be empty. The rows of `certain` come first."""
        return self.certain.cut(*self.doubted)

    @cached_property
    def _owners(self) -> Ints:
        """The doubted cut that each of the later rows of `strictest` comes from."""
        return np.array([at for at, cut in enumerate(self.doubted) for _ in cut.limits], dtype=int)

    def part(self, kept: Sequence[int]) -> Polytope:
        """Return the polytope in which these doubted cuts hold."""
        return self.certain.cut(*(self.doubted[at] for at in kept))

    def rows_of_part(self, kept: Sequence[int]) -> Bools:
        """Mark the rows of `strictest` that `part` would have."""
        is_kept = np.zeros(len(self.doubted), bool)
        is_kept[list(kept)] = True
        return np.concatenate([np.ones(len(self.certain.rows), bool), is_kept[self._owners]])

    def contains(self, weights: Floats) -> Bools:
        broken = sum(~cut.holds(weights) for cut in self.doubted)
        return self.certain.contains(weights) & (broken <= self.mistakes)
