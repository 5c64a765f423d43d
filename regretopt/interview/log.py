"""The events of an interview, and what they add up to. The log only ever grows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt

from regretopt.errors import InputError
from regretopt.problem.names import Option
from regretopt.space.saved_scale import Stored

Choice = StrictInt | Literal["tie", "none", "skip"]


@dataclass(frozen=True)
class Question:
    id: str
    options: tuple[Option, ...]


class Shown(Stored):
    """An option as it was when shown. An answer keeps its meaning whatever happens to the catalog."""

    id: str
    attributes: dict[str, Any]
    features: dict[str, float]


class Asked(Stored):
    event: Literal["asked"] = "asked"
    id: str
    options: Annotated[tuple[Shown, ...], Field(min_length=2)]
    max_regret: float
    """Of the recommendation at the time."""

    @property
    def question(self) -> Question:
        return Question(self.id, tuple(Option(shown.id, dict(shown.attributes)) for shown in self.options))


class Answered(Stored):
    """A later answer to the same question replaces this one."""

    event: Literal["answered"] = "answered"
    question: str
    choice: Choice


class Withdrawn(Stored):
    event: Literal["withdrawn"] = "withdrawn"
    question: str


class Required(Stored):
    event: Literal["required"] = "required"
    rule: str


class Lifted(Stored):
    event: Literal["lifted"] = "lifted"
    rule: str


class Assumed(Stored):
    event: Literal["assumed"] = "assumed"
    relation: str


class Continued(Stored):
    """From here on, the interview runs until it proves this tolerance."""

    event: Literal["continued"] = "continued"
    tolerance: Annotated[float, Field(ge=0)]


class Undone(Stored):
    """Takes back the person's last step, and any question that followed from it."""

    event: Literal["undone"] = "undone"


Event = Annotated[
    Asked | Answered | Withdrawn | Required | Lifted | Assumed | Continued | Undone, Field(discriminator="event")
]


@dataclass
class History:
    questions: dict[str, Asked] = field(default_factory=dict)
    answers: dict[str, Choice] = field(default_factory=dict)
    rules: list[str] = field(default_factory=list)
    relations: list[str] = field(default_factory=list)
    pending: Asked | None = None
    tolerance: float | None = None
    answers_before_going_on: int = 0
    steps: int = 0
    """How many steps can be undone."""

    @classmethod
    def of(cls, events: Iterable[Event]) -> "History":
        standing: list[Event] = []
        for event in events:
            if not isinstance(event, Undone):
                standing.append(event)
                continue
            while standing and isinstance(standing.pop(), Asked):
                pass
        history = cls()
        for event in standing:
            history._apply(event)
        return history

    def _apply(self, event: Event) -> None:
        if isinstance(event, Asked):
            self.questions[event.id] = self.pending = event
            return
        self.steps += 1
        self.pending = None
        match event:
            case Answered():
                if event.question not in self.questions:
                    raise InputError(f"question {event.question!r} was never asked")
                size = len(self.questions[event.question].options)
                if isinstance(event.choice, int) and not 0 <= event.choice < size:
                    raise InputError(f'choose 0 to {size - 1}, "tie", "none" or "skip", not {event.choice}')
                self.answers[event.question] = event.choice
            case Withdrawn():
                if event.question not in self.answers:
                    raise InputError(f"question {event.question!r} has no answer")
                if event.question == list(self.answers)[-1]:
                    self.pending = self.questions[event.question]
                del self.answers[event.question]
            case Required():
                self.rules.append(event.rule)
            case Lifted():
                if event.rule not in self.rules:
                    raise InputError(f"{event.rule!r} is not a requirement")
                self.rules.remove(event.rule)
            case Assumed():
                self.relations.append(event.relation)
            case Continued():
                self.tolerance, self.answers_before_going_on = event.tolerance, len(self.answers)

    def answered(self) -> list[tuple[Asked, Choice]]:
        return [(self.questions[question], choice) for question, choice in self.answers.items()]

    def ruled_out(self) -> list[Option]:
        return [option for asked, choice in self.answered() if choice == "none" for option in asked.question.options]
