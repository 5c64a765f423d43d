"""A loaded problem: its feasible options on a fixed scale, and the weights that are possible."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress
from typing import cast

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.display import Displayed, Row
from regretopt.errors import InputError, listing, located
from regretopt.instance import Instance
from regretopt.model.catalog import Catalog
from regretopt.model.configurations import Model, tidy
from regretopt.model.names import label
from regretopt.model.terms import Constraint, Value
from regretopt.solvers.lp import narrowed
from regretopt.solvers.solver import AnySolver, Journal, Solver, solver_for_run
from regretopt.spaces.alignment import Aligner
from regretopt.spaces.base import Capability, Front, Point, Signs, Space, distinct, stack
from regretopt.spaces.dominance import dominating, undominated
from regretopt.spaces.factory import MEMORY_MB, feasible_space, row_choice
from regretopt.spaces.mip.space import MipSpace, polished
from regretopt.spaces.mip.variable_bounds import capped, recapped
from regretopt.spaces.ranges import SIGNS, PayoffInstance, ScaleSearch, measure
from regretopt.spaces.scored import ScoredSpace
from regretopt.utility.criteria import Criterion
from regretopt.utility.polytope import Polytope
from regretopt.utility.scale import Scale
from regretopt.utility.weights import read_relation, weight_bounds

DEFAULT_SOLVER = Solver()
LEAST_UNDOMINATED_SHARE = 0.5
"""Where undominated options span less of a range than this, its stated weight deserves a note."""


@dataclass(frozen=True, eq=False, repr=False)
class Problem(Displayed):
    """Immutable, so any number of solves and interviews can share one. Its frame has a row for each criterion."""

    instance: Instance
    scale: Scale
    space: ScoredSpace
    weights: Polytope
    load_seconds: float = 0.0
    inspections: tuple[Callable[[Instance], Sequence[str]], ...] = ()
    """Further sources of `notes`, run only when those are read."""
    solver: Solver = DEFAULT_SOLVER
    """For the MIPs of whatever names no other."""
    known_states: tuple[Floats, ...] = ()
    """The plans that a solver found for the scale."""
    unfinished: tuple[str, ...] = ()
    """The criteria whose scale comes from solves that did not finish."""
    slowest_solve: float = 0.0
    """The seconds of the longest solve for the scale."""

    @classmethod
    def of(
        cls,
        instance: Instance,
        form: str = "auto",
        memory_mb: float = MEMORY_MB,
        solver: Solver = DEFAULT_SOLVER,
        search: ScaleSearch | None = None,
    ) -> Problem:
        search = search or ScaleSearch()
        search.report("checking that every criterion is bounded")
        if (bounded := capped(instance, solver, search.deadline)) is not None:
            instance = PayoffInstance.of(bounded)
        search.report("finding a feasible option")
        space = feasible_space(instance, form, memory_mb, solver, search.deadline)
        space = space.measured(tuple(instance.numbers.values()))
        instance, scale = measure(instance, space, search)
        search.report("preparing the search")
        return replace(
            cls._measured(instance, scale, space, search.deadline),
            solver=solver,
            known_states=tuple(search.states),
            unfinished=tuple(search.unfinished),
            slowest_solve=search.slowest_solve,
        )

    def making_room(self, rules: Sequence[Constraint]) -> Problem:
        """On the same scale, with its caps raised as far as requiring or wishing for these rules needs."""
        if (instance := recapped(self.instance, rules)) is self.instance:
            return self
        space = feasible_space(instance, "mip", solver=self.solver)
        return replace(self, instance=instance, space=ScoredSpace(space, self.scale.basis(instance.quantities)))

    @classmethod
    def _measured(cls, instance: Instance, scale: Scale, space: Space, deadline: Deadline = NEVER) -> Problem:
        problem = cls(instance, scale, ScoredSpace(space, scale.basis(instance.quantities)), _weights(instance, scale))
        problem._check_directions()
        if scale.criteria:
            # Cached, and better found now than at the first question.
            problem.space.undominated(problem.signs, deadline)
        return problem

    def weights_on(self, scale: Scale) -> Polytope:
        """Raises InfeasibleError if the known lines leave none on that scale."""
        return _weights(self.instance, scale)

    def _check_directions(self) -> None:
        needed, askable = self.space.basis.raw_signs(self.signs), self.space.raw.askable
        refused = ((needed[0] & ~askable[0]) | (needed[1] & ~askable[1]))[self.space.basis.columns]
        if refused.any():
            name = self.scale.criteria[self.scale.owners[refused.argmax()]].name
            raise InputError(f"criteria.{name}: the optimiser cannot move it in every direction that may be preferred")

    def on_scale(self, scale: Scale) -> Problem:
        """The same options on the scale that an interview or a prior was saved with."""
        return self if scale == self.scale else self._rescaled(scale)

    @cached_property
    def _rescaled(self) -> Callable[[Scale], Problem]:
        """Many interviews ask for the same curves, or after a catalog changes for the same old scale."""

        def rescaled(scale: Scale) -> Problem:
            measured = self._measured(self.instance, scale, self.space.raw)
            return replace(self, scale=scale, space=measured.space, weights=measured.weights)

        return lru_cache(16)(rescaled)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_rescaled"}

    def _facts(self) -> Row:
        return {"name": self.name, "criteria": [criterion.name for criterion in self.scale.criteria]}

    def _rows(self) -> list[Row]:
        return [{"criterion": c.name, "prefer": c.prefer, "unit": self.unit_of(c)} for c in self.scale.criteria]

    @property
    def name(self) -> str:
        """As stated, or else its file's."""
        return self.instance.name

    @property
    def parameters(self) -> list[str]:
        """The names of the unknown weights."""
        return list(compress(self.scale.names, ~self.scale.is_shape))

    @property
    def is_listed(self) -> bool:
        """Whether its undominated options could be listed."""
        return self.space.undominated(self.signs, Deadline(0)) is not None

    @cached_property
    def notes(self) -> list[str]:
        """What the author of the instance should know."""
        axes = zip(self.scale.criteria, self.scale.axes, strict=True)
        constant = [
            f"{c.name} is the same for every option, so it counts as 0 in known lines"
            if self.scale.relative
            else f"{c.name} never varies"
            for c, a in axes
            if a.is_constant
        ]
        found = [note for inspect in self.inspections for note in inspect(self.instance)]
        if self.unfinished:
            found.append(
                f"the solves for {listing(self.unfinished)} did not finish, so the scale is approximate and another"
                " load may give another. Bounds hold on the scale as it is. A longer time limit may give a closer one"
            )
        return [*self.instance.options.notes, *found, *self._stretched_ranges(), *constant]

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """On a relative scale, each numeric criterion's least and greatest value. Its weight is for that span."""
        axes = zip(self.scale.criteria, self.scale.axes, strict=True)
        numeric = {c.name: (tidy(a.low), tidy(a.high)) for c, a in axes if not (c.order or c.prefer == "any")}
        return numeric if self.scale.relative else {}

    def _stretched_ranges(self) -> Iterator[str]:
        """Stated weights refer to the ranges, so options that nobody would choose can change what they mean."""
        scale, basis, ranges = self.scale, self.space.basis, self.ranges
        if not (ranges and (self.instance.known or any(c.weight for c in scale.criteria)) and self.is_listed):
            return
        front = cast(Front, self.space.raw.undominated(basis.raw_signs(self.signs), Deadline(0)))
        for criterion, start in zip(scale.criteria, scale.starts, strict=True):
            if criterion.name in ranges and not criterion.range:
                (low, high), values = ranges[criterion.name], front.features[:, basis.columns[start]]
                if np.ptp(values) < LEAST_UNDOMINATED_SHARE * (high - low):
                    yield (
                        f"the stated weights refer to {criterion.name} from {low} to {high}, but dominated options"
                        f" stretch that range: the others lie between {tidy(values.min())} and {tidy(values.max())}."
                        " Give it a range to pin what its weight means"
                    )

    @property
    def signs(self) -> Signs:
        return self.weights.upper > 0, self.weights.lower < 0

    def unit_of(self, criterion: Criterion) -> str | None:
        """As stated, or else as its column's cells or the model have it."""
        options = self.instance.options
        if criterion.value or criterion.order or criterion.prefer == "any":
            return criterion.unit
        if not isinstance(options, Catalog):
            return criterion.unit or options.shown_units.get(criterion.name)
        return options.column(criterion.name).quantities.unit or criterion.unit

    def require_criteria(self) -> None:
        if not self.scale.criteria:
            raise InputError(f"{self.name} has no [criteria], so no option is better than another")

    def point(self, option_id: str) -> Point:
        point = self.space.find(option_id)
        if point is None:
            raise InputError(f"no option that satisfies the rules has the id {option_id!r}")
        return point

    @cached_property
    def column_units(self) -> dict[str, str]:
        """Of a catalog's columns that have one."""
        options = self.instance.options
        names = options.columns if isinstance(options, Catalog) else ()
        return {name: unit for name in names if (unit := options.unit_of(name))}

    @cached_property
    def criterion_units(self) -> dict[str, str]:
        """What each criterion's raw values are in: its column's unit, or `=` and a digest of its expression."""

        def unit(criterion: Criterion) -> str:
            if criterion.value:
                return "=" + hashlib.sha256(repr([criterion.value, *units[criterion]]).encode()).hexdigest()[:12]
            return "" if criterion.order or criterion.prefer == "any" else units[criterion][0]

        units = {c: list(map(self.instance.options.unit_of, c.sources)) for c in self.scale.criteria}
        return {criterion.name: unit(criterion) for criterion in self.scale.criteria}

    def raw_values(self, option_id: str) -> dict[str, float | str]:
        """Each criterion's number or level."""
        if not self.space.can(Capability.STATES):
            return self._reported_values(self.point(option_id))
        options = self.instance.options
        if isinstance(options, Catalog):
            evaluator = options.evaluator(np.array([options.row_of(option_id)]))
        else:
            evaluator = options.evaluator(np.array([options.state_of(option_id)]))
        values: dict[str, float | str] = {}
        for criterion in self.scale.criteria:
            if criterion.order or criterion.prefer == "any":
                variable = options.choice(criterion.name)
                values[criterion.name] = label(variable.values[evaluator.indices(variable)[0]])
            else:
                values[criterion.name] = float(evaluator.value(self.instance.quantities.number(criterion))[0])
        return values

    def _reported_values(self, point: Point) -> dict[str, float | str]:
        """Where only the space knows what an option is made of."""
        option, criteria = self.space.option(point), self.scale.criteria
        graded = {c.name: self.instance.quantities.number(c) for c in criteria if not (c.order or c.prefer == "any")}
        measured = cast(Point, self.space.raw.measured(list(graded.values())).find(option.id))
        numbers = dict(zip(graded, measured.values.tolist(), strict=True))
        return {c.name: numbers[c.name] if c.name in numbers else label(option.attributes[c.name]) for c in criteria}

    @cached_property
    def _aligner(self) -> Aligner:
        return Aligner(cast(Model, self.instance.options), self.space.basis.felt_quantities)

    def readable(self, space: ScoredSpace, points: Sequence[Point], deadline: Deadline) -> list[Point]:
        """Options with the same features that differ in as little else as could be found."""
        options, felt = self.instance.options, space.basis.felt_quantities
        if not isinstance(options, Model) or not space.can(Capability.STATES | Capability.RESTRICTION):
            return list(points)
        aligner = self._aligner if felt == self.space.basis.felt_quantities else Aligner(options, felt)
        return space.scored(aligner.aligned(space.raw, points, deadline))

    def known_plans(self, space: ScoredSpace, signs: Signs) -> list[Point]:
        """The undominated plans among those found for the scale, as far as they are feasible in this space."""
        if not self.known_states or not isinstance(space.raw, MipSpace):
            return []
        plans = space.scored(space.admitted(distinct(space.raw.points(np.array(self.known_states)))))
        return [plans[at] for at in undominated(stack(plans), *signs)] if plans else []

    def efficient(self, space: ScoredSpace, points: Sequence[Point], signs: Signs, deadline: Deadline) -> list[Point]:
        """In place of each option, one that is as good for all weights of these signs, and has no needless slack."""
        if not isinstance(space.raw, MipSpace):
            return list(points)
        rises, falls = space.basis.raw_signs(signs)
        ways = {self.instance.numbers[c.name]: SIGNS[c.prefer] for c in self.instance.criteria if c.prefer in SIGNS}
        # A criterion that has no weight is still reported, and should be at its true value.
        idle = np.array([ways.get(quantity, 0.0) for quantity in space.basis.quantities]) * ~(rises | falls)
        felt = rises | (idle > 0), falls | (idle < 0)
        if known := self.known_plans(space, signs):
            rows = [dominating(point.features, stack(known), signs) for point in points]
            points = [point if row is None else known[row] for point, row in zip(points, rows, strict=True)]
        return space.scored([polished(space.raw, point, felt, deadline) for point in points])

    def values_in(self, space: ScoredSpace, name: str, deadline: Deadline = NEVER) -> list[Value]:
        """The values of an attribute or column that some option of a narrowed space has."""
        options = self.instance.options
        variable = options.choice(name)
        if not isinstance(options, Catalog):
            return [variable.values[at] for at in space.possible(variable, deadline)]
        column = options.column(name)
        rows = space.rows[~column.unknown[space.rows]]  # no rule can ask for a missing value
        if not options.shows_numbers(name):
            return [variable.values[at] for at in np.unique(column.levels.indices[rows]).tolist()]
        # Not rounded, so that a rule can ask for exactly one of them.
        return [tidy(value) if tidy(value) == value else value for value in np.unique(column.numbers()[rows]).tolist()]

    def mip_space(self, solver: Solver, signs: Signs | None = None) -> ScoredSpace:
        """The same options as a MIP. A catalog becomes one choice among its undominated rows."""
        options = self.instance.options
        if not self.space.can(Capability.STATES):
            raise InputError("these options come from an optimiser, and cannot be written as a MIP")
        if isinstance(options, Catalog):
            return row_choice(options, self.space, signs or self.signs, solver)
        model = replace(options, constraints=(*options.constraints, *self.instance.rules))
        return ScoredSpace(MipSpace.twin_of(self.space.raw, model, solver), self.space.basis)

    @cached_property
    def money_slopes(self) -> Floats:
        """(segments, d): times the weights, the inner utility of one unit of money on each stretch of its scale."""
        scale = self.scale
        is_money = np.array([criterion.money for criterion in scale.criteria], bool)
        # A curve may level off, and then no amount of money is sure to make up for anything.
        bends = is_money[scale.owners[scale.is_shape]].any() or any(
            a.enough is not None for a in compress(scale.axes, is_money)
        )
        return np.diag([np.abs(curve.slopes).max() for curve in scale.curves])[is_money[scale.owners] & (not bends)]


def _weights(instance: Instance, scale: Scale) -> Polytope:
    polytope, stated = weight_bounds(scale)
    with located("weights.known"):
        stated += [read_relation(text, scale) for text in instance.known]
    return narrowed(polytope, stated)


def with_solver(problem: Problem, solver: AnySolver | None) -> Problem:
    """Return the problem with its MIPs handed to this solver. With None, it keeps the solver that it has."""
    if solver is None:
        return problem
    chosen = solver_for_run(solver, None, Journal())
    return replace(problem, space=problem.space.using(chosen), solver=chosen)
