"""Drafts an instance for a table. Every guess is marked for review."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from regretopt.io.drafts import roles
from regretopt.io.drafts.amounts import amount_guesses, brand_guess
from regretopt.io.drafts.display import finish_display
from regretopt.io.drafts.draft import Draft, Guess
from regretopt.io.drafts.labels import free_name
from regretopt.io.drafts.levels import ordered_guess, taste_guess
from regretopt.io.drafts.numbers import measures_something, numeric_guess, without_odd_cells
from regretopt.io.drafts.prices import is_money, price_guess
from regretopt.io.drafts.privacy import RUNNING_COST, shops_own
from regretopt.io.drafts.selection import select
from regretopt.io.drafts.variants import variants_of
from regretopt.io.drafts.vocabulary import CODE, MAIN, SPARE
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.column_names import SELLING_PRICE, spoken
from regretopt.io.tables.table import DataTable
from regretopt.model.column import FaultKind


def draft(table: DataTable, name: str, file: str, settings: Mapping[str, Any] | None = None) -> Draft:
    """`settings` are the [catalog] keys that the table was read with."""
    layout = {"sheet": table.sheet, "options": "columns" if table.is_swapped else None, **(settings or {})}
    drafted = Draft(name, {"file": file, **layout}, {}, [], [], [], list(table.notes))
    tastes: dict[str, str] = {}
    if variants := variants_of(table):
        table, tastes = variants.table, variants.tastes
        drafted.catalog |= variants.catalog
        drafted.columns, drafted.rules = variants.columns, variants.rules
        drafted.notes += variants.notes
    private = [key for key in shops_own(table) if key not in tastes]
    if private:
        drafted.notes.append(f"kept from customers, as they look like the shop's own: {', '.join(private)}")
    addresses = roles.address_columns(_without(table, private))
    unread = {
        *private,
        *(key for keys in addresses.values() for key in keys),
        *(variants.bookkeeping if variants else ()),
    }
    public = _without(table, unread - tastes.keys())
    title = None if variants else _name_options(drafted, public, table)
    for role, (key, *_) in addresses.items():
        drafted.catalog[role] = key
        if not any(roles.ADDRESS.fullmatch(str(cell)) for cell in table[key].cells):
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


def _without(table: DataTable, names: Collection[str]) -> DataTable:
    return replace(table, columns={key: column for key, column in table.columns.items() if key not in names})


def _name_options(drafted: Draft, public: DataTable, whole: DataTable) -> TableColumn | None:
    title = roles.title_column(public)
    drafted.catalog["id"] = roles.id_column(public, title)
    if title:
        parts = roles.title_parts(title, public)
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
