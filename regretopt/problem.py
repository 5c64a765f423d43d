"""`Problem`: an instance with its feasible set, its scale and the polytope of possible weights."""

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
from regretopt.display import Displayed, Row, quoted_id
from regretopt.errors import InputError, listing, located
from regretopt.instance import Instance
from regretopt.model.catalog import Catalog
from regretopt.model.configurations import Model, tidy
from regretopt.model.names import label
from regretopt.model.rules import syntax
from regretopt.model.terms import Constraint, Value
from regretopt.solvers.lp import narrowed
from regretopt.solvers.solver import AnySolver, Journal, Solver, solver_for_run
from regretopt.spaces.alignment import Aligner
from regretopt.spaces.base import Capability, Front, Point, Signs, Space, distinct, stack
from regretopt.spaces.dominance import dominating, undominated
from regretopt.spaces.factory import (
    MEMORY_MB,
    can_trace,
    feasible_space,
    is_worth_tracing,
    order_distribution,
    row_choice,
    traced_space,
)
from regretopt.spaces.mip.space import MipSpace, efficient_improvement
from regretopt.spaces.mip.traced import TracedSpace, comparisons
from regretopt.spaces.mip.variable_bounds import NoWorstValueError, widened_for_rules, with_dominance_bounds
from regretopt.spaces.orders.base import OrderDistribution
from regretopt.spaces.ranges import SIGNS, PayoffInstance, ScaleSearch, measure
from regretopt.spaces.scored import ScoredSpace
from regretopt.utility.criteria import Criterion
from regretopt.utility.polytope import Polytope
from regretopt.utility.scale import Scale
from regretopt.utility.weights import read_relation, weight_bounds

DEFAULT_SOLVER = Solver()
MIN_UNDOMINATED_SHARE = 0.5
"""A stated weight gets a note if the undominated options span less than this share of its range."""


@dataclass(frozen=True, eq=False, repr=False)
class Problem(Displayed):
    """A loaded problem, as `load` returns it. `to_frame` gives a row for each criterion.

    It is immutable, so any number of solves and interviews can share one.
    """

    instance: Instance
    scale: Scale
    space: ScoredSpace
    weights: Polytope
    load_seconds: float = 0.0
    inspections: tuple[Callable[[Instance], Sequence[str]], ...] = ()
    """Checks on the data that add to `notes`. They run only when the notes are read."""
    solver: Solver = DEFAULT_SOLVER
    """The solver for calls that name no other."""
    known_states: tuple[Floats, ...] = ()
    """The solutions that were found while computing the scale."""
    unfinished: tuple[str, ...] = ()
    """The criteria whose scale comes from solves that did not finish."""
    slowest_solve: float = 0.0
    """The seconds taken by the longest of the solves that computed the scale."""
    orders: OrderDistribution | None = None
    """What was learned from past orders, if there are any."""

    @classmethod
    def of(
        cls,
        instance: Instance,
        form: str = "auto",
        memory_mb: float = MEMORY_MB,
        solver: Solver = DEFAULT_SOLVER,
        search: ScaleSearch | None = None,
    ) -> Problem:
        """Build a problem: bound its variables, choose the form of its feasible set, and compute its scale."""
        search = search or ScaleSearch()
        instance, space = _bounded_space(instance, form, memory_mb, solver, search)
        space = space.measured(tuple(instance.numbers.values()))
        instance, scale = measure(instance, space, search)
        if isinstance(space, TracedSpace):
            search.report("tracing the front")
            space.trace(search.deadline)
        if instance.orders is not None:
            search.report("learning from the orders")
            syntax.parse("true")  # builds the parser of rules, which would otherwise delay the first pick
        orders = order_distribution(instance, space, memory_mb, search.deadline)
        search.report("preparing the search")
        return replace(
            cls._measured(instance, scale, space, search.deadline),
            solver=solver,
            known_states=tuple(search.states),
            unfinished=tuple(search.unfinished),
            slowest_solve=search.slowest_solve,
            orders=orders,
        )

    @cached_property
    def untraced(self) -> Problem | None:
        """The problem on the same scale with a finite range for every criterion, as a program with binaries needs.

        Only an LP whose front was traced differs from it. None if that LP has no such ranges.
        """
        if not isinstance(self.space.raw, TracedSpace):
            return self
        try:
            instance = with_dominance_bounds(self.instance, self.solver) or self.instance
        except NoWorstValueError:
            return None
        space = feasible_space(instance, "mip", solver=self.solver)
        return replace(self, instance=instance, space=ScoredSpace(space, self.scale.basis(instance.quantities)))

    def with_bounds_for(self, rules: Sequence[Constraint]) -> Problem:
        """Return the problem on the same scale, with its artificial variable bounds widened as these rules need."""
        if isinstance(self.space.raw, TracedSpace) and comparisons(rules) is None and self.untraced:
            return self.untraced.with_bounds_for(rules)
        if (instance := widened_for_rules(self.instance, rules)) is self.instance:
            return self
        space = feasible_space(instance, "mip", solver=self.solver)
        return replace(self, instance=instance, space=ScoredSpace(space, self.scale.basis(instance.quantities)))

    @classmethod
    def _measured(cls, instance: Instance, scale: Scale, space: Space, deadline: Deadline = NEVER) -> Problem:
        """Build a problem on a given scale."""
        problem = cls(instance, scale, ScoredSpace(space, scale.basis(instance.quantities)), _weights(instance, scale))
        problem._check_directions()
        if scale.criteria:
            # Cached, and better found now than at the first question.
            problem.space.undominated(problem.signs, deadline)
        return problem

    def weights_on(self, scale: Scale) -> Polytope:
        """Return the possible weights on another scale. Raises InfeasibleError if `weights.known` leaves none."""
        return _weights(self.instance, scale)

    def _check_directions(self) -> None:
        """Raise an error if the space cannot optimise a criterion in a direction that the weights allow."""
        needed, askable = self.space.basis.raw_signs(self.signs), self.space.raw.askable
        refused = ((needed[0] & ~askable[0]) | (needed[1] & ~askable[1]))[self.space.basis.columns]
        if refused.any():
            name = self.scale.criteria[self.scale.owners[refused.argmax()]].name
            raise InputError(f"criteria.{name}: the optimiser cannot move it in every direction that may be preferred")

    def on_scale(self, scale: Scale) -> Problem:
        """Return the same options on another scale, such as the one that an interview or a prior was saved with."""
        return self if scale == self.scale else self._rescaled(scale)

    @cached_property
    def _rescaled(self) -> Callable[[Scale], Problem]:
        """A cache for `on_scale`, since many interviews ask for the same scale."""

        def rescaled(scale: Scale) -> Problem:
            # A wish adds a column, and listing a model's front anew is left to the interview, which has a time budget.
            has_new_columns = scale.basis(self.instance.quantities).quantities != self.space.basis.quantities
            deadline = Deadline(0) if has_new_columns and not self.space.can(Capability.LISTED) else NEVER
            measured = self._measured(self.instance, scale, self.space.raw, deadline)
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
        """The name that the instance states, or else that of its file."""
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
        """Remarks on the data for the instance's author, such as rows that were left out."""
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
        numeric = {c.name: (tidy(a.low), tidy(a.high)) for c, a in axes if not c.is_categorical}
        return numeric if self.scale.relative else {}

    def _stretched_ranges(self) -> Iterator[str]:
        """Yield a note for each range that dominated options stretch, since stated weights refer to the ranges."""
        scale, basis, ranges = self.scale, self.space.basis, self.ranges
        if not (ranges and (self.instance.known or any(c.weight for c in scale.criteria)) and self.is_listed):
            return
        front = cast(Front, self.space.raw.undominated(basis.raw_signs(self.signs), Deadline(0)))
        for criterion, start in zip(scale.criteria, scale.starts, strict=True):
            if criterion.name in ranges and not criterion.range:
                (low, high), values = ranges[criterion.name], front.features[:, basis.columns[start]]
                if np.ptp(values) < MIN_UNDOMINATED_SHARE * (high - low):
                    yield (
                        f"the stated weights refer to {criterion.name} from {low} to {high}, but dominated options"
                        f" stretch that range: the others lie between {tidy(values.min())} and {tidy(values.max())}."
                        " Give it a range to pin what its weight means"
                    )

    @property
    def signs(self) -> Signs:
        """For each feature, whether its weight can be positive, and whether it can be negative."""
        return self.weights.upper > 0, self.weights.lower < 0

    def unit_of(self, criterion: Criterion) -> str | None:
        """Return a criterion's unit: that of its column's cells, the stated one, or the model's."""
        options = self.instance.options
        if criterion.value or criterion.is_categorical:
            return criterion.unit
        if not isinstance(options, Catalog):
            return criterion.unit or options.shown_units.get(criterion.name)
        return options.column(criterion.name).quantities.unit or criterion.unit

    def require_criteria(self) -> None:
        if not self.scale.criteria:
            raise InputError(f"{self.name} has no [criteria], so no option is better than another")

    def point(self, option_id: str) -> Point:
        """Return the feasible option with this id, with its features."""
        point = self.space.find(option_id)
        if point is None:
            message = f"no option that satisfies the rules has the id {quoted_id(option_id)}"
            raise InputError(message).because("optionRemoved")
        return point

    @cached_property
    def column_units(self) -> dict[str, str]:
        """The unit of each catalog column that has one."""
        options = self.instance.options
        names = options.columns if isinstance(options, Catalog) else ()
        return {name: unit for name in names if (unit := options.unit_of(name))}

    @cached_property
    def criterion_units(self) -> dict[str, str]:
        """The unit of each criterion's raw values: its column's unit, or `=` and a digest of its expression."""

        def unit(criterion: Criterion) -> str:
            if criterion.value:
                return "=" + hashlib.sha256(repr([criterion.value, *units[criterion]]).encode()).hexdigest()[:12]
            return "" if criterion.is_categorical else units[criterion][0]

        units = {c: list(map(self.instance.options.unit_of, c.sources)) for c in self.scale.criteria}
        return {criterion.name: unit(criterion) for criterion in self.scale.criteria}

    def raw_values(self, option_id: str) -> dict[str, float | str]:
        """Return an option's number or level on each criterion."""
        if not self.space.can(Capability.STATES):
            return self._reported_values(self.point(option_id))
        options = self.instance.options
        if isinstance(options, Catalog):
            evaluator = options.evaluator(np.array([options.row_of(option_id)]))
        else:
            evaluator = options.evaluator(np.array([options.state_of(option_id)]))
        values: dict[str, float | str] = {}
        for criterion in self.scale.criteria:
            if criterion.is_categorical:
                variable = options.choice(criterion.name)
                values[criterion.name] = label(variable.values[evaluator.indices(variable)[0]])
            else:
                values[criterion.name] = float(evaluator.value(self.instance.quantities.number(criterion))[0])
        return values

    def _reported_values(self, point: Point) -> dict[str, float | str]:
        """Return the raw values of an option from a user's optimiser, which has no variables to evaluate."""
        option, criteria = self.space.option(point), self.scale.criteria
        graded = {c.name: self.instance.quantities.number(c) for c in criteria if not c.is_categorical}
        measured = cast(Point, self.space.raw.measured(list(graded.values())).find(option.id))
        numbers = dict(zip(graded, measured.values.tolist(), strict=True))
        return {c.name: numbers[c.name] if c.name in numbers else label(option.attributes[c.name]) for c in criteria}

    @cached_property
    def _aligner(self) -> Aligner:
        return Aligner(cast(Model, self.instance.options), self.space.basis.relevant_quantities, self.orders)

    def _aligner_for(self, space: ScoredSpace) -> Aligner:
        if (relevant := space.basis.relevant_quantities) == self.space.basis.relevant_quantities:
            return self._aligner
        return Aligner(cast(Model, self.instance.options), relevant, self.orders)

    def aligned(self, space: ScoredSpace, points: Sequence[Point], deadline: Deadline) -> list[Point]:
        """Return options with the same features that differ in few other variables, and by any orders are likely."""
        if not isinstance(self.instance.options, Model) or not space.can(Capability.STATES | Capability.RESTRICTION):
            return list(points)
        return space.scored(self._aligner_for(space).aligned(space.raw, points, deadline))

    def equivalents(self, space: ScoredSpace, point: Point, deadline: Deadline) -> Space:
        """Return the options of a model that differ from this one only in choices that affect no criterion."""
        return self._aligner_for(space).equivalents(space.raw, space.raw.state(point), deadline)

    def known_plans(self, space: ScoredSpace, signs: Signs) -> list[Point]:
        """Return the undominated solutions among those found for the scale that are feasible in this space."""
        if not self.known_states or not isinstance(space.raw, MipSpace):
            return []
        plans = space.scored(space.admitted(distinct(space.raw.points(np.array(self.known_states)))))
        return [plans[at] for at in undominated(stack(plans), *signs)] if plans else []

    def efficient(self, space: ScoredSpace, points: Sequence[Point], signs: Signs, deadline: Deadline) -> list[Point]:
        """Replace each option by one without needless slack that is at least as good for all weights of these signs."""
        if not isinstance(space.raw, MipSpace):
            return list(points)
        rises, falls = space.basis.raw_signs(signs)
        directions = {
            self.instance.numbers[c.name]: SIGNS[c.prefer] for c in self.instance.criteria if c.prefer in SIGNS
        }
        # A criterion that has no weight is still reported, and should be at its true value.
        unweighted = np.array([directions.get(quantity, 0.0) for quantity in space.basis.quantities]) * ~(rises | falls)
        relevant = rises | (unweighted > 0), falls | (unweighted < 0)
        if known := self.known_plans(space, signs):
            rows = [dominating(point.features, stack(known), signs) for point in points]
            points = [point if row is None else known[row] for point, row in zip(points, rows, strict=True)]
        return space.scored([efficient_improvement(space.raw, point, relevant, deadline) for point in points])

    def values_in(self, space: ScoredSpace, name: str, deadline: Deadline = NEVER) -> list[Value]:
        """Return the values of an attribute or column that occur in some option of this space."""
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

    def mip_space(self, solver: Solver, signs: Signs | None = None, needs_big_m: bool = False) -> ScoredSpace:
        """Return the same options as a MIP. A catalog becomes one choice among its undominated rows.

        `needs_big_m` says that the program will choose among copies of the space, which takes a worst utility.
        """
        options = self.instance.options
        if not self.space.can(Capability.STATES):
            raise InputError("these options come from an optimiser, and cannot be written as a MIP")
        if isinstance(options, Catalog):
            return row_choice(options, self.space, signs or self.signs, solver)
        if isinstance(self.space.raw, TracedSpace):
            if self.untraced is not None:
                return self.untraced.mip_space(solver, signs)
            if needs_big_m or self.space.formulation is None:
                raise InputError(
                    "a criterion has no worst value, which a MIP needs for k > 1, for curves and for expected utility:"
                    " give its variables bounds"
                )
            return self.space.using(solver)
        model = replace(options, constraints=(*options.constraints, *self.instance.rules))
        return ScoredSpace(MipSpace.twin_of(self.space.raw, model, solver), self.space.basis)

    @cached_property
    def money_slopes(self) -> Floats:
        """A matrix with a row for each segment of the money criterion's scale, and a column for each weight.

        Times the weights, it gives the internal utility of one unit of money on each segment.
        """
        scale = self.scale
        is_money = np.array([criterion.money for criterion in scale.criteria], bool)
        # A curve may level off, and then no amount of money is sure to make up for anything.
        bends = is_money[scale.owners[scale.is_shape]].any() or any(
            a.enough is not None for a in compress(scale.axes, is_money)
        )
        return np.diag([np.abs(curve.slopes).max() for curve in scale.curves])[is_money[scale.owners] & (not bends)]


def _bounded_space(
    instance: Instance, form: str, memory_mb: float, solver: Solver, search: ScaleSearch
) -> tuple[Instance, Space]:
    """Build the feasible set. An LP is traced if it is large, or if no bounds give every criterion a worst value."""
    may_trace = form in ("auto", "mip") and can_trace(instance)
    is_traced = may_trace and form == "auto" and is_worth_tracing(instance)
    if not is_traced:
        search.report("checking that every criterion is bounded")
        try:
            if (bounded := with_dominance_bounds(instance, solver, search.deadline)) is not None:
                instance = PayoffInstance.of(bounded)
        except NoWorstValueError:
            if not may_trace:
                raise
            instance, is_traced = PayoffInstance.of(instance), True
    search.report("finding a feasible option")
    if is_traced:
        return instance, traced_space(instance, solver, search.deadline)
    return instance, feasible_space(instance, form, memory_mb, solver, search.deadline)


def _weights(instance: Instance, scale: Scale) -> Polytope:
    """Return the polytope of weights that satisfy the instance's bounds and known constraints."""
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
