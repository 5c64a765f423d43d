"""Bounds how well some options cover a front on which mixes are not options, and closes that gap.

The outcomes that no known option matches are a union of search zones, each the orthant strictly above one corner
(Klamroth, Lacour and Vanderpooten, 2015). An epsilon constraint on every objective either finds an efficient option in
a zone, or proves that none lies deep inside it.
"""

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.spaces.base import Point
from regretopt.spaces.dominance import undominated
from regretopt.spaces.mip.formulation import Formulation
from regretopt.spaces.tracer import Sandwich
from regretopt.tolerances import CLOSED, OPEN_GAP

MOST_ZONES = 20_000
"""Beyond this, zones are no longer split, which leaves the gap true but loose."""
COARSE_STEPS = 8
"""A zone is searched in steps of this fraction of its gap, so that an early stop leaves an even cover."""
FAR_BELOW = -1e9
"""Stands for an open side when corners are compared."""


class Zones:
    """The search zones of a set of options, in the objectives of a `Sandwich`."""

    def __init__(self, known: Sandwich) -> None:
        self._known, self.points, self.solves = known, list[Point](), 0
        normals = known.weights(known.directions)
        self._normals, self._limits = normals / normals.sum(axis=1)[:, None], known.bounds / normals.sum(axis=1)
        self._corners = np.full((1, normals.shape[1]), -np.inf)
        self._gaps = np.array([np.inf])
        """For each zone, a bound on the most by which an option exceeds its corner on every objective at once."""
        for point in known.points:
            self._add(point)

    @property
    def gap(self) -> float:
        """Every option is matched by one of `points` to within this on each objective."""
        return float(self._gaps.max(initial=0.0))

    def close(self, formulation: Formulation, tolerance: float, deadline: Deadline) -> None:
        """Search the widest zone until the gap is within the tolerance, time runs out or the solver fails."""
        known, slack = self._known, formulation.solver.slack
        even = np.full((1, self._corners.shape[1]), 1 / self._corners.shape[1])
        finest = max(tolerance - slack - CLOSED, OPEN_GAP)
        while self.gap > finest + slack and len(self._gaps) <= MOST_ZONES and formulation.can_maximise(deadline):
            corner, gap = self._corners[self._gaps.argmax()], self.gap
            step = coarse if (coarse := min(gap - slack, 1) / COARSE_STEPS) > 2 * finest else finest
            limits = (corner + step) * known.units
            box = np.where(known.units > 0, limits, -np.inf), np.where(known.units < 0, limits, np.inf)
            point, bound = formulation.maximise_within(known.direction(even[0]), box, deadline)
            self.solves += 1
            is_new = point is not None and bool((known.gains(point.values) > corner + step / 2).all())
            if point is not None and is_new:
                self._add(point)
            inner = np.flatnonzero((self._corners >= corner).all(axis=1))
            depths = _depths(self._corners[inner], even, np.array([bound])) if bound > -np.inf else -np.inf
            self._gaps[inner] = np.minimum(self._gaps[inner], np.maximum(depths, step + slack))
            if not is_new and self._gaps[inner].max() >= gap:
                return

    def _add(self, point: Point) -> None:
        """Add an option, and split each zone that holds it into one for each objective."""
        self.points.append(point)
        gains = self._known.gains(point.values)
        is_split = (self._corners < gains).all(axis=1)
        if len(self._gaps) > MOST_ZONES or not is_split.any():
            return
        count = len(gains)
        corners = np.where(np.eye(count, dtype=bool), gains, self._corners[is_split, None]).reshape(-1, count)
        needed = undominated(np.maximum(corners, FAR_BELOW), np.zeros(count, bool), np.ones(count, bool))
        corners, inherited = corners[needed], self._gaps[is_split].repeat(count)[needed]
        gaps = np.minimum(inherited, _depths(corners, self._normals, self._limits))
        self._corners = np.vstack([self._corners[~is_split], corners])
        self._gaps = np.append(self._gaps[~is_split], gaps)


def _depths(corners: Floats, normals: Floats, limits: Floats) -> Floats:
    """Return how far each corner can rise on all objectives at once within `normals @ y <= limits`."""
    is_open = np.isinf(corners)
    room = limits - np.where(is_open, 0, corners) @ normals.T
    depths: Floats = np.where(is_open @ (normals > 0).T, np.inf, room).min(axis=1, initial=np.inf)
    return depths
