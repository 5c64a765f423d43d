"""Tells whether a column's decimal mark is the point or the comma.

A column is judged as a whole, since one cell such as "1.5" shows what the mark means in "1.234".
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from regretopt.io.tables.cells import TypedNumber, UnreadableCell, is_missing, typed_number
from regretopt.model.column import Cell, FaultKind
from regretopt.model.units import currency_of

READINGS = {
    mark: re.compile(rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{group} '])(?:[0-9]{{2}}\1)*[0-9]{{3}}(?:\1[0-9]{{3}})*)"
                     rf"(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?")
    for mark, group in ((".", ","), (",", "."))
}  # fmt: skip
TWO_WAYS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
"""Digits that are a number under either mark, and a thousand times larger under one."""
SURVEYED_CELLS = 500


@dataclass(frozen=True)
class DecimalHints:
    """What is known of a table's decimal mark: a setting, its being plain CSV, and what its other columns use."""

    decimal: str | None = None
    comma_separated: bool = True
    survey: Callable[[], set[str]] = set

    @cached_property
    def marks(self) -> set[str]:
        return self.survey()

    @property
    def expected_mark(self) -> str | None:
        """That of the other columns. If they show none, plain CSV uses the point."""
        if len(self.marks) == 1:
            return max(self.marks)
        return "." if self.comma_separated and not self.marks else None


def possible_marks(digits: str) -> set[str]:
    return {mark for mark, reading in READINGS.items() if reading.fullmatch(digits)}


def marks_used(columns: Iterable[Sequence[Cell]]) -> set[str]:
    """The decimal marks that some column of numbers certainly uses."""
    used = set()
    for cells in columns:
        written = [
            typed_number(cell) for cell in cells[:SURVEYED_CELLS] if isinstance(cell, str) and not is_missing(cell)
        ]
        if written and all(written):
            marks = set.intersection(*(possible_marks(each.digits) for each in written if each))
            used |= marks if len(marks) == 1 else set()
    return used


def decimal_mark(numbers: Mapping[int, TypedNumber], hints: DecimalHints) -> str:
    """From the digits if they tell, and otherwise from their setting. `numbers` are by cell."""
    marks = _marks_that_fit(numbers, hints.decimal)
    doubtful = {at: number for at, number in numbers.items() if TWO_WAYS.fullmatch(number.digits)}
    if len(marks) == 1 or not doubtful:
        return max(marks)
    at, example = next(iter(doubtful.items()))
    is_one_mark = len({_mark_in(number) for number in doubtful.values()}) == 1
    if is_one_mark and (mark := _plausible_mark(example, numbers.values(), hints)):
        return mark
    digits, seen = example.digits, _mark_in(example)
    readings = f"{digits.replace(seen, '')} or {digits.replace(seen, '.')}"
    advice = 'say which mark is the decimal one with decimal = "." or ","'
    raise UnreadableCell(at, FaultKind.DECIMAL_MARK, f"{digits!r} could be {readings}; {advice}")


def _marks_that_fit(numbers: Mapping[int, TypedNumber], stated: str | None) -> set[str]:
    """Those under which every cell is a number."""
    marks, settled_by = {stated} if stated else {".", ","}, f'decimal = "{stated}"'
    for at, (_, digits, *_) in numbers.items():
        if not (own := possible_marks(digits)):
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
    """For a column whose every mark comes before three digits. None where the signs conflict."""
    seen, is_money = _mark_in(example), bool(currency_of(example.unit))
    # Among several units, 1,250 kg may stand beside 950 g, so the sizes of its neighbours say nothing.
    if seen == "," and not is_money and len({number.unit.casefold() for number in numbers}) > 1:
        return None
    like_thousands, like_decimals = _suggested_by_neighbours(example, numbers)
    # Prices seldom have three decimals.
    if is_money and hints.expected_mark != seen and not like_decimals:
        return "," if seen == "." else "."
    if hints.expected_mark == seen:
        looks_wrong = (is_money or like_thousands) and not like_decimals
    else:
        looks_wrong = like_decimals and not like_thousands
    return None if looks_wrong else hints.expected_mark


def _suggested_by_neighbours(example: TypedNumber, numbers: Iterable[TypedNumber]) -> tuple[bool, bool]:
    """Thousands, and decimals: 1.299 beside 950 is hardly a decimal, and 1,250 beside 2 hardly a thousand."""
    alike = (number.digits for number in numbers if number.unit == example.unit)
    whole = [int(digits) for digits in alike if digits.isdigit() and len(digits) < 18]
    return any(100 <= n < 1000 for n in whole), any(0 < n < 10 for n in whole)
