"""Where options are a continuum, ruling out one point rules out nothing. A neighbourhood goes with it."""

import math

from regretopt.model.bounds import implied_bounds
from regretopt.model.configurations import Model
from regretopt.model.names import level_indices
from regretopt.model.terms import AnyOf, Constraint, Formula, Member, Not, compare
from regretopt.problem import Problem

NOTICEABLE = 0.1
"""Of a criterion's range."""


def neighbourhood(problem: Problem, option_id: str) -> Constraint | None:
    """Broken by the options that are not noticeably better on any criterion. None where no criterion is continuous."""
    model, numbers = problem.instance.options, problem.instance.numbers
    if not isinstance(model, Model) or not any(quantity.resolution for quantity in numbers.values()):
        return None
    own, bounds, ways = problem.raw_values(option_id), implied_bounds(model), list[Formula]()
    for criterion, axis in zip(problem.scale.criteria, problem.scale.axes, strict=True):
        value = own[criterion.name]
        if isinstance(value, str) and not criterion.order:
            variable = model.choice(criterion.name)
            ways.append(Not(Member(variable, level_indices(variable, value))))
        elif not axis.is_constant:
            quantity, step = numbers[criterion.name], NOTICEABLE * (axis.high - axis.low)
            position = criterion.position(value) or 0.0
            either_way = criterion.prefer == "ideal" or min(criterion.weight or (0,)) < 0
            for sign in (1, -1) if either_way else (-1,) if criterion.prefer == "low" else (1,):
                if math.isinf((quantity * -sign).span(bounds)[1]):
                    return None  # a condition on it would have no linear form
                ways.append(compare(quantity * sign, ">=", sign * position + step))
    return Constraint("an option was ruled out", AnyOf(tuple(ways)))
