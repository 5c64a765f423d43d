"""Builds the terms of one rule or expression, over a model's variables or a catalog's rows.

In a catalog a value may be unknown. It is then treated as the whole real line, so a condition is certain, possible or
impossible in each row. A row satisfies a rule only if that is certain, as in Kleene's three-valued logic.
"""

from typing import NamedTuple

import numpy as np

from regretopt import limits
from regretopt.arrays import Bools, Floats
from regretopt.errors import InputError
from regretopt.model.catalog import Catalog, Computed
from regretopt.model.evaluation import rounding_slack
from regretopt.model.names import Names, folded_levels, level_indices
from regretopt.model.terms import (
    ITSELF,
    AllOf,
    AnyOf,
    Compare,
    Formula,
    Linear,
    Member,
    Not,
    Value,
    Variable,
    compare,
    equals,
    indicator,
    number,
    total,
)
from regretopt.model.units import PLAIN_MULTIPLES

MAX_CASES = 1_000
"""The most cases that abs, min and max may split a rule into, and the most numbers in a requirement's lists."""
MAX_PRODUCTS = 20_000
"""The most auxiliary variables that abs, min and max may add to a criterion."""


class TermBuilder:
    """Builds terms over a model's variables.

    A maximum of several expressions is a placeholder variable, until `compare` or `expression` linearises it.
    """

    def __init__(self, names: Names, is_requirement: bool = False) -> None:
        self.names = names
        self.is_requirement = is_requirement
        self._operands: dict[Variable, list[Linear]] = {}
        self._cases = self._products = self._listed = 0

    def number(self, name: str) -> Linear:
        return self.names.number(name)

    def choice(self, name: str) -> Variable:
        return self.names.choice(name)

    def truth(self, name: str) -> Formula:
        return self.names.truth(name)

    def is_numeric(self, name: str) -> bool:
        return self.names.is_numeric(name)

    def unit_of(self, name: str, meant: str) -> str:
        """Return the unit of the name's numbers, or `meant` if they have none."""
        return self.names.unit_of(name) or meant

    def suggested_levels(self, variable: Variable) -> list[Value]:
        """Return the levels that an error message may suggest."""
        return list(variable.values)

    def has_mixed_units(self, name: str) -> bool:
        """Return whether the unit of the name's numbers depends on which rows exist."""
        return False

    def indicator(self, formula: Formula) -> Linear:
        return indicator(formula)

    def same_level(self, first: Variable, second: Variable) -> Formula:
        """Return the formula that two categorical variables take the same value."""
        pairs = [
            (Member(first, level_indices(first, v)), Member(second, level_indices(second, v))) for v in first.values
        ]
        return AnyOf(tuple(AllOf(pair) for pair in pairs if pair[1].indices))

    def among(self, quantity: Linear, values: list[Linear]) -> Formula:
        """Return the formula that the quantity equals one of the values."""
        if self.is_requirement:
            self._listed += len(values)
            limits.at_most(self._listed, MAX_CASES, "numbers in a requirement's lists")
        return AnyOf(tuple(self.compare(quantity, "==", value) for value in values))

    def greatest(self, operands: list[Linear]) -> Linear:
        """Return the maximum of the operands."""
        self._operands[placeholder := Variable("max")] = operands
        return number(placeholder)

    def compare(self, left: Linear, operator: str, right: Linear) -> Formula:
        if not self._placeholders(left) and not self._placeholders(right):
            return compare(left, operator, right)
        if operator in ("==", "!="):
            same = AllOf((self._below_zero(left - right, "<="), self._below_zero(right - left, "<=")))
            return same if operator == "==" else Not(same)
        return self._below_zero(left - right if operator[0] == "<" else right - left, operator.replace(">", "<"))

    def rule(self, formula: Formula) -> Formula:
        """Return the finished form of a rule's formula."""
        return formula

    def expression(self, linear: Linear) -> Linear:
        """Return the finished form of an expression, with each maximum linearised."""
        parts = [linear]
        for placeholder in self._placeholders(linear):
            greatest, *others = map(self.expression, self._operands[placeholder])
            for other in others:
                greatest += self._positive_part(other - greatest)
            parts += [term * linear.terms[placeholder, ITSELF] for term in (number(placeholder) * -1.0, greatest)]
        return total(parts) if len(parts) > 1 else linear

    def _placeholders(self, linear: Linear) -> list[Variable]:
        return [variable for variable, _ in linear.terms if variable in self._operands] if self._operands else []

    def _count_case(self, still_to_split: int) -> None:
        self._cases += 1
        if self._cases > MAX_CASES or 2**still_to_split > MAX_CASES:
            raise InputError(f"abs, min and max split this into too many cases: the limit is {MAX_CASES:,}")

    def _below_zero(self, linear: Linear, operator: str) -> Formula:
        """Return `linear < 0` or `linear <= 0`, split into a case for each operand of each maximum."""
        placeholders = self._placeholders(linear)
        self._count_case(len(placeholders))
        if not placeholders:
            return compare(linear, operator, 0.0)
        factor = linear.terms[placeholders[0], ITSELF]
        rest = linear - number(placeholders[0]) * factor
        cases = tuple(self._below_zero(rest + each * factor, operator) for each in self._operands[placeholders[0]])
        return AllOf(cases) if factor > 0 else AnyOf(cases)

    def _positive_part(self, linear: Linear) -> Linear:
        """Linearise max(linear, 0): each term counts where it is chosen and the whole is positive."""
        self._count_case(0)
        low, high = linear.span()
        if low >= 0 or high <= 0:
            return linear if low >= 0 else Linear()
        grouped = linear.by_variable()
        if numeric := [variable.name for variable in grouped if not variable.values]:
            raise InputError(
                f"a criterion cannot take abs, min or max of the numeric variable {numeric[0]}; "
                "give the result a variable of its own in the model, or use breaks"
            )
        if len(grouped) == 1:
            ((variable, parts),) = grouped.items()
            amounts = (parts.get(at, 0.0) + linear.constant for at in range(len(variable.values)))
            return Linear({(variable, at): amount for at, amount in enumerate(amounts) if amount > 0})
        self._products += len(linear.terms)
        limits.at_most(self._products, MAX_PRODUCTS, "terms under abs, min and max")
        positive = Variable("condition", (False, True), definition=compare(linear, ">", 0.0))
        terms = (indicator(AllOf((equals(positive), equals(*atom)))) * amount for atom, amount in linear.terms.items())
        return total([number(positive) * linear.constant, *terms])


class _Interval(NamedTuple):
    """The interval in which a quantity lies, in each row."""

    low: Floats
    high: Floats
    magnitude: Floats
    """The sum of its absolute terms, which sets how much rounding error to allow."""


class CatalogTermBuilder(TermBuilder):
    """Builds terms over a catalog's rows.

    A missing value is an error in the instance's own rules and criteria, but not in a person's requirement.
    """

    names: Catalog

    def __init__(self, catalog: Catalog, is_requirement: bool = False) -> None:
        super().__init__(catalog, is_requirement)
        self._rows = catalog.evaluator(np.arange(len(catalog)))
        self._numbers: dict[str, Linear] = {}
        self._intervals: dict[Variable, _Interval] = {}
        self._unknown: dict[Variable, Bools] = {}
        self._same: dict[tuple[Variable, Variable], Formula] = {}

    def number(self, name: str) -> Linear:
        column = self.names.column(name)
        if column.name not in self._numbers:
            is_yes_or_no = column.quantities.fault and not self.names.neither_yes_nor_no(name)
            self._numbers[column.name] = self.indicator(self.truth(name)) if is_yes_or_no else self._measured(name)
        return self._numbers[column.name]

    def _measured(self, name: str) -> Linear:
        column = self.names.column(name)
        if self.is_requirement and not self.is_numeric(name):  # the cell at fault may be in an excluded row
            raise InputError(f"{name} cannot be read as numbers; compare it with == or != to a value in quotes")
        values = column.numbers(leniently=self.is_requirement)
        self._check(name)
        unknown = np.isnan(values) | column.unknown
        low, high = np.where(unknown, -np.inf, values), np.where(unknown, np.inf, values)
        return self._quantity(values, _Interval(low, high, np.where(unknown, 0, np.abs(values))))

    def choice(self, name: str) -> Variable:
        variable = self.names.choice(name)
        if variable not in self._unknown:
            self._check(name)
            self._unknown[variable] = self.names.column(name).unknown
        return variable

    def truth(self, name: str) -> Formula:
        self.choice(name)
        return self.names.truth(name)

    def is_numeric(self, name: str) -> bool:
        column = self.names.column(name)
        return (column.readable_quantities if self.is_requirement else column.quantities).fault is None

    def unit_of(self, name: str, meant: str) -> str:
        return self.names.unit_of(name) if meant in PLAIN_MULTIPLES else super().unit_of(name, meant)

    def suggested_levels(self, variable: Variable) -> list[Value]:
        return self.names.levels_in_use(variable.name) if self.is_requirement else super().suggested_levels(variable)

    def has_mixed_units(self, name: str) -> bool:
        return self.names.column(name).has_mixed_units

    def indicator(self, formula: Formula) -> Linear:
        sure, possible = (bound.astype(float) for bound in self._truth_bounds(formula))
        return self._quantity(sure, _Interval(sure, possible, possible))

    def same_level(self, first: Variable, second: Variable) -> Formula:
        if (first, second) not in self._same:
            index = {level: at for at, level in enumerate(folded_levels(second))}
            counterparts = np.array([index.get(level, -1) for level in folded_levels(first)])
            same = counterparts[self._rows.indices(first)] == self._rows.indices(second)
            self._same[first, second] = self._condition(same, self._unknown[first] | self._unknown[second])
        return self._same[first, second]

    def among(self, quantity: Linear, values: list[Linear]) -> Formula:
        others = super().among(quantity, [value for value in values if value.terms])
        constants = np.sort([value.constant for value in values if not value.terms])
        if not len(constants):
            return others
        low, high, magnitude = self._interval(quantity)
        slack = rounding_slack(2 * magnitude)
        within = np.searchsorted(constants, high + slack, "right") > np.searchsorted(constants, low - slack)
        return AnyOf((self._condition(within, within & (low < high)), others))

    def greatest(self, operands: list[Linear]) -> Linear:
        span, values = self._interval(operands[0]), self._rows.value(operands[0])
        for operand in operands[1:]:
            span = _Interval(*map(np.maximum, span, self._interval(operand)))
            values = np.maximum(values, self._rows.value(operand))
        return self._quantity(values, span)

    def rule(self, formula: Formula) -> Formula:
        return equals(Computed("rule", (False, True), states=self._truth_bounds(formula)[0]))

    def _check(self, name: str) -> None:
        if not self.is_requirement:
            self.names.refuse_gaps(name)

    def _quantity(self, values: Floats, span: _Interval) -> Linear:
        self._intervals[variable := Computed("quantity", is_measured=True, states=values)] = span
        return number(variable)

    def _condition(self, holds: Bools, unknown: Bools) -> Formula:
        self._unknown[variable := Computed("condition", (False, True), states=holds)] = unknown
        return equals(variable)

    def _interval(self, linear: Linear) -> _Interval:
        low, high = (np.full(len(self.names), float(linear.constant)) for _ in range(2))
        magnitude = np.abs(low)
        for (variable, _), factor in linear.terms.items():
            span = self._intervals[variable]
            low += factor * (span.low if factor > 0 else span.high)
            high += factor * (span.high if factor > 0 else span.low)
            magnitude += abs(factor) * span.magnitude
        return _Interval(low, high, magnitude)

    def _truth_bounds(self, formula: Formula) -> tuple[Bools, Bools]:
        """Return the rows in which the formula certainly holds, and those in which it possibly does."""
        match formula:
            case Member():
                holds, unknown = self._rows.holds(formula), self._unknown[formula.variable]
                return holds & ~unknown, holds | unknown
            case Not():
                sure, possible = self._truth_bounds(formula.part)
                return ~possible, ~sure
            case AllOf() | AnyOf():
                combine = np.logical_and if isinstance(formula, AllOf) else np.logical_or
                sure = possible = np.full(len(self.names), isinstance(formula, AllOf))
                for part_is_sure, part_is_possible in map(self._truth_bounds, formula.parts):
                    sure, possible = combine(sure, part_is_sure), combine(possible, part_is_possible)
                return sure, possible
        assert isinstance(formula, Compare)
        low, high, magnitude = self._interval(formula.linear)
        slack = rounding_slack(magnitude)
        if formula.operator == "==":
            return (high <= slack) & (low >= -slack), (low <= slack) & (high >= -slack)
        return (high <= slack, low <= slack) if formula.operator == "<=" else (high < -slack, low < -slack)
