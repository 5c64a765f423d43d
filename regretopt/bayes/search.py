"""The expected utility of sets of options, and searches for a good set.

With noiseless answers, EUS is the sum of the column maxima of some rows of a utility matrix (options, scenarios) whose
columns are scaled by their probabilities. That sum is submodular: an option's gain only falls as the set grows. So old
gains bound new ones, which lazy greedy and branch and bound both use.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.bayes.likelihood import Response
from regretopt.deadline import NEVER, Deadline
from regretopt.errors import one_of
from regretopt.search import Pool, iterate
from regretopt.spaces.base import Point, best_rows, distinct, stack
from regretopt.tolerances import CLOSED_EUS

BLOCK_CELLS = 60_000
"""Gains are summed in blocks that stay in the processor's cache."""
STARTS = ("greedy", "sampled", "random")
SCOUTED_SCENARIOS = 300
FEWEST_SOLVED = 4
"""With no more scenarios solved than this, the pool's shortfall for the others is not estimated."""
MATRIX_CELLS = 30_000_000


class Sample(NamedTuple):
    """G scenarios of the weights, with their probabilities."""

    weights: Floats
    """(G, d)"""
    chances: Floats
    """(G,), summing to 1"""

    @classmethod
    def even(cls, weights: Floats) -> Sample:
        """Makes a sample of equally likely scenarios."""
        return cls(weights, np.full(len(weights), 1 / len(weights)))

    @property
    def mean(self) -> Floats:
        return self.chances @ self.weights

    @property
    def joint(self) -> Sample:
        """The sample with any other parameters of a person, such as factor scores, as further weights."""
        return self

    def described(self, features: Floats) -> Floats:
        """Returns the features that the weights of `joint` multiply."""
        return features

    def first(self, size: int) -> Sample:
        """Returns the `size` likeliest scenarios, or the first ones if all are equally likely."""
        kept = np.argsort(-self.chances, kind="stable")[:size]
        return Sample(self.weights[kept], self.chances[kept] / self.chances[kept].sum())

    def utilities(self, features: Floats) -> Floats:
        """Returns utilities (options, G), with each scenario's column multiplied by its probability."""
        return features @ (self.weights * self.chances[:, None]).T


def selection_utilities(sample: Sample, members: Floats, response: Response) -> Floats:
    """Returns, for each scenario, the expected utility of the option picked from the members (k, d)."""
    utilities = sample.weights @ members.T
    return (response.probabilities(utilities) * utilities).sum(axis=1)


def eus(sample: Sample, members: Floats, response: Response) -> float:
    """Returns the expected utility of the option picked from the members."""
    return float(sample.chances @ selection_utilities(sample, members, response))


def answer_weights(sample: Sample, members: Floats, response: Response) -> Floats:
    """Returns, for each possible answer, its probability times the posterior mean of the weights."""
    joint = response.probabilities(sample.weights @ members.T) * sample.chances[:, None]
    return joint[:, joint.any(axis=0)].T @ sample.weights


def gains(utilities: Floats, rows: Ints, top: Floats) -> Floats:
    """Returns what each of `rows` would add to a set whose best utilities are `top`."""
    step, sums = max(BLOCK_CELLS // len(top), 1), np.empty(len(rows))
    for at in range(0, len(rows), step):
        block = utilities.take(rows[at : at + step], axis=0)
        sums[at : at + step] = np.einsum("rg->r", np.maximum(block, top, out=block))  # quicker than `sum`
    return sums - np.einsum("rg->r", np.ascontiguousarray(top[None]))


def lazy_greedy(utilities: Floats, k: int, start: Sequence[int] = ()) -> list[int]:
    """Chooses up to k rows by their gains, stopping early if none gains."""
    chosen = list(start) or [int(utilities.sum(axis=1).argmax())]
    top, stale = utilities[chosen].max(axis=0), np.full(len(utilities), np.inf)
    while len(chosen) < k:
        fresh = np.zeros(len(utilities), bool)
        while not fresh[best := int(stale.argmax())]:
            due = np.flatnonzero(~fresh)
            if stale[best] < np.inf and len(due) > 16:
                due = due[np.argpartition(-stale[due], 16)[:16]]
            stale[due], fresh[due] = gains(utilities, due, top), True
        if stale[best] <= CLOSED_EUS:
            break
        chosen.append(best)
        top = np.maximum(top, utilities[best])
    return chosen


def submodular_bound(utilities: Floats, chosen: Sequence[int], k: int) -> float:
    """Bounds the value of any k rows by that of all rows, and by that of `chosen` plus the k largest gains."""
    top = utilities[list(chosen)].max(axis=0)
    largest = np.sort(gains(utilities, np.arange(len(utilities)), top))[-k:]
    return float(min(utilities.max(axis=0).sum(), top.sum() + largest.sum()))


class BranchAndBound:
    """Finds the best `size` rows, if they beat `to_beat`. Each chosen row also pays its non-negative cost.

    `effort` limits how many matrix entries are read, which unlike a deadline is repeatable.
    """

    def __init__(
        self, utilities: Floats, costs: Floats, size: int, to_beat: float, deadline: Deadline, effort: float = np.inf
    ) -> None:
        self._effort = effort
        self._utilities, self._costs, self._deadline = utilities, costs, deadline
        self.chosen: list[int] | None = None
        self.value = to_beat
        self._open = -np.inf
        self._branch([], utilities.min(axis=0), 0.0, np.arange(len(utilities)), size)
        self.bound = max(self.value, self._open)

    def _branch(self, chosen: list[int], top: Floats, paid: float, rows: Ints, left: int) -> None:
        if len(rows) < left:
            return
        value = top.sum() - paid
        net = gains(self._utilities, rows, top) - self._costs[rows]
        self._effort -= len(rows) * len(top)
        order = np.argsort(-net, kind="stable")
        rows, net = rows[order], net[order]
        if left == 1:
            if value + net[0] > self.value + CLOSED_EUS:
                self.chosen, self.value = [*chosen, int(rows[0])], float(value + net[0])
            return
        useful = value + net[: left - 1].sum() + net > self.value
        rows, net = rows[useful], net[useful]
        for at in range(len(rows) - left + 1):
            bound = value + net[at : at + left].sum()
            # Gains overlap most among the first choices; there, having every remaining row is the tighter bound.
            if not chosen and at % 8 == 0:
                bound = min(bound, self._utilities[rows[at:]].max(axis=0).sum())
            if bound <= self.value + CLOSED_EUS:
                return
            if self._effort < 0 or self._deadline.expired:
                self._open = max(
                    self._open, min(bound, np.maximum(self._utilities[rows[at:]].max(axis=0), top).sum() - paid)
                )
                return
            later = at + 1 + np.flatnonzero(value + net[at : at + left - 1].sum() + net[at + 1 :] > self.value)
            row = int(rows[at])
            self._branch(
                [*chosen, row], np.maximum(top, self._utilities[row]), paid + self._costs[row], rows[later], left - 1
            )


@dataclass(frozen=True)
class BayesSearch:
    """Heuristic searches for a set with a high EUS or EPU, over a pool of options that grows as needed."""

    pool: Pool
    sample: Sample
    response: Response = field(default_factory=Response)
    deadline: Deadline = NEVER
    prove: bool = True
    """Whether each step must be optimal on an unlisted space, or only good."""

    @property
    def cut_short(self) -> bool:
        return self.pool.space.cut_short(self.deadline)

    def optima(self, weights: Floats) -> list[Point]:
        """Returns the best option for each weight vector."""
        space = self.pool.space
        if not self.pool.complete:
            self.pool.add(
                space.best(weights, self.deadline).points if self.prove else space.propose(weights, self.deadline)
            )
        return [self.pool.point(row) for row in best_rows(self.pool.features, weights).tolist()]

    def scout(self) -> Floats | None:
        """Adds to an incomplete pool the best options for the mean weights and for some scenarios.

        Where only the first few scenarios could be solved, returns what each would have missed without its own solve.
        That is a sample of what the pool lacks for the others. Returns None if time ran out before there was one.
        """
        if self.pool.complete:
            return np.empty(0)
        weights = np.vstack([self.sample.mean, self.sample.first(SCOUTED_SCENARIOS).weights])
        known, found = self.pool.features, self.pool.space.propose(weights, self.deadline)
        self.pool.add(found)
        if len(found) <= min(FEWEST_SOLVED, len(weights) - 1) and self.cut_short:
            return None
        if not 1 < len(found) < len(weights):
            return np.empty(0)
        utilities = weights[: len(found)] @ np.vstack([stack(found), known]).T
        own = utilities.diagonal().copy()
        np.fill_diagonal(utilities, -np.inf)
        return np.maximum(own - utilities.max(axis=1), 0.0)[1:]

    def candidates(self, most_cells: int = MATRIX_CELLS) -> tuple[np.ndarray, Floats]:
        """Returns pool indices and their utility matrix. If that is too large, it keeps scenarios' best options."""
        features, rows = self.pool.features, np.arange(len(self.pool.features))
        if len(rows) * len(self.sample.chances) > most_cells:
            winners, wins = np.unique(
                best_rows(features, self.sample.weights[: max(MATRIX_CELLS // len(rows), 200)]), return_counts=True
            )
            favourites = winners[np.argsort(-wins, kind="stable")[: max(most_cells // len(self.sample.chances), 50)]]
            rows = np.union1d(favourites, best_rows(features, self.sample.mean[None]))
        return rows, self.sample.utilities(features[rows])

    def eus(self, members: list[Point]) -> float:
        return eus(self.sample, stack(members), self.response)

    def epu(self, members: list[Point]) -> float:
        """Returns the expected posterior utility. It is attained by real options, and exact unless time runs out."""
        self.pool.add(members)
        weights = answer_weights(self.sample, stack(members), self.response)
        return float((weights * stack(self.optima(weights))).sum())

    def transform(self, members: list[Point]) -> list[Point]:
        """Applies the operator T: replaces each member by the best option for those who would choose it."""
        self.pool.add(members)
        return distinct(self.optima(answer_weights(self.sample, stack(members), self.response)))

    def greedy(self, k: int) -> list[Point]:
        """Builds a set greedily for noiseless answers, and returns its best prefix under the response model."""
        self.scout()
        rows, utilities = self.candidates()
        members = [self.pool.point(rows[at]) for at in lazy_greedy(utilities, k)]
        return max((members[:size] for size in range(len(members), 0, -1)), key=self.eus)

    def starting_set(self, k: int, start: str, rng: np.random.Generator) -> list[Point]:
        match one_of("start", start, STARTS):
            case "greedy":
                return self.greedy(k)
            case "random":
                return self.pool.space.sample(k, rng, self.deadline)
        drawn = rng.choice(len(self.sample.chances), 4 * k, p=self.sample.chances)
        return distinct(self.optima(self.sample.weights[drawn]))[:k]

    def query_iteration(self, start: list[Point], objective: str = "eus") -> list[Point]:
        """Applies T until the objective stops improving."""
        score = self.epu if objective == "epu" else self.eus
        return iterate(start, self.transform, lambda members: -score(members), self.deadline)
