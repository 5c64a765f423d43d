"""Typed variables, and the linear expressions and logical formulas over them that every format is converted to."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Literal

import numpy as np

from regretopt.arrays import Floats, Ints

Value = str | bool | int | float

CONTINUOUS_RESOLUTION = 1e-6
"""Solvers cannot tell x < 5 from x <= 5, so a strict inequality must hold by this share of the range of x."""
ORIGIN_RESOLUTION = 1e-12
"""The least resolution as a share of a variable's origin, since floating point keeps few more digits."""
LEAST_REACH, MOST_REACH = 0.1, 100
"""Limits on the range of an expression, as multiples of its magnitude.

An unbounded expression is taken to range over at least the first. A bound such as 1e9 often stands for infinity, so no
range counts for more than the second.
"""
BIG_M = 2**12
"""An integer variable's coefficient is taken for a big-M if it is this many times the continuous terms."""

ITSELF = -1

LARGEST_MULTIPLIER = 10**9
LARGEST_COEFFICIENT = 10**12


@dataclass(frozen=True, eq=False)
class Variable:
    """A categorical variable with `values`, or a numeric one without.

    Its state in an option is the index of its value, or for a numeric variable the number itself. A variable with a
    `definition` is an auxiliary Boolean that is true exactly when that formula is.
    """

    name: str
    values: tuple[Value, ...] = ()
    lower: float = -math.inf
    upper: float = math.inf
    integer: bool = False
    definition: Formula | None = field(default=None, repr=False)
    is_measured: bool = False
    """Whether its values are data, as in a catalog's column, and are not chosen by a solver."""
    origin: float = 0.0
    """A large value that the variable stays close to. Solvers get the variable shifted by it."""
    magnitude: float = 1.0
    """The usual distance of a continuous variable from its origin, as a power of two. Tolerances are relative to it."""

    @property
    def is_boolean(self) -> bool:
        return len(self.values) == 2 and self.values[0] is False

    @property
    def is_finite(self) -> bool:
        """Whether it has finitely many values."""
        return bool(self.values) or self.is_fixed or (self.integer and self.upper - self.lower < math.inf)

    @property
    def is_fixed(self) -> bool:
        """Whether it is continuous and its bounds are equal."""
        return not self.values and not self.integer and self.lower == self.upper


Atom = tuple[Variable, int]
"""A variable and an index: the indicator that it takes that value, or with ITSELF a numeric variable's value."""


@dataclass(frozen=True, eq=False)
class Linear:
    """An affine expression: a coefficient for each atom, and a constant."""

    terms: Mapping[Atom, float] = field(default_factory=dict)
    constant: float = 0.0

    def __add__(self, other: Linear | float) -> Linear:
        return total([self, other if isinstance(other, Linear) else Linear({}, other)])

    def __sub__(self, other: Linear | float) -> Linear:
        return self + other * -1.0

    def __mul__(self, factor: float) -> Linear:
        terms = {atom: factor * coefficient for atom, coefficient in self.terms.items() if factor * coefficient}
        return Linear(terms, factor * self.constant)

    @cached_property
    def lookup(self) -> tuple[list[Variable], Ints, Floats] | None:
        """The expression as a lookup table: its variables, each one's offset, and a coefficient for each value.

        None if any variable is numeric or auxiliary.
        """
        grouped = self.by_variable()
        if any(not variable.values or variable.definition for variable in grouped):
            return None
        table = [parts.get(at, 0.0) for variable, parts in grouped.items() for at in range(len(variable.values))]
        return list(grouped), np.cumsum([0, *(len(variable.values) for variable in grouped)])[:-1], np.array(table)

    @cached_property
    def numeric_terms(self) -> tuple[list[Variable], Floats] | None:
        """The variables and their coefficients, or None if any variable is categorical."""
        if any(variable.values for variable, _ in self.terms):
            return None
        return [variable for variable, _ in self.terms], np.array(list(self.terms.values()), float)

    @cached_property
    def by_kind(self) -> tuple[Linear, Linear]:
        """The terms of numeric variables with the constant, and the terms of categorical ones."""
        numeric = {atom: c for atom, c in self.terms.items() if not atom[0].values}
        return Linear(numeric, self.constant), Linear({atom: c for atom, c in self.terms.items() if atom[0].values})

    def by_variable(self) -> dict[Variable, dict[int, float]]:
        grouped: dict[Variable, dict[int, float]] = {}
        for (variable, index), coefficient in self.terms.items():
            grouped.setdefault(variable, {})[index] = coefficient
        return grouped

    def span(self, bounds: Mapping[Variable, tuple[float, float]] | None = None) -> tuple[float, float]:
        """Return the least and greatest value, ignoring constraints. `bounds` replace numeric variables' own."""
        low = high = self.constant
        for variable, parts in self.by_variable().items():
            if variable.values:
                reach = [*parts.values(), *([0.0] if len(parts) < len(variable.values) else [])]
            else:
                ends = (bounds or {}).get(variable, (variable.lower, variable.upper))
                reach = [parts[ITSELF] * end if parts[ITSELF] else 0.0 for end in ends]
            low, high = low + min(reach), high + max(reach)
        return low, high

    @cached_property
    def magnitude(self) -> float:
        """The sum of its absolute terms when every variable has its typical magnitude."""
        at_origins = self.constant + sum(c * v.origin for (v, _), c in self.terms.items())
        return abs(at_origins) + self.variable_magnitude

    @cached_property
    def variable_magnitude(self) -> float:
        """The part of `magnitude` that varies: without the constant and the variables' origins."""
        return sum(abs(c) * v.magnitude for (v, _), c in self.terms.items())

    @cached_property
    def resolution(self) -> float:
        """The least difference that counts in a comparison: 0, unless a variable is continuous."""
        continuous = [(v, c) for (v, _), c in self.terms.items() if not (v.values or v.integer or v.is_measured)]
        widths = [(v.upper - v.lower if 0 < v.upper - v.lower < math.inf else v.magnitude, c) for v, c in continuous]
        return resolution_of(
            self.magnitude,
            reach=sum(abs(c) * width for width, c in widths),
            usual=sum(abs(c) * v.magnitude for v, c in continuous),
            offset=sum(abs(c * v.origin) for v, c in continuous),
            discrete=max((abs(c) for (v, _), c in self.terms.items() if v.values or v.integer), default=0.0),
            is_open=any(c and math.isinf(v.upper - v.lower) for v, c in continuous),
        )


def resolution_of(magnitude: float, reach: float, usual: float, offset: float, discrete: float, is_open: bool) -> float:
    """Return the resolution of an expression of this magnitude.

    `reach`, `usual` and `offset` add up its continuous terms at the variables' widths, magnitudes and origins.
    `discrete` is its largest other coefficient, and `is_open` says whether a continuous variable lacks a bound.
    """
    size = BIG_M * usual if discrete > BIG_M * usual else magnitude
    if is_open:
        reach = max(reach, LEAST_REACH * size)
    return max(CONTINUOUS_RESOLUTION * min(reach, MOST_REACH * size), ORIGIN_RESOLUTION * offset)


@dataclass(frozen=True, eq=False)
class Member:
    """True where a categorical variable takes one of the values with these indices."""

    variable: Variable
    indices: frozenset[int]


@dataclass(frozen=True, eq=False)
class Not:
    part: Formula


@dataclass(frozen=True, eq=False)
class AllOf:
    parts: tuple[Formula, ...]


@dataclass(frozen=True, eq=False)
class AnyOf:
    parts: tuple[Formula, ...]


@dataclass(frozen=True, eq=False)
class Compare:
    """True where `linear` compares with zero as `operator` says."""

    linear: Linear
    operator: Literal["<=", "<", "=="]


@dataclass(frozen=True, eq=False)
class Table:
    """A table constraint: true where the variables' value indices form one of `rows`."""

    variables: tuple[Variable, ...]
    rows: Ints


Formula = Member | Not | AllOf | AnyOf | Compare | Table
TRUE = AllOf(())
FALSE = AnyOf(())


@dataclass(frozen=True, eq=False)
class Constraint:
    """A formula with the name that messages use for it: a rule's text, or its line in a model file."""

    name: str
    formula: Formula


def boolean(name: str) -> Variable:
    return Variable(name, (False, True))


def equals(variable: Variable, index: int = 1) -> Member:
    """Return the formula that a variable takes the value with this index; by default, that a Boolean is true."""
    return Member(variable, frozenset([index]))


def number(variable: Variable) -> Linear:
    """Return a variable as an expression. A categorical one must have numbers or truth values as its values."""
    if not variable.values:
        return Linear({(variable, ITSELF): 1.0})
    return Linear({(variable, index): float(value) for index, value in enumerate(variable.values) if float(value)})


def total(parts: Iterable[Linear]) -> Linear:
    """Return the sum of the expressions."""
    amounts: dict[Atom, list[float]] = {}
    constants = []
    for part in parts:
        constants.append(part.constant)
        for atom, coefficient in part.terms.items():
            amounts.setdefault(atom, []).append(coefficient)
    return Linear({atom: c for atom, each in amounts.items() if (c := _decimal_sum(each))}, _decimal_sum(constants))


def _decimal_sum(amounts: list[float]) -> float:
    """Add the amounts, and drop the rounding error where they cancel, so that 0.1 + 0.2 - 0.3 is 0."""
    result, size = sum(amounts), sum(map(abs, amounts))
    if not abs(result) < size / 8 < math.inf or float(result).is_integer():
        return result
    return round(result, 14 - math.ceil(math.log10(size)))


def indicator(formula: Formula) -> Linear:
    """Return an expression that is 1 where the formula holds, and 0 elsewhere."""
    if isinstance(formula, Member):
        return Linear({(formula.variable, index): 1.0 for index in sorted(formula.indices)})
    if isinstance(formula, Not):
        return indicator(formula.part) * -1.0 + 1.0
    return number(Variable("condition", (False, True), definition=formula))


def implies(condition: Formula, consequence: Formula) -> Formula:
    return AnyOf((Not(condition), consequence))


def equivalent(left: Formula, right: Formula) -> Formula:
    return Compare(indicator(left) - indicator(right), "==")


def compare(left: Linear, operator: str, right: Linear | float) -> Formula:
    """Return the formula `left operator right`, for any of the six comparison operators."""
    difference = left - right if operator[0] != ">" else (left - right) * -1.0
    if operator in ("==", "!="):
        return Compare(difference, "==") if operator == "==" else Not(Compare(difference, "=="))
    return Compare(difference, "<=" if operator.endswith("=") else "<")


def variables_in(term: Formula | Linear) -> Iterator[Variable]:
    """Yield the variables that a term depends on, expanding auxiliary ones. A variable may repeat."""
    return _variables_in(term, set())


def _variables_in(term: Formula | Linear, opened: set[Variable]) -> Iterator[Variable]:
    match term:
        case Member() | Linear():
            for variable in [term.variable] if isinstance(term, Member) else term.by_variable():
                if variable.definition is None:
                    yield variable
                elif variable not in opened:
                    opened.add(variable)
                    yield from _variables_in(variable.definition, opened)
        case Not():
            yield from _variables_in(term.part, opened)
        case AllOf() | AnyOf():
            for part in term.parts:
                yield from _variables_in(part, opened)
        case Compare():
            yield from _variables_in(term.linear, opened)
        case Table():
            yield from term.variables


def push_negation(formula: Formula) -> Member | AllOf | AnyOf | Compare | Table:
    """Return an equivalent formula that does not start with a negation, by De Morgan's laws."""
    if not isinstance(formula, Not):
        return formula
    match part := formula.part:
        case Not():
            return push_negation(part.part)
        case Member():
            return Member(part.variable, frozenset(range(len(part.variable.values))) - part.indices)
        case AllOf():
            return AnyOf(tuple(map(Not, part.parts)))
        case AnyOf():
            return AllOf(tuple(map(Not, part.parts)))
        case Compare(operator="=="):
            return AnyOf((Compare(part.linear, "<"), Compare(part.linear * -1.0, "<")))
        case Compare():
            return Compare(part.linear * -1.0, "<" if part.operator == "<=" else "<=")
        case Table():
            return AllOf(tuple(Not(AllOf(tuple(map(equals, part.variables, row)))) for row in part.rows.tolist()))


def conjuncts(formula: Formula) -> list[Formula]:
    """Split a formula into parts that must all hold, none of which is a conjunction."""
    formula = push_negation(formula)
    return [part for whole in formula.parts for part in conjuncts(whole)] if isinstance(formula, AllOf) else [formula]


def whole_multiple(linear: Linear) -> Linear | None:
    """Return the least positive multiple of `linear` that takes only integer values, unless it is too large."""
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
    """Return the least integers in the same ratios, if the values are fractions with small denominators."""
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
