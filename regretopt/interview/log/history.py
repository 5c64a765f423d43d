"""The base classes of events and statements, and the `History` that replaying a log gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple, TypeVar

from regretopt.bayes.likelihood import Observation
from regretopt.display import Displayed
from regretopt.errors import InfeasibleError, InputError
from regretopt.interview.log.questions import Asked
from regretopt.interview.settings import InterviewSettings
from regretopt.io.records import Stored
from regretopt.model.terms import Constraint
from regretopt.problem import Problem
from regretopt.utility.polytope import Cut
from regretopt.utility.scale import Scale

Kind = TypeVar("Kind", bound="Statement")
Meaning = TypeVar("Meaning")


class Action(Stored):
    """An event that the person caused. Every event but a question is one."""

    is_step: ClassVar[bool] = True
    """Whether the person did it, and so can undo it."""

    def apply(self, history: History) -> None:
        """Update the history with this event."""
        raise NotImplementedError


Event = Asked | Action
"""One entry of the log."""


class Undone(Action):
    """Takes back the person's last step, and any question that followed from it."""

    event: Literal["undone"] = "undone"


@dataclass
class History:
    """What a log amounts to: the questions asked, and the statements that have not been taken back."""

    questions: dict[str, Asked] = field(default_factory=dict)
    statements: dict[tuple[str, str], Statement] = field(default_factory=dict)
    """The statements that have not been taken back, by kind and subject."""
    pending: Asked | None = None
    request: Request | None = None
    """What the person wants of the next question."""
    requests: dict[str, Request] = field(default_factory=dict)
    """The request that led to a question, by the question's id."""
    implied: dict[tuple[str, str], Statement] = field(default_factory=dict)
    """The requirement that an answer to a critique added, by the key of that answer."""
    tolerance: float | None = None
    k: int | None = None
    max_questions: int | None = None
    """These three are as `go_on` set them."""
    answers_before_going_on: int = 0
    steps: int = 0
    """How many steps can be undone."""
    revisions: int = 0
    """How many of those changed an earlier answer."""
    unlimited: set[str] = field(default_factory=set)
    """The money criteria on which the person has said that there is no budget."""

    @classmethod
    def of(cls, events: Iterable[Event]) -> History:
        """Replay a log."""
        history = cls()
        for event in not_undone(events):
            if isinstance(event, Asked):
                history.ask(event)
            else:
                history.steps, history.pending = history.steps + 1, None
                event.apply(history)
        return history

    def ask(self, asked: Asked) -> None:
        """Record a question, which is then the pending one."""
        self.questions[asked.id] = self.pending = asked
        if asked.purpose == "requested" and self.request is not None:
            self.requests[asked.id] = self.request

    def add(self, statement: Statement, implied: Statement | None = None) -> None:
        """Add a statement. It takes the place of any earlier one with the same key.

        `implied` is added with it, and is dropped again when `statement` is removed or replaced.
        """
        self._remove_implied(statement.key)
        if implied is not None and implied.key not in self.statements:
            self.statements[implied.key] = self.implied[statement.key] = implied
        self.statements[statement.key] = statement

    def remove(self, key: tuple[str, str]) -> None:
        self._remove_implied(key)
        del self.statements[key]

    def _remove_implied(self, key: tuple[str, str]) -> None:
        # Compare by identity: the person may have removed it, and then stated the same rule themselves.
        if (implied := self.implied.pop(key, None)) is not None and self.statements.get(implied.key) is implied:
            del self.statements[implied.key]

    def all(self, kind: type[Kind]) -> list[Kind]:
        return [statement for statement in self.statements.values() if isinstance(statement, kind)]


def not_undone(events: Iterable[Event]) -> list[Event]:
    """Return the events that were not undone."""
    kept: list[Event] = []
    for event in events:
        if not isinstance(event, Undone):
            kept.append(event)
            continue
        while kept and not kept.pop().is_step:
            pass
    return kept


class Restriction(NamedTuple):
    """The options that a statement excludes."""

    requirements: tuple[Constraint, ...] = ()
    ruled_out: tuple[str | Constraint, ...] = ()
    """Each is the id of an option, or a constraint that only the excluded options break."""


@dataclass(frozen=True)
class SetAside:
    """A statement that no longer applies, because the options have changed since it was made."""

    kind: str
    """The kind of statement, such as "answer" or "prior"."""
    subject: str
    """The rule, the relation, or the id of the question."""
    message: str
    """Why it no longer applies, in words for the person."""
    cause: str = ""
    """The reason alone, with which `message` ends."""

    @classmethod
    def of(cls, key: tuple[str, str], description: str, error: Exception) -> SetAside:
        return cls(*key, f"{description} is set aside, since the options have changed: {error}", str(error))


@dataclass(frozen=True, repr=False)
class Said(Displayed):
    """A statement that the person made, such as an answer or a requirement."""

    kind: str
    """One of `answer`, `requirement`, `assumption`, `wish`, `favourite` or `enough`."""
    about: str
    """The id of the question, the rule, the relation or the criterion."""
    value: float | str | None = None
    """The choice, the favourite (None if the criterion does not matter), or how much is enough."""
    unit: str | None = None
    """The unit of that value."""
    ranking: tuple[int, ...] | None = None
    """The indices that an answer ranked, best first."""
    worst: int | None = None
    """The index that an answer named as the worst."""


class Statement:
    """Something that a person said, which bears on the feasible options, the utility model or the weights.

    A subclass overrides only the methods that it needs. They raise InputError if the options have changed so much
    that the statement has lost its meaning.
    """

    kind: ClassVar[str]
    restricts: ClassVar[bool] = False
    reshapes: ClassVar[bool] = False

    @property
    def subject(self) -> str:
        raise NotImplementedError

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.subject

    @property
    def description(self) -> str:
        return f"The {self.kind} {self.subject}"

    def said(self) -> Said:
        return Said(*self.key)

    def restriction(self, problem: Problem) -> Restriction:
        """Return the options that this excludes. It is called only if `restricts` is true."""
        return Restriction()

    def reshaped(self, scale: Scale, problem: Problem) -> Scale:
        """Return the person's utility model with this statement applied. It is called only if `reshapes` is true."""
        return scale

    def certainty(self, problem: Problem) -> Cut | None:
        """Return a cut on the weights that is never treated as a mistake, if this makes one."""
        return None

    def observation(self, problem: Problem, settings: InterviewSettings) -> Observation | None:
        """Return evidence about the weights that may be a mistake, with its cut, if this gives any."""
        return None


class Request(Action, Statement):
    """A request for the next question. It says nothing of the weights, and ends when that question is answered."""

    option: str
    """The id of the option that the question must include."""

    def apply(self, history: History) -> None:
        history.request = self

    def rivals(self, problem: Problem) -> Constraint | None:
        """Return the constraint that the question's other options must satisfy, if there is one."""
        return None


def interpret(
    statements: Iterable[Statement], meaning: Callable[[Statement], Meaning | None], set_aside: list[SetAside]
) -> list[Meaning]:
    """Apply `meaning` to each statement and collect the results. A statement on which it raises is set aside."""
    meanings = []
    for statement in statements:
        try:
            if (found := meaning(statement)) is not None:
                meanings.append(found)
        except (InputError, InfeasibleError) as error:
            set_aside.append(SetAside.of(statement.key, statement.description, error))
    return meanings
