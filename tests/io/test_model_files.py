"""UVL, DIMACS, FeatureIDE, XCSP, LP, MPS and Pyomo models."""

import os
import re
from pathlib import Path

import numpy as np
import pyomo.environ as pyo
import pytest
import source_checks
from pytest import approx
from texts import IDE, LP, XCSP

import regretopt
from regretopt import InfeasibleError, InputError
from regretopt.model.terms import Linear

DATA = Path(os.environ.get("REGRETOPT_DATA", "nowhere")).resolve()


def files(pattern):
    return [pytest.param(path, id=path.name) for path in sorted(DATA.glob(pattern))] or [None]


@pytest.fixture
def load(tmp_path):
    def load(name, text, **sections):
        (tmp_path / name).write_text(text)
        return regretopt.load(tmp_path / name, **sections)

    return load


@pytest.mark.slow
@pytest.mark.parametrize("path", files("models/*"))
def test_an_optimum_of_each_real_model_satisfies_its_source(data, path):
    problem, rng = regretopt.load(path), np.random.default_rng(0)
    variables = problem.instance.options.variables
    space = problem.space.raw.measured(
        [Linear({(v, at): rng.normal() for v in variables for at in range(len(v.values))})]
    )
    optima, samples = space.best(np.array([[1.0], [-1.0]])), space.sample(3, rng)
    for point in [*optima.points, *samples]:
        assert source_checks.satisfies(path, space.option(point).attributes)
        assert -optima.values[1] <= point.features[0] <= optima.values[0]
    assert not source_checks.satisfies(path, {v.name: False if v.is_boolean else -7 for v in variables})


@pytest.mark.parametrize("path", files("uvl-spec/**/*.uvl"))
def test_the_uvl_specification_files(data, path):
    invalid = path.parent.name == "faulty" or path.name == "dotinfeaturename.uvl"
    try:
        count = regretopt.check(regretopt.load(path)).count
    except InfeasibleError as error:  # several of them state arithmetic that cannot hold
        assert error.conflict and not invalid
    except InputError as error:
        assert re.search(r"line \d+", str(error))
        assert invalid != ("no finite linear form" in str(error))
    else:
        assert count and not invalid


TREE = "features\n\tR\n\t\toptional\n\t\t\tA {p 2, q 3}\n\t\t\tB {p 5, tag 'x'}\n\t\t\tC {p 0.5}\nconstraints\n\t"


@pytest.mark.parametrize("space", ["listed", "compiled"])
@pytest.mark.parametrize(
    ("constraint", "count"),
    [
        ("A => B => C", 5),
        ("A => (B => C)", 7),
        ("A | B & C", 5),
        ("!A & B | C", 5),
        ("A <=> B => C", 4),
        ("sum(p) > 5", 3),
        ("avg(p) >= 2.5", 4),
        ("A.p * B.p == 10", 2),
        ("B.p / A.p < 3", 4),
        ("A.p + A.q * 2 - 1 == 7", 4),
        ("ceil(C.p) + floor(sum(p) / 2) == 2", 2),
        ("B.tag == 'x'", 4),
        ("A /* one */ & /* two */ B // three", 2),
    ],
)
def test_uvl_constraints(load, constraint, count, space):
    assert load("m.uvl", TREE + constraint, space=space).space.count() == count


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("features\n R\n  [2..3]\n   A\n   B\n   C\n   D", 10),
        ("features\n R\n  optional\n   /* a */ A /* b */\n   /* c\n */\n   B", 4),
        (
            "features\n R\n  mandatory\n   A cardinality [1..2]\n    optional\n     B\n     C\nconstraints\n B => C",
            3 + 9,
        ),
        ("features\n R\n  optional\n   A cardinality [2]\n    optional\n     B\n   D\nconstraints\n D => B", 5 + 3),
        ("features\n R\n  optional\n   Integer N {constraint N > 0 & N <= 4}\n   B\nconstraints\n N >= 3 => B", 2 + 6),
        ("features\n R\n  optional\n   A cardinality [1..2]\nconstraints\n A", 2),
    ],
)
def test_uvl_trees(load, text, count):
    assert load("m.uvl", text).space.count() == count


def test_uvl_imports(load, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/Size.uvl").write_text("features\n Size\n  alternative\n   S {p 1}\n   L {p 4}")
    text = "imports\n parts.Size as s\nfeatures\n R\n  mandatory\n   s.Size\n  optional\n   X\nconstraints\n X => s.L"
    problem = load("m.uvl", text, criteria={"p": {}}, rules=["not X"])
    assert (problem.space.count(), regretopt.solve(problem).options[0].attributes["s.L"]) == (2, True)
    with pytest.raises(InputError, match="imports itself"):
        load("m.uvl", "imports\n m\nfeatures\n R\n  mandatory\n   m.R")


@pytest.mark.parametrize(
    ("name", "text", "count"),
    [
        ("m.xml", XCSP % ("supports", "r"), 2),
        ("m.xml", XCSP % ("conflicts", "r"), 7),
        ("m.xml", IDE % ("eq", "eq"), 3),
        ("m.xml", IDE % ("atmost1", "atmost1"), 5),
        ("m.dimacs", "c 1 Big wheel\np cnf 3 2\n1 -2\n0 2 3 0\n", 4),
        ("m.lp", LP % ("", ""), 13 + 6),
    ],
)
@pytest.mark.parametrize("space", ["listed", "compiled"])
def test_small_files_count_right(load, name, text, count, space):
    assert load(name, text, space=space).space.count() == count


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.xml", XCSP % ("supports", "global:allDifferent"), "line 4: global:allDifferent"),
        ("m.xml", XCSP % ("soft", "r"), "line 3: soft"),
        ("m.xml", IDE % ("xor", "xor"), "line 2: <xor>"),
        ("m.xml", '<!DOCTYPE a [<!ENTITY b "bb">]><featureModel>&b;</featureModel>', "entities"),
        ("m.dimacs", "p cnf 2 2\n1 2 0\n", "promises 2 clauses"),
        ("m.dimacs", "p cnf 2 1\n1 3 0\n", "line 2: '3'"),
        ("m.lp", LP % ("", "SOS\n s1: S1:: x:1 y:2\n"), "line 12: the section SOS"),
        ("m.lp", LP % (" q: [ x * y ] <= 2\n", ""), "line 5: a quadratic term"),
        ("m.lp", LP % ("", "semi-continuous\n y\n"), "semi-continuous"),
        ("m.uvl", "features\n R\n  optional\n   String S", "line 4: the String feature S"),
        ("m.uvl", TREE + "A.price > 1", "line 8: unknown attribute of A"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_name(load, name, text, message):
    with pytest.raises(InputError, match=message):
        load(name, text)


def knapsack():
    model = pyo.ConcreteModel("Knapsack")
    model.take = pyo.Var(range(3), domain=pyo.Binary)
    model.water = pyo.Var(bounds=(0, None))
    model.room = pyo.Constraint(expr=2 * model.take[0] + 3 * model.take[1] + 4 * model.take[2] + model.water <= 6)
    model.fun = pyo.Objective(expr=model.take[0] + 2 * model.take[1] + 3 * model.take[2], sense=pyo.maximize)
    return model


def test_a_pyomo_model_and_its_mps_file(tmp_path):
    # (fun, water) can be (2, 3) of at most (4, 6), and nothing is nearer to both ends.
    problem = regretopt.load(knapsack(), criteria={"fun": {}, "water": {}})
    best = regretopt.solve(problem)
    assert (best.value, best.options[0].attributes["water"]) == approx((0.5, 3), abs=1e-6)
    knapsack().write(str(tmp_path / "k.mps"), io_options={"symbolic_solver_labels": True})
    from_file = regretopt.load(tmp_path / "k.mps", criteria={"objective": {}, "water": {}})
    assert regretopt.solve(from_file).value == approx(0.5, abs=1e-6)
    curved = knapsack()
    curved.bend = pyo.Constraint(expr=curved.water**2 <= 4)
    with pytest.raises(InputError, match="bend is not linear"):
        regretopt.load(curved)


def test_the_properties_table_overrides_the_model(tmp_path):
    (tmp_path / "m.uvl").write_text(TREE + "A & B & !C")
    (tmp_path / "p.csv").write_text("Our prices\noption;p;r;remark\n a ;10,00 €;;new\nB;;7;\n")
    spec = {"model": {"file": str(tmp_path / "m.uvl"), "properties": str(tmp_path / "p.csv")}, "criteria": {"p": {}}}
    assert regretopt.solve(regretopt.load(spec)).options[0].attributes.items() >= {"p": 15, "q": 3, "r": 7}.items()
    (tmp_path / "p.csv").write_text("option,p\nA,1\nZ,2\n")
    with pytest.raises(InputError, match="row 3: unknown option 'Z'"):
        regretopt.load(spec)


@pytest.mark.slow
def test_check_points_out_free_and_useless_parts(cases):
    free, useless = regretopt.load(cases / "pc_richmond.toml").notes
    assert free.count("Silent Loop") == 4
    assert " OS," in useless
