"""Weighted-sum solves whose half-spaces should cut into the worst boxes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.regret.adversaries.cover import Box, Cover
from regretopt.search.half_spaces import REMEMBERED, HalfSpaces
from regretopt.search.pool import Pool
from regretopt.solvers.lp import DenseLp, with_level
from regretopt.spaces.base import Capability, Optima, best_rows, distinct, stack
from regretopt.tolerances import NEARLY_CLOSED
from regretopt.utility.polytope import Polytope

NEAREST_OPTIONS = 80
SINGLE_SOLVES = 4
SAME_DIRECTION = 1e-6
NEGLIGIBLE = 1e-4
"""A column with less than this share of a direction is left out, so that its width does not blunt the cut."""


class _Target(NamedTuple):
    """A box's best corner, and for each raw column its width and the utility gained across it."""

    corner: Floats
    width: Floats
    gain: Floats


def aim(pool: Pool, cover: Cover, boxes: list[Box], by_secants: bool, deadline: Deadline) -> bool:
    """Adds half-spaces and rivals to the pool. Whether any solve was worth making.

    The secants of a box's worst utility give its Lagrangian bound, and a strong rival. Where they were tried,
    or are not wanted, the direction is that in which the box's corner stands out most from the optima known.
    """
    raw, weights = pool.space.raw, np.array([box.weights for box in boxes])
    (low, high), (rises, falls) = cover.near_sides(boxes), raw.askable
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
    """Whether the space's relaxation cut off some corner."""
    is_cut = False
    for target in targets:
        direction = _direction(
            target, np.vstack([pool.values, pool.relaxed_values]), False, pool.half_spaces.directions
        )
        if direction is None:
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
    """None if it was tried, or if one of the optima shows that it cannot cut off the corner."""
    corner, width, gain = target
    places = (optima - corner) / width
    across = gain if by_secants and _is_new(gain / width, tried) else _separating(gain, places)
    is_promising = (places @ across).max() < -NEARLY_CLOSED and _is_new(across / width, tried)
    return _unit(across / width) if is_promising else None


def _unit(direction: Floats) -> Floats:
    return direction / float(np.abs(direction).max())


def _is_new(direction: Floats, known: Floats) -> bool:
    return not np.isclose(known, _unit(direction), rtol=SAME_DIRECTION, atol=0).all(axis=1).any()


def _separating(gain: Floats, places: Floats) -> Floats:
    """The direction, with the gain's signs, in which the origin is furthest ahead of the places (n, r)."""
    felt = np.flatnonzero(gain)
    nearest = places[np.argsort(-(places @ gain))[:NEAREST_OPTIONS]][:, felt] * np.sign(gain[felt])
    simplex = Polytope.box(np.zeros(len(felt)), np.ones(len(felt)), np.ones(len(felt), bool))
    at_most_level = np.column_stack([np.clip(nearest, -1e4, 1e4), -np.ones(len(nearest))])
    lifted = with_level(simplex, at_most_level, np.zeros(len(nearest)), -np.inf, np.inf)
    optimum = DenseLp(lifted).maximise(-np.eye(1, len(felt) + 1, len(felt))[0])
    assert optimum is not None
    direction = np.zeros(len(gain))
    direction[felt] = np.where(optimum.point[:-1] > NEGLIGIBLE, optimum.point[:-1], 0) * np.sign(gain[felt])
    return direction
