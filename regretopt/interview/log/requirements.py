"""Requirements on the options, and requests for the next question, as events of the log."""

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
    """Return the units of the columns that a rule names."""
    named = set(map(fold, syntax.names_in(rule)))
    return {name: unit for name, unit in column_units.items() if fold(name) in named}


class Required(Action, Statement):
    """A rule that every option offered must satisfy."""

    kind: ClassVar[str] = "requirement"
    restricts: ClassVar[bool] = True

    event: Literal["required"] = "required"
    rule: str
    units: dict[str, str] | None
    """The units of its bare numbers, by column. None in a record of version 1, which stored no units."""

    @classmethod
    def of(cls, rule: str, problem: Problem) -> "Required":
        """Check a new rule and build its event. A level that no option has is rejected as a typing mistake."""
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
    """A request that the next question includes this option."""

    kind: ClassVar[str] = "option to consider"

    event: Literal["considered"] = "considered"

    @property
    def subject(self) -> str:
        return self.option


class Critiqued(Request):
    """A request for an option like this one, but with more or less of something.

    If the person then chooses such an option, the critique becomes a requirement.
    """

    kind: ClassVar[str] = "critique"

    event: Literal["critiqued"] = "critiqued"
    name: str
    direction: Literal["more", "less"]
    rule: str
    """The rule for a noticeable change from this option, or for a smaller one if no option differs so much."""
    units: dict[str, str]
    limit: str | None = None
    """The rule for the least change that counts. None if that is `rule`."""

    @property
    def subject(self) -> str:
        return f"{self.direction} {self.name}"

    @property
    def requirement(self) -> Required:
        return Required(rule=self.limit or self.rule, units=self.units)

    def least_change(self, problem: Problem) -> Constraint:
        return self.requirement.restriction(problem).requirements[0]

    def rivals(self, problem: Problem) -> Constraint:
        return Required(rule=self.rule, units=self.units).restriction(problem).requirements[0]


def superseded(rule: str, requirements: Iterable[str]) -> tuple[str, ...]:
    """Return the requirements that a rule replaces: those that bound the same thing in the same direction."""
    bound = bound_key(rule)
    return tuple(other for other in requirements if bound and other != rule and bound_key(other) == bound)
