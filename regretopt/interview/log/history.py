"""The base class of statements, and the state that replaying a log gives.

What every kind of statement can bear on. A kind overrides only what it needs.
"""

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
    """One entry of the log, which only ever grows."""

    is_step: ClassVar[bool] = True
    """Whether the person did it, and so can undo it."""

    def apply(self, history: History) -> None:
        raise NotImplementedError


Event = Asked | Action
"""One entry of the log."""


class Undone(Action):
    """Takes back the person's last step, and any question that followed from it."""

    event: Literal["undone"] = "undone"


@dataclass
class History:
    questions: dict[str, Asked] = field(default_factory=dict)
    statements: dict[tuple[str, str], Statement] = field(default_factory=dict)
    """What stands of all that was said, by kind and subject."""
    pending: Asked | None = None
    request: Request | None = None
    """What the person wants of the next question."""
    requests: dict[str, Request] = field(default_factory=dict)
    """The request that led to a question, by the question's id."""
    implied: dict[tuple[str, str], Statement] = field(default_factory=dict)
    """The statement that came with another, by the key of that other."""
    tolerance: float | None = None
    answers_before_going_on: int = 0
    steps: int = 0
    """How many steps can be undone."""
    revisions: int = 0
    """How many of those changed an earlier answer."""
    unlimited: set[str] = field(default_factory=set)
    """The money criteria on which the person has said that there is no budget."""

    @classmethod
    def of(cls, events: Iterable[Event]) -> History:
        history = cls()
        for event in standing(events):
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
        """A later statement on the same subject replaces the earlier one, in its place.

        `implied` stands until it is removed itself, or `statement` is removed or replaced.
        """
        self._remove_implied(statement.key)
        if implied is not None and implied.key not in self.statements:
            self.statements[implied.key] = self.implied[statement.key] = implied
        self.statements[statement.key] = statement

    def remove(self, key: tuple[str, str]) -> None:
        self._remove_implied(key)
        del self.statements[key]

    def _remove_implied(self, key: tuple[str, str]) -> None:
        # By identity: the person may have taken it back, and then said the same themselves.
        if (implied := self.implied.pop(key, None)) is not None and self.statements.get(implied.key) is implied:
            del self.statements[implied.key]

    def all(self, kind: type[Kind]) -> list[Kind]:
        return [statement for statement in self.statements.values() if isinstance(statement, kind)]


def standing(events: Iterable[Event]) -> list[Event]:
    """Those that were not undone."""
    kept: list[Event] = []
    for event in events:
        if not isinstance(event, Undone):
            kept.append(event)
            continue
        while kept and not kept.pop().is_step:
            pass
    return kept


class Restriction(NamedTuple):
    """What is no longer on offer."""

    requirements: tuple[Constraint, ...] = ()
    ruled_out: tuple[str | Constraint, ...] = ()
    """Each an id, or a constraint that only those options break."""


@dataclass(frozen=True)
class SetAside:
    """Something that the person said, and that no longer applies to the options of today."""

    kind: str
    """What it was, such as "answer" or "prior"."""
    subject: str
    """The rule, the relation, or the id of the question."""
    message: str
    """Why it no longer applies, in words for the person."""
    cause: str = ""
    """The end of that message."""

    @classmethod
    def of(cls, key: tuple[str, str], description: str, error: Exception) -> SetAside:
        return cls(*key, f"{description} is set aside, since the options have changed: {error}", str(error))


@dataclass(frozen=True, repr=False)
class Said(Displayed):
    """Something that a person said, and that still stands."""

    kind: str
    """`answer`, `requirement`, `assumption`, `wish`, `favourite` or `enough`."""
    about: str
    """The id of the question, the rule, the relation or the criterion."""
    value: float | str | None = None
    """The choice, the favourite (None if the criterion does not matter), or how much is enough."""
    unit: str | None = None
    """Of that value."""


class Statement:
    """A method raises InputError where the options have changed so that the statement has no meaning."""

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
        """Asked only of a kind that `restricts`."""
        return Restriction()

    def reshaped(self, scale: Scale, problem: Problem) -> Scale:
        """The person's utility model. Asked only of a kind that `reshapes`."""
        return scale

    def certainty(self, problem: Problem) -> Cut | None:
        """Weights that are ruled out beyond doubt."""
        return None

    def observation(self, problem: Problem, settings: InterviewSettings) -> Observation | None:
        """Evidence on the weights, which may be a slip."""
        return None


class Request(Action, Statement):
    option: str
    """The id of the option that the question must include."""

    def apply(self, history: History) -> None:
        history.request = self

    def rivals(self, problem: Problem) -> Constraint | None:
        """What the other options must satisfy."""
        return None


def interpret(
    statements: Iterable[Statement], meaning: Callable[[Statement], Meaning | None], set_aside: list[SetAside]
) -> list[Meaning]:
    """The meaning of each statement that has one. Those that no longer apply are added to `set_aside`."""
    meanings = []
    for statement in statements:
        try:
            if (found := meaning(statement)) is not None:
                meanings.append(found)
        except (InputError, InfeasibleError) as error:
            set_aside.append(SetAside.of(statement.key, statement.description, error))
    return meanings
