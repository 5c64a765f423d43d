"""Totals, and remarks below a table, are not options."""

import re

import numpy as np

from regretopt.io.tables.cell_numbers import read_quantities
from regretopt.io.tables.cells import is_missing, looks_numeric
from regretopt.io.tables.decimal_marks import DecimalHints
from regretopt.io.tables.grids import Rows
from regretopt.model.column import Cell, cell_text

TOTAL = re.compile(r"\s*(grand |sub-?)?(totals?|sum|summe|gesamt)\s*(\(.*\))?:?\s*", re.IGNORECASE)
AVERAGE = re.compile(r"\s*(average|mean):?\s*", re.IGNORECASE)


def drop_footers(lines: list[int], rows: Rows, width: int, noun: str = "row") -> list[str]:
    """Removes them from both lists, and says so."""
    notes = {}

    def drop(at: int, kind: str) -> None:
        line, words = lines.pop(at), next(filter(None, map(cell_text, rows.pop(at))))
        notes[line] = f"{noun} {line} ({words[:40]!r}) is a {kind}, and is left out"

    for at in reversed([at for at, row in enumerate(rows) if is_total_row(row)]):
        drop(at, "total")
    while len(rows) > 1:
        if _is_remark(lines, rows, width):
            drop(-1, "remark")
        elif _sums_up(rows):
            drop(-1, "total")
        else:
            break
    return [notes[line] for line in sorted(notes)]


def is_total_row(row: list[Cell]) -> bool:
    return _is_labelled(row, TOTAL)


def _is_labelled(row: list[Cell], label: re.Pattern[str]) -> bool:
    at = next((at for at, cell in enumerate(row) if cell != ""), 0)
    if not isinstance(first := row[at], str) or not label.fullmatch(first):
        return False
    return all(is_missing(cell) or looks_numeric(cell) for cell in row[at + 1 :])


def _is_remark(lines: list[int], rows: Rows, width: int) -> bool:
    def filled(row: list[Cell]) -> list[str]:
        return list(filter(None, map(cell_text, row)))

    if not len(cells := filled(rows[-1])) == 1 < width or looks_numeric(cells[0]):
        return False
    back = next((back for back in range(1, len(rows)) if len(filled(rows[-1 - back])) > 1), None)
    return width > 2 or (back is not None and lines[-1] - lines[-1 - back] > back)


def _sums_up(rows: Rows) -> bool:
    """A level may be called Average, and an option may lack a name, so here the arithmetic must agree too."""
    last, is_average = rows[-1], _is_labelled(rows[-1], AVERAGE)
    is_nameless = all(is_missing(cell) or looks_numeric(cell) for cell in last) and any(
        is_missing(own) and not is_missing(above) and not looks_numeric(above)
        for own, above in zip(last, rows[-2], strict=True)
    )
    if len(rows) < 3 or not (is_average or is_nameless):
        return False
    agreements = []
    for at in (at for at, cell in enumerate(last) if looks_numeric(cell)):
        column = read_quantities([row[at] for row in rows], DecimalHints())
        if not column.fault and not np.isnan(above := column.values[:-1]).all():
            expected = np.nanmean(above) if is_average else np.nansum(above)
            agreements.append(np.isclose(column.values[-1], expected, rtol=5e-3 if is_average else 1e-6))
    return bool(agreements) and all(agreements)
