"""Constraint generation, and the master problem over a list of options.

The master proposes a set that does well against the witnesses so far; its optimum is a lower bound.
The adversary finds that set's true SMR, an upper bound, and with it a new witness.

Over a list, the master is a k-centre problem on the regret matrix (witnesses, options). A set has regret below a
threshold when each witness is covered by a member whose regret there is below it. The search branches on the options
that cover the hardest witness. The last two members are found at once: a pair covers everything when no witness is
missed by both.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.deadline import Deadline
from regretopt.regret.adversaries.base import WorstCase
from regretopt.regret.search import RegretSearch
from regretopt.results import Progress, no_progress
from regretopt.spaces.base import Point
from regretopt.tolerances import CLOSED

FIRST_PROOF_ROUND = 25


class OutOfTime(Exception):
    """Ends a recursive search at its deadline. The masters catch it."""

    pass


def cover_below(regrets: Floats, k: int, threshold: float, deadline: Deadline) -> list[int] | None:
    """Find at most k columns such that every row has a regret below the threshold in one of them, or return None."""
    if k == 1:
        worst = regrets.max(axis=0)
        return [int(worst.argmin())] if worst.min() < threshold else None
    covers = (regrets < threshold).T
    options = _maximal(covers)
    found = _search(covers[options], k, deadline)
    return None if found is None else options[found].tolist()


def _maximal(covers: Bools) -> Ints:
    """Return the options (rows) whose covered witnesses are not a subset of another option's."""
    rest, kept, size = np.argsort(-covers.sum(axis=1), kind="stable"), [], 32
    has = covers[rest].astype(np.float32)
    while len(rest):
        inside = has @ (1 - has[:size]).T == 0
        kept.append(rest[:size][~np.tril(inside[:size], -1).any(axis=1)])
        outside = size + np.flatnonzero(~inside[size:].any(axis=1))
        rest, has, size = rest[outside], has[outside], min(2 * size, 256)
    return np.concatenate(kept)


def _search(covers: Bools, k: int, deadline: Deadline) -> list[int] | None:
    """Find a set cover of size k >= 2 by branching. `covers` is (options, witnesses still uncovered)."""
    if not covers.shape[1]:
        return []
    branches = np.flatnonzero(covers[:, covers.sum(axis=0).argmin()])
    if not len(branches):
        return None
    if k == 2:
        misses = (~covers).astype(np.float32)
        shared = misses[branches] @ misses.T
        first, second = np.unravel_index(shared.argmin(), shared.shape)
        return None if shared[first, second] else [int(branches[first]), int(second)]
    untried = np.ones(len(covers), bool)
    for branch in branches[np.argsort(-covers[branches].sum(axis=1), kind="stable")].tolist():
        if deadline.expired:
            raise OutOfTime
        # A cover with two options on the hardest witness is found under whichever comes first.
        options = np.flatnonzero(untried)
        left = covers[options][:, ~covers[branch]]
        if k > 3 or len(options) > 300:
            useful = _maximal(left)
            options, left = options[useful], left[useful]
        if (found := _search(left, k - 1, deadline)) is not None:
            return [branch, *options[found].tolist()]
        untried[branch] = False
    return None


def _local_search(regrets: Floats, chosen: list[int], k: int) -> tuple[list[int], float]:
    """Fill a set to k columns and swap members while that lowers its max regret. Returns the set and that regret."""
    chosen = chosen + chosen[:1] * (k - len(chosen))
    value, stale, place = regrets[:, chosen].min(axis=1).max(), 0, k - 1
    while stale < k and k > 1:
        others = regrets[:, chosen[:place] + chosen[place + 1 :]].min(axis=1)
        rows = np.flatnonzero(others >= value)
        rivals = np.flatnonzero((regrets[rows] < value).all(axis=0)) if len(rows) else rows
        stale += 1
        if len(rivals):
            worst = np.minimum(regrets[:, rivals], others[:, None]).max(axis=0)
            chosen[place], value, stale = int(rivals[worst.argmin()]), worst.min(), 1
        place = (place + 1) % k
    return list(dict.fromkeys(chosen)), float(value)


def best_cover(regrets: Floats, k: int, chosen: list[int], deadline: Deadline) -> tuple[list[int], float]:
    """Improve a set until it is optimal for these witnesses, and return it with its regret."""
    while True:
        chosen, value = _local_search(regrets, chosen, k)
        better = cover_below(regrets, k, value, deadline)
        if better is None:
            return chosen, value
        chosen = better


class PoolMaster:
    """The master that chooses from the pool. Its lower bound holds for all options only if the pool is complete."""

    def __init__(self, search: RegretSearch, k: int) -> None:
        self._search, self._pool, self._k = search, search.pool, k
        self.lower = 0.0
        self._round, self._next_proof = 0, 1

    def first_guess(self) -> list[Point]:
        regrets = self._pool.regrets(self._search.witnesses())
        chosen, _ = _local_search(regrets, [int(regrets.max(axis=0).argmin())], self._k)
        return [self._pool.point(column) for column in chosen]

    def below(self, target: float) -> list[Point] | None:
        regrets, deadline = self._pool.regrets(self._search.witnesses()), self._search.deadline
        self._round += 1
        try:
            if (chosen := cover_below(regrets, self._k, target, deadline)) is None:
                self.lower = max(self.lower, float(regrets[regrets >= target].min()))
                return None
            # Any set below the target makes progress. The optimum gives a lower bound, but is costly, so it is rare.
            if self._k == 1 or self._round == self._next_proof:
                chosen, optimum = best_cover(regrets, self._k, chosen, deadline)
                self.lower, self._next_proof = max(self.lower, optimum), max(self._round * 4 // 3, FIRST_PROOF_ROUND)
        except OutOfTime:
            return None
        return [self._pool.point(column) for column in _local_search(regrets, chosen, self._k)[0]]


@dataclass(frozen=True)
class Minimax:
    """The best set found, its worst case, and a lower bound on the minimax regret."""

    points: list[Point]
    case: WorstCase
    lower: float = 0.0
    cut_short: bool = False

    @property
    def upper(self) -> float:
        return self.case.bound


class Master(Protocol):
    """What constraint generation needs of a master problem."""

    @property
    def lower(self) -> float:
        """A proven lower bound on the max regret of every set."""

    def first_guess(self) -> list[Point]:
        """Return a set to start from."""

    def below(self, target: float) -> list[Point] | None:
        """Find a set whose regret is below the target for every witness, or return None. May raise `lower`."""


def constraint_generation(
    search: RegretSearch, master: Master, gap: float = 0.0, progress: Progress = no_progress, most_sets: float = np.inf
) -> Minimax:
    """Alternate between the master and the adversary until the relative gap closes or time runs out."""
    members = master.first_guess()
    if progress is not no_progress and not search.pool.complete:
        # The first real bound may take long to solve for, so a rough one is reported first.
        progress(0.0, replace(search, deadline=Deadline(0)).worst_case(members).bound)
    best = Minimax(members, search.worst_case(members))
    tried, attained = {frozenset(members)}, best.case.attained
    while not search.deadline.expired and len(tried) < most_sets:
        progress(min(master.lower, best.upper), best.upper)
        target = attained * (1 - gap) - CLOSED
        proposal = master.below(target) if master.lower < target else None
        if proposal is None or frozenset(proposal) in tried:
            break
        tried.add(frozenset(proposal))
        case = search.worst_case(proposal)
        attained = min(attained, case.attained)
        if case.bound < best.upper:
            best = Minimax(proposal, case)
    return Minimax(best.points, best.case, min(master.lower, best.upper), search.cut_short)
