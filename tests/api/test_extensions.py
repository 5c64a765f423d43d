"""Strategies, stop rules and solvers of a user's own."""

import itertools
from typing import get_args

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

import regretopt
from regretopt import Capabilities, ExtensionError, InputError, Interview, Outcome, Solver, SolverError
from regretopt.interview.questions.stopping import StopName
from regretopt.interview.questions.strategies import StrategyName


@pytest.fixture(scope="module")
def headphones():
    return regretopt.load("example:headphones")


@pytest.fixture(scope="module")
def lunch():
    return regretopt.load("example:lunch")


def finish(interview):
    asked = []
    while question := interview.ask():
        asked.append({option.id for option in question.options})
        prices = [option.attributes["price"] for option in question.options]
        interview.tell(question, prices.index(min(prices)))
    return asked


def pairs_by_name(view):
    yield from itertools.combinations(sorted(option.id for option in view.sample(1000)), 2)


def after_three(view):
    return "enough" if len(view.answers) >= 3 else None


def test_own_objects_decide_the_questions_and_the_end(headphones):
    interview, offered = Interview(headphones, strategy=pairs_by_name, stop=["proven", after_three]), []
    Interview(headphones, strategy=lambda view: offered.extend(pairs_by_name(view)) or []).ask()
    assert finish(interview) == [set(pair) for pair in offered[:3]]
    assert interview.stop_reason == "enough"
    interview.go_on()
    assert interview.ask()


def test_built_in_objects_are_the_names(headphones):
    assert set(regretopt.STRATEGIES) == set(get_args(StrategyName))
    assert set(regretopt.STOP_RULES) == set(get_args(StopName))
    eus, confident = regretopt.STRATEGIES["eus"], regretopt.STOP_RULES["confident"]
    ways = ("eus", "confident"), (eus, confident), (lambda view: eus(view), lambda view: confident(view))
    interviews = [Interview(headphones, strategy=a, stop=b, time_budget=None, max_questions=6) for a, b in ways]
    assert finish(interviews[0]) == finish(interviews[1]) == finish(interviews[2])
    assert interviews[0].to_dict() == interviews[1].to_dict()


def test_the_view_agrees_with_the_recommendation(headphones):
    seen = []
    interview = Interview(
        headphones, stop=lambda view: seen.append((view.max_regret, view.expected_loss)), max_questions=2
    )
    finish(interview)
    assert interview.stop_reason == "max_questions"
    assert seen[-1] == (interview.recommend().max_regret, interview.recommend().expected_loss)


def test_own_objects_are_given_again_on_loading(headphones, tmp_path):
    own, path = {"strategy": pairs_by_name, "stop": after_three}, tmp_path / "saved.json"
    interview = Interview(headphones, **own, time_budget=None)
    interview.tell(interview.ask(), 0)
    interview.save(path)
    for missing in own:
        partly = Interview.load(path, headphones, **{key: each for key, each in own.items() if key != missing})
        assert partly.recommend().option == interview.recommend().option
        with pytest.raises(InputError, match=f"load it with {missing}="):
            partly.ask()
        assert partly.to_dict() == interview.to_dict()
    assert finish(Interview.load(path, headphones, **own)) == finish(interview)
    named = Interview.load(path, headphones, strategy="regret", stop="proven")
    assert Interview.from_dict(named.to_dict(), headphones).ask() == named.ask()


@pytest.mark.parametrize(
    ("keyword", "fault", "message"),
    [
        ("strategy", lambda view: 1 / 0, "ZeroDivisionError"),
        ("strategy", lambda view: None, "must yield lists"),
        ("strategy", lambda view: view.sample(2), "must yield lists"),
        ("strategy", lambda view: [["Cedar Two", "nothing"]], "'nothing' is not an option on offer"),
        ("strategy", lambda view: [["Cedar Two", "Hazel Flagship"]], "Flagship' is not an option on offer"),
        ("strategy", lambda view: [view.sample(3)], "more than k = 2"),
        ("stop", lambda view: {}["key"], "KeyError"),
        ("stop", lambda view: True, "a reason as text"),
    ],
)
def test_a_faulty_object_is_named_and_nothing_is_lost(headphones, keyword, fault, message):
    working, broken = {"strategy": pairs_by_name, "stop": after_three}[keyword], []

    def mine(view):
        return (fault if broken else working)(view)

    interview = Interview(headphones, **{keyword: mine})
    interview.require("price <= 250")
    interview.tell(interview.ask(), 0)
    before = interview.to_dict()
    broken.append(True)
    with pytest.raises(ExtensionError, match=f"mine failed: .*{message}"):
        interview.ask()
    assert interview.to_dict() == before
    broken.clear()
    assert interview.ask().id == "q2"


def test_an_endless_strategy_ends(headphones):
    assert Interview(headphones, strategy=lambda view: itertools.repeat(["Cedar Two"])).ask()


@pytest.mark.parametrize("given", [{"strategy": 3}, {"strategy": "eos"}, {"stop": ["proven", 3]}, {"stop": "sure"}])
def test_what_is_no_strategy_or_rule_is_refused(headphones, given):
    with pytest.raises(InputError, match=r"strategy|stop rule"):
        Interview(headphones, **given)


class SciPy:
    capabilities = Capabilities(options=True, slack=1e-8)

    def __init__(self, spoil=lambda outcome: outcome):
        self.spoil, self.calls = spoil, []

    def solve(self, program, call):
        self.calls.append(call)
        rows = LinearConstraint(program.matrix, program.row_lower, program.row_upper)
        bounds, options = Bounds(program.lower, program.upper), {"mip_rel_gap": 0, **call.options}
        found = milp(1e4 * program.cost, integrality=program.integer, bounds=bounds, constraints=rows, options=options)
        program.cost[:] = 0  # its own copy
        return self.spoil(Outcome(found.x, np.inf if found.x is None else found.fun / 1e4 + program.offset))


def test_solver_objects_agree_with_the_listed_answer(lunch):
    truth, own = regretopt.solve(lunch).value, SciPy()
    objects = Solver("highs", options={"random_seed": 3}), Solver("ortools", 2), pyo.SolverFactory("appsi_highs")
    for solver in (*objects, own, Solver(own, 4, {"presolve": False})):
        result = regretopt.solve(lunch, method="mip", solver=solver)
        assert (result.status, result.value) == ("optimal", pytest.approx(truth))
        assert result.lower <= truth + 1e-9
    assert (own.calls[-1].threads, own.calls[-1].options, own.calls[-1].seconds) == (1, {"presolve": False}, np.inf)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda outcome: 1 / 0, "ZeroDivisionError"),
        (lambda outcome: None, "must return an Outcome"),
        (lambda outcome: Outcome(outcome.values, np.nan), "not a number"),
        (lambda outcome: Outcome([0.5], 0), "not a solution"),
        (lambda outcome: Outcome(outcome.values, outcome.bound + 1), "above its own solution"),
        (lambda outcome: Outcome(None, 0), "with no solution"),
    ],
)
def test_a_faulty_solver_is_named(lunch, spoil, message):
    with pytest.raises(SolverError, match=f"SciPy failed: .*{message}"):
        regretopt.solve(lunch, method="mip", solver=SciPy(spoil))


def test_a_solver_is_held_to_what_it_declares(lunch):
    linear = SciPy()
    linear.capabilities = Capabilities(integers=False)
    for arguments, message in [
        ((linear,), "declares no integers"),
        (("ortools", 1, {"a": 1}), "takes no options"),
        (("highs", 1, {"mip_feasibility_tolerance": 0.1}), "cannot be set"),
        (("appsi_highs", 1, {"mip_rel_gap": 0.1}), "cannot be set"),
        (("highs", 1, {"presolv": "off"}), "no option 'presolv'"),
        ((3,), "a solver is a name"),
    ]:
        with pytest.raises(InputError, match=message):
            regretopt.solve(lunch, method="mip", solver=Solver(*arguments))
