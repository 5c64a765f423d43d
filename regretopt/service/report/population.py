"""What customers weigh, estimated for all of them at once, so that no interview's prior has a say.

A mixed logit, by simulated maximum likelihood. A criterion's swing is the utility of its best over its worst, and the
swings are log-normal among customers. Unlike `fit`, it gives each customer their own favourites, ideals and wishes.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from regretopt.arrays import Bools, Floats, Ints
from regretopt.bayes.posterior import Posterior
from regretopt.bayes.priors import Default
from regretopt.interview.step import Step
from regretopt.problem import Problem
from regretopt.tolerances import TINY
from regretopt.utility.scale import Scale

DRAWS, SLIP = 1_000, 0.04
USUAL_LOG_SWING, LOG_SWING_SD = 1.0, 2.0
USUAL_SPREAD, SPREAD_SD = 0.7, 0.25
"""Weak priors, which keep the estimates finite where answers are few."""
CLEAR = 3.0
"""The log-likelihood that a criterion must add. One that nobody weighs adds about none."""


class Customer(NamedTuple):
    leads: Floats
    """(pairs, parameters): a chosen option's features less another's."""
    shapes: Floats
    """(parameters, draws): the weights that they may have, were each swing 1."""
    owners: Ints
    """Each parameter's criterion. Wishes share one more."""

    @classmethod
    def of(cls, step: Step, today: Scale) -> "Customer":
        problem, choices = step.problem, [seen for seen in step.belief.observations if seen.chosen is not None]
        leads = [
            seen.features[seen.chosen] - other
            for seen in choices
            for at, other in enumerate(seen.features)
            if at != seen.chosen
        ]
        owners = np.minimum(problem.scale.owners, len(today.criteria))
        return cls(np.reshape(leads, (-1, len(owners))), _shapes(problem, today), owners)


class Population(NamedTuple):
    swings: Floats
    """(draws, criteria)"""
    chances: Floats
    """(draws,), given the answers."""
    counts: Bools
    """For each criterion, whether the answers clearly show that anyone weighs it."""


@lru_cache(64)
def _shapes(problem: Problem, today: Scale) -> Floats:
    """Over today's ranges, since an interview keeps the scale that it began with."""
    scale, rng = problem.scale, np.random.default_rng(0)
    shapes = Posterior.before_answers(Default(), problem.weights, scale, DRAWS, rng).weights.T.copy()
    for at, (criterion, own) in enumerate(zip(scale.criteria, scale.slices, strict=True)):
        axis = (today if at < len(today.criteria) else scale).axes[at]
        if criterion.prefer == "any" and axis.levels:
            heights = np.array([scale.features_of({criterion.name: level})[own] for level in axis.levels])
        else:
            heights = np.transpose([curve(np.linspace(axis.low, axis.high, 50)) for curve in scale.curves[own]])
        swings = np.ptp(heights @ shapes[own], axis=0)
        shapes[own] /= np.where(swings > TINY, swings, np.inf)
    return shapes


def population_of(customers: Sequence[Customer], criteria: int) -> Population:
    size = criteria + 1
    normals = np.random.default_rng(0).standard_normal((len(customers), size, DRAWS))
    usual, sds = np.repeat([USUAL_LOG_SWING, USUAL_SPREAD], size), np.repeat([LOG_SWING_SD, SPREAD_SD], size)

    def swings_at(estimate: Floats) -> Floats:
        return np.exp(estimate[:size, None] + estimate[size:, None] * normals)

    def misfit(estimate: Floats) -> tuple[float, Floats]:
        fits, _, slopes = _weighed(customers, swings_at(estimate))
        gradient = np.append(slopes.sum(axis=(0, 2)), (slopes * normals).sum(axis=(0, 2)))
        return np.square((estimate - usual) / sds).sum() / 2 - fits, (estimate - usual) / sds**2 - gradient

    bounds = [(-10, 10)] * size + [(0, 3)] * size
    swings = swings_at(minimize(misfit, usual, jac=True, bounds=bounds, options={"ftol": 1e-6}).x)
    fits, chances, _ = _weighed(customers, swings)
    without = [_weighed(customers, swings * (np.arange(size) != at)[:, None])[0] for at in range(criteria)]
    # What a customer said does not matter has no shape.
    heeded = np.array([np.bincount(each.owners, each.shapes.any(axis=1), size) > 0 for each in customers])
    return Population(
        np.hstack(list(swings * heeded[..., None]))[:criteria].T,
        chances.ravel() / len(customers),
        fits - np.array(without) > CLEAR,
    )


def _weighed(customers: Sequence[Customer], swings: Floats) -> tuple[float, Floats, Floats]:
    """The log-likelihood, each customer's posterior over their draws, and its slope in the log of each swing."""
    fits, chances, slopes = 0.0, np.empty((len(customers), DRAWS)), np.zeros_like(swings)
    for at, (leads, shapes, owners) in enumerate(customers):
        weights = shapes * swings[at, owners]
        right = expit(leads @ weights)
        likely = (1 - SLIP) * right + SLIP / 2
        logs = np.log(likely).sum(axis=0)
        fits += (fit := float(logsumexp(logs)))
        chances[at] = np.exp(logs - fit)
        pulls = (1 - SLIP) * right * (1 - right) / likely * chances[at]
        slopes[at] = (np.arange(swings.shape[1])[:, None] == owners) @ (weights * (leads.T @ pulls))
    return fits, chances, slopes
