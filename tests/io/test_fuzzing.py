"""Seeded damage to good input.

Harmless damage must change nothing. Other damage must end in an answer or in one of our own errors, each fairly often,
and an answer must agree with a second reading where there is one.
"""

import csv
import json
import random
import re

import pandas as pd
import pytest
import second_readings
from texts import CAR, CLEAN, CRITERIA, GERMAN, IDE, LP, XCSP

import regretopt
from regretopt import InfeasibleError, InputError

ROUNDS = 250
FAIR_SHARE = 0.05
JUNK = [
    *"()[]{}<>=!&|\"'`.,;:*/\\-+\t\n \0%$",
    "0",
    "-1",
    "1e999",
    "9" * 30,
    "é",
    "²",
    "٣",
    "..",
    "true",
    "null",
    "not",
    "sum",
    "\ufeff",
]
ARITHMETIC = CAR + " sum(price) / 2 <= avg(power, Engine) * 30 | floor(Small.price) == 10\n"
CLONES = "features\n R\n  [1..2]\n   A cardinality [1..2] {p 1, constraint A => N > 1}\n   Integer N\nconstraints\n N >= 0 & N <= 3\n"


MPS = (
    "NAME m\nROWS\n N obj\n L cap\n G least\nCOLUMNS\n M1 'MARKER' 'INTORG'\n x obj 3 cap 1\n x least 1\n y obj 2 cap 2\n"
    " y least 1\n M2 'MARKER' 'INTEND'\nRHS\n r cap 6 least 1\nRANGES\n s cap 4\nBOUNDS\n UP b x 3\n UP b y 4\nENDATA\n"
)
# A name, a text, a line that says nothing, and a second way to count the configurations.
FILES = {
    "uvl": ("m.uvl", ARITHMETIC, "// note", None),
    "clones": ("m.uvl", CLONES, "/* note */", None),
    "dimacs": ("m.dimacs", "c 1 a\nc 2 b\np cnf 3 2\n1 -2 0\n2 3 0\n", "c note", second_readings.dimacs),
    "xcsp": ("m.xml", XCSP % ("supports", "r"), "<!-- note -->", second_readings.xcsp),
    "featureide": ("m.xml", IDE % ("imp", "imp"), "<!-- note -->", second_readings.featureide),
    "lp": ("m.lp", LP % ("", ""), "\\ note", second_readings.program),
    "mps": ("m.mps", MPS, "* note", second_readings.program),
    "toml": ("m.toml", regretopt.examples()["lunch"].read_text(), "# note", None),
}


def damaged(text, rng):
    """A third of the copies have only a slip of a name or a number, which often leaves a valid file that means something else."""
    pieces = re.findall(r"\w+|\W", text)
    if rng.random() < 1 / 3:
        short = [at for at, piece in enumerate(pieces) if piece.isdigit() or (piece.isalpha() and len(piece) == 1)]
        at = rng.choice(short)
        names = [pieces[other] for other in short if pieces[other].isalpha()]
        pieces[at] = str(rng.randrange(10)) if pieces[at].isdigit() else rng.choice(names)
        return "".join(pieces)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(pieces))
        pieces[at] = rng.choice(["", rng.choice(JUNK), rng.choice(pieces), pieces[at] + rng.choice(JUNK)])
    return "".join(pieces)


def resaved(text, rng, comment=""):
    """As another editor might save it: with other line ends, blank lines, trailing spaces, comments or a byte order mark."""
    end = rng.choice(["\n", "\r\n"])
    lines = [line + rng.choice(["", " ", end, end + comment]) for line in text.splitlines()]
    return rng.choice(["", "\ufeff"]) + end.join(lines) + end * rng.randrange(3)


def fuzzed(text, read, harmless, rounds=ROUNDS):
    """What `read` makes of each damaged copy that it accepts. Any error that is not ours fails the test."""
    clean, rng = read(text), random.Random(0)
    for copy in [harmless(text, rng) for _ in range(10)]:
        assert read(copy) == clean, copy
    copies, accepted = [copy for copy in dict.fromkeys(damaged(text, rng) for _ in range(rounds)) if copy != text], {}
    for copy in copies:
        try:
            accepted[copy] = read(copy)
        except (InputError, InfeasibleError) as error:
            assert str(error), copy
    assert FAIR_SHARE < len(accepted) / len(copies) < 1 - FAIR_SHARE
    assert any(result != clean for result in accepted.values())
    return accepted


def saved(path, text):
    path.write_bytes(text.encode())
    return path


@pytest.mark.slow
@pytest.mark.parametrize(("name", "text", "comment", "second_count"), FILES.values(), ids=FILES)
def test_files(tmp_path, name, text, comment, second_count):
    def count(content):
        return regretopt.check(regretopt.load(saved(tmp_path / name, content))).count

    accepted = fuzzed(text, count, lambda text, rng: resaved(text, rng, comment))
    if second_count:
        expected = {copy: second_count(saved(tmp_path / name, copy)) for copy in accepted}
        expected = {copy: number for copy, number in expected.items() if number is not None}
        assert len(expected) > len(accepted) / 2
        assert {copy: accepted[copy] for copy in expected} == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "separator", "mark"), [(CLEAN, ",", "."), (GERMAN, ";", ",")], ids=["clean", "german"]
)
def test_tables(tmp_path, text, separator, mark):
    def prices(content):
        problem = regretopt.load({"catalog": {"file": str(saved(tmp_path / "t.csv", content))}, "criteria": CRITERIA})
        assert regretopt.solve(problem).status == "optimal"
        column = problem.instance.options.column("price")
        return column.numbers().tolist()

    accepted, compared = fuzzed(text, prices, resaved, 400), 0
    group = ".,"[mark == "."]
    usual = re.compile(rf"(\d{{1,3}}[{group}]\d{{3}}|\d+)([{mark}](\d\d?|-))?( €)?", re.ASCII)
    for copy, found in accepted.items():
        cells = [row.get("price") or "" for row in csv.DictReader(copy.splitlines(), delimiter=separator)]
        if cells and all(map(usual.fullmatch, cells)):
            assert found == [float(cell.replace(group, "").replace(mark, ".").rstrip("- €")) for cell in cells], copy
            compared += 1
    assert compared > len(accepted) / 2


def respaced(text, rng):
    return re.sub(" ", lambda _: rng.choice([" ", "  ", "\t"]), f" {text} ")


def after(problem, statement, text):
    interview = regretopt.Interview(problem, time_budget=None)
    getattr(interview, statement)(text)
    return outcome(interview)


def outcome(interview):
    recommendation = interview.recommend()
    return recommendation.option.id, round(recommendation.max_regret, 6)


def test_rules():
    problem = regretopt.load("example:lunch")
    rule = "not (main in ['soup', 'fish'] and price / 2 > 3) -> `protein` - 1 >= 2 * price or side contains 'b'"
    fuzzed(rule, lambda text: after(problem, "require", text), respaced, 500)


def test_arithmetic_rules_agree_with_python():
    rows = [{"a": a, "b": b} for a in range(6) for b in range(6)]
    frame = pd.DataFrame(rows)

    def count(rule):
        return regretopt.check(regretopt.load(frame, criteria={"a": {}, "b": {}}, rules=[rule])).count

    accepted = fuzzed("2 * a - (b + 1) / 4 >= 3 or not (a + b > 2)", count, respaced)
    shared_syntax = [rule for rule in accepted if re.fullmatch(r"([-+*/()<>0-9 ]|[<>]=|\b(a|b|or|not)\b)+", rule)]
    assert len(shared_syntax) > len(accepted) / 2
    for rule in shared_syntax:
        in_python = re.sub(r"\b0+(?=\d)", "", rule)  # Python refuses leading zeros
        assert accepted[rule] == sum(bool(eval(in_python, {}, row)) for row in rows), rule


def test_relations():
    problem = regretopt.load("example:lunch")
    fuzzed("price >= 0.5 * protein - 0.1", lambda text: after(problem, "assume", text), respaced, 150)


@pytest.mark.slow
def test_saved_interviews(tmp_path):
    problem = regretopt.load("example:lunch")
    interview = regretopt.Interview(problem, time_budget=None)
    interview.require("price <= 11")
    interview.tell(interview.ask(), 0)

    def reopened(content):
        return outcome(regretopt.Interview.load(saved(tmp_path / "a.json", content), problem))

    def indented(text, rng):
        return resaved(json.dumps(json.loads(text), indent=rng.randrange(4)), rng)

    text = json.dumps(interview.to_dict())
    assert reopened(text) == outcome(interview)
    fuzzed(text, reopened, indented, 500)
