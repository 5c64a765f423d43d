"""The strategies that choose the next question.

A strategy yields sets of options, the best first, and the first set that is new is asked. EUS is the expected utility
of selection: that of the option which the person would pick from the set.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Literal, Protocol

import numpy as np

from regretopt.arrays import Floats
from regretopt.bayes import search as selection
from regretopt.deadline import Deadline, Share
from regretopt.display import brief
from regretopt.errors import InputError, one_of
from regretopt.interview.log.answers import Reply, Skipped
from regretopt.interview.log.questions import Purpose
from regretopt.interview.questions.closing import closing_set
from regretopt.interview.questions.overrides import (
    meeting_more_wishes,
    overriding_question,
    resembles_rejected,
    upset_challenge,
)
from regretopt.interview.questions.stopping import questions_left, stops_as_confident
from regretopt.interview.questions.view import InterviewView, reporting_failure_of
from regretopt.interview.results.estimates import fingerprint
from regretopt.interview.results.recommendation import Recommender
from regretopt.interview.settings import CUSTOM
from regretopt.model.options import Option
from regretopt.regret.minimax import current_solution, minimax, query_iteration
from regretopt.regret.union import greatest_lead
from regretopt.spaces.base import Capability, Point, distinct, stack
from regretopt.tolerances import CLOSED_EUS, LEAST_LEAD, PROOF_SLACK
from regretopt.utility.scale import Scale

EFFORT = 1.5e6
"""How many utilities the search for the best set may read."""
NEARLY_AS_USEFUL = 0.9
"""The share of the best set's value of information that an easier one must keep."""
Sets = Iterator[list[Point]]
Chosen = tuple[list[Point], Purpose | None]
StrategyName = Literal["default", "eus", "eus-iteration", "regret", "regret-iteration", "current", "random"]
OPENING_EUS_QUESTIONS = 5
FALLBACKS = 50
MOST_PASSED_OVER = 5
"""How many sets that resemble a rejected option are passed over, before the first of them is asked after all."""
OVERTIME = ((0.5, 3), (2.0, 9), (6.0, 27))
"""The length of each further try, where the time budget gave no question worth asking: in seconds, or if that is
longer, in multiples of the slowest solve of the load."""
BAYESIAN_STRATEGIES = ("default", "eus", "eus-iteration")
MOST_CUSTOM_SETS = 1_000
CANDIDATES = 120
"""How many of the likeliest best options are searched for a question."""


class Strategy(Protocol):
    """A way to choose questions. Any function or callable object with this signature is one."""

    def __call__(self, view: InterviewView, /) -> Iterable[Iterable[Option | str]]:
        """Yields sets of at most `view.k` options or ids that are on offer, the best question first.

        The first set that is new and has two options that differ is asked, shuffled. If none of the first 1,000 is,
        the interview finds a question itself.
        """


@dataclass(frozen=True)
class BuiltInStrategy:
    """A named strategy. The interview calls `sets` directly, and a user's strategy may call the object."""

    name: str
    sets: Callable[[Recommender, Deadline, np.random.Generator], Sets] = field(repr=False)

    def __call__(self, view: InterviewView, /) -> Iterator[list[Option]]:
        state = view._recommender.state
        with state.budget.stage() as deadline:
            sets = self.sets(view._recommender, deadline, view.rng)
        for points in sets:
            yield list(map(state.space.option, state.problem.aligned(state.space, points, deadline)))


def next_question(recommender: Recommender, strategy: Strategy) -> Chosen | None:
    """Chooses the options of the next question, in random order, and its purpose if it overrides the strategy.

    Returns None if no question is worth asking, or if time ran out, which sets `recommender.out_of_time`.
    """
    state, view = recommender.state, InterviewView(recommender)
    is_time_limited = state.settings.time_budget is not None and not state.pool.complete
    is_bayesian = strategy_name(strategy) in BAYESIAN_STRATEGIES
    found = (
        None
        if is_time_limited and is_bayesian and recommender.needs_more_options
        else _choose(recommender, strategy, view)
    )
    if found is None and (is_time_limited or state.budget.cut_short):
        found = _in_overtime(
            recommender, strategy if isinstance(strategy, BuiltInStrategy) else STRATEGIES["current"], view
        )
    if found is None:
        return None
    members, purpose = found
    # People favour the first option, so it must not always be the current best.
    return [members[at] for at in view.rng.permutation(len(members))], purpose


def _choose(recommender: Recommender, strategy: Strategy, view: InterviewView) -> Chosen | None:
    """Makes one attempt at a question: an override if there is one, or else the strategy's first new set."""
    state, _ = recommender.state, recommender.choice  # the bound gets its time first, as it matters more
    with state.budget.stage(Share.QUESTION) as deadline:
        members, purpose = overriding_question(recommender, deadline, questions_left(state) == 1) or ([], None)
        if len(members) < 2:
            members, purpose = _first_new_set(recommender, strategy, view, deadline), None
        recommender.out_of_time = not members and state.space.cut_short(deadline)
    if members and (purpose == "unlike" or (purpose is None and isinstance(strategy, BuiltInStrategy))):
        with state.budget.stage(Share.NEEDLESS_PARTS) as deadline:
            members = state.problem.aligned(state.space, members, deadline)
    return (members, purpose) if members else None


def _in_overtime(recommender: Recommender, strategy: Strategy, view: InterviewView) -> Chosen | None:
    """Repeats the step with ever more time, since a late question is better than a poor recommendation."""
    state, is_bayesian = recommender.state, strategy_name(strategy) in BAYESIAN_STRATEGIES
    for attempt, (seconds, solves) in enumerate(OVERTIME, 1):
        with state.budget.overtime(max(seconds, solves * state.problem.slowest_solve)) as deadline:
            recommender.start_over()
            if is_bayesian and recommender.needs_more_options and attempt < len(OVERTIME):
                continue
            if stops_as_confident(recommender):
                return None
            found = _choose(recommender, strategy, view)
            recommender.out_of_time |= deadline.ran_out
            if found or not recommender.out_of_time:
                return found
    return None


def _first_new_set(
    recommender: Recommender, strategy: Strategy, view: InterviewView, deadline: Deadline
) -> list[Point]:
    """Returns the first set that was not asked before, preferring one that resembles no rejected option."""
    state, is_built_in = recommender.state, isinstance(strategy, BuiltInStrategy)
    # Only a repeated answer can outvote a mistake.
    barred = [r.subject for r in state.history.all(Reply) if isinstance(r, Skipped) or not state.settings.mistakes]
    seen = {frozenset(map(fingerprint, state.shown_features.get(question, ()))) for question in barred}
    own = (
        strategy.sets(recommender, deadline, view.rng)
        if isinstance(strategy, BuiltInStrategy)
        else _custom(strategy, view)
    )
    passed_over: list[list[Point]] = []
    for offered in chain(own, _fallbacks(recommender, deadline, view.rng)):
        members = {fingerprint(point.features): point for point in offered}
        if len(members) < 2 or frozenset(members) in seen:
            continue
        if not is_built_in or not resembles_rejected(recommender, stack(members.values())).any():
            return list(members.values())
        passed_over.append(list(members.values()))
        if len(passed_over) > MOST_PASSED_OVER:
            break
    return next(iter(passed_over), [])


def _fallbacks(recommender: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    """Yields further sets for when a strategy has no new one, unless the choice is proven best within the margin."""
    if recommender.choice.upper > recommender.state.margin + PROOF_SLACK:
        yield from _current_solution(recommender, deadline, rng)
        for members in _random(recommender, deadline, rng):
            yield _possible_winners(recommender, members, deadline)


def _default(recommender: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    """Asks EUS questions, which find the best option, and alternates with regret questions if a proof is wanted."""
    state = recommender.state
    if state.tolerance is not None and state.settings.k > 2:
        yield closing_set(recommender, deadline, rng)
    if state.tolerance is None and (members := upset_challenge(recommender)):
        yield members
    learned = len(state.belief.cuts) - OPENING_EUS_QUESTIONS
    # Where values may bend a proof is far off, so it is pursued only for someone who asks for one.
    wants_proof = state.tolerance is not None or not (state.settings.curved or state.belief.item_effects)
    proving = wants_proof and learned >= 0 and (learned % 2 == 0 or recommender.is_confident)
    first, second = (_setwise_regret, _eus) if proving else (_eus, _setwise_regret)
    # A wish that the answers seem to outweigh may only have met the wrong options so far.
    if not proving and len(state.history.all(Reply)) % 3 == 2 and (wished := meeting_more_wishes(recommender)):
        yield [recommender.choice.points[0], wished]
    yield from chain(first(recommender, deadline, rng), second(recommender, deadline, rng))


def best_set(utilities: Floats, k: int, deadline: Deadline) -> list[int]:
    """Returns the k rows of `utilities` (options, scenarios) with the greatest EUS."""
    chosen = selection.lazy_greedy(utilities, k)
    if len(chosen) < k:
        return chosen
    # The search runs on differences from the greedy set, in single precision. What it finds is then checked in double.
    top = utilities[chosen].max(axis=0)
    ahead = np.subtract(utilities, top, out=np.empty(utilities.shape, np.float32))
    found = selection.BranchAndBound(ahead, np.zeros(len(ahead)), k, 0.0, deadline, EFFORT).chosen
    return found if found and (utilities[found].max(axis=0) - top).sum() > CLOSED_EUS else chosen


def easiest(chosen: list[int], utilities: Floats, features: Floats, scale: Scale) -> list[int]:
    """Swaps members for others so that the set differs in fewer criteria and keeps nearly all its value."""
    unasked, everything = utilities.sum(axis=1).max(), np.arange(len(utilities))
    least = unasked + NEARLY_AS_USEFUL * (utilities[chosen].max(axis=0).sum() - unasked)
    chosen = list(chosen)
    for place in reversed(range(len(chosen) if len(chosen) > 1 else 0)):
        others = chosen[:place] + chosen[place + 1 :]
        top = utilities[others].max(axis=0)
        gains = selection.gains(utilities, everything, top)
        differs = scale.distances(features, features[others[0]]) > 0
        counts = (differs | differs[others].any(axis=0)).sum(axis=1)
        useful = np.flatnonzero((top.sum() + gains >= least) & (gains > CLOSED_EUS))
        if len(useful) and counts[useful].min() < counts[chosen[place]]:
            chosen[place] = int(useful[np.lexsort((-gains[useful], counts[useful]))[0]])
    return chosen


def _possible_winners(recommender: Recommender, members: list[Point], deadline: Deadline) -> list[Point]:
    """Keeps the members that the person might prefer by more than the margin. A question needs two of them."""
    kept, weights = list(members), recommender.state.belief.weights
    least = recommender.state.margin + LEAST_LEAD
    for member in reversed(members):
        others = [other for other in kept if other != member]
        if others and greatest_lead(weights, member.features, stack(others), deadline) <= least:
            kept = others
    return kept


def _random(recommender: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    for _ in range(FALLBACKS):
        yield recommender.state.space.sample(recommender.state.settings.k, rng, deadline)


def _current_solution(recommender: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    """Yields the minimax-regret option with its strongest rivals (the current solution strategy)."""
    search = recommender.state.regret(deadline)
    members = current_solution(search, recommender.state.settings.k)
    if not (margin := recommender.state.margin) or recommender.choice.upper > margin + PROOF_SLACK:
        yield members
    # Reached when that question was skipped: any two options that are each best somewhere will do.
    favourites = (search.witnesses() @ search.pool.features.T).argmax(axis=1)
    leaders = distinct([*members, *map(search.pool.point, favourites.tolist())])
    for at, first in enumerate(leaders[:10]):
        for second in leaders[at + 1 :]:
            yield _possible_winners(recommender, [first, second], deadline)


def _setwise_regret(recommender: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    """Yields the set with the least setwise max regret."""
    state = recommender.state
    yield _possible_winners(
        recommender, minimax(state.regret(deadline.share(Share.REGRET_QUESTION)), state.settings.k).points, deadline
    )
    yield from _current_solution(recommender, deadline, rng)


def _regret_iteration(recommender: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    """Yields the current solution's set, improved by query iteration."""
    search = recommender.state.regret(deadline.share(Share.REGRET_QUESTION))
    start = current_solution(search, recommender.state.settings.k)
    yield _possible_winners(recommender, query_iteration(search, start), deadline)
    yield from _current_solution(recommender, deadline, rng)


def _eus(recommender: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    """Yields the set with the greatest EUS among the likeliest best options, made easier to compare."""
    search, k, estimates = (
        replace(recommender.search, deadline=deadline),
        recommender.state.settings.k,
        recommender.estimates,
    )
    rows = estimates.contenders(4 * CANDIDATES)
    if len(rows) > 2 and recommender.is_held_back:  # more wins could not make it the recommendation
        rows = rows[rows != estimates.expected.argmax()]
    unlike = ~resembles_rejected(recommender, search.pool.features[rows])
    rows = (rows[unlike] if unlike.sum() > 1 else rows)[:CANDIDATES]
    features = search.pool.features[rows]
    utilities = search.sample.utilities(features)
    chosen = best_set(utilities, k, deadline)
    members = [search.pool.point(rows[at]) for at in chosen]
    if not search.pool.complete and unlike.all():
        # Where each option takes a solve, the first step gains nearly all, and on a continuum the steps never end.
        improve = search.query_iteration if search.pool.space.can(Capability.BATCHES) else search.transform
        if (improved := improve(members)) != members:
            yield improved
    yield [search.pool.point(rows[at]) for at in easiest(chosen, utilities, features, recommender.state.problem.scale)]
    yield members
    # Reached when that was asked before: keep all but the last member, and try the next best.
    kept = chosen[: max(len(chosen) - 1, 1)]
    gains = selection.gains(utilities, np.arange(len(rows)), utilities[kept].max(axis=0))
    for last in np.argsort(-gains)[:FALLBACKS]:
        if gains[last] > CLOSED_EUS:
            yield [search.pool.point(rows[at]) for at in (*kept, last)]


def _eus_iteration(recommender: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    """Yields the sets that query iteration reaches from random starts, by falling EUS."""
    search = recommender.state.bayes(deadline)
    found = [
        search.query_iteration(search.starting_set(recommender.state.settings.k, "sampled", rng)) for _ in range(5)
    ]
    yield from sorted(found, key=search.eus, reverse=True)
    yield from _eus(recommender, deadline, rng)


STRATEGIES: dict[str, Strategy] = {
    strategy.name: strategy
    for strategy in (
        BuiltInStrategy("default", _default),
        BuiltInStrategy("eus", _eus),
        BuiltInStrategy("eus-iteration", _eus_iteration),
        BuiltInStrategy("regret", _setwise_regret),
        BuiltInStrategy("regret-iteration", _regret_iteration),
        BuiltInStrategy("current", _current_solution),
        BuiltInStrategy("random", _random),
    )
}
"""The built-in strategies by name, for your own to call."""


def strategy_of(strategy: object) -> Strategy:
    """Resolves a strategy's name, or checks that a user's own is callable."""
    if isinstance(strategy, str):
        return STRATEGIES[one_of("strategy", strategy, STRATEGIES)]
    if not callable(strategy) or isinstance(strategy, type):
        raise InputError(f"a strategy is a name, a function or a callable object, not {brief(strategy)}")
    return strategy


def strategy_name(strategy: Strategy) -> str:
    return strategy.name if isinstance(strategy, BuiltInStrategy) else CUSTOM


def _custom(strategy: Strategy, view: InterviewView) -> Sets:
    """Yields the sets of a user's strategy, after checking them."""
    with reporting_failure_of("strategy", strategy):
        for offered in islice(_as_iterable(strategy(view)), MOST_CUSTOM_SETS):
            members = list(islice(_as_iterable(offered), view.k + 1))
            if len(members) > view.k:
                raise InputError(f"it gave a set of more than k = {view.k} options")
            yield [_feasible_point(member, view) for member in members]


def _as_iterable(given: object) -> Iterable[object]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"it must yield lists of options, but gave {brief(given)}")
    return given


def _feasible_point(member: object, view: InterviewView) -> Point:
    name = member.id if isinstance(member, Option) else member
    if not isinstance(name, str) or (point := view._state.space.find(name)) is None:
        raise InputError(f"{brief(member)} is not an option on offer, or the id of one")
    return point
