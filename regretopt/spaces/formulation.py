"""A space and a basis as mixed-integer programs: builds them, solves them, and checks the solver's options."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.errors import SolverError
from regretopt.model.terms import Not, variables_in
from regretopt.solvers.formulations.encoding import Encoding
from regretopt.solvers.program import Program
from regretopt.solvers.solver import Solver
from regretopt.spaces.base import Optima, Point, distinct
from regretopt.tolerances import BOUND_PADDING
from regretopt.utility.basis import Basis

if TYPE_CHECKING:
    from regretopt.spaces.mip import MipSpace

REPAIRS = 100
PROPOSALS = 12
"""How many programs are solved for one call of `propose`."""


class SpaceProgram(NamedTuple):
    program: Program
    columns: list[int]
    """The place of each of the encoding's columns in the program."""
    effects: Any
    """Sparse (program's columns, d): with the constants, the features."""
    constants: Floats


@dataclass(frozen=True, eq=False)
class _Encoded:
    """All that is built from one version of the rules."""

    rules: Encoding
    basis: Basis
    reach: Callable[[], tuple[Floats, Floats]]

    @cached_property
    def compact(self) -> Encoding:
        return self.rules.scored(self.basis, self.reach)

    @cached_property
    def whole(self) -> Encoding:
        return self.rules.scored(self.basis, self.reach, whole=True) if self.basis.bent.any() else self.compact

    @cached_property
    def program(self) -> SpaceProgram:
        from scipy.sparse import dok_array

        from regretopt.solvers.formulations.blocks import space_model

        features = self.compact.features
        pyomo_model = space_model(self.compact, np.zeros(len(features)))
        program = Program.compile(pyomo_model)
        columns = program.columns_of(pyomo_model.x.values())
        effects = dok_array((len(program.cost), len(features)))
        for i, feature in enumerate(features):
            for at, coefficient in feature.terms.items():
                effects[columns[at], i] = coefficient
        return SpaceProgram(program, columns, effects.tocsr(), np.array([feature.constant for feature in features]))


class Formulation:
    def __init__(self, space: MipSpace, basis: Basis, solver: Solver) -> None:
        self._space, self._basis, self.solver = space, basis, solver
        self._latest: list[_Encoded | None] = [None]
        """Shared with the copies that use another solver."""

    def using(self, solver: Solver) -> Formulation:
        other = copy.copy(self)
        other.solver = solver
        return other

    def _encoded(self) -> _Encoded:
        space, encoded = self._space, self._latest[0]
        rules = space.facts.rules = space.facts.rules or Encoding(space.model)
        if encoded is None or encoded.rules is not rules:
            encoded = self._latest[0] = _Encoded(rules, self._basis, lambda: space.relaxed_extent)
        return encoded

    def encoding(self, whole: bool = False) -> Encoding:
        """`whole` keeps the features affine in whole-number columns, as the adversary needs, and takes more rows."""
        return self._encoded().whole if whole else self._encoded().compact

    @property
    def program(self) -> SpaceProgram:
        return self._encoded().program

    def has_time(self, deadline: Deadline) -> bool:
        """Building a program cannot be interrupted, so it is not begun unless it should finish."""
        enough = deadline.remaining > self._space.build_seconds
        if not enough:
            self.solver.journal.too_short.add(deadline)
        return enough

    def can_maximise(self, deadline: Deadline) -> bool:
        is_built = (encoded := self._latest[0]) is not None and "program" in vars(encoded)
        return not deadline.expired and (is_built or self.has_time(deadline))

    def solve(
        self, build: Callable[[Encoding], Any], deadline: Deadline, solvable: bool = True, whole: bool = False
    ) -> tuple[list[Point], float]:
        """The options in the solution of a Pyomo model that holds copies of the space, and its bound."""

        def compiled() -> tuple[Program, list[list[int]]]:
            program = Program.compile(model := build(self.encoding(whole)))
            blocks = model.option.values() if hasattr(model, "option") else [model]
            return program, [program.columns_of(block.x.values()) for block in blocks]

        points, bound = self._checked(compiled, deadline) if self.has_time(deadline) else ([], -np.inf)
        if solvable and bound == np.inf:
            raise SolverError(f"{self.solver.name} found no solution, though there is one")
        return points, bound - BOUND_PADDING

    def maximise(self, weights: Floats, deadline: Deadline) -> tuple[Point | None, float]:
        """The best option for one weight vector, and a bound on its utility."""
        _, _, effects, constants = self.program
        size = np.abs(effects @ weights).max() or 1.0

        def build() -> tuple[Program, list[list[int]]]:
            program, columns, effects, _ = self.program
            return replace(program, cost=-(effects @ weights) / size, offset=0.0), [columns]

        points, bound = self._checked(build, deadline)
        return next(iter(points), None), float((BOUND_PADDING - bound) * size + weights @ constants)

    def closed(self, rough: Optima, weights: Floats, deadline: Deadline) -> Optima:
        """Closes each gap with one program, while there is time."""
        points, values, bounds = list(rough.points), rough.values.copy(), rough.bounds.copy()
        for at, vector in enumerate(weights):
            if bounds[at] > values[at] + BOUND_PADDING and self.can_maximise(deadline):
                found, bound = self.maximise(vector, deadline)
                if found is not None and vector @ found.features >= values[at]:
                    points[at], values[at] = found, vector @ found.features
                bounds[at] = max(min(bounds[at], bound), values[at])
        return Optima(points, values, bounds)

    def _checked(
        self, build: Callable[[], tuple[Program, list[list[int]]]], deadline: Deadline
    ) -> tuple[list[Point], float]:
        """The options are checked without the solver. What breaks a rule is forbidden, and the program built again.

        `build` also gives each copy's columns.
        """
        for _ in range(REPAIRS):
            started = time.perf_counter()
            program, copies = build()
            self.solver.journal.build_seconds += time.perf_counter() - started
            outcome = self.solver.solve(program, deadline)
            if outcome.values is None:
                return [], outcome.bound
            rules = self._encoded().rules
            states = np.array([rules.decode(outcome.values[columns]) for columns in copies])
            if len(self._space.admitted(points := self._space.points(states))) == len(points):
                return [Point(p.key, p.values, self._basis.features(p.values)) for p in distinct(points)], outcome.bound
            self._space.facts.rules = self._forbidding(rules, states)
        raise SolverError(f"{self.solver.name} keeps returning options that break a rule; use rounder numbers in rules")

    def _forbidding(self, rules: Encoding, states: Floats) -> Encoding:
        model = self._space.model
        evaluator = model.evaluator(states)
        return rules.requiring(
            Not(model.is_exactly(state, set(variables_in(constraint.formula))))
            for constraint in model.constraints
            for state in states[~evaluator.holds(constraint.formula)]
        )
