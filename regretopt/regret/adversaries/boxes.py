"""The adversary for unlisted options with curves or many criteria. It needs only weighted sums.

It takes turns at refining a cover of boxes and at solves aimed at the worst of them, until the bound stops falling.
"""

from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.regret.adversaries.aiming import aim
from regretopt.regret.adversaries.base import WorstCase
from regretopt.regret.adversaries.carrying import carried_bound, remember
from regretopt.regret.adversaries.cover import Cover
from regretopt.regret.adversaries.rival_scan import RivalScan
from regretopt.regret.union import over_union
from regretopt.search.pool import Pool
from regretopt.tolerances import CLOSED, NEARLY_CLOSED
from regretopt.utility.polytope import WeightSet

LPS_A_TURN = 25
TARGETS = 6


class Effort(NamedTuple):
    seconds: float
    """Heeded only where time is limited, so that a search without a limit can be repeated."""
    turns: int
    patience: int
    """It stops when this many turns have lowered the bound by less than `progress`."""
    progress: float
    """As a share of the bound."""
    gap: float
    """As a share of the regret attained: a bound this near is close enough."""


QUICK = Effort(0.3, 50, 8, 0.01, 0.01)
LEISURELY = Effort(np.inf, 1000, 16, 0.005, 0.01)
"""For the time that a budget has left."""
THOROUGH = Effort(np.inf, 120, 16, 0.001, 0.0)


def by_boxes(pool: Pool, weights: WeightSet, members: Floats, deadline: Deadline, effort: Effort) -> WorstCase | None:
    """None if no weights are left."""
    if not len(pool.features):
        pool.add(pool.space.estimate((weights.certain.lower + weights.certain.upper)[None] / 2, deadline).points)
    if (case := _among_known(pool, weights, members, deadline)) is None:
        return None
    left = deadline.remaining
    own = deadline.share(min(0.9, effort.seconds / left)) if 0 < left < np.inf else deadline
    carried = carried_bound(pool, weights, members, own.share(0.2))
    cover, options = Cover(pool, weights, members), len(pool.features)
    attained, bounds = case.attained, list[float]()
    for turn in range(effort.turns):
        floor = max(attained, 0) * (1 + effort.gap) + NEARLY_CLOSED
        enough, is_split = cover.lps + LPS_A_TURN, True
        for _ in range(LPS_A_TURN):
            if cover.lps >= enough or not (is_split := cover.split(floor, own)):
                break
        boxes = cover.worst(TARGETS, floor, own)
        bounds.append(cover.bound)
        stalled = turn >= effort.patience and bounds[-1] > bounds[-1 - effort.patience] * (1 - effort.progress)
        if not boxes or stalled or own.expired:
            break
        # Half of the time is kept for the boxes, without which a half-space proves nothing.
        if aim(pool, cover, boxes, turn % 2 == 0, own.share(0.5)):
            worst = np.array([box.weights for box in boxes])
            if turn == 1:  # a relaxation yields no rival
                pool.add(pool.space.propose(worst[:1], own.share(0.2)))
            attained = max(attained, float(((worst @ pool.features.T).max(1) - (worst @ members.T).max(1)).max()))
            cover.trim(floor)
        elif not is_split and turn % 2:
            break
    if len(pool.features) > options:
        later = _among_known(pool, weights, members, deadline)
        case = later if later is not None and later.attained > case.attained else case
    bound = max(min(cover.bound, carried), case.attained)
    remember(pool, weights, members, bound)
    return case._replace(bound=1.0 if 1 < bound < 1 + CLOSED else bound)


def _among_known(pool: Pool, weights: WeightSet, members: Floats, deadline: Deadline) -> WorstCase | None:
    scan, step = RivalScan(pool), deadline.share(0.3)
    return over_union(weights, lambda part: scan.in_polytope(part, members, step), step)
