"""What `init` makes of a table, read as a buyer would."""

import csv
import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import regretopt
from regretopt.errors import InputError
from regretopt.io.drafts.draft import draft_text, review
from regretopt.io.drafts.drafting import draft
from regretopt.io.tables.table import read_table

FAULTS = Path(__file__).parents[1] / "faults/drafts"
SHOPIFY = """Handle,Title,Body (HTML),Vendor,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Qty,\
Variant Price,Variant Compare At Price,Image Src,Cost per item,Status
mug,Mug,<p>Nice</p>,Acme,Size,Large,M-L,4,12,15,https://s.example/mug.jpg,5,active
mug,,,,,Small,M-S,2,9,,,4,
mug,,,,,,,,,,https://s.example/mug2.jpg,,
mug,,,,,,,,,,https://s.example/mug3.jpg,,
jug,Jug,,Bolt,Size,Large,J-L,1,20,22,,9,active
pot,Pot,,Bolt,Size,Small,P-S,1,1,,,1,draft
"""


class Drafted:
    def __init__(self, path):
        self.draft = draft(read_table(path), "t", str(path))
        self.file = tomllib.loads(draft_text(self.draft))
        self.criteria, self.catalog = self.file["criteria"], self.file["catalog"]
        self.said = "\n".join(self.draft.remarks)
        self.problem = regretopt.load(self.file)
        self.price = next((name for name, keys in self.criteria.items() if keys.get("money")), None)

    def values(self, name):
        options = self.problem.instance.options
        return [options.option(row).attributes[name] for row in range(len(options))]

    @property
    def titles(self):
        return self.values(self.catalog["title"])


def test_the_price_is_not_the_rent():
    drafted = Drafted(FAULTS / "two_prices.csv")
    assert (drafted.price, drafted.titles) == ("price", ["A", "B", "C"])
    assert "not rent" in drafted.said


@pytest.mark.parametrize(
    ("other", "price"),
    [("List price", "Price"), ("Price", "Sale price"), ("Price per kg", "Unit price"), ("Shipping fee", "Cost")],
)
def test_the_selling_price_among_several(saved, other, price):
    assert Drafted(saved(f"name,{other},{price},range\nA,5,7,1\nB,6,8,2\n")).price == price


@pytest.mark.parametrize(
    ("name", "price", "count", "said"),
    [
        ("hourly", "cost", 3, "row 5: 'unavailable'; dropped"),
        ("error_cell", "price", 5, "row 2: '#DIV/0!'; dropped"),
        ("units_row", "price", 6, "row 2 ('$, -, kg, -') holds units"),
    ],
)
def test_an_odd_cell_costs_no_price_and_is_reported(run, name, price, count, said):
    done = run("init", FAULTS / f"{name}.csv")
    instance = tomllib.loads(done.stdout)
    assert instance["criteria"][price]["money"]
    assert regretopt.load(instance).space.count() == count
    assert said in done.stderr
    assert "Go through" not in done.stderr


def test_a_placeholder_is_no_bargain(saved):
    assert Drafted(saved("name,price,range\nA,5,1\nB,-1,2\nC,n/a,2\nD,7,3\n")).titles == ["A", "D"]


@pytest.mark.parametrize("prices", [("$5", "€6", "$7"), ("5", "from 6", "from 7")])
def test_an_unreadable_price_is_refused(saved, prices):
    with pytest.raises(InputError, match=r"price cannot be read.*row 3"):
        Drafted(saved("name,price,range\nA,{},1\nB,{},2\nC,{},3\n".format(*prices)))


def test_no_price_and_no_trade_off_are_reported(saved):
    said = Drafted(saved("name,range,ram\nA,1,2\nB,2,4\n")).said
    assert "no price was found" in said
    assert "best on every criterion" in said


def test_codes_are_no_criteria_and_wear_is_bad():
    drafted = Drafted(FAULTS / "scooters.csv")
    directions = {name: keys["prefer"] for name, keys in drafted.criteria.items()}
    assert directions == {"price": "low", "kms_driven": "low", "mileage (km/l)": "high"}
    assert regretopt.solve(drafted.problem).options[0].attributes["name"] == "Good"
    assert drafted.catalog["id"] == "listing_no"


def test_orders_ideals_and_tastes(saved):
    rows = "A,5,Good,low,yes,13,red,3\nB,6,Worn,high,no,15,red,1\nC,7,Fair,medium,no,14,blue,2\n"
    criteria = Drafted(saved(f"name,price,condition,noise,damaged,screen,colour,zork\n{rows}")).criteria
    assert {name: keys.get("order") or keys["prefer"] for name, keys in criteria.items()} == {
        "price": "low",
        "condition": ["Worn", "Fair", "Good"],
        "noise": ["high", "medium", "low"],
        "damaged": ["yes", "no"],
        "screen": "ideal",
        "colour": "any",
        "zork": "ideal",
    }


def test_near_duplicates_count_once(saved):
    rows = "".join(f"P{n},{n * 7 % 31 + 1},{n + 1},{n + 5},{2 * n + 9}\n" for n in range(30))
    drafted = Drafted(saved(f"name,price,net weight,gross weight,packed weight\n{rows}"))
    assert list(drafted.criteria) == ["price", "net weight"]
    assert "gross weight: it tells much the same as net weight" in drafted.said


def test_variants_are_named_with_their_product():
    drafted = Drafted(FAULTS / "variants.csv")
    assert drafted.titles == ["Mug, Large", "Mug, Small", "Jug"]
    assert drafted.problem.instance.options.ids == ["mug/Large", "mug/Small", "jug"]


def test_a_whole_shopify_export(saved):
    drafted = Drafted(saved(SHOPIFY))
    assert list(drafted.criteria) == ["Variant Price", "Vendor", "Option1 Value"]
    assert drafted.problem.instance.options.ids == ["M-L", "M-S", "J-L", "P-S"]
    assert drafted.problem.space.count() == 3
    assert drafted.values("Vendor") == ["Acme", "Acme", "Bolt", "Bolt"]
    assert drafted.values(drafted.catalog["image"])[:3] == ["https://s.example/mug.jpg"] * 2 + [None]
    assert drafted.values("Variant Compare At Price")[1] is None
    assert "show" not in drafted.catalog


def test_relative_images_and_links():
    catalog = Drafted(FAULTS / "cost.csv").catalog
    assert (catalog["image"], catalog["link"]) == ("picture", "link")


def test_several_amounts_in_a_cell(saved):
    rows = "A,5,128GB SSD + 1TB HDD,HD 1920x1080\nB,6,2TB HDD,768 x 1366\nC,7,256GB SSD + 1TB SSD,2560x1600\nD,8,,1440x900\n"
    drafted = Drafted(saved(f"name,price,Memory,Screen\n{rows}"))
    assert drafted.values("SSD") == [128, 0, 1256, None]
    assert drafted.values("HDD") == [1000, 2000, 0, None]
    assert drafted.values("Resolution") == [1920, 1366, 2560, 1440]


@pytest.mark.parametrize(
    ("catalog", "column", "cause"),
    [
        ({}, {"from": "drives", "pattern": r"\d+[GT]B", "combine": "sum"}, "several units"),
        ({}, {"from": "drives", "pattern": r"\w+B|SSD", "combine": "sum", "unit": "GB"}, "row 3.*'SSD' is not"),
        ({}, {"from": "drives", "combine": "sum"}, "combine needs a pattern"),
        ({}, {"from": "drives", "join": ["name"]}, "join cannot go with from"),
        ({}, {"join": ["name", "drivs"]}, "columns.x.*drivs"),
        ({"carry": ["name"]}, {"from": "price"}, "carry needs product"),
    ],
)
def test_faulty_derived_columns(saved, catalog, column, cause):
    file = str(saved("name,price,drives\nA,5,1TB\nB,6,500GB SSD\n"))
    with pytest.raises(InputError, match=cause):
        regretopt.load({"catalog": {"file": file, **catalog}, "columns": {"x": column}, "criteria": {"price": {}}})


def test_a_review_changes_the_draft(saved):
    drafted = Drafted(
        saved("name,price,condition,range,zork,lid\nA,5,Good,1,2,x\nB,6,Worn,2,1,x\nC,7,Fair,3,4,y\n")
    ).draft
    typed = iter(["yes", "keep", "reverse", "drop", "low", "yes", "add"])

    def choose(question, answers):
        answer = next(typed)
        assert answer in answers, question
        return answer

    review(drafted, choose)
    instance = tomllib.loads(draft_text(drafted))
    assert instance["criteria"] == {
        "price": {"prefer": "low", "money": True},
        "condition": {"order": ["Good", "Fair", "Worn"]},
        "zork": {"prefer": "low"},
        "lid": {"prefer": "any"},
    }
    assert regretopt.load(instance).space.count() == 3


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_is_offered_the_review(tmp_path):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n\nwhat\nd\nh\n")
    command = [sys.executable, "-m", "regretopt", "init", FAULTS / "cost.csv", "-o", tmp_path / "t.toml"]
    try:
        subprocess.run(command, stdin=terminal, stdout=terminal, stderr=terminal, check=True, timeout=60)
    finally:
        os.close(keyboard)
        os.close(terminal)
    criteria = tomllib.loads((tmp_path / "t.toml").read_text())["criteria"]
    assert {name: keys["prefer"] for name, keys in criteria.items()} == {"price": "low", "weight": "high"}


def test_laptops(data):
    drafted = Drafted(path := data / "catalogs/laptop_price.csv")
    assert {"Company", "Inches", "RAM", "SSD", "HDD", "Resolution", "Weight"} < set(drafted.criteria)
    assert (drafted.catalog["id"], drafted.titles[0]) == ("laptop_ID", "Apple MacBook Pro")
    assert [name for name in drafted.criteria["Processor class"]["order"] if name[0] in "iP"] == [
        "Pentium",
        "i3",
        "i5",
        "i7",
    ]
    assert drafted.criteria[drafted.price]["unit"] == "EUR"
    with path.open(encoding="latin-1") as file:
        drives = [re.split(r"\s*\+\s*", row["Memory"]) for row in csv.DictReader(file)]
    sizes = [[float(d.split("B")[0][:-1]) * (1000 if "TB" in d else 1) for d in own] for own in drives]
    totals = [ssd + hdd for ssd, hdd in zip(drafted.values("SSD"), drafted.values("HDD"), strict=True)]
    assert totals == list(map(sum, sizes))
    openers = {(opener.kind, opener.name) for opener in regretopt.Interview(drafted.problem).openers}
    assert {("budget", "Price_euros"), ("ideal", "Inches")} < openers
    assert "Company" in {name for _, name in openers}


def test_phones(data):
    drafted = Drafted(data / "catalogs/smartphones_smartprix.csv")
    first = {name: drafted.values(name)[0] for name in ("price", "Brand", "RAM", "Storage", "Screen size")}
    assert first == {"price": 37999, "Brand": "Vivo", "RAM": 8, "Storage": 128, "Screen size": 6.78}
    assert set(first) < set(drafted.criteria)
    assert drafted.problem.space.count() == 1020


def test_electric_cars(run, data):
    criteria = json.loads(run("init", data / "catalogs/electric_cars_poland.xlsx", "--json").stdout)["criteria"]
    assert {"Make", "Range (WLTP) [km]", "Boot capacity (VDA) [l]", "Number of seats"} < set(criteria)
    assert not [name for name in criteria if "[kg]" in name]
