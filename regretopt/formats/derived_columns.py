"""The [columns] section: values picked out of longer text, and how a column's numbers are written."""

import re
from dataclasses import replace

from regretopt.errors import InputError, located
from regretopt.formats.schema import ColumnSection
from regretopt.formats.table import Table
from regretopt.problem.column import Column, cell_text
from regretopt.problem.names import fold


def with_derived(table: Table, sections: dict[str, ColumnSection]) -> Table:
    columns = dict(table.columns)
    for name, section in sections.items():
        with located(f"columns.{name}"):
            column = table[section.source or name]
            if section.pattern is not None:
                column = _matched(column, section.pattern)
            habits = replace(column.habits, decimal=section.decimal) if section.decimal else column.habits
            own = next((known for known in table.columns if fold(known) == fold(name)), name)
            columns[own] = replace(column, name=own, habits=habits, unit=section.unit)
    return replace(table, columns=columns)


def _matched(column: Column, pattern: str) -> Column:
    """The first group, or the whole match. A cell with no match is missing."""
    try:
        # Cells have their spaces made plain, so a space pasted from one must be too.
        search = re.compile(re.sub(r"\s", " ", pattern), re.IGNORECASE).search
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"the pattern is not valid: {error}") from None
    matches = [search(cell_text(cell)) for cell in column.cells]
    if not any(matches):
        raise InputError(f"the pattern matches no cell of {column.name}, such as {column.text(0)[:60]!r}")
    return replace(column, cells=[next(filter(None, match.groups()), match[0]) if match else "" for match in matches])
