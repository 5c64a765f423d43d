"""Fixes each criterion's axis from the options that satisfy the rules."""

from dataclasses import replace

import numpy as np

from regretopt.errors import located
from regretopt.instance import Instance
from regretopt.model.names import label
from regretopt.model.terms import Linear
from regretopt.spaces.base import Capability, Space, stack
from regretopt.utility.axis import Axis
from regretopt.utility.criteria import Criterion
from regretopt.utility.knots import shares_of, with_bends, with_ideals
from regretopt.utility.scale import Scale


def observed_scale(instance: Instance, space: Space) -> Scale:
    graded = [criterion for criterion in instance.criteria if criterion.prefer != "any"]
    axes, is_listed = {}, Capability.LISTED in space.capabilities
    if graded:
        raw = space.measured([instance.quantities.number(criterion) for criterion in graded])
        extremes = stack(raw.extremes()[1].points)
        for at, criterion in enumerate(graded):
            axis, values = Axis.spanning(criterion.range or extremes[:, at]), raw.matrix[:, at] if is_listed else None
            if criterion.prefer == "ideal":
                axis = with_ideals(axis, values)
            axes[criterion] = axis if criterion.order or criterion.prefer == "ideal" else with_bends(axis, values)
    for criterion in instance.criteria:
        if criterion.order:
            variable = instance.options.choice(criterion.name)
            criterion.check_order_covers(variable, space.possible(variable))
        elif criterion.prefer == "any":
            axes[criterion] = _levels(instance, criterion, space)
    return Scale(
        instance.criteria,
        tuple(replace(axes[c], is_listed=is_listed, is_curved=c.shape == "curved") for c in instance.criteria),
        instance.relative,
    )


def _levels(instance: Instance, criterion: Criterion, space: Space) -> Axis:
    with located(f"criteria.{criterion.name}"):
        variable = instance.options.choice(criterion.name)
    levels = tuple(label(variable.values[at]) for at in space.possible(variable))
    axis = Axis(0.0, float(len(levels) > 1 or not instance.relative), levels)
    if Capability.LISTED not in space.capabilities:
        return axis
    indices = space.measured([Linear({(variable, at): float(at) for at in range(1, len(variable.values))})]).matrix[
        :, 0
    ]
    return replace(axis, frequencies=shares_of(np.unique(indices, return_counts=True)[1] * 1.0))
