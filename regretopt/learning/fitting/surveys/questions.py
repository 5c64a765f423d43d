"""What is said about a survey's table, and its questions in one form whichever way the table is laid out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.io.tables.column import TableColumn
from regretopt.model.catalog import NO, YES
from regretopt.model.names import fold

Family = Sequence[TableColumn | None]
"""For each place in a question, the column that holds one attribute of the option there."""


@dataclass(frozen=True)
class Survey:
    """The arguments of `fit` that only a survey needs."""

    options: Sequence[str] = ()
    alternative: str | None = None
    available: str | None = None
    constants: bool = False
    categorical: Sequence[str] = ()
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

    def only(self, kept: Bools) -> "Questions":
        names = ("rows", "offered", "declines", "chosen", "alternatives")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def stacked(self, name: str, places: Bools, advice: str = "") -> TableColumn:
        """One column with a row for each of `places`. What the table holds elsewhere is never read."""
        cells, lines = np.empty(places.shape, object), np.zeros(places.shape, int)
        columns = {at: column for at, column in enumerate(self.families[name]) if column}
        for at, column in columns.items():
            rows = self.rows[places[:, at], at]
            column.refuse_missing(among(column, rows), advice)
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


def marks(column: TableColumn) -> Floats:
    """For each row 1 for yes, 0 for no, and NaN for anything else."""
    meanings = dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0)
    return np.array([meanings.get(plain(cell), np.nan) for cell in column.cells])[column.codes]
