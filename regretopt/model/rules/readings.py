"""Supplies the terms of one rule or expression, over variables that a solver chooses."""

from regretopt import limits
from regretopt.errors import InputError
from regretopt.model.names import Names, level_indices
from regretopt.model.terms import (
    ITSELF,
    AllOf,
    AnyOf,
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

CASES = 1_000
"""That abs, min and max may split a rule into, and comparisons that a person's lists may stand for."""
PRODUCTS = 20_000
"""Hidden variables that abs, min and max may add to a criterion."""


class Reading:
    """The greatest of several quantities is a placeholder until a comparison or a criterion takes it apart."""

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
        """Numbers with no unit of their own are in the one that was meant."""
        return self.names.unit_of(name) or meant

    def offered(self, variable: Variable) -> list[Value]:
        """The levels that an error may suggest."""
        return list(variable.values)

    def has_mixed_units(self, name: str) -> bool:
        """Whether the unit of its numbers depends on which rows exist."""
        return False

    def indicator(self, formula: Formula) -> Linear:
        return indicator(formula)

    def same_level(self, first: Variable, second: Variable) -> Formula:
        pairs = [
            (Member(first, level_indices(first, v)), Member(second, level_indices(second, v))) for v in first.values
        ]
        return AnyOf(tuple(AllOf(pair) for pair in pairs if pair[1].indices))

    def among(self, quantity: Linear, values: list[Linear]) -> Formula:
        if self.is_requirement:
            self._listed += len(values)
            limits.at_most(self._listed, CASES, "numbers in a requirement's lists")
        return AnyOf(tuple(self.compare(quantity, "==", value) for value in values))

    def greatest(self, operands: list[Linear]) -> Linear:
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
        """The finished rule."""
        return formula

    def expression(self, linear: Linear) -> Linear:
        """The finished expression."""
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
        if self._cases > CASES or 2**still_to_split > CASES:
            raise InputError(f"abs, min and max split this into too many cases: the limit is {CASES:,}")

    def _below_zero(self, linear: Linear, operator: str) -> Formula:
        """A maximum is small if every operand is, and large if any is."""
        placeholders = self._placeholders(linear)
        self._count_case(len(placeholders))
        if not placeholders:
            return compare(linear, operator, 0.0)
        factor = linear.terms[placeholders[0], ITSELF]
        rest = linear - number(placeholders[0]) * factor
        cases = tuple(self._below_zero(rest + each * factor, operator) for each in self._operands[placeholders[0]])
        return AllOf(cases) if factor > 0 else AnyOf(cases)

    def _positive_part(self, linear: Linear) -> Linear:
        """max(linear, 0): each term counts where it is chosen and the whole is positive."""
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
            worths = (parts.get(at, 0.0) + linear.constant for at in range(len(variable.values)))
            return Linear({(variable, at): worth for at, worth in enumerate(worths) if worth > 0})
        self._products += len(linear.terms)
        limits.at_most(self._products, PRODUCTS, "terms under abs, min and max")
        positive = Variable("condition", (False, True), definition=compare(linear, ">", 0.0))
        terms = (indicator(AllOf((equals(positive), equals(*atom)))) * worth for atom, worth in linear.terms.items())
        return total([number(positive) * linear.constant, *terms])
