"""The undominated sums of a circuit, by dynamic programming over its nodes.

Each term has a worth in several columns (T, c), all to be maximised, and a whole solution must reach a
floor in each. A partial solution is dropped when another one of the same node is at least as good in
every column, or when even the best completion would miss a floor.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.deadline import Deadline
from regretopt.spaces.compiled.layers import Layers
from regretopt.spaces.dominance import undominated
from regretopt.tolerances import FRONTIER_ROUNDING


class TooWide(Exception):
    pass


class _Rows(NamedTuple):
    sums: Floats
    terms: Ints
    picks: Ints
    """Each row's place among the rows of its term."""


class Frontier:
    """With a `beam`, wide nodes are thinned and `exact` turns false. Past `effort` rows, TooWide is raised."""

    def __init__(
        self, layers: Layers, worths: Floats, floors: Floats, effort: float, deadline: Deadline, beam: int | None = None
    ) -> None:
        self._layers, self._worths, self._effort, self._deadline, self._beam = layers, worths, effort, deadline, beam
        self.exact = True
        _, self._node_best, shortfall = layers.shortfalls(worths)
        self._spare = self._node_best[-1] - floors - shortfall + FRONTIER_ROUNDING * np.abs(self._node_best[-1])
        self._nodes: dict[int, _Rows] = {}
        self._steps: dict[int, list[tuple[int, Ints, Ints]]] = {}
        viable = np.flatnonzero((self._spare >= 0).all(axis=1))
        for terms in np.split(viable, np.flatnonzero(np.diff(layers.owner[viable])) + 1) if len(viable) else ():
            self._add_node(terms.tolist())
        root = self._nodes.get(len(self._node_best) - 1)
        self.sums = np.empty((0, worths.shape[1])) if root is None else root.sums

    def _add_node(self, terms: list[int]) -> None:
        found = {term: sums for term in terms if len(sums := self._term_sums(term))}
        if found:
            sums, sizes = np.vstack(list(found.values())), [len(part) for part in found.values()]
            kept = self._survivors(sums) if len(found) > 1 else slice(None)
            picks = np.concatenate([np.arange(size) for size in sizes])
            self._nodes[int(self._layers.owner[terms[0]])] = _Rows(
                sums[kept], np.repeat(list(found), sizes)[kept], picks[kept]
            )

    def _term_sums(self, term: int) -> Floats:
        children = self._layers.children_of[term]
        if not all(child in self._nodes for child in children):
            return self._worths[:0]
        sums, ideal = self._worths[term][None], self._worths[term]
        steps = self._steps[term] = []
        for child in sorted(children, key=lambda child: len(self._nodes[child].sums)):
            rows, ideal = self._nodes[child].sums, ideal + self._node_best[child]
            self._spend(len(sums) * len(rows))
            joined = (sums[:, None] + rows).reshape(-1, sums.shape[1])
            kept: Ints = np.flatnonzero((ideal - joined <= self._spare[term]).all(axis=1))
            if len(sums) > 1 and len(rows) > 1:
                kept = kept[self._survivors(joined[kept])]
            steps.append((child, *np.divmod(kept, len(rows))))
            sums = joined[kept]
        return sums

    def _spend(self, rows: int) -> None:
        self._effort -= rows
        if self._effort < 0 or self._deadline.expired:
            raise TooWide

    def _survivors(self, sums: Floats) -> Ints:
        if len(sums) == 2 and (ahead := sums[0] >= sums[1]).all() | (sums[0] <= sums[1]).all():
            return np.array([0 if ahead.all() else 1])
        self._spend(len(sums))
        everything = np.ones(sums.shape[1], bool)
        kept = undominated(sums, everything, ~everything, self._deadline)
        if self._beam is None or len(kept) <= self._beam:
            return kept
        self.exact = False
        return kept[np.argsort(sums[kept, 0])[np.linspace(0, len(kept) - 1, self._beam).astype(int)]]

    def solution(self, row: int) -> Bools:
        used = np.zeros(len(self._worths), bool)
        pending = [(len(self._node_best) - 1, row)]
        while pending:
            node, row = pending.pop()
            term, row = int(self._nodes[node].terms[row]), int(self._nodes[node].picks[row])
            used[term] = True
            for child, earlier, own in reversed(self._steps[term]):
                pending.append((child, int(own[row])))
                row = int(earlier[row])
        return used
