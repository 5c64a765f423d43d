"""Solves a program with any solver that Pyomo knows by name."""

import logging
import math
import threading
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.log import LoggingIntercept

from regretopt.deadline import Deadline
from regretopt.errors import InputError, SolverError
from regretopt.mip.program import INFEASIBLE, Outcome, Program

Condition = pyo.TerminationCondition
_LOCK = threading.Lock()  # Pyomo's solver interfaces hang when two threads use them

ZERO_GAP = {
    "highs": {"mip_rel_gap": 0, "mip_abs_gap": 0},
    "gurobi": {"MIPGap": 0},
    "cplex": {"mip_tolerances_mipgap": 0},
}
"""Solvers whose default gap is not zero. Another one's gap only leaves its bound looser."""


def open_solver(name: str) -> Any:
    with LoggingIntercept(module="pyomo", level=logging.CRITICAL):
        solver = pyo.SolverFactory(name) if name in pyo.SolverFactory else None
        if solver is None or not solver.available(exception_flag=False):
            raise InputError(f"solver {name!r} is not installed; highs and ortools always are")
    return solver


def solve(program: Program, deadline: Deadline, name: str) -> Outcome:
    model = _model(program)
    limit = {} if math.isinf(deadline.remaining) else {"timelimit": math.ceil(deadline.remaining)}
    options = next((dict(options) for family, options in ZERO_GAP.items() if family in name), {})
    with _LOCK, LoggingIntercept(module="pyomo", level=logging.CRITICAL):
        results = open_solver(name).solve(model, load_solutions=False, options=options, **limit)
        condition = results.solver.termination_condition
        if condition == Condition.infeasible:
            return INFEASIBLE
        if condition != Condition.optimal:
            if deadline.expired:
                return Outcome(None, -np.inf)
            raise SolverError(f"{name} stopped with {condition}")
        model.solutions.load_from(results)
    unused = np.clip(0, program.lower, program.upper)
    values = np.array([unused[at] if x.value is None else x.value for at, x in model.x.items()])
    objective = float(program.cost @ values) + program.offset
    reported = results.problem.lower_bound
    has_bound = reported is not None and math.isfinite(reported)
    # The constant is kept out of the model, since solvers differ on whether their bound includes it.
    return Outcome(values, min(objective, reported + program.offset) if has_bound else objective)


def _model(program: Program) -> Any:
    def finite(value: Any) -> float | None:
        return float(value) if math.isfinite(value) else None

    model = pyo.ConcreteModel()
    model.x = pyo.Var(
        range(len(program.cost)),
        domain=lambda _, at: pyo.Integers if program.integer[at] else pyo.Reals,
        bounds=lambda _, at: (finite(program.lower[at]), finite(program.upper[at])),
    )
    model.rows = pyo.ConstraintList()
    for lower, upper, columns, values in program.rows():
        body = pyo.quicksum(value * model.x[at] for at, value in zip(columns, values, strict=True))
        model.rows.add((finite(lower), body, finite(upper)))
    model.cost = pyo.Objective(expr=pyo.quicksum(cost * model.x[at] for at, cost in enumerate(program.cost.tolist())))
    return model
