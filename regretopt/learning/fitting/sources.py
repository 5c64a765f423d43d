"""What `fit` is given, as a table of choices and whatever else it says: interviews, ratings, the export or a survey."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from regretopt.arrays import Floats
from regretopt.bayes.fitted import Identity
from regretopt.errors import InputError, listing, located
from regretopt.interview.belief.feasible import curved_criteria
from regretopt.interview.belief.item_effects import identities, identity_of
from regretopt.interview.export import choices_header, choices_table
from regretopt.interview.interview import Interview
from regretopt.interview.log.answers import Preferred
from regretopt.interview.log.history import History
from regretopt.interview.log.preferences import AboutCriterion, Wished
from regretopt.interview.storage import Record
from regretopt.io.files import read_json
from regretopt.io.priors import CONTEXT_PREFIX
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable, as_table
from regretopt.learning.fitting.contexts import context_columns, personal_column
from regretopt.learning.fitting.export import is_export
from regretopt.learning.fitting.surveys.long import level_codes
from regretopt.learning.fitting.surveys.questions import Survey
from regretopt.learning.fitting.testimony import Pair, Respondent, Testimony
from regretopt.learning.fitting.weighting import read_weights
from regretopt.model.names import fold
from regretopt.problem import Problem
from regretopt.spaces.base import Capability

RATING_COLUMNS = ("person", "item", "rating")
PAIRS_A_RATER = 20


@dataclass(frozen=True)
class _Frame:
    """As much of a data frame as `as_table` reads."""

    columns: list[str]
    body: list[list[Any]]

    def __len__(self) -> int:
        return len(self.body)

    def __getitem__(self, name: str) -> list[Any]:
        at = self.columns.index(name)
        return [row[at] for row in self.body]


def read_source(source: Any, survey: Survey, problem: Problem | None) -> tuple[DataTable, Testimony | None]:
    saved, named = _saved_interviews(source), [survey.choice, *filter(None, [survey.question, survey.person])]
    if problem is None:
        if saved is not None:
            raise InputError("saved interviews need the instance that they are for")
        return _table(source, named), None
    curved = problem.on_scale(problem.scale.bending(curved_criteria(problem, None)))
    if saved is not None:
        records = [_opened(each, problem) for each in saved]
        frame = _Frame(*choices_table(records, problem))
        if not frame.body:
            raise InputError("there is nothing to learn: no interview has a choice")
        weights = [_weight(record, number, survey.weights) for number, record in enumerate(records, 1)]
        people = [_interviewed(r, w, curved) for r, w in zip(records, weights, strict=True)]
        return _table(frame), Testimony(curved, people)
    table = _table(source, [*named, *RATING_COLUMNS])
    if set(RATING_COLUMNS) <= (has := set(map(fold, table.columns))) and fold(survey.choice) not in has:
        frame, people = _rated(table, survey, problem, curved)
        return _table(frame), Testimony(curved, people)
    if is_export(table) and problem.space.can(Capability.LISTED) and set(problem.scale.names) <= set(table.columns):
        return table, Testimony(curved, _exported(table, survey, problem, curved))
    return table, None


def _table(source: Any, expected: Sequence[str] = ()) -> DataTable:
    if (table := as_table(source, expected)) is None:
        raise InputError("recorded choices come from a file or a data frame")
    return table


def _row_weights(table: DataTable, person: TableColumn, name: str | None) -> Floats:
    return read_weights(personal_column(table, name), level_codes(person)) if name else np.ones(len(table))


def _saved_interviews(source: Any) -> list[Any] | None:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return sorted(path.glob("*.json")) if path.is_dir() else [path] if path.suffix.lower() == ".json" else None
    is_many = isinstance(source, Iterable) and not isinstance(source, Mapping) and not hasattr(source, "columns")
    return list(source) if is_many else None


def _opened(saved: Any, problem: Problem) -> Record:
    if isinstance(saved, str | os.PathLike):
        with located(saved):
            return Record.reopen(read_json(Path(saved)), problem)[0]
    return Record.reopen(saved.to_dict() if isinstance(saved, Interview) else saved, problem)[0]


def _weight(record: Record, number: int, name: str | None) -> float:
    """An interview's weight is in its context."""
    if not name:
        return 1.0
    name = name.removeprefix(CONTEXT_PREFIX)
    context = {fold(key): value for key, value in record.settings.context.items()}
    with suppress(KeyError, ValueError):
        if 0 <= (weight := float(context[fold(name)])) < math.inf:
            return weight
    raise InputError(f"interview {number}: its context needs the weight {name}, a number of 0 or more")


def _context_in(columns: Iterable[TableColumn], row: int) -> dict[str, Any]:
    return {c.name.removeprefix(CONTEXT_PREFIX): c.shown(row, as_number=False) for c in columns if not c.missing[row]}


def _interviewed(record: Record, weight: float, curved: Problem) -> Respondent:
    history = History.of(record.events)
    respondent = Respondent(statements=history.all(AboutCriterion), weight=weight, context=record.settings.context)
    wishes = history.all(Wished)
    for reply in history.all(Preferred):
        asked, won = reply.asked, reply.choice
        met = [w.earlier.get(asked.id) or [o.wishes.get(f"({w.rule})") for o in asked.options] for w in wishes]
        with suppress(InputError):  # the choice turned on something that is no longer compared
            features, names = asked.features(curved), identities(asked.options)
            respondent.pairs += [
                Pair(names[won], name, features[won] - features[at], tuple(bool(m[won]) - bool(m[at]) for m in met))
                for at, name in enumerate(names)
                if at != won
            ]
    return respondent


def _exported(table: DataTable, survey: Survey, problem: Problem, curved: Problem) -> list[Respondent]:
    """The export has no raw values, so only options that are still as they were can show curves and appeal."""
    person, question, option, choice = list(table.columns.values())[:4]
    then, marks = np.column_stack([table[name].numbers() for name in problem.scale.names]), choice.numbers()

    @cache
    def today(name: str) -> tuple[Identity, Floats, Floats] | None:
        if (point := problem.space.find(name)) is None:
            return None
        who = identity_of(problem.space.option(point), problem)
        return who, problem.scale.border.features(point.features), curved.point(name).features

    questions = defaultdict[tuple[str, str], list[tuple[bool, Identity, Floats]]](list)
    for row in range(len(table)):
        if (now := today(option.text(row))) and np.allclose(now[1], then[row]):
            questions[person.text(row), question.text(row)].append((marks[row] == 1, now[0], now[2]))
    weights, personal = _row_weights(table, person, survey.weights), context_columns(table, survey.context, None)
    firsts = {person.text(row): row for row in reversed(range(len(table)))}
    people = {
        who: Respondent(weight=weights[firsts[who]], context=_context_in(personal, firsts[who]))
        for who in dict.fromkeys(who for who, _ in questions)
    }
    for (who, _), shown in questions.items():
        people[who].pairs += [Pair(a[1], b[1], a[2] - b[2]) for a in shown for b in shown if a[0] and not b[0]]
    return list(people.values())


def _rated(table: DataTable, survey: Survey, problem: Problem, curved: Problem) -> tuple[_Frame, list[Respondent]]:
    """Each person's ratings also become choices within some random pairs, in the form of the export."""
    person, item, rating = (table[name] for name in RATING_COLUMNS)
    person.refuse_missing()
    item.refuse_missing()
    rows, numbers = defaultdict[str, dict[str, int]](dict), rating.numbers()
    for row in np.flatnonzero(~rating.missing).tolist():
        if rows[person.text(row)].setdefault(item.text(row), row) != row:
            raise InputError(f"person {person.text(row)} rated {item.text(row)} twice")
    items = dict.fromkeys(name for own in rows.values() for name in own)
    points = {name: point for name in items if (point := problem.space.find(name))}
    if not points:
        raise InputError(f"an item is an option's id, and no option has the id {listing(list(items)[:5])}")
    names = {name: identity_of(problem.space.option(point), problem) for name, point in points.items()}
    bent = {name: curved.point(name).features for name in points}
    personal = context_columns(table, survey.context, survey.weights)
    personal += [personal_column(table, survey.weights)] if survey.weights else []
    about = {column.name.removeprefix(CONTEXT_PREFIX): column for column in personal}
    weights = _row_weights(table, person, survey.weights)
    rng, body, people = np.random.default_rng(0), list[list[Any]](), list[Respondent]()
    for who, own in rows.items():
        rated = {name: float(numbers[row]) for name, row in own.items() if name in points}
        if len(set(rated.values())) < 2:
            continue
        low, high, order, first = min(rated.values()), max(rated.values()), list(rated), min(own.values())
        respondent = Respondent(weight=weights[first], context=_context_in(personal, first))
        respondent.ratings = {names[name]: (value - low) / (high - low) for name, value in rated.items()}
        drawn = rng.integers(len(order), size=(10 * PAIRS_A_RATER, 2)).tolist()
        pairs = dict.fromkeys((order[a], order[b]) for a, b in drawn if rated[order[a]] > rated[order[b]])
        known = [respondent.context.get(name, "") for name in about]
        for number, (winner, loser) in enumerate(list(pairs)[:PAIRS_A_RATER]):
            respondent.pairs.append(Pair(names[winner], names[loser], bent[winner] - bent[loser]))
            for name in (winner, loser)[:: rng.choice([1, -1])]:
                features = problem.scale.border.features(points[name].features).tolist()
                body.append([who, f"{len(people)}-q{number}", name, int(name == winner), *features, *known])
        people.append(respondent)
    if not body:
        raise InputError("there is nothing to learn: nobody rated two options differently")
    return _Frame(choices_header(problem, about), body), people
