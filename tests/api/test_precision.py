"""Numbers at the edge of what floats and solvers can tell apart."""

import pyomo.environ as pyo
import pytest
from pytest import approx
from samples import catalog

import regretopt

SPACES = ["listed", "compiled", "mip"]
AWKWARD = {
    "plant": {"none": {}, "big": {"cost": 5e6}},
    "t": {"a": {"cost": 98.7654321, "q": 10}, "b": {"cost": 1.1111117, "q": 2}, "c": {"cost": 3.3333331, "q": 1}},
}


@pytest.mark.parametrize("solver", ["highs", "ortools"])
@pytest.mark.parametrize(
    ("rule", "best"), [("cost < 100", "a"), ("cost < 98.7654321", "b"), ("not cost >= 98.77", "a")]
)
def test_a_strict_rule_cuts_off_exactly_what_it_says(rule, best, solver):
    problem = regretopt.load({"attributes": AWKWARD, "rules": [rule], "criteria": {"q": {}}}, space="mip")
    result = regretopt.solve(problem, method="mip", solver=solver)
    assert (result.status, result.options[0].attributes["t"]) == ("optimal", best)


def test_an_option_just_below_a_break():
    criteria = {"q": {}, "cost": {"prefer": "low", "breaks": [100]}}
    problem = regretopt.load({"attributes": AWKWARD, "criteria": criteria, "weights": {"known": ["q >= 0.99"]}})
    assert regretopt.solve(problem, method="mip").options[0].id == "plant=none,t=a"


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("rule", ["p + q <= r", "3 * p == r or p == 1", "r - q - p >= 0"])
def test_decimals_that_cancel(rule, space):
    values = {"a": {"p": 0.1, "q": 0.2, "r": 0.3, "u": 9}, "b": {"p": 1, "q": 1, "r": 2, "u": 1}}
    problem = regretopt.load({"attributes": {"x": values}, "rules": [rule], "criteria": {"u": {}}}, space=space)
    assert regretopt.solve(problem).options[0].id == "x=a"


def test_rounding_dust_is_no_criterion():
    problem = catalog([[0.1, 0.2, 0.3, 0], [1, 1, 2, 5]], {"dust": {"value": "a + b - c"}, "d": {}})
    assert (regretopt.solve(problem).options[0].id, regretopt.solve(problem).value) == ("2", 0)


@pytest.mark.parametrize(("operator", "count"), [("==", 1), ("!=", 2), (">", 2), ("<=", 1)])
def test_large_whole_numbers_stay_apart(operator, count):
    rows = {"code": [400638133393101, 400638133393102, 400638133393106], "x": [1, 2, 3]}
    assert catalog(rows, {"x": {}}, rules=[f"code {operator} 400638133393101"]).space.count() == count


def line():
    model = pyo.ConcreteModel()
    model.x, model.b = pyo.Var(bounds=(0, 200)), pyo.Var(domain=pyo.Binary)
    return model


@pytest.mark.parametrize(
    ("rule", "ends"), [("not x <= 100", (100, 200)), ("x + 2e6 * b < 5", (0, 5)), ("x <= 100 -> b", (0, 200))]
)
def test_conditions_on_a_continuous_variable(rule, ends):
    problem = regretopt.load(line(), rules=[rule], criteria={"x": {"prefer": "low"}, "b": {"prefer": "low"}})
    assert (problem.scale.axes[0].low, problem.scale.axes[0].high) == approx(ends, abs=1e-3)
    result = regretopt.solve(problem, 3)
    assert (result.status, len(result.options), result.value) == ("optimal", 3, approx(0, abs=1e-5))


def test_a_criterion_that_jumps():
    problem = regretopt.load(line(), criteria={"x": {}, "dear": {"value": "x >= 100", "prefer": "low"}})
    assert regretopt.solve(problem).value == approx(0.5, abs=1e-5)


def test_bounds_that_only_rows_imply(tmp_path):
    (tmp_path / "m.lp").write_text("Maximize\n obj: x\nSubject To\n a: x - y <= 0\n b: x <= 10\nGeneral\n x y\nEnd\n")
    (tmp_path / "p.csv").write_text("name,a\nx,1\ny,0\n")
    spec = {"model": {"file": str(tmp_path / "m.lp"), "properties": str(tmp_path / "p.csv")}, "criteria": {"a": {}}}
    assert regretopt.solve(regretopt.load(spec)).options[0].attributes["x"] == 10
    (tmp_path / "m.lp").write_text("Maximize\n obj: x\nSubject To\n a: x + y <= 10\nGeneral\n x y\nEnd\n")
    assert len(regretopt.solve(regretopt.load(tmp_path / "m.lp", criteria={"x": {}, "y": {}}), 3).options) == 3
