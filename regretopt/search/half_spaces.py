"""What weighted-sum solves have proven about raw values. It stays true when options are taken away."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.tolerances import FRONTIER_ROUNDING

REMEMBERED = 400


class HalfSpaces(NamedTuple):
    """Every option x has directions @ x <= limits."""

    directions: Floats
    limits: Floats

    @classmethod
    def none(cls, columns: int) -> HalfSpaces:
        return cls(np.empty((0, columns)), np.empty(0))

    def joined(self, other: HalfSpaces) -> HalfSpaces:
        finite = np.isfinite(other.limits)
        return HalfSpaces(
            np.vstack([self.directions, other.directions[finite]])[-REMEMBERED:],
            np.append(self.limits, other.limits[finite])[-REMEMBERED:],
        )

    def trimmed(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Smaller boxes (n, r) that hold the same options. Where one holds none, some low exceeds its high."""
        ups, downs = np.maximum(self.directions, 0), np.maximum(-self.directions, 0)
        bottom, top = np.where(np.isinf(low), 0, low), np.where(np.isinf(high), 0, high)
        rounding = FRONTIER_ROUNDING * (np.abs(bottom) @ ups.T + np.abs(top) @ downs.T + np.abs(self.limits))
        # How far each sum may rise above that of the box's worst corner.
        room = self.limits + rounding - bottom @ ups.T + top @ downs.T
        room[np.isinf(low) @ ups.T + np.isinf(high) @ downs.T > 0] = np.inf
        new_low, new_high = low.copy(), high.copy()
        for at in np.flatnonzero(ups.any(axis=0)).tolist():
            rows = ups[:, at] > 0
            new_high[:, at] = np.minimum(high[:, at], bottom[:, at] + (room[:, rows] / ups[rows, at]).min(axis=1))
        for at in np.flatnonzero(downs.any(axis=0)).tolist():
            rows = downs[:, at] > 0
            new_low[:, at] = np.maximum(low[:, at], top[:, at] - (room[:, rows] / downs[rows, at]).min(axis=1))
        return new_low, new_high
