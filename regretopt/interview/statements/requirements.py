"""Rules that every option on offer must satisfy."""

from typing import ClassVar, Literal

from regretopt.errors import InputError
from regretopt.interview.history import Event, History
from regretopt.interview.statements.statement import Restriction, Statement
from regretopt.model.names import fold
from regretopt.model.rules import syntax
from regretopt.model.rules.binding import read_rule
from regretopt.problem import Problem


def units_in(rule: str, column_units: dict[str, str]) -> dict[str, str]:
    """Of the columns that a rule names."""
    named = set(map(fold, syntax.names_in(rule)))
    return {name: unit for name, unit in column_units.items() if fold(name) in named}


class Required(Event, Statement):
    kind: ClassVar[str] = "requirement"
    restricts: ClassVar[bool] = True

    event: Literal["required"] = "required"
    rule: str
    units: dict[str, str] | None
    """What its bare numbers mean. None where a record of version 1 left that unsaid."""

    @classmethod
    def of(cls, rule: str, problem: Problem) -> "Required":
        """A new rule is read strictly: a level that no option has is a typing slip."""
        stated = problem.instance.stated_units
        read_rule(rule, problem.instance.options, gaps_fail=True, units=stated)
        return cls(rule=rule, units=units_in(rule, problem.column_units | stated))

    @property
    def subject(self) -> str:
        return self.rule

    def apply(self, history: History) -> None:
        history.add(self)

    def restriction(self, problem: Problem) -> Restriction:
        names = problem.instance.options
        return Restriction((read_rule(self.rule, names, levels_must_exist=False, gaps_fail=True, units=self.units),))


class Lifted(Event):
    event: Literal["lifted"] = "lifted"
    rule: str

    def apply(self, history: History) -> None:
        if history.statements.pop((Required.kind, self.rule), None) is None:
            raise InputError(f"{self.rule!r} is not a requirement")
