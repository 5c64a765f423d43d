"""Solves a program with OR-Tools: CP-SAT where everything is a whole number, Glop for an LP, and SCIP otherwise."""

import math
from functools import partial
from typing import Any

import numpy as np
from ortools.linear_solver import linear_solver_pb2, pywraplp

from regretopt.errors import SolverError
from regretopt.solvers.backends.base import Capabilities, Report, SolverCall, run_interruptibly
from regretopt.solvers.program import Program
from regretopt.tolerances import CP_SAT_PRECISION, FEASIBILITY, OPTIMALITY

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
    f"catch_sigint_signal:false absolute_gap_limit:0 relative_gap_limit:0 mip_wanted_precision:{CP_SAT_PRECISION}"
)


class OrTools:
    capabilities = Capabilities(threads=True, slack=0.0)  # no options, since the program decides which solver runs

    def run(self, program: Program, call: SolverCall, /) -> Report:
        solver, parameters = _configured(program, call)
        if fault := solver.LoadModelFromProto(_model(program)):
            raise SolverError(f"OR-Tools refused the model: {fault}")
        if math.isfinite(call.seconds):
            solver.SetTimeLimit(math.ceil(1000 * call.seconds) + 1)
        code = run_interruptibly(partial(solver.Solve, parameters), solver.InterruptSolve, call)
        status = f"ortools {linear_solver_pb2.MPSolverResponseStatus.Name(code)}"
        if code not in (solver.OPTIMAL, solver.FEASIBLE):
            return Report(status)  # without a solution, the bound that it reports means nothing
        response = linear_solver_pb2.MPSolutionResponse()
        solver.FillSolutionResponseProto(response)
        values = np.array(response.variable_value)
        if program.integer.any():
            return Report(status, values, solver.Objective().BestBound())
        return Report(status, values, duals=np.array(response.dual_value))


def _configured(program: Program, call: SolverCall) -> tuple[Any, Any]:
    """Return the solver that suits the program, and the parameters to call it with."""
    parameters = pywraplp.MPSolverParameters()
    if call.cautious:
        parameters.SetIntegerParam(parameters.PRESOLVE, parameters.PRESOLVE_OFF)
    if not program.integer.any():
        parameters.SetDoubleParam(parameters.PRIMAL_TOLERANCE, OPTIMALITY)
        parameters.SetDoubleParam(parameters.DUAL_TOLERANCE, OPTIMALITY)
        return pywraplp.Solver.CreateSolver("GLOP"), parameters
    parameters.SetDoubleParam(parameters.RELATIVE_MIP_GAP, 0.0)
    if _is_pure_integer(program):
        solver = pywraplp.Solver.CreateSolver("CP_SAT")
        presolve = str(not call.cautious).lower()
        settings = f"{CP_SAT_SETTINGS} num_workers:{call.threads} cp_model_presolve:{presolve}"
    else:
        solver, settings = pywraplp.Solver.CreateSolver("SCIP"), SCIP_SETTINGS
    solver.SetSolverSpecificParametersAsString(settings)
    return solver, parameters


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
