"""The front end for linopy, on which PyPSA is built: reads a `Model`, and writes an option's values back into it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from regretopt.errors import InputError, listing
from regretopt.io.front_ends.linear import LinearFrontEnd, add_column, add_objective, indexed_names, row_limits
from regretopt.io.models.linear import ParsedColumn, ParsedProgram, Sum, as_limit

MASKED = -1
"""The label of an entry that a mask has removed from a variable, constraint or expression."""


class LinopyFrontEnd(LinearFrontEnd):
    """Reads a linopy model, and sets each variable's `solution`."""

    reads = writes_to = "a linopy model"
    model_class = ("linopy", "Model")

    def program(self, source: Any, objectives: Mapping[str, Any]) -> ParsedProgram:
        _refuse_unsupported(source)
        program, names = ParsedProgram(), dict[int, str]()
        for _, var in source.variables.items():
            entries = _names_by_label(var)
            integer = bool(var.attrs["binary"] or var.attrs["integer"])
            arrays = (each.broadcast_like(var.labels).transpose(*var.labels.dims) for each in (var.lower, var.upper))
            present = var.labels.values != MASKED
            lowers, uppers = (array.values[present].astype(float).tolist() for array in arrays)
            for name, lower, upper in zip(entries.values(), lowers, uppers, strict=True):
                add_column(program, name, ParsedColumn(_limit(name, lower), _limit(name, upper), integer))
            names |= entries
        index = source.variables.label_index
        columns = [names[label] for label in index.vlabels.tolist()]
        for _, constraint in source.constraints.items():
            # Unlike `Model.matrices`, this is in the user's units, whatever scaling is set for the solver.
            matrix, labels, limits, signs = constraint.to_matrix_with_rhs(index)
            rows = _names_by_label(constraint)
            row_names = [rows[label] for label in labels.tolist()]
            for row in np.flatnonzero(np.isnan(limits)):
                _limit(row_names[row], math.nan)  # raises the error
            program.rows.extend(row_names, matrix, columns, row_limits(np.asarray(signs, "U1"), limits))
        for name, given in objectives.items():
            maximised = given is source.objective and given.sense == "max"
            add_objective(program, name, _sum(name, given, source, names), maximised)
        return program

    def assign(self, values: Mapping[str, float], target: Any) -> None:
        import linopy

        target.reset_solution()
        for _, var in target.variables.items():
            solution = np.full(var.labels.shape, np.nan)
            solution[var.labels.values != MASKED] = [values[name] for name in _names_by_label(var).values()]
            var.solution = var.labels.copy(data=solution).drop_attrs()
        target.status, target.termination_condition = "ok", "optimal"
        own = target.objective.expression
        is_empty = isinstance(own, linopy.LinearExpression) and not own.nterm
        target.objective.set_value(0.0 if is_empty else float(own.solution.sum()))


def _refuse_unsupported(source: Any) -> None:
    for kind, names in (
        ("semi-continuous variables", source.variables.semi_continuous),
        ("SOS constraints", source.variables.sos),
        ("indicator constraints", source.constraints.indicator),
    ):
        if found := list(names):
            raise InputError(f"{listing(found)}: {kind} are not supported; reformulate them with binary variables")


def _names_by_label(array: Any) -> dict[int, str]:
    """Return the name of each entry of a variable or constraint that is not masked, in the array's order."""
    labels = array.labels
    names = indexed_names(array.name, [labels.get_index(dimension) for dimension in labels.dims])
    return {label: name for label, name in zip(labels.values.ravel().tolist(), names, strict=True) if label != MASKED}


def _limit(name: str, value: float) -> float:
    if math.isnan(value):
        raise InputError(f"{name} has a limit that is NaN; give a number, or mask that entry")
    return as_limit(value)


def _sum(name: str, given: Any, model: Any, names: Mapping[int, str]) -> Sum:
    """Convert an objective. One with dimensions is summed over them, as `Model.add_objective` does."""
    import linopy
    from linopy.variables import ScalarVariable

    expression = given.expression if given is model.objective else given
    if isinstance(expression, linopy.Variable | ScalarVariable):
        expression = expression.to_linexpr()
    if isinstance(expression, linopy.QuadraticExpression):
        raise InputError(f"the objective {name} is not linear")
    if not isinstance(expression, linopy.LinearExpression):
        raise InputError(f"the objective {name} is a {type(given).__name__}, not a linear linopy expression")
    if expression.model is not model:
        raise InputError(f"the objective {name} belongs to another model")
    labels = expression.vars
    amounts = expression.coeffs.broadcast_like(labels).transpose(*labels.dims)
    body = Sum(constant=float(expression.const.sum()))  # xarray skips NaN, which marks a masked entry
    for label, amount in zip(labels.values.ravel().tolist(), amounts.values.ravel().tolist(), strict=True):
        if label != MASKED:
            if label not in names:
                raise InputError(f"the objective {name} uses a variable that was removed from the model")
            body.add(names[label], float(amount))
    return body
