"""The masters for unlisted options, and their bounds, against brute force."""

import itertools

import numpy as np
import pytest
from pytest import approx
from samples import catalog

import regretopt
from regretopt.deadline import NEVER, Deadline
from regretopt.regret.masters.growing import conflicts_among, pairwise_lower_bound, partition
from regretopt.regret.search import RegretSearch
from regretopt.search import Pool
from regretopt.utility.polytope import WeightSet


def selections(sizes):
    every = np.array(list(itertools.product((0, 1), repeat=len(sizes))))
    return every[every @ sizes <= sizes.sum() // 2]


def knapsack(seed, criteria=3, items=9):
    """As a MIP, and every selection of it as a catalog."""
    sizes, *gains = np.random.default_rng(seed).integers(1, 30, (criteria + 1, items))
    names = [f"gain{at}" for at in range(criteria)]
    spec = {
        "attributes": {
            f"item{at}": {"leave": {}, "take": dict(zip(["size", *names], column, strict=True))}
            for at, column in enumerate(np.array([sizes, *gains]).T.tolist())
        },
        "rules": [f"size <= {sizes.sum() // 2}"],
        "criteria": {name: {"prefer": "high"} for name in names},
    }
    return regretopt.load(spec, space="mip"), catalog(selections(sizes) @ np.transpose(gains))


@pytest.mark.parametrize(("seed", "criteria", "k"), [(0, 2, 1), (1, 4, 1), (2, 2, 2), (3, 3, 2), (4, 4, 2), (5, 4, 3)])
def test_few_criteria_agree_with_the_listed_selections(seed, criteria, k):
    unlisted, listed = knapsack(seed, criteria)
    result, truth = regretopt.solve(unlisted, k), regretopt.solve(listed, k).value
    assert result.status == "optimal"
    assert result.lower <= truth + 1e-9
    assert result.value == approx(truth, abs=1e-7)


@pytest.mark.parametrize(("seed", "space"), list(itertools.product(range(4), ("mip", "compiled"))))
def test_interval_knapsacks_agree_with_brute_force(seed, space):
    sizes, least, spread = np.random.default_rng(seed).integers(1, 40, (3, 9))
    most, options = least + 2 * spread, selections(sizes)
    worst = np.where(options, least, most)
    truth = ((worst @ options.T).max(axis=1) - options @ least).min()
    spec = {
        "attributes": {f"item{at}": {"leave": {}, "take": {"size": size}} for at, size in enumerate(sizes.tolist())},
        "rules": [f"size <= {sizes.sum() // 2}"],
        "criteria": {
            f"profit{at}": {"value": f"item{at} == 'take'", "weight": [int(least[at]), int(most[at])]}
            for at in range(9)
        },
        "weights": {"scale": "absolute"},
    }
    result = regretopt.solve(regretopt.load(spec, space=space), 1)
    assert result.status == "optimal"
    assert result.lower <= truth + 1e-9
    assert result.value == approx(truth)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_the_pigeonhole_bound_is_positive_and_valid(k):
    unlisted, listed = knapsack(6, criteria=5)
    pool = Pool(unlisted.space, unlisted.signs)
    pool.add_witnesses(np.eye(5))
    pool.add(unlisted.space.best(np.eye(5)).points)
    search = RegretSearch.over(pool, WeightSet(unlisted.weights))
    truth = regretopt.solve(listed, k).value
    assert 0 < pairwise_lower_bound(search, k) <= truth
    out_of_time = RegretSearch.over(pool, search.weights, Deadline(0))
    assert 0 <= pairwise_lower_bound(out_of_time, k) <= truth


def test_a_split_is_found_exactly_when_one_exists():
    rng, outcomes = np.random.default_rng(0), set()
    for k in [2, 3] * 30:
        conflicts = [frozenset(rng.choice(6, rng.integers(2, 4), replace=False).tolist()) for _ in range(4 * k * k)]
        conflicts = conflicts[: rng.integers(1, len(conflicts))]
        colourings = itertools.product(range(k), repeat=6)
        exists = any(all(len({colours[at] for at in each}) > 1 for each in conflicts) for colours in colourings)
        groups = partition(conflicts, k, NEVER)
        assert (groups is not None) == exists
        assert not any(each <= group for each in conflicts for group in groups or ())
        outcomes.add(exists)
    assert outcomes == {True, False}


@pytest.mark.parametrize(("seed", "k"), list(itertools.product(range(5), (2, 3))))
def test_conflicts_rule_out_every_set_of_columns(seed, k):
    regrets = np.random.default_rng(seed).random((9, 7))
    least = min(regrets[:, columns].min(axis=1).max() for columns in itertools.combinations(range(7), k))
    conflicts = conflicts_among(regrets, k, least, [], NEVER)
    assert all(regrets[sorted(each)].max(axis=0).min() >= least for each in conflicts)
    assert partition(conflicts, k, NEVER) is None
    assert conflicts_among(regrets, k, least + 1e-9, [], NEVER) == []
