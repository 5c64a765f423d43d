"""Requirements, retractions and requests for the next question, as events of the log.

Requests for the next question. They say nothing of the weights, and lapse once it is answered.

A critique leaves a requirement behind if the person then chooses an option that it asked for.
"""

from collections.abc import Iterable
from typing import ClassVar, Literal

from regretopt.interview.log.history import Action, History, Request, Restriction, Statement
from regretopt.model.names import fold
from regretopt.model.rules import syntax
from regretopt.model.rules.binding import read_rule
from regretopt.model.rules.condition import bound_key
from regretopt.model.terms import Constraint
from regretopt.problem import Problem


def units_in(rule: str, column_units: dict[str, str]) -> dict[str, str]:
    """Of the columns that a rule names."""
    named = set(map(fold, syntax.names_in(rule)))
    return {name: unit for name, unit in column_units.items() if fold(name) in named}


class Required(Action, Statement):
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


class Considered(Request):
    kind: ClassVar[str] = "option to consider"

    event: Literal["considered"] = "considered"

    @property
    def subject(self) -> str:
        return self.option


class Critiqued(Request):
    """Like this option, but with more or less of something."""

    kind: ClassVar[str] = "critique"

    event: Literal["critiqued"] = "critiqued"
    name: str
    direction: Literal["more", "less"]
    rule: str
    """What the other options of the question satisfy: if possible, a noticeable step from this one."""
    units: dict[str, str]
    limit: str | None = None
    """The rule for having more, or less, than this option by the least step that counts. None where that is `rule`."""

    @property
    def subject(self) -> str:
        return f"{self.direction} {self.name}"

    @property
    def requirement(self) -> Required:
        return Required(rule=self.limit or self.rule, units=self.units)

    def rivals(self, problem: Problem) -> Constraint:
        return Required(rule=self.rule, units=self.units).restriction(problem).requirements[0]


def superseded(rule: str, requirements: Iterable[str]) -> tuple[str, ...]:
    """The others that bound the same thing in the same direction, or like it fix its value."""
    bound = bound_key(rule)
    return tuple(other for other in requirements if bound and other != rule and bound_key(other) == bound)
