"""Finds the set with the least max regret, exactly or by the heuristics that choose questions."""

import numpy as np

from regretopt.arrays import Floats
from regretopt.errors import one_of
from regretopt.regret.adversaries.vertices import TooManyVertices, region_vertices
from regretopt.regret.masters.growing import GrowingMaster
from regretopt.regret.masters.intervals import IntervalMaster
from regretopt.regret.masters.listed import Master, PoolMaster, constraint_generation
from regretopt.regret.masters.listed import Minimax as Minimax
from regretopt.regret.masters.mip import VertexMaster
from regretopt.regret.search import RegretSearch
from regretopt.results import Progress, no_progress
from regretopt.search import iterate
from regretopt.solvers.lp import DenseLp
from regretopt.spaces.base import Capability, Point, distinct
from regretopt.spaces.mip.traced import TracedSpace
from regretopt.tolerances import CLOSED

FEW_VERTICES = 16
"""The most vertices for which `VertexMaster` is used. Each costs one weighted sum."""
STARTS = ("current", "greedy", "sampled", "random")


def minimax(search: RegretSearch, k: int, gap: float = 0.0, progress: Progress = no_progress) -> Minimax:
    """Find the k options with the least max regret, to within the relative `gap` or until the deadline."""
    return constraint_generation(search, _master(search, k), gap, progress)


def _master(search: RegretSearch, k: int) -> Master:
    if search.pool.complete:
        return PoolMaster(search, k)
    # With one member and independent intervals the true adversary is usually one cheap solve, with the deepest cuts.
    if k == 1 and search.weights.certain.is_box and search.prove and search.pool.space.formulation:
        return IntervalMaster(search, search.pool.space.formulation)
    if k == 1 and search.prove and (corners := _few_vertices(search)) is not None:
        return VertexMaster(search, corners)
    return GrowingMaster(search, k)


def _few_vertices(search: RegretSearch) -> Floats | None:
    """Return the weights' vertices if `VertexMaster` suits the problem, or else None.

    It does not where weighted sums come in batches, since a search among those finds good options before any MIP.
    A traced LP is the exception, since its best option is usually a mix that no weighted sum finds.
    """
    polytope, space = search.weights.certain, search.pool.space
    has_batches = space.can(Capability.BATCHES) and not isinstance(space.raw, TracedSpace)
    if polytope.dimension > FEW_VERTICES or has_batches or space.formulation is None:
        return None
    try:
        corners = region_vertices(polytope, np.zeros((1, polytope.dimension)))
    except TooManyVertices:
        return None
    return corners if 0 < len(corners) <= FEW_VERTICES else None


def worst_case_regret(search: RegretSearch, members: list[Point]) -> tuple[float, float]:
    """Bound WR, the minimax regret that is left after the worst answer to this question, from below and above."""
    answers = [minimax(region, 1) for region in search.regions(members)]
    return max(answer.lower for answer in answers), max(answer.upper for answer in answers)


def transform(search: RegretSearch, members: list[Point]) -> list[Point]:
    """Apply the operator T: replace each member by the minimax option for the weights that prefer it."""
    return distinct(minimax(region, 1).points[0] for region in search.regions(members))


def current_solution(search: RegretSearch, k: int) -> list[Point]:
    """Build a set by the current solution strategy: the minimax option, then repeatedly the set's worst rival."""
    first = minimax(search, 1)
    members, case = first.points, first.case
    while len(members) < k and case.attained > CLOSED:
        members = [*members, case.rival]
        if len(members) < k:
            case = search.worst_case(members)
    return members


def greedy(search: RegretSearch, k: int) -> list[Point]:
    """Build a set greedily: the minimax option, then repeatedly the pool's option that lowers SMR most."""
    members = minimax(search, 1).points
    while len(members) < k and (addition := _best_addition(search, members)) is not None:
        members = [*members, addition]
    return members


def _best_addition(search: RegretSearch, members: list[Point]) -> Point | None:
    pool, case = search.pool, search.worst_case(members)
    if case.attained <= CLOSED:
        return None
    # Where several witnesses tie, no one option lowers SMR; the rival at least removes one of them.
    best, least = case.rival, search.worst_case([*members, case.rival]).attained
    tried = {best}
    while not search.deadline.expired:
        witnesses = search.witnesses()
        own = np.max([witnesses @ member.features for member in members], axis=0)
        utilities = witnesses @ pool.features.T
        worst = (utilities.max(axis=1, keepdims=True) - np.maximum(utilities, own[:, None])).max(axis=0)
        candidate = pool.point(int(worst.argmin()))
        if worst.min() >= least - CLOSED or candidate in tried:
            break
        tried.add(candidate)
        if (regret := search.worst_case([*members, candidate]).attained) < least:
            best, least = candidate, regret
    return best


def starting_set(search: RegretSearch, k: int, start: str, rng: np.random.Generator) -> list[Point]:
    """Build the set that query iteration starts from, by one of the methods in STARTS."""
    space = search.pool.space
    match one_of("start", start, STARTS):
        case "current":
            return current_solution(search, k)
        case "greedy":
            return greedy(search, k)
        case "random":
            return space.sample(k, rng, search.deadline)
    polytope = search.weights.certain
    lp = DenseLp(polytope)
    corners: list[Floats] = []
    for direction in rng.normal(size=(4 * k, polytope.dimension)):
        if not (corners and search.deadline.expired) and (optimum := lp.maximise(direction)):
            corners.append(optimum.point)
    weights = rng.dirichlet(np.full(len(corners), 0.25), size=4 * k) @ np.array(corners)
    return distinct(space.estimate(weights, search.deadline).points)[:k]


def query_iteration(search: RegretSearch, start: list[Point]) -> list[Point]:
    """Apply the operator T while it lowers the set's max regret."""
    return iterate(
        start,
        lambda members: transform(search, members),
        lambda members: search.worst_case(members).bound,
        search.deadline,
    )
