"""The state that Bayesian searches share, and the heuristic ways to find a set."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from regretopt.arrays import Floats
from regretopt.bayes import selection, value
from regretopt.bayes.responses import Response
from regretopt.bayes.value import Sample
from regretopt.deadline import NEVER, Deadline
from regretopt.errors import one_of
from regretopt.search.iteration import iterate
from regretopt.search.pool import Pool
from regretopt.spaces.base import Point, best_rows, distinct, stack

STARTS = ("greedy", "sampled", "random")
SCOUTED_SCENARIOS = 300
FEWEST_SOLVED = 4
"""Fewer scenarios with a solve of their own say nothing about the rest."""
MATRIX_CELLS = 30_000_000


@dataclass(frozen=True)
class BayesSearch:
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
        space = self.pool.space
        if not self.pool.complete:
            self.pool.add(
                space.best(weights, self.deadline).points if self.prove else space.propose(weights, self.deadline)
            )
        return [self.pool.point(row) for row in best_rows(self.pool.features, weights).tolist()]

    def scout(self) -> Floats | None:
        """Stocks an unlisted space's pool with the best options for the mean and for some scenarios.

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
        """Pool indices and their utility matrix. If that would be too large, only the scenarios' own favourites."""
        features, rows = self.pool.features, np.arange(len(self.pool.features))
        if len(rows) * len(self.sample.chances) > most_cells:
            winners, wins = np.unique(
                best_rows(features, self.sample.weights[: max(MATRIX_CELLS // len(rows), 200)]), return_counts=True
            )
            favourites = winners[np.argsort(-wins, kind="stable")[: max(most_cells // len(self.sample.chances), 50)]]
            rows = np.union1d(favourites, best_rows(features, self.sample.mean[None]))
        return rows, self.sample.utilities(features[rows])

    def eus(self, members: list[Point]) -> float:
        return value.eus(self.sample, stack(members), self.response)

    def epu(self, members: list[Point]) -> float:
        """Attained by real options, and exact unless time runs out."""
        self.pool.add(members)
        weights = value.answer_weights(self.sample, stack(members), self.response)
        return float((weights * stack(self.optima(weights))).sum())

    def transform(self, members: list[Point]) -> list[Point]:
        """The operator T."""
        self.pool.add(members)
        return distinct(self.optima(value.answer_weights(self.sample, stack(members), self.response)))

    def greedy(self, k: int) -> list[Point]:
        """Greedy for noiseless responses, which also suits the others. With noise, a shorter set may be better."""
        self.scout()
        rows, utilities = self.candidates()
        members = [self.pool.point(rows[at]) for at in selection.lazy_greedy(utilities, k)]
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
        score = self.epu if objective == "epu" else self.eus
        return iterate(start, self.transform, lambda members: -score(members), self.deadline)
