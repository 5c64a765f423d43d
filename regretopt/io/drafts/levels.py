"""A column of a few words as a criterion: an order, or a matter of taste."""

import numpy as np

from regretopt.io.drafts import vocabulary as known
from regretopt.io.drafts.describing import describe
from regretopt.io.drafts.draft import Guess
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.column_names import PRICE, spoken
from regretopt.model.names import fold

MOST_BRANDS, MOST_TASTES, MOST_SPELLINGS = 60, 12, 100


def ordered_guess(column: TableColumn, direction: str | None) -> Guess | None:
    if len(set(column.cells)) > MOST_SPELLINGS:
        return None
    levels, name = _levels(column), spoken(column.name)
    orders = [*known.YES_OR_NO, *known.ORDERS, *([known.LETTERS] if known.GRADE.search(name) else [])]
    order = next((order for order in orders if set(levels) <= set(order)), None)
    if order is None or len(levels) < 2:
        return None
    is_binary, concern = order in known.YES_OR_NO, known.concern_of(column.name)
    # "Low" noise is wanted, while "good" is good whatever it is said of.
    is_cost = (is_binary or "low" in order) and bool(PRICE.search(name) or (concern and concern.prefer == "low"))
    is_reversed = direction == "low" if direction else is_cost or (is_binary and bool(known.UNWANTED.search(name)))
    ranked = [level for level in order if level in levels][:: -1 if is_reversed else 1]
    places = np.array([ranked.index(fold(cell)) if fold(cell) in ranked else np.nan for cell in column.cells], float)
    rank = known.MINOR if is_binary and not direction else known.MAIN
    guess = Guess(column.name, {"order": [levels[level] for level in ranked]}, rank, values=places[column.codes])
    describe(guess, column, "worst")
    return guess


def taste_guess(column: TableColumn) -> Guess | None:
    """A level that no two rows share says no more than the row's name."""
    name, count = spoken(column.name), len(np.unique(column.levels.indices[~column.missing]))
    is_brand = bool(known.BRAND.fullmatch(name))
    if not 1 < count <= (MOST_BRANDS if is_brand else MOST_TASTES) or count == (~column.missing).sum():
        return None
    rank = known.USUAL if known.KIND.fullmatch(name) else known.MINOR if known.TASTE.search(name) else known.SPARE
    guess = Guess(column.name, {"prefer": "any"}, known.MAIN if is_brand else rank, "brand" if is_brand else "")
    describe(guess, column, "unknown")
    guess.keys.pop("unit", None)
    if name == "company":
        guess.keys["label"] = "Brand"
    return guess


def _levels(column: TableColumn) -> dict[str, str]:
    rows = np.unique(column.codes, return_index=True)[1]
    return {fold(column.text(row)): column.text(row) for row in rows if not column.missing[row]}
