"""The adversary as one mixed-integer program, for any number of criteria."""

from functools import partial

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.regret.adversaries.base import Adversary, WorstCase
from regretopt.regret.adversaries.ideal import ideal_regret
from regretopt.regret.adversaries.rival_scan import RivalScan
from regretopt.search.pool import Pool
from regretopt.solvers.formulations.encoding import Encoding
from regretopt.solvers.lp import some_point
from regretopt.tolerances import AT_EXTREME, MARGIN
from regretopt.utility.polytope import Cut, Polytope


class MipAdversary(Adversary):
    """On a space with no formulation, it knows only the pool's rivals and the trivial bound."""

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
        case, bounds = self._among_known(polytope, members, deadline), []
        formulation = self.space.formulation
        # One program a region: with w split over that smaller polytope, the relaxation is far tighter.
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
                case = self._among_known(polytope, members, deadline) if rivals else case
        return case._replace(bound=max(max(bounds, default=np.inf), case.attained))

    def _model(self, region: Polytope, member: Floats, least: float, encoding: Encoding) -> object:
        from regretopt.solvers.formulations.adversary import adversary_model

        return adversary_model(encoding, region, member, least)

    def _among_known(self, polytope: Polytope, members: Floats, deadline: Deadline) -> WorstCase:
        """By LPs, so the weights are free of the MIP solver's tolerances."""
        case = RivalScan(self.pool).in_polytope(polytope, members, deadline)
        assert case is not None
        return case

    def _ideal_regret(self, polytope: Polytope, members: Floats) -> float:
        return ideal_regret(polytope, members, self.space.extent, self.space.ceiling)

    def _has_closed_form(self, polytope: Polytope, members: Floats) -> bool:
        """With independent intervals and one member that is extreme on every feature, no product arises."""
        if not polytope.is_box or len(members) > 1:
            return False
        return bool(np.all(np.abs(np.array(self.space.relaxed_extent) - members).min(axis=0) < AT_EXTREME))

    def _closed_form(self, polytope: Polytope, member: Floats, deadline: Deadline) -> WorstCase:
        middle = np.mean(self.space.relaxed_extent, axis=0)
        worst = np.where(member > middle, polytope.lower, polytope.upper)
        (rival,), _, (bound,) = self.space.best(worst[None], deadline)
        # Where the two agree any weight will do. The one that flatters the rival cuts off more sets in the master.
        flattering = np.where(rival.features > middle, polytope.upper, polytope.lower)
        weights = np.where(rival.features == member, flattering, worst)
        return WorstCase(float(weights @ (rival.features - member)), float(bound - worst @ member), weights, rival)
