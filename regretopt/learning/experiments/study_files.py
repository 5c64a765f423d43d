"""A real study, one period at a time, from tables. The period that is out for answers is kept in its notes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from regretopt.arrays import Floats
from regretopt.errors import InputError, located, unknown
from regretopt.io.tables.table import DataTable, read_table
from regretopt.learning.experiments.study import Study
from regretopt.model.column import CatalogColumn
from regretopt.model.names import fold


def _read(path: Path, expected: list[str]) -> DataTable:
    table = read_table(path, expected)
    if table.notes:
        raise InputError(f"{path}: {table.notes[0]}; in a study every row counts, so correct or remove it")
    return table


def _numbers(study: Study, table: DataTable, names: list[str]) -> Floats:
    """A column stays in the unit that it first came in."""
    units = study.notes.setdefault("units", {})
    for name in names:
        table[name].refuse_missing()
        if units.setdefault(name, table[name].quantities.unit) == "" != table[name].quantities.unit:
            raise InputError(f"{name} is in {table[name].quantities.unit} here, and had no unit before")
    return np.column_stack([replace(table[name], unit=units[name] or None).numbers() for name in names])


def _labels(column: CatalogColumn) -> list[str]:
    column.refuse_missing()
    # Our own CSV guards a name that looks like a formula with an apostrophe, and it may come back with one.
    return [column.text(row).removeprefix("'") for row in range(len(column.codes))]


def _people(table: DataTable) -> list[str]:
    people = _labels(table["person"])
    if len(set(people)) < len(people):
        raise InputError(f"{next(name for name in people if people.count(name) > 1)} is listed twice")
    return people


def read_people(study: Study, path: Path) -> tuple[list[str], Floats]:
    """The first period fixes which columns are the context."""
    table = _read(path, ["person"])
    with located(path):
        names = study.notes.setdefault("context", [name for name in table.columns if fold(name) != "person"])
        if not names:
            raise InputError("give a column person, and at least one of context")
        return _people(table), _numbers(study, table, names)


def _read_designs(study: Study, path: Path) -> tuple[list[str], Floats]:
    table = _read(path, ["design"])
    with located(path):
        others = [name for name in table.columns if fold(name) not in ("design", "option")]
        names = study.notes.setdefault("features", ["mean", "variance"] if study.model == "mean-variance" else others)
        options: dict[str, list[Floats]] = {}
        for label, row in zip(_labels(table["design"]), _numbers(study, table, names), strict=True):
            options.setdefault(label, []).append(row)
        if "option" in map(fold, table.columns) and table["option"].is_plain_numbers:
            labels = _labels(table["design"])
            places = [labels[: at + 1].count(label) for at, label in enumerate(labels)]
            if (odd := table["option"].numbers() != places).any():
                raise InputError(f"{table['option'].where(odd)}: list each design's options in order, from 1")
        if len({len(rows) for rows in options.values()}) > 1:
            raise InputError("every design needs the same number of rows, one an option")
        return list(options), np.array(list(options.values()))


def assign(study: Study, people_path: Path, designs_path: Path, personal: bool) -> dict[str, str]:
    """Each person's design. Asking again with the same tables gives the same."""
    (people, contexts), (labels, designs) = read_people(study, people_path), _read_designs(study, designs_path)
    if study.data is not None and designs.shape[1] != study.data.offered.shape[1]:
        raise InputError(f"{designs_path}: this study's designs have {study.data.offered.shape[1]} options each")
    chosen = study.ask_each(contexts, designs) if personal else np.full(len(people), study.ask(contexts, designs))
    period: dict[str, Any] = {"people": people, "contexts": contexts.tolist(), "offered": designs[chosen].tolist()}
    if study.notes.setdefault("pending", period) != period:
        raise InputError("the last period is still out; give its choices with study tell first")
    return {person: labels[at] for person, at in zip(people, chosen.tolist(), strict=True)}


def record(study: Study, path: Path) -> tuple[int, int]:
    """Ends the period. Returns how many answered, and how many did not."""
    period = study.notes.get("pending")
    if period is None:
        raise InputError("no period is out; start one with study ask")
    table, size = _read(path, ["person", "choice"]), len(period["offered"][0])
    with located(path):
        people, choices, answered = _people(table), table["choice"].numbers(), ~table["choice"].missing
        for person in set(people) - set(period["people"]):
            raise unknown("person", person, period["people"])
        if (odd := answered & ~np.isin(choices, np.arange(1, size + 1))).any():
            raise InputError(f"{table['choice'].where(odd)}: a choice is the option's row in its design, 1 to {size}")
    rows = [period["people"].index(person) for person, did in zip(people, answered, strict=True) if did]
    if rows:
        study.tell(np.array(period["contexts"])[rows], np.array(period["offered"])[rows], choices[answered] - 1)
    del study.notes["pending"]
    return len(rows), len(period["people"]) - len(rows)
