"""Runs a Bayesian method and puts its answer in the user's terms."""

from dataclasses import replace

import numpy as np

from regretopt.api.settings import SolveSettings, wrapping_up
from regretopt.bayes import optimum, value
from regretopt.bayes.posterior import Posterior
from regretopt.bayes.priors import Scenarios
from regretopt.bayes.responses import Response
from regretopt.bayes.scenarios import read_scenarios
from regretopt.bayes.search import BayesSearch
from regretopt.bayes.value import Sample
from regretopt.deadline import Deadline
from regretopt.problem import Problem
from regretopt.results import Found, Progress, Result, SampleNote, is_closed, status_of
from regretopt.search.pool import Pool
from regretopt.spaces.base import Point, distinct, signs_of, stack

DEFAULT_SAMPLES, FRESH_SAMPLES = 1_000, 5_000


def _sample(problem: Problem, settings: SolveSettings, fresh: bool = False) -> Sample | None:
    """A table of scenarios is the whole distribution, so there is no fresh sample of it."""
    if settings.scenarios is not None:
        return None if fresh else Sample.even(read_scenarios(settings.scenarios, problem.scale))
    prior = settings.prior
    if fresh and isinstance(prior, Scenarios):
        return None
    size = FRESH_SAMPLES if fresh else settings.samples or DEFAULT_SAMPLES
    rng = np.random.default_rng([settings.seed, fresh])
    return Posterior.before_answers(prior, problem.weights, problem.scale, size, rng).sample


def bayes_search(problem: Problem, settings: SolveSettings, deadline: Deadline) -> BayesSearch:
    sample = _sample(problem, settings)
    assert sample is not None
    rises, falls = signs_of(sample.weights)
    signs = (rises | problem.signs[0], falls | problem.signs[1])
    response = Response.parse(settings.response, settings.k).in_inner_units(problem.scale)
    return BayesSearch(Pool(settings.space(problem, signs), signs, deadline), sample, response, deadline)


def in_user_units(problem: Problem, sample: Sample, utility: float) -> float:
    return float(problem.scale.border.utility(utility, sample.mean))


def solve_bayes(problem: Problem, settings: SolveSettings, deadline: Deadline, progress: Progress) -> Result:
    search, k, objective = bayes_search(problem, settings, deadline), settings.k, settings.objective

    def shown(utility: float) -> float:
        return in_user_units(problem, search.sample, utility)

    if settings.method in ("exact", "mip"):
        found = optimum.optimal_set(search, k, objective, settings.gap, lambda low, up: progress(shown(low), shown(up)))
    elif settings.method == "exhaustive":
        found = optimum.exhaustive(search, k, objective)
    else:
        start = search.starting_set(k, settings.start or "greedy", np.random.default_rng(settings.seed))
        members = start if settings.method == "greedy" else search.query_iteration(start, objective)
        found = Found(members, -np.inf, optimum.ceiling(search, members, k))
    cut_short = search.cut_short
    points = problem.space.adopted(search.pool.space, found.points)
    if search.response.kind == "noiseless":
        own = problem.space.using(settings.back_end)
        points = distinct(problem.efficient(own, points, search.pool.signs, wrapping_up(deadline).share(0.5)))
        points = problem.space.filled(points, k, wrapping_up(deadline))
    lower = search.eus(points) if objective == "eus" else max(search.eus(points), search.epu(found.points))
    upper = max(found.upper, lower)
    proves = settings.method not in ("greedy", "iteration")
    # The gap is a share of the inner utility, which starts from 0 at the worst on everything.
    closed = proves and is_closed(lower, upper, settings.gap, cut_short)
    return Result(
        status_of(closed, cut_short, deadline),
        objective,
        shown(lower),
        shown(lower),
        shown(upper),
        tuple(map(problem.space.option, problem.readable(problem.space, points, deadline))),
        sample=_out_of_sample(problem, settings, search, points, found.points),
    )


def _out_of_sample(
    problem: Problem, settings: SolveSettings, search: BayesSearch, points: list[Point], asked: list[Point]
) -> SampleNote:
    fresh, size = _sample(problem, settings, fresh=True), len(search.sample.chances)
    if fresh is None:
        return SampleNote(size)
    if settings.objective == "eus":
        utilities = value.selection_utilities(fresh, stack(points), search.response)
    else:
        after = replace(search, sample=fresh).optima(value.answer_weights(fresh, stack(asked), search.response))
        chances = search.response.probabilities(fresh.weights @ stack(asked).T)
        utilities = (chances[:, chances.any(axis=0)] * (fresh.weights @ stack(after).T)).sum(axis=1)
    utilities = problem.scale.border.utility(utilities, fresh.weights)
    return SampleNote(size, float(utilities.mean()), float(utilities.std() / np.sqrt(len(utilities))))
