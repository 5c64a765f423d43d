"""Reads what `fit` is given: saved interviews, ratings, the service's export of choices, or a survey's table."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from regretopt import limits
from regretopt.arrays import Floats
from regretopt.bayes.likelihood import Order
from regretopt.errors import InputError, listing, located
from regretopt.interview.belief.feasible import curved_criteria
from regretopt.interview.belief.item_effects import identities, identity_of
from regretopt.interview.interview import Interview
from regretopt.interview.log.answers import Preferred
from regretopt.interview.log.history import History
from regretopt.interview.log.preferences import AboutCriterion, Wished
from regretopt.interview.storage import Record
from regretopt.io.files import read_json
from regretopt.io.priors import CONTEXT_PREFIX, RATING_COLUMNS
from regretopt.io.tables.cells import as_cell
from regretopt.io.tables.column import DecimalHints, TableColumn
from regretopt.io.tables.table import DataTable, as_table
from regretopt.learning.fitting.observations import ChoiceArrays, ObservedChoice, Panel, Respondent, ShownOption
from regretopt.learning.surveys.coding import (
    context_columns,
    context_regressors,
    exported_orders,
    is_export,
    personal_column,
    read_survey,
    read_weights,
)
from regretopt.learning.surveys.layouts import Survey, level_codes
from regretopt.model.names import fold
from regretopt.problem import Problem
from regretopt.spaces.base import Capability

PAIRS_A_RATER = 20
"""How many random pairs of a person's ratings are turned into choices."""


def read_source(source: Any, survey: Survey, problem: Problem | None) -> tuple[ChoiceArrays, Panel | None]:
    """Returns a source's choices as arrays, and its respondents if it says which options they saw."""
    saved, named = _saved_interviews(source), [survey.choice, *filter(None, [survey.question, survey.person])]
    if problem is None:
        if saved is not None:
            raise InputError("saved interviews need the instance that they are for")
        return read_survey(_read_table(source, named), survey, None), None
    curved = problem.on_scale(problem.scale.bending(curved_criteria(problem, None)))
    if saved is not None:
        records = [_open_interview(each, problem) for each in saved]
        people = [
            _from_interview(record, _interview_weight(record, number, survey.weights), problem, curved)
            for number, record in enumerate(records, 1)
        ]
        if not any(person.choices for person in people):
            raise InputError("there is nothing to learn: no interview has a choice")
        return _to_arrays(people, survey, problem), Panel(curved, people)
    table = _read_table(source, [*named, *RATING_COLUMNS])
    if set(RATING_COLUMNS) <= (has := set(map(fold, table.columns))) and fold(survey.choice) not in has:
        people = _from_ratings(table, survey, problem, curved)
        return _to_arrays(people, survey, problem), Panel(curved, people)
    recorded = read_survey(table, survey, problem)
    if is_export(table) and problem.space.can(Capability.LISTED):
        return recorded, Panel(curved, _from_export(table, survey, problem, curved))
    return recorded, None


def _to_arrays(respondents: list[Respondent], survey: Survey, problem: Problem) -> ChoiceArrays:
    """Stacks respondents' choices into arrays, leaving out people whose survey weight is 0."""
    if survey.options or survey.alternative or survey.available or survey.placeholder or survey.none is not None:
        raise InputError(
            "interviews and ratings are not a survey's table: "
            "drop --options, --alternative, --available, --placeholder and --none"
        )
    respondents = [person for person in respondents if person.choices]
    counted = np.flatnonzero([person.weight for person in respondents])
    if not (people := [respondents[at] for at in counted]):
        raise InputError("there is nothing to learn: all choices have a weight of 0")
    choices = [choice for person in people for choice in person.choices]
    sizes = np.array([len(choice.options) for choice in choices])
    limits.at_most(int(sizes.sum()), limits.ROWS, "rows")
    offered = np.arange(sizes.max()) < sizes[:, None]
    features = np.zeros((*offered.shape, len(problem.scale.names)))
    features[offered] = [shown.features for choice in choices for shown in choice.options]
    weights, left_out = np.array([p.weight for p in people]), sum(len(p.choices) for p in respondents) - len(choices)
    context = context_columns(_context_table(respondents), survey.context, survey.weights)
    return ChoiceArrays(
        problem.scale.names,
        features,
        offered,
        np.array([choice.order.top[0] for choice in choices]),
        np.repeat(np.arange(len(people)), [len(person.choices) for person in people]),
        *context_regressors(context, counted, weights),
        (f"left out {left_out:,} of the choices, which have a weight of 0",) if left_out else (),
        weights if survey.weights else None,
    ).exploded([choice.order for choice in choices])


def _context_table(people: list[Respondent]) -> DataTable:
    """Tabulates people's context. It may be text as a customer typed it, so it is read like any table's cells."""
    columns, lines, hints = {}, np.arange(1, len(people) + 1), DecimalHints(None, True)
    for name in dict.fromkeys(name for person in people for name in person.context):
        cells = [as_cell(person.context.get(name, "")) for person in people]
        columns[CONTEXT_PREFIX + name] = TableColumn.of(CONTEXT_PREFIX + name, cells, lines, hints, "")
    return DataTable(columns)


def _read_table(source: Any, expected: Sequence[str] = ()) -> DataTable:
    if (table := as_table(source, expected)) is None:
        raise InputError("recorded choices come from a file or a data frame")
    return table


def _row_weights(table: DataTable, person: TableColumn, name: str | None) -> Floats:
    """Returns each row's survey weight, which is 1 if no column is named."""
    return read_weights(personal_column(table, name), level_codes(person)) if name else np.ones(len(table))


def _saved_interviews(source: Any) -> list[Any] | None:
    """Lists the interviews in a folder, JSON file or collection. Returns None if the source is a table."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return sorted(path.glob("*.json")) if path.is_dir() else [path] if path.suffix.lower() == ".json" else None
    is_many = isinstance(source, Iterable) and not isinstance(source, Mapping) and not hasattr(source, "columns")
    return list(source) if is_many else None


def _open_interview(saved: Any, problem: Problem) -> Record:
    if isinstance(saved, str | os.PathLike):
        with located(saved):
            return Record.reopen(read_json(Path(saved)), problem)[0]
    return Record.reopen(saved.to_dict() if isinstance(saved, Interview) else saved, problem)[0]


def _interview_weight(record: Record, number: int, name: str | None) -> float:
    """Reads an interview's survey weight from its context."""
    if not name:
        return 1.0
    name = name.removeprefix(CONTEXT_PREFIX)
    context = {fold(key): value for key, value in record.settings.context.items()}
    with suppress(KeyError, ValueError):
        if 0 <= (weight := float(context[fold(name)])) < math.inf:
            return weight
    raise InputError(f"interview {number}: its context needs the weight {name}, a number of 0 or more")


def _context_in(columns: Iterable[TableColumn], row: int) -> dict[str, Any]:
    """Returns the context values that one row of a table gives."""
    return {c.name.removeprefix(CONTEXT_PREFIX): c.shown(row, as_number=False) for c in columns if not c.missing[row]}


def _from_interview(record: Record, weight: float, problem: Problem, curved: Problem) -> Respondent:
    """Collects a saved interview's choices and statements about criteria."""
    history = History.of(record.events)
    respondent = Respondent(statements=history.all(AboutCriterion), weight=weight, context=record.settings.context)
    wishes = history.all(Wished)
    for reply in history.all(Preferred):
        asked = reply.asked
        met = [w.earlier.get(asked.id) or [o.wishes.get(f"({w.rule})") for o in asked.options] for w in wishes]
        met_by_option = [tuple(bool(wish[at]) for wish in met) for at in range(len(asked.options))]
        with suppress(InputError):  # the choice turned on something that is no longer compared
            features = asked.features(problem), asked.features(curved)
            options = list(map(ShownOption, identities(asked.options), *features, met_by_option))
            respondent.choices.append(ObservedChoice(options, reply.order))
    return respondent


def _shown_option(option_id: str, problem: Problem, curved: Problem) -> ShownOption | None:
    """Looks an option up among the problem's present ones."""
    if (point := problem.space.find(option_id)) is None:
        return None
    identity = identity_of(problem.space.option(point), problem)
    return ShownOption(identity, point.features, curved.point(option_id).features)


def _from_export(table: DataTable, survey: Survey, problem: Problem, curved: Problem) -> list[Respondent]:
    """Reads the service's export. It has no raw values, so only options that have not changed since can be used."""
    person, question, option = list(table.columns.values())[:3]
    then = np.column_stack([table[name].numbers() for name in problem.scale.names])
    today = {name: _shown_option(name, problem, curved) for name in set(map(option.text, range(len(table))))}
    questions, unchanged = defaultdict[tuple[str, str], list[int]](list), dict[int, ShownOption]()
    for row in range(len(table)):
        questions[person.text(row), question.text(row)].append(row)
        if (shown := today[option.text(row)]) and np.allclose(problem.scale.border.features(shown.features), then[row]):
            unchanged[row] = shown
    weights, personal = _row_weights(table, person, survey.weights), context_columns(table, survey.context, None)
    firsts = {person.text(row): row for row in reversed(range(len(table)))}
    people = {
        who: Respondent(weight=weights[firsts[who]], context=_context_in(personal, firsts[who]))
        for who in dict.fromkeys(map(person.text, unchanged))
    }
    orders = exported_orders(table, list(questions.values()))
    for ((who, _), rows), order in zip(questions.items(), orders, strict=True):
        kept = [at for at, row in enumerate(rows) if row in unchanged]
        top = tuple(kept.index(at) for at in order.top if at in kept)
        worst = next((place for place, at in enumerate(kept) if at == order.worst), None)
        if top or worst is not None:
            people[who].choices.append(
                ObservedChoice([unchanged[rows[at]] for at in kept], Order(len(kept), top, worst))
            )
    return list(people.values())


def _from_ratings(table: DataTable, survey: Survey, problem: Problem, curved: Problem) -> list[Respondent]:
    """Reads a table of ratings, and also turns random pairs of each person's ratings into choices."""
    person, item, rating = (table[name] for name in RATING_COLUMNS)
    person.refuse_missing()
    item.refuse_missing()
    rows, numbers = defaultdict[str, dict[str, int]](dict), rating.numbers()
    for row in np.flatnonzero(~rating.missing).tolist():
        if rows[person.text(row)].setdefault(item.text(row), row) != row:
            raise InputError(f"person {person.text(row)} rated {item.text(row)} twice")
    items = dict.fromkeys(name for own in rows.values() for name in own)
    shown = {name: option for name in items if (option := _shown_option(name, problem, curved))}
    if not shown:
        raise InputError(f"an item is an option's id, and no option has the id {listing(list(items)[:5])}")
    personal = context_columns(table, survey.context, survey.weights)
    personal += [personal_column(table, survey.weights)] if survey.weights else []
    weights = _row_weights(table, person, survey.weights)
    rng, people = np.random.default_rng(0), []
    for own in rows.values():
        rated = {name: float(numbers[row]) for name, row in own.items() if name in shown}
        if len(set(rated.values())) < 2:
            continue
        low, high, order, first = min(rated.values()), max(rated.values()), list(rated), min(own.values())
        respondent = Respondent(weight=weights[first], context=_context_in(personal, first))
        respondent.ratings = {shown[name].identity: (value - low) / (high - low) for name, value in rated.items()}
        drawn = rng.integers(len(order), size=(10 * PAIRS_A_RATER, 2)).tolist()
        pairs = dict.fromkeys((order[a], order[b]) for a, b in drawn if rated[order[a]] > rated[order[b]])
        for winner, loser in list(pairs)[:PAIRS_A_RATER]:
            pair = (winner, loser)[:: rng.choice([1, -1])]
            respondent.choices.append(ObservedChoice([shown[name] for name in pair], Order(2, (pair.index(winner),))))
        people.append(respondent)
    if not any(respondent.choices for respondent in people):
        raise InputError("there is nothing to learn: nobody rated two options differently")
    return people
