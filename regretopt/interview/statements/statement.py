"""What every kind of statement can bear on. A kind overrides only what it needs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeVar

from regretopt.bayes.likelihood import Observation
from regretopt.display import Displayed
from regretopt.errors import InfeasibleError, InputError
from regretopt.interview.settings import InterviewSettings
from regretopt.model.terms import Constraint
from regretopt.problem import Problem
from regretopt.utility.polytope import Cut
from regretopt.utility.scale import Scale

Meaning = TypeVar("Meaning")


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
    def of(cls, key: tuple[str, str], description: str, error: Exception) -> "SetAside":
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
