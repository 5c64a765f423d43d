"""The protocol of a space of options. A space knows raw columns, and nothing of anyone's utility."""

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
from regretopt.utility.basis import Signs as Signs

PRODUCT_CELLS = 1_000_000
"""Utilities are computed in blocks of this size, to bound memory."""


def signs_of(weights: Floats) -> Signs:
    return weights.max(axis=0) > 0, weights.min(axis=0) < 0


def best_rows(features: Floats, weights: Floats) -> Ints:
    """For each weight vector (m, d), the best of the rows (n, d)."""
    step = max(PRODUCT_CELLS // len(features), 1)
    return np.concatenate(
        [(weights[at : at + step] @ features.T).argmax(axis=1) for at in range(0, len(weights), step)]
    )


@dataclass(frozen=True)
class Point:
    """A feasible option as the algorithms see it. Only its space can read the key."""

    key: Hashable
    values: Floats = field(compare=False)
    """Its raw columns (r,)."""
    features: Floats = field(compare=False)
    """What weights multiply (d,)."""

    @classmethod
    def unscored(cls, key: Hashable, values: Floats) -> Point:
        """As a `Space` gives it: with no basis, the features are the raw values."""
        return cls(key, values, values)


class Optima(NamedTuple):
    """For each of m weight vectors: a good option, its utility, and a proven bound on the best utility."""

    points: list[Point]
    values: Floats
    bounds: Floats

    @classmethod
    def of(cls, points: list[Point], weights: Floats, gaps: Floats | float = 0.0) -> Optima:
        """From how far each point may be from the best."""
        values = np.einsum("md,md->m", weights, stack(points).reshape(weights.shape))
        return cls(points, values, values + np.maximum(gaps, 0))


class Extent(NamedTuple):
    """No option's coordinates lie outside these."""

    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, features: Floats) -> Extent:
        return cls(features.min(axis=0), features.max(axis=0))

    def within(self, other: Extent) -> Extent:
        return Extent(np.maximum(self.lowest, other.lowest), np.minimum(self.highest, other.highest))

    def ceiling(self, weights: Floats) -> Floats:
        """For each row of weights, the utility of the box's best corner."""
        return (weights * np.where(weights > 0, self.highest, np.where(weights < 0, self.lowest, 0))).sum(axis=1)


class Front(NamedTuple):
    """A best option for every weight vector of given signs: their features (n, d), and each as a point."""

    features: Floats
    point: Callable[[int], Point]

    def best(self, weights: Floats) -> Optima:
        rows = best_rows(self.features, weights)
        points = {row: self.point(row) for row in set(rows.tolist())}
        values = np.einsum("md,md->m", weights, self.features[rows])
        return Optima([points[row] for row in rows.tolist()], values, values)


def stack(points: Iterable[Point]) -> Floats:
    return np.array([point.features for point in points])


def distinct(points: Iterable[Point]) -> list[Point]:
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
    """Immutable: narrowing a space returns another. What it remembers is proven, so threads can share it.

    A new space needs the four abstract methods. The rest have defaults, or belong to a capability.
    """

    capabilities: ClassVar[Capability] = Capability.NONE
    quantities: tuple[Linear, ...] = ()
    """The r raw columns."""

    @abstractmethod
    def measured(self, quantities: Sequence[Linear]) -> Space:
        """The same options with other raw columns."""

    @abstractmethod
    def best(self, directions: Floats, deadline: Deadline = NEVER) -> Optima:
        """The option that goes furthest in each direction (m, r). Values meet bounds unless time runs out."""

    @abstractmethod
    def option(self, point: Point) -> Option: ...

    @abstractmethod
    def find(self, option_id: str) -> Point | None:
        """The feasible option with this id."""

    @property
    def askable(self) -> Signs:
        """For each column, whether a direction may be positive there, and whether negative.

        An optimiser for shortest paths, say, cannot find the longest.
        """
        both = np.ones(len(self.quantities), bool)
        return both, both

    def extremes(self) -> tuple[Floats, Optima]:
        """The directions along single columns that may be asked, and their optima."""
        axes, (rises, falls) = np.eye(len(self.quantities)), self.askable
        directions = np.vstack([axes[rises], -axes[falls]])
        return directions, self.best(directions)

    @cached_property
    def extent(self) -> Extent:
        """Infinite on a side that may not be asked."""
        directions, optima = self.extremes()
        highest, negated = (np.where(sign * directions > 0, optima.bounds[:, None], np.inf) for sign in (1, -1))
        return Extent(-negated.min(axis=0), highest.min(axis=0))

    @property
    def relaxed_extent(self) -> Extent:
        """One that may be wider, but where it can be had rests on no solver's tolerance."""
        return self.extent

    def ceiling(self, directions: Floats) -> Floats:
        """A bound for each direction that takes no search."""
        return self.extent.ceiling(directions)

    def estimate(self, directions: Floats, deadline: Deadline = NEVER) -> Optima:
        """Like `best` but always quick, at the price of a gap between values and bounds."""
        return self.best(directions, deadline)

    def relaxed_best(self, direction: Floats, deadline: Deadline = NEVER) -> tuple[Floats, float] | None:
        """The raw values that go furthest under looser rules, and a bound. None unless far quicker than `best`."""
        return None

    def propose(self, directions: Floats, deadline: Deadline = NEVER) -> list[Point]:
        """Good options for as many of the directions, from the first, as can be had quickly."""
        return self.estimate(directions, deadline).points

    def sample(self, size: int, rng: np.random.Generator, deadline: Deadline = NEVER) -> list[Point]:
        """At most `size` distinct random options. By default, the optima of random directions."""
        (rises, falls), widths = self.askable, self.extent.highest - self.extent.lowest
        drawn = rng.normal(size=(4 * size, len(widths))) / np.where((widths > 0) & (widths < np.inf), widths, 1)
        directions = np.where(rises & falls, drawn, np.abs(drawn) * (rises * 1.0 - falls))
        return distinct(self.propose(directions, deadline))[:size]

    def possible(self, variable: Variable, deadline: Deadline = NEVER) -> list[int]:
        """The indices of the values that some option has, and of those that could not be ruled out in time."""
        return list(range(len(variable.values)))

    def is_empty(self, deadline: Deadline = NEVER) -> bool:
        """Raises OutOfTimeError if that could not be decided in time."""
        return False

    def admitted(self, points: Sequence[Point]) -> list[Point]:
        """Those points of a space that this one was narrowed from which are still feasible.

        The space remembers one, and then needs no search to have an option.
        """
        return list(points)

    def using(self, solver: Solver) -> Space:
        """The same space, with any MIP left to this solver."""
        return self

    def cut_short(self, deadline: Deadline) -> bool:
        """Whether work under this deadline may have been left undone for lack of time."""
        return deadline.expired

    @property
    def matrix(self) -> Floats:
        """(options, r)"""
        raise NotImplementedError

    @property
    def rows(self) -> Ints:
        """Where each row of the matrix stands in the whole listing."""
        raise NotImplementedError

    def point(self, position: int) -> Point:
        raise NotImplementedError

    def front(self, signs: Signs, deadline: Deadline = NEVER) -> Ints:
        """Positions that include a best option for every direction with these signs."""
        raise NotImplementedError

    def undominated(self, signs: Signs, deadline: Deadline = NEVER) -> Front | None:
        """None where they are too many to list in time. With no time at all, one that is already known."""
        raise NotImplementedError

    def restricted(self, constraints: Sequence[Constraint], deadline: Deadline = NEVER) -> Space:
        """The options that also satisfy the constraints. There may be none. Haste costs only later speed."""
        raise NotImplementedError

    def without(self, points: Sequence[Point]) -> Space:
        raise NotImplementedError

    def state(self, point: Point) -> Floats:
        """What every form of the same options knows it by: a configuration's state, or a catalog's row."""
        raise NotImplementedError

    def at(self, state: Floats) -> Point | None:
        """The feasible option in this state."""
        raise NotImplementedError

    def neighbours(self, point: Point) -> list[Point]:
        """Feasible options that differ little from this one."""
        raise NotImplementedError

    def count(self, deadline: Deadline = NEVER) -> int | None:
        """The exact number of options, or None if it cannot be had."""
        raise NotImplementedError
