"""A product's variants as rows, of which only the first says what they share."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from regretopt.arrays import Bools, Ints
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.model.column import cell_text


def with_carried(table: DataTable, product: str, names: Iterable[str]) -> DataTable:
    first, columns = first_rows(table[product]), dict(table.columns)
    for name in names:
        column = table[name]
        carried = replace(column, codes=np.where(empty_rows(column), column.codes[first], column.codes))
        columns[column.name] = carried.only(np.arange(len(table)))
    return replace(table, columns=columns)


def first_rows(product: TableColumn) -> Ints:
    """For each row, the first of its product. A row that names no product is its own."""
    _, first, level = np.unique(product.levels.indices, return_index=True, return_inverse=True)
    return np.where(empty_rows(product), np.arange(len(level)), first[level])


def empty_rows(column: TableColumn) -> Bools:
    return np.array([not cell_text(cell) for cell in column.cells])[column.codes]
