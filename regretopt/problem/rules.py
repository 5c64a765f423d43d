"""Turns the text of a rule into a formula, and of an expression into a linear term."""

import math
from typing import Any

from regretopt.errors import InputError, located, unknown
from regretopt.problem import syntax
from regretopt.problem.names import Names, fold, label, level_indices
from regretopt.problem.syntax import Node, unquote
from regretopt.problem.terms import (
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
    compare,
    implies,
    indicator,
    total,
)


def read_rule(text: str, names: Names, *, levels_must_exist: bool = True) -> Constraint:
    """A level that no option has is taken for a typing error, unless the rule predates a change of options."""
    with located(f"rule {text[:200]!r}"):
        return Constraint(text, _Binder(names, levels_must_exist).condition(syntax.parse(text)))


def read_expression(text: str, names: Names) -> Linear:
    with located(f"expression {text[:200]!r}"):
        return _Binder(names, levels_must_exist=True).quantity(syntax.parse(text))


def value_rule(name: str, operator: str, value: Value) -> str:
    """The text of a rule that compares a name with a value, whatever characters either holds."""
    written = syntax.quote(value) if isinstance(value, str) else str(value).lower()
    return f"{syntax.written_name(name)} {operator} {written}"


def multiply(left: Linear, operator: str, right: Linear) -> Linear:
    if right.terms and (left.terms or operator == "/"):
        raise InputError("this is not linear: multiply and divide by constants only")
    if operator == "*":
        return right * left.constant if right.terms else left * right.constant
    if right.constant == 0:
        raise InputError("division by zero")
    return left * (1 / right.constant)


class _Binder:
    def __init__(self, names: Names, levels_must_exist: bool) -> None:
        self.names = names
        self.levels_must_exist = levels_must_exist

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
                among = _either([self._comparison(parts[0], "==", value) for value in parts[1].children])
                return among if node.data == "among" else Not(among)
            case "contains":
                variable, wanted = self.names.choice(_name(parts[0])), fold(unquote(parts[1]))
                return Member(variable, frozenset(at for at, v in enumerate(variable.values) if wanted in fold(v)))
            case "true" | "false":
                return TRUE if node.data == "true" else FALSE
            case "name":
                return self.names.truth(_name(node))
        raise InputError("expected a condition, such as price <= 100")

    def quantity(self, node: Node) -> Linear:
        parts: list[Any] = node.children
        match node.data:
            case "number":
                result = Linear({}, float(parts[0]))
            case "name":
                return self.names.number(_name(node))
            case "negative":
                return self.quantity(parts[1]) * -1.0
            case "sum":
                signs = [1.0, *(1.0 if sign == "+" else -1.0 for sign in parts[1::2])]
                result = total(self.quantity(part) * sign for part, sign in zip(parts[::2], signs, strict=True))
            case "product":
                result = self.quantity(parts[0])
                for operator, factor in zip(parts[1::2], parts[2::2], strict=True):
                    result = multiply(result, operator, self.quantity(factor))
            case "text":
                raise InputError(f"{parts[0]} is text; compare it with == or != to a name")
            case "true" | "false":
                return Linear({}, float(node.data == "true"))
            case _:
                return indicator(self.condition(node))
        if not all(math.isfinite(value) for value in (result.constant, *result.terms.values())):
            raise InputError("a number is too large")
        return result

    def _comparison(self, left: Node, operator: str, right: Node) -> Formula:
        if operator in ("==", "!="):
            same = self._same_level(left, right) or self._same_level(right, left)
            if same is not None:
                return same if operator == "==" else Not(same)
        return compare(self.quantity(left), str(operator), self.quantity(right))

    def _same_level(self, left: Node, right: Node) -> Formula | None:
        """Equality of levels, or None where the sides are quantities."""
        if left.data != "name":
            return None
        if right.data in ("true", "false"):
            truth = self.names.truth(_name(left))
            return truth if right.data == "true" else Not(truth)
        if right.data == "text":
            return self._has_level(_name(left), unquote(right.children[0]))
        if self.names.is_numeric(_name(left)):
            return None
        if right.data == "number":
            return self._has_level(_name(left), str(right.children[0]))
        if right.data != "name":
            return None
        first = self.names.choice(_name(left))
        if level_indices(first, _name(right)):
            raise InputError(f"put the value {_name(right)} in quotes")
        second = self.names.choice(_name(right))
        pairs = [
            (Member(first, level_indices(first, v)), Member(second, level_indices(second, v))) for v in first.values
        ]
        return AnyOf(tuple(AllOf(pair) for pair in pairs))

    def _has_level(self, name: str, level: str) -> Formula:
        variable = self.names.choice(name)
        indices = level_indices(variable, level)
        if not indices and self.levels_must_exist:
            raise unknown(f"value of {variable.name}", level, map(label, variable.values))
        return Member(variable, indices)


def _name(node: Node) -> str:
    if node.data != "name":
        raise InputError("contains needs a name on its left")
    return unquote(node.children[0])


def _either(parts: list[Formula]) -> Formula:
    members = [part for part in parts if isinstance(part, Member)]
    if members and len(members) == len(parts) and len({member.variable for member in members}) == 1:
        return Member(members[0].variable, frozenset().union(*(member.indices for member in members)))
    return AnyOf(tuple(parts))
