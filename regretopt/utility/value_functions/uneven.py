"""An `order` whose levels may be any distance apart: a mix of even spacing and of single steps."""

import numpy as np

from regretopt.arrays import Floats
from regretopt.model.names import label
from regretopt.utility.axis import Axis
from regretopt.utility.criteria import Criterion
from regretopt.utility.value_functions.base import Term, ValueFunction, sparse_mix

EVEN_ODDS = 2.0
"""The logarithm of how much the prior favours even spacing over one step."""


class Uneven(ValueFunction):
    @classmethod
    def claims(cls, criterion: Criterion, axis: Axis) -> bool:
        return axis.is_curved and (axis.high - axis.low) * (len(criterion.order or "_") - 1) > 1.5

    def terms(self) -> list[Term]:
        (worst, best), name, order = self.ends, self.criterion.name, self.criterion.order or ()
        places = [at / (len(order) - 1) for at in range(len(order))]
        steps = [
            Term(
                f"{name}[at least {label(level)}]",
                self.through((min(below, worst) - 1, 0.0), (below, 0.0), (place, 1.0), (best + 1, 1.0)),
                role="shape",
            )
            for level, below, place in zip(order[1:], places, places[1:], strict=False)
            if worst < place <= (best if self.axis.enough is None else min(best, self.axis.enough))
        ]
        return [Term(name, self.through((worst, 0.0), (best, 1.0))), *steps]

    def profile(self, normals: Floats) -> Floats:
        return sparse_mix(normals, EVEN_ODDS * (np.arange(len(normals)) == 0))
