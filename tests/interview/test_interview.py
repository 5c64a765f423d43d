"""The interview as a log: asking, answering, changing one's mind, saving."""

import json

import numpy as np
import pytest
from pytest import approx
from samples import catalog, random_catalog, random_configurator, unlisted

import regretopt
from regretopt import InfeasibleError, InputError, Interview
from regretopt.interview.questions.strategies import STRATEGIES


@pytest.fixture(scope="module")
def phones():
    return regretopt.load("example:headphones")


@pytest.mark.slow
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("seed", range(4))
def test_the_bound_holds_at_every_question(strategy, seed):
    sample = random_catalog(6 * seed, rows=25) if seed < 3 else random_configurator(seed)
    weights = np.random.default_rng(seed).dirichlet(np.ones(3))
    problem = sample.problem if seed < 3 else unlisted(sample.problem)
    most = 25 if strategy == "random" else None  # it need never reach a proof
    interview, asked = (
        Interview(problem, 2 + seed % 2, seed, strategy=strategy, tolerance=0, max_questions=most, time_budget=None),
        set(),
    )
    while True:
        best = interview.recommend()
        assert (sample.matrix @ weights).max() - sample.features[best.option.id] @ weights <= best.max_regret + 1e-9
        assert all(
            low - 1e-8 <= w <= high + 1e-8 for w, (low, high) in zip(weights, best.weight_ranges.values(), strict=True)
        )
        if not (question := interview.ask()):
            break
        ids = frozenset(option.id for option in question.options)
        assert len(ids) == len(question.options) > 1
        assert ids not in asked
        asked.add(ids)
        interview.tell(question, (sample.of(question.options) @ weights).argmax())
    assert interview.stop_reason == "proven" or strategy == "random"


def test_asking_twice_and_undoing_give_the_same_question(phones):
    interview = Interview(phones)
    first, before = interview.ask(), interview.recommend()
    assert interview.ask() == first
    interview.tell(first, 0)
    interview.tell(first, 0)
    assert interview.ask() != first
    interview.undo()
    assert (interview.ask(), interview.answers) == (first, [])
    assert interview.recommend().max_regret == approx(before.max_regret)
    with pytest.raises(InputError, match="nothing to undo"):
        interview.undo()


def test_any_earlier_answer_can_change(phones):
    interview = Interview(phones)
    for _ in range(3):
        interview.tell(interview.ask(), 0)
    first = interview.answers[0].question
    with pytest.raises(InputError, match="already has another answer"):
        interview.tell(first, 1)
    interview.revise(first, 1)
    assert [answer.choice for answer in interview.answers] == [1, 0, 0]
    interview.withdraw(first)
    assert len(interview.answers) == 2
    interview.undo()
    interview.undo()
    assert [answer.choice for answer in interview.answers] == [0, 0, 0]


@pytest.mark.parametrize("choice", [2, -1, True, 0.5, "maybe", None])
def test_a_bad_answer_changes_nothing(phones, choice):
    interview = Interview(phones)
    question = interview.ask()
    with pytest.raises(InputError):
        interview.tell(question, choice)
    assert (interview.ask(), interview.answers) == (question, [])


def test_none_rules_out_and_skip_says_nothing(phones):
    interview = Interview(phones, tolerance=0, time_budget=None, mistakes=1)
    skipped, before = interview.ask(), interview.recommend().max_regret
    interview.tell(skipped, "skip")
    assert interview.recommend().max_regret == approx(before)
    refused = interview.ask()
    interview.tell(refused, "none")
    for _ in range(12):
        question = interview.ask()
        assert {option.id for option in question.options} != {option.id for option in skipped.options}
        assert not {option.id for option in question.options} & {option.id for option in refused.options}
        interview.tell(question, 0)


def test_a_tie_leaves_a_margin():
    interview = Interview(catalog([[1, 0], [0, 1]]), tie_margin=0.1)
    interview.tell(interview.ask(), "tie")
    assert interview.recommend().max_regret == approx(0.1)
    assert interview.recommend().weight_ranges["a"] == approx((0.45, 0.55))


def test_requirements_and_assumptions(phones):
    interview = Interview(phones)
    stale = interview.ask()
    interview.require("mass <= 160")
    assert interview.possible("style") == ["in-ear", "on-ear"]
    with pytest.raises(InputError, match="not the one being asked"):
        interview.tell(stale, 0)
    assert all(option.attributes["mass"] <= 160 for option in interview.ask().options)
    with pytest.raises(InfeasibleError) as caught:
        interview.require("style == 'over-ear'")
    assert set(caught.value.conflict) == {"mass <= 160", "style == 'over-ear'"}
    interview.assume("sound >= 0.5")
    with pytest.raises(InfeasibleError):
        interview.assume("price >= 0.6")
    assert interview.recommend().weight_ranges["sound"] == approx((0.5, 0.85))
    assert (interview.requirements, interview.assumptions) == (["mass <= 160"], ["sound >= 0.5"])


def test_a_saved_interview_resumes_where_it_was(phones, tmp_path):
    interview = Interview(phones, k=3, seed=4)
    interview.require("price <= 300")
    interview.tell(interview.ask(), 2)
    pending = interview.ask()
    interview.save(tmp_path / "a.json")
    resumed = Interview.load(tmp_path / "a.json", phones)
    assert (resumed.ask(), resumed.answers) == (pending, interview.answers)
    assert resumed.recommend().option == interview.recommend().option
    assert [path.name for path in tmp_path.iterdir()] == ["a.json"]


def test_a_saved_interview_outlives_its_catalog():
    criteria = {"a": {}, "b": {}, "brand": {"prefer": "any"}}
    sections = {"catalog": {"id": "id"}, "weights": {"known": ["brand == 0.1"]}}
    interview = Interview(
        catalog(
            {"id": list("pq"), "a": [10, 0], "b": [0, 10], "brand": list("xx")} | {"brand": list("xz")},
            criteria,
            **sections,
        )
    )
    question = interview.ask()
    interview.tell(question, [option.id for option in question.options].index("p"))
    later = catalog({"id": list("qr"), "a": [0, 20], "b": [30, 0], "brand": list("xy")}, criteria, **sections)
    resumed = Interview.from_dict(interview.to_dict(), later)
    assert resumed.answers == interview.answers
    assert "brand[y]" in resumed.problem.parameters
    # On the old scale q is (0, 3) and r is (2, 0). The answer allows a = 0.4, b = 0.5 at worst, with x worth 0.1,
    # and the margin moves a further 0.0025 from a to b.
    assert resumed.recommend().option.id == "r"
    assert resumed.recommend().max_regret == approx(3 * 0.5025 + 0.1 - 2 * 0.3975)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "upgrade"),
        ({"format": "x"}, "not a saved"),
        ({"events": [{"event": "answered", "question": "q9", "choice": 0}]}, "never asked"),
    ],
)
def test_a_damaged_record_is_refused(phones, tmp_path, change, message):
    (tmp_path / "a.json").write_text(json.dumps(Interview(phones).to_dict() | change))
    with pytest.raises(InputError, match=message):
        Interview.load(tmp_path / "a.json", phones)


def test_a_record_is_refused_for_other_criteria():
    saved = Interview(catalog([[1, 0], [0, 1]])).to_dict()
    with pytest.raises(InputError, match="b changed"):
        Interview.from_dict(saved, catalog([[1, 0], [0, 1]], {"a": {}, "b": {"prefer": "low"}}))


def test_none_follows_the_option_when_row_numbers_shift():
    interview = Interview(catalog([[10, 0], [0, 10], [1, 1]]))
    interview.tell(interview.ask(), "none")
    resumed = Interview.from_dict(interview.to_dict(), catalog([[9, 9], [10, 0], [0, 10], [1, 1]]))
    assert (resumed.possible("a"), resumed.recommend().option.attributes) == ([1, 9], {"a": 9, "b": 9})
