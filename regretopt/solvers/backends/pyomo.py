"""Solves a program through Pyomo: with a user's own solver object, or a solver that has no adapter of its own."""

import logging
import math
import subprocess
import threading
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from pyomo.common.errors import ApplicationError
from pyomo.common.log import LoggingIntercept
from pyomo.common.tempfiles import TempfileManager
from pyomo.solvers.plugins.solvers.persistent_solver import PersistentSolver

from regretopt.errors import SolverError
from regretopt.solvers.backends.base import (
    CBC,
    CPLEX,
    GLPK,
    GUROBI,
    HIGHS,
    MAGNIFICATION,
    SCIP,
    Capabilities,
    Options,
    Report,
    SolverCall,
    refuse_overrides,
)
from regretopt.solvers.backends.highs import own_scheduler
from regretopt.solvers.program import Program
from regretopt.tolerances import CBC_SLACK, GLPK_SLACK, UNKNOWN_SOLVER_SLACK

Condition = pyo.TerminationCondition
WITH_SOLUTION = (Condition.optimal, Condition.feasible, Condition.maxTimeLimit)
_LOCK = threading.Lock()  # Pyomo's solver interfaces hang when two threads use them


class Profile(NamedTuple):
    """What is known of a solver: the options that make it precise, and how precise it then is."""

    options: Options
    slack: float
    time_option: str | None = None
    """Its own option for the time limit, where some of Pyomo's interfaces do not pass theirs on."""


PROFILES = {
    "cbc": Profile(CBC, CBC_SLACK),
    "glpk": Profile(GLPK, GLPK_SLACK),
    "gurobi": Profile(GUROBI, 0.0, "TimeLimit"),
    "cplex": Profile(CPLEX, 0.0, "timelimit"),
    "highs": Profile(HIGHS, 0.0),
    "scip": Profile(SCIP, 0.0),
}
UNKNOWN_SOLVER = Profile({}, UNKNOWN_SOLVER_SLACK)


def is_available(name: str) -> bool:
    with LoggingIntercept(module="pyomo", level=logging.CRITICAL):
        return name in pyo.SolverFactory and bool(pyo.SolverFactory(name).available(exception_flag=False))


def name_of(solver: Any) -> str:
    """Return the name under which Pyomo registers a solver object, which selects its `Profile`."""
    registered = (name for name in pyo.SolverFactory if pyo.SolverFactory.get_class(name) is type(solver))
    return str(getattr(solver, "name", None) or next(registered, type(solver).__name__))


@dataclass(frozen=True)
class Pyomo:
    name: str
    opened: Any = None
    """The user's own solver object, to use in place of a new one of that name."""

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(options=True, slack=self._profile.slack)

    @property
    def _profile(self) -> Profile:
        """The solver's profile. Pyomo's names join the solver's with the interface's, as in appsi_cbc."""
        return next((profile for word, profile in PROFILES.items() if word in self.name.casefold()), UNKNOWN_SOLVER)

    def run(self, program: Program, call: SolverCall, /) -> Report:
        refuse_overrides(self.name, call.options, self._profile.options)
        model = _model(program)
        with _LOCK, LoggingIntercept(module="pyomo", level=logging.CRITICAL), own_scheduler():
            try:
                if not (seconds := call.seconds):  # to Pyomo, a limit of 0 is no limit
                    return Report("process killed")
                results = self._results(model, call, seconds)
            except subprocess.TimeoutExpired:
                TempfileManager.pop()  # the files of the solver that Pyomo ended
                return Report("process killed")
            except Exception as error:  # each interface has its own errors for a bad option
                if isinstance(error, ApplicationError) and not call.seconds:  # Ctrl-C reaches the solver too
                    return Report("process killed")
                raise SolverError(f"{self.name} failed: {type(error).__name__}: {error}") from error
            condition = results.solver.termination_condition
            if condition not in WITH_SOLUTION or not len(results.solution):
                return Report(f"pyomo {condition}")
            model.solutions.load_from(results)
        unused = np.clip(0, program.lower, program.upper)
        values = np.array([unused[at] if x.value is None else x.value for at, x in model.x.items()])
        reported, finished = results.problem.lower_bound, condition == Condition.optimal
        if reported is not None and math.isfinite(reported):
            bound = reported / MAGNIFICATION
            # The bound of an unfinished search is read from a log, with few digits.
            bound -= 0.0 if finished else UNKNOWN_SOLVER_SLACK * max(abs(bound), 1)
        else:
            # An unknown solver's "optimal" may hide a gap.
            bound = float(program.cost @ values) if finished and self._profile is not UNKNOWN_SOLVER else -math.inf
        return Report(f"pyomo {condition}", values, bound + program.offset)

    def _results(self, model: Any, call: SolverCall, seconds: float) -> Any:
        solver = pyo.SolverFactory(self.name) if self.opened is None else self.opened
        options, limit = {**call.options, **self._profile.options}, {}
        if math.isfinite(seconds) and self._profile.time_option:
            options[self._profile.time_option] = seconds
        elif math.isfinite(seconds):
            limit["timelimit"] = seconds if self.name == "cbc" else math.ceil(seconds)
        if isinstance(solver, PersistentSolver):
            solver.set_instance(model)
        return solver.solve(model, load_solutions=False, options=options, **limit)


def _model(program: Program) -> Any:
    """Write the program in Pyomo, without its offset, since solvers differ on whether their bound includes that."""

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
