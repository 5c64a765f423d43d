"""`front`: the efficient options of a problem, with a proven bound on what they leave out."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from regretopt import limits
from regretopt.arrays import Floats
from regretopt.deadline import NEVER, Deadline
from regretopt.display import Displayed, Row, brief
from regretopt.errors import InputError, OutOfTimeError, checked_keywords, listing
from regretopt.explain.plots import RawValues, front_panels
from regretopt.io.files import check_plot_path, save_chart
from regretopt.model.options import Option
from regretopt.model.terms import Linear
from regretopt.problem import Problem
from regretopt.spaces.base import Capability, Point, Space, stack
from regretopt.spaces.dominance import undominated
from regretopt.spaces.mip.formulation import FormulatedSpace
from regretopt.spaces.mip.traced import TracedSpace
from regretopt.spaces.ranges import SIGNS
from regretopt.spaces.tracer import Sandwich, Tracer, is_linear
from regretopt.spaces.zones import Zones
from regretopt.tolerances import CONSTANT_AXIS
from regretopt.utility.basis import Basis
from regretopt.utility.criteria import Axis

MOST_OBJECTIVES = 5
"""The facets of a convex hull grow too fast with more."""
ROUGH_HULL = 0.02
"""A MIP's weighted sums stop at this gap, since epsilon constraints then do more for the same time."""
LISTING_SHARE = 0.5
CURVE_TOLERANCE, CURVE_SECONDS = 0.002, 20
_CURVES: WeakKeyDictionary[Problem, tuple[Sequence[RawValues], float]] = WeakKeyDictionary()


@dataclass(frozen=True, repr=False)
class Front(Displayed):
    """The efficient options that `front` found. `to_frame` gives a row for each, with the criteria first."""

    options: tuple[Option, ...]
    """The options, from the best on the first criterion to the worst."""
    gap: float
    """Every feasible option is matched by one of `options`, or if `is_convex` by a mix of them, to within this share of
    each criterion's scale. It is infinite if time ran out before anything was proven."""
    is_convex: bool
    """Whether the problem is an LP, so that every mix of the options is feasible too."""
    solves: int
    """How many weighted sums were solved, with or without epsilon constraints. Those that `load` traced count too."""
    cut_short: bool
    """Whether time ran out. The gap still holds, but an option from an unfinished MIP may not be efficient."""
    _problem: Problem = field(repr=False, compare=False)
    _values: tuple[RawValues, ...] = field(repr=False, compare=False)

    def _rows(self) -> list[Row]:
        rows = [option._rows()[0] for option in self.options]
        return [
            dict([next(iter(row.items())), *values.items(), *row.items(), *values.items()])
            for row, values in zip(rows, self._values, strict=True)
        ]

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """Draw the front, with a panel for each pair of criteria, and return the matplotlib figure.

        With a `path`, the figure is also saved as PNG, SVG or PDF.
        """
        check_plot_path(None if path is None else Path(path))
        figure = front_panels(self._problem, self._values, self.gap, self.is_convex)
        if path is not None:
            save_chart(figure, Path(path))
        return figure


@checked_keywords
def front(problem: Problem, tolerance: float = 0.001, time_limit: float | None = 60) -> Front:
    """Find efficient options that cover all the trade-offs between the criteria, and prove how closely they do.

    Options that can be listed give their whole Pareto front, with a gap of 0. An LP is traced by weighted sums, and a
    MIP by weighted sums and epsilon constraints. Your own optimiser takes only weights, so a wide gap may remain.

    Args:
        problem: The problem, from `load`.
        tolerance: The gap at which to stop, as a share of each criterion's scale.
        time_limit: The most seconds to search, or None for no limit. Ctrl-C also ends the search with what it has.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"front takes a problem from load, not {brief(problem)}")
    for name, value in {"tolerance": tolerance, "time_limit": 0 if time_limit is None else time_limit}.items():
        if not isinstance(value, int | float | np.number):
            raise InputError(f"{name} must be a number, not {brief(value)}")
        limits.within(name, float(value), 0)
    problem.require_criteria()
    quantities, deadline = problem.instance.quantities, Deadline(time_limit)
    axes = dict(zip(problem.scale.criteria, problem.scale.axes, strict=True))
    numeric = [criterion for criterion in axes if criterion.prefer != "any"]
    levels = [quantities.level(c, level) for c in axes if c.prefer == "any" for level in axes[c].levels or ()]
    space = problem.space.raw.measured((*map(quantities.number, numeric), *levels))
    signs = np.array([SIGNS.get(criterion.prefer, 0.0) for criterion in numeric] + [0.0] * len(levels))
    gap, is_convex, solves, cut_short = 0.0, False, 0, False
    with deadline.catching_interrupt():
        if (points := _listed(space, signs, deadline)) is None:
            if tastes := [criterion.name for criterion in axes if criterion.prefer not in SIGNS]:
                raise InputError(
                    f"the options are too many to list, so a front needs a better direction on every criterion, and"
                    f' there is none on {listing(tastes)}. Give prefer = "high" or "low", or an order'
                )
            widths = [_width(axes[criterion], quantities.number(criterion)) for criterion in numeric]
            points, gap, solves, cut_short = _traced(space, signs * widths, tolerance, deadline)
            is_convex = is_linear(space)
    points.sort(key=lambda point: tuple(-signs * point.values))
    options = tuple(map(space.option, points))
    values = tuple(
        {c.name: option.attributes[c.name] if c.is_categorical else float(point.values[numeric.index(c)]) for c in axes}
        for option, point in zip(options, points, strict=True)
    )
    return Front(options, gap, is_convex, solves, cut_short, problem, values)


def trade_off_curve(problem: Problem) -> tuple[Sequence[RawValues], float] | None:
    """Return the front of an LP with two objectives and its gap, for a plot. None for any other problem."""
    criteria = problem.scale.criteria
    if len(criteria) != 2 or any(c.prefer not in SIGNS for c in criteria) or not is_linear(problem.space.raw):
        return None
    space, numbers = problem.space.raw, tuple(map(problem.instance.quantities.number, criteria))
    if isinstance(space, TracedSpace) and space.quantities == numbers and (known := space.sandwich).points:
        widths = list(map(_width, problem.scale.axes, numbers))
        plans = [dict(zip((c.name for c in criteria), row, strict=True)) for row in sorted(known.values.tolist())]
        return plans, Sandwich(space.signs * widths, known.points, known.directions, known.bounds).gap
    if problem not in _CURVES:
        with suppress(OutOfTimeError):
            found = front(problem, CURVE_TOLERANCE, CURVE_SECONDS)
            _CURVES[problem] = found._values, found.gap
    return _CURVES.get(problem)


def _width(axis: Axis, quantity: Linear) -> float:
    """Return the length of a criterion's scale. A constant one has none, so the size of its numbers stands in."""
    return axis.high - axis.low or max(abs(axis.low), quantity.magnitude) or 1.0


def _listed(space: Space, signs: Floats, deadline: Deadline) -> list[Point] | None:
    """Return the undominated options if they can be listed. On a column of sign 0, only an equal value dominates."""
    if Capability.FRONT not in space.capabilities:
        return None
    allowed = NEVER if Capability.LISTED in space.capabilities else deadline.share(LISTING_SHARE)
    if (found := space.undominated((signs >= 0, signs <= 0), allowed)) is None:
        return None
    return [found.point(at) for at in undominated(_ranks(found.features), signs >= 0, signs <= 0).tolist()]


def _ranks(values: Floats) -> Floats:
    """Rank the values in each column. Sums that differ only by rounding tie, so that none keeps a dominated option."""
    order, ranks = values.argsort(axis=0), np.empty(values.shape)
    ascending = np.take_along_axis(values, order, axis=0)
    rises = np.diff(ascending, axis=0, prepend=ascending[:1]) > CONSTANT_AXIS * np.abs(values).max(axis=0)
    np.put_along_axis(ranks, order, rises.cumsum(axis=0), axis=0)
    return ranks


def _traced(space: Space, units: Floats, tolerance: float, deadline: Deadline) -> tuple[list[Point], float, int, bool]:
    """Return efficient options, their gap, the number of solves, and whether time ran out."""
    tracer, count = Tracer(space, units), len(units)
    if isinstance(space, TracedSpace):
        tracer.resume(space.sandwich)
    is_convex = is_linear(space)
    formulation = None
    if isinstance(space, FormulatedSpace) and not is_convex:
        formulation = space.formulation(Basis.plain(space.quantities))
        # A hard MIP must leave time for the other objectives.
        for weights in np.eye(count):
            tracer.solve(tracer.known.direction(weights), share := deadline.share(1 / count))
            deadline.ran_out |= space.cut_short(share)
    elif count > MOST_OBJECTIVES:
        raise InputError(f"a front by weighted sums takes at most {MOST_OBJECTIVES} criteria, and this has {count}")
    if count <= MOST_OBJECTIVES:
        tracer.refine(tolerance if formulation is None else max(tolerance, ROUGH_HULL), deadline)
    if not (known := tracer.known).points:
        raise OutOfTimeError("the time limit was too short to find an efficient option")
    if is_convex:
        return list(known.points), known.gap, tracer.solves, known.gap > tolerance and space.cut_short(deadline)
    zones = Zones(known)
    if formulation is not None:
        zones.close(formulation, tolerance, deadline)
    points = [zones.points[at] for at in undominated(_ranks(stack(zones.points)), units > 0, units < 0)]
    return points, zones.gap, tracer.solves + zones.solves, space.cut_short(deadline) or deadline.ran_out
