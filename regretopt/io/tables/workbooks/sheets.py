"""The cells of a workbook's sheets, as a spreadsheet program shows them."""

import io
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from regretopt import limits
from regretopt.errors import InputError
from regretopt.io.files import read_bytes
from regretopt.io.tables.grids import Grid, Rows, as_cell
from regretopt.io.tables.workbooks.markup import Markup
from regretopt.io.tables.workbooks.ods import ods_markups
from regretopt.io.tables.workbooks.xls import xls_markup
from regretopt.io.tables.workbooks.xlsx import refuse_vast_sheets, xlsx_markup
from regretopt.model.column import Cell

DAMAGE = (CalamineError, BadZipFile, ExpatError, zlib.error, KeyError, ValueError, StopIteration)


def sheet_grid(path: Path, choose: Callable[[dict[str, Rows]], str], mark: str | None) -> Grid:
    """Of the sheet that `choose` picks from the visible ones. It is named only if there are several."""
    data = read_bytes(path)
    try:
        archive = ZipFile(io.BytesIO(data)) if data.startswith(b"PK") and is_zipfile(io.BytesIO(data)) else None
        if archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            limits.at_most(unpacked, 2 * limits.FILE_BYTES, "bytes once unpacked")
            refuse_vast_sheets(archive)
        ods = ods_markups(archive) if archive and "content.xml" in archive.namelist() else None
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            sheet.name: workbook.get_sheet_by_name(sheet.name, load_merged_cells=ods is None)
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        }
        values = {
            name: [list(map(_cell, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
            for name, sheet in sheets.items()
        }
        name = choose(values)
        if ods is None:
            markup = xlsx_markup(archive, name) if archive else xls_markup(data, name)
            markup.merged = sheets[name].merged_cell_ranges
        else:
            markup = ods[name]
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"cannot be read as a workbook: {error}") from None
    return _shown(values[name], markup, mark)._replace(sheet=name if len(sheets) > 1 else None)


def _cell(value: Any) -> Cell:
    if type(value) is float or type(value) is str:
        return value
    return value.value if isinstance(value, CellError) else as_cell(value)


def _shown(rows: Rows, markup: Markup, mark: str | None) -> Grid:
    def value(row: int, column: int) -> Cell:
        return rows[row][column] if row < len(rows) and column < len(rows[row]) else ""

    uncalculated = [place for place in markup.formulas if value(*place) in ("", markup.placeholder)]
    for (row, column), text in (dict.fromkeys(uncalculated, "") | markup.errors).items():
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = text
    for row, column, measure in markup.measures:
        if not isinstance(number := value(row, column), str):
            rows[row][column] = measure.written(number, mark)
    for (top, left), (bottom, _) in markup.merged:
        for below in rows[top + 1 : bottom + 1] if value(top, left) != "" else ():
            below[left] = value(top, left)
    return Grid(rows, None, None, markup.hidden_rows, markup.hidden_columns, markup.merged, uncalculated)
