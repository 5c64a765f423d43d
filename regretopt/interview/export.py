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
RANK_COLUMN = "answer.rank"
"""An option's place in a ranking, or the last place for the worst. It is blank where the answer gave it no place."""


def choices_csv(records: Iterable[Any], problem: Problem) -> str:
    """Return CSV text with a row for each option of each question that was answered with a choice or a ranking.

    Features are on the problem's current scale. People are numbered, since an interview's id would let the reader
    open it. The column of ranks is there only if some answer says more than which option is best.
    """
    rows, ranks, contexts = [], [], []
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
            places = {at: place for place, at in enumerate(reply.order.top, 1)}
            places |= {} if reply.worst is None else {reply.worst: len(table)}
            for at, (shown, features) in enumerate(zip(reply.asked.options, table, strict=True)):
                rows.append([person, question, shown.id, int(at == reply.choice), *np.round(features, 12).tolist()])
                ranks.append(places.get(at, ""))
                contexts.append(context)
    known = list(dict.fromkeys(name for context in contexts for name in context))
    own = [f"_{name}" if name in problem.scale.names else name for name in OWN_COLUMNS]
    header = [*own, *problem.scale.names]
    if set(ranks) - {1, ""}:
        header, rows = [*header, RANK_COLUMN], [[*row, rank] for row, rank in zip(rows, ranks, strict=True)]
    header += [CONTEXT_PREFIX + name for name in known]
    body = [row + [context.get(name, "") for name in known] for row, context in zip(rows, contexts, strict=True)]
    return csv_text(header, body)


def _printable(text: str) -> str:
    """Replace unprintable characters. Context comes from customers, and one such character could spoil the table."""
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())
