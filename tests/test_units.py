"""A number in a cell or a rule means what a shop means by it."""

import pytest
from sheets import column, load, values

from regretopt import InputError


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
        (["10-20", "5"], ",", "not a number"),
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
