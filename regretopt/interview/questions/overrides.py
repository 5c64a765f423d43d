"""Questions that come before any strategy's: those asked for, a second look, and one surprise before the end."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.bayes.search import lazy_greedy
from regretopt.deadline import Deadline
from regretopt.errors import InputError
from regretopt.interview.log.answers import Preferred, Rejected, Reply
from regretopt.interview.log.questions import Asked, Purpose
from regretopt.interview.results.recommender import Recommender, content
from regretopt.spaces.base import Point
from regretopt.tolerances import SAME_FEATURES

FEWEST_QUESTIONS = 5
MOST_PROBES = 3
DOUBT = 0.85
"""An answer is asked again once it is this likely to have been a slip."""
SIMILAR_OPTIONS = 8
LIKELY_RIVALS = 12
ALIKE = 0.15
"""Options are alike if no criterion could tell them further apart than this share of its weight."""
GOOD_SHARE, UNLIKE_SHARE, LEAST_NOVELTY = 0.5, 0.6, 0.25


class Steered(NamedTuple):
    points: list[Point]
    purpose: Purpose


def steered(advice: Recommender, deadline: Deadline) -> Steered | None:
    if members := _requested(advice, deadline):
        return Steered(members, "requested")
    if members := doubted(advice):
        return Steered(members, "again")
    if is_ready(advice) and (probe := unlike_any_seen(advice)):
        return Steered([advice.choice.points[0], probe], "unlike")
    return None


def is_ready(advice: Recommender) -> bool:
    """Whether the interview would stop as confident, but for a last look further afield."""
    step = advice.step
    stops = "confident" in step.settings.stop or ("default" in step.settings.stop and step.tolerance is None)
    return stops and step.history.tolerance is None and has_learned_enough(advice)


def has_learned_enough(advice: Recommender) -> bool:
    return len(advice.step.belief.cuts) >= FEWEST_QUESTIONS and advice.is_confident


def _requested(advice: Recommender, deadline: Deadline) -> list[Point]:
    step, request = advice.step, advice.step.history.request
    if request is None or (anchor := step.space.find(request.option)) is None:
        return []
    search, is_critique = replace(advice.search, deadline=deadline), False
    try:
        if rule := request.rivals(step.base):
            if (space := step.space.restricted([rule], deadline)).is_empty(deadline):
                return []
            search, is_critique = replace(search, pool=step.pool.narrowed(space, deadline)), True
            search.scout()
    except InputError:  # what it named is gone
        return []
    rows, utilities = search.candidates()
    apart = step.problem.scale.distances(search.pool.features[rows], anchor.features).sum(axis=1)
    kept = np.argsort(apart, kind="stable")[:SIMILAR_OPTIONS] if is_critique else np.flatnonzero(apart > 0)
    if not len(kept):
        return step.space.filled([anchor], 2, deadline)
    utilities = np.vstack([search.sample.utilities(anchor.features[None]), utilities[kept]])
    # An option that wins for everybody, or for nobody, meets the best of the rest.
    chosen = lazy_greedy(utilities, step.settings.k, [0])[1:] or [1 + int(utilities[1:].sum(axis=1).argmax())]
    return [anchor, *(search.pool.point(rows[kept[at - 1]]) for at in chosen)]


def doubted(advice: Recommender) -> list[Point]:
    """The options of an answer that keeps a better option from being recommended, or is probably a slip."""
    step, sample = advice.step, advice.search.sample
    if step.settings.strategy not in ("default", "eus"):
        return []
    utility = advice.estimates.utility
    held_back = utility(advice.expected_best) - utility(advice.favourite) > advice.negligible_loss / 2
    blocking = [reply.subject for reply, _ in advice.verdicts.defeats(advice.expected_best)] if held_back else []
    times = Counter(frozenset(shown.id for shown in reply.asked.options) for reply in step.history.all(Reply))
    for observation in step.belief.observations:
        reply = step.history.statements[Reply.kind, observation.cut.name]
        if not isinstance(reply, Preferred) or times[frozenset(shown.id for shown in reply.asked.options)] > 1:
            continue
        if reply.subject in blocking or sample.chances @ ~observation.cut.holds(sample.weights) > DOUBT:
            points = [point for at in range(len(reply.asked.options)) for point in step.now(reply.subject, at)[:1]]
            if [content(point.features) for point in points] == list(map(content, observation.features)):
                return points
    return []


def unlike_any_seen(advice: Recommender) -> Point | None:
    """A good option far from all those shown. None once the person has turned one down."""
    step, estimates, pool = advice.step, advice.estimates, advice.search.pool
    probes = [reply for reply in step.history.all(Reply) if reply.asked.purpose == "unlike"]
    if probes and (len(probes) >= MOST_PROBES or not _took_the_surprise(advice, probes[-1])):
        return None
    good = np.argsort(-estimates.expected)[: min(max(round(GOOD_SHARE * len(estimates.expected)), 5), 500)]
    seen = [advice.choice.points[0].features, *(row for shown in step.shown_features.values() for row in shown)]
    novelty = np.min([step.problem.scale.distances(pool.features[good], row).sum(axis=1) for row in seen], axis=0)
    if novelty.max() < LEAST_NOVELTY:
        return None
    novel = good[novelty >= max(UNLIKE_SHARE * novelty.max(), LEAST_NOVELTY)]
    hopes = np.quantile((pool.features[novel] - seen[0]) @ estimates.sample.weights[:300].T, 0.95, axis=1)
    return pool.point(int(novel[hopes.argmax()]))


def _took_the_surprise(advice: Recommender, probe: Reply) -> bool:
    return isinstance(probe, Preferred) and probe.asked.options[probe.choice].id != probe.asked.recommended


def meeting_more_wishes(advice: Recommender) -> Point | None:
    """The best option that meets the most wishes, if the recommendation meets fewer and it was never shown."""
    scale, pool, mean = advice.step.problem.scale, advice.search.pool, advice.search.sample.mean
    wished = [
        own
        for criterion, axis, own in zip(scale.criteria, scale.axes, scale.slices, strict=True)
        if criterion.is_personal or axis.ideal is not None or axis.favourite is not None
    ]
    if not wished:
        return None
    features = np.vstack([pool.features, advice.choice.points[0].features])
    worths = np.array([features[:, own] @ mean[own] for own in wished])
    met = (worths >= worths.max(axis=1, keepdims=True) - SAME_FEATURES).sum(axis=0)
    if met[-1] == met.max():
        return None
    point = pool.point(int(np.where(met == met.max(), features @ mean, -np.inf).argmax()))
    seen = {content(row) for shown in advice.step.shown_features.values() for row in shown}
    return None if content(point.features) in seen else point


def likely_instead(advice: Recommender, asked: Asked) -> list[Point]:
    """The likeliest best options that are unlike those of a question."""
    pool, scale, rows = advice.search.pool, advice.step.problem.scale, advice.estimates.contenders(200)
    apart = np.min(
        [scale.distances(pool.features[rows], row).max(axis=1) for row in asked.features(advice.step.problem)], axis=0
    )
    return list(map(pool.point, rows[apart > ALIKE][:LIKELY_RIVALS].tolist()))


def _rejected(advice: Recommender) -> Iterator[Floats]:
    for reply in advice.step.history.all(Rejected):
        yield from advice.step.shown_features.get(reply.subject, ())


def is_like_rejected(advice: Recommender, features: Floats) -> Bools:
    """For options (n, d). Someone who wanted none of those does not want their near twins next."""
    alike = np.zeros(len(features), bool)
    for rejected in _rejected(advice):
        alike |= advice.step.problem.scale.distances(features, rejected).max(axis=1) <= ALIKE
    return alike
