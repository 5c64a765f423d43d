"""A criterion with an expression becomes a column, since the expression and what it reads may be private."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from regretopt.model.names import Names, fold
from regretopt.model.rules import syntax
from regretopt.model.terms import Linear
from regretopt.problem import Problem
from regretopt.utility.criteria import Criterion


@dataclass(frozen=True)
class ComputedCriterion(Criterion):
    """It keeps `value` only so that saved scales, and with them priors and interviews, still fit."""

    column: str = ""
    measure: str = ""
    """What the whole problem says that its values are in."""

    @property
    def sources(self) -> list[str]:
        return [self.column]

    @property
    def expression(self) -> str:
        return syntax.written_name(self.column)

    def quantity(self, names: Names) -> Linear:
        return names.number(self.column)

    def as_column(self) -> Criterion:
        return replace(Criterion(**_stated(self)), name=self.column, label=self.title, value=None)


class PublicProblem(Problem):
    @cached_property
    def criterion_units(self) -> dict[str, str]:
        """As the whole problem has them, so that both read each other's records."""
        return super().criterion_units | {
            c.name: c.measure for c in self.scale.criteria if isinstance(c, ComputedCriterion)
        }


def public_criteria(whole: Problem, names: Iterable[str]) -> tuple[Criterion, ...]:
    """A new column takes none of the `names`, or a stored rule or question would change its meaning."""
    taken = set(map(fold, names))

    def computed(criterion: Criterion) -> ComputedCriterion:
        column = criterion.name
        while fold(column) in taken:
            column += "_value"
        taken.add(fold(column))
        return ComputedCriterion(**_stated(criterion), column=column, measure=whole.criterion_units[criterion.name])

    return tuple(criterion if criterion.value is None else computed(criterion) for criterion in whole.scale.criteria)


def _stated(criterion: Criterion) -> dict[str, Any]:
    return {field.name: getattr(criterion, field.name) for field in fields(Criterion)}
