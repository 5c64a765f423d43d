"""The d-DNNF circuit, and exact changes to it.

A literal is one value of one variable. A term is some literals and some child nodes, over disjoint
variables; a node is a choice between terms that share no solution and cover the same variables.
So terms are decomposable ANDs, and nodes are deterministic, smooth ORs.
Nodes come after their children, and the last is the root.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from regretopt.spaces.compiled.propagators import values_of

Term = tuple[tuple[int, ...], tuple[int, ...]]
Node = tuple[Term, ...]


class Builder:
    """Equal nodes are stored once."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = tuple(sizes)
        self.first_literal = [0, *itertools.accumulate(sizes)]
        self._nodes: dict[Node, int] = {}
        self._free: dict[tuple[int, int], int] = {}

    def node(self, terms: Sequence[Term]) -> int | None:
        """None stands for no solution."""
        if not terms:
            return None
        node = tuple((literals, tuple(sorted(children))) for literals, children in terms)
        return self._nodes.setdefault(node, len(self._nodes))

    def free(self, variable: int, domain: int) -> int:
        if (variable, domain) not in self._free:
            terms = tuple(((self.first_literal[variable] + value,), ()) for value in values_of(domain))
            self._free[variable, domain] = self._nodes.setdefault(terms, len(self._nodes))
        return self._free[variable, domain]

    def circuit(self, root: int | None) -> Circuit:
        return Circuit(self.sizes, () if root is None else tuple(self._nodes)[: root + 1]).trimmed()


@dataclass(frozen=True, eq=False)
class Circuit:
    sizes: tuple[int, ...]
    nodes: tuple[Node, ...]

    @cached_property
    def counts(self) -> list[int]:
        """The number of solutions under each node."""
        counts: list[int] = []
        for node in self.nodes:
            counts.append(sum(math.prod(map(counts.__getitem__, children)) for _, children in node))
        return counts

    @property
    def count(self) -> int:
        return self.counts[-1] if self.nodes else 0

    def keeping(self, wanted: Callable[[int, int, Term], bool]) -> Circuit:
        """The solutions that use only wanted terms, each given as its node, its place there, and itself."""
        reached = self._reached(wanted)
        nodes = _alive(reached, len(self.nodes) - 1)
        smaller = Circuit(self.sizes, nodes)
        # A term that died may have left its other children unreachable.
        return smaller.trimmed() if nodes and len(nodes) < len(reached) else smaller

    def trimmed(self) -> Circuit:
        """Without the nodes that the root does not reach."""
        return self.keeping(lambda *_: True)

    def _reached(self, wanted: Callable[[int, int, Term], bool]) -> dict[int, list[Term]]:
        """From the root down through wanted terms: each node met, with those terms."""
        reached: dict[int, list[Term]] = {}
        pending = [len(self.nodes) - 1] if self.nodes else []
        while pending:
            if (at := pending.pop()) not in reached:
                reached[at] = [term for place, term in enumerate(self.nodes[at]) if wanted(at, place, term)]
                pending += [child for _, children in reached[at] for child in children]
        return reached

    def forbidding(self, literals: Collection[int]) -> Circuit:
        forbidden = frozenset(literals)
        return self.keeping(lambda _, __, term: forbidden.isdisjoint(term[0]))

    def without(self, solution: Collection[int]) -> Circuit:
        """Every solution but the one with these literals."""
        removal = _Removal(self.nodes, frozenset(solution))
        if (split := removal.splits.get(len(self.nodes) - 1)) is None:
            return self
        return Circuit(self.sizes, () if split.rest is None else tuple(removal.nodes[: split.rest + 1])).trimmed()


def _alive(reached: dict[int, list[Term]], root: int) -> tuple[Node, ...]:
    """From the leaves up, renumbered: a term lives if all its children do, and a node if any of its terms does."""
    renumbered: dict[int, int] = {}
    nodes: list[Node] = []
    for at in sorted(reached):
        if alive := [term for term in reached[at] if all(map(renumbered.__contains__, term[1]))]:
            renumbered[at] = len(nodes)
            nodes.append(
                tuple((literals, tuple(map(renumbered.__getitem__, children))) for literals, children in alive)
            )
    return tuple(nodes) if root in renumbered else ()


class _Split(NamedTuple):
    """The solutions under some nodes, in two parts."""

    own: tuple[int, ...]
    """The literals of the one to remove."""
    rest: int | None
    """A node for all the others, if there are any."""


class _Removal:
    """Splits each node that one solution passes through, from the leaves up. New nodes are appended."""

    def __init__(self, nodes: Sequence[Node], solution: frozenset[int]) -> None:
        self.nodes = list(nodes)
        self.splits: dict[int, _Split] = {}
        for at, node in enumerate(nodes):
            for term in node:
                if solution.issuperset(term[0]) and all(map(self.splits.__contains__, term[1])):
                    self.splits[at] = self._split_node(node, term)
                    break  # terms share no solution, so no other has it

    def _split_node(self, node: Node, taken: Term) -> _Split:
        """The rest is the other terms, and the taken one with anything else below it."""
        below = self._split_children(taken[1])
        changed = None if below.rest is None else (taken[0], (below.rest,))
        return _Split(taken[0] + below.own, self._add(*(changed if term is taken else term for term in node)))

    def _split_children(self, children: Sequence[int]) -> _Split:
        """The rest differs in the first half, or else only in the second. Halving keeps the circuit shallow."""
        if len(children) < 2:
            return self.splits[children[0]] if children else _Split((), None)
        later = children[len(children) // 2 :]
        first, second = self._split_children(children[: len(children) // 2]), self._split_children(later)
        differs_in_first = None if first.rest is None else ((), (first.rest, *later))
        differs_in_second = None if second.rest is None else (first.own, (second.rest,))
        return _Split(first.own + second.own, self._add(differs_in_first, differs_in_second))

    def _add(self, *terms: Term | None) -> int | None:
        if node := tuple(term for term in terms if term is not None):
            self.nodes.append(node)
        return len(self.nodes) - 1 if node else None
