"""Turns the text of a rule into a formula, and that of an expression into a linear term."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from regretopt import limits
from regretopt.errors import InputError, located, unknown
from regretopt.model.catalog import Catalog
from regretopt.model.names import Names, fold, folded_levels, label, level_indices
from regretopt.model.rules import syntax
from regretopt.model.rules.readings import CatalogTermBuilder, TermBuilder
from regretopt.model.rules.syntax import Node, unquote
from regretopt.model.terms import (
    FALSE,
    TRUE,
    AllOf,
    AnyOf,
    Constraint,
    Formula,
    Linear,
    Member,
    Not,
    Value,
    Variable,
    implies,
    total,
)
from regretopt.model.units import PLAIN_MULTIPLES, clash, conversion, conversion_for, converted

REQUIREMENT_PARTS = 1_000
"""The most names, numbers and operations in a requirement. A list of plain values counts as one."""


def read_rule(
    text: str,
    names: Names,
    *,
    levels_must_exist: bool = True,
    gaps_fail: bool = False,
    units: Mapping[str, str] | None = None,
) -> Constraint:
    """Parse a rule, and bind its names to a catalog's columns or a model's variables.

    A level that no option has is taken for a typing error. Turn `levels_must_exist` off for a rule that was stated
    before the options changed. `gaps_fail` is for a person's requirement: a missing or unreadable value is then no
    error, and its row satisfies the rule only if it would whatever the value. `units` gives, by name, the unit in which
    bare numbers were meant.
    """
    with located(f"rule {text[:200]!r}"):
        tree = syntax.parse(text)
        if gaps_fail:
            limits.at_most(_parts_in(tree), REQUIREMENT_PARTS, "parts in a requirement")
        binder = _Binder(_builder(names, gaps_fail), levels_must_exist, units or {})
        return Constraint(text, binder.builder.rule(binder.condition(tree)))


def read_expression(text: str, names: Names, unit: str | None = None) -> Linear:
    """Parse a linear expression and bind its names. `unit` is that of the result, where it is stated."""
    with located(f"expression {text[:200]!r}"):
        tree, binder = syntax.parse(text), _Binder(_builder(names, False), True, {})
        return binder.builder.expression(binder.quantity(tree, binder.units.of_expression(tree, unit)))


def value_rule(name: str, operator: str, value: Value, unit: str = "") -> str:
    """The text of a rule that compares a name with a value, whatever characters either holds."""
    if isinstance(value, str | bool):
        written = syntax.quote(value) if isinstance(value, str) else label(value)
    else:
        written = syntax.written_measure(value, unit)
    return f"{syntax.written_name(name)} {operator} {written}"


@dataclass
class _Factors:
    """The conversion factors that bring the names and the units in one comparison to a common unit."""

    names: dict[str, float] = field(default_factory=dict)
    units: dict[str, float] = field(default_factory=dict)


@dataclass
class _Leaves:
    """The names, units and bare numbers that occur in a comparison or expression."""

    names: dict[str, None] = field(default_factory=dict)
    units: dict[str, None] = field(default_factory=dict)
    has_bare_amount: bool = False
    has_multiplier: bool = False

    def gather(self, node: Node, is_multiplier: bool = False) -> None:
        parts = [child for child in node.children if not isinstance(child, str)]
        match node.data:
            case "name":
                self.names[syntax.unquote(node.children[0])] = None
            case "measure":
                self.units[syntax.measure(node)[1]] = None
            case "product":
                amounts = [
                    part.data in syntax.ARITHMETIC and any(n.data in ("name", "measure") for n in part.iter_subtrees())
                    for part in parts
                ]
                for part, is_amount in zip(parts, amounts, strict=True):
                    self.gather(part, is_multiplier or (any(amounts) and not is_amount))
            case "sum" | "negative" | "call":
                for part in parts:
                    self.gather(part, is_multiplier)
            case _ if is_multiplier:
                self.has_multiplier = True
            case _:
                self.has_bare_amount |= node.data != "number" or float(str(node.children[0])) != 0


def mixed_units_error(name: str, unit: str, in_rule: bool = False) -> InputError:
    """Return the error for a bare number that is compared with a column of mixed units."""
    own = f"write the number with its unit, as in {syntax.written_measure(2, unit)}, or " if in_rule else ""
    return InputError(
        f"{name} has cells in different units, so a bare number could be in any of them; "
        f'{own}state the unit under [columns], as in {name} = {{ unit = "{unit}" }}'
    )


class _RuleUnits:
    """Works out the unit conversions in a rule. `meant` gives, by name, the unit of the rule's bare numbers."""

    def __init__(self, builder: TermBuilder, meant: Mapping[str, str]) -> None:
        self._builder = builder
        self._meant = {fold(name): unit for name, unit in meant.items()}

    def of_comparison(self, sides: Iterable[Node]) -> _Factors:
        leaves = _Leaves()
        for side in sides:
            leaves.gather(side)
        return self._factors(leaves)

    def of_expression(self, node: Node, unit: str | None) -> _Factors:
        """Return the factors for a criterion's expression. Its unit is its columns', or for a plain sum `unit`."""
        leaves = _Leaves()
        leaves.gather(node)
        own = {name: self._builder.names.unit_of(name) for name in leaves.names}
        is_plain = not (leaves.has_multiplier or leaves.has_bare_amount)
        if unit and is_plain and all(each and conversion(each, unit) for each in own.values()):
            return _RuleUnits(self._builder, dict.fromkeys(own, unit))._factors(leaves)
        if mixed := self._mixed(leaves):
            raise mixed_units_error(mixed[0], own[mixed[0]])
        return self._factors(leaves)

    def _mixed(self, leaves: _Leaves) -> list[str]:
        return [
            name for name in leaves.names if not self._meant.get(fold(name)) and self._builder.has_mixed_units(name)
        ]

    def _factors(self, leaves: _Leaves) -> _Factors:
        factors, units = _Factors(), {}
        for name in leaves.names:
            meant = self._meant.get(fold(name))
            own = self._builder.unit_of(name, meant or "")
            units[name] = meant if meant or (meant == "" and own in PLAIN_MULTIPLES) else own
            factors.names[name] = _factor(name, own, units[name])
        measured = {name: unit for name, unit in units.items() if unit}
        target, mixed = next(iter(measured.values()), ""), self._mixed(leaves)
        is_bare = leaves.has_bare_amount or len(measured) < len(units)
        if mixed and is_bare:
            raise mixed_units_error(mixed[0], units[mixed[0]], in_rule=True)
        spellings = dict.fromkeys(measured.values())
        unequal = next((pair for pair in combinations(spellings, 2) if conversion(*pair) not in (None, 1)), None)
        # A multiplier may be the author's own conversion, which must not be made twice.
        if unequal and (is_bare or (leaves.has_multiplier and not leaves.units and not mixed)):
            raise InputError(
                f"this has columns in {unequal[0]} and in {unequal[1]}, so a bare number is ambiguous; "
                "write amounts with their unit, or give the columns the same unit under [columns]"
            )
        if unequal or mixed or leaves.units:
            for name, unit in measured.items():
                factors.names[name] *= _factor(name, unit, target)
        for unit in leaves.units:
            if not target and conversion(unit, "") is None:
                subject = next(iter(units), "what it is compared with")
                raise InputError(f"{subject} has no unit; leave out {unit}, or state its unit")
            factors.units[unit] = _factor(next(iter(measured), ""), unit, target)
        return factors


def _factor(name: str, source: str, target: str) -> float:
    if (factor := conversion_for(name, source, target)) is None:
        raise InputError(f"{name}: {clash(source, target)}")
    return factor


def _multiply(left: Linear, operator: str, right: Linear) -> Linear:
    """Multiply or divide two expressions, or raise an error if the result is not linear."""
    if right.terms and (left.terms or operator == "/"):
        raise InputError("this is not linear: multiply and divide by constants only")
    if operator == "*":
        return right * left.constant if right.terms else left * right.constant
    if right.constant == 0:
        raise InputError("division by zero")
    return left * (1 / right.constant)


def _builder(names: Names, is_requirement: bool) -> TermBuilder:
    return (
        CatalogTermBuilder(names, is_requirement) if isinstance(names, Catalog) else TermBuilder(names, is_requirement)
    )


def _parts_in(node: Node) -> int:
    parts = [child for child in node.children if not isinstance(child, str)]
    plain = ("number", "measure", "text") if node.data == "values" else ()
    return 1 + sum(_parts_in(part) for part in parts if part.data not in plain)


class _Binder:
    """Walks a parse tree, and turns each node into a formula or a linear expression."""

    def __init__(self, builder: TermBuilder, levels_must_exist: bool, units: Mapping[str, str]) -> None:
        self.builder = builder
        self.levels_must_exist = levels_must_exist
        self.units = _RuleUnits(builder, units)
        # The middle of a chain is read twice, which would double the work at every level of nesting.
        self._counted: dict[int, Linear] = {}

    def condition(self, node: Node) -> Formula:
        parts: list[Any] = node.children
        match node.data:
            case "implication":
                return implies(self.condition(parts[0]), self.condition(parts[1]))
            case "disjunction":
                return AnyOf(tuple(map(self.condition, parts)))
            case "conjunction":
                return AllOf(tuple(map(self.condition, parts)))
            case "negated":
                return Not(self.condition(parts[0]))
            case "comparison":
                links = tuple(self._comparison(*parts[at : at + 3]) for at in range(0, len(parts) - 1, 2))
                return links[0] if len(links) == 1 else AllOf(links)
            case "among" | "not_among":
                among = self._among(parts[0], parts[1].children)
                return among if node.data == "among" else Not(among)
            case "contains":
                variable, wanted = self.builder.choice(_name(parts[0])), fold(unquote(parts[1]))
                return Member(variable, frozenset(at for at, v in enumerate(folded_levels(variable)) if wanted in v))
            case "true" | "false":
                return TRUE if node.data == "true" else FALSE
            case "name":
                return self.builder.truth(_name(node))
        raise InputError("expected a condition, such as price <= 100")

    def quantity(self, node: Node, factors: _Factors) -> Linear:
        parts: list[Any] = node.children
        match node.data:
            case "number":
                result = Linear({}, float(parts[0]))
            case "measure":
                amount, unit = syntax.measure(node)
                result = Linear({}, converted(amount, factors.units[unit]))
            case "name":
                result, factor = self.builder.number(_name(node)), factors.names[_name(node)]
                return result if factor == 1 else result * factor
            case "negative":
                return self.quantity(parts[1], factors) * -1.0
            case "sum":
                signs = [1.0, *(1.0 if sign == "+" else -1.0 for sign in parts[1::2])]
                terms = zip(parts[::2], signs, strict=True)
                result = total(self.quantity(part, factors) * sign for part, sign in terms)
            case "product":
                result = self.quantity(parts[0], factors)
                for operator, part in zip(parts[1::2], parts[2::2], strict=True):
                    result = _multiply(result, operator, self.quantity(part, factors))
            case "call":
                return self._call(fold(parts[0]), [self.quantity(part, factors) for part in parts[1:]])
            case "text":
                raise InputError(f"{parts[0]} is text; compare it with == or != to a name")
            case "true" | "false":
                return Linear({}, float(node.data == "true"))
            case _:
                if id(node) not in self._counted:
                    self._counted[id(node)] = self.builder.indicator(self.condition(node))
                return self._counted[id(node)]
        if not all(math.isfinite(value) for value in (result.constant, *result.terms.values())):
            raise InputError("a number is too large")
        return result

    def _call(self, function: str, operands: list[Linear]) -> Linear:
        if function not in ("abs", "min", "max"):
            raise unknown("function", function, ("abs", "min", "max"))
        if (function == "abs") != (len(operands) == 1):
            raise InputError("abs takes one value, and min and max take two or more")
        sign = -1.0 if function == "min" else 1.0
        operands = [operands[0], operands[0] * -1.0] if function == "abs" else [each * sign for each in operands]
        if not any(operand.terms for operand in operands):
            return Linear({}, sign * max(operand.constant for operand in operands))
        return self.builder.greatest(operands) * sign

    def _comparison(self, left: Node, operator: str, right: Node) -> Formula:
        if operator in ("==", "!=") and (same := self._same_level(left, right) or self._same_level(right, left)):
            return same if operator == "==" else Not(same)
        factors = self.units.of_comparison([left, right])
        return self.builder.compare(self.quantity(left, factors), str(operator), self.quantity(right, factors))

    def _among(self, left: Node, values: list[Node]) -> Formula:
        levels: dict[Variable, set[int]] = {}
        others: list[Formula] = []
        amounts = []
        for value in values:
            same = self._same_level(left, value) or self._same_level(value, left)
            if isinstance(same, Member):
                levels.setdefault(same.variable, set()).update(same.indices)
            elif same:
                others.append(same)
            else:
                amounts.append(value)
        if amounts:
            factors = self.units.of_comparison([left, *amounts])
            quantity, *listed = (self.quantity(node, factors) for node in (left, *amounts))
            others.append(self.builder.among(quantity, listed))
        parts = (*(Member(variable, frozenset(indices)) for variable, indices in levels.items()), *others)
        return parts[0] if len(parts) == 1 else AnyOf(parts)

    def _same_level(self, left: Node, right: Node) -> Formula | None:
        """Return the formula that the sides have the same level, or None if they are numeric."""
        if left.data != "name":
            return None
        if right.data in ("true", "false"):
            truth = self.builder.truth(_name(left))
            return truth if right.data == "true" else Not(truth)
        if right.data == "text":
            return self._has_level(_name(left), unquote(right.children[0]))
        if self.builder.is_numeric(_name(left)):
            return None
        if right.data == "number":
            return self._has_level(_name(left), str(right.children[0]))
        if right.data not in ("name", "measure"):
            return None
        first, written = self.builder.choice(_name(left)), unquote(right.children[0])
        if right.data == "measure" or level_indices(first, written):
            raise InputError(f"put the value {written} in quotes")
        return self.builder.same_level(first, self.builder.choice(written))

    def _has_level(self, name: str, level: str) -> Formula:
        variable = self.builder.choice(name)
        indices = level_indices(variable, level)
        if not indices and self.levels_must_exist:
            raise unknown(f"value of {variable.name}", level, map(label, self.builder.suggested_levels(variable)))
        return Member(variable, indices)


def _name(node: Node) -> str:
    if node.data != "name":
        raise InputError("contains needs a name on its left")
    return unquote(node.children[0])
