"""The raw cells of a table, and those of a data frame."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from regretopt import limits
from regretopt.model.column import Cell, cell_text

Rows = list[list[Cell]]
Place = tuple[int, int]
"""A row and a column, from 0."""


class Grid(NamedTuple):
    """Row i is row i + 1 of the sheet, as a spreadsheet program would number it."""

    rows: Rows
    sheet: str | None = None
    separator: str | None = None
    hidden_rows: Collection[int] = ()
    hidden_columns: Collection[int] = ()
    merged: Sequence[tuple[Place, Place]] = ()
    uncalculated: Sequence[Place] = ()
    """Formulas whose value the file does not hold."""


def filled(row: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in row if cell_text(cell)]


def frame_grid(frame: Any) -> Grid:
    """From anything with `columns` and indexing by column, as pandas and Polars frames have."""
    limits.at_most(len(frame), limits.ROWS, "rows")
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        return Grid([[*names], [*names]])
    columns = [[name, *map(as_cell, frame[key])] for name, key in zip(names, frame.columns, strict=True)]
    return Grid([list(row) for row in zip(*columns, strict=True)])


def as_cell(value: object) -> Cell:
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, int | np.integer) and abs(int(value)) > 10**15:
        return str(value)  # an id, which a float would round
    if isinstance(value, int | float | np.number):
        return "" if np.isnan(value) else float(value)
    return "" if value is None or str(value) in ("<NA>", "NaT") else str(value)
