"""Reads a column's cells as numbers, as people write them: with marks, units and currency signs.

A column is read as a whole, since one cell such as "1.5" shows what the mark means in "1.234".
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.model.units import CURRENCY, cell_factors, clash, commonest, converted, currency_of, is_unit

Cell = str | float
MISSING = frozenset(["", "na", "n/a", "n.a.", "#n/a", "nan", "null", "-", "--", "–", "—", "?"])
ERROR = re.compile(
    r"#[¡¿]?(?:DIV/0|REF|VALUE|NAME|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|ERROR"
    r"|WERT|BEZUG|ZAHL|VALEUR|NOM|NOMBRE|VALOR|VALORE|RIF|NOME|WAARDE|VERW|NAAM|DEEL/0|ARG|ADR|NAZWA|LICZBA|DZIEL/0)[!?]"
    r"|#GETTING_DATA|Err:[0-9]{3}|#{4,}",
    re.IGNORECASE,
)
"""What spreadsheets show for a formula that failed. #N/A only says that there is no value."""
LARGEST = 1e30

CELL = re.compile(
    rf"(?P<sign>[-+(])? ?(?P<before>{CURRENCY})? ?(?P<inner>-)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,']| (?=[0-9]{3}(?![0-9])))*(?:[eE][-+]?[0-9]{1,3})?)"
    r"(?:(?<=[.,])-{1,2})? ?(?P<after>[^\s0-9()+.,:;_-][^()]{0,31}?)?(?P<end>[-)])?"
)
READINGS = {
    mark: re.compile(rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{group} '])(?:[0-9]{{2}}\1)*[0-9]{{3}}(?:\1[0-9]{{3}})*)"
                     rf"(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?")
    for mark, group in ((".", ","), (",", "."))
}  # fmt: skip
TWO_WAYS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")


class Fault(NamedTuple):
    cell: int
    cause: str


@dataclass(frozen=True)
class ColumnNumbers:
    values: Floats
    """NaN where a cell is missing."""
    unit: str = ""
    fault: Fault | None = None
    is_mixed: bool = False
    """The cells have different units, and the commonest was taken."""


@dataclass(frozen=True)
class DecimalHints:
    """What is known of a table's decimal mark: a setting, its being plain CSV, and what its other columns use."""

    decimal: str | None = None
    comma_separated: bool = True
    survey: Callable[[], set[str]] = set

    @cached_property
    def marks(self) -> set[str]:
        return self.survey()


class _Written(NamedTuple):
    negative: bool
    digits: str
    unit: str


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.strip().casefold() in MISSING


def is_error(cell: Cell) -> bool:
    return isinstance(cell, str) and ERROR.fullmatch(cell.strip()) is not None


def error_cause(cell: Cell) -> str:
    return f"{cell} is a spreadsheet error; mend the formula, or list it in missing_words under [columns]"


def _split(cell: str) -> _Written | None:
    text = " ".join(unicodedata.normalize("NFKC", cell).split()).replace("−", "-").replace("–", "-").replace("’", "'")
    # Spreadsheets keep numbers as text by writing '12 or ="12".
    found = CELL.fullmatch(text[2:-1] if text.startswith('="') else text.removeprefix("'"))
    if found is None or (found["sign"] == "(") != (found["end"] == ")"):
        return None
    after = found["after"] or ""
    if (" " in after or len(after) > 12) and not is_unit(after):
        return None
    minuses = (found["sign"] in ("-", "(")) + bool(found["inner"]) + (found["end"] == "-")
    unit = " ".join(filter(None, (found["before"], found["after"])))
    return None if minuses > 1 else _Written(minuses == 1, found["digits"], unit)


def looks_numeric(cell: Cell) -> bool:
    return not isinstance(cell, str) or _split(cell) is not None


def _marks_of(digits: str) -> set[str]:
    return {mark for mark, reading in READINGS.items() if reading.fullmatch(digits)}


def marks_used(columns: Iterable[Sequence[Cell]]) -> set[str]:
    """The decimal marks that some column of numbers certainly uses."""
    used = set()
    for cells in columns:
        written = [_split(cell) for cell in cells[:500] if isinstance(cell, str) and not is_missing(cell)]
        if written and all(written):
            marks = set.intersection(*(_marks_of(each.digits) for each in written if each))
            used |= marks if len(marks) == 1 else set()
    return used


class _Unreadable(Exception):
    pass


def read_quantities(
    cells: Sequence[Cell],
    decimal_hints: DecimalHints,
    bare_unit: str | None = None,
    gaps: Sequence[bool] | None = None,
    leniently: bool = False,
) -> ColumnNumbers:
    """`bare_unit` is the unit of cells that name none, and the one that the others are converted to.

    `gaps` marks the missing cells, if not the usual ones. `leniently`, a cell that cannot be read is missing too.
    """
    values = _plain(cells) if decimal_hints.decimal != "," and not any(gaps or ()) else None
    if values is not None:
        return ColumnNumbers(values, bare_unit or "")
    values = np.full(len(cells), np.nan)
    written: dict[int, _Written] = {}
    try:
        for at, cell in enumerate(cells):
            if gaps[at] if gaps else is_missing(cell):
                continue
            if not isinstance(cell, str):
                values[at] = cell
            elif (parts := _split(cell)) and (not leniently or _marks_of(parts.digits)):
                written[at] = parts
            elif not leniently:
                raise _Unreadable(at, error_cause(cell) if is_error(cell) else f"{cell[:60]!r} is not a number")
        mark = _decimal_mark(written, decimal_hints)
        for at, (negative, digits, _) in written.items():
            number = float(re.sub("[, ']" if mark == "." else "[. ']", "", digits).replace(",", "."))
            values[at] = -number if negative else number
        if (huge := np.flatnonzero(np.abs(values) > LARGEST)).size and not leniently:
            raise _Unreadable(int(huge[0]), f"{cells[huge[0]]!r} is too large")
        values[huge] = np.nan
        units = {at: written[at].unit if at in written else "" for at in np.flatnonzero(values == values).tolist()}
        return _in_one_unit(
            values, {at: unit for at, unit in units.items() if unit or values[at]}, bare_unit, leniently
        )
    except _Unreadable as error:
        return ColumnNumbers(values, fault=Fault(*error.args))


def _in_one_unit(values: Floats, units: dict[int, str], stated: str | None, leniently: bool) -> ColumnNumbers:
    named = [unit for unit in units.values() if unit]
    target = stated or commonest(named, has_bare=len(named) < len(units))
    factors = cell_factors(set(units.values()), target)
    if stated or currency_of(target):
        factors[""] = 1.0
    for at, unit in units.items():
        if (factor := factors[unit]) is None and not leniently:
            if unit:
                raise _Unreadable(at, clash(unit, target or "a plain number"))
            advice = f'if it is too, say unit = "{target}" under [columns]'
            raise _Unreadable(at, f"this number has no unit, and others are in {target}; {advice}")
        if factor != 1:
            values[at] = np.nan if factor is None else converted(values[at], factor)
    # Thousands of a currency, or of nothing, are a way to write the number and not another unit.
    is_scaled = bool(target) and not currency_of(target)
    is_mixed = any(factor is None or (is_scaled and factor != 1) for unit, factor in factors.items() if unit)
    return ColumnNumbers(values, target, is_mixed=is_mixed and not stated)


def _plain(cells: Sequence[Cell]) -> Floats | None:
    """The quick way, for a column as a program would write it."""
    try:
        values = np.array(cells, float)
    except ValueError:
        return None
    dotted = (cell.strip(" +-") for cell in cells if isinstance(cell, str) and "." in cell)
    first = next(dotted, None)
    two_ways = first is not None and TWO_WAYS.fullmatch(first) and all(map(TWO_WAYS.fullmatch, dotted))
    underscored = any("_" in cell for cell in cells if isinstance(cell, str))
    return None if two_ways or underscored or not np.all(np.abs(values) <= LARGEST) else values


def _decimal_mark(written: dict[int, _Written], decimal_hints: DecimalHints) -> str:
    marks, witness = {decimal_hints.decimal} if decimal_hints.decimal else {".", ","}, ""
    for at, (_, digits, _) in written.items():
        if not (own := _marks_of(digits)):
            raise _Unreadable(at, f"{digits!r} is not a number")
        if not marks & own:
            reason = repr(witness) if witness else f'decimal = "{decimal_hints.decimal}"'
            raise _Unreadable(at, f"{digits!r} and {reason} disagree on the decimal mark")
        witness = digits if not marks <= own else witness
        marks &= own
    doubtful = {at: each for at, each in written.items() if TWO_WAYS.fullmatch(each.digits)}
    if len(marks) == 1 or not doubtful:
        return max(marks)
    at, example = next(iter(doubtful.items()))
    used = {each.digits[-4] for each in doubtful.values()}
    sign, other = example.digits[-4], ".,"[example.digits[-4] == "."]
    whole = [
        int(each.digits)
        for each in written.values()
        if each.unit == example.unit and each.digits.isdigit() and len(each.digits) < 18
    ]
    # 1.299 beside 950 is hardly a decimal, and 1,250 beside 2 hardly a thousand, whatever other columns do.
    like_thousands, like_decimals = any(100 <= n < 1000 for n in whole), any(0 < n < 10 for n in whole)
    is_money = bool(currency_of(example.unit))
    assumed = (
        max(decimal_hints.marks)
        if len(decimal_hints.marks) == 1
        else "."
        if decimal_hints.comma_separated and not decimal_hints.marks
        else None
    )
    if len(used) == 1 and (is_money or len({each.unit.casefold() for each in written.values()}) == 1 or sign == "."):
        if is_money and assumed != sign and not like_decimals:
            return other
        looks_wrong = (
            (is_money or like_thousands) and not like_decimals
            if assumed == sign
            else like_decimals and not like_thousands
        )
        if assumed and not looks_wrong:
            return assumed
    readings = f"{example.digits.replace(sign, '')} or {example.digits.replace(sign, '.')}"
    raise _Unreadable(
        at, f'{example.digits!r} could be {readings}; say which mark is the decimal one with decimal = "." or ","'
    )
