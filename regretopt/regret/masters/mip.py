"""The master problem as a MIP, with a special case for a single option and few vertices."""

from typing import Any

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.regret.masters.listed import OutOfTime, PoolMaster, cover_below
from regretopt.regret.search import RegretSearch
from regretopt.search import Pool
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
) -> Any:
    """Build the master's Pyomo model.

    For its bound to be valid, each witness's best utility is one that the pool attains, and its worst is a proven
    bound.
    """
    from regretopt.solvers.formulations.models import master_model

    best = (witnesses @ pool.features.T).max(axis=1)
    worst = -space.estimate(-witnesses, deadline).bounds if k > 1 else best  # one copy needs no big-M
    return master_model(encoding, k, witnesses, best, worst, least, most)


def least_regret(
    search: RegretSearch, k: int, witnesses: Floats, least: float, target: float, needs_heuristics: bool = False
) -> tuple[list[Point], float]:
    """Solve the master MIP. Returns its set, or none if that is not below the target, and a lower bound."""
    pool, deadline, most = search.pool, search.deadline, target - MARGIN
    formulation = pool.space.formulation
    assert formulation is not None

    def build(encoding: Encoding) -> Any:
        model = master_program(pool.space, pool, k, witnesses, deadline, encoding, least, most)
        model.needs_heuristics = needs_heuristics
        return model

    found, bound = formulation.solve(build, deadline, solvable=False)
    best = (witnesses @ pool.features.T).max(axis=1)
    is_below = found and (best - (witnesses @ stack(found).T).max(axis=1)).max() < target - MARGIN / 2
    return found if is_below else [], min(bound, most - formulation.solver.slack)


class MipMaster:
    """The master with k copies of the space in one MIP. Without a formulation it finds and proves nothing."""

    needs_heuristics = False

    def __init__(self, search: RegretSearch, k: int) -> None:
        self._search, self._pool, self._k = search, search.pool, k
        self._core: Floats = search.pool.witnesses[:0]
        self.lower = 0.0

    def first_guess(self) -> list[Point]:
        return PoolMaster(self._search, self._k).first_guess()

    def below(self, target: float) -> list[Point] | None:
        if target - MARGIN <= self.lower or self._pool.space.formulation is None:
            return None
        if self._k > 1 and not self._pool.space.raw.relaxed_extent.is_finite:
            return None  # choosing among the copies needs a big-M
        try:
            witnesses = self._needed(target - MARGIN)
        except OutOfTime:
            return None
        # A known floor shrinks the big-Ms, but makes all relaxations below it look alike, which misleads branching.
        least = self.lower if self._k > 1 else 0.0
        found, bound = least_regret(self._search, self._k, witnesses, least, target, self.needs_heuristics)
        self.lower = max(self.lower, bound)
        return found or None

    def _needed(self, target: float) -> Floats:
        """Select few witnesses that rule out every set of the pool. Each costs k binaries, and most add nothing."""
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


class VertexMaster(MipMaster):
    """The master for one option and weights with few vertices.

    One option's regret is convex in the weights, so one master with every vertex as a witness solves the problem.
    """

    needs_heuristics = True
    """Its one program has to find the optimum as well as prove it."""

    def __init__(self, search: RegretSearch, corners: Floats) -> None:
        super().__init__(search, 1)
        self._corners = corners

    def first_guess(self) -> list[Point]:
        """Solve at every vertex and at their mean, so that a search that is cut short still has a compromise."""
        pool, corners = self._pool, self._corners
        weights = np.vstack([corners.mean(axis=0), corners])
        optima = pool.space.best(weights, self._search.deadline)
        pool.add(optima.points)
        pool.ceilings += zip(weights, optima.bounds.tolist(), strict=True)
        pool.add_witnesses(corners)
        return super().first_guess()
