"""A slip must not cost the best option, and an option that was really turned down stays out."""

import numpy as np
import pandas as pd
import pytest

import regretopt
from regretopt import Interview

VALUES = np.random.default_rng(1).dirichlet(np.ones(4), 25)
VALUES[0] = 0.36
PROBLEM = regretopt.load(pd.DataFrame(VALUES, columns=list("abcd")), criteria={name: {} for name in "abcd"})
FAVOURITE = "1"
EVEN = {str(row): total for row, total in enumerate(VALUES @ [0.26, 0.25, 0.25, 0.24], 1)}


def answer(interview, question, utility, slip=False):
    best = int(np.argmax([utility[option.id] for option in question.options]))
    interview.tell(question, 1 - best if slip else best)
    return {option.id for option in question.options}


@pytest.mark.slow
@pytest.mark.parametrize("slips", [1, 2])
def test_the_best_option_returns_after_slips_against_it(slips):
    interview, wins = Interview(PROBLEM, shape="straight"), 0
    while question := interview.ask():
        shows_it = FAVOURITE in {option.id for option in question.options}
        answer(interview, question, EVEN, slip=shows_it and 2 <= wins < 2 + slips)
        wins += shows_it
    assert wins >= 2 + slips
    assert interview.recommend().option.id == FAVOURITE


@pytest.mark.slow
def test_an_option_that_really_beats_the_favourite_is_recommended_in_its_place():
    interview, utility, seen = Interview(PROBLEM, shape="straight"), dict(EVEN), set()
    while question := interview.ask():
        if len(interview.answers) == 3:  # the person likes this new option for a reason that the criteria miss
            (liked,) = {option.id for option in question.options} - seen
            utility[liked] = 9
        seen |= answer(interview, question, utility)
        assert len(interview.answers) <= 3 or interview.recommend().option.id != FAVOURITE
    assert interview.recommend().option.id == liked


@pytest.mark.parametrize(("chosen", "recommended"), [("21", "1"), ("212", "2"), ("2121", "1")])
def test_the_majority_of_the_answers_to_a_pair_decides_who_lost(chosen, recommended):
    problem = regretopt.load(pd.DataFrame({"price": [1, 9]}), criteria={"price": {"prefer": "low"}})
    interview = Interview(problem)
    for winner in chosen:
        interview.consider("2")
        question = interview.ask()
        interview.tell(question, [option.id for option in question.options].index(winner))
    assert interview.recommend().option.id == recommended


@pytest.mark.slow
def test_someone_who_has_slipped_cannot_lose_the_favourite_in_the_last_question():
    interview = Interview(PROBLEM, shape="straight", stop="max_questions", max_questions=9)
    while question := interview.ask():
        answer(interview, question, EVEN, slip=len(interview.answers) in (3, 8))
    assert interview.answers[-1].question.purpose == "again"
    assert interview.recommend().option.id == FAVOURITE
