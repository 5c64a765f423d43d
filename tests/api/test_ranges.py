"""The ranges and units that weights refer to."""

import pandas as pd
import pyomo.environ as pyo
from typer.testing import CliRunner

import regretopt
from regretopt.cli import app

ROWS = [("cheap", 100, 4), ("middle", 160, 7), ("dear", 200, 10)]
DOMINATED = ("dud", 1000, 4)


def frame(rows):
    return pd.DataFrame(rows, columns=["name", "price", "quality"])


def test_a_result_names_its_ranges_and_a_note_says_what_stretches_them():
    criteria, weights = {"price": {"prefer": "low"}, "quality": {}}, {"known": ["price == 0.6"]}
    plain, stretched = (
        regretopt.load(frame(rows), criteria=criteria, weights=weights) for rows in (ROWS, [*ROWS, DOMINATED])
    )
    assert regretopt.solve(plain).ranges == {"price": (100, 200), "quality": (4, 10)}
    assert regretopt.Interview(stretched).recommend().ranges["price"] == (100, 1000)
    assert plain.notes == [] and "price from 100 to 1000" in stretched.notes[0]


def test_a_draft_with_weights_pins_its_ranges(tmp_path):
    table, draft = tmp_path / "shop.csv", tmp_path / "shop.toml"
    frame(ROWS).rename(columns={"quality": "rating"}).to_csv(table, index=False)
    assert CliRunner().invoke(app, ["init", str(table), "--output", str(draft)]).exit_code == 0
    before = regretopt.solve(regretopt.load(draft))
    table.write_text(table.read_text() + "dud,1000,4\n")
    after = regretopt.solve(regretopt.load(draft))
    assert (after.ranges, after.options, after.value) == (before.ranges, before.options, before.value)
    assert after.ranges["price"] == (100, 200)


def test_a_pyomo_model_keeps_the_units_of_its_objectives():
    u, m = pyo.units, pyo.ConcreteModel()
    m.x = pyo.Var(bounds=(0, 5), units=u.kg)
    m.y = pyo.Var(bounds=(0, 5), units=u.s)
    m.need = pyo.Constraint(expr=m.x / u.kg + m.y / u.s >= 4)
    m.mass = pyo.Objective(expr=2 * m.x)
    m.energy = pyo.Objective(expr=3 * u.kJ / u.s * m.y)
    m.mixed = pyo.Objective(expr=m.x + m.y)
    m.plain = pyo.Objective(expr=m.x / u.kg)
    m.constant = pyo.Objective(expr=7)
    assert [c.unit for c in regretopt.check(regretopt.load(m)).criteria] == ["kg", "kJ", None, None, None]
    stated = regretopt.load(m, criteria={"mass": {"unit": "kilos"}, "energy": {}})
    assert [c.unit for c in regretopt.check(stated).criteria] == ["kilos", "kJ"]
