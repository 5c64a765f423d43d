"""Reads a table from a file or data frame: finds its header and rows, and leaves out titles, legends and totals."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from regretopt import limits
from regretopt.arrays import Ints
from regretopt.errors import InputError, listing, located, unknown
from regretopt.io.tables.cells import Blocks, Grid, Measure, Rows, Written, as_cell, filled, frame_grid, looks_numeric
from regretopt.io.tables.column import DecimalHints, TableColumn, marks_used
from regretopt.io.tables.csv import SEPARATOR_ADVICE, SEPARATORS, text_grid
from regretopt.io.tables.layout import (
    HEADER_SEARCH,
    body_rows,
    drop_footers,
    has_options_as_columns,
    header_row,
    is_total_row,
    join_header_rows,
    legends_above,
    matches,
    ordinary_blocks,
    transposed,
)
from regretopt.io.tables.legends import LABELS, SEARCHED_ROWS, is_like_legend, take_legends
from regretopt.model.catalog import Cell, cell_text
from regretopt.model.names import fold, resolve
from regretopt.model.units import currency_of

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


@dataclass(frozen=True)
class Layout:
    """The user's settings for reading a table. A setting that is None is detected."""

    sheet: str | None = None
    header: int | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    units: int | None = None
    # Only a catalog can be a decision matrix, so by default these are not looked for.
    options: str | None = "rows"
    directions: int | None = 0
    weights: int | None = 0


@dataclass(frozen=True)
class DataTable:
    """A table's columns by name, with notes on what was left out."""

    columns: dict[str, TableColumn]
    notes: tuple[str, ...] = ()
    sheet: str | None = None
    directions: Mapping[str, str] = field(default_factory=dict)
    """Either "high" or "low", for the columns of which the table says so."""
    hidden: frozenset[str] = frozenset()
    """Columns that the workbook hides."""
    is_swapped: bool = False
    """Whether the file has its options as columns."""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).codes)

    def __getitem__(self, name: str) -> TableColumn:
        return self.columns[resolve("column", name, self.columns)]


def read_table(
    path: Path,
    expected: Collection[str] = (),
    layout: Layout = Layout(),
    is_catalog: bool = False,
    is_value: Callable[[str], bool] | None = None,
) -> DataTable:
    """Read a CSV file or workbook. The `expected` column names help to find the sheet and the header.

    A catalog leaves out the options that its sheet hides. A last row with a single cell is left out as a remark, unless
    `is_value` accepts its text.
    """
    with located(path):
        wanted = {fold(name) for name in expected}
        if path.suffix.lower() in WORKBOOKS:
            from regretopt.io.tables.workbooks import sheet_grid

            grid = sheet_grid(path, lambda sheets: _sheet(sheets, wanted, layout), layout.decimal)
        else:
            grid = text_grid(path, layout.encoding, layout.separator)
        return _table(grid, wanted, layout, path.name, is_catalog, is_value)


def as_table(source: Any, expected: Collection[str] = ()) -> DataTable | None:
    """Read a file or data frame that is not a catalog. Return None if the source is neither."""
    if isinstance(source, str | os.PathLike):
        return read_table(Path(source), expected)
    return _table(frame_grid(source), set(), Layout(header=1), "") if hasattr(source, "columns") else None


def frame_table(frame: Any, layout: Layout) -> DataTable:
    """Read a data frame as a catalog. Its column names count as row 1, and by default are the header."""
    layout = replace(layout, header=layout.header or 1, options=layout.options or "rows")
    return _table(frame_grid(frame), set(), layout, "")


def rows_table(rows: Sequence[Mapping[Any, Any]], layout: Layout) -> DataTable:
    """Read rows that map headings to values. A heading that a row lacks is an empty cell."""
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    cells = [[as_cell(row.get(heading)) for heading in headings] for row in rows]
    return _table(Grid([[*map(str, headings)], *cells]), set(), replace(layout, header=1), "")


def _sheet(sheets: dict[str, Rows], wanted: set[str], layout: Layout) -> str:
    """Choose the sheet: the stated one, or the one with most of the wanted names, or the longest."""
    if layout.sheet is not None or not sheets:
        if layout.sheet not in sheets:
            raise unknown("sheet", layout.sheet or "", sheets)
        return layout.sheet
    fits = {name: _best_match(rows, wanted) for name, rows in sheets.items()}
    if layout.options != "rows" and max(fits.values()) < min(2, len(wanted)):
        fits = {
            name: max(fits[name], _best_match(transposed(rows[:HEADER_SEARCH]), wanted))
            for name, rows in sheets.items()
        }
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and max(fits.values()):
        raise InputError(f"the sheets {listing(best)} all have these columns; name one with sheet = ...")
    return max(best, key=lambda name: len(sheets[name]))


def _best_match(rows: Rows, wanted: set[str]) -> int:
    """Return the most wanted names that any row near the top holds."""
    return max((matches(row, wanted) for row in rows[:HEADER_SEARCH]), default=0)


def _table(
    grid: Grid,
    wanted: set[str],
    layout: Layout,
    source: str,
    is_catalog: bool = False,
    is_value: Callable[[str], bool] | None = None,
) -> DataTable:
    stated = {kind: getattr(layout, kind) for kind in LABELS}
    searched = max(4 * HEADER_SEARCH, layout.header or 0, *filter(None, stated.values())) + SEARCHED_ROWS
    grid = grid.unpacked(but=[start for start in grid.blocks if start > searched])
    top = (
        header_row(grid.rows, wanted if layout.options == "rows" else set())
        if layout.header is None
        else layout.header - 1
    )
    is_swapped = layout.options == "columns" or (
        layout.options is None and has_options_as_columns(grid.rows[top:], wanted, _best_match(grid.rows, wanted))
    )
    if layout.header is None and layout.options is None and not is_swapped:
        top = header_row(grid.rows, wanted)
    notes = list(grid.notes)
    if not is_swapped and (layout.header is None or not source):
        top, joined = join_header_rows(grid.rows, top, wanted)
        notes += joined
    grid = grid.unpacked(but=[] if is_swapped else ordinary_blocks(grid, top))
    _spread_merged(grid, top)
    noun = "column" if is_swapped else "row"
    if is_swapped:
        grid, top = _transposed_grid(grid, top, wanted)
        source, notes = (
            source and f"{source} (rows and columns swapped)",
            [*notes, "the options are the table's columns"],
        )
    header = _header(grid, top, noun)
    lines, rows = body_rows(grid.rows, top, len(header))
    notes += _uncalculated(grid, header, top, wanted, grid.hidden_rows if is_catalog else ())
    above = legends_above(grid.rows, top, len(header))
    lines, rows = [*above, *lines], [*above.values(), *rows]
    is_catalog_file = bool(source) and None in (layout.options, layout.directions, layout.weights)  # a catalog's file
    legends = take_legends(lines, rows, stated, noun, is_catalog_file)
    while lines and lines[0] in above:
        del lines[0], rows[0]
    notes += legends.notes
    if source:
        notes += drop_footers(lines, rows, grid.blocks, len(filled(header)), noun, is_value)
    if hidden_lines := [line for line in lines if line - 1 in grid.hidden_rows]:
        fate = "so left out" if is_catalog else "but read like the rest"
        notes.append(f"hidden in the sheet, {fate}: {noun}{'s' * (len(hidden_lines) > 1)} {listing(hidden_lines)}")
    if hidden_lines and is_catalog:
        visible = [at for at, line in enumerate(lines) if line - 1 not in grid.hidden_rows]
        if not visible:
            raise InputError(f"every option's {noun} is hidden in the sheet; unhide some, or clear the filter")
        lines, rows = [lines[at] for at in visible], [rows[at] for at in visible]
        notes += drop_footers(lines, rows, {}, len(filled(header)), noun)  # a subtotal sums only what is visible
    if not rows:
        raise InputError("the table needs a header and at least one row")
    row_numbers, by_column = _by_column(lines, rows, grid.blocks)
    limits.at_most(len(row_numbers), limits.ROWS, "rows")
    columns: dict[int, TableColumn] = {}
    decimal_hints = DecimalHints(
        layout.decimal, grid.separator == "," or not source, lambda: marks_used(map(_typed, columns.values()))
    )
    for at, (name, cells) in enumerate(zip(header, by_column, strict=True)):
        if name or any(map(cell_text, cells)):
            column = TableColumn.of(name or f"column {at + 1}", cells, row_numbers, decimal_hints, source)
            columns[at] = _in_unit(column, legends.units[at]) if at in legends.units else column
    if not columns:
        raise InputError("the table is empty")
    hidden = [column.name for at, column in columns.items() if at in grid.hidden_columns]
    if hidden:
        notes.append(
            f"hidden in the sheet, but read like the rest: {'row' if is_swapped else 'column'} {listing(hidden)}"
        )
    directions = {columns[at].name: sense for at, sense in legends.directions.items() if at in columns}
    named = {column.name: column for column in columns.values()}
    return DataTable(named, tuple(notes), grid.sheet, directions, frozenset(hidden), is_swapped)


def _by_column(lines: list[int], rows: Rows, blocks: Blocks) -> tuple[Ints, Iterator[Sequence[Cell] | np.ndarray]]:
    """Merge the rows with the blocks. Return all the row numbers, and each column's cells."""
    if not blocks:
        return np.array(lines), ([row[at] for row in rows] for at in range(len(rows[0])))
    parts, like = dict(blocks), next(iter(blocks.values()))
    for _, run in groupby(range(len(rows)), lambda at: lines[at] - at):
        own = list(run)
        parts[lines[own[0]] - 1] = [np.array([rows[i][at] for i in own], each.dtype) for at, each in enumerate(like)]
    starts = sorted(parts)
    numbers = np.concatenate([start + 1 + np.arange(len(parts[start][0])) for start in starts])
    return numbers, (np.concatenate([parts[start][at] for start in starts]) for at in range(len(like)))


def _header(grid: Grid, top: int, noun: str) -> list[str]:
    header = [cell_text(cell) for cell in (grid.rows[top] if top < len(grid.rows) else [])]
    limits.at_most(len(filled(header)), limits.COLUMNS, "columns")
    if repeated := [name for name, count in Counter(filter(None, header)).items() if count > 1]:
        raise InputError(f"{noun} {top + 1}: the header repeats {listing(map(repr, repeated))}")
    if grid.separator and len(header) == 1 and set(header[0]) & set(SEPARATORS) - {grid.separator}:
        raise InputError(f"row {top + 1}: the header is one cell, so the separator is another; {SEPARATOR_ADVICE}")
    return header


def _spread_merged(grid: Grid, top: int) -> None:
    """Copy a merged cell's value into each named column that it spans, unless it is alone in its row."""
    for (first, left), (last, right) in grid.merged:
        for row in grid.rows[first : last + 1] if first > top else ():
            if len(filled(row)) > 1:
                for at in range(left + 1, min(right + 1, len(row))):
                    row[at] = row[left] if grid.rows[top][at] != "" else ""


def _transposed_grid(grid: Grid, top: int, wanted: set[str]) -> tuple[Grid, int]:
    """Transpose the grid without its titles and remarks. Return it with the index of its header."""
    kept = [at for at in range(top, len(grid.rows)) if len(filled(grid.rows[at])) > 1]
    kept = [at for at in kept if at == top or grid.rows[at] != grid.rows[top]]
    rows, place = transposed([grid.rows[at] for at in kept]), {old: new for new, old in enumerate(kept)}
    if not rows:
        raise InputError("the table is empty")
    starts = [at for at, row in enumerate(rows[:HEADER_SEARCH]) if filled(row) and not is_like_legend(row)]
    left = max(starts, key=lambda at: matches(rows[at], wanted), default=0)
    rows[left][0] = cell_text(rows[left][0]) or "name"
    hidden = {place[row] for row in grid.hidden_rows if row in place}
    uncalculated = [(column, place[row]) for row, column in grid.uncalculated if row in place]
    return Grid(rows, grid.sheet, grid.separator, grid.hidden_columns, hidden, (), uncalculated), left


def _uncalculated(grid: Grid, header: list[str], top: int, wanted: set[str], left_out: Collection[int]) -> list[str]:
    """Return notes on formulas with no stored value. In a wanted column, one is an error."""
    notes = {}
    for row, at in grid.uncalculated:
        is_total = row < len(grid.rows) and is_total_row(grid.rows[row])
        if row > top and at < len(header) and at not in notes and not is_total and row not in left_out:
            notes[at] = (
                f"column {header[at] or at + 1}, row {row + 1}: the formula has no stored value; "
                "open the workbook in a spreadsheet program, recalculate it and save it"
            )
            if not wanted or fold(header[at]) in wanted:
                raise InputError(notes[at])
    return list(notes.values())


def _typed(column: TableColumn) -> Iterator[Cell]:
    """Return the cells that were not made from a number format."""
    return (cell for cell in column.cells if not isinstance(cell, Written))


def _in_unit(column: TableColumn, unit: str) -> TableColumn:
    """Give bare numbers the unit as if it were typed in each cell, so that they convert like any others."""
    measure = Measure(after=unit)
    if not looks_numeric(measure.around("1")) or looks_numeric(unit):
        return replace(column, unit=unit)

    def measured(cell: Cell) -> Cell:
        if not isinstance(cell, str):
            return measure.written(cell, column.decimal_hints.decimal)
        text = measure.around(cell_text(cell))
        return text if cell_text(cell)[-1:].isdigit() and looks_numeric(text) and not currency_of(cell[:1]) else cell

    return replace(column, cells=list(map(measured, column.cells)))
