"""Asks the master MIP for options that the pool lacks, or for a proof that there are none."""

import numpy as np

from regretopt.arrays import Floats
from regretopt.regret.masters.cover import OutOfTime, cover_below
from regretopt.regret.search import RegretSearch
from regretopt.spaces.base import Point, stack
from regretopt.spaces.mip import MARGIN, MipSpace


class MipMaster:
    def __init__(self, search: RegretSearch, k: int) -> None:
        assert isinstance(search.pool.space, MipSpace)
        self._search, self._pool, self._space, self._k = search, search.pool, search.pool.space, k
        self._core: Floats = search.pool.witnesses[:0]

    def below(self, lower: float, target: float) -> tuple[list[Point], float]:
        """Options that may form a set with less regret than the target, and the new lower bound."""
        most, deadline = target - MARGIN, self._search.deadline
        if most <= lower:
            return [], lower
        try:
            witnesses = self._needed(most)
        except OutOfTime:
            return [], lower
        best = (witnesses @ self._pool.features.T).max(axis=1)

        def build() -> object:
            from regretopt.solvers.formulations.master import master_model

            worst = -self._space.estimate(-witnesses, deadline).bounds
            return master_model(self._space.encoding, self._k, witnesses, best, worst, lower, most)

        found, bound = self._space.solve_model(build, deadline, solvable=False)
        is_new = bool(found) and (best - (witnesses @ stack(found).T).max(axis=1)).max() < target - MARGIN / 2
        return found if is_new else [], max(lower, min(bound, most - self._space.solver.slack))

    def _needed(self, target: float) -> Floats:
        """Few witnesses that rule out every set of the pool. Each costs k binaries, and most add nothing."""
        witnesses = self._search.witnesses()
        if self._k == 1:
            return witnesses
        regrets = self._pool.regrets(witnesses)
        kept = np.flatnonzero((witnesses[:, None] == self._core).all(axis=2).any(axis=1)).tolist()
        kept = kept or [int((regrets < target).sum(axis=1).argmin())]
        while (chosen := cover_below(regrets[kept], self._k, target, self._search.deadline)) is not None:
            if (worst := int(regrets[:, chosen].min(axis=1).argmax())) in kept:
                break
            kept.append(worst)
        self._core = witnesses[kept]
        return self._core
