"""What the belief expects of each option: how much it loses, and its chance of being the best."""

from functools import cached_property

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.bayes.search import SCOUTED_SCENARIOS
from regretopt.bayes.value import Sample
from regretopt.search.pool import Pool
from regretopt.spaces.base import Capability, Point, best_rows, stack
from regretopt.spaces.dominance import undominated
from regretopt.utility.scale import Scale

PROBABLE = 0.93
"""The claim is nine in ten. The belief is a sample under a prior that nobody fits exactly, so it needs a margin."""
MOST_JUDGED = 10_000
CONTENDERS = 40
MISFIT = 0.04
"""The standard deviation by which a real person's values stray from the nearest curve, as a share of a criterion's
weight and where two options are as far apart on it as can be. It is set by `benchmarks/people.py calibration`."""


class Estimates:
    """In inner units."""

    def __init__(self, pool: Pool, sample: Sample, scale: Scale, shortfalls: Floats | None) -> None:
        """`shortfalls` are from `BayesSearch.scout`."""
        self._pool, self._scale, self._features = pool, scale, sample.described(pool.features)
        self._described, self._mean = sample.described, sample.joint.mean
        is_small = pool.complete and len(pool.features) < MOST_JUDGED
        self.sample = sample if is_small else sample.first(SCOUTED_SCENARIOS)
        """The scenarios whose best option is known."""
        self._joint = sample.joint if is_small else sample.joint.first(SCOUTED_SCENARIOS)
        self.winners: Ints = best_rows(self._features, self._joint.weights)
        self._ideal = np.einsum("gd,gd->g", self._features[self.winners], self._joint.weights)
        self._best_known = float(self._joint.chances @ self._ideal)
        self.is_thin = shortfalls is None
        """Whether too few solves finished to tell what the pool lacks. Losses are then bounds for each scenario."""
        if shortfalls is None:
            ceilings = np.minimum(
                pool.space.ceiling(self._joint.weights), pool.space.extent.ceiling(self._joint.weights)
            )
            self._ideal = np.maximum(self._ideal, ceilings)
        elif solved := len(shortfalls):
            self._ideal[solved:] += np.resize(shortfalls, len(self._ideal) - solved)
        self.expected: Floats = self._features @ self._mean
        """Each option of the pool's utility."""

    def utility(self, point: Point) -> float:
        return float(self._described(point.features[None])[0] @ self._mean)

    def losses(self, members: list[Point]) -> Floats:
        """For each scenario, with its favourite of the members."""
        return np.maximum(self._ideal - (self._described(stack(members)) @ self._joint.weights.T).max(axis=0), 0.0)

    def expected_loss(self, members: list[Point], at_most: float = np.inf) -> float:
        return float(self.sample.chances @ np.minimum(self.losses(members), at_most))

    @property
    def loss_within_pool(self) -> float:
        """The least expected loss against the pool's own options: all that questions about them could gain."""
        return self._best_known - float((self._features @ (self._joint.chances @ self._joint.weights)).max())

    def probable_loss(self, point: Point) -> float:
        """Nine in ten lose no more. No person is exactly in the model, so near rivals may win by chance."""
        weights, chances = self.sample
        rows = np.argsort(-self.expected)[:CONTENDERS]
        rivals, ahead = self._pool.features[rows], self._features[rows] - self._described(point.features[None])
        totals, apart = weights @ self._scale.shares.T, self._scale.distances(rivals, point.features)
        strays = np.abs(totals) * np.random.default_rng(0).standard_normal(totals.shape)
        signs = np.sign(np.add.reduceat(rivals - point.features, self._scale.starts, axis=1))
        leads = ahead @ self._joint.weights.T + MISFIT * (signs * np.sqrt(apart)) @ strays.T
        losses = np.maximum(self.losses([point]), leads.max(axis=0))
        return float(np.quantile(losses, PROBABLE, weights=chances, method="inverted_cdf"))

    @cached_property
    def chances(self) -> Floats:
        """Of each option of the pool being the best."""
        return np.bincount(self.winners, self.sample.chances, len(self._features)).astype(float)

    def chance(self, point: Point) -> float:
        return float(self.chances[(self._features == self._described(point.features[None])).all(axis=1)].sum())

    @cached_property
    def spread(self) -> float:
        """How much the choice matters: from the best option to the worst that nothing dominates."""
        weights, chances = self._joint.first(100)
        features = self._features[:: len(self._features) // 2_000 + 1]
        if not (self._pool.complete or self._pool.space.can(Capability.BATCHES)):
            # A solver's first feasible plan may be absurd, and would make any loss look slight.
            features = features[undominated(features, *self._pool.signs)]
        return float(chances @ np.ptp(features @ weights.T, axis=0))

    def contenders(self, size: int) -> Ints:
        """Options of the pool, those likeliest to be the best first."""
        return np.lexsort((-self.expected, -self.chances))[:size]
