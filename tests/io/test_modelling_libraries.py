"""Models of PuLP, linopy, cvxpy and Pyomo, checked against each library's own solve."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from pytest import approx

import regretopt
from regretopt import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*PuLP 4.0", "ignore:.*absent slots", "ignore:.*freeze_constraints")


def with_pulp(cap=9):
    pulp = pytest.importorskip("pulp")
    m = pulp.LpProblem("mix", pulp.LpMaximize)
    x, n = pulp.LpVariable("x", -3, 4.5), pulp.LpVariable("n", -2, 7, "Integer")
    b, free = pulp.LpVariable("b", cat="Binary"), pulp.LpVariable("free")
    m += x + 2 * n + 1 <= cap + 0.5 - 3 * b, "room"
    m += x - n + 2 >= -1.5
    m += free + 4 == x - b
    m += 2 * x + n + 7

    def optimum(expression, sense):
        m.setObjective(expression)
        m.sense = pulp.LpMaximize if sense == "high" else pulp.LpMinimize
        assert m.solve(pulp.HiGHS(msg=False)) == 1
        return expression.value()

    goals = {"a": 2 * x + 3 * n + 4 * b + 7, "c": free - 2.5 * n + b - 11}
    return SimpleNamespace(model=m, goals=goals, optimum=optimum, value=pulp.value, name="free")


def with_linopy(cap=9, **settings):
    linopy = pytest.importorskip("linopy")
    m = linopy.Model(**settings)
    site, hour = pd.Index(["Leeds", "York"], name="site"), pd.Index([8, 9, 10], name="hour")
    upper = pd.DataFrame([[4.5, 2, 3], [1, 6, 2.5]], site, hour)
    x = m.add_variables(-1, upper, name="x", mask=upper != 2, scaling=10)
    n, b = m.add_variables(-2, 7, name="n", integer=True), m.add_variables(coords=[site], name="b", binary=True)
    m.add_constraints(x.sum() + 2 * n + n + 3 * b.sum() + 1 <= cap + 0.5, name="room", scaling=0.1)
    m.add_constraints(x.sum("site") - n >= -1.5, name="floor", mask=pd.Series([True, False, True], hour))
    m.add_constraints(x.sum("hour") <= pd.Series([np.inf, 5], site), name="cap")
    m.add_constraints(x.loc["York", 8] - b.loc["York"] == -0.5, name="tie")
    m.add_objective(x.sum() + n, sense="max")

    def optimum(expression, sense):
        constant = float(expression.const)
        m.add_objective(expression - constant, overwrite=True, sense="max" if sense == "high" else "min")
        assert m.solve("highs", io_api="direct", output_flag=False)[1] == "optimal"
        return m.objective.value + constant

    goals = {"a": (upper * x).sum() + 3 * n + n + 4 * b.sum() + 7, "c": x.sum() - 2.5 * n - b.loc["York"] - 11}
    return SimpleNamespace(model=m, goals=goals, optimum=optimum, value=lambda e: float(e.solution), name="x[York,9]")


def with_cvxpy(cap=9):
    cp = pytest.importorskip("cvxpy")
    upper = np.array([[4.5, 2, 3], [1, 6, 2.5]])
    x, n = cp.Variable((2, 3), name="x", bounds=[-1, upper]), cp.Variable(name="n", integer=True)
    b, debt = cp.Variable(2, name="b", boolean=True), cp.Variable(name="debt", nonpos=True)
    part = cp.Variable((2, 2), name="part", integer=[(0, 1)], nonneg=True)
    rows = [
        cp.sum(x) + 2 * n + 3 * cp.sum(b) + 1 <= cp.Parameter(value=cap + 0.5),
        cp.cumsum(x, axis=1) >= n - upper,
        cp.sum(x, axis=1) <= np.array([20, 5]),
        x.T[0, 1] - b[1] == -0.5,
        cp.NonNeg(n + 2),
        debt >= -2,
        part <= np.array([[1.5, 2.5], [3.5, 4.5]]),
    ]

    def optimum(expression, sense):
        return cp.Problem((cp.Maximize if sense == "high" else cp.Minimize)(expression), rows).solve("HIGHS")

    a = cp.sum(cp.multiply(upper, x)) + 3 * n + np.array([4, 1]) @ b + 7 + debt + part[0, 1] + 3 * part[1, 0]
    goals = {"a": a, "c": x[0, 2] - x[1, 1] - 2.5 * n - 11}
    model = cp.Problem(cp.Maximize(a), rows)
    return SimpleNamespace(model=model, goals=goals, optimum=optimum, value=lambda e: e.value, name="x[1,2]")


def with_pyomo(cap=9):
    m = pyo.ConcreteModel()
    m.x, m.n = pyo.Var(["Leeds"], bounds=(-3, 4.5)), pyo.Var(bounds=(-2, 7), domain=pyo.Integers)
    m.room = pyo.Constraint(expr=m.x["Leeds"] + 2 * m.n + 1 <= cap + 0.5)
    m.own = pyo.Objective(expr=m.n**2)
    m.a = pyo.Expression(expr=2 * m.x["Leeds"] + 3 * m.n + 7)

    def optimum(expression, sense):
        m.own.expr, m.own.sense = expression, pyo.maximize if sense == "high" else pyo.minimize
        pyo.SolverFactory("highs").solve(m)
        return pyo.value(expression)

    goals = {"a": m.a, "c": m.x["Leeds"] - 2.5 * m.n - 11}
    return SimpleNamespace(model=m, goals=goals, optimum=optimum, value=pyo.value, name="x[Leeds]")


def with_frozen_linopy(cap=9):
    return with_linopy(cap, freeze_constraints=True)


LIBRARIES = pytest.mark.parametrize("build", [with_pulp, with_linopy, with_frozen_linopy, with_cvxpy, with_pyomo])


def best(model, **keywords):
    return regretopt.solve(regretopt.load(model, **keywords)).options[0]


@LIBRARIES
@pytest.mark.parametrize(("name", "sense"), [("a", "high"), ("a", "low"), ("c", "low")])
def test_the_optimum_is_the_librarys_own_and_is_written_back(build, name, sense):
    case = build()
    goal, criteria = case.goals[name], {name: {"prefer": "high"}} if sense == "high" else None
    option = best(case.model, objectives={name: goal}, criteria=criteria)
    option.load_into(case.model)
    assert case.name in option.attributes
    assert case.value(goal) == approx(option.attributes[name])
    assert case.optimum(goal, sense) == approx(option.attributes[name])


@LIBRARIES
def test_criteria_adjust_objectives_and_drop_none(build):
    case = build()
    problem = regretopt.load(case.model, objectives=case.goals, criteria={"a": {"prefer": "high"}})
    assert [(each.name, each.prefer) for each in problem.instance.criteria] == [("a", "high"), ("c", "low")]


@LIBRARIES
def test_bad_objectives_and_options_that_do_not_fit_are_refused(build):
    case, other = build(), build(cap=2)
    with pytest.raises(InputError, match=r"the objective a (uses|belongs)|two variables"):
        regretopt.load(case.model, objectives=other.goals)
    with pytest.raises(InputError, match="the objective a is a str"):
        regretopt.load(case.model, objectives={"a": "x"})
    with pytest.raises(InputError, match="the objective n has the name of a variable"):
        regretopt.load(case.model, objectives={"n": case.goals["a"]})
    option = best(case.model, objectives={"a": -case.goals["a"]})
    with pytest.raises(InputError, match=r"breaks the constraint (room|constraints\[0\])"):
        option.load_into(other.model)
    with pytest.raises(InputError, match="it has no value for"):
        regretopt.Option("n=1", {"n": 1}).load_into(case.model)


def test_pulp_keeps_its_own_objective_and_gets_a_status():
    case = with_pulp()
    m = case.model
    option = best(m)
    option.load_into(m)
    assert (m.status, m.objective.value()) == (1, approx(option.attributes["objective"]))
    slack = m.constraints()[0].slack
    assert case.optimum(m.objective, "high") == approx(option.attributes["objective"])
    assert slack == approx(m.constraints()[0].slack)
    m.sos1["either"] = {var: at for at, var in enumerate(m.variables())}
    with pytest.raises(InputError, match="either: SOS"):
        regretopt.load(m)


def test_linopy_keeps_its_own_objective_and_its_masks():
    m = with_linopy().model
    option = best(m)
    option.load_into(m)
    assert "x[Leeds,9]" not in option.attributes
    assert np.isnan(m.solution["x"].loc["Leeds", 9])
    assert m.solution["x"].loc["York", 10] == option.attributes["x[York,10]"]
    written = m.objective.value
    m.solve("highs", io_api="direct", output_flag=False)
    assert written == approx(m.objective.value) == option.attributes["objective"]


def test_linopy_refuses_what_is_not_linear():
    m = with_linopy().model
    with pytest.raises(InputError, match="the objective risk is not linear"):
        regretopt.load(m, objectives={"risk": m["n"] * m["n"]})
    m.add_indicator_constraints(m["b"].loc["York"], 1, 1 * m["n"], "<=", 3, name="if_open")
    with pytest.raises(InputError, match="if_open: indicator"):
        regretopt.load(m)
    m.add_sos_constraints(m.add_variables(0, 1, coords=[pd.RangeIndex(3, name="k")], name="pick"), 1, "k")
    with pytest.raises(InputError, match="pick: SOS"):
        regretopt.load(m)
    m.add_variables(1, 5, name="run", semi_continuous=True)
    with pytest.raises(InputError, match="run: semi-continuous"):
        regretopt.load(m)


def test_cvxpy_keeps_its_own_objective_and_is_not_changed_by_loading():
    m = with_cvxpy().model
    option = best(m)
    assert all(var.value is None for var in m.variables())
    option.load_into(m)
    assert (m.status, m.value) == ("optimal", approx(option.attributes["objective"]))
    assert m.solve("HIGHS") == approx(option.attributes["objective"])


def test_cvxpy_reads_a_first_power_and_an_infinite_limit():
    cp = pytest.importorskip("cvxpy")
    x = cp.Variable(2, name="x", bounds=[0, 5])
    option = best(cp.Problem(cp.Maximize(cp.sum(cp.power(x, 1))), [x <= np.array([np.inf, 2])]))
    assert option.attributes["objective"] == 7


def test_cvxpy_refuses_what_is_not_linear():
    cp = pytest.importorskip("cvxpy")
    x = cp.Variable(2, name="x", bounds=[0, 1])
    for goal, rows, message in [
        (cp.sum_squares(x), [], "the objective objective is not linear"),
        (x[0], [x >= 0, cp.abs(x) <= 1], r"constraints\[1\] is not linear: abs"),
        (x[0], [cp.SOC(x[0], x)], "it is a SOC constraint"),
        (x[0], [x <= cp.Parameter(name="cap")], "the parameter cap, which has no value"),
        (cp.trace(cp.Variable((2, 2), name="S", PSD=True)), [], "S: a variable with the attribute PSD"),
        (x[0] + cp.Variable(2, name="x")[0], [], "two variables are named"),
    ]:
        with pytest.raises(InputError, match=message):
            regretopt.load(cp.Problem(cp.Minimize(goal), rows))


def test_the_objective_of_a_pulp_problem_keeps_its_sense_under_any_name():
    case = with_pulp()
    objectives = {"profit": case.model.objective, "c": case.goals["c"]}
    for criteria, sense in ((None, "high"), ({"profit": {"prefer": "low"}}, "low")):
        problem = regretopt.load(case.model, objectives=objectives, criteria=criteria)
        assert [each.prefer for each in problem.instance.criteria] == [sense, "low"]


def test_a_pyomo_objective_keeps_its_sense():
    m = with_pyomo().model
    m.profit = pyo.Objective(expr=m.n, sense=pyo.maximize)
    assert best(m, objectives={"gain": m.profit}).attributes["gain"] == 5
    with pytest.raises(InputError, match="the objective risk is not linear"):
        regretopt.load(m, objectives={"risk": m.own})


def test_objectives_need_a_model_and_names():
    with pytest.raises(InputError, match="for a dict, give criteria"):
        regretopt.load({}, objectives={"a": 1})
    with pytest.raises(InputError, match="with optimise, give criteria"):
        regretopt.load(optimise=max, objectives={"a": 1})
    for objectives in ({}, [1], {1: 1}):
        with pytest.raises(InputError, match="objectives is a dict"):
            regretopt.load(pyo.ConcreteModel(), objectives=objectives)


def test_no_modelling_library_is_imported_to_recognise_a_source():
    code = (
        "import sys; from regretopt.model.front_ends import _front_end_for; assert _front_end_for(3) is None;"
        "assert not {'pulp', 'linopy', 'cvxpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
