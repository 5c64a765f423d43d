"""Derives the bounds and the typical sizes of numeric variables from a model's rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.model.configurations import Model
from regretopt.model.rows import RowBuffer, split_blocks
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


class Inequalities(NamedTuple):
    """The rows `matrix @ x <= limits` over a model's variables, each with its `Linear.magnitude`."""

    matrix: Any
    limits: Floats
    magnitudes: Floats


def unconditional_rows(model: Model) -> Inequalities:
    """Return linear inequalities that every option satisfies. Outside blocks, categorical terms are at their least."""
    (blocks, others), buffer, magnitudes = split_blocks(model.constraints), RowBuffer(), list[float]()
    for block in blocks:
        limits = np.column_stack([np.full(block.height, -np.inf), -block.constants])
        places, equations = model.positions(block.variables), np.flatnonzero(block.is_equation)
        buffer.extend(block.matrix, places, limits)
        buffer.extend(-block.matrix[equations], places, limits[equations] * [1, -1])
        magnitudes += [*block.magnitudes.tolist(), *block.magnitudes[equations].tolist()]
    for part in (part for each in others for part in conjuncts(each.formula) if isinstance(part, Compare)):
        for row in [part.linear, part.linear * -1.0] if part.operator == "==" else [part.linear]:
            numeric = {model.position[v]: c for (v, index), c in row.terms.items() if index == ITSELF}
            rest = Linear({atom: c for atom, c in row.terms.items() if atom[1] != ITSELF}, row.constant)
            buffer.add(numeric, numeric.values(), -math.inf, -rest.span()[0])
            magnitudes.append(row.magnitude)
    return Inequalities(buffer.matrix(len(model.variables)), buffer.limits()[:, 1], np.array(magnitudes))


def _implied_ends(rows: Ints, columns: Ints, amounts: Floats, limits: Floats, lower: Floats, upper: Floats) -> Floats:
    """Return the bound that each entry's row, `terms <= limit`, sets on its variable when the other terms are least.

    It is an upper bound where the amount is positive, and is not finite where the row gives none.
    """
    with np.errstate(all="ignore"):
        least = amounts * np.where(amounts > 0, lower[columns], upper[columns])
        # Taking a row's largest term out of the total again would lose digits, so the rest is added up without it.
        largest = np.zeros(len(limits))
        np.maximum.at(largest, rows, np.abs(least))
        is_largest = np.abs(least) == largest[rows]
        is_largest &= np.bincount(rows, is_largest)[rows] == 1
        rest, whole = np.bincount(rows, np.where(is_largest, 0, least)), np.bincount(rows, least)
        return (limits[rows] - np.where(is_largest, rest[rows], whole[rows] - least)) / amounts


def _entries(matrix: Any, lines: Ints) -> tuple[Ints, Ints, Floats]:
    """Return the entries of some rows of a CSR matrix: each one's place in `lines`, its column and its value.

    SciPy's indexing takes several times as long, and a chain of rows needs a call for each link.
    """
    starts, lengths = matrix.indptr[lines], matrix.indptr[lines + 1] - matrix.indptr[lines]
    owners = np.repeat(np.arange(len(lines)), lengths)
    stored = np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners]
    return owners, matrix.indices[stored], matrix.data[stored]


def implied_bounds(model: Model) -> Bounds:
    """Derive the bounds that variables lack. For example, x + y <= 10 bounds x once y has a lower bound.

    Each round takes the tightest bound that any row gives from the rounds before, so the order of rows does not matter.
    """
    domains = model.domains
    lower, upper = domains.lower.copy(), domains.upper.copy()
    if not len(unbounded := np.flatnonzero(np.isinf(upper - lower))):
        return {}
    matrix, limits, _ = unconditional_rows(model)
    by_column, ready = matrix.T.tocsr(), np.arange(len(limits))
    rows, columns, amounts = _entries(matrix, ready)
    # A row gives a bound only if at most one of its terms has no least value.
    missing = np.bincount(rows[np.isinf(np.where(amounts > 0, lower[columns], upper[columns]))], minlength=len(limits))
    while len(ready := ready[missing[ready] <= 1]):
        rows, columns, amounts = _entries(matrix, ready)
        ends, changed = _implied_ends(rows, columns, amounts, limits[ready], lower, upper), []
        for sign, own, opposite in ((1, upper, lower), (-1, lower, upper)):
            if (gives := (sign * amounts > 0) & np.isinf(own[columns]) & np.isfinite(ends)).any():
                places, reach = columns[gives], sign * ends[gives]
                whole = np.floor(reach + WHOLE_NUMBER + 1e-12 * np.abs(reach))
                reach = np.maximum(np.where(domains.is_discrete[places], whole, reach), sign * opposite[places])
                (np.minimum if sign > 0 else np.maximum).at(own, places, sign * reach)
                _, waiting, coefficients = _entries(by_column, np.unique(places))
                changed.append(waiting[sign * coefficients < 0])
        ready, counts = np.unique(np.concatenate([ready[:0], *changed]), return_counts=True)
        missing[ready] -= counts
    found = zip(lower[unbounded].tolist(), upper[unbounded].tolist(), strict=True)
    return {model.variables[at]: pair for at, pair in zip(unbounded.tolist(), found, strict=True)}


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
    is_limited = np.isfinite(limits[rows])
    rows, columns, amounts = rows[is_limited], columns[is_limited], amounts[is_limited]
    lower, upper, rises = bounds[:, 0].copy(), bounds[:, 1].copy(), amounts > 0
    for _ in range(PROPAGATION_ROUNDS):
        ends = _implied_ends(rows, columns, amounts, limits, lower, upper)
        gives = np.isfinite(ends) & np.where(rises, ends < upper[columns], ends > lower[columns])
        if not gives.any():
            break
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
