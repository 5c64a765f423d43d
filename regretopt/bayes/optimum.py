"""Finds the set with the greatest EUS or EPU, with an upper bound that proves it.

For noiseless and constant-error responses the best set under EUS is also the best question, and its
EUS is its EPU. With j members and error P,  EUS = (1 - jP) * noiseless EUS + P * the sum of their EU.
Under logistic noise, both EUS and EPU are at most the noiseless optimum.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.bayes.likelihood import Response
from regretopt.bayes.search import SCOUTED_SCENARIOS, BayesSearch, BranchAndBound, submodular_bound
from regretopt.deadline import Share
from regretopt.errors import InputError
from regretopt.results import Found, Progress
from regretopt.solvers.formulations.encoding import Encoding
from regretopt.spaces.base import Capability, Point
from regretopt.tolerances import CLOSED_EUS

EXHAUSTIVE_CELLS = 3e8
"""`exact` tries every set under logistic noise while sets times scenarios stays below this."""
EXACT_CELLS = 200_000_000


def optimal_set(search: BayesSearch, k: int, objective: str, gap: float, progress: Progress) -> Found:
    """Finds the best set of at most k options to within the relative `gap`, or the best found by the deadline."""
    score = score_of(search, objective)
    if search.response.is_logistic and k > 1:
        if _set_count(search, k) * (len(search.sample.chances) + 100) <= EXHAUSTIVE_CELLS:
            return exhaustive(search, k, objective)
        noiseless = optimal_set(replace(search, response=Response()), k, "eus", gap, progress)
        prefixes = [noiseless.points[:size] for size in range(len(noiseless.points), 0, -1)]
        members = search.query_iteration(max(prefixes, key=score), objective)
        return Found(members, score(members), max(noiseless.upper, score(members)))
    members = search.query_iteration(search.greedy(k)) if k > 1 else search.optima(search.sample.mean[None])
    best, upper = Found(members, search.eus(members), search.eus(members)), ceiling(search, members, k)
    sizes = [k] if search.response.kind == "noiseless" else range(k, 0, -1)
    if k > 1 and upper - best.lower > gap * abs(upper) + CLOSED_EUS:
        for size in sizes:
            progress(best.lower, upper)
            best = _improved(search, best, size, gap)
        upper = min(upper, best.upper)
    lower = score(best.points)
    return Found(best.points, lower, max(upper, lower))


def score_of(search: BayesSearch, objective: str) -> Callable[[list[Point]], float]:
    return search.epu if objective == "epu" else search.eus


def ceiling(search: BayesSearch, members: list[Point], k: int) -> float:
    """Returns an upper bound on the optimum under any response model, without a search."""
    sample, pool = search.sample, search.pool
    if k == 1:
        return float(pool.space.best(sample.mean[None], search.deadline).bounds[0])
    if pool.complete and len(pool.features) * len(sample.chances) <= EXACT_CELLS:
        utilities = sample.utilities(np.vstack([[member.features for member in members], pool.features]))
        return submodular_bound(utilities, range(len(members)), k)
    return float(sample.chances @ pool.space.estimate(sample.weights, search.deadline).bounds)


def _improved(search: BayesSearch, best: Found, size: int, gap: float) -> Found:
    """Searches the sets of one size for a better one. The result's `upper` covers all sizes tried so far."""
    solve = _by_branching if search.pool.complete else _by_mip
    members, bound = solve(search, size, best.lower + gap * abs(best.lower))
    if members and search.eus(members) > best.lower:
        best = Found(members, search.eus(members), best.upper)
    return replace(best, upper=max(best.upper, bound))


def _by_branching(search: BayesSearch, size: int, to_beat: float) -> tuple[list[Point], float]:
    features, error = search.pool.features, search.response.level
    if len(features) * len(search.sample.chances) > EXACT_CELLS:
        raise InputError(f"{len(features):,} undominated options are too many for this sample; use fewer, or iteration")
    if size > len(features):
        return [], to_beat
    utilities = search.sample.utilities(features)
    expected = utilities.sum(axis=1)
    granted = size * error * expected.max()
    utilities *= 1 - size * error
    found = BranchAndBound(utilities, error * (expected.max() - expected), size, to_beat - granted, search.deadline)
    return [search.pool.point(row) for row in found.chosen or ()], found.bound + granted


def _by_mip(search: BayesSearch, size: int, to_beat: float) -> tuple[list[Point], float]:
    if (formulation := search.pool.space.formulation) is None or not search.pool.space.raw.relaxed_extent.is_finite:
        return [], np.inf
    members, negated_bound = formulation.solve(
        lambda encoding: scenario_program(search, size, encoding), search.deadline
    )
    return members, -negated_bound


def scenario_program(search: BayesSearch, size: int, encoding: Encoding) -> object:
    """Builds the mixed-integer program that assigns each scenario one of `size` options."""
    from regretopt.solvers.formulations.models import scenario_model

    space, (weights, chances) = search.pool.space, search.sample
    # Each scenario's own optimum is the cap that makes the relaxation useful.
    capping = space.best if len(weights) <= SCOUTED_SCENARIOS else space.estimate
    best = capping(weights, search.deadline.share(Share.SCENARIO_OPTIMA)).bounds
    worst = -space.estimate(-weights, search.deadline).bounds
    return scenario_model(encoding, size, weights, chances, best, worst, search.response.level)


def _set_count(search: BayesSearch, k: int) -> float:
    space = search.pool.space
    return sum(math.comb(len(space.rows), size) for size in range(k + 1)) if space.can(Capability.LISTED) else math.inf


def exhaustive(search: BayesSearch, k: int, objective: str) -> Found:
    """Tries every set of at most k options. Under logistic noise even a dominated option can make a good question."""
    space, (weights, chances) = search.pool.space, search.sample
    if not space.can(Capability.LISTED):
        raise InputError("the method exhaustive needs options that can be listed")
    positions = _limit_duplicates(space.matrix, k) if search.response.is_logistic else space.front(search.pool.signs)
    utilities, step = space.matrix[positions] @ weights.T, max(200_000 // len(chances), 1)
    best, best_value, finished = [0], -np.inf, True
    subsets = (itertools.combinations(range(len(positions)), size) for size in range(1, k + 1))
    batches = (batch for group in subsets for batch in iter(lambda g=group: list(itertools.islice(g, step)), []))  # type: ignore[misc]
    for batch in batches:
        shown = utilities[np.array(batch)].transpose(0, 2, 1)
        joint = search.response.probabilities(shown) * chances[:, None]
        if objective == "epu":
            values = (joint.transpose(0, 2, 1) @ weights @ search.pool.features.T).max(axis=2).sum(axis=1)
        else:
            values = (joint * shown).sum(axis=(1, 2))
        if values.max() > best_value + CLOSED_EUS:
            best, best_value = list(batch[int(values.argmax())]), float(values.max())
        if search.deadline.expired:
            finished = False
            break
    members = [space.point(positions[at]) for at in best]
    return Found(members, best_value, best_value if finished else ceiling(search, members, k))


def _limit_duplicates(rows: Floats, k: int) -> Ints:
    """Selects at most k of any equal rows. A duplicate changes the logistic odds, so one is not enough."""
    kinds = np.unique(rows, axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(kinds, kind="stable")
    return order[np.arange(len(rows)) - np.searchsorted(kinds[order], kinds[order]) < k]
