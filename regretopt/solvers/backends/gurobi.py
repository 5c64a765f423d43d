"""Solves a program with Gurobi, through gurobipy."""

import threading
from typing import Any

import gurobipy
import numpy as np

from regretopt.errors import SolverError
from regretopt.solvers.backends.base import (
    GUROBI,
    Capabilities,
    Report,
    SolverCall,
    bad_option,
    refuse_overrides,
    run_interruptibly,
)
from regretopt.solvers.program import Program

STATUS_NAMES = {getattr(gurobipy.GRB.Status, name): name for name in dir(gurobipy.GRB.Status) if name.isupper()}
UNSAFE_OPTIONS = ("Cutoff", "BestObjStop", "BestBdStop")
_environments = threading.local()  # starting one checks the licence, and threads may not share one


class Gurobi:
    capabilities = Capabilities(threads=True, options=True, slack=0.0)

    def run(self, program: Program, call: SolverCall, /) -> Report:
        refuse_overrides("gurobi", call.options, [*GUROBI, *UNSAFE_OPTIONS, "TimeLimit"])
        try:
            if not hasattr(_environments, "own"):
                _environments.own = gurobipy.Env(params={"OutputFlag": 0})
            with gurobipy.Model(env=_environments.own) as model:
                return _solve(model, program, call)
        except gurobipy.GurobiError as error:  # such as a model too large for the licence
            raise SolverError(f"gurobi failed: {error}") from None


def _solve(model: Any, program: Program, call: SolverCall) -> Report:
    kinds = np.where(program.integer, "I", "C")
    x = model.addMVar(len(program.cost), lb=program.lower, ub=program.upper, obj=program.cost, vtype=kinds)
    rows, senses, limits = program.one_sided_rows()
    model.addMConstr(program.matrix[rows], x, senses, limits)
    caution = {"Presolve": 0, "NumericFocus": 3} if call.cautious else {}
    for name, value in {"Threads": call.threads, **call.options, **GUROBI, **caution}.items():
        try:
            model.setParam(name, value)
        except (gurobipy.GurobiError, TypeError, ValueError):
            raise bad_option("gurobi", name, value) from None
    model.setParam("TimeLimit", call.seconds)
    run_interruptibly(model.optimize, model.terminate, call)
    status, values = f"gurobi {STATUS_NAMES[model.Status]}", np.array(x.X) if model.SolCount else None
    if program.integer.any():
        return Report(status, values, getattr(model, "ObjBound", -np.inf) + program.offset)
    if model.Status != gurobipy.GRB.OPTIMAL:
        return Report(status, values)
    duals = model.getAttr("Pi", model.getConstrs())
    return Report(status, values, duals=np.bincount(rows, duals, len(program.row_lower)).astype(float))
