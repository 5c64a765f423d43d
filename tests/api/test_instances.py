"""Criteria, weights and the errors of instance files."""

import json
import tomllib

import numpy as np
import oracle
import pytest
from pytest import approx
from samples import catalog, unlisted

import regretopt
from regretopt import InfeasibleError, InputError

PARTS = {
    "ram": {"4": {"gb": 4, "cost": 1}, "16": {"gb": 16, "cost": 3}, "40": {"gb": 40, "cost": 9}},
    "extra": {"none": {}, "8": {"gb": 8, "cost": 2}},
}


def features(problem, option_id):
    return dict(zip(problem.parameters, problem.point(option_id).features, strict=True))


def test_the_scale_spans_the_options_that_satisfy_the_rules():
    rows = {"price": [10, 20, 30, 900], "grade": ["b", "c", "d", "a"]}
    problem = catalog(rows, {"price": {"prefer": "low"}, "grade": {"order": list("abcd")}}, rules=["price < 100"])
    assert features(problem, "1") == approx({"price": 1, "grade": 0})
    assert features(problem, "2") == approx({"price": 0.5, "grade": 0.5})


def test_range_and_value():
    criteria = {"a": {"range": [0, 100]}, "both": {"value": "a > 10 and b > 1"}, "net": {"value": "a - 2 * b"}}
    assert features(catalog([[10, 1], [20, 2], [40, 1]], criteria), "2") == approx({"a": 0.2, "both": 1, "net": 8 / 30})


@pytest.mark.parametrize("prefer", ["high", "low"])
def test_breaks_have_a_slope_for_each_segment(prefer):
    criteria = {
        "gb": {"breaks": [2, 12, 24], "prefer": prefer},
        "cost": {"prefer": "high" if prefer == "low" else "low"},
    }
    problem = regretopt.load(
        {"attributes": PARTS, "criteria": criteria, "weights": {"known": ["gb >= 0.4", "gb[4..12] <= 0.3"]}}
    )
    assert problem.parameters == ["gb[4..12]", "gb[12..24]", "gb[24..48]", "cost"]
    raw = np.array([[4, 1], [12, 3], [16, 3], [24, 5], [40, 9], [48, 11]])
    rising = np.column_stack(
        [np.interp(raw[:, 0], ends, [0, 1]) for ends in ([4, 12], [12, 24], [24, 48])] + [(11 - raw[:, 1]) / 10]
    )
    region = oracle.Region(4).cut([[0, 0, 0, 1]], 0.6).cut([[1, 0, 0, 0]], 0.3)
    truth = oracle.minimax(rising if prefer == "high" else 1 - rising, 2, region)
    for form, method in ((problem, "exact"), (problem, "mip"), (unlisted(problem), "exact")):
        assert regretopt.solve(form, 2, method=method).value == approx(truth, abs=1e-6)


@pytest.mark.parametrize("method", ["exact", "mip"])
def test_a_matter_of_taste_is_worth_at_most_its_weight(method):
    rows = {"colour": ["red", "blue", "green"], "price": [1, 2, 3]}
    problem = catalog(
        rows, {"colour": {"prefer": "any"}, "price": {"prefer": "low"}}, weights={"known": ["colour <= 0.6"]}
    )
    assert problem.parameters == ["colour", "colour[red]", "colour[blue]", "colour[green]", "price"]
    # Red is cheapest; someone who gives blue all of 0.6 gains that and pays half of 0.4.
    assert regretopt.solve(problem, method=method).value == approx(0.4)


def test_a_money_bound_exists_only_where_money_must_matter():
    criteria = {"a": {"prefer": "low", "money": True}, "b": {}}
    assert regretopt.solve(catalog([[100, 0], [300, 1]], criteria)).money is None
    result = regretopt.solve(catalog([[100, 0], [300, 1]], criteria, weights={"known": ["a >= 0.4"]}))
    assert (result.value, result.money) == approx((0.2, 100))


def test_json_toml_and_dict_agree(tmp_path):
    path = regretopt.examples()["lunch"]
    data = tomllib.loads(path.read_text())
    (tmp_path / "lunch.json").write_text(json.dumps(data))
    results = [regretopt.solve(regretopt.load(source), 2).options for source in (path, data, tmp_path / "lunch.json")]
    assert results[0] == results[1] == results[2]


def test_ids_of_configurations_read_back():
    for attributes in ({"a,b": ["x=1", "y%2C"], "c": [1.5, 2]}, {f"a{n}": ["u", "v"] for n in range(80)}):
        name, level = next((name, values[1]) for name, values in attributes.items())
        problem = regretopt.load({"attributes": attributes, "criteria": {"c": {"value": f"`{name}` == '{level}'"}}})
        result = regretopt.solve(problem, 2)
        assert regretopt.evaluate(problem, [option.id for option in result.options]).options == result.options
        with pytest.raises(InputError, match="has the id"):
            regretopt.evaluate(problem, ["nonsense"])


def test_a_forgotten_property_is_named_and_an_empty_value_is_not():
    values = {"a": {"price": 1}, "b": {"price": 2}, "c": {"mass": 1}, "none": {}}
    assert regretopt.load({"attributes": {"part": values}}).notes == [
        "part: c has no price, unlike its alternatives; it counts as 0"
    ]


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"critera": {}}, "did you mean 'criteria'"),
        ({"criteria": {"gb": {"prefr": "low"}}}, "criteria.gb: unknown key 'prefr'; did you mean 'prefer'"),
        ({"criteria": {"gb": {"prefer": "less"}}}, "criteria.gb.prefer"),
        ({"criteria": {"extra": {}}}, "needs order"),
        ({"criteria": {"extra": {"order": ["8", "9"]}}}, "order lacks 'none'"),
        ({"criteria": {"gb": {"breaks": [3, 2]}}}, "must increase"),
        ({"criteria": {"gb": {}}, "weights": {"scale": "absolute"}}, "needs weight"),
        ({"criteria": {"gb": {}}, "weights": {"known": ["gb >= 1 or gb <= 0"]}}, "can use only"),
        ({"catalog": {"file": "x.csv"}}, "exactly one of"),
    ],
)
def test_bad_instances_name_their_cause(sections, message):
    with pytest.raises(InputError, match=message):
        regretopt.load({"attributes": PARTS}, **sections)


def test_conflicts_are_minimal():
    with pytest.raises(InfeasibleError) as caught:
        regretopt.load({"attributes": PARTS, "rules": ["gb >= 20", "extra == 'none'", "gb <= 99", "cost <= 4"]})
    assert set(caught.value.conflict) == {"gb >= 20", "cost <= 4"}
    with pytest.raises(InfeasibleError) as caught:
        catalog([[1, 2, 3], [3, 1, 2]], weights={"known": ["a >= 0.6", "c <= 0.9", "b >= a"]})
    assert caught.value.conflict == ("a >= 0.6", "b >= a")


@pytest.mark.slow
@pytest.mark.parametrize("name", regretopt.examples())
def test_shipped_instances_solve(name):
    result = regretopt.solve(regretopt.load(f"example:{name}"))
    assert result.status == "optimal"
    assert result.witness.regret == approx(result.value, abs=1e-6)
