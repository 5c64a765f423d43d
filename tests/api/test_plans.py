"""Plans as people read them: in the terminal, in a notebook and in a picture."""

import runpy
from pathlib import Path

import lxml.html
import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx

import regretopt
from regretopt.cli import output
from regretopt.explain.plans import summarise_plans
from regretopt.model.names import families

EXAMPLES = Path(__file__).parents[2] / "examples"
HOSTILE = "<b>$x^$[red]"


@pytest.fixture(scope="module")
def problem():
    m = pyo.ConcreteModel()
    m.open, m.ship = pyo.Var(range(20), domain=pyo.Binary), pyo.Var(range(20), range(5), bounds=(0, 1))
    m.spare = pyo.Var(bounds=(0, 9))
    m.link = pyo.Constraint(range(20), range(5), rule=lambda m, s, t: m.ship[s, t] <= m.open[s])
    m.cost = pyo.Objective(expr=10 * sum(m.open.values()) + m.spare)
    m.served = pyo.Objective(expr=sum(m.ship.values()), sense=pyo.maximize)
    labels = {"open": "Depots", "open[3]": "Leeds", "served": HOSTILE}
    return regretopt.load(m, model={"labels": labels, "groups": {"Network": ["open", "ship"]}}, name=HOSTILE)


def plan(problem, depots, spare=0.0):
    model = problem.instance.options
    used = {f"open[{s}]" for s in depots} | {f"ship[{s},{t}]" for s in depots for t in range(5)}
    return model.option(np.array([spare if v.name == "spare" else v.name in used for v in model.variables], float))


def decisions(*arguments, **keywords):
    return [(d.group, d.label, *d.texts, d.note) for d in summarise_plans(*arguments, **keywords).decisions]


def test_stems():
    names = ["x[1,2]", "y(3_4)", "b[1].z[a]", "co2", "co3", *(f"v_{at}_1" for at in range(4)), "w", "w[1]"]
    assert {stem: list(members.values()) for stem, members in families(names).items()} == {
        "x": ["1,2"],
        "y": ["3_4"],
        "b.z": ["1,a"],
        "v": ["0_1", "1_1", "2_1", "3_1"],
    }


def test_objectives_stand_between_worst_and_best(problem):
    cost, served = summarise_plans(problem, [plan(problem, [3, 7, 12]), plan(problem, [3, 9])]).objectives
    assert (cost.texts, cost.worst, cost.best, cost.leaders) == (("30", "20"), "200", "0", (1,))
    assert cost.shares == approx([0.85, 0.9]) and served.shares == approx([0.15, 0.1])


def test_decisions_are_grouped_by_stem(problem):
    assert decisions(problem, [plan(problem, [3, 7, 12]), plan(problem, [3, 9], 1e-9)]) == [
        ("Network", "Depots", "Leeds, 7, 12", "Leeds, 9", ""),
        ("Network", "ship", "15 in use", "10 in use", "15 of 100 differ"),
    ]
    assert decisions(problem, [plan(problem, range(15), 2.5), plan(problem, range(14))])[:2] == [
        (None, "spare", "2.5", "0", ""),
        ("Network", "Depots", "14 shared + 14", "14 shared", ""),
    ]
    assert decisions(problem, [plan(problem, [])] * 2, also=["spare"]) == [(None, "spare", "0", "0", "")]
    assert decisions(problem, [plan(problem, [1])], whole=True) == [
        ("Network", "Depots", "1", ""),
        ("Network", "ship", "5 of 100 in use", ""),
    ]


def test_text_stays_text_in_the_terminal_the_notebook_and_the_plot(problem, capsys, tmp_path):
    interview = regretopt.Interview(problem, shape="straight")
    question = interview.ask()
    output.print_options(problem, question.options, numbered=True)
    printed = capsys.readouterr().out
    assert HOSTILE in printed and "█" in printed and len(printed.splitlines()) < 12
    interview.tell(question, 0)
    for shown in (question, interview.recommend()):
        page = lxml.html.fromstring(shown._repr_html_())
        assert HOSTILE in page.text_content() and not page.findall(".//b")
        assert len(page.findall(".//meter")) == 2 * len(shown.options)
    axes = interview.plot(tmp_path / "seen.png").axes[0]
    assert (tmp_path / "seen.png").read_bytes().startswith(b"\x89PNG")
    best, marked = interview.recommend().option.attributes, axes.lines[-1]
    assert marked.get_marker() == "o" and marked.get_ydata() == approx([1 - best["cost"] / 200, best["served"] / 100])
    assert len(axes.lines) == 2 + len({*question.options, interview.recommend().option})
    with pytest.raises(regretopt.InputError, match="plot format"):
        interview.plot(tmp_path / "seen.txt")


def test_the_notebook_writes_a_feasible_plan_back(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    notebook = runpy.run_path(str(EXAMPLES / "power_plan.py"))
    model, plan = notebook["model"], notebook["best"].option.attributes
    assert all(rule.slack() >= -1e-6 for rule in model.rules.values())
    assert [pyo.value(model.cost), pyo.value(model.co2)] == approx([plan["cost"], plan["co2"]])
    assert notebook["picture"].exists()
