"""The [catalog] section: a table becomes the options."""

from collections import Counter

from regretopt.errors import InputError, listing, located
from regretopt.formats.schema import CatalogSection
from regretopt.formats.table import Table
from regretopt.problem.catalog import Catalog, refuse_missing
from regretopt.problem.column import Column, cell_text
from regretopt.problem.instance import Display
from regretopt.problem.names import resolve


def build_catalog(table: Table, section: CatalogSection) -> tuple[Catalog, Display]:
    def column(key: str, name: str) -> str:
        with located(f"catalog.{key}"):
            return resolve("column", name, table)

    size = len(next(iter(table.values())).codes)
    ids = _ids(table[column("id", section.id)]) if section.id else [str(row + 1) for row in range(size)]
    roles = {role: column(role, name) for role in ("title", "image", "link") if (name := getattr(section, role))}
    return Catalog(table, ids), Display(**roles, show=tuple(column("show", name) for name in section.show))


def _ids(column: Column) -> list[str]:
    refuse_missing(column)
    texts = [cell_text(cell) for cell in column.cells]
    ids = [texts[code] for code in column.codes.tolist()]
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        raise InputError(f"catalog.id: column {column.name} repeats {listing(map(repr, repeated))}")
    return ids
