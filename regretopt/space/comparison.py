"""Options side by side, as a person should read them: criteria first, then only what differs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from regretopt.problem.catalog import Catalog
from regretopt.problem.names import Option, fold, resolve
from regretopt.space.problem import Problem


@dataclass(frozen=True)
class Line:
    name: str
    label: str
    unit: str | None
    values: tuple[Any, ...]
    differs: bool
    best: tuple[int, ...] = ()
    """The options that are best on this line, where it is a criterion with a direction and they differ."""


def compare_options(problem: Problem, options: Sequence[Option], whole: bool = False) -> list[Line]:
    """`whole` adds the parts that configurations share, as someone about to order one needs."""
    known = options[0].attributes
    lines: dict[str, Line] = {}

    def line(name: str, label: str | None = None, unit: str | None = None, ranks: Any = None) -> Line:
        values = tuple(option.attributes.get(name) for option in options)
        differs = len(set(values)) > 1
        places = [ranks(value) for value in values] if ranks and differs else []
        return Line(
            name, label or name, unit, values, differs, tuple(i for i, p in enumerate(places) if p == max(places))
        )

    for criterion in problem.scale.criteria:
        if criterion.value is None:
            name = resolve("name", criterion.name, known)
            lines[name] = line(
                name, criterion.title, problem.unit_of(criterion), _ranking(criterion.prefer, criterion.order)
            )
    source = problem.instance.options
    read = [resolve("name", name, known) for c in problem.scale.criteria if c.value for name in c.sources]
    if isinstance(source, Catalog):
        for name in [*read, *problem.instance.display.show]:
            lines.setdefault(name, line(name, unit=source.column(name).unit))
    else:
        names = [*read, *(variable.name for variable in source.variables)]
        parts = [part for part in map(line, names) if part.differs or (whole and part.values[0] is not False)]
        for part in parts:
            lines.setdefault(part.name, part)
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
    if prefer == "any":
        return None
    return lambda value: -float("inf") if value is None else float(value) * (1 if prefer == "high" else -1)
