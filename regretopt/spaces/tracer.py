"""Traces the convex hull of a Pareto front by the sandwich method.

The mixes of the plans found lie inside the hull, and the half-spaces that weighted sums prove contain it. The next sum
to solve is the normal of the inner facet that is furthest from the half-spaces.
"""

from __future__ import annotations

import math
import threading
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.solvers.backends.highs import Status, own_scheduler, quiet_highs
from regretopt.solvers.warm import WarmLp
from regretopt.spaces.base import Optima, Point, Space, best_rows, stack
from regretopt.spaces.mip.formulation import gain_bound
from regretopt.spaces.mip.space import MipSpace
from regretopt.tolerances import AT_EXTREME, CLOSED, LP_FEASIBILITY, NEARLY_CLOSED, SMALLEST_COEFFICIENT

SLIGHT_WEIGHT = 1e-4
"""A solver may overlook an objective with a smaller share of the weights, so ties are then broken in a second solve."""
TILT = 1e-6
"""The weight that breaks ties where a space takes no constraints."""
NORMAL_DIGITS = 11
"""Normals that agree to this many decimals are one."""
JOGGLE_ERROR = 1e-7
"""Added to the gap where Qhull had to perturb the plans to find their hull."""


@dataclass(frozen=True, eq=False)
class Sandwich:
    """What is known of a front at one moment. It is immutable, so it may be read while the tracer goes on.

    A direction is a vector of weights on the raw columns, to be maximised.
    """

    units: Floats
    """For each column, the change that counts as a gain of 1: negative if less is better, 0 if it is no objective."""
    points: tuple[Point, ...]
    directions: Floats
    bounds: Floats
    """Every option has `directions @ values <= bounds`."""
    _excesses: dict[bytes, float] = field(default_factory=dict, repr=False)
    """The gaps found at facet normals. More plans and half-spaces only lower them, so they stay upper bounds."""

    def gains(self, values: Floats) -> Floats:
        """Convert raw columns (..., r) to objectives (..., k), which are maximised and count in shares of the scale."""
        return values[..., self.units != 0] / self.units[self.units != 0]

    def direction(self, weights: Floats) -> Floats:
        """Convert weights on the objectives (k,) to a direction (r,)."""
        direction = np.zeros(len(self.units))
        direction[self.units != 0] = weights / self.units[self.units != 0]
        return direction

    def weights(self, directions: Floats) -> Floats:
        """Convert directions (..., r) to weights on the objectives (..., k)."""
        return (directions * self.units)[..., self.units != 0]

    @cached_property
    def values(self) -> Floats:
        """The plans' raw columns (n, r)."""
        return stack(self.points)

    def best(self, directions: Floats) -> Optima:
        """Return the best known plan for each direction (m, r), and a bound on every option. Needs a known plan."""
        points = [self.points[row] for row in best_rows(self.values, directions).tolist()]
        values = np.einsum("md,md->m", directions, stack(points))
        return Optima(points, values, np.maximum(self.ceiling(directions), values))

    def ceiling(self, directions: Floats) -> Floats:
        """Bound each direction (m, r) by a sum of proven half-spaces. It is infinite if no such sum exists."""
        weights = self.weights(directions)
        is_covered = (weights >= 0).all(axis=1) & ~directions[:, self.units == 0].any(axis=1)
        ceilings = np.full(len(directions), np.inf)
        if self.points and is_covered.any():
            ceilings[is_covered] = [self._outer.ceiling(row) for row in weights[is_covered]]
            ceilings[is_covered] += weights[is_covered] @ self._origin
        return ceilings

    @cached_property
    def _origin(self) -> Floats:
        """The best known value of each objective. Measuring from it keeps large constants out of the geometry."""
        origin: Floats = self.gains(self.values).max(axis=0)
        return origin

    @cached_property
    def _outer(self) -> _HalfSpaces:
        normals = self.weights(self.directions)
        sizes = normals.sum(axis=1)
        return _HalfSpaces(normals / sizes[:, None], (self.bounds - normals @ self._origin) / sizes)

    @cached_property
    def widest(self) -> tuple[float, Floats]:
        """The gap, and the weights at which it is reached.

        Every option is matched by a mix of the plans to within the gap on each objective. The outer bound less the best
        plan's value is convex wherever one plan is best, so it is greatest at the normal of an inner facet.
        """
        count = np.count_nonzero(self.units)
        if not self.points:
            return math.inf, np.full(count, 1 / count)
        gains = self.gains(self.values) - self._origin
        normals, error = facet_normals(gains)
        keys, attained = [row.tobytes() for row in normals.round(NORMAL_DIGITS)], (normals @ gains.T).max(axis=1)
        excesses, widest, at = np.array([self._excesses.get(key, np.inf) for key in keys]), -math.inf, 0
        for row in np.argsort(-excesses, kind="stable").tolist():
            if excesses[row] <= widest:
                break
            excess = self._excesses[keys[row]] = self._outer.ceiling(normals[row]) - attained[row]
            if excess > widest:
                widest, at = excess, row
        return float(max(widest, 0.0) + error), normals[at]

    @property
    def gap(self) -> float:
        return self.widest[0]

    def has_solved(self, direction: Floats) -> bool:
        """Test whether a half-space has this normal, so that solving for it again would prove nothing new."""
        known, weights = self.weights(self.directions), self.weights(direction)
        apart = np.abs(known / known.sum(axis=1, keepdims=True) - weights / weights.sum()).max(axis=1)
        return bool((apart <= CLOSED).any())

    def extended(self, point: Point | None, direction: Floats, bound: float) -> Sandwich:
        """Add the result of a weighted sum. A plan that a known one matches on every objective is left out."""
        points, directions, bounds = self.points, self.directions, self.bounds
        if point is not None:
            leads = self.gains(self.values - point.values) if points else np.empty((0, 1))
            if not (leads >= -NEARLY_CLOSED).all(axis=1).any():
                is_beaten = leads.max(axis=1) <= CLOSED
                points = (*(known for known, beaten in zip(points, is_beaten, strict=True) if not beaten), point)
        if math.isfinite(bound):
            directions, bounds = np.vstack([directions, direction]), np.append(bounds, bound)
        return Sandwich(self.units, points, directions, bounds, dict(self._excesses))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_outer"}


def facet_normals(gains: Floats) -> tuple[Floats, float]:
    """Return the facet normals, each summing to 1, of all that a mix of the rows (n, k) dominates, and their error.

    They are the vertices of the epigraph of `max(gains @ w)` over the simplex, in the coordinates (w[:-1], height).
    """
    from scipy.spatial import HalfspaceIntersection, QhullError

    count = gains.shape[1]
    if count == 1 or len(gains) == 1:
        return np.eye(count), 0.0
    top, height = gains.max() + 2, np.eye(count + 1)[count - 1]
    half_spaces = np.vstack(
        [
            np.column_stack([gains[:, :-1] - gains[:, -1:], -np.ones(len(gains)), gains[:, -1]]),
            -np.eye(count - 1, count + 1),
            np.append(np.ones(count - 1), [0, -1]),
            height - top * np.eye(count + 1)[count],
        ]
    )
    inside, error = np.append(np.full(count - 1, 1 / count), top - 1), 0.0
    try:
        vertices = HalfspaceIntersection(half_spaces, inside).intersections
    except QhullError:
        vertices = HalfspaceIntersection(half_spaces, inside, qhull_options="QJ").intersections
        error = JOGGLE_ERROR * max(float(np.abs(gains).max()), 1)
    normals = np.column_stack([vertices[:, :-1], 1 - vertices[:, :-1].sum(axis=1)])
    normals[normals < SMALLEST_COEFFICIENT] = 0
    normals /= normals.sum(axis=1, keepdims=True)
    return normals[np.unique(normals.round(NORMAL_DIGITS), axis=0, return_index=True)[1]], error


class _HalfSpaces:
    """Bounds weighted sums over `normals @ y <= limits`, where each normal is non-negative and sums to 1."""

    def __init__(self, normals: Floats, limits: Floats) -> None:
        self._normals, self._limits, self._lock = normals, limits, threading.Lock()
        height, count = normals.shape
        self._ideal = np.where(normals == 1, limits[:, None], np.inf).min(axis=0, initial=np.inf)
        self._columns = np.arange(count, dtype=np.int32)
        self._highs = highs = quiet_highs(
            presolve="off",
            primal_feasibility_tolerance=LP_FEASIBILITY,
            dual_feasibility_tolerance=LP_FEASIBILITY,
            small_matrix_value=SMALLEST_COEFFICIENT,
        )
        highs.addVars(count, np.full(count, -np.inf), np.full(count, np.inf))
        starts, columns = np.arange(height, dtype=np.int32) * count, np.tile(self._columns, height)
        highs.addRows(height, np.full(height, -np.inf), limits, normals.size, starts, columns, normals.ravel())

    def ceiling(self, weights: Floats) -> float:
        """Return an upper bound on `weights @ y`. It is rebuilt from an LP's duals, so it is true whatever they are."""
        if not (size := weights.sum()):
            return 0.0
        with self._lock, own_scheduler():
            self._highs.changeColsCost(len(weights), self._columns, -weights / size)
            self._highs.run()
            is_solved = self._highs.getModelStatus() == Status.kOptimal
            prices = np.maximum(-np.array(self._highs.getSolution().row_dual), 0) * size
        if not is_solved:
            prices = np.zeros(len(self._limits))
        # The objectives have no lower bounds, so the half-spaces must not add up to more than the weights.
        prices[self._normals[:, weights == 0].any(axis=1)] = 0
        used = prices @ self._normals
        is_over = used > weights + AT_EXTREME * size
        prices *= (weights[is_over] / used[is_over]).min(initial=1.0)
        rest = weights - prices @ self._normals
        is_left = rest > AT_EXTREME * size
        return float(prices @ self._limits + rest[is_left] @ self._ideal[is_left])


class Tracer:
    """Refines a `Sandwich` by solving weighted sums. Threads may share it: one solves at a time, and none edits."""

    def __init__(self, space: Space, units: Floats) -> None:
        """`units` is as in `Sandwich`. The space must not be empty."""
        self.space = space
        self.known = Sandwich(units, (), np.empty((0, len(units))), np.empty(0))
        self.solves = 0
        """How many weighted sums have been solved."""
        self._lock = threading.Lock()
        self._warm: WarmLp | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lock": None, "_warm": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def resume(self, known: Sandwich) -> None:
        """Start from what another tracer has found of the same space. Its solves count as this one's."""
        self.known, self.solves = replace(known, units=self.known.units, _excesses={}), len(known.bounds)

    def rescale(self, units: Floats) -> None:
        """Measure the gap in other units of the same signs, keeping all that is known."""
        with self._lock:
            self.known = replace(self.known, units=units, _excesses={})

    def corners(self, deadline: Deadline = NEVER) -> Sandwich:
        """Optimise each objective alone. Raises UnboundedError if one has no best value."""
        for weights in np.eye(int(np.count_nonzero(self.known.units))):
            self.solve(self.known.direction(weights), deadline)
        return self.known

    def refine(self, tolerance: float, deadline: Deadline = NEVER) -> Sandwich:
        """Solve weighted sums until the gap is within the tolerance, time runs out or the solver can prove no more."""
        self.corners(deadline)
        while (known := self.known).gap > tolerance and not deadline.expired:
            direction = known.direction(known.widest[1])
            if known.has_solved(direction) or not self.solve(direction, deadline).has_solved(direction):
                break
        return self.known

    def solve(self, direction: Floats, deadline: Deadline = NEVER) -> Sandwich:
        """Close the gap in one direction if there is time. It must reward only gains, and at least one."""
        if self._lock.acquire(timeout=min(deadline.remaining, threading.TIMEOUT_MAX)):
            try:
                if not deadline.expired and not self.known.has_solved(direction):
                    point, bound = self._maximise(direction, deadline)
                    self.known, self.solves = self.known.extended(point, direction, bound), self.solves + 1
            finally:
                self._lock.release()
        return self.known

    def _maximise(self, direction: Floats, deadline: Deadline) -> tuple[Point | None, float]:
        space, weights = self.space, self.known.weights(direction)
        may_tie = weights.min() < SLIGHT_WEIGHT * weights.sum()
        even = self.known.direction(np.ones(len(weights)))
        if not isinstance(space, MipSpace):
            tilted = [direction + TILT * weights.sum() * even] if may_tie else []
            optima = space.best(np.array([*tilted, direction]), deadline)
            is_tied = direction @ (optima.points[-1].values - optima.points[0].values) <= NEARLY_CLOSED * weights.sum()
            return optima.points[0 if is_tied else -1], float(optima.bounds[-1])
        if not space.sums.can_maximise(deadline):
            return None, math.inf
        if is_linear(space) and space.solver.name == "highs" and not space.solver.options:
            found = self._warm_maximise(space, direction, even if may_tie else None, deadline)
            if found is not None:
                return found
        point, bound = space.sums.maximise(direction, deadline)
        if point is not None and may_tie:
            units = self.known.units
            box = np.where(units > 0, point.values, -np.inf), np.where(units < 0, point.values, np.inf)
            point = space.sums.best_within(even, box, deadline) or point
        return point, bound

    def _warm_maximise(
        self, space: MipSpace, direction: Floats, ties: Floats | None, deadline: Deadline
    ) -> tuple[Point, float] | None:
        """Solve from the last basis. None if the answer is doubtful, and so needs the full checks of a cold solve."""
        program, columns, effects, constants = space.sums.program
        if self._warm is None or self._warm.program is not program:
            self._warm = WarmLp(program)
        cost, second = -(effects @ direction), None if ties is None else -(effects @ ties)
        size = np.abs(cost).max() or 1.0
        found = self._warm.minimise(
            cost / size, deadline, None if second is None else second / (abs(second).max() or 1)
        )
        if found is None:
            return None
        values, least = found
        points = space.admitted(space.points(space.sums.encoding().decode(values[columns])[None]))
        if not points:
            return None
        space.add_known_options(points)
        return points[0], gain_bound(-cost, least) + float(direction @ constants)


def is_linear(space: Space) -> bool:
    """Test whether the options are the solutions of an LP, so that every mix of two is an option."""
    return isinstance(space, MipSpace) and not space.sums.program.program.integer.any()
