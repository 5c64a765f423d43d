"""The space whose options are all in memory: a catalog, or a small model's configurations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.deadline import NEVER, Deadline
from regretopt.model.catalog import Catalog
from regretopt.model.configurations import Model
from regretopt.model.evaluation import Evaluator
from regretopt.model.options import Option
from regretopt.model.rows import individual
from regretopt.model.terms import Constraint, Formula, Linear, Variable, variables_in
from regretopt.spaces.base import Capability, Extent, Front, Optima, Point, Signs, Space
from regretopt.spaces.dominance import undominated
from regretopt.spaces.unlisted import FrontCache

MOST_CONFIGURATIONS = 200_000
BYTES_A_CELL = 50
"""The memory that enumeration takes for each variable of each configuration, counting temporary copies."""


@dataclass(frozen=True, eq=False)
class Enumeration:
    """Configurations as the rows of a table, with the same methods as a catalog."""

    model: Model
    states: Ints | Floats

    def __len__(self) -> int:
        return len(self.states)

    def evaluator(self, rows: Ints) -> Evaluator:
        return self.model.evaluator(self.states[rows])

    def option(self, row: int) -> Option:
        return self.model.option(self.states[row])

    def row_of(self, option_id: str) -> int | None:
        state = self.model.state_of(option_id)
        return None if state is None else self.row_at(state)

    def row_at(self, state: Floats) -> int | None:
        rows = np.flatnonzero((self.states == state).all(axis=1)).tolist()
        return rows[0] if rows else None


def enumerate_model(model: Model, memory_bytes: float, deadline: Deadline = NEVER) -> Enumeration | None:
    """List a model's configurations, one variable at a time. None if they become too many or time runs out."""
    if not all(variable.is_finite for variable in model.variables):
        return None
    due: defaultdict[int, list[Formula]] = defaultdict(list)
    for constraint in individual(model.constraints):
        due[max((model.position[v] for v in variables_in(constraint.formula)), default=0)].append(constraint.formula)
    states: np.ndarray = np.zeros((1, 0), np.int32)
    for at, variable in enumerate(model.variables):
        if (values := _states_of(variable)) is None:
            return None
        size = len(states) * len(values)
        if size > MOST_CONFIGURATIONS or size * len(model.variables) * BYTES_A_CELL > memory_bytes or deadline.expired:
            return None
        domain = np.array(values, float if variable.is_fixed else np.int32)
        states = np.column_stack([np.repeat(states, len(domain), axis=0), np.tile(domain, len(states))])
        for formula in due[at]:
            states = states[model.evaluator(states).holds(formula)]
        if not len(states):
            return Enumeration(model, np.zeros((0, len(model.variables)), np.int32))
    return Enumeration(model, states)


def _states_of(variable: Variable) -> Sequence[float] | None:
    """Return a variable's values, or None if they cannot be listed."""
    if variable.values:
        return range(len(variable.values))
    if variable.is_fixed:
        return [variable.lower]
    is_modest = variable.integer and -(2**31) < variable.lower <= variable.upper < 2**31
    return range(int(variable.lower), int(variable.upper) + 1) if is_modest else None


class ListedSpace(Space):
    """A feasible set held as a matrix, with one row for each option."""

    capabilities = (
        Capability.LISTED
        | Capability.FRONT
        | Capability.RESTRICTION
        | Capability.STATES
        | Capability.COUNTING
        | Capability.BATCHES
    )

    def __init__(self, listing: Catalog | Enumeration, rows: Ints | None = None, quantities: Sequence[Linear] = ()):
        self.listing = listing
        self.quantities = tuple(quantities)
        self._rows: Ints = np.arange(len(listing)) if rows is None else rows
        self._fronts = FrontCache[Ints]()
        self._whole: ListedSpace | None = None
        """The space that this one was restricted from, whose matrix it reads instead of holding a copy."""

    @property
    def rows(self) -> Ints:
        return self._rows

    @property
    def matrix(self) -> Floats:
        return self._own_matrix if self._whole is None else self._values(slice(None))

    @cached_property
    def _own_matrix(self) -> Floats:
        return self.listing.evaluator(self.rows).values(self.quantities)

    def _values(self, positions: int | slice | Ints) -> Floats:
        if self._whole is None:
            return self.matrix[positions]
        return self._whole.matrix[np.searchsorted(self._whole.rows, self.rows[positions])]

    def _narrowed(self, rows: Ints) -> ListedSpace:
        space = ListedSpace(self.listing, rows, self.quantities)
        # If the values were never computed, they may be undefined in the rows that are left out.
        space._whole = self if "_own_matrix" in vars(self) else self._whole
        return space

    @cached_property
    def extent(self) -> Extent:
        return Extent.of(self.matrix)

    def front(self, signs: Signs, deadline: Deadline = NEVER) -> Ints:
        if (front := self._fronts.get(signs)) is None:
            front = undominated(self.matrix, *signs, deadline)
            if not deadline.expired:
                self._fronts.add(signs, front)
        return front

    def undominated(self, signs: Signs, deadline: Deadline = NEVER) -> Front:
        """Return the Pareto front. If time runs out, it may include some dominated options."""
        positions = self.front(signs, deadline)
        return Front(self._values(positions), lambda at: self.point(int(positions[at])))

    def point(self, position: int) -> Point:
        return Point.unscored(int(self.rows[position]), self._values(position))

    def measured(self, quantities: Sequence[Linear]) -> ListedSpace:
        return self if tuple(quantities) == self.quantities else ListedSpace(self.listing, self.rows, quantities)

    def restricted(self, constraints: Sequence[Constraint], deadline: Deadline = NEVER) -> ListedSpace:
        rows = self.rows
        for constraint in constraints:
            rows = rows[self.listing.evaluator(rows).holds(constraint.formula)]
        return self._narrowed(rows)

    def without(self, points: Sequence[Point]) -> ListedSpace:
        excluded = [cast(int, point.key) for point in points]
        return self._narrowed(self.rows[~np.isin(self.rows, excluded)])

    def is_empty(self, deadline: Deadline = NEVER) -> bool:
        return not len(self.rows)

    def count(self, deadline: Deadline = NEVER) -> int:
        return len(self.rows)

    def possible(self, variable: Variable, deadline: Deadline = NEVER) -> list[int]:
        return np.unique(self.listing.evaluator(self.rows).indices(variable)).tolist()

    def best(self, directions: Floats, deadline: Deadline = NEVER) -> Optima:
        return Front(self.matrix, self.point).best(directions)

    def sample(self, size: int, rng: np.random.Generator, deadline: Deadline = NEVER) -> list[Point]:
        return [self.point(at) for at in rng.choice(len(self.rows), min(size, len(self.rows)), replace=False)]

    def admitted(self, points: Sequence[Point]) -> list[Point]:
        return [point for point in points if self._position(cast(int, point.key)) is not None]

    def option(self, point: Point) -> Option:
        return self.listing.option(cast(int, point.key))

    def find(self, option_id: str) -> Point | None:
        return self._in_row(self.listing.row_of(option_id))

    def state(self, point: Point) -> Floats:
        row = cast(int, point.key)
        return np.array([row] if isinstance(self.listing, Catalog) else self.listing.states[row], float)

    def at(self, state: Floats) -> Point | None:
        return self._in_row(int(state[0]) if isinstance(self.listing, Catalog) else self.listing.row_at(state))

    def _in_row(self, row: int | None) -> Point | None:
        position = None if row is None else self._position(row)
        return None if position is None else self.point(position)

    def _position(self, row: int) -> int | None:
        at = int(np.searchsorted(self.rows, row))
        return at if at < len(self.rows) and self.rows[at] == row else None
