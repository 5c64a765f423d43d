"""The most useful question, and among those nearly as useful the one that is easiest to answer."""

import numpy as np

from regretopt.arrays import Floats
from regretopt.bayes import selection
from regretopt.deadline import Deadline
from regretopt.tolerances import CLOSED_EUS
from regretopt.utility.scale import Scale

EFFORT = 1.5e6
"""How many utilities the search for the best set may read."""
NEARLY_AS_USEFUL = 0.9
"""The share of the best set's value of information that an easier one must keep."""


def best_set(utilities: Floats, k: int, deadline: Deadline) -> list[int]:
    """Rows of (options, scenarios) with the greatest expected utility of selection."""
    chosen = selection.lazy_greedy(utilities, k)
    if len(chosen) < k:
        return chosen
    to_beat = utilities[chosen].max(axis=0).sum()
    return selection.BranchAndBound(utilities, np.zeros(len(utilities)), k, to_beat, deadline, EFFORT).chosen or chosen


def easiest(chosen: list[int], utilities: Floats, features: Floats, scale: Scale) -> list[int]:
    """Swaps members for others that make the set differ in fewer criteria."""
    unasked, everything = utilities.sum(axis=1).max(), np.arange(len(utilities))
    least = unasked + NEARLY_AS_USEFUL * (utilities[chosen].max(axis=0).sum() - unasked)
    chosen = list(chosen)
    for place in reversed(range(len(chosen) if len(chosen) > 1 else 0)):
        others = chosen[:place] + chosen[place + 1 :]
        top = utilities[others].max(axis=0)
        gains = selection.gains(utilities, everything, top)
        differs = scale.distances(features, features[others[0]]) > 0
        counts = (differs | differs[others].any(axis=0)).sum(axis=1)
        useful = np.flatnonzero((top.sum() + gains >= least) & (gains > CLOSED_EUS))
        if len(useful) and counts[useful].min() < counts[chosen[place]]:
            chosen[place] = int(useful[np.lexsort((-gains[useful], counts[useful]))[0]])
    return chosen
