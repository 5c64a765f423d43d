"""One pass over the stored interviews. Every log is counted, and a random sample is replayed."""

import json
import random
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from regretopt.deadline import Deadline
from regretopt.errors import RegretoptError
from regretopt.interview.interview import Interview
from regretopt.interview.log.answers import Preferred, Reply, Tied
from regretopt.interview.log.history import History
from regretopt.interview.log.preferences import Favoured
from regretopt.interview.log.requirements import Required
from regretopt.interview.storage import Record
from regretopt.io.records import rescaling
from regretopt.model.options import Option
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.report.needs import Need, needs_of
from regretopt.service.report.population import Customer
from regretopt.service.storage.database import Json, Storage

FEWEST_CHOICES = 3
"""With fewer, the weights and the recommendation are mostly the prior's."""
DAMAGE = (RegretoptError, ValueError, LookupError, TypeError, AttributeError)
"""What reading a record that is not one may raise."""


@dataclass
class Tally:
    opened: int = 0
    skipped: int = 0
    finished: int = 0
    left_after: Counter[int] = field(default_factory=Counter)
    """Of those with a question still open, by their number of answers."""
    favourites: defaultdict[str, list[float | str | None]] = field(default_factory=lambda: defaultdict(list))
    """By criterion, in today's unit. None where it does not matter."""
    unmet: list[list[list[Need]]] = field(default_factory=list)
    """For each interview that had any, its refusals."""
    never_began: int = 0
    """How many of those were refused at the start."""
    telling: int = 0
    """How many have enough choices to replay."""
    customers: list[Customer] = field(default_factory=list)
    """The choices of each that was replayed."""
    recommended: list[Option] = field(default_factory=list)

    @property
    def replayed(self) -> int:
        return len(self.recommended)


def tally_of(storage: Storage, name: str, front: PublicProblemView, sample: int, seconds: float) -> Tally:
    tally, ids, unmet = Tally(), list(storage.interviews(name)), storage.unmet(name)
    random.Random(0).shuffle(ids)
    deadline = Deadline(seconds)
    for key in ids:
        try:
            if found := storage.read(key):
                record = front.record(found[1])
                _count(tally, front, record, unmet.get(key, []), tally.replayed < sample and not deadline.expired)
        except DAMAGE:
            tally.skipped += 1
    for body in storage.refused_starts(name):
        with suppress(*DAMAGE):
            tally.unmet.append([_needs_in(front, body)])
            tally.never_began += 1
    return tally


def _needs_in(front: PublicProblemView, body: str) -> list[Need]:
    return needs_of(front, [Required(**front.event(each)) for each in json.loads(body)])


def _count(tally: Tally, front: PublicProblemView, record: Json, refusals: list[str], replay: bool) -> None:
    """If it raises, nothing was counted."""
    history = History.of(Record.reopen(record, front.problem)[0].events)
    unmet = [_needs_in(front, body) for body in refusals]
    is_telling = len(history.all(Preferred)) + len(history.all(Tied)) >= FEWEST_CHOICES
    if is_telling and replay and (interview := Interview.from_dict(record, front.problem)).stop_reason != "no_options":
        best, customer = interview.recommend().option, Customer.of(interview._state, front.problem.scale)
        tally.recommended.append(Option(best.id, front.option(best).attributes))  # the owner goes by the file's ids
        tally.customers.append(customer)
    tally.opened += 1
    tally.telling += is_telling
    # The service stores the next question with every step, so an interview without one has reached its end.
    if history.pending:
        tally.left_after[len(history.all(Reply))] += 1
    else:
        tally.finished += 1
    if unmet:
        tally.unmet.append(unmet)
    for said in history.all(Favoured):
        unit = front.problem.criterion_units.get(said.criterion)
        if unit is not None and (factor := rescaling(said.unit, unit)) is not None:
            value = said.value
            tally.favourites[said.criterion].append(value * factor if isinstance(value, float) else value)
