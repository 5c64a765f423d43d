"""Chooses rows of a utility matrix (options, scenarios) to maximise the sum of each column's largest entry.

That sum is the noiseless EUS when columns carry their chances. It is submodular: an option's gain only
falls as the set grows. So old gains bound new ones, which makes greedy lazy and branch and bound exact.
"""

from collections.abc import Sequence

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.deadline import Deadline
from regretopt.tolerances import CLOSED_EUS

BLOCK_CELLS = 60_000
"""Gains are summed in blocks that stay in the processor's cache."""


def gains(utilities: Floats, rows: Ints, top: Floats) -> Floats:
    """What each of `rows` would add to a set whose best utilities are `top`."""
    step, sums = max(BLOCK_CELLS // len(top), 1), np.empty(len(rows))
    for at in range(0, len(rows), step):
        block = utilities[rows[at : at + step]]
        sums[at : at + step] = np.maximum(block, top, out=block).sum(axis=1)
    return sums - top.sum()


def lazy_greedy(utilities: Floats, k: int, start: Sequence[int] = ()) -> list[int]:
    """At most k rows: it stops when nothing gains."""
    chosen = list(start) or [int(utilities.sum(axis=1).argmax())]
    top, stale = utilities[chosen].max(axis=0), np.full(len(utilities), np.inf)
    while len(chosen) < k:
        fresh = np.zeros(len(utilities), bool)
        while not fresh[best := int(stale.argmax())]:
            due = np.flatnonzero(~fresh)
            if stale[best] < np.inf and len(due) > 16:
                due = due[np.argpartition(-stale[due], 16)[:16]]
            stale[due], fresh[due] = gains(utilities, due, top), True
        if stale[best] <= CLOSED_EUS:
            break
        chosen.append(best)
        top = np.maximum(top, utilities[best])
    return chosen


def ceiling(utilities: Floats, chosen: Sequence[int], k: int) -> float:
    """No k rows do better than all rows, or than `chosen` plus its k largest gains."""
    top = utilities[list(chosen)].max(axis=0)
    largest = np.sort(gains(utilities, np.arange(len(utilities)), top))[-k:]
    return float(min(utilities.max(axis=0).sum(), top.sum() + largest.sum()))


class BranchAndBound:
    """Exactly `size` rows that beat `to_beat`. Each chosen row also pays its entry of `costs`, which are >= 0.

    `effort` limits how many matrix entries are read, which unlike a deadline is repeatable.
    """

    def __init__(
        self, utilities: Floats, costs: Floats, size: int, to_beat: float, deadline: Deadline, effort: float = np.inf
    ) -> None:
        self._effort = effort
        self._utilities, self._costs, self._deadline = utilities, costs, deadline
        self.chosen: list[int] | None = None
        self.value = to_beat
        self._open = -np.inf
        self._branch([], utilities.min(axis=0), 0.0, np.arange(len(utilities)), size)
        self.bound = max(self.value, self._open)

    def _branch(self, chosen: list[int], top: Floats, paid: float, rows: Ints, left: int) -> None:
        if len(rows) < left:
            return
        value = top.sum() - paid
        net = gains(self._utilities, rows, top) - self._costs[rows]
        self._effort -= len(rows) * len(top)
        order = np.argsort(-net, kind="stable")
        rows, net = rows[order], net[order]
        if left == 1:
            if value + net[0] > self.value + CLOSED_EUS:
                self.chosen, self.value = [*chosen, int(rows[0])], float(value + net[0])
            return
        useful = value + net[: left - 1].sum() + net > self.value
        rows, net = rows[useful], net[useful]
        for at in range(len(rows) - left + 1):
            bound = value + net[at : at + left].sum()
            # Gains overlap most among the first choices; there, having every remaining row is the tighter bound.
            if not chosen and at % 8 == 0:
                bound = min(bound, self._utilities[rows[at:]].max(axis=0).sum())
            if bound <= self.value + CLOSED_EUS:
                return
            if self._effort < 0 or self._deadline.expired:
                self._open = max(
                    self._open, min(bound, np.maximum(self._utilities[rows[at:]].max(axis=0), top).sum() - paid)
                )
                return
            later = at + 1 + np.flatnonzero(value + net[at : at + left - 1].sum() + net[at + 1 :] > self.value)
            row = int(rows[at])
            self._branch(
                [*chosen, row], np.maximum(top, self._utilities[row]), paid + self._costs[row], rows[later], left - 1
            )
