"""What a back end is, what each declares that it can do, and how a user's own is checked."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from regretopt.deadline import Deadline
from regretopt.display import brief
from regretopt.errors import InputError, SolverError
from regretopt.solvers.named_solvers import UNKNOWN_SOLVER, profile_of
from regretopt.solvers.program import Outcome, Program
from regretopt.tolerances import CONTRADICTION


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a back end can do."""

    integers: bool = True
    """Whether it keeps variables whole. If not, a program that needs that is refused."""
    threads: bool = False
    """Whether it can use several threads. If not, it is asked for one."""
    options: bool = False
    """Whether it takes options. If not, any are refused."""
    slack: float = UNKNOWN_SOLVER.slack
    """How far its bound may be off where numbers are near 1. Bounds are widened by this."""


@dataclass(frozen=True)
class SolverCall:
    """What a back end is asked to keep to."""

    _deadline: Deadline = field(repr=False)
    threads: int
    """How many it may use."""
    options: Mapping[str, Any]
    """As given to `Solver`."""

    @property
    def seconds(self) -> float:
        """The time left: infinite without a limit, and 0 after Ctrl-C."""
        return self._deadline.remaining


class BackEnd(Protocol):
    """Any object of this form can be a solver. Its solutions are checked, but proofs rest on its bounds."""

    @property
    def capabilities(self) -> Capabilities:
        """A plain attribute will do."""

    def solve(self, program: Program, call: SolverCall, /) -> Outcome:
        """Minimise the program."""


class Highs:
    capabilities = Capabilities(threads=True, options=True, slack=0.0)

    def solve(self, program: Program, call: SolverCall, /) -> Outcome:
        from regretopt.solvers import backend_highs

        return backend_highs.solve(program, call._deadline, call.threads, call.options)


class OrTools:
    capabilities = Capabilities(threads=True, slack=0.0)  # no options, since the program decides which solver runs

    def solve(self, program: Program, call: SolverCall, /) -> Outcome:
        from regretopt.solvers import backend_ortools

        return backend_ortools.solve(program, call._deadline, call.threads)


@dataclass(frozen=True)
class Pyomo:
    name: str
    opened: Any = None
    """The user's own solver object."""

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(options=True, slack=profile_of(self.name).slack)

    def solve(self, program: Program, call: SolverCall, /) -> Outcome:
        from regretopt.solvers import backend_pyomo

        return backend_pyomo.solve(program, call._deadline, self.name, call.options, self.opened)


@dataclass(frozen=True)
class Checked:
    """A user's own back end. It gets copies, since programs are used again."""

    inner: BackEnd

    @property
    def capabilities(self) -> Capabilities:
        return self.inner.capabilities

    def solve(self, program: Program, call: SolverCall, /) -> Outcome:
        copies = {name: value.copy() for name, value in vars(program).items() if hasattr(value, "copy")}
        try:
            return self._verified(program, self.inner.solve(replace(program, **copies), call))
        except Exception as error:
            cause = error if isinstance(error, SolverError) else f"{type(error).__name__}: {error}"
            raise SolverError(f"the solver {type(self.inner).__name__} failed: {cause}") from error

    def _verified(self, program: Program, outcome: object) -> Outcome:
        if not isinstance(outcome, Outcome):
            raise SolverError(f"it must return an Outcome, not {brief(outcome)}")
        bound, values, slack = float(outcome.bound), outcome.values, self.capabilities.slack
        if math.isnan(bound):
            raise SolverError("its bound is not a number")
        if values is not None:
            values = np.array(values, float)
            if values.shape != program.cost.shape or not program.admits(values):
                raise SolverError("its values are not a solution of the program")
            objective = float(program.cost @ values) + program.offset
            if bound > objective + max(slack, CONTRADICTION) * max(abs(objective), 1):
                raise SolverError(f"its lower bound {bound:g} is above its own solution's cost, {objective:g}")
            bound = min(bound, objective)
        elif bound != math.inf and not outcome.cut_short:
            raise SolverError("with no solution, the bound must be infinite or cut_short true")
        widened = bound - slack * max(abs(bound), 1) if math.isfinite(bound) else bound
        return Outcome(values, widened, bool(outcome.cut_short))


BUILT_IN: dict[str, BackEnd] = {"highs": Highs(), "ortools": OrTools()}


def back_end_of(given: Any) -> tuple[str, BackEnd]:
    """With the name that messages call it by."""
    if isinstance(given, str):
        if given in BUILT_IN:
            return given, BUILT_IN[given]
        from regretopt.solvers import backend_pyomo

        backend_pyomo.open_solver(given)
        return given, Pyomo(given)
    name = type(given).__name__
    if callable(getattr(given, "solve", None)) and not isinstance(given, type):
        if isinstance(declared := getattr(given, "capabilities", None), Capabilities):
            if not 0 <= declared.slack < 1:
                raise InputError(f"the solver {name} declares a slack of {declared.slack}; it must be from 0 to 1")
            return name, Checked(given)
        if hasattr(given, "available"):
            from regretopt.solvers import backend_pyomo

            name = backend_pyomo.name_of(given)
            return name, Pyomo(name, given)
    raise InputError(
        f"a solver is a name, a Solver, a Pyomo solver or an object with capabilities and solve, not {brief(given)}"
    )
