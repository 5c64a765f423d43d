"""Answers to questions."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from regretopt.bayes.likelihood import Observation
from regretopt.errors import InputError, listing
from regretopt.interview.history import Event, History
from regretopt.interview.identity import recognise, with_duplicates
from regretopt.interview.neighbourhoods import neighbourhood
from regretopt.interview.questions import Asked, Choice, Shown
from regretopt.interview.settings import InterviewSettings
from regretopt.interview.statements.requirements import Required
from regretopt.interview.statements.statement import Restriction, Said, Statement
from regretopt.model.terms import Constraint
from regretopt.problem import Problem


@dataclass(frozen=True)
class Reply(Statement):
    kind = "answer"

    asked: Asked
    choice: Choice
    rivals: tuple[Shown, ...] = ()

    @property
    def subject(self) -> str:
        return self.asked.id

    @property
    def description(self) -> str:
        return f"The answer to question {self.subject.removeprefix('q')}"

    def said(self) -> Said:
        return Said(*self.key, self.choice)


class Preferred(Reply):
    """This option is the best of those shown."""

    choice: int

    def observation(self, problem: Problem, settings: InterviewSettings) -> Observation:
        return Observation.of_choice(self.asked.features(problem), self.choice, self.subject)


class Tied(Reply):
    """Their utilities differ by at most the tie margin."""

    def observation(self, problem: Problem, settings: InterviewSettings) -> Observation:
        if lapsed := self.asked.lapsed(problem):
            raise InputError(f"how close the options were depended on {listing(lapsed)}, which is no longer compared")
        return Observation.of_tie(
            self.asked.features(problem), problem.scale.border.inner_loss(settings.tie_margin), self.subject
        )


class Rejected(Reply):
    """None of these is ever offered again, and the person probably wants something else."""

    restricts = True

    def restriction(self, problem: Problem) -> Restriction:
        ruled_out: list[str | Constraint] = []
        for option, then in zip(self.asked.question(problem).options, self.asked.options, strict=True):
            now = with_duplicates(problem.instance, option, recognise(problem.instance, option, then.key))
            ruled_out += [neighbourhood(problem, each) or each if isinstance(each, str) else each for each in now]
        return Restriction(ruled_out=tuple(ruled_out))

    def observation(self, problem: Problem, settings: InterviewSettings) -> Observation | None:
        with suppress(InputError):  # only a hint, so nobody need hear that it has lapsed
            if self.rivals:
                rivals = self.asked.alongside(self.rivals).features(problem)
                return Observation.of_none(self.asked.features(problem), rivals, self.subject)
        return None


class Skipped(Reply):
    """Says nothing, but the question is never asked again."""


REPLIES: dict[Choice, type[Reply]] = {"tie": Tied, "none": Rejected, "skip": Skipped}


class Answered(Event):
    """A later answer to the same question replaces this one."""

    event: Literal["answered"] = "answered"
    question: str
    choice: Choice
    rivals: tuple[Shown, ...] = ()
    """With "none", the options that were then the likeliest to be best instead."""
    required: Annotated[tuple[Required, ...], Field(max_length=1)] = ()
    """Where the question followed a critique and the choice bears it out, the limit that now holds."""

    def apply(self, history: History) -> None:
        if (asked := history.questions.get(self.question)) is None:
            raise InputError(f"question {self.question!r} was never asked")
        if self.choice not in (*REPLIES, *range(len(asked.options))):
            raise InputError(f'choose 0 to {len(asked.options) - 1}, "tie", "none" or "skip", not {self.choice}')
        if (Reply.kind, self.question) in history.statements:
            history.revisions += 1
        else:
            history.request = None
        history.add(REPLIES.get(self.choice, Preferred)(asked, self.choice, self.rivals), *self.required)


class Withdrawn(Event):
    event: Literal["withdrawn"] = "withdrawn"
    question: str

    def apply(self, history: History) -> None:
        if (Reply.kind, self.question) not in history.statements:
            raise InputError(f"question {self.question!r} has no answer")
        if history.all(Reply)[-1].subject == self.question:
            history.pending = history.questions[self.question]
        history.remove((Reply.kind, self.question))
