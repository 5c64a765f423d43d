"""The interface of an adversary, and two simple regret bounds: against the ideal point, and against one rival."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.search import Pool
from regretopt.solvers.lp import DenseLp, with_level
from regretopt.spaces.base import Extent, Point
from regretopt.tolerances import CLOSED, NEARLY_CLOSED
from regretopt.utility.polytope import Polytope, WeightSet


def ideal_regret(polytope: Polytope, members: Floats, extent: Extent, ceiling: Callable[[Floats], Floats]) -> float:
    """Bound the max regret of a set (k, d) by comparing each member with the ideal point.

    `ceiling` gives an upper bound on the best utility for each of some weight vectors.
    """
    gains, losses = extent.highest - members, extent.lowest - members
    either_sign = (polytope.lower < 0) & (polytope.upper > 0)
    fixed = np.maximum(
        gains[:, either_sign] * polytope.upper[either_sign], losses[:, either_sign] * polytope.lower[either_sign]
    ).sum(axis=1)
    directions = np.where(either_sign, 0, np.where(polytope.lower < 0, losses, gains))
    for owner, worths in polytope.tastes:
        # A rival has only one level of a categorical criterion, and no level is worth more than the criterion's weight.
        levels = np.zeros((1, polytope.dimension))
        levels[0, worths] = 1
        other_level = np.minimum(np.maximum(gains[:, worths], 0).sum(axis=1), ceiling(levels)[0])
        directions[:, owner] = np.maximum(directions[:, owner], other_level)  # or else it has the stated favourite
        directions[:, worths] = 0
    lp = DenseLp(polytope)
    bound = float(min(lp.bound(direction) + extra for direction, extra in zip(directions, fixed, strict=True)))
    return 1.0 if 1 < bound < 1 + CLOSED else bound


class WorstCase(NamedTuple):
    """Both bounds on a set's max regret, and the witness for the lower one.

    `rival` beats the set by `attained` under `weights`. No option beats it by more than `bound` under any weights.
    """

    attained: float
    bound: float
    weights: Floats
    rival: Point
    visited: tuple[Floats, ...] = ()
    """Other weights at which the search found regret. They may break answers that it had not yet enforced."""

    def witnesses_in(self, weights: WeightSet) -> Floats:
        """Return the witness, and those of the visited weights that are in the set."""
        visited = np.reshape(self.visited, (len(self.visited), len(self.weights)))
        return np.vstack([self.weights, visited[weights.contains(visited)]])


class Adversary(ABC):
    """A method that maximises a set's regret over one polytope of weights."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool

    def in_polytope(self, polytope: Polytope, members: Floats, deadline: Deadline) -> WorstCase | None:
        """Return the worst case of a set (k, d) over the polytope, or None if the polytope is empty.

        Even after the deadline the bound is valid, and no weaker than `ideal_regret`.
        """
        case = self._attack(polytope, members, deadline)
        return case and self.tightened(case, polytope, members)

    def tightened(self, case: WorstCase, polytope: Polytope, members: Floats) -> WorstCase:
        """Lower a bound that is not attained to `ideal_regret`, if that is less."""
        # Where no regret was found, the ideal-point bound may be exactly 0, and so remove a solver's padding.
        if case.bound <= min(case.attained + (NEARLY_CLOSED if case.attained else CLOSED), 1):
            return case
        bound = min(case.bound, self._ideal_regret(polytope, members))
        return case._replace(attained=min(case.attained, bound), bound=bound)

    def _ideal_regret(self, polytope: Polytope, members: Floats) -> float:
        rivals = self.pool.features
        return ideal_regret(polytope, members, Extent.of(rivals), lambda weights: (weights @ rivals.T).max(axis=1))

    @abstractmethod
    def _attack(self, polytope: Polytope, members: Floats, deadline: Deadline) -> WorstCase | None:
        """Compute the worst case with any valid bound. `in_polytope` then tightens it."""


def against_one_rival(rival: Point, polytope: Polytope, members: Floats) -> WorstCase | None:
    """Return the worst case of a set (k, d) against a single rival, by one LP. None if the polytope is empty."""
    at_most_lead = np.column_stack([members - rival.features, np.ones(len(members))])
    lifted = with_level(polytope, at_most_lead, np.zeros(len(members)), -np.inf, np.inf)
    optimum = DenseLp(lifted).maximise(np.eye(1, lifted.dimension, polytope.dimension)[0])
    if optimum is None:
        return None
    weights, (prices, shares) = optimum.point[:-1], np.split(optimum.prices, [len(polytope.rows)])
    lead = float(((rival.features - members) @ weights).min())
    # The bound is rebuilt from the duals, as in `rival_scan`, so it holds however inexact the solver was.
    mixture = shares @ members / shares.sum() if shares.any() else members[0]
    bound = float(polytope.ceiling(rival.features - mixture - prices @ polytope.rows) + prices @ polytope.limits)
    return WorstCase(lead, bound if bound > lead + CLOSED else lead, weights, rival)
