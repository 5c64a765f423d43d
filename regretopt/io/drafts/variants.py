"""A shop's export in Shopify's layout: one row a variant, and the product's own cells in its first row only."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretopt.io.drafts.labels import free_name
from regretopt.io.drafts.roles import is_unique
from regretopt.io.instances.variant_rows import empty_rows, first_rows, with_carried
from regretopt.io.tables.column_names import spoken, words
from regretopt.io.tables.table import DataTable
from regretopt.model.names import fold
from regretopt.model.rules.syntax import written_name

NO_OPTION = "Default Title"
OPTION_VALUE = re.compile(r"option ?\d value")
OF_A_VARIANT = words(r"variant|option ?\d value|price|cost|sku|barcode|weight|inventory")
BOOKKEEPING = words(
    r"handle|published|status|gift card|seo|google shopping|option ?\d|tags|html|alt text|included|tax(able)?"
    "|requires shipping|fulfillment|inventory|unit"
)
ON_SALE = {"status": "active", "published": "true", "published on online store": "true"}


@dataclass
class Variants:
    table: DataTable
    """With the products' cells carried down."""
    catalog: dict[str, Any]
    columns: dict[str, dict[str, Any]]
    rules: list[str]
    notes: list[str]
    bookkeeping: list[str]
    tastes: dict[str, str]
    """Columns that are a matter of taste, each with its label."""


def variants_of(table: DataTable) -> Variants | None:
    named = {spoken(name): name for name in table.columns}
    handle, title = named.get("handle") or named.get("url handle"), named.get("title")
    options = [name for said, name in named.items() if OPTION_VALUE.fullmatch(said)]
    if not (handle and title and options):
        return None
    first = first_rows(table[handle])
    carry = [
        name
        for said, name in named.items()
        if not OF_A_VARIANT.search(said) and (empty_rows(table[name]) & ~empty_rows(table[name])[first]).any()
    ]
    table = with_carried(table, handle, carry)
    options = [name for name in options if not table[name].missing.all()]
    full_name, key = free_name("Full name", table), free_name("Variant", table)
    columns = {full_name: {"join": [title, *options], "separator": ", ", "missing_words": [NO_OPTION]}}
    priced = np.flatnonzero(~table[named.get("variant price") or named.get("price") or handle].missing)
    sku = named.get("variant sku") or named.get("sku")
    if sku and is_unique(table[sku].only(priced)):
        key = sku
    elif len({tuple(table[name].text(row) for name in [handle, *options]) for row in priced.tolist()}) == len(priced):
        columns[key] = {"join": [handle, *options], "separator": "/", "missing_words": [NO_OPTION]}
    else:
        key = ""
    rules = [
        f"{written_name(named[said])} == '{level}'"
        for said, level in ON_SALE.items()
        if said in named and {level} < set(map(fold, table[named[said]].cells)) and not table[named[said]].missing.any()
    ]
    notes = [f"rows with one {handle} are read as variants of one product"]
    notes += [f"products that are not on sale are ruled out: {rule}" for rule in rules]
    tastes = {named["vendor"]: "Brand"} if "vendor" in named else {}
    for option in options:
        heading = named.get(spoken(option).replace("value", "name"))
        if heading and table[heading].level_count == 1:
            tastes[option] = table[heading].text(0)
    catalog = {"product": handle, "carry": carry or None, "id": key or None, "title": full_name}
    bookkeeping = [title, *(name for said, name in named.items() if BOOKKEEPING.search(said))]
    return Variants(table, catalog, columns, rules, notes, bookkeeping, tastes)
