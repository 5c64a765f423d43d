"""Breaks any rule into clauses that can be put into words without knowing the rule language."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from regretopt.errors import InputError
from regretopt.model.rules import syntax
from regretopt.model.rules.condition import Condition, condition_of, quantity_of

Kind = Literal[
    "condition", "all", "any", "not", "if", "among", "not_among", "contains", "formula", "name", "value", "sign"
]
_KINDS: dict[str, Kind] = {
    "conjunction": "all",
    "disjunction": "any",
    "negated": "not",
    "implication": "if",
    "among": "among",
    "not_among": "not_among",
    "contains": "contains",
}
_PRINTED_SIGNS = {"*": "×", "/": "÷", "-": "−"}


@dataclass(frozen=True)
class Clause:
    """A rule or a part of one.

    `all`, `any`, `not` and `if` join their `parts`. In `among`, `not_among` and `contains`, the first part is the
    subject and the others are values. A `formula` is its parts in a row, and a `name`, `value` or `sign` is `value`.
    """

    kind: Kind
    parts: tuple["Clause", ...] = ()
    condition: Condition | None = None
    value: bool | int | float | str | None = None
    unit: str | None = None

    @staticmethod
    def parse(rule: str) -> "Clause | None":
        """Returns the rule as a clause, or None if the text is not a rule."""
        with suppress(InputError):
            return _statement(syntax.parse(rule))
        return None


def _statement(node: Any) -> Clause:
    """Converts a node that is true or false, where a bare name means that it holds."""
    if condition := condition_of(node):
        return Clause("condition", condition=condition)
    if node.data in ("conjunction", "disjunction", "negated", "implication"):
        return Clause(_KINDS[node.data], tuple(map(_statement, node.children)))
    if node.data in _KINDS:
        subject, values = node.children
        listed = [Clause("value", value=syntax.unquote(values))] if node.data == "contains" else []
        return Clause(_KINDS[node.data], (_term(subject), *(listed or map(_term, values.children))))
    return _term(node)


def _term(node: Any) -> Clause:
    """Converts a value, a name, arithmetic or a comparison."""
    if isinstance(node, str):
        return _sign(_PRINTED_SIGNS.get(node, node))
    if node.data in ("name", "text"):
        return Clause("name" if node.data == "name" else "value", value=syntax.unquote(node.children[0]))
    if node.data in ("true", "false"):
        return Clause("value", value=node.data == "true")
    if (quantity := quantity_of(node)) and abs(number := quantity[0]) < 2**53:
        return Clause("value", value=int(number) if number.is_integer() else number, unit=quantity[1] or None)
    if node.data in _KINDS:
        return _statement(node)
    if node.data == "call":
        function, *arguments = node.children
        listed = [each for argument in arguments for each in (_sign(","), _term(argument))][1:]
        return Clause("formula", (_sign(f"{function}("), *listed, _sign(")")))
    parts = []
    for child in node.children:
        inner = getattr(child, "data", None)
        binds_tighter = inner in ("call", "negative") or (inner, node.data) == ("product", "sum")
        is_side = node.data == "comparison" and inner in syntax.ARITHMETIC
        part = _term(child)
        is_plain = part.kind in ("name", "value", "sign")
        parts += [part] if is_plain or binds_tighter or is_side else [_sign("("), part, _sign(")")]
    return Clause("formula", tuple(parts))


def _sign(text: str) -> Clause:
    return Clause("sign", value=str(text))
