"""A space whose options are all in memory: a catalog, or a small model's configurations."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import cast

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.deadline import NEVER, Deadline
from regretopt.model.catalog import Catalog
from regretopt.model.options import Option
from regretopt.model.terms import Constraint, Feature, Variable
from regretopt.spaces.base import Extent, Front, Optima, Point, Signs, Space, distinct, signs_of
from regretopt.spaces.dominance import undominated
from regretopt.spaces.enumeration import Enumeration


class ListedSpace(Space):
    def __init__(self, listing: Catalog | Enumeration, rows: Ints | None = None, features: Sequence[Feature] = ()):
        self.listing = listing
        self.rows: Ints = np.arange(len(listing)) if rows is None else rows
        self.features = tuple(features)
        self._fronts: list[tuple[Signs, Ints]] = []

    @cached_property
    def matrix(self) -> Floats:
        return self.listing.evaluator(self.rows).features(self.features)

    @property
    def extent(self) -> Extent:
        return Extent.of(self.matrix)

    def front(self, signs: Signs, deadline: Deadline = NEVER) -> Ints:
        """Positions that include a best option for every weight vector with these signs."""
        for (rises, falls), front in self._fronts:
            if (rises >= signs[0]).all() and (falls >= signs[1]).all():
                return front
        front = undominated(self.matrix, *signs, deadline)
        if not deadline.expired:
            self._fronts.append((signs, front))
        return front

    def undominated(self, signs: Signs, deadline: Deadline = NEVER) -> Front:
        positions = self.front(signs, deadline)
        return Front(self.matrix[positions], lambda at: self.point(int(positions[at])))

    def point(self, position: int) -> Point:
        return Point(int(self.rows[position]), self.matrix[position])

    def measured(self, features: Sequence[Feature]) -> ListedSpace:
        return ListedSpace(self.listing, self.rows, features)

    def restricted(self, constraints: Sequence[Constraint], deadline: Deadline = NEVER) -> ListedSpace:
        rows = self.rows
        for constraint in constraints:
            rows = rows[self.listing.evaluator(rows).holds(constraint.formula)]
        return ListedSpace(self.listing, rows, self.features)

    def without(self, ids: Iterable[str]) -> ListedSpace:
        excluded = [row for row in map(self.listing.row_of, ids) if row is not None]
        return ListedSpace(self.listing, self.rows[~np.isin(self.rows, excluded)], self.features)

    def is_empty(self, deadline: Deadline = NEVER) -> bool:
        return not len(self.rows)

    def count(self, deadline: Deadline = NEVER) -> int:
        return len(self.rows)

    def possible(self, variable: Variable, deadline: Deadline = NEVER) -> list[int]:
        return np.unique(self.listing.evaluator(self.rows).indices(variable)).tolist()

    def best(self, weights: Floats, deadline: Deadline = NEVER) -> Optima:
        signs = signs_of(weights)
        # With weights of both signs hardly anything is dominated, so finding out would not pay.
        front = Front(self.matrix, self.point) if (signs[0] & signs[1]).any() else self.undominated(signs, deadline)
        return front.best(weights)

    def sample(self, size: int, rng: np.random.Generator, deadline: Deadline = NEVER) -> list[Point]:
        return [self.point(at) for at in rng.choice(len(self.rows), min(size, len(self.rows)), replace=False)]

    def filled(self, points: Sequence[Point], size: int, deadline: Deadline = NEVER) -> list[Point]:
        if len(points) >= size:
            return list(points)
        all_round = np.argsort(-self.matrix.sum(axis=1), kind="stable")[: 2 * size]
        return distinct([*points, *map(self.point, all_round.tolist())])[:size]

    def admitted(self, points: Sequence[Point]) -> list[Point]:
        return [point for point in points if self._position(cast(int, point.key)) is not None]

    def option(self, point: Point) -> Option:
        return self.listing.option(cast(int, point.key))

    def find(self, option_id: str) -> Point | None:
        row = self.listing.row_of(option_id)
        position = None if row is None else self._position(row)
        return None if position is None else self.point(position)

    def _position(self, row: int) -> int | None:
        at = int(np.searchsorted(self.rows, row))
        return at if at < len(self.rows) and self.rows[at] == row else None
