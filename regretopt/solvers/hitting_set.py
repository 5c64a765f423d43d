"""The fewest items that meet each of some sets."""

from collections.abc import Sequence

import numpy as np

from regretopt.solvers.backends.highs import own_scheduler, quiet_highs


def smallest_hitting_set(sets: Sequence[Sequence[int]], items: int) -> list[int]:
    """The sets hold numbers below `items`, and none is empty."""
    if common := set(sets[0]).intersection(*sets):
        return [max(common)]
    highs = quiet_highs()
    taken = highs.addBinaries(items)
    for members in sets:
        highs.addConstr(highs.qsum(taken[item] for item in members) >= 1)
    with own_scheduler():
        highs.minimize(highs.qsum(taken))
    return np.flatnonzero(highs.vals(taken) > 0.5).tolist()
