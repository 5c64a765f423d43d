"""The posterior over the weights, as particles that are updated by sequential Monte Carlo.

Each observation is brought in by tempering, in stages small enough to keep LEAST_EFFECTIVE_SHARE of the effective
sample size. After each stage the particles are resampled and moved, so the sample stays diverse however narrow the
posterior becomes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.bayes.likelihood import STEEP, Likelihood, Observation, Response
from regretopt.bayes.priors import (
    Default,
    Density,
    Learned,
    LogisticNormal,
    Mixture,
    Part,
    Prior,
    Scenarios,
    Uniform,
    completed,
)
from regretopt.bayes.sampling import LEAST_TURN, Coordinates, LogFunction, Particles, systematic_resample
from regretopt.bayes.search import Sample
from regretopt.deadline import NEVER, Deadline
from regretopt.errors import InputError
from regretopt.utility.polytope import Polytope
from regretopt.utility.scale import Scale

LEAST_EFFECTIVE_SHARE = 0.4
MOST_STAGES = 60
REJECTION_ROUNDS = 20
FACTOR_SCORE_STEPS = 8
FITTED_STEPS = 18
"""A fitted density is slow to evaluate, and answers narrow it less than the default one, so it takes a third of the
Metropolis steps, but at least this many.
"""


@dataclass(frozen=True)
class Posterior:
    """Weight vectors (n, d) with their probabilities, and the observations that they reflect."""

    weights: Floats
    chances: Floats
    population: _ParticleSystem | None = None
    """None for a table of scenarios, which is reweighted exactly."""
    observations: tuple[Observation, ...] = ()
    response: Response | None = None
    is_rough: bool = False
    """Whether time ran out, so that the particles may be too few or too alike to trust."""

    @classmethod
    def before_answers(
        cls,
        prior: Prior,
        polytope: Polytope,
        scale: Scale,
        size: int,
        rng: np.random.Generator,
        deadline: Deadline = NEVER,
    ) -> Posterior:
        """Draws `size` particles from the prior, truncated to the polytope."""
        if isinstance(prior, Scenarios):
            if len({len(column) for column in prior.columns.values()}) > 1:
                raise InputError("prior: the columns of scenarios differ in length")
            return cls(*Sample.even(completed(prior.columns, scale, size, rng)))
        parts = prior.parts if isinstance(prior, Mixture | Learned) else [Part(share=1, prior=prior)]
        curves = prior.curves if isinstance(prior, Learned) else {}
        coordinates = Coordinates(polytope, scale, prior != Default(), curves)
        drawn, shares = max(size, 100 + 10 * coordinates.walk.freedom), np.array([part.share for part in parts])
        particles = Particles.joined(
            [_draw_from_prior(part.prior, coordinates, scale, drawn, rng, deadline) for part in parts]
        )
        labels = np.repeat(np.arange(len(parts)), drawn)
        population = _ParticleSystem(scale, coordinates, tuple(part.prior for part in parts), particles, labels)
        population = population.resampled(shares[labels] / shares.sum() / drawn, size, rng)
        return cls(*Sample.even(population.weights), population)

    @property
    def is_table(self) -> bool:
        return self.population is None

    @property
    def sample(self) -> Sample:
        return Sample(self.weights, self.chances)

    @property
    def factor_scores(self) -> Floats | None:
        return self.population.factor_scores if self.population else None

    def with_factor_scores(self, factors: int, rng: np.random.Generator) -> Posterior:
        """Gives each particle standard normal scores on the item effects' factors. Call it before any answer."""
        size = len(self.weights)
        factor_scores = np.hstack([np.ones((size, 1)), rng.standard_normal((size, factors))])
        return replace(self, population=self.population and replace(self.population, factor_scores=factor_scores))

    def responding(self, response: Response | None) -> Posterior:
        """Sets the response model. With None, the error rate is inferred from the answers."""
        return replace(self, response=response)

    def within(self, polytope: Polytope, slack: float) -> Posterior:
        """Keeps the scenarios of a table that satisfy the polytope's constraints."""
        kept = np.all(self.weights @ polytope.rows.T <= polytope.limits + slack, axis=1)
        if not kept.any():
            raise InputError("no scenario of the prior satisfies what is known of the weights")
        return Posterior(*Sample.even(self.weights[kept]))

    def leads_to(self, observations: Sequence[Observation]) -> bool:
        """Tells whether the observations so far are a prefix of these."""
        return [seen.key for seen in self.observations] == [seen.key for seen in observations[: len(self.observations)]]

    def after(self, observation: Observation, rng: np.random.Generator, deadline: Deadline = NEVER) -> Posterior:
        """Returns the posterior after one more observation."""
        seen = (*self.observations, observation)
        before, now = Likelihood(self.observations, self.response), Likelihood(seen, self.response)
        if self.population is None:
            return replace(self, chances=_softmax(now(self.weights)), observations=seen)
        moved = self.population.tempered(before, now, rng, deadline, may_round=self.response is None)
        return replace(self, weights=moved.weights, population=moved, observations=seen, is_rough=deadline.expired)

    def reweighted(self, observations: Sequence[Observation]) -> Posterior:
        """Applies the remaining observations by importance weights alone, for when there is no time to move."""
        if len(observations) == len(self.observations):
            return self
        weights = self.population.joint(self.weights) if self.population else self.weights
        before, now = (Likelihood(seen, self.response)(weights) for seen in (self.observations, observations))
        chances = _softmax(now if self.is_table else now - before)
        return replace(self, chances=chances, observations=tuple(observations), is_rough=not self.is_table)


def posterior_after(
    start: Posterior, observations: Sequence[Observation], seed: int, deadline: Deadline = NEVER
) -> Posterior:
    """Applies the observations that `start` lacks, until the deadline.

    Each has its own seed, so the result does not depend on where the work was resumed.
    """
    for at in range(len(start.observations), len(observations)):
        if deadline.expired:
            break
        start = start.after(observations[at], np.random.default_rng([seed, 1, at]), deadline)
    return start


@dataclass(frozen=True)
class _ParticleSystem:
    """Particles that can be moved, each labelled with the part of the prior that it came from."""

    scale: Scale
    coordinates: Coordinates
    parts: tuple[Density, ...]
    particles: Particles
    labels: Ints
    factor_scores: Floats | None = None
    """(n, 1 + factors), if there are item effects. Likelihoods then take them as further weights."""

    def joint(self, weights: Floats) -> Floats:
        return weights if self.factor_scores is None else np.vstack([weights.T, self.factor_scores.T]).T

    @cached_property
    def weights(self) -> Floats:
        return self.coordinates.weights(self.particles)

    @cached_property
    def _densities(self) -> list[LogFunction]:
        return [_density(part, self.scale) for part in self.parts]

    @property
    def _steps(self) -> int:
        steps = self.coordinates.steps
        return min(steps, max(steps // 3, FITTED_STEPS)) if isinstance(self.parts[0], LogisticNormal) else steps

    @cached_property
    def _prior_is_flat(self) -> bool:
        return self.parts == (Default(),) and self.coordinates.walk.polytope.dimension == len(self.scale.criteria)

    def log_prior(self, weights: Floats) -> Floats:
        densities = np.array([density(weights) for density in self._densities])
        return densities[self.labels, np.arange(len(weights))] + self.coordinates.log_volume(weights)

    def moved(
        self,
        log_likelihood: LogFunction,
        steps: int,
        rng: np.random.Generator,
        deadline: Deadline,
        may_round: bool = False,
    ) -> _ParticleSystem:
        """Applies Metropolis steps that leave the prior times this likelihood invariant.

        `may_round` says that single precision is enough for the likelihood, as when it only counts wrong answers.
        """

        def target(weights: Floats) -> Floats:
            logs = log_likelihood(self.joint(weights))
            return logs if self._prior_is_flat else logs + self.log_prior(weights)

        may_round &= self._prior_is_flat
        moved = replace(self, particles=self.coordinates.move(self.particles, target, steps, rng, deadline, may_round))
        if self.factor_scores is None or self.factor_scores.shape[1] == 1:
            return moved
        return replace(moved, factor_scores=_move_factor_scores(moved.weights, self.factor_scores, log_likelihood, rng))

    def tempered(
        self,
        before: LogFunction,
        now: LogFunction,
        rng: np.random.Generator,
        deadline: Deadline,
        may_round: bool = False,
    ) -> _ParticleSystem:
        """Moves the particles by stages from the prior times `before` to the prior times `now`."""
        population, exponent = self, 0.0

        def between(weights: Floats) -> Floats:
            return now(weights) if exponent == 1 else exponent * now(weights) + (1 - exponent) * before(weights)

        for remaining in reversed(range(MOST_STAGES)):
            change = now(weights := population.joint(population.weights)) - before(weights)
            step = _largest_step(change, 1 - exponent) if remaining and not deadline.expired else 1 - exponent
            exponent = 1.0 if step == 1 - exponent else exponent + step
            population = population.resampled(_softmax(step * change), len(weights), rng)
            population = population.moved(between, self._steps, rng, deadline, may_round)
            if exponent == 1:
                break
        return population

    def resampled(self, chances: Floats, size: int, rng: np.random.Generator) -> _ParticleSystem:
        taken = rng.permutation(systematic_resample(chances, size, rng))
        factor_scores = None if self.factor_scores is None else self.factor_scores[taken]
        return replace(
            self, particles=self.particles.taken(taken), labels=self.labels[taken], factor_scores=factor_scores
        )


def _density(prior: Density, scale: Scale) -> LogFunction:
    return prior.on(scale) if isinstance(prior, LogisticNormal) else partial(prior.log_density, scale=scale)


def _move_factor_scores(
    weights: Floats, factor_scores: Floats, log_likelihood: LogFunction, rng: np.random.Generator
) -> Floats:
    """Applies preconditioned Crank-Nicolson steps to the factor scores, of which the first stays 1."""
    joint, first = np.hstack([weights, factor_scores]), weights.shape[1] + 1
    logs, normals = log_likelihood(joint), factor_scores[:, 1:]
    for _ in range(FACTOR_SCORE_STEPS):
        step = rng.uniform(LEAST_TURN, 1, (len(joint), 1)) ** 2
        joint[:, first:] = np.sqrt(1 - step**2) * normals + step * rng.standard_normal(normals.shape)
        accepted = (proposed := log_likelihood(joint)) > logs - rng.standard_exponential(len(joint))
        normals, logs = np.where(accepted[:, None], joint[:, first:], normals), np.where(accepted, proposed, logs)
    return np.hstack([factor_scores[:, :1], normals])


def _softmax(logarithms: Floats) -> Floats:
    odds = np.exp(logarithms - logarithms.max())
    return odds / odds.sum()


def _largest_step(change: Floats, most: float) -> float:
    """Finds a rise in the tempering exponent that keeps enough of the effective sample size."""
    step = most
    while step > 1 / STEEP and 1 / np.square(_softmax(step * change)).sum() < LEAST_EFFECTIVE_SHARE * len(change):
        step *= 0.7
    return step


def _draw_from_prior(
    prior: Density, coordinates: Coordinates, scale: Scale, size: int, rng: np.random.Generator, deadline: Deadline
) -> Particles:
    """Draws particles from a prior: directly if possible, and otherwise by tempering from the default prior."""
    density = _density(prior, scale)
    if (
        isinstance(prior, LogisticNormal)
        and (direct := _fitted_points(prior, coordinates, scale, size, rng)) is not None
    ):
        return coordinates.with_fresh_profiles(direct, rng)
    base, points = Default(), _default_points(coordinates, size, rng)
    particles = coordinates.with_fresh_profiles(points.drawn, rng)
    population = _ParticleSystem(scale, coordinates, (base,), particles, np.zeros(size, int))
    if points.steps_needed:
        population = population.moved(lambda w: np.zeros(len(w)), points.steps_needed, rng, deadline)
    if prior == base or (prior == Uniform() and not scale.inner_parts.any()):
        return population.particles
    flat = replace(population, parts=(Uniform(),))
    return flat.tempered(_density(base, scale), density, rng, deadline).particles


def _by_rejection(draw: Callable[[], Floats | None], polytope: Polytope, size: int) -> Floats:
    """Draws up to `size` points inside the polytope. There are fewer if too many are rejected or `draw` gives None."""
    kept = np.empty((polytope.dimension, 0))
    for _ in range(REJECTION_ROUNDS):
        if (drawn := draw()) is None:
            break
        kept = np.hstack([kept, drawn[:, polytope.contains(drawn.T)]])
        if kept.shape[1] >= size:
            break
    return kept[:, :size]


def _fitted_points(
    prior: LogisticNormal, coordinates: Coordinates, scale: Scale, size: int, rng: np.random.Generator
) -> Floats | None:
    """Draws from a fitted prior by rejection. Returns None if too few draws fall inside the polytope."""

    def draw() -> Floats | None:
        weights = prior.draws(scale, size, rng)
        return None if weights is None else coordinates.places_of(weights)

    kept = _by_rejection(draw, coordinates.walk.polytope, size)
    return kept if kept.shape[1] == size else None


class _StartingPoints(NamedTuple):
    drawn: Floats
    steps_needed: int


def _default_points(coordinates: Coordinates, size: int, rng: np.random.Generator) -> _StartingPoints:
    """Draws from the default prior by rejection, or failing that returns starting points for a long random walk."""
    walk = coordinates.walk
    kept = _by_rejection(partial(coordinates.default_places, size, rng), walk.polytope, size)
    if kept.shape[1] == size:
        return _StartingPoints(kept, 0)
    if kept.shape[1] > 50 + 5 * walk.freedom:
        return _StartingPoints(kept.take(rng.integers(kept.shape[1], size=size), 1), 2 * coordinates.steps)
    return _StartingPoints(
        walk.corners.T @ rng.dirichlet(np.full(len(walk.corners), 0.5), size).T, 8 * coordinates.steps
    )
