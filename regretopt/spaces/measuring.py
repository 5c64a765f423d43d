"""Fixes each criterion's axis from the options that satisfy the rules."""

from regretopt.errors import located
from regretopt.instance import Instance
from regretopt.model.names import label
from regretopt.spaces.base import Space, stack
from regretopt.utility.axis import Axis
from regretopt.utility.criteria import Criterion
from regretopt.utility.scale import Scale


def observed_scale(instance: Instance, space: Space) -> Scale:
    graded = [criterion for criterion in instance.criteria if criterion.prefer != "any"]
    axes = {}
    if graded:
        raw = space.measured([instance.quantities.number(criterion) for criterion in graded])
        extremes = stack(raw.extremes()[1].points)
        axes = {c: Axis.spanning(c.range or values) for c, values in zip(graded, extremes.T, strict=True)}
    for criterion in instance.criteria:
        if criterion.order:
            variable = instance.options.choice(criterion.name)
            criterion.check_order_covers(variable, space.possible(variable))
        elif criterion.prefer == "any":
            axes[criterion] = _levels(instance, criterion, space)
    return Scale(instance.criteria, tuple(map(axes.__getitem__, instance.criteria)), instance.relative)


def _levels(instance: Instance, criterion: Criterion, space: Space) -> Axis:
    with located(f"criteria.{criterion.name}"):
        variable = instance.options.choice(criterion.name)
    levels = tuple(label(variable.values[at]) for at in space.possible(variable))
    return Axis(0.0, float(len(levels) > 1 or not instance.relative), levels)
