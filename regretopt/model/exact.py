"""Whole-number forms of linear terms, in which a comparison has no tolerance."""

import math
from fractions import Fraction

from regretopt.model.terms import Linear

LARGEST_MULTIPLIER = 10**9
LARGEST_COEFFICIENT = 10**12


def whole_multiple(linear: Linear) -> Linear | None:
    """The least positive multiple of `linear` that takes whole values only, if a modest one exists."""
    if any(not variable.values and not variable.integer for variable, _ in linear.terms):
        return None
    values = [*linear.terms.values(), linear.constant]
    whole = _whole_numbers(values)
    if whole is None and 1e-100 < (smallest := min(abs(value) for value in values if value)) < 1:
        # In a small unit, such as 3e-9 and 5e-9, the denominators are large though the ratios are simple.
        whole = _whole_numbers([value * 10.0 ** -math.floor(math.log10(smallest)) for value in values])
    if whole is None:
        return None
    terms = {atom: float(value) for atom, value in zip(linear.terms, whole, strict=False)}
    return Linear(terms, float(whole[-1]))


def _whole_numbers(values: list[float]) -> list[int] | None:
    """The least whole numbers in the same ratios, if the values are fractions with modest denominators."""
    multiplier = 1
    for value in values:
        if not float(value).is_integer():
            fraction = Fraction(value).limit_denominator(10**6)
            multiplier = math.lcm(multiplier, fraction.denominator)
            if multiplier > LARGEST_MULTIPLIER or not math.isclose(fraction, value, rel_tol=2e-15):
                return None
    whole = [round(value * multiplier) for value in values]
    divisor = math.gcd(*whole) or 1
    if max(map(abs, whole)) // divisor > LARGEST_COEFFICIENT:
        return None
    return [value // divisor for value in whole]
