"""Reads the stored interviews in one pass. Every log is counted, and a random sample is replayed."""

import json
import math
import random
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from regretopt.deadline import Deadline
from regretopt.errors import InputError, RegretoptError
from regretopt.explain.comparison import shown_unit
from regretopt.explain.labels import format_rounded, format_value, value_label
from regretopt.explain.messages import OPERATOR_WORDS
from regretopt.interview.interview import Interview
from regretopt.interview.log.answers import Preferred, Reply, Tied
from regretopt.interview.log.history import History
from regretopt.interview.log.preferences import Favoured
from regretopt.interview.log.requirements import Required
from regretopt.interview.storage import Record
from regretopt.io.records import rescaling
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold, label, level_indices, resolve
from regretopt.model.options import Option
from regretopt.model.rules.condition import Condition, conditions_in
from regretopt.model.terms import Value
from regretopt.model.units import conversion
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.report.estimator import Customer
from regretopt.service.storage.database import Json, Storage

FEWEST_CHOICES = 3
"""With fewer choices, a customer's weights and recommendation come mostly from the prior."""
DAMAGED_RECORD_ERRORS = (RegretoptError, ValueError, LookupError, TypeError, AttributeError)


class Need(NamedTuple):
    """One condition of an unmet requirement, in the shop's own labels."""

    words: str
    """Such as "Price at most" or "Style is in-ear". They are shown only for a group that shares them exactly."""
    unit: str = ""
    amount: float | None = None
    """The number, if the condition is a bound."""
    span: float = 0.0
    """The range of that number among the options, if it is known."""

    def at(self, amount: float) -> str:
        """Words the bound at this amount, rounded away from the options so that none seems to meet it."""
        way = math.floor if self.words.endswith((OPERATOR_WORDS["<="], OPERATOR_WORDS["<"])) else math.ceil
        return f"{self.words} {format_rounded(amount, self.unit, self.span, way)}"


@dataclass
class Tally:
    """The counts and samples from one problem's stored interviews."""

    opened: int = 0
    skipped: int = 0
    finished: int = 0
    left_after: Counter[int] = field(default_factory=Counter)
    """The interviews with a question still open, counted by their number of answers."""
    favourites: defaultdict[str, list[float | str | None]] = field(default_factory=lambda: defaultdict(list))
    """The stated favourites by criterion, in today's unit. None means that the criterion does not matter."""
    unmet: list[list[list[Need]]] = field(default_factory=list)
    """For each interview that had requirements rejected, the conditions of each rejection."""
    never_began: int = 0
    """How many of those were rejected at the start, so that no interview was stored."""
    informative: int = 0
    """How many have enough choices to replay."""
    customers: list[Customer] = field(default_factory=list)
    """The choices in each interview that was replayed."""
    recommended: list[Option] = field(default_factory=list)

    @property
    def replayed(self) -> int:
        return len(self.recommended)


def tally_of(storage: Storage, name: str, public: PublicProblemView, sample: int, seconds: float) -> Tally:
    """Counts a problem's interviews, and replays up to `sample` of them within so many `seconds`."""
    tally, ids, unmet = Tally(), list(storage.interviews(name)), storage.unmet(name)
    random.Random(0).shuffle(ids)
    deadline = Deadline(seconds)
    for key in ids:
        try:
            if found := storage.read(key):
                record = public.record(found[1])
                _count(tally, public, record, unmet.get(key, []), tally.replayed < sample and not deadline.expired)
        except DAMAGED_RECORD_ERRORS:
            tally.skipped += 1
    for body in storage.refused_starts(name):
        with suppress(*DAMAGED_RECORD_ERRORS):
            tally.unmet.append([_needs_in(public, body)])
            tally.never_began += 1
    return tally


def _needs_in(public: PublicProblemView, body: str) -> list[Need]:
    return needs_of(public, [Required(**public.event(each)) for each in json.loads(body)])


def _count(tally: Tally, public: PublicProblemView, record: Json, refusals: list[str], replay: bool) -> None:
    """Adds one interview to the tally. If this raises, nothing was added."""
    history = History.of(Record.reopen(record, public.problem)[0].events)
    unmet = [_needs_in(public, body) for body in refusals]
    is_informative = len(history.all(Preferred)) + len(history.all(Tied)) >= FEWEST_CHOICES
    if (
        is_informative
        and replay
        and (interview := Interview.from_dict(record, public.problem)).stop_reason != "no_options"
    ):
        best, customer = interview.recommend().option, Customer.of(interview._state, public.problem.scale)
        tally.recommended.append(Option(best.id, public.option(best).attributes))  # the owner goes by the file's ids
        tally.customers.append(customer)
    tally.opened += 1
    tally.informative += is_informative
    # The service stores the next question with every step, so an interview without one has reached its end.
    if history.pending:
        tally.left_after[len(history.all(Reply))] += 1
    else:
        tally.finished += 1
    if unmet:
        tally.unmet.append(unmet)
    for said in history.all(Favoured):
        unit = public.problem.criterion_units.get(said.criterion)
        if unit is not None and (factor := rescaling(said.unit, unit)) is not None:
            value = said.value
            tally.favourites[said.criterion].append(value * factor if isinstance(value, float) else value)


def needs_of(public: PublicProblemView, requirements: list[Required]) -> list[Need]:
    """Returns the requirements' conditions in a fixed order, or none if any is not a condition on a public name."""
    try:
        found = {_need(public, part, each.units or {}) for each in requirements for part in conditions_in(each.rule)}
    except InputError:
        return []
    return sorted(found, key=lambda need: (need.words, need.amount or 0))


def _need(public: PublicProblemView, condition: Condition | None, units: Mapping[str, str]) -> Need:
    """Words a condition. `units` are those that its name had when the rule was stated."""
    if condition is None:
        raise InputError("not a plain condition")
    name, value = resolve("name", condition.name, public.names), condition.value
    options = public.problem.instance.options
    if isinstance(value, bool):
        return Need(f"{'with' if value else 'without'} {public.label(name)}")
    words = f"{public.label(name)} {OPERATOR_WORDS[condition.operator]}"
    if isinstance(value, str):
        variable = options.choice(name)
        known = [level_label(public, name, variable.values[at]) for at in sorted(level_indices(variable, value))]
        return Need(f"{words} {known[0] if known else f'“{fold(value)}”'}")
    then, today = condition.unit or units.get(name), shown_unit(public.displayed, name) or options.unit_of(name)
    if (factor := conversion(then, today) if then and today else 1.0) is None:
        raise InputError("not in a known unit")
    if condition.operator in ("==", "!="):
        return Need(f"{words} {format_value(value * factor, today, digits=12)}")
    return Need(words, today, value * factor, _span(public, name))


def _span(public: PublicProblemView, name: str) -> float:
    """Returns the range of a number among the options, or 0 if it is not known."""
    options, scale = public.problem.instance.options, public.displayed.scale
    if isinstance(options, Catalog) and options.is_numeric(name):
        numbers = options.column(name).numbers()
        return float(np.ptp(known)) if len(known := numbers[~np.isnan(numbers)]) else 0.0
    return next((a.high - a.low for c, a in zip(scale.criteria, scale.axes, strict=True) if c.name == name), 0.0)


def level_label(public: PublicProblemView, name: str, level: Value) -> str:
    """Returns the label of an attribute's value, or else the value as text."""
    return value_label(public.problem.instance.display, name, level) or label(level)
