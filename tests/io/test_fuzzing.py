"""Seeded damage to good input. Whatever comes of it must be an answer or one of our own errors."""

import contextlib
import json
import random
import re

import pytest
from texts import CAR, CLEAN, CRITERIA, GERMAN, IDE, LP, XCSP

import regretopt
from regretopt import InfeasibleError, InputError

ROUNDS = 250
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


def damaged(text, rng):
    pieces = re.findall(r"\w+|\W", text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(pieces))
        pieces[at] = rng.choice(["", rng.choice(JUNK), rng.choice(pieces), pieces[at] + rng.choice(JUNK)])
    return "".join(pieces)


def survivors(text, attempt, rounds=ROUNDS):
    """How many damaged copies were accepted. Any error that is not ours fails the test."""
    attempt(text)
    rng, accepted = random.Random(0), 0
    for _ in range(rounds):
        with contextlib.suppress(InputError, InfeasibleError):
            attempt(damaged(text, rng))
            accepted += 1
    return accepted


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.uvl", ARITHMETIC),
        ("m.uvl", CLONES),
        ("m.dimacs", "c 1 a\nc 2 b\np cnf 3 2\n1 -2 0\n2 3 0\n"),
        ("m.xml", XCSP % ("supports", "r")),
        ("m.xml", IDE % ("imp", "imp")),
        ("m.lp", LP % ("", "")),
        ("m.toml", regretopt.examples()["lunch"].read_text()),
    ],
    ids=["uvl", "clones", "dimacs", "xcsp", "featureide", "lp", "toml"],
)
def test_files(tmp_path, name, text):
    def attempt(content):
        (tmp_path / name).write_text(content)
        regretopt.check(regretopt.load(tmp_path / name))

    assert survivors(text, attempt) < ROUNDS


@pytest.mark.parametrize("text", [CLEAN, GERMAN], ids=["clean", "german"])
def test_tables(tmp_path, text):
    def attempt(content):
        (tmp_path / "t.csv").write_text(content)
        regretopt.solve(regretopt.load({"catalog": {"file": str(tmp_path / "t.csv")}, "criteria": CRITERIA}))

    assert survivors(text, attempt, 600) < 600


def test_rules_and_relations():
    problem = regretopt.load("example:lunch")
    rule = "not (main in ['soup', 'fish'] and price / 2 > 3) -> `protein` - 1 >= 2 * price or side contains 'b'"
    assert survivors(rule, lambda text: regretopt.Interview(problem).require(text), 800) < 800
    assert survivors("price >= 0.5 * protein - 0.1", lambda text: regretopt.Interview(problem).assume(text)) < ROUNDS


def test_saved_interviews(tmp_path):
    problem = regretopt.load("example:lunch")
    interview = regretopt.Interview(problem)
    interview.require("price <= 11")
    interview.tell(interview.ask(), 0)

    def attempt(content):
        (tmp_path / "a.json").write_text(content)
        regretopt.Interview.load(tmp_path / "a.json", problem).recommend()

    assert survivors(json.dumps(interview.to_dict()), attempt, 800) < 800
