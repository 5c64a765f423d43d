"""The [columns] section: values picked out of longer text, and how a column's numbers are written."""

import math
import time
from dataclasses import replace

import regex

from regretopt.errors import InputError, located
from regretopt.io.instances.schema import ColumnSection
from regretopt.io.tables.cells import is_error
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.model.column import Cell, cell_text
from regretopt.model.names import fold

SEARCH_SECONDS, SECONDS_A_CELL = 1.0, 2e-4
"""The processor time that a pattern may take: on one cell, and for each cell on top of that over a column."""
REPEATS = 100_000


def with_derived(table: DataTable, sections: dict[str, ColumnSection]) -> DataTable:
    columns = dict(table.columns)
    missing_words = {fold(n): tuple(s.missing_words) for n, s in sections.items() if s.missing_words is not None}
    for name, section in sections.items():
        with located(f"columns.{name}"):
            column = table[section.source or name]
            words = next((missing_words[key] for key in (fold(name), fold(column.name)) if key in missing_words), None)
            column = replace(column, missing_words=words)
            if section.pattern is not None:
                column = _matched(column, section.pattern)
            decimal_hints = (
                replace(column.decimal_hints, decimal=section.decimal) if section.decimal else column.decimal_hints
            )
            own = next((known for known in table.columns if fold(known) == fold(name)), name)
            columns[own] = replace(column, name=own, decimal_hints=decimal_hints, unit=section.unit)
    return replace(table, columns=columns)


def _compiled(pattern: str) -> regex.Pattern[str]:
    # Compiling writes out each counted repeat, and has no timeout.
    counts = [(bool(group), int(count)) for group, count in regex.findall(r"(\)\s*)?\{([0-9]{1,30})[,}]", pattern)]
    nested = math.prod(count or 1 for of_group, count in counts if of_group)
    if nested * max(1, sum(count for of_group, count in counts if not of_group)) > REPEATS:
        raise InputError(f"the pattern has too many counted repeats: the limit is {REPEATS:,}")
    try:
        # Cells have their spaces made plain, so a space pasted from one must be too.
        return regex.compile(regex.sub(r"\s", " ", pattern), regex.IGNORECASE)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"the pattern is not valid: {error}") from None


def _matched(column: TableColumn, pattern: str) -> TableColumn:
    """The first group, or the whole match. A cell with no match is missing, and a gap or an error stays one."""
    search = _compiled(pattern).search
    end = time.process_time() + SEARCH_SECONDS + SECONDS_A_CELL * len(column.cells)
    cells: list[Cell] = []
    has_match = False
    for at, cell in enumerate(column.cells):
        try:
            match = search(cell_text(cell), timeout=min(SEARCH_SECONDS, max(end - time.process_time(), 0)))
        except (TimeoutError, MemoryError):
            raise InputError(
                f"the pattern takes too long, at {column.where(column.codes == at)}; "
                r"avoid a repeat inside a repeat, such as (\w+ ?)+"
            ) from None
        has_match |= match is not None
        found = next(filter(None, match.groups()), match[0]) if match else ""
        cells.append(cell if column.gaps[at] or is_error(cell) else found)
    if not has_match:
        raise InputError(f"the pattern matches no cell of {column.name}, such as {column.text(0)[:60]!r}")
    return replace(column, cells=cells)
