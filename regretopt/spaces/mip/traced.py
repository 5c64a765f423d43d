"""The space of a linear program whose front is traced once, and then searched in criterion space.

An LP's options are convex, so a mix of two plans is a plan, and each weighted sum that is solved proves a half-space.
The plans and their mixes answer a query, and the half-spaces bound it. The solver runs only where the two are far
apart. No variable needs a cap, since no criterion is ever pushed in its bad direction.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self, cast

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.deadline import NEVER, Deadline
from regretopt.errors import OutOfTimeError, SolverError
from regretopt.model.bounds import implied_bounds
from regretopt.model.configurations import Model, is_plain
from regretopt.model.terms import Compare, Constraint, Linear, conjuncts
from regretopt.solvers.solver import Solver
from regretopt.solvers.vertices import TooManyVertices, Vertices
from regretopt.spaces.base import Capability, Extent, Optima, Point, Signs, best_rows, distinct, signs_of, stack
from regretopt.spaces.dominance import undominated
from regretopt.spaces.mip.space import MipSpace
from regretopt.spaces.tracer import Sandwich, Tracer
from regretopt.spaces.unlisted import FeasibilityCache
from regretopt.tolerances import FRONTIER_ROUNDING, PROVEN_END, SAME_FEATURES, SAME_NUMBER
from regretopt.utility.basis import Basis
from regretopt.utility.polytope import Polytope

TRACED_GAP = 2e-3
"""The gap to which the front is traced, as a share of the criteria's scales."""
MOST_TRACED = 150
"""The most weighted sums that a load solves. Later queries close any gap that they meet."""
SOLVES_AN_ESTIMATE = 8
"""The most weighted sums that one estimate solves where the gap is wider."""
MOST_PAIRS = 2_000
"""About how many pairs of plans are mixed. With more, each plan is mixed only with its nearest neighbours."""
STEP_ASIDE = 0.01
"""A plan that is ruled out gives way to mixes that are this far towards other plans."""


def comparisons(constraints: Iterable[Constraint]) -> list[Compare] | None:
    """Return the linear comparisons that make up the constraints, or None if they need more than that."""
    parts = [part for constraint in constraints for part in conjuncts(constraint.formula)]
    linear = [part for part in parts if isinstance(part, Compare) and is_plain(part.linear)]
    return linear if len(linear) == len(parts) else None


def _knots(basis: Basis, column: int) -> Floats:
    return np.unique([knot for at in np.flatnonzero(basis.columns == column) for knot in basis.curves[at].bends])


@dataclass(frozen=True, eq=False)
class OuterApproximation:
    """A polyhedron in criterion space that contains every option, held by its vertices and rays.

    The values are `ideal - steps * z` for losses z >= 0. Scaling each (z, 1) to sum to 1 maps the polyhedron into a
    simplex, where a ray is a vertex whose last coordinate is 0.
    """

    ideal: Floats
    steps: Floats
    """The width of each criterion's scale, negated where less is better."""
    projected: Vertices
    is_full: bool = False
    """Whether a half-space was left out, since the vertices would have been too many."""

    @classmethod
    def below(cls, ideal: Floats, steps: Floats) -> OuterApproximation:
        size = len(ideal) + 1
        return cls(ideal, steps, Vertices.of(Polytope.box(np.zeros(size), np.ones(size), np.ones(size, bool))))

    def cut(self, direction: Floats, limit: float) -> OuterApproximation:
        """Add the half-space `direction @ values <= limit`."""
        row = np.append(-direction * self.steps, direction @ self.ideal - limit)
        if not (np.isfinite(limit) and row.any()):
            return self
        try:
            projected = self.projected.cut(row[None] / np.abs(row).max(), np.zeros(1))
        except TooManyVertices:
            return replace(self, is_full=True)
        # Rounding may empty a polyhedron that is all but a point.
        return replace(self, projected=projected) if projected.points[:, -1].any() else self

    @cached_property
    def vertices(self) -> Floats:
        finite = self.projected.points[self.projected.points[:, -1] > 0]
        return self.ideal - self.steps * finite[:, :-1] / finite[:, -1:]

    def ceiling(self, directions: Floats) -> Floats:
        """Return an upper bound for each direction (m, r). It is infinite unless no criterion is to get worse."""
        gains = directions * self.steps
        highest = np.einsum("mr,mr->m", directions, self.vertices[best_rows(self.vertices, directions)])
        return np.where((gains >= 0).all(axis=1), highest + FRONTIER_ROUNDING * gains.sum(axis=1), np.inf)


@dataclass(eq=False)
class _Approximations:
    """What is known of a front. Each write replaces a whole value, so a race between threads can only lose work."""

    plans: tuple[Point, ...] = ()
    outer: OuterApproximation | None = None
    """None until the payoff table is known."""


class TracedSpace(MipSpace):
    """The options of an LP, measured by criteria that each have one good direction."""

    capabilities = MipSpace.capabilities | Capability.BATCHES

    def __init__(
        self,
        model: Model,
        quantities: Sequence[Linear],
        signs: Floats,
        solver: Solver = Solver(),
        facts: FeasibilityCache | None = None,
    ) -> None:
        """`signs` has 1 for each quantity of which more is better, and -1 for the others."""
        super().__init__(model, quantities, solver, facts)
        self.signs, self._known = signs, _Approximations()
        self._ruled_out: tuple[Point, ...] = ()

    def using(self, solver: Solver) -> Self:
        other = super().using(solver)
        vars(other).pop("_tracer", None)
        return other

    @cached_property
    def _tracer(self) -> Tracer:
        outer, sizes = self._known.outer, [each.variable_magnitude or 1.0 for each in self.quantities]
        return Tracer(self, self.signs * sizes if outer is None else outer.steps)

    @property
    def sandwich(self) -> Sandwich:
        """What the weighted sums so far show of the front."""
        return self._tracer.known

    def corner(self, column: int, deadline: Deadline) -> tuple[Point, float]:
        """Return an efficient plan that is best on one criterion, and a proven bound on that criterion's value."""
        direction = np.eye(len(self.signs))[[column]] * self.signs
        known = self._tracer.solve(direction[0], deadline)
        if not (known.points and np.isfinite(bound := known.ceiling(direction)[0])):
            if self.cut_short(deadline):
                raise OutOfTimeError("the time limit was too short to find each criterion's best value")
            raise SolverError(f"{self.solver.name} could prove no bound on a criterion; give its variables bounds")
        return known.best(direction).points[0], float(self.signs[column] * bound)

    def start_from(self, plans: Sequence[Point], ideal: Floats, widths: Floats) -> None:
        """Begin the front with the payoff table's plans. `ideal` has a proven bound on each criterion's best value."""
        steps = np.where(widths > 0, self.signs * widths, self._tracer.known.units)
        self._known.plans, self._known.outer = tuple(distinct(plans)), OuterApproximation.below(ideal, steps)
        self._tracer.rescale(steps)

    def trace(self, deadline: Deadline) -> None:
        """Trace the front to `TRACED_GAP`, or as far as `MOST_TRACED` solves and the time allow."""
        for _ in range(MOST_TRACED):
            known = self._tracer.known
            if known.gap <= TRACED_GAP or deadline.expired or known.has_solved(known.direction(known.widest[1])):
                return
            self._solve(known.direction(known.widest[1]), deadline)

    def _solve(self, direction: Floats, deadline: Deadline) -> float:
        """Solve one weighted sum, keep its plan and its half-space, and return its bound."""
        if (direction * self.signs >= 0).all():
            (plan,), _, (bound,) = self._by_tracer(direction, deadline)
        else:
            found, bound = self.sums.maximise(direction, deadline)
            plan = found or self._plans[0]
        self._known.outer = self._outer_approximation.cut(direction, bound)
        self._known.plans = tuple(distinct([*self._plans, plan]))
        return float(bound)

    def _by_tracer(self, direction: Floats, deadline: Deadline) -> Optima:
        known = self._tracer.solve(direction, deadline)
        return known.best(direction[None]) if known.points else Optima.of([self._plans[0]], direction[None], np.inf)

    @property
    def _outer_approximation(self) -> OuterApproximation:
        return cast(OuterApproximation, self._known.outer)

    @property
    def askable(self) -> Signs:
        return self.signs > 0, self.signs < 0

    @cached_property
    def relaxed_extent(self) -> Extent:
        """The ranges from the ideal point to what the variables' bounds imply, which may be infinite."""
        bounds, ideal = implied_bounds(self.model), self._outer_approximation.ideal
        lowest, highest = np.transpose([quantity.span(bounds) for quantity in self.quantities])
        return Extent(np.where(self.signs < 0, ideal, lowest), np.where(self.signs > 0, ideal, highest))

    @cached_property
    def extent(self) -> Extent:
        return self.relaxed_extent

    def can_formulate(self, basis: Basis) -> bool:
        return not basis.bent.any() or self.extent.is_finite

    def ceiling(self, directions: Floats) -> Floats:
        return np.minimum(self._outer_approximation.ceiling(directions), self.extent.ceiling(directions))

    def best(self, directions: Floats, deadline: Deadline = NEVER) -> Optima:
        return self._refined(directions, PROVEN_END, len(directions), deadline)

    def estimate(self, directions: Floats, deadline: Deadline = NEVER) -> Optima:
        solves = 0 if self._outer_approximation.is_full else SOLVES_AN_ESTIMATE
        return self._refined(directions, TRACED_GAP, solves, deadline)

    def relaxed_best(self, direction: Floats, deadline: Deadline = NEVER) -> None:
        return None

    def propose(self, directions: Floats, deadline: Deadline = NEVER) -> list[Point]:
        return self.estimate(directions, deadline).points

    def sample(self, size: int, rng: np.random.Generator, deadline: Deadline = NEVER) -> list[Point]:
        plans = self._plans
        return [plans[at] for at in rng.permutation(len(plans))[:size]]

    @property
    def _plans(self) -> tuple[Point, ...]:
        return self._known.plans or (self.default_option,)

    def _refined(self, directions: Floats, gap: float, solves: int, deadline: Deadline) -> Optima:
        """Answer from the known plans, after solving up to `solves` of the sums whose gaps are wider than `gap`."""
        sizes = np.abs(directions) @ np.abs(self._outer_approximation.steps)
        bounds, is_open = self.ceiling(directions), sizes > 0
        is_open &= (directions * self.signs >= 0).all(axis=1) | self.extent.is_finite
        while True:
            plans = self._plans
            optima = Optima.of([plans[row] for row in best_rows(stack(plans), directions).tolist()], directions)
            gaps = np.where(is_open, bounds - optima.values, 0) / np.where(sizes > 0, sizes, 1)
            if solves == 0 or gaps[at := int(gaps.argmax())] <= gap or not self.sums.can_maximise(deadline):
                return optima._replace(bounds=np.maximum(bounds, optima.values))
            bound = self._solve(directions[at], deadline)
            bounds[at], is_open[at], solves = min(bounds[at], bound), False, solves - 1
            bounds = np.minimum(bounds, self.ceiling(directions))

    def with_mixes(self, rough: Optima, basis: Basis, weights: Floats) -> Optima:
        """Improve the optima of curved utilities, which may lie at a knot between two plans.

        With two criteria those are the only other places, in the outer approximation too, which tightens the bounds.
        """
        plans = self._plans
        values = stack(plans)
        firsts, seconds, shares = self._at_knots(values, basis)
        mixed = basis.features(values[firsts] + shares[:, None] * (values[seconds] - values[firsts]))

        @cache
        def mix(row: int) -> Point:
            first = plans[firsts[row]]
            between = self.admitted([self._mix(first, plans[seconds[row]], shares[row])]) if shares[row] else []
            found = between[0] if between else first
            return Point(found.key, found.values, basis.features(found.values))

        optima, bounds = Optima.of(list(map(mix, best_rows(mixed, weights).tolist())), weights), rough.bounds
        rises, falls = basis.raw_signs(signs_of(weights))
        if len(self.signs) == 2 and not np.where(self.signs > 0, falls, rises).any():
            outer = self._outer_approximation
            corners = outer.vertices + FRONTIER_ROUNDING * outer.steps
            corners = corners[undominated(corners, *self.askable)]
            x, y = corners[np.argsort(corners[:, 0])].T
            by_y = np.argsort(y)
            xs = np.concatenate(
                [x, np.clip(_knots(basis, 0), x[0], x[-1]), np.interp(_knots(basis, 1), y[by_y], x[by_y])]
            )
            ys = np.concatenate([y, np.interp(_knots(basis, 0), x, y), np.clip(_knots(basis, 1), y.min(), y.max())])
            bounds = np.minimum(bounds, (weights @ basis.features(np.column_stack([xs, ys])).T).max(axis=1))
        return optima._replace(bounds=np.maximum(bounds, optima.values))

    def _at_knots(self, values: Floats, basis: Basis) -> tuple[Ints, Ints, Floats]:
        """List each plan, and each mix of two that meets a knot, as two rows of `values` and the second's share."""
        firsts, seconds = self._pairs(values)
        own = np.arange(len(values))
        found: list[tuple[Ints, Ints, Floats]] = [(own, own, np.zeros(len(values)))]
        for column, (starts, ends) in enumerate(zip(values[firsts].T, values[seconds].T, strict=True)):
            knots = _knots(basis, column)[:, None]
            at, pairs = np.nonzero((np.minimum(starts, ends) < knots) & (knots < np.maximum(starts, ends)))
            found.append((firsts[pairs], seconds[pairs], (knots[at, 0] - starts[pairs]) / (ends - starts)[pairs]))
        firsts, seconds, shares = map(np.concatenate, zip(*found, strict=True))
        kept = undominated(values[firsts] + shares[:, None] * (values[seconds] - values[firsts]), *self.askable)
        return firsts[kept], seconds[kept], shares[kept]

    def _pairs(self, values: Floats) -> tuple[Ints, Ints]:
        """Return the pairs of rows that are worth mixing."""
        scaled = values / self._outer_approximation.steps
        nearest = np.argsort(np.abs(scaled[:, None] - scaled).sum(axis=2))[:, : max(MOST_PAIRS // len(values), 8)]
        is_near = np.zeros((len(values), len(values)), bool)
        np.put_along_axis(is_near, nearest, True, axis=1)
        firsts, seconds = np.nonzero(np.triu(is_near | is_near.T, 1))
        return firsts, seconds

    def _mix(self, first: Point, second: Point, share: float) -> Point:
        start, end = self.state(first), self.state(second)
        state = np.clip(start + share * (end - start), np.minimum(start, end), np.maximum(start, end))
        return self.points(state[None])[0]

    def _untraced(self) -> MipSpace:
        """Return the same options in a space that solves for every query."""
        space = MipSpace(self.model, self.quantities, self.solver, self.facts)
        return space.without(self._ruled_out) if self._ruled_out else space

    def measured(self, quantities: Sequence[Linear]) -> MipSpace:  # type: ignore[override]
        return self if tuple(quantities) == self.quantities else self._untraced().measured(quantities)

    def narrowed(self, constraints: Sequence[Constraint], hints: Iterable[Floats] = ()) -> MipSpace:  # type: ignore[override]
        if self._known.outer is None or (parts := comparisons(constraints)) is None:
            return self._untraced().narrowed(constraints, hints)
        plans, outer = list(self._known.plans), self._outer_approximation
        for part in parts:
            for row in [part.linear, part.linear * -1.0][: 1 + (part.operator == "==")]:
                plans = self._clipped(plans, row + 2 * row.resolution if part.operator == "<" else row)
                if (factors := self._in_criteria(row)) is not None:
                    constant = float(factors @ [each.constant for each in self.quantities])
                    outer = outer.cut(factors, constant - row.constant)
        model = replace(self.model, constraints=(*self.model.constraints, *constraints))
        space = TracedSpace(model, self.quantities, self.signs, self.solver, self.facts.narrowed(hints))
        space._ruled_out = self._ruled_out
        space._known = _Approximations(tuple(space.admitted(plans)), outer)
        return space

    def _clipped(self, plans: list[Point], row: Linear) -> list[Point]:
        """Return the plans on which an expression is at most 0, and the undominated mixes on which it is 0."""
        if not plans:
            return []
        values = stack(plans)
        excess = self.model.evaluator(np.array([self.state(plan) for plan in plans])).value(row)
        firsts, seconds = self._pairs(values)
        crosses = np.sign(excess[firsts]) * np.sign(excess[seconds]) < 0
        firsts, seconds = firsts[crosses], seconds[crosses]
        shares = excess[firsts] / (excess[firsts] - excess[seconds])
        mixed = values[firsts] + shares[:, None] * (values[seconds] - values[firsts])
        # Rounding would make all the mixes look undominated in a criterion that the row holds fixed.
        rounded = (mixed / self._outer_approximation.steps).round(9)
        ones = np.ones(len(self.signs), bool)
        kept = undominated(rounded, ones, ~ones)[: len(plans)].tolist() if len(mixed) else []
        mixes = [self._mix(plans[firsts[at]], plans[seconds[at]], shares[at]) for at in kept]
        return distinct([*(plan for plan, over in zip(plans, excess, strict=True) if over <= 0), *mixes])

    def _in_criteria(self, row: Linear) -> Floats | None:
        """Return the factors with which the criteria add up to an expression, but for its constant, or None."""
        linears = (*self.quantities, row)
        if not (atoms := dict.fromkeys(atom for linear in linears for atom in linear.terms)):
            return None
        matrix = np.array([[linear.terms.get(atom, 0.0) for linear in linears] for atom in atoms])
        widths = np.abs(self._outer_approximation.steps)
        criteria, target = matrix[:, :-1] / widths, matrix[:, -1]
        factors = np.linalg.lstsq(criteria, target)[0]
        factors[np.abs(factors) <= SAME_NUMBER * np.abs(factors).max()] = 0
        is_exact = (np.abs(criteria @ factors - target) <= SAME_NUMBER * (np.abs(criteria) @ np.abs(factors))).all()
        return factors / widths if is_exact else None

    def without(self, points: Sequence[Point]) -> MipSpace:  # type: ignore[override]
        """Exclude the options with the same values as these. Others come arbitrarily near, so no bound changes."""
        if not points:
            return self
        space = TracedSpace(self.model, self.quantities, self.signs, self.solver, FeasibilityCache())
        space._ruled_out, space.facts.rules = (*self._ruled_out, *points), self.facts.rules
        kept = space.admitted(self._plans)
        if not kept and self.extent.is_finite:
            return self._untraced().without(points)
        if not (kept := kept or space.admitted(self._around(points[0]))):
            space.facts.is_empty, space._known.outer = True, self._known.outer
            return space
        steps, values = self._outer_approximation.steps, stack(kept)
        for point in self.admitted(points):
            nearest = np.argsort(np.abs((values - point.values) / steps).sum(axis=1))[: len(steps)]
            kept += space.admitted([self._mix(point, kept[at], STEP_ASIDE) for at in nearest])
        space._known = _Approximations(tuple(kept), self._outer_approximation)
        return space

    def _around(self, point: Point) -> list[Point]:
        """Return the plans with the most and the least of each criterion, within one scale's width of a point."""
        widths, axes = np.abs(self._outer_approximation.steps), np.eye(len(self.signs))
        box = point.values - widths, point.values + widths
        return [plan for axis in (*axes, *-axes) if (plan := self.sums.best_within(axis, box, NEVER))]

    def _feasible(self, points: Sequence[Point]) -> list[Point]:
        kept = super()._feasible(points)
        for other in self._ruled_out:
            margins = SAME_FEATURES * np.maximum(np.abs(other.values), [each.magnitude for each in self.quantities])
            kept = [point for point in kept if (np.abs(point.values - other.values) > margins).any()]
        return kept
