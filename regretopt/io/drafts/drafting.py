"""Drafts an instance for a table. Every guess is marked for the author to review."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from regretopt.io.drafts.columns import (
    ADDRESS,
    address_columns,
    finish_display,
    id_column,
    title_column,
    title_parts,
    variants_of,
)
from regretopt.io.drafts.criteria import (
    amount_guesses,
    brand_guess,
    is_money,
    measures_something,
    numeric_guess,
    ordered_guess,
    price_guess,
    taste_guess,
    without_odd_cells,
)
from regretopt.io.drafts.draft import Draft, Guess
from regretopt.io.drafts.vocabulary import (
    CODE,
    CONCERNS,
    MAIN,
    RUNNING_COST,
    SPARE,
    UNKNOWN,
    USUAL,
    concern_of,
    free_name,
    private_columns,
)
from regretopt.io.tables.cells import SELLING_PRICE, spoken
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.model.catalog import FaultKind

MOST_CRITERIA, ENOUGH_CRITERIA = 9, 5
ALIKE, ALIKE_ON_A_TOPIC, ROWS_TO_TELL = 0.97, 0.85, 20
"""The rank correlations above which two columns are redundant, and the fewest rows from which to judge that."""


def draft(table: DataTable, name: str, file: str, settings: Mapping[str, Any] | None = None) -> Draft:
    """Draft an instance for a table. `settings` are the [catalog] keys that the table was read with."""
    layout = {"sheet": table.sheet, "options": "columns" if table.is_swapped else None, **(settings or {})}
    drafted = Draft(name, {"file": file, **layout}, {}, [], [], [], list(table.notes))
    tastes: dict[str, str] = {}
    if variants := variants_of(table):
        table, tastes = variants.table, variants.tastes
        drafted.catalog |= variants.catalog
        drafted.columns, drafted.rules = variants.columns, variants.rules
        drafted.notes += variants.notes
    private = [key for key in private_columns(table) if key not in tastes]
    if private:
        drafted.notes.append(f"kept from customers, as they look like the shop's own: {', '.join(private)}")
    addresses = address_columns(_without(table, private))
    unread = {
        *private,
        *(key for keys in addresses.values() for key in keys),
        *(variants.bookkeeping if variants else ()),
    }
    public = _without(table, unread - tastes.keys())
    title = None if variants else _name_options(drafted, public, table)
    for role, (key, *_) in addresses.items():
        drafted.catalog[role] = key
        if not any(ADDRESS.fullmatch(str(cell)) for cell in table[key].cells):
            drafted.notes.append(f"{key} is the {role}, but a page uses only addresses that begin with http or /")
    candidates = _without(public, [drafted.catalog.get("id") or "", title.name if title else ""])
    guesses = _guesses(candidates, tastes, table, drafted.notes)
    if title and not any(guess.topic == "brand" for guess in guesses):
        guesses[1:1] = filter(None, [brand_guess(title, table)])
    drafted.chosen = select(guesses)
    drafted.spare = [guess for guess in guesses if guess not in drafted.chosen]
    finish_display(drafted, candidates, table, title)
    if not drafted.catalog.get("id"):
        drafted.notes.append("no column tells all rows apart; add one as the id if the table will change")
    drafted.catalog = {key: value for key, value in drafted.catalog.items() if value is not None}
    return drafted


def select(guesses: list[Guess]) -> list[Guess]:
    """Choose the criteria. With too many candidates, each topic counts once and unknown columns come last."""
    columns = {guess.topic: guess for guess in guesses if guess.topic and "pattern" not in guess.column}
    for guess in guesses:
        if "pattern" in guess.column and guess.topic in columns:
            guess.passed_over = f"it tells much the same as {columns[guess.topic].name}"
    eligible = sorted((g for g in guesses if g.rank < SPARE and not g.passed_over), key=_precedence)
    is_crowded = len(eligible) > MOST_CRITERIA
    if is_crowded and any(guess.topic == "luggage" for guess in eligible):
        # Weight matters in what a buyer carries, and hardly in what carries the buyer.
        eligible = [guess for guess in eligible if guess.topic != "weight"]
    chosen: list[Guess] = []
    for guess in eligible:
        rivals = [other for other in eligible if other.topic == guess.topic] if guess.topic and is_crowded else [guess]
        leader = min(rivals, key=_standing)
        twin = leader if leader is not guess else next((other for other in chosen if _are_alike(guess, other)), None)
        if twin:
            guess.passed_over = f"it tells much the same as {twin.name}"
        elif len(chosen) < (ENOUGH_CRITERIA if is_crowded and guess.rank == UNKNOWN else MOST_CRITERIA):
            chosen.append(guess)
    return chosen or guesses[:1]


def _precedence(guess: Guess) -> tuple[int, bool]:
    """Return a sort key. Within a rank, numeric criteria come first, since they take fewer questions to learn."""
    return guess.rank, guess.values is None and guess.rank == USUAL


def _standing(guess: Guess) -> tuple[int, bool, int]:
    concern = concern_of(guess.name)
    return guess.rank, "missing" in guess.keys, CONCERNS.index(concern) if concern else 0


def _are_alike(guess: Guess, other: Guess) -> bool:
    """Return whether two criteria rank the rows alike. Columns that pull opposite ways are a trade-off."""
    if guess.values is None or other.values is None or other.is_price:
        return False
    both = ~np.isnan(guess.values + other.values)
    first, second = guess.values[both], other.values[both]
    if both.sum() < ROWS_TO_TELL or not np.ptp(first) or not np.ptp(second):
        return False
    agreement = float(spearmanr(first, second).statistic)
    if (guess.keys.get("prefer") == "low") != (other.keys.get("prefer") == "low"):
        agreement = -agreement
    if guess.topic and other.topic:
        return guess.topic == other.topic and agreement > ALIKE_ON_A_TOPIC
    return agreement > ALIKE


def _without(table: DataTable, names: Collection[str]) -> DataTable:
    return replace(table, columns={key: column for key, column in table.columns.items() if key not in names})


def _name_options(drafted: Draft, public: DataTable, whole: DataTable) -> TableColumn | None:
    title = title_column(public)
    drafted.catalog["id"] = id_column(public, title)
    if title:
        parts = title_parts(title, public)
        drafted.catalog["title"] = free_name("Full name", whole) if parts[1:] else title.name
        drafted.columns |= {drafted.catalog["title"]: {"join": parts}} if parts[1:] else {}
    return title


def _guesses(table: DataTable, tastes: Mapping[str, str], whole: DataTable, notes: list[str]) -> list[Guess]:
    price = price_guess(table)
    guesses, codes, texts = [price] if price else [], [], []
    for column in table.columns.values():
        direction = table.directions.get(column.name)
        if (price and column.name == price.name) or not column.is_varied:
            continue
        if column.name in tastes:
            guesses += _labelled(taste_guess(column), tastes[column.name])
        elif CODE.search(spoken(column.name)) and column.is_mostly_numbers and not direction:
            codes.append(column.name)
        elif found := _column_guesses(column, direction, table, notes):
            guesses += found
        else:
            texts.append(column.name)
    if codes:
        notes.append(f"left out as codes: {', '.join(codes)}")
    if texts:
        notes.append(f"no criterion was found in: {', '.join(texts)}")
    # An amount picked out of text must not take the name of another column, even a private one.
    by_name = {g.name: g for g in reversed(guesses) if g.name in table.columns or free_name(g.name, whole) == g.name}
    return [guess for guess in guesses if by_name.get(guess.name) is guess]


def _labelled(guess: Guess | None, label: str) -> list[Guess]:
    return [replace(guess, keys=guess.keys | {"label": label}, rank=MAIN)] if guess else []


def _column_guesses(column: TableColumn, direction: str | None, table: DataTable, notes: list[str]) -> list[Guess]:
    if ordered := ordered_guess(column, direction):
        return [ordered]
    numbers = without_odd_cells(column)
    fault = numbers.quantities.fault
    is_measure = measures_something(column, direction)
    if is_measure and fault is None:
        return [_numeric(numbers, direction)]
    taste = taste_guess(column)
    if is_measure and fault and (fault.kind is not FaultKind.NOT_A_NUMBER or column.is_mostly_numbers):
        notes.append(f"left out until this is settled: {numbers.where(numbers.codes == fault.cell)}: {fault.cause}")
        return []
    return amount_guesses(column, table) or ([taste] if taste else [])


def _numeric(column: TableColumn, direction: str | None) -> Guess:
    name = spoken(column.name)
    guess = numeric_guess(column, direction or ("low" if is_money(column) else None))
    if is_money(column) and not direction:
        is_extra = guess.topic == "fees" or RUNNING_COST.search(name)
        if not is_extra or (SELLING_PRICE.search(name) and not RUNNING_COST.search(name)):
            guess.rank, guess.passed_over = SPARE, "another amount of money"
    if direction:
        guess.topic = ""
    return guess
