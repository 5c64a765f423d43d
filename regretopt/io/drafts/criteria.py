"""Guesses a criterion from a column of numbers, levels, prices or longer text."""

import re
from typing import Any, NamedTuple

import numpy as np

from regretopt.arrays import Bools
from regretopt.errors import InputError
from regretopt.io.drafts.draft import Guess
from regretopt.io.drafts.vocabulary import (
    BRAND,
    CODE,
    GRADE,
    KIND,
    LETTERS,
    MAIN,
    MINOR,
    ORDERS,
    PRICE_RANK,
    PROCESSORS,
    RUNNING_COST,
    SPARE,
    TASTE,
    UNKNOWN,
    UNWANTED,
    USUAL,
    YES_OR_NO,
    concern_of,
    free_name,
    label_and_unit,
)
from regretopt.io.instances.catalog import with_derived
from regretopt.io.instances.schema import ColumnSection
from regretopt.io.tables.cells import PRICE, SELLING_PRICE, has_odd_sign, looks_numeric, spoken, words
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.model.catalog import cell_text
from regretopt.model.names import fold
from regretopt.model.units import currency_of

MOST_ODD_CELLS = 20
DROPPABLE_SHARE = 0.02
SIDES = re.compile(r"\d ?[x×] ?\d")

MOST_BRANDS, MOST_TASTES, MOST_SPELLINGS = 60, 12, 100

ASKED_NOW = words("sales?|selling|current|final|special|discounted|offer|our|now|gross|incl")
NOT_ASKED = words("list|msrp|rrp|uvp|compare|old|was|original|previous|max(imum)?|excl?|net|per|competitor|average")
NO_AMOUNT = words("rank(ing)?|rating|score|change|date|updated|percent|pct|%")

COMMON_SHARE, NEARLY_ALL, ROWS_A_BRAND = 0.6, 0.9, 5
AMOUNT = r"\d+(?:[.,]\d+)* ?"
BYTES = f"{AMOUNT}[KMGT]B"


def _describe(guess: Guess, column: TableColumn, missing: str) -> None:
    """Add the label, the unit and the treatment of missing values to a guess."""
    label, unit = label_and_unit(column.name)
    display: dict[str, Any] = {"label": label} if label != column.name else {}
    guess.keys |= display | ({"unit": unit} if unit and not column.number_unit and "order" not in guess.keys else {})
    if column.has_mixed_units and column.number_unit and guess.keys.get("prefer", "any") != "any":
        guess.column["unit"] = column.number_unit
    if column.missing_words:
        guess.column["missing_words"] = list(column.missing_words)
    if column.missing.any():
        guess.keys["missing"] = missing
        texts = dict.fromkeys(cell_text(column.cells[code]) for code in np.unique(column.codes[column.missing]))
        what = ", ".join(repr(text[:40]) if text else "no value" for text in texts)
        outcome = {"drop": "dropped", "worst": "counted as the worst"}.get(missing, f"counted as {missing!r}")
        guess.doubts.append(f"{column.where(column.missing)}: {what}; {outcome}")


def measures_something(column: TableColumn, direction: str | None) -> bool:
    """Return whether a column holds measurements. "1920x1080" and "4WD" read as numbers, but are none."""
    is_number = np.array([looks_numeric(cell) and not SIDES.search(cell_text(cell)) for cell in column.cells])
    share = float(is_number[column.codes[~column.missing]].mean())
    if direction or concern_of(column.name):
        return share >= 0.5
    return share > 0.8 and not (TASTE.search(spoken(column.name)) and not column.is_plain_numbers)


def without_odd_cells(column: TableColumn) -> TableColumn:
    """Treat a few words and errors among numbers as missing values. With many, the column stays text."""
    odd = [cell for cell, gap in zip(column.cells, column.gaps, strict=True) if not gap and not looks_numeric(cell)]
    if not 0 < len(odd) <= MOST_ODD_CELLS:
        return column
    cleaned = column.also_missing(odd)
    return column if cleaned.missing.all() else cleaned


def numeric_guess(column: TableColumn, direction: str | None = None) -> Guess:
    """Propose a numeric criterion. With no known direction it is an ideal point, which allows for either."""
    concern = concern_of(column.name) or concern_of(column.number_unit)
    prefer = direction or (concern.prefer if concern else "ideal")
    rank = MAIN if direction else concern.rank if concern else UNKNOWN
    guess = Guess(column.name, {"prefer": prefer}, rank, concern.topic if concern else "", column.numbers())
    if prefer == "ideal" and column.missing.mean() > DROPPABLE_SHARE:
        guess.keys["prefer"] = "high"
        guess.doubts.append(f"{column.name}: more is taken to be better, which is only a guess")
    elif not concern and not direction:
        guess.doubts.append(f"{column.name}: the name gives no direction, so each person may have an ideal")
    _describe(guess, column, "drop" if guess.keys["prefer"] == "ideal" else "worst")
    return guess


def ordered_guess(column: TableColumn, direction: str | None) -> Guess | None:
    """Propose an ordinal criterion, if the levels belong to a known order such as poor, fair, good."""
    if len(set(column.cells)) > MOST_SPELLINGS:
        return None
    levels, name = _levels(column), spoken(column.name)
    orders = [*YES_OR_NO, *ORDERS, *([LETTERS] if GRADE.search(name) else [])]
    order = next((order for order in orders if set(levels) <= set(order)), None)
    if order is None or len(levels) < 2:
        return None
    is_binary, concern = order in YES_OR_NO, concern_of(column.name)
    # "Low" noise is wanted, while "good" is good whatever it is said of.
    is_cost = (is_binary or "low" in order) and bool(PRICE.search(name) or (concern and concern.prefer == "low"))
    is_reversed = direction == "low" if direction else is_cost or (is_binary and bool(UNWANTED.search(name)))
    ranked = [level for level in order if level in levels][:: -1 if is_reversed else 1]
    places = np.array([ranked.index(fold(cell)) if fold(cell) in ranked else np.nan for cell in column.cells], float)
    rank = MINOR if is_binary and not direction else MAIN
    guess = Guess(column.name, {"order": [levels[level] for level in ranked]}, rank, values=places[column.codes])
    _describe(guess, column, "worst")
    return guess


def taste_guess(column: TableColumn) -> Guess | None:
    """Propose a categorical criterion with no order, if the column has few levels and some rows share one."""
    name, count = spoken(column.name), len(np.unique(column.levels.indices[~column.missing]))
    is_brand = bool(BRAND.fullmatch(name))
    if not 1 < count <= (MOST_BRANDS if is_brand else MOST_TASTES) or count == (~column.missing).sum():
        return None
    rank = USUAL if KIND.fullmatch(name) else MINOR if TASTE.search(name) else SPARE
    guess = Guess(column.name, {"prefer": "any"}, MAIN if is_brand else rank, "brand" if is_brand else "")
    _describe(guess, column, "unknown")
    guess.keys.pop("unit", None)
    if name == "company":
        guess.keys["label"] = "Brand"
    return guess


def _levels(column: TableColumn) -> dict[str, str]:
    rows = np.unique(column.codes, return_index=True)[1]
    return {fold(column.text(row)): column.text(row) for row in rows if not column.missing[row]}


def is_money(column: TableColumn) -> bool:
    name = spoken(column.name)
    if (
        CODE.search(name)
        or NO_AMOUNT.search(name)
        or not any(looks_numeric(c) or has_odd_sign(c) for c in column.cells)
    ):
        return False
    return bool(PRICE.search(name) or currency_of(column.number_unit) or currency_of(label_and_unit(column.name)[1]))


def price_guess(table: DataTable) -> Guess | None:
    """Propose the price. One that cannot be read is an error: without it, the dearest option would be best."""
    money = [c for c in table.columns.values() if is_money(c) and table.directions.get(c.name) != "high"]
    if not money:
        return None
    written = min(money, key=_doubt_as_price)
    column = without_odd_cells(written)
    try:
        if column.missing[~written.missing].mean() > 0.5:
            written.numbers()
        column = _without_placeholders(column)
    except InputError as error:
        raise InputError(f"the price cannot be read: {error}") from None
    guess = Guess(column.name, {"prefer": "low", "money": True}, PRICE_RANK, "price", column.numbers())
    _describe(guess, column, "drop")
    if others := [other.name for other in money if other.name != column.name]:
        guess.doubts.append(f"{column.name} is taken for the price, and not {' or '.join(others)}")
    if not column.number_unit and "unit" not in guess.keys:
        guess.doubts.append(f'{column.name} names no currency; add one to its criterion, such as unit = "EUR"')
    if (guess.values is not None) and (free := guess.values == 0).any():
        guess.doubts.append(f"{column.where(free)}: the price is 0, and is taken to mean free")
    return guess


def _without_placeholders(column: TableColumn) -> TableColumn:
    """Treat a lone negative value such as -1 among positive prices as missing."""
    values = column.numbers()
    negative = np.unique(column.codes[values < 0])
    if len(negative) != 1 or not (values > 0).any():
        return column
    return column.also_missing([column.cells[negative[0]]])


def _doubt_as_price(column: TableColumn) -> tuple[int, ...]:
    """Return a sort key that puts the likeliest selling price first."""
    name = spoken(column.name)
    return (
        bool(column.missing.mean() > 0.5),
        not SELLING_PRICE.search(name),
        bool(NOT_ASKED.search(name) or RUNNING_COST.search(name)),
        not PRICE.search(name),
        int(column.missing.mean() * 20),
        not ASKED_NOW.search(name),
        len(name),
    )


class Amount(NamedTuple):
    """A quantity to extract from longer text, such as the RAM in a product's description."""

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
    """Propose a criterion for each quantity that can be extracted from most of a column's texts."""

    def is_common(*amounts: Amount) -> bool:
        return bool(np.any([_holds(column, amount) for amount in amounts], axis=0).mean() >= COMMON_SHARE)

    found = [amount for amount in DRIVES if _holds(column, amount).any()] if is_common(*DRIVES) else []
    found += filter(is_common, MEMORIES)
    # Bytes with no word beside them are told apart only by their column's name.
    bare = Amount(f"{column.name} amount", rf"(?<!upto )(?<!up to )\b({BYTES})\b", "GB")
    found += filter(is_common, OTHERS if found else [bare, *OTHERS])
    guesses = []
    for amount in found:
        sources = [
            column.name,
            *([] if amount is bare or amount.combine == "sum" else _shifted_columns(amount, column, table)),
        ]
        keys: dict[str, Any] = {"join": sources} if sources[1:] else {"from": column.name}
        keys |= {key: value for key, value in amount._asdict().items() if value and key != "name"}
        if derived := _derived(table, amount.name, keys):
            guess = numeric_guess(derived)
            guess.column = keys | guess.column
            guesses.append(guess)
    return [*filter(None, [_processor_guess(column, table)]), *guesses]


def _processor_guess(column: TableColumn, table: DataTable) -> Guess | None:
    """Propose the processor's class as an ordinal criterion, if nearly every row names a known one."""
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
    """Propose the first word of the titles as the brand, if a few such words cover many rows."""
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


def _shifted_columns(amount: Amount, column: TableColumn, table: DataTable) -> list[str]:
    """Return other columns that hold the amount. In scraped tables, a missing cell shifts the rest of its row."""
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
