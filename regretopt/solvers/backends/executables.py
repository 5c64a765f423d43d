"""Solves a program with cbc or glpsol, by writing an MPS file and reading the solution file."""

import math
import re
import shutil
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from regretopt.errors import InputError, SolverError
from regretopt.solvers.backends.base import CBC, GLPK, MAGNIFICATION, Capabilities, Report, SolverCall, refuse_overrides
from regretopt.solvers.backends.highs import write_mps
from regretopt.solvers.program import Program
from regretopt.tolerances import CBC_SLACK, GLPK_SLACK, UNKNOWN_SOLVER_SLACK

CBC_LARGEST_BIG_M = 1e8
GRACE_SECONDS = 0.3
"""A process has this long after its time limit to write its solution, and is then killed."""


class Executable(ABC):
    """An adapter that runs a solver's command in a temporary folder."""

    name: str
    command: str
    fixed_options: tuple[str, ...]

    def __init__(self) -> None:
        if not shutil.which(self.command):
            raise InputError(f"solver {self.name!r} is not installed: there is no {self.command} on the PATH")

    def run(self, program: Program, call: SolverCall, /) -> Report:
        refuse_overrides(self.name, call.options, self.fixed_options)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            # The offset is left out, since the two read its sign differently.
            write_mps(replace(program, cost=MAGNIFICATION * program.cost, offset=0.0), folder / "program.mps")
            if (log := self._execute(self._arguments(program, call), folder, call)) is None:
                return Report("process killed")
            report = self._read(program, folder, log)
        duals = None if report.duals is None else report.duals / MAGNIFICATION
        return report._replace(bound=report.bound / MAGNIFICATION + program.offset, duals=duals)

    def _execute(self, arguments: list[str], folder: Path, call: SolverCall) -> str | None:
        return _output_of([self.command, *arguments], folder, call)

    @abstractmethod
    def _arguments(self, program: Program, call: SolverCall) -> list[str]: ...

    @abstractmethod
    def _read(self, program: Program, folder: Path, log: str) -> Report: ...


class Cbc(Executable):
    name = command = "cbc"
    fixed_options = (*CBC, "seconds", "sec", "cutoff")
    capabilities = Capabilities(options=True, slack=CBC_SLACK)

    def _arguments(self, program: Program, call: SolverCall) -> list[str]:
        _refuse_huge_big_m(program)
        limit = {"timeMode": "elapsed", "seconds": call.seconds} if math.isfinite(call.seconds) else {}
        caution = {"presolve": "off", "scaling": "off", "heuristics": "off"} if call.cautious else {}
        options = _flags("-", {**call.options, **CBC, **limit, **caution})
        return ["program.mps", *options, "-solve", "-solution", "status.txt", "-saveSolution", "solution.bin"]

    def _execute(self, arguments: list[str], folder: Path, call: SolverCall) -> str | None:
        log = super()._execute(arguments, folder, call)
        if log is None or (folder / "solution.bin").exists() or not (folder / "status.txt").exists():
            return log
        # If tightening the bounds shows a MIP to be infeasible, cbc crashes in writing the status and loses its log.
        return super()._execute(arguments[: arguments.index("-solution")], folder, call)

    def _read(self, program: Program, folder: Path, log: str) -> Report:
        if refusal := re.search("No match for .*", log):
            raise SolverError(f"cbc failed: {refusal[0]}")
        if not (folder / "solution.bin").exists():
            return Report("cbc Infeasible" if "Problem is infeasible - tightenPrimalBounds" in log else "cbc crashed")
        word = (folder / "status.txt").read_text().partition(" - ")[0].partition(" (")[0]
        # The text file has only 8 digits. This one has two 32-bit counts, and then doubles: the objective, the rows'
        # values and duals, and the columns' values and reduced costs.
        rows, columns = program.matrix.shape
        numbers = np.fromfile(folder / "solution.bin", float, offset=8)
        _, _, duals, values, _ = np.split(numbers, np.cumsum([1, rows, rows, columns]))
        if not program.integer.any():
            return Report(f"cbc {word}", values, duals=duals)
        bound = numbers[0] if word == "Optimal" else _logged_bound(r"Lower bound: +(\S+)", log)
        return Report(f"cbc {word}", values, float(bound))


def _refuse_huge_big_m(program: Program) -> None:
    """Raise InputError for a big-M so large that cbc would cut off solutions and prove a false bound."""
    if program.matrix.nnz:
        kinds = (program.integer, ~program.integer)
        whole, continuous = (abs(program.matrix).multiply(kind).max(axis=1).toarray() for kind in kinds)
        if ((continuous > 0) & (whole > CBC_LARGEST_BIG_M * continuous)).any():
            raise InputError(
                f"cbc is not reliable where a big-M is over {CBC_LARGEST_BIG_M:g} times the values beside it:"
                " lower it, give those variables bounds, or use another solver"
            )


class Glpk(Executable):
    name, command = "glpk", "glpsol"
    fixed_options = (*GLPK, "tmlim", "max", "nomip")
    capabilities = Capabilities(options=True, slack=GLPK_SLACK)

    def _arguments(self, program: Program, call: SolverCall) -> list[str]:
        limit = {"tmlim": max(int(call.seconds + GRACE_SECONDS / 2), 1)} if math.isfinite(call.seconds) else {}
        # Its LP presolver reports infeasible and unbounded alike, and its MIP presolver can tighten bounds for ever.
        switches = ["nopresol", "nointopt", *(["noscale"] if call.cautious else [])]
        options = _flags("--", {**call.options, **GLPK, **limit, **dict.fromkeys(switches)})
        return ["--freemps", "program.mps", *options, "--write", "solution.txt"]

    def _read(self, program: Program, folder: Path, log: str) -> Report:
        if refusal := re.search("Invalid .*", log):
            raise SolverError(f"glpk failed: {refusal[0]}")
        if not (folder / "solution.txt").exists():
            return Report("glpk crashed")
        lines = [line.split() for line in (folder / "solution.txt").read_text().splitlines()]
        word = next(" ".join(line[2:]) for line in lines if line[:2] == ["c", "Status:"])
        if "TIME LIMIT EXCEEDED" in log:
            word = "TIME LIMIT"
        elif re.search("HAS NO (PRIMAL|INTEGER) FEASIBLE", log):
            word = "NO FEASIBLE SOLUTION"
        rows, columns = ([line for line in lines if line[0] == kind] for kind in "ij")
        if not program.integer.any():
            duals = np.array([line[4] for line in rows], float)
            return Report(f"glpk {word}", np.array([line[3] for line in columns], float), duals=duals)
        values = np.array([line[2] for line in columns], float)
        if word == "INTEGER OPTIMAL":
            return Report(f"glpk {word}", values, MAGNIFICATION * float(program.cost @ values))
        return Report(f"glpk {word}", values, _logged_bound(r">= +(\S+e[-+]\d+)", log))


def _flags(prefix: str, options: Mapping[str, Any]) -> list[str]:
    pairs = ((prefix + name, value) for name, value in options.items())
    return [str(word) for pair in pairs for word in pair if word not in (None, "")]


def _logged_bound(pattern: str, log: str) -> float:
    """Read the last bound in the log of an unfinished search, and widen it because it has few digits."""
    bound = float((re.findall(pattern, log) or ["-inf"])[-1])
    return bound - UNKNOWN_SOLVER_SLACK * max(abs(bound), MAGNIFICATION)


def _output_of(command: list[str], folder: Path, call: SolverCall) -> str | None:
    """Run a command and return what it printed, or None if it had to be killed."""
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=folder, text=True, **streams) as process:
        try:
            while True:
                is_late = not call.seconds
                try:
                    return process.communicate(timeout=GRACE_SECONDS if is_late else min(call.seconds, 0.1))[0]
                except subprocess.TimeoutExpired:
                    if is_late:
                        return None
        finally:
            process.kill()
