"""A traced LP with linear wishes, as a union of traced LPs: one for each set of wishes that is required.

An option lies in the part for the wishes that it meets. So the best of the parts' bounds, each with the worth of its
wishes added, bounds every option. Unlike a binary variable for each wish, this needs no big-M, and so no cap.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress, product

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.errors import OutOfTimeError
from regretopt.model.configurations import SparseRules
from regretopt.model.terms import Constraint, Linear
from regretopt.solvers.solver import Solver
from regretopt.spaces.base import Capability, Extent, Optima, Point, Signs, Space, best_rows, distinct, stack
from regretopt.spaces.mip.traced import TracedSpace, comparisons
from regretopt.spaces.unlisted import UnlistedSpace
from regretopt.utility.basis import Basis

MOST_WISHES = 5
"""Each wish doubles the number of parts."""


def with_columns(space: Space, quantities: Sequence[Linear]) -> Space:
    """Return `space.measured(quantities)`, but keep a traced front if the new columns are a few linear wishes."""
    if isinstance(space, TracedSpace) and tuple(quantities[: len(space.quantities)]) == space.quantities:
        added = quantities[len(space.quantities) :]
        wishes = [wish for wish in map(_condition, added) if wish]
        if 0 < len(wishes) == len(added) <= MOST_WISHES and comparisons(wishes) is not None:
            return WishedSpace(space, quantities, wishes)
    return space.measured(quantities)


def _condition(quantity: Linear) -> Constraint | None:
    """Return the condition of which an expression is the indicator, or None if it is not one."""
    match [(variable.definition, at, c) for (variable, at), c in quantity.terms.items() if c]:
        case [(formula, 1, 1)] if formula is not None and not quantity.constant:
            return Constraint("a wish", formula)
    return None


class WishedSpace(UnlistedSpace):
    """The options of a traced LP. Its columns are the LP's criteria, and then the indicator of each wish."""

    capabilities = UnlistedSpace.capabilities | Capability.BATCHES

    def __init__(self, whole: TracedSpace, quantities: Sequence[Linear], wishes: Sequence[Constraint]) -> None:
        super().__init__(whole.model, quantities, whole.facts)
        self.whole, self._wishes, self._count = whole, tuple(wishes), len(whole.quantities)
        self._checks = [SparseRules(replace(whole.model, constraints=(wish,))) for wish in wishes]

    @cached_property
    def _parts(self) -> list[tuple[Floats, TracedSpace]]:
        """For each set of wishes, their indicators and the space that requires them."""
        parts: list[tuple[Floats, TracedSpace]] = [(np.zeros(len(self._wishes)), self.whole)]
        for met in list(product([0.0, 1.0], repeat=len(self._wishes)))[1:]:
            part = self.whole.narrowed(list(compress(self._wishes, met)))
            assert isinstance(part, TracedSpace)
            parts.append((np.array(met), part))
        return parts

    def measured(self, quantities: Sequence[Linear]) -> Space:
        return self if tuple(quantities) == self.quantities else with_columns(self.whole, quantities)

    def restricted(self, constraints: Sequence[Constraint], deadline: Deadline = NEVER) -> Space:
        return with_columns(self.whole.restricted(constraints, deadline), self.quantities)

    def without(self, points: Sequence[Point]) -> Space:
        return with_columns(self.whole.without(list(map(self._without_wishes, points))), self.quantities)

    def using(self, solver: Solver) -> Space:
        return WishedSpace(self.whole.using(solver), self.quantities, self._wishes)

    def cut_short(self, deadline: Deadline) -> bool:
        return self.whole.cut_short(deadline)

    def search_option(self, deadline: Deadline) -> Floats | None:
        return self.whole.search_option(deadline)

    def _feasible(self, points: Sequence[Point]) -> list[Point]:
        kept = set(self.whole.admitted(list(map(self._without_wishes, points))))
        return [point for point in points if point in kept]

    def _values(self, states: Floats) -> Floats:
        return np.column_stack([stack(self.whole.points(states)), *(check.hold(states) for check in self._checks)])

    def _without_wishes(self, point: Point) -> Point:
        return Point.unscored(point.key, point.values[: self._count])

    def _with_wishes(self, points: Sequence[Point]) -> list[Point]:
        return self.points(np.array([self.state(point) for point in distinct(points)]))

    @property
    def askable(self) -> Signs:
        (rises, falls), either = self.whole.askable, np.ones(len(self._wishes), bool)
        return np.append(rises, either), np.append(falls, either)

    @cached_property
    def extent(self) -> Extent:
        (lowest, highest), count = self.whole.extent, len(self._wishes)
        return Extent(np.append(lowest, np.zeros(count)), np.append(highest, np.ones(count)))

    def ceiling(self, directions: Floats) -> Floats:
        own, wished = np.hsplit(directions, [self._count])
        bounds = [part.ceiling(own) + wished @ met for met, part in self._parts if not part.facts.is_empty]
        return np.max(bounds, axis=0, initial=-np.inf)

    def best(self, directions: Floats, deadline: Deadline = NEVER) -> Optima:
        return self._best_sums(TracedSpace.best, directions, deadline)

    def estimate(self, directions: Floats, deadline: Deadline = NEVER) -> Optima:
        return self._best_sums(TracedSpace.estimate, directions, deadline)

    def _best_sums(
        self, search: Callable[[TracedSpace, Floats, Deadline], Optima], directions: Floats, deadline: Deadline
    ) -> Optima:
        own, wished = np.hsplit(directions, [self._count])
        found, bounds = [self.default_option], np.full(len(directions), -np.inf)
        for met, part in self._parts:
            try:
                if not part.is_empty(deadline):
                    optima = search(part, own, deadline)
                    found, bounds = found + optima.points, np.maximum(bounds, optima.bounds + wished @ met)
            except OutOfTimeError:
                bounds = np.maximum(bounds, part.ceiling(own) + wished @ met)
        return _best_of(self._with_wishes(found), directions, bounds)

    def with_mixes(self, rough: Optima, basis: Basis, weights: Floats) -> Optima:
        """Improve the optima of curved utilities, as `TracedSpace.with_mixes` does for each part."""
        is_own = basis.columns < self._count
        own_basis = Basis(self.whole.quantities, basis.columns[is_own], tuple(compress(basis.curves, is_own)))
        found, bounds = list(rough.points), np.full(len(weights), -np.inf)
        unbounded = rough._replace(bounds=np.full(len(weights), np.inf))
        for met, part in self._parts:
            if part.facts.option is not None:
                optima = part.with_mixes(unbounded, own_basis, weights[:, is_own])
                worth = weights[:, ~is_own] @ basis.features(np.append(np.zeros(self._count), met))[~is_own]
                found, bounds = found + optima.points, np.maximum(bounds, optima.bounds + worth)
            elif not part.facts.is_empty:
                bounds = unbounded.bounds
        scored = [Point(point.key, point.values, basis.features(point.values)) for point in self._with_wishes(found)]
        return _best_of(scored, weights, np.minimum(bounds, rough.bounds))

    def sample(self, size: int, rng: np.random.Generator, deadline: Deadline = NEVER) -> list[Point]:
        parts = [part for _, part in self._parts if part.facts.option is not None]
        plans = distinct([self.default_option, *(plan for part in parts for plan in part.sample(size, rng))])
        return self._with_wishes([plans[at] for at in rng.permutation(len(plans))[:size]]) if size else []


def _best_of(points: Sequence[Point], weights: Floats, bounds: Floats) -> Optima:
    optima = Optima.of([points[row] for row in best_rows(stack(points), weights).tolist()], weights)
    return optima._replace(bounds=np.maximum(bounds, optima.values))
