"""The master for unlisted options. It grows the pool until the pool's best set is the space's.

1. Rehearse: solve the whole problem on the pool. That takes milliseconds, and yields many witnesses.
2. Explore: look for options near the rehearsed set, which is far cheaper than a MIP. If any is new, rehearse again.
3. Propose the rehearsed set, if it is below the target.
4. Otherwise ask the MIP for options that the pool lacks. Only this step proves a lower bound.
"""

from dataclasses import replace

import numpy as np

from regretopt.regret.adversaries.rival_scan import RivalScan
from regretopt.regret.generation import Minimax, generate
from regretopt.regret.masters.groups import GroupMaster
from regretopt.regret.masters.mip import MipMaster
from regretopt.regret.masters.pigeonhole import pigeonhole_bound
from regretopt.regret.masters.pool import PoolMaster
from regretopt.regret.search import RegretSearch
from regretopt.spaces.base import Capability, Point, distinct, stack
from regretopt.spaces.dominance import undominated
from regretopt.tolerances import CLOSED, MARGIN

REHEARSAL_SETS = 40
"""A longer rehearsal is broken off, so that the real bounds keep moving."""
NEIGHBOURHOODS = 6
"""How many are searched where every rule must be checked for each. A walk by single changes may take hundreds."""
GROUP_DIMENSIONS = 4
"""Up to here conflicts are small and few, and proving each is quicker than one master with k copies."""


class GrowingMaster:
    def __init__(self, search: RegretSearch, k: int) -> None:
        self._search, self._pool, self._k = search, search.pool, k
        self._rehearsal = replace(search, adversary=RivalScan(search.pool))
        in_groups = k > 1 and search.weights.certain.dimension <= GROUP_DIMENSIONS
        self._mip, self._explored = (GroupMaster if in_groups else MipMaster)(search, k), set[Point]()
        self._witnesses_at_last_mip = 0
        self._neighbourhoods_left = np.inf if search.pool.space.can(Capability.BATCHES) else NEIGHBOURHOODS

    @property
    def lower(self) -> float:
        return self._mip.lower

    def first_guess(self) -> list[Point]:
        self._search.stock_pool()
        members = self.below(np.inf) or [self._pool.point(0)]
        if self._search.prove and not self._search.deadline.expired:
            # The first adversary may take all the time there is.
            self._mip.lower = max(self._mip.lower, pigeonhole_bound(self._search, self._k))
        return members

    def below(self, target: float) -> list[Point] | None:
        while True:
            rehearsed = generate(self._rehearsal, PoolMaster(self._rehearsal, self._k), most_sets=REHEARSAL_SETS)
            may_grow = self._search.prove and not self._search.deadline.expired
            if may_grow and _is_finished(rehearsed) and self._explore(rehearsed.points):
                continue
            if rehearsed.case.attained < target - CLOSED:
                return rehearsed.points
            if not may_grow or not self._ask_mip(rehearsed, target):
                return None

    def _explore(self, members: list[Point]) -> bool:
        """Adds the neighbours of the members and their rivals, and the witnesses' optima. Whether the pool grew."""
        space, pool, deadline = self._pool.space, self._pool, self._search.deadline
        cases = [region.worst_case(members) for region in self._rehearsal.regions(members)]
        fresh = [
            point for point in distinct([*members, *(case.rival for case in cases)]) if point not in self._explored
        ]
        if not fresh:
            return False
        self._explored.update(fresh)
        near = [neighbour for point in fresh for neighbour in self._neighbours(point)]
        near += space.best(np.array([case.weights for case in cases]), deadline).points
        before = len(pool.features)
        kept = undominated(np.vstack([pool.features, stack(near)]), *pool.signs, deadline) - before
        pool.add(near[at] for at in kept[kept >= 0])
        return len(pool.features) > before

    def _neighbours(self, point: Point) -> list[Point]:
        self._neighbourhoods_left -= 1
        may_search = self._neighbourhoods_left >= 0 and not self._search.deadline.expired
        return self._pool.space.neighbours(point) if may_search else []

    def _ask_mip(self, rehearsed: Minimax, target: float) -> bool:
        """Whether another rehearsal may differ: by a new option, or if it was broken off, by new witnesses."""
        finished, options, witnesses = _is_finished(rehearsed), len(self._pool.features), len(self._pool.witnesses)
        # The MIP is asked only to confirm what the pool has shown.
        self._pool.add(self._mip.below(target if finished else min(target, rehearsed.lower)) or ())
        has_new_witnesses, self._witnesses_at_last_mip = witnesses != self._witnesses_at_last_mip, witnesses
        return len(self._pool.features) > options or (has_new_witnesses and not finished)


def _is_finished(rehearsed: Minimax) -> bool:
    return rehearsed.lower >= rehearsed.case.attained - MARGIN
