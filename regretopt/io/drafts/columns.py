"""Guesses which columns identify, name, picture and describe an option."""

import re

from regretopt.io.drafts.criteria import NO, YES, is_money, ordered_guess
from regretopt.io.drafts.draft import Draft
from regretopt.io.drafts.vocabulary import free_name, is_named, label_and_unit, mentions
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.model import catalog
from regretopt.model.names import fold
from regretopt.model.rules.syntax import written_name

ADDRESS = re.compile(r"(https?://|/)\S+", re.IGNORECASE)
PICTURE_FILE = re.compile(r"\S+\.(png|jpe?g|webp|avif|gif|svg)(\?\S*)?", re.IGNORECASE)
MOST_SHOWN, MOST_IN_A_TITLE = 5, 3


def private_columns(table: DataTable) -> list[str]:
    """Return the columns that look private to a shop. One with a stated direction is a criterion instead."""

    def is_own(column: TableColumn) -> bool:
        kind = "stock" if any(column.numeric_cells) else "remark"
        return mentions(column.name, "private", kind) or column.name in table.hidden

    own = {name for name, column in table.columns.items() if is_own(column)}
    paid = {name for name in table.columns if mentions(name, "buying_price")}
    if any(mentions(name, "selling_price") for name in table.columns.keys() - own - paid):
        own |= {name for name in paid if not mentions(name, "running_cost")}
    elif len(paid) > 1:
        own |= {name for name in paid if fold(name).replace("_", " ") in ("cost", "unit cost", "cost price")}
    return [name for name in table.columns if name in own and name not in table.directions]


def supplier_column(table: DataTable, title: TableColumn | None) -> TableColumn | None:
    """Return the column of suppliers, if the table is a buyer's list of their offers and not a shop's catalog."""
    texts = [c for c in table.columns.values() if c.quantities.fault and not mentions(c.name, "id", "other_id")]
    supplier = next((c for c in texts if is_named(c.name, "supplier") and c.name not in table.hidden), None)
    if supplier is None or 2 * supplier.level_count <= len(table):
        return None
    is_titled = title is not None and mentions(title.name, "title") and 2 * title.level_count > len(table)
    return supplier if not is_titled or (supplier is texts[0] and _is_unique(supplier)) else None


def rule_out_unavailable(draft: Draft, table: DataTable) -> list[str]:
    """Add a rule for each column that says which options cannot be had, and return those columns' names."""
    used = []
    for name, column in table.columns.items():
        if not is_named(name, "availability") or name in table.directions or column.missing.all():
            continue
        levels = {fold(cell) for cell, gap in zip(column.cells, column.gaps, strict=True) if not gap}
        term = written_name(name)
        rules = [f"not ({term} contains '{level}')" for level in sorted(levels) if is_named(level, "unavailable")]
        if fold(name) != "status" and column.is_plain_numbers and not column.number_unit:
            rules = [f"{term} > 0"] if (column.numbers() > 0).any() else []
        elif fold(name) != "status" and levels <= {*NO, *YES} and levels & set(YES):
            denials = [f"not ({term} contains '{level}')" for level in sorted(levels & set(NO))]
            rules = [term] if levels <= catalog.YES | catalog.NO else denials
        if rules:
            used.append(name)
            draft.rules += rules
            draft.notes.append(f"options that cannot be had are ruled out: {' and '.join(rules)}")
            draft.columns |= {name: {"missing": 1}} if column.missing.any() else {}
    return used


def address_columns(table: DataTable) -> dict[str, list[str]]:
    """Return the columns of image addresses and of links, the likeliest first."""
    found: dict[str, list[str]] = {}
    for column in sorted(table.columns.values(), key=lambda c: (c.missing.sum(), not mentions(c.name, "link"))):
        texts = [catalog.cell_text(cell) for cell, gap in zip(column.cells[:200], column.gaps, strict=False) if not gap]
        pictures = sum(bool(PICTURE_FILE.fullmatch(text)) for text in texts)
        if 2 * max(pictures, sum(bool(ADDRESS.fullmatch(text)) for text in texts)) > len(texts):
            is_image = 2 * pictures > len(texts) or mentions(column.name, "picture")
            found.setdefault("image" if is_image else "link", []).append(column.name)
    return found


def title_column(table: DataTable) -> TableColumn | None:
    texts = [c for c in table.columns.values() if c.quantities.fault and not is_money(c)]
    texts = [c for c in texts if not is_named(c.name, "kind") and c.missing.mean() < 0.5]
    worded = [c for c in texts if not mentions(c.name, "id", "other_id")]
    named = [c for c in worded if mentions(c.name, "title")]
    varied = [c for c in worded or texts if 2 * len(c.cells) > len(table) and not ordered_guess(c)]

    def merit(column: TableColumn) -> tuple[bool, bool, int]:
        return not is_named(column.name, "brand"), mentions(column.name, "name"), len(column.cells)

    return max(named or varied[:1], key=merit, default=None)


def name_options(draft: Draft, public: DataTable, whole: DataTable, title: TableColumn | None) -> None:
    """Choose the id and the title, which gains the brand and the edition where it lacks them."""
    columns = public.columns.values()
    ids = [*(c for kind in ("id", "other_id") for c in columns if mentions(c.name, kind)), *filter(None, [title])]
    draft.catalog["id"] = next((column.name for column in ids if _is_unique(column)), None)
    if title:
        brands = [c for c in columns if is_named(c.name, "supplier") or is_named(c.name, "brand")]
        editions = [c for c in columns if is_named(c.name, "edition")]
        parts = [c.name for c in [*(b for b in brands[:1] if _adds_to(title, b)), title]]
        parts += [c.name for c in editions if _adds_to(title, c)]
        draft.catalog["title"] = free_name("Full name", whole) if parts[1:] else title.name
        draft.columns |= {draft.catalog["title"]: {"join": parts}} if parts[1:] else {}
        if not draft.catalog["id"] and not title.unknown.any():
            titles = {" ".join(fold(whole[part].text(row)) for part in parts) for row in range(len(whole))}
            draft.catalog["id"] = draft.catalog["title"] if len(titles) == len(whole) else None


def _is_unique(column: TableColumn) -> bool:
    return column.level_count == len(column.codes) and not column.unknown.any()


def _adds_to(whole: TableColumn, part: TableColumn) -> bool:
    """Return whether most rows of `part` have a text that `whole` lacks."""
    rows = range(0, len(part.codes), len(part.codes) // 200 + 1)
    lacks = [f" {fold(part.text(row))} " not in f" {fold(whole.text(row))} " for row in rows if not part.missing[row]]
    return 2 * sum(lacks) > len(lacks)


def finish_display(draft: Draft, candidates: DataTable, whole: DataTable, title: TableColumn | None) -> None:
    """Give the draft a title if it has none, and choose the further columns that customers see.

    A text that criteria were extracted from is shown too, since it says more than they do.
    """
    if "title" not in draft.catalog:
        _title_from_criteria(draft, whole)
    title_parts = draft.columns.get(draft.catalog.get("title", ""), {}).get("join", ())
    used = {guess.name for guess in draft.chosen} | set(title_parts)
    shown = [
        name
        for name, column in candidates.columns.items()
        if name not in used and is_named(name, "for_customers") and not column.missing.all()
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
