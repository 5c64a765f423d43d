"""A catalog: a table with one option in each row.

One column of a catalog, as levels or as numbers. How its cells are read is left to whoever supplies them.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.errors import InputError, listing
from regretopt.model.evaluation import Evaluator
from regretopt.model.names import Names, fold, resolve
from regretopt.model.options import Option
from regretopt.model.terms import Formula, Linear, Member, Value, Variable, number

Cell = str | float


class FaultKind(Enum):
    NOT_A_NUMBER = auto()
    """Text, so the column may be one of levels. Under the other kinds it is meant as numbers."""
    SPREADSHEET_ERROR = auto()
    TOO_LARGE = auto()
    DECIMAL_MARK = auto()
    SIGN = auto()
    UNIT = auto()


class CellFault(NamedTuple):
    cell: int
    kind: FaultKind
    cause: str


class Levels(NamedTuple):
    variable: Variable
    """Its values are the distinct levels, each in its commonest spelling."""
    indices: Ints
    """Every row's level."""


@dataclass(frozen=True)
class ColumnNumbers:
    values: Floats
    """NaN where a cell is missing."""
    unit: str = ""
    fault: CellFault | None = None
    is_mixed: bool = False
    """The cells have different units, and the commonest was taken."""


@dataclass(frozen=True, eq=False)
class CatalogColumn(ABC):
    """Row i holds `cells[codes[i]]`, and is row `lines[i]` of the file `source`."""

    name: str
    cells: list[Cell]
    codes: Ints
    lines: Ints
    source: str
    unit: str | None = None
    """The unit of bare numbers, to which other cells are converted."""
    shown_unit: str | None = None
    """The unit that a criterion displays. Cells are converted to it where they can be."""
    levels_stated: tuple[Value, ...] = ()
    """Levels that an order names. One such as "n/a" is then a level, not a gap."""
    borrowed: Bools | None = None
    """Rows whose value is missing, and stands in for the worst."""

    @property
    @abstractmethod
    def gaps(self) -> list[bool]:
        """Which of `cells` stand for a missing value."""

    @property
    @abstractmethod
    def errors(self) -> Bools:
        """Rows that hold a failed formula in place of a value."""

    @property
    @abstractmethod
    def quantities(self) -> ColumnNumbers:
        """Each of `cells` as a number, or the reason why they are not numbers."""

    @property
    @abstractmethod
    def readable_quantities(self) -> ColumnNumbers:
        """Where at least half of the values are numbers, the others count as missing."""

    @property
    @abstractmethod
    def is_plain_numbers(self) -> bool:
        """Not so for "4WD" or "007", which are names until a criterion says otherwise."""

    @abstractmethod
    def refuse_errors(self, among: Bools | None = None) -> None: ...

    def only(self, rows: Ints) -> Self:
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return replace(self, cells=[self.cells[at] for at in used], codes=codes, lines=self.lines[rows])

    def with_value(self, value: Cell) -> Self:
        """Where one is missing. A number is in the column's own unit."""
        cell = value if isinstance(value, str) else float(value)
        is_bare = not isinstance(value, str) and not self.has_mixed_units
        return replace(
            self,
            cells=[cell if gap else old for old, gap in zip(self.cells, self.gaps, strict=True)],
            unit=self.unit or (self.quantities.unit or None if is_bare else None),
            levels_stated=(*self.levels_stated, cell),
        )

    def with_stand_ins(self, rows: Ints) -> Self:
        """Each missing value becomes that of another row."""
        return replace(self, codes=np.where(self.missing, self.codes[rows], self.codes), borrowed=self.missing)

    def text(self, row: int) -> str:
        return cell_text(self.cells[self.codes[row]])

    def where(self, rows: Bools) -> str:
        place = f"column {self.name}, row{'s' if rows.sum() > 1 else ''} {listing(self.lines[rows].tolist())}"
        return f"{self.source}, {place}" if self.source else place

    @cached_property
    def unknown(self) -> Bools:
        """Rows whose value is missing, an error, or a stand-in."""
        return self.missing | self.errors | (False if self.borrowed is None else self.borrowed)

    @cached_property
    def missing(self) -> Bools:
        return np.array(self.gaps, bool)[self.codes]

    def refuse_missing(self, among: Bools | None = None, advice: str = "") -> None:
        self.refuse_errors(among)
        if (gaps := self.missing if among is None else self.missing & among).any():
            raise InputError(f"{self.where(gaps)}: the value is missing{advice}")

    @property
    def number_unit(self) -> str:
        """The unit that its numbers are in, if that is known."""
        found = self.readable_quantities
        return "" if found.fault else found.unit or self.shown_unit or ""

    @property
    def has_mixed_units(self) -> bool:
        """If so, and none is stated, the unit of its numbers depends on which rows exist."""
        return self.readable_quantities.is_mixed

    def numbers(self, leniently: bool = False) -> Floats:
        """NaN where the value is missing or, `leniently`, is a stray among numbers."""
        found = self.readable_quantities if leniently else self.quantities
        if fault := found.fault:
            rows = np.array([cell == self.cells[fault.cell] for cell in self.cells])[self.codes]
            raise InputError(f"{self.where(rows)}: {fault.cause}")
        return found.values[self.codes]

    @cached_property
    def levels(self) -> Levels:
        uses = np.bincount(self.codes, minlength=len(self.cells)).tolist()
        spellings: dict[str, Counter[str]] = {}
        keys = [fold(cell) for cell in self.cells]
        for key, cell, count in zip(keys, self.cells, uses, strict=True):
            spellings.setdefault(key, Counter())[cell_text(cell)] += count
        index = {key: at for at, key in enumerate(spellings)}
        variable = Variable(self.name, tuple(counts.most_common(1)[0][0] for counts in spellings.values()))
        return Levels(variable, np.array([index[key] for key in keys], np.int32)[self.codes])

    def shown(self, row: int, as_number: bool) -> Value | None:
        if self.borrowed is not None and self.borrowed[row]:
            return None
        if not as_number and not self.is_plain_numbers:
            return self.text(row) or None
        value = float(self.quantities.values[self.codes[row]])
        if abs(value) >= 1e15 and not as_number:
            return self.text(row)
        return None if np.isnan(value) else int(value) if value.is_integer() and abs(value) < 1e15 else value


def cell_text(cell: Cell) -> str:
    return " ".join(cell.replace("\u200b", "").split()) if isinstance(cell, str) else f"{cell:.15g}"


MISSING_ADVICE = '; say what that means with missing = "worst", "drop" or a value, on its criterion or under [columns]'
YES, NO = {"yes", "true", "y", "1"}, {"no", "false", "n", "0"}


@dataclass(frozen=True, eq=False)
class Computed(Variable):
    """Carries its state in every row, so a catalog keeps nothing of the rules that are read against it."""

    states: np.ndarray = field(kw_only=True, repr=False)


@dataclass(frozen=True, eq=False)
class Catalog(Names):
    columns: Mapping[str, CatalogColumn]
    ids: list[str]
    notes: tuple[str, ...] = ()
    measured: frozenset[str] = frozenset()
    """Columns that a criterion reads as numbers."""
    live: Bools | None = None
    """The rows that the rules let through. A value may be missing in the others."""
    ids_are_positions: bool = False
    _states: dict[Variable, Floats | Ints] = field(default_factory=dict, init=False, repr=False)
    _numeric: dict[str, Variable] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.ids)

    def column(self, name: str) -> CatalogColumn:
        return self.columns[resolve("column", name, self.columns)]

    def is_numeric(self, name: str) -> bool:
        return self.column(name).quantities.fault is None

    def unit_of(self, name: str) -> str:
        return self.column(name).number_unit

    def refuse_gaps(self, name: str) -> None:
        self.column(name).refuse_missing(self.live, MISSING_ADVICE)

    def shows_numbers(self, name: str) -> bool:
        return self.column(name).name in self.measured or self.column(name).is_plain_numbers

    def number(self, name: str) -> Linear:
        column = self.column(name)
        if column.name not in self._numeric:
            values = column.numbers()
            self.refuse_gaps(name)
            variable = Variable(column.name, is_measured=True)
            self._states[variable] = values
            self._numeric.setdefault(column.name, variable)
        return number(self._numeric[column.name])

    def choice(self, name: str) -> Variable:
        variable, indices = self.column(name).levels
        self._states[variable] = indices
        return variable

    def levels_in_use(self, name: str) -> list[Value]:
        """Those of the rows that the rules let through."""
        column = self.column(name)
        variable, indices = column.levels
        rows = ~column.unknown if self.live is None else self.live & ~column.unknown
        return [variable.values[at] for at in np.unique(indices[rows]).tolist()]

    def neither_yes_nor_no(self, name: str) -> list[Value]:
        return [level for level in self.levels_in_use(name) if fold(level) not in YES | NO]

    def truth(self, name: str) -> Formula:
        variable = self.choice(name)
        if others := self.neither_yes_nor_no(name):
            raise InputError(f"{name} is not a yes-or-no column (it has {listing(map(repr, others), 3)}); compare it")
        return Member(variable, frozenset(at for at, value in enumerate(variable.values) if fold(value) in YES))

    def evaluator(self, rows: Ints) -> Evaluator:
        def states(variable: Variable) -> Floats | Ints:
            return (variable.states if isinstance(variable, Computed) else self._states[variable])[rows]

        return Evaluator(len(rows), states)

    def option(self, row: int) -> Option:
        return Option(
            self.ids[row], {name: column.shown(row, name in self.measured) for name, column in self.columns.items()}
        )

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {option_id: row for row, option_id in enumerate(self.ids)}

    def row_of(self, option_id: str) -> int | None:
        return self._rows.get(option_id)
