"""Runs a regret method and puts its answer in the user's terms."""

from dataclasses import replace

import numpy as np

from regretopt.api.settings import SolveSettings, wrapping_up
from regretopt.deadline import Deadline
from regretopt.problem import Problem
from regretopt.regret import queries
from regretopt.regret.adversaries.base import WorstCase
from regretopt.regret.minimax import Minimax, minimax
from regretopt.regret.money import money_bound
from regretopt.regret.search import RegretSearch
from regretopt.results import Progress, Result, Witness, is_closed, status_of
from regretopt.search.pool import Pool
from regretopt.spaces.base import distinct, stack
from regretopt.spaces.scored import ScoredSpace
from regretopt.utility.polytope import WeightSet


def regret_search(problem: Problem, settings: SolveSettings, deadline: Deadline) -> RegretSearch:
    pool = Pool(settings.space(problem), problem.signs, deadline)
    return RegretSearch.over(pool, WeightSet(problem.weights), deadline, only_mip=settings.method == "mip")


def witness_of(problem: Problem, space: ScoredSpace, case: WorstCase) -> Witness:
    return Witness.of(problem.scale, case.weights, space.option(case.rival), case.attained)


def solve_regret(problem: Problem, settings: SolveSettings, deadline: Deadline, progress: Progress) -> Result:
    """The least WR equals the least SMR, and a set that attains SMR's attains both."""
    search, loss = regret_search(problem, settings, deadline), problem.scale.border.loss
    space, exact = search.pool.space, settings.method in ("exact", "mip")
    if exact:
        found = minimax(search, settings.k, settings.gap, lambda lower, upper: progress(loss(lower), loss(upper)))
    else:
        found = _heuristic(search, settings)
    points = problem.space.adopted(search.pool.space, found.points)
    own = problem.space.using(settings.back_end)
    efficient = distinct(problem.efficient(own, points, problem.signs, wrapping_up(deadline).share(0.5)))
    filled = problem.space.filled(efficient, settings.k, wrapping_up(deadline))
    search, upper, case = _judge(problem, search), found.upper, found.case
    # Added or improved options may serve the witness, which must then be found again.
    if filled != points or search.pool.space is not space:
        case = search.against(stack(filled))
        upper = max(min(upper, case.bound), case.attained)
    if settings.objective == "wr" and not exact:
        upper = min(upper, queries.worst_case_regret(search, filled)[1])
    lower = min(found.lower, upper)
    return Result(
        status_of(exact and is_closed(lower, upper, settings.gap, found.cut_short), found.cut_short, deadline),
        settings.objective,
        loss(upper),
        loss(lower),
        loss(upper),
        tuple(map(problem.space.option, problem.readable(problem.space, filled, deadline))),
        witness_of(problem, search.pool.space, case),
        money_bound(search, stack(filled), case, problem.money_slopes),
    )


def _judge(problem: Problem, search: RegretSearch) -> RegretSearch:
    """Who has the last word on a set. Where the undominated options can be listed, no MIP solver does."""
    if search.pool.complete:
        return search
    deadline = wrapping_up(search.deadline)
    pool = Pool(problem.space, problem.signs, deadline)
    return RegretSearch.over(pool, search.weights, deadline) if pool.complete else search


def _heuristic(search: RegretSearch, settings: SolveSettings) -> Minimax:
    # Time is kept back for the bound, which is loose if the adversary cannot finish.
    finding = replace(search, deadline=search.deadline.share(0.7))
    if settings.method == "greedy":
        points = queries.greedy(finding, settings.k)
    else:
        start = queries.starting_set(
            finding, settings.k, settings.start or "current", np.random.default_rng(settings.seed)
        )
        points = queries.query_iteration(finding, start)
    hurried = finding.cut_short
    return Minimax(points, search.worst_case(points), cut_short=hurried or search.cut_short)
