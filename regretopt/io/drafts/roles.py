"""The columns that identify, name, picture and link an option."""

import re

from regretopt.io.drafts.levels import ordered_guess
from regretopt.io.drafts.prices import is_money
from regretopt.io.drafts.vocabulary import BRAND, KIND
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.column_names import spoken, words
from regretopt.io.tables.table import DataTable
from regretopt.model.column import cell_text
from regretopt.model.names import fold

IDS = [
    words("id|sku|rownames|column 1"),
    words("code|ean|upc|gtin|isbn|asin|mpn|barcode|ref|handle|slug|(no|nr|number)$"),
]
TITLE, NAME = words("name|title|product|model|make|titel|bezeichnung|nom"), words("name|title")
EDITION = re.compile("variant|version|trim|edition")
PICTURE, PAGE = words("images?|img|pictures?|photos?|thumbnail|bild"), words("link|url|page|href|permalink")
ADDRESS = re.compile(r"(https?://|/)\S+", re.IGNORECASE)
PICTURE_FILE = re.compile(r"\S+\.(png|jpe?g|webp|avif|gif|svg)(\?\S*)?", re.IGNORECASE)


def address_columns(table: DataTable) -> dict[str, list[str]]:
    """Those of images and of links, the likeliest first."""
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
    return next((column.name for column in [*named, *filter(None, [title])] if is_unique(column)), None)


def is_unique(column: TableColumn) -> bool:
    return column.level_count == len(column.codes) and not column.unknown.any()


def title_parts(title: TableColumn, table: DataTable) -> list[str]:
    """With the brand and the edition, where the title lacks them."""
    brands = [c for c in table.columns.values() if BRAND.fullmatch(spoken(c.name)) and not is_unique(c)]
    editions = [c for c in table.columns.values() if EDITION.fullmatch(spoken(c.name))]
    return [c.name for c in [*brands[:1], title, *editions] if c is title or adds_to(title, c)]


def adds_to(whole: TableColumn, part: TableColumn) -> bool:
    """Whether most rows of `part` have a text that `whole` lacks."""
    rows = range(0, len(part.codes), len(part.codes) // 200 + 1)
    lacks = [f" {fold(part.text(row))} " not in f" {fold(whole.text(row))} " for row in rows if not part.missing[row]]
    return 2 * sum(lacks) > len(lacks)
