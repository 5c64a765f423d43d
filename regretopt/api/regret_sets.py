"""Runs a regret method and puts its answer in the user's terms."""

from dataclasses import replace

import numpy as np

from regretopt.api.settings import Settings
from regretopt.deadline import Deadline
from regretopt.problem.polytope import WeightSet
from regretopt.regret import queries
from regretopt.regret.adversary import WorstCase
from regretopt.regret.minimax import Minimax, minimax
from regretopt.regret.money import money_bound
from regretopt.regret.search import RegretSearch
from regretopt.search.pool import Pool
from regretopt.search.result import Progress, Result, Witness, is_closed
from regretopt.space.base import Space, stack
from regretopt.space.problem import Problem


def regret_search(problem: Problem, settings: Settings, deadline: Deadline) -> RegretSearch:
    pool = Pool(settings.space(problem), problem.signs)
    return RegretSearch.over(pool, WeightSet(problem.weights), deadline, only_mip=settings.method == "mip")


def witness_of(problem: Problem, space: Space, case: WorstCase) -> Witness:
    return Witness(
        problem.scale.named(case.weights), space.option(case.rival), max(case.attained, 0) * problem.scale.unit
    )


def solve_regret(problem: Problem, settings: Settings, deadline: Deadline, progress: Progress) -> Result:
    """The least WR equals the least SMR, and a set that attains SMR's attains both."""
    search, unit = regret_search(problem, settings, deadline), problem.scale.unit
    exact = settings.method in ("exact", "mip")
    if exact:
        found = minimax(search, settings.k, settings.gap, lambda lower, upper: progress(lower * unit, upper * unit))
    else:
        found = _heuristic(search, settings)
    space, upper, case = search.pool.space, found.upper, found.case
    points = problem.adopted(space, found.points)
    filled = problem.space.filled(points, settings.k)
    if settings.method == "mip" and deadline.expired and problem.space.undominated(problem.signs):
        # An adversary MIP that was cut short proves little, and listed options can be judged in a moment.
        search = regret_search(problem, replace(settings, method="exact"), Deadline(1))
        space, case = problem.space, search.worst_case(filled)
        upper = min(upper, case.bound)
    elif len(filled) > len(points):
        # The added options may serve the witness, which must then be found again.
        case = search.against(stack(filled))
        upper = min(upper, case.bound)
    if settings.objective == "wr" and not exact:
        upper = min(upper, queries.worst_case_regret(search, filled)[1])
    lower = min(found.lower, upper)
    return Result(
        "optimal" if exact and is_closed(lower, upper, settings.gap, deadline) else "heuristic",
        settings.objective,
        upper * unit,
        lower * unit,
        upper * unit,
        tuple(map(problem.space.option, problem.readable(problem.space, filled, deadline))),
        witness_of(problem, space, case),
        money_bound(search, stack(filled), case, problem.money_slopes),
    )


def _heuristic(search: RegretSearch, settings: Settings) -> Minimax:
    # Time is kept back for the bound, which is loose if the adversary cannot finish.
    finding = replace(search, deadline=search.deadline.share(0.7))
    if settings.method == "greedy":
        points = queries.greedy(finding, settings.k)
    else:
        start = queries.starting_set(
            finding, settings.k, settings.start or "current", np.random.default_rng(settings.seed)
        )
        points = queries.query_iteration(finding, start)
    return Minimax(points, search.worst_case(points))
