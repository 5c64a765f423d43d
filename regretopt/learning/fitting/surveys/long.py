"""A table with a row for each option of each question."""

import numpy as np

from regretopt import limits
from regretopt.arrays import Ints
from regretopt.errors import InputError, listing, unknown
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.learning.fitting.surveys.questions import Questions, Survey, among, marks, plain

ALTERNATIVE_COLUMNS = ("alternative", "alt", "option", "concept")
MOST_OPTIONS = 200


def level_codes(column: TableColumn) -> Ints:
    column.refuse_missing()
    return column.levels[1]


def long_questions(table: DataTable, people: Ints | None, survey: Survey) -> Questions:
    if survey.question is None:
        raise InputError("name the column that tells the questions apart, with --question")
    choice, rows = table[survey.choice], _grid(table[survey.question], people)
    labels, codes = _alternatives(table, survey)
    offered, alternatives, marked = rows >= 0, codes[rows], marks(choice)
    if (odd := np.isnan(marked)).any():
        raise InputError(f"{choice.where(odd)}: a choice is marked 1 or 0, not {choice.text(int(odd.argmax()))!r}")
    taken, declines = (marked[rows] == 1) & offered, np.zeros_like(offered)
    families = {name: [table[name]] * rows.shape[1] for name in [*table.columns, *survey.features]}
    if survey.none is not None and plain(survey.none) in (keys := list(map(plain, labels))):
        declines = offered & (alternatives == keys.index(plain(survey.none)))
    elif survey.none is not None:  # it has no rows, and was chosen where nothing else was
        if taken.any(axis=1).all():
            raise InputError(
                f"--none {survey.none}: every question has a chosen row, and no alternative has that name. "
                + (f"They are {listing(labels)}" if labels else "Name their column with --alternative")
            )
        taken = np.column_stack([taken, ~taken.any(axis=1)])
        last = ((0, 0), (0, 1))
        rows, alternatives = np.pad(rows, last, constant_values=-1), np.pad(alternatives, last)
        offered, declines = np.pad(offered, last, constant_values=True), np.pad(declines, last, constant_values=True)
    if len(faulty := np.flatnonzero(taken.sum(axis=1) != 1)):
        count = taken[faulty[0]].sum()
        advice = '; if that means "none of these", add --none none' * int(count == 0 and survey.none is None)
        advice += "; if each person's questions are numbered afresh, add --person" * int(count > 1 and people is None)
        place = choice.where(among(choice, rows[faulty[0]]))
        raise InputError(f"{place}: a question needs one chosen option, and has {count}{advice}")
    return Questions(rows, offered, declines, taken.argmax(axis=1), labels, alternatives, families)


def _grid(question: TableColumn, people: Ints | None) -> Ints:
    """(Q, K) rows, -1 for padding. Questions may be numbered afresh for each person."""
    groups: dict[tuple[int, int], list[int]] = {}
    owners = [0] * len(question.codes) if people is None else people.tolist()
    for row, key in enumerate(zip(owners, level_codes(question).tolist(), strict=True)):
        groups.setdefault(key, []).append(row)
    widest = max(map(len, groups.values()))
    limits.at_most(widest, MOST_OPTIONS, "options in one question")
    return np.array([rows + [-1] * (widest - len(rows)) for rows in groups.values()])


def _alternatives(table: DataTable, survey: Survey) -> tuple[list[str], Ints]:
    """Their names, and each row's. A row's position says nothing, since what was not on offer may have no row."""
    headers = set(map(plain, table.columns))
    name = survey.alternative or next((name for name in ALTERNATIVE_COLUMNS if name in headers), None)
    is_needed = survey.alternative or survey.constants or survey.options or survey.partial
    if name is None and is_needed:
        raise InputError("name the column that says which alternative each row is, with --alternative")
    if name is None or (table[name].unknown.any() and not is_needed and survey.none is None):
        return [], np.zeros(len(table), int)
    codes, found = level_codes(table[name]), [str(value) for value in table[name].levels[0].values]
    if not survey.options:
        return found, codes
    labels, keys = list(survey.options), list(map(plain, found))
    if absent := [label for label in labels if plain(label) not in keys]:
        raise unknown(f"option in column {name}", absent[0], found)
    labels += [label for label in found if survey.none is not None and plain(label) == plain(survey.none)]
    order = list(map(plain, labels))
    if others := [label for label in found if plain(label) not in order]:
        raise InputError(f"--options leaves out {listing(others)}, which column {name} has")
    return labels, np.array([order.index(key) for key in keys])[codes]
