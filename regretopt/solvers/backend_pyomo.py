"""Solves a program with any solver that Pyomo knows by name."""

import logging
import math
import subprocess
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.errors import ApplicationError
from pyomo.common.log import LoggingIntercept
from pyomo.common.tempfiles import TempfileManager

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.errors import InputError, SolverError
from regretopt.solvers.backend_highs import own_scheduler
from regretopt.solvers.named_solvers import UNKNOWN_SOLVER, Profile, profile_of, refuse_overrides
from regretopt.solvers.program import INFEASIBLE, UNKNOWN, Outcome, Program, unbounded

Condition = pyo.TerminationCondition
_LOCK = threading.Lock()  # Pyomo's solver interfaces hang when two threads use them

MAGNIFICATION = 1024.0
"""Of the objective, so that a solver's absolute tolerances on it count for less."""
WITH_SOLUTION = (Condition.optimal, Condition.feasible, Condition.maxTimeLimit)


def open_solver(name: str) -> Any:
    with LoggingIntercept(module="pyomo", level=logging.CRITICAL):
        solver = pyo.SolverFactory(name) if name in pyo.SolverFactory else None
        if solver is None or not solver.available(exception_flag=False):
            raise InputError(f"solver {name!r} is not installed; highs and ortools always are")
    return solver


def name_of(solver: Any) -> str:
    """The name that Pyomo makes it under, which says how precise it is. Not every interface keeps its own."""
    registered = (name for name in pyo.SolverFactory if pyo.SolverFactory.get_class(name) is type(solver))
    return str(getattr(solver, "name", None) or next(registered, type(solver).__name__))


def solve(
    program: Program, deadline: Deadline, name: str, options: Mapping[str, Any] | None = None, opened: Any = None
) -> Outcome:
    """`opened` is a solver object to use in place of a new one of that name."""
    model, profile = _model(program), profile_of(name)
    refuse_overrides(name, options or {}, profile.options)
    options = {**(options or {}), **profile.options}
    with _LOCK, LoggingIntercept(module="pyomo", level=logging.CRITICAL), own_scheduler():
        solver, allowed = open_solver(name) if opened is None else opened, deadline.remaining
        if not allowed:  # to Pyomo, a limit of 0 is no limit
            return UNKNOWN
        limit = {} if math.isinf(allowed) else {"timelimit": allowed if name == "cbc" else math.ceil(allowed)}
        try:
            results = solver.solve(model, load_solutions=False, options=options, **limit)
        except subprocess.TimeoutExpired:
            TempfileManager.pop()  # the files of the solver that Pyomo ended
            return UNKNOWN
        except ApplicationError as error:
            if deadline.expired:  # Ctrl-C reaches the solver too
                return UNKNOWN
            raise SolverError(f"{name} failed: {error}") from None
        except Exception as error:  # each interface has its own errors for a bad option
            raise SolverError(f"{name} failed: {type(error).__name__}: {error}") from error
        condition = results.solver.termination_condition
        # cbc stops a little early, and what it had no time to solve it may call infeasible.
        rushed = condition == Condition.maxTimeLimit or deadline.remaining < allowed / 10
        if condition != Condition.optimal and not rushed:
            if condition == Condition.infeasible:
                return INFEASIBLE
            raise unbounded() if condition == Condition.unbounded else SolverError(f"{name} stopped with {condition}")
        if condition not in WITH_SOLUTION or not len(results.solution):
            return UNKNOWN
        model.solutions.load_from(results)
    unused = np.clip(0, program.lower, program.upper)
    values = np.array([unused[at] if x.value is None else x.value for at, x in model.x.items()])
    finished = condition == Condition.optimal
    bound = _bound(program, values, results.problem.lower_bound, finished, profile)
    # A solver that is stopped before its first solution may hand over that of a relaxation.
    return Outcome(values if finished or program.admits(values) else None, bound, not finished)


def _bound(program: Program, values: Floats, reported: float | None, finished: bool, profile: Profile) -> float:
    """The constant is kept out of the model, since solvers differ on whether their bound includes it."""
    objective = float(program.cost @ values)
    if reported is not None and math.isfinite(reported):
        bound = min(objective, reported / MAGNIFICATION)
    elif finished and (profile.closes_gap or not program.integer.any()):
        bound = objective
    else:
        return -math.inf
    # The bound of an unfinished search is read from a log, with few digits.
    slack = profile.slack if finished else UNKNOWN_SOLVER.slack
    return bound - slack * max(abs(bound), 1) + program.offset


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
    costs = (MAGNIFICATION * program.cost).tolist()
    model.cost = pyo.Objective(expr=pyo.quicksum(cost * model.x[at] for at, cost in enumerate(costs)))
    return model
