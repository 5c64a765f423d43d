"""Makes one decision from several people's interviews, and describes where they disagree."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from regretopt import limits
from regretopt.committee.compromise import Compromise
from regretopt.committee.members import joint_offer, seated
from regretopt.deadline import Deadline
from regretopt.display import Displayed, Row, brief
from regretopt.errors import InputError, checked_keywords, listing
from regretopt.interview.interview import Interview
from regretopt.interview.log.answers import Reply
from regretopt.interview.log.preferences import Favoured
from regretopt.interview.state import InterviewState
from regretopt.model.names import label
from regretopt.model.options import Option
from regretopt.problem import Problem
from regretopt.results import Status, is_closed, status_of
from regretopt.spaces.base import distinct
from regretopt.tolerances import OPEN_GAP
from regretopt.utility.criteria import Criterion

NOTABLE = 0.1
"""As a share of all that matters to a person."""


@dataclass(frozen=True, repr=False)
class Disagreement(Displayed):
    """A criterion that members weigh differently, or on which they named different favourites."""

    criterion: str
    """Its name."""
    shares: dict[str, float]
    """For each member who has said anything, its expected share of all that matters to them."""
    favourites: dict[str, float | str]
    """The favourite or ideal value of each member who named one, if they differ."""
    text: str
    """In one sentence."""


def disagreements(criteria: tuple[Criterion, ...], steps: Mapping[str, InterviewState]) -> tuple[Disagreement, ...]:
    """The widest first. Someone who has said nothing has only the prior's opinions, and is left out."""
    heard = {name: step for name, step in steps.items() if step.history.statements}
    shares, named = (
        {name: _shares(step) for name, step in heard.items()},
        defaultdict[str, dict[str, float | str]](dict),
    )
    for name, step in heard.items():
        for said in (each.said() for each in step.model.statements if isinstance(each, Favoured)):
            if said.value is not None:
                named[said.about][name] = said.value
    found = []
    for criterion in criteria if len(heard) > 1 else ():
        own, favourites = {name: shares[name][criterion.name] for name in heard}, named[criterion.name]
        least, *_, most = sorted(own, key=own.__getitem__)
        if len(set(favourites.values())) > 1:
            liked = listing(f"{name} favours {label(value)}" for name, value in favourites.items())
            found.append(Disagreement(criterion.name, own, favourites, f"On {criterion.title}, {liked}."))
        elif own[most] - own[least] >= NOTABLE:
            text = f"{criterion.title} matters more to {most} ({own[most]:.0%}) than to {least} ({own[least]:.0%})."
            found.append(Disagreement(criterion.name, own, {}, text))
    return tuple(sorted(found, key=lambda each: min(each.shares.values()) - max(each.shares.values())))


def _shares(step: InterviewState) -> dict[str, float]:
    scale = step.problem.scale
    effects = np.abs(scale.shares @ step.belief.posterior.sample.mean)
    if not scale.relative:
        effects *= [np.ptp(scale.curves[start].heights) for start in scale.starts]
    return {c.name: float(effect / (effects.sum() or 1)) for c, effect in zip(scale.criteria, effects, strict=True)}


MOST_MEMBERS = 100


@dataclass(frozen=True, repr=False)
class Member(Displayed):
    """What a decision costs one person, against the best for them of the options that every member accepts."""

    expected_loss: float
    """What people who answered like this lose on average."""
    probable_loss: float
    """Nine in ten of them lose no more."""
    max_regret: float
    """The worst loss, proven if at most `mistakes` of their answers were wrong."""
    mistakes: int
    """How many wrong answers the bound allows for."""
    answers: int
    """How many questions they have answered."""
    favourite: Option
    """What they would probably choose alone. Another member may have ruled it out."""


@dataclass(frozen=True, repr=False)
class Decision(Displayed):
    """The option whose greatest loss to any member is least. Its frame has a row for each member."""

    option: Option
    """It meets every member's requirements, and none has ruled it out."""
    max_regret: float
    """No member loses more by it."""
    lower: float
    """Every option that all accept may cost some member at least this."""
    status: Status
    """"optimal" if the two meet; otherwise as in `Result`."""
    members: dict[str, Member]
    """By name."""
    disagreements: tuple[Disagreement, ...]
    """The widest first."""
    ask_next: str | None
    """Whose answer would help most: they are least known, and have most at stake. None if no loss is in doubt."""
    best_guess: Option
    """The option whose greatest expected loss is least. After few answers it is often the better buy, but unproven."""
    best_guess_loss: float
    """That expected loss."""

    def to_dict(self) -> dict[str, Any]:
        """What `regretopt decide --json` prints."""
        return asdict(self)

    def _rows(self) -> list[Row]:
        return [
            {"member": name, **each._facts(), "favourite": each.favourite.id} for name, each in self.members.items()
        ]


@checked_keywords
def decide(interviews: Mapping[str, Interview], *, time_limit: float | None = 10.0) -> Decision:
    """Join several people's interviews, which stay as they are. Raises ClashError if no option suits them all.

    Args:
        interviews: Each member's by name, all on one problem.
        time_limit: Seconds for the search, or None for no limit. The bounds hold whenever it stops.
    """
    if time_limit is not None:
        limits.within("time_limit", time_limit, 0)
    members = _on_one_problem(interviews)
    steps = {name: interview._step for name, interview in members.items()}
    favourites = {
        name: step.space.option(members[name]._advice.favourite) for name, step in steps.items() if step.has_options
    }
    deadline = Deadline(time_limit)
    with deadline.catching_interrupt():
        offer = joint_offer(
            next(iter(members.values())).problem, steps, [each.id for each in favourites.values()], deadline
        )
        problem, (space, signs, seats) = offer.problem, seated(offer, list(steps.values()))
        compromise = Compromise(space, signs, seats, deadline.share(0.3))
        compromise.search(searching := deadline.share(0.9))
        bounds = compromise.bounds[best := compromise.best].tolist()
        # Neither makes the option worse for anyone, so its bounds stand.
        plain = {
            each: problem.readable(space, problem.efficient(space, [each], signs, deadline.share(0.4)), deadline)[0]
            for each in distinct([best, compromise.best_guess])
        }
    point, guess = plain[best], plain[compromise.best_guess]
    loss, judged, doubts = problem.scale.border.loss, {}, {}
    for name, seat, bound in zip(steps, seats, bounds, strict=True):
        expected, probable = seat.likely_losses(point, bound)
        mistakes, answers = seat.step.belief.weights.mistakes, len(seat.step.history.all(Reply))
        judged[name] = Member(loss(expected), loss(probable), loss(bound), mistakes, answers, favourites[name])
        if bound - expected > OPEN_GAP:
            doubts[name] = seat.uncertainty * bound, bound - expected
    guesses = [
        (max(member.expected_loss for member in judged.values()), point),
        (loss(max(seat.likely_losses(guess, math.inf)[0] for seat in seats)), guess),
    ]
    upper, (guess_loss, guess) = max(bounds), min(guesses, key=lambda each: each[0])
    lower, cut_short = min(compromise.lower, upper), space.cut_short(searching) or compromise.cut_short
    is_proven = is_closed(lower, upper, 0.0, cut_short=False)
    return Decision(
        option=space.option(point),
        max_regret=loss(upper),
        lower=loss(lower),
        status=status_of(is_proven, cut_short, deadline),
        members=judged,
        disagreements=disagreements(problem.scale.criteria, steps),
        ask_next=max(doubts, key=doubts.__getitem__, default=None),
        best_guess=space.option(guess),
        best_guess_loss=guess_loss,
    )


def _on_one_problem(interviews: Mapping[str, Interview]) -> dict[str, Interview]:
    """One whose problem was loaded apart from the first member's is read again on that."""
    if not isinstance(interviews, Mapping) or not interviews:
        raise InputError('decide takes each member\'s interview by name, as in {"Ann": interview, "Bo": interview}')
    limits.at_most(len(interviews), MOST_MEMBERS, "members")
    for name, interview in interviews.items():
        if not isinstance(name, str) or not isinstance(interview, Interview):
            raise InputError(f"a member is a name with an Interview, not {brief(name)} with {brief(interview)}")
    members, (first, problem) = {}, next((name, each.problem) for name, each in interviews.items())
    for name, interview in interviews.items():
        own = interview.problem
        if own.instance is problem.instance:
            members[name] = interview
        elif _terms(own) == _terms(problem):
            members[name] = Interview.from_dict(interview.to_dict(), problem)
        else:
            raise InputError(f"{name} and {first} were asked about different problems; load one for both interviews")
    return members


def _terms(problem: Problem) -> tuple[object, ...]:
    """Under other rules or known lines, a bound would not be about what the member was asked."""
    return problem.name, problem.scale, problem.instance.known, [rule.name for rule in problem.instance.rules]
