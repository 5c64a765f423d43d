"""Bounds on numeric variables that follow from a model's unconditional rows."""

import math

from regretopt.model.configurations import Model
from regretopt.model.terms import ITSELF, Compare, Linear, Variable, conjuncts
from regretopt.tolerances import WHOLE_NUMBER

ROUNDS = 5


def unconditional_rows(model: Model) -> list[Linear]:
    """Sums that are at most 0 in every option."""
    comparisons = [part for c in model.constraints for part in conjuncts(c.formula) if isinstance(part, Compare)]
    return [c.linear for c in comparisons] + [c.linear * -1.0 for c in comparisons if c.operator == "=="]


def implied_bounds(model: Model) -> dict[Variable, tuple[float, float]]:
    """For the variables that lack one of their own: x + y <= 10 bounds x once y has a lower bound."""
    bounds = {v: (v.lower, v.upper) for v in model.variables if not v.values and math.isinf(v.upper - v.lower)}
    if not bounds:
        return {}
    for row in unconditional_rows(model) * ROUNDS:
        for (variable, index), coefficient in row.terms.items():
            if index != ITSELF or not coefficient or variable not in bounds:
                continue
            low, high = bounds[variable]
            if math.isinf(high if coefficient > 0 else low):
                end = -row.span(bounds | {variable: (0.0, 0.0)})[0] / coefficient
                if math.isfinite(end):
                    padded = end + math.copysign(WHOLE_NUMBER + 1e-12 * abs(end), coefficient)
                    if coefficient > 0:
                        bounds[variable] = low, max(math.floor(padded) if variable.integer else end, low)
                    else:
                        bounds[variable] = min(math.ceil(padded) if variable.integer else end, high), high
    return bounds
