"""Options side by side, as a person should read them: criteria first, then only what differs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from regretopt.model.catalog import Catalog
from regretopt.model.names import fold, label, resolve
from regretopt.model.options import Option
from regretopt.problem import Problem


@dataclass(frozen=True)
class Line:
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


def compare_options(problem: Problem, options: Sequence[Option], whole: bool = False) -> list[Line]:
    """`whole` adds the parts that configurations share, as someone about to order one needs."""
    source, display = problem.instance.options, problem.instance.display
    known = source.columns if isinstance(source, Catalog) else [*source.properties, *(v.name for v in source.variables)]
    headings = {part: heading for heading, parts in display.groups.items() for part in parts}
    lines: dict[str, Line] = {}

    def line(name: str, title: str | None = None, unit: str | None = None, ranks: Any = None) -> Line:
        values = tuple(option.attributes.get(name) for option in options)
        differs = any(value != values[0] for value in values)
        places = [ranks(value) for value in values] if ranks and differs else []
        best = tuple(at for at, place in enumerate(places) if place == max(places))
        called = tuple(None if value is None else display.labels.get(f"{name}={label(value)}") for value in values)
        return Line(name, title or display.labels.get(name, name), unit, values, differs, best, called)

    for criterion in problem.scale.criteria:
        if criterion.value is None:
            name = resolve("name", criterion.name, known)
            title = criterion.label or display.labels.get(name, criterion.name)
            lines[name] = line(name, title, problem.unit_of(criterion), _ranking(criterion.prefer, criterion.order))
    read = [resolve("name", name, known) for c in problem.scale.criteria if c.value for name in c.sources]
    if isinstance(source, Catalog):
        for name in [*read, *display.show]:
            lines.setdefault(name, line(name, unit=source.column(name).unit))
        return list(lines.values())
    ungrouped = [name for name in [*read, *display.show, *(v.name for v in source.variables)] if name not in headings]
    for part in map(line, [name for name in [*ungrouped, *headings] if name not in display.hide]):
        if part.differs or part.name in display.show or (whole and part.values[0] is not False):
            lines.setdefault(part.name, replace(part, group=headings.get(part.name)))
    return list(lines.values())


def title_of(problem: Problem, option: Option) -> str | None:
    """A catalog row's name. A configuration has none."""
    if not isinstance(problem.instance.options, Catalog):
        return None
    return str(option.attributes.get(problem.instance.display.title or "") or option.id)


def _ranking(prefer: str, order: Sequence[Any] | None) -> Any:
    if order:
        places = {fold(level): at for at, level in enumerate(order)}
        return lambda value: places.get(fold(value), -1)
    if prefer in ("any", "ideal"):
        return None
    return lambda value: -float("inf") if value is None else float(value) * (1 if prefer == "high" else -1)
