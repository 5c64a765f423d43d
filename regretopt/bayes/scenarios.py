"""Tables of weight vectors: one column a parameter, one vector a row."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regretopt import limits
from regretopt.arrays import Floats
from regretopt.errors import InputError, listing, located
from regretopt.io.tables.table import as_table
from regretopt.model.column import CatalogColumn
from regretopt.model.names import fold, resolve
from regretopt.utility.scale import Scale

CONTEXT_PREFIX = "context."
ROW_LABELS = ("column 1", "id", "row", "rownames", "user", "scenario")


def read_scenarios(source: Any, scale: Scale) -> Floats:
    """Inner weights from a file, a data frame, or an array with the parameters in order."""
    if table := as_table(source, scale.names):
        with located("scenarios"):
            columns = [column for column in table.columns.values() if not _is_label(column, scale)]
            for column in columns:
                column.refuse_missing()
            percent = {column.name: 100 if column.quantities.unit == "%" else 1 for column in columns}
            return inner_weights({column.name: column.numbers() / percent[column.name] for column in columns}, scale)
    rows = np.asarray(source, float)
    if rows.ndim != 2 or not len(rows) or rows.shape[1] != len(scale.names) or not np.isfinite(rows).all():
        raise InputError(f"scenarios need a row of {len(scale.names)} numbers each: {listing(scale.names)}")
    return scale.border.inner_weights(rows)


def _is_label(column: CatalogColumn, scale: Scale) -> bool:
    """Remarks and row numbers. Any other column of numbers must be a parameter, or it would be ignored unnoticed."""
    if fold(column.name) in map(fold, scale.names):
        return False
    return (
        column.name.startswith(CONTEXT_PREFIX)
        or fold(column.name) in ROW_LABELS
        or column.quantities.fault is not None
        or bool(column.missing.all())
    )


def inner_weights(columns: Mapping[str, Floats | Sequence[float]], scale: Scale) -> Floats:
    """A parameter that multiplies nothing may be left out: a taste's own weight, or a constant criterion's."""
    given = {resolve("parameter", name, scale.names): np.asarray(values, float) for name, values in columns.items()}
    if len(given) < len(columns) or not given:
        raise InputError("give each parameter one column")
    size = len(next(iter(given.values())))
    limits.at_most(size, limits.SAMPLES, "scenarios")
    for criterion, part, counts in zip(scale.criteria, scale.slices, scale.counts, strict=True):
        own = scale.names[part]
        if not counts:
            given = dict.fromkeys(own, np.zeros(size)) | given
        elif not scale.is_share[part].all() and all(name in given for name in own[1:]):
            given.setdefault(criterion.name, np.max([given[name] for name in own[1:]], axis=0))
    if missing := [name for name in scale.names if name not in given]:
        raise InputError(f"there is no column for {listing(missing)}")
    return scale.border.inner_weights(np.column_stack([given[name] for name in scale.names]))
