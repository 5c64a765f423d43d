"""Drafts an instance for a table. Every guess is marked for review."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from regretopt.io.instances.derived_columns import with_derived
from regretopt.io.instances.schema import ColumnSection
from regretopt.io.tables import column_names as names
from regretopt.io.tables.cells import looks_numeric
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.column_names import ID, LESS, MORE, PRICE, TITLE, spoken
from regretopt.io.tables.table import DataTable
from regretopt.model.column import FaultKind, cell_text
from regretopt.model.names import fold
from regretopt.model.rules.syntax import written_name
from regretopt.model.units import currency_of

MOST_CRITERIA, MOST_SHOWN, MOST_TASTES = 8, 4, 8
COMMON_SHARE = 0.6
TABLES_OWN = "the table gives this direction"
ORDERS = [
    ["no", "yes"],
    ["n", "y"],
    ["false", "true"],
    ["none", "low", "medium", "high"],
    ["none", "poor", "basic", "fair", "good", "very good", "excellent"],
    ["fair", "good", "very good", "premium", "ideal"],
    ["xs", "s", "m", "l", "xl", "xxl"],
]
AMOUNT = r"\d[\d.,]* ?"
FAMILIES = {
    "size": "[MGT]B",
    "charge": "mAh",
    "energy": "k?Wh",
    "speed": "[MG]Hz",
    "inches": "inch(?:es)?",
    "megapixels": "MP",
    "weight": "(?-i:k?g)",
}


@dataclass
class Guess:
    name: str
    keys: dict[str, Any]
    remark: str
    rank: int
    """Lower is likelier to matter. Those from 3 up are offered only as comments."""
    column: dict[str, Any] = field(default_factory=dict)


@dataclass
class Draft:
    name: str
    catalog: dict[str, Any]
    chosen: list[Guess]
    spare: list[Guess]
    known: list[str]
    remarks: list[str]

    def to_dict(self) -> dict[str, Any]:
        columns = {guess.name: guess.column for guess in self.chosen if guess.column}
        criteria = {guess.name: guess.keys for guess in self.chosen}
        return {
            "name": self.name,
            "catalog": self.catalog,
            "columns": columns,
            "criteria": criteria,
            "weights": {"known": self.known},
        }


def draft(table: DataTable, name: str, file: str, settings: Mapping[str, Any] | None = None) -> Draft:
    """`settings` are the [catalog] keys that the table was read with."""
    private = _shops_own(table)
    remarks = list(table.notes)
    if private:
        remarks.append(f"kept from customers, as they look like the shop's own: {', '.join(private)}")
    table = replace(table, columns={key: column for key, column in table.columns.items() if key not in private})
    roles, guesses = _roles(table), []
    for column in table.columns.values():
        if column.name not in roles.values() and len(column.levels[0].values) > 1 + column.missing.any():
            guesses += [_directed(guess, table) for guess in _guesses(column, table, remarks)]
    prices = [guess for guess in guesses if guess.rank == 0]
    for extra in sorted(prices, key=_doubt_as_price)[1:]:
        extra.rank, extra.remark = (1, TABLES_OWN) if extra.name in table.directions else (3, "another price")
        del extra.keys["money"]
    guesses.sort(key=lambda guess: guess.rank)
    chosen = [guess for guess in guesses if guess.rank < 3][:MOST_CRITERIA] or guesses[:1]
    used = {*roles.values(), *(guess.column.get("from", guess.name) for guess in chosen)}
    shown = [key for key in table.columns if key not in used and names.FOR_CUSTOMERS.fullmatch(spoken(key))]
    layout = {"sheet": table.sheet, "options": "columns" if table.is_swapped else None, **(settings or {})}
    catalog = {"file": file, **layout, **roles, "show": shown[:MOST_SHOWN] or None}
    has_price = bool(chosen) and chosen[0].rank == 0
    known = [f"{written_name(chosen[0].name)} >= {written_name(other.name)}" for other in chosen[1:] if has_price]
    spare = [guess for guess in guesses if guess not in chosen]
    return Draft(
        name, {key: value for key, value in catalog.items() if value is not None}, chosen, spare, known, remarks
    )


def _shops_own(table: DataTable) -> list[str]:
    """A column to which the table gives a direction is a criterion, whatever its name."""

    def is_own(name: str) -> bool:
        is_count = bool(names.STOCK.search(spoken(name))) and any(map(looks_numeric, table[name].cells))
        return is_count or bool(names.SHOPS_OWN.search(spoken(name))) or name in table.hidden

    own = {name for name in table.columns if is_own(name)}
    paid = {name for name in table.columns if names.BUYING_PRICE.search(spoken(name))}
    if any(names.SELLING_PRICE.search(spoken(name)) for name in table.columns.keys() - own - paid):
        own |= {name for name in paid if not names.RUNNING_COST.search(spoken(name))}
    elif len(paid) > 1:
        own |= {name for name in paid if spoken(name) in ("cost", "unit cost", "cost price")}
    return [name for name in table.columns if name in own and name not in table.directions]


def _doubt_as_price(guess: Guess) -> tuple[bool, bool, int]:
    name = spoken(guess.name)
    return not names.SELLING_PRICE.search(name), not PRICE.search(name), len(name)


def _directed(guess: Guess, table: DataTable) -> Guess:
    sense = table.directions.get(guess.name)
    if sense and "order" in guess.keys:
        guess.keys["order"] = guess.keys["order"][:: 1 if sense == "high" else -1]
    elif sense and guess.keys["prefer"] != "any":
        guess.keys["prefer"] = sense
        if sense == "high" or guess.rank:
            guess.keys.pop("money", None)
            guess.rank, guess.remark = 1, TABLES_OWN
    return guess


def _stated_unit(column: TableColumn) -> dict[str, str]:
    """Where units are mixed, so that a rule's bare number keeps its meaning when rows change."""
    return {"unit": column.number_unit} if column.has_mixed_units and column.number_unit else {}


def _roles(table: DataTable) -> dict[str, str]:
    roles: dict[str, str] = {}
    columns = list(table.columns.values())
    for column in columns:
        if all(cell_text(cell).startswith(("http://", "https://")) for cell in column.cells if cell) and any(
            column.cells
        ):
            is_picture = re.search(r"\.(png|jpe?g|webp|gif|svg)\b", str(max(column.cells, key=bool)), re.IGNORECASE)
            roles.setdefault("image" if is_picture else "link", column.name)
    texts = [c for c in columns if c.quantities.fault and c.name not in roles.values()]
    titles = [c for c in texts if TITLE.search(spoken(c.name))] or [c for c in texts if 2 * len(c.cells) > len(table)][
        :1
    ]
    title = max(titles, key=lambda column: len(column.cells), default=None)
    candidates = [*(c for c in columns if ID.search(spoken(c.name))), *([title] if title else [])]
    unique = [c for c in candidates if len(c.levels[0].values) == len(table) and not c.missing.any()]
    return ({"id": unique[0].name} if unique else {}) | ({"title": title.name} if title else {}) | roles


def _guesses(column: TableColumn, table: DataTable, remarks: list[str]) -> list[Guess]:
    gaps = {"missing": "worst"} if column.missing.any() else {}
    levels = {
        fold(column.text(row)): column.text(row)
        for row in np.unique(column.codes, return_index=True)[1]
        if not column.missing[row]
    }
    if order := next((order for order in ORDERS if set(levels) <= set(order)), None):
        keys = {"order": [levels[level] for level in order if level in levels], **gaps}
        return [Guess(column.name, keys, "check the order, worst first", 1 if len(order) > 2 else 2)]
    fault = column.quantities.fault
    if fault is None:
        is_code = ID.search(spoken(column.name)) and column.name not in table.directions
        guess = _numeric(column.name, column.quantities.unit, bool(gaps))
        return [] if is_code else [replace(guess, column=_stated_unit(column))]
    if fault.kind is not FaultKind.NOT_A_NUMBER or column.is_mostly_numbers:
        remarks.append(f"left out until this is settled: {column.where(column.codes == fault.cell)}: {fault.cause}")
    elif len(levels) <= MOST_TASTES:
        keys = {"prefer": "any", **({"missing": "unknown"} if gaps else {})}
        return [Guess(column.name, keys, f"a matter of taste, or give an order of: {', '.join(levels.values())}", 4)]
    return _extracted(column, table)


def _numeric(name: str, unit: str, has_gaps: bool) -> Guess:
    words, gaps = spoken(name), {"missing": "worst"} if has_gaps else {}
    if PRICE.search(words) or currency_of(unit):
        keys = {"prefer": "low", "money": True, **({"missing": "drop"} if has_gaps else {})}
        return Guess(name, keys, "check that this is the price", 0)
    less, more = LESS.search(words), MORE.search(words)
    remark = "check the direction" if less or more else "check the direction: the name gives no hint"
    return Guess(name, {"prefer": "low" if less else "high", **gaps}, remark, 1 if less or more else 2)


def _extracted(column: TableColumn, table: DataTable) -> list[Guess]:
    """Amounts that most cells of a text column hold, such as the 8 GB in "8 GB RAM, 128 GB inbuilt"."""
    texts = [column.text(row) for row in range(0, len(table), max(len(table) // 500, 1))]
    guesses = []
    for kind, family in FAMILIES.items():
        found = [re.findall(rf"(?<![\w.]){AMOUNT}{family}\b( [A-Za-z]+)?", text, re.IGNORECASE) for text in texts]
        if sum(map(bool, found)) < COMMON_SHARE * len(texts):
            continue
        following = Counter(word for words in found for word in set(words) if word)
        common = sorted(word for word, count in following.items() if count >= COMMON_SHARE * len(texts))
        for word in common if len(common) > 1 else [""]:
            section = {"from": column.name, "pattern": rf"\b({AMOUNT}{family})\b{word}"}
            label = word.strip() or f"{column.name} {kind}"
            guess = _checked(table, label, section)
            guesses += [guess] if guess else []
    return guesses


def _checked(table: DataTable, name: str, section: dict[str, str]) -> Guess | None:
    if fold(name) in map(fold, table.columns):
        name = f"{name} amount"
    column = with_derived(table, {name: ColumnSection.model_validate(section)})[name]
    if column.quantities.fault:
        return None
    guess = _numeric(name, column.quantities.unit, bool(column.missing.any()))
    guess.column, guess.remark = (
        section | _stated_unit(column),
        f"check the direction and the pattern: {column.missing.sum():,} rows have no match",
    )
    return guess
