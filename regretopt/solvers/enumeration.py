"""The whole-number points of a polytope: listing them where they are few, and cuts that keep them all."""

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.deadline import Deadline
from regretopt.tolerances import FEASIBILITY
from regretopt.utility.polytope import Cut, Polytope


def integer_points(polytope: Polytope, multipliers: Floats, effort: float, deadline: Deadline) -> Floats | None:
    """List the whole-number points (n, d) of a polytope with a finite box, by breadth-first implicit enumeration.

    Coordinates are fixed one at a time, and a partial point is dropped once some row fails even for its best
    completion. The rows' sum under the non-negative `multipliers` is one more row (a surrogate constraint). With an
    LP's duals as multipliers, its coefficients are the reduced costs, and it does most of the pruning. Any multipliers
    give the same list.

    Rows are relaxed by a solver's tolerance, so no point is lost to rounding, but one may be just outside. Returns None
    if time runs out, or if the search would compute more than `effort` numbers.
    """
    lower, upper, limits = _lenient(polytope)
    rows = np.vstack([multipliers @ polytope.rows, polytope.rows])
    least = np.minimum(rows * lower, rows * upper)
    slack = (np.append(multipliers @ limits, limits) - least.sum(axis=1))[:, None]
    steps: list[tuple[int, Ints, Ints]] = []
    # The costliest coordinates come first, since they branch least.
    for column in np.argsort(-np.abs(rows[0]), kind="stable").tolist():
        count = max(int(upper[column] - lower[column]) + 1, 0)
        effort -= slack.size * count
        if effort < 0 or deadline.expired:
            return None
        used = rows[:, column, None] * (lower[column] + np.arange(count)) - least[:, column, None]
        values, parents = np.nonzero((slack[:, None] >= used[:, :, None]).all(axis=0))
        slack = slack.take(parents, axis=1) - used.take(values, axis=1)
        steps.append((column, parents, values))
    if slack.shape[1] * len(lower) > effort:
        return None
    points, at = np.empty((len(lower), slack.shape[1])), np.arange(slack.shape[1])
    for column, origins, chosen in reversed(steps):
        points[column], at[:] = lower[column] + chosen[at], origins[at]
    return points.T


def cardinality_cuts(polytope: Polytope) -> Cut:
    """Return inequalities that every whole-number point of a polytope with a finite box satisfies.

    Each row limits how many of its binary coordinates can be at their costly end: as many as fit, the smallest first.
    Where the coefficients are alike, as for items of about one size, this closes most of the relaxation's gap.
    """
    lower, upper, limits = _lenient(polytope)
    least = np.minimum(polytope.rows * lower, polytope.rows * upper).sum(axis=1)
    signs = np.sign(polytope.rows) * (upper - lower == 1)
    sizes = np.sort(np.where(signs != 0, np.abs(polytope.rows), np.inf), axis=1)
    fitting = (sizes.cumsum(axis=1) <= (limits - least)[:, None]).sum(axis=1)
    is_limiting = fitting < np.count_nonzero(signs, axis=1)
    is_new = is_limiting & (signs != polytope.rows).any(axis=1)
    return Cut(signs[is_new], (fitting + np.minimum(signs * lower, signs * upper).sum(axis=1))[is_new])


def _lenient(polytope: Polytope) -> tuple[Floats, Floats, Floats]:
    """Return the box's whole-number bounds, and the rows' limits widened by a solver's tolerance."""
    lower, upper = np.ceil(polytope.lower - FEASIBILITY), np.floor(polytope.upper + FEASIBILITY)
    sizes = np.abs(polytope.rows) @ np.maximum(np.abs(lower), np.abs(upper))
    return lower, upper, polytope.limits + FEASIBILITY * (1 + sizes)
