"""The set of k options with the least SMR, by constraint generation.

The master proposes a set that does well against the witnesses so far; its optimum is a lower bound.
The adversary finds that set's true SMR, an upper bound, and with it a new witness.
"""

from dataclasses import dataclass, replace

import numpy as np

from regretopt.deadline import Deadline
from regretopt.regret.adversaries.base import CLOSED, WorstCase
from regretopt.regret.adversaries.rival_scan import RivalScan
from regretopt.regret.masters.cover import OutOfTime, best_cover, cover_below, polished
from regretopt.regret.masters.mip import MipMaster
from regretopt.regret.search import RegretSearch
from regretopt.results import Progress, no_progress
from regretopt.spaces.base import Point, distinct, stack
from regretopt.spaces.dominance import undominated
from regretopt.spaces.mip import MARGIN, MipSpace

FIRST_PROOF_ROUND = 25
REHEARSAL_ROUNDS = 40
"""A longer rehearsal is broken off, so that the real bounds keep moving."""


@dataclass(frozen=True)
class Minimax:
    points: list[Point]
    case: WorstCase
    lower: float = 0.0
    cut_short: bool = False

    @property
    def upper(self) -> float:
        return self.case.bound


def minimax(search: RegretSearch, k: int, gap: float = 0.0, progress: Progress = no_progress) -> Minimax:
    """Stops when no set is better by more than the share `gap`, or at the deadline."""
    if search.pool.complete:
        return _generate(search, _CoverMaster(search, k), gap, progress)
    # With one member and independent intervals the true adversary is usually one cheap solve, with the deepest cuts.
    is_direct = k == 1 and search.weights.certain.is_box and search.prove
    return _generate(search, (_DirectMaster if is_direct else _GrowingMaster)(search, k), gap, progress)


def _generate(
    search: RegretSearch, master: "_CoverMaster", gap: float, progress: Progress, rounds: float = np.inf
) -> Minimax:
    members = master.first_guess()
    if progress is not no_progress and not search.pool.complete:
        # The first real bound may take a solver long, so show a rough one.
        progress(0.0, replace(search, deadline=Deadline(0)).worst_case(members).bound)
    best = Minimax(members, search.worst_case(members))
    tried, attained = {frozenset(members)}, best.case.attained
    while not search.deadline.expired and len(tried) < rounds:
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


class _CoverMaster:
    """Chooses from the pool. Its lower bound is the problem's only if the pool is complete."""

    def __init__(self, search: RegretSearch, k: int) -> None:
        self.search, self.pool, self.k = search, search.pool, k
        self.lower = 0.0
        self._round, self._next_proof = 0, FIRST_PROOF_ROUND

    def first_guess(self) -> list[Point]:
        regrets = self.pool.regrets(self.search.witnesses())
        chosen, _ = polished(regrets, [int(regrets.max(axis=0).argmin())], self.k)
        return [self.pool.point(column) for column in chosen]

    def below(self, target: float) -> list[Point] | None:
        """A set with less than this regret against every witness. Raises `lower` by what it proves."""
        regrets, deadline = self.pool.regrets(self.search.witnesses()), self.search.deadline
        self._round += 1
        try:
            if (chosen := cover_below(regrets, self.k, target, deadline)) is None:
                self.lower = max(self.lower, float(regrets[regrets >= target].min()))
                return None
            # Any set below the target moves the search on. Only now and then is the lower bound worth its cost.
            if self.k == 1 or self._round in (1, self._next_proof):
                chosen, optimum = best_cover(regrets, self.k, chosen, deadline)
                self.lower, self._next_proof = max(self.lower, optimum), max(self._round * 4 // 3, FIRST_PROOF_ROUND)
        except OutOfTime:
            return None
        return [self.pool.point(column) for column in polished(regrets, chosen, self.k)[0]]


class _DirectMaster(_CoverMaster):
    """For unlisted options: every proposal comes from the MIP."""

    def below(self, target: float) -> list[Point] | None:
        found, self.lower = MipMaster(self.search, self.k).below(self.lower, target)
        return found or None


class _GrowingMaster(_CoverMaster):
    """For unlisted options. The whole problem is first rehearsed on the pool, where it takes milliseconds.

    That yields many witnesses a round, and leaves to the MIP only what the pool cannot settle.
    """

    def __init__(self, search: RegretSearch, k: int) -> None:
        super().__init__(search, k)
        self._rehearsal = replace(search, adversary=RivalScan(self.pool))
        self._mip, self._seen = MipMaster(search, k), set[Point]()
        self._witnesses = 0

    def first_guess(self) -> list[Point]:
        self.search.stock_pool()
        return self.below(np.inf) or [self.pool.point(0)]

    def below(self, target: float) -> list[Point] | None:
        while True:
            rehearsed = _generate(
                self._rehearsal, _CoverMaster(self._rehearsal, self.k), 0.0, no_progress, REHEARSAL_ROUNDS
            )
            out_of_time = self.search.deadline.expired
            finished = rehearsed.lower >= rehearsed.case.attained - MARGIN
            if finished and self.search.prove and not out_of_time and self._explored(rehearsed.points):
                continue
            if rehearsed.case.attained < target - CLOSED:
                return rehearsed.points
            if out_of_time or not self.search.prove:
                return None
            # The MIP is asked only to confirm what the pool has shown.
            known, witnesses = len(self.pool.features), len(self.pool.witnesses)
            found, self.lower = self._mip.below(self.lower, target if finished else min(target, rehearsed.lower))
            self.pool.add(found)
            if len(self.pool.features) == known and (finished or witnesses == self._witnesses):
                return None
            self._witnesses = witnesses

    def _explored(self, members: list[Point]) -> bool:
        """Looks near the members and their rivals, which is far cheaper than a MIP. Whether the pool grew."""
        space, pool = self.pool.space, self.pool
        assert isinstance(space, MipSpace)
        cases = [region.worst_case(members) for region in self._rehearsal.regions(members)]
        fresh = [point for point in distinct([*members, *(case.rival for case in cases)]) if point not in self._seen]
        if not fresh:
            return False
        self._seen.update(fresh)
        near = [neighbour for point in fresh for neighbour in space.neighbours(point)]
        near += space.best(np.array([case.weights for case in cases]), self.search.deadline).points
        before = len(pool.features)
        kept = undominated(np.vstack([pool.features, stack(near)]), *pool.signs, self.search.deadline) - before
        pool.add(near[at] for at in kept[kept >= 0])
        return len(pool.features) > before
