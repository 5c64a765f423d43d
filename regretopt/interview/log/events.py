"""The events that revise or continue an interview, and the union of all the events that a log can hold."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field

from regretopt import limits
from regretopt.errors import InputError
from regretopt.interview.log.answers import Answered, Reply
from regretopt.interview.log.history import Action, Event, History, Said, Statement, Undone, not_undone
from regretopt.interview.log.preferences import Assumed, Favoured, SatiationLevel, Wished
from regretopt.interview.log.questions import Asked
from regretopt.interview.log.requirements import Considered, Critiqued, Required
from regretopt.io.records import Stored


class Continued(Action):
    """The person wants the interview to go on until max regret is within this tolerance."""

    event: Literal["continued"] = "continued"
    tolerance: Annotated[float, Field(ge=0)]
    k: Annotated[int, Field(ge=2, le=limits.SET_SIZE)] | None = None
    """How many options a question has from now on, if that changes."""
    max_questions: Annotated[int, Field(ge=0, le=limits.QUESTIONS)] | None = None
    """The most further questions, in place of the interview's own limit."""

    def apply(self, history: History) -> None:
        history.tolerance, history.answers_before_going_on = self.tolerance, len(history.all(Reply))
        history.k, history.max_questions = self.k or history.k, self.max_questions


class Unlimited(Action):
    """The person has no budget, so it is not asked for again."""

    event: Literal["unlimited"] = "unlimited"
    criterion: str

    def apply(self, history: History) -> None:
        history.unlimited.add(self.criterion)


class StatementKey(Stored):
    """Identifies a statement, as `Said` does."""

    kind: str
    about: str


class Revised(Action):
    """Takes statements back and adds others, as one step."""

    event: Literal["revised"] = "revised"
    remove: tuple[StatementKey, ...]
    add: tuple[Annotated[Required | Unlimited | Wished | Favoured, Field(discriminator="event")], ...] = ()
    reopen: bool = False
    """Whether the question is asked again, if the latest answer is among those removed."""

    def apply(self, history: History) -> None:
        for removed in self.remove:
            key = removed.kind, removed.about
            if key not in history.statements:
                raise InputError(f"there is no {removed.kind} {removed.about!r} to take back")
            if self.reopen and removed.kind == Reply.kind and history.all(Reply)[-1].key == key:
                history.pending = history.questions[removed.about]
            history.remove(key)
        for added in self.add:
            added.apply(history)


AnyEvent = Annotated[
    Asked
    | Answered
    | Required
    | Assumed
    | Wished
    | Favoured
    | SatiationLevel
    | Critiqued
    | Considered
    | Continued
    | Unlimited
    | Revised
    | Undone,
    Field(discriminator="event"),
]


def last_step(events: Iterable[Event]) -> Event:
    """Return the event that an undo would take back."""
    return next(event for event in reversed(not_undone(events)) if event.is_step)


def describe_step(step: Event) -> Said:
    """Describe a step as a `Said`, which is what `Interview.undo` returns."""
    match step:
        case Statement():
            return step.said()
        case Answered():
            return Said(Reply.kind, step.question, step.choice, ranking=step.ranking, worst=step.worst)
        case Revised() if step.add:
            return describe_step(step.add[-1])
        case Revised():
            return Said("retraction", step.remove[-1].about, step.remove[-1].kind)
        case Unlimited():
            return Said("no budget", step.criterion)
        case Continued():
            return Said("continuation", "", step.tolerance)
    raise TypeError(f"{type(step).__name__} is not a step")
