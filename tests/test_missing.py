"""Missing values, error cells and patterns."""

import pytest
from sheets import column, load, options, values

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
    assert values(problem, "ram") == [8, 0.512, 4]
    assert "row 4" in problem.notes[0]
    with pytest.raises(InputError, match="matches no cell"):
        load(text, {"ram": {}}, columns={"ram": {"from": "x", "pattern": r"(\d+) mAh"}})
