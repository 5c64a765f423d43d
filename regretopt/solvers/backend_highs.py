"""Solves a program with HiGHS."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import highspy
import numpy as np

from regretopt.deadline import Deadline
from regretopt.errors import InputError, SolverError
from regretopt.solvers.named_solvers import refuse_overrides
from regretopt.solvers.program import INFEASIBLE, Outcome, Program, unbounded
from regretopt.tolerances import FEASIBILITY, OPTIMALITY, SMALLEST_COEFFICIENT

Status = highspy.HighsModelStatus

FOR_PROOFS = {
    **{f"mip_heuristic_run_{name}": False for name in ("feasibility_jump", "rins", "rens", "root_reduced_cost")},
    **dict.fromkeys(("mip_allow_restart", "mip_detect_symmetry", "mip_allow_cut_separation_at_nodes"), False),
    "mip_pscost_minreliable": 0,
}
"""Most programs here are small and only prove an incumbent, so plain branching beats the search for better ones."""
FOR_SOLUTIONS = FOR_PROOFS | dict.fromkeys(
    ("mip_heuristic_run_rins", "mip_heuristic_run_rens", "mip_heuristic_run_root_reduced_cost", "mip_allow_restart"),
    True,
)
CHANGE_THE_PROGRAM = (
    "objective_bound",
    "solve_relaxation",
    "infinite_bound",
    "infinite_cost",
    "kkt_tolerance",
    "user_bound_scale",
    "user_objective_scale",
)


def quiet_highs(**options: object) -> Any:
    highs = highspy.Highs()
    for name, value in {"output_flag": False, "threads": 1, **options}.items():
        highs.setOptionValue(name, value)
    return highs


@contextmanager
def own_scheduler() -> Iterator[None]:
    """Every run needs this. HiGHS fixes its number of threads at a thread's first run, and fails on a run that asks
    for another, so neither the user's runs nor ours may leave theirs behind."""
    highspy.Highs.resetGlobalScheduler(True)
    try:
        yield
    finally:
        highspy.Highs.resetGlobalScheduler(True)


def pass_program(highs: Any, program: Program) -> None:
    matrix = program.matrix
    status = highs.passModel(
        len(program.cost),
        matrix.shape[0],
        matrix.nnz,
        int(highspy.MatrixFormat.kRowwise),
        int(highspy.ObjSense.kMinimize),
        program.offset,
        program.cost,
        program.lower,
        program.upper,
        program.row_lower,
        program.row_upper,
        matrix.indptr.astype(np.int32),
        matrix.indices.astype(np.int32),
        matrix.data.astype(float),
        program.integer.astype(np.int32),
    )
    if status == highspy.HighsStatus.kError:
        raise SolverError("HiGHS refused the model: a coefficient is too large")


def solve(program: Program, deadline: Deadline, threads: int, options: Mapping[str, Any]) -> Outcome:
    fixed = {
        "threads": threads,
        "time_limit": deadline.remaining,
        "mip_rel_gap": 0.0,
        "mip_abs_gap": OPTIMALITY,
        "mip_feasibility_tolerance": FEASIBILITY,
        "primal_feasibility_tolerance": FEASIBILITY,
        "dual_feasibility_tolerance": OPTIMALITY,
        "small_matrix_value": SMALLEST_COEFFICIENT,
    }
    refuse_overrides("highs", options, [*fixed, *CHANGE_THE_PROGRAM])
    highs = quiet_highs(**fixed, **(FOR_SOLUTIONS if program.needs_heuristics else FOR_PROOFS))
    for name, value in options.items():
        if highs.setOptionValue(name, value) == highspy.HighsStatus.kError:
            raise InputError(f"highs has no option {name!r} that can be {value!r}")
    pass_program(highs, program)
    # Python runs its Ctrl-C handler only when called back.
    highs.cbMipInterrupt.subscribe(lambda event: event.interrupt(deadline.expired))
    with own_scheduler():
        highs.run()
    status, info = highs.getModelStatus(), highs.getInfo()
    if status == Status.kInfeasible:
        return INFEASIBLE
    if status in (Status.kUnbounded, Status.kUnboundedOrInfeasible):
        raise unbounded()
    if status not in (Status.kOptimal, Status.kTimeLimit, Status.kInterrupt):
        raise SolverError(f"HiGHS stopped with {highs.modelStatusToString(status)!r}")
    found = info.primal_solution_status == highspy.kSolutionStatusFeasible
    linear_bound = info.objective_function_value if status == Status.kOptimal else -np.inf
    bound = info.mip_dual_bound if program.integer.any() else linear_bound
    return Outcome(np.array(highs.getSolution().col_value) if found else None, bound, status != Status.kOptimal)
