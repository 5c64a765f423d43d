"""A number in a cell or a rule means what a shop means by it."""

import pytest
from sheets import FAULTS, admitted, column, load, values

import regretopt
from regretopt import InputError
from regretopt.model.rules.binding import value_rule
from regretopt.model.units import DIMENSIONS, conversion, relatives


@pytest.mark.parametrize(
    ("cells", "separator", "numbers"),
    [
        (["512GB", "1TB", "256 gb", "128GB"], ",", [512, 1000, 256, 128]),
        (["1.5 kg", "900g", "2kg", "0"], ",", [1.5, 0.9, 2, 0]),
        (["₹37,999", "₹1,04,999", "₹999"], ",", [37999, 104999, 999]),
        (["1,299", "950"], ",", [1299, 950]),
        (["1.234", "2.345"], ",", [1.234, 2.345]),
        (["1,234", "0,5"], ";", [1.234, 0.5]),
        (["1.234", "1.234.567"], ";", [1234, 1234567]),
        (["1.299 €", "950 €"], ";", [1299, 950]),
        (["(12)", "−3", "4-", "+5", "1e3", ".5"], ",", [-12, -3, -4, 5, 1000, 0.5]),
        (["($1,200)", "$300"], ",", [-1200, 300]),
        (["2 mV", "500 µV", "1 V"], ",", [2000, 500, 1_000_000]),
        (["500 MA", "2 A", "1 A"], ",", [0.5, 2, 1]),
        (["800 mHz", "2 GHz", "1 GHz"], ",", [0.8, 2, 1]),
        (["500 mJ/kg", "2 J/kg", "1 J/kg"], ",", [0.5, 2, 1]),
        (["1.2k", "0.9k"], ",", [1200, 900]),
        (["1.2M", "900k"], ",", [1_200_000, 900_000]),
        (["$1.2m", "$900k"], ",", [1_200_000, 900_000]),
        (["$10/mo", "$12/mo"], ",", [10, 12]),
        (["2.4 GHz", "3 GHz", "900 Mhz"], ",", [2.4, 3, 0.9]),
        (["5 m", "2 m"], ",", [5, 2]),
        (["45%", "7.5 %"], ",", [45, 7.5]),
        (["4600\u2009mAh", "5000 mah"], ",", [4600, 5000]),
    ],
)
def test_numbers(cells, separator, numbers):
    assert values(load(column(cells, separator), {"x": {}})) == numbers


@pytest.mark.parametrize(
    ("cells", "separator", "message"),
    [
        (["1.234", "2.345"], ";", "row 2: '1.234' could be 1234 or 1.234; .* decimal ="),
        (["1.299", "950"], ",", "could be"),
        (["1,250", "2"], ",", "could be"),
        (["1.5", "2,5"], ",", "row 3: '2,5' and '1.5' disagree"),
        (["512GB", "1"], ",", "row 3: this number has no unit"),
        (["45%", "0.3"], ",", "no unit"),
        (["100 MB/s", "800 Mb/s"], ",", "cannot be converted"),
        (["$10/mo", "$90/yr"], ",", "cannot be converted"),
        (["1,250 kg", "900 g"], ",", "could be"),
        (["5 kg", "3 m"], ",", "cannot be converted"),
        (["$5", "€7"], ",", "cannot be converted"),
        (["(141)", "0", "(23)"], ",", r"row 2: '\(141\)' could be negative"),
        (["500 mv", "2 V", "1 V"], ",", "mv cannot be converted to V"),
        (["500 mHz", "2 Hz"], ",", "milli or mega"),
        (["1.2 MA", "400 kA", "9 A", "8 A"], ",", "row 2: .* milli or mega"),
        (["2 Mg", "900 kg"], ",", "milli or mega"),
        (["5 mW/m2", "2 MW/m2"], ",", "cannot be converted"),
        (["10-20-30", "5"], ",", "not a number"),
        (["128GB SSD", "256GB SSD"], ",", "not a number"),
        (["2024-01-05", "2024-02-01"], ",", "not a number"),
        (["1_000", "5"], ",", "not a number"),
        (["inf", "5"], ",", "not a number"),
        (["1", "", "n/a", "2"], ",", "rows 3, 4: the value is missing"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cell(cells, separator, message):
    with pytest.raises(InputError, match=message):
        load(column(cells, separator), {"x": {}})


def test_settings_settle_it():
    assert values(load(column(["1.299", "950"]), {"x": {}}, {"decimal": ","})) == [1299, 950]
    assert values(load(column(["1TB", "512"]), {"x": {}}, columns={"x": {"unit": "GB"}})) == [1000, 512]
    assert values(load("x;y\n1.234;0,5\n2.345;1\n", {"x": {}})) == [1234, 2345]


def test_a_stated_unit_is_never_just_a_label_on_another():
    assert values(load(column(["900 g", "1500 g"]), {"x": {"unit": "kg"}})) == [0.9, 1.5]


def test_a_bottle_in_capitals_is_no_reservoir():
    assert values(regretopt.load(FAULTS / "ml.toml"), "volume") == [500, 750, 1000, 330]


@pytest.mark.parametrize(
    ("cell", "unit", "number"),
    [
        ("200 gr", "g", 200),
        ("200 GMS.", "g", 200),
        ("2 Kgs", "g", 2000),
        ("500 MG", "g", 0.5),
        ("1 lb", "g", 453.59237),
        ("2 tonnes", "kg", 2000),
        ("5850 sq ft", "sqft", 5850),
        ("100 sq. ft.", "m²", 9.290304),
        ("1 acre", "square feet", 43560),
        ("100 Mb/s", "Gb/s", 0.1),
        ("100 mbps", "Gbit/s", 0.1),
        ("1 GB/s", "Mbps", 8000),
        ("12 mp", "MP", 12),
        ("512 Mb", "GB", 0.512),
        ("1 GiB", "MiB", 1024),
        ("120 MM", "cm", 12),
        ("2 M", "cm", 200),
        ("10”", "cm", 25.4),
        ("1998 cc", "L", 1.998),
        ("1 US gal", "Litres", 3.785411784),
        ("1 gallon", "qt", 4),
        ("5 AH", "MAH", 5000),
        ("500 mW", "W", 0.5),
        ("2 MW", "kW", 2000),
        ("100 PS", "KW", 73.549875),
        ("2 Years", "months", 24),
        ("90 mins", "Hrs", 1.5),
        ("100 miles per hour", "kmph", 160.9344),
        ("2 bar", "kPa", 200),
        ("300 nm", "Nm", 300),
        ("1 lb-ft", "N·m", 1.3558179483314),
        ("20 kWh/km", "Wh/km", 20_000),
        ("1 Seat", "seats", 1),
        ("$12 per month", "$ /mo", 12),
    ],
)
def test_spellings_of_trade(cell, unit, number):
    assert values(load(column([cell]), {"x": {}}, columns={"x": {"unit": unit}})) == [pytest.approx(number, rel=1e-12)]


@pytest.mark.parametrize(
    ("odd", "unit", "message"),
    [
        ("1 ton", "kg", "ambiguous"),
        ("2 Tons", "kg", "ambiguous"),
        ("12 oz", "ml", "ambiguous"),
        ("12 fl. oz.", "ml", "ambiguous"),
        ("1 gal", "L", "ambiguous"),
        ("90 cal", "kcal", "ambiguous"),
        ("90 mb/s", "Gbps", "ambiguous"),
        ("3000 rpm", "Hz", "cannot be converted"),
        ("70 °F", "°C", "cannot be converted"),
        ("2 mw", "kW", "cannot be converted"),
        ("2 parsec", "km", "cannot be converted"),
    ],
)
def test_a_doubtful_conversion_is_refused(odd, unit, message):
    with pytest.raises(InputError, match=f"row 4: .*{message}"):
        load(column([f"1 {unit}", f"2 {unit}", odd]), {"x": {}})


def test_an_ambiguous_unit_is_read_until_it_must_be_converted():
    assert values(load(column(["1 ton", "2 Tons"]), {"x": {}})) == [1, 2]
    with pytest.raises(InputError, match="ambiguous"):
        load(column(["1 ton", "2 ton"]), {"x": {"unit": "kg"}})


def test_every_symbol_means_its_own_entry():
    for units in DIMENSIONS.values():
        first, first_size, _ = units[0]
        for symbol, size, _ in units:
            assert conversion(symbol, first) == pytest.approx(float(size) / float(first_size)), symbol
            assert symbol in relatives(first), symbol
    assert relatives("EUR") == []


@pytest.mark.parametrize("cells", [["1TB", "512GB"], ["512GB", "1TB"]])
def test_row_order_does_not_choose_the_unit(cells):
    assert load(column(cells), {"x": {}}).instance.options.unit_of("x") == "GB"


DISKS = (
    "x,hdd,mass,price,size,n\n"
    "512GB,1TB,900 g,€400,13 in,1\n1TB,2TB,1500 g,€500,15.6 in,2\n2TB,1TB,1501 g,€1200,17 in,3\n"
)


@pytest.mark.parametrize(
    ("rule", "rows"),
    [
        ("x <= 512GB", [1]),
        ("0.6 tb < x <= 1000 gigabytes", [2]),
        ("x in [512 GB, 2TB]", [1, 3]),
        ("x > 0", [1, 2, 3]),
        ("x > hdd", [3]),
        ("x + hdd >= 3TB", [2, 3]),
        ("abs(x - 1TB) <= 488GB", [1, 2]),
        ("mass <= 1.5 kg and mass > 900", [2]),
        ("2 * mass <= 3kg", [1, 2]),
        ("price <= 500 EUR", [1, 2]),
        ("price > €1.1k or price < 0.45k", [1, 3]),
        ("price + 200 EUR * (n > 1) <= 600 €", [1]),
        ('size >= 15.6" and size < 17 in', [2]),
        ("17 in [size]", [3]),
        ("n>1and n<3", [2]),
        ("n < 2e0", [1]),
        (value_rule("size", "<", 1.2, "ft."), [1]),
    ],
)
def test_numbers_in_rules_carry_units(rule, rows):
    assert admitted(load(DISKS, {"x": {}}), rule) == rows
    assert load(DISKS, {"x": {}}, rules=[rule]).space.count() == len(rows)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("x <= 512", r"with its unit.*\[columns\]"),
        ("x / 2 in [256]", "different units"),
        ("max(x, 1) >= 1TB", "different units"),
        ("x >= n", "different units"),
        ("x <= 2 kg", "kg cannot be converted to TB"),
        ("price <= $500", "cannot be converted"),
        ("mass <= 1 ton", "ambiguous"),
        ("n <= 2 kg", "n has no unit"),
    ],
)
def test_a_number_whose_unit_is_wrong_or_open_is_refused(rule, message):
    with pytest.raises(InputError, match=message):
        load(DISKS, {"x": {}}, rules=[rule])


def test_columns_in_different_units_are_never_added_as_they_stand():
    with pytest.raises(InputError, match="in GB and in TB"):
        load(DISKS, {"x": {"unit": "GB"}}, rules=["x + hdd >= 2000"])
    assert load(DISKS, {"x": {"unit": "GB"}, "all": {"value": "x + hdd"}}).scale.axes[1].low == 1512


@pytest.mark.parametrize(
    ("keys", "weights"),
    [
        ({"range": [0, 2000]}, {}),
        ({"breaks": [600]}, {}),
        ({"missing": 256}, {}),
        ({"value": "x"}, {}),
        ({"weight": [0, 1]}, {"scale": "absolute"}),
    ],
)
def test_a_setting_over_mixed_units_needs_the_unit(keys, weights):
    with pytest.raises(InputError, match="different units"):
        load(DISKS, {"x": keys}, weights=weights)
    assert load(DISKS, {"x": keys | {"unit": "GB"}}, weights=weights).scale.axes[0].high == 2000
    assert load(DISKS, {"x": keys}, weights=weights, columns={"x": {"unit": "GB"}}).scale.axes[0].high == 2000


@pytest.mark.parametrize("cells", [["500 g", "2 kg"], ["500 g", "2000 g"]])
def test_a_value_is_in_its_stated_unit_whichever_rows_exist(cells):
    axis = load(column(cells), {"v": {"value": "max(x, 600 g)", "unit": "kg"}}).scale.axes[0]
    assert (axis.low, axis.high) == pytest.approx((0.6, 2))


def test_a_missing_value_of_zero_settles_no_unit():
    with pytest.raises(InputError, match="different units"):
        load(column(["1TB", "512GB", ""]), {"x": {"missing": 0}}, rules=["x <= 512"])


def test_a_logged_rule_keeps_the_unit_that_it_was_meant_in():
    problem = load(DISKS, {"x": {}})
    assert admitted(problem, "x <= 512", units={"x": "GB"}) == [1]
    assert admitted(problem, "mass == 1.5", units={"mass": "kg"}) == [2]
    with pytest.raises(InputError, match="cannot be converted"):
        admitted(problem, "x <= 512", units={"x": "kg"})


def test_millions_keep_their_meaning_when_thousands_come_and_go():
    assert admitted(load(column(["1.2M", "2M", "900k"]), {"x": {}}), "x <= 1.5", units={"x": "M"}) == [1, 3]
    assert admitted(load(column(["1.2M", "2M"]), {"x": {}}), "x <= 1500000", units={"x": ""}) == [1]


def test_a_criterion_gives_plain_numbers_their_unit():
    rules, criteria = ["x <= 1500 g"], {"x": {"unit": "kg"}}
    assert values(load(column([1, 1.5, 2]), criteria, rules=rules)) == [1, 1.5]
    assert values(regretopt.load({"attributes": {"x": [1, 1.5, 2]}, "criteria": criteria, "rules": rules})) == [1, 1.5]


@pytest.mark.parametrize(
    ("file", "name", "unit", "numbers"),
    [
        ("millijoules", "pulse energy", "J", [0.5, 2, 0.8, 1.5, 3]),
        ("megavolts", "voltage", "kV", [1000, 400, 1200, 220, 750]),
    ],
)
def test_milli_is_not_mega(file, name, unit, numbers):
    text = (FAULTS / f"{file}.csv").read_text()
    assert values(load(text, {name: {}}), name) == numbers
    assert values(load(text, {name: {"unit": unit}}), name) == numbers


@pytest.mark.parametrize(
    ("file", "name", "numbers"),
    [
        ("bracketed_reviews", "reviews", [14.1, 2.3, 8.7, 1.2, 21.5]),
        ("bracketed_counts", "rating count", [141, 23, 870, 12, 215]),
    ],
)
def test_a_column_that_is_all_in_brackets_is_refused_with_a_way_to_read_it(file, name, numbers):
    text = (FAULTS / f"{file}.csv").read_text()
    with pytest.raises(InputError, match=r"row 2: .* could be negative.* pattern = '\[\^\(\)\]\+'"):
        load(text, {name: {}})
    assert values(load(text, {name: {}}, columns={name: {"pattern": "[^()]+"}}), name) == numbers
