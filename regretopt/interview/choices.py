"""Saved interviews as one long table of choices, which `regretopt fit` reads."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from regretopt.bayes.scenarios import CONTEXT_PREFIX
from regretopt.errors import InputError
from regretopt.interview.history import History
from regretopt.interview.record import Record
from regretopt.interview.statements.answers import Preferred
from regretopt.io.tables.csv_output import csv_text
from regretopt.problem import Problem

OWN_COLUMNS = ("person", "question", "option", "choice")


def choices_csv(records: Iterable[Any], problem: Problem) -> str:
    """A row for each option of each question answered with a choice. Features are on the problem's present scale.

    People are numbered, since an interview's id would let the reader open it.
    """
    rows, contexts = [], []
    for person, data in enumerate(records, 1):
        record, _ = Record.reopen(data, problem)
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
    header = [*(f"_{name}" if name in problem.scale.names else name for name in OWN_COLUMNS), *problem.scale.names]
    body = (row + [context.get(name, "") for name in known] for row, context in zip(rows, contexts, strict=True))
    return csv_text([*header, *(CONTEXT_PREFIX + name for name in known)], body)


def _tidied(text: str) -> str:
    """Context comes from customers, and one odd character must not spoil the whole table."""
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())
