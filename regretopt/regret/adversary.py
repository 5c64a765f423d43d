"""What an adversary is: it finds the weights and the rival that make a set look worst."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.mip.lp import DenseLp, with_level
from regretopt.problem.polytope import Polytope
from regretopt.search.pool import Pool
from regretopt.space.base import Point

CLOSED = 1e-12


class WorstCase(NamedTuple):
    """`rival` beats the set by `attained` under `weights`; nothing beats it by more than `bound`."""

    attained: float
    bound: float
    weights: Floats
    rival: Point


class Adversary(ABC):
    def __init__(self, pool: Pool) -> None:
        self.pool = pool

    @abstractmethod
    def in_polytope(self, polytope: Polytope, members: Floats, deadline: Deadline) -> WorstCase | None:
        """None if the polytope is empty. The bound is valid even if the deadline has passed."""


def duel(rival: Point, polytope: Polytope, members: Floats) -> WorstCase | None:
    """The worst case of a set (k, d) when there is only one rival."""
    at_most_lead = np.column_stack([members - rival.features, np.ones(len(members))])
    lifted = with_level(polytope, at_most_lead, np.zeros(len(members)), -np.inf, np.inf)
    optimum = DenseLp(lifted).maximise(np.eye(1, lifted.dimension, polytope.dimension)[0])
    if optimum is None:
        return None
    weights = optimum.point[:-1]
    lead = float(((rival.features - members) @ weights).min())
    return WorstCase(lead, lead, weights, rival)
