"""Every kind of event that a log can hold."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field

from regretopt.interview.log.answers import Answered, Reply, Withdrawn
from regretopt.interview.log.history import Event, History, Said, Statement, Undone, standing
from regretopt.interview.log.preferences import Assumed, Favoured, SatiationLevel, Wished
from regretopt.interview.log.questions import Asked
from regretopt.interview.log.requirements import Considered, Critiqued, Lifted, Required, Retracted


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


class Replaced(Event):
    """In one step, requirements give way to another, or to there being no budget."""

    event: Literal["replaced"] = "replaced"
    rules: tuple[str, ...]
    by: Annotated[Required | Unlimited, Field(discriminator="event")]

    def apply(self, history: History) -> None:
        for rule in self.rules:
            Lifted(rule=rule).apply(history)
        self.by.apply(history)


class Exchanged(Event):
    """In one step, any statements are taken back and requirements are added."""

    event: Literal["exchanged"] = "exchanged"
    retracted: tuple[Retracted, ...]
    required: tuple[Required, ...]

    def apply(self, history: History) -> None:
        for event in (*self.retracted, *self.required):
            event.apply(history)


AnyEvent = Annotated[
    Asked
    | Answered
    | Withdrawn
    | Required
    | Lifted
    | Assumed
    | Wished
    | Favoured
    | SatiationLevel
    | Critiqued
    | Considered
    | Retracted
    | Continued
    | Unlimited
    | Replaced
    | Exchanged
    | Undone,
    Field(discriminator="event"),
]


def last_step(events: Iterable[Event]) -> Event:
    """What an undo would take back."""
    return next(event for event in reversed(standing(events)) if event.is_step)


def retold(step: Event) -> Said:
    match step:
        case Statement():
            return step.said()
        case Answered():
            return Said(Reply.kind, step.question, step.choice)
        case Replaced():
            return retold(step.by)
        case Exchanged():
            return retold((*step.retracted, *step.required)[-1])
        case Unlimited():
            return Said("no budget", step.criterion)
        case Continued():
            return Said("continuation", "", step.tolerance)
        case Withdrawn():
            return Said("retraction", step.question, Reply.kind)
        case Lifted():
            return Said("retraction", step.rule, Required.kind)
        case Retracted():
            return Said("retraction", step.about, step.kind)
    raise TypeError(f"{type(step).__name__} is not a step")
