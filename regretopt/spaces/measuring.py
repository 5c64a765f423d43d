"""Fixes each criterion's axis from the options that satisfy the rules."""

from dataclasses import replace

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.errors import InputError, located
from regretopt.instance import Instance
from regretopt.model.names import label
from regretopt.model.terms import ITSELF, Linear
from regretopt.spaces.base import Capability, Point, Space
from regretopt.spaces.payoff import PayoffInstance, ScaleSearch, payoff_range
from regretopt.spaces.unlisted import UnlistedSpace
from regretopt.tolerances import CONSTANT_SUM, FEASIBILITY
from regretopt.utility.axis import Axis
from regretopt.utility.criteria import Criterion
from regretopt.utility.knots import shares_of, with_bends, with_ideals
from regretopt.utility.scale import Scale

SIGNS = {"high": 1.0, "low": -1.0}
SLIGHT_EFFECT = 1e-4
"""As a share of a criterion's scale. A whole number that a solver cannot see may move it this much."""


def measure(instance: Instance, space: Space, search: ScaleSearch) -> tuple[Instance, Scale]:
    """The scale, and the instance with its payoff table filled in if it asks for one."""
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
                _refuse_unseen_steps(criterion, raw.quantities[at], axis.high - axis.low)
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
    """How far a solver's rounding of the continuous variables may move a sum that the rules hold constant."""
    if not (quantity.resolution and isinstance(space, UnlistedSpace)):
        return 0.0
    origins, position = np.array([variable.origin for variable in space.model.variables]), space.model.position
    # Around an origin, only the last digits of the sum are rounding.
    sizes = np.abs([space.state(point) - origins for point in ends]).max(axis=0) + np.abs(origins) / 1e4
    terms = ((v, c) for (v, index), c in quantity.terms.items() if index == ITSELF and not v.integer)
    return CONSTANT_SUM * sum(abs(c) * max(sizes[position[v]], min(v.magnitude, v.upper - v.lower)) for v, c in terms)


def _refuse_unseen_steps(criterion: Criterion, quantity: Linear, width: float) -> None:
    """A continuous variable can be counted in larger units, but a whole number cannot."""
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
