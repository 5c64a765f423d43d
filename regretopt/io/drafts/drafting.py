"""Drafts an instance for a table. Every guess is marked for the author to review."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from regretopt.io.drafts import columns, criteria
from regretopt.io.drafts.draft import UNDECIDED, Draft, Guess
from regretopt.io.drafts.vocabulary import (
    CONCERNS,
    MINOR,
    SPARE,
    UNKNOWN,
    USUAL,
    concern_of,
    free_name,
    implied_direction,
    label_and_unit,
    mentions,
    stated_directions,
)
from regretopt.io.instances.exports import ADDED, EXPORTS, export_of, heading_match, read_export, rows_where
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.model.catalog import FaultKind

MOST_CRITERIA, ENOUGH_CRITERIA, CROWD = 9, 5, 11
PORTABLE = {"range", "screen", "memory", "storage", "luggage", "seats", "speed", "performance"}
"""The topics of machines and gadgets, of which the lighter is surely the better."""
ALIKE, ALIKE_ON_A_TOPIC, ROWS_TO_TELL = 0.97, 0.85, 20
"""The rank correlations above which two columns are redundant, and the fewest rows from which to judge that."""


def draft(table: DataTable, name: str, file: str, settings: Mapping[str, Any] | None = None) -> Draft:
    """Draft an instance for a table. `settings` are the [catalog] keys that the table was read with."""
    layout = {"sheet": table.sheet, "options": "columns" if table.is_swapped else None}
    drafted = Draft(name, {"file": file, **layout, **(settings or {})})
    for note in table.notes:
        (drafted.own_doubts if "is a guess" in note else drafted.notes).append(note)
    if export := export_of(table):
        table = _read_export(drafted, table, export)
    stated = stated_directions(table)
    directions = {key: prefer for key, (prefer, _) in stated.items()} | dict(table.directions)
    table = replace(table, columns={key: c.as_measure() for key, c in table.columns.items()}, directions=directions)
    public, title = _public_columns(drafted, table)
    candidates = _without(public, [drafted.catalog.get("id") or "", title.name if title else ""])
    guesses = _guesses(candidates, table, drafted)
    for guess in guesses:
        if guess.name in stated:
            _relabel(guess, stated[guess.name][1], table[guess.name])
        if export:  # a later export may have gaps, and a shop enters its attributes for customers
            guess.keys["missing"] = guess.if_missing
            guess.rank = min(guess.rank, MINOR) if guess.values is None else guess.rank
        if guess.topic == "weight" and not guess.direction_doubt and not PORTABLE & {g.topic for g in guesses}:
            _doubt_weight(guess)
    if title and not any(guess.topic == "brand" for guess in guesses):
        guesses[1:1] = filter(None, [criteria.brand_guess(title, table)])
    drafted.chosen = select(guesses)
    drafted.spare = [guess for guess in guesses if guess not in drafted.chosen]
    columns.finish_display(drafted, candidates, table, title)
    if not drafted.catalog.get("id"):
        drafted.notes.append("no column tells all rows apart; add one as the id if the table will change")
    drafted.catalog = {key: value for key, value in drafted.catalog.items() if value is not None}
    return drafted


def _read_export(drafted: Draft, table: DataTable, key: str) -> DataTable:
    """Point the draft at a shop's export, and return the export's products without their bookkeeping."""
    export = EXPORTS[key]
    drafted.catalog |= {"export": key, "id": "Id", "title": "Title"}
    drafted.rules += ["Published", "`In stock`"]
    drafted.own_doubts += [d["text"] for d in export.doubts if rows_where(table, [{d["heading"]: d["cell"]}]).any()]
    table = read_export(table, export)
    count = sum("no" in (table["Published"].text(row), table["In stock"].text(row)) for row in range(len(table)))
    drafted.notes.append(
        f"read as a {export.name} export, at today's prices; {count} of {len(table)} are unpublished or sold out"
    )
    unread = [name for name in table.columns if name not in ADDED and heading_match(export.bookkeeping, name)]
    return _without(table, [*unread, "Id", "Published", "In stock"])


def _doubt_weight(guess: Guess) -> None:
    """Mark a weight whose direction is not certain, and make it an ideal unless that could lose rows."""
    if "missing" in guess.keys:  # an ideal has no worst value to stand in for a gap
        guess.direction_doubt = "lighter is taken to be better, which is wrong for goods that are sold by weight"
    else:
        guess.keys["prefer"] = "ideal"
        guess.direction_doubt = "more is better in goods that are sold by weight, so each has an ideal"


def _relabel(guess: Guess, heading: str, column: TableColumn) -> None:
    """Take the label and the unit from what is left of a heading that states its direction."""
    guess.keys.pop("unit", None)
    guess.keys["label"], unit = label_and_unit(heading)
    guess.keys |= {"unit": unit} if unit and not column.number_unit and "order" not in guess.keys else {}


def _public_columns(drafted: Draft, table: DataTable) -> tuple[DataTable, TableColumn | None]:
    """Fill in the id, title, image, link and rules. Return the columns that are left for criteria, and the title."""
    is_export, private = "export" in drafted.catalog, columns.private_columns(table)
    ruling = [] if is_export else columns.rule_out_unavailable(drafted, table)
    addresses = columns.address_columns(_without(table, private))
    unread = [*ruling, *(key for keys in addresses.values() for key in keys)]
    title = table["Title"] if is_export else columns.title_column(_without(table, [*private, *unread]))
    if not is_export and (supplier := columns.supplier_column(table, title)):
        private = [key for key in private if key in table.hidden or mentions(key, "remark", "stock")]
        private = [key for key in private if concern_of(key).topic != "order"]
        if title and mentions(title.name, "title") and 2 * title.level_count > len(table):
            drafted.own_doubts.append(f"{supplier.name} is shown in each title, as if the table compared offers")
        else:
            title = supplier
    public = _without(table, [*private, *unread])
    if not is_export:
        columns.name_options(drafted, public, table, title)
    if private:
        drafted.notes.append(f"kept from customers, as they look like the shop's own: {', '.join(private)}")
    for role, (key, *_) in addresses.items():
        drafted.catalog[role] = key
        if not any(columns.ADDRESS.fullmatch(str(cell)) for cell in table[key].cells):
            drafted.notes.append(f"{key} is the {role}, but a page uses only addresses that begin with http or /")
    return public, title


def select(guesses: list[Guess]) -> list[Guess]:
    """Choose the criteria. With too many candidates, each topic counts once and unknown columns come last."""
    by_topic = {guess.topic: guess for guess in guesses if guess.topic and "pattern" not in guess.column}
    for guess in guesses:
        if "pattern" in guess.column and guess.topic in by_topic:
            guess.passed_over = f"it tells much the same as {by_topic[guess.topic].name}"
    eligible = sorted((g for g in guesses if g.rank < SPARE and not g.passed_over), key=_precedence)
    is_crowded = len(eligible) > CROWD
    if is_crowded and any(guess.topic == "luggage" for guess in eligible):
        # Weight matters in what a buyer carries, and hardly in what carries the buyer.
        eligible = [guess for guess in eligible if guess.topic != "weight"]
    chosen: list[Guess] = []
    for guess in eligible:
        rivals = [other for other in eligible if other.topic == guess.topic] if guess.topic and is_crowded else [guess]
        leader = min(rivals, key=_standing)
        twin = leader if leader is not guess else next((other for other in chosen if _are_alike(guess, other)), None)
        is_filler = guess.topic == "dimension" or (is_crowded and guess.rank == UNKNOWN)
        if twin:
            guess.passed_over = f"it tells much the same as {twin.name}"
        elif len(chosen) < (ENOUGH_CRITERIA if is_filler else MOST_CRITERIA):
            chosen.append(guess)
    return chosen or guesses[:1]


def _precedence(guess: Guess) -> tuple[int, bool]:
    """Return a sort key. Within a rank, numeric criteria come first, since they take fewer questions to learn."""
    return guess.rank, guess.values is None and guess.rank == USUAL


def _standing(guess: Guess) -> tuple[int, bool, int]:
    concern = concern_of(guess.name)
    return guess.rank, "missing" in guess.keys, CONCERNS.index(concern) if concern in CONCERNS else 0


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


def _guesses(table: DataTable, whole: DataTable, drafted: Draft) -> list[Guess]:
    implied = {name: prefer for name, c in table.columns.items() if (prefer := implied_direction(c, whole))}
    table = replace(table, directions=implied | dict(table.directions))
    price = criteria.price_guess(table)
    guesses, codes, texts = [price] if price else [], [], []
    for column in table.columns.values():
        direction = table.directions.get(column.name)
        if (price and column.name == price.name) or not column.is_varied:
            continue
        is_code = mentions(column.name, "code") and concern_of(column.name).doubtful
        if is_code and column.is_mostly_numbers and not direction:
            codes.append(column.name)
        elif found := _column_guesses(column, direction, table, drafted.own_doubts):
            guesses += found
        else:
            texts.append(column.name)
    for guess in guesses:
        if price and guess.direction_doubt == criteria.ASSUMED_COST:
            guess.passed_over, guess.direction_doubt = UNDECIDED, "left out, since it may be the shop's own amount"
    for note, names in (("left out as codes", codes), ("no criterion was found in", texts)):
        drafted.notes += [f"{note}: {', '.join(names)}"] if names else []
    # An amount picked out of text must not take the name of another column, even a private one.
    by_name = {g.name: g for g in reversed(guesses) if g.name in table.columns or free_name(g.name, whole) == g.name}
    return [guess for guess in guesses if by_name.get(guess.name) is guess]


def _column_guesses(column: TableColumn, direction: str | None, table: DataTable, doubts: list[str]) -> list[Guess]:
    if ordered := criteria.ordered_guess(column, direction):
        return [ordered]
    numbers = criteria.without_odd_cells(column)
    fault = numbers.quantities.fault
    is_measure = criteria.measures_something(column, direction)
    if is_measure and fault is None:
        is_paid = not direction and criteria.is_money(numbers)
        return [criteria.cost_guess(numbers) if is_paid else criteria.numeric_guess(numbers, direction)]
    if is_measure and fault and (fault.kind is not FaultKind.NOT_A_NUMBER or column.is_mostly_numbers):
        doubts.append(f"left out until this is settled: {numbers.where(numbers.codes == fault.cell)}: {fault.cause}")
        return []
    return criteria.amount_guesses(column, table) or list(filter(None, [criteria.taste_guess(column)]))
