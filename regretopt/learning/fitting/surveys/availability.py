"""Which options were on offer. One that was not, but is counted as turned down, bends every coefficient."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from regretopt.arrays import Bools
from regretopt.errors import InputError, listing, unknown
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.learning.fitting.surveys.questions import Family, Questions, marks
from regretopt.model.names import fold

USUAL_NAME = re.compile(r"(?:is[._ ]?)?(?:av|avl|avail|available|availability|offered)")
EVERYTHING = "all"
OTHERWISE = f"if every option was on offer, say --available {EVERYTHING}"
COINCIDENCE = 1e-3
"""Options that guessing would have avoided less often than this were not avoided by chance."""


def with_availability(
    questions: Questions, table: DataTable, stated: str | None, used: Collection[str]
) -> tuple[Questions, list[str]]:
    """And notes. Unless it is `stated`, a usual name is taken, and any other column that acts like one is refused."""
    if stated is not None and fold(stated) == EVERYTHING:
        return questions, []
    families, notes = questions.families, []
    spare = {name: family for name, family in families.items() if not any(c and c.name in used for c in family)}
    if stated is None:
        names = [name for name in spare if USUAL_NAME.fullmatch(fold(name))]
    elif not (names := [name for name in families if fold(name) == fold(stated)][:1]):
        raise unknown("availability column", stated, families)
    for name in names:
        offered = _on_offer(questions, name, "" if stated else f"; {OTHERWISE}")
        if stated is None and (offered != questions.offered).any():
            notes.append(f"which options were on offer is read from {listing(_headers(families[name]))}")
        questions = replace(questions, offered=offered)
    read = {header for name in names for header in _headers(families[name])}
    if not stated or not all(families[names[0]]):
        for name in spare:
            _refuse_lookalike(questions, name)
        for name, column in table.columns.items():
            words = re.split(r"[\W_0-9]+", fold(name))
            if name not in {*used, *read} and any(map(USUAL_NAME.fullmatch, words)) and _excludes(column):
                raise InputError(
                    f"column {name} seems to say what was on offer, but fits no option. Name it for its option as "
                    f"the features are, and give its stem with --available; or {OTHERWISE}"
                )
    return questions, notes


def _headers(family: Family) -> list[str]:
    return list(dict.fromkeys(column.name for column in family if column))


def _excludes(column: TableColumn) -> bool:
    return bool(_is_yes_or_no(column) and (marks(column) == 0).any())


def _is_yes_or_no(column: TableColumn) -> bool:
    return len(column.cells) < 10 and not np.isnan(marks(column)[~column.missing]).any()


def _on_offer(questions: Questions, name: str, advice: str) -> Bools:
    """An option that has no column always is."""
    found = questions.each(name, marks, 1.0)
    if (odd := np.isnan(found)).any():
        column, rows = questions.cells(name, odd)
        raise InputError(
            f"{column.where(rows)}: availability is 1 or 0, not {column.text(int(rows.argmax()))!r}{advice}"
        )
    if (taken := (found == 0) & questions.taken).any():
        raise InputError(f"{questions.where(name, taken)}: the chosen option is marked unavailable{advice}")
    return questions.offered & (found == 1)


def _refuse_lookalike(questions: Questions, name: str) -> None:
    family = questions.families[name]
    if not all(_is_yes_or_no(column) for column in set(family) if column):
        return
    found, sizes = questions.each(name, marks, np.nan), questions.offered.sum(axis=1)
    for mark in (0, 1):
        left = sizes - (questions.offered & (found == mark)).sum(axis=1)
        # A column that leaves nothing to choose between is a copy of the choice.
        if (found[questions.at_chosen] != mark).all() and left.max() > 1 and np.prod(left / sizes) < COINCIDENCE:
            advice = ("add", "swap its 1 and 0 and add")[mark]
            raise InputError(
                f"no option marked {mark} in {listing(_headers(family))} was ever chosen. "
                f"If those were not on offer, {advice} --available {name}; {OTHERWISE}"
            )
