"""The [catalog] section: a table becomes the options, once its missing values have a meaning."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from regretopt.arrays import Bools
from regretopt.errors import InputError, listing, located
from regretopt.instance import Display
from regretopt.io.instances.derived_columns import with_derived
from regretopt.io.instances.schema import CatalogSection, InstanceFile, Missing
from regretopt.io.instances.variant_rows import with_carried
from regretopt.io.tables.table import DataTable, Layout, read_table
from regretopt.model.catalog import Catalog
from regretopt.model.column import CatalogColumn, cell_text
from regretopt.model.names import fold
from regretopt.model.rules.binding import read_rule
from regretopt.model.rules.units import mixed_units_error
from regretopt.utility.criteria import Criterion


def read_catalog_table(path: Path, spec: InstanceFile, section: CatalogSection) -> DataTable:
    named = [name for name, criterion in spec.criteria.items() if criterion.value is None and name not in spec.columns]
    sources = [source for name, column in spec.columns.items() for source in column.join or [column.source or name]]
    roles = [name for name in (section.id, section.title) if name and name not in spec.columns]
    return read_table(path, [*named, *sources, *roles], layout_of(section), is_catalog=True)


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
    if section.product:
        with located("catalog"):
            table = with_carried(table, section.product, section.carry)
    table = with_derived(table, spec.columns)
    ids = [str(row + 1) for row in range(len(table))]
    columns, by_column, measured = dict(table.columns), {}, set()
    for criterion in criteria:
        with located(f"criteria.{criterion.name}"):
            if criterion.value is None:
                column = table[criterion.name]
                by_column[column.name] = criterion
                columns[column.name] = replace(column, levels_stated=criterion.order or (), shown_unit=criterion.unit)
                measured |= set() if criterion.order or criterion.prefer == "any" else {column.name}
    policies = {table[name].name: s.missing for name, s in spec.columns.items() if s.missing is not None}
    policies |= {name: own for name, c in by_column.items() if (own := spec.criteria[c.name].missing) is not None}
    catalog = Catalog(columns, ids, table.notes, frozenset(measured), ids_are_positions=not section.id)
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
    columns = dict(catalog.columns)
    for name, value in policies.items():
        if value not in ("drop", "worst"):
            if value and not isinstance(value, str):
                with located(f"missing = {value:g}"):
                    _refuse_mixed_units(columns[name])
            columns[name] = columns[name].with_value(str(value).lower() if isinstance(value, bool) else value)
    return replace(catalog, columns=columns)


def _as_worst(catalog: Catalog, names: list[str], criteria: dict[str, Criterion], live: Bools) -> Catalog:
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
        stand_ins: list[int] = []
        for among in (~column.missing, ~column.missing & live):
            stand_ins.append(int(np.where(among, merit, np.inf).argmin()) if among.any() else stand_ins[0])
        columns[name] = column.with_stand_ins(np.where(live, stand_ins[1], stand_ins[0]))
    return replace(catalog, columns=columns)
