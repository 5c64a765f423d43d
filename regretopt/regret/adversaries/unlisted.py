"""The exact adversaries for options that cannot be listed: a MIP, or weighted sums at the weights' vertices."""

from contextlib import suppress
from functools import cached_property, partial

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.errors import InputError
from regretopt.regret.adversaries.base import Adversary, WorstCase, ideal_regret
from regretopt.regret.adversaries.rival_scan import RivalScan
from regretopt.regret.adversaries.vertices import TooManyVertices, region_vertices
from regretopt.search import Pool
from regretopt.solvers.formulations.encoding import Encoding
from regretopt.solvers.lp import DenseLp, some_point
from regretopt.spaces.base import Point
from regretopt.tolerances import AT_EXTREME, BOUND_PADDING, CLOSED, MARGIN
from regretopt.utility.polytope import Cut, Polytope

REMEMBERED_CEILINGS = 300


class MipAdversary(Adversary):
    """Maximises regret by one MIP for each member, over the weights for which that member is the set's best.

    On a space with no formulation, it gives only the pool's rivals and the ideal-point bound.
    """

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self.space = pool.space

    def _attack(self, polytope: Polytope, members: Floats, deadline: Deadline) -> WorstCase | None:
        if self._has_closed_form(polytope, members):
            return self._closed_form(polytope, members[0], deadline)
        inside = some_point(polytope)
        if inside is None:
            return None
        self.pool.add(self.space.estimate(inside[None], deadline).points)
        case, bounds = self._against_pool(polytope, members, deadline), []
        formulation = self.space.formulation
        # One program for each region: with w split over that smaller polytope, the relaxation is far tighter.
        for at in range(len(members)):
            if formulation is None or not formulation.has_time(deadline):
                return case._replace(bound=np.inf)
            region = polytope.cut(Cut.best_of(members, at))
            if some_point(region) is not None:
                least = case.attained + MARGIN
                rivals, negated = formulation.solve(
                    partial(self._model, region, members[[at]], least), deadline, solvable=False, whole=True
                )
                bounds.append(max(-negated, least + formulation.solver.slack))
                self.pool.add(rivals)
                case = self._against_pool(polytope, members, deadline) if rivals else case
        return case._replace(bound=max(max(bounds, default=np.inf), case.attained))

    def _model(self, region: Polytope, member: Floats, least: float, encoding: Encoding) -> object:
        from regretopt.solvers.formulations.models import adversary_model

        return adversary_model(encoding, region, member, least)

    def _against_pool(self, polytope: Polytope, members: Floats, deadline: Deadline) -> WorstCase:
        """Return the worst case against the pool by LPs, so that the weights are free of the MIP's tolerances."""
        case = RivalScan(self.pool).in_polytope(polytope, members, deadline)
        assert case is not None
        return case

    def _ideal_regret(self, polytope: Polytope, members: Floats) -> float:
        return ideal_regret(polytope, members, self.space.extent, self.space.ceiling)

    def _has_closed_form(self, polytope: Polytope, members: Floats) -> bool:
        """Test for interval weights and one member that is extreme on every feature. One weighted sum then suffices."""
        if not polytope.is_box or len(members) > 1:
            return False
        return bool(np.all(np.abs(np.array(self.space.relaxed_extent) - members).min(axis=0) < AT_EXTREME))

    def _closed_form(self, polytope: Polytope, member: Floats, deadline: Deadline) -> WorstCase:
        middle = np.mean(self.space.relaxed_extent, axis=0)
        worst = np.where(member > middle, polytope.lower, polytope.upper)
        rival, bound = self._best(worst, deadline)
        # Where the two agree any weight will do. The one that favours the rival cuts off more sets in the master.
        favourable = np.where(rival.features > middle, polytope.upper, polytope.lower)
        weights = np.where(rival.features == member, favourable, worst)
        return WorstCase(float(weights @ (rival.features - member)), float(bound - worst @ member), weights, rival)

    def _best(self, weights: Floats, deadline: Deadline) -> tuple[Point, float]:
        """Return the best option and a bound on its utility, with no solve if the pool attains a proven ceiling."""
        recent, utilities = self.pool.ceilings[-REMEMBERED_CEILINGS:], self.pool.features @ weights
        ceiling = min((bound for known, bound in recent if np.array_equal(known, weights)), default=np.inf)
        # A ceiling that a known option exceeds is not believed.
        if abs(ceiling - (attained := float(utilities.max(initial=-np.inf)))) <= CLOSED:
            return self.pool.point(int(utilities.argmax())), max(ceiling, attained)
        (rival,), _, (bound,) = self.space.best(weights[None], deadline)
        return rival, float(bound)


class VertexScan(MipAdversary):
    """Maximises regret by weighted sums at vertices, which suits few criteria.

    Where one member is the set's best, regret is best(w) minus a linear function. best(w) is convex, so regret is
    greatest at a vertex of that member's region. Most vertices need no solve: the optima that are already proven
    enclose all feature vectors in a polytope, over which one LP bounds best(w).
    """

    _has_mip = True

    def _attack(self, polytope: Polytope, members: Floats, deadline: Deadline) -> WorstCase | None:
        if self._has_closed_form(polytope, members):
            return super()._attack(polytope, members, deadline)
        try:
            corners = region_vertices(polytope, members)
        except TooManyVertices:
            return self._by_mip(polytope, members, deadline)
        if not len(corners):
            return None
        return self._scan(corners, (corners @ members.T).max(axis=1), deadline)

    def _by_mip(self, polytope: Polytope, members: Floats, deadline: Deadline) -> WorstCase | None:
        """Fall back on the MIP. Continuous features have none, and then only a lower bound is found."""
        if self._has_mip:
            with suppress(InputError):
                return super()._attack(polytope, members, deadline)
            self._has_mip = False
        case = RivalScan(self.pool).in_polytope(polytope, members, deadline)
        return None if case is None else case._replace(bound=np.inf)

    def _scan(self, corners: Floats, own: Floats, deadline: Deadline) -> WorstCase:
        """Solve at the vertex with the greatest bound until the bounds meet. `own` is the set's utility at each."""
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
        """Return an LP over an outer approximation of all feature vectors, or None if they are unbounded."""
        if np.isinf(self._box.upper - self._box.lower).any():
            return None
        known = self.pool.ceilings[-REMEMBERED_CEILINGS:]
        rows = np.reshape([weights for weights, _ in known], (len(known), self._box.dimension))
        return DenseLp(self._box.cut(Cut(rows, np.array([bound for _, bound in known]))))

    @cached_property
    def _box(self) -> Polytope:
        lowest, highest = self.space.relaxed_extent
        return Polytope.box(lowest, highest, np.zeros(len(lowest), bool))
