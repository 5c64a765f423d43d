"""What the events of an interview add up to."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal, TypeVar

from regretopt.io.records.saved_scale import Stored

if TYPE_CHECKING:
    from regretopt.interview.questions import Asked
    from regretopt.interview.statements.requests import Request
    from regretopt.interview.statements.statement import Statement

Kind = TypeVar("Kind", bound="Statement")


class Event(Stored):
    """One entry of the log, which only ever grows."""

    is_step: ClassVar[bool] = True
    """Whether the person did it, and so can undo it."""

    def apply(self, history: History) -> None:
        raise NotImplementedError


class Undone(Event):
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
            if event.is_step:
                history.steps, history.pending = history.steps + 1, None
            event.apply(history)
        return history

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
