"""Conditions a probabilistic circuit on what restricts a space: picks, rules, budgets and excluded builds."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.model.evaluation import ROUNDING
from regretopt.model.orders import Orders
from regretopt.model.terms import Constraint, Linear, Variable, total
from regretopt.spaces.base import Point, Space
from regretopt.spaces.compiled.network import domain_of
from regretopt.spaces.compiled.space import CompiledSpace
from regretopt.spaces.compiled.weighted import WeightedCircuit
from regretopt.spaces.listed import Enumeration, ListedSpace
from regretopt.spaces.orders.base import OrderDistribution, agreement, nearest_valid
from regretopt.spaces.unlisted import UnlistedSpace

SHARED_VALUE = math.log(2)
"""The log-probability that an option gives up to share one more value with the options that are shown beside it."""
LEAST_CHANCE = 1e-15
"""The least chance of a possible value. Rounding or sampling might otherwise give it 0."""


class ConditionedCircuit(OrderDistribution):
    """Answers the queries of a distribution over a compiled model. A subclass fits its weights."""

    log_weights: Floats
    """The log-weight of each term of the circuit, as (T,), or as (T, K) for a mixture."""

    def __init__(self, orders: Orders, space: CompiledSpace) -> None:
        super().__init__(orders)
        self.compiled, self.layers, self._budgets = space.compiled, space.compiled.layers, space.budgets
        self._own_constraints = frozenset(space.model.constraints)
        self._lowest = np.array([domain_of(variable)[0] for variable in self.model.variables], float)
        self._latest: tuple[list[Constraint], WeightedCircuit] | None = None
        self._listed: tuple[Enumeration, Floats] | None = None

    @abstractmethod
    def log_probabilities(self, states: Floats) -> Floats:
        """Return the log-probability of each complete state (n, variables)."""

    def _given(self, space: Space) -> WeightedCircuit:
        """Condition the circuit on the constraints that the space adds to the model. The latest result is kept."""
        assert isinstance(space, UnlistedSpace)
        added = [constraint for constraint in space.model.constraints if constraint not in self._own_constraints]
        if (latest := self._latest) is None or latest[0] != added:
            whole = WeightedCircuit(self.compiled, self.log_weights.reshape(len(self.log_weights), -1), self._budgets)
            self._latest = latest = added, whole.given(constraint.formula for constraint in added)
        return latest[1]

    def _row_logs(self, space: ListedSpace) -> Floats:
        """Return the log-probability of each option of a listed space. The whole list's are computed once."""
        listing = space.listing
        assert isinstance(listing, Enumeration)
        if (listed := self._listed) is None or listed[0] is not listing:
            self._listed = listed = listing, self.log_probabilities(listing.states.astype(float))
        return listed[1][space.rows]

    def likeliest(self, space: Space, deadline: Deadline = NEVER) -> Point:
        return self.likeliest_beside(space, [], deadline)

    def likeliest_beside(self, space: Space, others: Sequence[Floats], deadline: Deadline = NEVER) -> Point:
        bonus = self._bonus(others)
        if isinstance(space, ListedSpace):
            scores = self._row_logs(space) + (space.listing.evaluator(space.rows).value(bonus) if others else 0)
            return space.point(int(scores.argmax()))
        values = self._given(space).likeliest(bonus, deadline)
        return nearest_valid(self.model, space, values[: len(self._lowest)] + self._lowest, deadline)

    def likeliest_tie(
        self, space: Space, state: Floats, others: Sequence[Floats], quantities: Sequence[Linear], deadline: Deadline
    ) -> Floats:
        bonus = self._bonus(others)
        if isinstance(space, ListedSpace):
            logs, matrix = self._row_logs(space), space.measured(quantities).matrix
            own = self.model.evaluator(state[None]).values(quantities)
            if not len(tied := np.flatnonzero(np.isclose(matrix, own, rtol=ROUNDING, atol=0).all(axis=1))):
                return state
            scores = logs[tied] + space.listing.evaluator(space.rows[tied]).value(bonus)
            return space.state(space.point(int(tied[scores.argmax()])))
        if not all(map(self.compiled.knows, quantities)):
            return state
        values = self._given(space).likeliest_tie(state - self._lowest, quantities, bonus, deadline)
        tie = values[: len(state)] + self._lowest
        own, other = self.model.evaluator(np.array([state, tie])).values(quantities)
        return tie if np.allclose(own, other, rtol=ROUNDING, atol=0) and space.at(tie) else state

    def _bonus(self, others: Sequence[Floats]) -> Linear:
        return total(agreement(self.model, state) * (SHARED_VALUE / len(others)) for state in others)

    def chances(self, space: Space, deadline: Deadline = NEVER) -> dict[Variable, Floats]:
        variables = [variable for variable in self.model.variables if variable.values]
        if isinstance(space, ListedSpace):
            logs, evaluator = self._row_logs(space), space.listing.evaluator(space.rows)
            weights = np.maximum(np.exp(logs - logs.max()), np.finfo(float).tiny * len(logs))
            weights /= weights.sum()
            return {v: np.bincount(evaluator.indices(v), weights, len(v.values)).astype(float) for v in variables}
        weighted, chances = self._given(space), {}
        literals, is_used = np.maximum(weighted.literal_chances, LEAST_CHANCE), weighted.used_literals
        for variable in variables:
            own = slice(first := self.compiled.first_literal[variable], first + len(variable.values))
            is_possible = is_used[own]
            if not weighted.uses_only_possible_literals:
                is_possible = is_possible & np.isin(np.arange(len(is_possible)), space.possible(variable, deadline))
            chances[variable] = literals[own] * is_possible / (literals[own] @ is_possible)
        return chances
