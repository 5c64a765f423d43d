"""A probabilistic circuit: the compiled model, with probabilities on its OR branches that are learned from orders.

It is conditioned on what restricts a space: picks, rules, budgets and excluded builds. In array shapes, T counts the
circuit's terms, which are its OR branches, L its literals, and K the components of the mixture.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from regretopt.arrays import Bools, Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.model.evaluation import ROUNDING
from regretopt.model.orders import Orders
from regretopt.model.terms import Constraint, Linear, Variable, total
from regretopt.spaces.base import Point, Space
from regretopt.spaces.compiled.network import domain_of
from regretopt.spaces.compiled.space import CompiledSpace
from regretopt.spaces.compiled.weighted import FEW_SOLUTIONS, WeightedCircuit
from regretopt.spaces.listed import Enumeration, ListedSpace
from regretopt.spaces.orders.base import OrderDistribution, agreement, nearest_valid
from regretopt.spaces.orders.fitting import fitted_log_weights
from regretopt.spaces.unlisted import UnlistedSpace

SHARED_VALUE = math.log(2)
"""The log-probability that an option gives up to share one more value with the options that are shown beside it."""
CLEAR_FAVOURITE = 0.1
"""The probability from which the likeliest whole build of a large model is a good guess."""
EXPECTED_VALUE = 20.0
"""The log-probability that a suggestion gives up to have one more value right, in expectation."""
LEAST_CHANCE = 1e-15
"""The least chance of a possible value. Rounding or sampling might otherwise give it 0."""


class CircuitDistribution(OrderDistribution):
    """A distribution over exactly the solutions of a compiled model."""

    def __init__(self, orders: Orders, space: CompiledSpace) -> None:
        super().__init__(orders)
        self.compiled, self.layers, self._budgets = space.compiled, space.compiled.layers, space.budgets
        self._own_constraints = frozenset(space.model.constraints)
        self._lowest = np.array([domain_of(variable)[0] for variable in self.model.variables], float)
        self._latest: tuple[list[Constraint], WeightedCircuit] | None = None
        self._listed: tuple[Enumeration, Floats] | None = None
        self.log_weights = fitted_log_weights(
            self.layers, self.compiled.circuit.sizes, self._allowed(orders.states), orders.counts
        )
        """Each branch's log-probability in each component, as (T, K). The root's include the components' shares."""

    def _allowed(self, states: Floats) -> Bools:
        """Return the literals (L, n) that each state allows: all those of an unknown or auxiliary variable."""
        allowed = np.ones((sum(self.compiled.circuit.sizes), len(states)), bool)
        for variable, size, column in zip(
            self.model.variables, self.compiled.circuit.sizes, (states - self._lowest).T, strict=False
        ):
            first = self.compiled.first_literal[variable]
            allowed[first : first + size] = np.isnan(column) | (column == np.arange(size)[:, None])
        return allowed

    def log_probabilities(self, states: Floats) -> Floats:
        """Return the log-probability of each state (n, variables). That of a partial one is of one completion."""
        layers, found = self.layers, []
        for at in range(0, len(states), layers.batch):
            matches, solutions = layers.best(layers.literals @ (self._allowed(states[at : at + layers.batch]) - 1.0))
            found.append(np.where(matches == 0, logsumexp(solutions.T @ self.log_weights, axis=1), -np.inf))
        return np.concatenate(found)

    def _given(self, space: Space) -> WeightedCircuit:
        """Condition the circuit on the constraints that the space adds to the model. The latest result is kept."""
        assert isinstance(space, UnlistedSpace)
        added = [constraint for constraint in space.model.constraints if constraint not in self._own_constraints]
        if (latest := self._latest) is None or latest[0] != added:
            whole = WeightedCircuit(self.compiled, self.log_weights, self._budgets)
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
        if others:
            return self._best(space, self._bonus(others), deadline)
        mode = self._best(space, Linear({}), deadline)
        if not self._is_spread_thin(space, mode):
            return mode
        # The mode favours builds that leave little to choose, and needs more corrections than the likeliest values.
        chances, seen = self.chances(space, deadline), itertools.compress(self.model.variables, ~self.is_unseen)
        right = {(v, at): p for v in seen if v.values for at, p in enumerate(chances[v].tolist()) if p}
        return self._best(space, Linear(right) * EXPECTED_VALUE, deadline)

    def _best(self, space: Space, bonus: Linear, deadline: Deadline) -> Point:
        """Return the option with the greatest sum of log-probability and `bonus`."""
        if isinstance(space, ListedSpace):
            scores = self._row_logs(space) + (space.listing.evaluator(space.rows).value(bonus) if bonus.terms else 0)
            return space.point(int(scores.argmax()))
        values = self._given(space).likeliest(bonus, deadline)
        return nearest_valid(self.model, space, values[: len(self._lowest)] + self._lowest, deadline)

    def _is_spread_thin(self, space: Space, mode: Point) -> bool:
        """Test whether the model is large and its likeliest build is no clear favourite.

        Under several budgets or a wide rule the chances are slow to compute, so there the mode is always kept.
        """
        if self.compiled.circuit.count <= FEW_SOLUTIONS:
            return False
        if isinstance(space, ListedSpace):
            logs = self._row_logs(space)
        elif (weighted := self._given(space)).uses_only_possible_literals:
            logs = weighted.compiled.layers.log_sums(weighted.log_weights)[1][-1]  # at least the mass within a budget
        else:
            return False
        return bool(self.log_probabilities(space.state(mode)[None])[0] - logsumexp(logs) < math.log(CLEAR_FAVOURITE))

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
            sums = {v: np.bincount(evaluator.indices(v), weights, len(v.values)) for v in variables}
            return {v: own / own.sum() for v, own in sums.items()}
        weighted, chances = self._given(space), {}
        literals, is_used = np.maximum(weighted.literal_chances, LEAST_CHANCE), weighted.used_literals
        for variable in variables:
            own = slice(first := self.compiled.first_literal[variable], first + len(variable.values))
            is_possible = is_used[own]
            if not weighted.uses_only_possible_literals:
                is_possible = is_possible & np.isin(np.arange(len(is_possible)), space.possible(variable, deadline))
            chances[variable] = literals[own] * is_possible / (literals[own] @ is_possible)
        return chances
