"""A back end with its settings, and the record of the programs that it solves."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol
from weakref import WeakSet

from regretopt import limits
from regretopt.deadline import NEVER, Deadline
from regretopt.display import brief
from regretopt.errors import InputError, checked_keywords
from regretopt.solvers.backends import adapter_for
from regretopt.solvers.backends.base import BackEnd, Capabilities, SolverCall
from regretopt.solvers.backends.highs import write_mps
from regretopt.solvers.program import Outcome, Program
from regretopt.solvers.verification import verified_solve


class Journal:
    """Records a run's build time and timeouts, and writes its programs to a folder if one is given."""

    def __init__(self, folder: Path | None = None) -> None:
        self.build_seconds = 0.0
        self.too_short: WeakSet[Deadline] = WeakSet()
        """The deadlines under which a program was skipped or stopped."""
        self._folder, self._written = folder, 0
        if folder is not None:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                (folder / "optima.csv").write_text("file,bound,objective\n")
            except OSError as error:
                raise InputError(f"{folder}: cannot be written: {error.strerror}") from None

    def note(self, program: Program, outcome: Outcome) -> None:
        """Write a program as an MPS file, and its bound and objective to optima.csv."""
        if self._folder is None or program.name == "space":
            return
        self._written += 1
        name = f"{self._written:04}-{program.name}.mps"
        write_mps(program, self._folder / name)
        objective = math.inf if outcome.values is None else program.objective(outcome.values)
        with (self._folder / "optima.csv").open("a") as optima:
            print(name, float(outcome.bound), objective, sep=",", file=optima)


class PyomoSolver(Protocol):
    """What `pyomo.environ.SolverFactory` returns."""

    def available(self) -> Any: ...


class Solver:
    """The solver for mixed-integer programs, with its settings.

    Args:
        name: "highs", "ortools", "cp-sat", "scip", "gurobi", "cplex", "cbc" or "glpk"; another name that Pyomo knows;
            a solver from Pyomo's `SolverFactory`; or a `BackEnd`.
        threads: For a back end that can use several.
        options: The back end's own. The gaps and tolerances that proofs rest on cannot be set.
    """

    @checked_keywords
    def __init__(
        self, name: str | BackEnd | PyomoSolver = "highs", threads: int = 1, options: Mapping[str, Any] | None = None
    ) -> None:
        limits.whole("threads", threads, 1, 1024)
        if options is not None and not isinstance(options, Mapping):
            raise InputError(f"a solver's options are a dict, not {brief(options)}")
        self.name, self._adapter = adapter_for(name)
        self.threads, self.options, self.journal = threads, dict(options or {}), Journal()
        if self.options and not self.capabilities.options:
            raise InputError(f"the solver {self.name} takes no options")

    def __repr__(self) -> str:
        return f"Solver({self.name!r}, threads={self.threads}, options={brief(self.options)})"

    @property
    def capabilities(self) -> Capabilities:
        """What the back end declares that it can do."""
        return self._adapter.capabilities

    @property
    def slack(self) -> float:
        """The margin by which bounds are widened. A bound that is inferred from infeasibility must be widened too."""
        return self.capabilities.slack

    def solve(self, program: Program, deadline: Deadline = NEVER, attained: float = math.inf) -> Outcome:
        """Minimise a program before the deadline, and check the answer.

        `attained` is the cost of a known solution. A claim that contradicts it is not believed.
        """
        if not self.capabilities.integers and program.integer.any():
            raise InputError(f"the solver {self.name} declares no integers, and this problem needs them")
        call = SolverCall(deadline, self.threads if self.capabilities.threads else 1, dict(self.options))
        outcome = verified_solve(self._adapter, program, call, attained)
        if outcome.cut_short:
            self.journal.too_short.add(deadline)
        self.journal.note(program, outcome)
        return outcome


AnySolver = str | Solver | BackEnd | PyomoSolver


def solver_for_run(given: AnySolver, threads: int | None, journal: Journal) -> Solver:
    """Return a copy of the solver with its own journal, so that one Solver can serve several runs at once."""
    solver = copy.copy(given) if isinstance(given, Solver) else Solver(given)
    solver.threads, solver.journal = threads or solver.threads, journal
    return solver
