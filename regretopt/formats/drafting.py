"""Drafts an instance for a table. Every guess is marked for review."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regretopt.formats.derived_columns import with_derived
from regretopt.formats.schema import ColumnSection
from regretopt.formats.table import Table
from regretopt.problem.column import Column, cell_text
from regretopt.problem.names import fold
from regretopt.problem.syntax import written_name
from regretopt.problem.units import currency_of

MOST_CRITERIA, MOST_SHOWN, MOST_TASTES = 8, 4, 8
COMMON_SHARE = 0.6


def _words(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({words})(?![a-z])")


PRICE = _words("price|cost|msrp|rent|fee|preis|prix|precio|cena")
LESS = _words("weight|mass|consumption|emissions?|co2|noise|latency|delay|acceleration|age|mileage|distance|crime?|tax")
MORE = _words(
    "ram|memory|storage|inbuilt|ssd|hd|speed|power|horsepower|torque|range|capacity|battery|rating|score|carat|mpg"
    "|screen|display|inches|camera|warranty|rooms?|seats|passengers|sound|quality"
)
ID, TITLE = _words("id|sku|rownames|code|column 1"), _words("name|title|product|model|make")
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


def draft(table: Table, name: str, file: str) -> Draft:
    roles, guesses = _roles(table), []
    remarks: list[str] = []
    for column in table.columns.values():
        if column.name not in roles.values() and len(column.levels[0].values) > 1 + column.missing.any():
            guesses += _guesses(column, table, remarks)
    prices = [guess for guess in guesses if guess.rank == 0]
    for extra in sorted(prices, key=lambda guess: (not PRICE.search(_spoken(guess.name)), len(guess.name)))[1:]:
        extra.rank, extra.remark = 3, "another price"
        del extra.keys["money"]
    guesses.sort(key=lambda guess: guess.rank)
    chosen = [guess for guess in guesses if guess.rank < 3][:MOST_CRITERIA] or guesses[:1]
    used = {*roles.values(), *(guess.column.get("from", guess.name) for guess in chosen)}
    shown = [c.name for c in table.columns.values() if c.name not in used and c.quantities.fault][:MOST_SHOWN]
    catalog = {"file": file, "sheet": table.sheet, **roles, "show": shown}
    has_price = bool(chosen) and chosen[0].rank == 0
    known = [f"{written_name(chosen[0].name)} >= {written_name(other.name)}" for other in chosen[1:] if has_price]
    spare = [guess for guess in guesses if guess not in chosen]
    return Draft(name, {key: value for key, value in catalog.items() if value}, chosen, spare, known, remarks)


def _spoken(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()


def _roles(table: Table) -> dict[str, str]:
    roles: dict[str, str] = {}
    columns = list(table.columns.values())
    for column in columns:
        if all(cell_text(cell).startswith(("http://", "https://")) for cell in column.cells if cell) and any(
            column.cells
        ):
            is_picture = re.search(r"\.(png|jpe?g|webp|gif|svg)\b", str(max(column.cells, key=bool)), re.IGNORECASE)
            roles.setdefault("image" if is_picture else "link", column.name)
    texts = [c for c in columns if c.quantities.fault and c.name not in roles.values()]
    titles = [c for c in texts if TITLE.search(_spoken(c.name))] or [c for c in texts if 2 * len(c.cells) > len(table)][
        :1
    ]
    title = max(titles, key=lambda column: len(column.cells), default=None)
    candidates = [*(c for c in columns if ID.search(_spoken(c.name))), *([title] if title else [])]
    unique = [c for c in candidates if len(c.levels[0].values) == len(table) and not c.missing.any()]
    return ({"id": unique[0].name} if unique else {}) | ({"title": title.name} if title else {}) | roles


def _guesses(column: Column, table: Table, remarks: list[str]) -> list[Guess]:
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
        return [] if ID.search(_spoken(column.name)) else [_numeric(column.name, column.quantities.unit, bool(gaps))]
    if "is not a number" not in fault.cause or column.is_mostly_numbers:
        remarks.append(f"left out until this is settled: {column.where(column.codes == fault.cell)}: {fault.cause}")
    elif len(levels) <= MOST_TASTES:
        keys = {"prefer": "any", **({"missing": "unknown"} if gaps else {})}
        return [Guess(column.name, keys, f"a matter of taste, or give an order of: {', '.join(levels.values())}", 4)]
    return _extracted(column, table)


def _numeric(name: str, unit: str, has_gaps: bool) -> Guess:
    spoken, gaps = _spoken(name), {"missing": "worst"} if has_gaps else {}
    if PRICE.search(spoken) or currency_of(unit):
        keys = {"prefer": "low", "money": True, **({"missing": "drop"} if has_gaps else {})}
        return Guess(name, keys, "check that this is the price", 0)
    less, more = LESS.search(spoken), MORE.search(spoken)
    remark = "check the direction" if less or more else "check the direction: the name gives no hint"
    return Guess(name, {"prefer": "low" if less else "high", **gaps}, remark, 1 if less or more else 2)


def _extracted(column: Column, table: Table) -> list[Guess]:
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


def _checked(table: Table, name: str, section: dict[str, str]) -> Guess | None:
    if fold(name) in map(fold, table.columns):
        name = f"{name} amount"
    column = with_derived(table, {name: ColumnSection.model_validate(section)})[name]
    if column.quantities.fault:
        return None
    guess = _numeric(name, column.quantities.unit, bool(column.missing.any()))
    guess.column, guess.remark = (
        section,
        f"check the direction and the pattern: {column.missing.sum():,} rows have no match",
    )
    return guess
