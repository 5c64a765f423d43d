"""Maximises utilities over a space, by pairing it with a basis that turns raw values into features."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.deadline import NEVER, Deadline
from regretopt.errors import InputError, OutOfTimeError
from regretopt.model.options import Option
from regretopt.model.terms import Constraint, Variable
from regretopt.solvers.solver import Solver
from regretopt.spaces.base import (
    Capability,
    Extent,
    Front,
    Optima,
    Point,
    Signs,
    Space,
    best_rows,
    distinct,
    signs_of,
    stack,
)
from regretopt.spaces.mip.formulation import LOOSE_GAP, PROPOSALS, FormulatedSpace, Formulation
from regretopt.spaces.mip.traced import TracedSpace
from regretopt.spaces.mip.wishes import WishedSpace, with_columns
from regretopt.spaces.unlisted import FrontCache
from regretopt.utility.basis import Basis

LINEARISATION_ROUNDS = 5


class _ColumnCurves(NamedTuple):
    """The features that read one raw column."""

    features: Ints
    knots: Floats
    """Those of all its curves, within the extent and with its ends."""
    heights: Floats
    """(features, knots)"""
    outer_slopes: Floats
    """(features, 2): below the first knot, and above the last."""


class Linearisation:
    """Finds good options and proven bounds for curved utilities, from weighted-sum solves alone.

    Utility is a sum over raw columns of piecewise-linear functions g_c(x_c). By Lagrangian duality, for any slopes s,

        max utility <= max over options of s.x + sum_c max over t of (g_c(t) - s_c t),

    where t ranges over the column's extent, and the last maxima lie at knots. The first slopes are the chords. Later
    ones are secants over ever shorter intervals around the options found, which leads towards a compromise.
    """

    def __init__(self, space: Space, basis: Basis) -> None:
        self._space, self._basis = space, basis
        self._columns = [self._curves_of(column) for column in range(len(basis.quantities))]
        self._starts = np.array([column.knots[0] for column in self._columns])

    def _curves_of(self, column: int) -> _ColumnCurves:
        features = np.flatnonzero(self._basis.columns == column)
        curves, (low, high) = [self._basis.curves[at] for at in features], (end[column] for end in self._space.extent)
        knots = np.clip([low, high, 0.0, *(knot for curve in curves for knot in curve.knots)], low, high)
        knots = np.unique(knots[np.isfinite(knots)])
        heights = np.reshape([curve(knots) for curve in curves], (len(curves), len(knots)))
        return _ColumnCurves(features, knots, heights, np.reshape([curve.slopes[[0, -1]] for curve in curves], (-1, 2)))

    def optima(
        self, weights: Floats, scored: Callable[[list[Point]], list[Point]], rounds: int, deadline: Deadline
    ) -> Optima:
        """Return a good option and a bound for each weight vector. `scored` gives the space's points their features."""
        utilities = [weights[:, column.features] @ column.heights for column in self._columns]
        centres = np.zeros((len(weights), len(self._columns)))
        found, bounds = list[Point](), np.full(len(weights), np.inf)
        for done in range(rounds):
            slopes = self._admissible(self._secants(utilities, centres, 0.4**done if done else np.inf), weights)
            sums = self._space.estimate(slopes, deadline)
            found, reached = found + sums.points, np.array([point.values for point in sums.points])
            furthest = (slopes * (reached - self._starts)).sum(axis=1) + sums.bounds - sums.values
            bounds = np.minimum(bounds, furthest + self._above_lines(utilities, slopes))
            # A weighted sum jumps between extremes, and the compromise lies between them (Frank and Wolfe).
            centres += (reached - centres) * 2 / (done + 2)
            if deadline.expired:
                break
        found = scored(distinct(found))
        chosen = Optima.of([found[row] for row in best_rows(stack(found), weights).tolist()], weights)
        return chosen._replace(bounds=np.maximum(bounds, chosen.values))

    def _secants(self, utilities: Sequence[Floats], centres: Floats, reach: float) -> Floats:
        """Return the mean slopes (m, r) within `reach` times each column's range of the centres."""
        slopes = np.zeros_like(centres)
        for at, (column, utility) in enumerate(zip(self._columns, utilities, strict=True)):
            if len(knots := column.knots) > 1:
                around = np.clip(centres[:, [at]], knots[0], knots[-1]) + np.array([-reach, reach]) * np.ptp(knots)
                covered = np.diff(np.clip(knots, around[:, :1], around[:, 1:]))
                width = covered.sum(axis=1)
                rise = (np.diff(utility) / np.diff(knots) * covered).sum(axis=1)
                slopes[:, at] = rise / np.where(width > 0, width, 1)
        return slopes

    def _admissible(self, slopes: Floats, weights: Floats) -> Floats:
        """Clip slopes to the signs that the space allows, and so that the bound is finite on unbounded columns."""
        (rises, falls), (lowest, highest) = self._space.askable, self._space.extent
        slopes = np.clip(slopes, np.where(falls, -np.inf, 0), np.where(rises, np.inf, 0))
        for at in np.flatnonzero(np.isinf(highest - lowest)).tolist():
            below, above = (weights[:, self._columns[at].features] @ self._columns[at].outer_slopes).T
            slopes[:, at] = (
                np.minimum(slopes[:, at], below) if np.isinf(lowest[at]) else np.maximum(slopes[:, at], above)
            )
        return slopes

    def _above_lines(self, utilities: Sequence[Floats], slopes: Floats) -> Floats:
        """Return the most by which the curves exceed lines that have these slopes and are 0 at each first knot."""
        columns = zip(self._columns, utilities, slopes.T, strict=True)
        return np.sum([(u - np.outer(s, c.knots - c.knots[0])).max(axis=1) for c, u, s in columns], axis=0)


class ScoredSpace:
    """A space with a basis, which maximises utilities.

    Its methods are those of `Space`, with weights (m, d) in place of directions and features in place of raw values.
    """

    def __init__(self, space: Space, basis: Basis) -> None:
        self.raw = space if space.quantities == basis.quantities else with_columns(space, basis.quantities)
        self.basis = basis
        self._fronts = FrontCache[Front]()

    def scored_by(self, basis: Basis) -> ScoredSpace:
        """Return the same options under another basis. With the same raw columns, the two share their caches."""
        return self if basis is self.basis else ScoredSpace(self.raw, basis)

    def can(self, capability: Capability) -> bool:
        return capability in self.raw.capabilities

    def using(self, solver: Solver) -> ScoredSpace:
        if (raw := self.raw.using(solver)) is self.raw:
            return self
        other = ScoredSpace(raw, self.basis)
        other._fronts = self._fronts
        return other

    def scored(self, points: Sequence[Point]) -> list[Point]:
        """Return points over the same raw columns with this basis's features."""
        if not (unique := distinct(points)):
            return []
        features = self.basis.features(np.array([point.values for point in unique]))
        made = {point: Point(point.key, point.values, row) for point, row in zip(unique, features, strict=True)}
        return [made[point] for point in points]

    def adopted(self, source: ScoredSpace, points: Sequence[Point]) -> list[Point]:
        """Convert points from another space of the same problem, dropping those that are infeasible here."""
        if source.raw is self.raw:
            return list(points) if source is self else self.scored(points)
        if self.can(Capability.STATES):
            found = [self.raw.at(source.raw.state(point)) for point in points]
        else:
            found = [self.raw.find(source.option(point).id) for point in points]
        return self.scored([point for point in found if point])

    def option(self, point: Point) -> Option:
        return self.raw.option(point)

    def find(self, option_id: str) -> Point | None:
        point = self.raw.find(option_id)
        return None if point is None else self.scored([point])[0]

    def restricted(self, constraints: Sequence[Constraint], deadline: Deadline = NEVER) -> ScoredSpace:
        if not constraints:
            return self
        self._require_restriction()
        return ScoredSpace(self.raw.restricted(constraints, deadline), self.basis)

    def without(self, options: Iterable[Point | str]) -> ScoredSpace:
        """Exclude options, given as points or ids. An id that names no feasible option is ignored."""
        self._require_restriction()
        points = [self.raw.find(option) if isinstance(option, str) else option for option in options]
        return ScoredSpace(self.raw.without([point for point in points if point]), self.basis)

    def _require_restriction(self) -> None:
        if not self.can(Capability.RESTRICTION):
            raise InputError("these options come from an optimiser that cannot take a requirement or rule one out")

    def admitted(self, points: Sequence[Point]) -> list[Point]:
        return self.raw.admitted(points)

    def is_empty(self, deadline: Deadline = NEVER) -> bool:
        return self.raw.is_empty(deadline)

    def count(self, deadline: Deadline = NEVER) -> int | None:
        return self.raw.count(deadline) if self.can(Capability.COUNTING) else None

    def possible(self, variable: Variable, deadline: Deadline = NEVER) -> list[int]:
        return self.raw.possible(variable, deadline)

    def cut_short(self, deadline: Deadline) -> bool:
        return self.raw.cut_short(deadline)

    def sample(self, size: int, rng: np.random.Generator, deadline: Deadline = NEVER) -> list[Point]:
        return self.scored(self.raw.sample(size, rng, deadline))

    def neighbours(self, point: Point) -> list[Point]:
        return self.scored(self.raw.neighbours(point)) if self.can(Capability.NEIGHBOURS) else []

    @cached_property
    def formulation(self) -> Formulation | None:
        raw = cast(FormulatedSpace, self.raw)
        return (
            raw.formulation(self.basis) if self.can(Capability.FORMULATION) and raw.can_formulate(self.basis) else None
        )

    @cached_property
    def matrix(self) -> Floats:
        """The features of every listed option. Searches need only those of the front."""
        return self.basis.features(self.raw.matrix)

    @property
    def rows(self) -> Ints:
        return self.raw.rows

    def point(self, position: int) -> Point:
        return self.scored([self.raw.point(position)])[0]

    def front(self, signs: Signs, deadline: Deadline = NEVER) -> Ints:
        return self.raw.front(self.basis.raw_signs(signs), deadline)

    def undominated(self, signs: Signs, deadline: Deadline = NEVER) -> Front | None:
        """Return the Pareto front, or None if it is too large to list in time. Listed options always have one."""
        if (known := self._fronts.get(signs)) is not None or not self.can(Capability.FRONT):
            return known
        if (raw := self.raw.undominated(self.basis.raw_signs(signs), deadline)) is None:
            return None
        features, is_listed = self.basis.features(raw.features), self.can(Capability.LISTED)

        def point(at: int) -> Point:
            found = raw.point(at)
            # An unlisted front's values are summed in another order than its points'.
            return Point(found.key, found.values, features[at] if is_listed else self.basis.features(found.values))

        front = Front(features, point)
        if not (is_listed and deadline.expired):
            self._fronts.add(signs, front)
        return front

    @cached_property
    def extent(self) -> Extent:
        return Extent(*self.basis.extremes(*self.raw.extent))

    @cached_property
    def relaxed_extent(self) -> Extent:
        return Extent(*self.basis.extremes(*self.raw.relaxed_extent))

    def ceiling(self, weights: Floats) -> Floats:
        """Return an upper bound on the best utility for each weight vector, without any search."""
        origin, slopes, heights = self.basis.straight_part
        directions = weights @ slopes
        straight = self.raw.ceiling(directions) - directions @ origin + weights @ heights
        return straight + self.relaxed_extent.ceiling(weights * self.basis.bent) if self.basis.bent.any() else straight

    def best(self, weights: Floats, deadline: Deadline = NEVER) -> Optima:
        """Maximise utility for each weight vector.

        The values equal the bounds unless time runs out, or the basis is curved and the space has neither a front nor a
        formulation.
        """
        if (front := self._front_for(weights, deadline)) is not None:
            return front.best(weights)
        if (affine := self.basis.affine) is not None:
            return self._rescored(self.raw.best(weights @ affine.slopes, deadline), weights)
        rough = self._linearised(weights, deadline)
        return rough if self.formulation is None else self.formulation.closed(rough, weights, deadline)

    def estimate(self, weights: Floats, deadline: Deadline = NEVER) -> Optima:
        if (front := self._front_for(weights, deadline)) is not None:
            return front.best(weights)
        if (affine := self.basis.affine) is not None:
            return self._rescored(self.raw.estimate(weights @ affine.slopes, deadline), weights)
        return self._linearised(weights, deadline)

    def propose(self, weights: Floats, deadline: Deadline = NEVER) -> list[Point]:
        """Return good options for the first weight vectors: as many as there was time for, and at least one."""
        if self.can(Capability.BATCHES):
            return self.estimate(weights, deadline).points
        if self.formulation is not None:
            rough = self.estimate(weights[:PROPOSALS], deadline)
            points = self.formulation.improved(rough, weights[:PROPOSALS], deadline)
            # Where the default option came back, the search for that vector may not have finished.
            searched = [point != start for point, start in zip(points, rough.points, strict=False)]
        else:
            found = self.estimate(weights if self.basis.affine else weights[:PROPOSALS], deadline)
            points, searched = found.points, (found.bounds - found.values <= LOOSE_GAP).tolist()
        return points[: max(sum(searched), 1)] if self.cut_short(deadline) else points

    def _front_for(self, weights: Floats, deadline: Deadline) -> Front | None:
        """Return a front if scanning one is the quickest way to the optima, or else None."""
        if self.can(Capability.LISTED):
            signs = signs_of(weights)
            if self._fronts.get(signs) is None and (signs[0] & signs[1]).any():
                return Front(self.matrix, self.point)  # hardly anything is dominated, so finding out would not pay
            return self.undominated(signs, deadline)
        return self.undominated(signs_of(weights), Deadline(0)) if self.basis.affine is None else None

    def _rescored(self, sums: Optima, weights: Floats) -> Optima:
        """Convert optima of raw weighted sums. Under a linear basis, utility differs from those by a constant."""
        return Optima.of(self.scored(sums.points), weights, sums.bounds - sums.values)

    @cached_property
    def _linearisation(self) -> Linearisation:
        return Linearisation(self.raw, self.basis)

    def _linearised(self, weights: Floats, deadline: Deadline) -> Optima:
        # Where each weighted sum is a MIP, `estimate` solves none, and further rounds would find nothing new.
        rounds = LINEARISATION_ROUNDS if self.can(Capability.BATCHES) or self.formulation is None else 1
        rough = self._linearisation.optima(weights, self.scored, rounds, deadline)
        if isinstance(self.raw, TracedSpace | WishedSpace):
            rough = self.raw.with_mixes(rough, self.basis, weights)
        return rough._replace(bounds=np.maximum(np.minimum(rough.bounds, self.ceiling(weights)), rough.values))

    def filled(self, points: Sequence[Point], size: int, deadline: Deadline = NEVER) -> list[Point]:
        """Add good options under equal weights until there are `size`, none is left or time runs out."""
        chosen, equal_weights = list(points), np.ones((1, len(self.basis)))
        if len(chosen) >= size:
            return chosen
        if self.can(Capability.LISTED):
            totals = self.basis.features(self.raw.matrix).sum(axis=1)  # `matrix` would be kept, by every interview
            leaders = np.argsort(-totals, kind="stable")[: 2 * size]
            return distinct([*chosen, *self.scored([self.raw.point(at) for at in leaders.tolist()])])[:size]
        if not self.can(Capability.RESTRICTION):
            return distinct([*chosen, *self.sample(size, np.random.default_rng(0), deadline)])[:size]
        with suppress(OutOfTimeError):
            while len(chosen) < size and not (rest := self.without(chosen)).is_empty(deadline):
                chosen += (
                    rest.best(equal_weights, deadline).points
                    if self.basis.affine
                    else rest.propose(equal_weights, deadline)
                )
            return chosen
        return distinct([*chosen, *(self.neighbours(chosen[0]) if chosen else ())])[:size]
