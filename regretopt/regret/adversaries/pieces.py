"""A set's regret against imagined rivals, over one piece of a union of weight polytopes.

`union.py` says how pieces branch, and `rival_scan.py` how one LP's duals bound every other rival.
"""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.solvers.lp import DenseLp, with_level
from regretopt.utility.polytope import WeightSet

REMEMBERED_DUALS = 48


class Lead(NamedTuple):
    bound: float
    weights: Floats


class Piece:
    """The weights that heed the kept answers. Those that are neither kept nor dropped are relaxed."""

    def __init__(
        self, weights: WeightSet, members: Floats, kept: tuple[int, ...] = (), dropped: tuple[int, ...] = ()
    ) -> None:
        self._weights, self._members, self._dropped = weights, members, dropped
        self._spare = weights.mistakes - len(dropped)
        self._kept = kept if self._spare else tuple(at for at in range(len(weights.doubted)) if at not in dropped)
        self._polytope = weights.certain.cut(*(weights.doubted[at] for at in self._kept))
        self._offsets = members - members[0]
        self._size = np.abs(self._offsets).max() or 1.0
        at_most_level = np.column_stack([self._offsets / self._size, -np.ones(len(members))])
        self._lp = DenseLp(with_level(self._polytope, at_most_level, np.zeros(len(members)), -np.inf, np.inf))
        self._duals = deque[tuple[Floats, float]](maxlen=REMEMBERED_DUALS)

    def lead(self, rival: Floats) -> Lead | None:
        """By one LP. None if the piece is empty."""
        polytope, ahead = self._polytope, rival - self._members[0]
        if (optimum := self._lp.maximise(np.append(ahead, -self._size))) is None:
            return None
        prices, shares = optimum.prices[: len(polytope.rows)], optimum.prices[len(polytope.rows) :]
        shift = prices @ polytope.rows + (shares @ self._offsets / shares.sum() if shares.any() else 0)
        self._duals.append((shift, paid := float(prices @ polytope.limits)))
        return Lead(float(polytope.ceiling(ahead - shift)) + paid, optimum.point[:-1])

    def ceiling(self, rivals: Floats) -> Floats:
        """A bound for each rival (n, d), from the duals of the latest LPs."""
        if not self._duals:
            return np.full(len(rivals), np.inf)
        shifts, paid = map(np.array, zip(*self._duals, strict=True))
        bounds: Floats = self._polytope.ceiling((rivals - self._members[0])[:, None] - shifts) + paid
        return bounds.min(axis=1)

    def branches(self, weights: Floats) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
        """What pieces keep and drop that cover this one, without these weights. Empty if the weights are possible."""
        doubted, decided = self._weights.doubted, self._kept + self._dropped
        broken = [at for at, cut in enumerate(doubted) if at not in decided and not cut.holds(weights)]
        if len(broken) <= self._spare:
            return []
        broken.sort(key=lambda at: -(doubted[at].rows @ weights - doubted[at].limits).max())
        return [
            (tuple(sorted((*self._kept, cut))), tuple(sorted((*self._dropped, *broken[:place]))))
            for place, cut in enumerate(broken[: self._spare + 1])
        ]
