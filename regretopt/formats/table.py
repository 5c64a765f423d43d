"""Tables from CSV and TSV files, workbooks and data frames."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from regretopt import limits
from regretopt.errors import InputError, listing, located
from regretopt.formats.files import read_bytes, read_text
from regretopt.problem.column import Column, cell_text
from regretopt.problem.quantities import Cell

Table = dict[str, Column]


def read_table(path: Path) -> Table:
    with located(path):
        if path.suffix.lower() == ".xlsx":
            from python_calamine import CalamineWorkbook

            sheet = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path))).get_sheet_by_index(0)
            return _table([_cell(value) for value in row] for row in sheet.to_python(skip_empty_area=False))
        separator = "\t" if path.suffix.lower() == ".tsv" else ","
        return _table(csv.reader(io.StringIO(read_text(path), newline=""), delimiter=separator))


def frame_table(frame: Any) -> Table:
    """From anything with `columns` and indexing by column, as pandas and Polars frames have."""
    columns = [[name, *(_cell(value) for value in frame[name])] for name in frame.columns]
    return _table(zip(*columns, strict=True))


def _cell(value: object) -> Cell:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, int | float | np.number):
        return "" if np.isnan(value) else float(value)
    return "" if value is None else str(value)


def _table(rows: Iterable[Sequence[Cell]]) -> Table:
    numbered = [(line, row) for line, row in enumerate(rows, 1) if any(cell != "" for cell in row)]
    if len(numbered) < 2:
        raise InputError("the table needs a header and at least one row")
    limits.at_most(len(numbered) - 1, limits.ROWS, "rows")
    header = [cell_text(name) for name in numbered[0][1]]
    if repeated := [name for name, count in Counter(header).items() if count > 1]:
        raise InputError(f"the header repeats {listing(map(repr, repeated))}")
    for line, row in numbered:
        if len(row) != len(header):
            raise InputError(f"row {line} has {len(row)} cells, and the header has {len(header)}")
    lines = np.array([line for line, _ in numbered[1:]])
    return {name: Column.of(name, (row[at] for _, row in numbered[1:]), lines) for at, name in enumerate(header)}
