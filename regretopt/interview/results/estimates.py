"""Estimates from the posterior how good options are."""

from __future__ import annotations

import math
from functools import cached_property, lru_cache

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.bayes.search import SCOUTED_SCENARIOS, Sample
from regretopt.search import Pool
from regretopt.spaces.base import Capability, Point, best_rows, stack
from regretopt.spaces.dominance import undominated
from regretopt.tolerances import TINY
from regretopt.utility.scale import Scale

PROBABLE_QUANTILE = 0.93
"""The probable loss is claimed for nine people in ten. The margin allows for sampling error and an imperfect prior."""
MOST_FULLY_SCORED = 10_000
"""A complete pool with fewer options is scored under every scenario."""
CLOSEST_RIVALS = 40
LIKELIEST_RIVALS = 60
"""The model's errors are drawn for the options with the best expected utility, and for those most often the best."""
MISFIT = 0.04
"""The standard deviation by which a real person's values stray from the nearest curve, as a share of a criterion's
weight and where two options are as far apart on it as can be. It is set by `benchmarks/people.py calibration`."""
INTERACTION = 0.3
"""The standard deviation of the interaction between two criteria, as a share of the geometric mean of their weights.
It was set on the even-numbered people who rated computers in `benchmarks/people.py real`."""


class Estimates:
    """Expected utilities, losses and chances of being best over a posterior sample, in normalised units."""

    def __init__(self, pool: Pool, sample: Sample, scale: Scale, shortfalls: Floats | None) -> None:
        """`shortfalls`, from `BayesSearch.scout`, is how far the pool's best fell short in some solved scenarios."""
        self._pool, self._scale, self._features = pool, scale, sample.described(pool.features)
        self._described, self._mean = sample.described, sample.joint.mean
        is_small = pool.complete and len(pool.features) < MOST_FULLY_SCORED
        self.sample = sample if is_small else sample.first(SCOUTED_SCENARIOS)
        """The scenarios whose best option is known."""
        self._joint = sample.joint if is_small else sample.joint.first(SCOUTED_SCENARIOS)
        # Estimates need only single precision, as long as it is spent on the differences between options.
        self._single_weights = self._joint.weights.astype(np.float32)
        self.expected: Floats = self._features @ self._mean
        """The expected utility of each option of the pool."""
        differences = self._features - self._features[self.expected.argmax()]
        self.winners: Ints = best_rows(differences.astype(np.float32), self._single_weights)
        self._ideal = np.einsum("gd,gd->g", self._features[self.winners], self._joint.weights)
        self._best_known = float(self._joint.chances @ self._ideal)
        self.is_undersampled = shortfalls is None
        """Whether too few solves finished to estimate what the pool lacks. Each scenario's loss is then a bound."""
        if shortfalls is None:
            ceilings = np.minimum(
                pool.space.ceiling(self._joint.weights), pool.space.extent.ceiling(self._joint.weights)
            )
            self._ideal = np.maximum(self._ideal, ceilings)
        elif solved := len(shortfalls):
            self._ideal[solved:] += np.resize(shortfalls, len(self._ideal) - solved)

    def utility(self, point: Point) -> float:
        """Returns an option's expected utility."""
        return float(self._described(point.features[None])[0] @ self._mean)

    def losses(self, members: list[Point]) -> Floats:
        """Returns, for each scenario, how far the best of the members falls short of the best option."""
        return np.maximum(self._ideal - (self._described(stack(members)) @ self._joint.weights.T).max(axis=0), 0.0)

    def expected_loss(self, members: list[Point], at_most: float = np.inf) -> float:
        """Returns the mean of `losses`, each capped at `at_most`."""
        return float(self.sample.chances @ np.minimum(self.losses(members), at_most))

    @property
    def loss_within_pool(self) -> float:
        """The least expected loss against the pool's own options: the most that questions about them could gain."""
        return self._best_known - float((self._features @ (self._joint.chances @ self._joint.weights)).max())

    def probable_loss(self, point: Point) -> float:
        """Returns a loss that nine people in ten do not exceed, allowing for errors in the utility model."""
        rows = np.union1d(self._leaders(CLOSEST_RIVALS), self.contenders(LIKELIEST_RIVALS))
        leads = (self._features[rows] - self._described(point.features[None])).astype(
            np.float32
        ) @ self._single_weights.T
        leads += _model_errors(self._pool.features[rows], point.features, self.sample, self._scale)
        losses = np.maximum(self.losses([point]), leads.max(axis=0))
        return float(np.quantile(losses, PROBABLE_QUANTILE, weights=self.sample.chances, method="inverted_cdf"))

    @cached_property
    def chances(self) -> Floats:
        """The probability that each option of the pool is the best."""
        return np.bincount(self.winners, self.sample.chances, len(self._features)).astype(float)

    def chance(self, point: Point) -> float:
        """Returns the probability that this option, or one with equal features, is the best."""
        return float(self.chances[(self._features == self._described(point.features[None])).all(axis=1)].sum())

    @cached_property
    def spread(self) -> float:
        """The expected range of utility, from the best option to the worst undominated one."""
        weights, chances = self._joint.first(100)
        features = self._features[:: len(self._features) // 2_000 + 1]
        if not (self._pool.complete or self._pool.space.can(Capability.BATCHES)):
            # A solver's first feasible plan may be absurd, and would make any loss look slight.
            features = features[undominated(features, *self._pool.signs)]
        return float(chances @ np.ptp(features @ weights.T, axis=0))

    def contenders(self, size: int) -> Ints:
        """Returns the indices of the pool's options that are likeliest to be the best, in that order."""
        rows = np.union1d(self.winners, self._leaders(size))
        return rows[np.lexsort((-self.expected[rows], -self.chances[rows]))[:size]]

    def _leaders(self, size: int) -> Ints:
        """Returns the indices of the options with the best expected utility, in that order, without sorting all."""
        place = max(len(self.expected) - max(size, 1), 0)
        rows = np.flatnonzero(self.expected >= np.partition(self.expected, place)[place])
        return rows[np.argsort(-self.expected[rows], kind="stable")[:size]]


def _model_errors(rivals: Floats, features: Floats, sample: Sample, scale: Scale) -> Floats:
    """Draws, for each rival and scenario, the part of its lead over an option that the utility model misses.

    A person's curves stray from the model's, and their criteria interact. Both errors vanish as a rival nears the
    option, and are shared by rivals that differ from it in the same way.
    """
    totals = np.abs(sample.weights @ scale.shares.T)
    signs = np.where(np.add.reduceat(rivals - features, scale.starts, axis=1) < 0, -1.0, 1.0)
    misfits = MISFIT * signs * np.sqrt(scale.distances(rivals, features))
    changes = signs * _value_changes(rivals - features, sample, scale) * np.sqrt(sample.chances @ totals)
    loadings = np.hstack([misfits, INTERACTION * interaction_loadings(changes)])
    normals = _fixed_normals(loadings.shape[1], len(totals)).copy()
    normals[: totals.shape[1]] *= totals.T
    return loadings.astype(np.float32) @ normals


@lru_cache(maxsize=4)
def _fixed_normals(rows: int, columns: int) -> Floats:
    """Returns the same standard Gaussians every time, so that an estimate can be repeated."""
    return np.random.default_rng(0).standard_normal((rows, columns), np.float32)


def _value_changes(differences: Floats, sample: Sample, scale: Scale) -> Floats:
    """Returns the root mean square change in each criterion's value, per unit of its weight: (rivals, criteria)."""
    weights, chances = sample.first(100)
    squares = np.column_stack([np.square(differences[:, own] @ weights[:, own].T) @ chances for own in scale.slices])
    return np.sqrt(squares / np.maximum(chances @ np.square(weights @ scale.shares.T), TINY))


def interaction_loadings(changes: Floats) -> Floats:
    """Returns a matrix that turns standard Gaussians into the interactions of each row x of `changes`.

    Those are the second-order terms of a multilinear utility: the sum over c < d of z_cd x_c x_d, with standard normal
    z. Where the pairs outnumber the rows, a root of the sums' covariance saves listing them.
    """
    if math.comb(changes.shape[1], 2) <= len(changes):
        first, second = np.triu_indices(changes.shape[1], 1)
        return changes[:, first] * changes[:, second]
    squares = np.square(changes)
    variances, axes = np.linalg.eigh((np.square(changes @ changes.T) - squares @ squares.T) / 2)
    # The symmetric root does not depend on which eigenvectors are returned, so rounding cannot change the draws.
    return (axes * np.sqrt(np.maximum(variances, 0.0))) @ axes.T


def fingerprint(features: Floats) -> bytes:
    """Returns a key that is equal for options that no weights can tell apart."""
    return (features.round(10) + 0.0).tobytes()
