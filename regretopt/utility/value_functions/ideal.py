"""A number for which each person has a best value: a mix of peaks that fall away with the distance, or its square."""

import numpy as np

from regretopt.arrays import Floats
from regretopt.utility.axis import Axis
from regretopt.utility.basis import Polyline
from regretopt.utility.criteria import Criterion
from regretopt.utility.value_functions.base import Term, ValueFunction, sparse_mix

SEGMENTS_A_SIDE = 6
COMMON_ODDS = 1.5
"""A peak's odds in the prior are its share of the options to this power."""


class Ideal(ValueFunction):
    @classmethod
    def claims(cls, criterion: Criterion, axis: Axis) -> bool:
        return criterion.prefer == "ideal" and not axis.is_constant

    @property
    def _peaks(self) -> tuple[float, ...]:
        axis = self.axis
        return (axis.knots or (axis.low, axis.high)) if axis.ideal is None else (axis.ideal,)

    def terms(self) -> list[Term]:
        name = self.criterion.name
        shapes = {
            f"{name}[{word} {peak:.15g}]": self._falling(peak, power)
            for peak in self._peaks
            for word, power in (("at", 1), ("around", 2))
        }
        terms = [Term(name, curve, role="shape") for name, curve in shapes.items()]
        return [terms[0]._replace(name=name, role="share"), *terms[1:]]

    def _falling(self, peak: float, power: int) -> Polyline:
        """From 1 at the value nearest to the peak, to 0 at the far end of the scale."""
        low, high = self.axis.low, self.axis.high
        furthest, nearest = max(peak - low, high - peak), max(low - peak, peak - high, 0)
        distances = np.append(0, np.linspace(nearest, furthest, 1 + (SEGMENTS_A_SIDE if power > 1 else 1)))
        heights = (furthest**power - distances**power) / (furthest**power - nearest**power)
        return self.through(
            *((float(peak + side * d), float(h)) for d, h in zip(distances, heights, strict=True) for side in (-1, 1))
        )

    def profile(self, normals: Floats) -> Floats:
        shares = self.axis.frequencies if len(self.axis.frequencies) == len(self._peaks) else [1.0] * len(self._peaks)
        return sparse_mix(normals, COMMON_ODDS * np.log(np.repeat(shares, 2) + 0.01))
