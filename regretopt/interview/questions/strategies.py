"""The strategies that choose the next question.

Which question to ask. A strategy offers sets in order of merit, and the first acceptable one is asked.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Literal, Protocol

import numpy as np

from regretopt.arrays import Floats
from regretopt.bayes import search as selection
from regretopt.deadline import Deadline
from regretopt.display import brief
from regretopt.errors import InputError, one_of
from regretopt.interview.log.answers import Reply, Skipped
from regretopt.interview.log.questions import Purpose
from regretopt.interview.questions.overrides import is_like_rejected, meeting_more_wishes, steered
from regretopt.interview.questions.stopping import stops_as_confident
from regretopt.interview.questions.view import InterviewView, blamed_on
from regretopt.interview.results.recommender import Recommender, content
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


def best_set(utilities: Floats, k: int, deadline: Deadline) -> list[int]:
    """Rows of (options, scenarios) with the greatest expected utility of selection."""
    chosen = selection.lazy_greedy(utilities, k)
    if len(chosen) < k:
        return chosen
    to_beat = utilities[chosen].max(axis=0).sum()
    return selection.BranchAndBound(utilities, np.zeros(len(utilities)), k, to_beat, deadline, EFFORT).chosen or chosen


def easiest(chosen: list[int], utilities: Floats, features: Floats, scale: Scale) -> list[int]:
    """Swaps members for others that make the set differ in fewer criteria."""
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


Sets = Iterator[list[Point]]
Chosen = tuple[list[Point], Purpose | None]
StrategyName = Literal["default", "eus", "eus-iteration", "regret", "regret-iteration", "current", "random"]

OPENING_EUS_QUESTIONS = 5
FALLBACKS = 50
MOST_UNWELCOME = 5
"""Sets passed over for a near twin of a rejected option, before the first of them is asked after all."""
OVERTIME = ((0.5, 3), (2.0, 9), (6.0, 27))
"""The length of each further try, where the time budget gave no question worth asking: in seconds, or if that is
longer, in multiples of the slowest solve of the load."""
BAYESIAN_STRATEGIES = ("default", "eus", "eus-iteration")
MOST_CUSTOM_SETS = 1_000
CANDIDATES = 120
"""How many of the likeliest best options are searched for a question."""


class Strategy(Protocol):
    """Any function or callable object of this form."""

    def __call__(self, view: InterviewView, /) -> Iterable[Iterable[Option | str]]:
        """Yields sets of at most `view.k` options or ids that are on offer, the best question first.

        The first set that is new and has two options that differ is asked, shuffled. If none of the first 1,000 is,
        the interview finds a question itself.
        """


@dataclass(frozen=True)
class BuiltInStrategy:
    name: str
    sets: Callable[[Recommender, Deadline, np.random.Generator], Sets] = field(repr=False)

    def __call__(self, view: InterviewView, /) -> Iterator[list[Option]]:
        step = view._advice.step
        with step.budget.stage() as deadline:
            sets = self.sets(view._advice, deadline, view.rng)
        for points in sets:
            yield list(map(step.space.option, step.problem.readable(step.space, points, deadline)))


def _undecided(advice: Recommender, members: list[Point], deadline: Deadline) -> list[Point]:
    """The members that the person might strictly prefer. A question teaches nothing unless there are two."""
    kept, weights = list(members), advice.step.belief.weights
    for member in reversed(members):
        others = [other for other in kept if other != member]
        if others and greatest_lead(weights, member.features, stack(others), deadline) <= LEAST_LEAD:
            kept = others
    return kept


def _random(advice: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    for _ in range(FALLBACKS):
        yield advice.step.space.sample(advice.step.settings.k, rng, deadline)


def _current_solution(advice: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    search = advice.step.regret(deadline)
    members = current_solution(search, advice.step.settings.k)
    yield members
    # Reached when that question was skipped: any two options that are each best somewhere will do.
    favourites = (search.witnesses() @ search.pool.features.T).argmax(axis=1)
    leaders = distinct([*members, *map(search.pool.point, favourites.tolist())])
    for at, first in enumerate(leaders[:10]):
        for second in leaders[at + 1 :]:
            yield _undecided(advice, [first, second], deadline)


def _setwise_regret(advice: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    step = advice.step
    yield _undecided(advice, minimax(step.regret(deadline.share(0.8)), step.settings.k).points, deadline)
    yield from _current_solution(advice, deadline, rng)


def _regret_iteration(advice: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    search = advice.step.regret(deadline.share(0.8))
    start = current_solution(search, advice.step.settings.k)
    yield _undecided(advice, query_iteration(search, start), deadline)
    yield from _current_solution(advice, deadline, rng)


def _eus(advice: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    search, k, estimates = replace(advice.search, deadline=deadline), advice.step.settings.k, advice.estimates
    rows = estimates.contenders(4 * CANDIDATES)
    unlike = ~is_like_rejected(advice, search.pool.features[rows])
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
    yield [search.pool.point(rows[at]) for at in easiest(chosen, utilities, features, advice.step.problem.scale)]
    yield members
    # Reached when that was asked before: keep all but the last member, and try the next best.
    kept = chosen[: max(len(chosen) - 1, 1)]
    gains = selection.gains(utilities, np.arange(len(rows)), utilities[kept].max(axis=0))
    for last in np.argsort(-gains)[:FALLBACKS]:
        if gains[last] > CLOSED_EUS:
            yield [search.pool.point(rows[at]) for at in (*kept, last)]


def _eus_iteration(advice: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    search = advice.step.bayes(deadline)
    found = [search.query_iteration(search.starting_set(advice.step.settings.k, "sampled", rng)) for _ in range(5)]
    yield from sorted(found, key=search.eus, reverse=True)
    yield from _eus(advice, deadline, rng)


def _default(advice: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    """Bayesian questions find the best option and notice slips; regret questions prove it."""
    step = advice.step
    learned = len(step.belief.cuts) - OPENING_EUS_QUESTIONS
    # Where values may bend a proof is far off, so it is pursued only for someone who asks for one.
    wants_proof = step.tolerance is not None or not (step.settings.curved or step.belief.appeal)
    proving = wants_proof and learned >= 0 and (learned % 2 == 0 or advice.is_confident)
    first, second = (_setwise_regret, _eus) if proving else (_eus, _setwise_regret)
    # A wish that the answers seem to outweigh may only have met the wrong options so far.
    if not proving and len(step.history.all(Reply)) % 3 == 2 and (wished := meeting_more_wishes(advice)):
        yield [advice.choice.points[0], wished]
    yield from chain(first(advice, deadline, rng), second(advice, deadline, rng))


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
    if isinstance(strategy, str):
        return STRATEGIES[one_of("strategy", strategy, STRATEGIES)]
    if not callable(strategy) or isinstance(strategy, type):
        raise InputError(f"a strategy is a name, a function or a callable object, not {brief(strategy)}")
    return strategy


def strategy_name(strategy: Strategy) -> str:
    return strategy.name if isinstance(strategy, BuiltInStrategy) else CUSTOM


def _custom(strategy: Strategy, view: InterviewView) -> Sets:
    with blamed_on("strategy", strategy):
        for offered in islice(_several(strategy(view)), MOST_CUSTOM_SETS):
            members = list(islice(_several(offered), view.k + 1))
            if len(members) > view.k:
                raise InputError(f"it gave a set of more than k = {view.k} options")
            yield [_on_offer(member, view) for member in members]


def _several(given: object) -> Iterable[object]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"it must yield lists of options, but gave {brief(given)}")
    return given


def _on_offer(member: object, view: InterviewView) -> Point:
    name = member.id if isinstance(member, Option) else member
    if not isinstance(name, str) or (point := view._step.space.find(name)) is None:
        raise InputError(f"{brief(member)} is not an option on offer, or the id of one")
    return point


def _last_resorts(advice: Recommender, deadline: Deadline, rng: np.random.Generator) -> Sets:
    if advice.choice.upper > PROOF_SLACK:
        yield from _current_solution(advice, deadline, rng)
        for members in _random(advice, deadline, rng):
            yield _undecided(advice, members, deadline)


def next_question(advice: Recommender, strategy: Strategy) -> Chosen | None:
    """None when every question worth asking has been asked, or with `advice.out_of_time` when none was found."""
    step, view = advice.step, InterviewView(advice)
    is_hurried = step.settings.time_budget is not None and not step.pool.complete
    is_bayesian = strategy_name(strategy) in BAYESIAN_STRATEGIES
    found = None if is_hurried and is_bayesian and advice.needs_more_options else _choose(advice, strategy, view)
    if found is None and (is_hurried or step.budget.cut_short):
        found = _in_overtime(advice, strategy if isinstance(strategy, BuiltInStrategy) else STRATEGIES["current"], view)
    if found is None:
        return None
    members, purpose = found
    # People favour the first option, so it must not always be the current best.
    return [members[at] for at in view.rng.permutation(len(members))], purpose


def _choose(advice: Recommender, strategy: Strategy, view: InterviewView) -> Chosen | None:
    step, _ = advice.step, advice.choice  # the bound comes first: a blunt question costs less than a loose proof
    with step.budget.stage(0.6) as deadline:
        members, purpose = steered(advice, deadline) or ([], None)
        if len(members) < 2:
            members, purpose = _first_new(advice, strategy, view, deadline), None
        advice.out_of_time = not members and step.space.cut_short(deadline)
    if purpose is None and members and isinstance(strategy, BuiltInStrategy):
        with step.budget.stage(0.4) as deadline:
            members = step.problem.readable(step.space, members, deadline)
    return (members, purpose) if members else None


def _in_overtime(advice: Recommender, strategy: Strategy, view: InterviewView) -> Chosen | None:
    """Repeats the step with ever more time: a late question is better than a poor recommendation."""
    step, is_bayesian = advice.step, strategy_name(strategy) in BAYESIAN_STRATEGIES
    for attempt, (seconds, solves) in enumerate(OVERTIME, 1):
        with step.budget.overtime(max(seconds, solves * step.problem.slowest_solve)) as deadline:
            advice.start_over()
            if is_bayesian and advice.needs_more_options and attempt < len(OVERTIME):
                continue
            if stops_as_confident(advice):
                return None
            found = _choose(advice, strategy, view)
            advice.out_of_time |= deadline.ran_out
            if found or not advice.out_of_time:
                return found
    return None


def _first_new(advice: Recommender, strategy: Strategy, view: InterviewView, deadline: Deadline) -> list[Point]:
    step, is_built_in = advice.step, isinstance(strategy, BuiltInStrategy)
    # Only a repeated answer can outvote a mistake.
    barred = [r.subject for r in step.history.all(Reply) if isinstance(r, Skipped) or not step.settings.mistakes]
    seen = {frozenset(map(content, step.shown_features.get(question, ()))) for question in barred}
    own = (
        strategy.sets(advice, deadline, view.rng) if isinstance(strategy, BuiltInStrategy) else _custom(strategy, view)
    )
    unwelcome: list[list[Point]] = []
    for offered in chain(own, _last_resorts(advice, deadline, view.rng)):
        members = {content(point.features): point for point in offered}
        if len(members) < 2 or frozenset(members) in seen:
            continue
        if not is_built_in or not is_like_rejected(advice, stack(members.values())).any():
            return list(members.values())
        unwelcome.append(list(members.values()))
        if len(unwelcome) > MOST_UNWELCOME:
            break
    return next(iter(unwelcome), [])
