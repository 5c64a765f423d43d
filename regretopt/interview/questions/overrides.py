"""Questions that override the strategy: one that was requested, a doubted answer again, or a novel option."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.bayes.search import lazy_greedy
from regretopt.deadline import Deadline
from regretopt.errors import InputError
from regretopt.interview.log.answers import Preferred, Rejected, Reply
from regretopt.interview.log.questions import Asked, Purpose
from regretopt.interview.log.requirements import Critiqued
from regretopt.interview.questions.resemblance import dissimilarity
from regretopt.interview.results.estimates import fingerprint
from regretopt.interview.results.recommendation import Recommender
from regretopt.model.catalog import Catalog
from regretopt.spaces.base import Point, distinct
from regretopt.tolerances import SAME_FEATURES

FEWEST_QUESTIONS = 5
"""Before an interview may stop as confident."""
MOST_PROBES = 3
"""How many novel options are shown before stopping, if the person keeps choosing them."""
DOUBT = 0.85
"""An answer is asked again once it is this likely to have been a mistake."""
LEAST_STAKE = 0.25
"""A pair that the favourite won is asked again if the loser's expected gain is this share of a negligible loss."""
MOST_ASKINGS = 3
"""How often a pair is asked in all, if its answers differ."""
CYCLE_ATTEMPTS = 2
"""How many of the options that a turned-down one beat are compared with the option that beat it."""
CHALLENGERS = 40
"""How many of the likeliest best options are considered as rivals."""
SIMILAR_OPTIONS = 8
LIKELY_RIVALS = 12
ALIKE = 0.15
"""Options are alike if no criterion could tell them further apart than this share of its weight."""
GOOD_SHARE, UNLIKE_SHARE, LEAST_NOVELTY = 0.5, 0.6, 0.25
"""A novel option is in this top share by expected utility. Its distance from those shown is at least this share of the
greatest such distance, and at least this much."""


def overriding_question(
    recommender: Recommender, deadline: Deadline, is_last: bool
) -> tuple[list[Point], Purpose] | None:
    """Returns the options and the purpose of a question that comes before the strategy's, if there is one."""
    if members := _requested(recommender, deadline):
        return members, "requested"
    if members := doubted_answer(recommender) or (_safe_last_question(recommender) if is_last else []):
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
    if request is None or (anchor := state.requested_option) is None:
        return []
    search, is_critique = replace(recommender.search, deadline=deadline), False
    try:
        if isinstance(request, Critiqued) and isinstance(catalog := state.base.instance.options, Catalog):
            return _similar_products(recommender, catalog, request, deadline)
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
    rivals = [search.pool.point(rows[kept[at - 1]]) for at in chosen]
    # An option to consider meets the recommendation, so that preferring it displaces that.
    best = [] if is_critique else recommender.choice.points[:1]
    return distinct([anchor, *best, *rivals])[: state.settings.k]


def _similar_products(
    recommender: Recommender, catalog: Catalog, request: Critiqued, deadline: Deadline
) -> list[Point]:
    """Returns the critiqued product, if it is on offer, and the most similar ones that differ as was asked.

    Keeping its tastes, such as brand and size, comes first, then a noticeable change, and then a small distance.
    Dominated products count too, since the one that is most alike is seldom on the front.
    """
    state, k, estimates = recommender.state, recommender.state.settings.k, recommender.estimates
    space = state.space.restricted([request.least_change(state.base)], deadline)
    if space.is_empty(deadline) or (anchor := catalog.row_of(request.option)) is None:
        return []
    is_slight = ~np.isin(space.rows, space.restricted([request.rivals(state.base)], deadline).rows)
    tastes, distance = dissimilarity(state.base, anchor, space.rows, request.name)
    nearest = np.lexsort((distance, is_slight, tastes))[: max(k, SIMILAR_OPTIONS)]
    points = list(map(space.point, nearest.tolist()))
    # Of products that are about as near, the one that suits the person better is offered.
    adjusted = distance[nearest] - np.array(list(map(estimates.utility, points))) / (estimates.spread or 1)
    ranked = [points[at] for at in np.lexsort((adjusted, is_slight[nearest], tastes[nearest]))]
    members = [*filter(None, [state.space.find(request.option)]), *ranked][:k]
    return members if len(members) > 1 else state.space.filled(members, 2, deadline)


def doubted_answer(recommender: Recommender) -> list[Point]:
    """Returns the options of an answer that is probably a mistake, or on which much of the expected loss depends."""
    state, sample = recommender.state, recommender.search.sample
    if state.settings.strategy not in ("default", "eus"):
        return []
    defeats = recommender.preferences.defeats(recommender.best_expected) if recommender.is_held_back else ()
    lifting = recommender.preferences.lifting_answers(recommender.favourite)
    decisive = [reply.subject for reply in (*(reply for reply, _ in defeats), *lifting)]
    times = Counter(frozenset(shown.id for shown in reply.asked.options) for reply in state.history.all(Reply))
    for observation in state.belief.observations:
        reply = state.history.statements[Reply.kind, observation.cut.name]
        if not isinstance(reply, Preferred) or times[frozenset(shown.id for shown in reply.asked.options)] > 1:
            continue
        if reply.subject in decisive or sample.chances @ ~observation.cut.holds(sample.weights) > DOUBT:
            points = [
                point for at in range(len(reply.asked.options)) for point in state.still_feasible(reply.subject, at)[:1]
            ]
            if [fingerprint(point.features) for point in points] == list(map(fingerprint, observation.features)):
                return points
    # The strategies ask only new questions, so they never give the favourite's strongest rival a second chance.
    for rival, gain in islice(_rivals_by_gain(recommender), 1):
        if gain > LEAST_STAKE * recommender.negligible_loss and _may_ask_again(recommender, rival):
            return [recommender.favourite, rival]
    return []


def _rivals_by_gain(recommender: Recommender) -> Iterator[tuple[Point, float]]:
    """Yields the favourite's rivals with the expected gain of a true answer to that pair, the greatest first.

    It leaves out those whose place against the favourite was settled by asking again. It is empty unless the interview
    asks default pairs and wants no proof, to which a repeated answer adds nothing. It is also empty during the first
    few questions, when a repeat would look like a fault.
    """
    state, search, favourite = recommender.state, recommender.search, recommender.favourite
    is_default = state.settings.k == 2 and state.settings.strategy == "default" and state.tolerance is None
    if not is_default or len(state.belief.cuts) < FEWEST_QUESTIONS:
        return
    rows = recommender.estimates.contenders(CHALLENGERS)
    leads = search.sample.utilities(search.pool.features[rows])
    leads -= search.sample.utilities(favourite.features[None])
    gains = np.maximum(leads, 0, out=leads).sum(axis=1)
    for at in np.argsort(-gains, kind="stable"):
        rival = search.pool.point(rows[at])
        if not recommender.preferences.have_met(favourite, rival) or _may_ask_again(recommender, rival):
            yield rival, float(gains[at])


def _may_ask_again(recommender: Recommender, rival: Point) -> bool:
    """Whether the favourite has met this rival, and the pair was neither confirmed nor asked too often."""
    state, favourite, wins = recommender.state, recommender.favourite, recommender.preferences.wins
    counts = wins(favourite, rival), wins(rival, favourite)
    if max(counts) != 1:
        return False
    pair = {fingerprint(favourite.features), fingerprint(rival.features)}
    askings = sum(
        set(map(fingerprint, state.shown_features.get(r.subject, ()))) == pair for r in state.history.all(Reply)
    )
    return askings == sum(counts) < MOST_ASKINGS


def _safe_last_question(recommender: Recommender) -> list[Point]:
    """Returns a pair to ask again, if a slip in a new last question would cost more than its answer could gain.

    A defeat in the last question cannot be checked, and would bar the favourite. One in a pair that it has won before
    only leaves the choice to the posterior.
    """
    rivals, sample, favourite = list(_rivals_by_gain(recommender)), recommender.search.sample, recommender.favourite
    again = next((rival for rival, _ in rivals if _may_ask_again(recommender, rival)), None)
    if again is None or not recommender.preferences.wins(favourite, again):
        return []
    slips = np.mean([sample.chances @ ~cut.holds(sample.weights) for cut in recommender.state.belief.cuts])
    utility = recommender.estimates.utility
    lead = utility(favourite) - max(utility(rival) for rival, _ in rivals if rival != favourite)
    return [favourite, again] if slips * lead > rivals[0][1] else []


def upset_challenge(recommender: Recommender) -> list[Point]:
    """Returns the option that beat the one with the best expected utility, with good options that it has not met.

    Either the person values it more than the posterior says, and it wins again until it is the recommendation. Or it
    won by mistake and loses to an option that the other beat, which closes a cycle and so lifts the defeat.
    """
    if not recommender.is_held_back:
        return []
    graph, pool, loser = recommender.preferences, recommender.search.pool, recommender.best_expected
    winner = graph.unbeaten(loser)
    best = map(pool.point, np.argsort(-recommender.estimates.expected, kind="stable")[:CHALLENGERS].tolist())
    others = [point for point in best if point not in (winner, loser)]
    victims = [point for point in others if graph.wins(loser, point)]
    if sum(graph.have_met(winner, point) for point in victims) >= CYCLE_ATTEMPTS:
        victims = []
    rivals = [p for p in distinct([*victims, recommender.favourite]) if p != winner and not graph.have_met(winner, p)]
    return [winner, *rivals[: recommender.state.settings.k - 1]] if rivals else []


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
