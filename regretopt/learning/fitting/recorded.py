"""Recorded choices, from a long table (a row an option) or a wide one (a row a question)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretopt import limits
from regretopt.arrays import Bools, Floats, Ints
from regretopt.bayes.fitted import Regressor
from regretopt.bayes.scenarios import CONTEXT_PREFIX
from regretopt.errors import InputError
from regretopt.interview.choices import OWN_COLUMNS
from regretopt.io.tables.cells import looks_numeric
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable, as_table
from regretopt.learning.fitting.surveys.availability import EVERYTHING, with_availability
from regretopt.learning.fitting.surveys.coding import coded
from regretopt.learning.fitting.surveys.long import level_codes, long_questions
from regretopt.learning.fitting.surveys.questions import Questions, Survey
from regretopt.learning.fitting.surveys.wide import wide_questions
from regretopt.model.catalog import Catalog
from regretopt.model.column import FaultKind
from regretopt.model.names import fold, resolve
from regretopt.problem import Problem
from regretopt.utility.quantities import Quantities

MOST_LEVELS = 30
MISSING_ADVICE = '; an option that was not on offer is marked with --available, and "none of these" with --none'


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
    weights: Floats | None = None
    """(P,): survey weights, all above 0."""
    price: int | None = None
    """The feature in which willingness to pay is measured."""
    is_survey: bool = False
    """The features are the analyst's choice, not an instance's criteria."""

    def represented(self, rng: np.random.Generator) -> "Recorded":
        """As many people, unweighted: each is there in proportion to their weight, by systematic resampling."""
        if self.weights is None:
            return self
        count, order = len(self.weights), np.argsort(self.weights, kind="stable")
        shares = np.cumsum(self.weights[order])
        drawn = order[np.searchsorted(shares / shares[-1], (np.arange(count) + rng.random()) / count)]
        sizes = np.bincount(self.person)
        own = np.split(np.argsort(self.person, kind="stable"), np.cumsum(sizes)[:-1])
        asked = np.concatenate([own[at] for at in drawn])
        return replace(
            self,
            features=self.features[asked],
            offered=self.offered[asked],
            chosen=self.chosen[asked],
            person=np.repeat(np.arange(count), sizes[drawn]),
            contexts=self.contexts[drawn],
            weights=None,
        )


def read_recorded(
    source: Any,
    choice: str,
    question: str | None,
    person: str | None,
    features: Sequence[str],
    context: Sequence[str] | None,
    problem: Problem | None,
    survey: Survey = Survey(),
) -> Recorded:
    if problem is not None and (survey.constants or survey.categorical or survey.price):
        raise InputError("with an instance, the features are its criteria: drop --constants, --categorical and --price")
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
    about = [
        table[name if fold(name) in has else CONTEXT_PREFIX + name if fold(CONTEXT_PREFIX + name) in has else name]
        for name in context
    ]
    names = [*features, *(name for name in survey.categorical if fold(name) not in map(fold, features))]
    is_on_scale = problem is not None or (exported and not names)
    names = names or _default_features(table, problem, exported)
    people = level_codes(table[person]) if person else None
    if not all(fold(name) in has for name in names):
        questions = wide_questions(table, names, table[choice], survey)
    elif question is None:
        raise InputError("name the column that tells the questions apart, with --question")
    else:
        questions = long_questions(table, names, table[choice], question, people, survey)
    used = [*about, *(table[name] for name in (choice, question, person, survey.weights) if name)]
    used += [column for name in names for column in questions.families[name] if column]
    available = survey.available or (EVERYTHING if exported else None)
    questions, notes = with_availability(questions, table, available, {column.name for column in used})
    if people is None:  # each question is then a person's only one
        people = np.zeros(len(table), int)
        people[questions.rows[questions.rows >= 0]] = questions.rows[:, 0][np.nonzero(questions.rows >= 0)[0]]
    row_weights = _weights(table[survey.weights], people) if survey.weights else np.ones(len(table))
    questions, left_out = _counted(questions, row_weights, problem is not None)
    described = questions.offered & ~questions.declines
    columns = {name: questions.stacked(name, described, MISSING_ADVICE) for name in names}
    if problem is None:
        names, shaped, bases = coded(columns, questions, described, survey)
    else:
        names, shaped, bases = problem.scale.names, np.zeros((*described.shape, len(problem.scale.names))), []
        shaped[described] = (
            problem.scale.border.inner_features(np.column_stack([column.numbers() for column in columns.values()]))
            if exported
            else _measured(columns, problem)
        )
    origin = questions.rows[:, 0]
    _, first, who = np.unique(people[origin], return_index=True, return_inverse=True)
    weights = row_weights[origin[first]]
    return Recorded(
        names,
        shaped,
        questions.offered,
        questions.chosen,
        who,
        *_contexts(about, origin[first], weights),
        (*table.notes, *notes, *left_out, *bases),
        weights if survey.weights else None,
        None if is_on_scale and not survey.price else _price(names, survey.price),
        not is_on_scale,
    )


def _default_features(table: DataTable, problem: Problem | None, exported: bool) -> list[str]:
    if problem is not None:
        sources = [name for criterion in problem.scale.criteria for name in criterion.sources]
        return problem.scale.names if exported else list(dict.fromkeys(sources))
    if not exported:
        raise InputError("name the columns that describe the options, with --features a,b")
    return [name for name in list(table.columns)[4:] if not name.startswith(CONTEXT_PREFIX)]


def _price(names: list[str], stated: str | None) -> int | None:
    if stated is not None:
        return names.index(resolve("numeric feature", stated, names))
    found = [at for at, name in enumerate(names) if fold(name) in ("price", "cost")]
    return found[0] if len(found) == 1 else None


def _weights(column: TableColumn, people: Ints) -> Floats:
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


def _counted(questions: Questions, weights: Floats, needs_criteria: bool) -> tuple[Questions, list[str]]:
    """The questions that count, and notes on the others. "None of these" says nothing of how criteria trade off."""
    dropped = {"have a weight of 0": weights[questions.rows[:, 0]] == 0}
    if needs_criteria:
        dropped['were "none of these"'] = questions.declines[questions.at_chosen]
        questions = replace(questions, offered=questions.offered & ~questions.declines)
    if (gone := np.any(list(dropped.values()), axis=0)).all():
        raise InputError(f"there is nothing to learn: all choices {' or '.join(dropped)}")
    notes = [f"left out {rows.sum():,} of the choices, which {cause}" for cause, rows in dropped.items() if rows.any()]
    return questions.only(~gone), notes


def _measured(columns: dict[str, TableColumn], problem: Problem) -> Floats:
    """The problem's inner features."""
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


def _contexts(columns: list[TableColumn], rows: Ints, weights: Floats) -> tuple[list[Regressor], Floats]:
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
