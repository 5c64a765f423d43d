"""Small linear programs over weights, re-solved warm in HiGHS.

These run thousands of times a question, where Pyomo's 10 ms a solve would be the whole cost.
"""

from collections.abc import Sequence
from typing import NamedTuple

import highspy
import numpy as np

from regretopt.arrays import Floats
from regretopt.errors import SolverError
from regretopt.solvers.backend_highs import Status, own_scheduler, quiet_highs
from regretopt.tolerances import LP_FEASIBILITY, SMALLEST_COEFFICIENT
from regretopt.utility.polytope import Cut, Polytope


class Optimum(NamedTuple):
    point: Floats
    prices: Floats
    """Non-negative multipliers of the inequality rows. Those that `Polytope.ceiling` already heeds get none."""


class DenseLp:
    """Maximises over a polytope, whose box may have infinite sides."""

    def __init__(self, polytope: Polytope) -> None:
        self._highs = quiet_highs(
            presolve="off",
            primal_feasibility_tolerance=LP_FEASIBILITY,
            dual_feasibility_tolerance=LP_FEASIBILITY,
            small_matrix_value=SMALLEST_COEFFICIENT,
        )
        self.load(polytope)

    def load(self, polytope: Polytope) -> None:
        self._polytope = polytope
        rows, upper, lower = polytope.rows, polytope.limits, np.full(len(polytope.limits), -np.inf)
        if polytope.simplex.any():
            rows, upper, lower = np.vstack([rows, polytope.simplex]), np.append(upper, 1), np.append(lower, 1)
        height, width = rows.shape
        self._columns = np.arange(width, dtype=np.int32)
        entries = np.flatnonzero(rows != 0)  # a taste's rows have two each
        self._highs.passModel(
            width,
            height,
            len(entries),
            int(highspy.MatrixFormat.kRowwise),
            int(highspy.ObjSense.kMaximize),
            0.0,
            np.zeros(width),
            polytope.lower,
            polytope.upper,
            lower,
            upper,
            np.searchsorted(entries, np.arange(height + 1) * width).astype(np.int32),
            (entries % width).astype(np.int32),
            rows.ravel()[entries],
            np.zeros(width, np.int32),
        )

    def maximise(self, direction: Floats) -> Optimum | None:
        """None if the polytope is empty."""
        size = np.abs(direction).max() or 1.0
        if not np.isfinite(size):  # HiGHS would never return
            raise SolverError("a solver's bounds on the criteria contradict each other")
        self._highs.changeColsCost(len(direction), self._columns, direction / size)
        with own_scheduler():
            self._highs.run()
            if self._highs.getModelStatus() not in (Status.kOptimal, Status.kInfeasible):
                self._highs.clearSolver()  # a warm start can stall on a degenerate basis
                self._highs.run()
        status = self._highs.getModelStatus()
        if status == Status.kInfeasible:
            return None
        if status != Status.kOptimal:
            raise SolverError(f"HiGHS stopped with {self._highs.modelStatusToString(status)!r} on a weight LP")
        solution, polytope = self._highs.getSolution(), self._polytope
        point = np.minimum(np.maximum(solution.col_value, polytope.lower), polytope.upper)
        prices = np.maximum(solution.row_dual[: len(polytope.limits)], 0) * size
        prices[: polytope.worth_count] = 0
        return Optimum(point, prices)

    def bound(self, direction: Floats) -> float:
        """The maximum, rebuilt from the duals so that it is never too low. The box must be finite."""
        polytope, optimum = self._polytope, self.maximise(direction)
        prices = np.zeros(len(polytope.rows)) if optimum is None else optimum.prices
        return float(polytope.ceiling(direction - prices @ polytope.rows) + prices @ polytope.limits)


def with_level(polytope: Polytope, rows: Floats, limits: Floats, lower: float, upper: float) -> Polytope:
    """The polytope with one more coordinate, and more rows (m, d + 1) that may use it. They come last."""
    padded = np.column_stack([polytope.rows, np.zeros(len(polytope.rows))])
    return Polytope(
        np.append(polytope.lower, lower),
        np.append(polytope.upper, upper),
        np.append(polytope.simplex, False),
        np.vstack([padded, rows]),
        np.concatenate([polytope.limits, limits]),
        polytope.tastes,
    )


def some_point(polytope: Polytope) -> Floats | None:
    optimum = DenseLp(polytope).maximise(np.zeros(polytope.dimension))
    return None if optimum is None else optimum.point


def widest_margin(polytope: Polytope, cuts: Sequence[Cut]) -> tuple[float, Floats] | None:
    """The most by which some weights satisfy all strict cuts (at most 1), and those weights."""
    d = polytope.dimension
    rows = [np.column_stack([cut.rows, np.full(len(cut.rows), float(cut.strict))]) for cut in cuts]
    limits = np.concatenate([np.empty(0), *(cut.limits for cut in cuts)])
    lifted = with_level(polytope, np.vstack([np.empty((0, d + 1)), *rows]), limits, 0, 1)
    optimum = DenseLp(lifted).maximise(np.eye(d + 1)[d])
    return None if optimum is None else (float(optimum.point[d]), optimum.point[:d])
