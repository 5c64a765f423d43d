"""Saves and loads interviews, and upgrades the records that earlier releases wrote."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import TypeAdapter

from regretopt.bayes.priors import Default
from regretopt.errors import InputError
from regretopt.interview.log.events import AnyEvent
from regretopt.interview.log.history import History, SetAside
from regretopt.interview.log.questions import Asked
from regretopt.interview.log.requirements import Required, units_in
from regretopt.interview.questions.stopping import Stop, StopRule, stop_names, stop_rules_of
from regretopt.interview.questions.strategies import Strategy, StrategyName, strategy_name, strategy_of
from regretopt.interview.settings import CUSTOM, InterviewSettings
from regretopt.interview.state import InterviewState
from regretopt.io.records import SavedScale, Stored, former_unit, read_record
from regretopt.model.names import fold, label
from regretopt.problem import Problem
from regretopt.tolerances import SAME_NUMBER, SAME_RESTORED_NUMBER

Json = dict[str, Any]
_EVENTS = TypeAdapter(list[AnyEvent])


class Record(Stored):
    """A saved interview: its settings, the scale of its criteria, and its log."""

    format: Literal["regretopt interview"] = "regretopt interview"
    version: int = 3
    problem: str
    settings: InterviewSettings
    scale: SavedScale
    events: list[AnyEvent]
    recommended: str | None = None
    """The id of the latest recommendation, saved only if it would take a solver to find it again."""

    @classmethod
    def reopen(cls, data: object, problem: Problem) -> tuple[Record, Problem]:
        """Read a record of any version, and return it with the problem put on the scale that was saved."""
        record = read_record(data, cls, UPGRADES)._with_units(problem)
        shown = [values for e in record.events if isinstance(e, Asked) for values in e.raw_values(problem)]
        return record, record.scale.carried_over(problem, shown)

    def _with_units(self, problem: Problem) -> Record:
        """Fill in the units that version 1 did not store, by matching its numbers against today's options."""
        if all(axis.unit is not None for axis in self.scale.criteria.values()):
            return self
        seen: defaultdict[str, list[Any]] = defaultdict(list)
        for asked in (event for event in self.events if isinstance(event, Asked) and event.column_units is None):
            for name, value in (item for shown in asked.options for item in shown.attributes.items()):
                seen[name].append(value)
        scale = self.scale.with_units(problem, seen)
        criteria = {name: axis.unit or "" for name, axis in scale.criteria.items()}
        columns = {
            name: criteria.get(name) or former_unit(problem.instance.options, name, seen[name])
            for name in problem.column_units
        }

        def settled(event: AnyEvent) -> AnyEvent:
            if isinstance(event, Asked) and event.column_units is None:
                return event.model_copy(update={"column_units": columns, "criterion_units": criteria})
            if isinstance(event, Required) and event.units is None:
                return event.model_copy(update={"units": units_in(event.rule, columns)})
            return event

        return self.model_copy(update={"scale": scale, "events": list(map(settled, self.events))})


@dataclass(frozen=True)
class Opened:
    """Everything that an `Interview` starts or resumes from."""

    problem: Problem
    settings: InterviewSettings
    events: list[AnyEvent]
    state: InterviewState
    strategy: Strategy | None
    stop: list[StopRule] | None
    """This and `strategy` are None where the interview was saved with the user's own object."""
    set_aside: Sequence[SetAside] = ()
    """Holds the prior, if it no longer fits the options."""


def record_of(problem: Problem, settings: InterviewSettings, events: list[AnyEvent], recommended: str | None) -> Json:
    """Return an interview as data that JSON can hold."""
    scale = SavedScale.of(problem)
    record = Record(problem=problem.name, settings=settings, scale=scale, events=events, recommended=recommended)
    return record.model_dump(mode="json")


def open_record(data: object, problem: Problem, strategy: StrategyName | Strategy | None, stop: Stop | None) -> Opened:
    """Replay a saved interview on today's problem. A strategy or stop rules that are given replace the saved ones."""
    record, problem = Record.reopen(data, problem)
    settings, chooser, rules = record.settings, None, None
    if strategy is not None or settings.strategy != CUSTOM:
        chooser = strategy_of(settings.strategy if strategy is None else strategy)
        settings = settings.model_copy(update={"strategy": strategy_name(chooser)})
    if stop is not None or CUSTOM not in settings.stop:
        rules = stop_rules_of(settings.stop if stop is None else stop)
        settings = settings.model_copy(update={"stop": stop_names(rules)})
    if problem.orders is None:
        problem.require_criteria()
    history, set_aside = History.of(record.events), []
    try:
        state = InterviewState(problem, settings, history, recommended=record.recommended)
    except InputError as error:
        # Statements that no longer fit the options are set aside without an error, so the prior is the cause.
        without_prior = settings.model_copy(update={"prior": Default()})
        state = InterviewState(problem, without_prior, history, recommended=record.recommended)
        set_aside.append(SetAside.of(("prior", ""), "The prior", error))
    return Opened(problem, settings, list(record.events), state, chooser, rules, set_aside)


def read_events(events: Iterable[Any]) -> list[AnyEvent]:
    """Validate stored events. They carry no version, so they may have been written as version 2."""
    return _EVENTS.validate_python(list(map(event_from_version_2, events)))


# Upgrades work on plain data, and the database's migrations call them. Once released, they must not change.


def from_version_1(record: Json) -> Json:
    """Upgrade a record to version 2, which logs each option's raw values in place of its scaled features."""
    scale = _Version1Scale(record["scale"])

    def upgraded(event: Json) -> Json:
        if event["event"] == "asked":
            options = [{"id": o["id"], "attributes": o["attributes"], "values": scale.raw(o)} for o in event["options"]]
            return event | {"options": options, "column_units": None, "criterion_units": None}
        return event | {"units": None} if event["event"] == "required" else event

    return record | {"version": 2, "events": list(map(upgraded, record["events"]))}


def from_version_2(record: Json) -> Json:
    """Upgrade a record to version 3, in which one event takes statements back."""
    return record | {"version": 3, "events": list(map(event_from_version_2, record["events"]))}


def event_from_version_2(event: Json) -> Json:
    """Rewrite any of the five events that took statements back in versions 1 and 2. Others are returned as they are."""
    add: list[Json]
    match event:
        case {"event": "withdrawn", "question": question}:
            remove, add = [("answer", question)], []
        case {"event": "lifted", "rule": rule}:
            remove, add = [("requirement", rule)], []
        case {"event": "retracted", "kind": kind, "about": about}:
            remove, add = [(kind, about)], []
        case {"event": "replaced", "rules": rules, "by": by}:
            remove, add = [("requirement", rule) for rule in rules], [by]
        case {"event": "exchanged", "retracted": retracted, "required": add}:
            remove = [(each["kind"], each["about"]) for each in retracted]
        case _:
            return event
    keys = [{"kind": kind, "about": about} for kind, about in remove]
    return {"event": "revised", "remove": keys, "add": add, "reopen": event["event"] == "withdrawn"}


UPGRADES: dict[int, Callable[[Json], Json]] = {1: from_version_1, 2: from_version_2}


class _Version1Scale:
    """The scale in a record of version 1, which turns its features back into raw values."""

    def __init__(self, saved: Json) -> None:
        self._axes, self._relative = saved["criteria"], saved["relative"]
        self._unit = max(self._weight(axis) * (axis["high"] - axis["low"]) for axis in self._axes.values()) or 1.0

    def _weight(self, axis: Json) -> float:
        return float(max(map(abs, axis["meaning"].get("weight", [0])))) or 1.0

    def raw(self, shown: Json) -> dict[str, float | str]:
        attributes = {fold(name): value for name, value in shown["attributes"].items()}
        values: dict[str, float | str] = {}
        for name, axis in self._axes.items():
            stated = None if "value" in axis["meaning"] else attributes.get(fold(name))
            if axis["levels"] is not None:
                taken = (level for level in axis["levels"] if shown["features"].get(f"{name}[{level}]"))
                values[name] = next(taken, label(stated or ""))
            elif order := axis["meaning"].get("order"):
                place = round(self._number(name, axis, shown["features"]) * (len(order) - 1))
                values[name] = label(order[place] if stated is None else stated)
            else:
                number = self._number(name, axis, shown["features"])
                is_exact = isinstance(stated, int | float) and (
                    axis["low"] == axis["high"]
                    or math.isclose(stated, number, rel_tol=SAME_RESTORED_NUMBER, abs_tol=SAME_NUMBER)
                )
                values[name] = float(stated or 0) if is_exact else number
        return values

    def _number(self, name: str, axis: Json, features: dict[str, float]) -> float:
        low, high = axis["low"], axis["high"]
        knots = [low, *(knot for knot in axis["meaning"].get("breaks", ()) if low < knot < high), high]
        size = 1.0 if self._relative else (high - low) * self._weight(axis) / self._unit
        from_worst = sum(
            features.get(name if len(knots) == 2 else f"{name}[{label(a)}..{label(b)}]", 0.0) / (size or 1.0) * (b - a)
            for a, b in itertools.pairwise(knots)
        )
        return float(high - from_worst if axis["meaning"]["prefer"] == "low" else low + from_worst)
