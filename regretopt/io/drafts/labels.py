"""What to call a column."""

import re

from regretopt.io.tables.table import DataTable
from regretopt.model.names import fold
from regretopt.model.units import currency_of, is_unit

CURRENCY_WORDS = {"euro": "EUR", "euros": "EUR", "dollars": "USD", "rupees": "INR", "yen": "JPY", "zloty": "PLN"}
PLAINER = {
    "inches": ("Size", "inches"),
    "grams": ("Weight", "g"),
    "type name": ("Type", ""),
    "op sys": ("Operating system", ""),
}


def label_and_unit(name: str) -> tuple[str, str]:
    """Those that a heading such as `Price_euros` or `Range [km]` holds."""
    text = " ".join(re.sub(r"(?<=[A-Za-z][a-z])(?=[A-Z][a-z])|_|(?<=[A-Za-z])\.(?=[A-Za-z])", " ", name).split())
    text = re.sub(r"^(Variant|mean -) ", "", text)
    if found := re.fullmatch(r"(.+?) ?\[(.+)\]", text):
        return found[1], _unit(found[2]) or found[2]
    if (found := re.fullmatch(r"(.+?) ?\(([^()]+)\)", text)) and (_unit(found[2]) or "/" in found[2]):
        return found[1], _unit(found[2]) or found[2]
    # A lone letter, or "min", is likelier to be part of the name.
    if (found := re.fullmatch(r"(.+?)(?: in)? (?!min$|in$)(\S{2,}|[€$£])", text)) and _unit(found[2]):
        return found[1], _unit(found[2])
    return PLAINER.get(text.casefold(), (text, ""))


def free_name(name: str, table: DataTable) -> str:
    taken = set(map(fold, table.columns))
    return next(free for free in (name, *(f"{name} {n + 2}" for n in range(len(taken)))) if fold(free) not in taken)


def _unit(word: str) -> str:
    currency = CURRENCY_WORDS.get(word.casefold()) or currency_of(word) or currency_of(word.upper())
    return currency or (word if is_unit(word) else "")
