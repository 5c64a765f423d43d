"""Formats names, values and numbers for people to read."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from regretopt.instance import Display
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold, label
from regretopt.model.terms import Value
from regretopt.model.units import currency_decimals, currency_of
from regretopt.problem import Problem
from regretopt.tolerances import SAME_NUMBER


def name_label(problem: Problem, name: str) -> str:
    """Returns the label of a criterion, column, part or property, or else its name. Letter case is ignored."""
    labels, folded = problem.instance.display.labels, fold(name)
    own = (criterion.label for criterion in problem.scale.criteria if fold(criterion.name) == folded)
    return next(own, None) or labels.get(name) or next((labels[key] for key in labels if fold(key) == folded), name)


def value_label(display: Display, name: str, value: Value) -> str | None:
    """Returns the label that the instance gives to one value of an attribute, if it gives one."""
    return display.labels.get(f"{name}={label(value)}")


def heading_of(display: Display) -> dict[str, str]:
    """Maps each part that is listed under a heading to that heading."""
    return {part: heading for heading, parts in display.groups.items() for part in parts}


def attribute_names(problem: Problem) -> list[str]:
    """Lists a catalog's columns, or a model's properties and variables."""
    source = problem.instance.options
    if isinstance(source, Catalog):
        return list(source.columns)
    return [*source.properties, *(variable.name for variable in source.variables)]


def format_value(value: Any, unit: str | None = None, digits: int = 6) -> str:
    """Formats any attribute's value. A number gets its unit and at most `digits` significant digits.

    From 10,000 up, a number gets thousands separators and at least ten digits. Below that it may be a year.
    Money that is not whole gets at least its currency's decimals.
    """
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return ", ".join(f"({format_value(each)})" if isinstance(each, list) else format_value(each) for each in value)
    if isinstance(value, dict):
        return ", ".join(f"{name}: {format_value(each)}" for name, each in value.items())
    number = f"{value:,.{max(digits, 10)}g}" if abs(value) >= 10_000 else f"{value:.{digits}g}"
    if unit and (fraction := number.partition(".")[2]).isdigit() and (currency := currency_of(unit)):
        number += "0" * (currency_decimals(currency) - len(fraction))
    return f"{number} {unit}" if unit else number


def format_rounded(value: float, unit: str | None = None, span: float = 0, way: Callable[[float], int] = round) -> str:
    """Formats a number to two significant digits, or to two digits of the values' `span` if that is finer."""
    size = min(abs(value), span or math.inf) or 1.0
    step = 10.0 ** (math.floor(math.log10(size)) - 1)
    return format_value(way(round(value / step, 9)) * step, unit, digits=12)


def rounded(values: Sequence[float], spread: float) -> list[float]:
    """Rounds values to four digits of their spread, or as many more as tell them apart. Whole numbers stay whole."""
    if not spread:
        return list(values)
    first = max(3 - math.floor(math.log10(spread)), 0)
    apart = [(a, b) for a in values for b in values if b - a > max(1e-6 * spread, SAME_NUMBER * abs(b))]
    decimals = next((d for d in range(first, first + 4) if all(round(a, d) < round(b, d) for a, b in apart)), first + 4)
    return [round(value, decimals) + 0.0 for value in values]
