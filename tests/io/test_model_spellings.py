"""Generated integer programs, in many spellings, have the options that brute force on their data finds."""

import itertools
import random
from typing import NamedTuple

import highspy
import numpy as np
import pyomo.environ as pyo
import pytest

import regretopt


class Data(NamedTuple):
    bounds: list
    rows: list
    """Each is coefficients, a lower limit or None, and an upper limit or None."""
    costs: list
    offset: int
    maximise: bool


def generate(rng):
    lows = [rng.choice([0, 0, -3, 1]) for _ in range(rng.randint(2, 4))]
    bounds = [(low, low + rng.choice([0, 1, 1, 2, 4])) for low in lows]
    inside, rows = [rng.randint(*ends) for ends in bounds], []
    for _ in range(rng.randint(1, 3)):
        row = [rng.choice([-3, -1, 0.5, 1, 2]) for _ in bounds]
        at = float(np.dot(row, inside))
        low, high = at - rng.randint(0, 3), at + rng.randint(0, 3)
        rows.append((row, *rng.choice([(low, None), (None, high), (low, high), (low, high), (at, at)])))
    return Data(bounds, rows, [rng.choice([-2, 1, 3]) for _ in bounds], rng.randint(-3, 3), rng.random() < 0.5)


def brute_force(data):
    return [
        np.dot(data.costs, point) + data.offset
        for point in itertools.product(*(range(low, high + 1) for low, high in data.bounds))
        if all(
            (low is None or np.dot(row, point) >= low) and (high is None or np.dot(row, point) <= high)
            for row, low, high in data.rows
        )
    ]


def as_lp(data, rng, folder):
    pick, names = rng.choice, rng.sample(["x", "y_1", "e2", "t(a,b)", "z[3]", "free_", "bins"], len(data.bounds))
    at_most, at_least = pick(["<=", "=<", "<"]), pick([">=", "=>", ">"])

    def terms(row, constant, breaks=True):
        pairs = [
            pair for c, name in zip(row, names, strict=True) for pair in pick([[(c, name)], [(c - 1, name), (1, name)]])
        ]
        words = [f"{c:+{pick('gef')}} {name}" for c, name in pairs] + [f"{constant:+}"] * bool(constant)
        rng.shuffle(words)
        return "".join(word + pick([" ", " ", " \\ note: <= 1\n  " if breaks else " "]) for word in words)

    lines = ["\\ a model", pick(["Maximize", "MAX", "maximise"] if data.maximise else ["Minimize", "min", "MINIMUM"])]
    lines += [pick([" obj: ", " "]) + terms(data.costs, data.offset), pick(["Subject To", "st", "s.t.", "such that"])]
    for at, (row, low, high) in enumerate(data.rows):
        shift = pick([0, 2, -1])
        if low is not None and high is not None and low != high:
            lines.append(f" c{at}: {low + shift} {at_most} {terms(row, shift)} {at_most} {high + shift}")
            continue
        end, sign, mirrored = (high, at_most, at_least) if low is None else (low, at_least, at_most)
        sign, mirrored = ("=", "=") if low == high else (sign, mirrored)
        moved = f"{terms([0, *row[1:]], shift)} {sign} {end + shift} {-row[0]:+} {names[0]}"
        plain, flipped = f"{terms(row, shift)} {sign} {end + shift}", f"{end} {mirrored} {terms(row, 0)}"
        lines.append(f" c{at}: {pick([plain, flipped, moved])}")
    lines.append(pick(["Bounds", "BOUND"]))
    binary = [name for name, ends in zip(names, data.bounds, strict=True) if set(ends) <= {0, 1} and pick([0, 1])]
    for name, (low, high) in zip(names, data.bounds, strict=True):
        forms = [
            f"{low} <= {name} <= {high}",
            f"{high} >= {name} >= {low}",
            f"{name} free\n{name} >= {low}\n{high} >= {name}",
        ]
        forms += [f"-inf <= {name} <= {high}\n {low} <= {name}", *[f"{name} = {low}"] * (low == high)]
        lines.append(pick(forms + [f"{name} <= {high}"] * (low == 0)))
    lines += [pick(["General", "gen", "Integers"]), *(name for name in names if name not in binary)]
    lines += [pick(["Binary ", "bin\n", "BINARIES\n"]) + " ".join(binary), pick(["End", "end\n"])]
    (folder / "m.lp").write_bytes("\n".join(lines).replace("\n", pick(["\n", "\r\n"])).encode())
    return folder / "m.lp"


def as_mps(data, rng, folder):
    pick, fixed = rng.choice, rng.random() < 0.4
    gap, vector = " " if fixed else "_", pick(["", "SET"])

    def card(kind, first, second="", value=None):
        text = "" if value is None else pick([f"{value:g}", f"{value:.3E}", f"{value:.3E}".replace("E", "D")])
        return (
            f" {kind:2} {first:8}  {second:8}  {text:>12}"
            if fixed
            else pick(" \t").join(["", kind, first, second, text])
        )

    sense = "MAX" if data.maximise else "MIN"
    lines = ["* a model", "NAME          M", pick([f"OBJSENSE {sense}", f"OBJSENSE\n    {sense}IMIZE"])]
    lines += ["ROWS", card("N", "cost"), card("N", "other")]
    sides, ranges = [card("", vector, "cost", -data.offset)], []
    for at, (_, low, high) in enumerate(data.rows):
        if low is None or high is None:
            kind, side = ("L", high) if low is None else ("G", low)
        else:
            width = high - low
            kind, side, width = pick(
                [("L", high, -width), ("G", low, width), ("G", low, -width), ("E", low, width), ("E", high, -width)]
            )
            ranges.append(card("", vector, f"r{gap}{at}", width))
        lines.append(card(kind, f"r{gap}{at}"))
        sides.append(card("", vector, f"r{gap}{at}", side))
    lines.append("COLUMNS")
    bounds = []
    for at, (low, high) in enumerate(data.bounds):
        name, marked = f"x{gap}{at}", pick([True, False])
        entries = [card("", name, "cost", data.costs[at]), card("", name, "other", 1)]
        entries += [card("", name, f"r{gap}{r}", row[at]) for r, (row, _, _) in enumerate(data.rows)]
        marker = "    MARK      'MARKER'                 "
        lines += [marker + "'INTORG'", *entries, marker + "'INTEND'"] if marked else entries
        forms = [[("LI", low), ("UP", high)], [("UI", high), ("LO", low)], [("FR", None), ("LI", low), ("UI", high)]]
        forms += [[("MI", None), ("UP", 1e30), ("UI", high), ("LO", low)]]
        forms += [[("BV", None)], *[[]] * marked] * ((low, high) == (0, 1)) + [[("FX", low)]] * (low == high and marked)
        bounds += [card(kind, vector, name, value) for kind, value in pick(forms)]
    (folder / "m.mps").write_text("\n".join([*lines, "RHS", *sides, "RANGES", *ranges, "BOUNDS", *bounds, "ENDATA"]))
    return folder / "m.mps"


def as_pyomo(data, rng, folder, plain=False):
    m = pyo.ConcreteModel()
    m.part = pyo.Block()
    m.part.x = x = pyo.Var(range(len(data.bounds)), domain=pyo.Integers)
    for var, (low, high) in zip(x.values(), data.bounds, strict=True):
        dust = 0 if plain else rng.choice([0, 3e-10])
        if plain or rng.random() < 0.5:
            var.bounds = low + dust, high - dust
        elif low == high:
            var.fix(low - dust, skip_validation=True)
        else:
            var.domain = pyo.RangeSet(low, high)
    m.one, m.rows = pyo.Param(initialize=1, mutable=True), pyo.ConstraintList()
    for row, low, high in data.rows:
        shift = rng.choice([0, 2])
        body = sum(c * m.one * x[at] for at, c in enumerate(row)) + shift
        m.rows.add((None if low is None else low + shift, body, None if high is None else high + shift))
    m.rows.add(x[0] >= 99).deactivate()
    cost = sum(c * x[at] for at, c in enumerate(data.costs)) + data.offset
    m.cost = pyo.Objective(expr=cost, sense=pyo.maximize if data.maximise else pyo.minimize)
    if not plain:
        m.again, m.off = pyo.Reference(x[:]), pyo.Block()
        m.off.z = pyo.Var(domain=pyo.Binary)
        m.off.e = pyo.Expression(expr=m.off.z * x[0])
        m.off.deactivate()
    return m


def written_by_pyomo(data, rng, folder):
    path = folder / rng.choice(["p.lp", "p.mps"])
    as_pyomo(data, rng, folder, plain=True).write(str(path), io_options={"symbolic_solver_labels": True})
    return path


def written_by_highs(data, rng, folder):
    highs = highspy.Highs()
    highs.silent()
    x = [highs.addIntegral(low, high, name=f"x{at}") for at, (low, high) in enumerate(data.bounds)]
    for row, low, high in data.rows:
        highs.addRow(-np.inf if low is None else low, np.inf if high is None else high, len(x), range(len(x)), row)
    highs.changeColsCost(len(x), range(len(x)), data.costs)
    highs.changeObjectiveOffset(data.offset)
    highs.changeObjectiveSense(highspy.ObjSense.kMaximize if data.maximise else highspy.ObjSense.kMinimize)
    highs.writeModel(str(path := folder / rng.choice(["h.lp", "h.mps"])))
    return path


@pytest.mark.parametrize("spell", [as_lp, as_mps, as_pyomo, written_by_pyomo, written_by_highs])
def test_every_spelling_has_the_options_of_its_data(spell, tmp_path):
    for seed in range(40):
        data = generate(rng := random.Random(seed))
        if spell is written_by_pyomo:  # it writes a constant as a continuous variable, and those are not counted
            data = data._replace(offset=0)
        values, problem = brute_force(data), regretopt.load(spell(data, rng, tmp_path))
        model = problem.instance.options
        ends = problem.space.raw.measured([model.properties["objective"]]).best(np.array([[1.0], [-1.0]])).values
        assert (problem.space.count(), *ends) == (len(values), max(values), -min(values)), seed
        assert model.senses["objective"] == ("high" if data.maximise else "low"), seed
