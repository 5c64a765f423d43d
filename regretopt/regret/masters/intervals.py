"""The master for one option under independent intervals.

The master MIP proposes poor options until it has very many witnesses, so it comes last:

1. The best option for the middle weights has at most twice the least regret (Kasperski and Zielinski 2006), and is
   usually all but optimal.
2. Local search proposes the incumbent's neighbours, until the witnesses rule them all out.
3. The master MIP raises the lower bound, with the witnesses that local search has left.
"""

import numpy as np

from regretopt.arrays import Floats
from regretopt.regret.masters.mip import MipMaster
from regretopt.regret.search import RegretSearch
from regretopt.spaces.base import Capability, Point, stack
from regretopt.tolerances import MARGIN

REFUTED_IN_A_ROW = 8
"""Then a proposal goes to the true adversary anyway, so that progress is shown."""


class IntervalMaster(MipMaster):
    def __init__(self, search: RegretSearch) -> None:
        super().__init__(search, 1)
        self._box = search.weights.certain
        self._proposed: list[Point] = []
        self._untried: list[Point] = []
        self._target, self._has_asked_mip = np.inf, False

    def first_guess(self) -> list[Point]:
        middle = (self._box.lower + self._box.upper) / 2
        self._proposed = self._pool.space.best(middle[None], self._search.deadline.share(0.7)).points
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
        """Whether a rival that is quick to find already rules the option out. If so, it gives a new witness."""
        space = self._pool.space
        if not space.can(Capability.BATCHES):
            return False
        worst = self._box.lower + self._box.upper - self._flattering(member)
        (rival,) = space.estimate(worst[None], self._search.deadline).points
        witness = self._flattering(rival)
        if witness @ (rival.features - member.features) < target or not self._search.weights.contains(witness):
            return False
        self._pool.add([rival])
        self._pool.add_witnesses(witness[None])
        return True

    def _flattering(self, point: Point) -> Floats:
        lowest, highest = self._pool.space.relaxed_extent
        return np.where(point.features - lowest > highest - point.features, self._box.upper, self._box.lower)
