"""One class for each kind of value function. The first kind that claims a criterion is its own."""

from regretopt.utility.axis import Axis
from regretopt.utility.criteria import Criterion
from regretopt.utility.value_functions.base import ValueFunction
from regretopt.utility.value_functions.diminishing import Diminishing
from regretopt.utility.value_functions.ideal import Ideal
from regretopt.utility.value_functions.segmented import Segmented
from regretopt.utility.value_functions.straight import Straight
from regretopt.utility.value_functions.taste import Taste
from regretopt.utility.value_functions.uneven import Uneven

KINDS: tuple[type[ValueFunction], ...] = (Taste, Ideal, Segmented, Uneven, Diminishing, Straight)


def value_function(criterion: Criterion, axis: Axis) -> ValueFunction:
    return next(kind for kind in KINDS if kind.claims(criterion, axis))(criterion, axis)
