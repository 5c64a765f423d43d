"""The trivial bound: the regret against a rival that is best on everything."""

from collections.abc import Callable

import numpy as np

from regretopt.arrays import Floats
from regretopt.solvers.lp import DenseLp
from regretopt.spaces.base import Extent
from regretopt.tolerances import CLOSED
from regretopt.utility.polytope import Polytope


def ideal_regret(polytope: Polytope, members: Floats, extent: Extent, ceiling: Callable[[Floats], Floats]) -> float:
    """For a set (k, d). `ceiling` bounds the best utility for each of some weight vectors."""
    gains, losses = extent.highest - members, extent.lowest - members
    either_sign = (polytope.lower < 0) & (polytope.upper > 0)
    fixed = np.maximum(
        gains[:, either_sign] * polytope.upper[either_sign], losses[:, either_sign] * polytope.lower[either_sign]
    ).sum(axis=1)
    directions = np.where(either_sign, 0, np.where(polytope.lower < 0, losses, gains))
    for owner, worths in polytope.tastes:
        # A rival has one level of a taste, not all of them, and no level is worth more than the taste's weight.
        levels = np.zeros((1, polytope.dimension))
        levels[0, worths] = 1
        other_level = np.minimum(np.maximum(gains[:, worths], 0).sum(axis=1), ceiling(levels)[0])
        directions[:, owner] = np.maximum(directions[:, owner], other_level)  # or else it has the stated favourite
        directions[:, worths] = 0
    lp = DenseLp(polytope)
    bound = float(min(lp.bound(direction) + extra for direction, extra in zip(directions, fixed, strict=True)))
    return 1.0 if 1 < bound < 1 + CLOSED else bound
