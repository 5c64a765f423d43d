"""Finds the header in a grid of cells, and the rows under it."""

from collections import Counter
from itertools import compress

from regretopt.errors import InputError
from regretopt.io.tables.cells import looks_numeric
from regretopt.io.tables.grids import Rows, filled
from regretopt.io.tables.legend_words import is_like_legend
from regretopt.model.column import Cell
from regretopt.model.names import fold

HEADER_SEARCH = 50


def matches(row: list[Cell], wanted: set[str]) -> int:
    return len(wanted.intersection(map(fold, row)))


def header_row(rows: Rows, wanted: set[str]) -> int:
    """The row with most of the expected names; without any, the first that spans the table and is not data."""
    opening = [(at, cells) for at, row in enumerate(rows[: 4 * HEADER_SEARCH]) if (cells := filled(row))][
        :HEADER_SEARCH
    ]
    if not opening:
        raise InputError("the table is empty")
    width = max(len(cells) for _, cells in opening)
    at, cells = max(opening, key=lambda entry: (matches(entry[1], wanted), len(entry[1]) >= width - 1))
    if matches(cells, wanted) >= min(2, len(wanted)) > 0 and 2 * len(cells) > width - 1:
        return at
    wide = [(at, cells) for at, cells in opening if 2 * len(cells) > width]
    plain = next((place for place, (at, _) in enumerate(wide) if not is_like_legend(rows[at])), 0)
    if not any(map(looks_numeric, wide[plain][1])):  # the header, under its legends
        wide = wide[plain:]
    usual = Counter(len(cells) for _, cells in reversed(wide)).most_common(1)[0][0]
    first_data = next((at for at, cells in wide[1:] if len(cells) >= usual and any(map(looks_numeric, cells))), None)
    above = [(at, cells) for at, cells in wide if first_data is None or at < first_data]
    # R and pandas leave the heading of their row names empty.
    return max(above, key=lambda entry: min(len(entry[1]) + (rows[entry[0]][0] == ""), width))[0]


def legends_above(rows: Rows, top: int, width: int) -> dict[int, list[Cell]]:
    """By their row numbers."""
    return {at + 1: (row + [""] * width)[:width] for at, row in enumerate(rows[:top]) if is_like_legend(row)}


def body_rows(grid: Rows, top: int, width: int) -> tuple[list[int], Rows]:
    """Row numbers and rows, without empty ones and copies of the header."""
    header, rows = grid[top] if top < len(grid) else [], grid[top + 1 :]
    keep = [row != header and any(map(_is_filled, row)) for row in rows]
    lines = list(compress(range(top + 2, len(grid) + 1), keep))
    rows = list(compress(rows, keep))
    for line, row in zip(lines, rows, strict=True):
        if len(row) != width:
            if filled(row[width:]):
                raise InputError(f"row {line} has more cells than the header; is a separator in a cell not quoted?")
            row[:] = (row + [""] * width)[:width]
    return lines, rows


def _is_filled(cell: Cell) -> bool:
    return cell != "" and not (isinstance(cell, str) and cell.isspace())
