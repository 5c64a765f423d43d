"""Fits a hierarchical Bayesian logit, in which each person has their own weights, by Gibbs sampling.

    z_i = mean + x_i B + e_i,   e_i ~ N(0, S)              each person's coordinates, from their context x_i
    P(choice) = (1 - slip) softmax(G w(z_i) . f) + slip / K

Each row of B has a horseshoe prior, so context that says nothing is shrunk to nothing. The prior of S is inverse
Wishart. To describe the people at hand its scale is learned, as by Huang and Wand, so that each standard deviation is
half-t and may be as good as 0. For a prior for interviews it is fixed, since too narrow a one would take a new person's
differences for mistakes. The estimates are posterior means.

All people take their Metropolis steps at once. With few choices each, the population's parameters and the people's are
strongly correlated, so further steps shift or rescale both together.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.learning.choice_models import over_options
from regretopt.learning.fitting.observations import ChoiceArrays, resample_people

SWEEPS, STEPS_A_SWEEP = 700, 4
SHARPNESS = np.geomspace(1, 3_000, 36)
"""The grid of values for the logit's scale G."""
SLIPS = np.array([0.001, 0.003, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.14, 0.18, 0.23, 0.3, 0.4, 0.5])
"""The grid of values for the probability of a random answer."""
SD_FREEDOM, USUAL_SD = 6, 0.6
"""The degrees of freedom and the scale of the prior on how much people differ in a coordinate."""
MEAN_RATIO_SD, MEAN_COEFFICIENT_SD = 1.2, 10.0
"""The standard deviations of the mean's prior. With a vaguer prior on log-ratios, the chain can drift to where a weight
is almost 0, no answer pulls it back, and every choice looks like noise.
"""
JOINT_STEPS, KEPT_DRAWS = 2, 120


class Hierarchy(NamedTuple):
    """Posterior estimates of the population's distribution and of the noise in its answers."""

    mean: Floats
    effects: Floats
    effect_errors: Floats
    covariance: Floats
    """The predictive covariance for a new person, which includes the uncertainty in the mean and the effects."""
    sharpness: float
    slip: float
    error_rate: float
    """The share of choices that were not the person's best option."""
    mean_draws: Floats
    covariance_draws: Floats
    """Posterior draws of the whole population's mean and covariance, with the part that context explains."""


class Specification(NamedTuple):
    """Says how a person's coordinates relate to their weights, and which priors to use."""

    link: Callable[[Floats], Floats]
    """Maps coordinates (P, m) to weights."""
    start: Floats
    are_ratios: bool
    """Whether the coordinates are log-ratios. Those leave the weights' size open, so a sharpness is learned."""
    may_be_alike: bool
    """Whether to learn the scale of the covariance's prior, so that the spread between people may be near 0."""


def fit_hierarchy(recorded: ChoiceArrays, model: Specification, rng: np.random.Generator) -> Hierarchy:
    """Samples the posterior. Survey weights are applied by resampling the people."""
    if recorded.weights is None:
        return _run_chain(recorded, model, rng)
    drawn = resample_people(recorded.weights, len(recorded.weights), rng)
    found = _run_chain(recorded.subset(drawn), model, rng)
    # The sampler takes each copy of a person for fresh evidence.
    widening = np.sqrt(np.square(np.bincount(drawn)).sum() / len(drawn))
    mean_draws = found.mean + widening * (found.mean_draws - found.mean)
    return found._replace(effect_errors=widening * found.effect_errors, mean_draws=mean_draws)


def _run_chain(recorded: ChoiceArrays, model: Specification, rng: np.random.Generator) -> Hierarchy:
    """Runs one chain, tuning its step sizes in the first third, and summarises the remaining draws."""
    chain, draws = _Chain(recorded, model, rng), []
    for sweep in range(SWEEPS):
        tuning = 3 * sweep < SWEEPS
        chain.move_people(tuning)
        for _ in range(JOINT_STEPS):
            chain.shift(tuning)
        if model.may_be_alike:
            chain.stretch(tuning)
        error_rate = chain.move_noise()
        chain.move_population()
        if not tuning:
            draws.append((chain.coefficients, chain.covariance, np.log(chain.noise[0]), chain.noise[1], error_rate))
    sampled, covariances, log_sharpness, slips, errors = map(np.array, zip(*draws, strict=True))
    estimate = sampled.mean(axis=0)
    uncertainty = np.einsum("src,srd->cd", sampled - estimate, sampled - estimate) / len(sampled)
    kept = np.linspace(0, len(sampled) - 1, KEPT_DRAWS).astype(int)
    effects, contexts = sampled[kept, 1:], recorded.contexts
    explained = effects.transpose(0, 2, 1) @ (contexts.T @ contexts / len(contexts)) @ effects
    return Hierarchy(
        mean=estimate[0],
        effects=estimate[1:],
        effect_errors=sampled.std(axis=0)[1:],
        covariance=covariances.mean(axis=0) + uncertainty,
        sharpness=float(np.exp(log_sharpness.mean())),
        slip=float(slips.mean()),
        error_rate=float(errors.mean()),
        mean_draws=sampled[kept, 0],
        covariance_draws=covariances[kept] + explained,
    )


class _ChoiceLikelihood:
    """Evaluates each person's log-likelihood."""

    def __init__(self, recorded: ChoiceArrays, link: Callable[[Floats], Floats]) -> None:
        self._differences, self._link, self._person = recorded.differences, link, recorded.person
        self._offered = recorded.offered * 1.0
        self._guess = 1 / over_options(self._offered)

    def advantages(self, people: Floats) -> Floats:
        """Returns each option's utility minus the chosen option's, with shape (Q, K)."""
        return np.einsum("qkd,qd->qk", self._differences, self._link(people)[self._person])

    def log_likelihoods(self, advantages: Floats, sharpness: float, slip: float) -> Floats:
        odds = over_options(np.exp(np.minimum(sharpness * advantages, 50)) * self._offered)
        return np.bincount(self._person, np.log((1 - slip) / odds + slip * self._guess)).astype(float)


class _Chain:
    """The sampler's state. Each public method is one step that leaves the posterior unchanged."""

    def __init__(self, recorded: ChoiceArrays, model: Specification, rng: np.random.Generator) -> None:
        link, start, are_ratios, self._may_be_alike = model
        size, (count, regressors) = len(start), recorded.contexts.shape
        self._choices, self._are_ratios, self._rng = _ChoiceLikelihood(recorded, link), are_ratios, rng
        self._design = np.column_stack([np.ones(count), recorded.contexts])
        self._mean_sd = MEAN_RATIO_SD if are_ratios else MEAN_COEFFICIENT_SD
        self._horseshoe = _Horseshoe(regressors)
        self._wisharts = _standard_inverse_wisharts(SD_FREEDOM + size - 1 + count, size, rng)
        self.coefficients: Floats = np.vstack([start, np.zeros((regressors, size))])
        self.covariance: Floats = USUAL_SD**2 * np.eye(size)
        self._wishart_scale = SD_FREEDOM * self.covariance.diagonal()
        self._people: Floats = start + USUAL_SD * rng.standard_normal((count, size))
        self._noise_indices = [len(SHARPNESS) // 2 * are_ratios, 3]
        self._current_logs = self._log_likelihoods(self._people)
        self._person_steps, self._shift_step, self._stretch_step = np.full(count, 1 / np.sqrt(size)), 0.05, 0.2

    @property
    def noise(self) -> tuple[float, float]:
        """The sharpness and the slip."""
        return SHARPNESS[self._noise_indices[0]], SLIPS[self._noise_indices[1]]

    def _log_likelihoods(self, people: Floats) -> Floats:
        return self._choices.log_likelihoods(self._choices.advantages(people), *self.noise)

    def move_people(self, tuning: bool) -> None:
        """Updates each person's coordinates by preconditioned Crank-Nicolson steps."""
        centres, root = self._design @ self.coefficients, np.linalg.cholesky(self.covariance)
        for _ in range(STEPS_A_SWEEP):
            # This proposal leaves the population's Gaussian unchanged, so only the answers decide.
            steps = self._person_steps[:, None]
            fresh = steps * self._rng.standard_normal(centres.shape) @ root.T
            proposed = centres + np.sqrt(1 - steps**2) * (self._people - centres) + fresh
            log_likelihoods = self._log_likelihoods(proposed)
            accepted = log_likelihoods > self._current_logs - self._rng.standard_exponential(len(log_likelihoods))
            self._people[accepted], self._current_logs[accepted] = proposed[accepted], log_likelihoods[accepted]
            if tuning:
                self._person_steps = np.minimum(self._person_steps * np.exp(0.1 * (accepted - 0.3)), 1)

    def _accept_joint_move(self, people: Floats, log_prior_ratio: float) -> bool:
        log_likelihoods = self._log_likelihoods(people)
        if accepted := bool(
            log_likelihoods.sum() + log_prior_ratio > self._current_logs.sum() - self._rng.standard_exponential()
        ):
            self._people, self._current_logs = people, log_likelihoods
        return accepted

    def shift(self, tuning: bool) -> None:
        """Proposes to move the population's mean and every person by the same vector."""
        mean = self.coefficients[0]
        change = self._shift_step * self._rng.standard_normal(len(mean))
        if accepted := self._accept_joint_move(self._people + change, -change @ (mean + change / 2) / self._mean_sd**2):
            self.coefficients = np.vstack([mean + change, self.coefficients[1:]])
        self._shift_step *= np.exp(0.1 * (accepted - 0.25) * tuning)

    def stretch(self, tuning: bool) -> None:
        """Proposes to rescale each coordinate's spread, and every person's residual with it."""
        logs = self._stretch_step * self._rng.standard_normal(len(self.covariance))
        factors, centres = np.exp(logs), self._design @ self.coefficients
        # The root of each diagonal entry of the Wishart's scale is half-normal. The first term is the Jacobian.
        log_prior_ratio = logs.sum() - (factors**2 - 1) @ self._wishart_scale / (2 * SD_FREEDOM * USUAL_SD**2)
        if accepted := self._accept_joint_move(centres + factors * (self._people - centres), log_prior_ratio):
            self.covariance = self.covariance * np.outer(factors, factors)
            self._wishart_scale = self._wishart_scale * factors**2
        self._stretch_step *= np.exp(0.1 * (accepted - 0.3) * tuning)

    def move_noise(self) -> float:
        """Updates the sharpness and the slip, and returns the share of choices that were not the person's best."""
        advantages = self._choices.advantages(self._people)
        for which in (0, 1)[not self._are_ratios :]:
            trial = list(self._noise_indices)
            trial[which] += self._rng.choice([-1, 1])
            if 0 <= trial[which] < len((SHARPNESS, SLIPS)[which]):
                log_likelihoods = self._choices.log_likelihoods(advantages, SHARPNESS[trial[0]], SLIPS[trial[1]])
                if log_likelihoods.sum() > self._current_logs.sum() - self._rng.standard_exponential():
                    self._noise_indices, self._current_logs = trial, log_likelihoods
        return float((advantages > 0).any(axis=1).mean())

    def move_population(self) -> None:
        """Draws the coefficients, the covariance and their priors' scales, each given the rest."""
        rng, size = self._rng, len(self.covariance)
        sds = np.append(self._mean_sd, np.sqrt(self._horseshoe.variances))
        self.coefficients = sds[:, None] * _regression(self._design * sds, self._people, self.covariance, rng)
        self._horseshoe.update(np.square(self.coefficients[1:]).sum(axis=1), size, rng)
        residuals = self._people - self._design @ self.coefficients
        # If X is inverse Wishart with scale I, then L X L' is so with scale L L'.
        root = np.linalg.cholesky(np.diag(self._wishart_scale) + residuals.T @ residuals)
        self.covariance = root @ next(self._wisharts) @ root.T
        if self._may_be_alike:
            rates = (np.linalg.inv(self.covariance).diagonal() + 1 / (SD_FREEDOM * USUAL_SD**2)) / 2
            self._wishart_scale = rng.gamma((SD_FREEDOM + size) / 2, 1 / rates)


def _standard_inverse_wisharts(freedom: int, size: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Yields inverse Wishart draws with an identity scale. They are made in batches, for speed."""
    from scipy.stats import invwishart  # slow to import

    while True:
        yield from invwishart.rvs(freedom, np.eye(size), size=50, random_state=rng).reshape(-1, size, size)


def _regression(design: Floats, people: Floats, covariance: Floats, rng: np.random.Generator) -> Floats:
    """Draws regression coefficients from their posterior under a standard Gaussian prior.

    In the eigenbases of the design and of the covariance, the coefficients are independent.
    """
    (squares, rows), (variances, columns) = np.linalg.eigh(design.T @ design), np.linalg.eigh(covariance)
    precisions = 1 + np.maximum(squares, 0)[:, None] / variances
    means = rows.T @ (design.T @ people) @ columns / variances / precisions
    return np.asarray(rows @ (means + rng.standard_normal(means.shape) / np.sqrt(precisions)) @ columns.T)


class _Horseshoe:
    """The horseshoe prior's local and global variances. Each half-Cauchy is written as two inverse gammas."""

    def __init__(self, count: int) -> None:
        self._own, self._shared = np.ones(count), 0.1

    @property
    def variances(self) -> Floats:
        return np.clip(self._own * self._shared, 1e-8, 1e4)

    def update(self, squares: Floats, size: int, rng: np.random.Generator) -> None:
        auxiliaries = (1 + 1 / self._own) / rng.standard_exponential(len(squares))
        self._own = (1 / auxiliaries + squares / (2 * self._shared)) / rng.gamma((size + 1) / 2, size=len(squares))
        auxiliary = (1 + 1 / self._shared) / rng.standard_exponential()
        self._shared = float(1 / auxiliary + (squares / self._own).sum() / 2) / rng.gamma((size * len(squares) + 1) / 2)
