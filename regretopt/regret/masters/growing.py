"""The master problem for sets of unlisted options, which adds options to the pool until its best set is optimal.

As in column generation, it repeats these steps:

1. Solve the restricted problem, which has only the pool's options. That is quick, and yields many witnesses.
2. Look for options near its solution, which is far cheaper than a MIP. If any is new, go back to 1.
3. Propose the restricted solution, if its regret is below the target.
4. Otherwise ask a MIP for options that the pool lacks. Only this step proves a lower bound.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline, Share
from regretopt.regret.adversaries.rival_scan import RivalScan
from regretopt.regret.masters.listed import Minimax, OutOfTime, PoolMaster, constraint_generation
from regretopt.regret.masters.mip import MipMaster, least_regret
from regretopt.regret.search import RegretSearch
from regretopt.spaces.base import Capability, Point, distinct, stack
from regretopt.spaces.dominance import undominated
from regretopt.tolerances import BOUND_PADDING, CLOSED, MARGIN

Group = frozenset[int]
MOST_MEMBERS = 6
"""For larger sets, the pairwise lower bound takes too many solves and is too weak."""
MOST_RESTRICTED_SETS = 40
"""The restricted problem is stopped after this many sets, so that the true bounds keep improving."""
NEIGHBOURHOODS = 6
"""How many neighbourhoods are searched where each neighbour must be checked against every rule."""
GROUP_DIMENSIONS = 4
"""Up to here conflicts are small and few, and proving each is quicker than one master with k copies."""


class BendersMaster(MipMaster):
    """A master by logic-based Benders decomposition, which needs only one copy of the space and no big-M.

    A set's regret is below a target when the witnesses can be partitioned into k groups, each with one option whose
    regret is below the target for the whole group. A conflict is a group that has no such option, which one small MIP
    proves. If every partition puts some conflict in one group, no set is below the target.

    `below` may return a single option that disproves a conflict of the pool, and that is not part of a better set.
    """

    def __init__(self, search: RegretSearch, k: int) -> None:
        super().__init__(search, k)
        self._proven: dict[Group, float] = {}
        """A lower bound on one option's regret against each group.

        Witnesses are only appended, so indices stay valid.
        """

    def below(self, target: float) -> list[Point] | None:
        most, search, formulation = target - MARGIN, self._search, self._pool.space.formulation
        if most <= self.lower or formulation is None:
            return None
        witnesses, level = search.witnesses(), most - formulation.solver.slack
        known = [group for group, bound in self._proven.items() if bound >= level]
        try:
            regrets = self._pool.regrets(witnesses)
            for group in conflicts_among(regrets, self._k, most, known, search.deadline):
                found, self._proven[group] = least_regret(search, 1, witnesses[sorted(group)], 0.0, target)
                if found or self._proven[group] < level:
                    return found or super().below(target)
                known.append(group)
            if partition(known, self._k, search.deadline) is not None:
                return super().below(target)
        except OutOfTime:
            return None
        self.lower = max(self.lower, level)
        return None


def partition(conflicts: Sequence[Group], k: int, deadline: Deadline) -> list[Group] | None:
    """Partition the conflicts' witnesses into at most k groups that contain no whole conflict, or return None."""
    touching: dict[int, list[Group]] = {}
    for conflict in conflicts:
        for witness in conflict:
            touching.setdefault(witness, []).append(conflict - {witness})

    def extended(groups: list[Group], left: Group) -> list[Group] | None:
        if not left:
            return groups
        if deadline.expired:
            raise OutOfTime
        # Empty groups are interchangeable, so only one is tried.
        candidates = [*groups, Group()][:k]
        places = {
            witness: [at for at, group in enumerate(candidates) if not any(rest <= group for rest in touching[witness])]
            for witness in left
        }
        hardest = min(left, key=lambda witness: (len(places[witness]), -len(touching[witness])))
        for at in places[hardest]:
            placed = [*groups[:at], candidates[at] | {hardest}, *groups[at + 1 :]]
            if (found := extended(placed, left - {hardest})) is not None:
                return found
        return None

    return extended([], Group(touching))


def _conflict_in(regrets: Floats, group: Sequence[int], target: float) -> Group | None:
    """Find a small subset of a group for which no column's regret is below the target. None if there is none."""
    if not len(group) or regrets[group].max(axis=0).min() < target:
        return None
    rows = regrets[group]
    pairs = np.array([np.maximum(row, rows).min(axis=1) for row in rows])
    chosen = sorted({int(at) for at in np.unravel_index(pairs.argmax(), pairs.shape)})
    while (worst := rows[chosen].max(axis=0)).min() < target:
        chosen.append(int(rows[:, worst.argmin()].argmax()))
    for at in list(chosen):
        if (rest := [other for other in chosen if other != at]) and rows[rest].max(axis=0).min() >= target:
            chosen = rest
    return Group(group[at] for at in chosen)


def conflicts_among(regrets: Floats, k: int, target: float, known: Sequence[Group], deadline: Deadline) -> list[Group]:
    """Find conflicts of the regret matrix that, with the known ones, leave no partition.

    The result is empty if some k columns have a regret below the target.
    """
    found: list[Group] = []
    while (groups := partition([*known, *found], k, deadline)) is not None:
        members = [sorted(group) for group in groups] + [[] for _ in range(k - len(groups))]
        # A witness that is in no conflict yet joins the group whose least regret it raises least.
        while not (new := [each for group in members if (each := _conflict_in(regrets, group, target))]):
            group_regrets = regrets[:, [regrets[group].max(axis=0, initial=0).argmin() for group in members]]
            if group_regrets[worst := int(group_regrets.min(axis=1).argmax())].min() < target:
                return []
            nearest = min(members, key=lambda group: regrets[[*group, worst]].max(axis=0).min())
            nearest.append(worst)
        found += new
    for conflict in list(found):
        if partition([*known, *(rest := [other for other in found if other != conflict])], k, deadline) is None:
            found = rest
    return found


def pairwise_lower_bound(search: RegretSearch, k: int) -> float:
    """Return a quick lower bound on the minimax regret of sets of k options.

    Of any k + 1 witnesses, two prefer the same member of a set. That member's regret for one of the two is at least its
    mean regret for both, which is at least (best(v) + best(w)) / 2 - best((v + w) / 2). So one weighted sum for each
    pair of witnesses bounds every set.
    """
    witnesses, pool = search.witnesses(), search.pool
    if not k <= min(len(witnesses) - 1, MOST_MEMBERS):
        return 0.0
    regrets = pool.regrets(witnesses)
    # Choose witnesses that disagree most about the pool's options: each is the furthest from those before it.
    chosen, distances = [int(regrets.mean(axis=1).argmax())], np.full(len(witnesses), np.inf)
    for _ in range(k):
        distances = np.minimum(distances, (regrets + regrets[chosen[-1]]).min(axis=1))
        chosen.append(int(distances.argmax()))
    first, second = np.array(chosen)[np.array(np.triu_indices(k + 1, 1))]
    shared = pool.space.best((witnesses[first] + witnesses[second]) / 2, search.deadline.share(Share.PAIRWISE_BOUND))
    pool.add(shared.points)
    best = (witnesses @ pool.features.T).max(axis=1)
    return max(float(((best[first] + best[second]) / 2 - shared.bounds).min()) - BOUND_PADDING, 0.0)


class GrowingMaster:
    """Alternates between the restricted problem over the pool and searches for new options."""

    def __init__(self, search: RegretSearch, k: int) -> None:
        self._search, self._pool, self._k = search, search.pool, k
        self._restricted_search = replace(search, adversary=RivalScan(search.pool))
        in_groups = k > 1 and search.weights.certain.dimension <= GROUP_DIMENSIONS
        self._mip, self._explored = (BendersMaster if in_groups else MipMaster)(search, k), set[Point]()
        self._witnesses_at_last_mip = 0
        self._neighbourhoods_left = np.inf if search.pool.space.can(Capability.BATCHES) else NEIGHBOURHOODS

    @property
    def lower(self) -> float:
        return self._mip.lower

    def first_guess(self) -> list[Point]:
        self._search.seed_pool()
        members = self.below(np.inf) or [self._pool.point(0)]
        if self._search.prove and not self._search.deadline.expired:
            # The first adversary may take all the time there is.
            self._mip.lower = max(self._mip.lower, pairwise_lower_bound(self._search, self._k))
        return members

    def below(self, target: float) -> list[Point] | None:
        while True:
            restricted = constraint_generation(
                self._restricted_search, PoolMaster(self._restricted_search, self._k), most_sets=MOST_RESTRICTED_SETS
            )
            may_grow = self._search.prove and not self._search.deadline.expired
            if may_grow and _is_finished(restricted) and self._explore(restricted.points):
                continue
            if restricted.case.attained < target - CLOSED:
                return restricted.points
            if not may_grow or not self._ask_mip(restricted, target):
                return None

    def _explore(self, members: list[Point]) -> bool:
        """Add the neighbours of the members and their rivals, and the witnesses' optima. True if the pool grew."""
        space, pool, deadline = self._pool.space, self._pool, self._search.deadline
        cases = [region.worst_case(members) for region in self._restricted_search.regions(members)]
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

    def _ask_mip(self, restricted: Minimax, target: float) -> bool:
        """Ask the MIP for new options, and return whether solving the restricted problem again could help."""
        finished, options, witnesses = _is_finished(restricted), len(self._pool.features), len(self._pool.witnesses)
        # The MIP is asked only to confirm the lower bound that the restricted problem has reached.
        self._pool.add(self._mip.below(target if finished else min(target, restricted.lower)) or ())
        has_new_witnesses, self._witnesses_at_last_mip = witnesses != self._witnesses_at_last_mip, witnesses
        return len(self._pool.features) > options or (has_new_witnesses and not finished)


def _is_finished(restricted: Minimax) -> bool:
    return restricted.lower >= restricted.case.attained - MARGIN
