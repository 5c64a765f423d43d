"""Sum-product passes over a weighted circuit: the probability that each term is used, with or without a budget.

Log-weights have shape (T, K), for a mixture of K components. A term's flow is the probability that a solution uses it.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from regretopt.arrays import Bools, Floats, Ints
from regretopt.spaces.compiled.circuit import Layers
from regretopt.spaces.compiled.queries import TooWide

FOURIER_EFFORT = 6e7
"""The most products of complex numbers that conditioning on a budget may take, which is about half a second."""
FOURIER_BLOCK = 1_000_000
"""Frequencies are taken in blocks of about this many products, to bound memory."""


class Branches(NamedTuple):
    """A weighted circuit, normalised: each term's probability within its node (T, K), and each component's (K,)."""

    layers: Layers
    chances: Floats
    shares: Floats
    log_total: float
    """The logarithm of the total weight of all solutions."""

    @classmethod
    def of(cls, layers: Layers, log_weights: Floats) -> Branches:
        terms, nodes = layers.log_sums(log_weights)
        log_total = float(logsumexp(nodes[-1]))
        return cls(layers, np.exp(terms - nodes[layers.owner]), np.exp(nodes[-1] - log_total), log_total)

    def flows(self) -> Floats:
        """Return each term's flow (T,)."""
        return self.layers.spread(self.chances) @ self.shares

    def sample(self, size: int, rng: np.random.Generator) -> Bools:
        """Draw solutions (T, size)."""
        layers, components = self.layers, rng.choice(len(self.shares), size, p=self.shares / self.shares.sum())
        return layers.following(self.chances[:, components] / rng.standard_exponential((len(layers.owner), size)))


def saddle_point(layers: Layers, log_weights: Floats, slack: Floats) -> Floats:
    """Return the prices p >= 0 (b,) that minimise the mean of exp(p * slack).

    Multiplying each solution's weight by that factor makes the mean slack at least 0, so that a fair share of the mass
    is within the budgets however tight they are.
    """
    if not slack.shape[1]:
        return np.zeros(0)
    widths = np.maximum(layers.totals(slack)[1][-1] + layers.totals(-slack)[1][-1], 1)

    def log_total(prices: Floats) -> tuple[float, Floats]:
        branches = Branches.of(layers, log_weights + (slack @ (prices / widths))[:, None])
        return branches.log_total, branches.flows() @ slack / widths

    bounds = [(0, None)] * len(widths)
    found = minimize(log_total, np.zeros(len(widths)), jac=True, bounds=bounds, options={"maxiter": 30, "gtol": 1e-4})
    return np.asarray(found.x / widths)


def flows_within(layers: Layers, log_weights: Floats, slack: Floats) -> Floats:
    """Return each term's flow, given that the whole-valued sum of `slack` (T,) is at least 0, as it is not always.

    This is the knapsack's dynamic program, in which each node has a distribution of the budget that it uses. They are
    held as Fourier transforms, so that a conjunction is a product. The distribution is tilted towards the budget first,
    so that rounding error does not swamp a small chance of meeting it. Raises TooWide if the budget has too many steps.
    """
    terms, most = (each[:, 0] for each in layers.totals(slack[:, None]))
    widths = most + layers.totals(-slack[:, None])[1][:, 0]
    used = (most[layers.owner] - terms).astype(np.int64)
    step = int(np.gcd.reduce(used)) or 1
    size, spare = int(widths[-1]) // step + 1, int(most[-1]) // step
    # Under a node whose solutions all use the same amount, the budget changes nothing.
    varying = np.flatnonzero(widths[layers.owner] > 0).tolist()
    children = {term: [child for child in layers.children_of[term] if widths[child]] for term in varying}
    products = (2 * len(varying) + sum(map(len, children.values()))) * log_weights.shape[1]
    if size > FOURIER_BLOCK or products * (size // 2 + 1) > FOURIER_EFFORT:
        raise TooWide
    price = float(saddle_point(layers, log_weights, slack[:, None])[0])
    branches = Branches.of(layers, log_weights + price * slack[:, None])
    untilt = np.exp(-price * step * np.arange(spare, -1, -1.0))
    transform = np.fft.rfft(untilt, size)
    transform[1 : (size + 1) // 2] *= 2  # each also stands for its complex conjugate
    phases, masses = np.exp(2j * np.pi * np.arange(size) / size), np.zeros_like(branches.chances)
    for block in np.array_split(np.arange(len(transform)), products * len(transform) // FOURIER_BLOCK + 1):
        own = {amount: phases[amount // step * block % size] for amount in set(used[varying].tolist())}
        _add_masses(masses, branches, children, [own.get(amount) for amount in used.tolist()], transform[block])
    # The masses give each node's branching within the budget, and the ordinary pass down does the rest.
    masses = np.maximum(masses, 0)
    of_nodes = np.add.reduceat(masses, layers.first_term[:-1])
    chances = np.divide(masses, of_nodes[layers.owner], out=branches.chances.copy(), where=of_nodes[layers.owner] > 0)
    return layers.spread(chances) @ of_nodes[-1] / float(of_nodes[-1].sum())


def _add_masses(
    masses: Floats, branches: Branches, children: dict[int, list[int]], phases: list[Any], transform: Any
) -> None:
    """Add what some frequencies contribute to each term's mass within the budget (T, K), by a pass up and down."""
    owner: Ints = branches.layers.owner
    inside, of_terms = defaultdict[int, Any](float), {}
    for term, own in children.items():
        product = branches.chances[term, :, None] * phases[term]
        for child in own:
            product *= inside[child]
        of_terms[term] = product
        # The pass down divides by this, so it must not be 0.
        inside[owner[term]] = inside[owner[term]] + product + 1e-100
    through = defaultdict[int, Any](float, {owner[-1]: branches.shares[:, None] * transform * inside[owner[-1]]})
    outside = {}
    for term, own in reversed(children.items()):
        if (node := owner[term]) not in outside:
            outside[node] = through.pop(node) / inside[node]
        flow = outside[node] * of_terms[term]
        masses[term] += flow.real.sum(axis=1)
        for child in own:
            through[child] = through[child] + flow
