"""Criteria that lie inside longer text, such as the two in "128GB SSD + 1TB HDD"."""

import re
from typing import Any, NamedTuple

import numpy as np

from regretopt.arrays import Bools
from regretopt.errors import InputError
from regretopt.io.drafts.draft import Guess
from regretopt.io.drafts.labels import free_name
from regretopt.io.drafts.levels import ordered_guess, taste_guess
from regretopt.io.drafts.numbers import numeric_guess
from regretopt.io.drafts.vocabulary import PROCESSORS
from regretopt.io.instances.derived_columns import with_derived
from regretopt.io.instances.schema import ColumnSection
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.model.column import cell_text

COMMON_SHARE, NEARLY_ALL, ROWS_A_BRAND = 0.6, 0.9, 5
AMOUNT = r"\d+(?:[.,]\d+)* ?"
BYTES = f"{AMOUNT}[KMGT]B"


class Amount(NamedTuple):
    name: str
    pattern: str
    unit: str | None = None
    combine: str | None = None


DRIVES = [
    Amount("SSD", rf"\b({BYTES}) (?:SSD|NVMe|Flash|eMMC)", "GB", "sum"),
    Amount("HDD", rf"\b({BYTES}) (?:HDD|Hybrid|SSHD)", "GB", "sum"),
]
MEMORIES = [
    Amount("RAM", rf"\b({BYTES}) RAM\b", "GB"),
    Amount("Storage", rf"\b({BYTES}) (?:inbuilt|built-in|internal|storage|ROM)\b", "GB"),
]
OTHERS = [
    Amount("Battery capacity", rf"\b({AMOUNT}mAh)\b"),
    Amount("Battery capacity", rf"\b({AMOUNT}k?Wh)\b"),
    Amount("Screen size", rf'\b({AMOUNT})(?:-?inch(?:es)?\b|")', "inches"),
    Amount("Resolution", r"\b(\d{3,4}) ?[x×] ?(\d{3,4})\b(?! ?(?:[x×]|[cm]m))", "px", "max"),
    Amount("Main camera", rf"\b({AMOUNT}MP)\b"),
    Amount("Clock speed", rf"\b({AMOUNT}[MG]Hz)\b", "GHz"),
    Amount("Refresh rate", rf"\b({AMOUNT}Hz) (?:display|refresh|screen)"),
    Amount("Weight", rf"\b({AMOUNT}(?-i:k?g))\b"),
]


def amount_guesses(column: TableColumn, table: DataTable) -> list[Guess]:
    def is_common(*amounts: Amount) -> bool:
        return bool(np.any([_holds(column, amount) for amount in amounts], axis=0).mean() >= COMMON_SHARE)

    found = [amount for amount in DRIVES if _holds(column, amount).any()] if is_common(*DRIVES) else []
    found += filter(is_common, MEMORIES)
    # Bytes with no word beside them are told apart only by their column's name.
    bare = Amount(f"{column.name} amount", rf"(?<!upto )(?<!up to )\b({BYTES})\b", "GB")
    found += filter(is_common, OTHERS if found else [bare, *OTHERS])
    guesses = []
    for amount in found:
        sources = [column.name, *([] if amount is bare or amount.combine == "sum" else _slipped(amount, column, table))]
        keys: dict[str, Any] = {"join": sources} if sources[1:] else {"from": column.name}
        keys |= {key: value for key, value in amount._asdict().items() if value and key != "name"}
        if derived := _derived(table, amount.name, keys):
            guess = numeric_guess(derived)
            guess.column = keys | guess.column
            guesses.append(guess)
    return [*filter(None, [processor_guess(column, table)]), *guesses]


def processor_guess(column: TableColumn, table: DataTable) -> Guess | None:
    """A processor's class says more than its clock, but only where few rows have one that is not known."""
    classes = "|".join(sorted(PROCESSORS.split("|"), key=len, reverse=True))
    amount = Amount("Processor class", rf"\b({classes})\b")
    keys = {"from": column.name, "pattern": amount.pattern}
    if _holds(column, amount).mean() < NEARLY_ALL:
        return None
    derived = _derived(table, amount.name, keys, is_numeric=False)
    if guess := ordered_guess(derived, None) if derived else None:
        guess.column = keys
    return guess


def brand_guess(title: TableColumn, table: DataTable) -> Guess | None:
    """The first word of the titles, where a few such words cover many rows."""
    keys = {"from": title.name, "pattern": r"^\S+"}
    column = _derived(table, "Brand", keys, is_numeric=False)
    if column is None or not 2 < column.level_count <= len(title.cells) / ROWS_A_BRAND:
        return None
    if guess := taste_guess(column):
        guess.column = keys
        guess.doubts.append(f"the first word of {title.name} is taken for the brand")
    return guess


def _holds(column: TableColumn, amount: Amount) -> Bools:
    search = re.compile(amount.pattern, re.IGNORECASE).search
    return np.array([bool(search(cell_text(cell)[:500])) for cell in column.cells])[column.codes]


def _slipped(amount: Amount, column: TableColumn, table: DataTable) -> list[str]:
    """In scraped tables a row that lacks one cell has the rest in the wrong columns."""
    lacking, names = ~_holds(column, amount), []
    for other in table.columns.values():
        if lacking.any() and other.quantities.fault:
            holds = _holds(other, amount)
            if (holds & lacking).sum() > (holds & ~lacking).sum():
                names.append(other.name)
                lacking &= ~holds
    return names


def _derived(table: DataTable, name: str, keys: dict[str, Any], is_numeric: bool = True) -> TableColumn | None:
    name = free_name(name, table)
    try:
        column = with_derived(table, {name: ColumnSection.model_validate(keys)})[name]
    except InputError:
        return None
    return column if column.is_varied and not (is_numeric and column.quantities.fault) else None
