"""Solves a program with CPLEX, through its Python package."""

import math
from functools import reduce
from typing import Any

import cplex
import numpy as np

from regretopt.errors import SolverError
from regretopt.solvers.backends.base import (
    CPLEX,
    Capabilities,
    Report,
    SolverCall,
    bad_option,
    refuse_overrides,
    run_interruptibly,
)
from regretopt.solvers.program import Program

SENSES = {"<": "L", "=": "E", ">": "G"}
UNSAFE_OPTIONS = ("mip_tolerances_uppercutoff", "mip_tolerances_objdifference", "mip_tolerances_relobjdifference")


class Cplex:
    """The adapter for CPLEX. An option's name is its path under `parameters`, as in `emphasis_mip`."""

    capabilities = Capabilities(threads=True, options=True, slack=0.0)

    def run(self, program: Program, call: SolverCall, /) -> Report:
        refuse_overrides("cplex", call.options, [*CPLEX, *UNSAFE_OPTIONS, "timelimit"])
        try:
            with cplex.Cplex() as model:
                return _solve(model, program, call)
        except cplex.exceptions.CplexError as error:  # such as a model too large for the licence
            raise SolverError(f"cplex failed: {error}") from None


def _solve(model: Any, program: Program, call: SolverCall) -> Report:
    for stream in ("log", "results", "warning", "error"):
        getattr(model, f"set_{stream}_stream")(None)
    # Types make it a MIP even if none is an integer, and a MIP has no duals.
    types = "".join(np.where(program.integer, "I", "C")) if program.integer.any() else ""
    lower, upper = np.clip([program.lower, program.upper], -cplex.infinity, cplex.infinity).tolist()
    model.variables.add(obj=program.cost.tolist(), lb=lower, ub=upper, types=types)
    (rows, senses, limits), terms = program.one_sided_rows(), [row[2:] for row in program.rows()]
    model.linear_constraints.add(
        [terms[row] for row in rows], "".join(map(SENSES.__getitem__, senses)), limits.tolist()
    )
    caution = {"preprocessing_presolve": 0, "emphasis_numerical": 1} if call.cautious else {}
    for name, value in {"threads": call.threads, **call.options, **CPLEX, **caution}.items():
        try:
            reduce(getattr, name.split("_"), model.parameters).set(value)
        except (AttributeError, TypeError, ValueError, cplex.exceptions.CplexError):
            raise bad_option("cplex", name, value) from None
    if math.isfinite(seconds := call.seconds):
        model.parameters.timelimit.set(seconds)
    run_interruptibly(model.solve, model.use_aborter(cplex.Aborter()).abort, call)
    solution = model.solution
    word = solution.status[solution.get_status()]
    values = np.array(solution.get_values()) if solution.is_primal_feasible() else None
    if program.integer.any():
        return Report(f"cplex {word}", values, solution.MIP.get_best_objective() + program.offset)
    duals = np.bincount(rows, solution.get_dual_values(), len(terms)).astype(float) if word == "optimal" else None
    return Report(f"cplex {word}", values, duals=duals)
