"""The shape of a table: its quotes, its legends, which way round it is, and what a draft makes of it."""

import json
import tomllib

import pandas as pd
import pytest
from places import ROOT

import regretopt
from regretopt import InputError
from regretopt.io.drafts.draft import draft_text
from regretopt.io.drafts.drafting import draft
from regretopt.io.tables.table import Layout, read_table

FAULTS = ROOT / "tests/faults"
HEADER, VANS = "van,price,payload,range\n", "Ash,31000,900,250\nBeech,38000,1200,330\nCedar,45000,1100,420\n"
MERITS = [[1, 0, 0], [0.5, 1, 80 / 170], [0, 2 / 3, 1]]
FOUND = Layout(options=None, directions=None, weights=None)


def load(path, price=None, **catalog):
    criteria = {"price": price or {}, "payload": {}, "range": {}}
    return regretopt.load({"catalog": {"file": str(path), **catalog}, "criteria": criteria})


def drafted(path):
    return tomllib.loads(draft_text(draft(read_table(path, layout=FOUND), "t", str(path))))


def turned(text):
    return "\n".join(map(",".join, zip(*(line.split(",") for line in text.splitlines()), strict=True)))


def assert_vans(problem):
    assert problem.space.matrix.tolist() == [pytest.approx(row) for row in MERITS]


def test_an_inch_mark_in_a_cell_with_a_line_break():
    table = read_table(FAULTS / "tables/inch_mark.csv")
    assert table["price"].numbers().tolist() == [80, 30, 150]
    assert table["description"].text(0) == 'Oak, oiled. Depth 12" at the base'


@pytest.mark.parametrize(
    "cell",
    ['12" deep', '12" x 14"', '"12"" deep"', '"a, b, c\nd, e, f, g\nh, i, j, k\n12"""', '"""Big""\n\n3"", oak" '],
)
def test_valid_quotes(saved, cell):
    table = read_table(saved(f"name,about,price\nA,{cell},1\nB,{cell},2\nC,plain,3\n"))
    assert table["price"].numbers().tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "rows", ['A,"big,1\nB,12",2\n', 'A,"big,1\nB,ok,2\n\nC,12",3\n', 'A,"big,1\nB,12" deep,2\n', 'A,",1\nB,",2\n']
)
def test_a_stray_quote_that_an_inch_mark_closes(saved, rows):
    with pytest.raises(InputError, match="row 2: a quote is not closed"):
        read_table(saved(f"name,about,price\n{rows}D,plain,4\n"))


def test_a_line_break_in_a_table_without_numbers(saved):
    assert len(read_table(saved('name,about\nA,"Oak\nwaxed, oiled"\nB,Pine\n'))) == 2


def test_the_row_of_directions():
    path = FAULTS / "tables/direction_row.csv"
    assert_vans(problem := load(path))
    assert "row 5" in problem.notes[0]
    assert load(path, {"prefer": "high"}).space.matrix[:, 0].tolist() == [0, 0.5, 1]
    assert_vans(regretopt.load(pd.read_csv(path), criteria={"price": {}, "payload": {}, "range": {}}))


@pytest.mark.parametrize(
    "legend",
    [
        "Type,-1,1,1",
        ",-1,+1,1",
        "Wanted,MIN,Max,maximise",
        "Criteria type,cost,benefit,benefit",
        "Impact,-,+,+",
        ",↓,↑,↑",
        "min/max,lower is better,-,higher is better",
        "Weight,0.5,0.3,0.2\nType,min,max,max",
        "Unit,EUR,kg,km\nType,-1,1,1\nWeights,50%,30%,20%",
        ",€,[kg],(km)\n,min,max,max\nImportance,5,3,4",
    ],
)
@pytest.mark.parametrize("shape", ["{0}{2}\n{1}", "{0}{1}{2}\n"])
@pytest.mark.parametrize("turn", [str, turned])
def test_decision_matrices(saved, legend, shape, turn):
    path = saved(turn(shape.format(HEADER, VANS, legend)))
    assert_vans(problem := load(path))
    assert len(problem.notes) == len(legend.splitlines()) + (turn is turned)
    instance = drafted(path)
    assert {name: keys["prefer"] for name, keys in instance["criteria"].items()} == {
        "price": "low",
        "payload": "high",
        "range": "high",
    }
    assert regretopt.load(instance).space.count() == 3


@pytest.mark.parametrize("legend", [",min,max,max", "Weights,0.5,0.3,0.2\nType,-1,1,1"])
def test_legends_above_the_header(saved, legend):
    assert_vans(load(path := saved(f"Vans\n{legend}\n{HEADER}{VANS}")))
    assert_vans(
        regretopt.load({"catalog": drafted(path)["catalog"], "criteria": {"price": {}, "payload": {}, "range": {}}})
    )


def test_a_header_may_look_like_directions(saved):
    table = read_table(saved("name,cost,benefit\nType,min,max\nA,3,4\nB,5,6\n"), layout=FOUND)
    assert table.directions == {"cost": "low", "benefit": "high"}


def test_a_draft_follows_the_directions_against_the_names(saved):
    criteria = drafted(saved("name,weight,speed,profit\nA,5,6,7\nB,8,9,10\nGoal,max,min,max\n"))["criteria"]
    assert [keys["prefer"] for keys in criteria.values()] == ["high", "low", "high"]


@pytest.mark.parametrize(
    "row", ["Type,29000,800,200", "Max,1,1,1", "Unit,29000,-,-", "Weight,29000,1,1", "New,-,-,-", "Soon,TBD,TBD,TBD"]
)
def test_a_product_is_not_a_legend(saved, row):
    for text in (f"{HEADER}{row}\n{VANS}", f"{HEADER}{VANS}{row}\n"):
        assert len(read_table(saved(text), layout=FOUND)) == 4


@pytest.mark.parametrize(("row", "key"), [("Goal,1,1,1", "directions"), ("Weight,3,2,4", "weights")])
def test_a_row_that_could_be_either(saved, row, key):
    path = saved(f"{HEADER}A,2,3,1\nB,4,1,5\n{row}\n")
    with pytest.raises(InputError, match=f"row 4 .* {key} = 4, or {key} = 0"):
        load(path)
    assert [load(path, **{key: line}).space.count() for line in (4, 0)] == [2, 3]
    with pytest.raises(InputError, match="outside the table"):
        load(path, **{key: 9})


def test_the_row_of_units():
    path = FAULTS / "drafts/units_row.csv"
    assert drafted(path)["criteria"]["price"] == {"prefer": "low", "money": True}
    instance = {"catalog": {"file": str(path)}, "criteria": {"weight_kg": {}}, "rules": ["weight_kg <= 1300"]}
    assert regretopt.load({**instance, "columns": {"weight_kg": {"unit": "g"}}}).space.count() == 2


def test_options_as_columns(saved):
    path = FAULTS / "tables/options_as_columns.csv"
    assert_vans(load(path, {"prefer": "low"}))
    assert_vans(load(saved(f"Vans\n\n{path.read_text()}\nSource: us\n"), {"prefer": "low"}))
    assert drafted(path)["catalog"] == {
        "file": str(path),
        "options": "columns",
        "id": "criterion",
        "title": "criterion",
    }
    with pytest.raises(InputError, match='options = "columns"'):
        regretopt.load({"catalog": {"file": str(path)}, "criteria": {"Ash": {}, "Beech": {}}})


def test_features_may_be_the_options(saved):
    path = saved("feature,effort,value\nSearch,3,8\nExport,5,4\n")
    with pytest.raises(InputError, match="--options"):
        drafted(path)
    assert regretopt.load({"catalog": {"file": str(path)}, "criteria": {"value": {}}}).space.count() == 2


def test_init_is_told_what_it_cannot_tell(saved, run):
    path = saved("x,A1,A2,A3\nC1,31000,38000,45000\nC2,9,12,11\nC3,250,330,420\n")
    assert "--options" in run("init", path).stderr
    instance = json.loads(run("init", path, "--options", "columns", "--weights", "0", "--json").stdout)
    assert (list(instance["criteria"]), instance["catalog"]["weights"]) == (["C1", "C2", "C3"], 0)


def test_a_draft_keeps_the_shops_own_columns_private(saved):
    instance = drafted(FAULTS / "drafts/cost.csv")
    assert instance["criteria"]["price"]["money"]
    assert set(instance["criteria"]) == {"price", "range", "weight"}
    assert "show" not in instance["catalog"]
    own = "Purchase price,margin_pct,Supplier name,StockQty,Cost per item,EK,Supplier URL,zz"
    rows = "".join(f"P{n},{n}9,Brand {n},{n},{n}%,S{n},{n},{n},{n},https://s.example/{n},x{n}\n" for n in range(1, 4))
    instance = drafted(saved(f"name,Sales price,brand,{own}\n{rows}"))
    assert list(instance["criteria"]) == ["Sales price"]
    assert list(instance["catalog"].values())[1:] == ["name", "Full name"]
    assert instance["columns"] == {"Full name": {"join": ["brand", "name"]}}


def test_a_cost_alone_is_the_price(saved):
    assert drafted(saved("name,cost,range\nA,10,5\nB,20,9\n"))["criteria"]["cost"]["money"]


def test_a_draft_states_a_mixed_unit(saved):
    instance = drafted(saved("name,storage,mass\nA,256GB,1 kg\nB,512GB,2 kg\nC,1TB,3 kg\n"))
    assert instance["columns"] == {"storage": {"unit": "GB"}}


@pytest.mark.parametrize(("name", "text"), [("i.toml", 'name = "Café"\n'), ("i.json", '{"name": "Café"}')])
def test_documents_are_utf_8(tmp_path, name, text):
    sections = {"catalog": {"file": str(FAULTS / "tables/direction_row.csv")}, "criteria": {"price": {}}}
    (tmp_path / name).write_text(text, "utf-8-sig")
    assert regretopt.load(tmp_path / name, **sections).instance.name == "Café"
    (tmp_path / name).write_text(text, "cp1252")
    with pytest.raises(InputError, match="line 1 is not UTF-8; save it as UTF-8"):
        regretopt.load(tmp_path / name, **sections)


@pytest.mark.parametrize(
    ("frame", "layout"),
    [
        ({"name": ["a", "b"], "mass": ["1.250", "2.500"]}, {"decimal": ","}),
        ({"name": ["mass"], "a": [1250], "b": [2500]}, {"options": "columns"}),
        ({"0": ["name", "a", "b"], "1": ["mass", 1250, 2500]}, {"header": 2}),
        ({"name": ["x", "a", "b"], "mass": [0.5, 1250, 2500]}, {"weights": 2}),
    ],
)
def test_layout_keys_apply_to_a_data_frame(frame, layout):
    problem = regretopt.load(pd.DataFrame(frame), catalog={"id": "name", **layout}, criteria={"mass": {}})
    options = problem.instance.options
    assert (options.ids, options.column("mass").numbers().tolist()) == (["a", "b"], [1250, 2500])
