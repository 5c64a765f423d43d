"""Dynamic programs over a circuit: its Pareto front, and optimising and counting under budgets.

A budget is a whole-valued sum of the terms' `slack` (T, b) that must be at least 0. For any price p >= 0, the circuit's
maximum of utility + p * slack bounds the best utility within the budget (Lagrangian relaxation).
"""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.deadline import Deadline
from regretopt.spaces.compiled.circuit import Layers
from regretopt.spaces.dominance import undominated
from regretopt.tolerances import CLOSED, FRONTIER_ROUNDING

PRICE_ROUNDS = 12
BEAMS = (40, 300, 2_000)
EXACT_EFFORT = 5e6
POLYNOMIAL_BITS = 3e7


class TooWide(Exception):
    """A frontier needed more work or time than was allowed."""

    pass


class _Rows(NamedTuple):
    sums: Floats
    terms: Ints
    picks: Ints
    """Each row's place among the rows of its term."""


class Frontier:
    """The undominated sums of a circuit, by dynamic programming over its nodes.

    Each term contributes to several columns (T, c), all to be maximised, and a whole solution must reach a floor in
    each. A partial solution is dropped when another of the same node dominates it, or when even its best completion
    would miss a floor.

    With a `beam`, large nodes are thinned and `exact` turns false. After `effort` rows, TooWide is raised.
    The last `implied` columns rise with the others, so they prune by their floors but play no part in dominance.
    """

    def __init__(
        self,
        layers: Layers,
        contributions: Floats,
        floors: Floats,
        effort: float,
        deadline: Deadline,
        beam: int | None = None,
        implied: int = 0,
    ) -> None:
        self._layers, self._contributions, self._effort, self._deadline, self._beam = (
            layers,
            contributions,
            effort,
            deadline,
            beam,
        )
        self.exact, self._compared = True, np.arange(len(floors)) < len(floors) - implied
        _, self._node_best, shortfall = layers.shortfalls(contributions)
        self._spare = self._node_best[-1] - floors - shortfall + FRONTIER_ROUNDING * np.abs(self._node_best[-1])
        self._nodes: dict[int, _Rows] = {}
        self._steps: dict[int, list[tuple[int, Ints, Ints]]] = {}
        viable = np.flatnonzero((self._spare >= 0).all(axis=1))
        for terms in np.split(viable, np.flatnonzero(np.diff(layers.owner[viable])) + 1) if len(viable) else ():
            self._add_node(terms.tolist())
        root = self._nodes.get(len(self._node_best) - 1)
        self.sums = np.empty((0, contributions.shape[1])) if root is None else root.sums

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
            return self._contributions[:0]
        sums, ideal = self._contributions[term][None], self._contributions[term]
        steps = self._steps[term] = []
        for child in sorted(children, key=lambda child: len(self._nodes[child].sums)):
            rows, ideal = self._nodes[child].sums, ideal + self._node_best[child]
            self._spend(len(sums) * len(rows))
            # Stored by column, since NumPy is slow along a short last axis.
            joined = np.add(sums.T[:, :, None], rows.T[:, None], order="C").reshape(sums.shape[1], -1).T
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
        kept = undominated(sums, self._compared, np.zeros_like(self._compared), self._deadline)
        if self._beam is None or len(kept) <= self._beam:
            return kept
        self.exact = False
        return kept[np.argsort(sums[kept, 0])[np.linspace(0, len(kept) - 1, self._beam).astype(int)]]

    def solution(self, row: int) -> Bools:
        """Trace back the solution that gives this row of `sums`."""
        used = np.zeros(len(self._contributions), bool)
        pending = [(len(self._node_best) - 1, row)]
        while pending:
            node, row = pending.pop()
            term, row = int(self._nodes[node].terms[row]), int(self._nodes[node].picks[row])
            used[term] = True
            for child, earlier, own in reversed(self._steps[term]):
                pending.append((child, int(own[row])))
                row = int(earlier[row])
        return used


def binding_budgets(layers: Layers, slack: Floats) -> Bools:
    """Return which budgets some solution breaks, and no other budget implies."""
    # A customer's budget is often the shop's own with a lower limit, and one budget is far quicker than two.
    implies = (slack[:, :, None] <= slack[:, None, :]).all(axis=0)
    is_implied = (implies & (~implies.T | np.triu(implies, 1))).any(axis=0)
    return np.asarray(~is_implied & (layers.totals(-slack)[1][-1] > 0))


def fitting_solution(layers: Layers, slack: Floats, deadline: Deadline) -> Bools | None:
    """Return a solution within every budget, or None if a beam search finds none."""
    roomiest = layers.best(np.column_stack([slack, (slack / np.abs(slack).max(axis=0)).sum(axis=1)]))[1]
    if len(fitting := np.flatnonzero((roomiest.T @ slack >= 0).all(axis=1))):
        return roomiest[:, fitting[0]]
    with suppress(TooWide):
        frontier = Frontier(layers, slack, np.zeros(slack.shape[1]), EXACT_EFFORT, deadline, BEAMS[1])
        if len(fitting := np.flatnonzero((frontier.sums >= 0).all(axis=1))):
            return frontier.solution(fitting[0])
    return None


class LagrangianResult(NamedTuple):
    """For m objectives: solutions within every budget (T, m), their values, bounds, and prices (m, b)."""

    solutions: Bools
    values: Floats
    bounds: Floats
    prices: Floats


def lagrangian_search(
    layers: Layers, contributions: Floats, slack: Floats, fallback: Bools, deadline: Deadline
) -> LagrangianResult:
    """Maximise objectives (T, m) under budgets by Lagrangian relaxation. `fallback` is a feasible solution."""
    search = _PriceSearch(layers, contributions, slack, fallback)
    for budget in range(slack.shape[1]):
        search.price(budget, deadline)
    return search.found._replace(bounds=np.maximum(search.found.bounds, search.found.values))


class _PriceSearch:
    """Minimises the Lagrangian dual over one budget's price at a time.

    Each solution is a line in the price, value + price * slack, and the bound is their upper envelope. That is least
    where a falling line (over the budget) crosses a rising one (within it). So each round tries the crossing of two
    such lines, and the solution found there replaces the one on its own side.
    """

    def __init__(self, layers: Layers, contributions: Floats, slack: Floats, fallback: Bools) -> None:
        self._layers, self._contributions, self._slack = layers, contributions, slack
        bounds, unpriced = layers.best(contributions)
        solutions = np.repeat(fallback[:, None], len(bounds), axis=1)
        self.found = LagrangianResult(
            solutions, fallback @ contributions, bounds, np.zeros((len(bounds), slack.shape[1]))
        )
        self._unpriced_values, self._unpriced_slack = self._keep_better(np.arange(len(bounds)), unpriced)

    def price(self, budget: int, deadline: Deadline) -> None:
        found, slack = self.found, self._slack[:, budget]
        # Each is (2, m): a solution's value, and its slack.
        over = np.array([self._unpriced_values, self._unpriced_slack[:, budget]])
        within = np.array([found.values, slack @ found.solutions])
        open_ = np.flatnonzero(over[1] < 0)
        for _ in range(PRICE_ROUNDS):
            open_ = open_[found.bounds[open_] > found.values[open_] + CLOSED]
            if not len(open_) or deadline.expired:
                break
            crossing = np.maximum((over[0] - within[0])[open_] / (within[1] - over[1])[open_], 0)
            bounds, solutions = self._layers.best(self._contributions[:, open_] + slack[:, None] * crossing)
            self._keep_tighter(open_, bounds, budget, crossing)
            # If no solution lies above the crossing, the envelope is least there.
            above = bounds > over[0, open_] + crossing * over[1, open_] + CLOSED
            values, left = self._keep_better(open_, solutions)
            for side, landed in ((over, left[:, budget] < 0), (within, left[:, budget] >= 0)):
                side[:, open_[landed]] = values[landed], left[landed, budget]
            open_ = open_[above]

    def _keep_tighter(self, objectives: Ints, bounds: Floats, budget: int, prices: Floats) -> None:
        tighter = bounds < self.found.bounds[objectives]
        self.found.prices[objectives[tighter]] = np.eye(self._slack.shape[1])[budget] * prices[tighter, None]
        self.found.bounds[objectives[tighter]] = bounds[tighter]

    def _keep_better(self, objectives: Ints, solutions: Bools) -> tuple[Floats, Floats]:
        """Keep the solutions that fit every budget and are no worse. Returns each one's value and slack."""
        values, left = (self._contributions[:, objectives] * solutions).sum(axis=0), solutions.T @ self._slack
        better = (left >= 0).all(axis=1) & (values >= self.found.values[objectives])
        self.found.solutions[:, objectives[better]] = solutions[:, better]
        self.found.values[objectives[better]] = values[better]
        return values, left


def closed(
    layers: Layers, contributions: Floats, slack: Floats, start: LagrangianResult, deadline: Deadline
) -> LagrangianResult:
    """Close each objective's duality gap, as far as effort and time allow."""
    solutions, values, bounds = start.solutions.copy(), start.values.copy(), start.bounds.copy()
    for at in np.flatnonzero(bounds > values + CLOSED).tolist():
        solutions[:, at], values[at], bounds[at] = _close_one(layers, contributions[:, at], slack, start, at, deadline)
    return LagrangianResult(solutions, values, bounds, start.prices)


def _close_one(
    layers: Layers, contributions: Floats, slack: Floats, start: LagrangianResult, at: int, deadline: Deadline
) -> tuple[Bools, float, float]:
    """Solve one objective by a beam search that is pruned by the Lagrangian bound, with ever wider beams."""
    solution, value, bound = start.solutions[:, at], float(start.values[at]), float(start.bounds[at])
    columns = np.column_stack([contributions, slack, contributions + slack @ start.prices[at]])
    for beam in BEAMS:
        if bound <= value + CLOSED:
            break
        floors = np.array([value, *np.zeros(slack.shape[1]), value]) - CLOSED
        try:
            frontier = Frontier(layers, columns, floors, EXACT_EFFORT, deadline, beam, implied=1)
        except TooWide:
            break
        gains = np.where((frontier.sums[:, 1:-1] >= 0).all(axis=1), frontier.sums[:, 0], -np.inf)
        if gains.max(initial=-np.inf) > value:
            solution, value = frontier.solution(int(gains.argmax())), float(gains.max())
        bound = value if frontier.exact else max(bound, value)
    return solution, value, bound


def count_within(layers: Layers, slack: Floats, total: int, deadline: Deadline) -> int | None:
    """Count the solutions within one budget, or return None if that is too costly.

    A node's solutions, by how much of the budget they use, are a polynomial that is packed into one integer.
    """
    terms, nodes = layers.totals(slack[:, None])
    used, spare, width = (nodes[layers.owner] - terms)[:, 0], int(nodes[-1, 0]), total.bit_length() + 1
    if (spare + 1) * width > POLYNOMIAL_BITS:
        return None
    # Each coefficient has `width` bits, so none carries over. The mask drops the powers that are over the budget.
    mask, polynomials = (1 << (spare + 1) * width) - 1, [0] * len(nodes)
    for term, (node, children) in enumerate(zip(layers.owner.tolist(), layers.children_of, strict=True)):
        product = int(used[term] <= spare)
        for factor in sorted((polynomials[child] for child in children), key=int.bit_length):
            product = product * factor & mask
            if deadline.expired:
                return None
        polynomials[node] += product << int(used[term]) * width & mask
    # As in casting out nines, this remainder is the sum of the coefficients.
    return polynomials[-1] % ((1 << width) - 1)
