"""Makes one decision from several people's interviews, and describes where they disagree."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, cast

import numpy as np

from regretopt import limits
from regretopt.committee.compromise import Compromise
from regretopt.committee.members import MemberModel, joint_feasible_set, member_models
from regretopt.committee.report import committee_report
from regretopt.deadline import Deadline, Share
from regretopt.display import Displayed, Row, brief
from regretopt.errors import InputError, checked_keywords, listing
from regretopt.interview.interview import Interview
from regretopt.interview.log.answers import Preferred, Reply
from regretopt.interview.log.preferences import Favoured
from regretopt.interview.report.people import Presentation
from regretopt.interview.results.certificate import certificate_for
from regretopt.interview.state import InterviewState
from regretopt.model.names import label
from regretopt.model.options import Option
from regretopt.problem import Problem
from regretopt.results import Status, is_closed, status_of
from regretopt.spaces.base import Point, distinct
from regretopt.tolerances import OPEN_GAP, PROOF_SLACK
from regretopt.utility.criteria import Criterion

NOTABLE_DIFFERENCE = 0.1
"""The least difference between two members' shares of a criterion that counts as a disagreement."""
MOST_MEMBERS = 100
MUCH_FAIRER, ENOUGH_RANKINGS = 0.1, 4
"""The best guess replaces the minimax-regret option if its greatest expected loss is lower by this share of the scale,
once any member has given this many rankings."""


@checked_keywords
def decide(interviews: Mapping[str, Interview], *, time_limit: float | None = 10.0) -> Decision:
    """Finds the option whose greatest loss to any member is least. The interviews are not changed.

    That is the option with the least proven bound, unless a member has given four rankings and the answers show
    another to be much fairer than the bounds can tell.

    Args:
        interviews: Each member's interview by name, all on one problem.
        time_limit: Seconds for the search, or None for no limit. The bounds hold whenever it stops.

    Raises:
        ClashError: No option suits every member.
    """
    if time_limit is not None:
        limits.within("time_limit", time_limit, 0)
    members = on_one_problem(interviews)
    states = {name: interview._state for name, interview in members.items()}
    favourites = {
        name: state.space.option(members[name]._recommender.favourite)
        for name, state in states.items()
        if state.has_options
    }
    deadline = Deadline(time_limit)
    with deadline.catching_interrupt():
        feasible = joint_feasible_set(
            next(iter(members.values())).problem, states, [each.id for each in favourites.values()], deadline
        )
        problem, (space, signs, models) = feasible.problem, member_models(feasible, list(states.values()))
        compromise = Compromise(space, signs, models, deadline.share(Share.COMMITTEE_START))
        compromise.search(searching := deadline.share(Share.COMMITTEE_SEARCH))
        # A member who has said little, or never trades a favourite away, leaves every bound wide and uninformative.
        is_informed = any(_rankings(state) >= ENOUGH_RANKINGS for state in states.values())
        fairer = compromise.much_fairer(MUCH_FAIRER, deadline.share(Share.MEMBER_BOUNDS)) if is_informed else None
        bounds = compromise.bounds[best := fairer or compromise.best].tolist()
        # Neither step makes the option worse for anyone, so its bounds still hold.
        plain = {}
        for each in distinct([best, compromise.best_guess]):
            efficient = problem.efficient(space, [each], signs, deadline.share(Share.EFFICIENT_OPTION))
            plain[each] = problem.aligned(space, efficient, deadline)[0]
    point, guess = plain[best], plain[compromise.best_guess]
    loss, judged, doubts = problem.scale.border.loss, {}, {}
    for name, member, bound in zip(states, models, bounds, strict=True):
        expected, probable = member.likely_losses(point, bound)
        mistakes, answers = member.state.belief.weights.mistakes, len(member.state.history.all(Reply))
        state, favourite = states[name], members[name]._recommender.favourite
        changes = _changes(member, favourite, point)
        if problem.orders is not None:
            favourites[name] = state.space.option(state.problem.aligned(state.space, [favourite], deadline)[0])
        judged[name] = Member(
            expected_loss=loss(expected),
            probable_loss=loss(probable),
            max_regret=loss(bound),
            mistakes=mistakes,
            answers=answers,
            favourite=favourites[name],
            gives_up=tuple(change for change in changes if change.worth < 0),
            gains=tuple(change for change in changes if change.worth > 0),
        )
        if bound - expected > OPEN_GAP:
            doubts[name] = member.uncertainty * bound, bound - expected
    guesses = [
        (max(member.expected_loss for member in judged.values()), point),
        (loss(max(member.likely_losses(guess, math.inf)[0] for member in models)), guess),
    ]
    upper, (guess_loss, guess) = max(bounds), min(guesses, key=lambda each: each[0])
    lower, cut_short = min(compromise.lower, upper), space.cut_short(searching) or compromise.cut_short
    is_proven = is_closed(lower, upper, 0.0, cut_short=False)
    decision = Decision(
        option=space.option(point),
        max_regret=loss(upper),
        lower=loss(lower),
        status=status_of(is_proven, cut_short, deadline),
        members=judged,
        disagreements=disagreements(problem.scale.criteria, states),
        ask_next=max(doubts, key=doubts.__getitem__, default=None),
        best_guess=space.option(guess),
        best_guess_loss=guess_loss,
    )
    vars(decision)["_member_states"] = states  # not a field, so that it is never printed, compared or copied
    return decision


@dataclass(frozen=True, repr=False)
class Decision(Displayed):
    """The option whose greatest loss to any member is least. Its frame has a row for each member."""

    option: Option
    """The chosen option. It meets every member's requirements, and none has ruled it out."""
    max_regret: float
    """A proven bound on any member's loss."""
    lower: float
    """A lower bound on `max_regret` for every option that all members accept."""
    status: Status
    """`optimal` if the two bounds meet, and otherwise why the search stopped, as in `Result`. It is `heuristic` too
    if the option was chosen as much fairer than the one with the least bound."""
    members: dict[str, Member]
    """What the option costs each member, by name."""
    disagreements: tuple[Disagreement, ...]
    """Where the members differ, the widest difference first."""
    ask_next: str | None
    """The member whose next answer would help most, or None if no member's loss is in doubt."""
    best_guess: Option
    """The option whose greatest expected loss is least. It has no proof, and the members' questions aim at it."""
    best_guess_loss: float
    """The greatest expected loss of `best_guess` to any member."""

    def to_dict(self) -> dict[str, Any]:
        """Returns the decision as the data that `regretopt decide --json` prints."""
        return asdict(self)

    def certificate(self) -> dict[str, Any]:
        """Returns a proof of each member's `max_regret`, as data that JSON can hold and `verify` checks.

        Raises:
            InputError: There is none, since the options cannot be listed. The message says why.
        """
        bounds = {name: member.max_regret for name, member in self.members.items()}
        return certificate_for(self.option, {name: (state, bounds[name]) for name, state in self._states.items()})

    def report(self, path: str | os.PathLike[str]) -> None:
        """Writes the decision report: one HTML file that explains the choice, with every member's answers.

        Raises:
            InputError: The file exists, and is not an earlier report.
        """
        shown = Presentation(next(iter(self._states.values())).base)
        committee_report(self, self._states, shown, self.certificate).save(path)

    @property
    def _states(self) -> dict[str, InterviewState]:
        """Each member's interview as it was when the decision was made."""
        if "_member_states" not in vars(self):
            raise InputError("a copy of a decision does not hold the interviews; call decide again")
        return cast(dict[str, InterviewState], vars(self)["_member_states"])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_member_states"}

    def _rows(self) -> list[Row]:
        return [
            {"member": name, **each._facts(), "favourite": each.favourite.id} for name, each in self.members.items()
        ]


@dataclass(frozen=True, repr=False)
class Member(Displayed):
    """What a decision costs one person, against the best for them of the options that every member accepts."""

    expected_loss: float
    """The average loss of people who answered like this member."""
    probable_loss: float
    """A loss that nine in ten of those people do not exceed."""
    max_regret: float
    """The worst loss, proven if at most `mistakes` of their answers were wrong."""
    mistakes: int
    """How many wrong answers the bound allows for."""
    answers: int
    """How many questions they have answered."""
    favourite: Option
    """What they would probably choose alone. Another member may have ruled it out."""
    gives_up: tuple[Change, ...] = ()
    """The criteria on which the chosen option is worse for them than `favourite`, the greatest loss first."""
    gains: tuple[Change, ...] = ()
    """The criteria on which it is better for them, the greatest gain first."""


@dataclass(frozen=True, repr=False)
class Change(Displayed):
    """How the committee's option differs from a member's favourite on one criterion."""

    criterion: str
    """The criterion's name, or the rule of one of the member's wishes."""
    favourite: float | str
    """The favourite's value. For a wish it is 1 if the wish is met, and otherwise 0."""
    chosen: float | str
    """The chosen option's value."""
    worth: float
    """The expected change in the member's utility, which is negative for a loss."""


@dataclass(frozen=True, repr=False)
class Disagreement(Displayed):
    """A criterion that members weigh differently, or on which they named different favourites."""

    criterion: str
    """The criterion's name."""
    shares: dict[str, float]
    """For each member who has said anything, the criterion's expected share of their total weight."""
    favourites: dict[str, float | str]
    """The favourite or ideal value of each member who named one, if they differ."""
    text: str
    """The disagreement in one sentence."""


def _rankings(state: InterviewState) -> int:
    """Counts the answers that say more than which option is best."""
    return sum(len(reply.pairs) >= len(reply.asked.options) for reply in state.history.all(Preferred))


def _changes(member: MemberModel, favourite: Point, chosen: Point) -> list[Change]:
    """Lists the criteria on which the chosen option and a member's favourite differ, the weightiest first."""
    state, own = member.state, member.own(chosen)
    scale, mean = state.problem.scale, state.belief.posterior.sample.mean
    before = state.problem.raw_values(state.space.option(favourite).id)
    after = state.problem.raw_values(member.space.option(own).id)
    worths = np.add.reduceat((own.features - favourite.features) * mean, scale.starts)
    changes = [
        Change(criterion.name, before[criterion.name], after[criterion.name], scale.border.loss(float(worth)))
        for criterion, worth in zip(scale.criteria, worths, strict=True)
        if abs(worth) > PROOF_SLACK
    ]
    return sorted(changes, key=lambda change: -abs(change.worth))


def disagreements(criteria: tuple[Criterion, ...], states: Mapping[str, InterviewState]) -> tuple[Disagreement, ...]:
    """Lists where members differ, the widest first. A member who has said nothing is left out."""
    speakers = {name: state for name, state in states.items() if state.history.statements}
    shares = {name: _shares(state) for name, state in speakers.items()}
    named = defaultdict[str, dict[str, float | str]](dict)
    for name, state in speakers.items():
        for said in (each.said() for each in state.model.statements if isinstance(each, Favoured)):
            if said.value is not None:
                named[said.about][name] = said.value
    found = []
    for criterion in criteria if len(speakers) > 1 else ():
        own, favourites = {name: shares[name][criterion.name] for name in speakers}, named[criterion.name]
        least, *_, most = sorted(own, key=own.__getitem__)
        if len(set(favourites.values())) > 1:
            liked = listing(f"{name} favours {label(value)}" for name, value in favourites.items())
            found.append(Disagreement(criterion.name, own, favourites, f"On {criterion.title}, {liked}."))
        elif own[most] - own[least] >= NOTABLE_DIFFERENCE:
            text = f"{criterion.title} matters more to {most} ({own[most]:.0%}) than to {least} ({own[least]:.0%})."
            found.append(Disagreement(criterion.name, own, {}, text))
    return tuple(sorted(found, key=lambda each: min(each.shares.values()) - max(each.shares.values())))


def _shares(state: InterviewState) -> dict[str, float]:
    """Returns each criterion's expected share of a person's total weight."""
    scale = state.problem.scale
    effects = np.abs(scale.shares @ state.belief.posterior.sample.mean)
    if not scale.relative:
        effects *= [np.ptp(scale.curves[start].heights) for start in scale.starts]
    return {c.name: float(effect / (effects.sum() or 1)) for c, effect in zip(scale.criteria, effects, strict=True)}


def on_one_problem(interviews: Mapping[str, Interview]) -> dict[str, Interview]:
    """Checks the interviews, and reopens on the first member's problem any whose problem was loaded separately."""
    if not isinstance(interviews, Mapping) or not interviews:
        raise InputError('decide takes each member\'s interview by name, as in {"Ann": interview, "Bo": interview}')
    limits.at_most(len(interviews), MOST_MEMBERS, "members")
    for name, interview in interviews.items():
        if not isinstance(name, str) or not isinstance(interview, Interview):
            raise InputError(f"a member is a name with an Interview, not {brief(name)} with {brief(interview)}")
    members, (first, problem) = {}, next((name, each.problem) for name, each in interviews.items())
    problem.require_criteria()
    for name, interview in interviews.items():
        own = interview.problem
        if own.instance is problem.instance:
            members[name] = interview
        elif _definition(own) == _definition(problem):
            members[name] = Interview.from_dict(interview.to_dict(), problem)
        else:
            raise InputError(f"{name} and {first} were asked about different problems; load one for both interviews")
    return members


def _definition(problem: Problem) -> tuple[object, ...]:
    """Returns what two problems must share for a bound on one to hold on the other."""
    return problem.name, problem.scale, problem.instance.known, [rule.name for rule in problem.instance.rules]
