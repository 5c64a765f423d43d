"""Solves a program with OR-Tools: CP-SAT where everything is a whole number, SCIP otherwise."""

import math
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from ortools.linear_solver import linear_solver_pb2, pywraplp

from regretopt.deadline import Deadline
from regretopt.errors import SolverError
from regretopt.solvers.program import INFEASIBLE, UNKNOWN, Outcome, Program, unbounded
from regretopt.tolerances import CP_SAT_PRECISION, FEASIBILITY

CP_SAT_LARGEST_BOUND = 1e7
"""CP-SAT silently clips variables to this range (its mip_max_bound)."""

# Most programs here are small and only prove an incumbent, so plain branching beats cuts and probing.
SCIP_SETTINGS = f"""
misc/catchctrlc = FALSE
numerics/feastol = {FEASIBILITY}
separating/maxroundsroot = 1
separating/maxrounds = 0
presolving/maxrestarts = 0
propagating/probing/maxprerounds = 0
"""
CP_SAT_SETTINGS = (
    "catch_sigint_signal:false absolute_gap_limit:0 relative_gap_limit:0 mip_wanted_precision:{} num_workers:{}"
)


def solve(program: Program, deadline: Deadline, threads: int) -> Outcome:
    whole = _is_pure_integer(program)
    solver = pywraplp.Solver.CreateSolver("CP_SAT" if whole else "SCIP")
    if fault := solver.LoadModelFromProto(_model(program)):
        raise SolverError(f"OR-Tools refused the model: {fault}")
    solver.SetSolverSpecificParametersAsString(
        CP_SAT_SETTINGS.format(CP_SAT_PRECISION, threads) if whole else SCIP_SETTINGS
    )
    if math.isfinite(deadline.remaining):
        solver.SetTimeLimit(math.ceil(1000 * deadline.remaining) + 1)
    parameters = pywraplp.MPSolverParameters()
    parameters.SetDoubleParam(parameters.RELATIVE_MIP_GAP, 0.0)
    # The solve runs aside so that this thread can notice Ctrl-C.
    with ThreadPoolExecutor(1) as aside:
        running = aside.submit(solver.Solve, parameters)
        while not wait([running], timeout=0.05).done:
            if deadline.interrupted:
                solver.InterruptSolve()
    status = running.result()
    if status == solver.INFEASIBLE:
        return INFEASIBLE
    if status == solver.UNBOUNDED:
        raise unbounded()
    if status not in (solver.OPTIMAL, solver.FEASIBLE):
        # Without a solution, the objective and bound that it reports mean nothing.
        if deadline.expired:
            return UNKNOWN
        raise SolverError(f"OR-Tools stopped with status {status}")
    response = linear_solver_pb2.MPSolutionResponse()
    solver.FillSolutionResponseProto(response)
    values = np.array(response.variable_value)
    if status == solver.OPTIMAL and not program.integer.any():
        return Outcome(values, response.objective_value)
    return Outcome(values, solver.Objective().BestBound(), status != solver.OPTIMAL)


def _is_pure_integer(program: Program) -> bool:
    numbers = np.concatenate([program.matrix.data, program.row_lower, program.row_upper])
    bounded = np.abs([program.lower, program.upper]).max() <= CP_SAT_LARGEST_BOUND
    return bool(program.integer.all() and bounded and np.all(numbers == np.round(numbers)))


def _model(program: Program) -> Any:
    model = linear_solver_pb2.MPModelProto(objective_offset=program.offset)
    columns = (program.lower, program.upper, program.cost, program.integer)
    for lower, upper, cost, integer in zip(*(column.tolist() for column in columns), strict=True):
        model.variable.add(lower_bound=lower, upper_bound=upper, objective_coefficient=cost, is_integer=integer)
    for lower, upper, indices, values in program.rows():
        model.constraint.add(lower_bound=lower, upper_bound=upper, var_index=indices, coefficient=values)
    return model
