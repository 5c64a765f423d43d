"""A bound from an earlier search. Fewer weights and fewer options never raise a set's regret, and another set's
regret is higher by at most the first one's lead over it."""

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.regret.union import greatest_lead
from regretopt.search.pool import Bounded, Pool
from regretopt.utility.polytope import Cut, Polytope, WeightSet

REMEMBERED = 3


def remember(pool: Pool, weights: WeightSet, members: Floats, bound: float) -> None:
    pool.bounded = (*pool.bounded, Bounded(weights, members, bound))[-REMEMBERED:]


def carried_bound(pool: Pool, weights: WeightSet, members: Floats, deadline: Deadline) -> float:
    bounds = [
        earlier.bound + max(greatest_lead(weights, member, members, deadline) for member in earlier.members)
        for earlier in pool.bounded
        if earlier.bound < np.inf and _includes(earlier.weights, weights)
    ]
    return min(bounds, default=np.inf)


def _includes(wide: WeightSet, narrow: WeightSet) -> bool:
    """Whether the narrow set has the same box, all the cuts of the wide one, and no more mistakes."""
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
