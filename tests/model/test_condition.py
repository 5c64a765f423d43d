import pytest

from regretopt.model.rules.condition import Condition, bound_key, conditions_in


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("price <= 500", Condition("price", "<=", 500)),
        ("(500 > price)", Condition("price", "<", 500)),
        ("price<=$1.5", Condition("price", "<=", 1.5, "$")),
        ("`low temp` >= -4 °C", Condition("low temp", ">=", -4, "°C")),
        ("size == 2 * (7 - 1) / 3 + 1", Condition("size", "==", 5)),
        ("brand != 'O''Neill and co'", Condition("brand", "!=", "O'Neill and co")),
        ("wifi", Condition("wifi", "==", True)),
        ("not wifi", Condition("wifi", "==", False)),
        ("wifi != true", Condition("wifi", "==", False)),
    ],
)
def test_a_condition_is_read_and_written_back(rule, expected):
    found = Condition.parse(rule)
    assert found == expected == Condition.parse(found.rule)
    assert type(found.value) is type(expected.value)


@pytest.mark.parametrize(
    "text", ["a <= b", "a + b <= 3", "1 <= a <= 3", "a or b", "a <= 1 / 0", "a <= 1e999", "a < 'x'", "true", "no rule"]
)
def test_anything_else_is_no_condition(text):
    assert Condition.parse(text) is None


def test_a_conjunction_is_split():
    assert conditions_in("a and (b > 1 and (c or d))") == [Condition("a", "==", True), Condition("b", ">", 1), None]


def test_bounds_on_the_same_thing_in_the_same_direction_share_a_key():
    assert bound_key("Price < 5") == bound_key("9 >= price") != bound_key("price >= 5")
    assert bound_key("a + b <= 5") == bound_key("a+b <= 7") != bound_key("a <= 7")
    assert bound_key("a != 5") is None
