"""Diminishing returns: any mix of the straight line and of ramps that level off at a knot.

Those mixes are exactly the concave broken lines through the knots. Where less is better, people also think in
ratios, so that 100 off 500 feels like more than 100 off 5,000. That bends the other way, and is a term of its own.

Some people have a threshold, short of which nothing counts. The belief allows for that, so that it does not give up on
a criterion too early. No bound could close if it did too: someone might care only for a stretch that was never shown.
"""

from functools import cached_property

import numpy as np

from regretopt.arrays import Floats
from regretopt.utility.axis import Axis
from regretopt.utility.criteria import Criterion
from regretopt.utility.value_functions.base import Term, ValueFunction, sparse_mix

LOGARITHM_KNOTS = 24
LINE_ODDS = 1.5
"""The logarithm of how much the prior favours the straight line, and the logarithm, over one ramp."""
HALF_RISE = 0.2
"""A threshold rises from this share of the scale before a knot to as much after it."""


class Diminishing(ValueFunction):
    @classmethod
    def claims(cls, criterion: Criterion, axis: Axis) -> bool:
        return axis.is_curved and bool(axis.inner_knots)

    def terms(self) -> list[Term]:
        (worst, best), name, enough = self.ends, self.criterion.name, self.axis.enough
        terms = [Term(name, self.through((worst, 0.0), (best, 1.0)))]
        if self._in_ratios:
            knots = np.geomspace(best, worst, LOGARITHM_KNOTS).tolist()
            heights = np.linspace(1, 0, LOGARITHM_KNOTS).tolist()
            terms.append(Term(f"{name}[in ratios]", self.through(*zip(knots, heights, strict=True)), role="shape"))
        terms += [
            Term(f"{name}[enough at {knot:.15g}]", self.through((worst, 0.0), (knot, 1.0), (best, 1.0)), role="shape")
            for knot in self.axis.inner_knots
            if enough is None or (enough - knot) * (best - worst) > 0
        ]
        return terms + self._thresholds

    @cached_property
    def _thresholds(self) -> list[Term]:
        if not self.axis.is_listed or self.axis.enough is not None:
            return []
        (worst, best), terms = self.ends, []
        places = {round((knot - worst) / (best - worst), 1) for knot in self.axis.inner_knots}
        for middle in sorted(place for place in places if place > HALF_RISE):
            start, end = (worst + (middle + side) * (best - worst) for side in (-HALF_RISE, HALF_RISE))
            top = [(end, 1.0)] if middle + HALF_RISE < 0.99 else []
            curve = self.through((worst, 0.0), (start, 0.0), *top, (best, 1.0))
            terms.append(Term(f"{self.criterion.name}[threshold at {middle}]", curve, role="shape", is_proven=False))
        return terms

    @property
    def _in_ratios(self) -> bool:
        return self.criterion.prefer == "low" and self.axis.is_listed and 0 < 1.5 * self.axis.low < self.axis.high

    def profile(self, normals: Floats) -> Floats:
        return sparse_mix(normals, LINE_ODDS * (np.arange(len(normals)) <= self._in_ratios))
