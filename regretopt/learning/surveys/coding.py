"""Codes a table of choices as the arrays that the models take: features, people's context and survey weights."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from regretopt import limits
from regretopt.arrays import Bools, Floats, Ints
from regretopt.bayes.fitted import Regressor
from regretopt.bayes.likelihood import Order
from regretopt.errors import InputError, listing, located
from regretopt.interview.export import OWN_COLUMNS, RANK_COLUMN
from regretopt.io.priors import CONTEXT_PREFIX
from regretopt.io.tables.cells import looks_numeric
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.learning.fitting.observations import ChoiceArrays
from regretopt.learning.surveys.layouts import (
    Questions,
    Survey,
    blanks,
    level_codes,
    long_questions,
    normal_label,
    row_mask,
    wide_questions,
    yes_no,
)
from regretopt.learning.surveys.missing import EVERYTHING, with_availability, without_placeholders
from regretopt.model.catalog import Catalog, FaultKind
from regretopt.model.names import fold, resolve
from regretopt.problem import Problem
from regretopt.utility.criteria import Quantities

MOST_CONTEXT_LEVELS = 30
QUESTION_ID = re.compile(r"[0-9]+-q[0-9]+")
MOST_LEVELS = 100


def read_survey(table: DataTable, survey: Survey, problem: Problem | None) -> ChoiceArrays:
    """Reads the choices in a long or wide table. With a problem, the features are its criteria."""
    survey, exported = _with_all_features(survey), is_export(table)
    is_survey = problem is None and (bool(survey.features) or not exported)
    survey = _with_defaults(survey, table, problem, exported)
    table = _without_unanswered(table, survey)
    personal = context_columns(table, survey.context, survey.weights)
    weight_column = personal_column(table, survey.weights) if survey.weights else None
    questions, people = _questions(table, survey)
    used = [
        *personal,
        weight_column,
        *(table[name] for name in (survey.choice, survey.question, survey.person) if name),
    ]
    used += [column for name in survey.features for column in questions.attributes[name]]
    questions, offers = with_availability(questions, table, survey.available, {c.name for c in used if c})
    row_weights = read_weights(weight_column, people) if weight_column else np.ones(len(table))
    questions, left_out = _usable_questions(questions, row_weights, problem is not None)
    questions, filled = without_placeholders(questions, survey)
    names, features, codes = (
        _survey_features(questions, survey)
        if problem is None
        else _criteria_features(table, questions, survey, problem, exported)
    )
    origin = questions.rows[:, 0]
    _, first, who = np.unique(people[origin], return_index=True, return_inverse=True)
    weights = row_weights[origin[first]]
    varying = [
        f"{column.name} differs between a person's questions, and only their first is read"
        for column in personal
        if (column.levels[1][origin] != column.levels[1][origin[first]][who]).any()
    ]
    recorded = ChoiceArrays(
        names,
        features,
        questions.offered,
        questions.chosen,
        who,
        *context_regressors(personal, origin[first], weights),
        (*table.notes, *offers, *filled, *left_out, *codes, *varying),
        weights if weight_column else None,
        _price(names, survey.price) if is_survey or survey.price else None,
        is_survey,
    )
    if not exported or RANK_COLUMN not in table.columns:
        return recorded
    shown = [rows[offered].tolist() for rows, offered in zip(questions.rows, questions.offered, strict=True)]
    return recorded.exploded(exported_orders(table, shown))


def exported_orders(table: DataTable, questions: list[list[int]]) -> list[Order]:
    """Reads the order that each answer in an export gives to its options. A question is a list of rows."""
    marks, column = yes_no(list(table.columns.values())[len(OWN_COLUMNS) - 1]), table.columns.get(RANK_COLUMN)
    if column is None or column.missing.all():
        return [Order(len(rows), (int(marks[rows].argmax()),)) for rows in questions]
    ranks, orders = np.where(column.missing, np.inf, column.numbers()), []
    for rows in questions:
        best = int(marks[rows].argmax())
        ranked = [at for at in np.argsort(ranks[rows]).tolist() if ranks[rows[at]] < np.inf]
        places = ranks[rows][ranked].tolist()
        is_ranking = places == list(range(1, len(places) + 1))
        if ranked[:1] not in ([], [best]) or not (is_ranking or places == [1, len(rows)]):
            raise InputError(
                f"{column.where(row_mask(column, np.array(rows)))}: a question's ranks are 1 for the chosen option, "
                f"and then either 2, 3 and so on, or only {len(rows)} for the worst"
            )
        orders.append(
            Order(len(rows), tuple(ranked) or (best,)) if is_ranking else Order(len(rows), (best,), ranked[1])
        )
    return orders


def personal_column(table: DataTable, name: str) -> TableColumn:
    """Finds a column about people. For `age`, `context.age` comes first, since a criterion may be called `age`."""
    return table[CONTEXT_PREFIX + name if fold(CONTEXT_PREFIX + name) in map(fold, table.columns) else name]


def context_columns(table: DataTable, names: Sequence[str] | None, weights: str | None) -> list[TableColumn]:
    """Returns the named context columns. By default those are all with the context prefix, except the weights."""
    if names is not None:
        return [personal_column(table, name) for name in names]
    weight_column = personal_column(table, weights) if weights else None
    return [c for name, c in table.columns.items() if name.startswith(CONTEXT_PREFIX) and c is not weight_column]


def context_regressors(columns: list[TableColumn], rows: Ints, weights: Floats) -> tuple[list[Regressor], Floats]:
    """Standardises people's context, read from `rows`. A text column becomes one regressor for each level."""
    regressors, values = [], [np.empty((len(rows), 0))]
    for column in columns:
        if not column.missing.all() and column.is_mostly_numbers:  # a stray "unknown" among ages is a gap
            column = replace(column, cells=[cell if looks_numeric(cell) else "" for cell in column.cells])
        variable, codes = column.levels
        parts: dict[str | None, Floats]
        if column.quantities.fault and column.quantities.fault.kind is FaultKind.NOT_A_NUMBER:
            limits.at_most(len(variable.values), MOST_CONTEXT_LEVELS, f"levels in the context {column.name}")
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


def is_export(table: DataTable) -> bool:
    """Recognises a file of the service's export, whose features are on the instance's scale.

    The headers are what anyone would call a survey's columns, so the form of the question ids is checked too.
    """
    questions = list(table.columns.values())[1].cells if _is_headed_as_export(table) else [""]
    return all(QUESTION_ID.fullmatch(str(cell)) for cell in questions)


def _is_headed_as_export(table: DataTable) -> bool:
    return tuple(name.lstrip("_") for name in list(table.columns)[:4]) == OWN_COLUMNS


def _check_not_export(
    table: DataTable, columns: Mapping[str, TableColumn], _normalised_features: Floats, problem: Problem
) -> None:
    """Raises an error if a survey could equally be an export whose questions were renumbered."""
    if not _is_headed_as_export(table) or not problem.scale.relative or list(columns) != problem.scale.names:
        return
    if any(column.quantities.fault for column in columns.values()):
        return
    numbers = np.column_stack([column.numbers() for column in columns.values()])
    if np.abs(numbers - 0.5).max() <= 1 and not np.allclose(
        numbers, _normalised_features
    ):  # an option may lie beyond the scale
        raise InputError(
            "this could be the service's export, whose criteria go from 0 for worst to 1 for best, or a survey in the "
            "criteria's own units. In an export, keep question ids such as 1-q1; in a survey, rename the column option"
        )


def _survey_features(questions: Questions, survey: Survey) -> tuple[list[str], Floats, list[str]]:
    """Codes numbers, dummy variables and constants, and returns their names, values (Q, K, d) and notes."""
    parts: list[tuple[str, Bools, Floats | Bools]] = []  # a name, the places that have it, and their values
    bases, notes, described = [], [], questions.described
    for name in survey.features:
        places = _applicable_places(questions, name) if name in survey.partial else described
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


def _normalised_features(columns: Mapping[str, TableColumn], problem: Problem) -> Floats:
    """Converts columns that hold the criteria in their own units to the problem's normalised features."""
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


def _applicable_places(questions: Questions, name: str) -> Bools:
    """Marks the places of the alternatives that ever have this feature. A gap among those is a missing value."""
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
    """Returns each level with a mask of its rows. They are sorted, so that the base does not depend on row order."""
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


def read_weights(column: TableColumn, people: Ints) -> Floats:
    """Returns each row's survey weight, after checking that each person has one weight of 0 or more."""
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


def _with_all_features(survey: Survey) -> Survey:
    """Adds the categorical and partial columns to the features, with one spelling for each."""
    spelling = {fold(name): name for name in (*survey.partial, *survey.categorical, *survey.features)}
    categorical, partial = ([spelling[fold(name)] for name in each] for each in (survey.categorical, survey.partial))
    features = list(dict.fromkeys([*survey.features, *categorical, *partial]))
    return replace(survey, features=features, categorical=categorical, partial=partial)


def _default_features(table: DataTable, weights: str | None, problem: Problem | None, exported: bool) -> list[str]:
    if problem is not None:
        sources = [name for criterion in problem.scale.criteria for name in criterion.sources]
        return problem.scale.names if exported else list(dict.fromkeys(sources))
    if not exported:
        raise InputError("name the columns that describe the options, with --features a,b")
    weight_column, rest = weights and personal_column(table, weights).name, list(table.columns)[len(OWN_COLUMNS) :]
    return [name for name in rest if not name.startswith(CONTEXT_PREFIX) and name not in (weight_column, RANK_COLUMN)]


def _with_defaults(survey: Survey, table: DataTable, problem: Problem | None, exported: bool) -> Survey:
    """Fills in the features and the columns that the caller did not name."""
    survey = replace(survey, features=survey.features or _default_features(table, survey.weights, problem, exported))
    if exported:
        person, question, _, choice = list(table.columns)[: len(OWN_COLUMNS)]
        available = survey.available or EVERYTHING
        return replace(survey, person=person, question=question, choice=choice, available=available)
    has = {fold(name): name for name in table.columns}
    return replace(survey, question=survey.question or has.get("question"), person=survey.person or has.get("person"))


def _is_wide(table: DataTable, survey: Survey) -> bool:
    return not set(map(fold, survey.features)) <= set(map(fold, table.columns))


def _without_unanswered(table: DataTable, survey: Survey) -> DataTable:
    """Drops the questions in which nothing was chosen, with a note. Their other cells may be blank too."""
    choice, advice = table[survey.choice], ""
    skipped = blanks(choice)
    if survey.none is not None:  # "none of these" may be written as NA
        skipped &= np.array([normal_label(c) != normal_label(survey.none) for c in choice.cells])[choice.codes]
    count = skipped.sum()
    if not _is_wide(table, survey):
        if survey.question is None:
            return table
        if survey.none is None:
            skipped |= yes_no(choice) == 0
        keys = [table[name].levels.indices for name in (survey.question, survey.person) if name]
        question = np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1].ravel()
        skipped = ~np.isin(question, question[~skipped])
        count = len(np.unique(question[skipped]))
        advice = '; if they mean "none of these", add --none none' * bool((skipped & ~blanks(choice)).any())
    if not count:
        return table
    if skipped.all():
        raise InputError(f"there is nothing to learn: column {choice.name} holds no choice")
    note = f"left out {count:,} of the questions, in which nothing was chosen ({choice.where(skipped)}){advice}"
    columns = {name: column.only(np.flatnonzero(~skipped)) for name, column in table.columns.items()}
    return replace(table, columns=columns, notes=(*table.notes, note))


def _questions(table: DataTable, survey: Survey) -> tuple[Questions, Ints]:
    """Returns the questions and each row's person. With no column for people, each question has its own person."""
    people = level_codes(table[survey.person]) if survey.person else None
    questions = wide_questions(table, survey) if _is_wide(table, survey) else long_questions(table, people, survey)
    if people is None:
        people, has_row = np.zeros(len(table), int), questions.rows >= 0
        people[questions.rows[has_row]] = np.nonzero(has_row)[0]
    return questions, people


def _usable_questions(questions: Questions, weights: Floats, needs_criteria: bool) -> tuple[Questions, list[str]]:
    """Drops questions of weight 0, and returns notes on what was dropped.

    With criteria it also drops "none of these", which says nothing of how they trade off.
    """
    dropped = {"have a weight of 0": weights[questions.rows[:, 0]] == 0}
    if needs_criteria:
        dropped['were "none of these"'] = questions.declines[questions.at_chosen]
        questions = replace(questions, offered=questions.described)
    if (gone := np.any(list(dropped.values()), axis=0)).all():
        raise InputError(f"there is nothing to learn: all choices {' or '.join(dropped)}")
    notes = [f"left out {rows.sum():,} of the choices, which {cause}" for cause, rows in dropped.items() if rows.any()]
    return questions.only(~gone), notes


def _criteria_features(
    table: DataTable, questions: Questions, survey: Survey, problem: Problem, exported: bool
) -> tuple[list[str], Floats, list[str]]:
    """Returns the names and the normalised values (Q, K, d) of the problem's features, with no notes."""
    columns = {name: questions.stacked(name, questions.described) for name in survey.features}
    if exported:
        rows = problem.scale.border.inner_features(np.column_stack([column.numbers() for column in columns.values()]))
    else:
        rows = _normalised_features(columns, problem)
        _check_not_export(table, columns, rows, problem)
    features = np.zeros((*questions.rows.shape, len(problem.scale.names)))
    features[questions.described] = rows
    return problem.scale.names, features, []


def _price(names: list[str], stated: str | None) -> int | None:
    """Returns the index of the stated price feature, or of the only one named price or cost."""
    if stated is not None:
        return names.index(resolve("numeric feature", stated, names))
    found = [at for at, name in enumerate(names) if fold(name) in ("price", "cost")]
    return found[0] if len(found) == 1 else None
