"""A customer's rule in the shop's own words. Nothing that they typed comes through but a number."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from regretopt.errors import InputError
from regretopt.explain.comparison import shown_unit
from regretopt.interview.statements.requirements import Required
from regretopt.model.names import fold, label, resolve
from regretopt.model.rules import syntax
from regretopt.model.units import conversion
from regretopt.service.storefront import Storefront

BOUNDS = {"<=": "at most", "<": "at most", ">=": "at least", ">": "at least", "==": "of", "!=": "other than"}
LEVELS = {"<=": "is at most", "<": "is below", ">=": "is at least", ">": "is above", "==": "is", "!=": "is not"}


class Need(NamedTuple):
    words: str
    """Such as "Price at most" or "Style is in-ear"."""
    unit: str = ""
    amount: float | None = None


def needs_of(front: Storefront, requirements: list[Required]) -> list[Need]:
    """In a fixed order. Empty if any rule is more than plain conditions on known names and values."""
    try:
        found = {need for each in requirements for need in _needs(front, syntax.parse(each.rule), each.units or {})}
    except InputError:
        return []
    return sorted(found, key=lambda need: (need.words, need.amount or 0))


def _needs(front: Storefront, node: syntax.Node, units: Mapping[str, str]) -> Iterator[Need]:
    parts: list[Any] = node.children
    if node.data == "conjunction":
        for part in parts:
            yield from _needs(front, part, units)
    elif node.data == "name":
        yield Need(f"with {front.label(_name(front, node))}")
    elif node.data == "negated":
        yield Need(f"without {front.label(_name(front, parts[0]))}")
    elif node.data == "comparison" and len(parts) == 3:
        yield _compared(front, _name(front, parts[0]), str(parts[1]), parts[2], units)
    else:
        raise InputError("not a plain condition")


def _name(front: Storefront, node: syntax.Node) -> str:
    if node.data != "name":
        raise InputError("not a name")
    return resolve("name", syntax.unquote(node.children[0]), front.names)


def _compared(front: Storefront, name: str, operator: str, value: syntax.Node, units: Mapping[str, str]) -> Need:
    title, options = front.label(name), front.problem.instance.options
    if value.data in ("true", "false"):
        return Need(f"{'with' if (value.data == 'true') == (operator == '==') else 'without'} {title}")
    if value.data in ("text", "name"):
        known = {fold(level): level for level in options.choice(name).values}
        level = known[resolve("value", fold(syntax.unquote(value.children[0])), known)]
        return Need(f"{title} {LEVELS[operator]} {level_label(front, name, label(level))}")
    sign, number = (-1, value.children[0]) if value.data == "negative" else (1, value)
    if isinstance(number, str) or number.data not in ("number", "measure"):
        raise InputError("not a number")
    (amount, written), today = syntax.measure(number), shown_unit(front.displayed, name) or options.unit_of(name)
    then = written or units.get(name)
    if (factor := conversion(then, today) if then and today else 1.0) is None:
        raise InputError("not in a known unit")
    return Need(f"{title} {BOUNDS[operator]}", today, sign * amount * factor)


def level_label(front: Storefront, name: str, level: str) -> str:
    return front.problem.instance.display.labels.get(f"{name}={level}", level)
