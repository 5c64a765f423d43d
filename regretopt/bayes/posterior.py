"""The belief: weighted particles, kept diverse by sequential Monte Carlo.

New evidence is let in by degrees, each small enough to leave half of the effective sample. After each
degree the particles are resampled and moved, so the belief does not collapse however much it narrows.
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
MOST_DEGREES = 60
REJECTION_ROUNDS = 20
LEANING_STEPS = 8
FITTED_STEPS = 18
"""A fitted density is dear, and answers narrow it less than they do the default one, so it takes a third of the steps,
or this many."""


@dataclass(frozen=True)
class _Population:
    """Particles that can be moved, each with the part of the prior that it came from."""

    scale: Scale
    coordinates: Coordinates
    parts: tuple[Density, ...]
    particles: Particles
    labels: Ints
    factor_scores: Floats | None = None
    """(n, 1 + factors), where options have appeal. Likelihoods then take them as further weights."""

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

    def log_prior(self, weights: Floats) -> Floats:
        if self.parts == (Default(),) and self.coordinates.walk.polytope.dimension == len(self.scale.criteria):
            return np.zeros(len(weights))
        densities = np.array([density(weights) for density in self._densities])
        return densities[self.labels, np.arange(len(weights))] + self.coordinates.log_volume(weights)

    def moved(
        self, log_likelihood: LogFunction, steps: int, rng: np.random.Generator, deadline: Deadline
    ) -> _Population:
        def target(weights: Floats) -> Floats:
            return self.log_prior(weights) + log_likelihood(self.joint(weights))

        moved = replace(self, particles=self.coordinates.move(self.particles, target, steps, rng, deadline))
        if self.factor_scores is None or self.factor_scores.shape[1] == 1:
            return moved
        return replace(moved, factor_scores=_turned(moved.weights, self.factor_scores, log_likelihood, rng))

    def tempered(
        self, before: LogFunction, now: LogFunction, rng: np.random.Generator, deadline: Deadline
    ) -> _Population:
        """From prior times `before` to prior times `now`."""
        population, degree = self, 0.0

        def between(weights: Floats) -> Floats:
            return now(weights) if degree == 1 else degree * now(weights) + (1 - degree) * before(weights)

        for remaining in reversed(range(MOST_DEGREES)):
            change = now(weights := population.joint(population.weights)) - before(weights)
            step = _largest_step(change, 1 - degree) if remaining and not deadline.expired else 1 - degree
            degree = 1.0 if step == 1 - degree else degree + step
            population = population.resampled(_normalised(step * change), len(weights), rng)
            population = population.moved(between, self._steps, rng, deadline)
            if degree == 1:
                break
        return population

    def resampled(self, chances: Floats, size: int, rng: np.random.Generator) -> _Population:
        taken = rng.permutation(systematic_resample(chances, size, rng))
        factor_scores = None if self.factor_scores is None else self.factor_scores[taken]
        return replace(
            self, particles=self.particles.taken(taken), labels=self.labels[taken], factor_scores=factor_scores
        )


def _density(prior: Density, scale: Scale) -> LogFunction:
    return prior.on(scale) if isinstance(prior, LogisticNormal) else partial(prior.log_density, scale=scale)


def _turned(weights: Floats, factor_scores: Floats, log_likelihood: LogFunction, rng: np.random.Generator) -> Floats:
    """Crank-Nicolson steps on the leanings, of which the first stays 1."""
    joint, first = np.hstack([weights, factor_scores]), weights.shape[1] + 1
    heights, normals = log_likelihood(joint), factor_scores[:, 1:]
    for _ in range(LEANING_STEPS):
        turn = rng.uniform(LEAST_TURN, 1, (len(joint), 1)) ** 2
        joint[:, first:] = np.sqrt(1 - turn**2) * normals + turn * rng.standard_normal(normals.shape)
        accepted = (height := log_likelihood(joint)) > heights - rng.standard_exponential(len(joint))
        normals, heights = np.where(accepted[:, None], joint[:, first:], normals), np.where(accepted, height, heights)
    return np.hstack([factor_scores[:, :1], normals])


@dataclass(frozen=True)
class Posterior:
    weights: Floats
    chances: Floats
    population: _Population | None = None
    """None for a table of scenarios, which is reweighted exactly."""
    observations: tuple[Observation, ...] = ()
    response: Response | None = None
    is_rough: bool = False
    """Time ran out, so the particles may be too few or too alike to trust."""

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
        if isinstance(prior, Scenarios):
            if len({len(column) for column in prior.columns.values()}) > 1:
                raise InputError("prior: the columns of scenarios differ in length")
            return cls(*Sample.even(completed(prior.columns, scale, size, rng)))
        parts = prior.parts if isinstance(prior, Mixture | Learned) else [Part(share=1, prior=prior)]
        curves = prior.curves if isinstance(prior, Learned) else {}
        coordinates = Coordinates(polytope, scale, prior != Default(), curves)
        drawn, shares = max(size, 100 + 10 * coordinates.walk.freedom), np.array([part.share for part in parts])
        particles = Particles.joined([_draw(part.prior, coordinates, scale, drawn, rng, deadline) for part in parts])
        labels = np.repeat(np.arange(len(parts)), drawn)
        population = _Population(scale, coordinates, tuple(part.prior for part in parts), particles, labels)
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
        """Before any answer: each person also leans to some options, by this many factors of their appeal."""
        size = len(self.weights)
        factor_scores = np.hstack([np.ones((size, 1)), rng.standard_normal((size, factors))])
        return replace(self, population=self.population and replace(self.population, factor_scores=factor_scores))

    def responding(self, response: Response | None) -> Posterior:
        return replace(self, response=response)

    def within(self, polytope: Polytope, slack: float) -> Posterior:
        """The scenarios of a table that satisfy the polytope's rows."""
        kept = np.all(self.weights @ polytope.rows.T <= polytope.limits + slack, axis=1)
        if not kept.any():
            raise InputError("no scenario of the prior satisfies what is known of the weights")
        return Posterior(*Sample.even(self.weights[kept]))

    def leads_to(self, observations: Sequence[Observation]) -> bool:
        """Whether these begin with what it has seen."""
        return [seen.key for seen in self.observations] == [seen.key for seen in observations[: len(self.observations)]]

    def after(self, observation: Observation, rng: np.random.Generator, deadline: Deadline = NEVER) -> Posterior:
        seen = (*self.observations, observation)
        before, now = Likelihood(self.observations, self.response), Likelihood(seen, self.response)
        if self.population is None:
            return replace(self, chances=_normalised(now(self.weights)), observations=seen)
        moved = self.population.tempered(before, now, rng, deadline)
        return replace(self, weights=moved.weights, population=moved, observations=seen, is_rough=deadline.expired)

    def reweighted(self, observations: Sequence[Observation]) -> Posterior:
        """Takes in, at once and without moves, what there was no time for."""
        if len(observations) == len(self.observations):
            return self
        weights = self.population.joint(self.weights) if self.population else self.weights
        before, now = (Likelihood(seen, self.response)(weights) for seen in (self.observations, observations))
        chances = _normalised(now if self.is_table else now - before)
        return replace(self, chances=chances, observations=tuple(observations), is_rough=not self.is_table)


def posterior_after(
    start: Posterior, observations: Sequence[Observation], seed: int, deadline: Deadline = NEVER
) -> Posterior:
    """Goes on from `start` while there is time. The result does not depend on where the work was picked up."""
    for at in range(len(start.observations), len(observations)):
        if deadline.expired:
            break
        start = start.after(observations[at], np.random.default_rng([seed, 1, at]), deadline)
    return start


def _normalised(logarithms: Floats) -> Floats:
    odds = np.exp(logarithms - logarithms.max())
    return odds / odds.sum()


def _largest_step(change: Floats, most: float) -> float:
    step = most
    while step > 1 / STEEP and 1 / np.square(_normalised(step * change)).sum() < LEAST_EFFECTIVE_SHARE * len(change):
        step *= 0.7
    return step


def _draw(
    prior: Density, coordinates: Coordinates, scale: Scale, size: int, rng: np.random.Generator, deadline: Deadline
) -> Particles:
    """A prior that cannot be drawn directly is reached by degrees from the default one."""
    density = _density(prior, scale)
    if (
        isinstance(prior, LogisticNormal)
        and (direct := _fitted_places(prior, coordinates, scale, size, rng)) is not None
    ):
        return coordinates.with_fresh_profiles(direct, rng)
    base, places = Default(), _default_places(coordinates, size, rng)
    particles = coordinates.with_fresh_profiles(places.drawn, rng)
    population = _Population(scale, coordinates, (base,), particles, np.zeros(size, int))
    if places.steps_needed:
        population = population.moved(lambda w: np.zeros(len(w)), places.steps_needed, rng, deadline)
    if prior == base or (prior == Uniform() and not scale.inner_parts.any()):
        return population.particles
    flat = replace(population, parts=(Uniform(),))
    return flat.tempered(_density(base, scale), density, rng, deadline).particles


def _by_rejection(draw: Callable[[], Floats | None], polytope: Polytope, size: int) -> Floats:
    """At most `size` places inside the polytope. Fewer if it leaves too little room, or `draw` gives none."""
    kept = np.empty((polytope.dimension, 0))
    for _ in range(REJECTION_ROUNDS):
        if (drawn := draw()) is None:
            break
        kept = np.hstack([kept, drawn[:, polytope.contains(drawn.T)]])
        if kept.shape[1] >= size:
            break
    return kept[:, :size]


def _fitted_places(
    prior: LogisticNormal, coordinates: Coordinates, scale: Scale, size: int, rng: np.random.Generator
) -> Floats | None:
    """Exactly, by rejection, where the polytope leaves room."""

    def draw() -> Floats | None:
        weights = prior.draws(scale, size, rng)
        return None if weights is None else coordinates.places_of(weights)

    kept = _by_rejection(draw, coordinates.walk.polytope, size)
    return kept if kept.shape[1] == size else None


class _Places(NamedTuple):
    drawn: Floats
    steps_needed: int


def _default_places(coordinates: Coordinates, size: int, rng: np.random.Generator) -> _Places:
    """Exactly, by rejection, where the polytope leaves room; otherwise the start of a long walk."""
    walk = coordinates.walk
    kept = _by_rejection(partial(coordinates.default_places, size, rng), walk.polytope, size)
    if kept.shape[1] == size:
        return _Places(kept, 0)
    if kept.shape[1] > 50 + 5 * walk.freedom:
        return _Places(kept.take(rng.integers(kept.shape[1], size=size), 1), 2 * coordinates.steps)
    return _Places(walk.corners.T @ rng.dirichlet(np.full(len(walk.corners), 0.5), size).T, 8 * coordinates.steps)
