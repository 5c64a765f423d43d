"""Guesses which columns identify, name, picture and describe an option."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretopt.io.drafts.criteria import is_money, ordered_guess
from regretopt.io.drafts.draft import Draft
from regretopt.io.drafts.vocabulary import BRAND, FOR_CUSTOMERS, KIND, free_name, label_and_unit
from regretopt.io.instances.catalog import empty_rows, first_rows, with_carried
from regretopt.io.tables.cells import spoken, words
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.model.catalog import cell_text
from regretopt.model.names import fold
from regretopt.model.rules.syntax import written_name

IDS = [
    words("id|sku|rownames|column 1"),
    words("code|ean|upc|gtin|isbn|asin|mpn|barcode|ref|handle|slug|(no|nr|number)$"),
]
TITLE, NAME = words("name|title|product|model|make|titel|bezeichnung|nom"), words("name|title")
EDITION = re.compile("variant|version|trim|edition")
PICTURE, PAGE = words("images?|img|pictures?|photos?|thumbnail|bild"), words("link|url|page|href|permalink")
ADDRESS = re.compile(r"(https?://|/)\S+", re.IGNORECASE)
PICTURE_FILE = re.compile(r"\S+\.(png|jpe?g|webp|avif|gif|svg)(\?\S*)?", re.IGNORECASE)

NO_OPTION = "Default Title"
OPTION_VALUE = re.compile(r"option ?\d value")
OF_A_VARIANT = words(r"variant|option ?\d value|price|cost|sku|barcode|weight|inventory")
BOOKKEEPING = words(
    r"handle|published|status|gift card|seo|google shopping|option ?\d|tags|html|alt text|included|tax(able)?"
    "|requires shipping|fulfillment|inventory|unit"
)
ON_SALE = {"status": "active", "published": "true", "published on online store": "true"}

MOST_SHOWN, MOST_IN_A_TITLE = 5, 3


def address_columns(table: DataTable) -> dict[str, list[str]]:
    """Return the columns of image addresses and of links, the likeliest first."""
    found: dict[str, list[str]] = {}
    for column in sorted(table.columns.values(), key=lambda c: (c.missing.sum(), not PAGE.search(spoken(c.name)))):
        texts = [cell_text(cell) for cell, gap in zip(column.cells[:200], column.gaps, strict=False) if not gap]
        pictures = sum(bool(PICTURE_FILE.fullmatch(text)) for text in texts)
        if 2 * max(pictures, sum(bool(ADDRESS.fullmatch(text)) for text in texts)) > len(texts):
            is_image = 2 * pictures > len(texts) or PICTURE.search(spoken(column.name))
            found.setdefault("image" if is_image else "link", []).append(column.name)
    return found


def title_column(table: DataTable) -> TableColumn | None:
    texts = [c for c in table.columns.values() if c.quantities.fault and not is_money(c)]
    texts = [c for c in texts if not KIND.fullmatch(spoken(c.name)) and c.missing.mean() < 0.5]
    worded = [c for c in texts if not any(pattern.search(spoken(c.name)) for pattern in IDS)]
    named = [c for c in worded if TITLE.search(spoken(c.name))]
    varied = [c for c in worded or texts if 2 * len(c.cells) > len(table) and not ordered_guess(c, None)]

    def merit(column: TableColumn) -> tuple[bool, bool, int]:
        name = spoken(column.name)
        return not BRAND.fullmatch(name), bool(NAME.search(name)), len(column.cells)

    return max(named or varied[:1], key=merit, default=None)


def id_column(table: DataTable, title: TableColumn | None) -> str | None:
    named = [c for pattern in IDS for c in table.columns.values() if pattern.search(spoken(c.name))]
    return next((column.name for column in [*named, *filter(None, [title])] if _is_unique(column)), None)


def _is_unique(column: TableColumn) -> bool:
    return column.level_count == len(column.codes) and not column.unknown.any()


def title_parts(title: TableColumn, table: DataTable) -> list[str]:
    """Return the columns that make up a full title: with the brand and the edition, where the title lacks them."""
    brands = [c for c in table.columns.values() if BRAND.fullmatch(spoken(c.name)) and not _is_unique(c)]
    editions = [c for c in table.columns.values() if EDITION.fullmatch(spoken(c.name))]
    return [c.name for c in [*brands[:1], title, *editions] if c is title or _adds_to(title, c)]


def _adds_to(whole: TableColumn, part: TableColumn) -> bool:
    """Return whether most rows of `part` have a text that `whole` lacks."""
    rows = range(0, len(part.codes), len(part.codes) // 200 + 1)
    lacks = [f" {fold(part.text(row))} " not in f" {fold(whole.text(row))} " for row in rows if not part.missing[row]]
    return 2 * sum(lacks) > len(lacks)


@dataclass
class Variants:
    """The settings for a shop's export that has a row for each variant of a product."""

    table: DataTable
    """The table with each product's cells copied into the rows of its variants."""
    catalog: dict[str, Any]
    columns: dict[str, dict[str, Any]]
    rules: list[str]
    notes: list[str]
    bookkeeping: list[str]
    tastes: dict[str, str]
    """Columns that are a matter of taste, each with its label."""


def variants_of(table: DataTable) -> Variants | None:
    """Recognise a Shopify-style export by its headings. Return None for any other table."""
    named = {spoken(name): name for name in table.columns}
    handle, title = named.get("handle") or named.get("url handle"), named.get("title")
    options = [name for heading_words, name in named.items() if OPTION_VALUE.fullmatch(heading_words)]
    if not (handle and title and options):
        return None
    first = first_rows(table[handle])
    carry = [
        name
        for heading_words, name in named.items()
        if not OF_A_VARIANT.search(heading_words) and (empty_rows(table[name]) & ~empty_rows(table[name])[first]).any()
    ]
    table = with_carried(table, handle, carry)
    options = [name for name in options if not table[name].missing.all()]
    full_name, key = free_name("Full name", table), free_name("Variant", table)
    columns = {full_name: {"join": [title, *options], "separator": ", ", "missing_words": [NO_OPTION]}}
    priced = np.flatnonzero(~table[named.get("variant price") or named.get("price") or handle].missing)
    sku = named.get("variant sku") or named.get("sku")
    if sku and _is_unique(table[sku].only(priced)):
        key = sku
    elif len({tuple(table[name].text(row) for name in [handle, *options]) for row in priced.tolist()}) == len(priced):
        columns[key] = {"join": [handle, *options], "separator": "/", "missing_words": [NO_OPTION]}
    else:
        key = ""
    rules = [
        f"{written_name(named[heading_words])} == '{level}'"
        for heading_words, level in ON_SALE.items()
        if heading_words in named
        and {level} < set(map(fold, table[named[heading_words]].cells))
        and not table[named[heading_words]].missing.any()
    ]
    notes = [f"rows with one {handle} are read as variants of one product"]
    notes += [f"products that are not on sale are ruled out: {rule}" for rule in rules]
    tastes = {named["vendor"]: "Brand"} if "vendor" in named else {}
    for option in options:
        heading = named.get(spoken(option).replace("value", "name"))
        if heading and table[heading].level_count == 1:
            tastes[option] = table[heading].text(0)
    catalog = {"product": handle, "carry": carry or None, "id": key or None, "title": full_name}
    bookkeeping = [title, *(name for heading_words, name in named.items() if BOOKKEEPING.search(heading_words))]
    return Variants(table, catalog, columns, rules, notes, bookkeeping, tastes)


def finish_display(draft: Draft, candidates: DataTable, whole: DataTable, title: TableColumn | None) -> None:
    """Give the draft a title if it has none, and choose the further columns that customers see.

    A text that criteria were extracted from is shown too, since it says more than they do.
    """
    if "title" not in draft.catalog:
        _title_from_criteria(draft, whole)
    used = {guess.name for guess in draft.chosen}
    shown = [
        name
        for name, column in candidates.columns.items()
        if name not in used and FOR_CUSTOMERS.fullmatch(spoken(name)) and not column.missing.all()
        if title is None or (_adds_to(title, column) and _adds_to(column, title))
    ]
    draft.catalog["show"] = [_readable(name, draft, whole) for name in shown[:MOST_SHOWN]] or None


def _title_from_criteria(draft: Draft, whole: DataTable) -> None:
    worded = [guess.name for guess in draft.chosen if guess.values is None or len(guess.keys.get("order", ())) > 2]
    if worded[1:]:
        draft.catalog["title"] = free_name("Full name", whole)
        draft.columns[draft.catalog["title"]] = {"join": worded[:MOST_IN_A_TITLE], "separator": ", "}
    else:
        draft.notes.append("no column names the options, so they go by their id; name one with title")


def _readable(name: str, draft: Draft, whole: DataTable) -> str:
    """Return a readable name for a shown column, adding a derived column of that name if needed."""
    label = label_and_unit(name)[0]
    if "_" in name or free_name(label, whole) != label or label in {g.name for g in (*draft.chosen, *draft.spare)}:
        return name
    draft.columns[label] = {"from": name}
    return label
