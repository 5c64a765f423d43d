"""Asks the members of a committee the questions that tighten the bound on their compromise.

An ordinary interview learns which option a person likes best. A committee needs to know how far another option, the
compromise, falls short of that. So an aimed question shows options that the member's likely weights and the witnesses
of the compromise's max regret put in opposite orders. Ranking them then cuts those witnesses off.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from regretopt import limits
from regretopt.arrays import Floats
from regretopt.committee.compromise import Compromise
from regretopt.committee.decision import MOST_MEMBERS, Decision, decide, on_one_problem
from regretopt.committee.members import ClashError, joint_feasible_set, member_models
from regretopt.deadline import Deadline, Share
from regretopt.display import Displayed, Row, brief
from regretopt.errors import InputError, OutOfTimeError, one_of
from regretopt.interview.interview import Interview
from regretopt.interview.log.history import Statement
from regretopt.interview.log.questions import Question
from regretopt.interview.questions.strategies import BuiltInStrategy, Sets
from regretopt.interview.results.estimates import fingerprint
from regretopt.interview.results.recommendation import Recommender
from regretopt.problem import Problem
from regretopt.regret.adversaries.base import WorstCase, against_one_rival
from regretopt.regret.search import RegretSearch
from regretopt.regret.union import over_union
from regretopt.spaces.base import Capability, Point, distinct, stack
from regretopt.tolerances import OPEN_GAP

MEMBER_SETTINGS: Mapping[str, Any] = {"k": 4, "stop": "max_questions", "max_questions": 10}
"""The default settings of a member's interview: ten rankings of four options."""
UNDOMINATED, RANDOM, SCENARIOS, STARTS = 40, 200, 32, 20
"""How many undominated options, random options, posterior scenarios and starts the search for a question uses."""
LIKELY_RIVALS, WORST_RIVALS = 3, slice(1, 40, 8)
"""Further witnesses come from some of the member's likely favourites, and from these ranks under the worst weights."""
ANSWERS_BEFORE_MINIMAX = 5
CLOSE_CALL = 0.05
"""A pair counts half if its likely utilities differ by this much, since the cut that it gives is that much looser."""


class Committee(Displayed):
    """Interviews several people for one decision, with questions that aim at their compromise.

    Args:
        problem: The options and criteria, from `load`.
        members: The members' names.
        settings: Keywords of `Interview` for each member. By default they rank ten sets of four options.
    """

    def __init__(self, problem: Problem, members: Iterable[str], **settings: Any) -> None:
        problem.require_criteria()
        self.interviews: dict[str, Interview] = {
            name: Interview(problem, **{**MEMBER_SETTINGS, **settings}) for name in _checked(members)
        }
        """Each member's interview by name, through which they also state requirements and wishes."""

    @classmethod
    def of(cls, interviews: Mapping[str, Interview]) -> Committee:
        """Goes on with interviews that were begun or saved earlier, by their members' names."""
        on_one_problem(interviews)
        committee = cls.__new__(cls)
        committee.interviews = dict(interviews)
        return committee

    def ask(self, member: str) -> Question | None:
        """Returns a member's pending question, or chooses a new one. Returns None when their interview has ended."""
        return ask_member(self._interview(member), partial(target_of, self.interviews))

    def tell(
        self,
        member: str,
        question: Question | str,
        choice: int | str | Sequence[int] | None = None,
        *,
        best: int | None = None,
        worst: int | None = None,
    ) -> None:
        """Records a member's answer, usually a list of indices, best first. See `Interview.tell`."""
        self._interview(member).tell(question, choice, best=best, worst=worst)

    def decide(self, *, time_limit: float | None = 10.0) -> Decision:
        """Returns what `regretopt.decide` does for the members' interviews."""
        return decide(self.interviews, time_limit=time_limit)

    def _interview(self, member: str) -> Interview:
        return self.interviews[one_of("member", member, self.interviews)]

    def _facts(self) -> Row:
        return {"members": list(self.interviews)}

    def _rows(self) -> list[Row]:
        return [{"member": name, "answers": len(each.answers)} for name, each in self.interviews.items()]


def _checked(members: Iterable[str]) -> list[str]:
    names = list(members) if isinstance(members, Iterable) and not isinstance(members, str | Mapping) else []
    if not names or not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise InputError(f'members are different names, as in ["Ann", "Bo"], not {brief(members)}')
    limits.at_most(len(names), MOST_MEMBERS, "members")
    return names


@dataclass(frozen=True)
class Target:
    """What the members' questions aim at. It holds no search, so threads may share it."""

    options: tuple[str, ...]
    """The ids of the likeliest compromise, and of the minimax-regret option if that is another."""
    restrictions: tuple[Statement, ...]
    """What any member has required or ruled out. No loss is measured against an option that these exclude."""


def target_of(interviews: Mapping[str, Interview], deadline: Deadline) -> Target | None:
    """Finds the likeliest compromise. Returns None if no option is known that every member accepts.

    A member who has not begun counts by the prior, so those who answer first still aim at a plausible compromise.
    """
    members = on_one_problem(interviews)
    states = {name: interview._state for name, interview in members.items()}
    try:
        feasible = joint_feasible_set(next(iter(members.values())).problem, states, [], deadline)
        space, signs, models = member_models(feasible, list(states.values()))
        compromise = Compromise(space, signs, models, deadline.share(Share.COMMITTEE_START))
        options = [compromise.best_guess]
        # No answer can bound the loss against an option that a member prefers to all others. So the likeliest
        # compromise may never be proven, and then the safest one needs answers too. Early on, that one is arbitrary.
        if all(len(state.belief.cuts) >= ANSWERS_BEFORE_MINIMAX for state in states.values()):
            compromise.search(deadline.share(Share.COMMITTEE_SEARCH))
            options.append(compromise.best)
    except (ClashError, OutOfTimeError):  # `decide` reports these, and meanwhile the members can still answer
        return None
    return Target(tuple(space.option(each).id for each in distinct(options)), feasible.statements)


def ask_member(interview: Interview, find_target: Callable[[Deadline], Target | None]) -> Question | None:
    """Asks like `Interview.ask`, but aims a new question at the target unless the member has another strategy.

    A member's first question is an ordinary one, which tells most about their tastes.
    """
    usual = interview._strategy
    if not isinstance(usual, BuiltInStrategy) or usual.name != "default":
        return interview.ask()

    def sets(recommender: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
        if recommender.state.belief.cuts and (target := find_target(deadline.share(Share.COMMITTEE_TARGET))):
            yield from _aimed_sets(target, recommender, deadline, rng)
        yield from usual.sets(recommender, deadline, rng)

    interview._strategy = BuiltInStrategy(usual.name, sets)
    try:
        return interview.ask()
    finally:
        interview._strategy = usual


def _aimed_sets(target: Target, recommender: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    """Yields the sets whose ranking is expected to cut the compromise's witnesses deepest."""
    state, sample = recommender.state, recommender.state.belief.posterior.sample
    try:
        pool = state.regret(deadline).pool
        if target.restrictions:
            accepted = state.feasible.after([*state.feasible.statements, *target.restrictions], deadline)
            pool = pool.narrowed(accepted.space.scored_by(state.space.basis), deadline)
        if not (aims := [point for id in target.options if (point := pool.space.find(id))]):
            return
        search = RegretSearch.over(pool, state.belief.weights, deadline.share(Share.REGRET_QUESTION), prove=False)
        likely = sample.weights[rng.choice(len(sample.chances), SCENARIOS, p=sample.chances)]
        cases = [(aim, case) for aim in aims for case in _worst_cases(search, aim, likely, rng)]
    except OutOfTimeError:
        return
    # No answer can take a bound below the real loss, so a witness counts by how far it exceeds the likely one.
    best = (pool.features @ sample.mean).max()
    excess = np.maximum([case.attained - (best - aim.features @ sample.mean) for aim, case in cases], 0)
    if excess.max() <= OPEN_GAP:
        return
    # Dominated options allow comparisons that isolate a criterion. All come from the member's own feasible set, so
    # that a question does not show what the others require.
    candidates = [
        *aims,
        *(case.rival for _, case in cases),
        recommender.favourite,
        *map(state.pool.point, rng.permutation(len(state.pool.features))[:UNDOMINATED].tolist()),
        *(state.space.sample(RANDOM, rng, deadline) if state.space.can(Capability.BATCHES) else ()),
    ]
    points = list({fingerprint(point.features): point for point in reversed(candidates)}.values())
    margin = state.problem.scale.border.inner_loss(state.settings.margin)
    values = _pair_values(stack(points), likely, np.array([case.weights for _, case in cases]), excess**2, margin)
    for chosen in _best_sets(values, state.settings.k):
        yield [points[at] for at in chosen]


def _worst_cases(search: RegretSearch, option: Point, likely: Floats, rng: np.random.Generator) -> list[WorstCase]:
    """Returns an option's worst case, and then its worst cases against some other rivals."""
    worst, pool = search.worst_case([option]), search.pool
    favourites = rng.permutation(np.unique((likely @ pool.features.T).argmax(axis=1)))[:LIKELY_RIVALS]
    runners_up = np.argsort(-pool.features @ worst.weights)[WORST_RIVALS]
    others = (
        over_union(search.weights, partial(against_one_rival, rival, members=option.features[None]), search.deadline)
        for rival in map(pool.point, np.union1d(favourites, runners_up).tolist())
        if not search.deadline.expired
    )
    return [worst, *(case for case in others if case is not None)]


def _pair_values(features: Floats, likely: Floats, witnesses: Floats, importance: Floats, margin: float) -> Floats:
    """Returns, for each pair of options, the expected depth to which their comparison cuts the witnesses."""
    chances, depths = np.zeros((2, len(features), len(features)))
    for utilities in likely @ features.T:
        leads = np.subtract.outer(utilities, utilities)
        chances += (leads > 0) / (1 + np.abs(leads) / CLOSE_CALL)
    for utilities, weight in zip(witnesses @ features.T, importance, strict=True):
        depths += weight * np.maximum(-np.subtract.outer(utilities, utilities) - margin, 0)
    values: Floats = chances * depths / len(likely)
    return values + values.T


def _best_sets(values: Floats, k: int) -> Iterator[list[int]]:
    """Grows a set of k greedily from each of the best starts, and yields those with any value, the best first."""
    found = []
    for start in np.argsort(-values.max(axis=1))[:STARTS].tolist():
        chosen = [start]
        while len(chosen) < min(k, len(values)):
            gains = values[chosen].sum(axis=0)
            gains[chosen] = -np.inf
            chosen.append(int(gains.argmax()))
        found.append((values[np.ix_(chosen, chosen)].sum(), chosen))
    yield from (chosen for value, chosen in sorted(found, reverse=True) if value > 0)
