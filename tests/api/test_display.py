"""Objects in a notebook, and the log."""

import logging
import sys
from dataclasses import make_dataclass

import numpy as np
import pandas
import pytest

import regretopt
from regretopt import Option, Question

MARKUP = "<b onclick='x'>{{ 7 * 7 }}"


@pytest.fixture(scope="module")
def objects():
    frame = pandas.DataFrame({"title": [MARKUP, "b", "c"], "price": [20, 35, 60], MARKUP: [1.0, 1.5, 1.7]})
    problem = regretopt.load(
        frame, name=MARKUP, catalog={"id": "title"}, criteria={"price": {"prefer": "low"}, MARKUP: {}}
    )
    interview, study, result = (
        regretopt.Interview(problem, k=3),
        regretopt.Study(model="linear"),
        regretopt.solve(problem, 3),
    )
    interview.tell(question := interview.ask(), 0)
    study.tell(np.zeros((4, 1)), np.eye(2), [0, 1, 0, 1])
    rng = np.random.default_rng(0)
    choices = pandas.DataFrame({"question": np.arange(40) // 2, "choice": [1, 0] * 20, MARKUP: rng.random(40)})
    return [
        (problem, 2),
        (interview, 1),
        (question, len(question.options)),
        (question.options[0], 1),
        (interview.answers[0], 1),
        (interview.recommend(3), 3),
        (result, 3),
        (regretopt.evaluate(problem, [MARKUP, "b"]), 2),
        (regretopt.check(problem), 2),
        (regretopt.simulate(problem, 2, max_questions=1), 4),
        (regretopt.fit(choices, question="question", features=[MARKUP]), 1),
        (study, 4),
    ]


def test_each_has_a_short_repr_escaped_html_and_a_frame(objects):
    for each, rows in objects:
        assert repr(each).startswith(type(each).__name__) and len(repr(each)) < 500
        assert "<b " not in each._repr_html_()
        assert len(each.to_frame()) == rows
    assert "&lt;b onclick=&#39;x&#39;&gt;{{ 7 * 7 }}" in objects[0][0]._repr_html_()
    assert objects[6][0].to_frame().set_index("id")["price"].to_dict() == {MARKUP: 20, "b": 35, "c": 60}


def test_a_large_question_is_short_and_shows_what_differs():
    same = {f"feature {at}": True for at in range(3000)}
    question = Question("q1", tuple(Option("x" * 20_000 + end, same | {"last": end}) for end in "ab"))
    assert len(repr(question)) < 200 and len(repr(question.options[0])) < 300
    assert len(question._repr_html_()) < 3000 and "<th>last</th>" in question._repr_html_()
    assert "feature 2999" in str(question.options[0])
    assert question.to_frame().shape == (2, 3002)


def test_options_and_questions_hash_by_what_they_are():
    one, same, changed = (Option("a", {"price": price}) for price in (1, 1, 2))
    assert len({one, same, changed}) == len({Question("q1", (each,)) for each in (one, same, changed)}) == 2


def test_an_attribute_called_id_hides_nothing():
    assert Option("a", {"id": 7}).to_frame().to_dict("records") == [{"option_id": "a", "id": 7}]


def test_a_new_field_appears_unaided(objects):
    wider = make_dataclass("Wider", [("novelty", float)], bases=(regretopt.Recommendation,), frozen=True, repr=False)
    assert "novelty" in wider(**vars(objects[5][0]), novelty=1.0)._repr_html_()


def test_a_frame_without_pandas_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(regretopt.InputError, match="pip install pandas"):
        Option("a", {}).to_frame()


def test_the_log_follows_the_work_and_holds_nothing_of_the_person(caplog):
    caplog.set_level(logging.DEBUG, "regretopt")
    problem = regretopt.load("example:headphones")
    regretopt.solve(problem, 2)
    interview = regretopt.Interview(
        problem, context={"who": "secret"}, stop=lambda view: "secret" if view.answers else None
    )
    interview.require("price <= 298.765")
    interview.tell(question := interview.ask(), 0)
    assert interview.ask() is interview.ask() is None
    for expected in ("loaded 'Wireless headphones'", "Listed", "bounds", "optimal", "question q1"):
        assert expected in caplog.text
    assert caplog.text.count("stopped after 1 answers") == 1
    assert not any(private in caplog.text for private in ("secret", "298.765", *(o.id for o in question.options)))
    assert max(record.levelno for record in caplog.records) < logging.WARNING
