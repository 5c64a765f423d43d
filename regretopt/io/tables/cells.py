"""What one cell says: nothing, that a formula failed, or a number with a sign and a unit as people type it."""

import re
import unicodedata
from typing import NamedTuple

from regretopt.model.column import Cell, CellFault, FaultKind
from regretopt.model.units import CURRENCY, is_unit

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
