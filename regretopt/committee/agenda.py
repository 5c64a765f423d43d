"""The options that every member accepts, or else whose requirements clash."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from regretopt.deadline import Deadline
from regretopt.errors import InfeasibleError, InputError, OutOfTimeError
from regretopt.interview.offer import Offer
from regretopt.interview.room import Room
from regretopt.interview.statements.requirements import Required
from regretopt.interview.statements.statement import Restriction, Said, Statement
from regretopt.interview.step import Step
from regretopt.model.conflicts import minimal_conflict
from regretopt.problem import Problem

MOST_SUBSETS = 2_000
"""How many sets are tried in search of a smaller clash, where no time limit ends that sooner."""


class ClashError(InfeasibleError):
    """No option suits every member. `clash` has the fewest statements that cannot all hold, with whose each is."""

    def __init__(self, clash: Sequence[tuple[str, Said]], minimal: bool = True) -> None:
        lines = [f"{name} {_in_words(said)}" for name, said in clash]
        super().__init__("no option suits every member, since these cannot all hold:", lines, minimal)
        self.clash = tuple(clash)


def _in_words(said: Said) -> str:
    if said.kind == Required.kind:
        return f"requires {said.about}"
    return f"ruled out the options of question {said.about.removeprefix('q')}"


@dataclass(frozen=True, eq=False)
class _Objection(Statement):
    """A member's statement as they meant it. What a "none" rules out of a continuum depends on their own scale."""

    kind = "objection"
    restricts = True

    member: str
    statement: Statement
    own_problem: Problem

    @property
    def subject(self) -> str:
        return self.statement.subject

    def restriction(self, problem: Problem) -> Restriction:
        return self.statement.restriction(self.own_problem)


def joint_offer(problem: Problem, steps: Mapping[str, Step], known: Sequence[str], deadline: Deadline) -> Offer:
    """Raises ClashError if it would be empty. If all accept one of the `known` ids, that takes no search."""
    standing = [each for step in steps.values() for each in step.history.statements.values() if step._room.holds(each)]
    room = Room.of(problem, standing, None)
    if room.set_aside:
        raise InputError(f"the members' rules cannot be taken together: {room.set_aside[0].cause}")
    whole = Offer.whole(room.problem)
    owned = [_Objection(name, each, step.base) for name, step in steps.items() for each in step.offer.statements]
    offer = whole.after(owned, deadline.share(0.2))
    if not any(map(offer.space.find, known)) and offer.space.is_empty(deadline):
        raise _smallest_clash(whole, owned, deadline)
    return offer


def _smallest_clash(whole: Offer, owned: list[_Objection], deadline: Deadline) -> ClashError:
    is_decided = True

    def can_hold(places: Sequence[int]) -> bool:
        nonlocal is_decided
        try:
            return not whole.after([owned[at] for at in places], deadline.share(0.1)).space.is_empty(deadline)
        except OutOfTimeError:
            is_decided = False
            return True

    # A requirement is easier to reconsider than a "none".
    places = sorted(range(len(owned)), key=lambda at: owned[at].statement.kind != Required.kind)
    clash: Sequence[int] = minimal_conflict(places, can_hold)
    smaller = (subset for size in range(1, len(clash)) for subset in combinations(places, size))
    for _, subset in zip(range(MOST_SUBSETS), smaller, strict=False):
        if deadline.expired:
            break
        if not can_hold(subset):
            clash = subset
            break
    return ClashError([(owned[at].member, owned[at].statement.said()) for at in sorted(clash)], is_decided)
