"""A diving heuristic, which finds good solutions of one program under many objectives by warm-started LPs."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.solvers.program import Program
from regretopt.tolerances import FEASIBILITY, OPTIMALITY, SMALLEST_COEFFICIENT

MOST_ROUNDINGS = 40
FREE_ROUNDINGS = 15
"""Under a budget, each rounding makes another variable fractional. After this many, all whole values are fixed."""
ROUNDED_AT_ONCE = 0.25
"""The share of the fractional variables that one step fixes."""


class Dive(NamedTuple):
    values: Floats | None
    """A solution, or None if rounding found none."""
    relaxed_cost: float
    """The relaxation's optimum, or `-inf`. It guides effort, and no proof rests on it."""


class Diver:
    """Dives on one program. Threads may share it: each borrows a HiGHS model, and returns it with its basis."""

    def __init__(self, program: Program) -> None:
        self._program, self._idle = program, list[Any]()
        self._whole = np.flatnonzero(program.integer).astype(np.int32)

    def __reduce__(self) -> tuple[type[Diver], tuple[Program]]:
        return Diver, (self._program,)

    def dive(self, cost: Floats, deadline: Deadline) -> Dive:
        """Solve the relaxation, and then fix the integer variables that are nearest to whole until all are whole."""
        highs, program, whole = self._borrowed(), self._program, self._whole
        highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost)
        found = Dive(None, -np.inf)
        if (relaxed := _solved(highs, deadline)) is not None:
            basis = highs.getBasis()
            found = Dive(self._rounded(highs, relaxed, deadline), float(cost @ relaxed))
            if found.values is not relaxed:
                highs.changeColsBounds(len(whole), whole, program.lower[whole], program.upper[whole])
                highs.setBasis(basis)
        self._idle.append(highs)
        return found

    def relaxed(self, cost: Floats, deadline: Deadline) -> Floats | None:
        """Return the relaxation's optimum, or None if it has none or time ran out."""
        highs = self._borrowed()
        highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost)
        values = _solved(highs, deadline)
        self._idle.append(highs)
        return values

    def _borrowed(self) -> Any:
        from regretopt.solvers.backends.highs import CHOOSE_SIMPLEX, pass_program, quiet_highs

        try:
            return self._idle.pop()
        except IndexError:
            highs = quiet_highs(
                simplex_strategy=CHOOSE_SIMPLEX,
                primal_feasibility_tolerance=FEASIBILITY,
                dual_feasibility_tolerance=OPTIMALITY,
                small_matrix_value=SMALLEST_COEFFICIENT,
            )
            pass_program(highs, replace(self._program, integer=np.zeros_like(self._program.integer)))
            return highs

    def _rounded(self, highs: Any, values: Floats, deadline: Deadline) -> Floats | None:
        for done in range(MOST_ROUNDINGS):
            off = np.abs(values[self._whole] - values[self._whole].round())
            if not len(fractional := np.flatnonzero(off > FEASIBILITY)):
                return values
            if done == FREE_ROUNDINGS:
                settled = self._whole[off <= FEASIBILITY]
                highs.changeColsBounds(len(settled), settled, values[settled].round(), values[settled].round())
            nearest = fractional[np.argsort(off[fractional])[: 1 + int(ROUNDED_AT_ONCE * len(fractional))]]
            columns = np.sort(self._whole[nearest])
            near = values[columns].round()
            for fixed in (near, near + np.sign(values[columns] - near)):
                highs.changeColsBounds(len(columns), columns, fixed, fixed)
                if (following := _solved(highs, deadline)) is not None:
                    values = following
                    break
            else:
                return None
        return None


def _solved(highs: Any, deadline: Deadline) -> Floats | None:
    from regretopt.solvers.backends.highs import resolve

    return np.array(highs.getSolution().col_value) if resolve(highs, deadline) else None
