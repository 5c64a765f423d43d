"""A solver that errs gets a second try, and its errors never become proofs."""

import math
from types import SimpleNamespace

import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx
from scipy.sparse import csr_array

import regretopt
from regretopt.deadline import NEVER
from regretopt.solvers import lp
from regretopt.solvers.backends.base import Capabilities, Report, SolverCall
from regretopt.solvers.backends.highs import Highs, Status
from regretopt.solvers.program import Program
from regretopt.solvers.verification import dual_bound, verified_solve
from regretopt.utility.polytope import Cut, Polytope


def example(integer=False):
    """Maximise x + 2y with x + y <= 4 and both at most 3. The least cost is -7."""
    limits = np.array([-np.inf]), np.array([4.0]), np.zeros(2), np.full(2, 3.0)
    return Program(np.array([-1.0, -2.0]), 0.0, csr_array([[1.0, 1.0]]), *limits, np.full(2, integer), [], "test")


def erring(report, always=False):
    def run(program, call):
        return Highs().run(program, call) if call.cautious and not always else report

    return SimpleNamespace(capabilities=Capabilities(slack=0.0), run=run)


CALL = SolverCall(NEVER, 1, {})
ERRORS = {
    "infeasible": Report("highs kInfeasible"),
    "unbounded": Report("highs kUnbounded"),
    "infeasible or unbounded": Report("gurobi INF_OR_UNBD"),
    "a numerical error": Report("highs kSolveError"),
    "an unknown word": Report("glpk OTHER"),
    "a solution that breaks a row": Report("highs kOptimal", np.array([3.0, 3.0]), -9.0),
    "a bound beyond its solution": Report("highs kOptimal", np.array([1.0, 3.0]), -5.0),
    "an optimum that its duals do not prove": Report("highs kOptimal", np.zeros(2), duals=np.zeros(1)),
}


@pytest.mark.parametrize("integer", [False, True])
@pytest.mark.parametrize("error", ERRORS)
def test_a_second_try_mends_a_doubtful_answer(error, integer):
    outcome = verified_solve(erring(ERRORS[error]), example(integer), CALL)
    assert (*outcome.values, outcome.bound) == approx((1, 3, -7))


@pytest.mark.parametrize("error", [*ERRORS.values(), Report("highs kOptimal", np.zeros(2), 0.0)])
def test_an_error_that_persists_proves_nothing_false(error):
    outcome = verified_solve(erring(error, always=True), example(), CALL, attained=-4.0)
    assert outcome.bound <= -7 and not outcome.cut_short
    assert outcome.values is None or example().admits(outcome.values)


def test_infeasible_at_the_time_limit_proves_nothing():
    deadline = SimpleNamespace(remaining=5.0)

    def give_up(*_):
        deadline.remaining = 0.1
        return Report("cbc Infeasible")

    outcome = verified_solve(
        SimpleNamespace(run=give_up, capabilities=Capabilities()), example(), SolverCall(deadline, 1, {})
    )
    assert (outcome.bound, outcome.cut_short) == (-math.inf, True)


def test_any_multipliers_give_a_true_bound():
    bounds = [dual_bound(example(), np.array([dual]), np.zeros(2)) for dual in np.linspace(-4, 4, 17)]
    assert max(bounds) == approx(-7)


@pytest.mark.parametrize("status", ["kInfeasible", "kUnboundedOrInfeasible", "kSolveError"])
def test_an_interview_outlives_a_solver_that_fails_after_loading(status, monkeypatch):
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
    m.shared = pyo.Constraint(expr=m.x + m.y <= 1.5)
    m.first, m.second = pyo.Objective(expr=m.x, sense=pyo.maximize), pyo.Objective(expr=m.y, sense=pyo.maximize)
    problem = regretopt.load(m)
    monkeypatch.setattr(Highs, "run", lambda *_: Report(f"highs {status}"))
    best = regretopt.Interview(problem, shape="straight").recommend()
    assert best.max_regret >= (1 - min(best.option.attributes[name] for name in "xy")) / 0.5 - 1e-9


@pytest.mark.parametrize("status", [Status.kInfeasible, Status.kUnknown])
@pytest.mark.parametrize("failures", [1, 2, 3, 4])
def test_a_weight_lp_that_fails_still_gives_a_true_bound(status, failures):
    polytope = Polytope.box(np.zeros(2), np.ones(2), np.ones(2, bool)).cut(Cut.of(np.array([[1.0, -1.0]])))
    dense, runs = lp.DenseLp(polytope), []
    real = dense._highs

    class Failing:
        def __getattr__(self, name):
            return getattr(real, name)

        def run(self):
            runs.append(real.run())

        def getModelStatus(self):
            return status if len(runs) <= failures else real.getModelStatus()

    dense._highs = Failing()
    assert dense.bound(np.array([1.0, 0.0])) == approx(0.5 if failures < 4 else 1)


def test_solutions_that_all_fail_the_checks_are_blamed_on_the_solver(monkeypatch):
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
    m.shared = pyo.Constraint(expr=m.x + m.y == 1.5)
    m.first, m.second = pyo.Objective(expr=m.x, sense=pyo.maximize), pyo.Objective(expr=m.y, sense=pyo.maximize)
    monkeypatch.setattr(Highs, "run", lambda _, program, call: Report("highs kOptimal", 0 * program.cost, 0.0))
    with pytest.raises(regretopt.SolverError, match="highs gave no solution that passes the check"):
        regretopt.load(m)
