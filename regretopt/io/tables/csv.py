"""Reads CSV and TSV files, and writes CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from regretopt import limits
from regretopt.errors import InputError
from regretopt.io.files import text_and_encoding
from regretopt.io.tables.cells import BLOCK_ROWS, Grid, is_missing, looks_numeric

SEPARATORS = ",;\t|"
SEPARATOR_ADVICE = 'name it under [catalog] with separator = ";" (for init, --separator)'
ENCODING_ADVICE = (
    '; save it as UTF-8, or name its encoding under [catalog] with encoding = "cp1252" (for init, --encoding)'
)
SAMPLE_CHARACTERS, SAMPLE_ROWS = 30_000, 200
END = "\x03"
"""A sentinel line. It is read as a last row of its own, unless a quote is still open."""

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def text_grid(path: Path, encoding: str | None, separator: str | None) -> Grid:
    """Read a CSV or TSV file, detecting its encoding and separator unless they are given."""
    text, used = text_and_encoding(path, encoding, limits.FILE_BYTES, ENCODING_ADVICE)
    text, notes = text.rstrip("\x1a"), []
    if not encoding and not used.lower().startswith("utf") and (letter := re.search(r"[^\0-\x7f]", text)):
        example = " ".join(text[max(letter.start() - 12, 0) : letter.end() + 12].split())
        notes.append(f"the encoding {used} is a guess, and gives {example!r}; if that is wrong,{ENCODING_ADVICE[1:]}")
    limits.at_most(text.count("\n") // 2, limits.ROWS, "rows")
    if "\0" in text:
        raise InputError(
            f"line {text.count(chr(10), 0, text.index(chr(0))) + 1} holds a NUL byte: the file is damaged, or not text"
        )
    if separator is None:
        from clevercsv import Detector

        dialect = Detector().detect(text[:SAMPLE_CHARACTERS], delimiters=SEPARATORS)
        if dialect is None:
            raise InputError(f"the separator cannot be told; {SEPARATOR_ADVICE}")
        separator = dialect.delimiter or ","  # a table of one column has none
    return _records([*text.split("\n"), END], separator)._replace(notes=tuple(notes))


def _records(lines: list[str], separator: str) -> Grid:
    """Split lines into rows, and raise an error where an unclosed quote has swallowed the rows after it."""
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows: list[list[Any]] = []
    blocks: dict[int, list[np.ndarray]] = {}
    spanning: dict[int, list[str]] = {}
    start = 0
    try:
        for row in reader:
            if reader.line_num > start + 1:
                spanning[len(rows)] = lines[start : reader.line_num]
            rows.append(row)
            start = reader.line_num
            if len(rows) % BLOCK_ROWS == 0 and len(rows) > BLOCK_ROWS:
                with suppress(ValueError):  # rows of several widths stay as they are
                    if len(columns := np.array(rows[-BLOCK_ROWS:], np.dtypes.StringDType()).T) > 1:
                        blocks[len(rows) - BLOCK_ROWS], rows[-BLOCK_ROWS:] = list(columns), [[]] * BLOCK_ROWS
    except csv.Error as error:
        raise InputError(f"row {len(rows) + 1}: {error}; is a quote not closed?") from None
    if rows.pop() != [END]:
        raise _open_quote(len(rows))
    if spanning:
        numeric = _numeric_columns(rows[:SAMPLE_ROWS])
        for at, own in spanning.items():
            if not _is_well_quoted(own, separator) or _are_rows(own, separator, numeric):
                raise _open_quote(at)
    return Grid(rows, None, separator, blocks=blocks)


def _open_quote(at: int) -> InputError:
    return InputError(f"row {at + 1}: a quote is not closed, so the rows after it became one cell")


def _numeric_columns(rows: list[list[str]]) -> list[bool]:
    width = max(Counter(len(row) for row in rows if row).items(), key=lambda entry: entry[::-1])[0]
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    known = [[cell for cell in column if not is_missing(cell)] for column in columns]
    return [2 * sum(map(looks_numeric, cells)) >= len(cells) > 0 for cells in known]


def _is_well_quoted(lines: list[str], separator: str) -> bool:
    """Return whether each multi-line cell follows RFC 4180: inner quotes are doubled, and the last ends it."""
    mark = re.escape(separator)
    quoted = re.finditer(rf'(?:^|(?<={mark})) *"((?:[^"]|"")*+)"([^{mark}]*)', "\n".join(lines))
    return not any("\n" in cell[1] and cell[2].strip() for cell in quoted)


def _are_rows(lines: list[str], separator: str, numeric: list[bool]) -> bool:
    """Return whether the lines of a multi-line record look like rows of the table.

    A stray quote that an inch mark closes is valid CSV, but its lines have the table's width and its numbers.
    """

    def is_row(line: str) -> bool:
        cells = line.replace('"', "").split(separator)
        return len(cells) == len(numeric) > 1 and all(
            looks_numeric(cell) or is_missing(cell) for cell, number in zip(cells, numeric, strict=True) if number
        )

    later = [is_row(line) for line in lines[1:] if line.strip()]
    if not any(numeric):
        return is_row(lines[0]) and all(later) and bool(re.search(r'[0-9]"(?!")', lines[-1]))
    starts_whole = lines[0].count(separator) >= len(numeric) - 1
    return (is_row(lines[0]) and 2 * sum(later) >= len(later) > 0) or (starts_whole and len(later) > 1 and all(later))


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Write rows as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    output = io.StringIO()
    writer = csv.writer(output)
    for row in (header, *rows):
        writer.writerow(f"'{c}" if isinstance(c, str) and c.lstrip(" ").startswith(FORMULA_STARTS) else c for c in row)
    return output.getvalue()
