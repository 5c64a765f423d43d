"""Rules mean what Python's operators mean, whether options are listed or left to a solver."""

import itertools

import numpy as np
import pytest
from samples import catalog

import regretopt
from regretopt.model.rules.binding import read_rule
from regretopt.solvers.solver import Solver

ATTRIBUTES = {
    "x": {"p": {"cost": 0.1}, "q": {"cost": 0.7}, "r": {"cost": 1.5}},
    "y": {"p": {"cost": 0.2}, "s": {}},
    "n": [1, 2, 5],
    "on": [True, False],
}
TENTHS = {"x": {"p": 1, "q": 7, "r": 15}, "y": {"p": 2, "s": 0}}
EVERYTHING = [dict(zip(ATTRIBUTES, values, strict=True)) for values in itertools.product(*ATTRIBUTES.values())]
AS_COLUMNS = {name: [c[name] for c in EVERYTHING] for name in ATTRIBUTES} | {
    "cost": [(TENTHS["x"][c["x"]] + TENTHS["y"][c["y"]]) / 10 for c in EVERYTHING]
}


def random_rule(rng, depth):
    """The rule's text, and a function that decides it."""
    if depth:
        (a, f), (b, g) = random_rule(rng, depth - 1), random_rule(rng, rng.integers(depth))
        return [
            (f"({a}) and ({b})", lambda c: f(c) and g(c)),
            (f"({a}) or ({b})", lambda c: f(c) or g(c)),
            (f"({a}) -> ({b})", lambda c: not f(c) or g(c)),
            (f"not ({a})", lambda c: not f(c)),
            (f"({a}) + ({b}) + on >= 2", lambda c: f(c) + g(c) + c["on"] >= 2),
        ][rng.integers(5)]
    cost = lambda c: TENTHS["x"][c["x"]] + TENTHS["y"][c["y"]]  # noqa: E731
    return [
        ("x == 'q'", lambda c: c["x"] == "q"),
        ("x not in ['p', 'r']", lambda c: c["x"] == "q"),
        ("x == y", lambda c: c["x"] == c["y"]),
        ("on", lambda c: c["on"]),
        ("cost <= 0.3", lambda c: cost(c) <= 3),
        ("cost > 0.9", lambda c: cost(c) > 9),
        ("cost != 0.9", lambda c: cost(c) != 9),
        ("0.1 < cost - n / 10 <= 1", lambda c: 1 < cost(c) - c["n"] <= 10),
        ("n in [1, 5]", lambda c: c["n"] != 2),
        ("abs(cost - 0.9) <= 0.6", lambda c: abs(cost(c) - 9) <= 6),
        ("min(cost, n) == 1", lambda c: min(cost(c), 10 * c["n"]) == 10),
        ("max(cost, n / 2, on) > abs(n - 3)", lambda c: max(cost(c), 5 * c["n"], 10 * c["on"]) > 10 * abs(c["n"] - 3)),
    ][rng.integers(12)]


@pytest.mark.parametrize("seed", range(60))
def test_random_rules(seed):
    rng = np.random.default_rng(seed)
    text, holds = random_rule(rng, 3)
    whole = regretopt.load({"attributes": ATTRIBUTES, "criteria": {"cost": {}, "n": {}, "on": {}}})
    rule = read_rule(text, whole.instance.options)
    truth = [c for c in EVERYTHING if holds(c)]
    listed = whole.space.restricted([rule])
    assert listed.count() == len(truth)
    rows = catalog(AS_COLUMNS, {"cost": {}})
    admitted = rows.space.restricted([read_rule(text, rows.instance.options)]).rows
    assert [EVERYTHING[row] for row in admitted] == truth
    solved = whole.mip_space(Solver(["highs", "ortools"][seed % 2]))
    solved = solved.restricted([rule])
    assert solved.is_empty() == (not truth)
    if truth:
        weights = rng.normal(size=(4, 3))
        assert solved.best(weights).values == pytest.approx(listed.best(weights).values)
        variable = whole.instance.options.choice("x")
        assert {variable.values[at] for at in solved.possible(variable)} == {c["x"] for c in truth}


@pytest.mark.parametrize(
    ("rule", "count"),
    [
        ("`list price` < 20 or name contains 'PRO'", 2),
        ("name in['Basic']", 1),
        ('name == "It\'s Pro"', 1),
        ("name == 'It''s Pro'", 1),
        ("stock", 2),
        ("stock == false", 1),
        ("not stock -> `list price` > 99 -> false", 3),
        ("-`list price` * 2 >= -40", 2),
    ],
)
def test_rules_on_columns(rule, count):
    rows = {"name": ["Basic", "Plus", "It's Pro"], "list price": [10, 20, 30], "stock": ["yes", "no", "Yes"]}
    assert regretopt.check(catalog(rows, {"list price": {}}, rules=[rule])).count == count


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("cots <= 1", "did you mean 'cost'"),
        ("x == 'z'", "unknown value of x"),
        ("x == q", "in quotes"),
        ("cost * n <= 1", "not linear"),
        ("1 / cost <= 1", "not linear"),
        ("cost / 0 <= 1", "division by zero"),
        ("abs(cost, n) <= 1", "abs takes one value"),
        ("sqrt(cost) <= 1", "unknown function"),
        ("+".join(f"abs(cost - {at})" for at in range(40)) + " <= 1", "too many cases"),
        ("cost = 1", "write =="),
        ("cost <=", "ends too early"),
        ("cost + 1", "expected a condition"),
        ("x <= 3", "named values"),
        ("cost <= 1e999", "too large"),
        ("__import__('os').system('true')", "unexpected"),
        ("not " * 500 + "on", "nested too deeply"),
    ],
)
def test_bad_rules_name_their_cause(rule, message):
    with pytest.raises(regretopt.InputError, match=message):
        regretopt.load({"attributes": ATTRIBUTES, "rules": [rule]})


@pytest.mark.parametrize("space", ["catalog", "listed", "compiled", "mip"])
@pytest.mark.parametrize("value", ["abs(n - 3)", "min(cost, n / 4) + on", "max(abs(cost - n), 2 * on, 1) - min(n, 2)"])
def test_abs_min_and_max_as_a_criterion(value, space):
    rows = [dict(zip(AS_COLUMNS, row, strict=True)) for row in zip(*AS_COLUMNS.values(), strict=True)]
    truth = [eval(value, row) for row in rows]
    criteria = {"v": {"value": value}, "cost": {"prefer": "low"}}
    if space == "catalog":
        problem = catalog(AS_COLUMNS | {"on": list(map(int, AS_COLUMNS["on"]))}, criteria)
    else:
        problem = regretopt.load({"attributes": ATTRIBUTES | {"on": [1, 0]}, "criteria": criteria}, space=space)
    assert (problem.scale.axes[0].low, problem.scale.axes[0].high) == pytest.approx((min(truth), max(truth)))
    raw = np.column_stack([truth, -np.array(AS_COLUMNS["cost"])])
    features, weights = (raw - raw.min(axis=0)) / np.ptp(raw, axis=0), np.random.default_rng(0).normal(size=(8, 2))
    assert problem.space.best(weights).values == pytest.approx((features @ weights.T).max(axis=0))


def test_abs_of_a_numeric_variable(tmp_path):
    (tmp_path / "m.lp").write_text("max\n obj: x\nst\n c: x + y <= 10\nbounds\n x <= 10\n y <= 10\nend\n")
    model = {"model": {"file": str(tmp_path / "m.lp")}}
    axis = regretopt.load(model, rules=["abs(x - 4) <= 1.5"], criteria={"x": {}}).scale.axes[0]
    assert (axis.low, axis.high) == pytest.approx((2.5, 5.5))
    with pytest.raises(regretopt.InputError, match="numeric variable x"):
        regretopt.load(model, criteria={"v": {"value": "abs(x - 4)"}})


def test_costly_forms_on_many_distinct_rows():
    size = range(20_000)
    rows = {"name": [f"p{at}" for at in size], "brand": [f"P{at - at % 2}" for at in size], "n": list(size)}
    problem = catalog(rows, {"n": {}})

    def count(text):
        return problem.space.restricted([read_rule(text, problem.instance.options, gaps_fail=True)]).count()

    assert count("name != brand") == 10_000
    assert count(f"name in {rows['name'][::4]}") == count(f"n not in {rows['n'][5_000:10_000]}") - 10_000 == 5_000
    with pytest.raises(regretopt.InputError, match="too many parts"):
        count(" or ".join(["name contains 'x'"] * 2_000))


@pytest.mark.parametrize("wrapping", ["0 < ({}) < 2", "({}) in [1, 2, 3]"])
def test_nesting_does_not_multiply_the_work(wrapping):
    text = "n == 5"
    for _ in range(28):
        text = wrapping.format(text)
    assert catalog(AS_COLUMNS, {"n": {}}, rules=[text]).space.count() == 12
    for space in ("listed", "compiled", "mip"):
        problem = regretopt.load({"attributes": ATTRIBUTES, "criteria": {"n": {}}, "rules": [text]}, space=space)
        assert problem.scale.axes[0].low == 5
