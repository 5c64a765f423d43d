"""A column of numbers as a criterion, despite a few odd cells."""

import re

import numpy as np

from regretopt.io.drafts.describing import describe
from regretopt.io.drafts.draft import Guess
from regretopt.io.drafts.vocabulary import MAIN, TASTE, UNKNOWN, concern_of
from regretopt.io.tables.cells import looks_numeric
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.column_names import spoken
from regretopt.model.column import cell_text

MOST_ODD_CELLS = 20
DROPPABLE_SHARE = 0.02
SIDES = re.compile(r"\d ?[x×] ?\d")


def measures_something(column: TableColumn, direction: str | None) -> bool:
    """Not so for "1920x1080" or a drive of "4WD", though each reads as a number with a unit."""
    is_number = np.array([looks_numeric(cell) and not SIDES.search(cell_text(cell)) for cell in column.cells])
    share = float(is_number[column.codes[~column.missing]].mean())
    if direction or concern_of(column.name):
        return share >= 0.5
    return share > 0.8 and not (TASTE.search(spoken(column.name)) and not column.is_plain_numbers)


def without_odd_cells(column: TableColumn) -> TableColumn:
    """Words and errors among numbers become missing values. Too many of them, and the column is text."""
    odd = [cell for cell, gap in zip(column.cells, column.gaps, strict=True) if not gap and not looks_numeric(cell)]
    if not 0 < len(odd) <= MOST_ODD_CELLS:
        return column
    cleaned = column.also_missing(odd)
    return column if cleaned.missing.all() else cleaned


def numeric_guess(column: TableColumn, direction: str | None = None) -> Guess:
    """Where nothing gives a direction it is an ideal, which allows for either and so rules out nobody."""
    concern = concern_of(column.name) or concern_of(column.number_unit)
    prefer = direction or (concern.prefer if concern else "ideal")
    rank = MAIN if direction else concern.rank if concern else UNKNOWN
    guess = Guess(column.name, {"prefer": prefer}, rank, concern.topic if concern else "", column.numbers())
    if prefer == "ideal" and column.missing.mean() > DROPPABLE_SHARE:
        guess.keys["prefer"] = "high"
        guess.doubts.append(f"{column.name}: more is taken to be better, which is only a guess")
    elif not concern and not direction:
        guess.doubts.append(f"{column.name}: the name gives no direction, so each person may have an ideal")
    describe(guess, column, "drop" if guess.keys["prefer"] == "ideal" else "worst")
    return guess
