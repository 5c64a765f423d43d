"""The space that answers every query by a mixed-integer program."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.errors import OutOfTimeError, SolverError
from regretopt.model.configurations import Model, SparseRules, SparseSums, is_plain
from regretopt.model.rows import split_blocks
from regretopt.model.terms import (
    AllOf,
    Constraint,
    Linear,
    Member,
    Not,
    Table,
    Variable,
    compare,
    equals,
    indicator,
    total,
    variables_in,
)
from regretopt.solvers.solver import Solver
from regretopt.spaces.base import Extent, Optima, Point, Signs, Space, distinct
from regretopt.spaces.mip.formulation import PROPOSALS, FormulatedSpace, Formulation
from regretopt.spaces.unlisted import FeasibilityCache, Relaxation, unconstrained_extent
from regretopt.tolerances import PROOF_SLACK
from regretopt.utility.basis import Basis

SECONDS_A_CONSTRAINT = 2e-4
RECENT_OPTIONS = 32
"""How many of the latest solutions are kept, to check the solver's later claims against."""
ROUNDING = 1e-10
"""A loss below this share of a column's range is rounding."""


class UndecidedError(SolverError, OutOfTimeError):
    """The solver finished, but gave neither a valid solution nor a proof of infeasibility.

    It is also an OutOfTimeError, since a caller that has a safe answer for an undecided search can use it here too.
    """


class MipSpace(FormulatedSpace):
    def __init__(
        self,
        model: Model,
        quantities: Sequence[Linear] = (),
        solver: Solver = Solver(),
        facts: FeasibilityCache | None = None,
        outer: Extent | None = None,
    ) -> None:
        """`outer` is a box that is already proven to contain every option."""
        super().__init__(model, quantities, facts or FeasibilityCache())
        self.solver, self._outer = solver, outer
        self._recent: tuple[Point, ...] = ()
        """The latest options that a solver found."""
        self.sums = Formulation(self, Basis.plain(self.quantities), solver)
        """The formulation for weighted sums of the raw columns, which serves every linear utility."""

    @classmethod
    def twin_of(cls, twin: Space, model: Model, solver: Solver) -> MipSpace:
        """Build the MIP of another space's options, reusing its extent and one option so as not to solve for them."""
        some = twin.estimate(np.zeros((1, len(twin.quantities)))).points[0]
        space = cls(model, twin.quantities, solver, outer=twin.extent)
        space.at(twin.state(some))
        return space

    def using(self, solver: Solver) -> Self:
        other = copy.copy(self)
        other.solver, other.sums = solver, self.sums.using(solver)
        return other

    def formulation(self, basis: Basis) -> Formulation:
        return Formulation(self, basis, self.solver)

    def known_options(self) -> list[Point]:
        """Return some options that are known to be feasible. No solver's bound may contradict them."""
        return [*self._recent, *([self.default_option] if self.facts.option is not None else [])]

    def add_known_options(self, points: Sequence[Point]) -> None:
        self._recent = (*self._recent, *points)[-RECENT_OPTIONS:]

    def measured(self, quantities: Sequence[Linear]) -> Self:
        same = tuple(quantities) == self.quantities
        return self if same else type(self)(self.model, quantities, self.solver, self.facts)

    def restricted(self, constraints: Sequence[Constraint], deadline: Deadline = NEVER) -> Self:
        return self.narrowed(constraints)

    def narrowed(self, constraints: Sequence[Constraint], hints: Iterable[Floats] = ()) -> Self:
        """Restrict the space. `hints` are states to check for feasibility before any search for an option."""
        model = replace(self.model, constraints=(*self.model.constraints, *constraints))
        return type(self)(model, self.quantities, self.solver, self.facts.narrowed(hints))

    def without(self, points: Sequence[Point]) -> Self:
        """Exclude these options, and those that differ from one only in non-discrete variables that no column reads."""
        discrete = {variable for variable in self.model.variables if variable.is_finite}
        others = [at for at, each in enumerate(self.quantities) if not discrete.issuperset(variables_in(each))]
        rules = []
        for point in points:
            same = [compare(self.quantities[at], "==", float(point.values[at])) for at in others]
            equal = AllOf((self.model.is_exactly(self._unpacked(point), discrete), *same))
            rules.append(Constraint("an option was ruled out", Not(equal)))
        return self.restricted(rules)

    @property
    def _proven_extent(self) -> Extent:
        proven = self.facts.spans.extent(self.quantities)
        return proven if self._outer is None else proven.within(self._outer)

    @cached_property
    def relaxed_extent(self) -> Extent:
        (lowest, highest), proven = unconstrained_extent(self.quantities), self._proven_extent
        # A variable with no bounds of its own may still be bounded by the constraints.
        unbounded = np.isinf(highest - lowest)
        lowest[unbounded], highest[unbounded] = proven.lowest[unbounded], proven.highest[unbounded]
        for i in np.flatnonzero(np.isinf(highest - lowest)):
            direction = np.eye(len(self.quantities))[i]
            highest[i], lowest[i] = self.sums.maximise(direction, NEVER)[1], -self.sums.maximise(-direction, NEVER)[1]
        return Extent(lowest, highest)

    @cached_property
    def extent(self) -> Extent:
        return self._proven_extent.within(self.relaxed_extent)

    @cached_property
    def _relaxation(self) -> Relaxation:
        return Relaxation(self.quantities, self.relaxed_extent)

    def ceiling(self, directions: Floats) -> Floats:
        return self._relaxation.ceiling(directions)

    @cached_property
    def build_seconds(self) -> float:
        """An estimate of how long a program takes to build."""
        blocks, others = split_blocks(self.model.constraints)
        tables = (c.formula.rows.size for c in others if isinstance(c.formula, Table))
        return SECONDS_A_CONSTRAINT * (len(others) + sum(block.height for block in blocks) / 5 + sum(tables) / 10)

    def cut_short(self, deadline: Deadline) -> bool:
        return deadline.expired or deadline in self.solver.journal.too_short

    def search_option(self, deadline: Deadline) -> Floats | None:
        if self.sums.can_maximise(deadline):
            point, bound = self.sums.maximise(np.zeros(len(self.quantities)), deadline)
            if point is not None or bound == -np.inf:
                return None if point is None else self._unpacked(point)
            if not self.cut_short(deadline):
                raise UndecidedError(
                    f"{self.solver.name} gave no solution that passes the check against the model's constraints, and"
                    " no proof that there is none. More time would not help: reduce any very large big-M or bound,"
                    " or use another solver"
                )
        raise OutOfTimeError("there was not enough time to find out whether any option is left")

    def possible(self, variable: Variable, deadline: Deadline = NEVER) -> list[int]:
        found: list[int] = []
        while True:
            unseen = Constraint(variable.name, Not(Member(variable, frozenset(found))))
            try:
                state = self.measured(()).restricted([unseen])._some_state(deadline)
            except OutOfTimeError:
                return list(range(len(variable.values)))
            if state is None:
                return sorted(found)
            found.append(int(state[self.model.position[variable]]))

    def best(self, directions: Floats, deadline: Deadline = NEVER) -> Optima:
        return self.closed(self.estimate(directions, deadline), directions, deadline)

    def closed(self, rough: Optima, directions: Floats, deadline: Deadline) -> Optima:
        """Close the gaps of rough optima, and cache any ranges of the columns that this proves."""
        optima = self.sums.closed(rough, directions, deadline)
        self.facts.spans.learn(self.quantities, directions, optima)
        return optima

    def estimate(self, directions: Floats, deadline: Deadline = NEVER) -> Optima:
        return Optima(
            [self.default_option] * len(directions), directions @ self.default_option.values, self.ceiling(directions)
        )

    def relaxed_best(self, direction: Floats, deadline: Deadline = NEVER) -> tuple[Floats, float] | None:
        return self.sums.relaxed_best(direction, deadline)

    def propose(self, directions: Floats, deadline: Deadline = NEVER) -> list[Point]:
        return self.best(directions[:PROPOSALS], deadline).points

    def sample(self, size: int, rng: np.random.Generator, deadline: Deadline = NEVER) -> list[Point]:
        """Draw the optima of random objectives, which are varied but not uniform."""
        if any(quantity.resolution for quantity in self.quantities):
            return self._sample_continuum(size, rng, deadline)
        picks = [indicator(equals(v, at)) for v in self.model.variables for at in range(1, len(v.values))]
        scores = self.measured([total(pick * rng.normal() for pick in picks) for _ in range(size)])
        drawn = distinct(scores.best(np.eye(size), deadline).points)
        with suppress(OutOfTimeError):
            while len(drawn) < size and not (rest := scores.without(drawn)).is_empty(deadline):
                drawn += rest.best(np.eye(size)[[len(drawn)]], deadline).points
        if len(drawn) < size:
            drawn = distinct([*drawn, *self.neighbours(drawn[0])])[:size]
        return self.points(np.array([self._unpacked(point) for point in drawn]))

    def _sample_continuum(self, size: int, rng: np.random.Generator, deadline: Deadline) -> list[Point]:
        """Draw each option by its own direction, since excluding a continuous solution would leave near copies."""
        lowest, highest = self.extent
        widths = np.where(np.isfinite(highest - lowest), highest - lowest, np.abs(self.default_option.values))
        drawn = rng.normal(size=(2 * size, len(widths))) / np.where(widths > 0, widths, 1)
        directions = np.where(np.isinf(np.where(drawn > 0, highest, lowest)), -drawn, drawn)
        directions[:, np.isinf(lowest) & np.isinf(highest)] = 0
        found: list[Point] = []
        for half in np.split(directions, 2):
            if len(found) < size:
                found = distinct([*found, *self.sums.improved(self.estimate(half), half, deadline, np.inf)])
        return found[:size]

    def _feasible(self, points: Sequence[Point]) -> list[Point]:
        if not points:
            return []
        feasible = self._rules.hold(np.array([self._unpacked(point) for point in points]))
        return [point for point, keep in zip(points, feasible, strict=True) if keep]

    @cached_property
    def _rules(self) -> SparseRules:
        return SparseRules(self.model)

    @cached_property
    def _plain_sums(self) -> tuple[Bools, SparseSums]:
        plain = np.array(list(map(is_plain, self.quantities)), bool)
        return plain, SparseSums(self.model, list(compress(self.quantities, plain)))

    def _values(self, states: Floats) -> Floats:
        (plain, sums), values = self._plain_sums, np.empty((len(states), len(self.quantities)))
        values[:, plain] = sums.values(states)
        values[:, ~plain] = self.model.evaluator(states).values(list(compress(self.quantities, ~plain)))
        return values


def efficient_improvement(space: MipSpace, point: Point, signs: Signs, deadline: Deadline) -> Point:
    """Return an option that dominates this one if a MIP finds one, and otherwise the same option."""
    if all(variable.values for variable in space.model.variables) or not space.sums.can_maximise(deadline):
        return point
    (rises, falls), (lowest, highest) = signs, space.extent
    widths = np.where((highest > lowest) & np.isfinite(highest - lowest), highest - lowest, 1.0)
    direction = (rises * 1.0 - falls) / widths
    within = np.where(rises, point.values, -np.inf), np.where(falls, point.values, np.inf)
    if (found := space.sums.best_within(direction, within, deadline)) is None:
        return point
    change = (found.values - point.values) / widths
    # Bounds that were proven for the old option must hold for the new one, so it may lose only by rounding.
    is_no_worse = (change[rises] >= -ROUNDING).all() and (change[falls] <= ROUNDING).all()
    return found if is_no_worse and direction @ (found.values - point.values) > PROOF_SLACK else point
