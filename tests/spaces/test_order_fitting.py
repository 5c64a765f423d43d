"""The mixture that is learned from past orders, against brute force and against the process that made the orders."""

import itertools

import numpy as np
import pandas as pd
import pytest

import regretopt
from regretopt.spaces.orders import fitting

VALUES = {
    "frame": ["steel", "alloy", "carbon"],
    "motor": ["none", "light", "strong"],
    "brakes": ["rim", "disc"],
    "colour": ["red", "green", "black"],
    "saddle": ["sport", "soft"],
}
RULES = ["motor != 'none' -> brakes == 'disc'", "frame == 'carbon' -> motor != 'strong'"]
BUILDS = pd.DataFrame(itertools.product(*VALUES.values()), columns=list(VALUES)).query(
    "(motor == 'none' or brakes == 'disc') and (frame != 'carbon' or motor != 'strong')"
)
# No rule links the colour to the saddle, or either to the motor: only taste does.
APPEAL = np.exp(
    2.5 * ((BUILDS.colour == "red") == (BUILDS.saddle == "sport"))
    + 1.5 * ((BUILDS.motor == "strong") & (BUILDS.saddle == "soft"))
    + 1.0 * (BUILDS.brakes == "disc")
)


def load(orders, space="compiled"):
    attributes = {name: {value: {"price": at} for at, value in enumerate(own)} for name, own in VALUES.items()}
    document = {"attributes": attributes, "rules": RULES, "criteria": {"price": {"prefer": "low"}}}
    return regretopt.load(document, space=space, orders=orders)


def simulated(size):
    return BUILDS.sample(size, weights=APPEAL, replace=True, random_state=0).reset_index(drop=True)


def states_of(builds):
    return np.column_stack([builds[name].map({v: at for at, v in enumerate(own)}) for name, own in VALUES.items()])


def probabilities(problem):
    return np.exp(problem.orders.log_probabilities(states_of(BUILDS).astype(float)))


def chances(problem, name, **picks):
    interview = regretopt.Interview(problem)
    for picked, value in picks.items():
        interview.fix(picked, value)
    return interview.chances(name)


def shares(weights, name, **picks):
    weights = pd.Series(weights, BUILDS.index) * (BUILDS[list(picks)] == list(picks.values())).all(axis=1)
    return (weights.groupby(BUILDS[name]).sum() / weights.sum()).to_dict()


@pytest.mark.parametrize("space", ["compiled", "listed"])
@pytest.mark.parametrize("size", [1, 5, 300])
def test_chances_are_sums_over_a_distribution_on_the_valid_builds(space, size):
    problem = load(simulated(size), space)
    each = probabilities(problem)
    assert each.min() > 0
    assert each.sum() == pytest.approx(1)
    for picks in ({}, {"colour": "red"}, {"frame": "carbon", "saddle": "soft"}):
        for name in VALUES:
            assert chances(problem, name, **picks) == pytest.approx(shares(each, name, **picks), abs=1e-9)


@pytest.mark.parametrize("missing", [0.0, 0.4])
def test_tastes_that_no_rule_implies_are_learned(missing):
    orders = simulated(3000)
    problem = load(orders.mask(np.random.default_rng(0).random(orders.shape) < missing))
    for name, picks in (("saddle", {"colour": "red"}), ("saddle", {"colour": "black"}), ("motor", {"saddle": "sport"})):
        assert chances(problem, name, **picks) == pytest.approx(shares(APPEAL, name, **picks), abs=0.05)


@pytest.mark.parametrize("limit", [("MOST_WEIGHTS", 0), ("MOST_BRANCHES", 50), ("MOST_CELLS", 600)])
@pytest.mark.parametrize("missing", [0.0, 0.1])
def test_past_the_limits_on_effort_each_value_keeps_its_share_of_the_sales(limit, missing, monkeypatch):
    monkeypatch.setattr(fitting, *limit)
    orders = simulated(3000)
    problem = load(orders.mask(np.random.default_rng(0).random(orders.shape) < missing))
    assert probabilities(problem).sum() == pytest.approx(1)
    for name in VALUES:
        assert chances(problem, name) == pytest.approx(shares(APPEAL, name), abs=0.15)


def test_the_likelihood_of_a_partial_order_is_the_sum_over_its_completions():
    learned, orders = load(simulated(300)).orders, simulated(60)
    orders = orders.mask(np.random.default_rng(1).random(orders.shape) < 0.5)
    each = np.exp(learned.log_probabilities(states_of(BUILDS).astype(float)))
    true = [each[(BUILDS[row.dropna().index] == row.dropna()).all(axis=1)].sum() for _, row in orders.iterrows()]
    allowed = learned._allowed(states_of(orders).astype(float))
    circuit = fitting._OrderCircuit(learned.layers, learned.compiled.circuit.sizes, allowed)
    assert np.exp(circuit.evaluate(learned.log_weights)[0]).sum(axis=1) == pytest.approx(true)


def test_a_column_that_no_order_has_stays_even():
    problem = load(simulated(300).drop(columns="colour"))
    assert chances(problem, "colour", saddle="sport") == pytest.approx(dict.fromkeys(VALUES["colour"], 1 / 3))


def test_a_pick_that_nobody_made_is_completed_with_popular_values():
    orders = simulated(600).query("frame != 'carbon' and motor == 'light'")
    assert chances(load(orders), "motor", frame="carbon")["light"] > 0.8


def test_the_fit_is_repeatable_and_ignores_the_order_of_the_rows():
    orders = simulated(300)
    first = probabilities(load(orders))
    assert probabilities(load(orders)).tolist() == first.tolist()
    assert probabilities(load(orders[::-1])) == pytest.approx(first)


@pytest.mark.parametrize("space", ["compiled", "listed"])
def test_a_large_model_suggests_its_clear_favourite_or_else_the_likeliest_values(space):
    extras = [f"extra{at}" for at in range(8)]
    attributes = {name: {value: {"price": 1} for value in "abc"} for name in extras}
    rng = np.random.default_rng(0)
    varied = pd.DataFrame(rng.choice(list("abc"), (2000, 8), p=[0.5, 0.45, 0.05]), columns=extras).assign(count=1)
    for sold, expected in ((60, "a"), (400, "c")):
        orders = pd.concat([varied, pd.DataFrame([{**dict.fromkeys(extras, "c"), "count": sold}])])
        problem = regretopt.load({"attributes": attributes}, space=space, orders=orders)
        assert np.diff(problem.orders.log_probabilities(np.array([[0.0] * 8, [2.0] * 8]))) > 0
        suggested = regretopt.Interview(problem).likely().attributes
        assert [suggested[name] for name in extras] == [expected] * 8


def test_a_circuit_lists_each_solution_once():
    layers = load(simulated(5)).orders.layers
    assert sorted(layers.values(layers.all_solutions())[:, : len(VALUES)].tolist()) == sorted(
        states_of(BUILDS).tolist()
    )


def test_a_short_table_with_large_counts_suggests_what_was_sold():
    rows = [("steel", "none", "rim", 500), ("alloy", "light", "disc", 300), ("alloy", "strong", "disc", 120)]
    orders = pd.DataFrame([*rows, ("carbon", "none", "disc", 80)], columns=["frame", "motor", "brakes", "count"])
    true = {"none": 0, "light": 300 / 420, "strong": 120 / 420}
    assert chances(load(orders), "motor", frame="alloy") == pytest.approx(true, abs=0.02)
