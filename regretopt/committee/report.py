"""Builds the decision report of a committee."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from regretopt.errors import listing
from regretopt.explain import phrases
from regretopt.explain.messages import message
from regretopt.interview.log.questions import RawValues
from regretopt.interview.report.document import Certify, Report
from regretopt.interview.report.people import Person, Presentation
from regretopt.interview.report.rivals import Rival, break_evens
from regretopt.interview.state import InterviewState
from regretopt.model.options import Option
from regretopt.tolerances import PROOF_SLACK

if TYPE_CHECKING:
    from regretopt.committee.decision import Change, Decision

MOST_RIVALS, MOST_CHANGES = 5, 3


def committee_report(
    decision: Decision, states: Mapping[str, InterviewState], shown: Presentation, certify: Certify
) -> Report:
    """Builds the report on a decision, given each member's state when it was made."""
    problem = shown.problem
    people = [Person(state, state.problem.raw_values(decision.option.id), shown, n) for n, state in states.items()]
    members = [["", "Answers", "Likely shortfall", "Proven at most", "Gives up", "Gains"]]
    for person in people:
        own = decision.members[person.name]
        losses = (phrases.loss(problem, each) for each in (own.expected_loss, own.max_regret))
        changes = (_in_words(person, each) for each in (own.gives_up, own.gains))
        members.append([person.name, str(own.answers), *losses, *changes])
    is_optimal = decision.status == "optimal"
    summary = [message("committeeOptimal" if is_optimal else "committeeOpen")]
    rivals = _favourites_as_rivals(decision, people)
    return Report(problem.name, shown, decision.option, people, decision.max_regret, summary, rivals, certify, members)


def _in_words(person: Person, changes: tuple[Change, ...]) -> str:
    phrased = [
        f"{person.titles[name]} {person.text(name, change.chosen)} instead of {person.text(name, change.favourite)}"
        for change in changes
        for name in [change.criterion]
    ]
    more = [f"and {len(phrased) - MOST_CHANGES} more"] * (len(phrased) > MOST_CHANGES)
    return "; ".join(phrased[:MOST_CHANGES] + more) or "nothing"


def _favourites_as_rivals(decision: Decision, people: list[Person]) -> list[Rival]:
    """Compares the choice with the members' own favourites, taking first those of the members who lose most."""
    backers: dict[Option, list[str]] = {}
    for name, member in sorted(decision.members.items(), key=lambda item: -item[1].expected_loss):
        if member.gives_up or member.gains:
            backers.setdefault(member.favourite, []).append(name)
    return [_compared(decision, people, option, names) for option, names in list(backers.items())[:MOST_RIVALS]]


def _compared(decision: Decision, people: list[Person], option: Option, backers: list[str]) -> Rival:
    first, problem = people[0], people[0].shown.problem
    values = {person: person.state.problem.raw_values(option.id) for person in people}
    now = {person: decision.members[person.name].expected_loss for person in people}

    def shortfalls(change: RawValues) -> dict[Person, float]:
        """Returns each member's expected loss from taking the rival, with some of its values changed."""
        return {p: now[p] + float(p.worths(p.choice).sum() - p.worths(values[p] | change).sum()) for p in people}

    then, role = shortfalls({}), f"what {listing(backers)} would choose alone"
    table = [["", "The choice", "This rival"]]
    for name in list(first.titles)[: len(problem.scale.criteria)]:
        if (own := first.text(name, first.choice[name])) != (other := first.text(name, values[first][name])):
            table.append([first.titles[name], own, other])
    if any(person.state.space.find(option.id) is None for person in people):
        verdict = "Another member ruled it out, by a must-have or an answer. They would have to take that back."
        return Rival(option, role, verdict, table, [])
    table += [
        [f"Likely shortfall of {p.name}", *(phrases.loss(problem, max(each[p], 0.0)) for each in (now, then))]
        for p in people
    ]
    loser, most = max(people, key=then.__getitem__), max(now.values())
    if then[loser] <= most + PROOF_SLACK * problem.scale.unit:
        is_optimal = decision.status == "optimal"
        reason = "its worst case is no better" if is_optimal else "no better worst case was proven for it"
        verdict = (
            f"On the likely weights it is as fair as the choice, or fairer. It was not chosen since {reason}. "
            "More answers could make it win."
        )
        return Rival(option, role, verdict, table, [])
    verdict = (
        f"It would probably leave {loser.name} {phrases.loss(problem, then[loser])} short, while the choice probably "
        f"leaves nobody more than {phrases.loss(problem, most)} short."
    )
    changes = break_evens(first, values[first], lambda change: most - max(shortfalls(change).values()))
    return Rival(option, role, verdict, table, changes)
