"""The set of k options with the least SMR, by constraint generation.

The master proposes a set that does well against the witnesses so far; its optimum is a lower bound.
The adversary finds that set's true SMR, an upper bound, and with it a new witness.
"""

from dataclasses import dataclass

from regretopt.arrays import Floats
from regretopt.regret.adversary import CLOSED, WorstCase
from regretopt.regret.cover import OutOfTime, best_cover, cover_below, polished
from regretopt.regret.search import RegretSearch
from regretopt.search.result import Progress, no_progress
from regretopt.space.base import Point, stack
from regretopt.space.mip import MipSpace

FIRST_PROOF_ROUND = 25


@dataclass(frozen=True)
class Minimax:
    points: list[Point]
    case: WorstCase
    lower: float = 0.0

    @property
    def upper(self) -> float:
        return self.case.bound


def minimax(search: RegretSearch, k: int, gap: float = 0.0, progress: Progress = no_progress) -> Minimax:
    """Stops when no set is better by more than the share `gap`, or at the deadline."""
    master = _Master(search, k)
    members = master.first_guess()
    best = Minimax(members, search.worst_case(members))
    tried, attained = {frozenset(members)}, best.case.attained
    while not search.deadline.expired:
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
    return Minimax(best.points, best.case, min(master.lower, best.upper))


class _Master:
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
        witnesses = self.search.witnesses()
        try:
            proposal = None if self.search.only_mip else self._from_pool(witnesses, target)
        except OutOfTime:
            return None
        if proposal is None and not self.pool.complete and self.search.prove:
            return self._from_mip(witnesses, target)
        return proposal

    def _from_pool(self, witnesses: Floats, target: float) -> list[Point] | None:
        regrets, deadline = self.pool.regrets(witnesses), self.search.deadline
        chosen = cover_below(regrets, self.k, target, deadline)
        if chosen is None:
            if self.pool.complete:
                self.lower = max(self.lower, float(regrets[regrets >= target].min()))
            return None
        # Any set below the target moves the search on. Only now and then is the lower bound worth its cost.
        self._round += 1
        if self.pool.complete and (self.k == 1 or self._round in (1, self._next_proof)):
            chosen, optimum = best_cover(regrets, self.k, chosen, deadline)
            self.lower = max(self.lower, optimum)
            self._next_proof = max(self._round * 4 // 3, FIRST_PROOF_ROUND)
        return [self.pool.point(column) for column in polished(regrets, chosen, self.k)[0]]

    def _from_mip(self, witnesses: Floats, target: float) -> list[Point] | None:
        space = self.pool.space
        assert isinstance(space, MipSpace)
        best = (witnesses @ self.pool.features.T).max(axis=1)

        def build() -> object:
            from regretopt.mip.master import master_model

            return master_model(space.encoding, self.k, witnesses, best, -space.relaxation.ceiling(-witnesses))

        proposal, bound = space.solve_model(build, self.search.deadline)
        self.lower = max(self.lower, bound)
        return proposal if proposal and (best - (witnesses @ stack(proposal).T).max(axis=1)).max() < target else None
