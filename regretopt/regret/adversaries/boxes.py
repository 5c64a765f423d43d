"""Bounds max regret by spatial branch and bound, for unlisted options with curved utilities or many criteria.

The method needs only weighted-sum solves. It alternates between splitting the boxes of a `BoxCover` and solving
weighted sums whose bounds cut off the worst boxes, until the regret bound stops falling. Bounds from earlier searches
are reused where they still hold.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline, Share
from regretopt.regret.adversaries.base import WorstCase
from regretopt.regret.adversaries.cover import Box, BoxCover
from regretopt.regret.adversaries.rival_scan import RivalScan
from regretopt.regret.union import greatest_lead, over_union
from regretopt.search import REMEMBERED, EarlierBound, HalfSpaces, Pool
from regretopt.solvers.lp import DenseLp, epigraph
from regretopt.spaces.base import Capability, Optima, best_rows, distinct, stack
from regretopt.tolerances import CLOSED, NEARLY_CLOSED
from regretopt.utility.polytope import Cut, Polytope, WeightSet

NEAREST_OPTIONS = 80
"""How many known options the LP for a separating direction considers."""
SINGLE_SOLVES = 4
"""How many exact weighted sums one round may solve, where each is a separate solve."""
SAME_DIRECTION = 1e-6
NEGLIGIBLE = 1e-4
"""A column with less than this share of a direction is left out, since its width would weaken the cut."""
REMEMBERED_BOUNDS = 3
HALVINGS_PER_ROUND, LPS_PER_ROUND = 80, 50
DEEP_ENOUGH = 0.9
"""No cut is sought for a corner that a known half-space cuts off by this share of the most that any could."""
TARGETS = 6
"""How many of the worst boxes one round tries to cut."""


class _Target(NamedTuple):
    """A box to cut: its best corner, and for each raw column its width and the utility gained across it."""

    corner: Floats
    width: Floats
    gain: Floats


def add_cuts(pool: Pool, cover: BoxCover, boxes: list[Box], by_secants: bool, deadline: Deadline) -> bool:
    """Solve weighted sums that may cut off these boxes' best corners, and return whether any was solved.

    Each solve adds a half-space to the pool, and often a rival. With `by_secants` the direction is the secant of the
    box's worst-case utility, which gives a Lagrangian bound. Otherwise, or if that was tried, it is the direction that
    best separates the corner from the known options.
    """
    raw, weights = pool.space.raw, np.array([box.weights for box in boxes])
    (low, high), (rises, falls) = cover.clipped_sides(boxes), raw.askable
    gains = np.clip(cover.corners.gains(weights, low, high), np.where(falls, -np.inf, 0), np.where(rises, np.inf, 0))
    gains[np.abs(gains) <= np.maximum(NEGLIGIBLE * np.abs(gains).max(axis=1, keepdims=True), NEARLY_CLOSED)] = 0
    sides = zip(np.where(gains > 0, high, low), np.where(high > low, high - low, 1), gains, strict=True)
    targets = [_Target(*each) for each in sides if each[2].any()]
    if Capability.BATCHES in raw.capabilities:
        return _solve(pool, raw.estimate, targets, weights, by_secants, deadline)
    if _relax(pool, targets, deadline):
        return True
    return _solve(pool, raw.best, targets[:SINGLE_SOLVES], weights, by_secants, deadline)


def _relax(pool: Pool, targets: list[_Target], deadline: Deadline) -> bool:
    """Add half-spaces from the space's linear relaxation, and return whether it excludes any target's corner."""
    is_cut = False
    for target in targets:
        optima, (tried, limits) = np.vstack([pool.values, pool.relaxed_values]), pool.half_spaces
        if (direction := _direction(target, optima, False, tried)) is None:
            continue
        depth = ((tried @ target.corner - limits) / (np.abs(tried) @ target.width)).max(initial=0)
        most = ((target.corner - optima) @ direction).min() / (np.abs(direction) @ target.width)
        if len(pool.relaxed_values) and depth >= DEEP_ENOUGH * most:
            is_cut = True
            continue
        if (relaxed := pool.space.raw.relaxed_best(direction, deadline)) is None:
            break
        values, bound = relaxed
        pool.relaxed_values = np.vstack([pool.relaxed_values[-REMEMBERED:], values])
        pool.half_spaces = pool.half_spaces.joined(HalfSpaces(direction[None], np.array([bound])))
        is_cut |= bound < float(direction @ target.corner)
    return is_cut


def _solve(
    pool: Pool,
    solve: Callable[[Floats, Deadline], Optima],
    targets: list[_Target],
    weights: Floats,
    by_secants: bool,
    deadline: Deadline,
) -> bool:
    """Add the half-spaces and the rivals from one weighted sum for each target. False if none was solved."""
    directions = known = pool.half_spaces.directions
    for target in targets:
        if (direction := _direction(target, pool.values, by_secants, directions)) is not None:
            directions = np.vstack([directions, direction])
    if not len(directions := directions[len(known) :]) or deadline.expired:
        return False
    sums = solve(directions, deadline)
    pool.half_spaces = pool.half_spaces.joined(HalfSpaces(directions, sums.bounds))
    found = pool.space.scored(distinct(sums.points))
    pool.add(found[row] for row in best_rows(stack(found), weights).tolist())
    return True


def _direction(target: _Target, optima: Floats, by_secants: bool, tried: Floats) -> Floats | None:
    """Choose the direction of a cut for a target. None if it was tried, or a known optimum shows that it cannot cut."""
    corner, width, gain = target
    offsets = (optima - corner) / width
    across = gain if by_secants and _is_new(gain / width, tried) else _separating(gain, offsets)
    is_promising = (offsets @ across).max() < -NEARLY_CLOSED and _is_new(across / width, tried)
    return _unit(across / width) if is_promising else None


def _unit(direction: Floats) -> Floats:
    return direction / float(np.abs(direction).max())


def _is_new(direction: Floats, known: Floats) -> bool:
    return not (np.abs(known - (unit := _unit(direction))) <= SAME_DIRECTION * np.abs(unit)).all(axis=1).any()


def _separating(gain: Floats, offsets: Floats) -> Floats:
    """Find the direction, with the gain's signs, that separates the origin from the places (n, r) by most."""
    support = np.flatnonzero(gain)
    nearest = offsets[np.argsort(-(offsets @ gain))[:NEAREST_OPTIONS]][:, support] * np.sign(gain[support])
    simplex = Polytope.box(np.zeros(len(support)), np.ones(len(support)), np.ones(len(support), bool))
    lifted = epigraph(simplex, np.clip(nearest, -1e4, 1e4))
    optimum = DenseLp(lifted).maximise(-np.eye(1, len(support) + 1, len(support))[0])
    assert optimum is not None
    direction = np.zeros(len(gain))
    direction[support] = np.where(optimum.point[:-1] > NEGLIGIBLE, optimum.point[:-1], 0) * np.sign(gain[support])
    return direction


def reused_bound(pool: Pool, weights: WeightSet, members: Floats, deadline: Deadline) -> float:
    """Bound a set's regret from earlier searches, or return infinity.

    Fewer weights and fewer options never raise a set's regret. Another set's regret is higher by at most the first
    set's greatest lead over it.
    """
    bounds = [
        earlier.bound + max(greatest_lead(weights, member, members, deadline) for member in earlier.members)
        for earlier in pool.bounded
        if earlier.bound < np.inf and _includes(earlier.weights, weights)
    ]
    return min(bounds, default=np.inf)


def _includes(wide: WeightSet, narrow: WeightSet) -> bool:
    """Test a sufficient condition for inclusion: the same box, all of `wide`'s cuts, and no more mistakes allowed."""
    first, second = wide.certain, narrow.certain
    doubted = [_rows(cut) for cut in narrow.doubted]
    return (
        all(np.array_equal(getattr(first, side), getattr(second, side)) for side in ("lower", "upper", "simplex"))
        and _rows(first) <= _rows(second)
        and narrow.mistakes <= wide.mistakes
        and doubted[: len(wide.doubted)] == [_rows(cut) for cut in wide.doubted]
    )


def _rows(cuts: Cut | Polytope) -> set[bytes]:
    return {row.tobytes() for row in np.column_stack([cuts.rows, cuts.limits])}


class Effort(NamedTuple):
    """The stopping rules of the box search."""

    seconds: float
    """Applies only under a time limit, so that a search without one is reproducible."""
    rounds: int
    patience: int
    """The search stops when this many rounds have lowered the bound by less than `progress`."""
    progress: float
    """As a share of the bound."""
    gap: float
    """The search stops at this gap between the bounds, relative to the regret attained."""
    relaxed_seconds: float = np.inf
    """Replaces `seconds` where rounds are cheap: a linear relaxation supplies cuts, and most boxes need no LP."""


QUICK = Effort(0.3, 50, 8, 0.01, 0.01, relaxed_seconds=0.1)
SPARE_TIME = Effort(np.inf, 1000, 16, 0.005, 0.01)
"""For using up what is left of a time budget."""
THOROUGH = Effort(np.inf, 120, 16, 0.001, 0.0)


def box_worst_case(
    pool: Pool, weights: WeightSet, members: Floats, deadline: Deadline, effort: Effort
) -> WorstCase | None:
    """Bound the max regret of a set (k, d) by branch and bound over boxes. None if no weights are left."""
    if not len(pool.features):
        pool.add(pool.space.estimate((weights.certain.lower + weights.certain.upper)[None] / 2, deadline).points)
    if (case := _against_pool(pool, weights, members, deadline)) is None:
        return None
    left = deadline.remaining
    own = deadline.share(min(Share.BOX_COVER, effort.seconds / left)) if 0 < left < np.inf else deadline
    reused = reused_bound(pool, weights, members, own.share(Share.REUSED_BOUND))
    cover, options = BoxCover(pool, weights, members), len(pool.features)
    attained, bounds = case.attained, list[float]()
    sooner = own.within(effort.relaxed_seconds) if left < np.inf else own
    for round_ in range(effort.rounds):
        floor = max(attained, 0) * (1 + effort.gap) + NEARLY_CLOSED
        most_halved, most_lps, is_split = cover.halved + HALVINGS_PER_ROUND, cover.lps + LPS_PER_ROUND, True
        while is_split and cover.halved < most_halved and cover.lps < most_lps:
            is_split = cover.split(floor, own)
        boxes = cover.worst(TARGETS, floor, own)
        bounds.append(cover.bound)
        stalled = round_ >= effort.patience and bounds[-1] > bounds[-1 - effort.patience] * (1 - effort.progress)
        is_cheap = len(pool.relaxed_values) > 0 and cover.lps < cover.halved
        if not boxes or stalled or own.expired or (is_cheap and not sooner.remaining):
            break
        # Some time is kept for the boxes, since a half-space lowers the bound only once they are trimmed.
        known = pool.half_spaces
        if add_cuts(pool, cover, boxes, round_ % 2 == 0, own.share(Share.CUT_SELECTION)):
            worst = np.array([box.weights for box in boxes])
            if round_ == 1:  # a relaxation yields no rival
                pool.add(pool.space.propose(worst[:1], own.share(Share.NEW_RIVAL)))
            attained = max(attained, float(((worst @ pool.features.T).max(1) - (worst @ members.T).max(1)).max()))
            cover.trim(pool.half_spaces.beyond(known), floor)
        elif not is_split and round_ % 2:
            break
    if len(pool.features) > options:
        later = _against_pool(pool, weights, members, deadline)
        case = later if later is not None and later.attained > case.attained else case
    bound = max(min(cover.bound, reused), case.attained)
    pool.bounded = (*pool.bounded, EarlierBound(weights, members, bound))[-REMEMBERED_BOUNDS:]
    return case._replace(bound=1.0 if 1 < bound < 1 + CLOSED else bound)


def _against_pool(pool: Pool, weights: WeightSet, members: Floats, deadline: Deadline) -> WorstCase | None:
    """Return the worst case against the pool's options, which gives a lower bound on max regret."""
    scan, step = RivalScan(pool), deadline.share(Share.KNOWN_RIVALS)
    return over_union(weights, lambda part: scan.in_polytope(part, members, step), step)
