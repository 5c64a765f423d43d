import pickle
import subprocess
import sys

import pytest

import regretopt
from regretopt import InputError
from regretopt.io.models.lp import read_lp
from regretopt.model import front_ends
from regretopt.model.front_ends import FrontEnd, Source


class Knapsack:
    text = "Maximize\n value: 3 x + 2 y\nSubject To\n room: x + y <= 1\nBinary\n x y\nEnd\n"
    solution = None


class KnapsackFrontEnd(FrontEnd):
    reads = writes_to = "a knapsack"

    def accepts(self, source):
        return isinstance(source, Knapsack)

    def read(self, source):
        return Source("knapsack", {"model": {}}, options=read_lp(source.text, "knapsack"))

    def write_back(self, attributes, target):
        target.solution = attributes["x"], attributes["y"]


def test_a_registered_front_end_is_read_written_to_and_named_in_errors(monkeypatch):
    registered = [*front_ends._registered(), KnapsackFrontEnd()]
    monkeypatch.setattr(front_ends, "_registered", lambda: registered)
    problem = regretopt.load(knapsack := Knapsack(), name="picnic")
    option = regretopt.solve(problem).options[0]
    option.load_into(knapsack)
    assert (problem.name, knapsack.solution) == ("picnic", (True, False))
    with pytest.raises(InputError, match=r"cannot load a int: give a path, .* or a knapsack"):
        regretopt.load(3)
    with pytest.raises(InputError, match=r"needs a concrete Pyomo model, .* or a knapsack, not this dict"):
        option.load_into({})


def test_an_option_finds_its_front_end_in_a_process_that_loaded_nothing():
    code = (
        "import pickle, sys, pyomo.environ as pyo; model = pyo.ConcreteModel(); model.x = pyo.Var();"
        "pickle.load(sys.stdin.buffer).load_into(model); print(model.x.value)"
    )
    option = pickle.dumps(regretopt.Option("x=2", {"x": 2}))
    assert subprocess.check_output([sys.executable, "-c", code], input=option).split() == [b"2"]


def test_a_pyomo_objective_with_an_indexed_name_is_written_back():
    import pyomo.environ as pyo

    m = pyo.ConcreteModel()
    m.make = pyo.Var([2030, 2040], bounds=(0, 4))
    m.need = pyo.Constraint(expr=m.make[2030] + m.make[2040] >= 5)
    problem = regretopt.load(m, objectives={f"cost[{year}]": 2 * m.make[year] for year in m.make})
    option = regretopt.solve(problem).options[0]
    option.load_into(m)
    assert 2 * m.make[2030].value == pytest.approx(option.attributes["cost[2030]"])
    assert m.make[2030].value + m.make[2040].value == pytest.approx(5)
