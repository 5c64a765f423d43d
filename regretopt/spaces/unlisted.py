"""The base class of spaces whose configurations are not listed, and the caches that spaces keep.

Threads share the caches without locks. Each write replaces a whole value with another that is also proven, and nothing
that a reader holds is edited, so a race can only lose work.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.model.configurations import Model
from regretopt.model.options import Option
from regretopt.model.terms import ITSELF, Constraint, Linear, Not, Variable
from regretopt.solvers.formulations.encoding import Encoding
from regretopt.spaces.base import Capability, Extent, Optima, Point, Space
from regretopt.tolerances import AT_EXTREME, PROVEN_END
from regretopt.utility.basis import Signs

MOST_NEIGHBOURS = 2_100
MOST_DIVISIONS = 10_000
"""A common divisor of some coefficients is sought down to the largest of them over this."""


class ProvenRanges:
    """The proven ranges of linear expressions, which also hold in any restriction of the space.

    They are solved for at load, to make the scale, so later bounds get them for free.
    """

    def __init__(self, ends: Mapping[Hashable, tuple[float, float]] | None = None) -> None:
        self._ends = ends or {}

    def copy(self) -> ProvenRanges:
        return ProvenRanges(self._ends)

    def learn(self, quantities: Sequence[Linear], directions: Floats, optima: Optima) -> None:
        """Record the ranges if the directions are the maximum and minimum of each quantity."""
        r = len(quantities)
        if len(directions) != 2 * r or not np.array_equal(directions, np.vstack([np.eye(r), -np.eye(r)])):
            return
        ends = dict(self._ends)
        for at, quantity in enumerate(quantities):
            values, bounds = optima.values[at::r], optima.bounds[at::r]
            steps = (abs(coefficient) * variable.magnitude for (variable, _), coefficient in quantity.terms.items())
            is_proven = bounds - values <= max(PROVEN_END * max(steps, default=0), _granularity(quantity) / 2)
            most, negated_least = np.where(is_proven, values, bounds).tolist()
            ends[_key(quantity)] = (-negated_least - quantity.constant, most - quantity.constant)
        self._ends = ends

    def extent(self, quantities: Sequence[Linear]) -> Extent:
        """Return the quantities' ranges, which are infinite where nothing was proven."""
        ends = [np.add(self._ends.get(_key(each), (-np.inf, np.inf)), each.constant) for each in quantities]
        return Extent(*np.reshape(ends, (-1, 2)).T)


def _granularity(quantity: Linear) -> float:
    """Return a step of which every difference between an expression's values is a multiple, or 0 if none is known."""
    if not all(variable.values or variable.integer for variable, _ in quantity.terms):
        return 0.0
    sizes = {abs(coefficient) for coefficient in quantity.terms.values() if coefficient}
    largest, divisions = max(sizes, default=0.0), 1
    for size in sizes:
        ratio = Fraction(size / largest).limit_denominator(MOST_DIVISIONS)
        divisions = math.lcm(divisions, ratio.denominator)
        if divisions > MOST_DIVISIONS or not math.isclose(ratio, size / largest, rel_tol=AT_EXTREME):
            return 0.0
    return largest / divisions


def _key(quantity: Linear) -> Hashable:
    return frozenset(term for term in quantity.terms.items() if term[1])


Listing = TypeVar("Listing")


class FrontCache(Generic[Listing]):
    """Caches Pareto fronts by the signs of the weights. A front also serves any subset of its signs."""

    def __init__(self) -> None:
        self._known: tuple[tuple[Signs, Listing], ...] = ()

    def get(self, signs: Signs) -> Listing | None:
        for (rises, falls), front in self._known:
            if (rises >= signs[0]).all() and (falls >= signs[1]).all():
                return front
        return None

    def add(self, signs: Signs, front: Listing) -> None:
        self._known = (*self._known, (signs, front))


class FeasibilityCache:
    """What is known about one set of configurations, whichever columns they are measured by."""

    def __init__(self, hints: tuple[Floats, ...] = (), spans: ProvenRanges | None = None) -> None:
        self.hints = hints
        """States that are options of a related space, and worth checking before a search."""
        self.spans = spans or ProvenRanges()
        self.option: Floats | None = None
        """The state of some feasible option."""
        self.is_empty = False
        self.rules: Encoding | None = None
        """The constraints as rows, with any no-good cuts that were added after an invalid solution."""

    def narrowed(self, hints: Iterable[Floats] = ()) -> FeasibilityCache:
        """Return what still holds for a subset of the configurations."""
        own = self.hints if self.option is None else (self.option,)
        return FeasibilityCache((*own, *hints), self.spans.copy())


class UnlistedSpace(Space):
    """A space of a model's configurations. A point's key is its state, packed into bytes."""

    capabilities = Capability.RESTRICTION | Capability.STATES | Capability.NEIGHBOURS

    def __init__(self, model: Model, quantities: Sequence[Linear], facts: FeasibilityCache) -> None:
        self.model, self.quantities, self.facts = model, tuple(quantities), facts

    @abstractmethod
    def search_option(self, deadline: Deadline) -> Floats | None:
        """Return the state of any option, or None if there is none. Raises OutOfTimeError."""

    @abstractmethod
    def _feasible(self, points: Sequence[Point]) -> list[Point]:
        """Keep the points that satisfy every constraint."""

    def points(self, states: Floats) -> list[Point]:
        """Turn states (n, variables) into points, without checking that they are feasible."""
        keys = (states + 0.0).astype(self._key_type)
        return [Point.unscored(key.tobytes(), row) for key, row in zip(keys, self._values(states), strict=True)]

    def _values(self, states: Floats) -> Floats:
        return self.model.evaluator(states).values(self.quantities)

    @cached_property
    def _key_type(self) -> np.dtype[Any]:
        """The smallest type that holds a state, since pools keep thousands of states of thousands of variables."""
        sizes = [len(variable.values) for variable in self.model.variables]
        return np.min_scalar_type(max(sizes)) if all(sizes) else np.dtype(float)

    def _unpacked(self, point: Point) -> Floats:
        return np.frombuffer(cast(bytes, point.key), self._key_type).astype(float)

    def state(self, point: Point) -> Floats:
        return self._unpacked(point)

    def at(self, state: Floats) -> Point | None:
        return next(iter(self.admitted(self.points(state[None]))), None)

    def option(self, point: Point) -> Option:
        return self.model.option(self._unpacked(point))

    def find(self, option_id: str) -> Point | None:
        state = self.model.state_of(option_id)
        return None if state is None else self.at(state)

    def admitted(self, points: Sequence[Point]) -> list[Point]:
        kept = self._feasible(points)
        if kept and self.facts.option is None:
            self.facts.option = self._unpacked(kept[0])
        return kept

    def is_empty(self, deadline: Deadline = NEVER) -> bool:
        return self._some_state(deadline) is None

    def _some_state(self, deadline: Deadline) -> Floats | None:
        """Return the state of an option, or None if there is none. Only a definite answer is cached."""
        facts = self.facts
        if facts.option is None and (hints := facts.hints):
            self.admitted(self.points(np.array(hints)))
            facts.hints = ()
        if facts.option is None and not facts.is_empty:
            if (found := self.search_option(deadline)) is None:
                facts.is_empty = True
            else:
                facts.option = found
        return facts.option

    def any_option(self) -> Point:
        """Return some option, however long that takes. After `is_empty` or `admitted` it needs no solve."""
        return self.points(cast(Floats, self._some_state(NEVER))[None])[0]

    @cached_property
    def default_option(self) -> Point:
        """The first result of `any_option`, which a search returns when it has found nothing better."""
        return self.any_option()

    def _no_goods(self, points: Sequence[Point]) -> list[Constraint]:
        return [Constraint("an option was ruled out", Not(self.model.is_exactly(self._unpacked(p)))) for p in points]

    def neighbours(self, point: Point) -> list[Point]:
        """Return the feasible options that differ from this one in one choice or, where choices are few, in two."""
        state = self._unpacked(point)
        changes = [
            (at, v) for at, each in enumerate(self.model.variables) for v in range(len(each.values)) if v != state[at]
        ]
        if not 0 < len(changes) <= MOST_NEIGHBOURS:
            return []
        places, values = np.array(changes).T
        paired = len(changes) ** 2 <= 2 * MOST_NEIGHBOURS
        first, second = np.nonzero(np.eye(len(changes), dtype=bool) | (paired & (places[:, None] < places)))
        states = np.tile(state, (len(first), 1))
        for change in (first, second):
            states[np.arange(len(states)), places[change]] = values[change]
        return self.admitted(self.points(states))


def unconstrained_extent(quantities: Sequence[Linear]) -> Extent:
    """Return the ranges that the variables' own bounds give the quantities."""
    return Extent(*np.reshape([quantity.span() for quantity in quantities], (-1, 2)).T)


class Relaxation:
    """Bounds weighted sums by ignoring every constraint."""

    def __init__(self, quantities: Sequence[Linear], extent: Extent) -> None:
        """`extent` is used for the quantities whose variables have no bounds of their own."""
        own, r = unconstrained_extent(quantities), len(quantities)
        self._extent, self._unbounded = extent, np.isinf(own.highest - own.lowest)
        self._constant = np.zeros(r)
        self._effects: dict[Variable, Floats] = {}
        for i in np.flatnonzero(~self._unbounded).tolist():
            self._constant[i] = quantities[i].constant
            for (variable, index), coefficient in quantities[i].terms.items():
                effect = self._effects.setdefault(variable, np.zeros((len(variable.values) or 2, r)))
                if index == ITSELF and coefficient:
                    effect[:, i] = coefficient * np.array([variable.lower, variable.upper])
                elif index != ITSELF:
                    effect[index, i] = coefficient

    def ceiling(self, directions: Floats) -> Floats:
        """Return an upper bound for each direction (m, r), by giving each variable its own best value."""
        separate = sum((directions @ effect.T).max(axis=1) for effect in self._effects.values())
        return directions @ self._constant + self._extent.ceiling(directions * self._unbounded) + separate
