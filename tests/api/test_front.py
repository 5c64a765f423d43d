"""`front` and its command, against enumeration. tests/guarantee/fronts.py has the randomised check."""

import csv
import itertools
import json

import numpy as np
import pandas
import pytest
from typer.testing import CliRunner

import regretopt
from regretopt.cli import app
from tests.fronts import covering_lp

LOW = {"f0": {"prefer": "low"}, "f1": {"prefer": "low"}}
ROWS = [(0, 10), (6, 6), (10, 0), (10, 3), (7, 7)]
"""No weighted sum reaches (6, 6), though it is efficient."""


def outcomes(front, count=2):
    return [tuple(round(option.attributes[f"f{at}"], 6) for at in range(count)) for option in front.options]


def test_a_catalog_gives_its_whole_front():
    front = regretopt.front(regretopt.load(pandas.DataFrame(ROWS, columns=[*LOW]), criteria=LOW))
    assert (outcomes(front), front.gap, front.is_convex) == (ROWS[:3], 0, False)
    assert front.to_frame().iloc[:, 1:3].to_numpy().tolist() == list(map(list, ROWS[:3]))


def test_rounding_keeps_no_dominated_option():
    table = pandas.DataFrame({"a": [0.1, 0.3, 1], "b": [0.2, 0, 1], "f1": [1, 5, 0]})
    criteria = {"sum": {"value": "a + b", "prefer": "low"}, "f1": {"prefer": "low"}}
    front = regretopt.front(regretopt.load(table, criteria=criteria))
    assert [option.attributes["f1"] for option in front.options] == [1, 0]


def test_a_level_that_someone_may_prefer_stays_on_the_front():
    table = pandas.DataFrame(ROWS, columns=[*LOW]).assign(colour=["red"] * 4 + ["blue"])
    front = regretopt.front(regretopt.load(table, criteria=LOW | {"colour": {"prefer": "any"}}))
    assert outcomes(front) == [(0, 10), (6, 6), (7, 7), (10, 0)]


def test_an_optimiser_s_gap_covers_what_weighted_sums_cannot_reach():
    def optimise(weights):
        best = min(reversed(ROWS), key=lambda row: abs(weights["f0"]) * row[0] + abs(weights["f1"]) * row[1])
        return dict(zip(LOW, best, strict=True))

    front = regretopt.front(regretopt.load(optimise=optimise, criteria=LOW, gap=0))
    assert outcomes(front) == [(0, 10), (10, 0)]
    assert front.gap == pytest.approx(0.5)  # (5, 5) may exist


@pytest.mark.parametrize("count", [2, 3])
def test_a_mip_gives_the_front_that_enumeration_does(count):
    problem, costs, rows = covering_lp(count, integer=True)
    plans = np.array(list(itertools.product(range(4), repeat=6)))
    values = np.unique(plans[(plans @ rows.T >= 1).all(axis=1)] @ costs.T, axis=0)
    front = regretopt.front(problem)
    assert outcomes(front, count) == [tuple(row) for row in values if (values <= row).all(axis=1).sum() == 1]
    assert front.gap <= 0.001 and not front.cut_short


@pytest.mark.parametrize("bad", [{"tolerance": -1}, {"tolerance": float("nan")}, {"time_limit": "soon"}])
def test_a_bad_setting_is_named(bad):
    with pytest.raises(regretopt.InputError, match=next(iter(bad))):
        regretopt.front(covering_lp(2)[0], **bad)


@pytest.mark.slow
def test_an_interview_on_an_lp_marks_its_plans_on_the_front():
    problem = covering_lp(2)[0]
    interview = regretopt.Interview(problem, shape="straight")
    question = interview.ask()
    interview.tell(question, 0)
    lines = {line.get_label(): line.get_xydata() for line in interview.plot().axes[0].lines}
    best, passed = interview.recommend().option.attributes, question.options[1].attributes
    assert lines["recommended"][0] == pytest.approx([best["f0"], best["f1"]])
    assert lines["passed over"][0] == pytest.approx([passed["f0"], passed["f1"]])
    assert lines["efficient options"] == pytest.approx(np.array(outcomes(regretopt.front(problem))), abs=1e-6)
    assert "<img" in interview._repr_html_()


def test_the_command_writes_a_table_and_a_plot(tmp_path):
    (tmp_path / "rows.csv").write_text("id,f0,f1\n" + "".join(f"=r{a}{b},{a},{b}\n" for a, b in ROWS))
    (tmp_path / "rows.toml").write_text(
        '[catalog]\nfile = "rows.csv"\n[criteria]\nf0 = {prefer = "low"}\nf1 = {prefer = "low"}\n'
    )

    def run(*more):
        return CliRunner().invoke(app, ["front", str(tmp_path / "rows.toml"), *map(str, more)])

    assert "3 efficient options" in run("--output", tmp_path / "out.csv", "--plot", tmp_path / "front.svg").stdout
    assert json.loads(run("--output", tmp_path / "out.csv", "--json").stdout)["gap"] == 0
    written = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(float(row["f0"]), float(row["f1"])) for row in written] == ROWS[:3]
    assert not any(cell.startswith("=") for row in written for cell in row.values())
    assert "The whole front" in (tmp_path / "front.svg").read_text()
    assert "already holds something else" in str(run("--output", tmp_path / "rows.csv").exception)
