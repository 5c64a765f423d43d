"""Believing people, choosing their questions, and telling them how much they probably lose."""

import itertools
import math
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

import regretopt
from regretopt import Interview
from regretopt.interview.questions import strategies
from regretopt.interview.results.estimates import INTERACTION, MISFIT, PROBABLE_QUANTILE, interaction_loadings

CRITERIA = {"price": {"prefer": "low"}, "speed": {}, "space": {}, "life": {}}


def shop(seed=0, n=60):
    rng = np.random.default_rng(seed)
    goods = rng.integers(1, 6, (n, 3))
    table = pd.DataFrame(goods, columns=["speed", "space", "life"])
    table["price"] = 100 * goods.sum(axis=1) + 50 * rng.integers(0, 4, n)
    return table, regretopt.load(table, criteria=CRITERIA)


TABLE, PROBLEM = shop()


def bent_person(rng):
    """Smooth or levelling off anywhere, so not on the knots."""
    gains = (TABLE - TABLE.min()) / (TABLE.max() - TABLE.min())
    gains["price"] = 1 - gains["price"]
    utility = 0
    for weight, name in zip(rng.dirichlet(np.ones(4)), gains, strict=True):
        x, rate = gains[name].to_numpy(), rng.uniform(1, 8)
        curves = [x, np.expm1(-rate * x) / np.expm1(-rate), np.minimum(x / rng.uniform(0.3, 0.9), 1)]
        utility = utility + weight * curves[rng.integers(3)]
    return {str(row + 1): value for row, value in enumerate(utility)}


def choice(utility, question):
    return int(np.argmax([utility[option.id] for option in question.options]))


def answered(interview, utility):
    while question := interview.ask():
        interview.tell(question, choice(utility, question))
    return interview


@pytest.mark.parametrize("strategy", ["default", "regret", "random"])
def test_an_option_that_lost_is_not_recommended_whatever_the_criteria_say(strategy):
    for seed in range(2):
        appeal = dict(zip(map(str, range(1, 61)), np.random.default_rng(seed).random(60), strict=True))
        interview, losers = Interview(PROBLEM, strategy=strategy, max_questions=6), set()
        while question := interview.ask():
            interview.tell(question, chosen := choice(appeal, question))
            losers.add(question.options[1 - chosen].id)
            assert interview.recommend().option.id not in losers


def test_an_option_that_lost_returns_once_its_rival_is_gone():
    interview = Interview(regretopt.load(pd.DataFrame({"price": [1, 2, 3]}), criteria={"price": {"prefer": "low"}}))
    interview.critique("1", "price", "more")
    question = interview.ask()
    winner = next(at for at, option in enumerate(question.options) if option.id != "1")
    interview.tell(question, winner)
    interview.lift(*interview.requirements)
    assert interview.recommend().option == question.options[winner]
    interview.require("price != " + str(question.options[winner].attributes["price"]))
    assert interview.recommend().option.id == "1"


def test_an_answer_that_the_model_doubts_is_asked_again_but_only_once():
    interview = Interview(regretopt.load(pd.DataFrame({"price": [1, 9]}), criteria={"price": {"prefer": "low"}}))
    interview.consider("2")
    purposes = []
    while question := interview.ask():
        purposes.append(question.purpose)
        interview.tell(question, [option.id for option in question.options].index("2"))
    assert (purposes, interview.recommend().option.id) == (["requested", "again"], "2")


def test_one_unlike_option_is_shown_before_the_interview_is_confident():
    interviews = [answered(Interview(PROBLEM), bent_person(np.random.default_rng(seed))) for seed in range(3)]
    confident = [interview for interview in interviews if interview.stop_reason == "confident"]
    assert confident
    for interview in confident:
        questions = [answer.question for answer in interview.answers]
        at = [question.purpose for question in questions].index("unlike")
        seen = {option.id for question in questions[:at] for option in question.options}
        assert {option.id for option in questions[at].options} - seen


def test_easy_questions_differ_in_fewer_criteria(monkeypatch):
    def differences():
        people = [bent_person(np.random.default_rng(seed)) for seed in range(5)]
        interviews = [answered(Interview(PROBLEM, max_questions=4), person) for person in people]
        pairs = [answer.question.options for interview in interviews for answer in interview.answers]
        return np.mean([sum(a.attributes[name] != b.attributes[name] for name in CRITERIA) for a, b in pairs])

    easy = differences()
    monkeypatch.setattr(strategies, "easiest", lambda chosen, *_: chosen)
    assert easy < differences()


def distance(one, other, ranges):
    return max(abs(one.attributes[name] - other.attributes[name]) / size for name, size in ranges.items())


def test_none_steers_away_from_near_twins():
    twins = pd.concat([TABLE, TABLE.assign(price=TABLE.price + 1)], ignore_index=True)
    interview = Interview(regretopt.load(twins, criteria=CRITERIA))
    interview.tell(first := interview.ask(), "none")
    ranges = dict(TABLE.max() - TABLE.min())
    assert min(distance(new, old, ranges) for new in interview.ask().options for old in first.options) > 0.1


def test_none_steers_away_on_a_continuum(tmp_path):
    (path := tmp_path / "mix.lp").write_text(
        "Maximize\n obj: x\nSubject To\n a: x + 2 y <= 24\n b: 2 x + y <= 24\nBounds\n x <= 10\n y <= 10\nEnd\n"
    )
    interview = Interview(regretopt.load(path, criteria={"x": {}, "y": {}}), time_budget=None)
    interview.tell(first := interview.ask(), "none")
    later = [interview.recommend().option, *(question.options if (question := interview.ask()) else ())]
    assert min(distance(new, old, {"x": 10, "y": 10}) for new in later for old in first.options) >= 0.1 - 1e-6


@pytest.mark.parametrize(
    "prior",
    [
        {"kind": "gaussian", "mean": {"speed": 0.7}, "sd": 0.03},
        {
            "kind": "scenarios",
            "columns": {"speed": [0.7, 0.7], "price": [0.1, 0.2], "space": [0.1, 0], "life": [0.1] * 2},
        },
    ],
    ids=["gaussian", "scenarios"],
)
def test_a_stated_prior_is_about_whole_weights_and_leaves_the_bound_alone(prior):
    interview = Interview(PROBLEM, prior=prior)
    best = interview.recommend()
    assert best.expected_weights["speed"] == pytest.approx(0.7, abs=0.04)
    assert best.weight_ranges["speed"] == pytest.approx((0, 1))
    interview.enough("speed", 3)
    assert interview.recommend().option.attributes["speed"] < best.option.attributes["speed"]


def test_a_fitted_prior_works_with_curves_and_wishes():
    rng, rows = np.random.default_rng(0), []
    for task in range(240):
        pair = TABLE.iloc[rng.choice(len(TABLE), 2, replace=False)]
        best = int(np.argmax(pair.speed.to_numpy() - pair.price.to_numpy() / 1000 + rng.normal(0, 0.3, 2)))
        rows += [{"user": task // 12, "task": task, "chosen": int(at == best), **pair.iloc[at]} for at in (0, 1)]
    interview = Interview(
        PROBLEM, prior=regretopt.fit(pd.DataFrame(rows), "chosen", "task", "user", problem=PROBLEM).prior
    )
    interview.wish("life >= 3")
    weights = interview.recommend().expected_weights
    assert max(CRITERIA, key=weights.get) == "speed" and weights["(life >= 3)"] > 0.05


def true_and_estimated_losses(seed, slips, response):
    rng = np.random.default_rng(seed)
    utility, interview = bent_person(rng), Interview(PROBLEM, seed=seed, response=response, max_questions=3)
    while question := interview.ask():
        interview.tell(question, choice(utility, question) ^ int(rng.random() < slips))
    best = interview.recommend()
    return max(utility.values()) - utility[best.option.id], best.probable_loss, best.expected_loss


@pytest.mark.slow
def test_the_probable_and_expected_losses_are_calibrated():
    """The limits are close enough that either estimate fails if it is halved or doubled."""
    cases = [(0, None), (0.1, None), (0.1, "constant:0.1")]
    losses = np.array([[true_and_estimated_losses(seed, *case) for seed in range(300)] for case in cases])
    true, probable, expected = losses.transpose(2, 0, 1)
    exceeded = true > probable + 1e-9
    assert 0.03 <= exceeded.mean() <= 0.1
    assert exceeded.mean(axis=1).max() <= 0.1 + 2 * np.sqrt(0.1 * 0.9 / 300)
    assert expected.mean() == pytest.approx(true.mean(), rel=0.25)


@pytest.mark.parametrize("copies", [1, 2], ids=["more pairs than rows", "more rows than pairs"])
def test_interactions_have_the_covariance_of_a_sum_over_pairs_of_criteria(copies):
    changes = np.array([[1, 0, 0, 0], [1, 1, 0, 0], [1, -1, 0.5, 0], [1, -1, 0.5, 0], [0.2, 1, 1, -1]] * copies)
    products = np.array([[x * y for x, y in itertools.combinations(row, 2)] for row in changes])
    loadings = interaction_loadings(changes)
    assert loadings @ loadings.T == pytest.approx(products @ products.T, abs=1e-9)
    assert np.abs(loadings[0]).max() < 1e-6  # a change in one criterion has nothing to interact with
    assert loadings[2] == pytest.approx(loadings[3], abs=1e-6)


@pytest.mark.parametrize("criteria", [2, 8])
def test_the_probable_loss_allows_for_interactions_where_the_weights_show_a_tie(criteria):
    """With known equal weights and two opposite options, the rival's lead is a centred Gaussian."""
    names = [f"x{at}" for at in range(criteria)]
    table = pd.DataFrame([np.arange(criteria) % 2, 1 - np.arange(criteria) % 2], columns=names)
    problem = regretopt.load(table, criteria={name: {} for name in names})
    best = Interview(problem, prior=pd.DataFrame(1 / criteria, range(4_000), names)).recommend()
    deviation = np.sqrt(criteria * MISFIT**2 + math.comb(criteria, 2) * INTERACTION**2) / criteria
    assert best.expected_loss == pytest.approx(0, abs=1e-9)
    assert best.probable_loss == pytest.approx(NormalDist(0, deviation).inv_cdf(PROBABLE_QUANTILE), rel=0.06)
