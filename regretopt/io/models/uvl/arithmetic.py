"""Quotients of linear terms. Products of selections are conjunctions, so UVL's arithmetic stays linear."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from regretopt.errors import InputError
from regretopt.model.terms import ITSELF, AllOf, AnyOf, Formula, Linear, compare, equals, indicator, total

MOST_PRODUCTS = 5_000
MOST_STEPS = 1_000


def times(left: Linear, right: Linear) -> Linear:
    if not left.terms or not right.terms:
        return left * right.constant if left.terms else right * left.constant
    if any(index == ITSELF for _, index in (*left.terms, *right.terms)):
        raise InputError("a product with a numeric feature has no linear form")
    if len(left.terms) * len(right.terms) > MOST_PRODUCTS:
        raise InputError(f"this product has more than {MOST_PRODUCTS:,} terms in linear form")
    both = (
        indicator(equals(*first) if first == second else AllOf((equals(*first), equals(*second)))) * (a * b)
        for first, a in left.terms.items()
        for second, b in right.terms.items()
    )
    return total([*both, left * right.constant, (right - right.constant) * left.constant])


@dataclass(frozen=True)
class Quotient:
    """Undefined, and then false in any comparison, where `below` is 0."""

    above: Linear
    below: Linear = field(default_factory=lambda: Linear({}, 1.0))
    divisors: tuple[Linear, ...] = ()

    def combine(self, operator: str, other: Quotient) -> Quotient:
        divisors = self.divisors + other.divisors
        if operator == "/":
            divided = times(self.above, other.below), times(self.below, other.above)
            return Quotient(*divided, (*divisors, other.below))
        below = times(self.below, other.below)
        if operator == "*":
            return Quotient(times(self.above, other.above), below, divisors)
        second = times(other.above, self.below) * (1 if operator == "+" else -1)
        return Quotient(times(self.above, other.below) + second, below, divisors)

    def compare(self, operator: str, other: Quotient) -> Formula:
        difference = self.combine("-", other)
        above, below = difference.above, difference.below
        if not all(map(math.isfinite, (above.constant, below.constant, *above.terms.values(), *below.terms.values()))):
            raise InputError("a number is too large")
        defined = tuple(compare(divisor, "!=", 0) for divisor in difference.divisors if divisor.terms)
        if not below.terms and below.constant:
            return AllOf((compare(above * math.copysign(1, below.constant), operator, 0), *defined))
        signs = (AllOf((compare(below * sign, ">", 0), compare(above * sign, operator, 0))) for sign in (1, -1))
        return AllOf((AnyOf(tuple(signs)), *defined))

    def floor(self) -> Quotient:
        """As a sum of steps."""
        if self.below.terms or not self.below.constant:
            reach = max(map(abs, self.above.span())) / min(abs(c) for c in (*self.below.terms.values(), 1.0))
            positive = self.below.constant == 0 and all(c > 0 for c in self.below.terms.values())
            low, high = (-reach, reach) if positive else (-math.inf, math.inf)
        else:
            low, high = (self.above * (1 / self.below.constant)).span()
        if not high - low <= MOST_STEPS:
            raise InputError("floor or ceil of so wide a range has no linear form of modest size")
        levels = range(math.floor(low) + 1, math.floor(high + 1e-9) + 1)
        steps = total(indicator(self.compare(">=", Quotient(Linear({}, level)))) for level in levels)
        return Quotient(steps + math.floor(low), divisors=(*self.divisors, self.below))

    def negated(self) -> Quotient:
        return Quotient(self.above * -1.0, self.below, self.divisors)
