"""Which adversaries to set on unlisted options, and in which order. The least of their bounds holds."""

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.regret.adversaries.base import WorstCase
from regretopt.regret.adversaries.boxes import LEISURELY, QUICK, THOROUGH, Effort, by_boxes
from regretopt.regret.adversaries.vertex_scan import VertexScan
from regretopt.regret.union import over_union
from regretopt.search.pool import Pool
from regretopt.tolerances import OPEN_GAP, PROOF_SLACK
from regretopt.utility.polytope import WeightSet

FEW_WEIGHTS = 8
"""Up to here a region has few enough vertices for a solve at each that matters."""


def by_all_means(
    scan: VertexScan, weights: WeightSet, members: Floats, deadline: Deadline, prove: bool
) -> WorstCase | None:
    """None if no weights are left. Unless it must `prove`, it uses an exact method only where that is quick."""
    pool, certain = scan.pool, weights.certain
    is_small = certain.is_box or (certain.lower < certain.upper).sum() <= FEW_WEIGHTS
    is_straight, is_unhurried = pool.space.basis.affine is not None, deadline.remaining == np.inf

    def exactly() -> WorstCase | None:
        had_time = not deadline.expired
        found = over_union(weights, lambda part: scan.in_polytope(part, members, deadline), deadline)
        if had_time and found is not None:
            pool.is_hard = _is_open(found)
        return found

    def boxed(effort: Effort) -> WorstCase | None:
        return by_boxes(pool, weights, members, deadline, effort)

    if (is_small or (is_unhurried and (prove or is_straight))) and not pool.is_hard:
        case = exactly()
        if case is None or not _is_open(case):
            return case
        return _tighter(case, boxed(THOROUGH if prove else QUICK))
    if (case := boxed(QUICK)) is None or case.bound <= max(case.attained, 0) + PROOF_SLACK:
        return case
    may_be_proof = case.attained <= PROOF_SLACK
    if prove or is_small or ((is_straight or may_be_proof) and (is_unhurried or not pool.is_hard)):
        case = case if deadline.expired else _tighter(case, exactly())
    return _tighter(case, boxed(THOROUGH)) if prove and _is_open(case) and not deadline.expired else case


def tightened(pool: Pool, weights: WeightSet, members: Floats, case: WorstCase, deadline: Deadline) -> WorstCase:
    """A set's worst case, after more work on it."""
    if case.bound <= max(case.attained, 0) * (1 + LEISURELY.gap) + OPEN_GAP or deadline.expired:
        return case
    return _tighter(case, by_boxes(pool, weights, members, deadline, LEISURELY))


def _is_open(case: WorstCase) -> bool:
    return case.bound > max(case.attained, 0) + OPEN_GAP


def _tighter(case: WorstCase, other: WorstCase | None) -> WorstCase:
    if other is None:
        return case
    worse, bound = max(case, other, key=lambda each: each.attained), min(case.bound, other.bound)
    return worse._replace(attained=min(worse.attained, bound), bound=bound)
