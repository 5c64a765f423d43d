"""The markup of an xlsx sheet (ECMA-376 part 1, chapter 18)."""

import io
import posixpath
import re
from functools import lru_cache
from zipfile import ZipFile

from regretopt import limits
from regretopt.io.tables.number_formats import Measure, measure_of
from regretopt.io.tables.workbooks.markup import LAST_COLUMN, Markup, scan

SHEET_SIZE = re.compile(rb'<dimension ref="[A-Z]+[0-9]+:([A-Z]{1,3})([0-9]{1,9})"')
BUILT_IN = {"9": "0%", "10": "0.00%"}
"""The built-in currency formats follow the reader's locale, so they name no currency."""
TRUE = ("1", "true")
HIDDEN_OR_FORMULA = re.compile(rb"""hidden=["'][1t]|(?:ht|width)=["']0|[<:]f[ >/]""")


def refuse_vast_sheets(archive: ZipFile) -> None:
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and (size := SHEET_SIZE.search(archive.open(name).read(4_000))):
            limits.at_most(_column_number(size[1].decode()) * int(size[2]), limits.CELLS, "cells in a sheet")


def xlsx_markup(archive: ZipFile, sheet: str) -> Markup:
    book = _elements(archive, "xl/workbook.xml")
    own = next(keys for tag, keys in book if tag == "sheet" and keys["name"] == sheet)
    relation = next(value for key, value in own.items() if key.endswith(":id"))
    targets = {keys.get("Id"): keys.get("Target", "") for _, keys in _elements(archive, "xl/_rels/workbook.xml.rels")}
    xml = archive.read(posixpath.normpath(posixpath.join("/xl", targets[relation])).lstrip("/"))
    reader = _Sheet(_measures(archive))
    if any(keys.get("fullCalcOnLoad") in TRUE for _, keys in book):
        reader.markup.placeholder = 0
    if reader.measures or HIDDEN_OR_FORMULA.search(xml):
        scan(io.BytesIO(xml), reader.start)
    return reader.markup


def _elements(archive: ZipFile, name: str) -> list[tuple[str, dict[str, str]]]:
    found: list[tuple[str, dict[str, str]]] = []
    if name in archive.namelist():
        scan(archive.open(name), lambda tag, keys: found.append((tag, keys)))
    return found


def _measures(archive: ZipFile) -> dict[str, Measure]:
    """By the number of a cell's style."""
    codes, formats, section = dict(BUILT_IN), [], ""
    for tag, keys in _elements(archive, "xl/styles.xml"):
        if tag in ("numFmts", "cellXfs", "cellStyleXfs", "dxfs"):
            section = tag
        elif (section, tag) == ("numFmts", "numFmt"):
            codes[keys["numFmtId"]] = keys["formatCode"]
        elif (section, tag) == ("cellXfs", "xf"):
            formats.append(keys.get("numFmtId", "0"))
    return {str(at): measure for at, own in enumerate(formats) if (measure := measure_of(codes.get(own, "")))}


@lru_cache(maxsize=LAST_COLUMN)
def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _is_hidden(keys: dict[str, str], size: str) -> bool:
    return keys.get("hidden") in TRUE or float(keys.get(size, 1)) == 0


class _Sheet:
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
