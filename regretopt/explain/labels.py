"""Formats names, values and numbers for people to read, and finds options by their titles."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, cast

from regretopt.instance import Display
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold, label
from regretopt.model.terms import Value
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


class TitleSearch:
    """Finds the rows of a catalog from words that a person types, ignoring letter case.

    A row without a title goes by its id, which is taken from `ids` if that is given.
    """

    def __init__(self, problem: Problem, ids: Sequence[str] | None = None) -> None:
        catalog, display = cast(Catalog, problem.instance.options), problem.instance.display
        column = catalog.column(display.title) if display.title else None
        self._titles = [
            fold((None if column is None else column.shown(row, False)) or own)
            for row, own in enumerate(catalog.ids if ids is None else ids)
        ]
        worded = [c.name for c in problem.scale.criteria if c.is_categorical]
        self._catalog, self._details = catalog, [*worded, *display.show]

    def containing(self, query: str, rows: Sequence[int] | None = None) -> list[int]:
        """Lists the rows whose titles contain every word of the query, in the order of `rows` or of the catalog."""
        found = list(range(len(self._titles)) if rows is None else rows)
        for word in set(fold(query).split()):
            found = [row for row in found if word in self._titles[row]]
        return found

    def best_matches(self, query: str) -> list[int]:
        """Lists the rows in which every word of the query begins a word of the title or of other shown text.

        An exact title comes first, and then the titles that contain most of the words.
        """
        words, columns, found = fold(query).split(), list(map(self._catalog.column, self._details)), []
        starts = [re.compile(rf"(?<![^\W_]){re.escape(word)}") for word in words]
        for row, title in enumerate(self._titles):
            text = fold(" ".join([title, *(column.text(row) for column in columns)]))
            if all(start.search(text) for start in starts):
                found.append((title.split() != words, -sum(word in title for word in words), row))
        return [row for *_, row in sorted(found)]
