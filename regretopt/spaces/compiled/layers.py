"""Evaluates a circuit for whole batches in NumPy, one layer of nodes at a time.

T terms, L literals, m vectors. A solution is a boolean column (T,) that marks the terms it uses.
"""

import itertools
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from regretopt.arrays import Bools, Floats, Ints
from regretopt.spaces.compiled.circuit import Circuit

BATCH_CELLS = 4_000_000


class _Layer(NamedTuple):
    nodes: slice
    terms: slice
    starts: Ints
    children: Any
    """(its terms, all nodes)"""
    parents: Any
    """(its nodes, all terms)"""


def _incidence(rows: Sequence[Sequence[int]], width: int) -> Any:
    columns = np.fromiter(itertools.chain.from_iterable(rows), np.int64)
    return csr_array((np.ones(len(columns)), columns, np.cumsum([0, *map(len, rows)])), shape=(len(rows), width))


class Layers:
    """Nodes are renumbered by height, so each layer depends only on those before it. The root is last."""

    def __init__(self, circuit: Circuit) -> None:
        heights: list[int] = []
        for node in circuit.nodes:
            heights.append(1 + max((heights[child] for _, children in node for child in children), default=-1))
        order = np.argsort(heights, kind="stable").tolist()
        place = dict(zip(order, itertools.count()))
        terms = [term for at in order for term in circuit.nodes[at]]
        self.children_of = [[place[child] for child in children] for _, children in terms]
        self.first_term = np.cumsum([0, *(len(circuit.nodes[at]) for at in order)])
        self.owner = np.repeat(np.arange(len(order)), np.diff(self.first_term))
        self.literals = _incidence([literals for literals, _ in terms], sum(circuit.sizes))
        self._circuit, self._order = circuit, order
        self._children = _incidence(self.children_of, len(order))
        parents = self._children.T.tocsr()
        self._layers = []
        for low, high in itertools.pairwise(np.cumsum([0, *np.bincount(heights)]).tolist()):
            own = slice(self.first_term[low], self.first_term[high])
            starts = self.first_term[low:high] - own.start
            self._layers.append(_Layer(slice(low, high), own, starts, self._children[own], parents[low:high]))

    @property
    def batch(self) -> int:
        return max(BATCH_CELLS // len(self.owner), 1)

    def totals(self, worths: Floats) -> tuple[Floats, Floats]:
        """From each term's own worth (T, m): the best sum under each term, and under each node."""
        terms, nodes = worths.copy(), np.zeros((len(self._order), worths.shape[1]))
        for layer in self._layers:
            terms[layer.terms] += layer.children @ nodes
            nodes[layer.nodes] = np.maximum.reduceat(terms[layer.terms], layer.starts)
        return terms, nodes

    def best(self, worths: Floats) -> tuple[Floats, Bools]:
        """The best sums (m,) and the solutions (T, m) that reach them."""
        terms, nodes = self.totals(worths)
        return nodes[-1], self._descend(terms == nodes[self.owner])

    def sample(self, size: int, rng: np.random.Generator) -> Bools:
        """Uniform solutions: each node takes a term in proportion to the solutions under it."""
        counts = np.array([math.log(self._circuit.counts[at]) for at in self._order])
        keys = (self._children @ counts)[:, None] + rng.gumbel(size=(len(self.owner), size))
        return self._descend(keys == np.maximum.reduceat(keys, self.first_term[:-1])[self.owner])

    def _descend(self, winning: Bools) -> Bools:
        seen = np.cumsum(winning, axis=0, dtype=np.int32)
        before = (seen - winning)[self.first_term[:-1]]
        used = (winning & (seen - before[self.owner] == 1)).astype(float)
        for layer in reversed(self._layers[:-1]):
            used[layer.terms] *= (layer.parents @ used)[self.owner[layer.terms] - layer.nodes.start]
        return used > 0

    def shortfalls(self, worths: Floats) -> tuple[Floats, Floats, Floats]:
        """Each term's best sum, each node's, and how far the best solution through each term is from the optimum."""
        terms, nodes = self.totals(worths)
        shortfall = nodes[self.owner] - terms
        for layer in reversed(self._layers[:-1]):
            above = np.minimum.reduceat(shortfall[layer.parents.indices], layer.parents.indptr[:-1])
            shortfall[layer.terms] += above[self.owner[layer.terms] - layer.nodes.start]
        return terms, nodes, shortfall

    @cached_property
    def _assignments(self) -> Any:
        """(variables, T): the value index that each term gives each variable."""
        sizes = self._circuit.sizes
        values = np.concatenate([np.arange(size) for size in sizes]).astype(float)
        variables = np.repeat(np.arange(len(sizes)), sizes)
        return (csr_array((values, (variables, np.arange(len(values))))) @ self.literals.T).tocsr()

    def values(self, solutions: Bools) -> Floats:
        """(m, variables)"""
        return (self._assignments @ solutions.astype(float)).T
