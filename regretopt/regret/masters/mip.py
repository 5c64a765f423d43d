"""The master problem as a MIP, with two special cases for a single option."""

from typing import Any

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline, Share
from regretopt.regret.masters.listed import OutOfTime, PoolMaster, cover_below
from regretopt.regret.search import RegretSearch
from regretopt.search import Pool
from regretopt.solvers.formulations.encoding import Encoding
from regretopt.spaces.base import Capability, Point, stack
from regretopt.spaces.scored import ScoredSpace
from regretopt.tolerances import MARGIN

REFUTED_IN_A_ROW = 8
"""After this many proposals are refuted by a heuristic, one goes to the exact adversary, so that progress shows."""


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


class IntervalMaster(MipMaster):
    """The master for one option and independent intervals of weights.

    The master MIP proposes poor options until it has very many witnesses, so it comes last. The first proposal is the
    best option for the midpoint weights, which has at most twice the least regret (Kasperski and Zielinski 2006). Local
    search then proposes the incumbent's neighbours until the witnesses rule them all out, and the MIP raises the lower
    bound with those witnesses.
    """

    def __init__(self, search: RegretSearch) -> None:
        super().__init__(search, 1)
        self._box = search.weights.certain
        self._proposed: list[Point] = []
        self._untried: list[Point] = []
        self._target, self._has_asked_mip = np.inf, False

    def first_guess(self) -> list[Point]:
        middle = (self._box.lower + self._box.upper) / 2
        self._proposed = self._pool.space.best(middle[None], self._search.deadline.share(Share.FIRST_GUESS)).points
        return self._proposed

    def below(self, target: float) -> list[Point] | None:
        if target < self._target:  # so the last proposal is the incumbent
            self._target, self._untried = target, self._pool.space.neighbours(self._proposed[0])
        for _ in range(REFUTED_IN_A_ROW):
            # One master comes first, so that a search that is cut short has a lower bound.
            neighbour = self._best_neighbour(target) if self._has_asked_mip else []
            self._proposed, self._has_asked_mip = neighbour or super().below(target) or [], True
            if not self._proposed or not self._refute(self._proposed[0], target):
                break
        return self._proposed or None

    def _best_neighbour(self, target: float) -> list[Point]:
        if not self._untried:
            return []
        witnesses = self._search.witnesses()
        best = (witnesses @ self._pool.features.T).max(axis=1)
        regrets = (best - stack(self._untried) @ witnesses.T).max(axis=1)
        ranked = [self._untried[at] for at in np.argsort(regrets, kind="stable") if regrets[at] < target - MARGIN]
        self._untried = ranked[1:]
        return ranked[:1]

    def _refute(self, member: Point, target: float) -> bool:
        """Test whether a heuristic rival shows the option's regret to reach the target, and if so add the witness."""
        space = self._pool.space
        if not space.can(Capability.BATCHES):
            return False
        worst = self._box.lower + self._box.upper - self._weights_favouring(member)
        (rival,) = space.estimate(worst[None], self._search.deadline).points
        witness = self._weights_favouring(rival)
        if witness @ (rival.features - member.features) < target or not self._search.weights.contains(witness):
            return False
        self._pool.add([rival])
        self._pool.add_witnesses(witness[None])
        return True

    def _weights_favouring(self, point: Point) -> Floats:
        """Return the ends of the weight intervals that favour this option."""
        lowest, highest = self._pool.space.relaxed_extent
        return np.where(point.features - lowest > highest - point.features, self._box.upper, self._box.lower)
