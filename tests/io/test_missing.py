"""Missing values, error cells and patterns."""

import pytest
from sheets import FAULTS, admitted, column, load, options, values

import regretopt
from regretopt import InputError

GAPS = "kind,x\na,10\na,\na,30\nb,900\n"


@pytest.mark.parametrize(("missing", "features"), [("drop", [1, 0]), ("worst", [1, 0, 0]), (15, [1, 0.75, 0])])
def test_missing_values(missing, features):
    problem = load(GAPS, {"x": {"prefer": "low", "missing": missing}}, rules=["kind == 'a'"])
    assert problem.space.matrix[:, 0].tolist() == pytest.approx(features)
    assert values(problem)[1] == {"drop": 30, "worst": None, 15: 15}[missing]
    assert [option.id for option in options(problem)][-1] == "3"


def test_a_missing_price_does_not_pass_a_budget():
    assert load(GAPS, {"x": {"prefer": "low", "missing": "worst"}}, rules=["x <= 100"]).space.count() == 2


def test_a_gap_in_a_row_that_is_ruled_out_needs_no_meaning():
    assert load("kind,x\na,1\nb,\na,2\n", {"x": {}}, rules=["kind == 'a'", "x >= 0"]).space.count() == 2


def test_patterns():
    text = column(["8\u2009GB RAM, 64 GB inbuilt", "512 MB RAM", "No memory", "4 GB RAM"])
    derived = {"ram": {"from": "x", "pattern": r"(\d+ [GM]B) RAM", "missing": "drop"}}
    problem = load(text, {"ram": {}}, columns=derived)
    assert values(problem, "ram") == [8, 0.5, 4]
    assert "row 4" in problem.notes[0]
    with pytest.raises(InputError, match="matches no cell"):
        load(text, {"ram": {}}, columns={"ram": {"from": "x", "pattern": r"(\d+) mAh"}})


def test_an_unknown_allergen_is_refused():
    with pytest.raises(InputError, match="column allergen, rows 4, 5: the value is missing"):
        regretopt.load(FAULTS / "allergen.toml")


HOLES = "n,kind,twin,x,fresh\n1,nuts,nuts,10,yes\n2,milk,soy,20,no\n3,,,,\n4,n/a,n/a,?,-\n"
RULES = {
    "kind != 'nuts'": [2],
    "not kind == 'nuts'": [2],
    "kind not in ['nuts']": [2],
    "not kind contains 'nut'": [2],
    "kind contains 'n'": [1],
    "kind == twin": [1],
    "kind != twin": [2],
    "kind == 'nuts' -> n < 0": [2],
    "not fresh": [2],
    "fresh == false": [2],
    "x != 10": [2],
    "not x > 10": [1],
    "x not in [10]": [2],
    "(x > 10) + (kind == 'milk') == 0": [1],
    "not abs(x - 10) > 1": [1],
    "max(x, n) <= 10": [1],
    "min(x, n) <= 3": [1, 2, 3],
    "x > 10 or n == 3": [2, 3],
    "not (x > 10 and n < 4)": [1, 4],
    "(x > 10) + (n > 3) >= 1": [2, 4],
}


@pytest.mark.parametrize("rule", RULES)
def test_a_gap_never_satisfies_a_rule_by_accident(rule):
    assert admitted(load(HOLES, {"n": {}}), rule) == RULES[rule]
    with pytest.raises(InputError, match="rows 4, 5: the value is missing"):
        load(HOLES, {"n": {}}, rules=[rule])


@pytest.mark.parametrize(
    "criteria", [{"kind": {"prefer": "any"}}, {"safe": {"value": "kind != 'nuts'"}}, {"most": {"value": "max(x, 0)"}}]
)
def test_a_criterion_refuses_a_gap(criteria):
    with pytest.raises(InputError, match="the value is missing"):
        load(HOLES, criteria)


@pytest.mark.parametrize("rule", ["x >= 20", "x != 10", "x <= 99", "kind != 'milk'"])
def test_a_stand_in_satisfies_no_rule(rule):
    criteria = {"x": {"prefer": "low", "missing": "worst"}, "kind": {"order": ["nuts", "milk"], "missing": "worst"}}
    assert max(values(load(HOLES, criteria, rules=[rule]), "n")) <= 2
    assert max(admitted(load(HOLES, criteria), rule)) <= 2


@pytest.mark.parametrize("stray", ["on request", "#REF!", "1 ton", "1.2.3 kg", "7"])
def test_a_requirement_goes_on_without_an_unreadable_row(stray):
    problem = load(f"n,x\n1,1 kg\n2,3 kg\n3,{stray}\n", {"n": {}})
    assert admitted(problem, "not x > 2 kg") == admitted(problem, "x != 3", units={"x": "kg"}) == [1]


def test_a_column_names_its_own_words_for_missing():
    columns = {"x": {"missing_words": ["TBD", -1], "missing": "drop"}}
    assert values(load(column([5, "tbd", -1, "", 7]), {"x": {}}, columns=columns)) == [5, 7]
    assert values(load(column([5, "-1.0", 7]), {"x": {}}, columns=columns)) == [5, 7]
    regions = load(column(["EU", "NA", "-", "tbd"]), {"x": {"prefer": "any"}}, columns=columns, rules=["x != 'EU'"])
    assert values(regions) == ["NA", "-"]
    with pytest.raises(InputError, match="'NA' is not a number"):
        load(column([5, "NA"]), {"x": {}}, columns=columns)


@pytest.mark.parametrize("error", ["#DIV/0!", "#REF!", "#NAME?", "#WERT!"])
@pytest.mark.parametrize(
    "sections",
    [
        {"criteria": {"x": {"missing": "drop"}}},
        {"criteria": {"x": {"prefer": "any"}}},
        {"criteria": {"n": {}}, "rules": ["x != '5'"]},
        {"criteria": {"y": {"missing": "drop"}}, "columns": {"y": {"from": "x", "pattern": r"\d+"}}},
    ],
)
def test_an_error_cell_is_named(error, sections):
    with pytest.raises(InputError, match=r"row 3: #.* is a spreadsheet error"):
        load(f"n,x\n1,5\n2,{error}\n3,7\n", **sections)


def test_an_error_can_be_declared_missing():
    columns = {"y": {"from": "x", "pattern": r"\d+", "missing_words": ["#DIV/0!"], "missing": "drop"}}
    assert values(load(column([5, "#DIV/0!"]), {"y": {}}, columns=columns), "y") == [5]


def test_a_pattern_makes_no_level_of_a_gap():
    columns = {"x": {"pattern": r"\w+", "missing": "drop"}}
    assert values(load(column(["oak veneer", "n/a"]), {"x": {"prefer": "any"}}, columns=columns)) == ["oak"]


@pytest.mark.parametrize("rule", ["name == '?'", "name", "name > 1"])
def test_the_error_of_a_requirement_quotes_no_excluded_row(rule):
    with pytest.raises(InputError) as refusal:
        admitted(load("name,n\nsecret,1\nopen,2\n", {"n": {}}, rules=["n > 1"]), rule)
    assert "secret" not in str(refusal.value)


def test_a_backtracking_pattern_is_answered():
    assert values(regretopt.load(FAULTS / "pattern.toml"), "ram") == [8, 16]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [(r"^(a|aa)+\1$", "takes too long, at .* row 3"), ("((a{999}){999}){999}", "repeats"), ("(a", "not valid")],
)
def test_a_pattern_that_would_hang_is_refused(pattern, message):
    with pytest.raises(InputError, match=message):
        load(column(["aa", "a" * 80 + "!"]), {"x": {"prefer": "any"}}, columns={"x": {"pattern": pattern}})


def test_patterns_look_around_and_can_mind_the_case():
    columns = {"x": {"pattern": r"(?<=ram )\d+(?= (?-i:GB))"}}
    assert values(load(column(["RAM 4 Gb, RAM 8 GB"]), {"x": {}}, columns=columns)) == [8]
