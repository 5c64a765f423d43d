"""A record of the programs that one solve builds: the time spent building, and optionally each one as MPS."""

import math
from pathlib import Path
from weakref import WeakSet

from regretopt.deadline import Deadline
from regretopt.errors import InputError
from regretopt.solvers.backends.highs import write_mps
from regretopt.solvers.program import Outcome, Program


class Journal:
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
        """Files are minimisations. An optimum is known where the bound meets the objective."""
        if self._folder is None or program.name == "space":
            return
        self._written += 1
        name = f"{self._written:04}-{program.name}.mps"
        write_mps(program, self._folder / name)
        objective = math.inf if outcome.values is None else program.objective(outcome.values)
        with (self._folder / "optima.csv").open("a") as optima:
            print(name, float(outcome.bound), objective, sep=",", file=optima)
