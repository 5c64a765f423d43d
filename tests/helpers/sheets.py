"""Small catalogs written as text."""

import tempfile
from pathlib import Path

from places import ROOT

import regretopt
from regretopt.model.rules.binding import read_rule

FAULTS = ROOT / "tests/faults/tables"


def load(content, criteria, catalog=None, **sections):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "t.csv").write_text(content, encoding="utf-8")
        return regretopt.load({"catalog": {"file": str(path), **(catalog or {})}, "criteria": criteria, **sections})


def options(problem):
    return [problem.space.option(problem.space.point(at)) for at in range(problem.space.count())]


def values(problem, name="x"):
    return [option.attributes[name] for option in options(problem)]


def column(cells, separator=","):
    return f"n{separator}x\n" + "".join(f'r{at}{separator}"{cell}"\n' for at, cell in enumerate(cells))


def admitted(problem, requirement, **keywords):
    """The numbers of the rows that satisfy a person's requirement."""
    space = problem.space.restricted([read_rule(requirement, problem.instance.options, gaps_fail=True, **keywords)])
    return (space.rows + 1).tolist()
