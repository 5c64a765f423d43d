"""The interface of a feasible set, and the types of its results.

A space works in raw columns: the unscaled attributes that criteria read. It knows nothing of utilities.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.deadline import NEVER, Deadline
from regretopt.model.options import Option
from regretopt.model.terms import Constraint, Linear, Variable
from regretopt.solvers.solver import Solver
from regretopt.tolerances import FRONTIER_ROUNDING
from regretopt.utility.basis import Signs as Signs

PRODUCT_CELLS = 1_000_000
"""Utilities are computed in blocks of this size, to bound memory."""
BLOCK_ROWS, SAMPLE_STEP = 384, 32
MANY_WEIGHTS, MANY_BLOCKS = 64, 32
"""With at least this many weight vectors and blocks of rows, it pays to rule out whole blocks."""


def signs_of(weights: Floats) -> Signs:
    """Return, for each coordinate, whether some weight vector (m, d) is positive there, and whether negative."""
    return weights.max(axis=0) > 0, weights.min(axis=0) < 0


def best_rows(features: Floats, weights: Floats) -> Ints:
    """Return the index of the best row of (n, d) for each weight vector (m, d)."""
    if len(weights) >= MANY_WEIGHTS and len(features) >= MANY_BLOCKS * BLOCK_ROWS:
        return _best_rows_by_blocks(features, weights)
    step = max(PRODUCT_CELLS // len(features), 1)
    return np.concatenate(
        [(weights[at : at + step] @ features.T).argmax(axis=1) for at in range(0, len(weights), step)]
    )


def _best_rows_by_blocks(features: Floats, weights: Floats) -> Ints:
    """Score each block of rows only under the weights for which its best corner beats a sample of the rows.

    Neighbours in a front are alike, so most blocks are ruled out for most weights.
    """
    ups, downs = np.maximum(weights, 0), np.minimum(weights, 0)
    has_downs = downs.any()
    rows = SAMPLE_STEP * best_rows(np.ascontiguousarray(features[::SAMPLE_STEP]), weights)
    best = np.einsum("md,md->m", weights, features[rows])
    floors = best - FRONTIER_ROUNDING * np.einsum("md,md->m", np.abs(weights), np.abs(features[rows]))
    best[:] = -np.inf  # so that the first of equal rows wins
    for start in range(0, len(features), BLOCK_ROWS):
        columns = np.ascontiguousarray(features[start : start + BLOCK_ROWS].T)
        ceilings = ups @ columns.max(axis=1) + (downs @ columns.min(axis=1) if has_downs else 0)
        if len(live := np.flatnonzero(ceilings >= floors)):
            utilities = weights[live] @ columns
            top = utilities.argmax(axis=1)
            values = utilities[np.arange(len(live)), top]
            better = values > best[live]
            rows[live[better]], best[live[better]] = start + top[better], values[better]
    return rows


@dataclass(frozen=True)
class Point:
    """A feasible option as the algorithms see it. Only its space can interpret the key."""

    key: Hashable
    values: Floats = field(compare=False)
    """The raw columns (r,)."""
    features: Floats = field(compare=False)
    """The features (d,), whose weighted sum is the utility."""

    @classmethod
    def unscored(cls, key: Hashable, values: Floats) -> Point:
        """Create a point as a `Space` returns it, whose features are its raw values."""
        return cls(key, values, values)


class Optima(NamedTuple):
    """For each of m weight vectors: a good option, its utility, and a proven bound on the best utility."""

    points: list[Point]
    values: Floats
    bounds: Floats

    @classmethod
    def of(cls, points: list[Point], weights: Floats, gaps: Floats | float = 0.0) -> Optima:
        """Create optima from the points and from how far below the best each one may be."""
        values = np.einsum("md,md->m", weights, stack(points).reshape(weights.shape))
        return cls(points, values, values + np.maximum(gaps, 0))


class Extent(NamedTuple):
    """A box that contains every option."""

    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, features: Floats) -> Extent:
        return cls(features.min(axis=0), features.max(axis=0))

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.highest - self.lowest).all())

    def within(self, other: Extent) -> Extent:
        return Extent(np.maximum(self.lowest, other.lowest), np.minimum(self.highest, other.highest))

    def ceiling(self, weights: Floats) -> Floats:
        """Return the utility of the box's best corner for each row of weights."""
        return (weights * np.where(weights > 0, self.highest, np.where(weights < 0, self.lowest, 0))).sum(axis=1)


class Front(NamedTuple):
    """The Pareto front for weights of given signs: the options' features (n, d), and a function to get each point."""

    features: Floats
    point: Callable[[int], Point]

    def best(self, weights: Floats) -> Optima:
        rows = best_rows(self.features, weights)
        points = {row: self.point(row) for row in set(rows.tolist())}
        values = np.einsum("md,md->m", weights, self.features[rows])
        return Optima([points[row] for row in rows.tolist()], values, values)


def stack(points: Iterable[Point]) -> Floats:
    """Return the points' features as a matrix (n, d)."""
    return np.array([point.features for point in points])


def distinct(points: Iterable[Point]) -> list[Point]:
    """Drop repeated points, keeping the order."""
    return list(dict.fromkeys(points))


class Capability(Flag):
    """What a space can do beyond optimising. Each names the methods that it must then provide."""

    NONE = 0
    LISTED = auto()
    """Every option is a row of a matrix: `matrix`, `rows`, `point`, `front`."""
    FRONT = auto()
    """The undominated options can often be listed: `undominated`."""
    FORMULATION = auto()
    """The options can be put into a MIP: the space is a `FormulatedSpace`."""
    RESTRICTION = auto()
    """Options can be ruled out: `restricted`, `without`, and then `is_empty` and `admitted`."""
    STATES = auto()
    """Every option is a configuration of the instance's model, or a row of its catalog: `state`, `at`."""
    NEIGHBOURS = auto()
    """`neighbours`."""
    COUNTING = auto()
    """`count`."""
    BATCHES = auto()
    """`estimate` finds good options for hundreds of directions in about the time of one."""


class Space(ABC):
    """The feasible set. It maximises weighted sums of raw columns, and returns a solution and an upper bound.

    A space is immutable: restricting one returns another. It caches only proven facts, so threads can share it. A new
    space needs the four abstract methods. The rest have defaults, or belong to a `Capability`.
    """

    capabilities: ClassVar[Capability] = Capability.NONE
    quantities: tuple[Linear, ...] = ()
    """The r raw columns."""

    @abstractmethod
    def measured(self, quantities: Sequence[Linear]) -> Space:
        """Return a space of the same options with these raw columns."""

    @abstractmethod
    def best(self, directions: Floats, deadline: Deadline = NEVER) -> Optima:
        """Maximise each weighted sum (m, r). The values equal the bounds unless time runs out."""

    @abstractmethod
    def option(self, point: Point) -> Option:
        """Return the option that users see for a point."""

    @abstractmethod
    def find(self, option_id: str) -> Point | None:
        """Return the feasible option with this id, or None."""

    @property
    def askable(self) -> Signs:
        """For each column, whether a direction may be positive there, and whether negative.

        A shortest-path optimiser, for example, cannot find the longest path.
        """
        both = np.ones(len(self.quantities), bool)
        return both, both

    def extremes(self) -> tuple[Floats, Optima]:
        """Maximise and minimise each column where `askable` allows, and return the directions and their optima."""
        axes, (rises, falls) = np.eye(len(self.quantities)), self.askable
        directions = np.vstack([axes[rises], -axes[falls]])
        return directions, self.best(directions)

    @cached_property
    def extent(self) -> Extent:
        """The range of each column. A side that is not `askable` is infinite."""
        directions, optima = self.extremes()
        highest, negated = (np.where(sign * directions > 0, optima.bounds[:, None], np.inf) for sign in (1, -1))
        return Extent(-negated.min(axis=0), highest.min(axis=0))

    @property
    def relaxed_extent(self) -> Extent:
        """Ranges that may be wider than `extent`, but where possible depend on no solver's tolerance."""
        return self.extent

    def ceiling(self, directions: Floats) -> Floats:
        """Return an upper bound for each direction without any search."""
        return self.extent.ceiling(directions)

    def estimate(self, directions: Floats, deadline: Deadline = NEVER) -> Optima:
        """Maximise each weighted sum quickly, possibly leaving a gap between the values and the bounds."""
        return self.best(directions, deadline)

    def relaxed_best(self, direction: Floats, deadline: Deadline = NEVER) -> tuple[Floats, float] | None:
        """Maximise over a relaxation, and return its raw values and a bound. None unless far quicker than `best`."""
        return None

    def propose(self, directions: Floats, deadline: Deadline = NEVER) -> list[Point]:
        """Return good options for as many of the directions, from the first, as can be solved quickly."""
        return self.estimate(directions, deadline).points

    def sample(self, size: int, rng: np.random.Generator, deadline: Deadline = NEVER) -> list[Point]:
        """Return at most `size` distinct random options. By default they are the optima of random directions."""
        (rises, falls), widths = self.askable, self.extent.highest - self.extent.lowest
        drawn = rng.normal(size=(4 * size, len(widths))) / np.where((widths > 0) & (widths < np.inf), widths, 1)
        directions = np.where(rises & falls, drawn, np.abs(drawn) * (rises * 1.0 - falls))
        return distinct(self.propose(directions, deadline))[:size]

    def possible(self, variable: Variable, deadline: Deadline = NEVER) -> list[int]:
        """Return the indices of a variable's feasible values, and of those that were not ruled out in time."""
        return list(range(len(variable.values)))

    def is_empty(self, deadline: Deadline = NEVER) -> bool:
        """Test whether no option is feasible. Raises OutOfTimeError if that was not decided in time."""
        return False

    def admitted(self, points: Sequence[Point]) -> list[Point]:
        """Keep those points of a larger space that are feasible in this one.

        The space remembers one of them, and then needs no search to know that it is not empty.
        """
        return list(points)

    def using(self, solver: Solver) -> Space:
        """Return the same space with another MIP solver."""
        return self

    def cut_short(self, deadline: Deadline) -> bool:
        """Test whether work under this deadline may have been left undone for lack of time."""
        return deadline.expired

    @property
    def matrix(self) -> Floats:
        """The raw values of every option, as (options, r)."""
        raise NotImplementedError

    @property
    def rows(self) -> Ints:
        """For each row of `matrix`, its index in the unrestricted list."""
        raise NotImplementedError

    def point(self, position: int) -> Point:
        """Return the option in this row of `matrix`."""
        raise NotImplementedError

    def front(self, signs: Signs, deadline: Deadline = NEVER) -> Ints:
        """Return rows of `matrix` that include a best option for every direction with these signs."""
        raise NotImplementedError

    def undominated(self, signs: Signs, deadline: Deadline = NEVER) -> Front | None:
        """Return the Pareto front, or None if it is too large to list in time. A cached one needs no time."""
        raise NotImplementedError

    def restricted(self, constraints: Sequence[Constraint], deadline: Deadline = NEVER) -> Space:
        """Return the space of the options that also satisfy the constraints, which may be empty.

        A short deadline can make the new space slower to search, but never changes its options.
        """
        raise NotImplementedError

    def without(self, points: Sequence[Point]) -> Space:
        """Return the space of all other options."""
        raise NotImplementedError

    def state(self, point: Point) -> Floats:
        """Return what identifies an option in every kind of space: its variables' values, or its catalog row."""
        raise NotImplementedError

    def at(self, state: Floats) -> Point | None:
        """Return the option with this state, or None if it is infeasible."""
        raise NotImplementedError

    def neighbours(self, point: Point) -> list[Point]:
        """Return feasible options that differ little from this one."""
        raise NotImplementedError

    def count(self, deadline: Deadline = NEVER) -> int | None:
        """Count the options exactly, or return None if that is not possible in time."""
        raise NotImplementedError
