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
from regretopt.io.tables.table import Layout, read_table

FAULTS = Path(__file__).parents[1] / "faults/drafts"
EXPORTS = Path(__file__).parent / "exports"


class Drafted:
    def __init__(self, path):
        self.draft = draft(read_table(path, layout=Layout(options=None)), "t", str(path))
        self.file = tomllib.loads(draft_text(self.draft))
        self.criteria, self.catalog = self.file["criteria"], self.file["catalog"]
        self.said = "\n".join(self.draft.doubts + self.draft.remarks)
        self.problem = regretopt.load(self.file)
        self.price = next((name for name, keys in self.criteria.items() if keys.get("money")), None)

    def values(self, name):
        options = self.problem.instance.options
        return [options.option(row).attributes[name] for row in range(len(options))]

    def offered(self, name):
        return [
            value
            for value, is_live in zip(self.values(name), self.problem.instance.options.live, strict=True)
            if is_live
        ]

    def direction(self, name):
        return self.criteria[name].get("order") or self.criteria[name]["prefer"]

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


@pytest.mark.parametrize("prices", [("$5", "€6", "$7"), ("5", "6 or 8 with tax", "ask us")])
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
    drafted = Drafted(saved(f"name,price,empty weight,gross weight,packed weight\n{rows}"))
    assert list(drafted.criteria) == ["price", "empty weight"]
    assert "gross weight: it tells much the same as empty weight" in drafted.said


def test_variants_are_named_with_their_product():
    drafted = Drafted(FAULTS / "variants.csv")
    assert drafted.titles == ["Mug, Large", "Mug, Small", "Jug"]
    assert drafted.problem.instance.options.ids == drafted.titles


@pytest.mark.parametrize(
    ("platform", "prices", "picture", "others"),
    [
        (
            "shopify",
            {"Ridge pack, S, Red": 80, "Ridge pack, L, Blue": 86},
            "r.jpg",
            {"brand", "weight (g)", "size", "colour"},
        ),
        ("woocommerce", {"Ridge pack - S": 80}, "r.jpg", {"weight (kg)", "size"}),
        ("magento", {"Ridge pack-S": 80}, "/r/i/r.jpg", {"weight", "size"}),
        ("prestashop", {"Ridge pack": 80}, "r.jpg", {"manufacturer", "weight", "material"}),
        ("bigcommerce", {"Ridge pack, S": 80}, "r.jpg", {"weight"}),
        ("google", {"Ridge pack": 80}, "r.jpg", {"brand", "material"}),
    ],
)
def test_an_export_offers_what_can_be_bought_at_todays_price(platform, prices, picture, others):
    drafted = Drafted(EXPORTS / f"{platform}.csv")
    assert drafted.catalog["export"] == platform
    assert dict(zip(drafted.offered("Title"), drafted.offered("Price"), strict=True)) == prices | {"Vale pack": 60}
    assert {name.lower() for name in drafted.criteria} == {"price", "capacity", *others}
    capacity = next(name for name in drafted.criteria if name.lower() == "capacity")
    assert drafted.offered(capacity) == [30] * len(prices) + [20]
    assert drafted.offered(drafted.catalog["image"])[0].removeprefix("https://s.example/") == picture
    assert set(drafted.catalog.get("show", ())) <= {"Type", "Category", "Colour"}


@pytest.mark.parametrize(
    ("name", "prices"),
    [("woocommerce", [60, 39, 95, 55]), ("magento", [60, 39, 95, 55]), ("google_merchant", [60, 39, 72, 95, 55])],
)
def test_flags_are_no_criteria_and_the_sale_price_counts(name, prices):
    drafted = Drafted(FAULTS / f"{name}.csv")
    assert drafted.offered("Price") == prices
    assert {name.lower() for name in drafted.criteria} <= {"price", "weight", "weight (kg)", "brand"}


def test_tomorrows_export_needs_no_new_draft(saved):
    heading = "ID,Name,Published,In stock?,Sale price,Regular price,Attribute 1 name,Attribute 1 value(s)\n"
    drafted = Drafted(path := saved(f"{heading}1,A,1,1,,5,RAM,4 GB\n2,B,1,1,,9,RAM,8 GB\n"))
    assert drafted.problem.space.count() == 2
    path.write_text(f"{heading}1,A,1,0,,5,RAM,4 GB\n2,B,1,1,7,9,RAM,8 GB\n3,C,1,1,,6,,\n4,D,1,1,,,RAM,2 GB\n")
    drafted.problem = regretopt.load(drafted.file)
    assert (drafted.offered("Title"), drafted.offered("Price")) == (["B", "C"], [7, 6])
    path.write_text("name,price\nA,5\nB,6\n")
    with pytest.raises(InputError, match="headings of a WooCommerce export"):
        regretopt.load(drafted.file)


def test_a_store_view_is_no_second_product(saved):
    rows = "A,,Lamp,10\nA,de,Lampe,11\nB,de,Stuhl,20\n"
    assert Drafted(saved(f"sku,store_view_code,name,price\n{rows}")).offered("Title") == ["Lamp", "Stuhl"]


def test_an_attribute_may_share_a_name_with_bookkeeping(saved):
    rows = "simple,A,5,Type,Desk\nsimple,B,6,Type,Floor\nsimple,C,7,Type,Desk\nsimple,D,8,,\n"
    drafted = Drafted(saved(f"Type,Name,Regular price,Attribute 1 name,Attribute 1 value(s)\n{rows}"))
    assert (drafted.direction("Type"), drafted.values("Type")) == ("any", ["Desk", "Floor", "Desk", "unknown"])


def test_a_gap_in_a_column_with_no_direction_costs_no_row(saved):
    drafted = Drafted(saved("name,price,screen,zork\nA,5,13,1\nB,6,,\nC,7,15,2\n"))
    assert (list(drafted.criteria), drafted.direction("screen")) == (["price", "screen"], "any")
    assert drafted.problem.space.count() == 3
    assert drafted.draft.doubts[0].startswith("zork: left out")


def test_a_sale_with_an_unreadable_date_is_refused(saved):
    with pytest.raises(InputError, match="date of a sale cannot be read: 'soon'"):
        Drafted(saved("Name,Published,Sale price,Regular price,Date sale price ends\nA,1,4,5,soon\nB,1,,6,\n"))


def test_a_shops_own_sheet_has_its_sales_and_its_stock(saved):
    rows = "A,10,,3,Y,1\nB,20,15,,Y,2\nC,30,0,1,Y,3\nD,5,,0,Y,4\nE,6,,2,N,5\n"
    drafted = Drafted(saved(f"name,Price,Sale price,Stock,Available,range\n{rows}"))
    assert (drafted.offered("Price"), list(drafted.criteria)) == ([10, 15, 30], ["Price", "range"])


DIRECTIONS = {
    "high": "Customer rating (out of 5);Quality score;Top speed;Battery life (min);Noise reduction;Weight capacity;"
    "Size (m²);Mileage (mpg);Reichweite;On-time delivery %;Glare (higher is better);Grip (5 = best);Zork ↑",
    "low": "kWh/year;Memory latency;Power consumption;Efficiency (Wh/km);Spin noise (dB);Commute (min);"
    "Lieferzeit (Tage);Délai de livraison;Risk score (lower is better);Quality (1 = best);Cost per page;Standby power",
    "ideal": "Risk score;Crime index;Pain score;Glycemic index;Noise rating;Power (W);Storage temperature;Age rating;"
    "Quality rank;Minimum RAM;Temperature range;Zork (max);Zork (min);Net weight;Warranty claims;Note;Battery drain",
}


@pytest.mark.parametrize(("prefer", "heading"), [(p, h) for p, text in DIRECTIONS.items() for h in text.split(";")])
def test_a_direction_is_sure_or_in_doubt(saved, prefer, heading):
    drafted = draft(read_table(saved(f'name,price,"{heading}"\nA,5,12\nB,6,31\nC,8,24\n')), "t", "t.csv")
    assert drafted.to_dict()["criteria"][heading]["prefer"] == prefer
    assert [doubt.endswith("(cells: 12 | 24 | 31)") for doubt in drafted.doubts] == [True] * (prefer == "ideal")


@pytest.mark.parametrize(
    ("name", "directions", "is_doubted"),
    [
        ("risk_score", {"Risk score": "ideal"}, True),
        ("crime_score", {"Crime score": "ideal"}, True),
        ("kwh_per_year", {"kWh/year": "low"}, False),
        ("stated_arrows", {"price ↓": "low", "Error score ↓": "low", "Coverage ↑": "high"}, False),
        ("stated_min_max", {"prix(min)": "low", "confort(max)": "high", "bruit(min)": "low"}, False),
        ("plans_unlimited", {"Storage": ["10 GB", "50 GB", "Unlimited"], "Users": ["1", "5", "Unlimited"]}, False),
        ("plans_free", {"Price": "low", "Audit log": ["✗", "✓"]}, False),
        ("out_of_5_stars", {"rating": "high"}, False),
        ("hours_minutes", {"travel time": "low"}, False),
        ("odd_cells", {"battery life": "high"}, True),
        ("odd_cells_no_unit", {"weight": "ideal"}, True),
        ("range_of_days", {"Lead time (days)": "low"}, True),
    ],
)
def test_directions_and_doubts_of_tables_that_were_misread(name, directions, is_doubted):
    drafted = Drafted(FAULTS / f"{name}.csv")
    assert {name: drafted.direction(name) for name in directions} == directions
    assert bool(drafted.draft.doubts) == is_doubted
    assert drafted.criteria[drafted.price].get("unit") is None


@pytest.mark.parametrize("name", ["pen", "aed", "rm", "rp", "us", "from"])
def test_prices_in_any_currency(name):
    drafted = Drafted(FAULTS / f"price_{name}.csv")
    assert drafted.values(drafted.price)[:2] == ([120_000, 95_000] if name == "rp" else [120, 95])


@pytest.mark.parametrize("prices", [("ask", "call us", "ask"), ("", "", ""), ("12 zz 4", "9 zz 1", "7 zz 7")])
def test_no_other_amount_stands_in_for_an_unreadable_price(saved, prices):
    with pytest.raises(InputError, match="price cannot be read"):
        Drafted(saved("name,Price,Shipping,range\nA,{},$1,1\nB,{},$2,2\nC,{},$3,3\n".format(*prices)))


def test_a_setup_fee_or_a_salary_is_not_the_price(saved):
    drafted = Drafted(saved("Provider,Plan,Setup fee,Monthly cost\nA,Fast,£9,£28\nA,Slow,£5,£20\nB,Fast,£7,£22\n"))
    assert (drafted.price, drafted.problem.instance.options.ids) == ("Monthly cost", ["A Fast", "A Slow", "B Fast"])
    drafted = Drafted(saved("Job,Salary,Commute\nA,$50000,20\nB,$60000,45\n"))
    assert (drafted.price, drafted.direction("Salary")) == (None, "high")


@pytest.mark.parametrize("heading", ["Minimum investment", "Deposit", "Exit fee", "Zork"])
def test_an_amount_that_is_no_price_has_no_claim_on_the_weights(saved, heading):
    drafted = Drafted(saved(f"Fund,{heading},Management fee,5y return\nA,$0,0.2%,4%\nB,$500,0.5%,9%\n"))
    assert (drafted.price, drafted.direction(heading), "weights" in drafted.file) == (None, "low", False)
    assert bool(drafted.draft.doubts) == (heading == "Zork")


@pytest.mark.parametrize(
    ("heading", "word", "unit"),
    [("Stops", "Nonstop", " stops"), ("Stops", "Direct", ""), ("Exit fee", "No fee", " €"), ("Kaution", "keine", " €")],
)
def test_a_word_for_none_is_zero(saved, heading, word, unit):
    drafted = Drafted(saved(f"name,price,{heading}\nA,9,{word}\nB,5,2{unit}\nC,4,3{unit}\n"))
    assert (drafted.values(heading), drafted.draft.doubts) == ([0, 2, 3], [])


@pytest.mark.parametrize(("heading", "word"), [("Stops", "No data"), ("Stops", "-"), ("Weight", "None")])
def test_a_word_that_may_not_mean_none_is_a_doubt(saved, heading, word):
    drafted = Drafted(saved(f"name,price,{heading}\nA,9,{word}\nB,5,2\nC,4,3\n"))
    assert drafted.criteria[heading]["missing"] == "worst"
    assert any("write missing = 0" in doubt for doubt in drafted.draft.doubts)


@pytest.mark.parametrize(
    ("beside", "heading", "prefer"),
    [
        ("Airline", "Duration", "low"),
        ("Course", "Duration", "ideal"),
        ("Lender", "Interest rate", "low"),
        ("Savings account", "Interest rate", "high"),
        ("Bank", "Interest rate", "ideal"),
        ("Candidate", "Salary", "low"),
        ("Employer", "Salary", "high"),
        ("Modell", "Lautstärke (dB)", "low"),
        ("Lautsprecher", "Lautstärke (dB)", "ideal"),
        ("Modelo", "Potência (cv)", "high"),
        ("Assay", "CV (%)", "ideal"),
        ("Plan", "Bags included", "high"),
        ("Policy", "Medical expenses", "ideal"),
        ("Flat", "Walk (min)", "low"),
        ("Recipe", "Minutes", "ideal"),
        ("Ferry", "Return", "ideal"),
        ("Job", "Vacation days", "high"),
        ("Modelo", "Consumo energético", "low"),
        ("Phone", "No. of Ratings", "high"),
        ("Carrier", "Max weight (kg)", "high"),
        ("Carrier", "Loss rate", "low"),
    ],
)
def test_a_unit_or_the_trade_settles_a_direction(saved, beside, heading, prefer):
    drafted = Drafted(saved(f"{beside},price,{heading}\nA,5,12\nB,6,31\nC,8,24\n"))
    assert (drafted.direction(heading), bool(drafted.draft.doubts)) == (prefer, prefer == "ideal")


@pytest.mark.parametrize(("sign", "prefer"), [("", "low"), ("-", "high")])
def test_a_smaller_loss_is_better_whatever_its_sign(saved, sign, prefer):
    assert Drafted(saved(f"Fund,Max drawdown\nA,{sign}12%\nB,{sign}30%\n")).direction("Max drawdown") == prefer


def test_a_weight_is_in_doubt_unless_the_product_is_a_gadget(saved):
    coffee = Drafted(saved("name,price,Weight\nA,5,250\nB,9,500\n"))
    assert coffee.direction("Weight") == "ideal" and "sold by weight" in coffee.draft.doubts[0]
    assert not Drafted(saved("name,price,Weight,RAM\nA,5,2,8\nB,9,3,16\n")).draft.doubts


def test_a_quantity_of_none_is_sold_out(saved):
    assert Drafted(saved("name,price,range,Qty\nA,5,1,3\nB,9,3,0\nC,7,2,1\n")).offered("price") == [5, 7]


def test_a_model_that_begins_like_a_currency_is_still_the_title(saved):
    drafted = Drafted(saved("Model,price,range\nFR300,5,1\nFR380,9,3\nPolar Eco,7,2\n"))
    assert drafted.draft.catalog["title"] == "Model"


def test_both_parts_of_a_tariff_count(saved):
    drafted = Drafted(saved("Tarif;Arbeitspreis (ct/kWh);Grundpreis (€/Monat)\nA;34,9;11,9\nB;31,2;13,5\n"))
    assert [keys["prefer"] for keys in drafted.criteria.values()] == ["low", "low"]
    assert not drafted.draft.doubts


def test_cover_is_not_the_price_and_an_unknown_amount_stays_private(saved):
    drafted = Drafted(saved("Insurer,Annual premium,Cover limit,Zork\nA,£420,£9000,£3\nB,£365,£5000,£4\n"))
    assert {name: drafted.direction(name) for name in drafted.criteria} == {
        "Annual premium": "low",
        "Cover limit": "high",
    }
    assert drafted.price == "Annual premium"
    assert "Zork: left out" in drafted.said


@pytest.mark.parametrize("name", ["supplier", "vendor"])
def test_suppliers_name_their_offers(name):
    assert Drafted(FAULTS / f"{name}.csv").titles[:2] == ["Arlo Metals", "Bexa Works"]


def test_doubts_come_first_on_a_pipe_and_stay_in_the_draft(run):
    done = run("init", FAULTS / "risk_score.csv")
    assert re.match(r"doubt: Risk score: .*\(cells: 1 \| 3 \| 7\)\n", done.stderr)
    assert done.stdout.splitlines()[1].startswith("# DOUBT: Risk score: ")
    assert re.search(r'"Risk score" = .*"ideal".* # DOUBT', done.stdout)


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
    typed = iter(["yes", "low", "yes", "keep", "reverse", "drop", "yes", "add"])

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
    assert not drafted.doubts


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
