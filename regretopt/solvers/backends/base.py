"""The interfaces that a solver implements, and the options that make each known solver precise."""

import math
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.display import brief
from regretopt.errors import InputError, SolverError, listing
from regretopt.solvers.program import Outcome, Program
from regretopt.tolerances import CONTRADICTION, FEASIBILITY, OPTIMALITY, UNKNOWN_SOLVER_SLACK

Returned = TypeVar("Returned")


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a back end can do."""

    integers: bool = True
    """Whether it supports integer variables. If not, a program that has any raises InputError."""
    threads: bool = False
    """Whether it can use several threads. If not, it is asked for one."""
    options: bool = False
    """Whether it takes options. If not, giving any raises InputError."""
    slack: float = UNKNOWN_SOLVER_SLACK
    """The largest error in its bounds, for an objective of order 1. Bounds are widened by this."""


@dataclass(frozen=True)
class SolverCall:
    """The limits and settings of one call to a back end."""

    _deadline: Deadline = field(repr=False)
    threads: int
    """How many threads the back end may use."""
    options: Mapping[str, Any]
    """The options that were given to `Solver`."""
    cautious: bool = False
    """Whether this is a second try after a doubtful answer. Turn presolve off, if there is one."""

    @property
    def seconds(self) -> float:
        """The time left: infinite without a limit, and 0 after Ctrl-C."""
        return self._deadline.remaining


class BackEnd(Protocol):
    """The interface of a custom solver. Its solutions are checked, but proofs rest on the bounds that it returns."""

    @property
    def capabilities(self) -> Capabilities:
        """What the back end can do. A plain attribute is enough."""

    def solve(self, program: Program, call: SolverCall, /) -> Outcome:
        """Minimise the program within the limits of `call`, and return the best solution and a lower bound."""


class Report(NamedTuple):
    """A solver's answer as it gave it, before `verification` interprets and checks it."""

    status: str
    """The solver's own status, after the name of its interface, as in "highs kOptimal"."""
    values: Floats | None = None
    bound: float = -math.inf
    """The lower bound that it claims, with the offset."""
    duals: Floats | None = None
    """For an LP, a multiplier for each row, such that `cost - duals @ matrix` are the reduced costs."""


class Adapter(Protocol):
    """Passes a program to one solver, and reports what it said."""

    @property
    def capabilities(self) -> Capabilities: ...

    def run(self, program: Program, call: SolverCall, /) -> Report: ...


@dataclass(frozen=True)
class UserBackEnd:
    """The adapter for a user's own back end. An answer that cannot be right is a bug there, so it is an error."""

    inner: BackEnd

    @property
    def capabilities(self) -> Capabilities:
        return self.inner.capabilities

    def run(self, program: Program, call: SolverCall, /) -> Report:
        # Programs are reused, so the back end gets copies of the arrays.
        copies = {name: value.copy() for name, value in vars(program).items() if hasattr(value, "copy")}
        try:
            return self._report(program, self.inner.solve(replace(program, **copies), call))
        except Exception as error:
            cause = error if isinstance(error, SolverError) else f"{type(error).__name__}: {error}"
            raise SolverError(f"the solver {type(self.inner).__name__} failed: {cause}") from error

    def _report(self, program: Program, outcome: object) -> Report:
        if not isinstance(outcome, Outcome):
            raise SolverError(f"it must return an Outcome, not {brief(outcome)}")
        if math.isnan(bound := float(outcome.bound)):
            raise SolverError("its bound is not a number")
        if outcome.values is None:
            if bound != math.inf and not outcome.cut_short:
                raise SolverError("with no solution, the bound must be infinite or cut_short true")
            return Report("user infeasible") if bound == math.inf else Report("user stopped", None, bound)
        values = np.array(outcome.values, float)
        if values.shape != program.cost.shape or not program.admits(values):
            raise SolverError("its values are not a solution of the program")
        objective = program.objective(values)
        if bound > objective + max(self.capabilities.slack, CONTRADICTION) * max(abs(objective), 1):
            raise SolverError(f"its lower bound {bound:g} is above its own solution's cost, {objective:g}")
        return Report("user stopped" if outcome.cut_short else "user finished", values, bound)


def refuse_overrides(name: str, options: Mapping[str, object], ours: Iterable[str]) -> None:
    """Raise InputError if the user's options include one of the gaps, tolerances or limits that we set."""
    fixed = {option.casefold() for option in ours}
    if clashes := [option for option in options if str(option).casefold() in fixed]:
        raise InputError(f"{name}'s option {listing(clashes)} cannot be set: the proofs and limits rest on its value")


def bad_option(solver: str, name: str, value: object) -> InputError:
    return InputError(f"{solver} has no option {name!r} that can be {value!r}")


def run_interruptibly(solve: Callable[[], Returned], stop: Callable[[], object], call: SolverCall) -> Returned:
    """Run `solve` in another thread, so that this one can notice Ctrl-C or an overrun and call `stop`."""
    with ThreadPoolExecutor(1) as worker:
        running = worker.submit(solve)
        try:
            while not wait([running], timeout=0.05).done:
                if not call.seconds:
                    stop()
        except KeyboardInterrupt:
            stop()
            raise
    return running.result()


Options = dict[str, float | str]

HIGHS: Options = {
    "mip_rel_gap": 0.0,
    "mip_abs_gap": OPTIMALITY,
    "mip_feasibility_tolerance": FEASIBILITY,
    "primal_feasibility_tolerance": FEASIBILITY,
    "dual_feasibility_tolerance": OPTIMALITY,
}
GUROBI: Options = {
    **dict.fromkeys(("MIPGap", "MIPGapAbs"), 0),
    **dict.fromkeys(("IntFeasTol", "FeasibilityTol", "OptimalityTol"), OPTIMALITY),
}
CPLEX: Options = {
    **dict.fromkeys(("mip_tolerances_mipgap", "mip_tolerances_absmipgap"), 0),
    "mip_tolerances_integrality": OPTIMALITY,
    **dict.fromkeys(("simplex_tolerances_feasibility", "simplex_tolerances_optimality"), OPTIMALITY),
}
SCIP: Options = {
    **dict.fromkeys(("limits/gap", "limits/absgap"), 0),
    **dict.fromkeys(("numerics/feastol", "numerics/dualfeastol"), FEASIBILITY),
}
CBC: Options = {
    **dict.fromkeys(("ratioGap", "allowableGap"), 0),
    # A new incumbent must beat the last by `increment`, which is 1e-5 unless it is set.
    **dict.fromkeys(("increment", "primalTolerance", "dualTolerance", "integerTolerance"), OPTIMALITY),
    # These two have tolerances of their own, and cut off solutions that only just hold.
    **dict.fromkeys(("preprocess", "cuts"), "off"),
}
GLPK: Options = {"mipgap": 0}

MAGNIFICATION = 1024.0
"""The objective is multiplied by this for a solver whose absolute tolerances on it are too wide."""
