"""Faults that the randomised check found, each as a small case that does not depend on its generators."""

import itertools
import tracemalloc

import numpy as np
import pandas
import pyomo.environ as pyo
import pytest
from installed import installed

import regretopt
from regretopt.utility.criteria import Axis, with_bends, with_ideals


@pytest.mark.parametrize("space", ["compiled", "mip"])
def test_a_limit_in_a_small_unit_is_exact(space):
    parts = {"a": {"leak": 1.006e-4}, "b": {"leak": 1.007e-4}, "c": {"leak": 1.009e-4}}
    instance = {"attributes": {"seal": parts}, "rules": ["leak <= 1.007e-4"], "criteria": {"leak": {}}}
    assert regretopt.solve(regretopt.load(instance, space=space)).options[0].attributes["seal"] == "b"


def test_the_scale_of_a_criterion_with_no_worst_value_does_not_depend_on_the_order_of_rows():
    """Its scale ends at a cap, which followed from whichever row was the first to bound x."""
    ranges = set()
    for limits in itertools.permutations([50, 3]):
        m = pyo.ConcreteModel()
        m.x, m.over = pyo.Var(bounds=(0, None)), pyo.Var(bounds=(0, None))
        m.rows = pyo.Constraint(limits, rule=lambda m, limit: m.x <= limit)
        m.goal = pyo.Constraint(expr=m.x - m.over <= 1)
        m.excess = pyo.Objective(expr=m.over)
        ranges.add(regretopt.check(regretopt.load(m)).criteria[0].range)
    assert ranges == {(0, 2)}


def test_a_bound_that_stands_for_none_does_not_loosen_a_row():
    """The least gain is -50, where z = 10 fills the second row. It was -62.5, from a plan that broke that row."""
    m = pyo.ConcreteModel()
    m.x, m.y, m.z = pyo.Var(bounds=(0, 1e17)), pyo.Var(bounds=(0, 1e9)), pyo.Var(bounds=(0, 1e9))
    m.first = pyo.Constraint(expr=3 * m.y + 4 * m.z <= 50)
    m.second = pyo.Constraint(expr=2e-8 * m.x + 2 * m.y + 5 * m.z <= 50)
    m.gain = pyo.Objective(expr=9e-8 * m.x + 6 * m.y - 5 * m.z, sense=pyo.maximize)
    assert regretopt.check(regretopt.load(m)).criteria[0].range == pytest.approx((-50, 225))


def test_a_bound_that_stands_for_none_does_not_blur_a_requirement():
    m = pyo.ConcreteModel()
    m.x = pyo.Var(bounds=(0, 1e9))
    m.row = pyo.Constraint(expr=m.x <= 2)
    m.cost = pyo.Objective(expr=m.x + 1000)
    interview = regretopt.Interview(regretopt.load(m))
    interview.require("cost >= 1000.01")
    assert interview.recommend().option.attributes["x"] == pytest.approx(0.01)


def test_an_infeasible_model_does_not_list_the_values_of_a_wide_integer():
    """With no configurations left to extend, any number of values seemed to fit in memory."""
    peaks = []
    for upper in (10, 10**7):
        m = pyo.ConcreteModel()
        m.few, m.many = pyo.Var(bounds=(0, 2), domain=pyo.Integers), pyo.Var(bounds=(0, upper), domain=pyo.Integers)
        m.impossible = pyo.Constraint(expr=m.few >= 3)
        m.cost = pyo.Objective(expr=m.few + m.many)
        tracemalloc.start()
        with pytest.raises(regretopt.InfeasibleError, match="impossible"):
            regretopt.load(m)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 10**7


def test_a_tie_in_the_payoff_table_does_not_depend_on_the_order_of_options_or_criteria():
    """The first two rows are both best on a, and have the same sum of b and c."""
    rows = [{"a": 2, "b": 1, "c": 0}, {"a": 2, "b": 0, "c": 1}, {"a": 0, "b": 2, "c": 1}, {"a": 1, "b": 1, "c": 2}]
    for order, names in itertools.product([rows, rows[::-1]], ["abc", "cba"]):
        criteria = {name: {} for name in names}
        problem = regretopt.load(pandas.DataFrame(order), criteria=criteria, weights={"ranges": "payoff"})
        assert {c.name: c.range for c in regretopt.check(problem).criteria} == {"a": (0, 2), "b": (1, 2), "c": (0, 2)}


def test_a_whole_numbers_idle_bound_does_not_widen_the_totals_that_it_enters():
    m = pyo.ConcreteModel()
    m.a, m.b = pyo.Var(domain=pyo.Integers, bounds=(0, 1e9)), pyo.Var(domain=pyo.Integers, bounds=(0, 2))
    m.gain, m.loss = pyo.Var(), pyo.Var()
    rows = [2e8 * m.a <= 3e8, m.gain == 6 * m.b - 5 * m.a, m.loss == 0.4 * m.b - 0.5 * m.a + 0.7]
    m.rows = pyo.ConstraintList(rule=lambda _: rows)
    m.first, m.second = pyo.Objective(expr=m.gain, sense=pyo.maximize), pyo.Objective(expr=m.loss)
    assert regretopt.check(regretopt.load(m)).criteria[0].range == pytest.approx((-5, 12))


@pytest.mark.parametrize("order", [1, -1])
def test_a_total_that_falls_as_an_open_variable_rises_is_capped(order):
    m = pyo.ConcreteModel()
    m.x, m.waste, m.profit = pyo.Var(bounds=(0, 2)), pyo.Var(bounds=(0, None)), pyo.Var()
    m.made = pyo.Constraint(expr=m.waste >= m.x)
    m.total = pyo.Constraint(expr=sum([m.profit, m.waste, -3 * m.x][::order]) == 0)
    m.gain, m.use = pyo.Objective(expr=m.profit, sense=pyo.maximize), pyo.Objective(expr=m.x)
    result = regretopt.solve(regretopt.load(m))
    assert result.value == pytest.approx(0.5)
    assert result.options[0].attributes["profit"] == pytest.approx(2)


def test_options_that_are_all_alike_have_a_bound_of_exactly_0_in_a_small_unit():
    parts = {name: {"cost": amount} for name, amount in (("a", 1002), ("b", 1005), ("c", 1002))}
    criteria, weights = {"cost": {"prefer": "low", "weight": [0, 3e-8]}}, {"scale": "absolute"}
    instance = {"attributes": {"part": parts}, "rules": ["part != 'b'"], "criteria": criteria, "weights": weights}
    assert regretopt.solve(regretopt.load(instance, space="mip"), 2).upper == 0


@pytest.mark.parametrize("solver", ["highs", installed("scip"), installed("glpk")])
def test_a_front_closes_where_a_weighted_sum_cancels(solver):
    """The front is a segment, and on its normal the objective is 0 but for rounding."""
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(bounds=(0, None)), pyo.Var(bounds=(0, None))
    m.rows = pyo.ConstraintList(rule=lambda m: [m.x + 5 * m.y <= 500, 4 * m.x + m.y <= 500])
    m.f0 = pyo.Objective(expr=-m.x, sense=pyo.maximize)
    m.f1, m.f2 = pyo.Objective(expr=1000 - 8 * m.x), pyo.Objective(expr=-8 * m.x)
    front = regretopt.front(regretopt.load(m, solver=solver))
    assert [option.attributes["x"] for option in front.options] == pytest.approx([0, 125])
    assert front.gap < 1e-6


@pytest.mark.parametrize("solver", [installed("cbc")])
def test_a_front_closes_where_cbc_finds_a_zone_empty_by_tightening_bounds(solver):
    m = pyo.ConcreteModel()
    m.a, m.b = pyo.Var(domain=pyo.Integers, bounds=(0, 3)), pyo.Var(domain=pyo.Integers, bounds=(0, 3))
    m.over = pyo.Var()
    m.rows = pyo.ConstraintList(rule=lambda m: [m.a + m.b - m.over <= 5, -3 * m.a - m.over <= 5])
    m.f0, m.f1 = pyo.Objective(expr=-3 * m.b - 20), pyo.Objective(expr=m.over)
    front = regretopt.front(regretopt.load(m, solver=solver), 0.1)
    assert [option.attributes["b"] for option in front.options] == [3, 2, 1, 0]
    assert front.gap <= 0.1


@pytest.mark.parametrize("solver", [installed("glpk"), installed("cbc")])
def test_a_solvers_slack_does_not_widen_the_range_of_a_sum_of_whole_numbers(solver):
    m = pyo.ConcreteModel()
    m.n, m.other = (pyo.Var(domain=pyo.Integers, bounds=(0, 2)) for _ in range(2))
    m.row = pyo.Constraint(expr=3 * m.n + 3 * m.other <= 2)
    m.gain = pyo.Objective(expr=0.9 * m.n + 0.6 * m.other, sense=pyo.maximize)
    criteria, weights = {"gain": {"prefer": "high", "weight": [10, 40]}}, {"scale": "absolute"}
    assert regretopt.solve(regretopt.load(m, criteria=criteria, weights=weights, space="mip", solver=solver)).upper == 0


@pytest.mark.parametrize("place", [with_bends, with_ideals])
@pytest.mark.parametrize("values", [[12, 2, 3, 53, 37, 19, 40, 29, 14, 56], [0, 1, 1, 1, 1, 1, 1, 2, 3, 4, 5, 6, 7, 9]])
def test_knots_do_not_depend_on_the_unit(place, values):
    """Some gaps between these values are equal, or exactly the widest that is allowed."""
    plain = place(Axis(min(values), max(values)), np.array(values, float))
    for unit in 10.0 ** np.arange(-9, 9):
        axis = place(Axis(min(values) * unit, max(values) * unit), np.array(values) * unit)
        assert np.divide(axis.knots, unit) == pytest.approx(plain.knots)
        assert axis.frequencies == plain.frequencies


def _without_caps():
    """Two rows push x and y up in turn, so the LP has no provable caps and is traced."""
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(bounds=(0, None)), pyo.Var(bounds=(0, None))
    m.rows = pyo.ConstraintList(rule=lambda m: [m.x >= 0.5 * m.y + 1, m.y >= 0.5 * m.x + 1])
    m.cost = pyo.Objective(expr=m.x + m.y)
    return m


def test_a_constant_that_cancels_a_fixed_variable_does_not_reverse_a_traced_criterion():
    m = _without_caps()
    m.z = pyo.Var()
    m.fixed = pyo.Constraint(expr=m.z == -2)
    m.gain = pyo.Objective(expr=-5 * m.z - 20, sense=pyo.maximize)
    plan = regretopt.solve(regretopt.load(m)).options[0].attributes
    assert (plan["cost"], plan["gain"]) == pytest.approx((4, -10))


@pytest.mark.parametrize("unit", [1, 1e-7, 1e5])
def test_the_scale_of_a_traced_criterion_that_is_0_on_the_front_does_not_depend_on_its_unit(unit):
    m = _without_caps()
    m.over = pyo.Var(bounds=(0, None))
    m.goal = pyo.Constraint(expr=m.x - m.over / unit <= 3)
    m.excess = pyo.Objective(expr=m.over)
    assert np.divide(regretopt.load(m).ranges["excess"], unit) == pytest.approx([0, 3])


def test_a_constant_objective_with_a_tiny_stated_range_leaves_no_gap(monkeypatch):
    monkeypatch.setattr("regretopt.spaces.factory.LARGE_LP", 0)  # so that the front is traced
    m = pyo.ConcreteModel()
    m.x = pyo.Var([0, 1], bounds=(0, None))
    m.row = pyo.Constraint(expr=2 * m.x[0] + m.x[1] <= 50)
    m.gain = pyo.Objective(expr=7e-5 * m.x[1] - 2e-5 * m.x[0] + 0.01, sense=pyo.maximize)
    m.fixed, m.leak = pyo.Objective(expr=0), pyo.Objective(expr=0)
    criteria = {"gain": {"prefer": "high"}, "fixed": {"prefer": "low"}, "leak": {"prefer": "low", "range": [0, 1e-8]}}
    problem = regretopt.load(m, criteria=criteria, weights={"ranges": "payoff"})
    assert regretopt.front(problem, 0).gap < 1e-6
    assert regretopt.solve(problem).status == "optimal"
