"""A customer's rule in the shop's own words, but for a number or a level that the shop does not have."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from regretopt.errors import InputError
from regretopt.explain.comparison import shown_unit
from regretopt.interview.log.requirements import Required
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold, label, level_indices, resolve
from regretopt.model.rules import syntax
from regretopt.model.units import conversion
from regretopt.service.commands import conditions
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.report.amounts import rounded, written

BOUNDS = {"<=": "at most", "<": "below", ">=": "at least", ">": "above"}
EQUALITIES = {"==": "is", "!=": "is not"}


class Need(NamedTuple):
    words: str
    """Such as "Price at most" or "Style is in-ear". They are shown only for a group that shares them exactly."""
    unit: str = ""
    amount: float | None = None
    """Of a bound."""
    span: float = 0.0
    """Of the options' amounts, where that is known."""

    def at(self, amount: float) -> str:
        """Rounded away from the options, or it might name an amount that the shop has."""
        way = math.floor if self.words.endswith((BOUNDS["<="], BOUNDS["<"])) else math.ceil
        return f"{self.words} {rounded(amount, self.unit, self.span, way)}"


def needs_of(front: PublicProblemView, requirements: list[Required]) -> list[Need]:
    """In a fixed order. Empty if any rule is more than plain conditions on known names."""
    try:
        found = {
            _need(front, node, each.units or {})
            for each in requirements
            for node in conditions(syntax.parse(each.rule))
        }
    except InputError:
        return []
    return sorted(found, key=lambda need: (need.words, need.amount or 0))


def _need(front: PublicProblemView, node: syntax.Node, units: Mapping[str, str]) -> Need:
    parts: list[Any] = node.children
    if node.data == "name":
        return Need(f"with {front.label(_name(front, node))}")
    if node.data == "negated":
        return Need(f"without {front.label(_name(front, parts[0]))}")
    if node.data == "comparison" and len(parts) == 3:
        return _compared(front, _name(front, parts[0]), str(parts[1]), parts[2], units)
    raise InputError("not a plain condition")


def _name(front: PublicProblemView, node: syntax.Node) -> str:
    if node.data != "name":
        raise InputError("not a name")
    return resolve("name", syntax.unquote(node.children[0]), front.names)


def _compared(front: PublicProblemView, name: str, operator: str, value: syntax.Node, units: Mapping[str, str]) -> Need:
    title, options = front.label(name), front.problem.instance.options
    if value.data in ("true", "false"):
        return Need(f"{'with' if (value.data == 'true') == (operator == '==') else 'without'} {title}")
    if value.data == "text" and operator in EQUALITIES:
        variable, typed = options.choice(name), syntax.unquote(value.children[0])
        known = [level_label(front, name, label(variable.values[at])) for at in sorted(level_indices(variable, typed))]
        return Need(f"{title} {EQUALITIES[operator]} {known[0] if known else f'“{fold(typed)}”'}")
    sign, number = (-1, value.children[1]) if value.data == "negative" else (1, value)
    if isinstance(number, str) or number.data not in ("number", "measure"):
        raise InputError("not a number")
    (amount, typed_unit), today = syntax.measure(number), shown_unit(front.displayed, name) or options.unit_of(name)
    then = typed_unit or units.get(name)
    if (factor := conversion(then, today) if then and today else 1.0) is None:
        raise InputError("not in a known unit")
    if operator in EQUALITIES:
        return Need(f"{title} {EQUALITIES[operator]} {written(sign * amount * factor, today)}")
    return Need(f"{title} {BOUNDS[operator]}", today, sign * amount * factor, _span(front, name))


def _span(front: PublicProblemView, name: str) -> float:
    options, scale = front.problem.instance.options, front.displayed.scale
    if isinstance(options, Catalog) and options.is_numeric(name):
        numbers = options.column(name).numbers()
        return float(np.ptp(known)) if len(known := numbers[~np.isnan(numbers)]) else 0.0
    return next((a.high - a.low for c, a in zip(scale.criteria, scale.axes, strict=True) if c.name == name), 0.0)


def level_label(front: PublicProblemView, name: str, level: str) -> str:
    return front.problem.instance.display.labels.get(f"{name}={level}", level)
