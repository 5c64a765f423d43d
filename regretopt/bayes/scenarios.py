"""Tables of weight vectors: one column a parameter, one vector a row."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from regretopt import limits
from regretopt.arrays import Floats
from regretopt.errors import InputError, listing, located
from regretopt.io.tables.table import as_table
from regretopt.model.catalog import CatalogColumn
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
    rows, named = (
        np.asarray(source, float),
        [name for name, is_shape in zip(scale.names, scale.is_shape, strict=True) if not is_shape],
    )
    if rows.ndim == 2 and len(rows) and rows.shape[1] == len(named) < len(scale.names) and np.isfinite(rows).all():
        return inner_weights(dict(zip(named, rows.T, strict=True)), scale)
    if rows.ndim != 2 or not len(rows) or rows.shape[1] != len(scale.names) or not np.isfinite(rows).all():
        raise InputError(f"scenarios need a row of {len(named)} numbers each: {listing(named)}")
    return scale.border.inner_weights(rows)


def _is_label(column: CatalogColumn, scale: Scale) -> bool:
    """Remarks and row numbers. Any other column of numbers must be a parameter, or it would be ignored unnoticed."""
    if fold(column.name) in map(fold, [*scale.names, *scale.forms]):
        return False
    return (
        column.name.startswith(CONTEXT_PREFIX)
        or fold(column.name) in ROW_LABELS
        or column.quantities.fault is not None
        or bool(column.missing.all())
    )


def inner_weights(columns: Mapping[str, Floats | Sequence[float]], scale: Scale) -> Floats:
    """A parameter that multiplies nothing may be left out: a taste's own weight, or a constant criterion's.

    Curves are straight, and a criterion's whole weight is split evenly between its segments.
    """
    known = [*scale.names, *scale.forms]
    given = {
        resolve("parameter", name, dict.fromkeys(known)): np.asarray(values, float) for name, values in columns.items()
    }
    if len(given) < len(columns) or not given:
        raise InputError("give each parameter one column")
    size = len(next(iter(given.values())))
    limits.at_most(size, limits.SAMPLES, "scenarios")
    for criterion, part, counts in zip(scale.criteria, scale.slices, scale.counts, strict=True):
        own = scale.names[part]
        given = dict.fromkeys(compress(own, scale.is_shape[part]), np.zeros(size)) | given
        if criterion.breaks and criterion.name in given and criterion.name not in own:
            given = dict.fromkeys(own, given[criterion.name] / len(own)) | given
        if not counts:
            given = dict.fromkeys(own, np.zeros(size)) | given
        elif not scale.is_share[part].all() and all(name in given for name in own[1:]):
            given.setdefault(criterion.name, np.max([given[name] for name in own[1:]], axis=0))
    if missing := [name for name in scale.names if name not in given]:
        raise InputError(f"there is no column for {listing(missing)}")
    return scale.border.inner_weights(np.column_stack([given[name] for name in scale.names]))


def completed(columns: Mapping[str, Sequence[float]], scale: Scale, size: int, rng: np.random.Generator) -> Floats:
    """Inner weights for a table's people. What a table cannot say is drawn: an ideal, and the weight of a wish."""
    count = len(next(iter(columns.values())))
    # A level that is newer than the table is worth nothing to the people in it.
    absent = [p.name for p in scale.parameters if p.role == "worth"] + [c.name for c in scale.criteria if c.is_personal]
    rows = inner_weights({**dict.fromkeys(absent, [0.0] * count), **columns}, scale)
    unknown = [at for at, c in enumerate(scale.criteria) if c.is_personal or c.prefer == "ideal"]
    rows = np.tile(rows, (-(-size // count) if unknown else 1, 1)) * scale.counts[scale.owners]
    for at in unknown:
        own = scale.slices[at]
        if scale.criteria[at].is_personal:
            rows[:, own.start] = rng.beta(1, len(scale.criteria) - 1, len(rows))
        else:
            profile = scale.functions[at].profile(rng.standard_normal((own.stop - own.start, len(rows))))
            rows[:, own] = rows[:, own].sum(axis=1, keepdims=True) * profile.T
    is_restated = unknown or any(axis.is_ignored for axis in scale.axes)
    return rows / np.maximum(rows @ scale.is_share, 1e-300)[:, None] if scale.relative and is_restated else rows
