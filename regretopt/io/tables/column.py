"""A column as a file or a data frame holds it, whose cells are read when a rule or criterion first asks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np

from regretopt.arrays import Bools, Ints
from regretopt.errors import InputError
from regretopt.io.tables.cell_numbers import read_quantities
from regretopt.io.tables.cells import error_cause, is_error, is_missing, looks_numeric
from regretopt.io.tables.decimal_marks import DecimalHints
from regretopt.model.column import CatalogColumn, Cell, ColumnNumbers, cell_text
from regretopt.model.names import fold
from regretopt.model.terms import Value
from regretopt.model.units import ambiguity, conversion, is_unit


@dataclass(frozen=True, eq=False)
class TableColumn(CatalogColumn):
    decimal_hints: DecimalHints = field(default_factory=DecimalHints)
    missing_words: tuple[Value, ...] | None = None
    """What stands for a missing value besides an empty cell, in place of the usual words."""

    @classmethod
    def of(cls, name: str, cells: Sequence[Cell], lines: Ints, hints: DecimalHints, source: str) -> TableColumn:
        distinct = list(dict.fromkeys(cells))
        code = dict(zip(distinct, range(len(distinct)), strict=True))
        codes = np.fromiter(map(code.__getitem__, cells), np.int32, len(cells))
        return cls(name, distinct, codes, lines, source, decimal_hints=hints)

    @cached_property
    def gaps(self) -> list[bool]:
        stated = {fold(level) for level in self.levels_stated}
        if self.missing_words is None:
            return [is_missing(cell) and fold(cell) not in stated for cell in self.cells]
        words = {"", *map(fold, self.missing_words)} - stated
        codes = {_plain_number(word) for word in words} - {None}
        return [fold(cell) in words or _plain_number(cell) in codes for cell in self.cells]

    @cached_property
    def errors(self) -> Bools:
        return np.array([is_error(cell) for cell in self.cells], bool)[self.codes] & ~self.missing

    def refuse_errors(self, among: Bools | None = None) -> None:
        if (errors := self.errors if among is None else self.errors & among).any():
            raise InputError(f"{self.where(errors)}: {error_cause(self.text(int(errors.argmax())))}")

    @cached_property
    def quantities(self) -> ColumnNumbers:
        return self._read(leniently=False)

    @cached_property
    def readable_quantities(self) -> ColumnNumbers:
        if not self.quantities.fault:
            return self.quantities
        is_numeric = self._look_numeric(~self.unknown)
        return self._read(leniently=True) if 2 * is_numeric.sum() >= len(is_numeric) else self.quantities

    def _read(self, leniently: bool) -> ColumnNumbers:
        found = read_quantities(self.cells, self.decimal_hints, self.unit, self.gaps, leniently)
        if self.unit or not self.shown_unit or not found.unit:
            return found
        if found.unit == self.shown_unit:
            return replace(found, is_mixed=False)
        is_ambiguous = is_unit(self.shown_unit) and ambiguity(found.unit, self.shown_unit)
        # A criterion's unit may be a mere label, such as "hours of play".
        if conversion(found.unit, self.shown_unit) is None and not is_ambiguous:
            return found
        return read_quantities(self.cells, self.decimal_hints, self.shown_unit, self.gaps, leniently)

    @cached_property
    def is_plain_numbers(self) -> bool:
        padded = any(isinstance(cell, str) and cell[:1] == "0" and cell[1:2].isdigit() for cell in self.cells)
        return not (self.quantities.fault or padded or (self.quantities.unit and not self.unit))

    @property
    def is_mostly_numbers(self) -> bool:
        return bool(self._look_numeric(~self.missing).mean() > 0.8)

    def _look_numeric(self, rows: Bools) -> Bools:
        return np.array([looks_numeric(cell) for cell in self.cells])[self.codes[rows]]

    @property
    def level_count(self) -> int:
        """A gap counts as a level."""
        return len(self.levels.variable.values)

    @property
    def is_varied(self) -> bool:
        return bool(self.level_count > 1 + self.missing.any())

    def also_missing(self, cells: Sequence[Cell]) -> TableColumn:
        """With these cells taken for gaps too."""
        gaps = compress(self.cells, self.gaps)
        return replace(self, missing_words=tuple(filter(None, map(cell_text, [*cells, *gaps]))))


def _plain_number(cell: Cell) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None
