"""Chooses the set whose ranking is expected to lower the recommendation's max regret most.

The bound is held up by witnesses: possible weights under which the recommendation loses much. If the person's weights
s put a before b, and a witness w puts b before a, the answer cuts the segment from s to w, and leaves the share

    (s.(a - b) + margin) / (s.(a - b) + w.(b - a))

of it. Regret is convex, and small at s, so about that share of the witness's regret is left. The set is built greedily,
with one round of swaps, to minimise the greatest regret that is left, on average over a few weights from the posterior.
"""

from functools import cache

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.interview.results.recommendation import Recommender
from regretopt.regret.adversaries.rival_scan import RivalScan
from regretopt.regret.search import RegretSearch
from regretopt.spaces.base import Point, distinct
from regretopt.tolerances import LEAST_LEAD

WITNESSES, SCENARIOS, CONTENDERS = 40, 16, 100


def closing_set(recommender: Recommender, deadline: Deadline, rng: np.random.Generator) -> list[Point]:
    """Returns the recommendation and the options to rank it with, or nothing if no known option is a threat."""
    state, choice, pool = recommender.state, recommender.choice, recommender.search.pool
    best, case, weights = choice.points[0], choice.case, state.belief.weights
    if not pool.complete:  # the bound's own search does not visit a witness for each rival
        case = RegretSearch(weights, RivalScan(pool), deadline, prove=False).against(best.features[None])
    if weights.mistakes:  # nor does the search of a union, so scan the part that holds the worst case
        part = weights.certain.cut(*(cut for cut in weights.doubted if cut.holds(case.weights)))
        case = RivalScan(pool).in_polytope(part, best.features[None], deadline) or case
    if case.attained <= state.margin + LEAST_LEAD:
        return []
    witnesses = case.witnesses_in(weights)
    leads = witnesses @ (pool.features - best.features).T
    worst = np.argsort(-leads.max(axis=1), kind="stable")[:WITNESSES]
    witnesses, regrets = witnesses[worst], leads[worst].max(axis=1).clip(0)
    rows = np.union1d(leads[worst].argmax(axis=1), recommender.estimates.contenders(CONTENDERS))
    sample = recommender.search.sample
    scenarios = sample.weights[rng.choice(len(sample.weights), SCENARIOS, p=sample.chances)]

    features = np.vstack([best.features, pool.features[rows]])

    @cache
    def left_with(member: int) -> Floats:
        """The regret that comparing each option with this one leaves, as (options, scenarios, witnesses)."""
        differences = features - features[member]
        likely = (differences @ scenarios.T)[:, :, None]
        gap, lead = np.abs(likely) + LEAST_LEAD, -np.sign(likely) * (differences @ witnesses.T)[:, None]
        return np.asarray(regrets * (gap + state.margin) / (gap + lead.clip(state.margin)))

    def best_addition(members: list[int]) -> int:
        left = np.min([left_with(at) for at in members], axis=0)
        left = np.minimum(left, left[members].min(axis=0))
        # The 4-norm stands for the greatest, since other witnesses take the place of those that are cut.
        scores = (np.square(np.square(left)).sum(axis=2) ** 0.25).mean(axis=1)
        scores[(features[:, None] == features[members]).all(axis=2).any(axis=1)] = np.inf
        return int(scores.argmin())

    members = [0]
    while len(members) < state.settings.k:
        members.append(best_addition(members))
    for place in range(1, len(members)):
        members[place] = best_addition(members[:place] + members[place + 1 :])
    return distinct(pool.point(int(rows[at - 1])) if at else best for at in members)
