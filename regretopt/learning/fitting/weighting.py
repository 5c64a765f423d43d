"""Survey weights: reading them, and counting people by them."""

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.errors import InputError
from regretopt.io.tables.column import TableColumn


def read_weights(column: TableColumn, people: Ints) -> Floats:
    """For each row."""
    column.refuse_missing()
    weights = column.numbers()
    if (negative := weights < 0).any():
        raise InputError(f"{column.where(negative)}: a weight cannot be negative")
    if not weights.any():
        raise InputError(f"column {column.name}: every weight is 0")
    _, first, who = np.unique(people, return_index=True, return_inverse=True)
    if (differs := ~np.isclose(weights, weights[first][who], atol=0)).any():
        rows = people == people[differs.argmax()]
        raise InputError(f"{column.where(rows)}: a person has one weight, and these differ")
    return weights


def resampled(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """So many people, each there in proportion to their weight, by systematic resampling."""
    order = np.argsort(weights, kind="stable")
    shares = np.cumsum(weights[order])
    return order[np.searchsorted(shares / shares[-1], (np.arange(count) + rng.random()) / count)]


def effective(weights: Floats) -> Floats:
    """Scaled to add up to Kish's effective sample size, since unequal weights say less than as many people would."""
    return weights * (weights.sum() / np.square(weights).sum()) if len(weights) else weights
