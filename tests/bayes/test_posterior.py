"""Priors and posteriors against rejection sampling."""

import numpy as np
import pytest
from pytest import approx
from samples import catalog
from scipy.special import softmax

from regretopt.bayes.likelihood import Observation, Response
from regretopt.bayes.posterior import Posterior, posterior_after
from regretopt.io.priors import open_prior
from regretopt.utility.polytope import Cut

DRAWS = 400_000


def prior_of(problem, prior=None, size=3000):
    return Posterior.before_answers(
        open_prior(prior, problem)[0], problem.weights, problem.scale, size, np.random.default_rng(0)
    )


def observe(features, chosen):
    return Observation(features, chosen, Cut.best_of(features, chosen))


def assert_alike(posterior, draws, odds=None):
    mean = np.average(draws, axis=0, weights=odds)
    spread = np.sqrt(np.average((draws - mean) ** 2, axis=0, weights=odds))
    assert np.all(np.abs(posterior.sample.mean - mean) <= 0.15 * spread + 1e-9)
    assert posterior.weights.std(axis=0) == approx(spread, rel=0.12, abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("response", [None, "noiseless", "constant:0.1", "logistic:15"])
@pytest.mark.parametrize("k", [2, 3])
def test_the_posterior_agrees_with_rejection_sampling(response, k):
    rng = np.random.default_rng(k)
    truth, questions = rng.dirichlet(np.ones(4)), rng.random((7, k, 4))
    choices = (questions @ truth).argmax(axis=1)
    if response != "noiseless":
        choices[2] = (choices[2] + 1) % k
    draws = rng.dirichlet(np.ones(4), DRAWS)
    utilities = np.einsum("qkd,nd->nqk", questions, draws)
    wrong = (utilities.argmax(axis=2) != choices).sum(axis=1)
    odds = {
        None: sum(p * (e / (k - 1)) ** wrong * (1 - e) ** (7 - wrong) for e, p in ((0, 0.5), (0.05, 0.3), (0.2, 0.2))),
        "noiseless": wrong == 0,
        "constant:0.1": 0.1**wrong * (1 - 0.1 * (k - 1)) ** (7 - wrong),
        "logistic:15": softmax(15 * utilities, axis=2)[:, np.arange(7), choices].prod(axis=1),
    }[response]
    start = prior_of(catalog(np.eye(4))).responding(response and Response.parse(response, k))
    assert_alike(posterior_after(start, list(map(observe, questions, choices.tolist())), 0), draws, odds)


@pytest.mark.slow
def test_no_collapse_after_40_answers_in_30_dimensions():
    rng = np.random.default_rng(0)
    problem = catalog({f"c{at}": column for at, column in enumerate(np.eye(30))})
    truth, questions = rng.dirichlet(np.ones(30)), rng.random((40, 2, 30))
    seen = list(map(observe, questions, (questions @ truth).argmax(axis=1).tolist()))
    start = prior_of(problem, size=1500).responding(Response())
    one, other = posterior_after(start, seen, 0).weights, posterior_after(start, seen[::-1], 1).weights
    assert len(np.unique(one, axis=0)) > 1450
    assert problem.weights.cut(*(observation.cut for observation in seen)).contains(one).all()
    assert np.linalg.svd(one - one.mean(axis=0))[1][28] / np.sqrt(1500) > 0.002
    assert np.all(np.abs(one.mean(axis=0) - other.mean(axis=0)) < 0.5 * one.std(axis=0))
    assert np.mean(np.abs(truth - one.mean(axis=0)) < 2.5 * one.std(axis=0)) > 0.85


def brands(**sections):
    rows = {"brand": [f"b{at}" for at in range(20)], "price": range(20)}
    return catalog(rows, {"price": {}, "brand": {"prefer": "any"}}, **sections)


def test_twenty_brands_do_not_outweigh_one_price():
    rng = np.random.default_rng(1)
    share = rng.random((DRAWS, 1))
    draws = np.hstack([1 - share, share, share * rng.random((DRAWS, 20))])
    start = prior_of(brands()).responding(Response())
    assert_alike(start, draws)
    shown = np.zeros((2, 22))
    shown[0, 2], shown[1, [0, 3]] = 1, [0.3, 1]
    assert_alike(posterior_after(start, [observe(shown, 0)], 0), draws, draws @ (shown[0] - shown[1]) > 0)


def test_uniform_on_the_polytope_favours_the_many_levels():
    # The brand's weight t has density proportional to t^20.
    assert prior_of(brands(), "uniform").sample.mean[1] == approx(21 / 22, abs=0.01)


def test_a_prior_on_a_thin_polytope():
    problem = catalog(np.eye(4), weights={"known": ["a == 0.4", "b == c"]})
    b = np.random.default_rng(0).uniform(0, 0.3, DRAWS)
    assert_alike(prior_of(problem), np.column_stack([np.full(DRAWS, 0.4), b, b, 0.6 - 2 * b]))


def test_gaussians_and_mixtures_are_cut_off_at_the_polytope():
    problem, draws = catalog(np.eye(3)), np.random.default_rng(0).dirichlet(np.ones(3), DRAWS)
    gaussian = {"kind": "gaussian", "mean": {"a": 0.9, "b": 0.0}, "sd": {"a": 0.1, "b": 0.05}}
    odds = np.exp(-0.5 * (((draws[:, 0] - 0.9) / 0.1) ** 2 + (draws[:, 1] / 0.05) ** 2))
    assert_alike(prior_of(problem, gaussian), draws, odds)
    mixture = {
        "kind": "mixture",
        "parts": [{"share": 1, "prior": gaussian}, {"share": 3, "prior": {"kind": "uniform"}}],
    }
    odds = odds / odds.sum() + 3 / DRAWS
    start = prior_of(problem, mixture).responding(Response())
    assert_alike(start, draws, odds)
    assert_alike(posterior_after(start, [observe(np.eye(3)[:2], 0)], 0), draws, odds * (draws[:, 0] > draws[:, 1]))


def test_a_table_of_scenarios_is_reweighted_exactly():
    start = prior_of(catalog(np.eye(2)), [[0.8, 0.2], [0.3, 0.7]]).responding(Response("constant", 0.1))
    assert posterior_after(start, [observe(np.eye(2), 0)], 0).chances == approx([0.9, 0.1])
