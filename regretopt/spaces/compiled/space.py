"""The space of a model that is compiled to a circuit. Queries that the circuit cannot answer go to a MIP."""

from __future__ import annotations

import copy
import itertools
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.errors import OutOfTimeError
from regretopt.model.configurations import Model
from regretopt.model.terms import Constraint, Linear, Variable, conjuncts, equals, variables_in
from regretopt.solvers.solver import Solver
from regretopt.spaces.base import Capability, Extent, Front, Optima, Point, Signs, Space, distinct
from regretopt.spaces.compiled import queries
from regretopt.spaces.compiled.circuit import CompiledModel
from regretopt.spaces.compiled.compiler import compile_network
from regretopt.spaces.compiled.network import ConstraintNetwork, NotCompilable, as_budget, domain_of
from regretopt.spaces.compiled.queries import Frontier, TooWide
from regretopt.spaces.mip.formulation import FormulatedSpace, Formulation
from regretopt.spaces.mip.space import MipSpace
from regretopt.spaces.unlisted import FrontCache
from regretopt.utility.basis import Basis

FRONT_COLUMNS = 12
"""With more columns, hardly any option is dominated, and finding that out is slow."""
FRONT_EFFORT = 1.5e6
"""How many partial sums may be formed in trying to list the undominated options."""
HINTS = 30
"""How many random options are checked for feasibility when a restricted space falls back on the MIP."""


def compiled_space(
    model: Model, watched: Sequence[Linear], memory_bytes: float, deadline: Deadline = NEVER
) -> CompiledSpace:
    """Compile a model, or raise NotCompilable. `watched` are the expressions that will be raw columns."""
    started = time.perf_counter()
    network = ConstraintNetwork(model, watched, deadline)
    circuit, used = compile_network(network, memory_bytes, deadline)
    # A requirement is compiled while a user waits, so it may not cost much more than the model did.
    compiled = CompiledModel(
        circuit, network.index, tuple(watched), min(memory_bytes, 2 * used + 5e6), time.perf_counter() - started
    )
    return CompiledSpace(MipSpace(model), compiled, tuple(network.budgets))


class CompiledSpace(FormulatedSpace):
    """Optimises, counts and samples on a circuit, with budgets enforced by Lagrangian relaxation."""

    capabilities = FormulatedSpace.capabilities | Capability.FRONT | Capability.COUNTING | Capability.BATCHES

    def __init__(
        self, fallback: MipSpace, compiled: CompiledModel, limits: tuple[Linear, ...], may_list: bool = True
    ) -> None:
        """`fallback` has the same options as a MIP, which is built only when it is needed."""
        super().__init__(fallback.model, fallback.quantities, fallback.facts)
        self.fallback, self.compiled, self.budgets = fallback, compiled, limits
        self._fronts = FrontCache[Front]()
        self._may_list = may_list
        """Turns false for good once a Pareto front proves too large."""
        self._varied_states: Floats | None = None

    def using(self, solver: Solver) -> CompiledSpace:
        other = copy.copy(self)
        other.fallback = self.fallback.using(solver)
        return other

    def formulation(self, basis: Basis) -> Formulation:
        return self.fallback.formulation(basis)

    def cut_short(self, deadline: Deadline) -> bool:
        return self.fallback.cut_short(deadline)

    @cached_property
    def extent(self) -> Extent:
        return self.fallback.extent

    @property
    def relaxed_extent(self) -> Extent:
        return self.fallback.relaxed_extent

    def ceiling(self, directions: Floats) -> Floats:
        return self.fallback.ceiling(directions)

    def _changed(
        self, constraints: Sequence[Constraint], compiled: CompiledModel, limits: tuple[Linear, ...]
    ) -> CompiledSpace:
        return CompiledSpace(self.fallback.restricted(constraints), compiled, limits, self._may_list)

    def measured(self, quantities: Sequence[Linear]) -> CompiledSpace:
        fallback = self.fallback.measured(quantities)
        if fallback is self.fallback:
            return self
        other = CompiledSpace(fallback, self.compiled, self.budgets)
        # These cached properties do not depend on the columns.
        other._easy_solution = self._easy_solution
        for name in ("_lowest_states", "_key_type", "_slack", "_most_slack"):
            if name in vars(self):
                setattr(other, name, getattr(self, name))
        return other

    def restricted(self, constraints: Sequence[Constraint], deadline: Deadline = NEVER) -> Space:
        """Restrict the space. Constraints on one variable and budgets are quick; any other means compiling again."""
        compiled, limits, forbidden = self.compiled, self.budgets, set[int]()
        for part in (part for constraint in constraints for part in conjuncts(constraint.formula)):
            if len(scope := set(variables_in(part))) == 1:
                forbidden.update(compiled.literals_against(part, scope.pop()))
            elif (budget := as_budget(part, counts_too=True)) and compiled.knows(budget):
                limits += (budget,)
            else:
                return self._recompiled(constraints, deadline)
        if forbidden:
            compiled = replace(compiled, circuit=compiled.circuit.forbidding(forbidden))
        return self._changed(constraints, compiled, limits)

    def _recompiled(self, constraints: Sequence[Constraint], deadline: Deadline) -> Space:
        """Compile again, or fall back on the MIP. Compiling cannot always be interrupted, so it needs enough time."""
        if deadline.remaining > self.compiled.seconds:
            with suppress(NotCompilable):
                model = replace(self.model, constraints=(*self.model.constraints, *constraints))
                space = compiled_space(model, self.compiled.watched, self.compiled.memory_bytes, deadline)
                return self._changed(constraints, space.compiled, space.budgets)
        hints = [] if self._easy_solution is None else self.sample(HINTS, np.random.default_rng(0), deadline)
        return self.fallback.narrowed(constraints, map(self.state, hints))

    def without(self, points: Sequence[Point]) -> CompiledSpace:
        circuit = self.compiled.circuit
        for point in points:
            circuit = circuit.without(self._literals_of(self.state(point)[None])[0].tolist())
        return self._changed(self._no_goods(points), replace(self.compiled, circuit=circuit), self.budgets)

    @cached_property
    def _lowest_states(self) -> Floats:
        return np.array([domain_of(variable)[0] for variable in self.model.variables], float)

    def _literals_of(self, states: Floats) -> np.ndarray:
        """Return each state's literals as (n, variables), auxiliary variables included."""
        evaluator, hidden = self.model.evaluator(states), list(self.compiled.index)[len(self.model.variables) :]
        values = np.column_stack([states - self._lowest_states, *map(evaluator.indices, hidden)])
        return values.astype(np.intp) + np.array(list(self.compiled.first_literal.values()))

    def _points_of(self, solutions: Bools) -> list[Point]:
        keys = [column.tobytes() for column in np.packbits(solutions.T, axis=1)]
        first = {key: at for at, key in enumerate(keys)}
        values = self.compiled.layers.values(solutions[:, list(first.values())])
        states = values[:, : len(self.model.variables)] + self._lowest_states
        points = dict(zip(first, self.points(states), strict=True))
        return [points[key] for key in keys]

    @cached_property
    def _slack(self) -> Floats:
        """Each term's slack (T, b) in the budgets that some solution breaks and that no other budget implies."""
        slack = -self.compiled.term_contributions(self.budgets)
        return slack[:, queries.binding_budgets(self.compiled.layers, slack)]

    @cached_property
    def _uncompiled(self) -> Bools:
        """Which raw columns depend on a condition that the circuit lacks."""
        return np.array([not self.compiled.knows(quantity) for quantity in self.quantities], bool)

    @cached_property
    def _effects(self) -> Floats:
        """What each term adds to each compiled column, as (T, r). Constants are left out, to keep precision."""
        columns = zip(self.quantities, self._uncompiled, strict=True)
        return self.compiled.term_contributions([Linear({} if lacking else each.terms) for each, lacking in columns])

    @cached_property
    def _most_slack(self) -> tuple[Floats, Bools]:
        """The most slack that each budget can have, and the solutions that maximise the total slack and each one."""
        blend = self._slack / np.maximum(np.abs(self._slack).max(axis=0), 1)
        most, found = self.compiled.layers.best(np.column_stack([blend.sum(axis=1), self._slack]))
        return most[1:], found

    @cached_property
    def _easy_solution(self) -> Bools | None:
        """A feasible solution found without search, or None. With at most one budget, None means that there is none."""
        if not self.compiled.circuit.nodes:
            return None
        found = self._most_slack[1]
        fitting = np.flatnonzero((found.T @ self._slack >= 0).all(axis=1))
        return found[:, fitting[0]] if len(fitting) else None

    @cached_property
    def _some_solution(self) -> Bools:
        easy = self._easy_solution
        return self._match(self.state(self.default_option)[None])[1][:, 0] if easy is None else easy

    def search_option(self, deadline: Deadline) -> Floats | None:
        """Search for an option that fits all the budgets, first on the circuit and then by the MIP."""
        if not self.compiled.circuit.nodes or (self._most_slack[0] < 0).any():
            return None
        with suppress(TooWide):
            floors = np.zeros(self._slack.shape[1])
            frontier = Frontier(
                self.compiled.layers, self._slack, floors, queries.EXACT_EFFORT, deadline, queries.BEAMS[1]
            )
            if len(fitting := np.flatnonzero((frontier.sums >= 0).all(axis=1))):
                return self.state(self._points_of(frontier.solution(fitting[0])[:, None])[0])
            if frontier.exact:
                return None
        return self.fallback.search_option(deadline)

    def _match(self, states: Floats) -> tuple[Bools, Bools]:
        """Return whether each configuration is a solution of the circuit, and the terms that it uses."""
        mismatches = np.ones((sum(self.compiled.circuit.sizes), len(states)))
        mismatches[self._literals_of(states).T, np.arange(len(states))] = 0
        fewest, solutions = self.compiled.layers.best(-(self.compiled.layers.literals @ mismatches))
        return fewest == 0, solutions

    def is_empty(self, deadline: Deadline = NEVER) -> bool:
        return self._easy_solution is None and super().is_empty(deadline)

    def _feasible(self, points: Sequence[Point]) -> list[Point]:
        kept: list[Point] = []
        for at in range(0, len(points) if self.compiled.circuit.nodes else 0, 200):
            matched, solutions = self._match(np.array([self.state(point) for point in points[at : at + 200]]))
            kept += itertools.compress(points[at : at + 200], matched & (solutions.T @ self._slack >= 0).all(axis=1))
        return kept

    def _may_have_options(self, deadline: Deadline) -> bool:
        with suppress(OutOfTimeError):
            return not self.is_empty(deadline)
        return True

    def count(self, deadline: Deadline = NEVER) -> int | None:
        if not self._may_have_options(deadline):
            return 0
        if not self._slack.shape[1]:
            return self.compiled.circuit.count
        if self._slack.shape[1] > 1:
            return None
        return queries.count_within(self.compiled.layers, self._slack[:, 0], self.compiled.circuit.count, deadline)

    @cached_property
    def _live_literals(self) -> Bools:
        """The literals that, for each budget taken alone, some solution within it uses."""
        _, nodes, shortfall = self.compiled.layers.shortfalls(self._slack)
        return (shortfall <= nodes[-1]).all(axis=1) @ self.compiled.layers.literals > 0

    def possible(self, variable: Variable, deadline: Deadline = NEVER) -> list[int]:
        if not self._may_have_options(deadline):
            return []
        first = self.compiled.first_literal[variable]
        candidates = np.flatnonzero(self._live_literals[first : first + len(variable.values)]).tolist()
        if self._slack.shape[1] < 2 or deadline.expired or (self._easy_solution is None and self.facts.option is None):
            return candidates
        if self._varied_states is None:
            varied = self.sample(200, np.random.default_rng(0), deadline)
            self._varied_states = np.array([self.state(point) for point in varied])
        seen = self._varied_states[:, self.model.position[variable]]
        return [
            at
            for at in candidates
            if at in seen
            or deadline.expired
            or cast(CompiledSpace, self.restricted([Constraint("", equals(variable, at))]))._may_have_options(deadline)
        ]

    def sample(self, size: int, rng: np.random.Generator, deadline: Deadline = NEVER) -> list[Point]:
        """Draw options, uniformly as long as the budgets admit a fair share of the circuit's solutions."""
        layers = self.compiled.layers
        drawn = layers.sample(min(size * (10 if self._slack.size else 1) + 4, max(layers.batch, size)), rng)
        drawn = drawn[:, (drawn.T @ self._slack >= 0).all(axis=1)]
        if drawn.shape[1] < size:
            drawn = np.hstack(
                [drawn, self._lagrangian_search(rng.normal(size=(len(layers.owner), size)), deadline).solutions]
            )
        return distinct(self._points_of(drawn))[:size]

    def undominated(self, signs: Signs, deadline: Deadline = NEVER) -> Front | None:
        """List the Pareto front if it is small, as it often is with few criteria."""
        known = self._fronts.get(signs)
        if (
            known is not None
            or not self._may_list
            or len(self.quantities) > FRONT_COLUMNS
            or deadline.expired
            or not self._may_have_options(deadline)
            or self._uncompiled[signs[0] | signs[1]].any()
        ):
            return known
        try:
            front = self._listed_front(*signs, deadline)
        except TooWide:
            if not deadline.expired:  # with more time it may succeed
                self._may_list = False
            return None
        self._fronts.add(signs, front)
        return front

    def _listed_front(self, rises: Bools, falls: Bools, deadline: Deadline) -> Front:
        if not (rises | falls).any() and self._easy_solution is not None:  # no criteria, so any one option will do
            [only] = self._points_of(self._easy_solution[:, None])
            return Front(only.values[None], lambda _: only)
        effects, ups, downs = self._effects, rises.sum(), falls.sum()
        columns = np.column_stack([effects[:, rises], -effects[:, falls], self._slack, np.zeros(len(effects))])
        floors = np.array([-np.inf] * (ups + downs) + [0.0] * (self._slack.shape[1] + 1))
        frontier = Frontier(self.compiled.layers, columns, floors, FRONT_EFFORT, deadline)
        rows = np.flatnonzero((frontier.sums >= floors).all(axis=1))

        def point(at: int) -> Point:
            return self._points_of(frontier.solution(int(rows[at]))[:, None])[0]

        # No direction of these signs reads the other columns, so any one option's values stand for them.
        values = np.tile(point(0).values, (len(rows), 1)) if len(rows) else np.empty((0, len(rises)))
        constants = np.array([quantity.constant for quantity in self.quantities])
        values[:, rises] = constants[rises] + frontier.sums[rows, :ups]
        values[:, falls] = constants[falls] - frontier.sums[rows, ups : ups + downs]
        return Front(values, point)

    def _lagrangian_search(self, contributions: Floats, deadline: Deadline) -> queries.LagrangianResult:
        return queries.lagrangian_search(
            self.compiled.layers, contributions, self._slack, self._some_solution, deadline
        )

    def estimate(self, directions: Floats, deadline: Deadline = NEVER) -> Optima:
        return self._optima(directions, deadline, exact=False)

    def best(self, directions: Floats, deadline: Deadline = NEVER) -> Optima:
        return self.fallback.closed(self._optima(directions, deadline, exact=True), directions, deadline)

    def _optima(self, directions: Floats, deadline: Deadline, exact: bool) -> Optima:
        layers, points, gaps = self.compiled.layers, [], np.zeros(len(directions))
        for start in range(0, len(directions), layers.batch):
            contributions = self._effects @ directions[start : start + layers.batch].T
            found = self._lagrangian_search(contributions, deadline)
            if exact:
                found = queries.closed(layers, contributions, self._slack, found, deadline)
            points += self._points_of(found.solutions)
            gaps[start : start + layers.batch] = found.bounds - found.values
        if self._uncompiled.any():
            # The circuit lacks these columns, so the gap must allow for another option being at their best values.
            unseen = directions * self._uncompiled
            gaps += self.relaxed_extent.ceiling(unseen) - Optima.of(points, unseen).values
        return Optima.of(points, directions, gaps)
