"""A space seen through a basis: the one place where raw values become the features that algorithms work on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.deadline import NEVER, Deadline
from regretopt.errors import InputError, OutOfTimeError
from regretopt.model.options import Option
from regretopt.model.terms import Constraint, Variable
from regretopt.solvers.solver import Solver
from regretopt.spaces import linearisation
from regretopt.spaces.base import Capability, Extent, Front, Optima, Point, Signs, Space, distinct, signs_of
from regretopt.spaces.formulation import LOOSE_GAP, PROPOSALS, Formulation
from regretopt.spaces.memory import FrontCache
from regretopt.utility.basis import Basis


class ScoredSpace:
    """Methods mean what they do on `Space`, with weights (m, d) for directions and features for raw values."""

    def __init__(self, space: Space, basis: Basis) -> None:
        self.raw = space if space.quantities == basis.quantities else space.measured(basis.quantities)
        self.basis = basis
        self._fronts = FrontCache[Front]()

    def scored_by(self, basis: Basis) -> ScoredSpace:
        """The same options under another basis. Over the same raw columns, the two share all that was worked out."""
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
        """Points over the same raw columns, with this basis's features."""
        if not (unique := distinct(points)):
            return []
        features = self.basis.features(np.array([point.values for point in unique]))
        made = {point: Point(point.key, point.values, row) for point, row in zip(unique, features, strict=True)}
        return [made[point] for point in points]

    def adopted(self, source: ScoredSpace, points: Sequence[Point]) -> list[Point]:
        """Points of the same options in another form or under another basis, as its own, if they are feasible here."""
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
        """Ids are for options that were stored, and may name none."""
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
        return self.raw.formulation(self.basis) if self.can(Capability.FORMULATION) else None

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
        """None where they are too many to list in time. Listed options always have one, if a wider one."""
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
        """A bound on the best utility for each weight vector that takes no search."""
        origin, slopes, heights = self.basis.straight_part
        directions = weights @ slopes
        straight = self.raw.ceiling(directions) - directions @ origin + weights @ heights
        return straight + self.relaxed_extent.ceiling(weights * self.basis.bent) if self.basis.bent.any() else straight

    def best(self, weights: Floats, deadline: Deadline = NEVER) -> Optima:
        """Values meet bounds unless time runs out, or the basis is bent and the space has no front or formulation."""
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
        """Good options for the first weight vectors, as many as there was time to search for, and at least one."""
        if self.can(Capability.BATCHES):
            return self.estimate(weights, deadline).points
        if self.formulation is not None:
            rough = self.estimate(weights[:PROPOSALS], deadline)
            points = self.formulation.improved(rough, weights[:PROPOSALS], deadline)
            # The one plan that needs no solve may be there only because the search for that vector did not finish.
            searched = [point != start for point, start in zip(points, rough.points, strict=False)]
        else:
            found = self.estimate(weights if self.basis.affine else weights[:PROPOSALS], deadline)
            points, searched = found.points, (found.bounds - found.values <= LOOSE_GAP).tolist()
        return points[: max(sum(searched), 1)] if self.cut_short(deadline) else points

    def _front_for(self, weights: Floats, deadline: Deadline) -> Front | None:
        """Where scanning options is the quickest way to the optima."""
        if self.can(Capability.LISTED):
            signs = signs_of(weights)
            if self._fronts.get(signs) is None and (signs[0] & signs[1]).any():
                return Front(self.matrix, self.point)  # hardly anything is dominated, so finding out would not pay
            return self.undominated(signs, deadline)
        return self.undominated(signs_of(weights), Deadline(0)) if self.basis.affine is None else None

    def _rescored(self, sums: Optima, weights: Floats) -> Optima:
        """Under a straight basis, utility and the weighted sum of raw values differ by a constant."""
        return Optima.of(self.scored(sums.points), weights, sums.bounds - sums.values)

    @cached_property
    def _linearisation(self) -> linearisation.Linearisation:
        return linearisation.Linearisation(self.raw, self.basis)

    def _linearised(self, weights: Floats, deadline: Deadline) -> Optima:
        # Where each weighted sum is a MIP, `estimate` solves none, and further rounds would find nothing new.
        rounds = linearisation.ROUNDS if self.can(Capability.BATCHES) or self.formulation is None else 1
        rough = self._linearisation.optima(weights, self.scored, rounds, deadline)
        return rough._replace(bounds=np.maximum(np.minimum(rough.bounds, self.ceiling(weights)), rough.values))

    def filled(self, points: Sequence[Point], size: int, deadline: Deadline = NEVER) -> list[Point]:
        """`points`, then good all-round options until there are `size`, none is left or time runs out."""
        chosen, all_round = list(points), np.ones((1, len(self.basis)))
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
                    rest.best(all_round, deadline).points if self.basis.affine else rest.propose(all_round, deadline)
                )
            return chosen
        return distinct([*chosen, *(self.neighbours(chosen[0]) if chosen else ())])[:size]
