"""The markup of an xls sheet."""

import io

import xlrd

from regretopt.errors import InputError
from regretopt.io.tables.number_formats import measure_of
from regretopt.io.tables.workbooks.markup import Markup

LOCAL_CURRENCY = (5, 6, 7, 8, 42, 44)
"""Built-in formats, which xlrd spells with a dollar sign where the file does not spell them."""


def xls_markup(data: bytes, name: str) -> Markup:
    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, on_demand=True, logfile=io.StringIO())
        sheet = book.sheet_by_name(name)
    except Exception as error:  # xlrd raises many kinds of error on a damaged file
        raise InputError(f"cannot be read as a workbook: {error}; save it as xlsx") from None
    spelt = {own.format_key for own in book.format_list}
    codes = {key: own.format_str for key, own in book.format_map.items() if key in spelt or key not in LOCAL_CURRENCY}
    measures = [measure_of(codes.get(style.format_key) or "") for style in book.xf_list]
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
