"""Regret in money: the most that anyone would pay to swap the set's best for the best option there is.

For weights w, one unit of money is worth slope.w, so the bound is max over w of regret(w) / slope.w.
Dinkelbach's method finds it: paying an amount m adds m * slope to every member's features, and m is
enough when the set then has no regret left.
"""

from regretopt.arrays import Floats
from regretopt.regret.adversaries.base import WorstCase
from regretopt.regret.search import RegretSearch
from regretopt.regret.union import greatest
from regretopt.tolerances import NO_MONEY_VALUE

ROUNDS = 6


def money_bound(search: RegretSearch, members: Floats, case: WorstCase, slopes: Floats) -> float | None:
    """None where money may be worth nothing. `slopes` has a row for each segment of the money criterion."""
    bounds = []
    for slope in slopes:
        size = abs(slope).max()
        least = -greatest(search.weights, -slope / size, search.deadline) if size else 0.0
        if least <= NO_MONEY_VALUE:
            return None
        paid, left, bound = 0.0, case, case.bound / (least * size)
        for _ in range(ROUNDS):
            if left.attained <= NO_MONEY_VALUE or search.deadline.expired:
                break
            paid += left.attained / float(slope @ left.weights)
            left = search.against(members + paid * slope)
            bound = min(bound, paid + left.bound / (least * size))
        bounds.append(float(bound))
    return max(bounds, default=None)
