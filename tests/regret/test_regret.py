"""Every regret method against brute force."""

import itertools
from types import SimpleNamespace

import numpy as np
import oracle
import pytest
from pytest import approx
from samples import catalog, random_catalog, random_configurator, unlisted
from scipy.optimize import linprog

import regretopt
from regretopt.deadline import Deadline
from regretopt.regret import minimax
from regretopt.regret.adversaries.rival_scan import RivalScan
from regretopt.regret.adversaries.vertices import Vertices
from regretopt.regret.masters.listed import best_cover
from regretopt.regret.search import RegretSearch
from regretopt.regret.union import ranges
from regretopt.search import Pool
from regretopt.spaces.dominance import undominated
from regretopt.utility.polytope import Cut, Polytope, WeightSet

SAMPLES = [(random_catalog, seed) for seed in range(12)] + [(random_configurator, seed) for seed in range(4)]
EXACT = [{}, {"objective": "wr"}, {"method": "mip"}, {"method": "mip", "solver": "ortools"}]
HEURISTIC = [{"method": "greedy"}, *({"method": "iteration", "start": start} for start in minimax.STARTS)]


@pytest.mark.slow
@pytest.mark.parametrize(("make", "seed"), SAMPLES)
def test_every_method_agrees_with_brute_force(make, seed):
    sample, k = make(seed), 1 + seed % 3 if seed < 6 else 2
    truth = oracle.minimax(sample.matrix, k, sample.region)
    forms = [sample.problem, *([unlisted(sample.problem)] if make is random_configurator else [])]
    for problem, settings in itertools.product(forms, EXACT + HEURISTIC):
        result = regretopt.solve(problem, k, **settings)
        assert result.lower - 1e-9 <= truth <= result.upper + 1e-9, settings
        assert result.value == approx(
            oracle.set_regret(sample.of(result.options), sample.matrix, sample.region), abs=1e-6
        )
        assert len({option.id for option in result.options}) == min(k, len(sample.features))
        assert result.status == ("optimal" if settings in EXACT else "heuristic")
        if settings in EXACT:
            assert result.value == approx(truth, abs=1e-6)
        weights = np.array(list(result.witness.weights.values()))
        felt = weights @ sample.features[result.witness.rival.id] - (sample.of(result.options) @ weights).max()
        assert felt == approx(result.value, abs=1e-6)


def test_another_pyomo_solver_by_name():
    sample = random_configurator(1)
    result = regretopt.solve(sample.problem, 2, method="mip", solver="appsi_highs")
    assert result.value == approx(oracle.minimax(sample.matrix, 2, sample.region), abs=1e-6)


def test_threads_can_change_between_solves():
    problem = random_configurator(2).problem
    values = [regretopt.solve(problem, 2, method="mip", threads=threads).value for threads in (1, 2, 1)]
    assert values == approx([regretopt.solve(problem, 2).value] * 3, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["exact", "mip", "greedy", "iteration"])
@pytest.mark.parametrize(("make", "seed"), [(random_catalog, 3), (random_catalog, 5), (random_configurator, 0)])
def test_bounds_hold_wherever_the_search_stops(make, seed, method, monkeypatch):
    sample = make(seed)
    truth = oracle.minimax(sample.matrix, 2, sample.region)
    problem = unlisted(sample.problem) if make is random_configurator else sample.problem
    for looks in (0, 1, 2, 3, 5, 8, 13, 21, 34):
        clock = itertools.count()
        late = lambda self: 0.0 if self._end < np.inf and next(clock) >= looks else 1e3  # noqa: B023, E731
        monkeypatch.setattr(Deadline, "remaining", property(late))
        result = regretopt.solve(problem, 2, method=method, time_limit=1e3)
        assert result.lower - 1e-9 <= truth <= result.upper + 1e-9
        assert oracle.set_regret(sample.of(result.options), sample.matrix, sample.region) <= result.value + 1e-9
        assert result.status != "optimal" or result.value == approx(truth, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_the_theorems_on_sets_and_questions(seed):
    sample = random_catalog(seed, rows=5)
    problem, judged = sample.problem, []
    search = RegretSearch.over(Pool(problem.space, problem.signs), WeightSet(problem.weights))
    for ids in itertools.combinations(sample.features, 2):
        result = regretopt.evaluate(problem, ids)
        members = sample.of(result.options)
        assert result.max_regret == approx(oracle.set_regret(members, sample.matrix, sample.region), abs=1e-7)
        wr = oracle.worst_case_regret(members, sample.matrix, sample.region)
        assert result.worst_case_regret == approx(wr, abs=1e-7)
        assert wr <= result.max_regret + 1e-7
        transformed = map(problem.space.option, minimax.transform(search, [problem.point(i) for i in ids]))
        assert oracle.set_regret(sample.of(transformed), sample.matrix, sample.region) <= wr + 1e-7
        judged.append(wr)
    best = regretopt.solve(problem, 2)
    assert regretopt.evaluate(problem, best.options).worst_case_regret == approx(min(judged), abs=1e-7)


@pytest.mark.parametrize("method", ["exact", "mip", "greedy", "iteration"])
def test_k_above_the_number_of_options(method):
    result = regretopt.solve(catalog([[1, 0], [0, 1], [0, 1]]), 5, method=method)
    assert sorted(option.id for option in result.options) == ["1", "2", "3"]
    assert result.value == approx(0, abs=1e-7)


@pytest.mark.parametrize("method", ["exact", "mip"])
@pytest.mark.parametrize("size", [1e-4, 1, 1e9])
def test_absolute_values_of_any_size(method, size):
    raw = np.array([[1, 9], [5, 6], [9, 1], [4, 4]])
    criteria = {"a": {"weight": [0, 1]}, "b": {"weight": [0, 1e-4]}}
    problem = catalog(raw * [size, size * 1e4] + 1e3 * size, criteria, weights={"scale": "absolute"})
    truth = size * oracle.minimax(raw, 1, oracle.Region(2, ((0, 1), (0, 1))))
    assert regretopt.solve(problem, method=method).value == approx(truth, rel=1e-6)


@pytest.mark.parametrize("method", ["exact", "mip"])
def test_a_tiny_criterion_beside_a_huge_one_keeps_its_bound(method):
    criteria = {name: {"weight": [0.5, 1]} for name in "abc"}
    problem = catalog([[0, 0, 0], [1e9, 2, 0], [1e9, 0, 2]], criteria, weights={"scale": "absolute"})
    result = regretopt.solve(problem, method=method)
    assert result.lower - 1e-6 <= 1 <= result.upper + 1e-6


def test_a_gap_stops_early_with_true_bounds():
    problem = catalog(np.random.default_rng(0).random((200, 5)))
    truth, loose = regretopt.solve(problem, 3).value, regretopt.solve(problem, 3, gap=0.3)
    assert 0.7 * loose.upper - 1e-9 <= loose.lower <= truth + 1e-9 <= loose.upper + 2e-9


@pytest.mark.parametrize("seed", range(20))
def test_cover_search_against_all_subsets(seed):
    rng, k = np.random.default_rng(seed), 2 + seed % 3
    regrets = rng.integers(0, 30, (70, 11)).astype(float)
    truth = min(regrets[:, subset].min(axis=1).max() for subset in itertools.combinations(range(11), k))
    assert best_cover(regrets, k, [0], Deadline())[1] == truth


@pytest.mark.parametrize("seed", range(5))
def test_dominance_filter_against_all_pairs(seed):
    rows = np.random.default_rng(seed).integers(0, 12, (900, 5)).astype(float)
    rises, falls = np.array([1, 1, 0, 1, 0], bool), np.array([0, 0, 1, 1, 0], bool)
    signed = np.unique(np.column_stack([rows[:, rises], -rows[:, falls]]), axis=0)
    truth = {tuple(row) for row in signed if (signed >= row).all(axis=1).sum() == 1}
    kept = rows[undominated(rows, rises, falls)]
    assert sorted(map(tuple, np.column_stack([kept[:, rises], -kept[:, falls]]))) == sorted(truth)


@pytest.mark.parametrize("columns", [2, 3])
@pytest.mark.parametrize("seed", range(5))
def test_dominance_keeps_the_first_of_equal_rows(seed, columns, monkeypatch):
    monkeypatch.setattr("regretopt.spaces.dominance.MANY_ROWS", 100)
    rng = np.random.default_rng(seed)
    rows = rng.multinomial(20, np.ones(columns) / columns, 400) - rng.integers(0, 4, (400, columns))
    truth = [
        at
        for at, row in enumerate(rows)
        if (rows[(rivals := np.flatnonzero((rows >= row).all(axis=1)))] == row).all() and rivals[0] == at
    ]
    assert undominated(rows.astype(float), np.ones(columns, bool), np.zeros(columns, bool)).tolist() == truth


@pytest.mark.parametrize("seed", range(30))
def test_vertices_reach_as_far_as_an_lp(seed):
    rng, d = np.random.default_rng(seed), 3 + seed % 5
    rows = rng.integers(-2, 3, (8, d)).astype(float)
    rows -= (np.maximum(rows.sum(axis=1), 0) * np.eye(d)[0][:, None]).T  # the centre stays inside, often just
    rows = np.vstack([rows, -rows[rows.sum(axis=1) == 0][: seed % 2]])
    points = Vertices.of(Polytope.box(np.zeros(d), np.ones(d), np.ones(d, bool)).cut(Cut.of(rows))).points
    for direction in rng.normal(size=(6, d)):
        assert (points @ direction).max() == approx(oracle.Region(d).cut(rows).lead(direction, [np.zeros(d)]), abs=1e-8)


@pytest.mark.parametrize(("seed", "mistakes", "k"), [(0, 1, 1), (1, 2, 1), (2, 2, 2), (3, 3, 1)])
def test_scan_of_a_union_agrees_with_scanning_each_polytope_afresh(seed, mistakes, k):
    rng = np.random.default_rng(seed)
    features = rng.random((40, 5))
    pool = SimpleNamespace(features=features, point=lambda at: at)
    simplex, truth = Polytope.box(np.zeros(5), np.ones(5), np.ones(5, bool)), rng.dirichlet(np.ones(5))
    pairs = features[:18].reshape(9, 2, 5)
    cuts = [Cut.best_of(pair, int((pair @ truth).argmax()) ^ (at < mistakes)) for at, pair in enumerate(pairs)]
    weights, members = WeightSet.of(simplex, cuts, mistakes, range(mistakes)), features[-k:]
    parts = [simplex.cut(*kept) for kept in itertools.combinations(cuts, len(cuts) - mistakes)]
    worst = max(case.attained for part in parts if (case := RivalScan(pool).in_polytope(part, members, Deadline())))

    case = RivalScan(pool).in_union(weights, members, Deadline())
    assert (case.attained, case.bound) == pytest.approx((worst, worst), abs=1e-9)
    assert weights.contains(case.weights)
    assert ((features[case.rival] - members) @ case.weights).min() == pytest.approx(worst)
    hurried = RivalScan(pool).in_union(weights, members, Deadline(0))
    assert hurried.attained - 1e-9 <= worst <= hurried.bound + 1e-9


@pytest.mark.parametrize(("seed", "mistakes", "k"), [(0, 0, 1), (1, 0, 2), (2, 1, 1), (3, 1, 2)])
def test_regret_and_ranges_agree_with_scipy_where_some_weights_are_fixed_at_zero(seed, mistakes, k):
    rng, free = np.random.default_rng(seed), np.arange(12) % 4 > 0
    features, truth = rng.random((30, 12)), rng.dirichlet(np.ones(12)) * free
    pool, members = SimpleNamespace(features=features, point=lambda at: at), features[-k:]
    pairs = features[:10].reshape(5, 2, 12)
    cuts = [Cut.of_pairs(pair, [np.argsort(-pair @ truth)], margin=0.01) for pair in pairs]
    weights = WeightSet.of(Polytope.box(np.zeros(12), free * 1.0, free), cuts, mistakes)

    def greatest(leads):
        """The most that the least of leads @ w can be, by one LP for each polytope of the union."""
        values, box = [], [*((0, float(each)) for each in free), (None, None)]
        for kept in itertools.combinations(cuts, len(cuts) - mistakes):
            rows = [*(np.append(cut.rows[0], 0) for cut in kept), *(np.append(-lead, 1) for lead in leads)]
            limits = [*(cut.limits[0] for cut in kept), *np.zeros(len(leads))]
            values.append(-linprog(-np.eye(13)[12], rows, limits, [np.append(free, 0)], [1], box).fun)
        return max(values)

    case, worst = RivalScan(pool).in_union(weights, members, Deadline()), max(greatest(y - members) for y in features)
    assert (case.attained, case.bound) == approx((worst, worst), abs=1e-9)
    assert weights.contains(case.weights)
    shares = np.repeat(np.eye(3), 4, axis=1)
    lows, highs = ranges(weights, shares)
    assert lows == approx([-greatest([-share]) for share in shares], abs=1e-9)
    assert highs == approx([greatest([share]) for share in shares], abs=1e-9)
