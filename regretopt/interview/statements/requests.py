"""Requests for the next question. They say nothing of the weights, and lapse once it is answered.

A critique leaves a requirement behind if the person then chooses an option that it asked for.
"""

from typing import ClassVar, Literal

from regretopt.interview.history import Event, History
from regretopt.interview.statements.requirements import Required
from regretopt.interview.statements.statement import Statement
from regretopt.model.terms import Constraint
from regretopt.problem import Problem


class Request(Event, Statement):
    option: str
    """The id of the option that the question must include."""

    def apply(self, history: History) -> None:
        history.request = self

    def rivals(self, problem: Problem) -> Constraint | None:
        """What the other options must satisfy."""
        return None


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
