"""Sets each criterion's scale from its range over the options, or from a payoff table."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.errors import InputError, OutOfTimeError, SolverError, located
from regretopt.instance import Instance
from regretopt.model.configurations import Model
from regretopt.model.names import label
from regretopt.model.terms import ITSELF, MOST_REACH, Constraint, Linear, compare
from regretopt.solvers.verification import UnboundedError
from regretopt.spaces.base import Capability, Optima, Point, Space, stack
from regretopt.spaces.mip.space import MipSpace
from regretopt.spaces.mip.traced import TracedSpace, comparisons
from regretopt.spaces.unlisted import UnlistedSpace, unconstrained_extent
from regretopt.tolerances import CONSTANT_SUM, FEASIBILITY
from regretopt.utility.criteria import Axis, Criterion, shares_of, with_bends, with_ideals
from regretopt.utility.scale import Scale

NO_CONFLICT = 1e-6
"""A payoff-table column narrower than this share of the criterion's range differs only by a solver's tolerance."""
TIE_BREAK = 1e-4
"""Criteria whose names sort later count about this much less in a sum, so no tie is left to the order of the input."""
MIP_SECONDS = 8.0
"""The limit for each integer program of a load that has no time limit. A proof can take far longer than the search."""
SOLVER_MARGIN = 1e-3
"""The widest gap that a finished solve leaves, as a share of its objective's value and largest coefficient."""
TIE_SECONDS = 4.0
"""The same as MIP_SECONDS, for a program that only breaks a tie in the payoff table."""
LEAST_FOUND_SHARE = 1e-3
"""If unfinished solves span less of a criterion's proven range than this, its scale is the proven range."""
SIGNS = {"high": 1.0, "low": -1.0}
SLIGHT_EFFECT = 1e-4
"""An integer variable whose steps are too fine for a solver may move a criterion by this share of its scale."""


@dataclass(frozen=True)
class PayoffInstance(Instance):
    """An instance whose criteria are scaled from the ideal to the nadir of a payoff table."""

    table: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each criterion that is optimised first, the values of all. Empty until `measure` fills it in."""

    @classmethod
    def of(cls, instance: Instance) -> "PayoffInstance":
        return cls(**{each.name: getattr(instance, each.name) for each in fields(instance)})


class ScaleSearch:
    """Runs the solves of one load within its time limit, and keeps what they found.

    Any scale gives true bounds, since values beyond its ends are not cut off, provided that a criterion which varies is
    not taken as constant. So an unfinished solve may set an end of the scale, but never shows that it has no width.
    """

    def __init__(self, time_limit: float | None = None, progress: Callable[[str], None] | None = None) -> None:
        self.deadline, self._time_limit, self._progress = Deadline(time_limit), time_limit, progress
        self.states: list[Floats] = []
        """The states of the options that a solver found."""
        self.unfinished: list[str] = []
        """The criteria for which a solve did not finish."""
        self.slowest_solve = 0.0
        """In seconds."""
        self._solves_left = 0

    def report(self, activity: str) -> None:
        if self._progress:
            self._progress(activity)

    def extremes(self, space: Space, names: Sequence[str], with_table: bool) -> tuple[list[Point], Floats]:
        """Return the options with the most and the least of each column, and rows of values that span each range."""
        if isinstance(space, TracedSpace):
            return self._corners(space, names)
        if not isinstance(space, MipSpace):
            ends = space.extremes()[1].points
            return ends, stack(ends)
        r = len(names)
        self._solves_left = (3 if with_table else 2) * r
        directions, points, bounds = np.vstack([np.eye(r), -np.eye(r)]), list[Point](), list[float]()
        for at, direction in enumerate(directions):
            self.report(f"finding the {'most' if at < r else 'least'} {names[at % r]}")
            found = self._extreme(space, direction, names[at % r])
            points.append(found.points[0])
            bounds.append(found.bounds[0])
        values = np.einsum("md,md->m", directions, stack(points))
        space.facts.spans.learn(space.quantities, directions, Optima(points, values, np.array(bounds)))
        self.states += map(space.state, points)
        spanned, proven = stack(points), np.reshape(bounds, (2, r)) * [[1], [-1]]
        is_narrow = np.ptp(spanned, axis=0) < LEAST_FOUND_SHARE * np.ptp(proven, axis=0)
        return points, np.vstack([spanned, np.where(is_narrow & np.isin(names, self.unfinished), proven, spanned[0])])

    def _corners(self, space: TracedSpace, names: Sequence[str]) -> tuple[list[Point], Floats]:
        """Start an LP's front from its payoff table. Returns the table's plans, and rows that span each scale."""
        plans, ideal, axes = list[Point](), np.empty(len(names)), np.diag(space.signs)
        for at, name in enumerate(names):
            self.report(f"finding the payoff table's row for {name}")
            started = time.perf_counter()
            try:
                plan, ideal[at] = space.corner(at, self.deadline)
            except UnboundedError:
                raise InputError(f"{name} has no best value: give its variables bounds") from None
            self._record(name, started, False)
            plans.append(self._tie_broken(space, plan, at, names) if len(names) > 2 else plan)
        table = spanned = stack(plans)
        for at, quantity in enumerate(space.quantities):
            if np.ptp(table[:, at]) <= NO_CONFLICT * np.abs(table[:, at] - quantity.constant).max():
                # The table gives this criterion no scale, so its worst value does, or failing that its size.
                try:
                    worst = self._extreme(space, -axes[at], names[at]).points[0].values[at]
                except UnboundedError:
                    size = abs(table[0, at]) or _size_in_rows(quantity, space.model) or quantity.magnitude or 1.0
                    worst = table[0, at] - space.signs[at] * size
                spanned = np.vstack([spanned, np.where(axes[at] != 0, worst, table[0])])
        self.states += map(space.state, plans)
        space.facts.option = space.state(plans[0])
        space.start_from(plans, ideal, np.ptp(spanned, axis=0))
        return plans, spanned

    def _tie_broken(self, space: TracedSpace, plan: Point, first: int, names: Sequence[str]) -> Point:
        """Optimise the other criteria in the order of their names, so that a row depends on no unit or solver."""
        held = np.arange(len(names)) == first
        for at in np.argsort(names):
            if not held[at] and space.sums.can_maximise(self.deadline):
                floors = np.where(held & (space.signs > 0), plan.values, -np.inf)
                ceilings = np.where(held & (space.signs < 0), plan.values, np.inf)
                plan = space.sums.best_within(np.diag(space.signs)[at], (floors, ceilings), self.deadline) or plan
                held[at] = True
        return plan

    def _extreme(self, space: MipSpace, direction: Floats, name: str) -> Optima:
        # `space.best` would first solve for the extent, with no deadline.
        ceiling = unconstrained_extent(space.quantities).ceiling(direction[None])
        start = space.any_option()
        found = Optima([start], np.array([direction @ start.values]), ceiling)
        seconds, started = self._next_seconds(space), time.perf_counter()
        while True:
            deadline = self.deadline.within(seconds)
            found = space.sums.closed(found, direction[None], deadline)
            is_cut_short = space.cut_short(deadline)
            if not is_cut_short or math.isfinite(found.bounds[0]) or seconds >= self.deadline.remaining:
                break
            seconds *= 2
        gap = found.bounds[0] - found.values[0]
        if math.isinf(gap) and is_cut_short:
            raise OutOfTimeError(f"the time limit was too short to find a bound on {name}")
        if math.isinf(gap):
            raise SolverError(f"{space.solver.name} could prove no bound on {name}; give its variables bounds")
        if gap > 0 and not is_cut_short:  # a solver in numerical trouble leaves more than its usual margin
            gap -= SOLVER_MARGIN * (np.abs(space.sums.program.effects @ direction).max() + abs(found.values[0]))
        self._record(name, started, gap > 0)
        return found

    def _next_seconds(self, space: Space, default: float = MIP_SECONDS) -> float:
        """Return the next solve's time limit. An LP gets none of its own, since an unfinished one gives nothing."""
        self._solves_left -= 1
        if not isinstance(space, MipSpace) or not any(v.values or v.integer for v in space.model.variables):
            return math.inf
        return default if self._time_limit is None else self.deadline.remaining / (max(self._solves_left, 0) + 1)

    def _record(self, name: str, started: float, is_unfinished: bool) -> None:
        self.slowest_solve = max(self.slowest_solve, time.perf_counter() - started)
        if is_unfinished and name not in self.unfinished:
            self.unfinished.append(name)

    def payoff_table(self, space: Space, names: Sequence[str], ends: list[Point], signs: Floats) -> Floats:
        """Compute a row for each column whose sign is not 0: the best option on it, with ties broken by the others.

        `ends` are the options with the most and the least of each column. The others count in shares of their whole
        ranges, so the table depends on no unit, and not on which of several optima a solver found first.
        """
        if isinstance(space, TracedSpace):
            return stack(ends)
        widths, leaders = np.ptp(stack(ends), axis=0), []
        ranks = np.argsort(np.argsort(names))
        together = signs * (1 - TIE_BREAK * np.sqrt(ranks)) / np.where(widths > 0, widths, np.inf)
        for at in np.flatnonzero(signs).tolist():
            leader = ends[int((signs[at] * stack(ends)[:, at]).argmax())]
            if (others := together * (np.arange(len(signs)) != at)).any():
                self.report(f"finding the payoff table's row for {names[at]}")
                at_best = compare(space.quantities[at], ">=" if signs[at] > 0 else "<=", float(leader.values[at]))
                tied = space.restricted([Constraint("a criterion is at its best", at_best)])
                deadline, started = self.deadline.within(self._next_seconds(space, TIE_SECONDS)), time.perf_counter()
                if tied.admitted([leader]) or not tied.is_empty(deadline):
                    leader = tied.best(others[None], deadline).points[0]
                if isinstance(space, MipSpace):
                    self._record(names[at], started, space.cut_short(deadline))
            leaders.append(leader)
        if isinstance(space, MipSpace) and leaders:
            self.states += map(space.state, leaders)
            # A search with no time returns this option, so it should be an efficient one.
            space.facts.option = space.state(max(leaders, key=lambda plan: float(together @ plan.values)))
        return np.reshape([leader.values for leader in leaders], (-1, len(signs)))


def _size_in_rows(quantity: Linear, model: Model) -> float:
    """Return the most that an expression changes when one of its variables alone makes up a row's right-hand side.

    Unlike `Linear.magnitude`, which is rounded for the solver, this is proportional to the expression's unit.
    """
    rows = (part.linear for part in comparisons(model.constraints) or ())
    return max(
        (abs(row.constant / c * quantity.terms.get(atom, 0.0)) for row in rows for atom, c in row.terms.items() if c),
        default=0.0,
    )


def payoff_range(column: Floats, whole: Floats, sign: float, quantity: Linear) -> tuple[float, float]:
    """Return a criterion's range from its ideal value to the payoff table's nadir.

    A criterion that is at its best in every row may still conflict elsewhere, and with no range it would get no
    weight. It keeps its whole range.
    """
    # A bound such as 1e9 on a slack variable makes the whole range so vast that any conflict looks slight.
    numbers = np.abs(column).max() + quantity.variable_magnitude
    if np.ptp(column) <= NO_CONFLICT * min(np.ptp(whole), MOST_REACH * numbers):
        return float(whole.min()), float(whole.max())
    return (float(column.min()), float(whole.max())) if sign > 0 else (float(whole.min()), float(column.max()))


def measure(instance: Instance, space: Space, search: ScaleSearch) -> tuple[Instance, Scale]:
    """Measure the criteria over the options. Returns the instance, with any payoff table filled in, and the scale."""
    graded = [criterion for criterion in instance.criteria if criterion.prefer != "any"]
    axes, is_listed = {}, Capability.LISTED in space.capabilities
    if graded:
        raw = space.measured([instance.quantities.number(criterion) for criterion in graded])
        ends, extremes = search.extremes(raw, [c.name for c in graded], isinstance(instance, PayoffInstance))
        ranges: dict[Criterion, tuple[float, float]] = {}
        if isinstance(instance, PayoffInstance):
            instance, ranges = _tabulated(instance, graded, raw, ends, extremes, search)
        for at, criterion in enumerate(graded):
            axis = Axis.spanning(criterion.range or ranges.get(criterion) or extremes[:, at])
            if not criterion.range and np.ptp(extremes[:, at]) <= _rounding(raw, raw.quantities[at], ends):
                axis = Axis(axis.low, axis.low)
            if Capability.FORMULATION in space.capabilities:
                _check_integer_steps(criterion, raw.quantities[at], axis.high - axis.low)
            values = raw.matrix[:, at] if is_listed else None
            if values is not None and criterion in ranges:
                # Most options may lie beyond the nadir, and would draw every knot to it.
                values = values[(axis.low <= values) & (values <= axis.high)]
            if criterion.prefer == "ideal":
                axis = with_ideals(axis, values)
            axes[criterion] = axis if criterion.order or criterion.prefer == "ideal" else with_bends(axis, values)
    for criterion in instance.criteria:
        if criterion.order:
            variable = instance.options.choice(criterion.name)
            criterion.check_order_covers(variable, space.possible(variable, search.deadline))
        elif criterion.prefer == "any":
            axes[criterion] = _levels(instance, criterion, space, search.deadline)
    return instance, Scale(
        instance.criteria,
        tuple(replace(axes[c], is_listed=is_listed, is_curved=c.shape == "curved") for c in instance.criteria),
        instance.relative,
    )


def _rounding(space: Space, quantity: Linear, ends: list[Point]) -> float:
    """Return how far a solver's rounding of the continuous variables may move a sum that is really constant."""
    if not (quantity.resolution and isinstance(space, UnlistedSpace)):
        return 0.0
    origins, position = np.array([variable.origin for variable in space.model.variables]), space.model.position
    # Around an origin, only the last digits of the sum are rounding.
    sizes = np.abs([space.state(point) - origins for point in ends]).max(axis=0) + np.abs(origins) / 1e4
    terms = ((v, c) for (v, index), c in quantity.terms.items() if index == ITSELF and not v.integer)
    return CONSTANT_SUM * sum(abs(c) * max(sizes[position[v]], min(v.magnitude, v.upper - v.lower)) for v, c in terms)


def _check_integer_steps(criterion: Criterion, quantity: Linear, width: float) -> None:
    """Raise InputError if an integer variable matters to a criterion, but one step of it is below the tolerance.

    A continuous variable is rescaled instead, which is not possible for an integer.
    """
    for (variable, index), coefficient in quantity.terms.items():
        step, steps = abs(coefficient), variable.upper - variable.lower
        if index == ITSELF and variable.integer and SLIGHT_EFFECT * width / (steps or 1) < step < FEASIBILITY * width:
            raise InputError(
                f"criteria.{criterion.name}: a step of the whole number {variable.name} changes it by less than"
                f" {FEASIBILITY:g} of its range, which no solver can tell from 0. Make {variable.name} continuous,"
                " count it in larger units or give it closer bounds"
            )


def _tabulated(
    instance: PayoffInstance, graded: list[Criterion], raw: Space, ends: list[Point], whole: Floats, search: ScaleSearch
) -> tuple[Instance, dict[Criterion, tuple[float, float]]]:
    """Return the instance with its payoff table, and the ranges that the table gives."""
    signs = np.array([SIGNS.get(criterion.prefer, 0.0) for criterion in graded])
    rows = search.payoff_table(raw, [criterion.name for criterion in graded], ends, signs)
    directed = {criterion: at for at, criterion in enumerate(graded) if signs[at]}
    table = {
        first.name: {criterion.name: float(row[at]) for criterion, at in directed.items()}
        for first, row in zip(directed, rows, strict=True)
    }
    ranges = {
        criterion: payoff_range(rows[:, at], whole[:, at], signs[at], raw.quantities[at])
        for criterion, at in directed.items()
        if not (criterion.range or criterion.order)
    }
    return replace(instance, table=table), ranges


def _levels(instance: Instance, criterion: Criterion, space: Space, deadline: Deadline) -> Axis:
    """Return the axis of a categorical criterion: its feasible levels, and their frequencies if options are listed."""
    with located(f"criteria.{criterion.name}"):
        variable = instance.options.choice(criterion.name)
    levels = tuple(label(variable.values[at]) for at in space.possible(variable, deadline))
    axis = Axis(0.0, float(len(levels) > 1 or not instance.relative), levels)
    if Capability.LISTED not in space.capabilities:
        return axis
    indices = space.measured([Linear({(variable, at): float(at) for at in range(1, len(variable.values))})]).matrix[
        :, 0
    ]
    return replace(axis, frequencies=shares_of(np.unique(indices, return_counts=True)[1] * 1.0))
