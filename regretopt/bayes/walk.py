"""The geometry of a random walk inside a polytope, for a population of points (coordinates, n).

A step is a multiple of the difference between two other members, so steps take on the shape and size of
the target by themselves. A level's worth moves as a ratio of its criterion's weight; otherwise the
funnel 0 <= worth <= weight would trap the walk.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from regretopt.arrays import Floats
from regretopt.solvers.lp import DenseLp, widest_margin
from regretopt.tolerances import FLAT_DIRECTION, TINY
from regretopt.utility.polytope import Cut, Polytope


class Walk:
    def __init__(self, polytope: Polytope, owners: Mapping[int, int]) -> None:
        """`owners` gives, for each coordinate that is a worth, the one that is its criterion's weight."""
        self.polytope = polytope
        self._projection = self._onto_affine_hull()
        self.freedom = round(float(np.trace(self._projection)))
        self._worths = [at for at in owners if self._projection[at, at] > 1 - FLAT_DIRECTION]
        self._owners = [owners[at] for at in self._worths]

    def _onto_affine_hull(self) -> Floats:
        polytope = self.polytope
        box = Polytope.box(polytope.lower, polytope.upper, polytope.simplex)
        if len(polytope.rows):
            widest = widest_margin(box, [Cut(polytope.rows, polytope.limits, strict=True)])
            if widest is None or widest[0] <= FLAT_DIRECTION:
                return self._spanning[1].T @ self._spanning[1]
        simplex = polytope.simplex * 1.0
        return np.diag((polytope.lower < polytope.upper) * 1.0) - np.outer(simplex, simplex) / max(simplex.sum(), 1)

    @property
    def corners(self) -> Floats:
        return self._spanning[0]

    @cached_property
    def _spanning(self) -> tuple[Floats, Floats]:
        """Vertices whose mixtures fill the polytope's affine hull, and an orthonormal basis of that hull."""
        lp, d = DenseLp(self.polytope), self.polytope.dimension
        corners: list[Floats] = []
        basis, settled = np.empty((0, d)), np.empty((0, d))
        while len(settled) < d:
            direction = np.eye(1, d, int(np.square(settled).sum(axis=0).argmin()))[0]
            direction -= settled @ direction @ settled
            ends = [optimum.point for sign in (1, -1) if (optimum := lp.maximise(sign * direction))]
            corners += ends
            if direction @ (span := ends[0] - ends[1]) > FLAT_DIRECTION:
                direction = span - span @ settled.T @ settled
                basis = np.vstack([basis, direction / np.linalg.norm(direction)])
            settled = np.vstack([settled, direction / np.linalg.norm(direction)])
        return np.array(corners), basis

    def folded(self, points: Floats) -> Floats:
        places = points.copy()
        places[self._worths] /= np.maximum(places[self._owners], TINY)
        return places

    def unfolded(self, places: Floats) -> Floats:
        if self._owners:
            places = places.copy()
            places[self._worths] *= places[self._owners]
        return places

    def log_volume(self, points: Floats) -> Floats:
        """What folding does to a density; minus infinity outside the polytope."""
        stretch = np.log(np.maximum(points[self._owners], TINY)).sum(axis=0) if self._owners else 0.0
        return np.where(self.polytope.contains(points.T), stretch, -np.inf)

    def differences(self, places: Floats, rng: np.random.Generator) -> Floats:
        """Twice over, so that any window of n is one for each member."""
        return np.tile(self._projection @ (places - places[:, rng.permutation(places.shape[1])]), 2)
