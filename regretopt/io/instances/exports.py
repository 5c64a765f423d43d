"""Reads a shop's export as a table with one row for each thing that can be bought. exports.toml describes each."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from importlib.resources import files

import numpy as np

from regretopt.arrays import Bools, Ints
from regretopt.errors import InputError
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.model.catalog import Cell, cell_text
from regretopt.model.names import fold

Clauses = Sequence[Mapping[str, str]]
"""Picks the rows that satisfy any clause. A clause maps headings to cells, and needs only its first column to exist."""

ADDED = ("Id", "Title", "Price", "Picture", "Link", "Published", "In stock")


@dataclass(frozen=True)
class Export:
    """A platform's export. Where a role lists several headings, a row's first filled cell counts."""

    name: str
    recognised_by: Sequence[str]
    bookkeeping: str
    id: Sequence[str]
    title: Sequence[str]
    price: Sequence[str]
    picture: Sequence[str]
    link: Sequence[str] = ()
    sale_price: Sequence[str] = ()
    discount: Sequence[str] = ()
    discount_percent: Sequence[str] = ()
    sale_starts: Sequence[str] = ()
    sale_ends: Sequence[str] = ()
    sold_out: Clauses = ()
    unpublished: Clauses = ()  # judged on a variant and on its product
    unlisted: Clauses = ()  # judged on the product alone
    skipped: Clauses = ()  # rows that are nothing to buy
    translations: Clauses = ()  # rows that are skipped if an earlier row has their id
    under_product: Clauses = ()  # rows that belong to the product above them
    group: str = ""  # the column that a product's rows share
    parent: str = ""  # the column in which a variant names its product
    children: str = ""  # the column in which a product lists its variants
    not_inherited: str = ""
    attribute_values: str = ""  # each has a column with "name" in place of "value"
    attribute_lists: Mapping[str, str] = field(default_factory=dict)  # by heading, the pattern of one attribute
    renamed: Mapping[str, str] = field(default_factory=dict)
    doubts: Sequence[Mapping[str, str]] = ()  # for a draft to raise, if a column has such a cell


EXPORTS = {
    key: Export(**keys) for key, keys in tomllib.loads((files(__package__) / "exports.toml").read_text("utf-8")).items()
}


def heading_match(pattern: str, heading: str) -> re.Match[str] | None:
    return re.fullmatch(pattern.replace("\n", ""), heading.replace("_", " "), re.IGNORECASE)


def export_of(table: DataTable) -> str | None:
    """Return the key of the platform whose headings the table has."""
    return next((key for key, export in EXPORTS.items() if all(_named(table, h) for h in export.recognised_by)), None)


def rows_where(table: DataTable, clauses: Clauses) -> Bools:
    picked = np.zeros(len(table), bool)
    for clause in (clause for clause in clauses if _named(table, next(iter(clause)))):
        tests = [  # pandas saves 1 as 1.0 in a column with gaps
            np.array([bool(re.fullmatch(cell, fold(c).removesuffix(".0"))) for c in column.cells])[column.codes]
            for heading, cell in clause.items()
            for column in _named(table, heading)[:1]
        ]
        picked |= np.all(tests, axis=0)
    return picked


def empty_rows(column: TableColumn) -> Bools:
    return np.array([not cell_text(cell) for cell in column.cells])[column.codes]


def inherited(column: TableColumn, products: Ints) -> TableColumn:
    """Return the column with each empty cell filled from the row of its product."""
    return replace(column, codes=np.where(empty_rows(column), column.codes[products], column.codes))


def read_export(table: DataTable, export: Export) -> DataTable:
    """Return a row for each product or variant, with a column for each attribute and the `ADDED` columns."""
    if not all(_named(table, heading) for heading in export.recognised_by):
        raise InputError(f"the table lacks the headings of a {export.name} export")
    is_skipped, products = rows_where(table, export.skipped), _product_rows(table, export)
    ids = _texts(table, export.id)
    first_rows = np.unique(ids, return_index=True)[1]
    is_skipped |= rows_where(table, export.translations) & ~np.isin(np.arange(len(table)), first_rows)
    is_variant = products != np.arange(len(table))
    if not export.group:
        is_skipped[products[is_variant & ~is_skipped]] = True
    if is_skipped.all():
        raise InputError(f"the {export.name} export has no row that can be bought")
    is_off = rows_where(table, export.unpublished)
    is_off |= (is_off | rows_where(table, export.unlisted))[products]
    attributes, prices = _attributes(table, export, products), _prices(table, export)
    pictures = [re.split(r"[,;|] ?(?=https?:|/)", text)[0] for text in _texts(table, export.picture)]
    first_pictures = {products[row]: pictures[row] for row in reversed(range(len(table))) if pictures[row]}
    columns = {
        name: column if heading_match(export.not_inherited, name) else inherited(column, products)
        for name, column in table.columns.items()
    }
    table, kept = replace(table, columns=columns), np.flatnonzero(~is_skipped)
    titles = _distinct_titles(_texts(table, export.title), attributes, kept)
    like = next(iter(columns.values()))
    for fallback in (titles, [f"{title} #{line}" for title, line in zip(titles, like.lines, strict=True)]):
        counts = Counter(ids[row] for row in kept)
        ids = [own if own and counts[own] == 1 else other for own, other in zip(ids, fallback, strict=True)]
    if not export.group:
        prices = [prices[product] if own == "" else own for own, product in zip(prices, products, strict=True)]
    pictures = [own or first_pictures.get(product, "") for own, product in zip(pictures, products, strict=True)]
    flags = [np.where(off, "no", "yes").tolist() for off in (is_off, rows_where(table, export.sold_out))]
    cells: dict[str, tuple[str, Sequence[Cell]]] = {}
    named = [(_renamed(name, export), _cells(column)) for name, column in columns.items()]
    named += [(name, [own.get(name, "") for own in attributes]) for name in {n: 0 for own in attributes for n in own}]
    for name, new in named:
        # Platforms write 0 for a weight or a size that was never entered.
        if heading_match(r"(weight|length|width|height|depth)( \(.*)?", name):
            new = ["" if re.fullmatch(r"[0.,]+", cell_text(cell)) else cell for cell in new]
        if name == "Category":
            new = [_narrowest_category(cell_text(cell)) for cell in new]
        name, old = cells.get(fold(name), (name, new))
        cells[fold(name)] = name, [a if cell_text(a) else b for a, b in zip(new, old, strict=True)]
    added: list[Sequence[Cell]] = [ids, titles, prices, pictures, _texts(table, export.link), *flags]
    cells |= {fold(name): (name, own) for name, own in zip(ADDED, added, strict=True)}
    columns = {
        name: TableColumn.of(
            name, [own[row] for row in kept.tolist()], like.lines[kept], like.decimal_hints, like.source
        )
        for name, own in cells.values()
    }
    return replace(table, columns=columns)


def _named(table: DataTable, heading: str) -> list[TableColumn]:
    return [column for name, column in table.columns.items() if heading and heading_match(heading, name)]


def _cells(column: TableColumn) -> list[Cell]:
    return [column.cells[code] for code in column.codes.tolist()]


def _first_filled(table: DataTable, headings: Iterable[str]) -> list[Cell]:
    rows = zip([""] * len(table), *(_cells(c) for heading in headings for c in _named(table, heading)), strict=True)
    return [next(filter(cell_text, row), "") for row in rows]


def _texts(table: DataTable, headings: Iterable[str]) -> list[str]:
    return list(map(cell_text, _first_filled(table, headings)))


def _renamed(name: str, export: Export) -> str:
    matches = ((heading_match(pattern, name), new) for pattern, new in export.renamed.items())
    return next((found.expand(new) for found, new in matches if found), name)


def _narrowest_category(paths: str) -> str:
    return max((re.split("[>/]", path) for path in reversed(re.split("[,|]", paths))), key=len)[-1].strip()


def _product_rows(table: DataTable, export: Export) -> Ints:
    """Return for each row the row of its product, which is the row itself unless it is a variant or a picture."""
    rows = np.arange(len(table))
    if export.under_product:
        return np.maximum.accumulate(np.where(rows_where(table, export.under_product), 0, rows))
    if export.group:
        wanted = _texts(table, [export.group])
        offered = [[text] for text in wanted]
    elif export.children:
        wanted = _texts(table, export.id)
        offered = [re.findall(r"sku=([^,|]+)", text) for text in _texts(table, [export.children])]
    else:
        wanted = _texts(table, [export.parent])
        offered = [[sku, f"id:{key}"] for sku, key in zip(_texts(table, ["sku"]), _texts(table, ["id"]), strict=True)]
    row_of = {key: row for row in reversed(range(len(table))) for key in offered[row] if key}
    return np.array([row_of.get(key, row) for row, key in enumerate(wanted)])


def _attributes(table: DataTable, export: Export, products: Ints) -> list[dict[str, str]]:
    """Return each row's attributes by name. A variant has those of its product that it does not state."""
    found: list[dict[str, str]] = [{} for _ in products]
    for column in _named(table, export.attribute_values):
        stem = re.escape(fold(column.name).partition("value")[0])
        names, visible = _texts(table, [f"{stem}name"]), _texts(table, [f"{stem}visible"])
        for row, value in enumerate(map(cell_text, _cells(column))):
            if value not in ("", "Default Title") and visible[row] not in ("0", "0.0"):
                name = names[row] or names[products[row]]
                found[row][name if name not in ("", "Title") else "Variant"] = value.replace("\\,", ",")
    for heading, pattern in export.attribute_lists.items():
        for own, text in zip(found, _texts(table, [heading]), strict=True):
            own |= {each["name"].strip(): each["value"].replace('\\"', '"') for each in re.finditer(pattern, text)}
    return [found[product] | own for product, own in zip(products, found, strict=True)]


def _distinct_titles(titles: list[str], attributes: list[dict[str, str]], kept: Ints) -> list[str]:
    """Add to each title the attributes that differ among the rows with that title."""
    sizes = Counter(titles[row] for row in kept)
    uses = Counter((titles[row], pair) for row in kept for pair in attributes[row].items())
    return [
        ", ".join([title, *(pair[1] for pair in own.items() if uses[title, pair] < sizes[title])])
        for title, own in zip(titles, attributes, strict=True)
    ]


def _prices(table: DataTable, export: Export) -> list[Cell]:
    """Return what each row costs today: its sale price while the sale runs, and otherwise its price."""
    prices, sales = _first_filled(table, export.price), _first_filled(table, export.sale_price)
    first, today = next(iter(table.columns.values())), date.today()
    full, sale, off, percent = (
        TableColumn.of(
            role, _first_filled(table, getattr(export, role)), first.lines, first.decimal_hints, first.source
        ).numbers(leniently=role == "price")
        for role in ("price", "sale_price", "discount", "discount_percent")
    )
    starts, ends = _texts(table, export.sale_starts), _texts(table, export.sale_ends)
    for row in np.flatnonzero(((sale > 0) & ~(sale >= full)) | (((off > 0) | (percent > 0)) & (full > 0))):
        if min(_dates(starts[row]), default=today) <= today <= max(_dates(ends[row]), default=today):
            reduced = full[row] - off[row] if off[row] > 0 else full[row] * (1 - percent[row] / 100)
            prices[row] = sales[row] if sale[row] > 0 else round(float(reduced), 2)
    return prices


def _dates(text: str) -> list[date]:
    """Return the dates in a cell: ISO dates, or one with the month first, as Magento writes it."""
    with suppress(ValueError):
        if found := re.findall(r"[1-9]\d{3}-\d\d-\d\d", text):
            return list(map(date.fromisoformat, found))
        if found := re.findall(r"^(\d+/\d+/)(?:\d\d)?(\d\d)\b", text):
            return [datetime.strptime("".join(found[0]), "%m/%d/%y").date()]
    if text and not text.startswith("0000"):
        raise InputError(f"the date of a sale cannot be read: {text[:40]!r}; write it as year-month-day")
    return []
