"""A hierarchical model of people, by Gibbs sampling.

    z_i = mean + x_i B + e_i,   e_i ~ N(0, S)              each person's coordinates, from their context x_i
    P(choice) = (1 - slip) softmax(G w(z_i) . f) + slip / K

Each row of B has a horseshoe prior, so context that says nothing is shrunk to nothing. All people take
their Metropolis steps at once. The estimates are posterior means.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.learning.choice_models import over_options
from regretopt.learning.fitting.recorded import Recorded
from regretopt.learning.fitting.weighting import resampled

SWEEPS, STEPS_A_SWEEP = 700, 5
SHARPNESS = np.geomspace(1, 3_000, 36)
SLIPS = np.array([0.001, 0.003, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.14, 0.18, 0.23, 0.3, 0.4, 0.5])
SPREAD = 0.5
"""The variance of people's coordinates before any data."""
PRIOR_PEOPLE = 4
"""The covariance's prior counts as this many people beyond the fewest that make it proper."""
MEAN_RATIO_PEOPLE = 0.5
"""The prior of mean log-ratios counts as so many people. Under a vaguer one the chain can drift to where a weight is
all but 0, no answer pulls it back, and every choice looks like noise."""


class Hierarchy(NamedTuple):
    mean: Floats
    effects: Floats
    effect_errors: Floats
    covariance: Floats
    """Of a new person, so it includes what is unknown about the mean and the effects."""
    sharpness: float
    slip: float
    error_rate: float
    """The share of choices that were not the person's best option."""


class _Choices:
    def __init__(self, recorded: Recorded, link: Callable[[Floats], Floats]) -> None:
        self._leads, self._link, self._person = recorded.leads, link, recorded.person
        self._offered = recorded.offered * 1.0
        self._guess = 1 / over_options(self._offered)

    def advantages(self, people: Floats) -> Floats:
        """(Q, K): how far each option is ahead of the chosen one."""
        return np.einsum("qkd,qd->qk", self._leads, self._link(people)[self._person])

    def log_likelihoods(self, advantages: Floats, sharpness: float, slip: float) -> Floats:
        odds = over_options(np.exp(np.minimum(sharpness * advantages, 50)) * self._offered)
        return np.bincount(self._person, np.log((1 - slip) / odds + slip * self._guess)).astype(float)


def fit_hierarchy(
    recorded: Recorded, link: Callable[[Floats], Floats], start: Floats, learn_sharpness: bool, rng: np.random.Generator
) -> Hierarchy:
    """`link` turns coordinates (P, m) into weights."""
    if recorded.weights is None:
        return _sampled(recorded, link, start, learn_sharpness, rng)
    drawn = resampled(recorded.weights, len(recorded.weights), rng)
    found = _sampled(recorded.of_people(drawn), link, start, learn_sharpness, rng)
    # The sampler takes each copy of a person for fresh evidence.
    design_effect = np.square(np.bincount(drawn)).sum() / len(drawn)
    return found._replace(effect_errors=found.effect_errors * np.sqrt(design_effect))


def _sampled(
    recorded: Recorded, link: Callable[[Floats], Floats], start: Floats, learn_sharpness: bool, rng: np.random.Generator
) -> Hierarchy:
    choices, size, count = _Choices(recorded, link), len(start), len(recorded.contexts)
    design = np.column_stack([np.ones(count), recorded.contexts])
    people = np.tile(start, (count, 1))
    covariance: Floats = SPREAD * np.eye(size)
    shrinkage, reach = _Horseshoe(recorded.contexts.shape[1]), np.full(count, 1 / np.sqrt(size))
    coefficients: Floats = np.vstack([start, np.zeros((design.shape[1] - 1, size))])
    noise = [len(SHARPNESS) // 2 * learn_sharpness, 3]
    draws: list[tuple[Floats, Floats, float, float, float]] = []
    standard = _standard_inverse_wisharts(size + 1 + PRIOR_PEOPLE + count, size, rng)
    for sweep in range(SWEEPS):
        sharpness, slip = SHARPNESS[noise[0]], SLIPS[noise[1]]
        centres, root = design @ coefficients, np.linalg.cholesky(covariance)
        fits = choices.log_likelihoods(choices.advantages(people), sharpness, slip)
        for _ in range(STEPS_A_SWEEP):
            # This proposal leaves the population's Gaussian unchanged, so only the answers decide.
            fresh = reach[:, None] * rng.standard_normal(people.shape) @ root.T
            proposed = centres + np.sqrt(1 - reach**2)[:, None] * (people - centres) + fresh
            proposed_fits = choices.log_likelihoods(choices.advantages(proposed), sharpness, slip)
            taken = proposed_fits > fits - rng.standard_exponential(count)
            people[taken], fits[taken] = proposed[taken], proposed_fits[taken]
            if 3 * sweep < SWEEPS:
                reach = np.minimum(reach * np.exp(0.1 * (taken - 0.3)), 1)
        advantages, total = choices.advantages(people), fits.sum()
        for which in (0, 1)[not learn_sharpness :]:
            trial = list(noise)
            trial[which] += rng.choice([-1, 1])
            if 0 <= trial[which] < len((SHARPNESS, SLIPS)[which]):
                trial_total = choices.log_likelihoods(advantages, SHARPNESS[trial[0]], SLIPS[trial[1]]).sum()
                if trial_total > total - rng.standard_exponential():
                    noise, total = trial, trial_total
        precisions = np.append(MEAN_RATIO_PEOPLE if learn_sharpness else 0.01, shrinkage.precisions)
        coefficients, covariance = _regression(design, people, precisions, next(standard), rng)
        whitened = np.linalg.solve(np.linalg.cholesky(covariance), coefficients[1:].T)
        shrinkage.update(np.square(whitened).sum(axis=0), size, rng)
        if 3 * sweep >= SWEEPS:
            draws.append((coefficients, covariance, np.log(sharpness), slip, (advantages > 0).any(axis=1).mean()))
    sampled, covariances, log_sharpness, slips, errors = map(np.array, zip(*draws, strict=True))
    estimate = sampled.mean(axis=0)
    uncertainty = np.einsum("src,srd->cd", sampled - estimate, sampled - estimate) / len(sampled)
    summary = (float(np.exp(log_sharpness.mean())), float(slips.mean()), float(errors.mean()))
    return Hierarchy(
        estimate[0], estimate[1:], sampled.std(axis=0)[1:], covariances.mean(axis=0) + uncertainty, *summary
    )


def _standard_inverse_wisharts(freedom: int, size: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Draws whose scale is the identity. They come in batches, since a call costs more than a draw."""
    from scipy.stats import invwishart  # slow to import

    while True:
        yield from invwishart.rvs(freedom, np.eye(size), size=50, random_state=rng).reshape(-1, size, size)


def _regression(
    design: Floats, people: Floats, precisions: Floats, standard: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """One draw of the coefficients and the covariance from their normal-inverse-Wishart posterior."""
    size = people.shape[1]
    uncertainty = np.linalg.inv(design.T @ design + np.diag(precisions))
    estimate = uncertainty @ design.T @ people
    residuals = people - design @ estimate
    scatter = PRIOR_PEOPLE * SPREAD * np.eye(size) + residuals.T @ residuals + (estimate.T * precisions) @ estimate
    # If X is inverse Wishart with scale I, then L X L' is so with scale L L'.
    root = np.linalg.cholesky(scatter)
    covariance = root @ standard @ root.T
    shift = np.linalg.cholesky(uncertainty) @ rng.standard_normal(estimate.shape) @ np.linalg.cholesky(covariance).T
    return estimate + shift, covariance


class _Horseshoe:
    """A variance for each regressor and one for all. Each is half-Cauchy, written as two inverse gammas."""

    def __init__(self, count: int) -> None:
        self._own, self._shared = np.ones(count), 0.1

    @property
    def precisions(self) -> Floats:
        return 1 / np.clip(self._own * self._shared, 1e-8, 1e4)

    def update(self, squares: Floats, size: int, rng: np.random.Generator) -> None:
        helpers = (1 + 1 / self._own) / rng.standard_exponential(len(squares))
        self._own = (1 / helpers + squares / (2 * self._shared)) / rng.gamma((size + 1) / 2, size=len(squares))
        helper = (1 + 1 / self._shared) / rng.standard_exponential()
        self._shared = float(1 / helper + (squares / self._own).sum() / 2) / rng.gamma((size * len(squares) + 1) / 2)
