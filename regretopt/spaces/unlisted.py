"""What the spaces of a model's unlisted configurations share. A point's key is its state, packed."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.model.configurations import Model
from regretopt.model.options import Option
from regretopt.model.terms import Constraint, Linear, Not
from regretopt.spaces.base import Capability, Point, Space
from regretopt.spaces.memory import Facts

MOST_NEIGHBOURS = 2_100


class UnlistedSpace(Space):
    capabilities = Capability.FORMULATION | Capability.RESTRICTION | Capability.STATES | Capability.NEIGHBOURS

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
    def _any(self) -> Point:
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
