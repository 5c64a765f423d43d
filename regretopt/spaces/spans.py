"""The proven ends of sums. A scale is made from them at load, so later bounds get them for nothing."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from regretopt.arrays import Floats
from regretopt.model.terms import Feature
from regretopt.spaces.base import Extent, Optima

SOLVER_PADDING = 1e-8


class Spans:
    """Ends hold for the space that proved them and for any narrower one."""

    def __init__(self) -> None:
        self._ends: dict[Hashable, tuple[float, float]] = {}

    def copy(self) -> Spans:
        other = Spans()
        other._ends = dict(self._ends)
        return other

    def learn(self, features: Sequence[Feature], weights: Floats, optima: Optima) -> None:
        """From searches for the most and the least of each feature, if these are such and the features plain sums."""
        ends = np.eye(len(features))
        if len(weights) != 2 * len(ends) or not np.array_equal(weights, np.vstack([ends, -ends])):
            return
        for at, feature in enumerate(features):
            if (feature.slope, feature.offset, feature.floor, feature.ceiling) == (1, 0, -np.inf, np.inf):
                values, bounds = optima.values[at :: len(ends)], optima.bounds[at :: len(ends)]
                is_proven = bounds - values <= SOLVER_PADDING * max(map(abs, feature.linear.terms.values()), default=0)
                most, negated_least = np.where(is_proven, values, bounds).tolist()
                self._ends[_key(feature)] = (-negated_least - feature.linear.constant, most - feature.linear.constant)

    def extent(self, features: Sequence[Feature]) -> Extent:
        """Infinite where nothing was proven."""
        ends = np.tile([-np.inf, np.inf], (len(features), 1))
        for at, feature in enumerate(features):
            if (known := self._ends.get(_key(feature))) is not None:
                ends[at] = np.sort(feature.of(np.array(known) + feature.linear.constant))
        return Extent(*ends.T)


def _key(feature: Feature) -> Hashable:
    return frozenset(term for term in feature.linear.terms.items() if term[1])
