"""Finds smallest conflicts and smallest corrections among items that cannot all hold, by way of hitting sets.

Items are the numbers below `count`, and `holds` tells whether some of them can hold together. A conflict is a set that
cannot hold. A correction is a set without which the rest can. Every correction meets every conflict, so the smallest
of one kind is a smallest hitting set of the other kind, whose members are generated only as they are needed.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from regretopt.deadline import Deadline
from regretopt.errors import OutOfTimeError
from regretopt.model.conflicts import minimal_conflict
from regretopt.solvers.backends.highs import own_scheduler, quiet_highs

Holds = Callable[[list[int]], bool]


def smallest_conflict(count: int, holds: Holds, deadline: Deadline) -> list[int]:
    """Returns a smallest set of items that cannot hold, given that all of them together cannot.

    If time runs out, the result is minimal but perhaps not smallest.
    """
    minimal = minimal_conflict(range(count), holds)
    corrections: list[list[int]] = []
    candidate: list[int] = []
    while len(candidate) < len(minimal) and not deadline.expired:
        if not holds(candidate):
            return candidate
        if not (correction := greedy_correction(count, holds, candidate)):
            break  # a test that runs out of time reports that its items hold
        corrections.append(correction)
        candidate = smallest_hitting_set(corrections, count)
    return minimal


def smallest_corrections(
    count: int, holds: Holds, deadline: Deadline, conflicts: list[list[int]], prefer_first: bool = True
) -> Iterator[list[int]]:
    """Yields every smallest set of items without which the rest hold. The empty set must hold.

    The minimal conflicts that are found on the way are appended to `conflicts`. With `prefer_first`, sets of earlier
    items are yielded first. Raises OutOfTimeError if time runs out.
    """
    found: list[list[int]] = []
    while True:
        dropped = smallest_hitting_set(conflicts, count, found, prefer_first)
        if found and len(dropped) != len(found[0]):
            return
        if holds(kept := [at for at in range(count) if at not in dropped]):
            found.append(dropped)
            yield dropped
            if not dropped:
                return
        elif not deadline.expired:
            conflicts.append(minimal_conflict(kept, holds))
            continue
        if deadline.expired:
            raise OutOfTimeError("there was not enough time to find the smallest change")


def greedy_correction(count: int, holds: Holds, kept: Iterable[int] = ()) -> list[int]:
    """Adds to `kept` each item that still holds with it, and returns the items that did not."""
    grown, dropped = list(kept), list[int]()
    for at in range(count):
        if at not in grown:
            (grown if holds([*grown, at]) else dropped).append(at)
    return dropped


def smallest_hitting_set(
    sets: Sequence[Sequence[int]], count: int, excluded: Sequence[list[int]] = (), prefer_first: bool = False
) -> list[int]:
    """Returns the fewest items that meet each of the sets and include none of `excluded` whole.

    The result is empty if there are no sets, or no such items. With `prefer_first`, ties go to earlier items.
    """
    if not sets:
        return []
    if common := [item for item in set(sets[0]).intersection(*sets) if [item] not in excluded]:
        return [min(common) if prefer_first else max(common)]
    highs = quiet_highs()
    taken = highs.addBinaries(count)
    for members in sets:
        highs.addConstr(highs.qsum(taken[item] for item in members) >= 1)
    for members in excluded:
        highs.addConstr(highs.qsum(taken[item] for item in members) <= len(members) - 1)
    # All the tie-breaking terms together cost less than half an item.
    costs = [1 + prefer_first * item / count**2 for item in range(count)]
    with own_scheduler():
        highs.minimize(highs.qsum(cost * taken[item] for item, cost in enumerate(costs)))
    return np.flatnonzero(highs.vals(taken) > 0.5).tolist() if highs.getSolution().value_valid else []
