"""A catalog: a table with one option in each row, whose columns are read as numbers or as levels.

Parsing the cells is left to a subclass of `CatalogColumn` in `io/tables/`.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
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

MISSING_ADVICE = '; say what that means with missing = "worst", "drop" or a value, on its criterion or under [columns]'
YES = {"yes", "true", "y", "1", "1.0", *(tick + style for tick in "✓✔✅☑√" for style in ("", "\ufe0f"))}
NO = {"no", "false", "n", "0", "0.0", *(cross + style for cross in "✗✘❌✕✖×☐" for style in ("", "\ufe0f"))}


class FaultKind(Enum):
    """The reasons why a cell cannot be read as a number."""

    NOT_A_NUMBER = auto()
    """The cell is text, so the column may be categorical. With any other fault it was meant to be numeric."""
    SPREADSHEET_ERROR = auto()
    TOO_LARGE = auto()
    DECIMAL_MARK = auto()
    SIGN = auto()
    UNIT = auto()


class CellFault(NamedTuple):
    """The first cell of a column that cannot be read as a number, with the reason."""

    cell: int
    kind: FaultKind
    cause: str


class Levels(NamedTuple):
    """A column read as a categorical variable."""

    variable: Variable
    """Its values are the distinct levels, each in its commonest spelling."""
    indices: Ints
    """The index of each row's level."""


@dataclass(frozen=True)
class ColumnNumbers:
    """A column's distinct cells read as numbers in one unit, or the fault that prevents that."""

    values: Floats
    """NaN where a cell is missing."""
    unit: str = ""
    fault: CellFault | None = None
    is_mixed: bool = False
    """The cells have different units, and the commonest was taken."""
    guessed: int | None = None
    """A cell such as 1.234 whose decimal mark its own column does not settle."""


@dataclass(frozen=True, eq=False)
class CatalogColumn(ABC):
    """One column, stored as its cells, of which equal ones are usually merged.

    Row i holds `cells[codes[i]]`, and is row `lines[i]` of the file `source`.
    """

    name: str
    cells: Sequence[Cell]
    codes: Ints
    lines: Ints
    source: str
    unit: str | None = None
    """The unit of bare numbers, to which other cells are converted."""
    shown_unit: str | None = None
    """The unit that a criterion displays. Cells are converted to it where they can be."""
    levels_stated: tuple[Value, ...] = ()
    """The levels in a criterion's `order`. One such as "n/a" is then a level, not a missing value."""
    borrowed: Bools | None = None
    """The rows whose missing value was replaced by the column's worst value."""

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
        """Like `quantities`, but if at least half of the values are numbers, the others count as missing."""

    @property
    @abstractmethod
    def is_plain_numbers(self) -> bool:
        """Whether the cells are bare numbers. "4WD" and "007" are names unless a criterion says otherwise."""

    @abstractmethod
    def refuse_errors(self, among: Bools | None = None) -> None:
        """Raise an error if any row, or any of the rows `among`, holds a spreadsheet error."""

    def only(self, rows: Ints) -> Self:
        """Return the column with only these rows."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return replace(self, cells=[self.cells[at] for at in used], codes=codes, lines=self.lines[rows])

    def with_value(self, value: Cell) -> Self:
        """Return the column with this value in place of each missing one. A number is in the column's unit."""
        cell = value if isinstance(value, str) else float(value)
        is_bare = not isinstance(value, str) and not self.has_mixed_units
        return replace(
            self,
            cells=[cell if gap else old for old, gap in zip(self.cells, self.gaps, strict=True)],
            unit=self.unit or (self.quantities.unit or None if is_bare else None),
            levels_stated=(*self.levels_stated, cell),
        )

    def with_stand_ins(self, rows: Ints) -> Self:
        """Return the column with the missing value of each row i replaced by that of row `rows[i]`."""
        return replace(self, codes=np.where(self.missing, self.codes[rows], self.codes), borrowed=self.missing)

    def text(self, row: int) -> str:
        return cell_text(self.cells[self.codes[row]])

    def where(self, rows: Bools) -> str:
        """Describe the location of these rows for an error message."""
        place = f"column {self.name}, row{'s' if rows.sum() > 1 else ''} {listing(self.lines[rows].tolist())}"
        return f"{self.source}, {place}" if self.source else place

    @cached_property
    def unknown(self) -> Bools:
        """The rows whose value is missing, a spreadsheet error, or imputed."""
        return self.missing | self.errors | (False if self.borrowed is None else self.borrowed)

    @cached_property
    def missing(self) -> Bools:
        return np.array(self.gaps, bool)[self.codes]

    def refuse_missing(self, among: Bools | None = None, advice: str = "") -> None:
        """Raise an error if any row, or any of the rows `among`, has no value."""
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
        """Whether the cells have several units and none is stated, so that the unit depends on which rows exist."""
        return self.readable_quantities.is_mixed

    def numbers(self, leniently: bool = False) -> Floats:
        """Return each row's number, or NaN where it is missing. Other text is an error, or NaN if `leniently`."""
        found = self.readable_quantities if leniently else self.quantities
        if fault := found.fault:
            rows = np.array([cell == self.cells[fault.cell] for cell in self.cells])[self.codes]
            raise InputError(f"{self.where(rows)}: {fault.cause}")
        return found.values[self.codes]

    @cached_property
    def levels(self) -> Levels:
        """The column as a categorical variable. Spellings that differ in case or spaces are one level."""
        uses = np.bincount(self.codes, minlength=len(self.cells)).tolist()
        spellings: dict[str, Counter[str]] = {}
        keys = [fold(cell) for cell in self.cells]
        for key, cell, count in zip(keys, self.cells, uses, strict=True):
            spellings.setdefault(key, Counter())[cell_text(cell)] += count
        index = {key: at for at, key in enumerate(spellings)}
        variable = Variable(self.name, tuple(counts.most_common(1)[0][0] for counts in spellings.values()))
        return Levels(variable, np.array([index[key] for key in keys], np.int32)[self.codes])

    def shown(self, row: int, as_number: bool) -> Value | None:
        """Return a row's value as `Option.attributes` gives it."""
        if self.borrowed is not None and self.borrowed[row]:
            return None
        if not as_number and not self.is_plain_numbers:
            return self.text(row) or None
        value = float(self.quantities.values[self.codes[row]])
        if abs(value) >= 1e15 and not as_number:
            return self.text(row)
        return None if np.isnan(value) else int(value) if value.is_integer() and abs(value) < 1e15 else value


def cell_text(cell: Cell) -> str:
    """Return a cell as text, with its white space normalised."""
    return " ".join(cell.replace("\u200b", "").split()) if isinstance(cell, str) else f"{cell:.15g}"


@dataclass(frozen=True, eq=False)
class Computed(Variable):
    """A variable that holds its own value for every row, so that reading a rule stores nothing in the catalog."""

    states: np.ndarray = field(kw_only=True, repr=False)


@dataclass(frozen=True, eq=False)
class Catalog(Names):
    """A table of options. Rules and criteria refer to its columns by name."""

    columns: Mapping[str, CatalogColumn]
    ids: list[str]
    notes: tuple[str, ...] = ()
    measured: frozenset[str] = frozenset()
    """Columns that a criterion reads as numbers."""
    live: Bools | None = None
    """The rows that satisfy the instance's rules. A value may be missing in the others."""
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
        """Raise an error if the column has no value in some row that satisfies the rules."""
        self.column(name).refuse_missing(self.live, MISSING_ADVICE)

    def shows_numbers(self, name: str) -> bool:
        """Return whether options report this column as numbers, and not as text."""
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
        """Return the column's levels in the rows that satisfy the rules."""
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
        """Return an evaluator of terms and formulas over these rows."""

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
