"""What the hierarchy cannot see: people's curves, what they said outright, and the appeal of particular options.

By Monte Carlo EM. In each round everybody weighs the same draws from the prior, moved by their context, by all that
they said. The means of the Gaussians behind those draws then move to the mean of people's posteriors, and a mean appeal
takes a Newton step. Every sum over people counts them by their survey weights.
"""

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
CRITERIA_ROUNDS, APPEAL_ROUNDS = 15, 10
"""Appeal comes last, so that it takes only what the criteria cannot explain."""
STRIDE = 1.8
"""EM creeps where each person says little, and still converges with steps up to twice as long."""
PRIOR_PEOPLE = 3
"""Every estimate is shrunk as if this many more people had shown nothing unusual."""
MOST_SHARPNESS, LEAST_SLIP = 200.0, 0.02
"""Sharper choices would leave each person too few draws. Much blunter ones than they made would favour steep curves."""
SHARPENING = 1.25
"""The hierarchy's lines are straight, so it takes the effect of curves for noise. While curves are learned, each round
moves the sharpness and the slip by this factor, whichever way the likelihood rises."""
APPEAL_SD = 0.2
CLEAR = 2.5
"""An appeal within this many standard errors of none is dropped."""
DISSENT = 0.6
"""A few choices each cannot show how people differ on an appeal, so its spread is taken to be this share of it."""
ALIKE_CURVES, KEENNESS, MISSPOKEN = 0.1, 10.0, 0.01
REMEMBERED_CONTEXTS = 50

Regressors = tuple[float | None, ...]
"""A person's standardised context. None where it is not known."""
Evidence = Callable[[Floats], Floats]
"""The likelihood of each of some weight vectors (n, d)."""


class _Person(NamedTuple):
    leads: Floats
    """(pairs, d)"""
    options: Floats
    """(pairs, options that may have appeal): 1 for the winner, and -1 for the loser."""
    wishes: Floats
    statements: list[Evidence]


class _Draws:
    """People from the prior, whose Gaussians have the means `shifts`."""

    def __init__(self, prior: FittedPrior, problem: Problem) -> None:
        self._scale = scale = problem.scale
        self._ratios, self._population = Ratios(scale, [Block(*block) for block in prior.blocks]), prior.population
        self._mean, self._root = np.array(prior.population.mean), np.linalg.cholesky(prior.population.covariance)
        self._bent = [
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
        """The Gaussians, and the weights that they stand for in someone with these regressors."""
        half, size = rng.standard_normal((DRAWS // 2, len(self.shifts))), len(self._scale.names)
        normals = self.shifts + np.vstack([half, -half])
        effects = np.reshape(self._population.effects, (-1, len(self._mean)))
        centres, unknown = self._mean + normals[:, size:] @ self._root.T, rng.standard_normal((DRAWS, len(effects)))
        spreading, profiles = np.eye(size), np.ones((DRAWS, size))
        for function, own in self._bent:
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
        return {f.criterion.name: self.shifts[own].clip(-10, 10).round(3).tolist() for f, own in self._bent}


def refined(prior: FittedPrior, panel: Panel, hierarchy: Hierarchy, seed: int) -> FittedPrior:
    problem, rng = panel.problem, np.random.default_rng([seed, 1])
    respondents = [respondent for respondent in panel.people if respondent.weight]
    raters, options = [each for each in respondents if each.ratings], _most_mentioned(respondents, problem)
    places = {} if raters else {name: at for at, name in enumerate(options)}
    heard = _heard([each for each in respondents if each.pairs or each.statements], rng)
    people, counts = [_person(each, places, problem) for each in heard], _counts(heard)
    draws, appeal, precision = _Draws(prior, problem), np.zeros(len(places)), np.eye(len(places))
    regressors = [draws.regressors_of(each.context) for each in heard]
    noise = start = np.array([min(hierarchy.sharpness, MOST_SHARPNESS), max(hierarchy.slip, LEAST_SLIP)])
    # Without curves or statements, the hierarchy has already seen all that bears on the weights.
    is_news = bool(draws.curves) or any(person.statements for person in people)
    stages = [False] * CRITERIA_ROUNDS * is_news + [True] * APPEAL_ROUNDS * bool(places)
    for learns_appeal in stages if people else ():
        normals, weights_of = draws(rng)
        wished = rng.standard_exponential((max(p.wishes.shape[1] for p in people), DRAWS)) / len(problem.scale.criteria)
        weighed = (_weighed(p, weights_of(r), wished, appeal, *noise) for p, r in zip(people, regressors, strict=True))
        chances, slopes, noise_slopes = map(np.array, zip(*weighed, strict=True))
        if draws.curves and not learns_appeal:
            noise = noise * SHARPENING ** np.sign((counts * noise_slopes).sum(axis=0))
            noise = noise.clip([start[0], LEAST_SLIP], [MOST_SHARPNESS, start[1]])
        if is_news:
            total = (counts * chances).sum(axis=0) @ normals
            draws.shifts += STRIDE * (total / (counts.sum() + PRIOR_PEOPLE) - draws.shifts)
        if learns_appeal:
            roots = np.sqrt(counts) * slopes
            precision = roots.T @ roots + np.eye(len(places)) / APPEAL_SD**2
            appeal += np.linalg.solve(precision, (counts * slopes).sum(axis=0) - appeal / APPEAL_SD**2)
    if raters and options:
        rows = _from_ratings(raters, options, draws(rng)[1](draws.regressors_of({})), problem)
    else:
        certainty = appeal**2 / np.linalg.inv(precision).diagonal()
        appeal *= 1 - CLEAR**2 / np.maximum(certainty, CLEAR**2)
        greatest = [at for at in np.argsort(-np.abs(appeal))[:MOST_FACTORS] if appeal[at]]
        rows = np.column_stack([appeal, DISSENT * np.diag(appeal)[:, greatest]])
    kept = {name: row.tolist() for name, row in zip(options, rows.round(4), strict=True) if row.any()}
    return prior.model_copy(
        update={
            "population": prior.population.model_copy(update={"mean": draws.mean.tolist()}),
            "curves": draws.curves,
            "appeal": ItemEffects(options=list(kept), rows=list(kept.values())) if kept else None,
        }
    )


def _most_mentioned(respondents: list[Respondent], problem: Problem) -> list[Identity]:
    """The options that may have an appeal: still on offer, and met by more than one person."""
    if not problem.space.can(Capability.LISTED):
        return []
    weights = defaultdict[Identity, list[float]](list)
    for each in respondents:
        for name in dict.fromkeys(each.ratings or [shown.identity for pair in each.pairs for shown in pair]):
            weights[name].append(each.weight)
    names = sorted(weights, key=lambda name: -sum(weights[name]))
    return [name for name in names if len(weights[name]) > 1 and problem.space.find(name[0])][:MOST_OPTIONS]


def _heard(respondents: list[Respondent], rng: np.random.Generator) -> list[Respondent]:
    """Of too many, the latest. Weights describe a whole sample, which may be sorted by group, so it is drawn from."""
    weights = np.array([each.weight for each in respondents])
    if len(respondents) <= MOST_PEOPLE or not np.ptp(weights):
        return respondents[-MOST_PEOPLE:]
    copies = np.bincount(resample_people(weights, MOST_PEOPLE, rng))
    return [replace(respondents[at], weight=float(copies[at])) for at in np.flatnonzero(copies)]


def _counts(respondents: list[Respondent]) -> Floats:
    """(people, 1): how many people each stands for."""
    weights = np.array([each.weight for each in respondents])[:, None]
    return weights * (weights.sum() / np.square(weights).sum()) if respondents else weights


def _person(respondent: Respondent, places: dict[Identity, int], problem: Problem) -> _Person:
    pairs, statements = respondent.pairs, []
    options = np.zeros((len(pairs), len(places) + 1))
    for row, (winner, loser) in zip(options, pairs, strict=True):
        row[places.get(winner.identity, -1)], row[places.get(loser.identity, -1)] = 1, -1
    for statement in respondent.statements:
        with suppress(InputError):  # what it named is gone
            statements.append(_evidence(statement, problem))
    leads = [winner.curved_features - loser.curved_features for winner, loser in pairs]
    wishes = np.array(
        [np.subtract(winner.wishes, loser.wishes, dtype=float) for winner, loser in pairs] or np.empty((0, 0))
    )
    return _Person(np.reshape(leads, (len(pairs), len(problem.scale.names))), options[:, :-1], wishes, statements)


def _evidence(statement: AboutCriterion, problem: Problem) -> Evidence:
    scale, stated = problem.scale, statement.reshaped(problem.scale, problem)
    at = scale.index(statement.criterion)
    own, axis = scale.slices[at], stated.axes[at]

    def unimportant(weights: Floats) -> Floats:
        totals = np.abs(weights @ scale.shares.T)
        return np.exp(-KEENNESS / 2 * totals[:, at] / totals.mean(axis=1))

    def profiles(weights: Floats) -> Floats:
        total = weights[:, own] @ scale.is_share[own]
        return weights[:, own] / np.where(total == 0, 1, total)[:, None]

    def favoured(weights: Floats) -> Floats:
        odds = np.exp(KEENNESS * profiles(weights)[:, 1:])
        return odds[:, list(map(fold, axis.levels or ())).index(fold(axis.favourite or ""))] / odds.sum(axis=1)

    if axis.is_ignored or axis.favourite is not None:
        return unimportant if axis.is_ignored else favoured
    # An ideal, or enough: the person's mix lies on the terms that look most like the curve that they stated.
    grid = np.linspace(axis.low, axis.high, 50)
    apart = np.array([np.std(curve(grid) - stated.curves[stated.starts[at]](grid)) for curve in scale.curves[own]])
    likeness = np.exp(-np.square((apart - apart.min()) / ALIKE_CURVES))
    return lambda weights: profiles(weights) @ likeness


def _weighed(
    person: _Person, weights: Floats, wished: Floats, appeal: Floats, sharpness: float, slip: float
) -> tuple[Floats, Floats, Floats]:
    """The person's posterior over the draws, and their log-likelihood's slopes in each appeal and in the noise."""
    leads = person.leads @ weights.T + person.wishes @ wished[: person.wishes.shape[1]]
    leads += (person.options @ appeal)[:, None]
    right = 1 / (1 + np.exp(np.minimum(-sharpness * leads, 50)))
    likely = (1 - slip) * right + slip / 2
    logs = np.log(likely).sum(axis=0) + sum(np.log(said(weights) + MISSPOKEN) for said in person.statements)
    chances = np.exp(logs - logs.max())
    chances /= chances.sum()
    pulls = (1 - slip) * right * (1 - right) / likely
    by_noise = np.array([(pulls * leads).sum(axis=0), ((0.5 - right) / likely).sum(axis=0)]) @ chances
    return chances, sharpness * (pulls @ chances) @ person.options, by_noise


def _from_ratings(raters: list[Respondent], options: list[Identity], weights: Floats, problem: Problem) -> Floats:
    """The mean and loadings with which utilities have the ratings' mean and covariance, on the criteria's spread."""
    utilities = weights @ np.array([problem.point(name).features for name, _ in options]).T
    utilities -= utilities.mean(axis=1, keepdims=True)
    ratings = np.array([[own.ratings.get(name, np.nan) for name in options] for own in raters])
    rated, counts = ~np.isnan(ratings), _counts(raters)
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
