"""The markup of ods sheets (OpenDocument 1.3, part 3)."""

from itertools import product
from zipfile import ZipFile

from regretopt import limits
from regretopt.io.tables.grids import Place
from regretopt.io.tables.number_formats import Measure, measure_of
from regretopt.io.tables.workbooks.markup import LAST_COLUMN, LAST_ROW, Markup, scan


def ods_markups(archive: ZipFile) -> dict[str, Markup]:
    reader = _Document()
    for name in ("styles.xml", "content.xml"):
        if name in archive.namelist():
            scan(archive.open(name), reader.start, reader.text)
    return reader.sheets


class _Document:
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
            return measure_of("0%")
        if kind == "currency":
            return measure_of(f"0[${keys.get('office:currency', '')}]")
        style = keys.get("table:style-name") or self.row_style or "".join(self.column_styles[column : column + 1])
        return measure_of(self.codes.get(self.number_styles.get(style, ""), "")) if kind == "float" else None
