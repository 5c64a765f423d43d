"""Tables as people save them give the clean file's result, or a message that names the cause."""

import json
import tomllib
import zipfile

import jsonschema
import numpy as np
import openpyxl
import pytest
from places import ROOT
from texts import CLEAN, CRITERIA, GERMAN

import regretopt
from regretopt import InputError, limits
from regretopt.io.drafts.drafting import draft
from regretopt.io.instances.schema import json_schema
from regretopt.io.tables.cells import as_cell
from regretopt.io.tables.csv import csv_text
from regretopt.io.tables.table import read_table

TRUTH = {"Café £5": (1299.5, 1.25), "Müller": (899, 2.1), "Gamma": (15000, 0.99)}


@pytest.fixture
def load(tmp_path):
    def load(content, criteria, catalog=None, name="t.csv", **sections):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return regretopt.load(
            {"catalog": {"file": str(tmp_path / name), **(catalog or {})}, "criteria": criteria, **sections}
        )

    return load


def options(problem):
    return [problem.space.option(problem.space.point(at)) for at in range(problem.space.count())]


def values(problem, name="x"):
    return [option.attributes[name] for option in options(problem)]


def assert_clean(problem):
    read = {
        option.id: [value for key, value in option.attributes.items() if key.lower() in ("price", "mass")]
        for option in options(problem)
    }
    assert read == {name: list(row) for name, row in TRUTH.items()}
    assert problem.space.matrix[:, 2].tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",,\n", "\r\r\n")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        GERMAN,
        GERMAN.encode("cp1252"),
        "sep=;\n" + GERMAN,
        "Price list, March 2024\n,,,\n\n" + CLEAN,
        "Shop:,Ours,Date:,today\n" + CLEAN,
        CLEAN + "Total,17198.5,4.34,\n",
        CLEAN + ",17198.5,4.34,\n",
        CLEAN + "Total (3 items),17198.5,-,\nAverage,5732.83,1.447,\n",
        CLEAN.replace("Gamma", "Subtotal,2198.5,3.35,\nGamma"),
        CLEAN + "\nSource: our shop\n",
        CLEAN.replace("Gamma", CLEAN.splitlines()[0] + "\nGamma"),
        CLEAN.replace("name,price,mass", " Name ,PRICE,mass\u00a0").replace("fair", " Fair "),
        CLEAN.replace("1299.5", '"$1,299.50"').replace("15000", "$15k").replace("899", "USD 899"),
        CLEAN.replace("1299.5", "1\u202f299.5").replace("15000", "15'000").replace("899", '="899"'),
        "".join(f"{at or ''},{line}\n" for at, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_the_same_table_saved_another_way(load, content):
    assert_clean(load(content, CRITERIA, {"id": "name"}))


@pytest.mark.parametrize(
    ("word", "encoding"), [("Łódź żółty", "cp1250"), ("Ноутбук чёрный", "cp1251"), ("ノートパソコン", "cp932")]
)
def test_other_alphabets(load, word, encoding):
    assert values(load(f"name,x\n{word},1\nB,2\n".encode(encoding), {"x": {}}), "name")[0] == word


def test_a_pound_sign_under_the_wrong_code_page_is_refused_with_the_cause(load):
    content = "name,x\nA,£5\nB,£7\n".encode("cp1252")
    with pytest.raises(InputError, match=r"row 2: 'Ł5' is not a number; .* name its encoding"):
        load(content, {"x": {}}, {"encoding": "cp1250"})
    assert values(load(content, {"x": {}}, {"encoding": "cp1252"}), "x") == [5, 7]


def test_init_refuses_such_a_price_too(run, tmp_path):
    (tmp_path / "t.csv").write_text("name,price,mass\nA,£5,1\nB,£7,2\n", "cp1252")
    refusal = run("init", "t.csv", "--encoding", "cp1250").stderr
    assert "the price cannot be read" in refusal and "name its encoding" in refusal


def test_a_late_accent_in_a_long_file(load):
    text = "name,x\n" + "".join(f"item {at},{at}\n" for at in range(30_000)) + "Café,1\n"
    for encoding in ("utf-8", "cp1252"):
        assert load(text.encode(encoding), {"x": {}}, {"id": "name"}).point("Café")


def test_a_workbook_with_a_cover_and_a_title(load, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in (["Prices"], [], [None, "name", "price", "mass", "grade"], [None, "Café £5", 1299.5, "1.25", "good"]):
        sheet.append(row)
    sheet.append([None, "Müller", 899, 2.1, "fair"])
    sheet.append([None, "Gamma", "15,000.00", 0.99, "good"])
    book.save(tmp_path / "t.xlsx")
    assert_clean(load(None, CRITERIA, {"id": "name"}, "t.xlsx"))
    book.copy_worksheet(sheet)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="name one with sheet"):
        load(None, CRITERIA, name="t.xlsx")
    assert_clean(load(None, CRITERIA, {"id": "name", "sheet": "Data"}, "t.xlsx"))


def column(cells, separator=","):
    return f"n{separator}x\n" + "".join(f'r{at}{separator}"{cell}"\n' for at, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,x\na,1\nb,1,299\n", "row 3 has more cells"),
        ('id,x\n"a,1\nb,2\nc,3\n', "quote is not closed"),
        ("id,x\na,1\nb,2\na,3\n", "these repeat: 'a'.*rows 2, 4"),
        ('id, x, note\na, 1, ok\nb, 2, "big\nc, 3, ok\n', "row 3: a quote is not closed"),
        ('id,x,note\na,1,"big\nb,2,ok\nc,3,"small"\nd,4,ok\n', "row 2: a quote is not closed"),
        ("id,x,x\na,1,2\n", "repeats 'x'"),
        ("id,x\na long enough first name,1\n" * 9 + "b\0,2\n", "NUL byte"),
        ("id,x\n", "at least one row"),
        ("", "empty"),
    ],
)
def test_broken_tables(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content, {"x": {}}, {"id": "id"})


def test_codes_stay_text(load):
    problem = load("zip,drive,x\n007,4WD,1\n010,2WD,2\n", {"x": {}})
    assert options(problem)[0].attributes == {"zip": "007", "drive": "4WD", "x": 1}


def test_check_names_dropped_rows_and_an_outlier(load):
    notes = regretopt.check(load(column([*range(10, 22), 21000, 0]), {"x": {}}, rules=["x > 0"])).notes
    assert notes[0] == "1 dropped by the rule x > 0"
    assert notes[1].startswith("x is 21000 for option 13")


def test_limits(load, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="too many criteria"):
        load(CLEAN, {f"c{at}": {} for at in range(limits.CRITERIA + 1)})
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as book:
        book.writestr("xl/worksheets/sheet1.xml", '<worksheet><dimension ref="A1:XFD1048576"/>')
    with pytest.raises(InputError, match="too many cells"):
        load(None, CRITERIA, name="t.xlsx")
    with (tmp_path / "big.csv").open("wb") as sparse:
        sparse.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="too many bytes"):
        load(None, CRITERIA, name="big.csv")
    monkeypatch.setattr(limits, "ROWS", 2)
    with pytest.raises(InputError, match="too many rows"):
        load(CLEAN, CRITERIA)


def test_scenarios_may_have_remarks_but_no_stray_numbers(load, tmp_path):
    problem = load("a,b\n1,0\n0,1\n", {"a": {}, "b": {}})
    (tmp_path / "w.csv").write_text("Remarks;A;b\nchecked;70%;30%\n")
    assert regretopt.solve(problem, objective="eus", scenarios=tmp_path / "w.csv").value == pytest.approx(0.7)
    (tmp_path / "w.csv").write_text("a,b,probability\n0.7,0.3,1\n")
    with pytest.raises(InputError, match="unknown parameter 'probability'"):
        regretopt.solve(problem, objective="eus", scenarios=tmp_path / "w.csv")


def test_csv_output_holds_no_formula():
    assert csv_text(["=a"], [["@SUM(1)"], [-2], ["x"]]).split() == ["'=a", "'@SUM(1)", "-2", "x"]


def test_the_json_schema_is_current_and_fits_the_examples():
    assert json.loads((ROOT / "docs/instance.schema.json").read_text()) == json_schema()
    for path in regretopt.examples().values():
        jsonschema.validate(tomllib.loads(path.read_text()), json_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"criteria": {"x": {"prefer": "less"}}}, json_schema())


def test_init_drafts_what_runs_and_ask_offers_a_budget(run, tmp_path):
    rows = 'Model,Unit price,"odd ""`name\x1b",Specs,wireless\nA,$10,1,8 GB RAM,yes\nB,$25,4,1 TB RAM,no\nC,$900,3,16 GB RAM,yes\n'
    (tmp_path / "t.csv").write_text(rows + "".join(f"M{at},${20 + at},2,{at + 1} GB RAM,no\n" for at in range(9)))
    assert run("init", "t.csv", "-o", "t.toml").returncode == 0
    drafted = tomllib.loads((tmp_path / "t.toml").read_text())
    assert drafted["criteria"]["Unit price"] == {"prefer": "low", "money": True, "range": [10, 900]}
    assert len(drafted["weights"]["known"]) == len(drafted["criteria"]) - 1 == 3
    done = run("ask", "t.toml", "--json", typed="$100\n" + "1\n" * 30)
    assert "Your budget" in done.stderr
    assert json.loads(done.stdout)["recommendation"]["option"]["id"] != "C"
    assert "already exists" in run("init", "t.csv", "-o", "t.toml").stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["cars93.csv", "electric_cars_poland.xlsx", "laptop_price.csv", "smartphones_smartprix.csv"]
)
def test_real_catalogs_go_from_init_to_a_recommendation(data, run, tmp_path, name):
    (tmp_path / "t.toml").write_text(run("init", data / "catalogs" / name).stdout)
    assert regretopt.simulate(regretopt.load(tmp_path / "t.toml"), 1).runs[0].stop_reason in (
        "confident",
        "max_questions",
    )


def test_rows_that_only_look_like_decoration_stay(load):
    assert values(load("grade,x\nGood,90\nPoor,10\nAverage,70\n", {"x": {}})) == [90, 10, 70]
    assert values(load('x,note\n1,"line one\nweighs 1,200 g"\n2,y\n', {"x": {}})) == [1, 2]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (",color,wifi\nA,red,yes\nB,blue,no\n", ["column 1", "color", "wifi"]),
        ("Shop,Acme\nYear,2024\n\nname,price,ram\nA,1,2\nB,3,4\n", ["name", "price", "ram"]),
    ],
)
def test_the_header_is_found_without_hints(tmp_path, text, names):
    (tmp_path / "t.csv").write_text(text)
    assert list(read_table(tmp_path / "t.csv").columns) == names


def test_init_keeps_the_price_or_says_why_not(tmp_path):
    rows = "".join(f"M{at},${100 + at},${at + 1},{at}\n" for at in range(20))
    (tmp_path / "t.csv").write_text("name,Price,Tax,ram\n" + rows)
    assert draft(read_table(tmp_path / "t.csv"), "t", "t.csv").chosen[0].name == "Price"
    (tmp_path / "t.csv").write_text("name,Price,Tax,ram\n" + rows + "X,on request,$1,2\n")
    assert "column Price, row 22: 'on request'" in draft(read_table(tmp_path / "t.csv"), "t", "t.csv").doubts[0]


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        (1.5, 1.5),
        (np.float32(0.5), 0.5),
        (np.int8(-128), -128.0),
        (10**15, 1e15),
        (np.int64(10**15 + 1), "1000000000000001"),
        (float("nan"), ""),
        (np.float32("nan"), ""),
        (np.True_, "true"),
        (None, ""),
    ],
)
def test_a_frame_value_becomes_text_or_a_float(value, cell):
    assert (as_cell(value), type(as_cell(value))) == (cell, type(cell))
