"""Surveys as their tools export them: with unanswered questions, and with Qualtrics' header."""

from pathlib import Path

import pandas as pd
import pytest

from regretopt.errors import InputError
from regretopt.io.tables.table import as_table
from regretopt.learning.surveys.coding import read_survey
from regretopt.learning.surveys.layouts import Survey

FILES = Path(__file__).parents[1] / "faults" / "surveys"
FEATURES = ["price", "size"]


def read(source, **keys):
    return read_survey(as_table(source), Survey(features=FEATURES, **keys), None)


def test_a_blank_choice_is_skipped():
    frame = pd.read_csv(FILES / "unanswered.csv").dropna()
    choices = read(FILES / "unanswered.csv")
    assert choices.chosen.tolist() == (frame.choice - 1).tolist()
    assert choices.features[:, 0, 0].tolist() == frame.price1.tolist()
    assert "left out 1 of the questions" in choices.notes[0]


@pytest.mark.parametrize("unanswered", [0, None])
def test_a_long_question_with_no_choice_is_skipped(unanswered):
    frame = pd.read_csv(FILES / "unanswered_long.csv")
    is_answered = frame.groupby(["person", "task"]).chosen.transform("sum") == 1
    frame["chosen"] = frame.chosen.where(is_answered, unanswered)
    choices = read(frame, choice="chosen", question="task")
    assert (
        choices.features[range(len(choices.chosen)), choices.chosen, 0].tolist()
        == frame.price[frame.chosen == 1].tolist()
    )
    assert ("--none" in choices.notes[0]) == (unanswered == 0)


def test_a_survey_with_no_answer_is_refused():
    with pytest.raises(InputError, match="holds no choice"):
        read(pd.read_csv(FILES / "unanswered.csv").assign(choice=None))


@pytest.mark.parametrize("opened", [str, pd.read_csv])
def test_qualtrics_rows_are_skipped(opened):
    clean = pd.read_csv(FILES / "three_header_rows.csv", skiprows=[1, 2])
    choices = read(opened(FILES / "three_header_rows.csv"), choice="Q1", person="ResponseId")
    assert choices.chosen.tolist() == (clean.Q1 - 1).tolist()
    assert "Qualtrics" in choices.notes[0]
