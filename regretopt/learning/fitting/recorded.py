"""Recorded choices, from a long table (a row an option) or a wide one (a row a question)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretopt import limits
from regretopt.arrays import Bools, Floats, Ints
from regretopt.bayes.fitted import Regressor
from regretopt.bayes.scenarios import CONTEXT_PREFIX
from regretopt.errors import InputError, unknown
from regretopt.interview.choices import OWN_COLUMNS
from regretopt.io.tables.cells import looks_numeric
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable, as_table
from regretopt.model.catalog import NO, YES, Catalog
from regretopt.model.column import FaultKind
from regretopt.model.names import fold
from regretopt.problem import Problem
from regretopt.utility.quantities import Quantities

MOST_LEVELS = 30


@dataclass(frozen=True)
class Recorded:
    """Q questions of at most K options, in the table's order, from P people."""

    names: list[str]
    features: Floats
    """(Q, K, d)"""
    offered: Bools
    """(Q, K): false for padding."""
    chosen: Ints
    person: Ints
    regressors: list[Regressor]
    contexts: Floats
    """(P, regressors), standardised. 0 where a value is missing."""
    notes: tuple[str, ...]


def read_recorded(
    source: Any,
    choice: str,
    question: str | None,
    person: str | None,
    features: Sequence[str],
    context: Sequence[str] | None,
    problem: Problem | None,
) -> Recorded:
    if (table := as_table(source, [choice, *filter(None, [question, person])])) is None:
        raise InputError("recorded choices come from a file or a data frame")
    has = {fold(name) for name in table.columns}
    exported = [name.lstrip("_") for name in list(table.columns)[:4]] == list(OWN_COLUMNS)
    if exported:
        person, question, _, choice = list(table.columns)[:4]
    question, person = (
        question or ("question" if "question" in has else None),
        person or ("person" if "person" in has else None),
    )
    if context is None:
        context = [name for name in table.columns if name.startswith(CONTEXT_PREFIX)]
    names = list(features) or _default_features(table, problem, exported)
    people = _codes(table[person]) if person else None
    if all(fold(name) in has for name in names):
        if question is None:
            raise InputError("name the column that tells the questions apart, with --question")
        columns, grid = {name: table[name] for name in names}, _long(table, question, people)
        chosen, origin = _marked(table[choice], grid), grid[:, 0]
    else:
        columns, grid, chosen = _wide(table, names, table[choice])
        origin = np.arange(len(table))
    values = _measured(columns, grid[grid >= 0], None if exported else problem)
    if problem is not None:
        names, values = (
            problem.scale.names,
            problem.scale.border.inner_features(values) if exported else values,
        )
    shaped = np.zeros((*grid.shape, len(names)))
    shaped[grid >= 0] = values
    _, first, who = np.unique(origin if people is None else people[origin], return_index=True, return_inverse=True)
    about = [
        table[name if fold(name) in has else CONTEXT_PREFIX + name if fold(CONTEXT_PREFIX + name) in has else name]
        for name in context
    ]
    return Recorded(names, shaped, grid >= 0, chosen, who, *_contexts(about, origin[first]), table.notes)


def _default_features(table: DataTable, problem: Problem | None, exported: bool) -> list[str]:
    if problem is not None:
        sources = [name for criterion in problem.scale.criteria for name in criterion.sources]
        return problem.scale.names if exported else list(dict.fromkeys(sources))
    if not exported:
        raise InputError("name the columns that describe the options, with --features a,b")
    return [name for name in list(table.columns)[4:] if not name.startswith(CONTEXT_PREFIX)]


def _codes(column: TableColumn) -> Ints:
    column.refuse_missing()
    return column.levels[1]


def _long(table: DataTable, question: str, people: Ints | None) -> Ints:
    """(Q, K) rows, -1 for padding. Questions may be numbered afresh for each person."""
    groups: dict[tuple[int, int], list[int]] = {}
    owners = [0] * len(table) if people is None else people.tolist()
    for row, key in enumerate(zip(owners, _codes(table[question]).tolist(), strict=True)):
        groups.setdefault(key, []).append(row)
    widest = max(map(len, groups.values()))
    limits.at_most(widest, 200, "options in one question")
    return np.array([rows + [-1] * (widest - len(rows)) for rows in groups.values()])


def _marked(column: TableColumn, grid: Ints) -> Ints:
    variable, codes = column.levels
    marks = [fold(value).removesuffix(".0") for value in variable.values]
    if odd := [at for at, mark in enumerate(marks) if mark not in YES | NO]:
        raise InputError(f"{column.where(codes == odd[0])}: a choice is marked 1 or 0, not {variable.values[odd[0]]!r}")
    marked = np.array([mark in YES for mark in marks])[codes][grid] & (grid >= 0)
    if len(faulty := np.flatnonzero(marked.sum(axis=1) != 1)):
        rows = np.isin(np.arange(len(codes)), grid[faulty[0]])
        raise InputError(f"{column.where(rows)}: a question needs one chosen option, and has {marked[faulty[0]].sum()}")
    return marked.argmax(axis=1)


def _wide(table: DataTable, names: list[str], choice: TableColumn) -> tuple[dict[str, TableColumn], Ints, Ints]:
    """Columns such as price1 and price2, or price_A and price_B, stacked into one."""
    found: dict[str, dict[str, TableColumn]] = {}
    for name in names:
        pattern = re.compile(rf"{re.escape(fold(name))}(?:[._ ]?([0-9]+)|[._ ](\w+))")
        found[name] = {
            match[1] or match[2]: c for key, c in table.columns.items() if (match := pattern.fullmatch(fold(key)))
        }
    if lacking := [name for name in names if len(found[name]) < 2]:
        raise unknown(
            "column",
            next((name for name in lacking if fold(name) not in map(fold, table.columns)), lacking[0]),
            table.columns,
        )
    labels = [label for label in found[names[0]] if all(label in each for each in found.values())]
    if len(labels) < 2:
        raise InputError("the features' columns do not end in the same options' names")
    variable, codes = choice.levels
    ending = re.compile(rf"(?:.*[._ ]|\D*(?=[0-9]))?({'|'.join(map(re.escape, labels))})")
    matches = [ending.fullmatch(fold(value)) for value in variable.values]
    if None in matches:
        odd = matches.index(None)
        raise InputError(
            f"{choice.where(codes == odd)}: {variable.values[odd]!r} names none of the options {', '.join(labels)}"
        )
    columns = {}
    for name, each in found.items():
        cells = [each[label].cells[code] for label in labels for code in each[label].codes]
        columns[name] = TableColumn.of(
            name, cells, np.tile(choice.lines, len(labels)), choice.decimal_hints, choice.source
        )
    chosen = np.array([labels.index(match[1]) for match in matches if match])[codes]
    return columns, np.arange(len(labels) * len(table)).reshape(len(labels), -1).T, chosen


def _measured(columns: dict[str, TableColumn], rows: Ints, problem: Problem | None) -> Floats:
    """Raw numbers; or with a problem, its inner features."""
    for criterion in problem.scale.criteria if problem else ():
        if problem and criterion.name in columns and columns[criterion.name].quantities.unit and not criterion.order:
            columns[criterion.name] = replace(columns[criterion.name], unit=problem.unit_of(criterion))
    catalog = Catalog(columns, [""] * len(next(iter(columns.values())).codes))
    if problem is None:
        return np.column_stack([catalog.evaluator(rows).value(catalog.number(name)) for name in columns])
    for criterion in problem.scale.criteria:
        if criterion.order:
            variable = catalog.choice(criterion.name)
            criterion.check_order_covers(variable, list(range(len(variable.values))))
    basis, evaluator = problem.scale.basis(Quantities(catalog)), catalog.evaluator(rows)
    return basis.features(np.column_stack([evaluator.value(quantity) for quantity in basis.quantities]))


def _contexts(columns: list[TableColumn], rows: Ints) -> tuple[list[Regressor], Floats]:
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
            if not np.isnan(part).all() and (spread := np.nanstd(part)) > 0:
                name, centre = column.name.removeprefix(CONTEXT_PREFIX), np.nanmean(part)
                regressors.append(Regressor(name=name, level=level, centre=float(centre), spread=float(spread)))
                values.append(np.nan_to_num((part - centre) / spread)[:, None])
    limits.at_most(len(regressors), limits.CONTEXTS, "columns of context")
    return regressors, np.hstack(values)
