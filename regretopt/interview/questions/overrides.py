"""Questions that override the strategy: one that was requested, a doubted answer again, or a novel option."""

from collections import Counter
from dataclasses import replace

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.bayes.search import lazy_greedy
from regretopt.deadline import Deadline
from regretopt.errors import InputError
from regretopt.interview.log.answers import Preferred, Rejected, Reply
from regretopt.interview.log.questions import Asked, Purpose
from regretopt.interview.results.estimates import fingerprint
from regretopt.interview.results.recommendation import Recommender
from regretopt.spaces.base import Point
from regretopt.tolerances import SAME_FEATURES

FEWEST_QUESTIONS = 5
"""Before an interview may stop as confident."""
MOST_PROBES = 3
"""How many novel options are shown before stopping, if the person keeps choosing them."""
DOUBT = 0.85
"""An answer is asked again once it is this likely to have been a mistake."""
SIMILAR_OPTIONS = 8
LIKELY_RIVALS = 12
ALIKE = 0.15
"""Options are alike if no criterion could tell them further apart than this share of its weight."""
GOOD_SHARE, UNLIKE_SHARE, LEAST_NOVELTY = 0.5, 0.6, 0.25
"""A novel option is in this top share by expected utility. Its distance from those shown is at least this share of the
greatest such distance, and at least this much."""


def overriding_question(recommender: Recommender, deadline: Deadline) -> tuple[list[Point], Purpose] | None:
    """Returns the options and the purpose of a question that comes before the strategy's, if there is one."""
    if members := _requested(recommender, deadline):
        return members, "requested"
    if members := doubted_answer(recommender):
        return members, "again"
    if may_stop_as_confident(recommender) and (probe := novel_option(recommender)):
        return [recommender.choice.points[0], probe], "unlike"
    return None


def may_stop_as_confident(recommender: Recommender) -> bool:
    """Whether the interview would stop as confident, once a novel option has been shown."""
    state = recommender.state
    stops = "confident" in state.settings.stop or ("default" in state.settings.stop and state.tolerance is None)
    return stops and state.history.tolerance is None and has_learned_enough(recommender)


def has_learned_enough(recommender: Recommender) -> bool:
    return len(recommender.state.belief.cuts) >= FEWEST_QUESTIONS and recommender.is_confident


def _requested(recommender: Recommender, deadline: Deadline) -> list[Point]:
    """Returns the option that the person asked to consider or critiqued, with the best rivals for it."""
    state, request = recommender.state, recommender.state.history.request
    if request is None or (anchor := state.space.find(request.option)) is None:
        return []
    search, is_critique = replace(recommender.search, deadline=deadline), False
    try:
        if rule := request.rivals(state.base):
            if (space := state.space.restricted([rule], deadline)).is_empty(deadline):
                return []
            search, is_critique = replace(search, pool=state.pool.narrowed(space, deadline)), True
            search.scout()
    except InputError:  # what it named is gone
        return []
    rows, utilities = search.candidates()
    apart = state.problem.scale.distances(search.pool.features[rows], anchor.features).sum(axis=1)
    kept = np.argsort(apart, kind="stable")[:SIMILAR_OPTIONS] if is_critique else np.flatnonzero(apart > 0)
    if not len(kept):
        return state.space.filled([anchor], 2, deadline)
    utilities = np.vstack([search.sample.utilities(anchor.features[None]), utilities[kept]])
    # If no rival adds expected utility, compare with the best of them.
    chosen = lazy_greedy(utilities, state.settings.k, [0])[1:] or [1 + int(utilities[1:].sum(axis=1).argmax())]
    return [anchor, *(search.pool.point(rows[kept[at - 1]]) for at in chosen)]


def doubted_answer(recommender: Recommender) -> list[Point]:
    """Returns the options of an answer that is probably a mistake, or that blocks a better recommendation."""
    state, sample = recommender.state, recommender.search.sample
    if state.settings.strategy not in ("default", "eus"):
        return []
    utility = recommender.estimates.utility
    held_back = utility(recommender.best_expected) - utility(recommender.favourite) > recommender.negligible_loss / 2
    blocking = (
        [reply.subject for reply, _ in recommender.preferences.defeats(recommender.best_expected)] if held_back else []
    )
    times = Counter(frozenset(shown.id for shown in reply.asked.options) for reply in state.history.all(Reply))
    for observation in state.belief.observations:
        reply = state.history.statements[Reply.kind, observation.cut.name]
        if not isinstance(reply, Preferred) or times[frozenset(shown.id for shown in reply.asked.options)] > 1:
            continue
        if reply.subject in blocking or sample.chances @ ~observation.cut.holds(sample.weights) > DOUBT:
            points = [
                point for at in range(len(reply.asked.options)) for point in state.still_feasible(reply.subject, at)[:1]
            ]
            if [fingerprint(point.features) for point in points] == list(map(fingerprint, observation.features)):
                return points
    return []


def novel_option(recommender: Recommender) -> Point | None:
    """Returns a good option that is far from all those shown, or None once the person has turned one down."""
    state, estimates, pool = recommender.state, recommender.estimates, recommender.search.pool
    probes = [reply for reply in state.history.all(Reply) if reply.asked.purpose == "unlike"]
    if probes and (len(probes) >= MOST_PROBES or not _chose_novel_option(recommender, probes[-1])):
        return None
    good = np.argsort(-estimates.expected)[: min(max(round(GOOD_SHARE * len(estimates.expected)), 5), 500)]
    seen = [recommender.choice.points[0].features, *(row for shown in state.shown_features.values() for row in shown)]
    novelty = np.min([state.problem.scale.distances(pool.features[good], row).sum(axis=1) for row in seen], axis=0)
    if novelty.max() < LEAST_NOVELTY:
        return None
    novel = good[novelty >= max(UNLIKE_SHARE * novelty.max(), LEAST_NOVELTY)]
    hopes = np.quantile((pool.features[novel] - seen[0]) @ estimates.sample.weights[:300].T, 0.95, axis=1)
    return pool.point(int(novel[hopes.argmax()]))


def _chose_novel_option(recommender: Recommender, probe: Reply) -> bool:
    return isinstance(probe, Preferred) and probe.asked.options[probe.choice].id != probe.asked.recommended


def meeting_more_wishes(recommender: Recommender) -> Point | None:
    """Returns the best option that meets the most wishes, if it is new and the recommendation meets fewer."""
    scale, pool, mean = recommender.state.problem.scale, recommender.search.pool, recommender.search.sample.mean
    wished = [
        own
        for criterion, axis, own in zip(scale.criteria, scale.axes, scale.slices, strict=True)
        if criterion.is_personal or axis.ideal is not None or axis.favourite is not None
    ]
    if not wished:
        return None
    features = np.vstack([pool.features, recommender.choice.points[0].features])
    worths = np.array([features[:, own] @ mean[own] for own in wished])
    met = (worths >= worths.max(axis=1, keepdims=True) - SAME_FEATURES).sum(axis=0)
    if met[-1] == met.max():
        return None
    point = pool.point(int(np.where(met == met.max(), features @ mean, -np.inf).argmax()))
    seen = {fingerprint(row) for shown in recommender.state.shown_features.values() for row in shown}
    return None if fingerprint(point.features) in seen else point


def likely_instead(recommender: Recommender, asked: Asked) -> list[Point]:
    """Lists the likeliest best options that are unlike a question's. A "none" is read as preferring these."""
    pool, scale, rows = recommender.search.pool, recommender.state.problem.scale, recommender.estimates.contenders(200)
    apart = np.min(
        [scale.distances(pool.features[rows], row).max(axis=1) for row in asked.features(recommender.state.problem)],
        axis=0,
    )
    return list(map(pool.point, rows[apart > ALIKE][:LIKELY_RIVALS].tolist()))


def resembles_rejected(recommender: Recommender, features: Floats) -> Bools:
    """Tells which options (n, d) are close to one that the person ruled out with "none"."""
    state, alike = recommender.state, np.zeros(len(features), bool)
    for reply in state.history.all(Rejected):
        for rejected in state.shown_features.get(reply.subject, ()):
            alike |= state.problem.scale.distances(features, rejected).max(axis=1) <= ALIKE
    return alike
