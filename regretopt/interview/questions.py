"""Questions, as people get them and as the log keeps them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, StrictInt

from regretopt.arrays import Floats
from regretopt.display import Displayed, Row
from regretopt.errors import InputError, listing
from regretopt.interview.history import Event, History
from regretopt.interview.identity import distinguishing_columns
from regretopt.io.records.saved_scale import Stored, rescaling
from regretopt.model.names import fold
from regretopt.model.options import Option, rows_of
from regretopt.model.units import conversion
from regretopt.problem import Problem
from regretopt.spaces.scored import ScoredSpace
from regretopt.tolerances import SAME_NUMBER
from regretopt.utility.wishes import NiceToHave

Choice = StrictInt | Literal["tie", "none", "skip"]
Purpose = Literal["requested", "again", "unlike"]
RawValues = dict[str, float | str]


@dataclass(frozen=True, repr=False)
class Question(Displayed):
    """Which of these do you prefer? It hashes, and its frame has a row for each option."""

    id: str
    """Unique within its interview."""
    options: tuple[Option, ...]
    """In the order in which to show them."""
    purpose: Purpose | None = None
    """`requested` by a critique or `consider`; asked `again` since the answer seemed a slip; or with an option `unlike`
    any so far."""

    def _rows(self) -> list[Row]:
        return rows_of(self.options)


@dataclass(frozen=True, repr=False)
class Answer(Displayed):
    """What a person said to a question."""

    question: Question
    """As it was shown."""
    choice: Choice
    """The index chosen, "tie", "none" or "skip"."""
    max_regret_before: float
    """Of the recommendation when the question was asked."""


class Shown(Stored):
    """An option as it was when shown. An answer keeps its meaning whatever happens to the catalog."""

    id: str
    attributes: dict[str, Any]
    values: RawValues
    """Each criterion's number or level."""
    key: tuple[str, ...] | None = None
    """Where the id is only a row's number, the columns that told this row from the others."""
    wishes: dict[str, bool] = {}
    """Whether it met each of those made so far."""

    @classmethod
    def of(cls, problem: Problem, option: Option) -> Shown:
        key = distinguishing_columns(problem.instance, option.id)
        values, personal = problem.raw_values(option.id), [c.name for c in problem.scale.criteria if c.is_personal]
        wishes = {name: bool(values.pop(name)) for name in personal}
        return cls(id=option.id, attributes=option.attributes, values=values, key=key, wishes=wishes)


class Asked(Event):
    event: Literal["asked"] = "asked"
    id: str
    options: Annotated[tuple[Shown, ...], Field(min_length=2)]
    column_units: dict[str, str] | None
    """Of the options' attributes. None where a record of version 1 left them unsaid."""
    criterion_units: dict[str, str] | None
    """Of the options' values."""
    max_regret: float
    """Of the recommendation at the time."""
    recommended: str | None = None
    """Its id, where finding it again would take a solver, or the question sets it against a surprise."""
    purpose: Purpose | None = None

    is_step = False

    def apply(self, history: History) -> None:
        history.questions[self.id] = history.pending = self
        if self.purpose == "requested" and history.request is not None:
            history.requests[self.id] = history.request

    def question(self, problem: Problem) -> Question:
        """With its numbers in the units that the columns have today."""
        then = self.column_units or {}
        factors = {name: conversion(unit, problem.column_units.get(name, unit)) for name, unit in then.items()}

        def today(name: str, value: Any) -> Any:
            factor = factors.get(name) or 1.0
            return float(f"{value * factor:.14g}") if factor != 1 and isinstance(value, int | float) else value

        options = (Option(o.id, {name: today(name, v) for name, v in o.attributes.items()}) for o in self.options)
        return Question(self.id, tuple(options), self.purpose)

    def lapsed(self, problem: Problem) -> list[str]:
        """The criteria of then that are gone, or measure something else now."""
        units = {fold(name): unit for name, unit in problem.criterion_units.items()}
        return [
            name
            for name in self.options[0].values
            if fold(name) not in units or rescaling(self._unit_then(name), units[fold(name)]) is None
        ]

    def _unit_then(self, criterion: str) -> str:
        return (self.criterion_units or {}).get(criterion, "")

    def raw_values(self, problem: Problem) -> list[RawValues]:
        """In today's units. A criterion added since is read from the attributes, or else made no difference."""
        lapsed, options = self.lapsed(problem), self.question(problem).options
        logged = {fold(name): name for name in self.options[0].values if name not in lapsed}
        columns = {fold(name): name for name in options[0].attributes}
        found: list[RawValues] = [{} for _ in options]
        for criterion in problem.scale.criteria:
            values: Sequence[Any] = ()
            if isinstance(criterion, NiceToHave):
                values = dict(criterion.earlier).get(self.id) or [o.wishes.get(criterion.name) for o in self.options]
            elif name := logged.get(fold(criterion.name)):
                factor = rescaling(self._unit_then(name), problem.criterion_units[criterion.name]) or 1.0
                values = [_times(shown.values.get(name), factor) for shown in self.options]
            elif criterion.value is None and (name := columns.get(fold(criterion.name))):
                values = [option.attributes.get(name) for option in options]
            for own, value in zip(found, values, strict=False):
                own[criterion.name] = value
        return found

    def is_current(self, problem: Problem, on_offer: ScoredSpace) -> bool:
        """Whether each of its options is still on offer, and as it was shown."""
        for option, then in zip(self.question(problem).options, self.raw_values(problem), strict=True):
            point = on_offer.find(option.id)
            if point is None or not on_offer.option(point).attributes.items() <= option.attributes.items():
                return False
            if not all(_is_same(then.get(name), now) for name, now in problem.raw_values(option.id).items()):
                return False
        return True

    def alongside(self, others: Sequence[Shown]) -> Asked:
        """Other options of the same moment, in the same units."""
        return self.model_copy(update={"id": "", "options": tuple(others)})

    def features(self, problem: Problem) -> Floats:
        """(k, d) on the problem's scale. Raises InputError if the choice may have turned on something that is gone."""
        lapsed = [name for name in self.lapsed(problem) if len({o.values.get(name) for o in self.options}) > 1]
        if lapsed:
            raise InputError(f"its options differed in {listing(lapsed)}, which is no longer compared")
        return np.array([problem.scale.features_of(values) for values in self.raw_values(problem)])


def _times(value: float | str | None, factor: float) -> float | str | None:
    return value * factor if isinstance(value, float) else value


def _is_same(then: float | str | None, now: float | str) -> bool:
    if isinstance(then, float) and isinstance(now, float):
        return math.isclose(then, now, rel_tol=SAME_NUMBER)
    return then == now
