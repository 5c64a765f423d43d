"""Builds a catalog from the [catalog] and [columns] sections of an instance file."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from itertools import islice
from pathlib import Path

import numpy as np
import regex

from regretopt.arrays import Bools
from regretopt.errors import InputError, listing, located
from regretopt.instance import Display
from regretopt.io.instances.exports import EXPORTS, empty_rows, inherited, read_export
from regretopt.io.instances.schema import CatalogSection, ColumnSection, InstanceFile, Missing
from regretopt.io.tables.cells import is_error
from regretopt.io.tables.column import TableColumn, read_quantities
from regretopt.io.tables.table import DataTable, Layout, read_table
from regretopt.model.catalog import Catalog, CatalogColumn, Cell, cell_text
from regretopt.model.names import fold
from regretopt.model.rules.binding import mixed_units_error, read_rule
from regretopt.utility.criteria import Criterion

SEARCH_SECONDS, SECONDS_PER_CELL = 1.0, 2e-4
"""The processor time that a pattern may take on one cell, and the further time for each cell of a column."""
MAX_REPEATS = 100_000


def read_catalog_table(path: Path, spec: InstanceFile, section: CatalogSection) -> DataTable:
    """Read a catalog's file. The columns that the instance names help to find its sheet and header."""
    named = [name for name, criterion in spec.criteria.items() if criterion.value is None and name not in spec.columns]
    sources = [source for name, column in spec.columns.items() for source in column.join or [column.source or name]]
    roles = [name for name in (section.id, section.title) if name and name not in spec.columns]
    return read_table(path, [] if section.export else [*named, *sources, *roles], layout_of(section), is_catalog=True)


def layout_of(section: CatalogSection) -> Layout:
    return Layout(**{field.name: getattr(section, field.name) for field in fields(Layout)})


def display_of(catalog: Catalog, section: CatalogSection) -> Display:
    with located("catalog"):
        title, image, link = (
            catalog.column(name).name if name else None for name in (section.title, section.image, section.link)
        )
        return Display(title, image, link, show=tuple(catalog.column(name).name for name in section.show))


def build_catalog(
    table: DataTable, spec: InstanceFile, section: CatalogSection, criteria: Sequence[Criterion]
) -> Catalog:
    """Build the catalog: derive columns, handle missing values, and mark the rows that satisfy the rules."""
    with located("catalog"):
        table = read_export(table, EXPORTS[section.export]) if section.export else table
        table = _with_carried(table, section.product, section.carry) if section.product else table
    table = with_derived(table, spec.columns)
    ids = [str(row + 1) for row in range(len(table))]
    columns, by_column, measured = dict(table.columns), {}, set()
    for criterion in criteria:
        with located(f"criteria.{criterion.name}"):
            if criterion.value is None:
                column = table[criterion.name]
                by_column[column.name] = criterion
                column = replace(column, reads_phrases=not criterion.is_categorical)
                columns[column.name] = replace(column, levels_stated=criterion.order or (), shown_unit=criterion.unit)
                measured |= set() if criterion.is_categorical else {column.name}
    policies = {table[name].name: s.missing for name, s in spec.columns.items() if s.missing is not None}
    policies |= {name: own for name, c in by_column.items() if (own := spec.criteria[c.name].missing) is not None}
    notes = [note for name in by_column if name in measured for note in columns[name].reading_notes]
    catalog = Catalog(columns, ids, (*table.notes, *notes), frozenset(measured), ids_are_positions=not section.id)
    catalog = _dropping(catalog, [name for name, policy in policies.items() if policy == "drop"])
    if section.id:
        with located("catalog.id"):
            catalog = replace(catalog, ids=_ids(catalog.column(section.id)))
    catalog = _filled(catalog, policies)
    for name, criterion in by_column.items():
        is_absolute = spec.weights.scale == "absolute" and name in measured
        if key := "range" if criterion.range else "breaks" if criterion.breaks else "weight" if is_absolute else None:
            with located(f"criteria.{criterion.name}.{key}"):
                _refuse_mixed_units(catalog.columns[name])
    worst = [name for name, policy in policies.items() if policy == "worst"]
    live = np.ones(len(catalog), bool)
    # A stand-in satisfies no rule. On the scale it is the worst value that the rules let through.
    ruled = _as_worst(catalog, worst, by_column, live)
    for text in spec.rules:
        ruled = replace(ruled, live=live)
        live = live & ruled.evaluator(np.arange(len(ruled))).holds(read_rule(text, ruled).formula)
    settled = _as_worst(catalog, worst, by_column, live) if live.any() else ruled
    return replace(settled, live=live)


def _pattern_matches(column: TableColumn, pattern: str, every: bool) -> list[list[str]]:
    """Return for each cell the groups of the first match, or of `every` match. A match with no group is taken whole."""
    matches = _compiled(pattern).finditer
    end = time.process_time() + SEARCH_SECONDS + SECONDS_PER_CELL * len(column.cells)
    found = []
    for at, cell in enumerate(column.cells):
        timeout = min(SEARCH_SECONDS, max(end - time.process_time(), 0))
        try:
            taken = islice(matches(cell_text(cell), timeout=timeout), None if every else 1)
            found.append([text for match in taken for text in list(filter(None, match.groups())) or [match[0]]])
        except (TimeoutError, MemoryError):
            raise InputError(
                f"the pattern takes too long, at {column.where(column.codes == at)}; "
                r"avoid a repeat inside a repeat, such as (\w+ ?)+"
            ) from None
    if not any(found):
        raise InputError(f"the pattern matches no cell of {column.name}, such as {column.text(0)[:60]!r}")
    return found


def _compiled(pattern: str) -> regex.Pattern[str]:
    # Compiling writes out each counted repeat, and has no timeout.
    counts = [(bool(group), int(count)) for group, count in regex.findall(r"(\)\s*)?\{([0-9]{1,30})[,}]", pattern)]
    nested = math.prod(count or 1 for of_group, count in counts if of_group)
    if nested * max(1, sum(count for of_group, count in counts if not of_group)) > MAX_REPEATS:
        raise InputError(f"the pattern has too many counted repeats: the limit is {MAX_REPEATS:,}")
    try:
        # Cells have their spaces made plain, so a space pasted from one must be too.
        return regex.compile(regex.sub(r"\s", " ", pattern), regex.IGNORECASE)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"the pattern is not valid: {error}") from None


def with_derived(table: DataTable, sections: dict[str, ColumnSection]) -> DataTable:
    """Return the table with the columns that [columns] adds or changes."""
    columns = dict(table.columns)
    missing_words = {fold(n): tuple(s.missing_words) for n, s in sections.items() if s.missing_words is not None}

    def source(name: str, of: str) -> TableColumn:
        words = next((missing_words[key] for key in (fold(of), fold(name)) if key in missing_words), None)
        return replace(table[name], missing_words=words)

    for name, section in sections.items():
        with located(f"columns.{name}"):
            parts = [source(part, name) for part in section.join or [section.source or name]]
            column = _joined(parts, section.separator) if section.join else parts[0]
            column = _coalesced(column, source(section.otherwise, name)) if section.otherwise else column
            hints = replace(column.decimal_hints, decimal=section.decimal) if section.decimal else column.decimal_hints
            column = replace(column, decimal_hints=hints, unit=section.unit)
            if section.pattern is not None:
                found = _pattern_matches(column, section.pattern, every=bool(section.combine))
                if section.combine:
                    column = _combined(column, found, section.combine)
                else:
                    column = _with_cells(column, [texts[0] if texts else "" for texts in found])
            own = next((known for known in table.columns if fold(known) == fold(name)), name)
            columns[own] = replace(column, name=own)
    return replace(table, columns=columns)


def _coalesced(first: TableColumn, second: TableColumn) -> TableColumn:
    """Return `first`, with the cells of `second` where it is missing or 0."""
    is_zero = np.array([bool(regex.fullmatch(r"\D*0[0.,]*\D*", cell_text(cell))) for cell in first.cells])[first.codes]
    codes = np.where(first.missing | is_zero, second.codes + len(first.cells), first.codes)
    return replace(first, cells=[*first.cells, *second.cells], codes=codes).only(np.arange(len(codes)))


def _joined(parts: list[TableColumn], separator: str) -> TableColumn:
    by_part = []
    for part in parts:
        texts = ["" if gap else cell_text(cell) for cell, gap in zip(part.cells, part.gaps, strict=True)]
        by_part.append([texts[code] for code in part.codes.tolist()])
    cells = [separator.join(filter(None, row)) for row in zip(*by_part, strict=True)]
    name = " and ".join(part.name for part in parts)
    return TableColumn.of(name, cells, parts[0].lines, parts[0].decimal_hints, parts[0].source)


def _combined(column: TableColumn, found: list[list[str]], how: str) -> TableColumn:
    """Reduce each cell's matches to their sum or maximum. With no match, the sum is 0 and the maximum is missing."""
    texts = list(dict.fromkeys(text for texts in found for text in texts))
    amounts = read_quantities(texts, column.decimal_hints, column.unit, [False] * len(texts))
    if fault := amounts.fault:
        at = next(at for at, own in enumerate(found) if texts[fault.cell] in own)
        raise InputError(f"{column.where(column.codes == at)}: {fault.cause}")
    if amounts.is_mixed:
        raise InputError(f'the amounts have several units; state one, such as unit = "{amounts.unit}"')
    value = dict(zip(texts, amounts.values.tolist(), strict=True))
    values = [[value[text] for text in own] for own in found]
    cells: list[Cell] = [float(sum(own)) if how == "sum" else max(own) if own else "" for own in values]
    return replace(_with_cells(column, cells), unit=amounts.unit or None)


def _with_cells(column: TableColumn, cells: list[Cell]) -> TableColumn:
    """Replace the column's cells, except for missing values and spreadsheet errors."""
    pairs = zip(column.cells, cells, column.gaps, strict=True)
    return replace(column, cells=[old if gap or is_error(old) else new for old, new, gap in pairs])


def _with_carried(table: DataTable, product: str, names: Iterable[str]) -> DataTable:
    """Fill the empty cells of these columns from the first row of the same product."""
    _, first, level = np.unique(table[product].levels.indices, return_index=True, return_inverse=True)
    products = np.where(empty_rows(table[product]), np.arange(len(table)), first[level])
    carried = {table[name].name: inherited(table[name], products).only(np.arange(len(table))) for name in names}
    return replace(table, columns=table.columns | carried)


def _refuse_mixed_units(column: CatalogColumn) -> None:
    if column.quantities.is_mixed:
        raise mixed_units_error(column.name, column.number_unit)


def _ids(column: CatalogColumn) -> list[str]:
    column.refuse_errors()
    texts = [cell_text(cell) for cell in column.cells]
    ids = [texts[code] for code in column.codes.tolist()]
    if "" in texts:
        raise InputError(f"{column.where(np.array(ids) == '')}: the id is missing")
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        first = column.where(np.array(ids) == repeated[0])
        raise InputError(f"ids must differ, and these repeat: {listing(map(repr, repeated))} (the first in {first})")
    return ids


def _dropping(catalog: Catalog, names: list[str]) -> Catalog:
    """Drop the rows that have no value in one of these columns, with a note."""
    gaps = {name: catalog.columns[name].missing for name in names if catalog.columns[name].missing.any()}
    if not gaps:
        return catalog
    kept = np.flatnonzero(~np.any(list(gaps.values()), axis=0))
    if not len(kept):
        raise InputError(f"every row is dropped for a missing {listing(gaps)}")
    notes = [
        f"{rows.sum():,} dropped for a missing value: {catalog.columns[name].where(rows)}"
        for name, rows in gaps.items()
    ]
    columns = {name: column.only(kept) for name, column in catalog.columns.items()}
    return replace(catalog, columns=columns, ids=[catalog.ids[row] for row in kept], notes=(*catalog.notes, *notes))


def _filled(catalog: Catalog, policies: dict[str, Missing]) -> Catalog:
    """Fill in the missing values of the columns whose `missing` setting is a value."""
    columns = dict(catalog.columns)
    for name, value in policies.items():
        if value not in ("drop", "worst"):
            if value and not isinstance(value, str):
                with located(f"missing = {value:g}"):
                    _refuse_mixed_units(columns[name])
            columns[name] = columns[name].with_value(str(value).lower() if isinstance(value, bool) else value)
    return replace(catalog, columns=columns)


def _as_worst(catalog: Catalog, names: list[str], criteria: dict[str, Criterion], live: Bools) -> Catalog:
    """Replace missing values by the column's worst value; in a `live` row, by the worst of the live rows."""
    columns = dict(catalog.columns)
    for name in names:
        column, criterion = columns[name], criteria.get(name)
        if criterion is None or criterion.prefer in ("any", "ideal"):
            raise InputError(f'{name}: missing = "worst" needs a criterion of that name with a direction or an order')
        if column.missing.all():
            raise InputError(f"{name}: every value is missing")
        if criterion.order:
            place = {fold(level): at for at, level in enumerate(criterion.order)}
            merit = np.array([place.get(fold(cell), np.inf) for cell in column.cells])[column.codes]
        else:
            merit = column.numbers() * (1 if criterion.prefer == "high" else -1)
        worst_rows: list[int] = []
        for among in (~column.missing, ~column.missing & live):
            worst_rows.append(int(np.where(among, merit, np.inf).argmin()) if among.any() else worst_rows[0])
        columns[name] = column.with_stand_ins(np.where(live, worst_rows[1], worst_rows[0]))
    return replace(catalog, columns=columns)
