"""The adversary for listed options: one small LP for each rival that could be the worst.

Against rival y, the set's regret is  max over w in W of  min over s of  w.(y - s).
For any mixture m of the members and any prices p >= 0 on W's rows A w <= b, that is at most

    p.b + max over W's box and simplex of  w.(y - m - A'p).

One LP's duals give such an (m, p), which bounds every other rival too, so few LPs are ever solved.
The bound is recomputed here from the multipliers, and holds however inexact the solver was.
"""

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.mip.lp import DenseLp, with_level
from regretopt.problem.polytope import Polytope
from regretopt.regret.adversary import CLOSED, Adversary, WorstCase


class RivalScan(Adversary):
    _lp: DenseLp | None = None

    def in_polytope(self, polytope: Polytope, members: Floats, deadline: Deadline) -> WorstCase | None:
        # Measuring from a member keeps small differences between large values from being rounded away.
        rivals, offsets = self.pool.features - members[0], members - members[0]
        size = np.abs(offsets).max() or 1.0
        at_most_level = np.column_stack([offsets / size, -np.ones(len(members))])
        lifted = with_level(polytope, at_most_level, np.zeros(len(members)), -np.inf, np.inf)
        if self._lp is None:
            self._lp = DenseLp(lifted)
        else:
            self._lp.load(lifted)
        known = len(polytope.rows)
        bounds = np.min([polytope.ceiling(rivals - mixture) for mixture in [*offsets, offsets.mean(axis=0)]], axis=0)
        undecided, settled = np.arange(len(rivals)), 0.0
        attained, witness, rival = -np.inf, None, 0
        while len(undecided) and (witness is None or not deadline.expired):
            top = int(bounds.argmax())
            optimum = self._lp.maximise(np.append(rivals[undecided[top]], -size))
            if optimum is None:
                return None
            weights, prices, shares = optimum.point[:-1], optimum.prices[:known], optimum.prices[known:]
            if shares.sum() > 0:
                shift = shares @ offsets / shares.sum() + prices @ polytope.rows
                np.minimum(bounds, polytope.ceiling(rivals[undecided] - shift) + prices @ polytope.limits, out=bounds)
            utilities = rivals @ weights
            if (regret := utilities.max() - (offsets @ weights).max()) > attained:
                attained, witness, rival = float(regret), weights, int(utilities.argmax())
            keep = bounds > attained + CLOSED
            keep[top] = False
            settled = max(settled, bounds[~keep].max())
            undecided, bounds = undecided[keep], bounds[keep]
        assert witness is not None
        return WorstCase(attained, float(max(attained, bounds.max(initial=settled))), witness, self.pool.point(rival))
