"""A catalog of only the rows that pass the rules, and only the columns that the instance names."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.instance import Instance
from regretopt.io.tables.column import TableColumn
from regretopt.model.catalog import Catalog
from regretopt.model.column import CatalogColumn, ColumnNumbers
from regretopt.model.options import Option
from regretopt.problem import Problem
from regretopt.service.storefront.criteria import ComputedCriterion, PublicProblem, public_criteria

GONE = "gone"


@dataclass(frozen=True, eq=False)
class _PublicColumn(TableColumn):
    already_read: ColumnNumbers | None = None
    """From the whole table. Fewer rows might suggest another unit or decimal mark."""

    @cached_property
    def quantities(self) -> ColumnNumbers:
        return self.already_read or super().quantities

    def where(self, rows: Bools) -> str:
        return f"column {self.name}"


@dataclass(frozen=True, eq=False)
class PublicCatalog(Catalog):
    """Its own ids are the whole table's, which stored interviews and priors hold. Customers get `public_ids`."""

    @cached_property
    def public_ids(self) -> list[str]:
        """Rows without an id are counted afresh, since a gap in their numbers would show a hidden row."""
        return [str(row + 1) for row in range(len(self))] if self.ids_are_positions else self.ids

    def public_id(self, option: Option) -> str:
        """An option of an earlier question may be in a row that is hidden now, and then it has no number."""
        if (row := self.row_of(option.id)) is not None:
            return self.public_ids[row]
        return GONE if self.ids_are_positions else option.id

    def inner_id(self, public_id: str) -> str | None:
        return self._inner_ids.get(public_id)

    @cached_property
    def _inner_ids(self) -> dict[str, str]:
        return dict(zip(self.public_ids, self.ids, strict=True))


def public_catalog_problem(whole: Problem) -> Problem:
    instance, catalog = whole.instance, whole.instance.options
    assert isinstance(catalog, Catalog)
    rows, criteria = whole.space.rows, public_criteria(whole, catalog.columns)
    named = _named_columns(instance, catalog)
    columns = {name: _excerpt(column, rows) for name, column in catalog.columns.items() if name in named}
    computed = {
        c.column: _of_numbers(c.column, catalog.evaluator(rows).value(instance.numbers[c.name]), c.unit)
        for c in criteria
        if isinstance(c, ComputedCriterion)
    }
    public = PublicCatalog(
        columns | computed,
        [catalog.ids[row] for row in rows.tolist()],
        measured=catalog.measured | set(computed),
        ids_are_positions=catalog.ids_are_positions,
    )
    return PublicProblem.of(replace(instance, options=public, rules=(), criteria=criteria))


def _named_columns(instance: Instance, catalog: Catalog) -> set[str]:
    display = instance.display
    named = {catalog.column(criterion.name).name for criterion in instance.criteria if criterion.value is None}
    named.update(display.show, filter(None, (display.title, display.image, display.link)))
    like_ids = [
        name
        for name, column in catalog.columns.items()
        if not catalog.ids_are_positions and all(column.text(row) == own for row, own in enumerate(catalog.ids))
    ]
    # Of two columns that hold the ids, one may be private.
    return named.union(like_ids) if len(like_ids) == 1 else named


def _excerpt(column: CatalogColumn, rows: Ints) -> CatalogColumn:
    """Cells are numbered afresh: their old order tells which of them came first in a hidden row."""
    used = list(dict.fromkeys(column.codes[rows].tolist()))
    renumbered = np.zeros(len(column.cells), np.int32)
    renumbered[used] = np.arange(len(used))
    excerpt = replace(
        _PublicColumn(**{field.name: getattr(column, field.name) for field in fields(TableColumn) if field.init}),
        cells=[column.cells[at] for at in used],
        codes=renumbered[column.codes[rows]],
        lines=np.zeros(len(rows), int),
        source="",
        borrowed=None if column.borrowed is None else column.borrowed[rows],
    )
    read = column.readable_quantities
    if read.fault or np.isnan(read.values[column.codes[rows]][~excerpt.missing]).any():
        return excerpt  # it finds its own fault, where the whole table's might quote a hidden cell
    is_mixed = read.is_mixed and (excerpt.has_mixed_units or excerpt.number_unit != read.unit)
    return replace(excerpt, already_read=replace(read, values=read.values[used], is_mixed=is_mixed))


def _of_numbers(name: str, values: Floats, unit: str | None) -> CatalogColumn:
    cells, codes = np.unique(values, return_inverse=True)
    read = ColumnNumbers(cells, unit or "")
    return _PublicColumn(name, cells.tolist(), codes, np.zeros(len(values), int), "", already_read=read)
