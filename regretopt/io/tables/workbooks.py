"""Reads the cells of xlsx, xls and ods workbooks as a spreadsheet program shows them.

Calamine reads the values. It does not report number formats, hidden rows or formulas, so those are read here.
"""

import io
import posixpath
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile, is_zipfile

import xlrd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from regretopt import limits
from regretopt.errors import InputError
from regretopt.io.files import read_bytes
from regretopt.io.tables.cells import Grid, Measure, Place, Rows, as_cell, looks_numeric
from regretopt.model.catalog import Cell
from regretopt.model.units import currency_of

LAST_ROW, LAST_COLUMN = 1_048_576, 16_384

LOCAL_CURRENCY = (5, 6, 7, 8, 42, 44)
"""Built-in formats, which xlrd spells with a dollar sign where the file does not spell them."""

SHEET_SIZE = re.compile(rb'<dimension ref="[A-Z]+[0-9]+:([A-Z]{1,3})([0-9]{1,9})"')
BUILT_IN = {"9": "0%", "10": "0.00%"}
"""The built-in currency formats follow the reader's locale, so they name no currency."""
TRUE = ("1", "true")
HIDDEN_OR_FORMULA = re.compile(rb"""hidden=["'][1t]|(?:ht|width)=["']0|[<:]f[ >/]""")

DAMAGED_FILE_ERRORS = (CalamineError, BadZipFile, ExpatError, zlib.error, KeyError, ValueError, StopIteration)

# A format code's parts (ECMA-376 part 1, 18.8.31): quoted or escaped text, a currency, a colour or test, padding.
FORMAT_PART = re.compile(r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<money>[^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].'
                         r"|(?P<digits>(?i:general)|[0#?][0#?.,/]*(?:[eE][-+]0+)?)|(?P<plain>.)")  # fmt: skip


@dataclass
class Markup:
    """What a sheet says beyond its values: units in number formats, errors, and hidden or merged cells."""

    measures: list[tuple[int, int, Measure]] = field(default_factory=list)
    errors: dict[Place, str] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    formulas: list[Place] = field(default_factory=list)
    """The formulas that may never have been calculated."""
    placeholder: float | None = None
    """What the writing program stored for a formula that it did not calculate."""


def sheet_grid(path: Path, choose: Callable[[dict[str, Rows]], str], mark: str | None) -> Grid:
    """Read the sheet that `choose` picks from the visible ones. The grid names it only if there are several."""
    data = read_bytes(path)
    try:
        archive = ZipFile(io.BytesIO(data)) if data.startswith(b"PK") and is_zipfile(io.BytesIO(data)) else None
        if archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            limits.at_most(unpacked, 2 * limits.FILE_BYTES, "bytes once unpacked")
            _refuse_huge_sheets(archive)
        ods = _ods_markups(archive) if archive and "content.xml" in archive.namelist() else None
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
            markup = _xlsx_markup(archive, name) if archive else _xls_markup(data, name)
            markup.merged = sheets[name].merged_cell_ranges
        else:
            markup = ods[name]
    except InputError:
        raise
    except DAMAGED_FILE_ERRORS as error:
        raise InputError(f"cannot be read as a workbook: {error}") from None
    return _apply_markup(values[name], markup, mark)._replace(sheet=name if len(sheets) > 1 else None)


def _cell(value: Any) -> Cell:
    if type(value) is float or type(value) is str:
        return value
    return value.value if isinstance(value, CellError) else as_cell(value)


def _apply_markup(rows: Rows, markup: Markup, mark: str | None) -> Grid:
    """Apply the markup to the values: blank uncalculated formulas, add units, and fill merged cells downwards."""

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


def _scan(
    xml: IO[bytes], start: Callable[[str, dict[str, str]], None], text: Callable[[str], None] | None = None
) -> None:
    """Call `start` for each XML element, without its prefix. It streams, since a sheet may have millions."""

    def refuse(*_: object) -> None:
        raise InputError("cannot be read as a workbook: it declares a document type")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler = lambda name, attributes: start(name.rpartition(":")[2], attributes)
    if text:
        parser.CharacterDataHandler = text
        parser.EndElementHandler = lambda _: start("", {})  # what follows is no longer that element's text
    parser.ParseFile(xml)


def _ods_markups(archive: ZipFile) -> dict[str, Markup]:
    reader = _OdsReader()
    for name in ("styles.xml", "content.xml"):
        if name in archive.namelist():
            _scan(archive.open(name), reader.start, reader.text)
    return reader.sheets


class _OdsReader:
    """Collects the markup of each sheet from the XML of an ods file."""

    def __init__(self) -> None:
        self.sheets: dict[str, Markup] = {}
        self.markup = Markup()
        self.codes: dict[str, str] = {}
        """Each number style as a format code."""
        self.number_styles: dict[str, str] = {}
        self.column_styles: list[str] = []
        self.tag = self.number_style = self.row_style = ""
        self.rows, self.column = range(0), 0
        self.failed: list[Place] = []

    def start(self, tag: str, keys: dict[str, str]) -> None:
        self.tag = tag
        if tag in ("table-cell", "covered-table-cell"):
            self._cell(keys)
        elif tag == "table-row":
            end = min(self.rows.stop + int(keys.get("table:number-rows-repeated", 1)), LAST_ROW)
            self.rows, self.column = range(self.rows.stop, end), 0
            self.row_style = keys.get("table:default-cell-style-name", "")
            if keys.get("table:visibility", "visible") != "visible":
                self.markup.hidden_rows.update(self.rows)
        elif tag == "table-column":
            first = len(self.column_styles)
            count = min(int(keys.get("table:number-columns-repeated", 1)), LAST_COLUMN - first)
            self.column_styles += [keys.get("table:default-cell-style-name", "")] * count
            if keys.get("table:visibility", "visible") != "visible":
                self.markup.hidden_columns.update(range(first, first + count))
        elif tag == "table":
            self.markup = self.sheets[keys.get("table:name", "")] = Markup()
            self.rows, self.column_styles, self.number_style = range(0), [], ""
        elif tag == "style":
            inherited = self.number_styles.get(keys.get("style:parent-style-name", ""), "")
            self.number_styles[keys.get("style:name", "")] = keys.get("style:data-style-name", inherited)
        elif tag.endswith("-style"):
            self.number_style = keys.get("style:name", "") if tag == "number-style" else ""
            self.codes[self.number_style] = ""
        elif tag == "number" and self.number_style:
            self.codes[self.number_style] += "0," if "number:display-factor" in keys else "0"
        elif tag == "map" and self.number_style and keys.get("style:condition") not in ("value()>=0", "value()>0"):
            self.codes[self.number_style] += "[>]"

    def text(self, text: str) -> None:
        if self.tag == "text" and self.number_style and text.strip():
            self.codes[self.number_style] += "".join(f"\\{character}" for character in text)
        elif self.tag == "p" and self.failed and text.strip():
            self.markup.errors |= dict.fromkeys(self.failed, text if text.startswith("#") else "#VALUE!")
            self.failed = []

    def _cell(self, keys: dict[str, str]) -> None:
        first = self.column
        self.column = min(first + int(keys.get("table:number-columns-repeated", 1)), LAST_COLUMN)
        kind, self.failed = keys.get("office:value-type"), []
        spans = int(keys.get("table:number-rows-spanned", 1)), int(keys.get("table:number-columns-spanned", 1))
        if spans != (1, 1):
            top = self.rows.start
            self.markup.merged.append(((top, first), (top + spans[0] - 1, first + spans[1] - 1)))
        if kind is None and "table:formula" not in keys:
            return
        limits.at_most(self.rows.stop * self.column, limits.CELLS, "cells in a sheet")
        places = product(self.rows, range(first, self.column))
        if keys.get("calcext:value-type") == "error":
            self.failed = list(places)
        elif kind is None and "calcext:value-type" not in keys:
            self.markup.formulas += places
        elif measure := self._measure(kind, keys, first):
            self.markup.measures += [(row, column, measure) for row, column in places]

    def _measure(self, kind: str | None, keys: dict[str, str], column: int) -> Measure | None:
        if kind == "percentage":
            return _measure_of("0%")
        if kind == "currency":
            return _measure_of(f"0[${keys.get('office:currency', '')}]")
        style = keys.get("table:style-name") or self.row_style or "".join(self.column_styles[column : column + 1])
        return _measure_of(self.codes.get(self.number_styles.get(style, ""), "")) if kind == "float" else None


def _xls_markup(data: bytes, name: str) -> Markup:
    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, on_demand=True, logfile=io.StringIO())
        sheet = book.sheet_by_name(name)
    except Exception as error:  # xlrd raises many kinds of error on a damaged file
        raise InputError(f"cannot be read as a workbook: {error}; save it as xlsx") from None
    spelt = {own.format_key for own in book.format_list}
    codes = {key: own.format_str for key, own in book.format_map.items() if key in spelt or key not in LOCAL_CURRENCY}
    measures = [_measure_of(codes.get(style.format_key) or "") for style in book.xf_list]
    return Markup(
        [
            (row, column, measure)
            for row in range(sheet.nrows if any(measures) else 0)
            for column in range(sheet.row_len(row))
            if (measure := measures[sheet.cell_xf_index(row, column)])
        ],
        hidden_rows={row for row, info in sheet.rowinfo_map.items() if info.hidden},
        hidden_columns={column for column, info in sheet.colinfo_map.items() if info.hidden},
    )


def _refuse_huge_sheets(archive: ZipFile) -> None:
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and (size := SHEET_SIZE.search(archive.open(name).read(4_000))):
            limits.at_most(_column_number(size[1].decode()) * int(size[2]), limits.CELLS, "cells in a sheet")


def _xlsx_markup(archive: ZipFile, sheet: str) -> Markup:
    book = _elements(archive, "xl/workbook.xml")
    own = next(keys for tag, keys in book if tag == "sheet" and keys["name"] == sheet)
    relation = next(value for key, value in own.items() if key.endswith(":id"))
    targets = {keys.get("Id"): keys.get("Target", "") for _, keys in _elements(archive, "xl/_rels/workbook.xml.rels")}
    xml = archive.read(posixpath.normpath(posixpath.join("/xl", targets[relation])).lstrip("/"))
    reader = _XlsxReader(_measures(archive))
    if any(keys.get("fullCalcOnLoad") in TRUE for _, keys in book):
        reader.markup.placeholder = 0
    if reader.measures or HIDDEN_OR_FORMULA.search(xml):
        _scan(io.BytesIO(xml), reader.start)
    return reader.markup


def _elements(archive: ZipFile, name: str) -> list[tuple[str, dict[str, str]]]:
    found: list[tuple[str, dict[str, str]]] = []
    if name in archive.namelist():
        _scan(archive.open(name), lambda tag, keys: found.append((tag, keys)))
    return found


def _measures(archive: ZipFile) -> dict[str, Measure]:
    """Return the unit that each cell style shows, by the style's number."""
    codes, formats, section = dict(BUILT_IN), [], ""
    for tag, keys in _elements(archive, "xl/styles.xml"):
        if tag in ("numFmts", "cellXfs", "cellStyleXfs", "dxfs"):
            section = tag
        elif (section, tag) == ("numFmts", "numFmt"):
            codes[keys["numFmtId"]] = keys["formatCode"]
        elif (section, tag) == ("cellXfs", "xf"):
            formats.append(keys.get("numFmtId", "0"))
    return {str(at): measure for at, own in enumerate(formats) if (measure := _measure_of(codes.get(own, "")))}


@lru_cache(maxsize=LAST_COLUMN)
def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _is_hidden(keys: dict[str, str], size: str) -> bool:
    return keys.get("hidden") in TRUE or float(keys.get(size, 1)) == 0


class _XlsxReader:
    """Collects the markup from the XML of one xlsx sheet."""

    def __init__(self, measures: dict[str, Measure]) -> None:
        self.measures, self.markup = measures, Markup()
        self.row = self.column = -1
        self.is_text = False

    def start(self, tag: str, keys: dict[str, str]) -> None:
        if tag == "c":
            self.column = _column_number(keys["r"].rstrip("0123456789")) - 1 if "r" in keys else self.column + 1
            self.is_text = keys.get("t") == "str"
            if measure := self.measures.get(keys.get("s", "0")):
                self.markup.measures.append((self.row, self.column, measure))
        elif tag == "f" and self.row >= 0 and not self.is_text:
            self.markup.formulas.append((self.row, self.column))
        elif tag == "row":
            self.row, self.column = int(keys.get("r", self.row + 2)) - 1, -1
            if _is_hidden(keys, "ht"):
                self.markup.hidden_rows.add(self.row)
        elif tag == "col" and _is_hidden(keys, "width"):
            self.markup.hidden_columns.update(range(int(keys["min"]) - 1, min(int(keys["max"]), LAST_COLUMN)))
        elif tag == "extLst":  # its formulas belong to no cell
            self.is_text = True


@lru_cache(maxsize=1024)
def _measure_of(code: str) -> Measure | None:
    """Return the unit that a format code shows for a positive number, or None if it has no fixed one."""
    sides, side, factor, is_scaled = ["", ""], 0, 1, False
    for part in FORMAT_PART.finditer(code):
        if part["plain"] == ";":
            break
        if part["digits"]:
            side, is_scaled = 1, part["digits"].endswith(",")
        factor *= 100 if part["plain"] == "%" else 1
        sides[side] += part["quoted"] or part["escaped"] or part["money"] or part["plain"] or ""
    before, after = (text.strip(" \u00a0+-(),.") for text in sides)
    if is_scaled or re.search(r"\[[<>=]", code):  # 12000 is shown as 12k, but stored whole
        before, after = (text if currency_of(text) and " " not in text else "" for text in (before, after))
    for measure in (Measure(before, after, factor), Measure("", "%", factor) if factor > 1 else Measure()):
        if side and (measure.before or measure.after) and looks_numeric(measure.around("1")):
            return measure
    return None
