"""Small linear programs over weights, re-solved warm in HiGHS.

These run thousands of times a question, where Pyomo's 10 ms a solve would be the whole cost.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import highspy
import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.errors import InfeasibleError, SolverError
from regretopt.model.conflicts import minimal_conflict
from regretopt.solvers.backends.highs import CHOOSE_SIMPLEX, Status, own_scheduler, quiet_highs
from regretopt.tolerances import CLOSED, FEASIBILITY, LP_FEASIBILITY, OPTIMALITY, SMALLEST_COEFFICIENT
from regretopt.utility.polytope import Cut, Polytope

DUAL_SIMPLEX, PRIMAL_SIMPLEX = 1, 4
FURTHER_TRIES = (
    (LP_FEASIBILITY, DUAL_SIMPLEX),
    (OPTIMALITY, PRIMAL_SIMPLEX),
    (10 * FEASIBILITY, DUAL_SIMPLEX),
    (10 * FEASIBILITY, None),
)
"""The tolerance and the method of each cold start after a failure. The last has no objective."""
FAR = 1e6
"""Stands for an infinite side of a box. Only utilities have those, and they are of order 1."""


class Optimum(NamedTuple):
    point: Floats
    prices: Floats
    """The rows' non-negative duals. Relaxed rows, and those that `Polytope.ceiling` already enforces, get 0."""


class DenseLp:
    """Maximises linear functions over a polytope, whose box may have infinite sides."""

    def __init__(self, polytope: Polytope) -> None:
        self._highs = quiet_highs(
            presolve="off",
            primal_feasibility_tolerance=LP_FEASIBILITY,
            dual_feasibility_tolerance=LP_FEASIBILITY,
            small_matrix_value=SMALLEST_COEFFICIENT,
            simplex_strategy=CHOOSE_SIMPLEX,
        )
        self.load(polytope)

    def load(self, polytope: Polytope) -> None:
        """Replace the polytope, keeping the HiGHS instance."""
        self._polytope = polytope
        self._priced = np.arange(len(polytope.limits)) >= polytope.worth_count
        """The rows that are in force, other than those that `Polytope.ceiling` enforces."""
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

    def enforce(self, rows: Bools) -> None:
        """Keep only these rows in force, and the basis for a warm start. The part-worths' rows must be among them."""
        polytope = self._polytope
        priced = rows & (np.arange(len(rows)) >= polytope.worth_count)
        changed = np.flatnonzero(priced != self._priced).astype(np.int32)
        limits = np.where(rows, polytope.limits, np.inf)[changed]
        self._highs.changeRowsBounds(len(changed), changed, np.full(len(changed), -np.inf), limits)
        self._priced = priced

    def maximise(self, direction: Floats) -> Optimum | None:
        """Return the maximiser of direction @ w with its duals, or None if the polytope is empty."""
        size = np.abs(direction).max() or 1.0
        if not np.isfinite(size):  # HiGHS would never return
            raise SolverError("a solver's bounds on the criteria contradict each other")
        self._highs.changeColsCost(len(direction), self._columns, direction / size)
        with own_scheduler():
            self._highs.run()
            if self._highs.getModelStatus() != Status.kOptimal and not self._has_solution():
                return None
        solution, polytope = self._highs.getSolution(), self._polytope
        point = np.minimum(np.maximum(solution.col_value, polytope.lower), polytope.upper)
        return Optimum(point, np.maximum(solution.row_dual[: len(polytope.limits)], 0) * self._priced * size)

    def _has_solution(self) -> bool:
        """Retry a run that did not reach an optimum until one does. False if the polytope is empty.

        The last resort is any point of the polytope, with prices of 0. Bounds are rebuilt from the prices, so they are
        then weak but true.
        """
        highs = self._highs
        try:
            for tolerance, method in FURTHER_TRIES:
                if highs.getModelStatus() == Status.kInfeasible and self._is_proven_empty():
                    return False
                if method is None:
                    highs.changeColsCost(len(self._columns), self._columns, np.zeros(len(self._columns)))
                self._use(tolerance, method or DUAL_SIMPLEX)
                highs.clearSolver()  # a warm start can stall on a degenerate basis
                highs.run()
                if highs.getModelStatus() == Status.kOptimal:
                    return True
        finally:
            self._use(LP_FEASIBILITY, CHOOSE_SIMPLEX)
        if highs.getModelStatus() == Status.kInfeasible:
            return False
        raise SolverError(f"HiGHS stopped with {highs.modelStatusToString(highs.getModelStatus())!r} on a weight LP")

    def _use(self, tolerance: float, method: int) -> None:
        self._highs.setOptionValue("primal_feasibility_tolerance", tolerance)
        self._highs.setOptionValue("dual_feasibility_tolerance", tolerance)
        self._highs.setOptionValue("simplex_strategy", method)

    def _is_proven_empty(self) -> bool:
        """Test whether the solver's dual ray is a Farkas certificate: a sum of rows that no point of the box meets."""
        polytope, (_, exists, ray) = self._polytope, self._highs.getDualRay()
        if not exists:
            return False
        prices = np.abs(ray[: len(polytope.limits)]) * self._priced
        box = replace(polytope, lower=np.maximum(polytope.lower, -FAR), upper=np.minimum(polytope.upper, FAR))
        return bool(box.ceiling(-prices @ polytope.rows) + prices @ polytope.limits < -CLOSED * prices.sum())

    def bound(self, direction: Floats) -> float:
        """Return the maximum, rebuilt from the duals so that it is never too low. The box must be finite."""
        polytope, optimum = self._polytope, self.maximise(direction)
        prices = np.zeros(len(polytope.rows)) if optimum is None else optimum.prices
        return float(polytope.ceiling(direction - prices @ polytope.rows) + prices @ polytope.limits)


def with_level(polytope: Polytope, rows: Floats, limits: Floats, lower: float, upper: float) -> Polytope:
    """Lift a polytope by one last coordinate with these bounds, and append rows (m, d + 1) that may use it."""
    padded = np.column_stack([polytope.rows, np.zeros(len(polytope.rows))])
    return Polytope(
        np.append(polytope.lower, lower),
        np.append(polytope.upper, upper),
        np.append(polytope.simplex, False),
        np.vstack([padded, rows]),
        np.concatenate([polytope.limits, limits]),
        polytope.tastes,
    )


def epigraph(polytope: Polytope, rows: Floats) -> Polytope:
    """Lift a polytope by one last coordinate that is at least `rows @ w` for each of the rows (m, d)."""
    return with_level(polytope, np.column_stack([rows, -np.ones(len(rows))]), np.zeros(len(rows)), -np.inf, np.inf)


def some_point(polytope: Polytope) -> Floats | None:
    """Return any point of the polytope, or None if it is empty."""
    optimum = DenseLp(polytope).maximise(np.zeros(polytope.dimension))
    return None if optimum is None else optimum.point


def widest_margin(polytope: Polytope, cuts: Sequence[Cut]) -> tuple[float, Floats] | None:
    """Return the largest margin, up to 1, by which some weights satisfy all strict cuts, and those weights."""
    d = polytope.dimension
    rows = [np.column_stack([cut.rows, np.full(len(cut.rows), float(cut.strict))]) for cut in cuts]
    limits = np.concatenate([np.empty(0), *(cut.limits for cut in cuts)])
    lifted = with_level(polytope, np.vstack([np.empty((0, d + 1)), *rows]), limits, 0, 1)
    optimum = DenseLp(lifted).maximise(np.eye(d + 1)[d])
    return None if optimum is None else (float(optimum.point[d]), optimum.point[:d])


def narrowed(polytope: Polytope, cuts: Sequence[Cut]) -> Polytope:
    """Apply the cuts. If no weights are left, raise InfeasibleError with a minimal set of conflicting cuts."""
    if cuts and some_point(polytope.cut(*cuts)) is None:
        conflict = minimal_conflict(cuts, lambda some: some_point(polytope.cut(*some)) is not None)
        given = "are non-negative, sum to 1" if polytope.simplex.any() else "lie within their bounds"
        raise InfeasibleError(f"no weights {given} and satisfy:", [cut.name for cut in conflict])
    return polytope.cut(*cuts)
