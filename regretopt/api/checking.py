"""A summary of a problem for its author."""

from dataclasses import asdict, dataclass
from typing import Any

from regretopt.deadline import Deadline
from regretopt.problem.model import tidy
from regretopt.space.problem import Problem


@dataclass(frozen=True)
class CriterionSummary:
    name: str
    label: str
    prefer: str
    unit: str | None
    money: bool
    range: tuple[float, float] | None
    levels: tuple[Any, ...] | None


@dataclass(frozen=True)
class Report:
    name: str
    count: int | None
    """The exact number of feasible options, or None if it could not be had in time."""
    criteria: list[CriterionSummary]
    parameters: list[str]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def summarise_criteria(problem: Problem) -> list[CriterionSummary]:
    summaries = []
    for criterion, axis in zip(problem.scale.criteria, problem.scale.axes, strict=True):
        levels = criterion.order or axis.levels
        ends = None if levels else (tidy(axis.low), tidy(axis.high))
        unit = problem.unit_of(criterion)
        summaries.append(
            CriterionSummary(criterion.name, criterion.title, criterion.prefer, unit, criterion.money, ends, levels)
        )
    return summaries


def check(problem: Problem, time_limit: float | None = 60) -> Report:
    count = problem.space.count(Deadline(time_limit))
    return Report(problem.name, count, summarise_criteria(problem), problem.parameters, problem.notes)
