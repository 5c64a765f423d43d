"""The adversary for unlisted options and few criteria.

Where one member is the set's best, regret is best(w) minus a linear function. best(w) is convex, so
the regret peaks at a vertex of that member's region, and the space need only be optimised at vertices.
Most are spared even that: the optima already proven enclose all feature vectors in a polytope, over
which one LP bounds best(w) for any other w.
"""

from contextlib import suppress
from functools import cached_property

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.errors import InputError
from regretopt.regret.adversaries.base import WorstCase
from regretopt.regret.adversaries.mip import MipAdversary
from regretopt.regret.adversaries.rival_scan import RivalScan
from regretopt.regret.adversaries.vertices import TooManyVertices, region_corners
from regretopt.solvers.lp import DenseLp
from regretopt.tolerances import BOUND_PADDING
from regretopt.utility.polytope import Cut, Polytope

REMEMBERED_CEILINGS = 300


class VertexScan(MipAdversary):
    _has_mip = True

    def _attack(self, polytope: Polytope, members: Floats, deadline: Deadline) -> WorstCase | None:
        if self._has_closed_form(polytope, members):
            return super()._attack(polytope, members, deadline)
        try:
            corners = region_corners(polytope, members)
        except TooManyVertices:
            return self._by_mip(polytope, members, deadline)
        if not len(corners):
            return None
        return self._scan(corners, (corners @ members.T).max(axis=1), deadline)

    def _by_mip(self, polytope: Polytope, members: Floats, deadline: Deadline) -> WorstCase | None:
        """A weight times a continuous value has no MIP, and then only the pool's rivals are known."""
        if self._has_mip:
            with suppress(InputError):
                return super()._attack(polytope, members, deadline)
            self._has_mip = False
        case = RivalScan(self.pool).in_polytope(polytope, members, deadline)
        return None if case is None else case._replace(bound=np.inf)

    def _scan(self, corners: Floats, own: Floats, deadline: Deadline) -> WorstCase:
        pool = self.pool
        estimate = self.space.estimate(corners, deadline)
        pool.add(estimate.points[at] for at in np.argsort(own - estimate.values)[:20])
        attained, bounds = (corners @ pool.features.T).max(axis=1) - own, estimate.bounds - own
        solved, enclosed = np.zeros((2, len(corners)), bool)
        hull = self._hull()
        while not deadline.expired:
            top = int(bounds.argmax())
            if solved[top] or bounds[top] <= attained.max() + 4 * BOUND_PADDING:
                break
            if hull is not None and not enclosed[top]:
                enclosed[top] = True
                bounds[top] = min(bounds[top], hull.bound(corners[top]) - own[top])
                continue
            exact = self.space.best(corners[top][None], deadline)
            pool.add(exact.points)
            pool.add_ceiling(corners[top], float(exact.bounds[0]))
            attained = np.maximum(attained, corners @ exact.points[0].features - own)
            bounds[top], solved[top], enclosed[:] = min(bounds[top], exact.bounds[0] - own[top]), True, False
            hull = self._hull()
        worst = int(attained.argmax())
        rival = pool.point(int((pool.features @ corners[worst]).argmax()))
        return WorstCase(float(attained[worst]), float(max(bounds.max(), attained[worst])), corners[worst], rival)

    def _hull(self) -> DenseLp | None:
        """None if the features have no finite box to start from."""
        if np.isinf(self._box.upper - self._box.lower).any():
            return None
        known = self.pool.ceilings[-REMEMBERED_CEILINGS:]
        rows = np.reshape([weights for weights, _ in known], (len(known), self._box.dimension))
        return DenseLp(self._box.cut(Cut(rows, np.array([bound for _, bound in known]))))

    @cached_property
    def _box(self) -> Polytope:
        lowest, highest = self.space.relaxed_extent
        return Polytope.box(lowest, highest, np.zeros(len(lowest), bool))
