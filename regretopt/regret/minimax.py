"""The set of k options with the least SMR: constraint generation, with the master that suits the space."""

from regretopt.regret.generation import Master, generate
from regretopt.regret.generation import Minimax as Minimax
from regretopt.regret.masters.growing import GrowingMaster
from regretopt.regret.masters.mip import MipMaster
from regretopt.regret.masters.pool import PoolMaster
from regretopt.regret.search import RegretSearch
from regretopt.results import Progress, no_progress


def minimax(search: RegretSearch, k: int, gap: float = 0.0, progress: Progress = no_progress) -> Minimax:
    """Stops when no set is better by more than the share `gap`, or at the deadline."""
    return generate(search, _master(search, k), gap, progress)


def _master(search: RegretSearch, k: int) -> Master:
    if search.pool.complete:
        return PoolMaster(search, k)
    # With one member and independent intervals the true adversary is usually one cheap solve, with the deepest cuts.
    if k == 1 and search.weights.certain.is_box and search.prove and search.pool.space.formulation:
        return MipMaster(search, k)
    return GrowingMaster(search, k)
