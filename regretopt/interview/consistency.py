"""Whether answers can all be right, and if not, how few must be wrong and which few conflict.

Weights that are indifferent to everything satisfy any choices. So answers are consistent only when
some weights satisfy every strict choice by a positive margin.
"""

from collections.abc import Callable, Iterable, Sequence

from regretopt.deadline import Deadline
from regretopt.model.conflicts import minimal_conflict
from regretopt.solvers.hitting_set import smallest_hitting_set
from regretopt.solvers.lp import widest_margin
from regretopt.tolerances import LEAST_MARGIN
from regretopt.utility.polytope import Cut, Polytope


class Consistency:
    def __init__(self, polytope: Polytope, cuts: Sequence[Cut]) -> None:
        self._polytope, self._cuts = polytope, cuts
        self._everything = range(len(cuts))

    def _holds(self, kept: Iterable[int]) -> bool:
        widest = widest_margin(self._polytope, [self._cuts[at] for at in kept])
        return widest is not None and widest[0] > LEAST_MARGIN

    def fewest_mistakes(self, deadline: Deadline) -> list[int]:
        """The answers to give up must meet every conflict. Out of time, some that are enough."""
        conflicts: list[list[int]] = []
        dropped: list[int] = []
        while not self._holds(kept := [at for at in self._everything if at not in dropped]):
            if deadline.expired:
                return sorted(set(self._everything) - set(_grown([], len(self._cuts), self._holds)))
            conflicts.append(minimal_conflict(kept, self._holds))
            dropped = smallest_hitting_set(conflicts, len(self._cuts))
        return dropped

    def smallest_conflict(self, deadline: Deadline) -> list[int]:
        return [] if self._holds(self._everything) else smallest_conflict(len(self._cuts), self._holds, deadline)


def _grown(kept: Iterable[int], count: int, holds: Callable[[list[int]], bool]) -> list[int]:
    """A set that holds, with every other item that fits."""
    grown = list(kept)
    for at in range(count):
        if at not in grown and holds([*grown, at]):
            grown.append(at)
    return grown


def smallest_conflict(count: int, holds: Callable[[list[int]], bool], deadline: Deadline) -> list[int]:
    """Of items that do not all hold. It must meet whatever each set that holds leaves out.

    Out of time, a conflict that is only minimal.
    """
    minimal = minimal_conflict(range(count), holds)
    left_out: list[list[int]] = []
    candidate: list[int] = []
    while len(candidate) < len(minimal) and not deadline.expired:
        if not holds(candidate):
            return candidate
        grown = _grown(candidate, count, holds)
        if len(grown) == count:  # a test that was cut short errs towards holding
            break
        left_out.append([at for at in range(count) if at not in grown])
        candidate = smallest_hitting_set(left_out, count)
    return minimal
