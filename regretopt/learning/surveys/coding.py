"""x"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from regretopt import limits
from regretopt.arrays import Bools, Floats, Ints
from regretopt.bayes.fitted import Regressor
from regretopt.errors import InputError, listing, located
from regretopt.interview.export import OWN_COLUMNS
from regretopt.io.priors import CONTEXT_PREFIX
from regretopt.io.tables.cells import looks_numeric
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.learning.fitting.observations import Recorded
from regretopt.learning.surveys.layouts import Questions, Survey, blanks, level_codes, long_questions, wide_questions
from regretopt.learning.surveys.missing import EVERYTHING, with_availability, without_placeholders
from regretopt.model.catalog import Catalog, FaultKind
from regretopt.model.names import fold, resolve
from regretopt.problem import Problem
from regretopt.utility.criteria import Quantities

MOST_CONTEXT_LEVELS = 30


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


QUESTION_ID = re.compile(r"[0-9]+-q[0-9]+")


def is_export(table: DataTable) -> bool:
    """The headers do not tell, since they are what anyone would call a survey's columns."""
    questions = list(table.columns.values())[1].cells if _is_headed_as_export(table) else [""]
    return all(QUESTION_ID.fullmatch(str(cell)) for cell in questions)


def _is_headed_as_export(table: DataTable) -> bool:
    return tuple(name.lstrip("_") for name in list(table.columns)[:4]) == OWN_COLUMNS


def refuse_lookalike(table: DataTable, columns: Mapping[str, TableColumn], measured: Floats, problem: Problem) -> None:
    """A survey that could as well be an export whose questions were renumbered, and would then mean something else."""
    if not _is_headed_as_export(table) or not problem.scale.relative or list(columns) != problem.scale.names:
        return
    if any(column.quantities.fault for column in columns.values()):
        return
    numbers = np.column_stack([column.numbers() for column in columns.values()])
    if np.abs(numbers - 0.5).max() <= 1 and not np.allclose(numbers, measured):  # an option may lie beyond the scale
        raise InputError(
            "this could be the service's export, whose criteria go from 0 for worst to 1 for best, or a survey in the "
            "criteria's own units. In an export, keep question ids such as 1-q1; in a survey, rename the column option"
        )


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


def read_recorded(table: DataTable, survey: Survey, problem: Problem | None) -> Recorded:
    survey, exported = _with_all_features(survey), is_export(table)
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
