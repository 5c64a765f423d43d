"""The parts of the report that compare the choice with its close rivals, and say what would let each of them win."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from regretopt.deadline import TimeBudget
from regretopt.errors import listing
from regretopt.explain import phrases
from regretopt.explain.labels import format_rounded
from regretopt.interview.log.questions import RawValues
from regretopt.interview.report.people import Person
from regretopt.interview.results.explanation import Explanation, explain
from regretopt.interview.results.recommendation import Recommender
from regretopt.model.options import Option
from regretopt.spaces.base import Point
from regretopt.tolerances import PROOF_SLACK

LIKELY_RIVALS, CANDIDATES = 3, 40
DISTINCT_PLANS = 0.05
"""A solver's plans are separate rivals only if they differ by this share of some criterion's range."""
MOST_BREAK_EVENS = 2


class Rival(NamedTuple):
    option: Option
    role: str
    """Why it is in the report."""
    verdict: str
    table: list[list[str]]
    """The rows of its comparison with the choice. The first is the heading."""
    changes: list[str]
    """Things that would each be enough to make it win."""


def close_rivals(recommender: Recommender, person: Person) -> list[Rival]:
    """Compares the recommendation with the options likeliest to be best instead, and with its worst case."""
    state, best, case = recommender.state, recommender.choice.points[0], recommender.choice.case
    least = PROOF_SLACK if state.pool.complete else DISTINCT_PLANS
    compared = ~state.problem.scale.is_shape | state.pool.complete
    roles: dict[Point, str] = {}

    def is_new(point: Point) -> bool:
        return all(np.abs(point.features - other.features)[compared].max() > least for other in (best, *roles))

    for point in map(state.pool.point, recommender.estimates.contenders(CANDIDATES).tolist()):
        if len(roles) < LIKELY_RIVALS and is_new(point):
            roles[point] = "among the likeliest to be best instead"
    if case.attained > PROOF_SLACK and (case.rival in roles or is_new(case.rival)):
        roles[case.rival] = "the rival in the worst case"
    if not roles:  # the choice dominates everything, so any other option shows why
        with TimeBudget(state.settings.time_budget).stage() as deadline:
            roles = dict.fromkeys(state.space.filled([best], 2, deadline)[1:], "another option")
    rivals = []
    for point, role in roles.items():
        with TimeBudget(state.settings.time_budget).stage() as deadline:
            why = explain(recommender, (option := state.space.option(point)).id, deadline)
        rivals.append(_compared(person, option, role, why))
    return rivals


def _compared(person: Person, option: Option, role: str, why: Explanation) -> Rival:
    problem = person.state.problem
    values = problem.raw_values(option.id)
    table = [["", "The choice", "This rival", "Likely worth to the choice"]] + [
        [
            person.titles[each.name],
            person.text(each.name, person.choice[each.name]),
            person.text(each.name, values[each.name]),
            _signed(person, each.worth),
        ]
        for each in (*why.gains, *why.losses)
    ]
    own = person.worths(person.choice).sum()
    if why.appeal:
        table.append(["Appeal beyond the criteria", "", "", _signed(person, why.appeal)])
    lead = float(own - person.worths(values).sum()) + why.appeal
    table.append(["In all", "", "", _signed(person, lead)])
    changes = []
    if lead > PROOF_SLACK * problem.scale.unit:
        changes += break_evens(person, values, lambda change: person.worths(values | change).sum() - own - why.appeal)
        changes += _weight_change(person, why, lead)
    return Rival(option, role, _verdict(person, why, lead), table, changes)


def _signed(person: Person, worth: float) -> str:
    """Formats a difference of utility, with its sign."""
    size = phrases.weight(person.state.problem, abs(worth))
    return size if size.rstrip("%") == "0" else f"{'+' if worth > 0 else '-'}{size}"


def _verdict(person: Person, why: Explanation, lead: float) -> str:
    if why.verdict == "proven" and not why.answers:
        return "It is proven to be no better than the choice, and that needs none of the answers."
    if why.verdict == "proven":
        numbers = listing((str(person.question_numbers[each.question.id]) for each in why.answers), len(why.answers))
        settle = f"answer {numbers} settles" if len(why.answers) == 1 else f"answers {numbers} settle"
        return f"It is proven to be no better than the choice, on the conditions of the guarantee: {settle} it."
    chance = f"The chance that the choice is at least as good is {phrases.chance_in_words(why.chance)}."
    if lead > 0 and why.chance <= 0.5:
        return f"It is behind on the likely weights, but it may well be better. {chance}"
    if lead > 0:
        return f"It is probably worse, but the answers do not prove that. {chance}"
    return (
        "On the likely weights it is level with the choice or ahead of it. The choice is recommended since its worst "
        f"case is better, or since this rival lost a direct comparison. {chance}"
    )


def break_evens(person: Person, values: RawValues, lead: Callable[[RawValues], float]) -> list[str]:
    """Says how far single criteria of a rival would have to improve, within their ranges, for it to draw level.

    Args:
        person: Whose criteria and labels to use.
        values: The rival's raw values.
        lead: The rival's lead over the choice if some of its values change. It is negative if none does.
    """
    from scipy.optimize import brentq

    problem, found = person.state.problem, []
    for criterion in person.numeraires:
        name, (worst, best) = criterion.name, problem.scale.functions[problem.scale.index(criterion.name)].ends
        own = float(values[name])
        if lead({name: best}) <= 0:
            continue
        level = brentq(lambda x, name=name: lead({name: x}), own, best, xtol=1e-9 * abs(best - worst))
        way, words = (math.floor, "fell") if criterion.prefer == "low" else (math.ceil, "rose")
        needed = format_rounded(level, problem.unit_of(criterion), abs(level - own), way)
        text = f"its {person.titles[name]} {words} from {person.text(name, own)} to {needed}"
        found.append((not criterion.money, abs((level - own) / (best - worst)), text))
    return [text for *_, text in sorted(found)[:MOST_BREAK_EVENS]]


def _weight_change(person: Person, why: Explanation, lead: float) -> Iterator[str]:
    """Says how much more the rival's greatest advantage would have to matter, if it has one."""
    if not (losses := why.losses):
        return
    problem, name, factor = person.state.problem, losses[0].name, 1 + lead / -losses[0].worth
    now = person.expected_weights[name]
    then = factor * now / (1 + (factor - 1) * now if problem.scale.relative else 1)
    weights = f"{phrases.weight(problem, then)} instead of {phrases.weight(problem, now)}"
    contradiction = ", which what was said rules out" * (why.verdict == "proven")
    yield f"{person.titles[name]} had a weight of {weights}, with the others in proportion{contradiction}"
