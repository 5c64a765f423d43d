"""Turns what a solver reports into what is proven. Every back end's status is interpreted here and nowhere else.

| the solver says | it is believed if |
|---|---|
| optimal | its solution holds, no known solution beats its bound, and for an LP its duals prove the bound |
| infeasible | no solution is known, and a second try without presolve finds none |
| unbounded, or anything else | never: an improving ray is looked for, and must check out |

A doubtful answer gets one more try without presolve. If that is doubtful too, the outcome keeps the best solution
found and whatever bound could be checked, which may be none. An optimum that does not survive the rounding of its
whole numbers is branched on.
"""

import logging
import math
import time
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.errors import InputError
from regretopt.solvers.backends.base import Adapter, Report, SolverCall
from regretopt.solvers.backends.highs import Highs
from regretopt.solvers.program import INFEASIBLE, UNKNOWN, Outcome, Program
from regretopt.tolerances import CLOSED, CONTRADICTION, EXACT_SOLUTION, FEASIBILITY, OPTIMALITY, UNKNOWN_SOLVER_SLACK

logger = logging.getLogger(__name__)

QUICK_CLAIM_SECONDS = 0.25
"""A MIP that is called infeasible this quickly is solved again without presolve, the usual cause of a false claim.

A claim from a long search is not repeated, since proofs of optimality would take twice as long.
"""
HUGE_VALUE = 1e9
"""Columns are scaled to be far smaller, so a MIP's "optimum" beyond this may be a point along an unbounded ray."""
MOST_BRANCHES = 100
"""How many more programs may be solved for one whose optimum does not survive rounding."""


class Split(NamedTuple):
    """A branching decision: an integer column is at most `below`, or at least `below + 1`."""

    column: int
    below: float


class Status(Enum):
    """What a solver's own status means."""

    OPTIMAL = auto()
    STOPPED = auto()
    """Stopped by a time limit or Ctrl-C."""
    INFEASIBLE = auto()
    DOUBTFUL = auto()
    """Unbounded, "infeasible or unbounded", a numerical error, a crash, or a word that is not listed below."""


SOLVER_WORDS = {
    Status.OPTIMAL: {
        "highs": ("kOptimal",),
        "ortools": ("MPSOLVER_OPTIMAL",),
        "scip": ("optimal", "gaplimit"),
        "gurobi": ("OPTIMAL",),
        "cplex": ("optimal", "MIP_optimal", "optimal_tolerance"),
        "cbc": ("Optimal",),
        "glpk": ("OPTIMAL", "INTEGER OPTIMAL"),
        "pyomo": ("optimal",),
        "user": ("finished",),
    },
    Status.STOPPED: {
        "highs": ("kTimeLimit", "kInterrupt"),
        "ortools": ("MPSOLVER_FEASIBLE",),
        "scip": ("timelimit", "userinterrupt"),
        "gurobi": ("TIME_LIMIT", "INTERRUPTED"),
        "cplex": (
            *("abort_time_limit", "MIP_time_limit_feasible", "MIP_time_limit_infeasible"),
            *("abort_user", "MIP_abort_feasible", "MIP_abort_infeasible"),
        ),
        "cbc": ("Stopped on time", "Stopped on iterations", "Stopped on iterations or time", "Stopped on ctrl-c"),
        "glpk": ("TIME LIMIT",),
        "pyomo": ("maxTimeLimit",),
        "process": ("killed",),
        "user": ("stopped",),
    },
    Status.INFEASIBLE: {
        "highs": ("kInfeasible",),
        "ortools": ("MPSOLVER_INFEASIBLE",),
        "scip": ("infeasible",),
        "gurobi": ("INFEASIBLE",),
        "cplex": ("infeasible", "MIP_infeasible"),
        "cbc": ("Infeasible", "Integer infeasible"),
        "glpk": ("NO FEASIBLE SOLUTION",),
        "pyomo": ("infeasible",),
        "user": ("infeasible",),
    },
}
STATUSES = {
    f"{solver} {word}": status
    for status, by_solver in SOLVER_WORDS.items()
    for solver, words in by_solver.items()
    for word in words
}


class UnboundedError(InputError):
    """A program has a solution, and a ray along which its cost falls without end."""

    def __init__(self, message: str = "a criterion has no best value: give its variables bounds") -> None:
        super().__init__(message)


def verified_solve(adapter: Adapter, program: Program, call: SolverCall, attained: float = math.inf) -> Outcome:
    """Minimise a program, and return only what survives checking. `attained` is the cost of a known solution."""
    # Some solvers drop a row with no limits, and their duals would then not line up with the program's rows.
    if not (kept := np.isfinite(program.row_lower) | np.isfinite(program.row_upper)).all():
        lower, upper = program.row_lower[kept], program.row_upper[kept]
        program = replace(program, matrix=program.matrix[kept], row_lower=lower, row_upper=upper)
    outcome, first_split = _checked_solve(adapter, program, call, attained)
    if first_split is None:
        return outcome
    branched = _branched(adapter, program, call, outcome, first_split)
    bound = outcome.bound if _exceeds(branched.bound, attained) else min(branched.bound, attained)
    return replace(branched, bound=bound)


def _branched(adapter: Adapter, program: Program, call: SolverCall, root: Outcome, first_split: Split) -> Outcome:
    """Branch on integer variables that were whole only within tolerance, where a big-M made that matter."""
    best, cost, bound, cut_short = None, math.inf, math.inf, False
    waiting: list[tuple[Program, float]] = []

    def record(node: Program, outcome: Outcome, split: Split | None) -> None:
        nonlocal best, cost, bound
        if (values := outcome.values) is not None and _is_exact(node, values) and node.objective(values) < cost:
            best, cost = values, node.objective(values)
        if split is None:
            bound = min(bound, outcome.bound)
            return
        lower, upper = node.lower.copy(), node.upper.copy()
        upper[split.column], lower[split.column] = split.below, split.below + 1
        waiting.extend([(replace(node, upper=upper), outcome.bound), (replace(node, lower=lower), outcome.bound)])

    record(program, root, first_split)
    for _ in range(MOST_BRANCHES):
        while waiting and waiting[-1][1] >= cost - FEASIBILITY:
            bound = min(bound, waiting.pop()[1])
        if cut_short or not waiting:
            break
        node, inherited = waiting.pop()
        outcome, split = _checked_solve(adapter, node, call)
        record(node, replace(outcome, bound=max(outcome.bound, inherited)), split)
        cut_short = outcome.cut_short
    bound = min([bound, cost, *(inherited for _, inherited in waiting)])
    return Outcome(root.values if best is None and bound < math.inf else best, bound, cut_short)


def _checked_solve(
    adapter: Adapter, program: Program, call: SolverCall, attained: float = math.inf
) -> tuple[Outcome, Split | None]:
    """Solve one program, with a retry if needed. Also returns where to branch if rounding breaks its optimum."""
    if not call.seconds:
        return UNKNOWN, None
    evidence, started = _Evidence(adapter, program, attained), time.perf_counter()
    status = evidence.solve(call)
    if status in (Status.INFEASIBLE, Status.DOUBTFUL):
        if evidence.attained == math.inf and _is_infeasible(evidence, status, call, time.perf_counter() - started):
            return INFEASIBLE, None
        if evidence.attained < math.inf and _has_improving_ray(program, call):
            raise UnboundedError
        status = evidence.solve(replace(call, cautious=True))
    values, bound = evidence.values, evidence.bound
    is_open = values is None or not _is_exact(program, values) or _exceeds(program.objective(values), bound)
    split = evidence.split if is_open and status is not Status.STOPPED else None
    return Outcome(values, bound, status is Status.STOPPED), split


def _is_exact(program: Program, values: Floats) -> bool:
    """Test whether a solution stays feasible when its integer variables are rounded."""
    return _branching_decision(program, values) is None


def _branching_decision(program: Program, values: Floats) -> Split | None:
    """Choose the integer variable with the largest coefficient in the rows that rounding breaks, if there is one.

    Only rows count that are broken by little enough for a solver's tolerance, times that coefficient, to explain it.
    """
    is_free = program.integer & (program.lower < program.upper)
    if not (is_free.any() and np.isfinite(values).all()):
        return None
    sums = program.matrix @ np.where(program.integer, values.round(), values)
    excess = np.maximum(program.row_lower - sums, sums - program.row_upper)
    broken = np.flatnonzero(excess > FEASIBILITY)
    entries = program.matrix[broken].tocoo()
    sizes = np.abs(entries.data) * is_free[entries.col]
    sizes[excess[broken][entries.row] > UNKNOWN_SOLVER_SLACK * sizes] = 0
    if not sizes.any():
        return None
    at = int(entries.col[sizes.argmax()])
    return Split(at, float(np.clip(np.floor(values[at]), program.lower[at], program.upper[at] - 1)))


class _Evidence:
    """The best solution and the best bound that the tries on one program have given."""

    def __init__(self, adapter: Adapter, program: Program, attained: float) -> None:
        self.adapter, self.program, self.attained = adapter, program, attained
        self.values: Floats | None = None
        self.bound = -math.inf
        self.split: Split | None = None

    def solve(self, call: SolverCall) -> Status:
        """Run the solver once. The status is DOUBTFUL if any part of its answer fails a check."""
        program = self.program
        status, report = self._run(program, call)
        if status is Status.OPTIMAL and (report.values is None or self._may_lie_on_ray(report.values, call)):
            return Status.DOUBTFUL
        if status not in (Status.OPTIMAL, Status.STOPPED):
            return status
        if report.duals is not None and report.values is not None:
            bound = dual_bound(program, report.duals, report.values)
            if status is Status.OPTIMAL and _exceeds(self.attained, bound):
                status = Status.DOUBTFUL
        else:
            slack = self.adapter.capabilities.slack * max(abs(report.bound - program.offset), 1)
            bound = report.bound - slack if math.isfinite(report.bound) else -math.inf
        if _exceeds(bound, self.attained):
            return Status.DOUBTFUL if status is Status.OPTIMAL else status
        self.bound = min(max(self.bound, bound), self.attained)
        return status

    def look_for_solution(self, call: SolverCall) -> Status:
        """Run the solver with no objective, so that it cannot confuse an unbounded program with an infeasible one."""
        return self._run(replace(self.program, cost=np.zeros_like(self.program.cost)), call)[0]

    def _run(self, program: Program, call: SolverCall) -> tuple[Status, Report]:
        """Run the solver, and keep its solution if that holds and is the best so far."""
        if not (allowed := call.seconds):
            return Status.STOPPED, Report("")
        report = self.adapter.run(program, call)
        status = STATUSES.get(report.status, Status.DOUBTFUL)
        if status is not Status.OPTIMAL:
            logger.debug("the %s program ended with %r", program.name, report.status)
            # cbc stops a little early, and may call infeasible what it had no time to solve.
            if status is not Status.STOPPED and call.seconds < allowed / 10:
                return Status.STOPPED, Report("")
        if status is Status.OPTIMAL and report.values is not None:
            self.split = _branching_decision(program, report.values)
        # A solver that is stopped before its first solution may hand over that of a relaxation.
        if status not in (Status.OPTIMAL, Status.STOPPED) or report.values is None or not program.admits(report.values):
            return status, report._replace(values=None)
        values = _refined(self.program, report.values, call)
        cost = self.program.objective(values)
        if self.values is None or cost < self.program.objective(self.values):
            self.values, self.attained = values, min(self.attained, cost)
        return status, report

    def _may_lie_on_ray(self, values: Floats, call: SolverCall) -> bool:
        return bool(np.abs(values).max() > HUGE_VALUE) and _has_improving_ray(self.program, call)


def _exceeds(larger: float, smaller: float) -> bool:
    """Test whether `larger` exceeds `smaller` by more than any solver's tolerance explains."""
    return larger > smaller and larger - smaller > CONTRADICTION * max(min(abs(larger), abs(smaller)), 1)


def _is_infeasible(evidence: _Evidence, status: Status, call: SolverCall, seconds: float) -> bool:
    """Confirm that a program with no known solution is infeasible, after a first try that took `seconds`."""
    program, cautious = evidence.program, replace(call, cautious=True)
    if status is Status.DOUBTFUL or not program.integer.any() or _may_be_unbounded(program):
        return evidence.look_for_solution(cautious) is Status.INFEASIBLE
    if seconds < QUICK_CLAIM_SECONDS:
        # Without presolve the search may be endless, so it has only a brief chance to refute the claim.
        evidence.solve(replace(cautious, _deadline=call._deadline.within(QUICK_CLAIM_SECONDS / 5 + 2 * seconds)))
    return evidence.values is None


def _may_be_unbounded(program: Program) -> bool:
    return bool(np.isinf(np.where(program.cost > 0, program.lower, program.upper)[program.cost != 0]).any())


def _has_improving_ray(program: Program, call: SolverCall) -> bool:
    """Test whether the cost falls along a direction that no row or bound ever blocks.

    With rational data, a feasible MIP is unbounded exactly if its relaxation has such a ray.
    """
    if not _may_be_unbounded(program):
        return False
    cone = replace(
        program,
        cost=program.cost / np.abs(program.cost).max(),
        offset=0.0,
        row_lower=np.where(np.isinf(program.row_lower), -np.inf, 0.0),
        row_upper=np.where(np.isinf(program.row_upper), np.inf, 0.0),
        lower=np.where(np.isinf(program.lower), -1.0, 0.0),
        upper=np.where(np.isinf(program.upper), 1.0, 0.0),
    )
    if (ray := _relaxed_optimum(cone, call)) is None or not ray.any():
        return False
    ray /= np.abs(ray).max()
    holds = replace(cone, integer=np.zeros_like(cone.integer)).admits(ray, OPTIMALITY)
    return holds and bool(cone.cost @ ray < -FEASIBILITY * (np.abs(cone.cost) @ np.abs(ray)))


def _refined(program: Program, values: Floats, call: SolverCall) -> Floats:
    """Round a solution's integer variables and, if that violates a row, solve its continuous part again.

    A solver may use up its tolerance on a whole number, and a big-M multiplies that error.
    """
    rounded = np.where(program.integer, values.round(), values)
    if program.admits(rounded, EXACT_SOLUTION if program.integer.any() else FEASIBILITY) or program.integer.all():
        return rounded
    fixed = replace(
        program,
        lower=np.where(program.integer, rounded, program.lower),
        upper=np.where(program.integer, rounded, program.upper),
    )
    exact = _relaxed_optimum(fixed, call)
    return values if exact is None else exact


def _relaxed_optimum(program: Program, call: SolverCall) -> Floats | None:
    relaxed = replace(program, integer=np.zeros_like(program.integer))
    return Highs().run(relaxed, SolverCall(call._deadline, 1, {}, cautious=True)).values


def dual_bound(program: Program, duals: Floats, values: Floats) -> float:
    """Return the lower bound on an LP that some row multipliers prove, by weak duality.

    A reduced cost that is 0 but for rounding is charged at the solution's `values`, not at its variable's bound. So is
    one within the solvers' tolerance where that bound is infinite.
    """
    limits = np.where(duals > 0, program.row_lower, program.row_upper)
    duals, limits = np.where(np.isfinite(limits), [duals, limits], 0.0)
    reduced = program.cost - duals @ program.matrix
    sizes = np.maximum(np.abs(program.cost) + np.abs(duals) @ abs(program.matrix), np.abs(program.cost).max())
    ends = np.where(reduced > 0, program.lower, program.upper)
    ends = np.where(np.abs(reduced) <= np.where(np.isinf(ends), FEASIBILITY, CLOSED) * sizes, values, ends)
    return float(duals @ limits + reduced @ ends) + program.offset
