"""Tells whether a table's options are its rows or its columns."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from math import log10
from statistics import mean, median

from regretopt.errors import InputError
from regretopt.io.tables.cells import is_missing, looks_numeric
from regretopt.io.tables.column_names import LESS, MORE, PRICE, spoken
from regretopt.io.tables.grids import Rows, filled
from regretopt.io.tables.legend_words import LABELS
from regretopt.model.column import Cell, cell_text
from regretopt.model.names import fold

CRITERIA_HEADING = re.compile(r"criteri(on|a)|kriteri(um|en)")
VAGUE_HEADING = re.compile(r"(attribute|feature|spec|specification|parameter|metric)s?|propert(y|ies)")
"""Features and properties can be options too."""
MOST_CRITERIA, MOST_COMPARED = 200, 50
"""Without names to look for, a longer table is a list of options."""
NAME_COLUMNS = 3


def swapped(rows: Rows) -> Rows:
    return [list(column) for column in zip_longest(*rows, fillvalue="")]


def has_options_as_columns(rows: Rows, wanted: set[str], in_header: int) -> bool:
    """`rows` start at the would-be header. At best, a row holds `in_header` of the wanted names."""
    in_column = 0
    if in_header < len(wanted):
        columns = [column for column in swapped(rows[: 10 * MOST_CRITERIA]) if filled(column)][:NAME_COLUMNS]
        in_column = max((len(wanted.intersection(map(fold, column))) for column in columns), default=0)
    if in_column > in_header and 2 * in_column >= len(wanted):
        return True
    signs = _signs([row for row in rows if len(filled(row)) > 1]) if len(rows) <= MOST_CRITERIA else 0
    if signs > 1 and not in_header:
        return True
    if signs > 2 or (signs and not wanted):
        raise InputError(
            'the options may be the columns, not the rows; say which under [catalog] with options = "columns" or '
            '"rows" (for init, --options)'
        )
    return False


def _signs(rows: Rows) -> int:
    """How much speaks for options as columns."""
    columns = [column for column in swapped(rows) if filled(column)]
    if len(columns) < 3 or len(rows) < 3:
        return 0
    corner, *names = (spoken(cell_text(cell)) for cell in columns[0])
    options = [c for c in columns[1:] if not any(label.fullmatch(fold(c[0])) for label in LABELS.values())]
    headings = [spoken(cell_text(column[0])) for column in options]
    if not options or _share_of_criteria(headings) > _share_of_criteria(names) or any(map(_is_price, headings)):
        return 0
    body = [column[1:] for column in options[:MOST_COMPARED]]
    down, across = _variety(body), _variety(swapped(body))
    if across > 2 * down + 0.2:
        return 0
    return (
        2 * bool(CRITERIA_HEADING.fullmatch(corner))
        + bool(VAGUE_HEADING.fullmatch(corner))
        + 2 * any(map(_is_price, names))
        + (_share_of_criteria(names) >= 0.5)
        + (len(body) > 1 and down > 3 * across + 0.2 and not _share_of_criteria(headings))
    )


def _is_price(name: str) -> bool:
    return bool(PRICE.fullmatch(re.sub(r" ?([(\[,$€£].*| (in )?(eur|usd|gbp))$", "", name)))


def _share_of_criteria(names: list[str]) -> float:
    return mean(any(words.search(name) for words in (PRICE, LESS, MORE)) for name in names)


def _variety(lines: Rows) -> float:
    """How unlike the cells of a line are, in kind and in order of magnitude. One criterion's values are alike."""
    return mean(_unlikeness([cell for cell in line if not is_missing(cell)]) for line in lines)


def _unlikeness(cells: Sequence[Cell]) -> float:
    numbers = [cell_text(cell) for cell in cells if looks_numeric(cell)]
    if not numbers:
        return 0
    sizes = [log10(1 + float(whole[0][:30])) for text in numbers if (whole := re.search("[0-9]+", text))] or [0]
    middle = median(sizes)
    return mean(abs(size - middle) for size in sizes) + 2 * min(len(numbers), len(cells) - len(numbers)) / len(cells)
