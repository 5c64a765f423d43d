"""Which question to ask. A strategy offers sets in order of merit, and the first acceptable one is asked."""

from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.interview.knowledge import Knowledge
from regretopt.regret import queries
from regretopt.regret.minimax import minimax
from regretopt.regret.union import greatest_lead
from regretopt.space.base import Point, distinct, stack

Sets = Iterator[list[Point]]
Strategy = Callable[[Knowledge, Deadline, np.random.Generator], Sets]

RANDOM_TRIES = 50
LEAST_LEAD = 1e-9


def _undecided(knowledge: Knowledge, members: list[Point], deadline: Deadline) -> list[Point]:
    """The members that the person might strictly prefer. A question teaches nothing unless there are two."""
    kept = list(members)
    for member in reversed(members):
        others = [other for other in kept if other != member]
        if others and greatest_lead(knowledge.weights, member.features, stack(others), deadline) <= LEAST_LEAD:
            kept = others
    return kept


def _random(knowledge: Knowledge, deadline: Deadline, rng: np.random.Generator) -> Sets:
    for _ in range(RANDOM_TRIES):
        yield knowledge.space.sample(knowledge.settings.k, rng)


def _current_solution(knowledge: Knowledge, deadline: Deadline, rng: np.random.Generator) -> Sets:
    search = knowledge.regret(deadline)
    members = queries.current_solution(search, knowledge.settings.k)
    yield members
    # Reached when that question was skipped: any two options that are each best somewhere will do.
    witnesses = search.witnesses()
    leaders = distinct(
        [*members, *map(search.pool.point, (witnesses @ search.pool.features.T).argmax(axis=1).tolist())]
    )
    for at, first in enumerate(leaders[:10]):
        for second in leaders[at + 1 :]:
            yield _undecided(knowledge, [first, second], deadline)


def _setwise_regret(knowledge: Knowledge, deadline: Deadline, rng: np.random.Generator) -> Sets:
    yield _undecided(knowledge, minimax(knowledge.regret(deadline.share(0.8)), knowledge.settings.k).points, deadline)
    yield from _current_solution(knowledge, deadline, rng)


def _regret_iteration(knowledge: Knowledge, deadline: Deadline, rng: np.random.Generator) -> Sets:
    search = knowledge.regret(deadline.share(0.8))
    start = queries.current_solution(search, knowledge.settings.k)
    yield _undecided(knowledge, queries.query_iteration(search, start), deadline)
    yield from _current_solution(knowledge, deadline, rng)


STRATEGIES: dict[str, Strategy] = {
    "default": _setwise_regret,
    "regret": _setwise_regret,
    "regret-iteration": _regret_iteration,
    "current": _current_solution,
    "random": _random,
}


def next_question(knowledge: Knowledge) -> list[Point] | None:
    """None when every question worth asking has been asked."""
    settings, history = knowledge.settings, knowledge.history
    rng, deadline = np.random.default_rng([settings.seed, history.steps]), knowledge.deadline(0.5)
    # Only a repeated answer can outvote a mistake.
    barred = [asked for asked, choice in history.answered() if choice == "skip" or not settings.mistakes]
    seen = {_content(knowledge.features(asked)) for asked in barred}
    seen_ids = {frozenset(shown.id for shown in asked.options) for asked in barred}
    for offered in chain(STRATEGIES[settings.strategy](knowledge, deadline, rng), _random(knowledge, deadline, rng)):
        members = list({point.features.round(12).tobytes(): point for point in offered}.values())
        if len(members) < 2 or _content(stack(members)) in seen:
            continue
        if frozenset(knowledge.space.option(point).id for point in members) not in seen_ids:
            # People favour the first option, so it must not always be the current best.
            return [members[at] for at in rng.permutation(len(members))]
    return None


def _content(features: Floats) -> frozenset[bytes]:
    return frozenset((row.round(12) + 0.0).tobytes() for row in features)
