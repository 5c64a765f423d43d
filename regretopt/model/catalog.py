"""A table with one option a row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.errors import InputError, listing
from regretopt.model.column import CatalogColumn
from regretopt.model.evaluation import Evaluator
from regretopt.model.names import Names, fold, resolve
from regretopt.model.options import Option
from regretopt.model.terms import Formula, Linear, Member, Value, Variable, number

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
