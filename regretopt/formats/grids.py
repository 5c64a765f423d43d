"""The raw cells of CSV files, workbooks and data frames."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regretopt import limits
from regretopt.errors import InputError
from regretopt.formats.files import read_bytes, read_text
from regretopt.problem.quantities import Cell

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
END = "\x03"
"""Read as a last row of its own, unless a quote is still open."""
SNIFFED_LINES = 60
SHEET_SIZE = re.compile(rb'<dimension ref="[A-Z]+[0-9]+:([A-Z]{1,3})([0-9]{1,9})"')


class Grid(NamedTuple):
    """Row i is row i + 1 of the sheet, as a spreadsheet program would number it."""

    rows: list[list[Cell]]
    sheet: str | None = None
    separator: str | None = None


def text_grid(path: Path, encoding: str | None, separator: str | None) -> Grid:
    text = read_text(path, encoding).rstrip("\x1a")
    limits.at_most(text.count("\n") // 2, limits.ROWS, "rows")
    if "\0" in text:
        raise InputError(
            f"line {text.count(chr(10), 0, text.index(chr(0))) + 1} holds a NUL byte: the file is damaged, or not text"
        )
    if separator is None:
        from clevercsv import Detector

        sample = "\n".join(line[:2_000] for line in text[:200_000].lstrip().split("\n")[:SNIFFED_LINES])
        dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|"]) if sample else None
        separator = (dialect and dialect.delimiter) or ("\t" if path.suffix.lower() == ".tsv" else ",")
    reader = csv.reader(io.StringIO(f"{text}\n{END}"), delimiter=separator, skipinitialspace=True)
    rows: list[Any] = []
    line = 0
    try:
        for row in reader:
            rows.append(row)
            if reader.line_num > line + 1 and _swallowed_rows(row, separator):
                raise InputError(f"row {len(rows)}: a quote is not closed, so the rows after it became one cell")
            line = reader.line_num
    except csv.Error as error:
        raise InputError(f"row {len(rows) + 1}: {error}; is a quote not closed?") from None
    if rows.pop() != [END]:
        raise InputError(f"row {len(rows) + 1}: a quote is not closed, so the rows after it became one cell")
    return Grid(rows, None, separator)


def _swallowed_rows(row: list[str], separator: str) -> bool:
    """A stray quote that a later one closed leaves a cell with whole rows in it, and often that later quote."""
    for cell in row:
        later = cell.split("\n")[1:]
        like_rows = sum(line.count(separator) >= max(len(row) - 1, 1) for line in later[:-1])
        if (later and like_rows == len(later) - 1 > 0) or (later and cell.count('"') % 2 and separator in cell):
            return True
    return False


def workbook_grids(path: Path) -> Iterator[Grid]:
    """Each visible sheet."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    data = read_bytes(path)
    try:
        if path.suffix.lower() != ".xls":
            _refuse_oversized(zipfile.ZipFile(io.BytesIO(data)))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for sheet in workbook.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet:
                rows = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
                yield Grid([[_cell(value) for value in row] for row in rows], sheet.name)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot be read as a workbook: {error}") from None


def _refuse_oversized(archive: zipfile.ZipFile) -> None:
    limits.at_most(sum(member.file_size for member in archive.infolist()), 2 * limits.FILE_BYTES, "bytes once unpacked")
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and (size := SHEET_SIZE.search(archive.open(name).read(4_000))):
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(size[1])))
            limits.at_most(width * int(size[2]), limits.CELLS, "cells in a sheet")


def frame_grid(frame: Any) -> Grid:
    """From anything with `columns` and indexing by column, as pandas and Polars frames have."""
    limits.at_most(len(frame), limits.ROWS, "rows")
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        return Grid([[*names], [*names]])
    columns = [[name, *map(_cell, frame[key])] for name, key in zip(names, frame.columns, strict=True)]
    return Grid([list(row) for row in zip(*columns, strict=True)])


def _cell(value: object) -> Cell:
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, int | np.integer) and abs(int(value)) > 10**15:
        return str(value)  # an id, which a float would round
    if isinstance(value, int | float | np.number):
        return "" if np.isnan(value) else float(value)
    return "" if value is None or str(value) in ("<NA>", "NaT") else str(value)
