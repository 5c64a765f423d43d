"""Bounds on numeric variables that follow from a model's unconditional rows."""

import math
from collections import defaultdict
from collections.abc import Iterator

from regretopt.model.configurations import Model
from regretopt.model.terms import ITSELF, Compare, Linear, Variable, conjuncts
from regretopt.tolerances import WHOLE_NUMBER

Bounds = dict[Variable, tuple[float, float]]


def unconditional_rows(model: Model) -> list[Linear]:
    """Sums that are at most 0 in every option."""
    comparisons = [part for c in model.constraints for part in conjuncts(c.formula) if isinstance(part, Compare)]
    return [c.linear for c in comparisons] + [c.linear * -1.0 for c in comparisons if c.operator == "=="]


def implied_bounds(model: Model) -> Bounds:
    """For the variables that lack one of their own: x + y <= 10 bounds x once y has a lower bound.

    Each round takes the tightest bound that any row gives from the rounds before, so the order of rows does not matter.
    """
    bounds = {v: (v.lower, v.upper) for v in model.variables if not v.values and math.isinf(v.upper - v.lower)}
    if not bounds:
        return {}
    rows, waiting, missing = unconditional_rows(model), defaultdict[tuple[Variable, bool], list[int]](list), []
    for at, row in enumerate(rows):
        needed = [(v, c < 0) for (v, _), c in row.terms.items() if c and v in bounds and math.isinf(bounds[v][c < 0])]
        missing.append(len(needed))
        for side in needed:
            waiting[side].append(at)
    changed = set(range(len(rows)))
    while changed:
        found: dict[tuple[Variable, bool], float] = {}
        for at in sorted(at for at in changed if missing[at] <= 1):
            for variable, is_upper, end in _implied_by(rows[at], bounds):
                found[variable, is_upper] = (min if is_upper else max)(end, found.get((variable, is_upper), end))
        changed = set()
        for (variable, is_upper), end in found.items():
            low, high = bounds[variable]
            bounds[variable] = (low, max(end, low)) if is_upper else (min(end, high), high)
            for at in waiting[variable, is_upper]:
                missing[at] -= 1
                changed.add(at)
    return bounds


def _implied_by(row: Linear, bounds: Bounds) -> Iterator[tuple[Variable, bool, float]]:
    """Each missing bound that a row gives: its variable, whether it is the upper one, and its value."""
    open_terms = [(v, c) for (v, _), c in row.terms.items() if c and v in bounds and math.isinf(bounds[v][c > 0])]
    least = row.span(bounds)[0] if open_terms else 0.0
    for variable, coefficient in open_terms:
        own = coefficient * bounds[variable][coefficient < 0]
        if math.isinf(own) or abs(own) > abs(least):  # subtracting it again would lose digits
            others = Linear({**row.terms, (variable, ITSELF): 0.0}, row.constant).span(bounds)[0]
        else:
            others = least - own
        if math.isfinite(end := -others / coefficient):
            if variable.integer:
                padding = WHOLE_NUMBER + 1e-12 * abs(end)
                end = math.floor(end + padding) if coefficient > 0 else math.ceil(end - padding)
            yield variable, coefficient > 0, end
