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
MOST_KEPT, KEPT_CELLS = 200, 400_000
"""The most earlier optima that are kept, and the most values in them all. The same goes for rounded solutions."""
DEVEX = 1
"""HiGHS's code for Devex pricing, which needs no set-up for each of a dive's short runs of the dual method."""


class Dive(NamedTuple):
    values: Floats | None
    """A solution, or None if rounding found none."""
    relaxed_cost: float
    """The relaxation's optimum, or `-inf`. It guides effort, and no proof rests on it."""


class _Start(NamedTuple):
    """An optimal basis of the relaxation, and its solution."""

    basis: Any
    values: Floats


class Diver:
    """Dives on one program. Threads may share it: each borrows a HiGHS model, and returns it with its basis."""

    def __init__(self, program: Program) -> None:
        self._program, self._idle = program, list[Any]()
        self._whole = np.flatnonzero(program.integer).astype(np.int32)
        self._starts: tuple[_Start, ...] = ()
        self._roundings: tuple[Floats, ...] = ()
        self._kept = max(min(MOST_KEPT, KEPT_CELLS // max(len(program.cost), 1)), 1)

    def __reduce__(self) -> tuple[type[Diver], tuple[Program]]:
        return Diver, (self._program,)

    def dive(self, cost: Floats, deadline: Deadline, tolerance: float = 0.0) -> Dive:
        """Solve the relaxation, and then fix the integer variables that are nearest to whole until all are whole.

        An earlier dive's solution is returned as soon as this one cannot beat it by more than `tolerance`.
        """
        highs, program, whole = self._borrowed(), self._program, self._whole
        found = Dive(None, -np.inf)
        if (relaxed := self._relaxed(highs, cost, deadline)) is not None:
            known = min(self._roundings, key=lambda values: cost @ values, default=None)
            cutoff = np.inf if known is None else float(cost @ known) - tolerance
            if (values := self._rounded(highs, cost, relaxed, cutoff, deadline)) is not None:
                self._roundings = (*self._roundings, values)[-self._kept :]
            highs.changeColsBounds(len(whole), whole, program.lower[whole], program.upper[whole])
            found = Dive(known if values is None else values, float(cost @ relaxed))
        self._idle.append(highs)
        return found

    def relaxed(self, cost: Floats, deadline: Deadline) -> Floats | None:
        """Return the relaxation's optimum, or None if it has none or time ran out."""
        highs = self._borrowed()
        values = self._relaxed(highs, cost, deadline)
        self._idle.append(highs)
        return values

    def _relaxed(self, highs: Any, cost: Floats, deadline: Deadline) -> Floats | None:
        """Solve the relaxation from the earlier optimum that is best under this cost, and so needs few pivots."""
        highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost)
        if starts := self._starts:
            highs.setBasis(min(starts, key=lambda start: cost @ start.values).basis)
        if (values := _solved(highs, deadline)) is not None:
            self._starts = (*starts, _Start(highs.getBasis(), values))[-self._kept :]
        return values

    def _borrowed(self) -> Any:
        from regretopt.solvers.backends.highs import CHOOSE_SIMPLEX, pass_program, quiet_highs

        try:
            return self._idle.pop()
        except IndexError:
            highs = quiet_highs(
                simplex_strategy=CHOOSE_SIMPLEX,
                simplex_dual_edge_weight_strategy=DEVEX,
                primal_feasibility_tolerance=FEASIBILITY,
                dual_feasibility_tolerance=OPTIMALITY,
                small_matrix_value=SMALLEST_COEFFICIENT,
            )
            pass_program(highs, replace(self._program, integer=np.zeros_like(self._program.integer)))
            return highs

    def _rounded(self, highs: Any, cost: Floats, values: Floats, cutoff: float, deadline: Deadline) -> Floats | None:
        """Return a whole solution, or None if rounding fails or the cost reaches the cutoff first."""
        for done in range(MOST_ROUNDINGS):
            off = np.abs(values[self._whole] - values[self._whole].round())
            if not len(fractional := np.flatnonzero(off > FEASIBILITY)):
                return values
            if cost @ values >= cutoff:
                return None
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
