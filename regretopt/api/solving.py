"""`solve`: finds the best set of options, by minimax regret or by expected utility."""

import logging
import os
import time
from dataclasses import replace
from typing import Any

import numpy as np

from regretopt.api.settings import Method, Objective, SolveSettings, Start, prepare, wrapping_up
from regretopt.bayes import optimum
from regretopt.bayes.likelihood import Response
from regretopt.bayes.posterior import Posterior
from regretopt.bayes.priors import Scenarios
from regretopt.bayes.search import BayesSearch, Sample, answer_weights, selection_utilities
from regretopt.deadline import Deadline, Share
from regretopt.errors import checked_keywords
from regretopt.io.priors import read_scenarios
from regretopt.problem import Problem
from regretopt.regret.adversaries.base import WorstCase
from regretopt.regret.minimax import Minimax, greedy, minimax, query_iteration, starting_set, worst_case_regret
from regretopt.regret.search import RegretSearch, money_bound
from regretopt.results import Found, Progress, Result, SampleNote, Witness, is_closed, no_progress, status_of
from regretopt.search import Pool
from regretopt.solvers.solver import AnySolver
from regretopt.spaces.base import Point, distinct, signs_of, stack
from regretopt.spaces.scored import ScoredSpace
from regretopt.utility.polytope import WeightSet

DEFAULT_SAMPLES, FRESH_SAMPLES = 1_000, 5_000

logger = logging.getLogger(__name__)


@checked_keywords
def solve(
    problem: Problem,
    k: int = 1,
    *,
    objective: Objective = "regret",
    method: Method = "exact",
    solver: AnySolver | None = None,
    time_limit: float | None = None,
    gap: float = 0.0,
    threads: int | None = None,
    start: Start | None = None,
    seed: int = 0,
    samples: int | None = None,
    scenarios: Any = None,
    prior: Any = None,
    response: str = "noiseless",
    export_mips: str | os.PathLike[str] | None = None,
    progress: Progress = no_progress,
) -> Result:
    """Find the best set of k options. A time limit or Ctrl-C returns the best so far, with bounds that still hold.

    Args:
        problem: The problem, from `load`.
        k: The number of options in the set.
        objective: What to optimise: the least max regret ("regret") or worst-case regret after an answer ("wr"), or
            the greatest expected utility of selection ("eus") or expected posterior utility ("epu").
        method: "exact", "mip" and "exhaustive" prove their answer; "iteration" and "greedy" are heuristics.
        solver: The solver for any MIPs: a `Solver`, or any `name` that one takes. By default, the problem's.
        time_limit: The most seconds to search for. By default there is no limit.
        gap: Stop once `upper - lower` is at most this share of `upper`.
        threads: The number of threads for the solver, in place of its own setting.
        start: Where "iteration" starts: "current", "greedy", "sampled" or "random".
        seed: The seed for everything random.
        samples: The number of weight vectors to draw from the prior; by default 1,000.
        scenarios: A file, data frame or array of equally likely weight vectors, in place of draws from a prior.
        prior: The distribution of the weights, in any form that `Interview` takes.
        response: How people choose from a set: "noiseless", "constant:P" or "logistic:G".
        export_mips: A folder to write each MIP to, as MPS.
        progress: A function that is called with the lower and the upper bound whenever either moves.
    """

    def moved(lower: float, upper: float) -> None:
        logger.debug("bounds %.6g to %.6g", lower, upper)
        progress(lower, upper)

    settings, problem = prepare(
        problem,
        k=k,
        objective=objective,
        method=method,
        solver=solver,
        time_limit=time_limit,
        gap=gap,
        threads=threads,
        start=start,
        seed=seed,
        samples=samples,
        scenarios=scenarios,
        prior=prior,
        response=response,
        export_mips=export_mips,
    )
    started, deadline = time.perf_counter(), Deadline(settings.time_limit)
    if k > 1 or settings.is_bayesian or settings.method == "mip" or problem.space.formulation is None:
        problem = problem.untraced or problem  # these proofs need binaries
    with deadline.catching_interrupt():
        result = (_solve_bayes if settings.is_bayesian else _solve_regret)(problem, settings, deadline, moved)
    spent = {"solve": time.perf_counter() - started, "build": settings.back_end.journal.build_seconds}
    logger.info(
        "%s for k = %d by %s: %s, bounds %.6g to %.6g", objective, k, method, result.status, result.lower, result.upper
    )
    return replace(result, seconds={"load": problem.load_seconds, **spent}, ranges=problem.ranges)


def _solve_regret(problem: Problem, settings: SolveSettings, deadline: Deadline, progress: Progress) -> Result:
    """Minimise setwise max regret. This also serves WR: both have the same minimum, and this set attains both."""
    search, loss = regret_search(problem, settings, deadline), problem.scale.border.loss
    space, exact = search.pool.space, settings.method in ("exact", "mip")
    if exact:
        found = minimax(search, settings.k, settings.gap, lambda lower, upper: progress(loss(lower), loss(upper)))
    else:
        found = _heuristic(search, settings)
    points = problem.space.adopted(search.pool.space, found.points)
    own = problem.space.using(settings.back_end)
    efficient = distinct(
        problem.efficient(own, points, problem.signs, wrapping_up(deadline).share(Share.EFFICIENT_SET))
    )
    filled = problem.space.filled(efficient, settings.k, wrapping_up(deadline))
    search, upper, case = _final_search(problem, search), found.upper, found.case
    # Added or improved options may serve the witness, which must then be found again.
    if filled != points or search.pool.space is not space:
        case = search.against(stack(filled))
        upper = max(min(upper, case.bound), case.attained)
    if settings.objective == "wr" and not exact:
        upper = min(upper, worst_case_regret(search, filled)[1])
    lower = min(found.lower, upper)
    return Result(
        status_of(exact and is_closed(lower, upper, settings.gap, found.cut_short), found.cut_short, deadline),
        settings.objective,
        loss(upper),
        loss(lower),
        loss(upper),
        tuple(map(problem.space.option, problem.aligned(problem.space, filled, deadline))),
        witness_of(problem, search.pool.space, case),
        money_bound(search, stack(filled), case, problem.money_slopes),
    )


def _final_search(problem: Problem, search: RegretSearch) -> RegretSearch:
    """Return the search that evaluates the final set: over the undominated options, if they can be listed."""
    if search.pool.complete:
        return search
    deadline = wrapping_up(search.deadline)
    pool = Pool(problem.space, problem.signs, deadline)
    return RegretSearch.over(pool, search.weights, deadline) if pool.complete else search


def _heuristic(search: RegretSearch, settings: SolveSettings) -> Minimax:
    """Find a set by the greedy method or query iteration, and bound its regret."""
    # Time is kept back for the bound, which is loose if the adversary cannot finish.
    finding = replace(search, deadline=search.deadline.share(Share.HEURISTIC_SET))
    if settings.method == "greedy":
        points = greedy(finding, settings.k)
    else:
        start = starting_set(finding, settings.k, settings.start or "current", np.random.default_rng(settings.seed))
        points = query_iteration(finding, start)
    was_cut_short = finding.cut_short
    return Minimax(points, search.worst_case(points), cut_short=was_cut_short or search.cut_short)


def _solve_bayes(problem: Problem, settings: SolveSettings, deadline: Deadline, progress: Progress) -> Result:
    """Maximise EUS or EPU over a sample of weights."""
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
        points = distinct(
            problem.efficient(own, points, search.pool.signs, wrapping_up(deadline).share(Share.EFFICIENT_SET))
        )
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
        tuple(map(problem.space.option, problem.aligned(problem.space, points, deadline))),
        sample=_out_of_sample(problem, settings, search, points, found.points),
    )


def _out_of_sample(
    problem: Problem, settings: SolveSettings, search: BayesSearch, points: list[Point], asked: list[Point]
) -> SampleNote:
    """Estimate the set's value on a fresh sample, since its value on the sample it was chosen for is optimistic."""
    fresh, size = _sample(problem, settings, fresh=True), len(search.sample.chances)
    if fresh is None:
        return SampleNote(size)
    if settings.objective == "eus":
        utilities = selection_utilities(fresh, stack(points), search.response)
    else:
        after = replace(search, sample=fresh).optima(answer_weights(fresh, stack(asked), search.response))
        chances = search.response.probabilities(fresh.weights @ stack(asked).T)
        utilities = (chances[:, chances.any(axis=0)] * (fresh.weights @ stack(after).T)).sum(axis=1)
    utilities = problem.scale.border.utility(utilities, fresh.weights)
    return SampleNote(size, float(utilities.mean()), float(utilities.std() / np.sqrt(len(utilities))))


def _sample(problem: Problem, settings: SolveSettings, fresh: bool = False) -> Sample | None:
    """Return a sample of weights. Scenarios are the whole distribution, so they have no `fresh` sample."""
    if settings.scenarios is not None:
        return None if fresh else Sample.even(read_scenarios(settings.scenarios, problem.scale))
    prior = settings.prior
    if fresh and isinstance(prior, Scenarios):
        return None
    size = FRESH_SAMPLES if fresh else settings.samples or DEFAULT_SAMPLES
    rng = np.random.default_rng([settings.seed, fresh])
    return Posterior.before_answers(prior, problem.weights, problem.scale, size, rng).sample


def bayes_search(problem: Problem, settings: SolveSettings, deadline: Deadline) -> BayesSearch:
    """Set up a search by expected utility over a sample from the prior."""
    sample = _sample(problem, settings)
    assert sample is not None
    rises, falls = signs_of(sample.weights)
    signs = (rises | problem.signs[0], falls | problem.signs[1])
    response = Response.parse(settings.response, settings.k).in_inner_units(problem.scale)
    return BayesSearch(Pool(settings.space(problem, signs), signs, deadline), sample, response, deadline)


def in_user_units(problem: Problem, sample: Sample, utility: float) -> float:
    """Convert an expected utility from the internal scale to the user's."""
    return float(problem.scale.border.utility(utility, sample.mean))


def regret_search(problem: Problem, settings: SolveSettings, deadline: Deadline) -> RegretSearch:
    """Set up a search by regret over all the weights that the problem allows."""
    pool = Pool(settings.space(problem), problem.signs, deadline)
    return RegretSearch.over(pool, WeightSet(problem.weights), deadline, only_mip=settings.method == "mip")


def witness_of(problem: Problem, space: ScoredSpace, case: WorstCase) -> Witness:
    """Return a worst case as users see it."""
    return Witness.of(problem.scale, case.weights, space.option(case.rival), case.attained)
