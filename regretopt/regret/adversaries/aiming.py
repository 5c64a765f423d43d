"""Weighted-sum solves whose half-spaces should cut into the worst boxes."""

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.regret.adversaries.cover import Box, Cover
from regretopt.search.half_spaces import HalfSpaces
from regretopt.search.pool import Pool
from regretopt.solvers.lp import DenseLp, with_level
from regretopt.spaces.base import Capability, best_rows, distinct, stack
from regretopt.tolerances import NEARLY_CLOSED
from regretopt.utility.polytope import Polytope

NEAREST_OPTIONS = 80
SAME_DIRECTION = 1e-6


def aim(pool: Pool, cover: Cover, boxes: list[Box], by_secants: bool, deadline: Deadline) -> bool:
    """Adds half-spaces and rivals to the pool. Whether any solve was worth making.

    The secants of a box's worst utility give its Lagrangian bound, and a strong rival. Where they were tried,
    or are not wanted, the direction is that in which the box's corner stands out most from the options known.
    """
    raw, weights = pool.space.raw, np.array([box.weights for box in boxes])
    (low, high), (rises, falls) = cover.finite(boxes), raw.askable
    gains = np.clip(cover.corners.gains(weights, low, high), np.where(falls, -np.inf, 0), np.where(rises, np.inf, 0))
    corners, aimed = np.where(gains > 0, high, low), []
    known = pool.half_spaces.directions
    for gain, corner, width in zip(gains, corners, np.where(high > low, high - low, 1), strict=True):
        if np.abs(gain).max() <= NEARLY_CLOSED:
            continue
        gain = np.where(np.abs(gain) > 1e-4 * np.abs(gain).max(), gain, 0)
        places = (pool.values - corner) / width
        direction = gain if by_secants and _is_new(gain / width, known) else _separating(gain, places)
        if (places @ direction).max() < -NEARLY_CLOSED and _is_new(direction / width, known):
            known = np.vstack([known, _unit(direction / width)])
            aimed.append(corner)
    if not aimed:
        return False
    directions = known[-len(aimed) :]
    sums = raw.estimate(directions, deadline)
    is_cut = sums.bounds < np.einsum("mr,mr->m", directions, np.array(aimed))
    if Capability.BATCHES not in raw.capabilities and not is_cut.any() and (sums.bounds > sums.values).any():
        sums = raw.best(directions, deadline)
    pool.half_spaces = pool.half_spaces.joined(HalfSpaces(directions, sums.bounds))
    found = pool.space.scored(distinct(sums.points))
    pool.add(found[row] for row in best_rows(stack(found), weights).tolist())
    return True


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
    direction[felt] = np.where(optimum.point[:-1] > 1e-6, optimum.point[:-1], 0) * np.sign(gain[felt])
    return direction
