"""EUS and EPU against brute force, and the theorems that relate them."""

import itertools

import numpy as np
import pytest
from pytest import approx
from samples import catalog, random_catalog, random_configurator, unlisted
from scipy.special import lambertw, softmax

import regretopt
from regretopt.bayes.likelihood import Response
from regretopt.bayes.search import STARTS, BayesSearch, Sample
from regretopt.deadline import Deadline
from regretopt.search import Pool

RESPONSES = ["noiseless", "constant:0.15", "logistic:6"]


def chances(utilities, response):
    kind, _, level = response.partition(":")
    if kind == "logistic":
        return softmax(float(level) * utilities, axis=1)
    error, k = float(level or 0), utilities.shape[1]
    return np.where(np.arange(k) == utilities.argmax(axis=1)[:, None], 1 - (k - 1) * error, error)


def eus(members, weights, response, options=None):
    utilities = weights @ np.array(members).T
    return (chances(utilities, response) * utilities).sum(axis=1).mean()


def epu(members, weights, response, options):
    answers = chances(weights @ np.array(members).T, response)
    return sum(max(np.mean(answer * (weights @ x)) for x in options) for answer in answers.T)


def best(measure, options, k, weights, response):
    options = np.unique(options, axis=0)
    sets = (members for size in range(1, k + 1) for members in itertools.combinations(options, size))
    return max(measure(members, weights, response, options) for members in sets)


def scenarios(seed, size=15):
    return np.random.default_rng(seed).dirichlet(np.full(3, 0.5), size)


@pytest.mark.parametrize("response", RESPONSES)
@pytest.mark.parametrize("seed", range(8))
def test_every_method_agrees_with_brute_force(seed, response):
    sample = random_configurator(seed) if seed % 2 else random_catalog([0, 1, 5, 6][seed // 2], rows=9)
    weights, k = scenarios(seed) - 0.2 * (seed == 4), 2 + seed // 4
    for objective, measure in (("eus", eus), ("epu", epu)):
        truth = best(measure, sample.matrix, k, weights, response)
        exact = [{}, {"method": "exhaustive"}]
        if objective == "eus" and "logistic" not in response:
            exact += [{"method": "mip"}, {"method": "mip", "solver": "ortools"}]
        rough = [{"method": "greedy"}, *({"method": "iteration", "start": start} for start in STARTS)]
        for settings in exact + rough:
            result = regretopt.solve(
                sample.problem, k, objective=objective, scenarios=weights, response=response, **settings
            )
            assert result.lower - 1e-9 <= truth <= result.upper + 1e-9, settings
            assert measure(sample.of(result.options), weights, response, sample.matrix) >= result.value - 1e-9
            assert len({option.id for option in result.options}) == len(result.options) <= k
            if settings in exact:
                assert (result.status, result.value) == ("optimal", approx(truth, abs=1e-7)), settings


@pytest.mark.parametrize("response", RESPONSES)
@pytest.mark.parametrize("method", ["exact", "greedy", "iteration"])
def test_unlisted_spaces(method, response):
    sample, weights = random_configurator(3), scenarios(3)
    truth = best(eus, sample.matrix, 2, weights, response)
    result = regretopt.solve(
        unlisted(sample.problem), 2, objective="eus", scenarios=weights, response=response, method=method
    )
    assert result.lower - 1e-9 <= truth <= result.upper + 1e-9
    assert (result.status == "optimal") <= (result.value == approx(truth))
    assert result.status == "optimal" or method != "exact" or "logistic" in response


@pytest.mark.parametrize("seed", range(6))
def test_branch_and_bound_where_greedy_fails(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    rows = np.abs(rng.normal(size=(22, 4)))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    weights = rng.dirichlet(np.full(4, 0.3), 60)
    problem = catalog(rows, {name: {"range": [0, 1]} for name in "abcd"})
    response = RESPONSES[0] if seed % 2 else "constant:0.02"
    truth = best(eus, rows, 3, weights, response)
    assert regretopt.solve(problem, 3, objective="eus", scenarios=weights, response=response).value == approx(truth)
    for looks in (0, 2, 4, 8, 16):
        clock = itertools.count()
        monkeypatch.setattr(Deadline, "remaining", property(lambda _: float(next(clock) < looks)))  # noqa: B023
        result = regretopt.solve(problem, 3, objective="eus", scenarios=weights, response=response)
        assert result.lower - 1e-9 <= truth <= result.upper + 1e-9


@pytest.mark.parametrize("response", RESPONSES)
@pytest.mark.parametrize("seed", range(4))
def test_the_theorems(seed, response):
    rows = np.random.default_rng(seed).random((7, 3))
    problem, weights, k = catalog(rows, {name: {"range": [0, 1]} for name in "abc"}), scenarios(seed, 40), 2 + seed % 2
    search = BayesSearch(Pool(problem.space, problem.signs), Sample.even(weights), Response.parse(response, k))
    for members in itertools.combinations(range(7), k):
        judged = regretopt.evaluate(problem, [str(at + 1) for at in members], scenarios=weights, response=response)
        shown = rows[list(members)]
        assert (judged.eus, judged.epu) == approx((eus(shown, weights, response), epu(shown, weights, response, rows)))
        assert judged.evoi == approx(judged.epu - (rows @ weights.mean(axis=0)).max())
        assert judged.epu >= judged.eus - 1e-12
        transformed = [point.features for point in search.transform([problem.space.point(at) for at in members])]
        assert eus(transformed, weights, "noiseless" if "logistic" in response else response) >= judged.epu - 1e-12
        if "logistic" in response:
            assert eus(shown, weights, "noiseless") - judged.eus <= lambertw((k - 1) / np.e).real / 6
    if "logistic" not in response:
        recommended = regretopt.solve(problem, k, objective="eus", scenarios=weights, response=response)
        asked = [rows[int(option.id) - 1] for option in recommended.options]
        assert epu(asked, weights, response, rows) == approx(best(epu, rows, k, weights, response))


@pytest.mark.parametrize("seed", range(10))
def test_the_greedy_guarantee_holds_above_each_scenarios_least_utility(seed):
    rng, k = np.random.default_rng(seed), 2 + seed % 2
    rows, weights = rng.normal(size=(10, 3)) - 5, rng.normal(size=(30, 3))
    problem = catalog(rows, {name: {"weight": [-4, 4]} for name in "abc"}, weights={"scale": "absolute"})
    floor = (weights @ rows.T).min(axis=1).mean()
    greedy = regretopt.solve(problem, k, objective="eus", scenarios=weights, method="greedy").value
    assert greedy - floor >= (1 - ((k - 1) / k) ** k) * (best(eus, rows, k, weights, "noiseless") - floor)


def test_a_sampled_answer_comes_with_a_fresh_estimate():
    # With w uniform on [0, 1], the better of (1, 0) and (0, 1) is worth 3/4.
    result = regretopt.solve(catalog([[1, 0], [0, 1], [0.4, 0.4]]), 2, objective="eus", samples=10)
    assert result.sample.size == 10
    assert result.sample.out_of_sample == approx(0.75, abs=4 * result.sample.standard_error)


def test_scenario_columns_are_matched_by_name(tmp_path):
    problem = catalog({"a": [1, 0], "c": ["x", "y"]}, {"a": {}, "c": {"prefer": "any"}})
    (tmp_path / "w.csv").write_text("c[y],a,c[x]\n0.7,0.3,0.1\n")
    assert regretopt.solve(problem, objective="eus", scenarios=tmp_path / "w.csv").value == approx(0.7)
    (tmp_path / "w.csv").write_text("c[y],c[x]\n0.7,0.1\n")
    with pytest.raises(regretopt.InputError, match="no column for a"):
        regretopt.solve(problem, objective="eus", scenarios=tmp_path / "w.csv")


@pytest.mark.parametrize("response", ["constant:0.6", "logistic", "logistic:-1", "constant:nan", "noisy"])
def test_bad_response_models(response):
    with pytest.raises(regretopt.InputError, match="response"):
        regretopt.solve(catalog([[1, 0], [0, 1]]), 2, objective="eus", response=response)


def test_a_twin_changes_the_logistic_odds():
    rows, weights = np.array([[1, 0], [1, 0], [0, 1]]), np.array([[0.6, 0.4], [0.6, 0.4], [0, 1]])
    result = regretopt.solve(catalog(rows), 3, objective="eus", scenarios=weights, response="logistic:5")
    assert result.value == approx(eus(rows, weights, "logistic:5"))


def test_a_taste_with_one_level_keeps_its_absolute_worth():
    criteria = {"q": {"weight": [1, 1]}, "brand": {"prefer": "any", "weight": [0, 100]}}
    problem = catalog({"q": [1, 2], "brand": ["x", "x"]}, criteria, weights={"scale": "absolute"})
    assert regretopt.solve(problem, objective="eus", scenarios=[[1, 100, 50]]).value == approx(52)
