"""Test parameters for the solvers that can be named. One that is not installed skips."""

import shutil
from importlib.util import find_spec

import pytest

NEEDS = {
    "scip": find_spec("pyscipopt"),
    "gurobi": find_spec("gurobipy"),
    "cplex": find_spec("cplex"),
    "cbc": shutil.which("cbc"),
    "glpk": shutil.which("glpsol"),
}


def installed(name):
    solver = name.partition("_")[0]
    return pytest.param(
        name, marks=pytest.mark.skipif(not NEEDS.get(solver, True), reason=f"{solver} is not installed")
    )


SOLVERS = [installed(name) for name in ("highs", "ortools", "cp-sat", *NEEDS)]
