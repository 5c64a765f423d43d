"""Recognises the rules that compare one name with one value, such as `price <= 500` or `not wifi`."""

import math
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from regretopt.errors import InputError
from regretopt.model.names import fold
from regretopt.model.rules import syntax
from regretopt.model.rules.binding import value_rule
from regretopt.model.rules.syntax import Node

Operator = Literal["==", "!=", "<=", ">=", "<", ">"]

_MIRRORED: dict[str, Operator] = {"==": "==", "!=": "!=", "<=": ">=", ">=": "<=", "<": ">", ">": "<"}
_DIRECTIONS = {"<=": -1, "<": -1, "==": 0, ">": 1, ">=": 1}


@dataclass(frozen=True)
class Condition:
    """A rule of the form `name operator value`.

    The name is as it was typed, and is not checked against any problem. A truth value always has the operator `==`.
    """

    name: str
    operator: Operator
    value: bool | int | float | str
    unit: str | None = None
    """The unit that was written with the number, as in `16GB` or `$500`."""

    @staticmethod
    def parse(rule: str) -> "Condition | None":
        """Returns the condition that the rule states, or None for any other text.

        `500 >= price` reads as `price <= 500`, `wifi` as `wifi == true`, and `not wifi` as `wifi == false`.
        """
        with suppress(InputError):
            return condition_of(syntax.parse(rule))
        return None

    @property
    def rule(self) -> str:
        """The condition as the text of a rule."""
        return value_rule(self.name, self.operator, self.value, self.unit or "")

    @property
    def number(self) -> float | None:
        """The value, if it is a number and not text or a truth value."""
        return None if isinstance(self.value, bool | str) else self.value


def conditions_in(rule: str) -> list[Condition | None]:
    """Splits a rule at `and` into its conditions, with None for each part that is more than a condition.

    Raises InputError if the text is not a rule.
    """

    def conjuncts(node: Any) -> list[Node]:
        return [each for part in node.children for each in conjuncts(part)] if node.data == "conjunction" else [node]

    return [condition_of(node) for node in conjuncts(syntax.parse(rule))]


def bound_key(rule: str) -> tuple[Hashable, int] | None:
    """Returns a key that is equal for rules that bound the same name or expression in the same direction.

    Rules that fix the value with `==`, or list its values with `in`, count as a third direction. Any other rule has
    no key.
    """
    tree: Any = syntax.parse(rule)
    if tree.data == "among" and tree.children[0].data == "name":
        return fold(_text(tree.children[0])), _DIRECTIONS["=="]
    if (sides := _sides(tree)) is None or sides[1] not in _DIRECTIONS:
        return None
    subject, operator, _ = sides
    return fold(_text(subject)) if subject.data == "name" else subject, _DIRECTIONS[operator]


def written_equation(rule: str) -> tuple[str, str] | None:
    """Returns the name in `name == constant`, and the constant as it was typed. Any other rule gives None.

    Unlike a `Condition`, this tells the level `1.10` from `1.1`, and keeps a constant such as `max(3, 14)`.
    """
    tree = syntax.parse(rule)
    if (condition := condition_of(tree)) and isinstance(condition.value, bool):
        return condition.name, str(condition.value).lower()
    if (sides := _sides(tree)) is None or sides[0].data != "name" or sides[1] != "==":
        return None
    name, _, constant = sides
    if constant.data == "text":
        return _text(name), str(constant.children[0])
    equals: Any = tree.children[1]
    before, after = rule[: equals.start_pos], rule[equals.end_pos :]
    name_is_first = tree.children[0] is name
    name_side, written = (before, after) if name_is_first else (after, before)
    # Brackets that the name's side leaves open are around the whole rule.
    brackets = name_side.replace(str(name.children[0]), "")
    for _bracket in range(abs(brackets.count("(") - brackets.count(")"))):
        written = written.strip()[:-1] if name_is_first else written.strip()[1:]
    return _text(name), written.strip()


def condition_of(node: Node) -> Condition | None:
    """Returns the condition that a parsed rule states, if it is one."""
    first: Any = node.children[0] if node.children else None
    if node.data == "name":
        return Condition(_text(node), "==", True)
    if node.data == "negated" and first.data == "name":
        return Condition(_text(first), "==", False)
    if (sides := _sides(node)) is None or sides[0].data != "name":
        return None
    name, operator, constant = _text(sides[0]), sides[1], sides[2]
    if constant.data in ("true", "false", "text") and operator not in ("==", "!="):
        return None
    if constant.data == "text":
        return Condition(name, operator, _text(constant))
    if constant.data in ("true", "false"):
        return Condition(name, "==", (constant.data == "true") == (operator == "=="))
    if (quantity := quantity_of(constant)) is None or not math.isfinite(number := quantity[0]):
        return None
    is_whole = number.is_integer() and abs(number) < 2**53
    return Condition(name, operator, int(number) if is_whole else number, quantity[1] or None)


def _sides(node: Node) -> tuple[Node, Operator, Node] | None:
    """Splits a comparison with a constant into the side that has names, the operator and the constant."""
    if node.data != "comparison" or len(node.children) != 3:
        return None
    parts: list[Any] = node.children
    left, operator, right = parts
    left_varies, right_varies = (any(side.find_data("name")) for side in (left, right))
    if left_varies == right_varies:
        return None
    return (left, operator.value, right) if left_varies else (right, _MIRRORED[operator], left)


def quantity_of(node: Any) -> tuple[float, str] | None:
    """Evaluates a signed number with its unit, or a sum or product of plain numbers."""
    if node.data in ("number", "measure"):
        return syntax.measure(node)
    if node.data == "negative":
        inner = quantity_of(node.children[1])
        return inner and (-inner[0], inner[1])
    if node.data not in ("sum", "product"):
        return None
    total = 0.0
    for sign, part in zip(["+", *node.children[1::2]], map(quantity_of, node.children[::2]), strict=True):
        if part is None or part[1] or (sign == "/" and not part[0]):
            return None
        if sign in "+-":
            total += part[0] if sign == "+" else -part[0]
        else:
            total = total * part[0] if sign == "*" else total / part[0]
    return total, ""


def _text(leaf: Node) -> str:
    return syntax.unquote(leaf.children[0])
