"""Chooses the back end that solves a program."""

from dataclasses import dataclass, field

from regretopt.deadline import NEVER, Deadline
from regretopt.solvers.journal import Journal
from regretopt.solvers.named_solvers import profile_of
from regretopt.solvers.program import UNKNOWN, Outcome, Program


@dataclass(frozen=True)
class Solver:
    name: str = "highs"
    threads: int = 1
    journal: Journal = field(default_factory=Journal)

    @property
    def slack(self) -> float:
        """Bounds come widened by this. Whoever reads "infeasible" as a bound on the objective must widen that too."""
        return 0.0 if self.name == "ortools" else profile_of(self.name).slack

    def check_available(self) -> None:
        if self.name not in ("highs", "ortools"):
            from regretopt.solvers import backend_pyomo

            backend_pyomo.open_solver(self.name)

    def solve(self, program: Program, deadline: Deadline = NEVER) -> Outcome:
        outcome = UNKNOWN if deadline.expired else self._solve(program, deadline)
        if outcome.cut_short:
            self.journal.too_short.add(deadline)
        self.journal.note(program, outcome)
        return outcome

    def _solve(self, program: Program, deadline: Deadline) -> Outcome:
        if self.name == "highs":
            from regretopt.solvers import backend_highs

            return backend_highs.solve(program, deadline, self.threads)
        if self.name == "ortools":
            from regretopt.solvers import backend_ortools

            return backend_ortools.solve(program, deadline, self.threads)
        from regretopt.solvers import backend_pyomo

        return backend_pyomo.solve(program, deadline, self.name)
