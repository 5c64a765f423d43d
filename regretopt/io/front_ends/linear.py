"""What the front ends for modelling libraries share: named objectives, and the check of an option against a model."""

import sys
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from regretopt.arrays import Floats
from regretopt.errors import InputError, listing, located
from regretopt.io.models.linear import INFINITY, OBJECTIVE, Objective, ParsedColumn, ParsedProgram, Sum
from regretopt.model.front_ends import FrontEnd, Source

TOLERANCE = 1e-5
"""How far a solver's value may miss a whole number, bound or row. Users often fix variables at such values."""


class LinearFrontEnd(FrontEnd):
    """A front end for a library whose model has variables, linear constraints and one objective."""

    model_class: tuple[str, str]
    """The library's module, and the name of its class of models."""

    @abstractmethod
    def program(self, source: Any, objectives: Mapping[str, Any]) -> ParsedProgram:
        """Return the model's variables and constraints, with these objectives in place of its own."""

    @abstractmethod
    def assign(self, values: Mapping[str, float], target: Any) -> None:
        """Store a value for every variable as the library's own solve does, and clear what an earlier solve left."""

    def accepts(self, source: object) -> bool:
        module, name = self.model_class
        return isinstance(source, getattr(sys.modules.get(module), name, ()))

    def read(self, source: Any) -> Source:
        return self.read_with_objectives(source, {OBJECTIVE: source.objective})

    def read_with_objectives(self, source: Any, objectives: Mapping[str, Any]) -> Source:
        return source_of(self.program(source, objectives))

    def write_back(self, attributes: Mapping[str, Any], target: Any) -> None:
        with located("this option does not fit the model"):
            values = _checked_values(self.program(target, {}), attributes)
        self.assign(values, target)


def source_of(program: ParsedProgram, name: str = "model") -> Source:
    """Convert a program to what a front end returns."""
    if not program.columns:
        raise InputError("the model has no variables")
    main = next(iter(program.objectives)) if len(program.objectives) == 1 else None
    return Source(name, {"model": {}}, options=program.model(main))


def add_column(program: ParsedProgram, name: str, column: ParsedColumn) -> None:
    """Add a variable. Options hold values by name, so the name must be new."""
    if name in program.columns:
        raise InputError(f"two variables are named {name!r}; give each its own name and index labels")
    program.columns[name] = column


def add_objective(program: ParsedProgram, name: str, body: Sum, maximised: bool) -> None:
    """Add an objective. It may have a variable's name only if it is that variable."""
    if name != OBJECTIVE and name in program.columns and body != Sum({name: 1.0}):
        raise InputError(f"the objective {name} has the name of a variable; give it another")
    program.objectives[name] = Objective(body, "high" if maximised else "low")


def indexed_names(stem: str, axes: Sequence[Sequence[object]]) -> list[str]:
    """Return a name such as `ship[Leeds,3]` for each entry of an array, with the last axis varying fastest."""
    texts = [[",".join(map(str, at)) if isinstance(at, tuple) else str(at) for at in axis] for axis in axes]
    return [f"{stem}[{','.join(index)}]" for index in product(*texts)] if axes else [stem]


def row_limits(operators: Any, values: Floats) -> Floats:
    """Return the lower and upper limits, with shape (rows, 2), that `<`, `=` or `>` these values sets."""
    values = np.where(np.abs(values) >= INFINITY, np.copysign(np.inf, values), values)
    return np.column_stack([np.where(operators == "<", -np.inf, values), np.where(operators == ">", np.inf, values)])


def within(value: float, lower: float | None, upper: float | None, size: float) -> bool:
    """Return whether a value meets its limits, to a tolerance that grows with the size of its terms."""
    slack = TOLERANCE * (1 + size)
    return (lower is None or value >= lower - slack) and (upper is None or value <= upper + slack)


def _checked_values(program: ParsedProgram, attributes: Mapping[str, Any]) -> dict[str, float]:
    """Return the option's value for each variable, or raise an error if they are not a solution of the program."""
    if not program.columns:
        raise InputError("it has no variables")
    if missing := [name for name in program.columns if name not in attributes]:
        raise InputError(f"it has no value for {listing(missing)}")
    # An option also holds its objectives, so an unknown name shows a misfit only if it indexes one of the variables.
    stems = {name.partition("[")[0] for name in program.columns if "[" in name}
    if extra := [n for n in attributes if "[" in n and n not in program.columns and n.partition("[")[0] in stems]:
        raise InputError(f"the model has no variable {listing(extra)}")
    values = {}
    for name, column in program.columns.items():
        if not isinstance(attributes[name], int | float):
            raise InputError(f"{name} would be {attributes[name]!r}, which is not a number")
        values[name] = value = float(attributes[name])
        if not within(value, column.lower, column.upper, abs(value)) or (column.integer and value % 1):
            raise InputError(f"{name} would be {value:g}, outside its bounds or domain")
    (matrix, limits), point = program.rows.arrays(program.columns), np.array(list(values.values()))
    sums, slack = matrix @ point, TOLERANCE * (1 + abs(matrix) @ (np.abs(point) + 1))
    for row in np.flatnonzero(~((limits[:, 0] - slack <= sums) & (sums <= limits[:, 1] + slack))):
        raise InputError(f"it breaks the constraint {program.rows.names[row]}")
    return values
