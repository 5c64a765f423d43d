"""Fits a mixture of probabilistic circuits to past orders by expectation maximisation (EM).

The components share the compiled circuit, and differ in the probabilities of its OR branches. One component alone
learns only the dependence that the rules create; a mixture also learns that some values are bought together.

In array shapes, T counts the circuit's terms, which are its OR branches, L its literals, n orders and K components.
An order is given as the literals that it allows, which are all those of a variable that it does not record.
"""

from __future__ import annotations

from functools import reduce
from operator import and_
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln, softmax

from regretopt.arrays import Bools, Floats, Ints
from regretopt.spaces.compiled.circuit import Layers

PSEUDOCOUNT = 3.0
"""The orders that each node is given in advance, shared among its branches by the overall shares of their values."""
EVEN_SHARE = 0.2
"""The part of those that is shared evenly, so that no valid build is all but ruled out."""
RESTARTS, COMPONENTS = 3, 6
"""EM finds only a local optimum, so several mixtures are fitted side by side, and averaged."""
STRENGTHS = 4.0 ** np.arange(6)
"""The candidates for how many orders the pooled probabilities count as, at a node of a component."""
POOLED_STEPS, MIXTURE_STEPS = 8, 20
FREE_STEPS = 10
"""How many of the mixture's first steps use the least strength."""
MOST_WEIGHTS = 60_000
"""Limits the branches times the components, which every query pays for. The largest circuits get one component."""
MOST_CELLS = 10_000_000
"""Limits the branches times the orders that EM reads. Of more orders, a sample stands for all."""
MOST_BRANCHES = 50_000
"""Limits the size of `_OrderCircuit`, in the same way."""
LEAST_SAMPLE = 200
"""A mixture fitted to a smaller sample would be noisier than one component that has read every order."""


def fitted_log_weights(layers: Layers, sizes: tuple[int, ...], allowed: Bools, counts: Floats) -> Floats:
    """Return each branch's log-probability in each component (T, K), given orders (L, n) and how often each was sold.

    The branches of the root include the components' shares, so a solution's probability is a plain sum over them.
    """
    ordered = np.lexsort(np.packbits(allowed, axis=0))  # so that the order of the table's rows does not matter
    allowed, counts, rng = allowed[:, ordered], counts[ordered], np.random.default_rng(0)
    prior = PSEUDOCOUNT * _prior(layers, sizes, allowed, counts)[:, None]
    certain, has_path = _path_counts(layers, allowed, counts)
    restarts = min(RESTARTS, MOST_WEIGHTS // (COMPONENTS * len(layers.owner))) if len(counts) > 1 else 0
    if not restarts and has_path.all():
        return np.asarray(np.log(_normalised(layers, prior + certain[:, None])))
    circuit, sample = _sampled(layers, sizes, allowed, counts if restarts else counts * ~has_path, rng)
    kept = sample > 0
    inferred = (sample * ~has_path)[kept, None]
    inferred *= counts[~has_path].sum() / (inferred.sum() or 1.0)
    pooled = _normalised(layers, prior + certain[:, None])
    for _ in range(POOLED_STEPS if inferred.any() else 0):
        expected = circuit.expected_counts(circuit.evaluate(np.log(pooled))[1], inferred)
        pooled = _normalised(layers, prior + certain[:, None] + expected)
    if not restarts or sample.sum() < min(LEAST_SAMPLE, counts.sum() / 2):
        return np.asarray(np.log(pooled))
    return _mixture(layers, circuit, sample[kept], pooled, restarts, rng)


def _normalised(layers: Layers, counts: Floats) -> Floats:
    """Scale counts (T, K) so that the branches of each node sum to 1."""
    return np.asarray(counts / np.add.reduceat(counts, layers.first_term[:-1])[layers.owner])


def _recorded(sizes: tuple[int, ...], allowed: Bools) -> Bools:
    """Return the literals (L, n) that each order states, leaving out the variables that it does not record."""
    options = np.add.reduceat(allowed, np.cumsum([0, *sizes[:-1]]), dtype=np.int32)
    return np.asarray(allowed & np.repeat(options < np.array(sizes)[:, None], sizes, axis=0))


def _prior(layers: Layers, sizes: tuple[int, ...], allowed: Bools, counts: Floats) -> Floats:
    """Return the branch probabilities (T,) if values were drawn independently, by their sales, until they were valid.

    These decide at a node that few orders reach, so that a rare pick is still completed with popular values.
    """
    sales = csr_array(_recorded(sizes, allowed)) @ counts + 0.5
    flows = layers.flows((layers.literals @ np.log(sales))[:, None]) + np.finfo(float).tiny
    return np.asarray((1 - EVEN_SHARE) * _normalised(layers, flows) + EVEN_SHARE * _normalised(layers, flows**0))[:, 0]


def _path_counts(layers: Layers, allowed: Bools, counts: Floats) -> tuple[Floats, Bools]:
    """Count the orders through each branch, of those that allow exactly one solution, and say which those are.

    Sets of orders are bitsets, so that one pass up and one down serve them all, however large the circuit.
    """
    size = len(counts)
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


class _Level(NamedTuple):
    """The nodes at one depth of an `_OrderCircuit`, and their branches."""

    terms: Ints
    """The term of the model's circuit that each branch is a copy of."""
    owner: Ints
    members: Any
    """(its nodes, its branches)"""
    starts: Ints
    children: Any
    """(its branches, the next level's nodes)"""


class _OrderCircuit:
    """The parts of the model's circuit that agree with each order, as one circuit with a root for each order.

    A node is copied once for each combination of values that orders give its variables, so orders share most of their
    nodes. One whose variables an order does not record has probability 1, and is left out. An order that breaks the
    rules keeps the branches that contradict it least, and so counts for its nearest valid builds.
    """

    def __init__(self, layers: Layers, sizes: tuple[int, ...], allowed: Bools) -> None:
        informative = np.flatnonzero(~allowed.all(axis=1))
        terms, nodes = layers.totals(layers.literals[:, informative] @ (allowed[informative] - 1.0))
        agrees, keys = terms == nodes[layers.owner], _keys(layers, sizes, allowed)
        self.levels: list[_Level] = []
        node, order = np.full(allowed.shape[1], len(nodes) - 1), np.arange(allowed.shape[1])
        while len(node):
            widths = np.diff(layers.first_term)[node]
            owner = np.repeat(np.arange(len(node)), widths)
            term = np.arange(len(owner)) + (layers.first_term[node] + widths - np.cumsum(widths))[owner]
            kept = agrees[term, order[owner]]
            term, owner = term[kept], owner[kept]
            starts = np.searchsorted(owner, np.arange(len(node) + 1))
            members = csr_array((np.ones(len(term)), np.arange(len(term)), starts))
            branch, node = layers.children[term].tocoo().coords
            order = order[owner[branch]]
            recorded = keys[node, order] != 0
            branch, node, order = branch[recorded], node[recorded], order[recorded]
            _, first, copy = np.unique(keys[node, order] + node.astype(np.uint64), True, True)
            children = csr_array((np.ones(len(copy)), (branch, copy)), shape=(len(term), len(first)))
            self.levels.append(_Level(term, owner, members, starts[:-1], children))
            node, order = node[first], order[first]
        copied = np.concatenate([level.terms for level in self.levels])
        self.size = len(copied)
        self._copies = csr_array((np.ones(self.size), (copied, np.arange(self.size))), shape=(len(terms), self.size))

    def evaluate(self, log_weights: Floats) -> tuple[Floats, list[Floats]]:
        """Return each order's log-likelihood (n, K), and each level's posterior of a branch given its node."""
        nodes, posteriors = np.zeros((0, log_weights.shape[1])), []
        for level in reversed(self.levels):
            branches = log_weights[level.terms] + level.children @ nodes
            most = np.maximum.reduceat(branches, level.starts)
            branches = np.exp(branches - most[level.owner])
            sums = level.members @ branches
            nodes = most + np.log(sums)
            posteriors.append(branches / sums[level.owner])
        return nodes, posteriors[::-1]

    def expected_counts(self, posteriors: list[Floats], counts: Floats) -> Floats:
        """Return the expected orders through each of the model's branches (T, K), given those at the roots (n, K)."""
        flows = []
        for level, posterior in zip(self.levels, posteriors, strict=True):
            flows.append(posterior * counts[level.owner])
            counts = level.children.T @ flows[-1]
        return np.asarray(self._copies @ np.concatenate(flows))


def _keys(layers: Layers, sizes: tuple[int, ...], allowed: Bools) -> Any:
    """Return a 64-bit Zobrist hash (nodes, n) of the values that each order gives each node's variables; 0 for none."""
    starts = np.cumsum([0, *sizes])
    codes = np.random.default_rng(0).integers(1, 2**64, starts[-1], np.uint64)
    values = csr_array((codes, np.arange(len(codes)), starts)) @ _recorded(sizes, allowed).astype(np.uint64)
    # The circuit is smooth, so any one branch of a node covers all of its variables.
    first = layers.first_term[:-1]
    variables = csr_array((np.ones(len(codes)), np.arange(len(codes)), starts)).T
    keys = (layers.literals[first] @ variables).astype(np.uint64) @ values
    for node, term in enumerate(first.tolist()):
        for child in layers.children_of[term]:
            keys[node] += keys[child]
    return keys


def _sampled(
    layers: Layers, sizes: tuple[int, ...], allowed: Bools, counts: Floats, rng: np.random.Generator
) -> tuple[_OrderCircuit, Floats]:
    """Return the circuit of all the orders, or of a sample of the sales if that is too large, and the counts in it."""
    most = max(MOST_CELLS // max(len(layers.owner), len(allowed)), 1)
    while True:
        sample = (
            counts if np.count_nonzero(counts) <= most else rng.multinomial(most, counts / counts.sum()).astype(float)
        )
        circuit = _OrderCircuit(layers, sizes, allowed[:, sample > 0])
        if circuit.size <= MOST_BRANCHES or most == 1:
            return circuit, sample
        most = max(int(0.8 * np.count_nonzero(sample) * MOST_BRANCHES / circuit.size), 1)


def _mixture(
    layers: Layers, circuit: _OrderCircuit, counts: Floats, pooled: Floats, restarts: int, rng: np.random.Generator
) -> Floats:
    """Fit the components, starting each from one order and shrinking it towards the pooled probabilities (T, 1)."""
    size, root = min(COMPONENTS, len(counts)), slice(layers.first_term[-2], None)
    seeds = [rng.choice(len(counts), size, replace=False, p=counts / counts.sum()) for _ in range(restarts)]
    members = (np.arange(len(counts))[:, None] == np.concatenate(seeds)).astype(float)
    expected = circuit.expected_counts(circuit.evaluate(np.log(pooled))[1], members)
    log_weights = np.log(_normalised(layers, expected + pooled))
    for step in range(MIXTURE_STEPS):
        likelihoods, posteriors = circuit.evaluate(log_weights)
        members = softmax(likelihoods.reshape(-1, restarts, size), axis=2).reshape(members.shape) * counts[:, None]
        expected = circuit.expected_counts(posteriors, members)
        # Until the components have moved apart, empirical Bayes would shrink them all to the pooled probabilities.
        strengths = STRENGTHS[0] if step < FREE_STEPS else _strengths(layers, expected, pooled)
        log_weights = np.log(_normalised(layers, expected + strengths * pooled))
        shares = members.sum(axis=0) + 1e-9 * counts.sum()
        log_weights[root] += np.log(shares / shares.sum())
    return np.asarray(log_weights)


def _strengths(layers: Layers, expected: Floats, pooled: Floats) -> Floats:
    """Return how many orders the pooled probabilities count as, at each branch's node, as (T, 1).

    This is empirical Bayes: the concentration of the Dirichlet prior under which the components' counts (T, K) are
    likeliest. A node at which the components differ no more than by chance keeps the pooled probabilities.
    """
    starts = layers.first_term[:-1]
    prior, totals = (pooled * STRENGTHS)[:, :, None], np.add.reduceat(expected, starts)[:, None, :]
    branches = (gammaln(expected[:, None, :] + prior) - gammaln(prior)).sum(axis=2)
    nodes = (gammaln(STRENGTHS[:, None]) - gammaln(totals + STRENGTHS[:, None])).sum(axis=2)
    evidence = np.add.reduceat(branches, starts) + nodes
    return np.asarray(np.exp(softmax(evidence, axis=1) @ np.log(STRENGTHS))[layers.owner, None])
