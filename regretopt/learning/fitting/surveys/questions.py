"""What is said about a survey's table, and its questions in one form whichever way the table is laid out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.errors import InputError
from regretopt.io.tables.column import TableColumn
from regretopt.model.catalog import NO, YES
from regretopt.model.names import fold

Family = Sequence[TableColumn | None]
"""For each place in a question, the column that holds one attribute of the option there."""
MISSING_ADVICE = (
    ". If the option was not on offer, add --available COLUMN or --placeholder {name}=blank; "
    'if it never has a {name}, --partial {name}; if it is "none of these", --none'
)


@dataclass(frozen=True)
class Survey:
    """The arguments of `fit` that say how to read a table."""

    choice: str = "choice"
    question: str | None = None
    person: str | None = None
    features: Sequence[str] = ()
    context: Sequence[str] | None = None
    options: Sequence[str] = ()
    alternative: str | None = None
    available: str | None = None
    placeholder: Sequence[str] = ()
    constants: bool = False
    categorical: Sequence[str] = ()
    partial: Sequence[str] = ()
    none: str | None = None
    weights: str | None = None
    price: str | None = None


@dataclass(frozen=True)
class Questions:
    """Q questions with K places each."""

    rows: Ints
    """(Q, K): the table's row for each place, or -1 where it has none."""
    offered: Bools
    declines: Bools
    """(Q, K): true for "none of these"."""
    chosen: Ints
    labels: list[str]
    """The alternatives' names, if they have any."""
    alternatives: Ints
    """(Q, K): indices of `labels`."""
    families: Mapping[str, Family]
    """By the name of a long table's column, or the stem of a wide table's."""

    @property
    def at_chosen(self) -> tuple[Ints, Ints]:
        return np.arange(len(self.chosen)), self.chosen

    @property
    def taken(self) -> Bools:
        """(Q, K): true for the chosen places."""
        return np.asarray(self.chosen[:, None] == np.arange(self.rows.shape[1]))

    @property
    def described(self) -> Bools:
        """(Q, K): the places that have features."""
        return self.offered & ~self.declines

    def only(self, kept: Bools) -> "Questions":
        names = ("rows", "offered", "declines", "chosen", "alternatives")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def each(self, name: str, read: Callable[[TableColumn], Floats | Bools], elsewhere: float) -> Floats:
        """(Q, K): what `read` makes of each place's cell, or `elsewhere` if it has none."""
        family, found = self.families[name], np.full(self.rows.shape, elsewhere)
        by_row = {column: read(column) for column in set(family) if column}
        for at, column in enumerate(family):
            if column:
                found[:, at] = by_row[column][self.rows[:, at]]
        return np.where(self.rows >= 0, found, elsewhere)

    def cells(self, name: str, places: Bools) -> tuple[TableColumn, Bools]:
        """The first of the family's columns that has any of these places, and its rows for them."""
        family = self.families[name]
        first = next(column for at, column in enumerate(family) if column and places[:, at].any())
        own = [at for at, column in enumerate(family) if column is first]
        return first, among(first, self.rows[:, own][places[:, own]])

    def where(self, name: str, places: Bools) -> str:
        column, rows = self.cells(name, places)
        return column.where(rows)

    def stacked(self, name: str, places: Bools) -> TableColumn:
        """One column with a row for each of `places`. What the table holds elsewhere is never read."""
        if (gaps := places & (self.each(name, blanks, 0.0) == 1)).any():
            raise InputError(f"{self.where(name, gaps)}: the value is missing{MISSING_ADVICE.format(name=name)}")
        cells, lines = np.empty(places.shape, object), np.zeros(places.shape, int)
        columns = {at: column for at, column in enumerate(self.families[name]) if column}
        for at, column in columns.items():
            rows = self.rows[places[:, at], at]
            column.refuse_errors(among(column, rows))
            cells[places[:, at], at] = np.array(column.cells, object)[column.codes[rows]]
            lines[places[:, at], at] = column.lines[rows]
        first = next(iter(columns.values()))
        whole = TableColumn.of(name, cells[places].tolist(), lines[places], first.decimal_hints, first.source)
        return replace(whole, unit=first.unit)


def among(column: TableColumn, rows: Ints) -> Bools:
    return np.isin(np.arange(len(column.codes)), rows)


def plain(value: object) -> str:
    """A name or a code, such that 1, "1" and "1.0" are the same."""
    return fold(str(value)).removesuffix(".0")


def blanks(column: TableColumn) -> Bools:
    """For each row. Stata and SAS write a missing value as a full stop."""
    return column.missing | np.array([plain(cell) == "." for cell in column.cells])[column.codes]


def marks(column: TableColumn) -> Floats:
    """For each row 1 for yes, 0 for no, and NaN for anything else."""
    meanings = dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0)
    return np.array([meanings.get(plain(cell), np.nan) for cell in column.cells])[column.codes]
