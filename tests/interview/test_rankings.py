"""Rankings, best and worst, and the margin for close calls."""

import itertools
import json

import numpy as np
import pytest
from samples import catalog, random_catalog

import regretopt
from regretopt import InputError, Interview
from regretopt.bayes.likelihood import Likelihood, Observation, Order, Response

CORNERS = np.eye(4).tolist()


def showing(problem, *sets, **settings):
    """An interview that asks these sets of ids, in turn."""
    return Interview(problem, 4, strategy=lambda view: sets, shape="straight", time_budget=None, **settings)


def rank(interview, ids):
    question = interview.ask()
    shown = [option.id for option in question.options]
    interview.tell(question, [shown.index(each) for each in ids])
    return question


@pytest.mark.parametrize(
    ("answer", "pairs"),
    [
        ({"choice": 2}, {(2, 0), (2, 1), (2, 3)}),
        ({"best": 2}, {(2, 0), (2, 1), (2, 3)}),
        ({"choice": [2, 3]}, {(2, 0), (2, 1), (2, 3), (3, 0), (3, 1)}),
        ({"choice": np.array([2, 3, 1, 0])}, {(2, 0), (2, 1), (2, 3), (3, 0), (3, 1), (1, 0)}),
        ({"best": 2, "worst": 0}, {(2, 0), (2, 1), (2, 3), (3, 0), (1, 0)}),
    ],
)
def test_an_answer_states_its_pairs_and_is_saved_repeated_and_undone(answer, pairs):
    problem = catalog(CORNERS)
    interview = showing(problem, list("1234"))
    question = interview.ask()
    interview.tell(question, **answer)
    interview.tell(question, **answer)
    assert set(interview.answers[0].pairs) == pairs
    assert Interview.from_dict(json.loads(json.dumps(interview.to_dict())), problem).answers == interview.answers
    with pytest.raises(regretopt.StaleQuestionError):
        interview.tell(question, [2, 1])
    (said,) = interview.statements
    interview.revise(question, [2, 1])
    assert interview.answers[0].ranking == (2, 1)
    interview.undo()
    assert interview.undo() == said
    assert not interview.answers


@pytest.mark.parametrize(
    "answer",
    [
        *({"choice": bad} for bad in (None, [], [0, 0], [0, 4], [0, -1], [0, True], [0, "1"], [0, 1.0], {0, 1})),
        {"best": 1, "worst": 1},
        {"best": 1, "worst": 4},
        {"worst": 1},
        {"choice": [0, 1], "best": 0},
    ],
)
def test_a_bad_ranking_is_refused_and_nothing_is_lost(answer):
    interview = showing(catalog(CORNERS), list("1234"))
    question = interview.ask()
    with pytest.raises(InputError):
        interview.tell(question, **answer)
    assert interview.ask() == question


def test_the_margin_does_not_add_up_along_a_ranking():
    interview = showing(catalog(CORNERS), list("1234"), margin=0.04)
    rank(interview, "1234")
    best = interview.recommend()
    assert (best.option.id, best.max_regret) == ("1", pytest.approx(0.04))
    # The last weight is at most 0.04 above each of the other three, and the four sum to 1.
    assert best.weight_ranges["d"][1] == pytest.approx(0.28)


@pytest.mark.parametrize(
    ("settings", "margin", "going_on"),
    [
        ({}, 0.005, 0.001),
        ({"tolerance": 0.006}, 0.002, 0.001),
        ({"tolerance": 0}, 0, 0),
        ({"stop": "proven"}, 0, 0),
        ({"margin": 0.02, "tolerance": 0}, 0.02, 0.02),
    ],
)
def test_only_an_unstated_margin_follows_the_tolerance(settings, margin, going_on):
    interview = showing(catalog(CORNERS), list("1234"), **settings)
    rank(interview, "1234")
    assert interview.margin == pytest.approx(margin)
    interview.go_on(0.003, k=3)
    assert (interview.k, interview.recommend().max_regret) == (3, pytest.approx(going_on, abs=1e-9))
    interview.undo()
    assert (interview.k, interview.recommend().max_regret) == (4, pytest.approx(margin, abs=1e-9))


def test_a_record_without_a_margin_has_none():
    problem = catalog(CORNERS)
    record = Interview(problem).to_dict()
    del record["settings"]["margin"], record["settings"]["margin_is_default"]
    assert Interview.from_dict(record, problem).margin == 0


def test_a_cycle_of_pairs_is_a_conflict_although_equal_weights_are_within_the_margin():
    interview = showing(catalog(CORNERS), ["1", "2"], ["2", "3"], ["3", "1"])
    for pair in ("12", "23", "31"):
        rank(interview, pair)
    assert (len(interview.conflict), interview.recommend().mistakes) == (3, 1)


@pytest.mark.parametrize(("second", "mistakes"), [("213", 0), ("321", 1)])
def test_a_swap_of_neighbours_may_be_a_close_call_but_a_reversal_is_one_mistake(second, mistakes):
    interview = showing(catalog(CORNERS), list("1234"), list("123"))
    rank(interview, "1243")
    rank(interview, second)
    assert interview.recommend().mistakes == mistakes


def test_what_was_ranked_lower_is_not_recommended_when_the_best_is_gone():
    interview = showing(catalog([[1, 0], [0, 1], [0.6, 0.6], [0.5, 0.5]]), list("1234"))
    rank(interview, "1432")
    interview.require("a < 1")
    assert interview.recommend().option.id == "4"


@pytest.mark.parametrize("worst", [False, True])
def test_the_likelihood_is_that_of_plackett_and_luce(worst):
    weights, response = np.array([[0.1, 0.2, 0.3, 0.4]]), Response("logistic", 5)
    orders = (
        [Order(4, (best,), last) for best, last in itertools.permutations(range(4), 2)]
        if worst
        else [Order(4, top) for top in itertools.permutations(range(4))]
    )
    chances = [np.exp(Likelihood([Observation.of_order(np.eye(4), o, 0.005)], response)(weights))[0] for o in orders]
    odds = np.exp(5 * weights[0])
    later = 1 / odds[1] / (1 / odds[1:]).sum() if worst else odds[1] / odds[1:].sum() * odds[2] / odds[2:].sum()
    assert chances[0] == pytest.approx(odds[0] / odds.sum() * later)
    assert sum(chances) == pytest.approx(1)


@pytest.mark.parametrize("answers", ["ranking", "best-worst"])
def test_simulated_people_who_misjudge_within_the_margin_get_a_true_bound(answers):
    problem = random_catalog(0, rows=30).problem
    settings = {"k": 4, "tolerance": 0.03, "values": "straight", "shape": "straight", "time_budget": None}
    for run in regretopt.simulate(problem, 3, answers=answers, misjudge=0.0025, **settings).runs:
        assert run.stop_reason in ("tolerance", "proven")
        assert np.all(np.array(run.loss) <= np.array(run.max_regret) + 1e-9)
        assert any(
            event.get("ranking" if answers == "ranking" else "worst") is not None for event in run.record["events"]
        )


def test_a_tolerance_below_the_margin_ends_with_that_reason():
    interview = showing(catalog(CORNERS), list("1234"), margin=0.04, tolerance=0.01)
    assert interview.progress.share == 0
    rank(interview, "1234")
    assert (interview.ask(), interview.stop_reason) == (None, "margin")
    assert interview.progress.share == pytest.approx(np.log(1 / 0.04) / np.log(1 / 0.01))


@pytest.mark.parametrize(("most", "reason", "count"), [(None, "stalled", 5), (2, "max_questions", 2)])
def test_making_sure_ends_if_the_bound_does_not_move(most, reason, count):
    interview = Interview(catalog(np.random.default_rng(0).random((40, 4))), shape="straight", time_budget=None)
    assert interview.progress is None
    interview.go_on(0.03, k=4, max_questions=most)
    while question := interview.ask():
        interview.tell(question, "skip")
    assert (interview.stop_reason, interview.progress.answers) == (reason, count)


def test_a_favourite_is_unstated_until_it_is_settled():
    rows = {"price": [1, 2, 3], "brand": ["x", "y", "z"]}
    interview = Interview(catalog(rows, {"price": {"prefer": "low", "money": True}, "brand": {"prefer": "any"}}))
    (opener,) = interview.unstated
    interview.settle(opener, "y")
    assert (opener.name, interview.unstated) == ("brand", [])
