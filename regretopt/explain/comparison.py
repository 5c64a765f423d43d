"""Lays options out side by side: the criteria first, and then what else differs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from regretopt.explain.labels import attribute_names, heading_of, value_label
from regretopt.explain.messages import message
from regretopt.explain.parts import PartGroup, PartPrices, parts_list
from regretopt.explain.plans import has_plans, summarise_plans
from regretopt.model.catalog import Catalog
from regretopt.model.configurations import Model, tidy
from regretopt.model.names import fold, resolve
from regretopt.model.options import Option
from regretopt.model.terms import ITSELF
from regretopt.problem import Problem


@dataclass(frozen=True)
class Line:
    """One row of a comparison, with a value for each option."""

    name: str
    label: str
    unit: str | None
    values: tuple[Any, ...]
    differs: bool
    best: tuple[int, ...] = ()
    """The options that are best on this line, where it is a criterion with a direction and they differ."""
    value_labels: tuple[str | None, ...] = ()
    """What the instance calls each value, where it says."""
    group: str | None = None
    details: tuple[str | None, ...] = ()
    """What to add to each value in smaller print: a part's family, or what a summary of decisions leaves out."""
    parts: tuple[tuple[str, ...], ...] = ()
    """Where the line is a group of features, the names of those that each option has. Its value is then their
    labels, or False if there are none."""
    prices: tuple[int | float, ...] = ()
    """What the line adds to each option's price. The lines that have prices add up to that price."""
    price_unit: str | None = None
    label_key: str | None = None
    """Where the line is only an amount, such as the base price, the key of its label in the wording."""


def compare_options(problem: Problem, options: Sequence[Option], whole: bool = False) -> list[Line]:
    """Returns the rows of a comparison. `whole` adds the parts that configurations share."""
    source, display = problem.instance.options, problem.instance.display
    known = attribute_names(problem)
    headings = heading_of(display)
    lines: dict[str, Line] = {}

    def line(name: str, title: str | None = None, unit: str | None = None, ranks: Any = None) -> Line:
        values = tuple(option.attributes.get(name) for option in options)
        differs = any(value != values[0] for value in values)
        places = [ranks(value) for value in values] if ranks and differs else []
        best = tuple(at for at, place in enumerate(places) if place == max(places))
        labels = tuple(None if value is None else value_label(display, name, value) for value in values)
        return Line(name, title or display.labels.get(name, name), unit, values, differs, best, labels)

    for criterion in problem.scale.criteria:
        if criterion.value is None:
            name = resolve("name", criterion.name, known)
            title = criterion.label or display.labels.get(name, criterion.name)
            lines[name] = line(name, title, shown_unit(problem, name), _ranking(criterion.prefer, criterion.order))
    read = [resolve("name", name, known) for c in problem.scale.criteria if c.value for name in c.sources]
    if isinstance(source, Catalog):
        for name in [*read, *display.show]:
            lines.setdefault(name, line(name, unit=source.column(name).unit))
        return list(lines.values())
    for name in [*read, *display.show]:
        shown = line(name, unit=shown_unit(problem, name))
        is_wanted = shown.differs or name in display.show or (whole and shown.values[0] is not False)
        if is_wanted and name not in display.hide:
            lines.setdefault(name, replace(shown, group=headings.get(name)))
    if has_plans(problem):
        found = _decisions(problem, options, whole)
    else:
        parts = parts_list(problem.instance)
        found = [
            _features(group, options)
            if group.owner
            else replace(line(group.parts[0].variable.name), group=group.heading)
            for group in parts.groups
        ]
        numbers = [v.name for v in source.variables if not v.values and v.name not in display.hide]
        found += [replace(line(name), group=headings.get(name)) for name in numbers]
        found = [each for each in found if each.differs or (whole and each.values[0] is not False)]
    # A feature that is a criterion has its yes or no already, which does not say which of its parts it is.
    found = [each for each in found if each.parts or each.name not in lines]
    places = {heading: at for at, heading in enumerate([None, *display.groups])}
    return sorted([*lines.values(), *found], key=lambda each: places[each.group])


def itemised(problem: Problem, options: Sequence[Option], lines: Sequence[Line]) -> list[Line]:
    """Adds the parts' prices to a comparison of configurations, and lines for the rest of the price.

    Those are the parts that have no line since the options share them, and the base price.
    """
    if has_plans(problem) or (prices := PartPrices.of(problem.instance)) is None:
        return list(lines)
    totals, unit = [option.attributes.get(prices.name) for option in options], shown_unit(problem, prices.name)
    # A group of features may have the name of a yes-or-no criterion, so a key says which of the two it is.
    amounts = {
        (group.name, group.owner is not None): [prices.of_group(group, option.attributes) for option in options]
        for group in parts_list(problem.instance).groups
        if prices.is_priced(group)
    }
    for variable in cast(Model, problem.instance.options).variables:
        if (each := prices.total([(variable, ITSELF)])) and variable.name not in problem.instance.display.hide:
            amounts[variable.name, False] = [tidy(each * o.attributes.get(variable.name, 0)) for o in options]
    if not amounts or None in totals:
        return list(lines)

    def sums() -> list[float]:
        return [math.fsum(row[at] for row in amounts.values()) for at in range(len(options))]

    rest = [tidy(round(cast(float, total) - parts, 6)) for total, parts in zip(totals, sums(), strict=True)]
    if prices.base is not None and not all(math.isclose(each, prices.base, abs_tol=1e-5) for each in rest):
        return list(lines)  # these options were stored before the prices changed
    found = [
        replace(line, prices=tuple(own), price_unit=unit)
        if (own := amounts.pop((line.name, bool(line.parts)), None))
        else line
        for line in lines
    ]
    base_key = "buildBaseAndOther" if prices.base is None else "buildBase"
    for key, values in (("buildShared", tuple(map(tidy, sums()))), (base_key, tuple(rest))):
        if any(values):
            line = Line(key, message(key), unit, values, len(set(values)) > 1, (), (None,) * len(values))
            found.append(replace(line, details=(None,) * len(values), prices=values, price_unit=unit, label_key=key))
    return found


def criterion_line(problem: Problem, name: str, options: Sequence[Option], values: Sequence[Any]) -> Line:
    """Returns the row of one criterion, or of a wish, on which options differ. `values` are their raw values."""
    criterion = next((each for each in problem.scale.criteria if each.name == name), None)
    if criterion is None:
        return Line(name, name, None, tuple(map(bool, values)), True, (), (None,) * len(values))
    computed = Line(name, criterion.title, problem.unit_of(criterion), tuple(values), True, (), (None,) * len(values))
    lines = compare_options(problem, options) if criterion.value is None else []
    return next((line for line in lines if fold(line.name) == fold(name)), computed)


def shown_unit(problem: Problem, name: str) -> str | None:
    """Returns the unit to show with an attribute: its criterion's, or else the one in the model's file."""
    source = problem.instance.options
    own = (problem.unit_of(c) for c in problem.scale.criteria if c.value is None and fold(c.name) == fold(name))
    return next(own, None) or (None if isinstance(source, Catalog) else source.shown_units.get(name))


def _features(group: PartGroup, options: Sequence[Option]) -> Line:
    """Builds the row that names each option's parts from one group."""
    chosen = [group.chosen(option.attributes) for option in options]
    return Line(
        group.name,
        group.label,
        None,
        tuple(", ".join(part.label for part in own) or False for own in chosen),
        any(own != chosen[0] for own in chosen),
        value_labels=(None,) * len(options),
        group=group.heading,
        details=tuple(own[0].family if len(own) == 1 else None for own in chosen),
        parts=tuple(tuple(part.variable.name for part in own) for own in chosen),
    )


def _decisions(problem: Problem, options: Sequence[Option], whole: bool) -> list[Line]:
    """Builds the rows for the decisions of an optimisation model's plans."""
    plans, each = summarise_plans(problem, options, whole), len(options)
    lines = [
        Line(d.name, d.label, None, d.texts, d.differing > 0, (), (None,) * each, d.group, (d.note or None,) * each)
        for d in plans.decisions
    ]
    if plans.left_out:
        more = (f"{plans.left_out:,} more",) * each
        lines.append(Line("…", "…", None, more, False, (), (None,) * each, lines[-1].group))
    return lines


def title_of(problem: Problem, option: Option) -> str | None:
    """Returns a catalog row's title, or None for a configuration."""
    if not isinstance(problem.instance.options, Catalog):
        return None
    return str(option.attributes.get(problem.instance.display.title or "") or option.id)


def _ranking(prefer: str, order: Sequence[Any] | None) -> Any:
    """Returns a key that is greater for better values, or None if the criterion has no direction."""
    if order:
        places = {fold(level): at for at, level in enumerate(order)}
        return lambda value: places.get(fold(value), -1)
    if prefer in ("any", "ideal"):
        return None
    return lambda value: -float("inf") if value is None else float(value) * (1 if prefer == "high" else -1)
