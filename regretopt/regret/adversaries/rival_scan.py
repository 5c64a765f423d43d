"""Computes max regret against the pool's options, with one small LP for each rival that could be the worst.

Against rival y, the set's regret is  max over w in W of  min over s of  w.(y - s).
For any mixture m of the members and any prices p >= 0 on W's rows A w <= b, that is at most

    p.b + max over W's box and simplex of  w.(y - m - A'p).

One LP's duals give such an (m, p), which bounds every other rival too, so few LPs are ever solved.
The bound is recomputed here from the multipliers, and holds however inexact the solver was.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.deadline import Deadline
from regretopt.regret.adversaries.base import Adversary, WorstCase
from regretopt.regret.adversaries.vertices import TooManyVertices, region_vertices
from regretopt.regret.union import over_parts, over_union
from regretopt.solvers.lp import DenseLp, epigraph
from regretopt.spaces.base import best_rows
from regretopt.tolerances import CLOSED
from regretopt.utility.polytope import Polytope, WeightSet

MANY_RIVALS, FEW_PARAMETERS = 10_000, 6
BLOCK = 2048
"""Rivals are bounded in blocks that stay in the processor's cache."""
FEWEST_REFITTED = 6
"""Refitting prices costs about half an LP, and does not pay for fewer rivals."""
NEAR_TOP, RIDGE = 0.1, 1e-4
"""In that fit, the distance from the top at which an entry counts a quarter, and the term that keeps it regular."""
REMEMBERED_BOUNDS = 4_000_000
"""The most bounds on single rivals that a scan of a union keeps, to limit its memory."""


class RivalScan(Adversary):
    """The adversary over the pool. Its bound covers all options only if the pool is complete."""

    def in_union(self, weights: WeightSet, members: Floats, deadline: Deadline) -> WorstCase | None:
        """Return the worst case of a set (k, d) over all the weights, or None if there are none."""
        if not weights.mistakes or self._uses_corners(weights.certain):
            return over_union(weights, lambda part: self.in_polytope(part, members, deadline), deadline)
        scan = _UnionScan(self, weights, members, deadline)
        return over_parts(weights, scan.in_part, deadline)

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
        undecided, bounds, settled = np.arange(len(lp.rivals)), lp.bounds_without_cuts(), 0.0
        attained, witness, rival, visited = -np.inf, None, 0, []
        while len(undecided) and (witness is None or not deadline.expired):
            top = int(bounds.argmax())
            if (solved := lp.against(top)) is None:
                return None
            np.minimum(bounds, lp.implied(solved), out=bounds)
            visited.append(weights := solved.weights)
            regret, strongest = lp.regret(weights)
            if regret > attained:
                attained, witness, rival = regret, weights, int(undecided[strongest])
            others = np.flatnonzero(bounds > attained + CLOSED)
            bounds[others] = np.minimum(bounds[others], lp.refitted(solved, others))
            keep = bounds > attained + CLOSED
            keep[top] = False
            settled = max(settled, bounds[~keep].max())
            undecided, bounds = undecided[keep], bounds[keep]
            lp.keep_rivals(keep)
        assert witness is not None
        bound = float(max(attained, bounds.max(initial=settled)))
        return WorstCase(attained, bound, witness, self.pool.point(rival), tuple(visited))


class _Solved(NamedTuple):
    """The solution of one rival's LP."""

    rival: int
    weights: Floats
    prices: Floats
    shift: Floats
    """The sum m + A'p, of the mixture and the priced rows."""


class _RivalLp:
    """The LP for a set's regret against one rival, with features measured from the set's first member.

    That keeps small differences between large values from being rounded away.
    """

    def __init__(self, features: Floats, members: Floats, polytope: Polytope) -> None:
        # Weights that are fixed at 0, such as those of thresholds, are left out.
        self._free = polytope.simplex if polytope.is_simplex else np.ones(polytope.dimension, bool)
        if not self._free.all():
            free = self._free
            features, members = features[:, free], members[:, free]
            polytope = Polytope(
                polytope.lower[free], polytope.upper[free], free[free], polytope.rows[:, free], polytope.limits
            )
        # Column order makes the maxima over each rival's few coordinates fast.
        self.rivals, self._offsets = np.subtract(features, members[0], order="F"), members - members[0]
        self._size, self._polytope = np.abs(self._offsets).max() or 1.0, polytope
        self._is_single = len(members) == 1
        self._lp = DenseLp(polytope if self._is_single else epigraph(polytope, self._offsets / self._size))

    def enforce(self, rows: Bools) -> None:
        """Relax the polytope's rows other than these."""
        self._lp.enforce(rows if self._is_single else np.append(rows, np.ones(len(self._offsets), bool)))

    def keep_rivals(self, kept: Bools) -> None:
        self.rivals = self.rivals.T.compress(kept, axis=1).T

    def bounds_without_cuts(self) -> Floats:
        mixtures = [*self._offsets] if self._is_single else [*self._offsets, self._offsets.mean(axis=0)]
        return np.min([self._ceilings(mixture) for mixture in mixtures], axis=0)

    def _ceilings(self, shift: Floats) -> Floats:
        blocks = (self.rivals[at : at + BLOCK] for at in range(0, len(self.rivals), BLOCK))
        return np.concatenate([self._polytope.ceiling(block - shift) for block in blocks])

    def regret(self, weights: Floats) -> tuple[float, int]:
        """Return the set's regret under these weights, and the index of the best rival."""
        free = weights[self._free]
        best = int((utilities := self.rivals @ free).argmax())
        return float(utilities[best] - (0.0 if self._is_single else (self._offsets @ free).max())), best

    def against(self, rival: int) -> _Solved | None:
        """Solve the LP of one rival. Returns None if W is empty."""
        polytope, direction = self._polytope, self.rivals[rival]
        if (optimum := self._lp.maximise(direction if self._is_single else np.append(direction, -self._size))) is None:
            return None
        weights = np.zeros(len(self._free))
        weights[self._free] = optimum.point[: polytope.dimension]
        prices, shares = optimum.prices[: len(polytope.rows)], optimum.prices[len(polytope.rows) :]
        shift = prices @ polytope.rows
        if not self._is_single and shares.any():  # or else the mixture is the first member alone
            shift += shares @ self._offsets / shares.sum()
        return _Solved(rival, weights, prices, shift)

    def implied(self, solved: _Solved) -> Floats:
        """Bound the regret against every rival by one LP's duals."""
        return self._ceilings(solved.shift) + solved.prices @ self._polytope.limits

    def refitted(self, solved: _Solved, others: Ints) -> Floats:
        """Bound the regret against some rivals by prices of their own, on the rows that one LP priced.

        On a simplex the bound is the greatest entry of y - m - A'p, which an optimal p levels at the top. Weighted
        least squares finds the change of p that best keeps those entries level for another rival. Any p >= 0 is valid.
        """
        polytope, priced = self._polytope, np.flatnonzero(solved.prices)
        if len(others) < FEWEST_REFITTED or not len(priced) or not polytope.is_simplex:
            return np.full(len(others), np.inf)
        rows, prices, own = polytope.rows[priced], solved.prices[priced], self.rivals[solved.rival]
        entries = own - solved.shift
        design = np.ones((len(rows) + 1, len(own)))
        design[:-1] = rows
        weighted = design / (1 + (entries.max() - entries) / NEAR_TOP) ** 2
        normal = weighted @ design.T
        normal.flat[:: len(normal) + 1] += RIDGE
        fit, limits, bounds = np.linalg.solve(normal, weighted)[:-1], polytope.limits[priced], np.empty(len(others))
        intercepts, mixture = (prices - fit @ own)[:, None], (solved.shift - prices @ rows)[:, None]
        for at in range(0, len(others), BLOCK):
            rivals = self.rivals.T.take(others[at : at + BLOCK], axis=1)
            fitted = np.maximum(fit @ rivals + intercepts, 0)
            rivals -= rows.T @ fitted
            if not self._is_single:
                rivals -= mixture
            bounds[at : at + BLOCK] = rivals.max(axis=0) + limits @ fitted
        return bounds


class _UnionScan:
    """Scans the polytopes that `over_union` visits, and shares the work between them.

    An LP's duals price only a few rows, and their bounds hold in every polytope that has those rows. The greatest
    regret found anywhere in the union prunes rivals everywhere.
    """

    def __init__(self, scan: RivalScan, weights: WeightSet, members: Floats, deadline: Deadline) -> None:
        self._scan, self._weights, self._members, self._deadline = scan, weights, members, deadline
        self._lp = _RivalLp(scan.pool.features, members, weights.strictest)
        self._bounds = self._lp.bounds_without_cuts()[None]
        """For each LP solved, a bound on the regret against each rival wherever the rows that it prices hold."""
        self._priced = np.zeros((1, len(weights.strictest.rows)), np.float32)
        """For each LP solved, 1 for the rows that it prices."""
        self._count = 1
        self._worst: WorstCase | None = None

    def in_part(self, kept: tuple[int, ...]) -> WorstCase | None:
        """Bound the regret where these doubted cuts hold, or return None if that polytope is found to be empty.

        The witness is either the worst so far in the whole union, or a point of the polytope that lies outside the
        union, on which to branch.
        """
        lp, rows = self._lp, self._weights.rows_of_part(kept)
        bounds = self._bounds[np.flatnonzero(self._priced[: self._count] @ ~rows == 0)].min(axis=0)
        solved, is_loaded = np.zeros(len(bounds), bool), False
        while True:
            top = int(np.where(solved, -np.inf, bounds).argmax())
            if self._worst and (solved[top] or bounds[top] <= self._worst.attained + CLOSED):
                return self._bounded(self._worst, kept, float(bounds.max()))
            if self._deadline.expired:
                case = self._scan.in_polytope(self._weights.part(kept), self._members, self._deadline)
                return case and case._replace(bound=max(min(case.bound, float(bounds.max())), case.attained))
            if not is_loaded:
                lp.enforce(rows)
                is_loaded = True
            if (optimum := lp.against(top)) is None:
                return None
            weights, implied, solved[top] = optimum.weights, lp.implied(optimum), True
            others = np.flatnonzero(implied > (self._worst.attained if self._worst else 0.0) + CLOSED)
            implied[others] = np.minimum(implied[others], lp.refitted(optimum, others))
            self._remember(optimum.prices > 0, implied)
            np.minimum(bounds, implied, out=bounds)
            regret, strongest = lp.regret(weights)
            if self._worst is None or regret > self._worst.attained:
                case = WorstCase(regret, regret, weights, self._scan.pool.point(strongest))
                if self._weights.excuses(weights):
                    self._worst = case
                elif self._worst is None or regret > self._worst.attained + CLOSED:
                    return case._replace(bound=max(regret, float(bounds.max())))

    def _remember(self, priced: Bools, bounds: Floats) -> None:
        if self._count == len(self._bounds):
            if 2 * self._bounds.size > REMEMBERED_BOUNDS:
                return
            self._bounds, self._priced = np.tile(self._bounds, (2, 1)), np.tile(self._priced, (2, 1))
        self._bounds[self._count], self._priced[self._count] = bounds, priced
        self._count += 1

    def _bounded(self, worst: WorstCase, kept: tuple[int, ...], bound: float) -> WorstCase:
        """Give the worst case so far a bound that also covers one part, in which regret is at most `bound`."""
        if bound > min(worst.attained + CLOSED, 1):
            bound = self._scan.tightened(worst._replace(bound=bound), self._weights.part(kept), self._members).bound
        return worst._replace(bound=max(bound, worst.attained))
