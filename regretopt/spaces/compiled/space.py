"""A space whose rules are compiled. What the circuit cannot answer is left to the MIP."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.errors import OutOfTimeError
from regretopt.model.configurations import Model
from regretopt.model.evaluation import Evaluator
from regretopt.model.terms import Constraint, Feature, Formula, Linear, Variable, conjuncts, equals, variables_in
from regretopt.solvers.solver import Solver
from regretopt.spaces.base import Front, Optima, Point, Signs, distinct, signs_of
from regretopt.spaces.compiled import budgets
from regretopt.spaces.compiled.compiler import compile_network
from regretopt.spaces.compiled.frontier import Frontier, TooWide
from regretopt.spaces.compiled.meaning import Compiled
from regretopt.spaces.compiled.network import Network, NotCompilable, as_budget, domain_of
from regretopt.spaces.mip import MipSpace

FRONT_FEATURES = 12
"""With more, hardly anything is dominated, and finding that out is slow."""
FRONT_EFFORT = 1.5e6
"""How many partial sums may be formed in trying to list the undominated options."""
HINTS = 30
"""Random options handed to a space that could not be compiled, in the hope that one spares it a search."""


def compiled_space(
    model: Model, watched: Sequence[Linear], memory_bytes: float, deadline: Deadline = NEVER
) -> CompiledSpace:
    """Raises NotCompilable. `watched` are the terms that features will be made of."""
    started = time.perf_counter()
    network = Network(model, watched, deadline)
    circuit, used = compile_network(network, memory_bytes, deadline)
    # Someone is waiting when a requirement is compiled, so it may not cost much more than the model did.
    compiled = Compiled(
        circuit, network.index, tuple(watched), min(memory_bytes, 2 * used + 5e6), time.perf_counter() - started
    )
    return CompiledSpace(model, (), Solver(), compiled, tuple(network.budgets))


class CompiledSpace(MipSpace):
    def __init__(
        self, model: Model, features: Sequence[Feature], solver: Solver, compiled: Compiled, limits: tuple[Linear, ...]
    ) -> None:
        super().__init__(model, features, solver)
        self.compiled, self._budgets = compiled, limits
        self._fronts: list[tuple[Signs, Front]] = []
        self._may_list = True
        self._varied_states: Floats | None = None

    def _changed(
        self, constraints: Sequence[Constraint], compiled: Compiled, limits: tuple[Linear, ...]
    ) -> CompiledSpace:
        model = replace(self.model, constraints=(*self.model.constraints, *constraints))
        space = CompiledSpace(model, self.features, self.solver, compiled, limits)
        space._may_list = self._may_list
        return self._hinting(space)

    def measured(self, features: Sequence[Feature]) -> CompiledSpace:
        space = self._hinting(CompiledSpace(self.model, features, self.solver, self.compiled, self._budgets))
        space._known, space._spans = self._known, self._spans
        return space

    def restricted(self, constraints: Sequence[Constraint], deadline: Deadline = NEVER) -> MipSpace:
        """Fixing values and adding budgets are quick. Any other rule means compiling again."""
        compiled, limits, forbidden = self.compiled, self._budgets, set[int]()
        for part in (part for constraint in constraints for part in conjuncts(constraint.formula)):
            if len(scope := set(variables_in(part))) == 1:
                forbidden.update(self._literals_against(part, scope.pop()))
            elif (budget := as_budget(part, counts_too=True)) and compiled.knows(budget):
                limits += (budget,)
            else:
                return self._recompiled(super().restricted(constraints), deadline)
        if forbidden:
            compiled = replace(compiled, circuit=compiled.circuit.forbidding(forbidden))
        return self._changed(constraints, compiled, limits)

    def _literals_against(self, formula: Formula, variable: Variable) -> list[int]:
        states = np.array(domain_of(variable))
        broken = np.flatnonzero(~Evaluator(len(states), lambda _: states).holds(formula))
        return (self.compiled.first_literal[variable] + broken).tolist()

    def _recompiled(self, plain: MipSpace, deadline: Deadline) -> MipSpace:
        """Parts of compiling cannot be interrupted, so it is not begun unless it should finish."""
        if deadline.remaining > self.compiled.seconds:
            with suppress(NotCompilable):
                space = compiled_space(plain.model, self.compiled.watched, self.compiled.memory_bytes, deadline)
                added = plain.model.constraints[len(self.model.constraints) :]
                return self._changed(added, space.compiled, space._budgets)
        if self._easy_solution is not None:
            plain._hints = [*plain._hints, *map(self.state, self.sample(HINTS, np.random.default_rng(0), deadline))]
        return plain

    def _excluding(self, states: Iterable[Floats]) -> CompiledSpace:
        circuit, excluded = self.compiled.circuit, list(states)
        for state in excluded:
            circuit = circuit.without(self._literals_of(state[None])[0].tolist())
        return self._changed(self._no_goods(excluded), replace(self.compiled, circuit=circuit), self._budgets)

    @cached_property
    def _lowest_states(self) -> Floats:
        return np.array([domain_of(variable).start for variable in self.model.variables], float)

    def _literals_of(self, states: Floats) -> np.ndarray:
        """(n, variables), hidden ones included."""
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
    def _room(self) -> Floats:
        """(T, b), for the budgets that some solution of the circuit breaks."""
        room = -self.compiled.term_worths(self._budgets)
        return room[:, self.compiled.layers.totals(-room)[1][-1] > 0]

    @cached_property
    def _raw(self) -> Floats | None:
        """(T, d): each feature's linear part. None if one reads a condition that was not compiled."""
        linears = [feature.linear for feature in self.features]
        return self.compiled.term_worths(linears) if all(map(self.compiled.knows, linears)) else None

    @cached_property
    def _effects(self) -> Floats | None:
        """(T, d), if every feature is a plain sum over terms."""
        if self._raw is None or any(np.isfinite([f.floor, f.ceiling]).any() for f in self.features):
            return None
        effects = self._raw * [feature.slope for feature in self.features]
        effects[self.compiled.layers.first_term[-2] :] += [feature.offset for feature in self.features]
        return effects

    @cached_property
    def _roomiest(self) -> tuple[Floats, Bools]:
        """The most room that each budget alone can have, and solutions that leave much room in each or in all."""
        blend = self._room / np.maximum(np.abs(self._room).max(axis=0), 1)
        most, found = self.compiled.layers.best(np.column_stack([blend.sum(axis=1), self._room]))
        return most[1:], found

    @cached_property
    def _easy_solution(self) -> Bools | None:
        """One that takes no search. With at most one budget, there is one unless the space is empty."""
        if not self.compiled.circuit.nodes:
            return None
        found = self._roomiest[1]
        fitting = np.flatnonzero((found.T @ self._room >= 0).all(axis=1))
        return found[:, fitting[0]] if len(fitting) else None

    @cached_property
    def _some_solution(self) -> Bools:
        easy = self._easy_solution
        return self._match(self.state(self._any)[None])[1][:, 0] if easy is None else easy

    def _some_option(self, deadline: Deadline) -> Point | None:
        easy = self._easy_solution
        return super()._some_option(deadline) if easy is None else self._points_of(easy[:, None])[0]

    def _search_option(self, deadline: Deadline) -> Floats | None:
        if not self.compiled.circuit.nodes or (self._roomiest[0] < 0).any():
            return None
        with suppress(TooWide):
            floors = np.zeros(self._room.shape[1])
            frontier = Frontier(
                self.compiled.layers, self._room, floors, budgets.EXACT_EFFORT, deadline, budgets.BEAMS[1]
            )
            if len(fitting := np.flatnonzero((frontier.sums >= 0).all(axis=1))):
                return self.state(self._points_of(frontier.solution(fitting[0])[:, None])[0])
            if frontier.exact:
                return None
        return super()._search_option(deadline)

    def _match(self, states: Floats) -> tuple[Bools, Bools]:
        """Whether each configuration is a solution of the circuit, and if so which."""
        strays = np.ones((sum(self.compiled.circuit.sizes), len(states)))
        strays[self._literals_of(states).T, np.arange(len(states))] = 0
        fewest, solutions = self.compiled.layers.best(-(self.compiled.layers.literals @ strays))
        return fewest == 0, solutions

    def is_empty(self, deadline: Deadline = NEVER) -> bool:
        return self._easy_solution is None and super().is_empty(deadline)

    def _feasible(self, points: Sequence[Point]) -> list[Point]:
        kept: list[Point] = []
        for at in range(0, len(points) if self.compiled.circuit.nodes else 0, 200):
            matched, solutions = self._match(np.array([self.state(point) for point in points[at : at + 200]]))
            kept += itertools.compress(points[at : at + 200], matched & (solutions.T @ self._room >= 0).all(axis=1))
        return kept

    def _may_have_options(self, deadline: Deadline) -> bool:
        with suppress(OutOfTimeError):
            return not self.is_empty(deadline)
        return True

    def count(self, deadline: Deadline = NEVER) -> int | None:
        if not self._may_have_options(deadline):
            return 0
        if not self._room.shape[1]:
            return self.compiled.circuit.count
        if self._room.shape[1] > 1:
            return None
        return budgets.count_within(self.compiled.layers, self._room[:, 0], self.compiled.circuit.count, deadline)

    @cached_property
    def _live_literals(self) -> Bools:
        """Those that some solution within each budget, taken alone, uses."""
        _, nodes, shortfall = self.compiled.layers.shortfalls(self._room)
        return (shortfall <= nodes[-1]).all(axis=1) @ self.compiled.layers.literals > 0

    def possible(self, variable: Variable, deadline: Deadline = NEVER) -> list[int]:
        if not self._may_have_options(deadline):
            return []
        first = self.compiled.first_literal[variable]
        hopeful = np.flatnonzero(self._live_literals[first : first + len(variable.values)]).tolist()
        if self._room.shape[1] < 2 or deadline.expired or (self._easy_solution is None and self._known is None):
            return hopeful
        if self._varied_states is None:
            varied = self.sample(200, np.random.default_rng(0), deadline)
            self._varied_states = np.array([self.state(point) for point in varied])
        seen = self._varied_states[:, self.model.position[variable]]
        return [
            at
            for at in hopeful
            if at in seen
            or deadline.expired
            or cast(CompiledSpace, self.restricted([Constraint("", equals(variable, at))]))._may_have_options(deadline)
        ]

    def sample(self, size: int, rng: np.random.Generator, deadline: Deadline = NEVER) -> list[Point]:
        """Uniform, as long as the budgets admit a fair share of the circuit's solutions."""
        layers = self.compiled.layers
        drawn = layers.sample(min(size * (10 if self._room.size else 1) + 4, max(layers.batch, size)), rng)
        drawn = drawn[:, (drawn.T @ self._room >= 0).all(axis=1)]
        if drawn.shape[1] < size:
            drawn = np.hstack([drawn, self._priced(rng.normal(size=(len(layers.owner), size)), deadline).solutions])
        return distinct(self._points_of(drawn))[:size]

    def undominated(self, signs: Signs, deadline: Deadline = NEVER) -> Front | None:
        """Few criteria often leave few undominated options, however many configurations there are."""
        known = self._known_front(signs)
        if (
            known is not None
            or not self._may_list
            or len(self.features) > FRONT_FEATURES
            or deadline.expired
            or not self._may_have_options(deadline)
            or self._raw is None
        ):
            return known
        rising = np.array([feature.slope >= 0 for feature in self.features], bool)
        ups, downs = np.where(rising, *signs), np.where(rising, *signs[::-1])
        columns = np.column_stack([self._raw[:, ups], -self._raw[:, downs], self._room, np.zeros(len(self._raw))])
        floors = np.array([-np.inf] * (ups.sum() + downs.sum()) + [0.0] * (self._room.shape[1] + 1))
        try:
            frontier = Frontier(self.compiled.layers, columns, floors, FRONT_EFFORT, deadline)
        except TooWide:
            self._may_list = deadline.expired  # with more time it may succeed
            return None
        rows = np.flatnonzero((frontier.sums >= floors).all(axis=1))
        raw = np.zeros((len(rows), len(self.features)))
        raw[:, ups] = frontier.sums[rows, : ups.sum()]
        raw[:, downs] = -frontier.sums[rows, ups.sum() : ups.sum() + downs.sum()]
        features = np.column_stack([feature.of(column) for feature, column in zip(self.features, raw.T, strict=True)])
        front = Front(features, lambda at: self._points_of(frontier.solution(int(rows[at]))[:, None])[0])
        self._fronts.append((signs, front))
        return front

    def _known_front(self, signs: Signs) -> Front | None:
        return next((front for known, front in self._fronts if np.all(np.array(known) >= signs)), None)

    def _priced(self, worths: Floats, deadline: Deadline) -> budgets.Priced:
        return budgets.priced(self.compiled.layers, worths, self._room, self._some_solution, deadline)

    def estimate(self, weights: Floats, deadline: Deadline = NEVER) -> Optima:
        return self._optima(weights, deadline, exact=False)

    def propose(self, weights: Floats, deadline: Deadline = NEVER) -> list[Point]:
        return super().propose(weights, deadline) if self._effects is None else self.estimate(weights, deadline).points

    def best(self, weights: Floats, deadline: Deadline = NEVER) -> Optima:
        return self._solved(self._optima(weights, deadline, exact=True), weights, deadline)

    def _optima(self, weights: Floats, deadline: Deadline, exact: bool) -> Optima:
        if self._effects is None:
            front = self._known_front(signs_of(weights))
            return super().estimate(weights, deadline) if front is None else front.best(weights)
        layers, points, bounds = self.compiled.layers, [], []
        for start in range(0, len(weights), layers.batch):
            worths = self._effects @ weights[start : start + layers.batch].T
            found = self._priced(worths, deadline)
            for at in np.flatnonzero(exact & (found.bounds > found.values + budgets.CLOSED)):
                one = budgets.Priced(
                    found.solutions[:, [at]], found.values[[at]], found.bounds[[at]], found.prices[[at]]
                )
                one = budgets.closed(layers, worths[:, at], self._room, one, deadline)
                found.solutions[:, at], found.bounds[at] = one.solutions[:, 0], one.bounds[0]
            points += self._points_of(found.solutions)
            bounds += found.bounds.tolist()
        values = np.einsum("md,md->m", weights, np.array([point.features for point in points]))
        return Optima(points, values, np.maximum(bounds, values))
