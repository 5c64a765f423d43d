"""A survey's columns as the logit's features: numbers, levels against a base, and constants."""

from collections.abc import Mapping

import numpy as np

from regretopt import limits
from regretopt.arrays import Bools, Floats
from regretopt.errors import InputError, located
from regretopt.io.tables.cells import looks_numeric
from regretopt.io.tables.column import TableColumn
from regretopt.learning.fitting.surveys.questions import Questions, Survey
from regretopt.model.names import fold

MOST_LEVELS = 100


def coded(
    columns: Mapping[str, TableColumn], questions: Questions, described: Bools, survey: Survey
) -> tuple[list[str], Floats, list[str]]:
    """Names, features (Q, K, d) and notes. The columns have a row for each `described` place."""
    parts: list[tuple[str, Floats | Bools]] = []
    bases = []
    for name, column in columns.items():
        is_text = not any(map(looks_numeric, column.cells))  # a typo among numbers must not make levels of them
        if is_text or fold(name) in map(fold, survey.categorical):
            levels = _levels(column)
            parts += [(f"{name}[{level}]", rows) for level, rows in levels[1:]]
            bases.append(f"{name}[{levels[0][0]}]")
        else:
            parts.append((name, _numbers(column)))
    if survey.constants:
        alternatives = questions.alternatives[described]
        base, *others = np.unique(alternatives).tolist()
        limits.at_most(len(others), MOST_LEVELS, "constants")
        parts += [(f"constant[{questions.labels[at]}]", alternatives == at) for at in others]
        bases.append(f"constant[{questions.labels[base]}]")
    names = [name for name, _ in parts] + ["constant[none]"] * (survey.none is not None)
    limits.at_most(described.size * len(names), limits.CELLS, "values of features")
    features = np.zeros((*described.shape, len(names)))
    for at, (_, values) in enumerate(parts):
        features[described, at] = values
    if survey.none is not None:
        features[questions.declines, -1] = 1
    return names, features, [f"fixed at 0, as a base: {', '.join(bases)}"] * bool(bases)


def _numbers(column: TableColumn) -> Floats:
    try:
        return column.numbers()
    except InputError as error:
        raise InputError(f"{error}; if these are levels, add --categorical {column.name}") from None


def _levels(column: TableColumn) -> list[tuple[str, Bools]]:
    """Sorted, so that the base does not depend on the order of the rows."""
    variable, codes = column.levels
    with located(f"column {column.name}"):
        limits.at_most(len(variable.values), MOST_LEVELS, "levels")
        if len(variable.values) < 2:
            raise InputError(f"there is nothing to learn: every option is {variable.values[0]!r}")
    levels = [(str(level), codes == at) for at, level in enumerate(variable.values)]
    if column.quantities.fault:
        return sorted(levels, key=lambda level: fold(level[0]))
    return sorted(levels, key=lambda level: column.numbers()[level[1]][0])
