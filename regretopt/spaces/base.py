"""What every space of options can do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.deadline import NEVER, Deadline
from regretopt.model.options import Option
from regretopt.model.terms import Constraint, Feature, Variable

PRODUCT_CELLS = 1_000_000
"""Utilities are computed in blocks of this size, to bound memory."""

Signs = tuple[Bools, Bools]
"""For each weight, whether it can be positive and whether it can be negative."""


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
    features: Floats = field(compare=False)


class Optima(NamedTuple):
    """For each of m weight vectors: a good option, its utility, and a proven bound on the best utility."""

    points: list[Point]
    values: Floats
    bounds: Floats


class Extent(NamedTuple):
    """No option's features (d,) lie outside these."""

    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, features: Floats) -> Extent:
        return cls(features.min(axis=0), features.max(axis=0))

    def within(self, other: Extent) -> Extent:
        return Extent(np.maximum(self.lowest, other.lowest), np.minimum(self.highest, other.highest))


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


class Space(ABC):
    """Immutable: narrowing a space returns another."""

    features: tuple[Feature, ...]

    @abstractmethod
    def measured(self, features: Sequence[Feature]) -> Space:
        """The same options with other features."""

    @abstractmethod
    def restricted(self, constraints: Sequence[Constraint], deadline: Deadline = NEVER) -> Space:
        """The options that also satisfy the constraints. There may be none. Haste costs only later speed."""

    @abstractmethod
    def without(self, ids: Iterable[str]) -> Space: ...

    @abstractmethod
    def is_empty(self, deadline: Deadline = NEVER) -> bool:
        """Raises OutOfTimeError if that could not be decided in time."""

    @abstractmethod
    def count(self, deadline: Deadline = NEVER) -> int | None:
        """The exact number of options, or None if it cannot be had."""

    @abstractmethod
    def possible(self, variable: Variable, deadline: Deadline = NEVER) -> list[int]:
        """The indices of the values that some option has. Out of time, also those not yet ruled out."""

    @property
    @abstractmethod
    def extent(self) -> Extent: ...

    def cut_short(self, deadline: Deadline) -> bool:
        """Whether work under this deadline may have been left undone for lack of time."""
        return deadline.expired

    def undominated(self, signs: Signs, deadline: Deadline = NEVER) -> Front | None:
        """None where they are too many to list in time. Listed options always have one, if a wider one."""
        return None

    @abstractmethod
    def best(self, weights: Floats, deadline: Deadline = NEVER) -> Optima:
        """The best option for each row of `weights` (m, d). Values meet bounds unless time runs out."""

    def estimate(self, weights: Floats, deadline: Deadline = NEVER) -> Optima:
        """Like `best` but always quick, at the price of a gap between values and bounds."""
        return self.best(weights, deadline)

    def propose(self, weights: Floats, deadline: Deadline = NEVER) -> list[Point]:
        """Good options for as many of the weight vectors, from the first, as can be had quickly."""
        return self.estimate(weights, deadline).points

    @abstractmethod
    def sample(self, size: int, rng: np.random.Generator, deadline: Deadline = NEVER) -> list[Point]:
        """At most `size` distinct random options."""

    @abstractmethod
    def filled(self, points: Sequence[Point], size: int, deadline: Deadline = NEVER) -> list[Point]:
        """`points`, then other options until there are `size`, none is left or time runs out."""

    @abstractmethod
    def admitted(self, points: Sequence[Point]) -> list[Point]:
        """Those points of a space that this one was narrowed from which are still feasible.

        The space remembers one, and then needs no search to have an option.
        """

    @abstractmethod
    def option(self, point: Point) -> Option: ...

    @abstractmethod
    def find(self, option_id: str) -> Point | None:
        """The feasible option with this id."""
