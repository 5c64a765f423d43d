"""A table with one option a row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.errors import InputError, listing
from regretopt.problem.column import Column
from regretopt.problem.evaluation import Evaluator
from regretopt.problem.names import Names, Option, fold, resolve
from regretopt.problem.terms import Formula, Linear, Member, Variable, number

YES, NO = {"yes", "true", "y", "1"}, {"no", "false", "n", "0"}


@dataclass(frozen=True, eq=False)
class Catalog(Names):
    columns: Mapping[str, Column]
    ids: list[str]
    notes: tuple[str, ...] = ()
    _states: dict[Variable, Floats | Ints] = field(default_factory=dict, init=False, repr=False)
    _numeric: dict[str, Variable] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.ids)

    def column(self, name: str) -> Column:
        return self.columns[resolve("column", name, self.columns)]

    def is_numeric(self, name: str) -> bool:
        return self.column(name).quantities.fault is None

    def number(self, name: str) -> Linear:
        column = self.column(name)
        if column.name not in self._numeric:
            values = column.numbers()
            refuse_missing(column)
            variable = Variable(column.name)
            self._states[variable] = values
            self._numeric.setdefault(column.name, variable)
        return number(self._numeric[column.name])

    def choice(self, name: str) -> Variable:
        variable, indices = self.column(name).levels
        self._states[variable] = indices
        return variable

    def truth(self, name: str) -> Formula:
        variable = self.choice(name)
        if others := [value for value in variable.values if fold(value) not in YES | NO]:
            raise InputError(f"{name} is not a yes-or-no column (it has {listing(map(repr, others), 3)}); compare it")
        return Member(variable, frozenset(at for at, value in enumerate(variable.values) if fold(value) in YES))

    def evaluator(self, rows: Ints) -> Evaluator:
        return Evaluator(len(rows), lambda variable: self._states[variable][rows])

    def option(self, row: int) -> Option:
        return Option(self.ids[row], {name: column.shown(row) for name, column in self.columns.items()})

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {option_id: row for row, option_id in enumerate(self.ids)}

    def row_of(self, option_id: str) -> int | None:
        return self._rows.get(option_id)


def refuse_missing(column: Column) -> None:
    if np.any(column.missing):
        raise InputError(f"{column.where(column.missing)}: the value is missing")
