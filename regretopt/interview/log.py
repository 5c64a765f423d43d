"""Every kind of event that a log can hold."""

from typing import Annotated, Literal

from pydantic import Field

from regretopt.interview.history import Event, History, Undone
from regretopt.interview.questions import Asked
from regretopt.interview.statements.answers import Answered, Reply, Withdrawn
from regretopt.interview.statements.assumptions import Assumed
from regretopt.interview.statements.requests import Considered, Critiqued
from regretopt.interview.statements.requirements import Lifted, Required
from regretopt.interview.statements.retractions import Retracted
from regretopt.interview.statements.wishes import Favoured, Satisfied, Wished


class Continued(Event):
    """From here on, the interview runs until it proves this tolerance."""

    event: Literal["continued"] = "continued"
    tolerance: Annotated[float, Field(ge=0)]

    def apply(self, history: History) -> None:
        history.tolerance, history.answers_before_going_on = self.tolerance, len(history.all(Reply))


class Unlimited(Event):
    """The person has no budget, so it is not asked for again."""

    event: Literal["unlimited"] = "unlimited"
    criterion: str

    def apply(self, history: History) -> None:
        history.unlimited.add(self.criterion)


AnyEvent = Annotated[
    Asked
    | Answered
    | Withdrawn
    | Required
    | Lifted
    | Assumed
    | Wished
    | Favoured
    | Satisfied
    | Critiqued
    | Considered
    | Retracted
    | Continued
    | Unlimited
    | Undone,
    Field(discriminator="event"),
]
