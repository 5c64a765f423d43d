"""What an instance calls its names and values on screen."""

from regretopt.instance import Display
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold, label
from regretopt.model.terms import Value
from regretopt.problem import Problem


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
