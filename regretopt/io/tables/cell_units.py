"""Chooses the unit of a column whose cells name their own, and converts them to it."""

from collections import Counter
from collections.abc import Collection, Mapping
from fractions import Fraction

import numpy as np

from regretopt.arrays import Floats
from regretopt.io.tables.cells import UnreadableCell
from regretopt.model.column import ColumnNumbers, FaultKind
from regretopt.model.unit_vocabulary import sizes_of
from regretopt.model.units import (
    MEGA_ONLY,
    MILLI_ONLY,
    MULTIPLES,
    clash,
    conversion,
    converted,
    currency_of,
    is_milli_or_mega,
)


def in_one_unit(values: Floats, units: Mapping[int, str], stated: str | None, leniently: bool) -> ColumnNumbers:
    """Converts `values` in place. `units` are by cell, and empty for a bare number."""
    named = [unit for unit in units.values() if unit]
    target = stated or _commonest(named, has_bare=len(named) < len(units))
    factors = _factors(set(units.values()), target)
    # People leave out a currency sign, but a bare 2 among grams may well be kilograms.
    if stated or currency_of(target):
        factors[""] = 1.0
    prefixed = (unit for unit in factors if unit[1:] in (*MILLI_ONLY, *MEGA_ONLY))
    doubtful = {unit: other for unit in prefixed for other in sorted(factors) if is_milli_or_mega(unit, other)}
    for at, unit in units.items():
        if (factor := None if unit in doubtful else factors[unit]) is None and not leniently:
            raise UnreadableCell(at, FaultKind.UNIT, _why_not(unit, doubtful.get(unit, target)))
        if factor != 1:
            values[at] = np.nan if factor is None else converted(values[at], factor)
    # Thousands of a currency, or of nothing, are a way to write the number and not another unit.
    is_scaled = bool(target) and not currency_of(target)
    is_mixed = any(factor is None or (is_scaled and factor != 1) for unit, factor in factors.items() if unit)
    return ColumnNumbers(values, target, is_mixed=is_mixed and not stated)


def _why_not(unit: str, target: str) -> str:
    if unit:
        return clash(unit, target or "a plain number")
    return f'this number has no unit, and others are in {target}; if it is too, say unit = "{target}" under [columns]'


def _commonest(units: Collection[str], has_bare: bool) -> str:
    """The unit for a column whose cells have these. Of equally common ones, the smallest."""
    counts = Counter(units)

    def rank(unit: str) -> tuple[bool, int, Fraction, str]:
        return (
            bool(currency_of(unit)) and " " in unit,
            -counts[unit],
            max(sizes_of(unit).values(), default=Fraction()),
            unit,
        )

    unit = min(counts, key=rank, default="")
    if currency_of(unit) and unit.partition(" ")[2] in MULTIPLES:
        return unit.partition(" ")[0]
    is_multiple = "k" in counts or ("K" in counts and (has_bare or "M" in counts))
    return "" if unit in MULTIPLES and is_multiple else unit


def _factors(units: Collection[str], target: str) -> dict[str, float | None]:
    """For each spelling in a column. Where two such as MB/s and Mb/s differ only in case, one may be a slip."""
    factors = {unit: conversion(unit, target) if unit or not target else None for unit in units}
    return {
        unit: None if factor != 1 and unit.casefold() == target.casefold() else factor
        for unit, factor in factors.items()
    }
