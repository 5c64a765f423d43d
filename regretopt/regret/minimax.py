"""The set of k options with the least SMR: constraint generation, with the master that suits the space."""

import numpy as np

from regretopt.arrays import Floats
from regretopt.regret.adversaries.vertices import TooManyVertices, region_corners
from regretopt.regret.generation import Master, generate
from regretopt.regret.generation import Minimax as Minimax
from regretopt.regret.masters.corners import CornerMaster
from regretopt.regret.masters.growing import GrowingMaster
from regretopt.regret.masters.intervals import IntervalMaster
from regretopt.regret.masters.pool import PoolMaster
from regretopt.regret.search import RegretSearch
from regretopt.results import Progress, no_progress
from regretopt.spaces.base import Capability

FEW_CORNERS = 16
"""Each costs one weighted sum."""


def minimax(search: RegretSearch, k: int, gap: float = 0.0, progress: Progress = no_progress) -> Minimax:
    """Stops when no set is better by more than the share `gap`, or at the deadline."""
    return generate(search, _master(search, k), gap, progress)


def _master(search: RegretSearch, k: int) -> Master:
    if search.pool.complete:
        return PoolMaster(search, k)
    # With one member and independent intervals the true adversary is usually one cheap solve, with the deepest cuts.
    if k == 1 and search.weights.certain.is_box and search.prove and search.pool.space.formulation:
        return IntervalMaster(search)
    if k == 1 and search.prove and (corners := _few_corners(search)) is not None:
        return CornerMaster(search, corners)
    return GrowingMaster(search, k)


def _few_corners(search: RegretSearch) -> Floats | None:
    """None too where weighted sums come in batches, since a search among them finds good options before any MIP."""
    polytope, space = search.weights.certain, search.pool.space
    if polytope.dimension > FEW_CORNERS or space.can(Capability.BATCHES) or space.formulation is None:
        return None
    try:
        corners = region_corners(polytope, np.zeros((1, polytope.dimension)))
    except TooManyVertices:
        return None
    return corners if 0 < len(corners) <= FEW_CORNERS else None
