"""Reads recorded choices from a long table (a row an option) or a wide one (a row a question)."""

from dataclasses import replace

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.errors import InputError
from regretopt.interview.export import OWN_COLUMNS
from regretopt.io.priors import CONTEXT_PREFIX
from regretopt.io.tables.table import DataTable
from regretopt.learning.fitting.contexts import context_columns, personal_column, standardised
from regretopt.learning.fitting.export import is_export, refuse_lookalike
from regretopt.learning.fitting.recorded import Recorded
from regretopt.learning.fitting.surveys.availability import EVERYTHING, with_availability
from regretopt.learning.fitting.surveys.coding import coded, measured
from regretopt.learning.fitting.surveys.long import level_codes, long_questions
from regretopt.learning.fitting.surveys.placeholders import without_placeholders
from regretopt.learning.fitting.surveys.questions import Questions, Survey
from regretopt.learning.fitting.surveys.wide import wide_questions
from regretopt.learning.fitting.weighting import read_weights
from regretopt.model.names import fold, resolve
from regretopt.problem import Problem


def read_recorded(table: DataTable, survey: Survey, problem: Problem | None) -> Recorded:
    survey, exported = _with_all_features(survey), is_export(table)
    if problem is not None and (survey.features or survey.constants or survey.price):
        raise InputError(
            "with an instance, the features are its criteria: "
            "drop --features, --categorical, --partial, --constants and --price"
        )
    is_survey = problem is None and (bool(survey.features) or not exported)
    survey = _with_defaults(survey, table, problem, exported)
    about = context_columns(table, survey.context, survey.weights)
    weighing = personal_column(table, survey.weights) if survey.weights else None
    questions, people = _questions(table, survey)
    used = [*about, weighing, *(table[name] for name in (survey.choice, survey.question, survey.person) if name)]
    used += [column for name in survey.features for column in questions.families[name]]
    questions, offers = with_availability(questions, table, survey.available, {c.name for c in used if c})
    row_weights = read_weights(weighing, people) if weighing else np.ones(len(table))
    questions, left_out = _counted(questions, row_weights, problem is not None)
    questions, filled = without_placeholders(questions, survey)
    names, features, codes = (
        coded(questions, survey) if problem is None else _criteria(table, questions, survey, problem, exported)
    )
    origin = questions.rows[:, 0]
    _, first, who = np.unique(people[origin], return_index=True, return_inverse=True)
    weights = row_weights[origin[first]]
    varying = [
        f"{column.name} differs between a person's questions, and only their first is read"
        for column in about
        if (column.levels[1][origin] != column.levels[1][origin[first]][who]).any()
    ]
    return Recorded(
        names,
        features,
        questions.offered,
        questions.chosen,
        who,
        *standardised(about, origin[first], weights),
        (*table.notes, *offers, *filled, *left_out, *codes, *varying),
        weights if weighing else None,
        _price(names, survey.price) if is_survey or survey.price else None,
        is_survey,
    )


def _with_all_features(survey: Survey) -> Survey:
    """What is categorical or partial is a feature, and is spelt as it is among them."""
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
    weighing, rest = weights and personal_column(table, weights).name, list(table.columns)[len(OWN_COLUMNS) :]
    return [name for name in rest if not name.startswith(CONTEXT_PREFIX) and name != weighing]


def _with_defaults(survey: Survey, table: DataTable, problem: Problem | None, exported: bool) -> Survey:
    survey = replace(survey, features=survey.features or _default_features(table, survey.weights, problem, exported))
    if exported:
        person, question, _, choice = list(table.columns)[: len(OWN_COLUMNS)]
        available = survey.available or EVERYTHING
        return replace(survey, person=person, question=question, choice=choice, available=available)
    has = {fold(name): name for name in table.columns}
    return replace(survey, question=survey.question or has.get("question"), person=survey.person or has.get("person"))


def _questions(table: DataTable, survey: Survey) -> tuple[Questions, Ints]:
    """And each row's person. Where no column says, each question is a person's only one."""
    people = level_codes(table[survey.person]) if survey.person else None
    if not set(map(fold, survey.features)) <= set(map(fold, table.columns)):
        questions = wide_questions(table, survey)
    else:
        questions = long_questions(table, people, survey)
    if people is None:
        people, has_row = np.zeros(len(table), int), questions.rows >= 0
        people[questions.rows[has_row]] = np.nonzero(has_row)[0]
    return questions, people


def _counted(questions: Questions, weights: Floats, needs_criteria: bool) -> tuple[Questions, list[str]]:
    """The questions that count, and notes on the others. "None of these" says nothing of how criteria trade off."""
    dropped = {"have a weight of 0": weights[questions.rows[:, 0]] == 0}
    if needs_criteria:
        dropped['were "none of these"'] = questions.declines[questions.at_chosen]
        questions = replace(questions, offered=questions.described)
    if (gone := np.any(list(dropped.values()), axis=0)).all():
        raise InputError(f"there is nothing to learn: all choices {' or '.join(dropped)}")
    notes = [f"left out {rows.sum():,} of the choices, which {cause}" for cause, rows in dropped.items() if rows.any()]
    return questions.only(~gone), notes


def _criteria(
    table: DataTable, questions: Questions, survey: Survey, problem: Problem, exported: bool
) -> tuple[list[str], Floats, list[str]]:
    """As `coded`, for the problem's inner features."""
    columns = {name: questions.stacked(name, questions.described) for name in survey.features}
    if exported:
        rows = problem.scale.border.inner_features(np.column_stack([column.numbers() for column in columns.values()]))
    else:
        rows = measured(columns, problem)
        refuse_lookalike(table, columns, rows, problem)
    features = np.zeros((*questions.rows.shape, len(problem.scale.names)))
    features[questions.described] = rows
    return problem.scale.names, features, []


def _price(names: list[str], stated: str | None) -> int | None:
    if stated is not None:
        return names.index(resolve("numeric feature", stated, names))
    found = [at for at, name in enumerate(names) if fold(name) in ("price", "cost")]
    return found[0] if len(found) == 1 else None
