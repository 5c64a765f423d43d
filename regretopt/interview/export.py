"""Exports saved interviews as one long table of choices, which `regretopt fit` reads."""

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
    """Return CSV text with a row for each option of each question that was answered with a choice.

    Features are on the problem's current scale. People are numbered, since an interview's id would let the reader
    open it.
    """
    rows, contexts = [], []
    for person, data in enumerate(records, 1):
        record, _ = Record.reopen(data, problem)
        context = {
            _printable(name): _printable(v) if isinstance(v, str) else v for name, v in record.settings.context.items()
        }
        for reply in History.of(record.events).all(Preferred):
            try:
                table = problem.scale.border.features(reply.asked.features(problem))
            except InputError:  # the choice may have depended on a criterion that is gone
                continue
            question = f"{person}-{reply.asked.id}"
            for at, (shown, features) in enumerate(zip(reply.asked.options, table, strict=True)):
                rows.append([person, question, shown.id, int(at == reply.choice), *np.round(features, 12).tolist()])
                contexts.append(context)
    known = list(dict.fromkeys(name for context in contexts for name in context))
    own = [f"_{name}" if name in problem.scale.names else name for name in OWN_COLUMNS]
    header = [*own, *problem.scale.names, *(CONTEXT_PREFIX + name for name in known)]
    body = [row + [context.get(name, "") for name in known] for row, context in zip(rows, contexts, strict=True)]
    return csv_text(header, body)


def _printable(text: str) -> str:
    """Replace unprintable characters. Context comes from customers, and one such character could spoil the table."""
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())
