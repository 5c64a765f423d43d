"""Searches a column's cells with a user's regular expression, in bounded time."""

import math
import time
from itertools import islice

import regex

from regretopt.errors import InputError
from regretopt.io.tables.column import TableColumn
from regretopt.model.column import cell_text

SEARCH_SECONDS, SECONDS_A_CELL = 1.0, 2e-4
"""The processor time that a pattern may take: on one cell, and for each cell on top of that over a column."""
REPEATS = 100_000


def found_in(column: TableColumn, pattern: str, every: bool) -> list[list[str]]:
    """For each of its cells, the groups of the first or of `every` match. A match with no group is taken whole."""
    matches = _compiled(pattern).finditer
    end = time.process_time() + SEARCH_SECONDS + SECONDS_A_CELL * len(column.cells)
    found = []
    for at, cell in enumerate(column.cells):
        timeout = min(SEARCH_SECONDS, max(end - time.process_time(), 0))
        try:
            taken = islice(matches(cell_text(cell), timeout=timeout), None if every else 1)
            found.append([text for match in taken for text in list(filter(None, match.groups())) or [match[0]]])
        except (TimeoutError, MemoryError):
            raise InputError(
                f"the pattern takes too long, at {column.where(column.codes == at)}; "
                r"avoid a repeat inside a repeat, such as (\w+ ?)+"
            ) from None
    if not any(found):
        raise InputError(f"the pattern matches no cell of {column.name}, such as {column.text(0)[:60]!r}")
    return found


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
