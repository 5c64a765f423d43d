"""Options and witnesses worth remembering from one search to the next.

Only the weight vectors of witnesses are kept. Their best utility is always recomputed from options
that are feasible now, so no requirement or answer can leave a stale value behind.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.search.half_spaces import HalfSpaces
from regretopt.spaces.base import Point, Signs, stack
from regretopt.spaces.scored import ScoredSpace
from regretopt.utility.polytope import WeightSet


class Bounded(NamedTuple):
    """Under these weights, no option beats the members (k, d) by more than the bound."""

    weights: WeightSet
    members: Floats
    bound: float


class Pool:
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
        """The latest optima of the space's relaxation. They are no options, and only guide where to solve."""
        self.bounded: tuple[Bounded, ...] = ()
        self.is_hard = False
        """Whether an exact adversary has run out of time here to no avail."""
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
        """(witnesses, options): how far each option falls short of the pool's best."""
        utilities = witnesses @ self.features.T
        return np.subtract(utilities.max(axis=1, keepdims=True), utilities, out=utilities)

    def narrowed(self, space: ScoredSpace, deadline: Deadline = NEVER) -> Pool:
        """What still holds in a space with fewer options."""
        admitted = space.admitted(self._order)  # first, so that the space knows of an option
        pool = Pool(space, self.signs, deadline)
        pool.witnesses, pool.ceilings = self.witnesses, list(self.ceilings)
        pool.half_spaces, pool.bounded, pool.is_hard = self.half_spaces, self.bounded, self.is_hard
        pool.add(admitted)
        return pool
