"""The circuit, and exact changes to it.

A literal is one value of one variable. A term is some literals and some child nodes, over disjoint
variables; a node is a choice between terms that share no solution and cover the same variables.
Nodes come after their children, and the last is the root.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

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
        return Circuit(self.sizes, () if root is None else tuple(self._nodes)[: root + 1]).keeping(lambda *_: True)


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
        reached: dict[int, list[Term]] = {}
        pending = [len(self.nodes) - 1] if self.nodes else []
        while pending:
            if (at := pending.pop()) not in reached:
                reached[at] = [term for place, term in enumerate(self.nodes[at]) if wanted(at, place, term)]
                pending += [child for _, children in reached[at] for child in children]
        renumbered: dict[int, int] = {}
        nodes: list[Node] = []
        for at in sorted(reached):
            alive = [term for term in reached[at] if all(map(renumbered.__contains__, term[1]))]
            if alive:
                renumbered[at] = len(nodes)
                nodes.append(
                    tuple((literals, tuple(map(renumbered.__getitem__, children))) for literals, children in alive)
                )
        smaller = Circuit(self.sizes, tuple(nodes) if len(self.nodes) - 1 in renumbered else ())
        # A term that died may have left its other children unreachable.
        return smaller.keeping(lambda *_: True) if smaller.nodes and len(nodes) < len(reached) else smaller

    def forbidding(self, literals: Collection[int]) -> Circuit:
        forbidden = frozenset(literals)
        return self.keeping(lambda _, __, term: forbidden.isdisjoint(term[0]))

    def without(self, solution: Collection[int]) -> Circuit:
        """Every solution but the one with these literals."""
        taken, nodes = frozenset(solution), list(self.nodes)

        def add(*terms: Term | None) -> int | None:
            if node := tuple(term for term in terms if term is not None):
                nodes.append(node)
            return len(nodes) - 1 if node else None

        def split(children: Sequence[int]) -> tuple[tuple[int, ...], int | None]:
            """The solution's literals under these nodes, and a node for everything else there."""
            if len(children) < 2:
                return halves[children[0]] if children else ((), None)
            first, second = children[: len(children) // 2], children[len(children) // 2 :]
            (own, other), (own_later, other_later) = split(first), split(second)
            differs_first = None if other is None else ((), (other, *second))
            return own + own_later, add(differs_first, None if other_later is None else (own, (other_later,)))

        halves: dict[int, tuple[tuple[int, ...], int | None]] = {}
        for at, node in enumerate(self.nodes):
            for term in node:
                if taken.issuperset(term[0]) and all(map(halves.__contains__, term[1])):
                    own, other = split(term[1])
                    rest = [None if other is None else (term[0], (other,))]
                    halves[at] = term[0] + own, add(*(rest[0] if each is term else each for each in node))
                    break
        if len(self.nodes) - 1 not in halves:
            return self
        root = halves[len(self.nodes) - 1][1]
        return Circuit(self.sizes, () if root is None else tuple(nodes[: root + 1])).keeping(lambda *_: True)
