"""Metropolis moves for a population of weight vectors (n, d) inside a polytope.

A step is a multiple of the difference between two other members, so steps take on the shape and size of
the target by themselves. A level's worth moves as a ratio of its criterion's weight; otherwise the
funnel 0 <= worth <= weight would trap the walk.
"""

from collections.abc import Callable

import numpy as np

from regretopt.arrays import Floats
from regretopt.mip.lp import DenseLp
from regretopt.problem.polytope import Polytope
from regretopt.space.scale import Scale

ACCEPTANCE = 0.3
FLAT = 1e-9


class Walk:
    def __init__(self, polytope: Polytope, scale: Scale) -> None:
        self.polytope = polytope
        self.corners, basis = _spanning_corners(polytope)
        self.freedom = len(basis)
        self._projection = basis.T @ basis
        is_worth = np.array([parameter.role == "worth" for parameter in scale.parameters])
        self._worths = np.flatnonzero(is_worth & (np.diag(self._projection) > 1 - FLAT))
        self._owners = [int(scale.shares[scale.parameters[at].criterion].argmax()) for at in self._worths]

    def move(
        self, weights: Floats, log_target: Callable[[Floats], Floats], steps: int, rng: np.random.Generator
    ) -> Floats:
        """Leaves the distribution `log_target` unchanged."""
        if not self.freedom:
            return weights
        size, worths, owners = len(weights), self._worths, self._owners

        def height(points: Floats) -> Floats:
            stretch = np.log(np.maximum(points[:, owners], 1e-300)).sum(axis=1) if owners else 0.0
            return np.where(self.polytope.contains(points), log_target(points) + stretch, -np.inf)

        # Coordinates run along the first axis, so that every operation is over a long contiguous row.
        places = weights.T.copy()
        places[worths] /= np.maximum(places[owners], 1e-300)

        def unfolded(points: Floats) -> Floats:
            if owners:
                points = points.copy()
                points[worths] *= points[owners]
            return points.T

        heights, reach = height(weights), 1 / self.freedom
        for step in range(steps):
            if step % 8 == 0:
                differences = np.tile(self._projection @ (places - places[:, rng.permutation(size)]), 2)
            shift = rng.integers(size)
            moves = differences[:, shift : shift + size] * rng.uniform(-2 * reach, 2 * reach, size)
            proposed = height(unfolded(places + moves))
            accepted = proposed > heights - rng.standard_exponential(size)
            moves *= accepted
            places += moves
            heights = np.where(accepted, proposed, heights)
            reach *= np.exp(np.count_nonzero(accepted) / size - ACCEPTANCE)
        return np.ascontiguousarray(unfolded(places))


def _spanning_corners(polytope: Polytope) -> tuple[Floats, Floats]:
    """Vertices whose mixtures fill the polytope's affine hull, and an orthonormal basis of that hull."""
    lp, d = DenseLp(polytope), polytope.dimension
    corners: list[Floats] = []
    basis, settled = np.empty((0, d)), np.empty((0, d))
    while len(settled) < d:
        residuals = np.eye(d) - settled.T @ settled
        direction = residuals[np.diag(residuals).argmax()]
        ends = [optimum.point for sign in (1, -1) if (optimum := lp.maximise(sign * direction))]
        corners += ends
        if direction @ (span := ends[0] - ends[1]) > FLAT:
            direction = span - span @ settled.T @ settled
            basis = np.vstack([basis, direction / np.linalg.norm(direction)])
        settled = np.vstack([settled, direction / np.linalg.norm(direction)])
    return np.array(corners), basis
