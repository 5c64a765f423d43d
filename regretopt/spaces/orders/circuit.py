"""A probabilistic circuit: the compiled model, with a probability on each OR branch that is learned from orders.

In array shapes, T counts the circuit's terms, which are its OR branches, and L its literals.
"""

from functools import reduce
from operator import and_

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.model.orders import Orders
from regretopt.spaces.compiled.space import CompiledSpace
from regretopt.spaces.orders.conditioned import ConditionedCircuit

PSEUDOCOUNT = 0.5
"""The orders that each node is given in advance, shared evenly among its branches."""
MISMATCH = -12.0
"""The log-weight of a value that contradicts an order. An invalid order thus counts for its nearest valid builds."""
MOST_INFERRED_CELLS = 20_000_000
"""Limits the branches times the orders whose path has to be inferred. Of more orders, a sample stands for all."""


class CircuitDistribution(ConditionedCircuit):
    """A distribution over exactly the solutions of a compiled model."""

    def __init__(self, orders: Orders, space: CompiledSpace) -> None:
        super().__init__(orders, space)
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

    def log_probabilities(self, states: Floats) -> Floats:
        """Return the log-probability of each complete state (n, variables)."""
        layers, found = self.layers, []
        for at in range(0, len(states), layers.batch):
            evidence = layers.literals @ np.where(self._allowed(states[at : at + layers.batch]), 0.0, -np.inf)
            found.append(layers.totals(self.log_weights[:, None] + evidence)[1][-1])
        return np.concatenate(found)
