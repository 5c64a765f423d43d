"""Builds and solves the MIPs over a space, and checks each solution against the model's constraints."""

from __future__ import annotations

import copy
import time
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.model.configurations import Model
from regretopt.model.rows import RowBuffer, individual
from regretopt.model.terms import Formula, Not, variables_in
from regretopt.solvers.diving import Diver
from regretopt.solvers.formulations.encoding import Encoding
from regretopt.solvers.program import Program
from regretopt.solvers.solver import Solver
from regretopt.spaces.base import Capability, Extent, Optima, Point, best_rows, distinct, stack
from regretopt.spaces.mip.piecewise import SegmentProgram
from regretopt.spaces.unlisted import FeasibilityCache, UnlistedSpace
from regretopt.tolerances import BOUND_PADDING, CONSTANT_AXIS, FEASIBILITY, OPEN_GAP
from regretopt.utility.basis import Basis

MOST_RESOLVES = 100
"""How often a program is solved again after a solution that fails the check is excluded."""
SOME_COST = 1e300
"""A finite cost, which tells the verifier that a solution is known to exist."""
PROPOSALS = 12
"""How many programs are solved for one call of `propose`."""
FEW_INTEGERS = 12
"""With no more integer variables than this, an exact solve costs about as much as rounding a relaxation."""
LOOSE_GAP = 0.03
"""A proposal this near its relaxation's optimum, as a share of the weights' sum, is not improved by a MIP."""
NEGLIGIBLE_GAIN = 5e-4
"""A relaxation is not rounded to beat an earlier proposal by less than this, on the same scale."""


def gain_bound(gains: Floats, least: float) -> float:
    """Return an upper bound on `gains @ x`, from a solver's lower bound on `-gains @ x / max(abs(gains))`.

    With no gains the sum is exactly 0. Padding it would add an amount that has no relation to the criteria's units.
    """
    if size := np.abs(gains).max():
        return float((BOUND_PADDING - least) * size)
    return -np.inf if least == np.inf else 0.0


class FormulatedSpace(UnlistedSpace):
    """A space whose options can be written as the solutions of a MIP."""

    capabilities = UnlistedSpace.capabilities | Capability.FORMULATION

    @abstractmethod
    def formulation(self, basis: Basis) -> Formulation:
        """Return the MIP formulation of the options, with the features of this basis."""

    def can_formulate(self, basis: Basis) -> bool:
        """Test whether `formulation` serves this basis."""
        return True


class FormulationSource(Protocol):
    """What a `Formulation` uses of the `MipSpace` that it is built from. See that class for each member."""

    model: Model
    facts: FeasibilityCache
    sums: Formulation

    @property
    def relaxed_extent(self) -> Extent: ...

    @property
    def build_seconds(self) -> float: ...

    def points(self, states: Floats) -> list[Point]: ...

    def admitted(self, points: Sequence[Point]) -> list[Point]: ...

    def known_options(self) -> list[Point]: ...

    def add_known_options(self, points: Sequence[Point]) -> None: ...


class SpaceProgram(NamedTuple):
    """The program whose solutions are the options, with the linear map from its columns to their features."""

    program: Program
    columns: list[int]
    """The place of each of the encoding's columns in the program."""
    effects: Any
    """A sparse matrix (program's columns, d), such that the features are `x @ effects + constants`."""
    constants: Floats


@dataclass(frozen=True, eq=False)
class _Encoded:
    """The encodings and programs for one version of the constraints, each built on first use."""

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
        program, features, gains = self.compact.program(), self.compact.features, RowBuffer()
        for feature in features:
            gains.add(feature.terms, feature.terms.values(), -np.inf, np.inf)
        width, constants = len(program.cost), np.array([feature.constant for feature in features])
        return SpaceProgram(program, list(range(width)), gains.matrix(width).T.tocsr(), constants)

    @cached_property
    def diver(self) -> Diver:
        return Diver(self.program.program)


class Formulation:
    """The MIP of a space, with features under one basis."""

    def __init__(self, space: FormulationSource, basis: Basis, solver: Solver) -> None:
        self._space, self._basis, self.solver = space, basis, solver
        self._latest: list[_Encoded | None] = [None]
        """Shared with the copies that use another solver."""
        self._segmented: list[tuple[SpaceProgram, SegmentProgram] | None] = [None]
        """The program for curved utilities, with the weighted-sum program that it extends. Also shared."""
        self._integrality_gap = 0.0
        """The gap between the latest proposal's MIP and its relaxation, which no rounding could have closed."""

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
        """Return the encoding. `whole` keeps the features affine in integer columns, as the adversary's MIP needs."""
        return self._encoded().whole if whole else self._encoded().compact

    @property
    def program(self) -> SpaceProgram:
        return self._encoded().program

    @property
    def _segments(self) -> SegmentProgram:
        sums, known = self._space.sums.program, self._segmented[0]
        if known is None or known[0] is not sums:
            built = SegmentProgram(sums.program, sums.effects, sums.constants, self._basis, self._space.relaxed_extent)
            known = self._segmented[0] = sums, built
        return known[1]

    def has_time(self, deadline: Deadline) -> bool:
        """Test whether there is time to build a program, which cannot be interrupted, and record it if not."""
        enough = deadline.remaining > self._space.build_seconds
        if not enough:
            self.solver.journal.too_short.add(deadline)
        return enough

    def can_maximise(self, deadline: Deadline) -> bool:
        return not deadline.expired and (self.is_built or self._space.sums.is_built or self.has_time(deadline))

    @property
    def is_built(self) -> bool:
        return (encoded := self._latest[0]) is not None and "program" in vars(encoded)

    def solve(
        self, build: Callable[[Encoding], Any], deadline: Deadline, solvable: bool = True, whole: bool = False
    ) -> tuple[list[Point], float]:
        """Solve a Pyomo model that holds copies of the space, and return its options and a lower bound.

        `solvable` says that the model is known to have a solution, so that a claim of infeasibility is not believed.
        """
        from regretopt.solvers.formulations.models import compile_with_rows

        def compiled() -> tuple[Program, list[list[int]]]:
            return compile_with_rows(build(encoding := self.encoding(whole)), encoding)

        attained = SOME_COST if solvable else np.inf
        points, bound = self._checked(compiled, deadline, attained) if self.has_time(deadline) else ([], -np.inf)
        return points, bound - BOUND_PADDING

    def maximise(self, weights: Floats, deadline: Deadline) -> tuple[Point | None, float]:
        """Return the best option found for one weight vector, if any, and an upper bound on the best utility."""
        if self._basis.bent.any() and (found := self._maximise_by_segments(weights, deadline)):
            return found
        if not (self.is_built or self.has_time(deadline)):
            return None, np.inf
        _, _, effects, constants = self.program
        size = np.abs(effects @ weights).max() or 1.0

        def build() -> tuple[Program, list[list[int]]]:
            program, columns, effects, _ = self.program
            return replace(program, cost=-(effects @ weights) / size, offset=0.0), [columns]

        points, bound = self._checked(build, deadline, float(weights @ constants - self._attained(weights)) / size)
        return next(iter(points), None), gain_bound(effects @ weights, bound) + float(weights @ constants)

    def _attained(self, weights: Floats) -> float:
        """Return a utility that a known option reaches, against which the solver's bound is checked.

        Its rounding error is taken off. Where the criteria cancel in the sum, scaling the objective magnifies it.
        """
        if not (known := self._space.known_options()):
            return -np.inf
        features = self._basis.features(np.array([point.values for point in known]))
        magnitudes = np.array([quantity.magnitude for quantity in self._basis.quantities])
        sizes = np.abs(features) + np.abs(self._basis.features(magnitudes))
        return float((features @ weights - CONSTANT_AXIS * sizes @ np.abs(weights)).max())

    def best_within(self, weights: Floats, box: tuple[Floats, Floats], deadline: Deadline) -> Point | None:
        """Return the best option found in time among those whose features lie in a box, or None."""
        return self.maximise_within(weights, box, deadline)[0]

    def maximise_within(
        self, weights: Floats, box: tuple[Floats, Floats], deadline: Deadline
    ) -> tuple[Point | None, float]:
        """Return `maximise` of the options whose features lie in a box. The bound is `-inf` if there are none."""
        from scipy import sparse

        def build() -> tuple[Program, list[list[int]]]:
            program, columns, effects, constants = self.program
            gains, sizes = effects @ weights, abs(effects).max(axis=0).toarray().ravel()
            sizes[sizes == 0] = 1
            boxed = replace(
                program,
                cost=-gains / (np.abs(gains).max() or 1.0),
                offset=0.0,
                matrix=sparse.csr_array(sparse.vstack([program.matrix, (effects @ sparse.diags_array(1 / sizes)).T])),
                row_lower=np.append(program.row_lower, (box[0] - constants) / sizes),
                row_upper=np.append(program.row_upper, (box[1] - constants) / sizes),
            )
            return boxed, [columns]

        points, bound = self._checked(build, deadline)
        _, _, effects, constants = self.program
        return next(iter(points), None), gain_bound(effects @ weights, bound) + float(weights @ constants)

    def _maximise_by_segments(self, weights: Floats, deadline: Deadline) -> tuple[Point | None, float] | None:
        if (exact := (segments := self._segments).exact(weights)) is None:
            return None

        def build() -> tuple[Program, list[list[int]]]:
            program, _ = exact if self._segments is segments else self._segments.exact(weights) or exact
            return program, [self._space.sums.program.columns]

        _, size, constant = exact[1]
        points, bound = self._checked(build, deadline, (constant - self._attained(weights)) / size)
        return next(iter(points), None), (BOUND_PADDING - bound) * size + constant

    def improved(self, rough: Optima, weights: Floats, deadline: Deadline, gap: float = LOOSE_GAP) -> list[Point]:
        """Find a good option for each of the first weight vectors that there is time for, and at least one.

        Relaxations are rounded first, and a MIP is solved only where that fell well short.
        """
        if not self.can_maximise(deadline):
            return rough.points[:1]
        segments, (program, columns, _, _), rules = self._segments, self._space.sums.program, self._encoded().rules
        states, relaxed_values = list[Floats](), list[float]()
        for vector in weights:
            cost, size, constant = segments.enveloped(vector)
            values, relaxed_cost = segments.diver.dive(cost, deadline, NEGLIGIBLE_GAIN * np.abs(vector).sum() / size)
            if values is not None:
                states.append(rules.decode(values[columns]))
            elif relaxed_values and deadline.expired:
                break
            relaxed_values.append(np.inf if values is None else constant - size * relaxed_cost)
        rounded = self._space.admitted(self._space.points(np.array(states))) if states else []
        found = [*(Point(p.key, p.values, self._basis.features(p.values)) for p in rounded), *rough.points]
        is_small = program.integer.sum() <= FEW_INTEGERS

        def shortfall(vector: Floats, relaxed_value: float) -> float:
            return float((relaxed_value - (stack(found) @ vector).max()) / (np.abs(vector).sum() or 1))

        for vector, relaxed_value in zip(weights, relaxed_values, strict=False):
            allowed = OPEN_GAP if is_small else gap + self._integrality_gap
            if shortfall(vector, relaxed_value) >= allowed and not deadline.expired:
                exact, _ = self.maximise(vector, deadline)
                found += [exact] if exact else []
                if relaxed_value < np.inf:
                    # A small gap says little about the next vector's, and would only excuse poor roundings.
                    left = shortfall(vector, relaxed_value)
                    self._integrality_gap = left if left > gap / 3 else 0.0
        return [found[row] for row in best_rows(stack(found), weights[: len(relaxed_values)]).tolist()]

    def option_at(self, values: Floats) -> Point | None:
        """Return the option that a solution of `program` stands for, or None if it breaks one of the model's rules."""
        state = self._encoded().rules.decode(values[self.program.columns])
        admitted = self._space.admitted(self._space.points(state[None]))
        return next((Point(p.key, p.values, self._basis.features(p.values)) for p in admitted), None)

    def relaxed_best(self, weights: Floats, deadline: Deadline) -> tuple[Floats, float] | None:
        """Return the features of the linear relaxation's optimum, and an upper bound on the best utility."""
        if not self.can_maximise(deadline):
            return None
        _, _, effects, constants = self.program
        size = np.abs(gains := effects @ weights).max() or 1.0
        if (values := self._encoded().diver.relaxed(-gains / size, deadline)) is None:
            return None
        features = values @ effects + constants
        return features, float(weights @ features + FEASIBILITY * (size + np.abs(gains) @ np.abs(values)))

    def closed(self, rough: Optima, weights: Floats, deadline: Deadline) -> Optima:
        """Close the gap of each rough optimum by one MIP, while there is time."""
        points, values, bounds = list(rough.points), rough.values.copy(), rough.bounds.copy()
        for at, vector in enumerate(weights):
            if bounds[at] > values[at] + CONSTANT_AXIS * abs(values[at]) and self.can_maximise(deadline):
                found, bound = self.maximise(vector, deadline)
                if found is not None and vector @ found.features >= values[at]:
                    points[at], values[at] = found, vector @ found.features
                bounds[at] = max(min(bounds[at], bound), values[at])
        return Optima(points, values, bounds)

    def _checked(
        self, build: Callable[[], tuple[Program, list[list[int]]]], deadline: Deadline, attained: float = np.inf
    ) -> tuple[list[Point], float]:
        """Solve a program, and return the options in its solution and its bound.

        `build` gives the program and each copy's columns, and `attained` is the cost of a known solution. The options
        are checked against the rules without the solver. Discrete values that break one are forbidden, and the
        program is built again. If no valid option turns up, the bound still holds.
        """
        bound = -np.inf
        for _ in range(MOST_RESOLVES):
            started = time.perf_counter()
            program, copies = build()
            self.solver.journal.build_seconds += time.perf_counter() - started
            outcome = self.solver.solve(program, deadline, attained)
            bound = max(bound, outcome.bound)
            if outcome.values is None:
                break
            rules = self._encoded().rules
            states = np.array([rules.decode(outcome.values[columns]) for columns in copies])
            if len(self._space.admitted(points := self._space.points(states))) == len(points):
                self._space.add_known_options(points)
                return [Point(p.key, p.values, self._basis.features(p.values)) for p in distinct(points)], outcome.bound
            if not (no_goods := self._no_goods(states)):
                break
            self._space.facts.rules = rules.requiring(no_goods)
        return [], bound

    def _no_goods(self, states: Floats) -> list[Formula]:
        """Return no-good cuts for the assignments that break a constraint on discrete variables.

        Ruling out a continuous value would cut off the valid ones around it, and so make bounds false.
        """
        model = self._space.model
        evaluator, no_goods = model.evaluator(states), list[Formula]()
        for constraint in individual(model.constraints):
            if len(broken := states[~evaluator.holds(constraint.formula)]):
                scope = set(variables_in(constraint.formula))
                if all(variable.is_finite for variable in scope):
                    no_goods += [Not(model.is_exactly(state, scope)) for state in broken]
        return no_goods
