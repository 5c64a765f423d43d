"""Finds the selling price among the columns of money."""

import numpy as np

from regretopt.errors import InputError
from regretopt.io.drafts.describing import describe
from regretopt.io.drafts.draft import Guess
from regretopt.io.drafts.labels import label_and_unit
from regretopt.io.drafts.numbers import without_odd_cells
from regretopt.io.drafts.privacy import RUNNING_COST
from regretopt.io.drafts.vocabulary import CODE, PRICE_RANK
from regretopt.io.tables.cells import has_odd_sign, looks_numeric
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.column_names import PRICE, SELLING_PRICE, spoken, words
from regretopt.io.tables.table import DataTable
from regretopt.model.units import currency_of

ASKED_NOW = words("sales?|selling|current|final|special|discounted|offer|our|now|gross|incl")
NOT_ASKED = words("list|msrp|rrp|uvp|compare|old|was|original|previous|max(imum)?|excl?|net|per|competitor|average")
NO_AMOUNT = words("rank(ing)?|rating|score|change|date|updated|percent|pct|%")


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
    """A price that cannot be read is refused: without it, the dearest option would be proven best."""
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
    describe(guess, column, "drop")
    if others := [other.name for other in money if other.name != column.name]:
        guess.doubts.append(f"{column.name} is taken for the price, and not {' or '.join(others)}")
    if not column.number_unit and "unit" not in guess.keys:
        guess.doubts.append(f'{column.name} names no currency; add one to its criterion, such as unit = "EUR"')
    if (guess.values is not None) and (free := guess.values == 0).any():
        guess.doubts.append(f"{column.where(free)}: the price is 0, and is taken to mean free")
    return guess


def _without_placeholders(column: TableColumn) -> TableColumn:
    """Among positive prices, one such as -1 stands for none, and would beat them all."""
    values = column.numbers()
    negative = np.unique(column.codes[values < 0])
    if len(negative) != 1 or not (values > 0).any():
        return column
    return column.also_missing([column.cells[negative[0]]])


def _doubt_as_price(column: TableColumn) -> tuple[int, ...]:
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
