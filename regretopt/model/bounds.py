"""Derives the bounds and the typical sizes of numeric variables from a model's rows."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.model.configurations import Model
from regretopt.model.terms import ITSELF, Compare, Linear, Variable, conjuncts
from regretopt.tolerances import CONSTANT_SUM, WHOLE_NUMBER

Bounds = dict[Variable, tuple[float, float]]

UNSCALED_POWERS = (-6, 12)
"""A variable whose magnitude lies between these powers of two is not scaled."""
FAR_FROM_ZERO = 12
"""A variable is shifted if it stays this many powers of two closer to some value than to 0."""
MAX_CHAIN_LENGTH = 20
"""The longest chain of rows along which a magnitude is propagated."""
REDUNDANT_FACTOR = 2**10
"""A bound this many times larger than any value that the rows allow is treated as infinite."""
PROPAGATION_ROUNDS = 8


def unconditional_rows(model: Model) -> list[Linear]:
    """Return the expressions that are at most 0 in every option."""
    comparisons = [part for c in model.constraints for part in conjuncts(c.formula) if isinstance(part, Compare)]
    return [c.linear for c in comparisons] + [c.linear * -1.0 for c in comparisons if c.operator == "=="]


def implied_bounds(model: Model) -> Bounds:
    """Derive the bounds that variables lack. For example, x + y <= 10 bounds x once y has a lower bound.

    Each round takes the tightest bound that any row gives from the rounds before, so the order of rows does not matter.
    """
    bounds = {v: (v.lower, v.upper) for v in model.variables if not v.values and math.isinf(v.upper - v.lower)}
    if not bounds:
        return {}
    rows, waiting, missing = unconditional_rows(model), defaultdict[tuple[Variable, bool], list[int]](list), []
    for at, row in enumerate(rows):
        needed = [(v, c < 0) for (v, _), c in row.terms.items() if c and v in bounds and math.isinf(bounds[v][c < 0])]
        missing.append(len(needed))
        for side in needed:
            waiting[side].append(at)
    changed = set(range(len(rows)))
    while changed:
        found: dict[tuple[Variable, bool], float] = {}
        for at in sorted(at for at in changed if missing[at] <= 1):
            for variable, is_upper, end in _implied_by(rows[at], bounds):
                found[variable, is_upper] = (min if is_upper else max)(end, found.get((variable, is_upper), end))
        changed = set()
        for (variable, is_upper), end in found.items():
            low, high = bounds[variable]
            bounds[variable] = (low, max(end, low)) if is_upper else (min(end, high), high)
            for at in waiting[variable, is_upper]:
                missing[at] -= 1
                changed.add(at)
    return bounds


def _implied_by(row: Linear, bounds: Bounds) -> Iterator[tuple[Variable, bool, float]]:
    """Yield each missing bound that a row gives: its variable, whether it is the upper one, and its value."""
    open_terms = [(v, c) for (v, _), c in row.terms.items() if c and v in bounds and math.isinf(bounds[v][c > 0])]
    least = row.span(bounds)[0] if open_terms else 0.0
    for variable, coefficient in open_terms:
        own = coefficient * bounds[variable][coefficient < 0]
        if math.isinf(own) or abs(own) > abs(least):  # subtracting it again would lose digits
            others = Linear({**row.terms, (variable, ITSELF): 0.0}, row.constant).span(bounds)[0]
        else:
            others = least - own
        if math.isfinite(end := -others / coefficient):
            if variable.integer:
                padding = WHOLE_NUMBER + 1e-12 * abs(end)
                end = math.floor(end + padding) if coefficient > 0 else math.ceil(end - padding)
            yield variable, coefficient > 0, end


def without_idle_bounds(matrix: Any, row_limits: Floats, bounds: Floats, integer: Bools) -> Floats:
    """Return the bounds without the huge ones that the rows make redundant. The solutions are the same.

    Tolerances follow a variable's range, so a bound such as 1e9 would make them too coarse for its real values. An
    integer variable gets the bound that the rows imply, since only a bounded one can be enumerated.
    """
    reach = np.abs(_propagated(matrix, row_limits, bounds)).max(axis=1, keepdims=True)
    is_redundant = np.isfinite(bounds) & (np.abs(bounds) / REDUNDANT_FACTOR > reach)
    if not is_redundant.any():
        return bounds
    opened = np.where(is_redundant, [-np.inf, np.inf], bounds)
    # The rows must keep them out of reach with no help from any bound that goes.
    implied = _propagated(matrix, row_limits, opened)
    whole = implied.round() + np.array([-2, 2])  # with room to spare, so that it does not turn into a binary
    # Where the rows leave no value, the bounds stay in order, so that the conflict is reported as one of rows.
    is_redundant &= ~(integer & (implied[:, 0] > implied[:, 1]))[:, None]
    is_redundant &= np.abs(bounds) / REDUNDANT_FACTOR > np.abs(implied).max(axis=1, keepdims=True)
    return np.where(is_redundant, np.where(integer[:, None], whole, opened), bounds)


def _propagated(matrix: Any, row_limits: Floats, bounds: Floats) -> Floats:
    """Tighten bounds by a few rounds of activity-based propagation over the whole matrix."""
    entries, height = matrix.tocoo(), len(row_limits)
    used = np.isfinite(entries.data) & (entries.data != 0) & (entries.row < height)
    # Each row counts twice, as `terms <= upper` and `-terms <= -lower`.
    rows, columns = np.append(entries.row[used], entries.row[used] + height), np.tile(entries.col[used], 2)
    amounts, limits = np.append(entries.data[used], -entries.data[used]), np.append(row_limits[:, 1], -row_limits[:, 0])
    lower, upper, rises = bounds[:, 0].copy(), bounds[:, 1].copy(), amounts > 0
    with np.errstate(all="ignore"):
        for _ in range(PROPAGATION_ROUNDS):
            least = amounts * np.where(rises, lower[columns], upper[columns])
            is_open = ~np.isfinite(least)
            least[is_open] = 0
            ends = (limits[rows] - np.bincount(rows, least)[rows] + least) / amounts
            gives = (np.bincount(rows, is_open)[rows] == is_open) & np.isfinite(ends)
            np.minimum.at(upper, columns[gives & rises], ends[gives & rises])
            np.maximum.at(lower, columns[gives & ~rises], ends[gives & ~rises])
    return np.column_stack([lower, upper])


def origins_and_magnitudes(matrix: Any, row_limits: Floats, bounds: Floats, integer: Bools) -> tuple[Floats, Floats]:
    """Return, for each variable, the origin to measure it from and a power of two to use as its unit.

    The origin is 0 unless the variable stays close to a large value, as a time counted from 1970 does. The power is 1
    for whole numbers and for those of an ordinary size. `matrix` is sparse. It has a row for each pair of
    `row_limits`, and then one for each objective.
    """
    sizes, rows = _sizes(matrix, row_limits, bounds, integer), matrix[: len(row_limits)]
    origins = np.clip(0, *_propagated(matrix, row_limits, bounds).T)
    origins = np.where(np.isfinite(origins), np.where(integer, np.floor(origins), origins), 0.0)
    is_offset = np.zeros(len(origins), bool)
    if origins.any() and np.isfinite(rows.data).all():
        moved_limits = _shifted_limits(row_limits, rows @ origins, abs(rows) @ np.abs(origins))
        spreads = _sizes(matrix, moved_limits, _shifted_limits(bounds, origins, np.abs(origins)), integer)
        is_offset = spreads < _log(origins) - FAR_FROM_ZERO
        sizes = np.where(is_offset, spreads, sizes)
    powers = np.nan_to_num(sizes).round()
    is_ordinary = integer | ((UNSCALED_POWERS[0] <= powers) & (powers <= UNSCALED_POWERS[1]))
    return origins * is_offset, np.where(is_ordinary, 1.0, 2.0**powers)


def _shifted_limits(limits: Floats, amounts: Floats, terms: Floats) -> Floats:
    """Subtract an amount from each pair of limits, taking a remainder that is only rounding as 0."""
    left = limits - amounts[:, None]
    return np.where(np.abs(left) <= CONSTANT_SUM * terms[:, None], 0.0, left)


def _sizes(matrix: Any, row_limits: Floats, bounds: Floats, integer: Bools) -> Floats:
    """Estimate each variable's typical size as a base-2 logarithm, or NaN where nothing tells it.

    A row's terms are taken to be about as large as its limit. That gives sizes to the variables in rows with limits,
    and those pass them on through rows without one. An estimate that is too large hides real differences below a
    solver's tolerance, and a large limit often stands for none. So evidence is used in this order: rows that rule out
    0, such as demands; other rows with a limit, such as budgets; bounds that are not large; integer terms, which may be
    big-Ms; and the other terms of an objective.
    """
    (height, width), entries = matrix.shape, matrix.tocoo()
    used = np.isfinite(entries.data) & (entries.data != 0)
    rows, columns, coefficients = entries.row[used], entries.col[used], _log(entries.data[used])
    limits = np.vstack([_without_redundant_limits(matrix, row_limits, bounds), np.zeros((height - len(row_limits), 2))])
    is_objective, is_continuous = rows >= len(row_limits), ~integer[columns]
    is_bound = np.bincount(rows, minlength=height) == 1

    def sizes_from(row_sizes: Floats) -> Floats:
        return _medians(columns, row_sizes[rows] - coefficients, width)

    demands = _log(np.clip(0, *limits.T))
    budgets = np.where(np.isnan(demands), np.fmin(*_log(limits).T), np.nan)
    budgeted = sizes_from(np.where(is_bound, np.nan, budgets))
    bounded = np.fmin(_log(np.abs(bounds).max(axis=1)), sizes_from(np.where(is_bound, budgets, np.nan)))
    greatest, sizes = np.fmin(budgeted, bounded), np.full(width, np.nan)

    def adopt(found: Floats, through: Bools) -> None:
        """Give the sizes found to the variables that have none, and propagate them through these matrix entries."""
        for step in range(MAX_CHAIN_LENGTH):
            fresh = np.isnan(sizes) & ~np.isnan(found)
            if step and not fresh.any():
                break
            sizes[fresh] = np.fmin(found, greatest)[fresh]
            found = sizes_from(_medians(rows[through], (coefficients + sizes[columns])[through], height))

    one_sided = np.fmax(*_log(bounds).T)
    adopt(sizes_from(demands), is_continuous & ~is_objective)
    adopt(budgeted, is_continuous & ~is_objective)
    adopt(
        np.where((own := np.fmin(bounded, one_sided)) <= UNSCALED_POWERS[1], own, np.nan), is_continuous & ~is_objective
    )
    sizes[integer] = np.nan_to_num(bounded[integer])
    adopt(sizes, ~is_objective)
    adopt(_log(np.clip(0, *bounds.T)), np.ones(len(rows), bool))
    return sizes


def _without_redundant_limits(matrix: Any, row_limits: Floats, bounds: Floats) -> Floats:
    """Drop the row limits that other rows keep far out of reach, since they say nothing about sizes."""
    sizes = abs(matrix[: len(row_limits)])
    sizes.eliminate_zeros()
    reach = sizes @ np.abs(_propagated(matrix, row_limits, bounds)).max(axis=1)
    return np.where(np.abs(row_limits) / REDUNDANT_FACTOR > reach[:, None], [-np.inf, np.inf], row_limits)


def _log(numbers: Floats) -> Floats:
    """Return the base-2 logarithm of each magnitude, and NaN for 0 and infinity."""
    return np.log2(np.where(np.isfinite(numbers) & (numbers != 0), np.abs(numbers), np.nan))


def _medians(groups: Ints, values: Floats, count: int) -> Floats:
    """Return the lower median of the known values at each of `count` places."""
    groups, values = groups[~np.isnan(values)], values[~np.isnan(values)]
    order, medians = np.lexsort((values, groups)), np.full(count, np.nan)
    named, starts, counts = np.unique(groups[order], return_index=True, return_counts=True)
    medians[named] = values[order][starts + (counts - 1) // 2]
    return medians
