"""A probabilistic circuit: the compiled model, with a probability on each OR branch that is learned from orders.

In array shapes, T counts the circuit's terms, which are its OR branches, and L its literals.
"""

from functools import reduce
from operator import and_

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.model.orders import Orders
from regretopt.model.terms import Variable
from regretopt.spaces.base import Point, Space
from regretopt.spaces.compiled.circuit import CompiledModel
from regretopt.spaces.compiled.network import domain_of
from regretopt.spaces.listed import Enumeration, ListedSpace
from regretopt.spaces.orders.base import OrderDistribution, nearest_valid

PSEUDOCOUNT = 0.5
"""The orders that each node is given in advance, shared evenly among its branches."""
MISMATCH = -12.0
"""The log-weight of a value that contradicts an order. An invalid order thus counts for its nearest valid builds."""
MOST_INFERRED_CELLS = 20_000_000
"""Limits the branches times the orders whose path has to be inferred. Of more orders, a sample stands for all."""


class CircuitDistribution(OrderDistribution):
    """A distribution over exactly the solutions of a compiled model."""

    def __init__(self, orders: Orders, compiled: CompiledModel) -> None:
        super().__init__(orders)
        self.compiled, self.layers = compiled, compiled.layers
        self._lowest = np.array([domain_of(variable)[0] for variable in self.model.variables], float)
        allowed = self._allowed(orders.states)
        counts, has_path = self._path_counts(allowed, orders.counts)
        counts += self._inferred_counts(allowed[:, ~has_path], orders.counts[~has_path], self._smoothed(counts))
        self.log_weights = self._smoothed(counts)
        """The log-probability of each branch, given its node, as (T,)."""

    def _allowed(self, states: Floats) -> Bools:
        """Return the literals (L, n) that each state allows: all those of an unknown or auxiliary variable."""
        allowed = np.ones((sum(self.compiled.circuit.sizes), len(states)), bool)
        for variable, size, column in zip(
            self.model.variables, self.compiled.circuit.sizes, (states - self._lowest).T, strict=False
        ):
            first = self.compiled.first_literal[variable]
            allowed[first : first + size] = np.isnan(column) | (column == np.arange(size)[:, None])
        return allowed

    def _path_counts(self, allowed: Bools, counts: Floats) -> tuple[Floats, Bools]:
        """Count the orders through each branch, of those that allow exactly one solution, and say which those are.

        Sets of orders are bitsets, so that one pass up and one down serve them all.
        """
        layers, size = self.layers, len(counts)
        literals = [int.from_bytes(row.tobytes(), "little") for row in np.packbits(allowed, axis=1, bitorder="little")]
        starts, indices = layers.literals.indptr.tolist(), layers.literals.indices.tolist()
        owners, nodes = layers.owner.tolist(), len(layers.first_term) - 1
        terms, satisfied, twice = [], [0] * nodes, [0] * nodes
        for term, (owner, children) in enumerate(zip(owners, layers.children_of, strict=True)):
            parts = [literals[at] for at in indices[starts[term] : starts[term + 1]]]
            terms.append(reduce(and_, parts + [satisfied[child] for child in children], (1 << size) - 1))
            twice[owner] |= satisfied[owner] & terms[term]
            satisfied[owner] |= terms[term]
        reached, ambiguous = [0] * (nodes - 1) + [satisfied[-1]], 0
        for term in reversed(range(len(terms))):
            terms[term] &= reached[owners[term]]
            ambiguous |= terms[term] & twice[owners[term]]
            for child in layers.children_of[term]:
                reached[child] |= terms[term]

        def members(bitset: int) -> Bools:
            packed = np.frombuffer(bitset.to_bytes(size // 8 + 1, "little"), np.uint8)
            return np.unpackbits(packed, count=size, bitorder="little").view(bool)

        unique = satisfied[-1] & ~ambiguous
        return np.array([counts[members(each & unique)].sum() if each else 0.0 for each in terms]), members(unique)

    def _inferred_counts(self, allowed: Bools, counts: Floats, log_weights: Floats) -> Floats:
        """Return the expected counts of orders that are incomplete or invalid: one step of EM."""
        total, layers = np.zeros(len(log_weights)), self.layers
        if len(counts) > (most := max(MOST_INFERRED_CELLS // len(total), 1)):
            drawn = np.random.default_rng(0).multinomial(most, counts / counts.sum())
            allowed, counts = allowed[:, drawn > 0], drawn[drawn > 0] * counts.sum() / most
        for at in range(0, len(counts), layers.batch):
            evidence = layers.literals @ np.where(allowed[:, at : at + layers.batch], 0.0, MISMATCH)
            total += layers.flows(log_weights[:, None] + evidence) @ counts[at : at + layers.batch]
        return total

    def _smoothed(self, counts: Floats) -> Floats:
        owner = self.layers.owner
        counts = counts + PSEUDOCOUNT / np.diff(self.layers.first_term)[owner]
        return np.asarray(np.log(counts / np.bincount(owner, counts)[owner]))

    def _contributions(self, evidence: Floats) -> Floats:
        return np.asarray(self.log_weights + self.layers.literals @ evidence)[:, None]

    def max_product(self, evidence: Floats) -> Floats:
        """Return the likeliest state, given a log-weight for each literal (L,)."""
        values = self.layers.values(self.layers.best(self._contributions(evidence))[1])
        return np.asarray(values[0, : len(self._lowest)] + self._lowest)

    def sum_product(self, evidence: Floats) -> Floats:
        """Return the probability of each literal, given a log-weight for each (L,)."""
        return np.asarray(self.layers.flows(self._contributions(evidence))[:, 0] @ self.layers.literals)

    def log_probabilities(self, states: Floats) -> Floats:
        """Return the log-probability of each complete state (n, variables)."""
        layers, found = self.layers, []
        for at in range(0, len(states), layers.batch):
            evidence = layers.literals @ np.where(self._allowed(states[at : at + layers.batch]), 0.0, -np.inf)
            found.append(layers.totals(self.log_weights[:, None] + evidence)[1][-1])
        return np.concatenate(found)

    def evidence(self, space: Space, deadline: Deadline = NEVER) -> Floats:
        """Return a log-weight for each literal: minus infinity if the space rules its value out, and otherwise 0."""
        evidence = np.zeros(sum(self.compiled.circuit.sizes))
        for variable in self.model.variables:
            if variable.values:
                first = self.compiled.first_literal[variable]
                evidence[first : first + len(variable.values)] = -np.inf
                evidence[first + np.array(space.possible(variable, deadline), int)] = 0
        return evidence

    def likeliest(self, space: Space, deadline: Deadline = NEVER) -> Point:
        if isinstance(space, ListedSpace):
            return space.point(int(self.log_probabilities(_states(space)).argmax()))
        return nearest_valid(self.model, space, self.max_product(self.evidence(space, deadline)), deadline)

    def chances(self, space: Space, deadline: Deadline = NEVER) -> dict[Variable, Floats]:
        if isinstance(space, ListedSpace):
            logs = self.log_probabilities(states := _states(space))
            weights = np.exp(logs - logs.max())
            literals = self._allowed(states) @ (weights / weights.sum())
        else:
            literals = self.sum_product(self.evidence(space, deadline))
        first = self.compiled.first_literal
        return {v: literals[first[v] : first[v] + len(v.values)] for v in self.model.variables if v.values}


def _states(space: ListedSpace) -> Floats:
    assert isinstance(space.listing, Enumeration)
    return space.listing.states[space.rows].astype(float)
