"""The payoff table: for each criterion an efficient option that is best on it, and the ranges that those span."""

from dataclasses import dataclass, field, fields

import numpy as np

from regretopt.arrays import Floats
from regretopt.instance import Instance
from regretopt.model.terms import MOST_REACH, Constraint, Linear, compare
from regretopt.spaces.base import Point, Space, stack

NO_CONFLICT = 1e-6
"""As a share of a criterion's whole range: a column no wider than this differs by a solver's tolerance alone."""


@dataclass(frozen=True)
class PayoffInstance(Instance):
    """An instance whose criteria are scaled from the ideal to the nadir of a payoff table."""

    table: dict[str, dict[str, float]] = field(default_factory=dict)
    """By the criterion that comes first, each criterion's value. Empty until the options are measured."""

    @classmethod
    def of(cls, instance: Instance) -> "PayoffInstance":
        return cls(**{each.name: getattr(instance, each.name) for each in fields(instance)})


def payoff_table(space: Space, ends: list[Point], signs: Floats) -> Floats:
    """A row for each column whose sign is not 0: the best on it and, among those, on all the others together.

    `ends` are the options with the most and the least of each column. The others count in shares of their whole
    ranges, so the table depends on no unit, and not on which of several optima a solver found first.
    """
    widths, rows = np.ptp(stack(ends), axis=0), []
    together = signs / np.where(widths > 0, widths, np.inf)
    for at in np.flatnonzero(signs).tolist():
        leader, others = ends[int((signs[at] * stack(ends)[:, at]).argmax())], together * (np.arange(len(signs)) != at)
        if others.any():
            at_best = compare(space.quantities[at], ">=" if signs[at] > 0 else "<=", float(leader.values[at]))
            tied = space.restricted([Constraint("a criterion is at its best", at_best)])
            if tied.admitted([leader]) or not tied.is_empty():
                leader = tied.best(others[None]).points[0]
        rows.append(leader.values)
    return np.reshape(rows, (-1, len(signs)))


def payoff_range(column: Floats, whole: Floats, sign: float, quantity: Linear) -> tuple[float, float]:
    """From the ideal to the table's nadir.

    A criterion that is at its best in every row may still conflict elsewhere, and with no range it would get no
    weight. It keeps its whole range.
    """
    # A bound such as 1e9 on a slack variable makes the whole range so vast that any conflict looks slight.
    numbers = np.abs(column).max() + sum(map(abs, quantity.terms.values()))
    if np.ptp(column) <= NO_CONFLICT * min(np.ptp(whole), MOST_REACH * numbers):
        return float(whole.min()), float(whole.max())
    return (float(column.min()), float(whole.max())) if sign > 0 else (float(whole.min()), float(column.max()))
