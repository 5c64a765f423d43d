"""Tables of past orders: how they are read, what `check` says of them, and what a model can do with orders alone."""

import itertools
import json
import math

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import regretopt
from regretopt import InputError, Interview, load
from regretopt.model.terms import Not
from regretopt.problem import with_solver
from regretopt.service.app import create_app

CAR = {
    "attributes": {
        "colour": {"red": {"price": 5}, "deep blue": {"price": 1}, "green": {"price": 3}},
        "sun_roof": [False, True],
        "wheels": [16, 17, 18],
        "awning": ["none", "manual"],
    },
    "display": {"labels": {"wheels": "Rim size", "colour=red": "Ruby"}},
    "rules": ["sun_roof -> wheels != 18"],
}
CLEAN = "count,colour,sun_roof,wheels,awning\n3,red,true,16,none\n1,deep blue,false,18,manual\n"
SOLD = {("red", True, 16, "none"): 3, ("deep blue", False, 18, "manual"): 1}
FEATURES = """features
    Car
        mandatory
            Engine
                alternative
                    Diesel
                    Electric
        optional
            Comfort
                or
                    Radio
                    Heater
"""


def sales(problem):
    """Return how often each build was sold, with None for an unknown value."""
    orders = problem.instance.orders

    def value(variable, state):
        return None if math.isnan(state) else variable.values[int(state)] if variable.values else state

    return {
        tuple(map(value, orders.model.variables, state)): count
        for state, count in zip(orders.states, orders.counts, strict=True)
    }


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="orders.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return saved


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Awning;Rim size;Sun Roof;COLOUR;Count\nNone;16,0;Ja;Ruby;3\nManual;18,0;Nein;Deep-Blue.;1\n",
        "Sales 2026\n\ncolour,sun_roof,wheels,awning,count\nred,x,16 in,,3\ndeep blue,,18 in,manual,\ngreen,,17 in,,0\n",
        "colour,sun_roof,wheels,awning\n" + "red,✓,16,none\n" * 3 + "deep blue,x,18,manual\n",
        "count,colour=red,colour=deep blue,sun_roof,wheels,awning\n3,1,0,1,16,none\n1,0,1,0,18,manual\n",
        "count,colour,sun_roof,wheels,awning\n3,red,y,16,none\n1,deep blue,n,18,manual\nTotal,,,,\n",
        "order,part,count\n7,red,3\n,sun_roof,\n,wheels=16,\n,none,\n8,Deep Blue,1\n8,18,1\n8,manual,1\n",
    ],
)
def test_spellings_give_the_clean_table(saved, text):
    assert sales(load(CAR, orders=saved(text))) == SOLD


def test_frames_rows_and_instance_files_agree(saved):
    frame = pd.read_csv(saved(CLEAN))
    assert sales(load(CAR, orders=frame)) == sales(load(CAR, orders=frame.to_dict("records"))) == SOLD
    assert sales(load(saved(json.dumps(CAR | {"model": {"orders": "orders.csv"}}), "car.json"))) == SOLD


def test_an_empty_cell_is_unknown_where_the_table_says_no(saved):
    text = "colour,sun_roof,awning\nred,,none\n,no,\ngreen,yes,n/a\n"
    expected = {("red", None, None, "none"): 1, (None, False, None, None): 1, ("green", True, None, None): 1}
    assert sales(load(CAR, orders=saved(text))) == expected


def test_the_long_form_follows_the_feature_tree(saved):
    model = saved(FEATURES, "car.uvl")
    text = "Order ID,Customer,Part\n1,Ann,diesel\n2,Bo,Electric\n1,Ann,Radio\n3,Cy,Steam\n3,Cy,Heater\n4,Di,Steam\n"
    problem = load(model, orders=saved(text))
    # The features are in the order of the file.
    diesel, electric = (True, True, True, False, True, True, False), (True, True, False, True, False, False, False)
    assert sales(problem) == {diesel: 1, electric: 1, (True, True, None, None, True, False, True): 1}
    summary = regretopt.check(problem).orders
    assert (summary.total, summary.valid, summary.unusable, summary.retired) == (4, 3, 1, 2)
    by_group = load(model, orders=saved("Car,Engine,Comfort\nyes,Diesel,Radio\n"))
    assert sales(by_group) == {diesel: 1}


@pytest.mark.parametrize("space", ["listed", "compiled", "mip"])
def test_check_says_how_many_and_why_and_names_no_customer(saved, space):
    rows = ["Ann Lee,5,red,yes,16,none", "Bo Ek,2,mint,no,17,none", "Cy Oh,3,,yes,18,manual", "Di Wu,4,mint,,19,"]
    text = "\n".join(["customer,count,colour,sun_roof,wheels,awning", *rows, "Signed by Ann Lee"])
    report = regretopt.check(load(CAR, orders=saved(text), space=space)).to_dict()
    assert report["orders"] == {
        "total": 14,
        "valid": 7,
        "broken": 3,
        "unusable": 4,
        "incomplete": 5,
        "retired": 6,
        "broken_rules": {"sun_roof -> wheels != 18": 3},
        "method": "nearest order" if space == "mip" else "circuit",
    }
    shown = json.dumps(report)
    assert "colour = 'mint' (6), wheels = '19' (4)" in shown and "ignored: customer" in shown
    assert not any(name in shown for name in ("Ann", "Bo Ek", "Cy", "Di Wu"))


def test_check_finds_an_order_that_only_several_rules_forbid():
    car = CAR | {"rules": ["colour == 'red' -> sun_roof", "sun_roof -> wheels != 18"]}
    summary = regretopt.check(load(car, orders=[{"colour": "red", "wheels": 18}, {"wheels": 18}])).orders
    assert (summary.valid, summary.broken, summary.broken_rules) == (1, 1, {})


@pytest.mark.parametrize(
    "rule",
    [
        "sun_roof -> wheels != 18",
        "price + wheels <= 19",
        "price + wheels == 19",
        "(sun_roof and wheels > 16) or not (price >= 3)",
    ],
)
def test_a_partial_order_is_never_wrongly_called_broken(rule):
    domains = {name: list(values) for name, values in CAR["attributes"].items()}
    builds = itertools.product(*([None, *values] for values in domains.values()))
    problem = load(CAR | {"rules": [rule]}, orders=[dict(zip(domains, b, strict=True)) for b in builds], space="mip")
    orders, formula = problem.instance.orders, problem.instance.rules[0].formula
    whole = orders.states[orders.is_complete]
    fits = (np.isnan(orders.states)[:, None] | (orders.states[:, None] == whole)).all(axis=2)
    for each in (formula, Not(formula)):
        possible, found = (fits & orders.model.evaluator(whole).holds(each)).any(axis=1), orders.may_satisfy(each)
        assert (found >= possible).all() and (found == possible)[orders.is_complete].all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,customer\n2026-01-01,Ann\n", "no column of the orders is a variable of the model"),
        ("colour,wheels\nmint,20\n", "no order has a value that the model knows; they have colour = 'mint'"),
        ("order,part\n1,Steam\n", "nothing in the column part is a part of the model"),
        ("order,part\n,red\n", "row 2: the first part belongs to no order"),
        ("order,part,count\n1,red,2\n1,manual,3\n", "row 2: another row of this order has another count"),
        ("Colour,COLOUR\nred,red\n", "'Colour', 'COLOUR' all stand for colour"),
        ("colour,count\nred,0\n", "every count of the orders is 0"),
        ("colour,count\n", "needs a header and at least one row"),
        *((f"colour,count\nred,1\ngreen,{bad}\n", f"row 3: '{bad}' is not a count") for bad in ("-2", "1.5", "#REF!")),
    ],
)
def test_a_bad_table_gets_one_error(saved, text, message):
    with pytest.raises(InputError, match=f"orders.csv: .*{message}"):
        load(CAR, orders=saved(text))


def test_orders_need_a_table_and_a_model():
    with pytest.raises(InputError, match="give a path, a data frame or a list"):
        load(CAR, orders=7)
    for keywords in ({"orders": [{"price": 1}]}, {"model": {"orders": "orders.csv"}}):
        with pytest.raises(InputError, match="not for a catalog"):
            load(pd.DataFrame({"price": [1, 2]}), **keywords)


@pytest.mark.parametrize("space", ["listed", "compiled", "mip"])
def test_a_model_with_orders_needs_no_criteria(saved, space):
    problem = load(CAR, orders=saved(CLEAN), space=space)
    interview = Interview(problem)
    interview.fix("wheels", 18)
    copy = with_solver(cloudpickle.loads(cloudpickle.dumps(problem)), "highs")
    reopened = Interview.from_dict(json.loads(json.dumps(interview.to_dict())), copy)
    assert reopened.likely().id == interview.likely().id and reopened.chances("sun_roof") == {False: 1, True: 0}
    best = reopened.recommend(2)
    assert (reopened.ask(), best.max_regret, [each.attributes["wheels"] for each in best.options]) == (
        None,
        0,
        [18, 18],
    )
    for needs_criteria in (
        interview.explain,
        interview.ranking,
        interview.certificate,
        interview.plot,
        lambda: interview.consider(best.option),
        lambda: regretopt.solve(problem),
        lambda: regretopt.simulate(problem),
        lambda: regretopt.decide({"Ann": interview}),
    ):
        with pytest.raises(InputError, match=r"has no \[criteria\]"):
            needs_criteria()


def test_the_nearest_order_is_changed_as_little_as_possible(saved):
    interview = Interview(load(CAR, orders=saved(CLEAN), space="mip"))
    assert interview.likely().id == "colour=red,sun_roof=true,wheels=16,awning=none"
    interview.fix("colour", "green")
    assert interview.likely().id == "colour=green,sun_roof=true,wheels=16,awning=none"
    interview.fix("sun_roof")
    chances = interview.chances("wheels")
    assert chances[16] > chances[17] > chances[18] == 0 and sum(chances.values()) == pytest.approx(1)


def test_the_nearest_order_keeps_amounts_where_they_fit(saved):
    text = "min\n cost: 3 shelves + length + 5 door\nst\n room: shelves + length >= 2\nbounds\n shelves <= 9\n"
    model = saved(text + " length <= 5\ngeneral\n shelves\nbinary\n door\nend\n", "unit.lp")
    orders = [{"shelves": 4, "length": 2.5, "door": 1, "count": 3}, {"shelves": 7, "length": 1.5, "door": 0}]
    interview = Interview(load(model, orders=orders))

    def likely():
        return [interview.likely().attributes[name] for name in ("shelves", "length", "door")]

    assert likely() == [4, 2.5, 1]
    interview.require("shelves >= 8")
    assert likely()[0] >= 8 and likely()[1:] == [2.5, 1]
    interview.undo()
    interview.require("length <= 2")
    assert likely() == [7, 1.5, 0]
    # The bound that is derived for an unbounded variable is no rule of the shop's.
    unbounded = load(saved(text + "general\n shelves\nbinary\n door\nend\n", "open.lp"), orders=orders)
    assert regretopt.check(unbounded).orders.broken == 0


def test_the_example_has_valid_orders():
    summary = regretopt.check(load("example:bike")).orders
    assert summary.valid == summary.total == 500


def test_a_model_with_no_criteria_is_served(saved, tmp_path):
    app = create_app({"car": load(CAR, orders=saved(CLEAN))}, str(tmp_path / "car.db"))
    with TestClient(app, base_url="http://localhost") as client:
        address = "/api/interviews/" + client.post("/api/interviews", json={"problem": "car"}).json()["id"]
        assert client.post(f"{address}/picks", json={"name": "colour", "value": "green"}).status_code == 200
        assert "colour=green,sun_roof=true,wheels=16,awning=none" in client.get(f"{address}/recommendation").text
        for refused in (
            client.get(f"{address}/explanation"),
            client.post("/api/committees", json={"problem": "car", "title": "Fleet"}),
        ):
            assert refused.status_code == 422 and "has no [criteria]" in refused.text


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("order,part,customer\n1,Diesel,Ann\n2,Electric,Bo\n,Radio,\n,heater,\n", 2),
        ("Engine,Radio,Heater\nDiesel,x,\nDiesel,,x\nElectric,,\nDiesel,,\n,x,\n", 5),
    ],
)
def test_last_orders_with_one_cell_are_not_taken_for_remarks(saved, text, total):
    model = saved(FEATURES, "car.uvl")
    expected = sales(load(model, orders=pd.read_csv(saved(text))))
    assert sum(expected.values()) == total
    assert sales(load(model, orders=saved(text))) == expected
    assert sales(load(model, orders=saved(text + "Exported from the till\n"))) == expected


def test_a_question_mark_and_a_row_without_values_are_not_read_as_no(saved):
    text = "note,colour,sun_roof,awning,count\n,red,x,manual,1\nAll of May,,,,1\n,green,?,?,2\n,green,,-,3\n"
    problem = load(CAR, orders=saved(text))
    assert sales(problem) == {
        ("red", True, None, "manual"): 1,
        ("green", None, None, None): 2,
        ("green", False, None, "none"): 3,
    }
    assert regretopt.check(problem).orders.unusable == 1
    only_extras = load(CAR, orders=saved("customer,sun_roof\nBo,\nAnn,x\n"))
    assert sales(only_extras) == {(None, False, None, None): 1, (None, True, None, None): 1}


def test_a_cell_of_the_long_form_may_list_several_parts(saved):
    model = saved(FEATURES, "car.uvl")
    expected = sales(load(model, orders=saved("order,part\n1,Diesel\n1,Radio\n2,Electric\n2,Steam\n2,Heater\n")))
    problem = load(model, orders=saved('Order #,Options\n1,"Diesel, Radio"\n2,Electric|Steam|Heater\n'))
    assert sales(problem) == expected
    assert regretopt.check(problem).orders.retired == 1


def test_the_sheet_of_the_orders_can_be_named(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "orders.xlsx") as workbook:
        for year, colour in (("2024", "red"), ("2025", "green")):
            pd.DataFrame({"colour": [colour], "wheels": [16]}).to_excel(workbook, sheet_name=year, index=False)
    with pytest.raises(InputError, match="name one with sheet"):
        load(CAR, orders=path)
    assert sales(load(CAR, orders=path, model={"sheet": "2025"})) == {("green", None, 16, None): 1}
