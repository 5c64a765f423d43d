"""Reads a column's cells as numbers, with their decimal marks, units and currencies.

A column is judged as a whole, since one cell such as "1.5" shows what the mark means in "1.234".
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import compress, count, islice
from typing import Any

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.errors import InputError
from regretopt.io.tables.cells import (
    BLOCK_ROWS,
    PRICE,
    TypedNumber,
    UnreadableCell,
    error_cause,
    has_odd_sign,
    is_error,
    is_missing,
    looks_numeric,
    spoken,
    typed_number,
)
from regretopt.io.tables.phrases import UNLIMITED, plain_amounts
from regretopt.model.catalog import CatalogColumn, Cell, ColumnNumbers, FaultKind, cell_text
from regretopt.model.names import fold
from regretopt.model.terms import Value
from regretopt.model.units import (
    MEGA_ONLY,
    MILLI_ONLY,
    MULTIPLES,
    ambiguity,
    clash,
    conversion,
    conversion_for,
    converted,
    currency_decimals,
    currency_named,
    currency_of,
    is_milli_or_mega,
    is_unit,
    sizes_of,
)

DIGITS_BY_MARK = {
    mark: re.compile(rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{group} '])(?:[0-9]{{2}}\1)*[0-9]{{3}}(?:\1[0-9]{{3}})*)"
                     rf"(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?")
    for mark, group in ((".", ","), (",", "."))
}  # fmt: skip
AMBIGUOUS_DIGITS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
"""Matches digits that are a number under either decimal mark, and a thousand times larger under one."""
SURVEYED_CELLS = 500

LARGEST = 1e30


@dataclass(frozen=True)
class DecimalHints:
    """The evidence on a table's decimal mark: a setting, whether it is comma-separated, and its other columns."""

    decimal: str | None = None
    comma_separated: bool = True
    survey: Callable[[], set[str]] = set
    heading: str = ""
    """The column's name, which may tell its currency, or that its bytes are binary."""

    @cached_property
    def marks(self) -> set[str]:
        return self.survey()

    @property
    def expected_mark(self) -> str | None:
        """The mark that the other columns use. If they show none, a comma-separated file uses the point."""
        if len(self.marks) == 1:
            return max(self.marks)
        return "." if self.comma_separated and not self.marks else None


@dataclass(frozen=True, eq=False)
class _PlainCells(Sequence[Cell]):
    """An array of cells that are plain numbers, with their values. A cell is an object only while it is read."""

    array: np.ndarray
    values: Floats

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, at: Any) -> Any:
        return self.array[at].tolist() if isinstance(at, slice) else self.array.item(at)

    def __iter__(self) -> Iterator[Cell]:
        return (cell for at in range(0, len(self), BLOCK_ROWS) for cell in self[at : at + BLOCK_ROWS])


@dataclass(frozen=True, eq=False)
class TableColumn(CatalogColumn):
    """A column whose cells were read from a file or a data frame."""

    decimal_hints: DecimalHints = field(default_factory=DecimalHints)
    missing_words: tuple[Value, ...] | None = None
    """What stands for a missing value besides an empty cell, in place of the usual words."""
    reads_phrases: bool = False
    """Whether cells such as "up to 12" and "21-28" are numbers. They are text, unless a criterion measures them."""

    @classmethod
    def of(
        cls, name: str, cells: Sequence[Cell] | np.ndarray, lines: Ints, hints: DecimalHints, source: str
    ) -> TableColumn:
        """Build a column from its rows. Equal cells are merged, unless an array has mostly distinct numbers."""
        if isinstance(cells, np.ndarray):
            if (values := _plain(cells)) is not None and 2 * len(np.unique(values)) > len(values):
                rows = np.arange(len(cells), dtype=np.int32)
                return cls(name, _PlainCells(cells, values), rows, lines, source, decimal_hints=hints)
            cells = cells.tolist()
        first_rows: dict[Cell, int] = {}
        first = np.fromiter(map(first_rows.setdefault, cells, count()), np.intp, len(cells))
        codes = (first == np.arange(len(cells))).cumsum(dtype=np.int32)[first] - 1
        return cls(name, list(first_rows), codes, lines, source, decimal_hints=hints)

    @cached_property
    def _plain_values(self) -> Floats | None:
        """The cells' values if all are plain numbers, in which case none is a word for a gap or an error."""
        return _plain(self.cells)

    @cached_property
    def gaps(self) -> list[bool]:
        stated = {fold(level) for level in self.levels_stated}
        if self.missing_words is None:
            if self._plain_values is not None:
                return [False] * len(self.cells)
            return [is_missing(cell) and fold(cell) not in stated for cell in self.cells]
        words = {"", *map(fold, self.missing_words)} - stated
        codes = {_plain_number(word) for word in words} - {None}
        return [fold(cell) in words or _plain_number(cell) in codes for cell in self.cells]

    @cached_property
    def errors(self) -> Bools:
        if self._plain_values is not None:
            return np.zeros(len(self.codes), bool)
        return np.array([is_error(cell) for cell in self.cells], bool)[self.codes] & ~self.missing

    def refuse_errors(self, among: Bools | None = None) -> None:
        if (errors := self.errors if among is None else self.errors & among).any():
            raise InputError(f"{self.where(errors)}: {error_cause(self.text(int(errors.argmax())))}")

    @cached_property
    def quantities(self) -> ColumnNumbers:
        return self._read(self._amounts, leniently=False) if self._phrases else self._as_typed

    @cached_property
    def _as_typed(self) -> ColumnNumbers:
        return self._read(self.cells, leniently=False)

    @property
    def _may_hold_phrases(self) -> bool:
        """Whether the cells are no numbers as typed, or have a doubtful unit, such as the h50m of 2h50m."""
        return bool(self._as_typed.fault or re.search("[0-9*+~〜]|^Ft$| ea(ch)?$", self._as_typed.unit))

    @cached_property
    def readable_quantities(self) -> ColumnNumbers:
        if not self.quantities.fault:
            return self.quantities
        is_numeric = self._look_numeric(~self.unknown)
        return self._read(self._amounts, leniently=True) if 2 * is_numeric.sum() >= len(is_numeric) else self.quantities

    def _read(self, cells: Sequence[Cell], leniently: bool) -> ColumnNumbers:
        hints = replace(self.decimal_hints, heading=self.name)
        found = _quantities(cells, self._plain_values, hints, self.unit, self.gaps, leniently)
        if self.unit or not self.shown_unit or not found.unit:
            return found
        if found.unit == self.shown_unit:
            return replace(found, is_mixed=False)
        is_ambiguous = is_unit(self.shown_unit) and ambiguity(found.unit, self.shown_unit)
        # A criterion's unit may be a mere label, such as "hours of play".
        if conversion(found.unit, self.shown_unit) is None and not is_ambiguous:
            return found
        return read_quantities(cells, hints, self.shown_unit, self.gaps, leniently)

    @cached_property
    def _phrases(self) -> dict[int, tuple[str, str]]:
        if not (self.reads_phrases and self._may_hold_phrases):
            return {}
        texts = {at: cell_text(cell) for at, cell in enumerate(self.cells) if isinstance(cell, str)}
        return plain_amounts({at: text for at, text in texts.items() if not self.gaps[at]}, self.name)

    @cached_property
    def _amounts(self) -> Sequence[Cell]:
        """The cells, with a plain amount in place of each phrase."""
        plain = {at: amount for at, (amount, _) in self._phrases.items()}
        return [plain.get(at, cell) for at, cell in enumerate(self.cells)] if plain else self.cells

    @cached_property
    def numeric_cells(self) -> list[bool]:
        """Which of `cells` look like numbers."""
        return [self._plain_values is not None or looks_numeric(cell) for cell in self._amounts]

    def as_measure(self) -> TableColumn:
        """Return the column as a draft should read it: with its phrases, and with bare numbers in its only unit."""
        if not self._may_hold_phrases:
            return self
        if not any(replace(self, cells=self.cells[:SURVEYED_CELLS], reads_phrases=True).numeric_cells):
            return self
        column = replace(self, reads_phrases=True)
        if (fault := column.quantities.fault) and fault.kind is FaultKind.UNIT and not self.unit:
            units = {number.unit for cell in column._amounts if (number := typed_number(cell_text(cell)))} - {""}
            if units and all(conversion(unit, min(units)) == 1 for unit in units):
                return replace(column, unit=min(units))
        return column

    @property
    def reading_notes(self) -> list[str]:
        """Say how the cells were read that are not exactly a number."""
        found, ways = self.quantities, {at: way for at, (_, way) in self._phrases.items() if way}
        if found.fault:
            return []
        if found.guessed is not None and (PRICE.search(spoken(self.name)) or currency_of(found.unit)):
            ways[found.guessed] = "by a guess at the decimal mark, which decimal = ... would settle"
        if self.unit and self.reads_phrases and self._plain_values is None:
            units = {at: number.unit for at, c in enumerate(self._amounts) if (number := typed_number(cell_text(c)))}
            bare = [at for at, unit in units.items() if not unit and found.values[at]]
            ways |= dict.fromkeys(bare if any(units.values()) else (), f"as {self.unit}, like the other cells")
        notes = []
        for way in dict.fromkeys(ways.values()):
            first, *_ = cells = [at for at, own in ways.items() if own == way]
            example = f"{cell_text(self.cells[first])!r} is {found.values[first]:.12g}"
            notes.append(f"{self.where(np.isin(self.codes, cells))}: read {way} ({example})")
        return notes

    def order_to_unlimited(self) -> list[str] | None:
        """Return the levels from least to most, if they are amounts and a word such as "Unlimited"."""
        endless = [cell for cell in self.cells if isinstance(cell, str) and UNLIMITED.fullmatch(cell_text(cell))]
        if not endless or (amounts := self.also_missing(endless).as_measure().quantities).fault:
            return None
        finite = np.argsort(amounts.values, kind="stable")[: np.isfinite(amounts.values).sum()]
        levels = {fold(cell): cell_text(cell) for cell in [*(self.cells[at] for at in finite), *endless]}
        return list(levels.values()) if len(finite) else None

    @cached_property
    def is_plain_numbers(self) -> bool:
        padded = any(isinstance(cell, str) and cell[:1] == "0" and cell[1:2].isdigit() for cell in self.cells)
        return not (self.quantities.fault or padded or self._phrases or (self.quantities.unit and not self.unit))

    @property
    def is_mostly_numbers(self) -> bool:
        return bool(self._look_numeric(~self.missing).mean() > 0.8)

    def _look_numeric(self, rows: Bools) -> Bools:
        return np.array(self.numeric_cells)[self.codes[rows]]

    @property
    def level_count(self) -> int:
        """The number of distinct levels, counting a missing value as one."""
        return len(self.levels.variable.values)

    @property
    def is_varied(self) -> bool:
        return bool(self.level_count > 1 + self.missing.any())

    def also_missing(self, cells: Sequence[Cell]) -> TableColumn:
        """Return the column with these cells treated as missing too."""
        gaps = compress(self.cells, self.gaps)
        return replace(self, missing_words=tuple(filter(None, map(cell_text, [*cells, *gaps]))))


def _plain_number(cell: Cell) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None


def read_quantities(
    cells: Sequence[Cell],
    decimal_hints: DecimalHints,
    bare_unit: str | None = None,
    gaps: Sequence[bool] | None = None,
    leniently: bool = False,
) -> ColumnNumbers:
    """Read cells as numbers in one unit, or report the first that cannot be read.

    `bare_unit` is the unit of cells that name none, and the others are converted to it. `gaps` marks the missing cells,
    in place of the usual words for that. If `leniently`, a cell that cannot be read counts as missing.
    """
    return _quantities(cells, _plain(cells), decimal_hints, bare_unit, gaps, leniently)


def _quantities(
    cells: Sequence[Cell],
    plain: Floats | None,
    decimal_hints: DecimalHints,
    bare_unit: str | None,
    gaps: Sequence[bool] | None,
    leniently: bool,
) -> ColumnNumbers:
    """Do the work of `read_quantities`, given the result of `_plain` for the cells."""
    if plain is not None and decimal_hints.decimal != "," and not any(gaps or ()):
        return ColumnNumbers(plain, bare_unit or "")
    values = np.full(len(cells), np.nan)
    try:
        present = {at: cell for at, cell in enumerate(cells) if not (gaps[at] if gaps else is_missing(cell))}
        if decimal_hints.decimal != "," and present and (plain := _plain(list(present.values()))) is not None:
            values[list(present)] = plain
            return ColumnNumbers(values, bare_unit or "")
        typed = _typed_numbers(present, leniently)
        mark, guessed = _decimal_mark(typed, decimal_hints)
        for at, cell in present.items():
            values[at] = typed[at].value(mark) if at in typed else np.nan if isinstance(cell, str) else cell
        _exclude_huge(values, cells, leniently)
        _refuse_doubtful_brackets(values, cells, typed)
        found = _in_one_unit(values, _units(values, typed), bare_unit, leniently, decimal_hints.heading)
        return replace(found, guessed=guessed)
    except UnreadableCell as error:
        return ColumnNumbers(values, fault=error.fault)


def _plain(cells: Sequence[Cell] | np.ndarray) -> Floats | None:
    """Read a column of plain, unambiguous numbers quickly. Return None for any other column."""
    if isinstance(cells, _PlainCells):
        return cells.values
    try:
        values = np.array(cells, float)
    except ValueError:
        return None
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        texts: Iterable[str] = cells if cells.dtype.kind == "T" else ()
        underscored = texts is cells and bool((np.strings.find(cells, "_") >= 0).any())
    else:
        texts = [cell for cell in cells if isinstance(cell, str)]
        underscored = "_" in "".join(texts)
    dotted = (text.strip(" +-") for text in texts if "." in text)
    first = next(dotted, None)
    is_ambiguous = (
        first is not None and AMBIGUOUS_DIGITS.fullmatch(first) and all(map(AMBIGUOUS_DIGITS.fullmatch, dotted))
    )
    return None if is_ambiguous or underscored or not np.all(np.abs(values) <= LARGEST) else values


def _typed_numbers(cells: dict[int, Cell], leniently: bool) -> dict[int, TypedNumber]:
    """Parse each cell that is text."""
    typed = {}
    for at, cell in cells.items():
        if not isinstance(cell, str):
            continue
        if (number := typed_number(cell)) and (not leniently or _possible_marks(number.digits)):
            typed[at] = number
        elif not leniently:
            if is_error(cell):
                raise UnreadableCell(at, FaultKind.SPREADSHEET_ERROR, error_cause(cell))
            raise UnreadableCell(at, FaultKind.NOT_A_NUMBER, _not_a_number(cell))
    return typed


def _not_a_number(cell: str) -> str:
    advice = '; if the file shows another sign, save it as UTF-8 or name its encoding, such as encoding = "cp1252"'
    if UNLIMITED.fullmatch(cell_text(cell)):
        return f"{cell!r} is not a number; list the levels on its criterion, as in order = [1, 5, {cell!r}]"
    return f"{cell[:60]!r} is not a number{advice if has_odd_sign(cell) else ''}"


def _exclude_huge(values: Floats, cells: Sequence[Cell], leniently: bool) -> None:
    huge = np.flatnonzero(np.abs(values) > LARGEST)
    if huge.size and not leniently:
        raise UnreadableCell(int(huge[0]), FaultKind.TOO_LARGE, f"{cells[huge[0]]!r} is too large")
    values[huge] = np.nan


def _refuse_doubtful_brackets(values: Floats, cells: Sequence[Cell], typed: dict[int, TypedNumber]) -> None:
    """Reject bracketed numbers unless a positive number shows that the brackets mean a minus.

    Accounts bracket a loss, but shops bracket a count of reviews.
    """
    bracketed = next((at for at, number in typed.items() if number.is_bracketed and values[at] < 0), None)
    if bracketed is not None and not (values > 0).any():
        advice = r"write a minus sign, or read what is inside with pattern = '[^()]+' under [columns]"
        cause = f"{cells[bracketed]!r} could be negative, as in accounts, or only in brackets; {advice}"
        raise UnreadableCell(bracketed, FaultKind.SIGN, cause)


def _units(values: Floats, typed: dict[int, TypedNumber]) -> dict[int, str]:
    """Return the unit of each cell that has a value. A bare zero is left out, since it is zero in every unit."""
    units = {at: typed[at].unit if at in typed else "" for at in np.flatnonzero(~np.isnan(values)).tolist()}
    return {at: unit for at, unit in units.items() if unit or values[at]}


def _in_one_unit(
    values: Floats, units: Mapping[int, str], stated: str | None, leniently: bool, name: str
) -> ColumnNumbers:
    """Convert `values` in place to the stated or commonest unit. `units` has each cell's, or "" for a bare number."""
    named = [unit for unit in units.values() if unit]
    target = stated or _commonest(named, has_bare=len(named) < len(units))
    factors = _factors(set(units.values()), target, name)
    # People leave out a currency sign, but a bare 2 among grams may well be kilograms.
    if stated or currency_of(target):
        factors[""] = 1.0
    prefixed = (unit for unit in factors if unit[1:] in (*MILLI_ONLY, *MEGA_ONLY))
    doubtful = {unit: other for unit in prefixed for other in sorted(factors) if is_milli_or_mega(unit, other)}
    for at, unit in units.items():
        if (factor := None if unit in doubtful else factors[unit]) is None and not leniently:
            raise UnreadableCell(at, FaultKind.UNIT, _unit_fault(unit, doubtful.get(unit, target)))
        if factor != 1:
            values[at] = np.nan if factor is None else converted(values[at], factor)
    # Thousands of a currency, or of nothing, are a way to write the number and not another unit.
    is_scaled = bool(target) and not currency_named(target)
    is_mixed = any(factor is None or (is_scaled and factor != 1) for unit, factor in factors.items() if unit)
    return ColumnNumbers(values, target, is_mixed=is_mixed and not stated)


def _unit_fault(unit: str, target: str) -> str:
    if unit:
        return clash(unit, target or "a plain number")
    return f'this number has no unit, and others are in {target}; if it is too, say unit = "{target}" under [columns]'


def _commonest(units: Collection[str], has_bare: bool) -> str:
    """Choose a column's unit: the commonest of its cells' units, and of equally common ones the smallest."""
    counts = Counter(units)

    def rank(unit: str) -> tuple[bool, int, Fraction, str]:
        return (
            bool(currency_of(unit)) and " " in unit,
            -counts[unit],
            max(sizes_of(unit).values(), default=Fraction()),
            unit,
        )

    unit = min(counts, key=rank, default="")
    if currency_of(unit) and unit.partition(" ")[2] in MULTIPLES:
        return unit.partition(" ")[0]
    is_multiple = "k" in counts or ("K" in counts and (has_bare or "M" in counts))
    return "" if unit in MULTIPLES and is_multiple else unit


def _factors(units: Collection[str], target: str, name: str) -> dict[str, float | None]:
    """Return the factor from each unit to the target, or None where there is none.

    Two units that differ only in case, such as MB/s and Mb/s, are not converted, since one may be a typing error.
    """
    factors = {unit: conversion_for(name, unit, target) if unit or not target else None for unit in units}
    return {
        unit: None if factor != 1 and unit.casefold() == target.casefold() else factor
        for unit, factor in factors.items()
    }


def _possible_marks(digits: str) -> set[str]:
    """Return the decimal marks under which the digits are a valid number."""
    return {mark for mark, reading in DIGITS_BY_MARK.items() if reading.fullmatch(digits)}


def marks_used(columns: Iterable[Iterable[Cell]]) -> set[str]:
    """Return the decimal marks that some column of numbers certainly uses."""
    used = set()
    for cells in columns:
        written = [
            typed_number(cell)
            for cell in islice(cells, SURVEYED_CELLS)
            if isinstance(cell, str) and not is_missing(cell)
        ]
        if written and all(written):
            marks = set.intersection(*(_possible_marks(each.digits) for each in written if each))
            used |= marks if len(marks) == 1 else set()
    return used


def _decimal_mark(numbers: Mapping[int, TypedNumber], hints: DecimalHints) -> tuple[str, int | None]:
    """Determine a column's decimal mark from its digits, or else from the hints. Return also a cell that is a guess."""
    marks = _marks_that_fit(numbers, hints.decimal)
    doubtful = {at: number for at, number in numbers.items() if AMBIGUOUS_DIGITS.fullmatch(number.digits)}
    if len(marks) == 1 or not doubtful:
        return max(marks), None
    at, example = next(iter(doubtful.items()))
    is_one_mark = len({_mark_in(number) for number in doubtful.values()}) == 1
    if is_one_mark and (mark := _plausible_mark(example, numbers.values(), hints)):
        return mark, None if (_mark_in(example), mark) == (",", ".") else at  # $1,299 needs no note
    digits, seen = example.digits, _mark_in(example)
    readings = f"{digits.replace(seen, '')} or {digits.replace(seen, '.')}"
    advice = 'say which mark is the decimal one with decimal = "." or ","'
    raise UnreadableCell(at, FaultKind.DECIMAL_MARK, f"{digits!r} could be {readings}; {advice}")


def _marks_that_fit(numbers: Mapping[int, TypedNumber], stated: str | None) -> set[str]:
    """Return the decimal marks under which every cell is a number."""
    marks, settled_by = {stated} if stated else {".", ","}, f'decimal = "{stated}"'
    for at, (_, digits, *_) in numbers.items():
        if not (own := _possible_marks(digits)):
            raise UnreadableCell(at, FaultKind.NOT_A_NUMBER, f"{digits!r} is not a number")
        if not marks & own:
            raise UnreadableCell(
                at, FaultKind.DECIMAL_MARK, f"{digits!r} and {settled_by} disagree on the decimal mark"
            )
        if not marks <= own:
            marks, settled_by = marks & own, repr(digits)
    return marks


def _mark_in(doubtful: TypedNumber) -> str:
    return doubtful.digits[-4]


def _plausible_mark(example: TypedNumber, numbers: Collection[TypedNumber], hints: DecimalHints) -> str | None:
    """Guess the mark of a column whose every mark precedes three digits. Return None if the evidence conflicts."""
    seen, is_money = _mark_in(example), bool(currency_of(example.unit))
    code = next(filter(None, map(currency_of, [example.unit, *re.split(r"[\s_()\[\]]", hints.heading)])), None)
    if code and seen == "." and (decimals := currency_decimals(code)) != 2:
        return "." if decimals else ","
    # Among several units, 1,250 kg may stand beside 950 g, so the sizes of its neighbours say nothing.
    if seen == "," and not is_money and len({number.unit.casefold() for number in numbers}) > 1:
        return None
    like_thousands, like_decimals = _suggested_by_neighbours(example, numbers)
    # Prices seldom have three decimals, and then they are small, as for a litre of fuel.
    is_large = like_thousands or any(len(number.digits) > len("9.999") for number in numbers)
    if is_money and (hints.expected_mark != seen or is_large) and not like_decimals:
        return "," if seen == "." else "."
    if hints.expected_mark == seen:
        looks_wrong = (is_money or like_thousands) and not like_decimals
    else:
        looks_wrong = like_decimals and not like_thousands
    return None if looks_wrong else hints.expected_mark


def _suggested_by_neighbours(example: TypedNumber, numbers: Iterable[TypedNumber]) -> tuple[bool, bool]:
    """Return whether the column's integers suggest a thousands mark, and whether they suggest a decimal one.

    1.299 beside 950 is hardly a decimal, and 1,250 beside 2 is hardly a thousand.
    """
    alike = (number.digits for number in numbers if number.unit == example.unit)
    whole = [int(digits) for digits in alike if digits.isdigit() and len(digits) < 18]
    return any(100 <= n < 1000 for n in whole), any(0 < n < 10 for n in whole)
