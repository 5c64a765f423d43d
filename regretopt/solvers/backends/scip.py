"""Solves a program with SCIP, through PySCIPOpt."""

import math
from typing import Any

import numpy as np
import pyscipopt

from regretopt.solvers.backends.base import (
    SCIP,
    Capabilities,
    Report,
    SolverCall,
    bad_option,
    refuse_overrides,
    run_interruptibly,
)
from regretopt.solvers.program import Program


class Scip:
    capabilities = Capabilities(options=True, slack=0.0)

    def run(self, program: Program, call: SolverCall, /) -> Report:
        refuse_overrides("scip", call.options, [*SCIP, "limits/time"])
        model, x = _model(program)
        for name, value in {**call.options, **SCIP, "misc/catchctrlc": False}.items():
            try:
                model.setParam(name, value)
            except (LookupError, TypeError, ValueError):
                raise bad_option("scip", name, value) from None
        if call.cautious:
            model.setPresolve(pyscipopt.SCIP_PARAMSETTING.OFF)
        if math.isfinite(seconds := call.seconds):
            model.setParam("limits/time", seconds)
        try:
            run_interruptibly(model.optimizeNogil, model.interruptSolve, call)
        except Exception as error:  # PySCIPOpt raises a plain Exception when its LP solver fails
            return Report(f"scip {error}")
        values = np.array([model.getVal(variable) for variable in x]) if model.getNSols() else None
        bound = -math.inf if model.isInfinity(-model.getDualbound()) else model.getDualbound()
        return Report(f"scip {model.getStatus()}", values, bound + program.offset)


def _model(program: Program) -> tuple[Any, list[Any]]:
    model = pyscipopt.Model()
    model.hideOutput()
    columns = (program.lower, program.upper, program.cost, program.integer)
    x = [
        model.addVar(vtype="I" if integer else "C", lb=lower, ub=upper, obj=cost)
        for lower, upper, cost, integer in zip(*(column.tolist() for column in columns), strict=True)
    ]
    for lower, upper, indices, values in program.rows():
        body = pyscipopt.quicksum(value * x[at] for at, value in zip(indices, values, strict=True))
        model.addCons(pyscipopt.ExprCons(body, max(lower, -model.infinity()), min(upper, model.infinity())))
    return model, x
