"""The d-DNNF circuit: building it, removing solutions from it, and evaluating it in batches.

A literal is one value of one variable. A term is some literals and some child nodes, over disjoint
variables; a node is a choice between terms that share no solution and cover the same variables.
So terms are decomposable ANDs, and nodes are deterministic, smooth ORs.
Nodes come after their children, and the last is the root.

In array shapes, T counts terms and m objectives. A solution is a Boolean column (T,) that marks the terms it uses.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from regretopt.arrays import Bools, Floats, Ints
from regretopt.model.evaluation import Evaluator
from regretopt.model.terms import Formula, Linear, Member, Variable
from regretopt.spaces.compiled.network import contributions_of, domain_of, values_of

Term = tuple[tuple[int, ...], tuple[int, ...]]
Node = tuple[Term, ...]
BATCH_CELLS = 4_000_000


class Builder:
    """Collects the nodes of a circuit, storing equal nodes once."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = tuple(sizes)
        self.first_literal = [0, *itertools.accumulate(sizes)]
        self._nodes: dict[Node, int] = {}
        self._free: dict[tuple[int, int], int] = {}

    def node(self, terms: Sequence[Term]) -> int | None:
        """Add a node and return its index. With no terms there is no solution, and the result is None."""
        if not terms:
            return None
        node = tuple((literals, tuple(sorted(children))) for literals, children in terms)
        return self._nodes.setdefault(node, len(self._nodes))

    def free(self, variable: int, domain: int) -> int:
        """Return the node that lets a variable take any value of a domain, which is a bitset."""
        if (variable, domain) not in self._free:
            terms = tuple(((self.first_literal[variable] + value,), ()) for value in values_of(domain))
            self._free[variable, domain] = self._nodes.setdefault(terms, len(self._nodes))
        return self._free[variable, domain]

    def circuit(self, root: int | None) -> Circuit:
        return Circuit(self.sizes, () if root is None else tuple(self._nodes)[: root + 1]).trimmed()


@dataclass(frozen=True, eq=False)
class Circuit:
    """The number of values of each variable, and the nodes. A circuit with no nodes has no solution."""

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
        """Keep the solutions that use only wanted terms. `wanted` gets a node, an index within it, and the term."""
        reached = self._reached(wanted)
        nodes = _satisfiable(reached, len(self.nodes) - 1)
        smaller = Circuit(self.sizes, nodes)
        # A term that was dropped may have left its other children unreachable.
        return smaller.trimmed() if nodes and len(nodes) < len(reached) else smaller

    def trimmed(self) -> Circuit:
        """Drop the nodes that the root does not reach."""
        return self.keeping(lambda *_: True)

    def _reached(self, wanted: Callable[[int, int, Term], bool]) -> dict[int, list[Term]]:
        """Return each node that the root reaches through wanted terms, with those terms."""
        reached: dict[int, list[Term]] = {}
        pending = [len(self.nodes) - 1] if self.nodes else []
        while pending:
            if (at := pending.pop()) not in reached:
                reached[at] = [term for place, term in enumerate(self.nodes[at]) if wanted(at, place, term)]
                pending += [child for _, children in reached[at] for child in children]
        return reached

    def forbidding(self, literals: Collection[int]) -> Circuit:
        """Remove the solutions that use any of these literals."""
        forbidden = frozenset(literals)
        return self.keeping(lambda _, __, term: forbidden.isdisjoint(term[0]))

    def without(self, solution: Collection[int]) -> Circuit:
        """Remove the one solution that has exactly these literals."""
        removal = _Removal(self.nodes, frozenset(solution))
        if (split := removal.splits.get(len(self.nodes) - 1)) is None:
            return self
        return Circuit(self.sizes, () if split.rest is None else tuple(removal.nodes[: split.rest + 1])).trimmed()


def _satisfiable(reached: dict[int, list[Term]], root: int) -> tuple[Node, ...]:
    """Renumber the nodes that still have a solution. A term has one if all its children do, a node if any term does."""
    renumbered: dict[int, int] = {}
    nodes: list[Node] = []
    for at in sorted(reached):
        if satisfiable := [term for term in reached[at] if all(map(renumbered.__contains__, term[1]))]:
            renumbered[at] = len(nodes)
            nodes.append(
                tuple((literals, tuple(map(renumbered.__getitem__, children))) for literals, children in satisfiable)
            )
    return tuple(nodes) if root in renumbered else ()


class _Split(NamedTuple):
    """The solutions under some nodes, split into the one to remove and the rest."""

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
        """Split a node. Its rest is the other terms, and the taken term with the rest of its children."""
        below = self._split_children(taken[1])
        changed = None if below.rest is None else (taken[0], (below.rest,))
        return _Split(taken[0] + below.own, self._add(*(changed if term is taken else term for term in node)))

    def _split_children(self, children: Sequence[int]) -> _Split:
        """Split a conjunction. Its rest differs in the first half, or only in the second; halving keeps it shallow."""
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
    """A circuit as sparse matrices, evaluated for many objectives at once, one layer of nodes at a time.

    Nodes are renumbered by height, so each layer depends only on those before it. The root is last.
    `order` has each node's number in the circuit.
    """

    def __init__(self, circuit: Circuit) -> None:
        heights: list[int] = []
        for node in circuit.nodes:
            heights.append(1 + max((heights[child] for _, children in node for child in children), default=-1))
        order = np.argsort(heights, kind="stable").tolist()
        place = dict(zip(order, itertools.count()))
        terms = [term for at in order for term in circuit.nodes[at]]
        self.children_of = [[place[child] for child in children] for _, children in terms]
        self.literals_of = [literals for literals, _ in terms]
        self.first_term = np.cumsum([0, *(len(circuit.nodes[at]) for at in order)])
        self.owner = np.repeat(np.arange(len(order)), np.diff(self.first_term))
        self.literals = _incidence(self.literals_of, sum(circuit.sizes))
        self._circuit, self.order = circuit, order
        self.children = _incidence(self.children_of, len(order))
        parents = self.children.T.tocsr()
        self._layers = []
        for low, high in itertools.pairwise(np.cumsum([0, *np.bincount(heights)]).tolist()):
            own = slice(self.first_term[low], self.first_term[high])
            starts = self.first_term[low:high] - own.start
            self._layers.append(_Layer(slice(low, high), own, starts, self.children[own], parents[low:high]))

    @property
    def batch(self) -> int:
        """How many objectives to evaluate at once, to bound memory."""
        return max(BATCH_CELLS // len(self.owner), 1)

    def totals(self, contributions: Floats) -> tuple[Floats, Floats]:
        """Return the best sum under each term and under each node, given each term's own value (T, m)."""
        return self._upward(contributions, np.maximum)

    def best(self, contributions: Floats) -> tuple[Floats, Bools]:
        """Return the best sums (m,) and the solutions (T, m) that reach them."""
        terms, nodes = self.totals(contributions)
        return nodes[-1], self._descend(terms == nodes[self.owner])

    def log_sums(self, log_weights: Floats) -> tuple[Floats, Floats]:
        """Return the logarithm of the total weight of the solutions under each term and under each node."""
        return self._upward(log_weights, np.logaddexp)

    def _upward(self, own: Floats, combine: np.ufunc) -> tuple[Floats, Floats]:
        """Evaluate from the leaves up: a term adds its children to its own value, and a node combines its terms."""
        terms, nodes = own.copy(), np.zeros((len(self.order), own.shape[1]))
        for layer in self._layers:
            terms[layer.terms] += layer.children @ nodes
            nodes[layer.nodes] = combine.reduceat(terms[layer.terms], layer.starts)
        return terms, nodes

    def spread(self, chances: Floats) -> Floats:
        """Return the probability that a solution uses each term, given each term's within its node (T, m)."""
        flows = chances.copy()
        for layer in reversed(self._layers[:-1]):
            flows[layer.terms] *= (layer.parents @ flows)[self.owner[layer.terms] - layer.nodes.start]
        return flows

    def flows(self, log_weights: Floats) -> Floats:
        """Return the probability that a solution uses each term, if its weight is the product of its terms' (T, m)."""
        terms, nodes = self.log_sums(log_weights)
        return self.spread(np.exp(terms - np.where(np.isneginf(nodes), 0, nodes)[self.owner]))

    def sample(self, size: int, rng: np.random.Generator) -> Bools:
        """Draw solutions uniformly: each node takes a term in proportion to the solutions under it."""
        counts = np.array([math.log(self._circuit.counts[at]) for at in self.order])
        return self.following((self.children @ counts)[:, None] + rng.gumbel(size=(len(self.owner), size)))

    def all_solutions(self) -> Bools:
        """Return every solution (T, count). Its number at a node selects a term, and its numbers at the children."""
        counts = [self._circuit.counts[at] for at in self.order]
        numbers, used = np.full((len(counts), counts[-1]), -1), np.zeros((len(self.owner), counts[-1]), bool)
        numbers[-1] = np.arange(counts[-1])
        for term in reversed(range(len(used))):
            own, children = numbers[self.owner[term]], self.children_of[term]
            size = math.prod(counts[child] for child in children)
            used[term] = (own >= 0) & (own < size)
            rest = own[used[term]]
            for child in children:
                rest, numbers[child, used[term]] = np.divmod(rest, counts[child])
            own -= size
        return used

    def following(self, keys: Floats) -> Bools:
        """Return the solutions (T, m) in which each node takes its term with the greatest key."""
        return self._descend(keys == np.maximum.reduceat(keys, self.first_term[:-1])[self.owner])

    def _descend(self, winning: Bools) -> Bools:
        """Trace solutions from the root down, taking the first winning term of each node."""
        seen = np.cumsum(winning, axis=0, dtype=np.int32)
        before = (seen - winning)[self.first_term[:-1]]
        used = (winning & (seen - before[self.owner] == 1)).astype(float)
        for layer in reversed(self._layers[:-1]):
            used[layer.terms] *= (layer.parents @ used)[self.owner[layer.terms] - layer.nodes.start]
        return used > 0

    def shortfalls(self, contributions: Floats) -> tuple[Floats, Floats, Floats]:
        """Return `totals`, and how far below the optimum the best solution through each term is."""
        terms, nodes = self.totals(contributions)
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
        """Return each solution's value indices, as (m, variables)."""
        return (self._assignments @ solutions.astype(float)).T


@dataclass(frozen=True, eq=False)
class CompiledModel:
    """A circuit with the meaning of its literals. Spaces that differ only in columns or budgets share one."""

    circuit: Circuit
    index: dict[Variable, int]
    watched: tuple[Linear, ...]
    memory_bytes: float
    seconds: float
    """How long compiling took."""

    @cached_property
    def layers(self) -> Layers:
        return Layers(self.circuit)

    @cached_property
    def first_literal(self) -> dict[Variable, int]:
        return dict(zip(self.index, itertools.accumulate(self.circuit.sizes, initial=0), strict=False))

    def literals_against(self, formula: Formula, variable: Variable) -> list[int]:
        """Return the literals that break a formula over this one variable."""
        first = self.first_literal[variable]
        if isinstance(formula, Member) and formula.variable is variable:
            return [first + at for at in range(len(variable.values)) if at not in formula.indices]
        states = np.array(domain_of(variable))
        broken = np.flatnonzero(~Evaluator(len(states), lambda _: states).holds(formula))
        return (first + broken).tolist()

    def knows(self, linear: Linear) -> bool:
        """Test whether the circuit has every variable of a linear expression."""
        return all(variable in self.index for variable, _ in linear.terms)

    def term_contributions(self, linears: Sequence[Linear]) -> Floats:
        """Return what each term adds to each expression, as (T, expressions).

        Constants go to the root's terms, of which every solution uses exactly one.
        """
        literals = np.zeros((sum(self.circuit.sizes), len(linears)))
        for column, linear in enumerate(linears):
            for (variable, index), amount in linear.terms.items():
                first = self.first_literal[variable]
                if variable.values:
                    literals[first + index, column] = amount
                else:
                    contributions = contributions_of(variable, {index: amount})
                    literals[first : first + len(contributions), column] = contributions
        terms = self.layers.literals @ literals
        terms[self.layers.first_term[-2] :] += [linear.constant for linear in linears]
        return terms
