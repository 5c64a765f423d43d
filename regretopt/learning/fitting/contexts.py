"""The columns that describe people, as regressors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regretopt import limits
from regretopt.arrays import Floats, Ints
from regretopt.bayes.fitted import Regressor
from regretopt.io.priors import CONTEXT_PREFIX
from regretopt.io.tables.cells import looks_numeric
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.model.catalog import FaultKind
from regretopt.model.names import fold

MOST_LEVELS = 30


def personal_column(table: DataTable, name: str) -> TableColumn:
    """`age` also names `context.age`. That comes first, since a criterion may be called `age` too."""
    return table[CONTEXT_PREFIX + name if fold(CONTEXT_PREFIX + name) in map(fold, table.columns) else name]


def context_columns(table: DataTable, names: Sequence[str] | None, weights: str | None) -> list[TableColumn]:
    """By default all that are headed as context, but for the weights."""
    if names is not None:
        return [personal_column(table, name) for name in names]
    weighing = personal_column(table, weights) if weights else None
    return [c for name, c in table.columns.items() if name.startswith(CONTEXT_PREFIX) and c is not weighing]


def standardised(columns: list[TableColumn], rows: Ints, weights: Floats) -> tuple[list[Regressor], Floats]:
    """From each person's first row. A column that is not numbers becomes one regressor a level."""
    regressors, values = [], [np.empty((len(rows), 0))]
    for column in columns:
        if not column.missing.all() and column.is_mostly_numbers:  # a stray "unknown" among ages is a gap
            column = replace(column, cells=[cell if looks_numeric(cell) else "" for cell in column.cells])
        variable, codes = column.levels
        parts: dict[str | None, Floats]
        if column.quantities.fault and column.quantities.fault.kind is FaultKind.NOT_A_NUMBER:
            limits.at_most(len(variable.values), MOST_LEVELS, f"levels in the context {column.name}")
            parts = {
                str(level): np.where(column.missing, np.nan, codes == at)[rows]
                for at, level in enumerate(variable.values)
            }
        else:
            parts = {None: column.numbers()[rows]}
        for level, part in parts.items():
            if not np.isnan(part).all() and np.nanmin(part) < np.nanmax(part):
                name, known = column.name.removeprefix(CONTEXT_PREFIX), ~np.isnan(part)
                centre = np.average(part[known], weights=weights[known])
                spread = np.sqrt(np.average(np.square(part[known] - centre), weights=weights[known]))
                regressors.append(Regressor(name=name, level=level, centre=float(centre), spread=float(spread)))
                values.append(np.nan_to_num((part - centre) / spread)[:, None])
    limits.at_most(len(regressors), limits.CONTEXTS, "columns of context")
    return regressors, np.hstack(values)
