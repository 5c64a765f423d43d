"""Rules mean what Python's operators mean, whether options are listed or left to a solver."""

import itertools

import numpy as np
import pytest
from samples import catalog

import regretopt
from regretopt.mip.solver import Solver
from regretopt.problem.rules import read_rule
from regretopt.space.mip import MipSpace

ATTRIBUTES = {
    "x": {"p": {"cost": 0.1}, "q": {"cost": 0.7}, "r": {"cost": 1.5}},
    "y": {"p": {"cost": 0.2}, "s": {}},
    "n": [1, 2, 5],
    "on": [True, False],
}
TENTHS = {"x": {"p": 1, "q": 7, "r": 15}, "y": {"p": 2, "s": 0}}
EVERYTHING = [dict(zip(ATTRIBUTES, values, strict=True)) for values in itertools.product(*ATTRIBUTES.values())]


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
    ][rng.integers(9)]


@pytest.mark.parametrize("seed", range(60))
def test_random_rules(seed):
    rng = np.random.default_rng(seed)
    text, holds = random_rule(rng, 3)
    whole = regretopt.load({"attributes": ATTRIBUTES, "criteria": {"cost": {}, "n": {}, "on": {}}})
    rule = read_rule(text, whole.instance.options)
    truth = [c for c in EVERYTHING if holds(c)]
    listed = whole.space.restricted([rule])
    assert listed.count() == len(truth)
    solved = MipSpace(whole.instance.options, whole.space.features, Solver(["highs", "ortools"][seed % 2]))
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
