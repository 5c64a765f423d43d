"""Where curves may bend, from the values that the options have."""

from dataclasses import replace

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.utility.axis import Axis

QUANTILES = (0.15, 0.35, 0.55, 0.75, 0.9)
WIDEST_GAP = 1 / 3
"""Of the range. Skewed values crowd their quantiles together, and someone may have enough further out."""
IDEALS = 12
SAME_KNOT = 1e-9
"""Of the range."""


def _merged(axis: Axis, values: Floats) -> Floats:
    """Within the scale. Values that differ only by rounding, such as 0.1 + 0.2 and 0.3, become one."""
    distinct, which = np.unique(np.clip(values, axis.low, axis.high), return_inverse=True)
    close = max(SAME_KNOT * (axis.high - axis.low), 1e-13 * max(abs(axis.low), abs(axis.high)))
    is_new = np.diff(distinct, prepend=-np.inf) > close
    kept = distinct[is_new]
    kept[kept - axis.low <= close], kept[axis.high - kept <= close] = axis.low, axis.high
    return kept[np.cumsum(is_new) - 1][which]


def with_bends(axis: Axis, values: Floats | None) -> Axis:
    """With no values to go by, the knots are evenly spread."""
    if axis.is_constant:
        return axis
    spread = np.linspace(axis.low, axis.high, 6) if values is None else _merged(axis, values)
    distinct = np.unique(spread)
    if len(distinct) <= len(QUANTILES) + 2:
        return replace(axis, knots=replace(axis, knots=tuple(distinct.tolist())).inner_knots)
    knots = np.unique([axis.low, *np.quantile(spread, QUANTILES, method="nearest"), axis.high])
    while np.diff(knots).max() > WIDEST_GAP * (axis.high - axis.low):
        at = int(np.diff(knots).argmax())
        knots = np.insert(knots, at + 1, (knots[at] + knots[at + 1]) / 2)
    return replace(axis, knots=tuple(knots[1:-1].tolist()))


def with_ideals(axis: Axis, values: Floats | None) -> Axis:
    """The commonest values, and then those furthest from any taken so far."""
    if axis.is_constant:
        return axis
    spread = np.linspace(axis.low, axis.high, 7) if values is None else _merged(axis, values)
    distinct, counts = np.unique(spread, return_counts=True)
    peaks = np.unique(np.quantile(spread, np.linspace(0, 1, IDEALS), method="nearest")).tolist()
    while len(peaks) < min(IDEALS, len(distinct)):
        gaps = np.abs(distinct[:, None] - peaks).min(axis=1)
        peaks = sorted([*peaks, float(distinct[(gaps * np.sqrt(counts)).argmax()])])
    nearest = np.abs(distinct[:, None] - peaks).argmin(axis=1)
    return replace(axis, knots=tuple(peaks), frequencies=shares_of(np.bincount(nearest, counts, len(peaks))))


def shares_of(counts: Floats | Ints) -> tuple[float, ...]:
    return tuple((counts / counts.sum()).round(5).tolist())
