"""Monotone and piecewise linear, with an unknown slope between each two `breaks`."""

from itertools import pairwise

from regretopt.arrays import Floats
from regretopt.model.names import label
from regretopt.tolerances import TINY
from regretopt.utility.axis import Axis
from regretopt.utility.criteria import Criterion
from regretopt.utility.value_functions.base import Term, ValueFunction


class Segmented(ValueFunction):
    @classmethod
    def claims(cls, criterion: Criterion, axis: Axis) -> bool:
        return any(axis.low < knot < axis.high for knot in criterion.breaks or ())

    def terms(self) -> list[Term]:
        low, high = self.axis.low, self.axis.high
        knots = [low, *(knot for knot in self.criterion.breaks or () if low < knot < high), high]
        left, right = (1.0, 0.0) if self.criterion.prefer == "low" else (0.0, 1.0)
        return [
            Term(
                f"{self.criterion.name}[{label(start)}..{label(end)}]",
                self.through((low, left), (start, left), (end, right), (high, right)),
            )
            for start, end in pairwise(knots)
        ]

    def profile(self, normals: Floats) -> Floats:
        """Uniform over the ways to split the weight."""
        from scipy.special import log_ndtr

        exponentials = TINY - log_ndtr(normals)
        return exponentials / exponentials.sum(axis=0)
