"""Bounds on weighted sums that ignore every constraint, so they hold at once and always."""

from collections.abc import Sequence

import numpy as np

from regretopt.arrays import Floats
from regretopt.model.terms import ITSELF, Linear, Variable
from regretopt.spaces.base import Extent


def unconstrained_extent(quantities: Sequence[Linear]) -> Extent:
    return Extent(*np.reshape([quantity.span() for quantity in quantities], (-1, 2)).T)


class Relaxation:
    def __init__(self, quantities: Sequence[Linear], extent: Extent) -> None:
        """The extent stands in for the quantities whose variables have no bounds of their own."""
        own, r = unconstrained_extent(quantities), len(quantities)
        self._extent, self._endless = extent, np.isinf(own.highest - own.lowest)
        self._constant = np.zeros(r)
        self._effects: dict[Variable, Floats] = {}
        for i in np.flatnonzero(~self._endless).tolist():
            self._constant[i] = quantities[i].constant
            for (variable, index), coefficient in quantities[i].terms.items():
                effect = self._effects.setdefault(variable, np.zeros((len(variable.values) or 2, r)))
                if index == ITSELF and coefficient:
                    effect[:, i] = coefficient * np.array([variable.lower, variable.upper])
                elif index != ITSELF:
                    effect[index, i] = coefficient

    def ceiling(self, directions: Floats) -> Floats:
        """For each row of (m, r), a sum that no option exceeds: each variable takes its own best value."""
        separate = sum((directions @ effect.T).max(axis=1) for effect in self._effects.values())
        return directions @ self._constant + self._extent.ceiling(directions * self._endless) + separate
