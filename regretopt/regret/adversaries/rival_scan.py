"""Computes max regret against the pool's options, with one small LP for each rival that could be the worst.

Against rival y, the set's regret is  max over w in W of  min over s of  w.(y - s).
For any mixture m of the members and any prices p >= 0 on W's rows A w <= b, that is at most

    p.b + max over W's box and simplex of  w.(y - m - A'p).

One LP's duals give such an (m, p), which bounds every other rival too, so few LPs are ever solved.
The bound is recomputed here from the multipliers, and holds however inexact the solver was.
"""

from contextlib import suppress
from functools import reduce

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.regret.adversaries.base import Adversary, WorstCase
from regretopt.regret.adversaries.vertices import TooManyVertices, region_vertices
from regretopt.regret.union import over_union
from regretopt.solvers.lp import DenseLp, epigraph
from regretopt.spaces.base import best_rows
from regretopt.tolerances import CLOSED
from regretopt.utility.polytope import Polytope, WeightSet

MANY_RIVALS, FEW_PARAMETERS = 10_000, 6
REMEMBERED_BOUNDS = 4_000_000
"""The most bounds on single rivals that a scan of a union keeps, to limit its memory."""


class RivalScan(Adversary):
    """The adversary over the pool. Its bound covers all options only if the pool is complete."""

    def in_union(self, weights: WeightSet, members: Floats, deadline: Deadline) -> WorstCase | None:
        """Return the worst case of a set (k, d) over all the weights, or None if there are none."""
        if not weights.mistakes or self._uses_corners(weights.certain):
            return over_union(weights, lambda part: self.in_polytope(part, members, deadline), deadline)
        scan = _UnionScan(self, weights, members, deadline)
        return over_union(weights, scan.in_part, deadline)

    def _uses_corners(self, polytope: Polytope) -> bool:
        return len(self.pool.features) > MANY_RIVALS and polytope.dimension <= FEW_PARAMETERS

    def _attack(self, polytope: Polytope, members: Floats, deadline: Deadline) -> WorstCase | None:
        if self._uses_corners(polytope):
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
        lp = _RivalLp(self.pool.features, members, polytope)
        rivals, offsets, bounds = lp.rivals, lp.offsets, lp.bounds_without_cuts()
        undecided, settled = np.arange(len(rivals)), 0.0
        attained, witness, rival, visited = -np.inf, None, 0, []
        while len(undecided) and (witness is None or not deadline.expired):
            top = int(bounds.argmax())
            if (solved := lp.against(rivals[top])) is None:
                return None
            weights, prices, shift = solved
            if shift is not None:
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


class _RivalLp:
    """The LP for a set's regret against one rival, with features measured from the set's first member.

    That keeps small differences between large values from being rounded away.
    """

    def __init__(self, features: Floats, members: Floats, polytope: Polytope) -> None:
        # Column order makes the maxima over each rival's few coordinates fast.
        self.rivals, self.offsets = np.asfortranarray(features - members[0]), members - members[0]
        self._size, self._polytope = np.abs(self.offsets).max() or 1.0, polytope
        self._lp = DenseLp(epigraph(polytope, self.offsets / self._size))

    def load(self, polytope: Polytope) -> None:
        self._polytope = polytope
        self._lp.load(epigraph(polytope, self.offsets / self._size))

    def bounds_without_cuts(self) -> Floats:
        mixtures = [*self.offsets, self.offsets.mean(axis=0)]
        return np.min([self._polytope.ceiling(self.rivals - mixture) for mixture in mixtures], axis=0)

    def against(self, rival: Floats) -> tuple[Floats, Floats, Floats | None] | None:
        """Return the worst weights, the prices p, and m + A'p if the duals give a mixture. None if W is empty."""
        optimum, rows = self._lp.maximise(np.append(rival, -self._size)), self._polytope.rows
        if optimum is None:
            return None
        prices, shares = optimum.prices[: len(rows)], optimum.prices[len(rows) :]
        shift = shares @ self.offsets / total + prices @ rows if (total := shares.sum()) > 0 else None
        return optimum.point[:-1], prices, shift


class _UnionScan:
    """Scans the polytopes that `over_union` visits, and shares the work between them.

    An LP's duals price only a few rows, and their bounds hold in every polytope that has those rows. The greatest
    regret found anywhere in the union prunes rivals everywhere.
    """

    def __init__(self, scan: RivalScan, weights: WeightSet, members: Floats, deadline: Deadline) -> None:
        self._scan, self._weights, self._members, self._deadline = scan, weights, members, deadline
        self._lp = _RivalLp(scan.pool.features, members, weights.certain)
        self._bits: dict[bytes, int] = {}
        """A bit for each distinct row with its limit, so that a set of rows is an integer."""
        self._bounds = {0: self._lp.bounds_without_cuts()}
        """For a set of rows, a bound on the regret against each rival wherever those rows hold."""
        self._worst: WorstCase | None = None

    def in_part(self, polytope: Polytope) -> WorstCase | None:
        """Bound the regret in one polytope, or return None if it is found to be empty.

        The witness is either the worst so far in the whole union, or a point of the polytope that lies outside the
        union, on which to branch.
        """
        lp, bits = self._lp, self._bits_of(polytope)
        absent = ~sum(set(bits))
        bounds = reduce(np.minimum, (each for rows, each in self._bounds.items() if not rows & absent)).copy()
        solved, is_loaded = np.zeros(len(bounds), bool), False
        while True:
            top = int(np.where(solved, -np.inf, bounds).argmax())
            if self._worst and (solved[top] or bounds[top] <= self._worst.attained + CLOSED):
                return self._bounded(self._worst, polytope, bounds)
            if self._deadline.expired:
                case = self._scan.in_polytope(polytope, self._members, self._deadline)
                return case and case._replace(bound=max(min(case.bound, float(bounds.max())), case.attained))
            if not is_loaded:
                lp.load(polytope)
                is_loaded = True
            if (optimum := lp.against(lp.rivals[top])) is None:
                return None
            (weights, prices, shift), solved[top] = optimum, True
            if shift is not None:
                implied = polytope.ceiling(lp.rivals - shift) + prices @ polytope.limits
                self._remember(sum({bits[row] for row in np.flatnonzero(prices).tolist()}), implied)
                np.minimum(bounds, implied, out=bounds)
            utilities = lp.rivals @ weights
            regret = float(utilities.max() - (lp.offsets @ weights).max())
            if self._worst is None or regret > self._worst.attained:
                case = WorstCase(regret, regret, weights, self._scan.pool.point(int(utilities.argmax())))
                if self._weights.excuses(weights):
                    self._worst = case
                elif self._worst is None or regret > self._worst.attained + CLOSED:
                    return case._replace(bound=max(regret, float(bounds.max())))

    def _bits_of(self, polytope: Polytope) -> list[int]:
        rows = np.column_stack([polytope.rows, polytope.limits])
        return [self._bits.setdefault(row.tobytes(), 1 << len(self._bits)) for row in rows]

    def _remember(self, rows: int, bounds: Floats) -> None:
        if rows in self._bounds:
            np.minimum(self._bounds[rows], bounds, out=self._bounds[rows])
        elif len(self._bounds) * len(bounds) < REMEMBERED_BOUNDS:
            self._bounds[rows] = bounds

    def _bounded(self, worst: WorstCase, polytope: Polytope, bounds: Floats) -> WorstCase:
        """Give the worst case so far a bound that also covers this polytope."""
        case = self._scan.tightened(worst._replace(bound=float(bounds.max())), polytope, self._members)
        return worst._replace(bound=max(case.bound, worst.attained))
