"""Fitting rankings and best-and-worst answers, from saved interviews and from the export."""

import io
import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

import regretopt
from regretopt.interview.export import choices_csv
from regretopt.learning.fitting.logit import fit_logit
from regretopt.learning.fitting.sources import read_source
from regretopt.learning.surveys.layouts import Survey

VALUES = np.vstack([np.eye(3), np.random.default_rng(0).random((21, 3))])
PROBLEM = regretopt.load(pd.DataFrame(VALUES, columns=list("abc")), criteria={name: {} for name in "abc"})
WEIGHTS, SHARPNESS = np.array([0.6, 0.3, 0.1]), 10


def interviewed(*answers):
    def in_turn(view):
        return ([str(row + at) for at in range(4)] for row in range(1, 21, 4))

    interview = regretopt.Interview(PROBLEM, k=4, strategy=in_turn, shape="straight", stop="max_questions")
    for each in answers:
        interview.tell(interview.ask(), **each)
    return interview


def exported(interview):
    return pd.read_csv(io.StringIO(choices_csv([interview.to_dict()], PROBLEM)))


@pytest.fixture(scope="module")
def mixed():
    return interviewed({"choice": [2, 3, 1, 0]}, {"best": 1, "worst": 3}, {"choice": [3, 0]}, {"choice": 2})


def test_the_export_has_ranks_only_if_an_answer_gave_any(mixed):
    table = exported(mixed)
    assert table["answer.rank"].fillna(0).tolist() == [4, 3, 1, 2, 0, 1, 0, 4, 2, 0, 0, 1, 0, 0, 1, 0]
    assert (table["choice"] == (table["answer.rank"] == 1)).all()
    assert list(exported(interviewed({"choice": 0}))) == ["person", "question", "option", "choice", "a", "b", "c"]


def test_interviews_and_their_export_give_the_same_choices_and_pairs(mixed):
    (saved, people), (table, rows) = (read_source(each, Survey(), PROBLEM) for each in ([mixed], exported(mixed)))
    assert (saved.questions, len(saved.chosen)) == (table.questions, len(table.chosen)) == (4, 3 + 2 + 2 + 1)
    assert table.differences == pytest.approx(saved.differences)
    pairs = [[(a.identity, b.identity) for a, b in panel.people[0].pairs] for panel in (people, rows)]
    assert pairs[0] == pairs[1]
    assert len(pairs[0]) == 6 + 5 + 5 + 3
    assert read_source(exported(mixed), Survey(), None)[0].names == ["a", "b", "c"]


def test_a_ranking_keeps_its_other_pairs_when_its_best_option_has_changed(mixed):
    table = exported(mixed).head(4)
    table.loc[2, "a"] += 0.1
    (person,) = read_source(table, Survey(), PROBLEM)[1].people
    ids = table["option"].astype(str)
    assert [(a.identity[0], b.identity[0]) for a, b in person.pairs] == list(itertools.combinations(ids[[3, 1, 0]], 2))


@pytest.mark.parametrize("ranks", [[1, 3, 4, 2], [4, 2, 1, 2], [None, 3, 1, None], [4, 3, 1, 2.5]])
def test_ranks_that_no_answer_could_give_are_refused(mixed, ranks):
    table = exported(mixed).head(4).assign(**{"answer.rank": ranks})
    with pytest.raises(regretopt.InputError, match="ranks are 1 for the chosen option"):
        read_source(table, Survey(), PROBLEM)


def population(kind, people=40, questions=5):
    """Returns an export of people who answer by successive logit choices, and each choice's values, chosen first."""
    rng, rows, choices = np.random.default_rng(2), [], []
    for person, question in itertools.product(range(1, people + 1), range(1, questions + 1)):
        shown = rng.choice(len(VALUES), 4, replace=False)
        shown = shown[np.argsort(-SHARPNESS * VALUES[shown] @ WEIGHTS - rng.gumbel(size=4))]
        if kind == "ranking":
            ranks = [1, 2, 3, 4]
            choices += [VALUES[shown[place:]] for place in range(3)]
        else:
            rest = shown[1:][np.argsort(SHARPNESS * VALUES[shown[1:]] @ WEIGHTS - rng.gumbel(size=3))]
            shown, ranks = [shown[0], *rest], [1, 4, None, None]
            choices += [VALUES[shown], -VALUES[rest]]
        for at in rng.permutation(4):
            rows.append([person, f"{person}-q{question}", shown[at] + 1, int(at == 0), *VALUES[shown[at]], ranks[at]])
    return pd.DataFrame(rows, columns=["person", "question", "option", "choice", *"abc", "answer.rank"]), choices


@pytest.mark.parametrize("kind", ["ranking", "best-worst"])
def test_the_logit_maximises_the_rank_ordered_likelihood(kind):
    table, choices = population(kind, people=10)
    reference = minimize(lambda at: -sum(log_softmax(values @ at)[0] for values in choices), np.zeros(3))
    assert fit_logit(read_source(table, Survey(), PROBLEM)[0]).log_likelihood == pytest.approx(-reference.fun)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["ranking", "best-worst"])
def test_a_prior_fitted_to_rankings_recovers_the_weights(kind):
    fitted = regretopt.fit(population(kind)[0], problem=PROBLEM)
    believed = regretopt.Interview(PROBLEM, prior=fitted.prior).recommend().expected_weights
    assert list(believed.values()) == pytest.approx(WEIGHTS, abs=0.07)
