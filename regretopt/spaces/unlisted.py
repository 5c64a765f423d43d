"""What the spaces of unlisted configurations share, and what spaces remember between searches.

The proven ends of sums. A scale is made from them at load, so later bounds get them for nothing.

What spaces remember between searches.

Threads share it without locks. Each write replaces a whole value with another that is also proven, and nothing that a
reader holds is edited, so a race can only lose work.

What the spaces of a model's unlisted configurations share. A point's key is its state, packed.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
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
from regretopt.tolerances import PROVEN_END
from regretopt.utility.basis import Signs


class Spans:
    """Ends hold for the space that proved them and for any narrower one."""

    def __init__(self, ends: Mapping[Hashable, tuple[float, float]] | None = None) -> None:
        self._ends = ends or {}

    def copy(self) -> Spans:
        return Spans(self._ends)

    def learn(self, quantities: Sequence[Linear], directions: Floats, optima: Optima) -> None:
        """From searches for the most and the least of each quantity, if these are such."""
        r = len(quantities)
        if len(directions) != 2 * r or not np.array_equal(directions, np.vstack([np.eye(r), -np.eye(r)])):
            return
        ends = dict(self._ends)
        for at, quantity in enumerate(quantities):
            values, bounds = optima.values[at::r], optima.bounds[at::r]
            steps = (abs(coefficient) * variable.magnitude for (variable, _), coefficient in quantity.terms.items())
            is_proven = bounds - values <= PROVEN_END * max(steps, default=0)
            most, negated_least = np.where(is_proven, values, bounds).tolist()
            ends[_key(quantity)] = (-negated_least - quantity.constant, most - quantity.constant)
        self._ends = ends

    def extent(self, quantities: Sequence[Linear]) -> Extent:
        """Infinite where nothing was proven."""
        ends = [np.add(self._ends.get(_key(each), (-np.inf, np.inf)), each.constant) for each in quantities]
        return Extent(*np.reshape(ends, (-1, 2)).T)


def _key(quantity: Linear) -> Hashable:
    return frozenset(term for term in quantity.terms.items() if term[1])


Listing = TypeVar("Listing")


class FrontCache(Generic[Listing]):
    """A front for some signs also serves any fewer."""

    def __init__(self) -> None:
        self._known: tuple[tuple[Signs, Listing], ...] = ()

    def get(self, signs: Signs) -> Listing | None:
        for (rises, falls), front in self._known:
            if (rises >= signs[0]).all() and (falls >= signs[1]).all():
                return front
        return None

    def add(self, signs: Signs, front: Listing) -> None:
        self._known = (*self._known, (signs, front))


class Facts:
    """About one set of configurations, whatever columns they are measured by."""

    def __init__(self, hints: tuple[Floats, ...] = (), spans: Spans | None = None) -> None:
        self.hints = hints
        """States that are options of a related space, and worth checking before a search."""
        self.spans = spans or Spans()
        self.option: Floats | None = None
        """The state of one."""
        self.is_empty = False
        self.rules: Encoding | None = None
        """The constraints as rows, with any that were added to forbid a solver's slips."""

    def narrowed(self, hints: Iterable[Floats] = ()) -> Facts:
        """What still holds for some of the configurations."""
        own = self.hints if self.option is None else (self.option,)
        return Facts((*own, *hints), self.spans.copy())


MOST_NEIGHBOURS = 2_100


class UnlistedSpace(Space):
    capabilities = Capability.RESTRICTION | Capability.STATES | Capability.NEIGHBOURS

    def __init__(self, model: Model, quantities: Sequence[Linear], facts: Facts) -> None:
        self.model, self.quantities, self.facts = model, tuple(quantities), facts

    @abstractmethod
    def search_option(self, deadline: Deadline) -> Floats | None:
        """The state of any option, or None if there is none. Raises OutOfTimeError."""

    @abstractmethod
    def _feasible(self, points: Sequence[Point]) -> list[Point]: ...

    def points(self, states: Floats) -> list[Point]:
        keys = (states + 0.0).astype(self._key_type)
        return [Point.unscored(key.tobytes(), row) for key, row in zip(keys, self._values(states), strict=True)]

    def _values(self, states: Floats) -> Floats:
        return self.model.evaluator(states).values(self.quantities)

    @cached_property
    def _key_type(self) -> np.dtype[Any]:
        """Pools hold thousands of configurations of thousands of variables."""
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
        """None if there is no option. Raises OutOfTimeError, and remembers only a definite answer."""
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
        """For searches, which need an option at any price. After `is_empty` or `admitted` it takes no solve."""
        return self.points(cast(Floats, self._some_state(NEVER))[None])[0]

    @cached_property
    def default_option(self) -> Point:
        """The first result of `any_option`, which a search returns when it has found nothing better."""
        return self.any_option()

    def _no_goods(self, points: Sequence[Point]) -> list[Constraint]:
        return [Constraint("an option was ruled out", Not(self.model.is_exactly(self._unpacked(p)))) for p in points]

    def neighbours(self, point: Point) -> list[Point]:
        """Feasible options that differ from this one in one choice, or where those are few, in two."""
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
    return Extent(*np.reshape([quantity.span() for quantity in quantities], (-1, 2)).T)


class Relaxation:
    def __init__(self, quantities: Sequence[Linear], extent: Extent) -> None:
        """The extent stands in for the quantities whose variables have no bounds of their own."""
        own, r = unconstrained_extent(quantities), len(quantities)
        self._extent, self._endless = extent, np.isinf(own.highest - own.lowest)
        self._constant = np.zeros(r)
        self._effects: dict[Variable, Floats] = {}
        for i in np.flatnonzero(~self._endless).tolist():
            self._constant[i] = quantities[i].constant
            for (variable, index), coefficient in quantities[i].terms.items():
                effect = self._effects.setdefault(variable, np.zeros((len(variable.values) or 2, r)))
                if index == ITSELF and coefficient:
                    effect[:, i] = coefficient * np.array([variable.lower, variable.upper])
                elif index != ITSELF:
                    effect[index, i] = coefficient

    def ceiling(self, directions: Floats) -> Floats:
        """For each row of (m, r), a sum that no option exceeds: each variable takes its own best value."""
        separate = sum((directions @ effect.T).max(axis=1) for effect in self._effects.values())
        return directions @ self._constant + self._extent.ceiling(directions * self._endless) + separate
