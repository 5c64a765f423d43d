"""People slip. The interview notices, carries on, and claims only what holds."""

import itertools
import json

import numpy as np
import oracle
import pytest
from samples import catalog, random_catalog

import regretopt
from regretopt import Interview
from regretopt.deadline import Deadline
from regretopt.interview.belief.weights import Consistency
from regretopt.solvers.lp import DenseLp
from regretopt.utility.polytope import Cut, Polytope


@pytest.mark.slow
@pytest.mark.parametrize("mistakes", [1, 2])
@pytest.mark.parametrize("seed", range(5))
def test_the_bound_survives_as_many_wrong_answers_as_it_allows(seed, mistakes):
    sample, rng = random_catalog(6 * seed, rows=30), np.random.default_rng(seed)
    weights, slips = rng.dirichlet(np.ones(3)), rng.choice(5, mistakes, replace=False)
    interview = Interview(sample.problem, seed=seed, tolerance=0, time_budget=None, mistakes=mistakes, max_questions=40)
    while question := interview.ask():
        utilities = sample.of(question.options) @ weights
        interview.tell(question, utilities.argmin() if len(interview.answers) in slips else utilities.argmax())
        best = interview.recommend()
        assert best.mistakes == mistakes
        assert (sample.matrix @ weights).max() - sample.features[best.option.id] @ weights <= best.max_regret + 1e-9
    assert interview.stop_reason == "proven"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_conflicts_and_repairs_are_the_smallest(seed):
    rows = np.random.default_rng(seed).normal(size=(8, 3))
    rows -= rows.mean(axis=1, keepdims=True) * 0.9
    consistency = Consistency(
        Polytope.box(np.zeros(3), np.ones(3), np.ones(3, bool)), [Cut.of(row[None], strict=True) for row in rows]
    )
    subsets = [list(kept) for size in range(1, 9) for kept in itertools.combinations(range(8), size)]
    holds = [oracle.Region(3).lead(np.zeros(3), rows[kept]) > 1e-7 for kept in subsets]
    conflicts = [kept for kept, held in zip(subsets, holds, strict=True) if not held]
    assert len(consistency.fewest_mistakes(Deadline())) == 8 - max(map(len, itertools.compress(subsets, holds)))
    found = consistency.smallest_conflict(Deadline())
    assert (sorted(found) in conflicts and len(found) == len(conflicts[0])) if conflicts else not found


def contradicted():
    """Three options with one virtue each, and the answers A > B > C > A."""
    interview = Interview(catalog(np.eye(3)))
    while question := interview.ask():
        first, second = (int(option.id) for option in question.options)
        interview.tell(question, 0 if (second - first) % 3 == 1 else 1)
    return interview


def test_a_contradiction_is_named_and_raises_the_mistakes_assumed():
    interview = contradicted()
    assert len(interview.conflict) == 3
    assert interview.recommend().mistakes == 1
    assert interview.recommend().max_regret == pytest.approx(1)
    answer = interview.conflict[0]
    interview.revise(answer.question, 1 - answer.choice)
    assert (interview.conflict, interview.recommend().mistakes) == ([], 0)
    assert interview.recommend().max_regret == pytest.approx(interview.margin)


def test_the_terminal_offers_to_revisit_a_contradiction(run, tmp_path):
    (tmp_path / "c.csv").write_text("a,b,c\n1,0,0\n0,1,0\n0,0,1\n")
    (tmp_path / "c.toml").write_text('catalog.file = "c.csv"\ncriteria = { a = {}, b = {}, c = {} }')
    typed = "".join(f"{answer.choice + 1}\n" for answer in contradicted().answers)
    assert "Answers 1, 2, 3 cannot all hold" in run("ask", "c.toml", typed=typed).stdout


@pytest.mark.slow
def test_the_default_recovers_from_a_wrong_first_answer():
    problem = catalog(np.random.default_rng(0).dirichlet(np.ones(4), 60) ** 0.5)
    losses, unasked_choice = [], Interview(problem).recommend().option
    for seed, weights in enumerate(np.random.default_rng(1).dirichlet(np.ones(4), 12)):
        interview = Interview(problem, seed=seed)
        utility = lambda option: problem.point(option.id).features @ weights  # noqa: B023, E731
        while question := interview.ask():
            pick = np.argmax if interview.answers else np.argmin
            interview.tell(question, pick([utility(option) for option in question.options]))
        assert 5 <= len(interview.answers) <= 20
        ideal = (problem.space.matrix @ weights).max()
        losses.append([ideal - utility(option) for option in (interview.recommend().option, unasked_choice)])
    after, unasked = np.mean(losses, axis=0)
    assert after < unasked / 10


def test_the_log_alone_decides_the_next_question():
    problem = regretopt.load("example:headphones")
    plain, resumed = (
        Interview(problem, seed=3, tolerance=0, time_budget=None),
        Interview(problem, seed=3, tolerance=0, time_budget=None),
    )
    for _ in range(9):
        resumed = Interview.from_dict(json.loads(json.dumps(resumed.to_dict())), problem)
        resumed.recommend(3)
        assert resumed.ask() == plain.ask()
        for interview in (plain, resumed):
            interview.tell(interview.ask(), 1)


def test_a_shortlist_and_going_on_to_a_proof():
    problem = regretopt.load("example:headphones")
    interview = Interview(problem, max_questions=2)
    while question := interview.ask():
        interview.tell(question, 0)
    best = interview.recommend(k=3)
    assert interview.stop_reason == "max_questions"
    assert best.options[0] == best.option == interview.recommend().option
    assert len({option.id for option in best.options}) == 3
    assert best.shortlist_expected_loss < best.expected_loss
    assert best.shortlist_max_regret <= best.max_regret
    assert best.witness.regret == pytest.approx(best.max_regret)
    interview.go_on()
    assert interview.stop_reason is None
    assert interview.ask()


def test_simulate_reports_and_plots(run, tmp_path):
    (tmp_path / "users.csv").write_text("price,protein\n0.3,0.7\n0.9,0.1\n")
    done = run("simulate", "example:lunch", "--users", "users.csv", "--tolerance", 0, "--plot", "p.png", "--json")
    summary = json.loads(done.stdout)
    assert (summary["users"], summary["final"]["loss"]) == (2, 0)
    assert np.all(np.array(summary["curves"]["loss"]) <= np.array(summary["curves"]["max_regret"]) + 1e-9)
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    (tmp_path / "users.csv").write_text("price,protein\n0.1,0.9\n")
    assert "user 1 break" in run("simulate", "example:lunch", "--users", "users.csv").stderr


def test_many_conflicts_and_no_time_take_few_solves(monkeypatch):
    interview = Interview(regretopt.load("example:headphones"), strategy="random", tolerance=0, time_budget=0)
    for choice in np.random.default_rng(0).integers(2, size=40):
        interview.tell(interview.ask(), choice)
    solves, maximise = [], DenseLp.maximise
    monkeypatch.setattr(DenseLp, "maximise", lambda *arguments: solves.append(1) or maximise(*arguments))
    assert interview.recommend().mistakes > 3
    assert len(solves) < 200
