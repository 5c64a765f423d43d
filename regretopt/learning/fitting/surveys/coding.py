"""A survey's columns as the logit's features: numbers, levels against a base and constants, or else criteria."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from regretopt import limits
from regretopt.arrays import Bools, Floats
from regretopt.errors import InputError, listing, located
from regretopt.io.tables.cells import looks_numeric
from regretopt.io.tables.column import TableColumn
from regretopt.learning.fitting.surveys.questions import Questions, Survey, blanks
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold
from regretopt.problem import Problem
from regretopt.utility.criteria import Quantities

MOST_LEVELS = 100


def coded(questions: Questions, survey: Survey) -> tuple[list[str], Floats, list[str]]:
    """Names, features (Q, K, d) and notes."""
    parts: list[tuple[str, Bools, Floats | Bools]] = []  # a name, the places that have it, and their values
    bases, notes, described = [], [], questions.described
    for name in survey.features:
        places = _applying(questions, name) if name in survey.partial else described
        if lacking := np.unique(questions.alternatives[described & ~places]).tolist():
            notes.append(f"{name} does not apply to {listing(questions.labels[at] for at in lacking)}")
        column = questions.stacked(name, places)
        is_text = not any(map(looks_numeric, column.cells))  # a typo among numbers must not make levels of them
        if is_text or name in survey.categorical:
            levels = _levels(column)
            parts += [(f"{name}[{level}]", places, rows) for level, rows in levels[1:]]
            bases.append(f"{name}[{levels[0][0]}]")
        else:
            parts.append((name, places, _numbers(column)))
            notes += [f"{name} is converted to {column.number_unit}"] * column.has_mixed_units
    if survey.constants:
        alternatives = questions.alternatives[described]
        base, *others = np.unique(alternatives).tolist()
        limits.at_most(len(others), MOST_LEVELS, "constants")
        parts += [(f"constant[{questions.labels[at]}]", described, alternatives == at) for at in others]
        bases.append(f"constant[{questions.labels[base]}]")
    if survey.none is not None:
        parts.append(("constant[none]", questions.declines, np.ones(questions.declines.sum())))
    limits.at_most(described.size * len(parts), limits.CELLS, "values of features")
    features = np.zeros((*described.shape, len(parts)))
    for at, (_, places, values) in enumerate(parts):
        features[places, at] = values
    notes += [f"fixed at 0, as a base: {', '.join(bases)}"] * bool(bases)
    return [name for name, _, _ in parts], features, notes


def measured(columns: Mapping[str, TableColumn], problem: Problem) -> Floats:
    """The problem's inner features, for each row of columns that hold its criteria in their own units."""
    columns = dict(columns)
    for criterion in problem.scale.criteria:
        if criterion.name in columns and columns[criterion.name].quantities.unit and not criterion.order:
            columns[criterion.name] = replace(columns[criterion.name], unit=problem.unit_of(criterion))
    catalog = Catalog(columns, [""] * len(next(iter(columns.values())).codes))
    for criterion in problem.scale.criteria:
        if criterion.order:
            variable = catalog.choice(criterion.name)
            criterion.check_order_covers(variable, list(range(len(variable.values))))
    basis, evaluator = problem.scale.basis(Quantities(catalog)), catalog.evaluator(np.arange(len(catalog)))
    return basis.features(np.column_stack([evaluator.value(quantity) for quantity in basis.quantities]))


def _applying(questions: Questions, name: str) -> Bools:
    """The places of the alternatives that ever have a value. A gap among those is still a missing value."""
    having = questions.alternatives[questions.described & (questions.each(name, blanks, 1.0) == 0)]
    if not len(having):
        raise InputError(f"no option has a {name}; leave it out")
    return questions.described & np.isin(questions.alternatives, having)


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
        levels = [(str(level), codes == at) for at, level in enumerate(variable.values)]
        if column.quantities.fault:
            levels.sort(key=lambda level: fold(level[0]))
        else:  # a column with gaps is often saved with 1.0 where its neighbours have 1
            numbers = column.numbers()
            spellings = {numbers[rows][0]: level.removesuffix(".0") for level, rows in levels}
            levels = [(spellings[number], numbers == number) for number in sorted(spellings)]
        if len(levels) < 2:
            raise InputError(f"there is nothing to learn: every option is {levels[0][0]!r}")
    return levels
