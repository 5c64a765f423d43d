"""Solves a program with HiGHS."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import highspy
import numpy as np

from regretopt.deadline import Deadline
from regretopt.errors import SolverError
from regretopt.solvers.backends.base import HIGHS, Capabilities, Report, SolverCall, bad_option, refuse_overrides
from regretopt.solvers.program import Program
from regretopt.tolerances import SMALLEST_COEFFICIENT

Status = highspy.HighsModelStatus

CHOOSE_SIMPLEX = 0
"""HiGHS then takes the primal method after a change of costs, and the dual after a change of bounds."""

PRECISION = {**HIGHS, "small_matrix_value": SMALLEST_COEFFICIENT}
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
UNSAFE_OPTIONS = (
    "objective_bound",
    "solve_relaxation",
    "infinite_bound",
    "infinite_cost",
    "kkt_tolerance",
    "user_bound_scale",
    "user_objective_scale",
)


def quiet_highs(**options: object) -> Any:
    """Create a HiGHS instance that prints nothing and uses one thread, unless the options say otherwise."""
    highs = highspy.Highs()
    for name, value in {"output_flag": False, "threads": 1, **options}.items():
        highs.setOptionValue(name, value)
    return highs


@contextmanager
def own_scheduler() -> Iterator[None]:
    """Reset HiGHS's thread scheduler before and after a run. Every run needs this.

    HiGHS fixes its number of threads at the first run in a thread, and fails on a run that asks for another number. So
    neither the user's runs nor ours may leave a scheduler behind.
    """
    highspy.Highs.resetGlobalScheduler(True)
    try:
        yield
    finally:
        highspy.Highs.resetGlobalScheduler(True)


def resolve(highs: Any, deadline: Deadline) -> bool:
    """Solve a loaded model again before the deadline, and return whether it ended at an optimum."""
    # HiGHS compares its limit with the total time of all of a model's runs.
    highs.setOptionValue("time_limit", highs.getRunTime() + deadline.remaining)
    with own_scheduler():
        highs.run()
    return bool(highs.getModelStatus() == Status.kOptimal)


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


class Highs:
    capabilities = Capabilities(threads=True, options=True, slack=0.0)

    def run(self, program: Program, call: SolverCall, /) -> Report:
        fixed = {"threads": call.threads, "time_limit": call.seconds, **PRECISION}
        refuse_overrides("highs", call.options, [*fixed, *UNSAFE_OPTIONS])
        highs = quiet_highs(**fixed, **(FOR_SOLUTIONS if program.needs_heuristics else FOR_PROOFS))
        for name, value in {**call.options, **({"presolve": "off"} if call.cautious else {})}.items():
            if highs.setOptionValue(name, value) == highspy.HighsStatus.kError:
                raise bad_option("highs", name, value)
        pass_program(highs, program)
        # Python runs its Ctrl-C handler only when called back.
        highs.cbMipInterrupt.subscribe(lambda event: event.interrupt(not call.seconds))
        with own_scheduler():
            highs.run()
        status, info, solution = f"highs {highs.getModelStatus().name}", highs.getInfo(), highs.getSolution()
        found = info.primal_solution_status == highspy.kSolutionStatusFeasible
        values = np.array(solution.col_value) if found else None
        if program.integer.any():
            return Report(status, values, info.mip_dual_bound)
        return Report(status, values, duals=np.array(solution.row_dual) if solution.dual_valid else None)


def write_mps(program: Program, path: Path) -> None:
    """Write the program as a minimisation, with its columns in order and every digit kept."""
    highs = quiet_highs(small_matrix_value=SMALLEST_COEFFICIENT)
    pass_program(highs, program)
    highs.writeModel(str(path))
