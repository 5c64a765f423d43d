"""Asks the master MIP for options that the pool lacks, or for a proof that there are none."""

from functools import partial

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.regret.masters.cover import OutOfTime, cover_below
from regretopt.regret.masters.pool import PoolMaster
from regretopt.regret.search import RegretSearch
from regretopt.search.pool import Pool
from regretopt.solvers.formulations.encoding import Encoding
from regretopt.spaces.base import Point, stack
from regretopt.spaces.scored import ScoredSpace
from regretopt.tolerances import MARGIN


def master_program(
    space: ScoredSpace,
    pool: Pool,
    k: int,
    witnesses: Floats,
    deadline: Deadline,
    encoding: Encoding,
    least: float = 0.0,
    most: float | None = None,
) -> object:
    """The Pyomo model. Each witness's best utility is one that the pool attains, and its worst a proven bound."""
    from regretopt.solvers.formulations.master import master_model

    worst = -space.estimate(-witnesses, deadline).bounds
    return master_model(encoding, k, witnesses, (witnesses @ pool.features.T).max(axis=1), worst, least, most)


class MipMaster:
    """On a space with no formulation, it finds nothing and proves nothing."""

    def __init__(self, search: RegretSearch, k: int) -> None:
        self._search, self._pool, self._k = search, search.pool, k
        self._core: Floats = search.pool.witnesses[:0]
        self.lower = 0.0

    def first_guess(self) -> list[Point]:
        return PoolMaster(self._search, self._k).first_guess()

    def below(self, target: float) -> list[Point] | None:
        most, deadline = target - MARGIN, self._search.deadline
        if most <= self.lower or (formulation := self._pool.space.formulation) is None:
            return None
        try:
            witnesses = self._needed(most)
        except OutOfTime:
            return None
        build = partial(
            master_program, self._pool.space, self._pool, self._k, witnesses, deadline, least=self.lower, most=most
        )
        found, bound = formulation.solve(build, deadline, solvable=False)
        self.lower = max(self.lower, min(bound, most - formulation.solver.slack))
        if not found:
            return None
        regrets = (witnesses @ self._pool.features.T).max(axis=1) - (witnesses @ stack(found).T).max(axis=1)
        return found if regrets.max() < target - MARGIN / 2 else None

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
