"""What regret and Bayesian searches share: the pool of known options and witnesses, and query iteration."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.spaces.base import Point, Signs, stack
from regretopt.spaces.scored import ScoredSpace
from regretopt.tolerances import CLOSED, FRONTIER_ROUNDING
from regretopt.utility.polytope import WeightSet

REMEMBERED = 400
"""How many half-spaces, and how many optima of the relaxation, a pool keeps."""


class HalfSpaces(NamedTuple):
    """Proven inequalities on raw values: every option x has directions @ x <= limits, even after a restriction."""

    directions: Floats
    limits: Floats

    @classmethod
    def none(cls, columns: int) -> HalfSpaces:
        return cls(np.empty((0, columns)), np.empty(0))

    def joined(self, other: HalfSpaces) -> HalfSpaces:
        finite = np.isfinite(other.limits)
        return HalfSpaces(
            np.vstack([self.directions, other.directions[finite]])[-REMEMBERED:],
            np.append(self.limits, other.limits[finite])[-REMEMBERED:],
        )

    def beyond(self, earlier: HalfSpaces) -> HalfSpaces:
        """Return the half-spaces that are not among the earlier ones."""
        is_new = ~np.isin(self.limits, earlier.limits)
        return HalfSpaces(self.directions[is_new], self.limits[is_new])

    def trimmed(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Shrink boxes (n, r) by bound propagation. In a box that holds no option, some low then exceeds its high."""
        ups, downs = np.maximum(self.directions, 0), np.maximum(-self.directions, 0)
        bottom, top = np.where(np.isinf(low), 0, low), np.where(np.isinf(high), 0, high)
        rounding = FRONTIER_ROUNDING * (np.abs(bottom) @ ups.T + np.abs(top) @ downs.T + np.abs(self.limits))
        # How far each sum may rise above that of the box's worst corner.
        slack = self.limits + rounding - bottom @ ups.T + top @ downs.T
        slack[np.isinf(low) @ ups.T + np.isinf(high) @ downs.T > 0] = np.inf
        new_low, new_high = low.copy(), high.copy()
        for at in np.flatnonzero(ups.any(axis=0)).tolist():
            rows = ups[:, at] > 0
            new_high[:, at] = np.minimum(high[:, at], bottom[:, at] + (slack[:, rows] / ups[rows, at]).min(axis=1))
        for at in np.flatnonzero(downs.any(axis=0)).tolist():
            rows = downs[:, at] > 0
            new_low[:, at] = np.maximum(low[:, at], top[:, at] - (slack[:, rows] / downs[rows, at]).min(axis=1))
        return new_low, new_high


class EarlierBound(NamedTuple):
    """The result of an earlier search: under these weights, the max regret of the members (k, d) is at most `bound`."""

    weights: WeightSet
    members: Floats
    bound: float


class Pool:
    """The options, witnesses and bounds that are kept from one search to the next.

    Only the weight vectors of witnesses are kept. Their best utility is always recomputed from options that are
    feasible now, so no requirement or answer can leave a stale value behind.
    """

    def __init__(self, space: ScoredSpace, signs: Signs, deadline: Deadline = NEVER) -> None:
        self.space = space
        self.signs = signs
        self.witnesses: Floats = np.empty((0, len(space.basis)))
        self.ceilings: list[tuple[Floats, float]] = []
        """Weight vectors, each with a proven bound on its best utility."""
        self.half_spaces = HalfSpaces.none(len(space.basis.quantities))
        self.values: Floats = self.half_spaces.directions
        """The raw values of the options that were added."""
        self.relaxed_values: Floats = self.values
        """The latest optima of the space's relaxation. They may be infeasible, and only guide the choice of cuts."""
        self.bounded: tuple[EarlierBound, ...] = ()
        self.exact_left_gap = False
        """Whether the latest exact adversary left a gap, so that the box search should be tried first."""
        self._points: dict[Point, None] = {}
        self._order: list[Point] = []
        self._front = space.undominated(signs, deadline)
        self.features: Floats = self.witnesses if self._front is None else self._front.features

    @property
    def complete(self) -> bool:
        """Whether every undominated option is here. If not, a search over the pool alone proves nothing."""
        return self._front is not None

    def point(self, index: int) -> Point:
        return self._order[index] if self._front is None else self._front.point(index)

    def add(self, points: Iterable[Point]) -> None:
        new = [] if self.complete else [point for point in dict.fromkeys(points) if point not in self._points]
        if new:
            self._points.update(dict.fromkeys(new))
            self._order += new
            self.features = np.vstack([self.features, stack(new)])
            self.values = np.vstack([self.values, *(point.values for point in new)])

    def add_ceiling(self, weights: Floats, bound: float) -> None:
        """Record a proven bound on the best utility for a weight vector."""
        self.ceilings.append((weights, bound))
        if (affine := self.space.basis.affine) is not None:
            direction = weights @ affine.slopes
            limit = bound - weights @ affine.heights + direction @ affine.origin
            self.half_spaces = self.half_spaces.joined(HalfSpaces(direction[None], np.array([limit])))

    def add_witnesses(self, weights: Floats) -> None:
        for vector in weights:
            if not (self.witnesses == vector).all(axis=1).any():
                self.witnesses = np.vstack([self.witnesses, vector])

    def witnesses_in(self, weights: WeightSet) -> Floats:
        return self.witnesses[weights.contains(self.witnesses)]

    def regrets(self, witnesses: Floats) -> Floats:
        """Return each option's regret against the pool's best, as (witnesses, options)."""
        utilities = witnesses @ self.features.T
        return np.subtract(utilities.max(axis=1, keepdims=True), utilities, out=utilities)

    def narrowed(self, space: ScoredSpace, deadline: Deadline = NEVER) -> Pool:
        """Return a pool for a restriction of the space, with all that still holds there."""
        admitted = space.admitted(self._order)  # first, so that the space knows of an option
        pool = Pool(space, self.signs, deadline)
        pool.witnesses, pool.ceilings = self.witnesses, list(self.ceilings)
        pool.half_spaces, pool.bounded, pool.exact_left_gap = self.half_spaces, self.bounded, self.exact_left_gap
        pool.add(admitted)
        return pool


def iterate(
    start: list[Point],
    transform: Callable[[list[Point]], list[Point]],
    loss: Callable[[list[Point]], float],
    deadline: Deadline,
) -> list[Point]:
    """Run query iteration: apply `transform`, the operator T, for as long as it lowers the loss."""
    current, current_loss = start, loss(start)
    while not deadline.expired:
        following = transform(current)
        following_loss = loss(following)
        if following_loss >= current_loss - CLOSED:
            break
        current, current_loss = following, following_loss
    return current
