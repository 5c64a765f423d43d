"""Prices, phrases, headers and encodings, as shops and buyers write them."""

import csv

import pytest

from regretopt import load
from regretopt.errors import InputError
from regretopt.io.instances.exports import EXPORTS, read_export
from regretopt.io.tables.cells import looks_numeric
from regretopt.io.tables.table import Layout, read_table
from regretopt.model.units import currency_in_heading, currency_of


@pytest.fixture
def table(tmp_path):
    def table(heading, cells):
        with (tmp_path / "t.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(
                [
                    ("name", heading, "rating"),
                    *((f"Item {'abcde'[at]}", cell, 4.1 + at) for at, cell in enumerate(cells)),
                ]
            )
        return tmp_path / "t.csv"

    return table


def loaded(path, heading, **keys):
    return load({"catalog": {"file": str(path)}, "criteria": {heading: {"prefer": "low"}}, **keys}).instance.options


@pytest.mark.parametrize(
    ("cells", "values", "code"),
    [
        (["AED 120", "AED95"], [120, 95], "AED"),
        (["PEN 120", "S/ 95.50", "S/. 80"], [120, 95.5, 80], "PEN"),
        (["RM 120", "RM1,299.00"], [120, 1299], "MYR"),
        (["Rp 120.000", "Rp95.000", "Rp. 80.000"], [120_000, 95_000, 80_000], "IDR"),
        (["120.000₫", "95.000 đ"], [120_000, 95_000], "VND"),
        (["KD 12.500", "KD 9.750"], [12.5, 9.75], "KWD"),
        (["US $120", "$95"], [120, 95], "USD"),
        (["From $120", "$95", "Free"], [120, 95, 0], "USD"),
        (["Rs. 1,299/-", "Rs.500", "₹1,04,999"], [1299, 500, 104_999], "INR"),
        (["1,200円", "¥980"], [1200, 980], "JPY"),
        (["1 299,00 zł", "95 PLN"], [1299, 95], "PLN"),
        (["R$ 1.299,90", "R$ 95,00"], [1299.9, 95], "BRL"),
        (["R1,299", "R 899"], [1299, 899], None),
        (["12.990 Ft", "8.990 Ft"], [12_990, 8990], "HUF"),
        (["$ 89.990", "$ 129.990"], [89_990, 129_990], "USD"),
        (["1.299 kr.", "899 kr."], [1299, 899], "kr"),
        (["1 299€99", "89€90"], [1299.99, 89.9], "EUR"),
        (["￥12,800\uff08税込\uff09", "9,800円"], [12_800, 9800], "JPY"),
        (["₹ 5.5 Lakh", "₹ 1.2 Crore", "₹ 85 Lakh"], [5.5, 120, 85], "INR"),
        (["$120 each", "$95"], [120, 95], "USD"),
        (["1.299,90 TL", "95,00 TL"], [1299.9, 95], "TRY"),
        (["ab 12,99 €", "9,50 €*"], [12.99, 9.5], "EUR"),
        (["£120 incl. VAT", "£95 incl. VAT"], [120, 95], "GBP"),
        (["$1,200 - $1,500", "$95"], [1350, 95], "USD"),
        (["$12 per user per month", "$9/user/month"], [12, 9], "USD"),
        (["١٢٠ ر.س.\u200f", "95 SAR"], [120, 95], "SAR"),
        (["1 299:-", "95 SEK"], [1299, 95], "SEK"),
    ],
)
def test_prices_of_many_countries(table, cells, values, code):
    column = loaded(table("price", cells), "price").column("price")
    assert (column.numbers().tolist(), currency_of(column.number_unit)) == (values, code)


@pytest.mark.parametrize(
    "cells",
    [["€1.299", "€2.499"], ["AED 120", "RM 95"], ["£120 incl. VAT", "£95 excl. VAT"], ["Was $120 now $95", "$80"]],
)
def test_a_price_with_two_readings_is_refused(table, cells):
    with pytest.raises(InputError, match="column price, row"):
        loaded(table("price", cells), "price")


def test_names_and_units_are_not_money():
    assert not any(map(looks_numeric, ["RM-500", "AMD 5600X", "R16", "Top 10", "Model 3", "A4", "Pen 2"]))
    assert not any(map(currency_of, ["Ft", "KM", "KGS", "dB", "Db", "cup", "pts", "lm", "K"]))
    assert [currency_in_heading(word) for word in ("usd", "Euros", "pen", "Top")] == ["USD", "EUR", None, None]


@pytest.mark.parametrize(
    ("heading", "cells", "values", "note"),
    [
        ("x", ["4.1 out of 5 stars", "4/5"], [4.1, 4], None),
        ("x", ["4,1 von 5 Sternen", "3,9 von 5 Sternen"], [4.1, 3.9], None),
        ("x", ["★★★★☆", "★★☆☆☆"], [4, 2], None),
        ("x", ["2h 50m", "3h", "45m", "1 hr 5 min", "1h30"], [170, 180, 45, 65, 90], None),
        ("x", ["2h50m", "1h10m"], [170, 70], None),
        ("Duration", ["2:50", "10:05"], [170, 605], "as hours and minutes"),
        ("x", ['3/4"', '1 1/4"', '1½"'], [0.75, 1.25, 1.5], None),
        ("x", ["2 Jahre", "36 Monate"], [24, 36], None),
        ("x", ["2 lb 3 oz", "12 oz"], [35, 12], None),
        ("x", ["9", "up to 12", "about 8", "10+"], [9, 12, 8, 10], "rows 3, 4, 5: read as the number alone"),
        ("x", ["21-28", "3 to 5", "1,5"], [24.5, 4, 1.5], "the middle of the range ('21-28' is 24.5)"),
        ("x", ["3–5 business days", "2 business days"], [4, 2], "row 2: read as the middle"),
        ("x", ["1-2 weeks", "3 days", "4 days"], [10.5, 3, 4], "row 2: read as the middle"),
        ("price", ["1.459", "1.519"], [1.459, 1.519], "a guess at the decimal mark"),
        ("Harga (Rp)", ["120.000", "95.000"], [120_000, 95_000], "'120.000' is 120000"),
        ("RAM", ["2048MB", "2GB", "512 MB", "4GB", "8GB"], [2, 2, 0.5, 4, 8], None),
        ("disk", ["500GB", "1TB"], [500, 1000], None),
    ],
)
def test_a_criterion_reads_phrases_and_says_how(table, heading, cells, values, note):
    catalog = loaded(table(heading, cells), heading)
    assert catalog.column(heading).numbers().tolist() == values
    assert note in catalog.notes[0] if note else not catalog.notes


@pytest.mark.parametrize("cell", ["2024-05", "5-3", "2024-01-05", "1.250-1.500", "3 doors and a ramp"])
def test_other_text_is_no_number(table, cell):
    with pytest.raises(InputError, match="is not a number"):
        loaded(table("x", [cell, "4"]), "x")


def test_ranges_stay_text_unless_they_are_measured(table):
    assert read_table(table("age", ["18-24", "25-34"]))["age"].quantities.fault


def test_bare_numbers_take_the_only_unit_in_a_draft(table):
    column = read_table(table("weight", ["1.4 kg", "1.2"]))["weight"].as_measure()
    assert (column.numbers().tolist(), column.unit) == ([1.4, 1.2], "kg")
    assert "row 3: read as kg" in column.reading_notes[0]
    assert read_table(table("weight", ["1.4 kg", "900 g", "2"]))["weight"].as_measure().quantities.fault


def test_unlimited_is_the_highest_level(table):
    column = read_table(table("storage", ["1 TB", "Unlimited", "50 GB"]))["storage"]
    assert column.order_to_unlimited() == ["50 GB", "1 TB", "Unlimited"]


def test_ticks_are_yes(table):
    catalog = loaded(table("audit", ["✗", "✓", "✔️"]), "rating", rules=["audit"])
    assert catalog.live.tolist() == [False, True, True]


@pytest.mark.parametrize("rule", ["RAM == 2GB", "RAM == 2048MB"])
def test_rules_on_memory_are_binary_too(table, rule):
    catalog = loaded(table("RAM", ["2048MB", "2GB", "4GB"]), "RAM", rules=[rule])
    assert catalog.live.tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",Trade,Trade,Specs,Specs\nname,price,warranty,weight,life", "name,price,warranty,weight,life"),
        ("name,Trade,,Specs,\n,price,warranty,weight,life", "name,price,warranty,weight,life"),
        ("name,price,Battery,,size\n,,life,charge time,", "name,price,Battery life,Battery charge time,size"),
        (",City,,Road,\nname,range,noise,range,noise", "name,City range,City noise,Road range,Road noise"),
    ],
)
def test_two_header_rows_are_joined(saved, header, names):
    table = read_table(saved(f"{header}\nArlo,120,2,1.4,9\nBexa,95,1,1.9,7\nCorin,180,3,1.2,12\n"))
    assert (",".join(table.columns), table["name"].lines.tolist()) == (names, [3, 4, 5])
    assert "rows 1 and 2 are read as one header" in table.notes[0]


@pytest.mark.parametrize("text", ["name,price\nCrème Arlo,12\nBexa,19\n", "name,price (£)\nArlo,12\nBexa,19\n"])
def test_a_guessed_encoding_is_stated(tmp_path, text):
    (path := tmp_path / "t.csv").write_text(text, "cp1252")
    assert "is a guess" in read_table(path).notes[0]
    stated = read_table(path, layout=Layout(encoding="cp1252"))
    assert not stated.notes
    assert text.startswith(f"{','.join(stated.columns)}\n{stated['name'].text(0)}")


def test_an_exports_flags_may_have_a_decimal_point(saved):
    path = saved("Name,Published,In stock?,Regular price\nA,1.0,1.0,5\nB,1.0,0.0,4\nC,-1.0,1.0,3\n")
    table = read_export(read_table(path), EXPORTS["woocommerce"])
    flags = [(table["Published"].text(row), table["In stock"].text(row)) for row in range(3)]
    assert flags == [("yes", "yes"), ("yes", "no"), ("no", "yes")]
