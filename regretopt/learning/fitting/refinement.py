"""Adds to a fitted prior what the hierarchical logit leaves out: curved values, statements and item effects.

The method is Monte Carlo EM. In each round, the same draws from the prior, shifted by each person's context, are
weighted by the likelihood of everything that person said. The means of the Gaussians behind the draws then move to the
mean of people's posteriors, and the mean item effects take a Newton step. Every sum over people uses their survey
weights.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.bayes.fitted import MOST_FACTORS, MOST_OPTIONS, Identity, ItemEffects, Regressor
from regretopt.bayes.priors import Block, Ratios
from regretopt.errors import InputError
from regretopt.interview.log.preferences import AboutCriterion
from regretopt.io.priors import FittedPrior
from regretopt.learning.fitting.hierarchy import Hierarchy
from regretopt.learning.fitting.observations import Panel, Respondent, resample_people
from regretopt.model.names import fold
from regretopt.model.terms import Value
from regretopt.problem import Problem
from regretopt.spaces.base import Capability

DRAWS, MOST_PEOPLE = 2_000, 1_000
CRITERIA_ROUNDS, ITEM_EFFECT_ROUNDS = 15, 10
"""Item effects are fitted last, so that they take only what the criteria cannot explain."""
OVER_RELAXATION = 1.8
"""EM is slow where each person says little, and still converges with steps up to twice as long."""
PRIOR_PEOPLE = 3
"""Every estimate is shrunk as if this many more people had matched the prior."""
MOST_SHARPNESS, LEAST_SLIP = 200.0, 0.02
"""Less noise than this would leave each person too few likely draws. Much more would favour steep curves."""
NOISE_STEP = 1.25
"""The hierarchical logit is linear, so it mistakes curves for noise. While curves are learned, each round moves the
sharpness and the slip by this factor, in the direction in which the likelihood rises.
"""
ITEM_EFFECT_SD = 0.2
SIGNIFICANT_Z = 2.5
"""An item effect within this many standard errors of 0 is dropped."""
RELATIVE_SPREAD = 0.6
"""A few choices each cannot show how an item effect varies between people, so its spread is this share of its mean."""
CURVE_BANDWIDTH, STATEMENT_SHARPNESS, STATEMENT_ERROR = 0.1, 10.0, 0.01
REMEMBERED_CONTEXTS = 50

Regressors = tuple[float | None, ...]
"""A person's standardised context. None where it is not known."""
StatementLikelihood = Callable[[Floats], Floats]
"""The likelihood of each of some weight vectors (n, d)."""


def refine_prior(prior: FittedPrior, panel: Panel, hierarchy: Hierarchy, seed: int) -> FittedPrior:
    """Returns the prior with fitted curves and item effects, and with its mean updated for people's statements."""
    problem, rng = panel.problem, np.random.default_rng([seed, 1])
    respondents = [respondent for respondent in panel.people if respondent.weight]
    raters, options = [each for each in respondents if each.ratings], _modelled_items(respondents, problem)
    item_index = {} if raters else {name: at for at, name in enumerate(options)}
    sampled = _subsample([each for each in respondents if each.pairs or each.statements], rng)
    people, counts = [_person_data(each, item_index, problem) for each in sampled], _effective_counts(sampled)
    draws, item_effects, precision = _PriorSampler(prior, problem), np.zeros(len(item_index)), np.eye(len(item_index))
    regressors = [draws.regressors_of(each.context) for each in sampled]
    noise = start = np.array([min(hierarchy.sharpness, MOST_SHARPNESS), max(hierarchy.slip, LEAST_SLIP)])
    # Without curves or statements, the hierarchy has already seen all that bears on the weights.
    updates_weights = bool(draws.curves) or any(person.statements for person in people)
    stages = [False] * CRITERIA_ROUNDS * updates_weights + [True] * ITEM_EFFECT_ROUNDS * bool(item_index)
    for learns_item_effects in stages if people else ():
        normals, weights_of = draws(rng)
        wished = rng.standard_exponential((max(p.wishes.shape[1] for p in people), DRAWS)) / len(problem.scale.criteria)
        results = (
            _posterior_and_gradients(p, weights_of(r), wished, item_effects, *noise)
            for p, r in zip(people, regressors, strict=True)
        )
        posterior, slopes, noise_slopes = map(np.array, zip(*results, strict=True))
        if draws.curves and not learns_item_effects:
            noise = noise * NOISE_STEP ** np.sign((counts * noise_slopes).sum(axis=0))
            noise = noise.clip([start[0], LEAST_SLIP], [MOST_SHARPNESS, start[1]])
        if updates_weights:
            total = (counts * posterior).sum(axis=0) @ normals
            draws.shifts += OVER_RELAXATION * (total / (counts.sum() + PRIOR_PEOPLE) - draws.shifts)
        if learns_item_effects:
            roots = np.sqrt(counts) * slopes
            precision = roots.T @ roots + np.eye(len(item_index)) / ITEM_EFFECT_SD**2
            item_effects += np.linalg.solve(precision, (counts * slopes).sum(axis=0) - item_effects / ITEM_EFFECT_SD**2)
    if raters and options:
        rows = _item_effects_from_ratings(raters, options, draws(rng)[1](draws.regressors_of({})), problem)
    else:
        certainty = item_effects**2 / np.linalg.inv(precision).diagonal()
        item_effects *= 1 - SIGNIFICANT_Z**2 / np.maximum(certainty, SIGNIFICANT_Z**2)
        greatest = [at for at in np.argsort(-np.abs(item_effects))[:MOST_FACTORS] if item_effects[at]]
        rows = np.column_stack([item_effects, RELATIVE_SPREAD * np.diag(item_effects)[:, greatest]])
    kept = {name: row.tolist() for name, row in zip(options, rows.round(4), strict=True) if row.any()}
    return prior.model_copy(
        update={
            "population": prior.population.model_copy(update={"mean": draws.mean.tolist()}),
            "curves": draws.curves,
            "appeal": ItemEffects(options=list(kept), rows=list(kept.values())) if kept else None,
        }
    )


class _PersonData(NamedTuple):
    """One respondent's pairwise comparisons as arrays, and the likelihoods of their statements."""

    differences: Floats
    """(pairs, d): the winner's features minus the loser's."""
    options: Floats
    """(pairs, options with item effects): 1 for the winner, and -1 for the loser."""
    wishes: Floats
    statements: list[StatementLikelihood]


class _PriorSampler:
    """Draws weights from the prior, as functions of Gaussians whose means are `shifts`."""

    def __init__(self, prior: FittedPrior, problem: Problem) -> None:
        self._scale = scale = problem.scale
        self._ratios, self._population = Ratios(scale, [Block(*block) for block in prior.blocks]), prior.population
        self._mean, self._root = np.array(prior.population.mean), np.linalg.cholesky(prior.population.covariance)
        self._curved = [
            (f, own) for f, own in zip(scale.functions, scale.slices, strict=True) if scale.is_shape[own].any()
        ]
        self.shifts = np.zeros(len(scale.names) + len(self._mean))

    def regressors_of(self, context: Mapping[str, Value]) -> Regressors:
        def standardised(regressor: Regressor) -> float | None:
            with suppress(KeyError, InputError):
                return regressor.of(context[regressor.name])
            return None

        return tuple(map(standardised, self._population.regressors))

    def __call__(self, rng: np.random.Generator) -> tuple[Floats, Callable[[Regressors], Floats]]:
        """Returns fresh Gaussian draws, and a function that gives their weights for a person's regressors."""
        half, size = rng.standard_normal((DRAWS // 2, len(self.shifts))), len(self._scale.names)
        normals = self.shifts + np.vstack([half, -half])
        effects = np.reshape(self._population.effects, (-1, len(self._mean)))
        centres, unknown = self._mean + normals[:, size:] @ self._root.T, rng.standard_normal((DRAWS, len(effects)))
        spreading, profiles = np.eye(size), np.ones((DRAWS, size))
        for function, own in self._curved:
            spreading[own, own], profiles[:, own] = 1, function.profile(normals[:, own].T).T

        @lru_cache(REMEMBERED_CONTEXTS)
        def weights_of(regressors: Regressors) -> Floats:
            stated = np.array(regressors, float)
            coordinates = centres + np.where(np.isnan(stated), unknown, stated) @ effects
            return self._ratios.weights(coordinates) @ spreading * profiles

        return normals, weights_of

    @property
    def mean(self) -> Floats:
        return self._mean + self._root @ self.shifts[len(self._scale.names) :]

    @property
    def curves(self) -> dict[str, list[float]]:
        return {f.criterion.name: self.shifts[own].clip(-10, 10).round(3).tolist() for f, own in self._curved}


def _modelled_items(respondents: list[Respondent], problem: Problem) -> list[Identity]:
    """Lists the options that get an item effect: those still on offer that more than one person saw."""
    if not problem.space.can(Capability.LISTED):
        return []
    weights = defaultdict[Identity, list[float]](list)
    for each in respondents:
        for name in dict.fromkeys(each.ratings or [shown.identity for pair in each.pairs for shown in pair]):
            weights[name].append(each.weight)
    names = sorted(weights, key=lambda name: -sum(weights[name]))
    return [name for name in names if len(weights[name]) > 1 and problem.space.find(name[0])][:MOST_OPTIONS]


def _subsample(respondents: list[Respondent], rng: np.random.Generator) -> list[Respondent]:
    """Keeps at most MOST_PEOPLE respondents: the latest, or with unequal survey weights a weighted sample."""
    weights = np.array([each.weight for each in respondents])
    if len(respondents) <= MOST_PEOPLE or not np.ptp(weights):
        return respondents[-MOST_PEOPLE:]
    copies = np.bincount(resample_people(weights, MOST_PEOPLE, rng))
    return [replace(respondents[at], weight=float(copies[at])) for at in np.flatnonzero(copies)]


def _effective_counts(respondents: list[Respondent]) -> Floats:
    """Returns the survey weights as a column, scaled to sum to Kish's effective sample size."""
    weights = np.array([each.weight for each in respondents])[:, None]
    return weights * (weights.sum() / np.square(weights).sum()) if respondents else weights


def _person_data(respondent: Respondent, item_index: dict[Identity, int], problem: Problem) -> _PersonData:
    pairs, statements = respondent.pairs, []
    options = np.zeros((len(pairs), len(item_index) + 1))
    for row, (winner, loser) in zip(options, pairs, strict=True):
        row[item_index.get(winner.identity, -1)], row[item_index.get(loser.identity, -1)] = 1, -1
    for statement in respondent.statements:
        with suppress(InputError):  # what it named is gone
            statements.append(_statement_likelihood(statement, problem))
    differences = [winner.curved_features - loser.curved_features for winner, loser in pairs]
    wishes = np.array(
        [np.subtract(winner.wishes, loser.wishes, dtype=float) for winner, loser in pairs] or np.empty((0, 0))
    )
    return _PersonData(
        np.reshape(differences, (len(pairs), len(problem.scale.names))), options[:, :-1], wishes, statements
    )


def _statement_likelihood(statement: AboutCriterion, problem: Problem) -> StatementLikelihood:
    """Returns the likelihood of a statement about a criterion, as a function of the weights."""
    scale, stated = problem.scale, statement.reshaped(problem.scale, problem)
    at = scale.index(statement.criterion)
    own, axis = scale.slices[at], stated.axes[at]

    def unimportant(weights: Floats) -> Floats:
        totals = np.abs(weights @ scale.shares.T)
        return np.exp(-STATEMENT_SHARPNESS / 2 * totals[:, at] / totals.mean(axis=1))

    def profiles(weights: Floats) -> Floats:
        total = weights[:, own] @ scale.is_share[own]
        return weights[:, own] / np.where(total == 0, 1, total)[:, None]

    def favoured(weights: Floats) -> Floats:
        odds = np.exp(STATEMENT_SHARPNESS * profiles(weights)[:, 1:])
        return odds[:, list(map(fold, axis.levels or ())).index(fold(axis.favourite or ""))] / odds.sum(axis=1)

    if axis.is_ignored or axis.favourite is not None:
        return unimportant if axis.is_ignored else favoured
    # An ideal, or enough: the person's mix lies on the terms that look most like the curve that they stated.
    grid = np.linspace(axis.low, axis.high, 50)
    apart = np.array([np.std(curve(grid) - stated.curves[stated.starts[at]](grid)) for curve in scale.curves[own]])
    likeness = np.exp(-np.square((apart - apart.min()) / CURVE_BANDWIDTH))
    return lambda weights: profiles(weights) @ likeness


def _posterior_and_gradients(
    person: _PersonData, weights: Floats, wished: Floats, item_effects: Floats, sharpness: float, slip: float
) -> tuple[Floats, Floats, Floats]:
    """Returns a person's posterior over the draws, and their log-likelihood's gradients in item effects and noise."""
    differences = person.differences @ weights.T + person.wishes @ wished[: person.wishes.shape[1]]
    differences += (person.options @ item_effects)[:, None]
    right = 1 / (1 + np.exp(np.minimum(-sharpness * differences, 50)))
    likely = (1 - slip) * right + slip / 2
    logs = np.log(likely).sum(axis=0) + sum(np.log(said(weights) + STATEMENT_ERROR) for said in person.statements)
    posterior = np.exp(logs - logs.max())
    posterior /= posterior.sum()
    pulls = (1 - slip) * right * (1 - right) / likely
    by_noise = np.array([(pulls * differences).sum(axis=0), ((0.5 - right) / likely).sum(axis=0)]) @ posterior
    return posterior, sharpness * (pulls @ posterior) @ person.options, by_noise


def _item_effects_from_ratings(
    raters: list[Respondent], options: list[Identity], weights: Floats, problem: Problem
) -> Floats:
    """Returns the means and factor loadings under which utilities match the ratings' mean and covariance.

    Each person's ratings are first stretched to the range of utility that the criteria give the options they rated.
    """
    utilities = weights @ np.array([problem.point(name).features for name, _ in options]).T
    utilities -= utilities.mean(axis=1, keepdims=True)
    ratings = np.array([[own.ratings.get(name, np.nan) for name in options] for own in raters])
    rated, counts = ~np.isnan(ratings), _effective_counts(raters)
    spreads = np.array([np.ptp(utilities[:200, own], axis=1).mean() if own.any() else 0.0 for own in rated])
    missed = np.where(rated, ratings * spreads[:, None] - utilities.mean(axis=0), 0.0)
    missed -= rated * (missed.sum(axis=1) / np.maximum(rated.sum(axis=1), 1))[:, None]
    mean = (counts * missed).sum(axis=0) / ((counts * rated).sum(axis=0) + PRIOR_PEOPLE)
    own, together = np.sqrt(counts) * (missed - mean) * rated, rated.T @ (counts * rated)
    explained = np.atleast_2d(np.cov(utilities.T))
    covariance = (own.T @ own - together * explained) / (together + PRIOR_PEOPLE)
    variances, directions = np.linalg.eigh(covariance)
    strongest = [at for at in np.argsort(-variances)[:MOST_FACTORS] if variances[at] > 0]
    return np.column_stack([mean, directions[:, strongest] * np.sqrt(variances[strongest])])
