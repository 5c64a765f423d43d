"""An interview as it is saved: its settings, its scale and its events."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Literal

from regretopt.interview.log import AnyEvent
from regretopt.interview.questions import Asked
from regretopt.interview.settings import InterviewSettings
from regretopt.interview.statements.requirements import Required, units_in
from regretopt.interview.upgrades import UPGRADES
from regretopt.io.records.former_units import former_unit
from regretopt.io.records.saved_scale import SavedScale, Stored
from regretopt.io.records.versions import read_record
from regretopt.problem import Problem


class Record(Stored):
    format: Literal["regretopt interview"] = "regretopt interview"
    version: int = 2
    problem: str
    settings: InterviewSettings
    scale: SavedScale
    events: list[AnyEvent]
    recommended: str | None = None
    """The id of the latest recommendation, where finding it again would take a solver."""

    @classmethod
    def reopen(cls, data: object, problem: Problem) -> tuple[Record, Problem]:
        """The record with every unit settled, and the options of today on its scale."""
        record = read_record(data, cls, UPGRADES)._with_units(problem)
        shown = [values for e in record.events if isinstance(e, Asked) for values in e.raw_values(problem)]
        return record, record.scale.carried_over(problem, shown)

    def _with_units(self, problem: Problem) -> Record:
        """Version 1 stored no units. The numbers that it did store show which they were."""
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
