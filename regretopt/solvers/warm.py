"""Solves one large LP for many objectives, each from the earlier basis that is best for it."""

from collections import deque
from dataclasses import replace

import highspy
import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.solvers.backends.highs import CHOOSE_SIMPLEX, PRECISION, pass_program, quiet_highs, resolve
from regretopt.solvers.program import Program
from regretopt.solvers.verification import dual_bound
from regretopt.tolerances import CONTRADICTION, OPTIMALITY

KEPT_BASES = 64


class WarmLp:
    """An LP on one HiGHS instance. It is not thread-safe."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._highs = quiet_highs(**PRECISION, simplex_strategy=CHOOSE_SIMPLEX)
        self._columns = np.arange(len(program.cost), dtype=np.int32)
        self._starts = deque[tuple[Floats, highspy.HighsBasis]](maxlen=KEPT_BASES)
        pass_program(self._highs, replace(program, offset=0.0))

    def minimise(self, cost: Floats, deadline: Deadline, ties: Floats | None = None) -> tuple[Floats, float] | None:
        """Return an optimal solution and the bound that its duals prove, or None if the answer fails a check.

        Among the optimal solutions, it returns one that minimises `ties`.
        """
        if self._starts and (start := min(self._starts, key=lambda each: cost @ each[0])) is not self._starts[-1]:
            self._highs.setBasis(start[1])
        if (values := self._run(cost, deadline)) is None:
            return None
        self._starts.append((values, self._highs.getBasis()))
        solution = self._highs.getSolution()
        duals, attained = np.array(solution.row_dual), float(cost @ values)
        bound = dual_bound(replace(self.program, cost=cost, offset=0.0), duals, values)
        if not abs(attained - bound) <= CONTRADICTION * max(abs(attained), 1):
            return None
        if ties is None:
            return values, min(bound, attained)
        best = self._on_optimal_face(ties, values, np.array(solution.col_dual), duals, deadline)
        return None if best is None else (best, min(bound, attained))

    def _on_optimal_face(
        self, cost: Floats, values: Floats, reduced: Floats, duals: Floats, deadline: Deadline
    ) -> Floats | None:
        """Minimise another cost with every column and row that has a price held where it is."""
        highs, program, basis = self._highs, self.program, self._highs.getBasis()
        columns, rows = (np.flatnonzero(np.abs(prices) > OPTIMALITY).astype(np.int32) for prices in (reduced, duals))
        sums = (program.matrix @ values)[rows]
        highs.changeColsBounds(len(columns), columns, values[columns], values[columns])
        highs.changeRowsBounds(len(rows), rows, sums, sums)
        try:
            return self._run(cost, deadline)
        finally:
            highs.changeColsBounds(len(columns), columns, program.lower[columns], program.upper[columns])
            highs.changeRowsBounds(len(rows), rows, program.row_lower[rows], program.row_upper[rows])
            highs.setBasis(basis)

    def _run(self, cost: Floats, deadline: Deadline) -> Floats | None:
        highs = self._highs
        highs.changeColsCost(len(cost), self._columns, cost)
        is_optimal = resolve(highs, deadline)
        solution: highspy.HighsSolution = highs.getSolution()
        values = np.array(solution.col_value)
        return values if is_optimal and solution.dual_valid and self.program.admits(values) else None
