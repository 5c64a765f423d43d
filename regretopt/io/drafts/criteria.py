"""Guesses a criterion from a column of numbers, levels, prices or longer text."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from regretopt.arrays import Bools
from regretopt.errors import InputError
from regretopt.io.drafts.draft import UNDECIDED, Guess
from regretopt.io.drafts.vocabulary import (
    HEADINGS,
    MAIN,
    MINOR,
    NO_CONCERN,
    PRICE_RANK,
    SPARE,
    USUAL,
    VOCABULARY,
    concern_of,
    free_name,
    is_named,
    label_and_unit,
    mentions,
)
from regretopt.io.instances.catalog import with_derived
from regretopt.io.instances.schema import ColumnSection
from regretopt.io.tables.cells import spoken
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.model.catalog import cell_text
from regretopt.model.names import fold
from regretopt.model.units import currency_of

MOST_ODD_CELLS, DROPPABLE_SHARE = 20, 0.02
MOST_BRANDS, MOST_TASTES, MOST_SPELLINGS = 60, 12, 100
COMMON_SHARE, NEARLY_ALL, ROWS_A_BRAND = 0.6, 0.9, 5
ASSUMED_COST = "it is taken for a cost, which the heading does not say"
SIDES = re.compile(r"\d ?[x×] ?\d")
NO, YES = (text.split("|") for text in VOCABULARY["yes_or_no"])


def _described(guess: Guess, column: TableColumn, missing: str) -> Guess:
    """Add to a guess its label, its unit, a few of its cells and the treatment of missing values."""
    label, unit = label_and_unit(column.name)
    is_number = guess.values is not None and "order" not in guess.keys
    guess.keys |= {"label": label} if label != column.name and (is_number or not unit) else {}
    guess.keys |= {"unit": unit} if unit and is_number and not column.number_unit else {}
    if is_number and (column.unit or column.has_mixed_units) and column.number_unit:
        guess.column["unit"] = column.number_unit
    if column.missing_words:
        guess.column["missing_words"] = list(column.missing_words)
    rows = np.flatnonzero(~column.missing)
    rows = rows if guess.values is None else rows[np.argsort(guess.values[rows], kind="stable")]
    guess.cells = list(dict.fromkeys(column.text(row)[:30] for row in rows[[0, len(rows) // 2, -1]]))
    for note in column.reading_notes if is_number else ():
        (guess.notes if ": read as 0 (" in note else guess.doubts).append(note)
    guess.if_missing = missing
    if column.missing.any():
        guess.keys["missing"] = missing
        texts = dict.fromkeys(cell_text(column.cells[code]) for code in np.unique(column.codes[column.missing]))
        what = ", ".join(repr(text[:40]) if text else "no value" for text in texts)
        outcome = {"drop": "dropped", "worst": "counted as the worst"}.get(missing, f"counted as {missing!r}")
        # Where less is better, a word or a dash may mean none at all, which is the best value.
        may_be_best = missing == "worst" and guess.keys.get("prefer") == "low" and any(texts)
        outcome += ", so if it means none at all, write missing = 0" * may_be_best
        is_doubt = missing == "drop" or column.missing_words or may_be_best
        (guess.doubts if is_doubt else guess.notes).append(f"{column.where(column.missing)}: {what}; {outcome}")
    return guess


def measures_something(column: TableColumn, direction: str | None) -> bool:
    """Return whether a column holds measurements. "1920x1080" and "4WD" read as numbers, but are none."""
    is_number = np.array(column.numeric_cells) & [not SIDES.search(cell_text(cell)) for cell in column.cells]
    share = float(is_number[column.codes[~column.missing]].mean())
    if direction or concern_of(column.name) is not NO_CONCERN:
        return share >= 0.5
    return share >= 0.75 and not (mentions(column.name, "taste") and not column.is_plain_numbers)


def without_odd_cells(column: TableColumn) -> TableColumn:
    """Treat a few words and errors among numbers as missing values. With many, the column stays text."""
    cells = zip(column.cells, column.gaps, column.numeric_cells, strict=True)
    odd = [cell for cell, gap, is_number in cells if not gap and not is_number]
    cleaned = column.also_missing(odd).as_measure() if 0 < len(odd) <= MOST_ODD_CELLS else column
    return column if cleaned.missing.all() else cleaned


def numeric_guess(column: TableColumn, direction: str | None = None) -> Guess:
    """Propose a numeric criterion. With no sure direction it is an ideal point, which allows for either."""
    concern = concern_of(column.name, column.number_unit)
    rank, topic = (MAIN, "") if direction else (concern.rank, concern.topic)
    guess = Guess(column.name, {"prefer": direction or concern.prefer}, rank, topic, column.numbers())
    if topic == "loss" and not (column.numbers() > 0).any():  # losses written with a minus sign
        guess.keys["prefer"] = "high"
    if concern.doubtful and not direction:
        guess.direction_doubt = "the heading does not say whether more or less is better, so each person has an ideal"
    # An ideal has no worst value to stand in for a gap, while a matter of taste can have the level "unknown".
    if guess.keys["prefer"] == "ideal" and column.missing.mean() > DROPPABLE_SHARE:
        if not concern.doubtful and column.level_count <= MOST_TASTES:
            return _described(Guess(column.name, {"prefer": "any"}, rank, topic), column, "unknown")
        guess.passed_over, guess.direction_doubt = UNDECIDED, "left out, since it has gaps; give it a direction"
    return _described(guess, column, "drop" if guess.keys["prefer"] == "ideal" else "worst")


def ordered_guess(column: TableColumn, direction: str | None = None) -> Guess | None:
    """Propose an ordinal criterion, if the levels belong to a known order such as poor, fair, good."""
    if len(set(column.cells)) > MOST_SPELLINGS:
        return None
    rows = np.unique(column.codes, return_index=True)[1]
    name, levels = column.name, {fold(column.text(row)): column.text(row) for row in rows if not column.missing[row]}
    graded = [*VOCABULARY["orders"], VOCABULARY["processors"], *[VOCABULARY["letters"]] * mentions(name, "grade")]
    amounts = [text.split("|") for text in VOCABULARY["amounts"]]
    amounts += [list(map(fold, unlimited))] if (unlimited := column.order_to_unlimited()) else []
    orders = [NO + YES, *amounts, *(text.split("|") for text in graded)]
    order = next((order for order in orders if set(levels) <= set(order)), None)
    if order is None or len(levels) < 2:
        return None
    # A "risk rating" of "high" is a high risk, although one of 9 may be a good mark.
    is_binary, concern = order is orders[0], concern_of(HEADINGS["score"].sub("", spoken(name)))
    # "Low" noise is wanted, while "good" is good whatever it is said of.
    prefer = concern.prefer if is_binary or order in amounts else "high"
    if (is_binary or order in amounts) and mentions(name, "selling_price", "unwanted") and not mentions(name, "score"):
        prefer = "ideal" if mentions(name, "reversing") and not mentions(name, "selling_price") else "low"
    elif prefer == "ideal" and (unlimited or (is_binary and mentions(name, "wanted"))):
        prefer = "high"
    prefer = direction or prefer
    ranked = [level for level in order if level in levels][:: -1 if prefer == "low" else 1]
    places = np.array([ranked.index(fold(cell)) if fold(cell) in ranked else np.nan for cell in column.cells], float)
    rank = MINOR if is_binary and not direction else MAIN
    guess = Guess(name, {"order": [levels[level] for level in ranked]}, rank, values=places[column.codes])
    if prefer == "ideal":
        guess.direction_doubt = f"{levels[ranked[-1]]} is taken to be the best, which the heading does not say"
    return _described(guess, column, "worst")


def taste_guess(column: TableColumn) -> Guess | None:
    """Propose a categorical criterion with no order, if the column has few levels and some rows share one."""
    name, count = column.name, len(np.unique(column.levels.indices[~column.missing]))
    is_brand = is_named(name, "brand")
    if not 1 < count <= (MOST_BRANDS if is_brand else MOST_TASTES) or count == (~column.missing).sum():
        return None
    rank = USUAL if is_named(name, "kind") else MINOR if mentions(name, "taste") else SPARE
    guess = Guess(name, {"prefer": "any"}, MAIN if is_brand else rank, "brand" if is_brand else "")
    _described(guess, column, "unknown").keys |= {"label": "Brand"} if fold(name) == "company" else {}
    return guess


def is_money(column: TableColumn) -> bool:
    """Return whether a column holds something to pay. One that is plainly the price counts even if it is unreadable."""
    name, (label, unit) = column.name, label_and_unit(column.name)
    is_title = is_named(name, "title") and not mentions(name, "cost")  # the model FR300 is not 300 francs
    if mentions(name, "code", "no_amount") or is_title or ordered_guess(column):
        return False
    if currency_of(column.number_unit) or currency_of(unit):
        return mentions(name, "selling_price") or concern_of(name).prefer != "high"
    is_cost = is_named(label, "cost") and column.is_varied and not mentions(name, "title")
    if is_named(label, "selling_price") or _is_sale_price(name) or is_cost:
        return True
    has_digits = any(re.search(r"\d", str(cell)) for cell in column.cells)
    return (mentions(name, "selling_price") and has_digits) or (mentions(name, "cost") and any(column.numeric_cells))


def cost_guess(column: TableColumn) -> Guess:
    """Propose an amount of money that is not the price. Less is better, unless its heading says otherwise."""
    name, is_unknown = column.name, concern_of(column.name).doubtful
    guess = numeric_guess(column, "low" if is_unknown else None)
    if not mentions(name, "selling_price", "cost"):
        guess.direction_doubt = ASSUMED_COST if is_unknown else ""
    elif mentions(name, "selling_price", "other_price") and not mentions(name, "running_cost", "extra_cost"):
        guess.rank, guess.passed_over = SPARE, "another amount of money"
    else:
        guess.topic = guess.topic or "fees"
    return guess


def price_guess(table: DataTable) -> Guess | None:
    """Propose the price. One that cannot be read is an error: without it, the dearest option would be best."""
    prices = [c for c in table.columns.values() if _may_be_price(c) and table.directions.get(c.name) != "high"]
    if not prices:
        return None
    written, *others = sorted(prices, key=_doubt_as_price)
    keys: dict[str, Any] = {}
    if sale := next((c for c in others if _is_sale_price(c.name) and not c.quantities.fault), None):
        keys = {"from": sale.name, "otherwise": written.name}
        written = with_derived(table, {written.name: ColumnSection.model_validate(keys)})[written.name].as_measure()
    column = without_odd_cells(written)
    try:
        if written.missing.all():
            raise InputError(f"column {written.name} has no value")
        values = (written if column.missing[~written.missing].mean() > 0.5 else column).numbers()
    except InputError as error:
        raise InputError(f"the price cannot be read: {error}") from None
    # A lone negative value, such as -1, stands for no price.
    if len(negative := np.unique(column.codes[values < 0])) == 1 and (values > 0).any():
        column = column.also_missing([column.cells[negative[0]]])
    guess = Guess(column.name, {"prefer": "low", "money": True}, PRICE_RANK, "price", column.numbers(), keys)
    _described(guess, column, "drop")
    if sale:
        guess.doubts.append(f"{sale.name} is taken for the price where it is filled, and {column.name} elsewhere")
    extras = ["list_price", *["running_cost"] * is_named(label_and_unit(column.name)[0], "selling_price")]
    rivals = [c.name for c in others if c is not sale and not mentions(c.name, *extras) and not c.missing.all()]
    if rivals:
        guess.doubts.append(f"{column.name} is taken for the price" + "".join(f", and not {name}" for name in rivals))
    if (free := values == 0).any() and not column.reading_notes:
        is_plan = mentions(f"{column.name} {column.number_unit}", "period")  # elsewhere, 0 often stands for no price
        (guess.notes if is_plan else guess.doubts).append(f"{column.where(free)}: the price is 0, taken to mean free")
    if not column.number_unit and "unit" not in guess.keys:
        guess.notes.append(f'{column.name} names no currency; add one to its criterion, such as unit = "EUR"')
    return guess


def _may_be_price(column: TableColumn) -> bool:
    """Return whether a column says what an option costs, and is no deposit, side fee, percentage or other amount."""
    name = column.name
    if column.number_unit == "%" or (mentions(name, "extra_cost") and not mentions(name, "asked_price")):
        return False
    is_bare = is_named(label_and_unit(name)[0], "bare_amount")
    return (is_bare or mentions(name, "selling_price", "cost")) and is_money(column)


def _is_sale_price(name: str) -> bool:
    return mentions(name, "sale_price") and mentions(name, "selling_price")


def _doubt_as_price(column: TableColumn) -> tuple[int, ...]:
    """Return a sort key that puts the likeliest selling price first."""
    name = column.name
    return (
        _is_sale_price(name) and bool(column.missing.any()),
        bool(column.missing.all()),
        not mentions(name, "selling_price"),
        bool(column.missing.mean() > 0.5),
        not mentions(name, "selling_price", "cost"),
        mentions(name, "other_price", "running_cost"),
        int(column.missing.mean() * 20),
        not mentions(name, "asked_price"),
        len(name),
    )


def amount_guesses(column: TableColumn, table: DataTable) -> list[Guess]:
    """Propose a criterion for each quantity that can be extracted from most of a column's texts."""
    extracts = [(keys, _holds(column, _pattern(keys))) for keys in VOCABULARY["extracts"]]
    has_drives = np.any([rows for keys, rows in extracts if keys["group"] == "drive"], axis=0).mean() >= COMMON_SHARE
    found = [
        keys
        for keys, rows in extracts
        if (has_drives and rows.any() if keys["group"] == "drive" else rows.mean() >= COMMON_SHARE)
    ]
    guesses = [_processor_guess(column, table)]
    for extract in found:
        # Bytes with no word beside them are told apart only by their column's name.
        if extract["group"] == "bytes" and extract is not found[0]:
            continue
        pattern = _pattern(extract)
        shifted = [] if extract["group"] in ("bytes", "drive") else _shifted_columns(pattern, column, table)
        keys: dict[str, Any] = {"join": [column.name, *shifted]} if shifted else {"from": column.name}
        keys |= {"pattern": pattern} | {key: extract[key] for key in ("unit", "combine") if key in extract}
        guesses.append(_derived(table, extract["name"].format(column.name), keys, numeric_guess))
    return list(filter(None, guesses))


def _pattern(extract: dict[str, str]) -> str:
    return extract["pattern"].replace("BYTES", "NUMBER[KMGT]B").replace("NUMBER", r"\d+(?:[.,]\d+)* ?")


def _processor_guess(column: TableColumn, table: DataTable) -> Guess | None:
    """Propose the processor's class as an ordinal criterion, if nearly every row names a known one."""
    classes = "|".join(sorted(VOCABULARY["processors"].split("|"), key=len, reverse=True))
    keys = {"from": column.name, "pattern": rf"\b({classes})\b"}
    is_usual = _holds(column, keys["pattern"]).mean() >= NEARLY_ALL
    return _derived(table, "Processor class", keys, ordered_guess) if is_usual else None


def brand_guess(title: TableColumn, table: DataTable) -> Guess | None:
    """Propose the first word of the titles as the brand, if a few such words cover many rows."""

    def propose(column: TableColumn) -> Guess | None:
        return taste_guess(column) if 2 < column.level_count <= len(title.cells) / ROWS_A_BRAND else None

    if guess := _derived(table, "Brand", {"from": title.name, "pattern": r"^\S+"}, propose):
        guess.doubts.append(f"the first word of {title.name} is taken for the brand")
    return guess


def _holds(column: TableColumn, pattern: str) -> Bools:
    search = re.compile(pattern, re.IGNORECASE).search
    return np.array([bool(search(cell_text(cell)[:500])) for cell in column.cells])[column.codes]


def _shifted_columns(pattern: str, column: TableColumn, table: DataTable) -> list[str]:
    """Return other columns that hold the amount. In scraped tables, a missing cell shifts the rest of its row."""
    lacking, names = ~_holds(column, pattern), []
    for other in table.columns.values():
        if lacking.any() and other.quantities.fault:
            holds = _holds(other, pattern)
            if (holds & lacking).sum() > (holds & ~lacking).sum():
                names.append(other.name)
                lacking &= ~holds
    return names


def _derived(
    table: DataTable, name: str, keys: dict[str, Any], propose: Callable[[TableColumn], Guess | None]
) -> Guess | None:
    """Propose a criterion for the column that these [columns] keys derive, if it can be read and varies."""
    name = free_name(name, table)
    try:
        column = with_derived(table, {name: ColumnSection.model_validate(keys)})[name]
        guess = propose(column) if column.is_varied else None
    except InputError:
        return None
    return guess and replace(guess, column=keys | guess.column)
