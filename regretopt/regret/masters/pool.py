"""The master that chooses from the pool. Its lower bound is the problem's only if the pool is complete."""

from regretopt.regret.masters.cover import OutOfTime, best_cover, cover_below, polished
from regretopt.regret.search import RegretSearch
from regretopt.spaces.base import Point

FIRST_PROOF_ROUND = 25


class PoolMaster:
    def __init__(self, search: RegretSearch, k: int) -> None:
        self._search, self._pool, self._k = search, search.pool, k
        self.lower = 0.0
        self._round, self._next_proof = 0, 1

    def first_guess(self) -> list[Point]:
        regrets = self._pool.regrets(self._search.witnesses())
        chosen, _ = polished(regrets, [int(regrets.max(axis=0).argmin())], self._k)
        return [self._pool.point(column) for column in chosen]

    def below(self, target: float) -> list[Point] | None:
        regrets, deadline = self._pool.regrets(self._search.witnesses()), self._search.deadline
        self._round += 1
        try:
            if (chosen := cover_below(regrets, self._k, target, deadline)) is None:
                self.lower = max(self.lower, float(regrets[regrets >= target].min()))
                return None
            # Any set below the target moves the search on. Only now and then is the lower bound worth its cost.
            if self._k == 1 or self._round == self._next_proof:
                chosen, optimum = best_cover(regrets, self._k, chosen, deadline)
                self.lower, self._next_proof = max(self.lower, optimum), max(self._round * 4 // 3, FIRST_PROOF_ROUND)
        except OutOfTime:
            return None
        return [self._pool.point(column) for column in polished(regrets, chosen, self._k)[0]]
