"""The state that regret searches share, the choice of an adversary for a set, and regret in money."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.errors import InfeasibleError
from regretopt.regret.adversaries.base import Adversary, WorstCase
from regretopt.regret.adversaries.boxes import QUICK, SPARE_TIME, THOROUGH, Effort, box_worst_case
from regretopt.regret.adversaries.rival_scan import RivalScan
from regretopt.regret.adversaries.unlisted import MipAdversary, VertexScan
from regretopt.regret.union import greatest, over_union
from regretopt.search import Pool
from regretopt.spaces.base import Point, stack
from regretopt.tolerances import NO_MONEY_VALUE, OPEN_GAP, PROOF_SLACK
from regretopt.utility.polytope import Cut, WeightSet

FEW_WEIGHTS = 8
"""With at most this many free weights, a region has few enough vertices for the exact vertex scan."""
DINKELBACH_ROUNDS = 6


def unlisted_worst_case(
    scan: VertexScan, weights: WeightSet, members: Floats, deadline: Deadline, prove: bool
) -> WorstCase | None:
    """Bound a set's max regret over unlisted options by the exact methods, the box search, or both.

    The least of their bounds holds. Unless `prove` is set, an exact method is used only where it is quick. Returns None
    if no weights are left.
    """
    pool, certain = scan.pool, weights.certain
    is_small = certain.is_box or (certain.lower < certain.upper).sum() <= FEW_WEIGHTS
    is_linear, has_no_limit = pool.space.basis.affine is not None, deadline.remaining == np.inf

    def exactly() -> WorstCase | None:
        had_time = not deadline.expired
        found = over_union(weights, lambda part: scan.in_polytope(part, members, deadline), deadline)
        if had_time and found is not None:
            pool.exact_left_gap = _is_open(found)
        return found

    def boxed(effort: Effort) -> WorstCase | None:
        return box_worst_case(pool, weights, members, deadline, effort)

    if (is_small or (has_no_limit and (prove or is_linear))) and not pool.exact_left_gap:
        case = exactly()
        if case is None or not _is_open(case):
            return case
        return _tighter(case, boxed(THOROUGH if prove else QUICK))
    if (case := boxed(QUICK)) is None or case.bound <= max(case.attained, 0) + PROOF_SLACK:
        return case
    may_be_proof = case.attained <= PROOF_SLACK
    if prove or is_small or ((is_linear or may_be_proof) and (has_no_limit or not pool.exact_left_gap)):
        case = case if deadline.expired else _tighter(case, exactly())
    return _tighter(case, boxed(THOROUGH)) if prove and _is_open(case) and not deadline.expired else case


def tightened(pool: Pool, weights: WeightSet, members: Floats, case: WorstCase, deadline: Deadline) -> WorstCase:
    """Use the time that is left to tighten a set's regret bound by the box search."""
    if case.bound <= max(case.attained, 0) * (1 + SPARE_TIME.gap) + OPEN_GAP or deadline.expired:
        return case
    return _tighter(case, box_worst_case(pool, weights, members, deadline, SPARE_TIME))


def _is_open(case: WorstCase) -> bool:
    return case.bound > max(case.attained, 0) + OPEN_GAP


def _tighter(case: WorstCase, other: WorstCase | None) -> WorstCase:
    """Combine two worst cases of one set into the better bound on each side."""
    if other is None:
        return case
    worse, bound = max(case, other, key=lambda each: each.attained), min(case.bound, other.bound)
    return worse._replace(attained=min(worse.attained, bound), bound=bound)


@dataclass(frozen=True)
class RegretSearch:
    """A set of weights, an adversary with its pool of options, and a deadline."""

    weights: WeightSet
    adversary: Adversary
    deadline: Deadline = NEVER
    prove: bool = True
    """Whether to prove optimality on an unlisted space. A question needs only a good set and a valid bound."""

    @classmethod
    def over(
        cls, pool: Pool, weights: WeightSet, deadline: Deadline = NEVER, only_mip: bool = False, prove: bool = True
    ) -> RegretSearch:
        """Create a search with the adversary that suits the pool's space."""
        if pool.complete:
            return cls(weights, RivalScan(pool), deadline, prove)
        # A weight times a continuous value has no MIP, so weighted sums at vertices are used instead.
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
        """Bound a set's max regret (SMR) from both sides."""
        self.pool.add(members)
        return self.against(stack(members))

    def against(self, features: Floats) -> WorstCase:
        """Bound the max regret of a set given by its features (k, d), and add the witness and rival to the pool."""
        adversary, deadline = self.adversary, self.deadline
        if not features.shape[1]:  # with no criteria, no option is better than another
            self.seed_pool()
            return WorstCase(0.0, 0.0, np.zeros(0), self.pool.point(0))
        if isinstance(adversary, VertexScan):
            case = unlisted_worst_case(adversary, self.weights, features, deadline, self.prove)
        elif isinstance(adversary, RivalScan):
            case = adversary.in_union(self.weights, features, deadline)
        else:
            case = over_union(self.weights, lambda part: adversary.in_polytope(part, features, deadline), deadline)
        if case is None:
            raise InfeasibleError("no weights are left")
        self.pool.add([case.rival])
        self.pool.add_witnesses(case.weights[None])
        return case._replace(bound=max(case.bound, 0.0))

    def regions(self, members: list[Point]) -> list[RegretSearch]:
        """Return one search for each member that some weights prefer, restricted to those weights."""
        parts = [self.weights.cut(Cut.best_of(stack(members), at)) for at in range(len(members))]
        nowhere = np.zeros(self.weights.certain.dimension)
        return [replace(self, weights=part) for part in parts if greatest(part, nowhere, self.deadline) > -np.inf]

    def seed_pool(self) -> None:
        """Give an empty pool one option. An unlisted space's pool starts empty, and a requirement can empty it."""
        if not len(self.pool.features):
            middle = (self.weights.certain.lower + self.weights.certain.upper) / 2
            self.pool.add(self.pool.space.estimate(middle[None], self.deadline).points)

    def witnesses(self) -> Floats:
        """Return the pool's witnesses that lie in the weight set, finding one first if there is none."""
        certain = self.weights.certain
        self.seed_pool()
        witnesses = self.pool.witnesses_in(self.weights)
        if len(witnesses):
            return witnesses
        corners = np.eye(certain.dimension)[certain.simplex]
        if self.pool.complete:
            self.pool.add_witnesses(corners[self.weights.contains(corners)])
        first = self.worst_case([self.pool.point(int(self.pool.features.sum(axis=1).argmax()))])
        witnesses = self.pool.witnesses_in(self.weights)
        return witnesses if len(witnesses) else first.weights[None]


def money_bound(search: RegretSearch, members: Floats, case: WorstCase, slopes: Floats) -> float | None:
    """Bound the most that the user would pay to swap the set's best option for the best of all.

    For weights w, one unit of money is worth slope.w, so the bound is max over w of regret(w) / slope.w. Dinkelbach's
    method finds it: paying an amount m adds m * slope to every member's features, and m is enough when the set then has
    no regret left.

    `slopes` has a row for each segment of the money criterion. Returns None if money may be worth nothing.
    """
    bounds = []
    for slope in slopes:
        size = abs(slope).max()
        least = -greatest(search.weights, -slope / size, search.deadline) if size else 0.0
        if least <= NO_MONEY_VALUE:
            return None
        paid, left, bound = 0.0, case, case.bound / (least * size)
        for _ in range(DINKELBACH_ROUNDS):
            if left.attained <= NO_MONEY_VALUE or search.deadline.expired:
                break
            paid += left.attained / float(slope @ left.weights)
            left = search.against(members + paid * slope)
            bound = min(bound, paid + left.bound / (least * size))
        bounds.append(float(bound))
    return max(bounds, default=None)
