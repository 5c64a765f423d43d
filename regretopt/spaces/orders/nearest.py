"""Suggestions from the nearest past order, for a model that cannot be compiled."""

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.model.orders import Orders
from regretopt.model.terms import Constraint, Formula, Linear, Member, Not, Variable, conjuncts
from regretopt.spaces.base import Point, Space
from regretopt.spaces.mip.variable_bounds import DominanceBound
from regretopt.spaces.orders.base import OrderDistribution, nearest_valid
from regretopt.spaces.unlisted import UnlistedSpace

CONFLICT_WEIGHT = 0.02
"""In `chances`, an order's weight is multiplied by this for each requirement that it breaks."""
SILENCE = 0.4
"""An order that is silent on a requirement counts as breaking this share of one."""
PSEUDOCOUNT = 0.5
"""The orders that are shared evenly among a variable's possible values, so that none has the chance 0."""


class NearestOrder(OrderDistribution):
    """Takes the order that breaks the fewest requirements, and lets the solver change it as little as possible."""

    def __init__(self, orders: Orders, rules: tuple[Constraint, ...] = ()) -> None:
        """`rules` are those of the instance. A space's other constraints are a person's requirements."""
        super().__init__(orders)
        self._own = frozenset((*self.model.constraints, *rules))

    def _requirements(self, space: Space) -> list[Formula]:
        if isinstance(space, UnlistedSpace):
            added = [each for each in space.model.constraints if each not in self._own]
            return [part for each in added if not isinstance(each, DominanceBound) for part in conjuncts(each.formula)]
        # A list keeps no constraints, but shows cheaply which values are left.
        left = {variable: space.possible(variable) for variable in self.model.variables if variable.values}
        return [Member(v, frozenset(indices)) for v, indices in left.items() if len(indices) < len(v.values)]

    def _conflicts(self, space: Space) -> Floats:
        """Return how many more requirements each order breaks than the nearest does."""
        orders, conflicts = self.orders, np.zeros(len(self.orders.counts))
        for formula in self._requirements(space):
            conflicts += np.where(orders.may_satisfy(formula), SILENCE * orders.may_satisfy(Not(formula)), 1)
        return np.asarray(conflicts - conflicts.min())

    def _sales(self, conflicts: Floats) -> dict[Variable, Floats]:
        """Return how often each value was sold, with distant orders counting for little."""
        weights, sales = self.orders.counts * CONFLICT_WEIGHT**conflicts, {}
        for variable, column in zip(self.model.variables, self.orders.states.T, strict=True):
            if variable.values:
                known = ~np.isnan(column)
                sold = np.bincount(column[known].astype(int), weights[known], len(variable.values))
                sales[variable] = sold.astype(float)
        return sales

    def likeliest(self, space: Space, deadline: Deadline = NEVER) -> Point:
        conflicts, states = self._conflicts(space), self.orders.states
        shares = {variable: sold / (sold.sum() or 1) for variable, sold in self._sales(conflicts).items()}
        # It stays below 1, so it only chooses among equal orders, and among equally small changes to one.
        popularity = Linear({(v, at): share for v, own in shares.items() for at, share in enumerate(own.tolist())})
        popularity *= 1 / (len(shares) + 1)
        nearest = np.flatnonzero(np.isclose(conflicts, 0))
        scores = self.orders.counts[nearest].copy()
        for variable, own in shares.items():
            column = states[nearest, self.model.position[variable]]
            scores += np.append(own, 0)[np.nan_to_num(column, nan=-1).astype(int)] / (len(shares) + 1)
        return nearest_valid(self.model, space, states[nearest[scores.argmax()]], deadline, popularity)

    def chances(self, space: Space, deadline: Deadline = NEVER) -> dict[Variable, Floats]:
        chances, possible = {}, self._possible(space, deadline)
        for variable, sold in self._sales(self._conflicts(space)).items():
            shares = possible[variable] * (sold + PSEUDOCOUNT / possible[variable].sum())
            chances[variable] = shares / shares.sum()
        return chances

    def _possible(self, space: Space, deadline: Deadline) -> dict[Variable, Bools]:
        """Return which values some option has, counting those that were not ruled out in time.

        Each solve seeks the option with the most values not yet seen, which takes far fewer than one for each value.
        """
        allowed = {
            variable: np.ones(len(variable.values), bool) for variable in self.model.variables if variable.values
        }
        for formula in self._requirements(space):
            if isinstance(formula, Member) and formula.variable in allowed:
                allowed[formula.variable] &= np.isin(np.arange(len(formula.variable.values)), list(formula.indices))
        unseen = {(variable, at): 1.0 for variable, own in allowed.items() for at in np.flatnonzero(own).tolist()}
        while unseen and not deadline.expired:
            measured = space.measured([Linear(dict(unseen))])
            found = measured.best(np.ones((1, 1)), deadline)
            if found.bounds[0] < 0.5:
                for variable, at in unseen:
                    allowed[variable][at] = False
            if found.values[0] < 0.5:
                break
            for variable, state in zip(self.model.variables, measured.state(found.points[0]).tolist(), strict=True):
                unseen.pop((variable, int(state)), None)
        return allowed
