"""The master in criterion space, which needs only one copy of the space and no big-M.

A set is below a target when the witnesses split into k groups, each served below it by one option. A conflict is a few
witnesses that no option serves together, which one small master proves. Splits are tried that keep every known
conflict apart. If there is none, no set is below the target (logic-based Benders decomposition).
"""

from collections.abc import Sequence

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.regret.masters.cover import OutOfTime
from regretopt.regret.masters.mip import MipMaster, least_regret
from regretopt.regret.search import RegretSearch
from regretopt.spaces.base import Point
from regretopt.tolerances import MARGIN

Group = frozenset[int]


class GroupMaster(MipMaster):
    """Its `below` gives an option that breaks a conflict of the pool, which need not complete a better set."""

    def __init__(self, search: RegretSearch, k: int) -> None:
        super().__init__(search, k)
        self._proven: dict[Group, float] = {}
        """The least regret of one option against a group. Witnesses are only appended, so their places last."""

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
            if split(known, self._k, search.deadline) is not None:
                return super().below(target)
        except OutOfTime:
            return None
        self.lower = max(self.lower, level)
        return None


def split(conflicts: Sequence[Group], k: int, deadline: Deadline) -> list[Group] | None:
    """At most k groups of the conflicts' witnesses, none with a whole conflict in it. None if there are none."""
    touching: dict[int, list[Group]] = {}
    for conflict in conflicts:
        for witness in conflict:
            touching.setdefault(witness, []).append(conflict - {witness})

    def extended(groups: list[Group], left: Group) -> list[Group] | None:
        if not left:
            return groups
        if deadline.expired:
            raise OutOfTime
        # Empty groups are interchangeable, so only one is on offer.
        offered = [*groups, Group()][:k]
        places = {
            witness: [at for at, group in enumerate(offered) if not any(rest <= group for rest in touching[witness])]
            for witness in left
        }
        hardest = min(left, key=lambda witness: (len(places[witness]), -len(touching[witness])))
        for at in places[hardest]:
            placed = [*groups[:at], offered[at] | {hardest}, *groups[at + 1 :]]
            if (found := extended(placed, left - {hardest})) is not None:
                return found
        return None

    return extended([], Group(touching))


def unserved(regrets: Floats, group: Sequence[int], target: float) -> Group | None:
    """Few of the group that no column serves together, missed by as much as possible. None if one serves it all."""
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
    """Conflicts for these columns that, with the known ones, leave no split. No set of columns may be below target."""
    found: list[Group] = []
    while (groups := split([*known, *found], k, deadline)) is not None:
        members = [sorted(group) for group in groups] + [[] for _ in range(k - len(groups))]
        # Witnesses that are in no conflict yet join the group whose best column serves them best.
        while not (new := [each for group in members if (each := unserved(regrets, group, target))]):
            served = regrets[:, [regrets[group].max(axis=0, initial=0).argmin() for group in members]]
            if served[worst := int(served.min(axis=1).argmax())].min() < target:
                return []
            nearest = min(members, key=lambda group: regrets[[*group, worst]].max(axis=0).min())
            nearest.append(worst)
        found += new
    for conflict in list(found):
        if split([*known, *(rest := [other for other in found if other != conflict])], k, deadline) is None:
            found = rest
    return found
