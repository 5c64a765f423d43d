"""Reads a column's cells as numbers, as people write them: with marks, units and currency signs."""

from collections.abc import Sequence

import numpy as np

from regretopt.arrays import Floats
from regretopt.io.tables.cell_units import in_one_unit
from regretopt.io.tables.cells import (
    TypedNumber,
    UnreadableCell,
    error_cause,
    has_odd_sign,
    is_error,
    is_missing,
    typed_number,
)
from regretopt.io.tables.decimal_marks import TWO_WAYS, DecimalHints, decimal_mark, possible_marks
from regretopt.model.column import Cell, ColumnNumbers, FaultKind

LARGEST = 1e30


def read_quantities(
    cells: Sequence[Cell],
    decimal_hints: DecimalHints,
    bare_unit: str | None = None,
    gaps: Sequence[bool] | None = None,
    leniently: bool = False,
) -> ColumnNumbers:
    """`bare_unit` is the unit of cells that name none, and the one that the others are converted to.

    `gaps` marks the missing cells, if not the usual ones. `leniently`, a cell that cannot be read is missing too.
    """
    values = _plain(cells) if decimal_hints.decimal != "," and not any(gaps or ()) else None
    if values is not None:
        return ColumnNumbers(values, bare_unit or "")
    values = np.full(len(cells), np.nan)
    try:
        present = {at: cell for at, cell in enumerate(cells) if not (gaps[at] if gaps else is_missing(cell))}
        typed = _typed_numbers(present, leniently)
        mark = decimal_mark(typed, decimal_hints)
        for at, cell in present.items():
            values[at] = typed[at].value(mark) if at in typed else np.nan if isinstance(cell, str) else cell
        _exclude_huge(values, cells, leniently)
        _refuse_doubtful_brackets(values, cells, typed)
        return in_one_unit(values, _units(values, typed), bare_unit, leniently)
    except UnreadableCell as error:
        return ColumnNumbers(values, fault=error.fault)


def _plain(cells: Sequence[Cell]) -> Floats | None:
    """The quick way, for a column as a program would write it."""
    try:
        values = np.array(cells, float)
    except ValueError:
        return None
    dotted = (cell.strip(" +-") for cell in cells if isinstance(cell, str) and "." in cell)
    first = next(dotted, None)
    two_ways = first is not None and TWO_WAYS.fullmatch(first) and all(map(TWO_WAYS.fullmatch, dotted))
    underscored = any("_" in cell for cell in cells if isinstance(cell, str))
    return None if two_ways or underscored or not np.all(np.abs(values) <= LARGEST) else values


def _typed_numbers(cells: dict[int, Cell], leniently: bool) -> dict[int, TypedNumber]:
    """The parts of each cell that is text."""
    typed = {}
    for at, cell in cells.items():
        if not isinstance(cell, str):
            continue
        if (number := typed_number(cell)) and (not leniently or possible_marks(number.digits)):
            typed[at] = number
        elif not leniently:
            if is_error(cell):
                raise UnreadableCell(at, FaultKind.SPREADSHEET_ERROR, error_cause(cell))
            raise UnreadableCell(at, FaultKind.NOT_A_NUMBER, _not_a_number(cell))
    return typed


def _not_a_number(cell: str) -> str:
    advice = '; if the file shows another sign, save it as UTF-8 or name its encoding, such as encoding = "cp1252"'
    return f"{cell[:60]!r} is not a number{advice if has_odd_sign(cell) else ''}"


def _exclude_huge(values: Floats, cells: Sequence[Cell], leniently: bool) -> None:
    huge = np.flatnonzero(np.abs(values) > LARGEST)
    if huge.size and not leniently:
        raise UnreadableCell(int(huge[0]), FaultKind.TOO_LARGE, f"{cells[huge[0]]!r} is too large")
    values[huge] = np.nan


def _refuse_doubtful_brackets(values: Floats, cells: Sequence[Cell], typed: dict[int, TypedNumber]) -> None:
    """Accounts bracket a loss, but shops bracket a count of reviews. Only a positive number beside them tells which."""
    bracketed = next((at for at, number in typed.items() if number.is_bracketed and values[at] < 0), None)
    if bracketed is not None and not (values > 0).any():
        advice = r"write a minus sign, or read what is inside with pattern = '[^()]+' under [columns]"
        cause = f"{cells[bracketed]!r} could be negative, as in accounts, or only in brackets; {advice}"
        raise UnreadableCell(bracketed, FaultKind.SIGN, cause)


def _units(values: Floats, typed: dict[int, TypedNumber]) -> dict[int, str]:
    """Of the cells that have a value. A bare zero is left out, since it is zero in every unit."""
    units = {at: typed[at].unit if at in typed else "" for at in np.flatnonzero(~np.isnan(values)).tolist()}
    return {at: unit for at, unit in units.items() if unit or values[at]}
