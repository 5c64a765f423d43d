"""The proven ends of sums. A scale is made from them at load, so later bounds get them for nothing."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from regretopt.arrays import Floats
from regretopt.model.terms import Linear
from regretopt.spaces.base import Extent, Optima
from regretopt.tolerances import PROVEN_END


class Spans:
    """Ends hold for the space that proved them and for any narrower one."""

    def __init__(self, ends: Mapping[Hashable, tuple[float, float]] | None = None) -> None:
        self._ends = ends or {}

    def copy(self) -> Spans:
        return Spans(self._ends)

    def learn(self, quantities: Sequence[Linear], directions: Floats, optima: Optima) -> None:
        """From searches for the most and the least of each quantity, if these are such."""
        r = len(quantities)
        if len(directions) != 2 * r or not np.array_equal(directions, np.vstack([np.eye(r), -np.eye(r)])):
            return
        ends = dict(self._ends)
        for at, quantity in enumerate(quantities):
            values, bounds = optima.values[at::r], optima.bounds[at::r]
            steps = (abs(coefficient) * variable.magnitude for (variable, _), coefficient in quantity.terms.items())
            is_proven = bounds - values <= PROVEN_END * max(steps, default=0)
            most, negated_least = np.where(is_proven, values, bounds).tolist()
            ends[_key(quantity)] = (-negated_least - quantity.constant, most - quantity.constant)
        self._ends = ends

    def extent(self, quantities: Sequence[Linear]) -> Extent:
        """Infinite where nothing was proven."""
        ends = [np.add(self._ends.get(_key(each), (-np.inf, np.inf)), each.constant) for each in quantities]
        return Extent(*np.reshape(ends, (-1, 2)).T)


def _key(quantity: Linear) -> Hashable:
    return frozenset(term for term in quantity.terms.items() if term[1])
