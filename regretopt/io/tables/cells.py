"""Raw grids of cells, and what one cell or one heading says."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from regretopt import limits
from regretopt.model.catalog import Cell, CellFault, FaultKind, cell_text
from regretopt.model.units import CURRENCY, currency_of, is_unit

MISSING = frozenset(["", "na", "n/a", "n.a.", "#n/a", "nan", "null", "-", "--", "–", "—", "?"])
ERROR = re.compile(
    r"#[¡¿]?(?:DIV/0|REF|VALUE|NAME|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|ERROR"
    r"|WERT|BEZUG|ZAHL|VALEUR|NOM|NOMBRE|VALOR|VALORE|RIF|NOME|WAARDE|VERW|NAAM|DEEL/0|ARG|ADR|NAZWA|LICZBA|DZIEL/0)[!?]"
    r"|#GETTING_DATA|Err:[0-9]{3}|#{4,}",
    re.IGNORECASE,
)
"""What spreadsheets show for a formula that failed. #N/A only says that there is no value."""

NUMBER = re.compile(
    rf"(?P<sign>[-+(])? ?(?P<before>{CURRENCY})? ?(?P<inner>-)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,']| (?=[0-9]{3}(?![0-9])))*(?:[eE][-+]?[0-9]{1,3})?)"
    r"(?:(?<=[.,])-{1,2})? ?(?P<after>[^\s0-9()+.,:;_-][^()]{0,31}?)?(?P<end>[-)])?"
)
LONGEST_UNKNOWN_UNIT = 12


class TypedNumber(NamedTuple):
    negative: bool
    digits: str
    """With their marks, whose meaning only the whole column can tell."""
    unit: str
    is_bracketed: bool

    def value(self, decimal_mark: str) -> float:
        grouping = "[, ']" if decimal_mark == "." else "[. ']"
        size = float(re.sub(grouping, "", self.digits).replace(",", "."))
        return -size if self.negative else size


class UnreadableCell(Exception):
    """Ends the reading of a column."""

    def __init__(self, cell: int, kind: FaultKind, cause: str) -> None:
        self.fault = CellFault(cell, kind, cause)


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.strip().casefold() in MISSING


def is_error(cell: Cell) -> bool:
    return isinstance(cell, str) and ERROR.fullmatch(cell.strip()) is not None


def error_cause(cell: Cell) -> str:
    return f"{cell} is a spreadsheet error; mend the formula, or list it in missing_words under [columns]"


def looks_numeric(cell: Cell) -> bool:
    return not isinstance(cell, str) or typed_number(cell) is not None


def has_odd_sign(cell: Cell) -> bool:
    """A number but for one character that is not ASCII, as £5 is when the wrong code page makes it Ł5."""
    rest = str(cell).encode("ascii", "ignore").decode()
    return len(rest) == len(str(cell)) - 1 and looks_numeric(rest)


def typed_number(cell: str) -> TypedNumber | None:
    found = NUMBER.fullmatch(_normalised(cell))
    if found is None or (found["sign"] == "(") != (found["end"] == ")") or _is_prose(found["after"] or ""):
        return None
    # Accounts write a loss as (5) or 5-, and a price may be -$5 or $-5, but never two of these at once.
    minuses = (found["sign"] in ("-", "(")) + bool(found["inner"]) + (found["end"] == "-")
    unit = " ".join(filter(None, (found["before"], found["after"])))
    return None if minuses > 1 else TypedNumber(minuses == 1, found["digits"], unit, found["sign"] == "(")


def _normalised(cell: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", cell).split()).replace("−", "-").replace("–", "-").replace("’", "'")
    # Spreadsheets keep numbers as text by writing '12 or ="12".
    return text[2:-1] if text.startswith('="') else text.removeprefix("'")


def _is_prose(after: str) -> bool:
    """One short word after a number is taken for its unit. More is a phrase, as in "3 doors and a ramp"."""
    return (" " in after or len(after) > LONGEST_UNKNOWN_UNIT) and not is_unit(after)


Rows = list[list[Cell]]
Place = tuple[int, int]
"""A row and a column, from 0."""


class Grid(NamedTuple):
    """Row i is row i + 1 of the sheet, as a spreadsheet program would number it."""

    rows: Rows
    sheet: str | None = None
    separator: str | None = None
    hidden_rows: Collection[int] = ()
    hidden_columns: Collection[int] = ()
    merged: Sequence[tuple[Place, Place]] = ()
    uncalculated: Sequence[Place] = ()
    """Formulas whose value the file does not hold."""


def filled(row: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in row if cell_text(cell)]


def frame_grid(frame: Any) -> Grid:
    """From anything with `columns` and indexing by column, as pandas and Polars frames have."""
    limits.at_most(len(frame), limits.ROWS, "rows")
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        return Grid([[*names], [*names]])
    columns = [[name, *map(as_cell, frame[key])] for name, key in zip(names, frame.columns, strict=True)]
    return Grid([list(row) for row in zip(*columns, strict=True)])


def as_cell(value: object) -> Cell:
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, int | np.integer) and abs(int(value)) > 10**15:
        return str(value)  # an id, which a float would round
    if isinstance(value, int | float | np.number):
        return "" if np.isnan(value) else float(value)
    return "" if value is None or str(value) in ("<NA>", "NaT") else str(value)


def words(choices: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({choices})(?![a-z])")


def spoken(name: str) -> str:
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", " ", name).casefold().split())


SELLING_PRICE = words("price|msrp|rrp|retail|(verkaufs)?preis|vk|prix|precio|cena")
PRICE = words(f"{SELLING_PRICE.pattern}|cost|rent|fee")
LESS = words("weight|mass|consumption|emissions?|co2|noise|latency|delay|acceleration|age|mileage|distance|crime?|tax")
MORE = words(
    "ram|memory|storage|inbuilt|ssd|hd|speed|power|horsepower|torque|range|capacity|battery|rating|score|carat|mpg"
    "|screen|display|inches|camera|warranty|rooms?|seats|passengers|sound|quality"
)


# A format code's parts (ECMA-376 part 1, 18.8.31): quoted or escaped text, a currency, a colour or test, padding.
PART = re.compile(r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<money>[^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].'
                  r"|(?P<digits>(?i:general)|[0#?][0#?.,/]*(?:[eE][-+]0+)?)|(?P<plain>.)")  # fmt: skip


class Written(str):
    """Text made from a stored number, so no evidence of the decimal mark that the table's author uses."""


class Measure(NamedTuple):
    before: str = ""
    after: str = ""
    factor: float = 1

    def around(self, digits: str) -> str:
        return f"{self.before}{digits}{'' if self.after in ('', '%') else ' '}{self.after}"

    def written(self, value: float, mark: str | None) -> Written:
        # 1.234 could be read as a thousand, and 1.2340 cannot.
        digits = re.sub(r"^([1-9][0-9]{0,2}\.[0-9]{3})$", r"\g<1>0", f"{abs(value) * self.factor:.15g}")
        return Written("-" * (value < 0) + self.around(digits.replace(".", mark or ".")))


@lru_cache(maxsize=1024)
def measure_of(code: str) -> Measure | None:
    """What a format code says of a positive number. None if it names no unit, or one that depends on the value."""
    sides, side, factor, is_scaled = ["", ""], 0, 1, False
    for part in PART.finditer(code):
        if part["plain"] == ";":
            break
        if part["digits"]:
            side, is_scaled = 1, part["digits"].endswith(",")
        factor *= 100 if part["plain"] == "%" else 1
        sides[side] += part["quoted"] or part["escaped"] or part["money"] or part["plain"] or ""
    before, after = (text.strip(" \u00a0+-(),.") for text in sides)
    if is_scaled or re.search(r"\[[<>=]", code):  # 12000 is shown as 12k, but stored whole
        before, after = (text if currency_of(text) and " " not in text else "" for text in (before, after))
    for measure in (Measure(before, after, factor), Measure("", "%", factor) if factor > 1 else Measure()):
        if side and (measure.before or measure.after) and looks_numeric(measure.around("1")):
            return measure
    return None
