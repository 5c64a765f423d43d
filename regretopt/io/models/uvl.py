"""Reads the Universal Variability Language (UVL): turns what `uvl_parser` has parsed into a model.

UVL's arithmetic is made linear: a product of selections is a conjunction, and a comparison of quotients is multiplied
out.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path

from regretopt.errors import InputError, located, unknown
from regretopt.io.models.feature_tree import FeatureTree
from regretopt.io.models.uvl_parser import Feature, Node, Outline, ParsedConstraint, cardinality, dotted
from regretopt.model.configurations import Model
from regretopt.model.terms import (
    FALSE,
    ITSELF,
    TRUE,
    AllOf,
    AnyOf,
    Formula,
    Linear,
    Not,
    Variable,
    compare,
    equals,
    equivalent,
    implies,
    indicator,
    number,
    total,
)

MAX_PRODUCTS = 5_000
MAX_FLOOR_STEPS = 1_000

Clone = tuple[int, ...]
"""Identifies a copy of a feature: an index for each ancestor that has a feature cardinality."""


def read_uvl(path: Path) -> Model:
    return _Expansion(Outline(path)).model


class _Expansion:
    """Builds the model, with a variable for each copy of each feature."""

    def __init__(self, outline: Outline) -> None:
        self.outline, self.tree = outline, FeatureTree()
        self.copies: defaultdict[Feature, dict[Clone, Variable]] = defaultdict(dict)
        self.values: dict[Variable, Variable] = {}
        self.tree.root(self._expand(outline.root, ()), outline.root.place)
        for feature, copies in self.copies.items():
            if () not in copies:
                anywhere = equivalent(
                    equals(self.tree.feature(feature.name)), AnyOf(tuple(map(equals, copies.values())))
                )
                self.tree.rule(feature.place, f"{feature.name} means that some copy has it", anywhere)
        for constraint in outline.constraints:
            with located(constraint.place):
                self.tree.rule(constraint.place, constraint.text, self._constraint(constraint))
        self.model = self.tree.model(outline.notes)

    def _expand(self, feature: Feature, clone: Clone) -> Variable:
        """Add all copies of a feature. Return the first, which is selected exactly when any is."""
        least, most = feature.copies
        copies = [self._copy(feature, (*clone, at) if most > 1 else clone) for at in range(1, most + 1)]
        for at in range(1, most):
            self.tree.child(copies[at - 1], copies[at], at < least, feature.place)
        return copies[0]

    def _copy(self, feature: Feature, clone: Clone) -> Variable:
        variable = self.tree.feature(feature.name + (f"[{','.join(map(str, clone))}]" if clone else ""))
        self.copies[feature][clone] = variable
        for name, amount in feature.amounts.items():
            if not math.isfinite(amount):
                raise InputError(f"{feature.place}: {name} is too large")
            self.tree.attribute(variable, name, amount)
        if feature.kind != "Boolean":
            self._add_value(feature, variable)
        for kind, members, place in feature.groups:
            children = [self._expand(member, clone) for member in members]
            if kind in ("optional", "mandatory"):
                for member, child in zip(members, children, strict=True):
                    self.tree.child(variable, child, kind == "mandatory" and member.copies[0] > 0, member.place)
            else:
                least, most = {"or": (1, math.inf), "alternative": (1, 1)}.get(kind) or cardinality(kind)
                self.tree.group(variable, children, least, int(min(most, len(children))), place)
        return variable

    def _add_value(self, feature: Feature, selected: Variable) -> None:
        """Add the numeric variable of an Integer or Real feature. It is fixed where the feature is absent."""
        if feature.kind == "String":
            raise InputError(f"{feature.place}: the String feature {feature.name} has no finite linear form")
        low, high, is_open = self._bounds(feature)
        if not math.isfinite(high - low):
            cause = f"the {feature.kind} feature {feature.name} is unbounded, so it has no finite linear form"
            raise InputError(f"{feature.place}: {cause}; add a constraint such as x >= 0 & x <= 9")
        integer = feature.kind == "Integer"
        low, high = (math.ceil(low), math.floor(high)) if integer else (low, high)
        value = self.values[selected] = Variable(f"{selected.name}.value", (), low, max(high, low), integer)
        self.tree.variables.append(value)
        rest = (low + high) / 2 if is_open and not integer else min(max(0, value.lower), value.upper)
        resting = compare(number(value), "==", rest)
        self.tree.rule(
            feature.place, f"an absent {feature.name} has no value to choose", implies(equals(selected, 0), resting)
        )

    def _bounds(self, feature: Feature) -> tuple[float, float, bool]:
        """Return a feature's bounds from unconditional comparisons with a number, and whether any is strict."""
        low, high, is_open = -math.inf, math.inf, False
        for constraint in self.outline.constraints:
            for node in _conjuncts(constraint.node):
                if node.data != "comparison":
                    continue
                left, sign, right = node.children
                for name, end, operator in ((left, right, sign), (right, left, sign.translate({60: ">", 62: "<"}))):
                    limit = _literal(end)
                    if limit is None or name.data != "reference" or constraint.prefix + dotted(name) != feature.name:
                        continue
                    is_open |= operator in ("<", ">")
                    step = 1e-9 if feature.kind == "Integer" and operator in ("<", ">") else 0
                    low = max(low, limit + step) if operator in (">", ">=", "==") else low
                    high = min(high, limit - step) if operator in ("<", "<=", "==") else high
        return low, high, is_open

    def _constraint(self, constraint: ParsedConstraint) -> Formula:
        """Return a constraint's formula. One that stays within a cloned subtree holds in each copy of it."""
        named = [self.named(constraint.prefix + dotted(node)) for node in constraint.node.find_data("reference")]
        lines = [[f for f in feature.lineage() if f.copies[1] > 1] if feature else [] for feature, _ in named]
        shared = [level[0] for level in zip(*lines, strict=False) if len(set(level)) == 1]
        if shared and all(feature is shared[-1] for feature, _ in named):
            shared.pop()  # it speaks of the feature as a whole
        if not shared:
            return _Translator(self, constraint.prefix, ()).condition(constraint.node)
        each = self.copies[shared[-1]].items()
        return AllOf(
            tuple(
                implies(equals(v), _Translator(self, constraint.prefix, clone).condition(constraint.node))
                for clone, v in each
            )
        )

    def named(self, name: str) -> tuple[Feature | None, str]:
        """Split a dotted name into the feature that it starts with and the attribute that follows."""
        parts = name.split(".")
        for cut in range(len(parts), 0, -1):
            if feature := self.outline.features.get(".".join(parts[:cut])):
                return feature, ".".join(parts[cut:])
        return None, name


def _conjuncts(node: Node) -> Iterator[Node]:
    yield from (part for child in node.children for part in _conjuncts(child)) if node.data == "conjunction" else [node]


def _literal(node: Node) -> float | None:
    if node.data == "sign" and (value := _literal(node.children[1])) is not None:
        return -value if node.children[0] == "-" else value
    return float(node.children[0]) if node.data == "number" else None


class _Translator:
    """Translates a constraint's parse tree into a formula, within one copy of a subtree."""

    def __init__(self, expansion: _Expansion, prefix: str, clone: Clone) -> None:
        self.expansion, self.prefix, self.clone = expansion, prefix, clone

    def _reference(self, node: Node) -> tuple[Feature, str]:
        if node.data != "reference":
            raise InputError("expected the name of a feature")
        feature, attribute = self.expansion.named(self.prefix + dotted(node))
        if feature is None:
            raise unknown("feature", attribute, self.expansion.outline.features)
        if attribute and attribute not in (known := feature.amounts | feature.texts):
            raise unknown(f"attribute of {feature.name}", attribute, known)
        return feature, attribute

    def _copies(self, feature: Feature) -> list[Variable]:
        return [v for clone, v in self.expansion.copies[feature].items() if clone[: len(self.clone)] == self.clone]

    def _present(self, feature: Feature) -> Formula:
        copies = self._copies(feature)
        return equals(copies[0]) if len(copies) == 1 else AnyOf(tuple(map(equals, copies)))

    def condition(self, node: Node) -> Formula:
        match node.data:
            case "equivalence" | "implication":
                if len(node.children) > 30:
                    raise InputError("this chain of => or <=> is too long")
                return reduce(equivalent if node.data == "equivalence" else implies, map(self.condition, node.children))
            case "disjunction" | "conjunction":
                return (AnyOf if node.data == "disjunction" else AllOf)(tuple(map(self.condition, node.children)))
            case "negated":
                return Not(self.condition(node.children[0]))
            case "comparison":
                left, operator, right = node.children
                texts = self._text(left), self._text(right)
                if texts[0] and texts[1] and operator in ("==", "!="):
                    same = AllOf((texts[0][1], texts[1][1])) if texts[0][0] == texts[1][0] else FALSE
                    return same if operator == "==" else Not(same)
                return self._quantity(left).compare(str(operator), self._quantity(right))
            case "reference" if not self._reference(node)[1]:
                return self._present(self._reference(node)[0])
        raise InputError("expected a condition, not a number or a text")

    def _text(self, node: Node) -> tuple[str, Formula] | None:
        """Return a string operand and the condition under which it is present, or None if it is no string."""
        if node.data == "text":
            return node.children[0][1:-1], TRUE
        if node.data == "reference":
            feature, attribute = self._reference(node)
            if attribute in feature.texts:
                return feature.texts[attribute], self._present(feature)
        return None

    def _quantity(self, node: Node) -> Quotient:
        parts = node.children
        match node.data:
            case "number":
                return Quotient(Linear({}, float(parts[0])))
            case "sign":
                return self._quantity(parts[1]).negated() if parts[0] == "-" else self._quantity(parts[1])
            case "sum" | "product":
                result = self._quantity(parts[0])
                for operator, operand in zip(parts[1::2], parts[2::2], strict=True):
                    result = result.combine(operator, self._quantity(operand))
                return result
            case "call":
                return self._call(str(parts[0]), parts[1:])
            case "reference" if not self._text(node):
                feature, attribute = self._reference(node)
                values = {} if attribute else self.expansion.values
                copies = total(number(values.get(copy, copy)) for copy in self._copies(feature))
                return Quotient(copies * feature.amounts.get(attribute, 1.0))
        raise InputError("expected a number")

    def _call(self, function: str, arguments: list[Node]) -> Quotient:
        match function, len(arguments):
            case "floor", 1:
                return self._quantity(arguments[0]).floor()
            case "ceil", 1:
                return self._quantity(arguments[0]).negated().floor().negated()
            case "len", 1 if text := self._text(arguments[0]):
                return Quotient(indicator(text[1]) * len(text[0]))
            case "sum" | "avg", 1 | 2 if all(argument.data == "reference" for argument in arguments):
                return self._aggregate(function, arguments)
        raise InputError(f"the function {function} is not supported with these arguments")

    def _aggregate(self, function: str, arguments: list[Node]) -> Quotient:
        """Return the sum or average of an attribute over the selected features: all, or those under a given one."""
        features = self.expansion.outline.features
        # Tools differ on which argument is the feature.
        if len(arguments) == 2 and self.prefix + dotted(arguments[0]) in features:
            arguments = arguments[::-1]
        name, under = dotted(arguments[0]), self._reference(arguments[1])[0] if arguments[1:] else None
        having = [f for f in features.values() if name in f.amounts and f.name.startswith(self.prefix)]
        if not having:
            if self.prefix + name in features and function == "sum":
                return self._quantity(arguments[0])
            raise unknown("attribute", name, {key for feature in features.values() for key in feature.amounts})
        copies = [
            (f.amounts[name], number(v)) for f in having if not under or under in f.lineage() for v in self._copies(f)
        ]
        summed = total(present * amount for amount, present in copies)
        return Quotient(summed) if function == "sum" else Quotient(summed, total(present for _, present in copies))


def times(left: Linear, right: Linear) -> Linear:
    """Multiply two expressions over Booleans, with an auxiliary variable for each product of two."""
    if not left.terms or not right.terms:
        return left * right.constant if left.terms else right * left.constant
    if any(index == ITSELF for _, index in (*left.terms, *right.terms)):
        raise InputError("a product with a numeric feature has no linear form")
    if len(left.terms) * len(right.terms) > MAX_PRODUCTS:
        raise InputError(f"this product has more than {MAX_PRODUCTS:,} terms in linear form")
    both = (
        indicator(equals(*first) if first == second else AllOf((equals(*first), equals(*second)))) * (a * b)
        for first, a in left.terms.items()
        for second, b in right.terms.items()
    )
    return total([*both, left * right.constant, (right - right.constant) * left.constant])


@dataclass(frozen=True)
class Quotient:
    """A ratio of linear expressions. Any comparison is false where the denominator or one of `divisors` is 0."""

    numerator: Linear
    denominator: Linear = field(default_factory=lambda: Linear({}, 1.0))
    divisors: tuple[Linear, ...] = ()

    def combine(self, operator: str, other: Quotient) -> Quotient:
        divisors = self.divisors + other.divisors
        if operator == "/":
            divided = times(self.numerator, other.denominator), times(self.denominator, other.numerator)
            return Quotient(*divided, (*divisors, other.denominator))
        denominator = times(self.denominator, other.denominator)
        if operator == "*":
            return Quotient(times(self.numerator, other.numerator), denominator, divisors)
        second = times(other.numerator, self.denominator) * (1 if operator == "+" else -1)
        return Quotient(times(self.numerator, other.denominator) + second, denominator, divisors)

    def compare(self, operator: str, other: Quotient) -> Formula:
        difference = self.combine("-", other)
        numerator, denominator = difference.numerator, difference.denominator
        if not all(
            map(
                math.isfinite,
                (numerator.constant, denominator.constant, *numerator.terms.values(), *denominator.terms.values()),
            )
        ):
            raise InputError("a number is too large")
        defined = tuple(compare(divisor, "!=", 0) for divisor in difference.divisors if divisor.terms)
        if not denominator.terms and denominator.constant:
            return AllOf((compare(numerator * math.copysign(1, denominator.constant), operator, 0), *defined))
        signs = (
            AllOf((compare(denominator * sign, ">", 0), compare(numerator * sign, operator, 0))) for sign in (1, -1)
        )
        return AllOf((AnyOf(tuple(signs)), *defined))

    def floor(self) -> Quotient:
        """Return the floor, as a sum of indicators with one for each integer in range."""
        if self.denominator.terms or not self.denominator.constant:
            reach = max(map(abs, self.numerator.span())) / min(abs(c) for c in (*self.denominator.terms.values(), 1.0))
            positive = self.denominator.constant == 0 and all(c > 0 for c in self.denominator.terms.values())
            low, high = (-reach, reach) if positive else (-math.inf, math.inf)
        else:
            low, high = (self.numerator * (1 / self.denominator.constant)).span()
        if not high - low <= MAX_FLOOR_STEPS:
            raise InputError("floor or ceil of so wide a range has no linear form of modest size")
        levels = range(math.floor(low) + 1, math.floor(high + 1e-9) + 1)
        steps = total(indicator(self.compare(">=", Quotient(Linear({}, level)))) for level in levels)
        return Quotient(steps + math.floor(low), divisors=(*self.divisors, self.denominator))

    def negated(self) -> Quotient:
        return Quotient(self.numerator * -1.0, self.denominator, self.divisors)
