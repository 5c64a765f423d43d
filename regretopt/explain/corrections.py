"""The fewest of a person's statements to give up so that the rest can hold."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count

from regretopt.deadline import Deadline
from regretopt.errors import OutOfTimeError
from regretopt.model.conflicts import minimal_conflict

Places = frozenset[int]


def smallest_corrections(
    size: int, satisfiable: Callable[[list[int]], bool], conflicts: list[Places], deadline: Deadline
) -> Iterator[Places]:
    """Every smallest set of `range(size)` without which the rest is satisfiable. The empty rest must be.

    A correction meets every conflict, so the smallest sets that meet the known ones are tried, and each failure
    adds to `conflicts` (Reiter's hitting sets).
    """
    found: set[Places] = set()

    def extended(dropped: Places, room: int) -> Iterator[Places]:
        if deadline.expired:
            raise OutOfTimeError("there was not enough time to find the smallest change")
        if dropped in found:
            return
        unmet = next((conflict for conflict in conflicts if not conflict & dropped), None)
        if unmet is None:
            if satisfiable(kept := _without(range(size), dropped)):
                found.add(dropped)
                yield dropped
                return
            conflicts.append(unmet := frozenset(minimal_conflict(kept, satisfiable)))
        for place in sorted(unmet) if room else ():
            yield from extended(dropped | {place}, room - 1)

    for room in count():
        yield from extended(frozenset(), room)
        if found:
            return


def _without(places: Sequence[int], dropped: Places) -> list[int]:
    return [place for place in places if place not in dropped]
