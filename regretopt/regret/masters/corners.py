"""The master for one option and weights with few vertices.

One option's regret is convex in the weights, so with every vertex as a witness the first master is the whole problem.
"""

import numpy as np

from regretopt.arrays import Floats
from regretopt.regret.masters.mip import MipMaster
from regretopt.regret.search import RegretSearch
from regretopt.spaces.base import Point


class CornerMaster(MipMaster):
    needs_heuristics = True
    """Its one program has to find the optimum as well as prove it."""

    def __init__(self, search: RegretSearch, corners: Floats) -> None:
        super().__init__(search, 1)
        self._corners = corners

    def first_guess(self) -> list[Point]:
        """The middle's optimum joins the corners', so that a master that is cut short leaves a compromise."""
        pool, corners = self._pool, self._corners
        weights = np.vstack([corners.mean(axis=0), corners])
        optima = pool.space.best(weights, self._search.deadline)
        pool.add(optima.points)
        pool.ceilings += zip(weights, optima.bounds.tolist(), strict=True)
        pool.add_witnesses(corners)
        return super().first_guess()
