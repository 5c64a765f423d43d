"""Finds a table's header, its footers and whether its options are rows or columns."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate, compress, zip_longest
from math import log10
from statistics import mean, median

import numpy as np

from regretopt.errors import InputError
from regretopt.io.tables.cells import (
    BLOCK_ROWS,
    LESS,
    MORE,
    PRICE,
    Blocks,
    Grid,
    Rows,
    filled,
    is_missing,
    looks_numeric,
    spoken,
)
from regretopt.io.tables.column import DecimalHints, read_quantities
from regretopt.io.tables.legends import LABELS, SEARCHED_ROWS, holds_numbers, is_like_heading, is_like_legend
from regretopt.model.catalog import Cell, cell_text
from regretopt.model.names import fold

HEADER_SEARCH = 50

TOTAL = re.compile(r"\s*(grand |sub-?)?(totals?|sum|summe|gesamt)\s*(\(.*\))?:?\s*", re.IGNORECASE)
AVERAGE = re.compile(r"\s*(average|mean):?\s*", re.IGNORECASE)

CRITERIA_HEADING = re.compile(r"criteri(on|a)|kriteri(um|en)")
VAGUE_HEADING = re.compile(r"(attribute|feature|spec|specification|parameter|metric)s?|propert(y|ies)")
"""Headings that are weak evidence for a list of criteria, since features and properties can be options too."""
MOST_CRITERIA, MOST_COMPARED = 200, 50
"""A table with more rows is not guessed to be transposed, and the guess compares only so many columns."""
NAME_COLUMNS = 3


def matches(row: list[Cell], wanted: set[str]) -> int:
    """Count the wanted names that occur in a row."""
    return len(wanted.intersection(map(fold, row)))


def header_row(rows: Rows, wanted: set[str]) -> int:
    """Find the header: the row with most of the wanted names, or else the first wide row that is not data."""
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


def join_header_rows(rows: Rows, top: int, wanted: set[str]) -> tuple[int, list[str]]:
    """Rewrite a header of several rows as one, and empty the others. Return its index, and a note."""
    for at in range(2, min(top + 4, len(rows))):
        if any(str(cell).startswith('{"ImportId"') for cell in rows[at]):
            rows[at - 1] = rows[at] = []
            return at - 2, [f"rows {at} and {at + 1} are Qualtrics' question texts and ids, and are left out"]
    for at in (top, top - 1):
        if 0 <= at < len(rows) - 2 and (names := _joined_header(rows[at], rows[at + 1], rows[at + 2 :], wanted)):
            if names == [cell_text(cell) for cell in rows[top]]:
                break
            rows[at], rows[at + 1] = [], [*names]
            return at + 1, [f"rows {at + 1} and {at + 2} are read as one header; if only one is, state it with header"]
    return top, []


def _joined_header(upper: list[Cell], lower: list[Cell], below: Rows, wanted: set[str]) -> list[str] | None:
    """Return the columns' names if `upper` names groups of the headings in `lower`, and otherwise None."""
    pairs = [(cell_text(group), cell_text(own)) for group, own in zip_longest(upper, lower, fillvalue="")]
    groups = list(accumulate((group for group, _ in pairs), lambda last, group: group or last, initial=""))[1:]
    spans = any(pairs[at][1] and pairs[at - 1][1] and groups[at] == groups[at - 1] != "" for at in range(1, len(pairs)))
    if not spans or len(filled(upper)) < 2 or is_like_legend(upper) or is_like_legend(lower):
        return None
    body = [(row + [""] * len(pairs)) for row in below[:HEADER_SEARCH]]
    measures = [own for at, (_, own) in enumerate(pairs) if own and holds_numbers(body, at)]
    if len(measures) < 2 or any(map(looks_numeric, measures)) or not any(map(is_like_heading, measures)):
        return None
    counts, is_whole = Counter(own for _, own in pairs), all(own for group, own in pairs[1:] if group)
    return [
        own or above
        if not own or (counts[own] == 1 and (is_whole or fold(own) in wanted))
        else f"{group} {own}".strip()
        for group, (above, own) in zip(groups, pairs, strict=True)
    ]


def legends_above(rows: Rows, top: int, width: int) -> dict[int, list[Cell]]:
    """Return the rows of directions, units or weights above the header, by row number."""
    return {at + 1: (row + [""] * width)[:width] for at, row in enumerate(rows[:top]) if is_like_legend(row)}


def ordinary_blocks(grid: Grid, top: int) -> list[int]:
    """Return the starts of the blocks that can stay packed, since no rule of layout would drop or read their rows.

    Their first cells show that none is empty, a total or a copy of the header. They are far from the ends of the
    table, where legends and remarks are looked for.
    """

    def is_ordinary(columns: Sequence[np.ndarray]) -> bool:
        header, cells = grid.rows[top], columns[0].tolist()
        texts = [cell for cell in cells if isinstance(cell, str)]
        is_labelled = not all(map(str.strip, texts)) or any(map(TOTAL.fullmatch, texts))
        return len(columns) == len(header) and header[0] not in cells and not is_labelled

    starts = [start for start, columns in grid.blocks.items() if is_ordinary(columns)][
        SEARCHED_ROWS // BLOCK_ROWS + 1 :
    ]
    # The search for remarks goes up from the end until it meets a row with several cells.
    while starts and len(filled([column[0] for column in grid.blocks[starts[-1]]])) < 2:
        starts.pop()
    return starts[:-2]


def body_rows(grid: Rows, top: int, width: int) -> tuple[list[int], Rows]:
    """Return the row numbers and rows below the header, without empty ones and copies of the header."""
    header, rows = grid[top] if top < len(grid) else [], grid[top + 1 :]
    keep = [bool(row) and row != header and any(map(_is_filled, row)) for row in rows]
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


def drop_footers(
    lines: list[int], rows: Rows, blocks: Blocks, width: int, noun: str, is_value: Callable[[str], bool] | None = None
) -> list[str]:
    """Remove totals and closing remarks from both lists, and return a note on each. `blocks` has the other rows.

    A row with a single cell is no remark if `is_value` accepts its text.
    """
    notes = {}

    def drop(at: int, kind: str) -> None:
        line, words = lines.pop(at), next(filter(None, map(cell_text, rows.pop(at))))
        notes[line] = f"{noun} {line} ({words[:40]!r}) is a {kind}, and is left out"

    for at in reversed([at for at, row in enumerate(rows) if is_total_row(row)]):
        drop(at, "total")
    while len(rows) > 1:
        if _is_remark(lines, rows, width) and not (is_value and is_value(cell_text(filled(rows[-1])[0]))):
            drop(-1, "remark")
        elif _is_summary_row(rows, blocks):
            drop(-1, "total")
        else:
            break
    return [notes[line] for line in sorted(notes)]


def is_total_row(row: list[Cell]) -> bool:
    return _is_labelled(row, TOTAL)


def _is_labelled(row: list[Cell], label: re.Pattern[str]) -> bool:
    at = 0 if row[0] != "" else next((at for at, cell in enumerate(row) if cell != ""), 0)
    if not isinstance(first := row[at], str) or not label.fullmatch(first):
        return False
    return all(is_missing(cell) or looks_numeric(cell) for cell in row[at + 1 :])


def _is_remark(lines: list[int], rows: Rows, width: int) -> bool:
    """Return whether the last row is a single cell of text, such as a source or a footnote."""
    if not len(cells := filled(rows[-1])) == 1 < width or looks_numeric(cell_text(cells[0])):
        return False
    back = next((back for back in range(1, len(rows)) if len(filled(rows[-1 - back])) > 1), None)
    return width > 2 or (back is not None and lines[-1] - lines[-1 - back] > back)


def _is_summary_row(rows: Rows, blocks: Blocks) -> bool:
    """Return whether the last row is an average or an unlabelled total of the rows above.

    A level may be called Average, and an option may lack a name, so the arithmetic must agree too.
    """
    last, is_average = rows[-1], _is_labelled(rows[-1], AVERAGE)
    is_nameless = all(is_missing(cell) or looks_numeric(cell) for cell in last) and any(
        is_missing(own) and not is_missing(above) and not looks_numeric(above)
        for own, above in zip(last, rows[-2], strict=True)
    )
    if len(rows) < 3 or not (is_average or is_nameless):
        return False
    agreements = []
    for at in (at for at, cell in enumerate(last) if looks_numeric(cell)):
        packed = [cell for columns in blocks.values() for cell in columns[at].tolist()]
        column = read_quantities(packed + [row[at] for row in rows], DecimalHints())
        if not column.fault and not np.isnan(above := column.values[:-1]).all():
            expected = np.nanmean(above) if is_average else np.nansum(above)
            agreements.append(np.isclose(column.values[-1], expected, rtol=5e-3 if is_average else 1e-6))
    return bool(agreements) and all(agreements)


def transposed(rows: Rows) -> Rows:
    return [list(column) for column in zip_longest(*rows, fillvalue="")]


def has_options_as_columns(rows: Rows, wanted: set[str], in_header: int) -> bool:
    """Decide whether the table is transposed, or raise an error if that is unclear.

    `rows` start at the supposed header. `in_header` is the most of the wanted names that any row holds.
    """
    in_column = 0
    if in_header < len(wanted):
        columns = [column for column in transposed(rows[: 10 * MOST_CRITERIA]) if filled(column)][:NAME_COLUMNS]
        in_column = max((len(wanted.intersection(map(fold, column))) for column in columns), default=0)
    if in_column > in_header and 2 * in_column >= len(wanted):
        return True
    score = _transposition_score([row for row in rows if len(filled(row)) > 1]) if len(rows) <= MOST_CRITERIA else 0
    if score > 1 and not in_header:
        return True
    if score > 2 or (score and not wanted):
        raise InputError(
            'the options may be the columns, not the rows; say which under [catalog] with options = "columns" or '
            '"rows" (for init, --options)'
        )
    return False


def _transposition_score(rows: Rows) -> int:
    """Score the evidence that the options are the columns."""
    columns = [column for column in transposed(rows) if filled(column)]
    if len(columns) < 3 or len(rows) < 3:
        return 0
    corner, *names = (spoken(cell_text(cell)) for cell in columns[0])
    options = [c for c in columns[1:] if not any(label.fullmatch(fold(c[0])) for label in LABELS.values())]
    headings = [spoken(cell_text(column[0])) for column in options]
    if not options or _share_of_criteria(headings) > _share_of_criteria(names) or any(map(_is_price, headings)):
        return 0
    body = [column[1:] for column in options[:MOST_COMPARED]]
    down, across = _variety(body), _variety(transposed(body))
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
    """Measure how much the cells within each line differ in type and magnitude.

    The values of one criterion differ little.
    """
    return mean(_unlikeness([cell for cell in line if not is_missing(cell)]) for line in lines)


def _unlikeness(cells: Sequence[Cell]) -> float:
    numbers = [cell_text(cell) for cell in cells if looks_numeric(cell)]
    if not numbers:
        return 0
    sizes = [log10(1 + float(whole[0][:30])) for text in numbers if (whole := re.search("[0-9]+", text))] or [0]
    middle = median(sizes)
    return mean(abs(size - middle) for size in sizes) + 2 * min(len(numbers), len(cells) - len(numbers)) / len(cells)
