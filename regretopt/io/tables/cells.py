"""A raw grid of cells, and the parsing of one cell or heading: missing values, errors, numbers and keywords."""

import math
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from regretopt import limits
from regretopt.model.catalog import Cell, CellFault, FaultKind, cell_text
from regretopt.model.units import currency_named, currency_of, is_unit

MISSING = frozenset(["", "na", "n/a", "n.a.", "#n/a", "nan", "null", "-", "--", "–", "—", "?"])
ERROR = re.compile(
    r"#[¡¿]?(?:DIV/0|REF|VALUE|NAME|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|ERROR"
    r"|WERT|BEZUG|ZAHL|VALEUR|NOM|NOMBRE|VALOR|VALORE|RIF|NOME|WAARDE|VERW|NAAM|DEEL/0|ARG|ADR|NAZWA|LICZBA|DZIEL/0)[!?]"
    r"|#GETTING_DATA|Err:[0-9]{3}|#{4,}",
    re.IGNORECASE,
)
"""What spreadsheets show for a formula that failed. #N/A only says that there is no value."""

NUMBER = re.compile(
    r"(?P<sign>[-+(])? ?(?P<before>[^\s0-9()+.,-][^0-9()+,-]{0,6}?)?? ?(?P<inner>-)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,']| (?=[0-9]{3}(?![0-9])))*(?:[eE][-+]?[0-9]{1,3})?)"
    r"(?:(?<=[.,])-{1,2}| ?[/:][-=])? ?(?P<after>[^\s0-9()+.,:;_-][^()]{0,31}?)?(?P<end>[-)])?"
)
RATE, SUFFIX = re.compile(r"(\S+ ?)?(( ?/ ?| ?per )[^\W\d]+)+"), re.compile("(?![KM]$)[A-Z]{1,2}[0-9]?")
LONGEST_UNKNOWN_UNIT = 12
ARABIC_MARKS = str.maketrans("\u066b\u066c", ".,", "\u200e\u200f\u061c")
BLOCK_ROWS = 500
LARGEST_EXACT = 10**15
NUMERIC_DTYPE = re.compile(r"(u?int|float)(8|16|32|64)", re.IGNORECASE)
"""The names that pandas and Polars give to the numbers that NumPy has too."""

Rows = list[list[Cell]]
Place = tuple[int, int]
"""A row and a column, from 0."""


class TypedNumber(NamedTuple):
    """A number that was typed as text, split into its parts."""

    negative: bool
    digits: str
    """The digits with their points and commas, whose meaning only the whole column can tell."""
    unit: str
    is_bracketed: bool

    def value(self, decimal_mark: str) -> float:
        grouping = "[, ']" if decimal_mark == "." else "[. ']"
        size = float(re.sub(grouping, "", self.digits).replace(",", "."))
        return -size if self.negative else size


class UnreadableCell(Exception):
    """Raised to stop reading a column as numbers. `fault` names the cell and the reason."""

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
    """Return whether a cell is a number but for one non-ASCII character, as when a wrong encoding makes £5 Ł5."""
    rest = str(cell).encode("ascii", "ignore").decode()
    return len(rest) == len(str(cell)) - 1 and looks_numeric(rest)


def typed_number(cell: str) -> TypedNumber | None:
    """Parse text such as "-$1,299.00" or "16 GB", or return None if it is not a number."""
    found = NUMBER.fullmatch(_normalised(cell))
    if found is None or (found["sign"] == "(") != (found["end"] == ")"):
        return None
    before, after, digits = found["before"] or "", found["after"] or "", found["digits"]
    if before.isalpha() and digits[0] == ".":  # the point of Rs.500
        digits = digits[1:]
    if before:
        before = re.sub(r" (?=\W$)", "", before)  # US $
        # After letters, a hyphen or more letters make a model's name: RM-500, AMD 5600X.
        is_name = before.isalpha() and (f"{before}-" in cell or SUFFIX.fullmatch(after))
        if is_name or not (code := currency_named(before)):
            return None
        before = code if "/" in before else before
    if _is_prose(after) and not (RATE.fullmatch(after) and (before or currency_of(after))):
        return None
    # Accounts write a loss as (5) or 5-, and a price may be -$5 or $-5, but never two of these at once.
    minuses = (found["sign"] in ("-", "(")) + bool(found["inner"]) + (found["end"] == "-")
    unit = " ".join(filter(None, (before, after)))
    return None if minuses > 1 else TypedNumber(minuses == 1, digits, unit, found["sign"] == "(")


def _normalised(cell: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", cell).split()).replace("−", "-").replace("–", "-").replace("’", "'")
    if not text.isascii():  # Arabic and Indian digits and marks, and the marks of writing direction
        text = re.sub(r"\d", lambda digit: str(int(digit[0])), text).translate(ARABIC_MARKS).strip()
    # Spreadsheets keep numbers as text by writing '12 or ="12".
    return text[2:-1] if text.startswith('="') else text.removeprefix("'")


def _is_prose(after: str) -> bool:
    """Return whether the text after a number is a phrase, as in "3 doors and a ramp", and not a unit."""
    return (" " in after or len(after) > LONGEST_UNKNOWN_UNIT) and not is_unit(after)


Blocks = Mapping[int, Sequence[np.ndarray]]
"""Runs of up to BLOCK_ROWS rows as an array for each column, by the index of their first row."""


class Grid(NamedTuple):
    """The cells of a sheet or text file, with its formatting. `rows[i]` is row i + 1 in a spreadsheet program."""

    rows: Rows
    sheet: str | None = None
    separator: str | None = None
    hidden_rows: Collection[int] = ()
    hidden_columns: Collection[int] = ()
    merged: Sequence[tuple[Place, Place]] = ()
    uncalculated: Sequence[Place] = ()
    """Formulas whose value the file does not hold."""
    blocks: Blocks = {}
    """Rows that are stored by column, to spare a long table a Python object for each cell. In `rows` they are empty."""
    notes: tuple[str, ...] = ()

    def unpacked(self, but: Collection[int] = ()) -> "Grid":
        """Return the grid with its blocks written into `rows`, except those that start at these rows."""
        rows = list(self.rows)
        for start in self.blocks.keys() - but:
            columns = [column.tolist() for column in self.blocks[start]]
            rows[start : start + len(columns[0])] = map(list, zip(*columns, strict=True))
        return self._replace(rows=rows, blocks={start: self.blocks[start] for start in but})


def filled(row: Sequence[Cell]) -> list[Cell]:
    """Return the cells that are not blank."""
    return [cell for cell in row if cell_text(cell)]


def frame_grid(frame: Any) -> Grid:
    """Return the grid of anything with `columns` and indexing by column, as pandas and Polars frames have."""
    limits.at_most(len(frame), limits.ROWS, "rows")
    names = [str(name) for name in frame.columns]
    if not names or len(set(names)) < len(names):
        return Grid([[*names], [*names]])
    columns = [_frame_cells(frame[key]) for key in frame.columns]
    size = len(columns[0])
    blocks = {at + 1: [column[at : at + BLOCK_ROWS] for column in columns] for at in range(0, size, BLOCK_ROWS)}
    return Grid([[*names], *repeat([], size)], blocks=blocks)


def _frame_cells(column: Any) -> np.ndarray:
    """Return `as_cell` of each value. A column of numbers that it would only make floats is converted at once."""
    if NUMERIC_DTYPE.fullmatch(str(getattr(column, "dtype", ""))):
        values = np.asarray(column)
        if values.dtype.kind in "fiu" and (np.abs(floats := values.astype(float)) <= LARGEST_EXACT).all():
            return floats
    return np.array(list(map(as_cell, column)), object)


def as_cell(value: object) -> Cell:
    """Convert a value from a data frame or workbook to text or a float. A missing value becomes ""."""
    if isinstance(value, float):
        return "" if math.isnan(value) else float(value)
    if isinstance(value, str):
        return value
    if isinstance(value, (bool, np.bool_)):
        return str(value).lower()
    if isinstance(value, (int, np.integer)):
        return str(value) if abs(int(value)) > LARGEST_EXACT else float(value)  # a float would round a long id
    if isinstance(value, np.number):
        return as_cell(float(value))
    return "" if value is None or str(value) in ("<NA>", "NaT") else str(value)


def words(choices: str) -> re.Pattern[str]:
    """Compile a pattern that matches any of the alternatives as a whole word."""
    return re.compile(rf"(?<![a-z])({choices})(?![a-z])")


def spoken(name: str) -> str:
    """Split a heading such as `unitPrice` or `unit_price` into words in lower case."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", " ", unicodedata.normalize("NFKC", name)).casefold().split())


PRICE = words(
    r"prices?|cost|rent|fee|msrp|rrp|retail|\w*preis|vk|prix|precio|prezzo|preço|prijs|cena|pris|fiyat|harga|giá"
    "|цена|価格|价格|가격"
)
LESS = words("weight|mass|consumption|emissions?|co2|noise|latency|delay|acceleration|age|mileage|distance|crime?|tax")
MORE = words(
    "ram|memory|storage|inbuilt|ssd|hd|speed|power|horsepower|torque|range|capacity|battery|rating|score|carat|mpg"
    "|screen|display|inches|camera|warranty|rooms?|seats|passengers|sound|quality"
)


class Written(str):
    """Text made from a stored number, which is therefore no evidence of the table's decimal mark."""


class Measure(NamedTuple):
    """How a number format shows a unit: the text before and after the digits, and a factor such as 100 for %."""

    before: str = ""
    after: str = ""
    factor: float = 1

    def around(self, digits: str) -> str:
        return f"{self.before}{digits}{'' if self.after in ('', '%') else ' '}{self.after}"

    def written(self, value: float, mark: str | None) -> Written:
        """Write a stored number with this unit and the given decimal mark."""
        # 1.234 could be read as a thousand, and 1.2340 cannot.
        digits = re.sub(r"^([1-9][0-9]{0,2}\.[0-9]{3})$", r"\g<1>0", f"{abs(value) * self.factor:.15g}")
        return Written("-" * (value < 0) + self.around(digits.replace(".", mark or ".")))
