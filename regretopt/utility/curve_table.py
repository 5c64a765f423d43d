"""A basis's broken lines as arrays, for searches that read all of them thousands of times."""

import numpy as np

from regretopt.arrays import Floats
from regretopt.utility.basis import Basis


class CurveTable:
    """Its methods are those of `Basis`, up to rounding."""

    def __init__(self, basis: Basis) -> None:
        self._columns = basis.columns
        most = max((len(curve.slopes) for curve in basis.curves), default=1)
        self._slopes, self._starts, self._lows, self._highs = np.zeros((4, most, 1, len(basis)))
        self._heights = np.array([curve.heights[0] for curve in basis.curves], float)
        self._turns: list[tuple[int, Floats, Floats]] = []
        """The curves that both rise and fall, with their inner knots and heights."""
        for at, curve in enumerate(basis.curves):
            own, slopes = (slice(len(curve.slopes)), 0, at), curve.slopes
            self._slopes[own], self._highs[own] = slopes, curve.knots[1:]
            self._starts[own] = self._lows[own] = curve.knots[:-1]
            if slopes[0]:
                self._lows[0, 0, at] = -np.inf
            if slopes[-1]:
                self._highs[len(slopes) - 1, 0, at] = np.inf
            if slopes.min() < 0 < slopes.max():
                self._turns.append((at, np.array(curve.knots[1:-1]), np.array(curve.heights[1:-1])))

    def features(self, raw: Floats) -> Floats:
        covered = np.minimum(np.maximum(raw[:, self._columns], self._lows), self._highs) - self._starts
        features: Floats = self._heights + (covered * self._slopes).sum(axis=0)
        return features

    def extremes(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        ends = self.features(low), self.features(high)
        least, most = np.minimum(*ends), np.maximum(*ends)
        for at, knots, heights in self._turns:
            inside = (low[:, self._columns[at], None] < knots) & (knots < high[:, self._columns[at], None])
            least[:, at] = np.minimum(least[:, at], np.where(inside, heights, np.inf).min(axis=1))
            most[:, at] = np.maximum(most[:, at], np.where(inside, heights, -np.inf).max(axis=1))
        return least, most
