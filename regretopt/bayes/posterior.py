"""The belief: weighted particles, kept diverse by sequential Monte Carlo.

New evidence is let in by degrees, each small enough to leave half of the effective sample. After each
degree the particles are resampled and moved, so the belief does not collapse however much it narrows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.bayes.likelihood import STEEP, Likelihood, Observation
from regretopt.bayes.priors import Default, Density, Mixture, Part, Prior, Scenarios, Uniform
from regretopt.bayes.responses import Response
from regretopt.bayes.scenarios import inner_weights
from regretopt.bayes.value import Sample
from regretopt.bayes.walk import Walk
from regretopt.errors import InputError
from regretopt.problem.polytope import Polytope
from regretopt.space.scale import Scale

LogFunction = Callable[[Floats], Floats]
LEAST_EFFECTIVE_SHARE = 0.4
MOST_DEGREES = 60
REJECTION_ROUNDS = 20


@dataclass(frozen=True)
class Posterior:
    scale: Scale
    walk: Walk | None
    """None for a table of scenarios, which is reweighted exactly."""
    parts: tuple[Density, ...]
    weights: Floats
    labels: Ints
    """The part of the prior that each particle came from."""
    chances: Floats
    observations: tuple[Observation, ...] = ()
    response: Response | None = None

    @classmethod
    def before_answers(
        cls, prior: Prior, polytope: Polytope, scale: Scale, size: int, rng: np.random.Generator
    ) -> Posterior:
        if isinstance(prior, Scenarios):
            if len({len(column) for column in prior.columns.values()}) > 1:
                raise InputError("prior: the columns of scenarios differ in length")
            # A level that is newer than the table is worth nothing to the people in it.
            absent = [0.0] * len(next(iter(prior.columns.values())))
            rows = inner_weights({p.name: absent for p in scale.parameters if p.role == "worth"} | prior.columns, scale)
            return cls(scale, None, (), rows, np.zeros(len(rows), int), np.full(len(rows), 1 / len(rows)))
        parts = prior.parts if isinstance(prior, Mixture) else [Part(share=1, prior=prior)]
        walk, shares = Walk(polytope, scale), np.array([part.share for part in parts])
        drawn = max(size, 100 + 10 * walk.freedom)
        weights = np.vstack([_draw(part.prior, walk, scale, drawn, rng) for part in parts])
        taken = rng.permutation(_systematic(np.repeat(shares / shares.sum() / drawn, drawn), size, rng))
        return cls(scale, walk, tuple(p.prior for p in parts), weights[taken], taken // drawn, np.full(size, 1 / size))

    @property
    def sample(self) -> Sample:
        return Sample(self.weights, self.chances)

    def responding(self, response: Response | None) -> Posterior:
        return replace(self, response=response)

    def within(self, polytope: Polytope, slack: float) -> Posterior:
        """The scenarios of a table that satisfy the polytope's rows."""
        kept = np.all(self.weights @ polytope.rows.T <= polytope.limits + slack, axis=1)
        if not kept.any():
            raise InputError("no scenario of the prior satisfies what is known of the weights")
        return replace(
            self, weights=self.weights[kept], labels=self.labels[kept], chances=np.full(kept.sum(), 1 / kept.sum())
        )

    def after(self, observation: Observation, rng: np.random.Generator) -> Posterior:
        seen = (*self.observations, observation)
        before, now = Likelihood(self.observations, self.response), Likelihood(seen, self.response)
        if self.walk is None:
            return replace(self, chances=_normalised(now(self.weights)), observations=seen)
        return replace(self.tempered(before, now, rng), observations=seen)

    def tempered(self, before: LogFunction, now: LogFunction, rng: np.random.Generator) -> Posterior:
        """From prior times `before` to prior times `now`."""
        assert self.walk is not None
        weights, labels, degree = self.weights, self.labels, 0.0

        def target(points: Floats) -> Floats:
            densities = [part.log_density(points, self.scale) for part in self.parts]
            prior = densities[0] if len(densities) == 1 else np.array(densities)[labels, np.arange(len(points))]
            return prior + (now(points) if degree == 1 else degree * now(points) + (1 - degree) * before(points))

        for remaining in reversed(range(MOST_DEGREES)):
            change = now(weights) - before(weights)
            step = _largest_step(change, 1 - degree) if remaining else 1 - degree
            degree = 1.0 if step == 1 - degree else degree + step
            taken = rng.permutation(_systematic(_normalised(step * change), len(weights), rng))
            labels = labels[taken]
            weights = self.walk.move(weights[taken], target, _steps(self.walk), rng)
            if degree == 1:
                break
        return replace(self, weights=weights, labels=labels)


def posterior_after(start: Posterior, observations: Sequence[Observation], seed: int) -> Posterior:
    """Goes on from `start`. The result depends only on the answers, not on where the work was picked up."""
    for at in range(len(start.observations), len(observations)):
        start = start.after(observations[at], np.random.default_rng([seed, 1, at]))
    return start


def _steps(walk: Walk) -> int:
    return min(max(10 + 3 * walk.freedom, 6 * walk.freedom - 30), 200)


def _normalised(logarithms: Floats) -> Floats:
    odds = np.exp(logarithms - logarithms.max())
    return odds / odds.sum()


def _largest_step(change: Floats, most: float) -> float:
    step = most
    while step > 1 / STEEP and 1 / np.square(_normalised(step * change)).sum() < LEAST_EFFECTIVE_SHARE * len(change):
        step *= 0.7
    return step


def _systematic(chances: Floats, size: int, rng: np.random.Generator) -> Ints:
    return np.minimum(np.searchsorted(np.cumsum(chances), (rng.random() + np.arange(size)) / size), len(chances) - 1)


def _draw(prior: Density, walk: Walk, scale: Scale, size: int, rng: np.random.Generator) -> Floats:
    """Exactly, by rejection, where the polytope leaves room; otherwise by a long walk."""
    if isinstance(prior, Default):
        kept = np.empty((0, len(scale.names)))
        for _ in range(REJECTION_ROUNDS):
            drawn = _default_draws(walk.polytope, scale, size, rng)
            kept = np.vstack([kept, drawn[walk.polytope.contains(drawn)]])
            if len(kept) >= size:
                return kept[:size]
        start = kept[rng.integers(len(kept), size=size)] if len(kept) > 50 + 5 * walk.freedom else None
        steps = 2 * _steps(walk)
        if start is None:
            start, steps = rng.dirichlet(np.full(len(walk.corners), 0.5), size) @ walk.corners, 8 * _steps(walk)
        return walk.move(start, lambda points: prior.log_density(points, scale), steps, rng)
    base = Default()
    weights = _draw(base, walk, scale, size, rng)
    if isinstance(prior, Uniform) and len(scale.parameters) == len(scale.criteria):
        return weights
    flat = Posterior(scale, walk, (Uniform(),), weights, np.zeros(size, int), np.full(size, 1 / size))
    return flat.tempered(lambda w: base.log_density(w, scale), lambda w: prior.log_density(w, scale), rng).weights


def _default_draws(polytope: Polytope, scale: Scale, size: int, rng: np.random.Generator) -> Floats:
    """From the default prior, ignoring the polytope's rows."""
    owner = np.array([parameter.criterion for parameter in scale.parameters])
    is_share = scale.shares.any(axis=0)
    if scale.relative:
        totals = rng.standard_exponential((size, len(scale.criteria))) * (scale.shares @ polytope.simplex)
        totals /= np.maximum(totals.sum(axis=1, keepdims=True), 1e-300)
    else:
        ends = np.array([criterion.weight for criterion in scale.criteria], float)
        totals = rng.uniform(ends[:, 0], ends[:, 1], (size, len(ends))) / scale.weight_unit[scale.shares.argmax(axis=1)]
    splits = rng.standard_exponential((size, len(owner)))
    splits /= (splits @ scale.shares.T)[:, owner]
    return totals[:, owner] * np.where(is_share, splits, rng.random((size, len(owner))))
