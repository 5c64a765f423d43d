"""A model is read whole, or refused."""

import csv
import gzip

import numpy as np
import pyomo.environ as pyo
import pytest
from places import ROOT
from pytest import approx

import regretopt
from regretopt import InputError
from regretopt.io.files import read_bytes
from regretopt.io.front_ends.pyomo import read_pyomo
from regretopt.io.models.registry import read_model

FAULTS = ROOT / "tests/faults/models"


def count(source):
    return regretopt.load(source).space.count()


def best(source, **sections):
    return regretopt.solve(regretopt.load(source, **sections)).options[0].attributes


@pytest.fixture
def file(tmp_path):
    def file(suffix, text):
        (path := tmp_path / f"m.{suffix}").write_text(text, encoding="utf-8")
        return path

    return file


@pytest.mark.parametrize(("name", "options"), [("lhs_constant.lp", 3), ("bv_then_fx.mps", 2), ("noend.cnf", 2)])
def test_sample_counts(name, options):
    assert count(FAULTS / name) == options


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("paren.lp", "line 4: .* no parentheses"),
        ("undefined_row.mps", "line 8: unknown row 'Cap'"),
        ("dup_rows.mps", "line 5: two rows are named 'cap'"),
        ("projected.cnf", "line 1: projection"),
    ],
)
def test_sample_refusals(name, message):
    with pytest.raises(InputError, match=message):
        regretopt.load(FAULTS / name)


def test_every_n_row_is_a_property_with_the_sense_of_the_file():
    lightest = best(FAULTS / "two_n.mps", criteria={"mass": {}}, rules=["x or y"])
    assert lightest.items() >= {"mass": 1, "cost": 3, "objective": 3}.items()
    assert best(FAULTS / "two_n.mps", criteria={"mass": {"prefer": "high"}})["mass"] == 4


def test_a_recursive_attribute_states_its_type_once():
    assert best(FAULTS / "recursive.toml").items() >= {"Steel": True, "price": 300}.items()


def test_comments_that_look_like_names(file):
    def names(path):
        return [variable.name for variable in read_model(path).variables]

    assert names(FAULTS / "comment.cnf") == ["Root", "Wheels"]
    assert names(file("cnf", "c 2 variables, 1 clause\np cnf 2 1\nc 1 needs 2\n-1 2 0")) == ["x1", "x2"]
    assert names(file("cnf", "p cnf 2 1\nc 1 Big wheel\nc 2 Bell\n-1 2 0")) == ["Big wheel", "Bell"]


def lp(rows, rest="Binary\n x y\n"):
    return "lp", f"Maximize\n obj: x + y\nSubject To\n{rows}\n{rest}End\n"


def mps(rest, columns=" x c 1\n", head=""):
    markers = f" M 'MARKER' 'INTORG'\n{columns} M 'MARKER' 'INTEND'\n"
    return "mps", f"NAME\n{head}ROWS\n N obj\n L c\nCOLUMNS\n{markers}RHS\n r c 5\n{rest}ENDATA\n"


def ide(features, rest=""):
    root = '<and name="R"><attribute name="p" type="long" unit="kg" recursive="true"/>'
    return "xml", f"<extendedFeatureModel><struct>{root}{features}</and></struct>{rest}</extendedFeatureModel>"


def xcsp(old, new):
    text = """<instance><domains nbDomains="1"><domain name="D" nbValues="2">1..2</domain></domains>
<variables><variable name="x" domain="D"/></variables>
<relations><relation name="r" arity="1" nbTuples="2" semantics="supports">1|2</relation></relations>
<constraints nbConstraints="1"><constraint name="c" scope="x" reference="r"/></constraints></instance>"""
    return "xml", text.replace(old, new)


def uvl(features):
    return "uvl", f"features\n R\n  optional\n   {features}"


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (lp(" x <= y"), 3),
        (lp(" x + y <= 1\n - x <= -1"), 1),
        (lp(" end: 2 * x + x - y\n >= 3 \\ Binary"), 1),
        (lp(" c: 0.1 x + 0.2 x - 0.3 x + y <= 0"), 2),
        (lp(" c: x[a-b,1] + y(2) <= 1", "Bin x y x[a-b,1] y(2)\n"), 12),
        (lp("", "Bounds\n x >= 1\n -3 <= y <= 9\nBinaries\n x y\n"), 2),
        (mps(""), 2),
        (("cnf", "c p show 1 2 0\np cnf 3 3\n-3 1 0\n-3 2 0\n3 -1 -2 0"), 4),
        (("cnf", "c 2$ aux\np cnf 2 2\n-1 2 0\n1 -2 0\n%\n0\n"), 2),
    ],
)
def test_dialects(file, source, options):
    assert count(file(*source)) == options


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lp(" c: x y <= 1"), "line 4: expected"),
        (lp(" c: x/2 + y <= 1"), "line 4: 'x/2' reads as one name"),
        (lp(" c: x\u2212y <= 1"), "line 4: .* cannot be the name"),
        (lp(" c: x + y <= 1_000"), "line 4: '_000' stands where a number belongs"),
        (lp(" c: x + y <= 1,5"), "line 4: expected"),
        (lp(" 1 <= x + y\n - x <= 0"), "line 4: this may be one ranged row or two"),
        (lp(" c: x <= 1\nBonds\n -1 <= y"), "line 5: 'Bonds' is in no row"),
        (("lp", "/* plan */\nmax: 3x + 2y;\nc1: x + y <= 4;\n"), "line 2: this is lp_solve's"),
        (lp(" c: 1 <= x >= 0"), "line 4: a ranged row"),
        (lp(" c: x = 1 -> y = 0"), "line 4: an indicator"),
        (lp(" c: x <= 1", "Lazy Constraints\n d: y <= 0\n"), "line 5: the section Lazy Constraints"),
        (lp(" c: x <= 1", "Binary\n x\nGenerls\n y\n"), "line 7: 'Generls' is in no row"),
        (lp(" c: x <= 1", "Binary\n X y\n"), "line 6: 'X' is in no row"),
        (lp(" c: x + bin <= 1", "General\n bin x\n"), "line 6: bin is both"),
        (lp(" c: x <= 1", "End\nBinary\n x\n"), "line 5: there is more text after End"),
        (("lp", "Maximize\n x\nSubject To\n x <= 1\n"), "line 4: .* without End"),
        (("mps", mps("")[1].replace("ENDATA", "")), "without ENDATA"),
        (mps("ENDATA\nQUADOBJ\n"), "line 12: 'QUADOBJ' comes after"),
        (mps("SOS\n"), "line 11: the section SOS"),
        (mps(" r c 4\n"), "line 11: the row c comes twice"),
        (mps(" r2 obj 4\n"), "line 11: RHS has the sets r and r2"),
        (mps("RANGES\n r obj 4\n"), "line 12: the objective obj"),
        (mps("BOUNDS\n UP b z 4\n"), "line 12: unknown column 'z'"),
        (mps("BOUNDS\n UP b x 4,5\n"), "line 12: '4,5' is not a number"),
        (mps("BOUNDS\n SC b x 4\n"), "line 12: semi-continuous"),
        (mps("BOUNDS\n FX b x 0\n BV b x\n"), "line 13: BV undoes"),
        (mps("", " x c 1 c 2\n"), "line 7: x has two coefficients"),
        (mps("", head="OBJNAME c\n"), "OBJNAME names c"),
        (mps("", head="OBJSENSE\n MOST\n"), "line 3: unexpected 'MOST'"),
        (("cnf", "c 1 A\nc 1 B\np cnf 1 0"), "line 2: variable 1 is named both"),
        (("cnf", "c 2$ aux\np cnf 2 1\n1 2 0"), "line 1: projection"),
        (("cnf", "p cnf 2 1\nc ind 1 0\n1 2 0"), "line 2: projection"),
        (("cnf", "p cnf 2 1\nc p weight 1 0.3 0\n1 2 0"), "line 2: weights"),
        (("cnf", "p cnf 2 1\n1 2 0\n%\n-1 0"), "line 4: there is more text"),
        (ide('<feature name="A"><attribute name="q" value="1"/></feature>'), "needs type"),
        (ide('<feature name="A"><attribute name="q" type="int" value="1"/></feature>'), "not 'int'"),
        (ide('<feature name="A"><attribute name="p" type="string" value="1"/></feature>'), "for some features"),
        (ide('<feature name="A"><attribute name="p" unit="g" value="1"/></feature>'), "use one unit"),
        (ide('<attribute name="p" type="long" value="1"/>'), "attribute p twice"),
        (ide('<feature name="A" mandatory="yes"/>'), "true or false"),
        (ide('<feature name="A" Mandatory="true"/>'), "Mandatory is not supported"),
        (ide("", "<constraints><not><var>R</var></not></constraints>"), "holds <rule>"),
        (ide("", "<constraint/>"), "<constraint> is not supported"),
        (xcsp('nbTuples="2"', 'nbTuples="3"'), "line 3: nbTuples promises 3"),
        (xcsp('nbValues="2"', 'nbValues="3"'), "line 1: nbValues promises 3"),
        (xcsp('nbConstraints="1"', 'nbConstraints="2"'), "line 4: nbConstraints promises 2"),
        (xcsp("1..2", "1..2 5..3"), "backwards"),
        (xcsp("</relations>", '<relation name="r"/></relations>'), "two relations"),
        (uvl("A {p 1, p 2}"), "line 4: A has the attribute p twice"),
        (uvl("A {p 1}\n   B {p '2'}"), "line 5: p is a number for other features"),
        (uvl("A {B 1}\n   B"), "both a feature and a numeric attribute"),
        (uvl("A\n  [2..1]\n   B"), "line 5: the group cardinality"),
    ],
)
def test_refusals_name_the_place_and_cause(file, source, message):
    with pytest.raises(InputError, match=message):
        read_model(file(*source))


@pytest.mark.parametrize(
    ("bound", "ends"), [("LO b x 2", (2, np.inf)), ("UP x 1e30", (0, np.inf)), ("UP b x -1", (-np.inf, -1))]
)
def test_a_bound_ends_the_defaults_of_an_integer_column(file, bound, ends):
    (x,) = read_model(file(*mps(f"BOUNDS\n {bound}\n"))).variables
    assert (x.lower, x.upper) == ends


def test_senses_and_names_of_objectives(file):
    text = "Minimize multi-objectives\n x: Priority=2 Weight=-1\n x + y\n b: Weight=2\n y\nst\nBinary\n x y\nEnd"
    assert read_model(file("lp", text)).senses == {"x.objective": "high", "objective": "high", "b": "low"}
    assert read_model(file("mps", "*SENSE:Maximize\n" + mps("")[1])).senses["obj"] == "high"
    picked = read_model(file("mop", (FAULTS / "two_n.mps").read_text().replace("ROWS", "OBJNAME\n mass\nROWS")))
    assert picked.properties["objective"] is picked.properties["mass"]


def test_a_table_of_properties_reaches_both_names_of_an_objective_and_hides_behind_no_variable(file):
    section = {"file": str(FAULTS / "two_n.mps"), "properties": str(file("csv", "part,cost\nx,7\n"))}
    assert best({"model": section}, criteria={"objective": {"prefer": "high"}})["cost"] == 7
    file("csv", "part,y\nx,7\n")
    with pytest.raises(InputError, match="column y has the name of a variable"):
        regretopt.load({"model": section})


@pytest.mark.parametrize("name", ["cplex.lp", "cplex.mps", "gurobi.lp", "gurobi.mps", "model.mop"])
def test_multi_objective_files_reach_their_published_front(data, name):
    folder = data / "objectives/facility-4x6"
    heads, *rows = csv.reader((folder / "front.csv").read_text().splitlines())
    problem = regretopt.load(folder / name, space="mip")
    model, weights = problem.instance.options, -np.random.default_rng(0).random((2, len(heads)))
    space = problem.space.raw.measured([model.properties[head] for head in heads])
    assert {model.senses[head] for head in heads} == {"low"}
    assert space.best(weights).values == approx((np.array(rows, float) @ weights.T).max(axis=0))


@pytest.fixture
def m():
    model = pyo.ConcreteModel()
    model.x = pyo.Var([1, 2], domain=pyo.Binary)
    return model


def test_a_pyomo_objective_keeps_its_sense(m):
    m.cost = pyo.Objective(expr=1 + m.x[1] + 2 * m.x[2], sense=pyo.minimize)
    assert best(m, criteria={"cost": {}}).items() >= {"cost": 1, "objective": 1}.items()
    assert best(m, criteria={"cost": {"prefer": "high"}})["cost"] == 4
    m.each = pyo.Objective([1, 2], rule=lambda m, i: m.x[i], sense=pyo.maximize)
    m.each[2].sense = pyo.minimize
    m.each.deactivate()
    assert read_pyomo(m).senses == {"cost": "low", "each[1]": "high", "each[2]": "low"}


def test_a_deactivated_block_is_ignored_with_its_variables(m):
    m.off = pyo.Block()
    m.off.inner = pyo.Block()
    m.off.z = pyo.Var(domain=pyo.Binary)
    m.off.plain, m.off.inner.curved = pyo.Expression(expr=m.off.z), pyo.Expression(expr=m.off.z**2)
    m.off.goal = pyo.Objective(expr=m.off.z)
    m.same, m.gone = pyo.Reference(m.x[:]), pyo.Reference(m.off.plain)
    m.off.deactivate()
    assert (count(m), read_pyomo(m).properties) == (4, {})


def test_near_integers_are_integers(m):
    m.n = pyo.Var(domain=pyo.Integers, bounds=(0, 0.3 / 0.1))
    m.x[1].fix(0.9999999997, skip_validation=True)
    m.both = pyo.Constraint(expr=1e6 * (m.x[1] + m.x[2]) >= 2e6)
    assert count(m) == 4
    assert best(m, criteria={"n": {}}).items() >= {"n": 3, "x[1]": 1}.items()
    assert m.x[1].value == 0.9999999997


def test_partly_filled_components_are_read(m):
    m.e, m.blank, m.c, m.o = pyo.Expression([1, 2]), pyo.Expression(), pyo.Constraint([1, 2]), pyo.Objective()
    m.e[1], m.c[2] = 2 * m.x[1], m.x[2] <= 0
    assert (count(m), list(read_pyomo(m).properties)) == (2, ["e[1]"])


def test_a_constraint_that_pyomo_calls_infeasible_is(m):
    m.never = pyo.Constraint(expr=pyo.Constraint.Infeasible)
    with pytest.raises(regretopt.InfeasibleError, match="never"):
        count(m)


def other_x():
    other = pyo.ConcreteModel()
    other.x = pyo.Var([1], domain=pyo.Binary)
    other_x.kept = other
    return other.x[1]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda m: pyo.Constraint(expr=m.p * m.x[1] <= 1), "bad cannot be evaluated: .*p"),
        (lambda m: pyo.Constraint(expr=m.x[1] <= m.p), "bad cannot be evaluated: .*p"),
        (lambda m: pyo.Var(bounds=(0, m.p)), "bad cannot be evaluated: .*p"),
        (lambda m: pyo.Expression(expr=m.p), "bad cannot be evaluated: .*p"),
        (lambda m: pyo.Constraint(expr=m.blank + m.x[1] <= 1), "bad "),
        (lambda m: pyo.Expression(expr=m.x[1] * float("nan")), "bad "),
        (lambda m: pyo.Expression(expr=m.x[1] + other_x()), r"two variables are named 'x\[1\]'"),
        (lambda m: m.x[1].fix(), "fixed, but has no value"),
        (lambda m: m.x[1].fix(2, skip_validation=True), "outside its bounds"),
        (lambda m: m.x[1].fix(0.5, skip_validation=True), "outside its bounds or domain"),
        (lambda m: pyo.Var(domain=pyo.RangeSet(0, 6, 2)), "bad: its domain"),
        (lambda m: pyo.Var(domain=pyo.Set(initialize=[0.5, 1.5])), "bad: its domain"),
        (lambda m: pyo.Var(domain=pyo.Set(initialize=[0, 1, 5])), "bad: its domain"),
        (lambda m: pyo.Var(domain=pyo.RangeSet(0, 1, 0) | pyo.RangeSet(2, 3, 0)), "bad: its domain"),
        (lambda m: pyo.Var(domain=pyo.Any), "bad"),
        (lambda m: pyo.SOSConstraint(var=m.x, sos=1), "bad: a SOSConstraint"),
    ],
)
def test_pyomo_refusals(m, spoil, message):
    m.p, m.blank = pyo.Param(mutable=True), pyo.Expression()
    m.bad = spoil(m)
    with pytest.raises(InputError, match=message):
        read_pyomo(m)


PLAN_LP = "Maximize\n gain: 3 x + 2 y\nSubject To\n c: x + y <= 9\nBounds\n x <= 3\n {}\nEnd\n"
PLAN_MPS = "NAME t\nROWS\n N gain\n G c\nCOLUMNS\n x gain 2 c 1\nRHS\n rhs c 1\nBOUNDS\n UP b x 3\nENDATA\n"


@pytest.mark.parametrize("bound", ["y <= 4", "1 <= y <= 4", "y = 4"])
def test_free_after_an_upper_bound_is_refused(tmp_path, bound):
    (tmp_path / "plan.lp").write_text(PLAN_LP.format(f"{bound}\n y Free"))
    with pytest.raises(InputError, match="line 8: y is free but has an upper bound"):
        regretopt.load(tmp_path / "plan.lp")


@pytest.mark.parametrize(
    ("name", "text", "best"), [("plan.lp.gz", PLAN_LP.format("y <= 4"), 17), ("plan.MPS.GZ", PLAN_MPS, 2)]
)
def test_a_compressed_model_loads(tmp_path, name, text, best):
    (path := tmp_path / name).write_bytes(packed := gzip.compress(text.encode()))
    problem = regretopt.load(path)
    assert (problem.name, regretopt.solve(problem).options[0].attributes["gain"]) == ("plan", pytest.approx(best))
    for damaged in (packed[:-9], text.encode()):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="cannot be unpacked"):
            regretopt.load(path)


def test_the_limit_on_a_file_holds_once_it_is_unpacked(tmp_path):
    (path := tmp_path / "plan.lp.gz").write_bytes(gzip.compress(b" " * 5_000))
    with pytest.raises(InputError, match="bytes"):
        read_bytes(path, most=1_000)
