"""A search for least regret may stop at a plan whose auxiliary variables are slack, and so misstate its objectives."""

import numpy as np

from regretopt.deadline import Deadline
from regretopt.spaces.base import Point, Signs
from regretopt.spaces.mip import MipSpace
from regretopt.tolerances import PROOF_SLACK

ROUNDING = 1e-10
"""As a share of a column's range."""


def polished(space: MipSpace, point: Point, signs: Signs, deadline: Deadline) -> Point:
    """The best on equal weights among the options that are no worse on any column, if it is better."""
    if all(variable.values for variable in space.model.variables) or not space.sums.can_maximise(deadline):
        return point
    (rises, falls), (lowest, highest) = signs, space.extent
    widths = np.where((highest > lowest) & np.isfinite(highest - lowest), highest - lowest, 1.0)
    direction = (rises * 1.0 - falls) / widths
    within = np.where(rises, point.values, -np.inf), np.where(falls, point.values, np.inf)
    if (found := space.sums.best_within(direction, within, deadline)) is None:
        return point
    change = (found.values - point.values) / widths
    # Bounds that were proven for the first must hold for the second, so it may lose only by rounding.
    is_no_worse = (change[rises] >= -ROUNDING).all() and (change[falls] <= ROUNDING).all()
    return found if is_no_worse and direction @ (found.values - point.values) > PROOF_SLACK else point
