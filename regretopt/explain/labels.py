"""Formats names, values and numbers for people to read."""

import math
from collections.abc import Sequence
from typing import Any

from regretopt.instance import Display
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold, label
from regretopt.model.terms import Value
from regretopt.problem import Problem
from regretopt.tolerances import SAME_NUMBER


def called(problem: Problem, name: str) -> str:
    """The label of a criterion, a part or a property, or else its name."""
    own = (criterion.label for criterion in problem.scale.criteria if fold(criterion.name) == fold(name))
    return next(own, None) or problem.instance.display.labels.get(name, name)


def value_label(display: Display, name: str, value: Value) -> str | None:
    return display.labels.get(f"{name}={label(value)}")


def heading_of(display: Display) -> dict[str, str]:
    """For each part that is listed under one."""
    return {part: heading for heading, parts in display.groups.items() for part in parts}


def attribute_names(problem: Problem) -> list[str]:
    source = problem.instance.options
    if isinstance(source, Catalog):
        return list(source.columns)
    return [*source.properties, *(variable.name for variable in source.variables)]


def amount(value: Any, unit: str | None = None) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return ", ".join(f"({amount(each)})" if isinstance(each, list) else amount(each) for each in value)
    if isinstance(value, dict):
        return ", ".join(f"{name}: {amount(each)}" for name, each in value.items())
    digits = f"{value:,.10g}" if abs(value) >= 10_000 else f"{value:.6g}"
    return f"{digits} {unit}" if unit else digits


def rounded(values: Sequence[float], spread: float) -> list[float]:
    """To four digits of the spread, or as many more as tell them apart. Whole numbers stay whole."""
    if not spread:
        return list(values)
    first = max(3 - math.floor(math.log10(spread)), 0)
    apart = [(a, b) for a in values for b in values if b - a > max(1e-6 * spread, SAME_NUMBER * abs(b))]
    decimals = next((d for d in range(first, first + 4) if all(round(a, d) < round(b, d) for a, b in apart)), first + 4)
    return [round(value, decimals) + 0.0 for value in values]
