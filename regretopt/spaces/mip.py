"""A space that is never listed: each question about it is a mixed-integer program."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, TypeVar, cast

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.errors import OutOfTimeError, SolverError
from regretopt.model.configurations import Model
from regretopt.model.options import Option
from regretopt.model.terms import (
    Constraint,
    Feature,
    Member,
    Not,
    Table,
    Variable,
    equals,
    indicator,
    total,
    variables_in,
)
from regretopt.solvers.formulations.encoding import Encoding
from regretopt.solvers.program import Program
from regretopt.solvers.solver import Solver
from regretopt.spaces.base import Extent, Optima, Point, Space, distinct
from regretopt.spaces.relaxation import Relaxation
from regretopt.spaces.spans import Spans

MARGIN = 3e-8
"""A program that must beat an incumbent must do so by this much, or the solver's tolerance would return it."""
PROPOSALS = 12
MOST_NEIGHBOURS = 1_500
REPAIRS = 100
SECONDS_A_CONSTRAINT = 2e-4
BOUND_PADDING = 2e-9
"""Added to a solver's bound, since it may ignore differences this small."""

Relative = TypeVar("Relative", bound="MipSpace")


class MipSpace(Space):
    def __init__(self, model: Model, features: Sequence[Feature] = (), solver: Solver = Solver()) -> None:
        self.model = model
        self.features = tuple(features)
        self.solver = solver
        self._known: Floats | None = None
        """The state of an option."""
        self._hints: list[Floats] = []
        """States that are options of a related space, and worth checking before a search."""
        self._proven_empty = False
        self._spans = Spans()
        self._outer: Extent | None = None

    def using(self, solver: Solver) -> Self:
        other = copy.copy(self)
        other.solver = solver
        return other

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding(self.model, self.features)

    @cached_property
    def relaxation(self) -> Relaxation:
        relaxation = Relaxation(self.features)
        # A variable with no bounds of its own may still be held in by the rules.
        proven, endless = self._proven_extent, np.isinf(relaxation.highest - relaxation.lowest)
        relaxation.lowest[endless], relaxation.highest[endless] = proven.lowest[endless], proven.highest[endless]
        for i in np.flatnonzero(np.isinf(relaxation.highest - relaxation.lowest)):
            direction = np.eye(len(self.features))[i]
            relaxation.highest[i] = self._maximise(direction, NEVER)[1]
            relaxation.lowest[i] = -self._maximise(-direction, NEVER)[1]
        return relaxation

    @property
    def _proven_extent(self) -> Extent:
        proven = self._spans.extent(self.features)
        return proven if self._outer is None else proven.within(self._outer)

    @cached_property
    def extent(self) -> Extent:
        return self._proven_extent.within(Extent(self.relaxation.lowest, self.relaxation.highest))

    def learn_from(self, twin: Space) -> None:
        """Takes an option and the extent from another form of the same options, which spares solving for them."""
        self._outer = twin.extent
        self.find(twin.option(twin.estimate(np.zeros((1, len(self.features)))).points[0]).id)

    @cached_property
    def _program(self) -> tuple[Program, list[int], Any, Floats]:
        """The compiled space, the place of each encoding column in it, and features as a matrix and constants."""
        from scipy.sparse import dok_array

        from regretopt.solvers.formulations.blocks import space_model

        pyomo_model = space_model(self.encoding, np.zeros(len(self.features)))
        program = Program.compile(pyomo_model)
        columns = program.columns_of(pyomo_model.x.values())
        effects = dok_array((len(program.cost), len(self.features)))
        for i, feature in enumerate(self.encoding.features):
            for at, coefficient in feature.terms.items():
                effects[columns[at], i] = coefficient
        return program, columns, effects.tocsr(), np.array([feature.constant for feature in self.encoding.features])

    def points(self, states: Floats) -> list[Point]:
        features = self.model.evaluator(states).features(self.features)
        keys = (states + 0.0).astype(self._key_type)
        return [Point(key.tobytes(), row) for key, row in zip(keys, features, strict=True)]

    @cached_property
    def _key_type(self) -> np.dtype[Any]:
        """Pools hold thousands of configurations of thousands of variables."""
        sizes = [len(variable.values) for variable in self.model.variables]
        return np.min_scalar_type(max(sizes)) if all(sizes) else np.dtype(float)

    def state(self, point: Point) -> Floats:
        return np.frombuffer(cast(bytes, point.key), self._key_type).astype(float)

    def solve(
        self, build: Callable[[], tuple[Program, list[list[int]]]], deadline: Deadline
    ) -> tuple[list[Point], float]:
        """The options in a program's solution, and its bound. `build` also gives each copy's columns.

        The options are checked without the solver. What breaks a rule is forbidden, and the program built again.
        """
        for _ in range(REPAIRS):
            started = time.perf_counter()
            program, copies = build()
            self.solver.journal.build_seconds += time.perf_counter() - started
            outcome = self.solver.solve(program, deadline)
            if outcome.values is None:
                return [], outcome.bound
            states = np.array([self.encoding.decode(outcome.values[columns]) for columns in copies])
            if len(self.admitted(points := self.points(states))) == len(points):
                return distinct(points), outcome.bound
            evaluator = self.model.evaluator(states)
            for constraint in self.model.constraints:
                for state in states[~evaluator.holds(constraint.formula)]:
                    self.encoding.require(Not(self.model.is_exactly(state, set(variables_in(constraint.formula)))))
            vars(self).pop("_program", None)
        raise SolverError(f"{self.solver.name} keeps returning options that break a rule; use rounder numbers in rules")

    def solve_model(
        self, build: Callable[[], Any], deadline: Deadline, solvable: bool = True
    ) -> tuple[list[Point], float]:
        """The same for a Pyomo model that holds copies of the space."""

        def compiled() -> tuple[Program, list[list[int]]]:
            program = Program.compile(model := build())
            blocks = model.option.values() if hasattr(model, "option") else [model]
            return program, [program.columns_of(block.x.values()) for block in blocks]

        points, bound = self.solve(compiled, deadline) if self.has_time_for_mip(deadline) else ([], -np.inf)
        if solvable and bound == np.inf:
            raise SolverError(f"{self.solver.name} found no solution, though there is one")
        return points, bound - BOUND_PADDING

    def _maximise(self, weights: Floats, deadline: Deadline) -> tuple[Point | None, float]:
        _, _, effects, constants = self._program
        size = np.abs(effects @ weights).max() or 1.0

        def build() -> tuple[Program, list[list[int]]]:
            program, columns, effects, _ = self._program
            return replace(program, cost=-(effects @ weights) / size, offset=0.0), [columns]

        points, bound = self.solve(build, deadline)
        return next(iter(points), None), float((BOUND_PADDING - bound) * size + weights @ constants)

    def _some_option(self, deadline: Deadline) -> Point | None:
        """None if there is none. Raises OutOfTimeError, and remembers only a definite answer."""
        if self._known is None and (hints := self._hints):
            self.admitted(self.points(np.array(hints)))
            self._hints = []
        if self._known is None and not self._proven_empty:
            self._known = self._search_option(deadline)
            self._proven_empty = self._known is None
        return None if self._known is None else self.points(self._known[None])[0]

    def _search_option(self, deadline: Deadline) -> Floats | None:
        if self._can_solve(deadline):
            point, bound = self._maximise(np.zeros(len(self.features)), deadline)
            if point is not None or bound == -np.inf:
                return None if point is None else self.state(point)
        raise OutOfTimeError("there was not enough time to find out whether any option is left")

    @cached_property
    def _any(self) -> Point:
        """For searches, which need an option at any price. After `is_empty` or `admitted` it costs nothing."""
        return cast(Point, self._some_option(NEVER))

    def _hinting(self, other: Relative) -> Relative:
        other._hints = self._hints if self._known is None else [self._known]
        other._spans = self._spans.copy()
        return other

    def measured(self, features: Sequence[Feature]) -> MipSpace:
        space = self._hinting(MipSpace(self.model, features, self.solver))
        space._known, space._spans = self._known, self._spans
        return space

    def restricted(self, constraints: Sequence[Constraint], deadline: Deadline = NEVER) -> MipSpace:
        model = replace(self.model, constraints=(*self.model.constraints, *constraints))
        return self._hinting(MipSpace(model, self.features, self.solver))

    def without(self, ids: Iterable[str]) -> MipSpace:
        return self._excluding(state for state in map(self.model.state_of, ids) if state is not None)

    def _excluding(self, states: Iterable[Floats]) -> MipSpace:
        return self.restricted(self._no_goods(states))

    def _no_goods(self, states: Iterable[Floats]) -> list[Constraint]:
        return [Constraint("an option was ruled out", Not(self.model.is_exactly(state))) for state in states]

    @cached_property
    def _build_seconds(self) -> float:
        tables = (c.formula.rows.size for c in self.model.constraints if isinstance(c.formula, Table))
        return SECONDS_A_CONSTRAINT * (len(self.model.constraints) + sum(tables) / 10)

    def has_time_for_mip(self, deadline: Deadline) -> bool:
        """Building a program cannot be interrupted, so it is not begun unless it should finish."""
        if deadline.remaining <= self._build_seconds:
            self.solver.journal.too_short.add(deadline)
        return deadline.remaining > self._build_seconds

    def cut_short(self, deadline: Deadline) -> bool:
        return deadline.expired or deadline in self.solver.journal.too_short

    def _can_solve(self, deadline: Deadline) -> bool:
        return not deadline.expired and ("_program" in vars(self) or self.has_time_for_mip(deadline))

    def is_empty(self, deadline: Deadline = NEVER) -> bool:
        return self._known is None and self._some_option(deadline) is None

    def count(self, deadline: Deadline = NEVER) -> int | None:
        return None

    def possible(self, variable: Variable, deadline: Deadline = NEVER) -> list[int]:
        found: list[int] = []
        while True:
            unseen = Constraint(variable.name, Not(Member(variable, frozenset(found))))
            try:
                point = self.measured(()).restricted([unseen])._some_option(deadline)
            except OutOfTimeError:
                return list(range(len(variable.values)))
            if point is None:
                return sorted(found)
            found.append(int(self.state(point)[self.model.position[variable]]))

    def best(self, weights: Floats, deadline: Deadline = NEVER) -> Optima:
        return self._solved(self.estimate(weights, deadline), weights, deadline)

    def _solved(self, rough: Optima, weights: Floats, deadline: Deadline) -> Optima:
        points, values, bounds = rough
        for at, vector in enumerate(weights):
            if bounds[at] > values[at] + BOUND_PADDING and self._can_solve(deadline):
                found, bound = self._maximise(vector, deadline)
                if found is not None and vector @ found.features >= values[at]:
                    points[at], values[at] = found, vector @ found.features
                bounds[at] = max(min(bounds[at], bound), values[at])
        optima = Optima(points, values, bounds)
        self._spans.learn(self.features, weights, optima)
        return optima

    def estimate(self, weights: Floats, deadline: Deadline = NEVER) -> Optima:
        points = [self._any] * len(weights)
        return Optima(points, weights @ points[0].features, self.relaxation.ceiling(weights))

    def propose(self, weights: Floats, deadline: Deadline = NEVER) -> list[Point]:
        return self.best(weights[:PROPOSALS], deadline).points

    def sample(self, size: int, rng: np.random.Generator, deadline: Deadline = NEVER) -> list[Point]:
        """Optima of random objectives: varied, though not uniform."""
        picks = [indicator(equals(v, at)) for v in self.model.variables for at in range(1, len(v.values))]
        scores = [Feature(total(pick * rng.normal() for pick in picks)) for _ in range(size)]
        scored = self.measured(scores)
        states = [scored.state(point) for point in scored.best(np.eye(size), deadline).points]
        return self.filled(distinct(self.points(np.array(states))), size, deadline)

    def neighbours(self, point: Point) -> list[Point]:
        """Feasible options that differ from this one in one choice, or where those are few, in two."""
        state = self.state(point)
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

    def filled(self, points: Sequence[Point], size: int, deadline: Deadline = NEVER) -> list[Point]:
        chosen = list(points)
        with suppress(OutOfTimeError):
            while len(chosen) < size and not (rest := self._excluding(map(self.state, chosen))).is_empty(deadline):
                chosen += rest.best(np.ones((1, len(self.features))), deadline).points
            return chosen
        return distinct([*chosen, *(self.neighbours(chosen[0]) if chosen else ())])[:size]

    def admitted(self, points: Sequence[Point]) -> list[Point]:
        kept = self._feasible(points)
        if kept and self._known is None:
            self._known = self.state(kept[0])
        return kept

    def _feasible(self, points: Sequence[Point]) -> list[Point]:
        if not points:
            return []
        evaluator = self.model.evaluator(np.array([self.state(point) for point in points]))
        feasible = np.ones(len(points), bool)
        for constraint in self.model.constraints:
            feasible &= evaluator.holds(constraint.formula)
        return [point for point, keep in zip(points, feasible, strict=True) if keep]

    def option(self, point: Point) -> Option:
        return self.model.option(self.state(point))

    def find(self, option_id: str) -> Point | None:
        state = self.model.state_of(option_id)
        return None if state is None else next(iter(self.admitted(self.points(state[None]))), None)
