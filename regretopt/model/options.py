"""An option as people see it, and writing its values back into the user's model."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from regretopt.display import Displayed, Row, brief
from regretopt.errors import InputError, listing, located

TOLERANCE = 1e-5
"""As a share of the numbers in a row or bound: solvers are this loose."""
INDEX = re.compile(r"\w\[.+\]")


def write_back(attributes: Mapping[str, Any], model: Any) -> None:
    import pyomo.environ as pyo
    from pyomo.core.base.block import BlockData

    if not isinstance(model, BlockData) or not model.parent_component().is_constructed():
        raise InputError(f"load_into needs a concrete Pyomo model, not this {type(model).__name__}")
    # A block's rows may use the variables of the model around it.
    whole = model.model() or model
    variables = {var.name: var for var in whole.component_data_objects(pyo.Var) if var.name in attributes}
    with located(f"this option does not fit the model {model.name}"):
        _check_names(attributes, variables, model)
        values = {id(var): _value(var, attributes[name]) for name, var in variables.items()}
        for row in model.component_data_objects(pyo.Constraint, active=True):
            _check_row(row, values)
    for var in variables.values():
        if not var.fixed:
            var.set_value(values[id(var)], skip_validation=True)


def _check_names(attributes: Mapping[str, Any], variables: Mapping[str, Any], model: Any) -> None:
    import pyomo.environ as pyo

    active = {id(block) for block in model.block_data_objects(active=True)}
    needed = [var.name for var in model.component_data_objects(pyo.Var) if id(var.parent_block()) in active]
    if missing := [name for name in needed if name not in attributes]:
        raise InputError(f"it has no value for {listing(missing)}")
    if not variables:
        raise InputError("the model has no variables")
    # An option also holds sums, to which an instance may have added its own. So a name that the model lacks shows a
    # misfit only if it has an index.
    sums = {part.name for part in model.component_data_objects((pyo.Objective, pyo.Expression))}
    if extra := [name for name in attributes if INDEX.search(name) and name not in variables and name not in sums]:
        raise InputError(f"the model has no variable {listing(extra)}")


def _value(var: Any, value: Any) -> float:
    if not isinstance(value, int | float):
        raise InputError(f"{var.name} would be {value!r}, which is not a number")
    number = int(value) if isinstance(value, bool) else value
    if var.fixed and not _within(number, var.value, var.value, abs(number)):
        raise InputError(f"{var.name} would be {number:g}, but is fixed at {var.value:g}")
    if not _within(number, var.lb, var.ub, abs(number)) or (var.is_integer() and number % 1):
        raise InputError(f"{var.name} would be {number:g}, outside its bounds or domain")
    return number


def _check_row(row: Any, values: Mapping[int, float]) -> None:
    from pyomo.repn import generate_standard_repn

    form = generate_standard_repn(row.body, quadratic=False)
    if form.is_linear() and all(id(var) in values for var in form.linear_vars):
        terms = [form.constant, *(c * values[id(v)] for v, c in zip(form.linear_vars, form.linear_coefs, strict=True))]
        if not _within(sum(terms), row.lb, row.ub, sum(map(abs, (*terms, *form.linear_coefs)))):
            raise InputError(f"it breaks the constraint {row.name}")


def _within(value: float, lower: float | None, upper: float | None, size: float) -> bool:
    slack = TOLERANCE * (1 + size)
    return (lower is None or value >= lower - slack) and (upper is None or value <= upper + slack)


@dataclass(frozen=True, repr=False)
class Option(Displayed):
    """Something that can be recommended. It hashes, `print` shows all of it, and its frame has one row."""

    id: str
    """Names it wherever an option is asked for."""
    attributes: dict[str, Any] = field(hash=False)
    """Its values, in their original units."""

    def __str__(self) -> str:
        return f"Option(id={self.id!r}, attributes={self.attributes!r})"

    def load_into(self, model: Any) -> None:
        """Set every variable of the Pyomo model that it came from. If it does not fit, nothing is changed."""
        write_back(self.attributes, model)

    def _mention(self) -> str:
        return f"Option({brief(self.id)})"

    def _rows(self) -> list[Row]:
        heading = "id"
        while self.attributes.get(heading, self.id) != self.id:
            heading = f"option_{heading}"
        return [{heading: self.id, **self.attributes}]


def rows_of(options: tuple[Option, ...]) -> list[Row]:
    return [row for option in options for row in option._rows()]
