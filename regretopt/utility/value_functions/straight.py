"""A straight line from the worst value to the best."""

from regretopt.utility.axis import Axis
from regretopt.utility.criteria import Criterion
from regretopt.utility.value_functions.base import Term, ValueFunction


class Straight(ValueFunction):
    @classmethod
    def claims(cls, criterion: Criterion, axis: Axis) -> bool:
        return True

    def terms(self) -> list[Term]:
        worst, best = self.ends
        return [Term(self.criterion.name, self.through((worst, 0.0), (best, 1.0)))]
