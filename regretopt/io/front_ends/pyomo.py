"""The front end for Pyomo: reads a user's linear model, and writes an option's values back into it."""

import math
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from regretopt.errors import InputError, listing, located
from regretopt.io.front_ends.linear import TOLERANCE, add_objective, within
from regretopt.io.models.linear import Objective, ParsedColumn, ParsedProgram, Sense, Sum
from regretopt.model.configurations import Model
from regretopt.model.front_ends import FrontEnd, Source

INDEX = re.compile(r"\[.*?\](?=\.|$)")
SUPPORTED = (
    *("Var", "Constraint", "Expression", "Objective"),
    *("Param", "Set", "RangeSet", "SetOf", "Block", "Suffix", "BuildAction", "BuildCheck"),
)


class PyomoFrontEnd(FrontEnd):
    """Reads a concrete Pyomo model or block, and sets its variables to an option's values."""

    reads = "a Pyomo model"
    writes_to = "a concrete Pyomo model"

    def accepts(self, source: object) -> bool:
        return hasattr(source, "component_data_objects")

    def read(self, source: Any) -> Source:
        return Source(source.name, {"model": {}}, options=read_pyomo(source))

    def read_with_objectives(self, source: Any, objectives: Mapping[str, Any]) -> Source:
        return Source(source.name, {"model": {}}, options=read_pyomo(source, objectives))

    def write_back(self, attributes: Mapping[str, Any], target: Any) -> None:
        import pyomo.environ as pyo
        from pyomo.core.base.block import BlockData

        if not isinstance(target, BlockData) or not target.parent_component().is_constructed():
            return super().write_back(attributes, target)  # raises the error
        # A block's rows may use the variables of the model around it.
        whole = target.model() or target
        variables = {var.name: var for var in whole.component_data_objects(pyo.Var) if var.name in attributes}
        with located(f"this option does not fit the model {target.name}"):
            _check_names(attributes, variables, target)
            values = {id(var): _checked_value(var, attributes[name]) for name, var in variables.items()}
            for row in target.component_data_objects(pyo.Constraint, active=True):
                _check_row(row, values)
        for var in variables.values():
            if not var.fixed:
                var.set_value(values[id(var)], skip_validation=True)


def read_pyomo(source: Any, objectives: Mapping[str, Any] | None = None) -> Model:
    """Convert a Pyomo model. Each Expression and Objective outside deactivated blocks becomes a property.

    If `objectives` are given, they take the place of the model's Objectives.
    """
    from pyomo.common.log import LoggingIntercept

    _refuse_unsupported(source)
    with LoggingIntercept(module="pyomo.common.numeric_types"):  # it prints each error before it raises it
        return _read(source, objectives)


def _read(source: Any, objectives: Mapping[str, Any] | None) -> Model:
    import pyomo.environ as pyo

    reader = _Reader(source)
    program = reader.program
    for var in _in_active_blocks(source, pyo.Var):
        reader.column(var)
    for row in source.component_data_objects(pyo.Constraint, active=True):
        with _evaluating(name := row.name):
            lower, body, upper = row.to_bounded_expression(evaluate_bounds=True)
        program.rows.add(name, reader.sum(name, body), *_interval(lower, upper))
    for name, given in (objectives or {}).items():
        reader.objective(name, given)
    for goal in _in_active_blocks(source, pyo.Objective) if objectives is None else ():
        if goal.expr is not None:
            sense: Sense = "low" if goal.is_minimizing() else "high"
            program.objectives[goal.name] = Objective(reader.sum(goal.name, goal.expr), sense)
    named = [part for part in _in_active_blocks(source, pyo.Expression) if part.name not in program.objectives]
    expressions = {part.name: reader.sum(part.name, part.expr) for part in named if part.expr is not None}
    if not program.columns:
        raise InputError("the model has no variables")
    if clashes := expressions.keys() & program.columns.keys():
        raise InputError(f"{min(clashes)} names both an Expression and a variable of another model")
    model = program.model(next(iter(program.objectives)) if len(program.objectives) == 1 else None, expressions)
    # Pyomo's units need pint, so a model can have none unless that was imported.
    return replace(model, shown_units=_units(source, model, objectives)) if "pint" in sys.modules else model


def _units(source: Any, model: Model, objectives: Mapping[str, Any] | None) -> dict[str, str]:
    """Return the unit of each objective and Expression that has one. A sum of terms in different units has none."""
    import pyomo.environ as pyo
    from pyomo.core.base.units_container import UnitsError
    from pyomo.util.check_units import assert_units_consistent

    units = {}
    parts = (*_in_active_blocks(source, pyo.Expression), *_in_active_blocks(source, pyo.Objective))
    for name, expression in {**{part.name: part.expr for part in parts}, **(objectives or {})}.items():
        if expression is not None and not expression.is_constant():
            with suppress(UnitsError):
                # The second call checks that the terms agree, which the first takes on trust.
                unit = str(pyo.units.get_units(expression))
                assert_units_consistent(expression)
                if unit != "dimensionless":
                    units[name] = unit
    # A lone objective is a property under two names.
    by_property = {id(model.properties[name]): unit for name, unit in units.items() if name in model.properties}
    return {name: by_property[id(each)] for name, each in model.properties.items() if id(each) in by_property}


def _refuse_unsupported(source: Any) -> None:
    from pyomo.core.base.block import BlockData

    if not isinstance(source, BlockData):
        raise InputError("give a ConcreteModel or one Block; pyomo.kernel is not supported")
    if not source.parent_component().is_constructed():
        raise InputError("this Pyomo model is abstract: call create_instance first")
    if not source.active:
        raise InputError("this Pyomo model is deactivated")
    for component in source.component_objects(active=True):
        kind = component.ctype.__name__
        if kind not in SUPPORTED:
            raise InputError(f"{component.name}: a {kind} is not supported; transform it to a MIP")
        if kind == "Suffix" and component.local_name == "sosno" and len(component):
            raise InputError(f"{component.name}: SOS constraints are not supported")


def _in_active_blocks(source: Any, kind: Any) -> Iterator[Any]:
    """Yield the components of a kind in active blocks, whether or not they are active themselves.

    A Reference does not bring back what a deactivated block holds.
    """
    for block in source.block_data_objects(active=True):
        for data in block.component_data_objects(kind, descend_into=False):
            owner = data.parent_block()
            while owner is not None and owner is not source and owner.active:
                owner = owner.parent_block()
            if owner is None or owner is source:
                yield data


@contextmanager
def _evaluating(name: str) -> Iterator[None]:
    """Turn Pyomo's plain errors, as for a Param with no value or a division by zero, into an InputError."""
    try:
        yield
    except InputError:
        raise
    except _pyomo_errors() as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        cause = "it uses an Expression or fixed variable with no value" if "NoneType" in cause else cause
        raise InputError(f"{name} cannot be evaluated: {cause}") from None


def _pyomo_errors() -> tuple[type[Exception], ...]:
    from pyomo.common.errors import PyomoException

    return ValueError, TypeError, ArithmeticError, AttributeError, LookupError, RuntimeError, PyomoException


def _interval(lower: float | None, upper: float | None) -> tuple[float, float]:
    return -math.inf if lower is None else float(lower), math.inf if upper is None else float(upper)


def _column(name: str, var: Any) -> ParsedColumn:
    """Return a variable's bounds and integrality. A fixed variable has equal bounds."""
    with _evaluating(name):
        start, _, step = var.domain.get_interval()
        lower, upper = _interval(*var.bounds)
        if step not in (0, 1) or (step == 1 and start is not None and start % 1):
            raise InputError(f"{name}: its domain is neither a run of whole numbers nor an interval")
        if not var.fixed:
            return ParsedColumn(lower, upper, step == 1)
        if var.value is None:
            raise InputError(f"{name} is fixed, but has no value")
        value = float(round(var.value) if step == 1 else var.value)
        if not (abs(value - var.value) <= TOLERANCE >= max(lower - value, value - upper)):
            raise InputError(f"{name} is fixed at {var.value}, outside its bounds or domain")
        return ParsedColumn(value, value, step == 1)


class _Reader:
    """Collects the variables and linear expressions of a Pyomo model."""

    def __init__(self, source: Any) -> None:
        import pyomo.environ as pyo
        from pyomo.repn import generate_standard_repn

        self._standard_form = generate_standard_repn
        self.program = ParsedProgram()
        self.names: dict[int, str] = {}
        self.rounded = {
            id(var): round(var.value)
            for var in source.component_data_objects(pyo.Var)
            if var.fixed and var.value is not None and var.is_integer()
            if 0 < min(var.value % 1, -var.value % 1) <= TOLERANCE
        }

    def column(self, var: Any) -> str:
        if id(var) not in self.names:
            if (name := var.name) in self.program.columns:
                raise InputError(f"two variables are named {name!r}; one belongs to another model, or was replaced")
            self.names[id(var)], self.program.columns[name] = name, _column(name, var)
        return self.names[id(var)]

    def objective(self, name: str, given: Any) -> None:
        """Add an expression to be minimised, or an Objective with its own sense."""
        from pyomo.core.base.objective import ObjectiveData
        from pyomo.core.expr.numvalue import NumericValue

        if not isinstance(given, NumericValue):
            raise InputError(f"the objective {name} is a {type(given).__name__}, not a linear Pyomo expression")
        known = len(self.program.columns)
        body = self.sum(f"the objective {name}", given)
        if foreign := list(self.program.columns)[known:]:
            raise InputError(f"the objective {name} uses {listing(foreign)}, which the model lacks")
        add_objective(self.program, name, body, isinstance(given, ObjectiveData) and not given.is_minimizing())

    def sum(self, name: str, expression: Any) -> Sum:
        with _evaluating(name):
            if self.rounded:
                from pyomo.core.expr import replace_expressions

                expression = replace_expressions(expression, self.rounded)
            form = self._standard_form(expression, quadratic=False)
            if not form.is_linear():
                raise InputError(f"{name} is not linear")
            pairs = zip(form.linear_vars, form.linear_coefs, strict=True)
            return Sum({self.column(var): float(amount) for var, amount in pairs}, float(form.constant))


def _check_names(attributes: Mapping[str, Any], variables: Mapping[str, Any], model: Any) -> None:
    """Raise an error unless the option and the model have the same variables."""
    import pyomo.environ as pyo

    active = {id(block) for block in model.block_data_objects(active=True)}
    needed = [var.name for var in model.component_data_objects(pyo.Var) if id(var.parent_block()) in active]
    if missing := [name for name in needed if name not in attributes]:
        raise InputError(f"it has no value for {listing(missing)}")
    if not variables:
        raise InputError("the model has no variables")
    # An option also holds sums, which the user may have named freely, as in `cost[2030]`. So a name that the model
    # lacks shows a misfit only if it indexes one of the variables.
    stems = {_stem(name) for name in variables if "[" in name}
    sums = {part.name for part in model.component_data_objects((pyo.Objective, pyo.Expression))}
    if extra := [name for name in attributes if name not in variables and name not in sums and _stem(name) in stems]:
        raise InputError(f"the model has no variable {listing(extra)}")


def _stem(name: str) -> str:
    """Return a name with its indices blanked, as `plant[].make[]` for `plant[2].make[coal,3]`."""
    return INDEX.sub("[]", name)


def _checked_value(var: Any, value: Any) -> float:
    """Return the value for a variable, or raise an error if the variable cannot take it."""
    if not isinstance(value, int | float):
        raise InputError(f"{var.name} would be {value!r}, which is not a number")
    number = int(value) if isinstance(value, bool) else value
    if var.fixed and not within(number, var.value, var.value, abs(number)):
        raise InputError(f"{var.name} would be {number:g}, but is fixed at {var.value:g}")
    if not within(number, var.lb, var.ub, abs(number)) or (var.is_integer() and number % 1):
        raise InputError(f"{var.name} would be {number:g}, outside its bounds or domain")
    return number


def _check_row(row: Any, values: Mapping[int, float]) -> None:
    """Raise an error if the values violate a linear constraint."""
    from pyomo.repn import generate_standard_repn

    form = generate_standard_repn(row.body, quadratic=False)
    if form.is_linear() and all(id(var) in values for var in form.linear_vars):
        terms = [form.constant, *(c * values[id(v)] for v, c in zip(form.linear_vars, form.linear_coefs, strict=True))]
        if not within(sum(terms), row.lb, row.ub, sum(map(abs, (*terms, *form.linear_coefs)))):
            raise InputError(f"it breaks the constraint {row.name}")
