"""Finds the table in a grid of cells: its header, its rows, and nothing that is only decoration."""

import os
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from regretopt import limits
from regretopt.errors import InputError, listing, located, unknown
from regretopt.formats.footers import drop_footers
from regretopt.formats.grids import WORKBOOKS, Grid, frame_grid, text_grid, workbook_grids
from regretopt.problem.column import Column, cell_text
from regretopt.problem.names import fold, resolve
from regretopt.problem.quantities import Cell, Habits, looks_numeric, marks_used

HEADER_SEARCH = 50


@dataclass(frozen=True)
class Layout:
    """Settings for a file that does not speak for itself."""

    sheet: str | None = None
    header: int | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]
    notes: tuple[str, ...] = ()
    sheet: str | None = None

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).codes)

    def __getitem__(self, name: str) -> Column:
        return self.columns[resolve("column", name, self.columns)]


def read_table(path: Path, expected: Collection[str] = (), layout: Layout = Layout()) -> Table:
    """`expected` names help to find the sheet and the header."""
    with located(path):
        wanted = {fold(name) for name in expected}
        if path.suffix.lower() not in WORKBOOKS:
            return _table(text_grid(path, layout.encoding, layout.separator), wanted, layout, path.name)
        grids = {grid.sheet or "": grid for grid in workbook_grids(path)}
        if layout.sheet is not None or not grids:
            if layout.sheet not in grids:
                raise unknown("sheet", layout.sheet or "", grids)
            return _table(grids[layout.sheet], wanted, layout, path.name)
        fits = {
            name: max((_matches(row, wanted) for row in grid.rows[:HEADER_SEARCH]), default=0)
            for name, grid in grids.items()
        }
        best = [name for name, fit in fits.items() if fit == max(fits.values())]
        if len(best) > 1 and max(fits.values()):
            raise InputError(f"the sheets {listing(best)} all have these columns; name one with sheet = ...")
        table = _table(max(map(grids.__getitem__, best), key=lambda grid: len(grid.rows)), wanted, layout, path.name)
        return table if len(grids) > 1 else replace(table, sheet=None)


def as_table(source: Any, expected: Collection[str] = ()) -> Table | None:
    """From a file or a data frame. None for anything else."""
    if isinstance(source, str | os.PathLike):
        return read_table(Path(source), expected)
    return frame_table(source) if hasattr(source, "columns") else None


def frame_table(frame: Any) -> Table:
    return _table(frame_grid(frame), set(), Layout(header=1), "")


def _filled(row: list[Cell]) -> list[Cell]:
    return [cell for cell in row if cell_text(cell)]


def _matches(row: list[Cell], wanted: set[str]) -> int:
    return len(wanted.intersection(map(fold, row)))


def _header_row(rows: list[list[Cell]], wanted: set[str]) -> int:
    """The row with most of the expected names; without any, the first that spans the table and is not data."""
    opening = [(at, cells) for at, row in enumerate(rows[: 4 * HEADER_SEARCH]) if (cells := _filled(row))][
        :HEADER_SEARCH
    ]
    if not opening:
        raise InputError("the table is empty")
    width = max(len(cells) for _, cells in opening)
    at, cells = max(opening, key=lambda entry: (_matches(entry[1], wanted), len(entry[1]) >= width - 1))
    if _matches(cells, wanted) >= min(2, len(wanted)) > 0 and 2 * len(cells) > width - 1:
        return at
    wide = [(at, cells) for at, cells in opening if 2 * len(cells) > width]
    usual = Counter(len(cells) for _, cells in reversed(wide)).most_common(1)[0][0]
    first_data = next((at for at, cells in wide[1:] if len(cells) >= usual and any(map(looks_numeric, cells))), None)
    above = [(at, cells) for at, cells in wide if first_data is None or at < first_data]
    # R and pandas leave the heading of their row names empty.
    return max(above, key=lambda entry: min(len(entry[1]) + (rows[entry[0]][0] == ""), width))[0]


def _table(grid: Grid, wanted: set[str], layout: Layout, source: str) -> Table:
    top = _header_row(grid.rows, wanted) if layout.header is None else layout.header - 1
    header = [cell_text(cell) for cell in (grid.rows[top] if top < len(grid.rows) else [])]
    limits.at_most(len(_filled(list(header))), limits.COLUMNS, "columns")
    if repeated := [name for name, count in Counter(filter(None, header)).items() if count > 1]:
        raise InputError(f"row {top + 1}: the header repeats {listing(map(repr, repeated))}")
    lines, rows = _body(grid.rows, top, len(header))
    notes = drop_footers(lines, rows, len(_filled(list(header)))) if source else []
    limits.at_most(len(rows), limits.ROWS, "rows")
    if not rows:
        raise InputError("the table needs a header and at least one row")
    columns: dict[str, Column] = {}
    habits = Habits(
        layout.decimal, grid.separator == "," or not source, lambda: marks_used(c.cells for c in columns.values())
    )
    for at, (name, cells) in enumerate(zip(header, zip(*rows, strict=True), strict=True)):
        if name or any(map(cell_text, cells)):
            name = name or f"column {at + 1}"
            columns[name] = Column.of(name, cells, np.array(lines), habits, source)
    if not columns:
        raise InputError("the table is empty")
    return Table(columns, tuple(notes), grid.sheet)


def _body(grid: list[list[Cell]], top: int, width: int) -> tuple[list[int], list[list[Cell]]]:
    """Row numbers and rows, without empty ones and copies of the header."""
    header, rows = grid[top] if top < len(grid) else [], grid[top + 1 :]
    keep = [row != header and any(map(_is_filled, row)) for row in rows]
    lines = list(compress(range(top + 2, len(grid) + 1), keep))
    rows = list(compress(rows, keep))
    for line, row in zip(lines, rows, strict=True):
        if len(row) != width:
            if _filled(row[width:]):
                raise InputError(f"row {line} has more cells than the header; is a separator in a cell not quoted?")
            row[:] = (row + [""] * width)[:width]
    return lines, rows


def _is_filled(cell: Cell) -> bool:
    return cell != "" and not (isinstance(cell, str) and cell.isspace())
