"""Suggestions from the nearest past order, for a model that cannot be compiled."""

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.model.terms import Variable
from regretopt.spaces.base import Point, Space
from regretopt.spaces.orders.base import OrderDistribution, nearest_valid

CONFLICT_WEIGHT = 0.02
"""An order's weight is multiplied by this for each of its values that the space rules out."""


class NearestOrder(OrderDistribution):
    """Weights each past order by how well it fits the space, and lets the solver make the best one valid."""

    def _possible(self, space: Space, deadline: Deadline) -> dict[Variable, list[int]]:
        return {variable: space.possible(variable, deadline) for variable in self.model.variables if variable.values}

    def _weights(self, possible: dict[Variable, list[int]]) -> Floats:
        conflicts = np.zeros(len(self.orders.counts))
        for variable, indices in possible.items():
            column = self.orders.states[:, self.model.position[variable]]
            conflicts += ~np.isnan(column) & ~np.isin(column, indices)
        return np.asarray(self.orders.counts * CONFLICT_WEIGHT ** (conflicts - conflicts.min()))

    def likeliest(self, space: Space, deadline: Deadline = NEVER) -> Point:
        nearest = self._weights(self._possible(space, deadline)).argmax()
        return nearest_valid(self.model, space, self.orders.states[nearest], deadline)

    def chances(self, space: Space, deadline: Deadline = NEVER) -> dict[Variable, Floats]:
        possible, chances = self._possible(space, deadline), {}
        weights = self._weights(possible)
        for variable, indices in possible.items():
            column, shares = self.orders.states[:, self.model.position[variable]], np.zeros(len(variable.values))
            shares[indices] = [weights[column == at].sum() + 0.5 / len(indices) for at in indices]
            chances[variable] = shares / shares.sum()
        return chances
