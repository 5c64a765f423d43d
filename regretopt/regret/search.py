"""The state that regret searches share: where the weights may lie, what is known, and when to stop."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.errors import InfeasibleError
from regretopt.regret.adversaries.base import Adversary, WorstCase
from regretopt.regret.adversaries.mip import MipAdversary
from regretopt.regret.adversaries.rival_scan import RivalScan
from regretopt.regret.adversaries.unlisted import by_all_means
from regretopt.regret.adversaries.vertex_scan import VertexScan
from regretopt.regret.union import greatest, over_union
from regretopt.search.pool import Pool
from regretopt.spaces.base import Point, stack
from regretopt.utility.polytope import Cut, WeightSet


@dataclass(frozen=True)
class RegretSearch:
    weights: WeightSet
    adversary: Adversary
    deadline: Deadline = NEVER
    prove: bool = True
    """Whether to prove optimality on an unlisted space. A question needs only a good set and a valid bound."""

    @classmethod
    def over(
        cls, pool: Pool, weights: WeightSet, deadline: Deadline = NEVER, only_mip: bool = False, prove: bool = True
    ) -> RegretSearch:
        if pool.complete:
            return cls(weights, RivalScan(pool), deadline, prove)
        # A weight times a continuous value has no MIP, so there the weighted sums at vertices stand in for it.
        formulation = pool.space.formulation if only_mip else None
        has_mip = formulation is not None and formulation.encoding(whole=True).has_whole_features
        adversary = MipAdversary(pool) if has_mip else VertexScan(pool)
        return cls(weights, adversary, deadline, prove)

    @property
    def pool(self) -> Pool:
        return self.adversary.pool

    @property
    def cut_short(self) -> bool:
        return self.pool.space.cut_short(self.deadline)

    def worst_case(self, members: list[Point]) -> WorstCase:
        """SMR, from both sides."""
        self.pool.add(members)
        return self.against(stack(members))

    def against(self, features: Floats) -> WorstCase:
        adversary, deadline = self.adversary, self.deadline
        if isinstance(adversary, VertexScan):
            case = by_all_means(adversary, self.weights, features, deadline, self.prove)
        else:
            case = over_union(self.weights, lambda part: adversary.in_polytope(part, features, deadline), deadline)
        if case is None:
            raise InfeasibleError("no weights are left")
        self.pool.add([case.rival])
        self.pool.add_witnesses(case.weights[None])
        return case._replace(bound=max(case.bound, 0.0))

    def regions(self, members: list[Point]) -> list[RegretSearch]:
        """One search for each answer that some weights could give."""
        parts = [self.weights.cut(Cut.best_of(stack(members), at)) for at in range(len(members))]
        nowhere = np.zeros(self.weights.certain.dimension)
        return [replace(self, weights=part) for part in parts if greatest(part, nowhere, self.deadline) > -np.inf]

    def stock_pool(self) -> None:
        """An unlisted space's pool starts empty, and a requirement can empty it again."""
        if not len(self.pool.features):
            middle = (self.weights.certain.lower + self.weights.certain.upper) / 2
            self.pool.add(self.pool.space.estimate(middle[None], self.deadline).points)

    def witnesses(self) -> Floats:
        """The pool's witnesses that are still possible. There is always one."""
        certain = self.weights.certain
        self.stock_pool()
        witnesses = self.pool.witnesses_in(self.weights)
        if len(witnesses):
            return witnesses
        corners = np.eye(certain.dimension)[certain.simplex]
        if self.pool.complete:
            self.pool.add_witnesses(corners[self.weights.contains(corners)])
        first = self.worst_case([self.pool.point(int(self.pool.features.sum(axis=1).argmax()))])
        witnesses = self.pool.witnesses_in(self.weights)
        return witnesses if len(witnesses) else first.weights[None]
