"""The masters for unlisted options, and their bounds, against brute force."""

import itertools

import numpy as np
import pytest
from pytest import approx
from samples import catalog

import regretopt
from regretopt.deadline import NEVER, Deadline
from regretopt.regret.masters import intervals
from regretopt.regret.masters.growing import conflicts_among, pairwise_lower_bound, partition
from regretopt.regret.search import RegretSearch
from regretopt.search import Pool
from regretopt.solvers.enumeration import cardinality_cuts, integer_points
from regretopt.utility.polytope import Polytope, WeightSet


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


@pytest.mark.parametrize("effort", [0, 300, intervals.LISTING_EFFORT], ids=["by MIP", "partly listed", "listed"])
@pytest.mark.parametrize(("seed", "space"), list(itertools.product(range(4), ("mip", "compiled"))))
def test_interval_knapsacks_agree_with_brute_force(seed, space, effort, monkeypatch):
    monkeypatch.setattr(intervals, "LISTING_EFFORT", effort)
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


@pytest.mark.parametrize("space", ["mip", "compiled"])
@pytest.mark.parametrize("seed", range(6))
def test_intervals_with_levels_and_rules_agree_with_the_listed_options(seed, space):
    rng = np.random.default_rng(seed)
    names = [f"gain{at}" for at in range(7)]
    spec = {
        "attributes": {
            f"part{at}": {
                level: dict(zip(["size", names[at], names[at + 1]], rng.integers(-3, 20, 3).tolist(), strict=True))
                for level in "abc"
            }
            for at in range(6)
        },
        "rules": ["size <= 50", "part0 == 'a' or part1 != 'b'", "part2 != 'c' or part3 == 'c' or part4 == 'a'"],
        "criteria": {
            name: {"prefer": ("high", "low")[at % 3 == 0], "weight": sorted(rng.integers(1, 30, 2).tolist())}
            for at, name in enumerate(names)
        },
        "weights": {"scale": "absolute"},
    }
    result, truth = (regretopt.solve(regretopt.load(spec, space=each), 1) for each in (space, "listed"))
    assert result.status == "optimal"
    assert result.lower <= truth.value + 1e-9
    assert result.value == approx(truth.value, abs=1e-5)  # a MIP's bound is padded


@pytest.mark.parametrize("seed", range(30))
def test_enumeration_and_cardinality_cuts_keep_every_whole_point(seed):
    rng = np.random.default_rng(seed)
    lower = rng.integers(-1, 2, 7)
    upper, rows = lower + rng.choice([0, 1, 1, 1, 3], 7), rng.integers(-9, 10, (3, 7))
    every = np.array(list(itertools.product(*map(range, lower, upper + 1))))
    limits = np.quantile(every @ rows.T, 0.5, axis=0, method="lower")
    inside = every[(every @ rows.T <= limits).all(axis=1)]
    polytope = Polytope(lower * 1.0, upper * 1.0, np.zeros(7, bool), rows / 7, limits / 7)
    assert sorted(integer_points(polytope, rng.random(3), np.inf, NEVER).tolist()) == inside.tolist()
    assert cardinality_cuts(polytope).holds(inside).all()
    assert integer_points(polytope, np.ones(3), 3, NEVER) is None
    assert integer_points(polytope, np.ones(3), np.inf, Deadline(0)) is None


def test_a_cardinality_cut_counts_the_smallest_items_that_fit():
    sizes = np.array([[10.0, 11, 12, 13]])
    cut = cardinality_cuts(Polytope(np.zeros(4), np.ones(4), np.zeros(4, bool), sizes, np.array([32.0])))
    assert (cut.rows.tolist(), cut.limits.tolist()) == ([[1, 1, 1, 1]], [2])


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
