"""One column of a table, read as levels or as numbers when a rule or criterion asks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.errors import InputError, listing
from regretopt.model.names import fold
from regretopt.model.quantities import (
    Cell,
    ColumnNumbers,
    DecimalHints,
    error_cause,
    is_error,
    is_missing,
    looks_numeric,
    read_quantities,
)
from regretopt.model.terms import Value, Variable
from regretopt.model.units import ambiguity, conversion, is_unit


@dataclass(frozen=True, eq=False)
class CatalogColumn:
    """Row i holds `cells[codes[i]]`, and is row `lines[i]` of the file `source`."""

    name: str
    cells: list[Cell]
    codes: Ints
    lines: Ints
    decimal_hints: DecimalHints
    source: str
    unit: str | None = None
    """The unit of bare numbers, to which other cells are converted."""
    shown_unit: str | None = None
    """The unit that a criterion displays. Cells are converted to it where they can be."""
    levels_stated: tuple[Value, ...] = ()
    """Levels that an order names. One such as "n/a" is then a level, not a gap."""
    borrowed: Bools | None = None
    """Rows whose value is missing, and stands in for the worst."""
    missing_words: tuple[Value, ...] | None = None
    """What stands for a missing value besides an empty cell, in place of the usual words."""

    @classmethod
    def of(
        cls, name: str, cells: Sequence[Cell], lines: Ints, decimal_hints: DecimalHints, source: str
    ) -> CatalogColumn:
        distinct = list(dict.fromkeys(cells))
        code = dict(zip(distinct, range(len(distinct)), strict=True))
        return cls(
            name,
            distinct,
            np.fromiter(map(code.__getitem__, cells), np.int32, len(cells)),
            lines,
            decimal_hints,
            source,
        )

    def only(self, rows: Ints) -> CatalogColumn:
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return replace(self, cells=[self.cells[at] for at in used], codes=codes, lines=self.lines[rows])

    def with_value(self, value: Cell) -> CatalogColumn:
        """Where one is missing. A number is in the column's own unit."""
        cell = value if isinstance(value, str) else float(value)
        is_bare = not isinstance(value, str) and not self.has_mixed_units
        return replace(
            self,
            cells=[cell if gap else old for old, gap in zip(self.cells, self.gaps, strict=True)],
            unit=self.unit or (self.quantities.unit or None if is_bare else None),
            levels_stated=(*self.levels_stated, cell),
        )

    def with_stand_ins(self, rows: Ints) -> CatalogColumn:
        """Each missing value becomes that of another row."""
        return replace(self, codes=np.where(self.missing, self.codes[rows], self.codes), borrowed=self.missing)

    def text(self, row: int) -> str:
        return cell_text(self.cells[self.codes[row]])

    def where(self, rows: Bools) -> str:
        place = f"column {self.name}, row{'s' if rows.sum() > 1 else ''} {listing(self.lines[rows].tolist())}"
        return f"{self.source}, {place}" if self.source else place

    @cached_property
    def gaps(self) -> list[bool]:
        """Which of `cells` stand for a missing value."""
        stated = {fold(level) for level in self.levels_stated}
        if self.missing_words is None:
            return [is_missing(cell) and fold(cell) not in stated for cell in self.cells]
        words = {"", *map(fold, self.missing_words)} - stated
        codes = {_plain_number(word) for word in words} - {None}
        return [fold(cell) in words or _plain_number(cell) in codes for cell in self.cells]

    @cached_property
    def _errors(self) -> Bools:
        return np.array([is_error(cell) for cell in self.cells], bool)[self.codes] & ~self.missing

    @cached_property
    def unknown(self) -> Bools:
        """Rows whose value is missing, an error, or a stand-in."""
        return self.missing | self._errors | (False if self.borrowed is None else self.borrowed)

    @cached_property
    def missing(self) -> Bools:
        return np.array(self.gaps, bool)[self.codes]

    def refuse_errors(self, among: Bools | None = None) -> None:
        if (errors := self._errors if among is None else self._errors & among).any():
            raise InputError(f"{self.where(errors)}: {error_cause(self.text(int(errors.argmax())))}")

    def refuse_missing(self, among: Bools | None = None, advice: str = "") -> None:
        self.refuse_errors(among)
        if (gaps := self.missing if among is None else self.missing & among).any():
            raise InputError(f"{self.where(gaps)}: the value is missing{advice}")

    @cached_property
    def quantities(self) -> ColumnNumbers:
        return self._read(leniently=False)

    @cached_property
    def readable_quantities(self) -> ColumnNumbers:
        """Where at least half of the values are numbers, the others count as missing."""
        if not self.quantities.fault:
            return self.quantities
        is_numeric = np.array([looks_numeric(cell) for cell in self.cells])[self.codes[~self.unknown]]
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
    def levels(self) -> tuple[Variable, Ints]:
        """The distinct levels, each in its commonest spelling, and every row's level."""
        uses = np.bincount(self.codes, minlength=len(self.cells)).tolist()
        spellings: dict[str, Counter[str]] = {}
        keys = [fold(cell) for cell in self.cells]
        for key, cell, count in zip(keys, self.cells, uses, strict=True):
            spellings.setdefault(key, Counter())[cell_text(cell)] += count
        index = {key: at for at, key in enumerate(spellings)}
        variable = Variable(self.name, tuple(counts.most_common(1)[0][0] for counts in spellings.values()))
        return variable, np.array([index[key] for key in keys], np.int32)[self.codes]

    @cached_property
    def is_plain_numbers(self) -> bool:
        """Not so for "4WD" or "007", which are names until a criterion says otherwise."""
        padded = any(isinstance(cell, str) and cell[:1] == "0" and cell[1:2].isdigit() for cell in self.cells)
        return not (self.quantities.fault or padded or (self.quantities.unit and not self.unit))

    @property
    def is_mostly_numbers(self) -> bool:
        return bool(np.array([looks_numeric(cell) for cell in self.cells])[self.codes[~self.missing]].mean() > 0.8)

    def shown(self, row: int, as_number: bool) -> Value | None:
        if self.borrowed is not None and self.borrowed[row]:
            return None
        if not as_number and not self.is_plain_numbers:
            return self.text(row) or None
        value = float(self.quantities.values[self.codes[row]])
        if abs(value) >= 1e15 and not as_number:
            return self.text(row)
        return None if np.isnan(value) else int(value) if value.is_integer() and abs(value) < 1e15 else value


def _plain_number(cell: Cell) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None


def cell_text(cell: Cell) -> str:
    return " ".join(cell.replace("\u200b", "").split()) if isinstance(cell, str) else f"{cell:.15g}"
