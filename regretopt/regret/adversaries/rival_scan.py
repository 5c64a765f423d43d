"""Computes max regret against the pool's options, with one small LP for each rival that could be the worst.

Against rival y, the set's regret is  max over w in W of  min over s of  w.(y - s).
For any mixture m of the members and any prices p >= 0 on W's rows A w <= b, that is at most

    p.b + max over W's box and simplex of  w.(y - m - A'p).

One LP's duals give such an (m, p), which bounds every other rival too, so few LPs are ever solved.
The bound is recomputed here from the multipliers, and holds however inexact the solver was.
"""

from contextlib import suppress

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.regret.adversaries.base import Adversary, WorstCase
from regretopt.regret.adversaries.vertices import TooManyVertices, region_vertices
from regretopt.solvers.lp import DenseLp, epigraph
from regretopt.spaces.base import best_rows
from regretopt.tolerances import CLOSED
from regretopt.utility.polytope import Polytope

MANY_RIVALS, FEW_PARAMETERS = 10_000, 6


class RivalScan(Adversary):
    """The adversary over the pool. Its bound covers all options only if the pool is complete."""

    _lp: DenseLp | None = None

    def _attack(self, polytope: Polytope, members: Floats, deadline: Deadline) -> WorstCase | None:
        if len(self.pool.features) > MANY_RIVALS and polytope.dimension <= FEW_PARAMETERS:
            with suppress(TooManyVertices):
                return self._at_corners(region_vertices(polytope, members), members)
        return self._by_lps(polytope, members, deadline)

    def _at_corners(self, corners: Floats, members: Floats) -> WorstCase | None:
        """Evaluate regret at the vertices of the members' regions, one of which attains the maximum."""
        if not len(corners):
            return None
        rivals = best_rows(self.pool.features, corners)
        regrets = ((self.pool.features[rivals, None] - members) * corners[:, None]).sum(axis=2).min(axis=1)
        worst = int(regrets.argmax())
        return WorstCase(
            float(regrets[worst]), float(regrets[worst]), corners[worst], self.pool.point(int(rivals[worst]))
        )

    def _by_lps(self, polytope: Polytope, members: Floats, deadline: Deadline) -> WorstCase | None:
        """Solve the LP of the rival with the greatest bound, and prune the others by its duals, until none is left."""
        # Measuring from a member keeps small differences between large values from being rounded away.
        # Column order makes the maxima over each rival's few coordinates fast.
        rivals, offsets = np.asfortranarray(self.pool.features - members[0]), members - members[0]
        size = np.abs(offsets).max() or 1.0
        lifted = epigraph(polytope, offsets / size)
        if self._lp is None:
            self._lp = DenseLp(lifted)
        else:
            self._lp.load(lifted)
        known = len(polytope.rows)
        bounds = np.min([polytope.ceiling(rivals - mixture) for mixture in [*offsets, offsets.mean(axis=0)]], axis=0)
        undecided, settled = np.arange(len(rivals)), 0.0
        attained, witness, rival, visited = -np.inf, None, 0, []
        while len(undecided) and (witness is None or not deadline.expired):
            top = int(bounds.argmax())
            optimum = self._lp.maximise(np.append(rivals[top], -size))
            if optimum is None:
                return None
            weights, prices, shares = optimum.point[:-1], optimum.prices[:known], optimum.prices[known:]
            if shares.sum() > 0:
                shift = shares @ offsets / shares.sum() + prices @ polytope.rows
                np.minimum(bounds, polytope.ceiling(rivals - shift) + prices @ polytope.limits, out=bounds)
            visited.append(weights)
            utilities = rivals @ weights
            if (regret := utilities.max() - (offsets @ weights).max()) > attained:
                attained, witness, rival = float(regret), weights, int(undecided[utilities.argmax()])
            keep = bounds > attained + CLOSED
            keep[top] = False
            settled = max(settled, bounds[~keep].max())
            undecided, bounds, rivals = undecided[keep], bounds[keep], rivals.T.compress(keep, axis=1).T
        assert witness is not None
        bound = float(max(attained, bounds.max(initial=settled)))
        return WorstCase(attained, bound, witness, self.pool.point(rival), tuple(visited))
