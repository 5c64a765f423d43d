"""Saved interviews as one long table of choices, which `regretopt fit` reads."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from regretopt.errors import InputError
from regretopt.interview.log.answers import Preferred
from regretopt.interview.log.history import History
from regretopt.interview.storage import Record
from regretopt.io.priors import CONTEXT_PREFIX
from regretopt.io.tables.csv import csv_text
from regretopt.problem import Problem

OWN_COLUMNS = ("person", "question", "option", "choice")


def choices_csv(records: Iterable[Any], problem: Problem) -> str:
    """A row for each option of each question answered with a choice. Features are on the problem's present scale.

    People are numbered, since an interview's id would let the reader open it.
    """
    return csv_text(*choices_table((Record.reopen(data, problem)[0] for data in records), problem))


def choices_header(problem: Problem, context: Iterable[str]) -> list[str]:
    own = [f"_{name}" if name in problem.scale.names else name for name in OWN_COLUMNS]
    return [*own, *problem.scale.names, *(CONTEXT_PREFIX + name for name in context)]


def choices_table(records: Iterable[Record], problem: Problem) -> tuple[list[str], list[list[Any]]]:
    """The header and the rows."""
    rows, contexts = [], []
    for person, record in enumerate(records, 1):
        for reply in History.of(record.events).all(Preferred):
            asked, choice = reply.asked, reply.choice
            try:
                table = problem.scale.border.features(asked.features(problem))
            except InputError:  # the choice turned on something that is no longer compared
                continue
            for at, (shown, features) in enumerate(zip(asked.options, table, strict=True)):
                rows.append(
                    [person, f"{person}-{asked.id}", shown.id, int(at == choice), *np.round(features, 12).tolist()]
                )
                contexts.append(
                    {
                        _tidied(name): _tidied(v) if isinstance(v, str) else v
                        for name, v in record.settings.context.items()
                    }
                )
    known = list(dict.fromkeys(name for context in contexts for name in context))
    body = [row + [context.get(name, "") for name in known] for row, context in zip(rows, contexts, strict=True)]
    return choices_header(problem, known), body


def _tidied(text: str) -> str:
    """Context comes from customers, and one odd character must not spoil the whole table."""
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())
