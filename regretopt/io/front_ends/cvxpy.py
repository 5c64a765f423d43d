"""The front end for cvxpy: reads a linear `Problem`, and writes an option's values back into it."""

from collections.abc import Mapping
from textwrap import shorten
from typing import Any

import numpy as np

from regretopt.arrays import Floats
from regretopt.errors import InputError, listing
from regretopt.io.front_ends.linear import LinearFrontEnd, add_column, add_objective, indexed_names, row_limits
from regretopt.io.models.linear import ParsedColumn, ParsedProgram, Sum, as_limit

SUPPORTED_ATTRIBUTES = ("nonneg", "nonpos", "pos", "neg", "boolean", "integer", "bounds")
OPERATORS = {"Equality": "=", "Zero": "=", "Inequality": "<", "NonPos": "<", "NonNeg": ">"}
"""How each linear kind of constraint compares its `expr` with 0."""


class CvxpyFrontEnd(LinearFrontEnd):
    """Reads a cvxpy problem with its parameters' present values, and sets each variable's `value`."""

    reads = writes_to = "a cvxpy problem"
    model_class = ("cvxpy", "Problem")

    def program(self, source: Any, objectives: Mapping[str, Any]) -> ParsedProgram:
        import cvxpy as cp

        program = ParsedProgram()
        for var in source.variables():
            for name, column in zip(_names(var.name(), var.shape), _columns(var), strict=True):
                add_column(program, name, column)
        reader = _AffineReader(source.variables())
        for number, constraint in enumerate(source.constraints):
            stem = constraint.label or f"constraints[{number}]"
            if (kind := type(constraint).__name__) not in OPERATORS:
                raise InputError(f"{stem} is not linear: it is a {kind} constraint")
            matrix, columns, constants = reader.affine(stem, constraint.expr)
            # The constant becomes the limit, since it is infinite in `x <= np.inf`.
            limits = row_limits(OPERATORS[kind], -constants)
            program.rows.extend(_names(stem, constraint.expr.shape), matrix, columns, limits)
        for name, given in objectives.items():
            expression = given.expr if isinstance(given, cp.Minimize | cp.Maximize) else given
            if not isinstance(expression, cp.Expression):
                raise InputError(f"the objective {name} is a {type(given).__name__}, not a linear cvxpy expression")
            if expression.size != 1:
                raise InputError(f"the objective {name} has the shape {expression.shape}; sum it to one number")
            matrix, columns, constants = reader.affine(f"the objective {name}", expression)
            terms = zip(columns, matrix.toarray()[0].tolist(), strict=True)
            body = Sum({column: amount for column, amount in terms if amount}, float(constants[0]))
            add_objective(program, name, body, isinstance(given, cp.Maximize))
        return program

    def assign(self, values: Mapping[str, float], target: Any) -> None:
        import cvxpy as cp
        from cvxpy.reductions.solution import Solution

        primal = {
            var.id: np.reshape([values[name] for name in _names(var.name(), var.shape)], var.shape)
            for var in target.variables()
        }
        for constraint in target.constraints:
            for dual in constraint.dual_variables:
                dual.value = None
        target.unpack(Solution(cp.OPTIMAL, None, primal, {}, {}))


def _names(stem: str, shape: tuple[int, ...]) -> list[str]:
    return indexed_names(stem, [range(length) for length in shape])


def _row_major(shape: tuple[int, ...]) -> Any:
    """Return, for each entry of an array in row-major order, its place in cvxpy's column-major order."""
    return np.arange(np.prod(shape, dtype=int)).reshape(shape, order="F").ravel()


def _refuse_unset_parameters(place: str, expression: Any) -> None:
    if unset := [parameter.name() for parameter in expression.parameters() if parameter.value is None]:
        raise InputError(f"{place} uses the parameter {listing(unset)}, which has no value")


def _columns(var: Any) -> list[ParsedColumn]:
    """Return the bounds and integrality of each entry of a variable, in row-major order."""
    import cvxpy as cp
    from cvxpy.reductions.matrix_stuffing import extract_mip_idx

    attributes = var.attributes
    if others := [key for key, value in attributes.items() if key not in SUPPORTED_ATTRIBUTES and value]:
        raise InputError(f"{var.name()}: a variable with the attribute {listing(others)} is not supported")

    def entries(bound: Any) -> Floats:
        if isinstance(bound, cp.Expression):
            _refuse_unset_parameters(f"a bound of {var.name()}", bound)
            bound = bound.value
        return np.broadcast_to(_dense(bound), var.shape).flatten()

    lower, upper = map(entries, var.bounds or (-np.inf, np.inf))
    boolean, integer = (np.isin(_row_major(var.shape), places) for places in extract_mip_idx([var]))
    lower = np.maximum(lower, np.where(boolean | bool(attributes["nonneg"] or attributes["pos"]), 0, -np.inf))
    upper = np.minimum(upper, 0 if attributes["nonpos"] or attributes["neg"] else np.where(boolean, 1, np.inf))
    facts = zip(lower.tolist(), upper.tolist(), (boolean | integer).tolist(), strict=True)
    return [ParsedColumn(as_limit(low), as_limit(high), whole) for low, high, whole in facts]


def _dense(value: Any) -> Floats:
    from scipy.sparse import issparse

    return np.asarray(value.toarray() if issparse(value) else value, float)


class _AffineReader:
    """Finds the coefficients of an affine expression as its gradient, and the constant as its value at 0.

    Both need values for the variables. Copies of the variables take them, so that the user's stay as they are.
    """

    def __init__(self, variables: list[Any]) -> None:
        import cvxpy as cp

        self.copies = {id(var): cp.Variable(var.shape, name=var.name()) for var in variables}
        self.names = {copy.id: _names(copy.name(), copy.shape) for copy in self.copies.values()}
        self.random = np.random.default_rng(0)

    def affine(self, place: str, given: Any) -> tuple[Any, list[str], Floats]:
        """Return an expression's entries, in row-major order, as a CSR matrix, its columns' names and constants."""
        from scipy.sparse import csr_array, hstack, issparse

        if given.is_complex() or not given.is_affine():
            raise InputError(f"{place} is not linear: {shorten(str(given), 100)}")
        if foreign := [var.name() for var in given.variables() if id(var) not in self.copies]:
            raise InputError(f"{place} uses {listing(foreign)}, which the problem lacks; add a constraint on it")
        _refuse_unset_parameters(place, given)
        expression = given.tree_copy(self.copies)
        variables = expression.variables()
        for var in variables:
            var.value = np.zeros(var.shape)
        constants = _dense(expression.value).ravel()
        if np.isnan(constants).any():
            raise InputError(f"{place} has a coefficient that is not a finite number")
        if not variables:
            return csr_array((len(constants), 0)), [], constants
        for var in variables:
            var.value = np.ones(var.shape)  # cvxpy gives `power(x, 1)` no gradient at 0
        by_variable = expression.grad
        if any(each is None for each in by_variable.values()):
            raise InputError(f"{place} cannot be read, since cvxpy gives no gradient of it")
        gradients = {var.id: each if issparse(each) else np.atleast_2d(each) for var, each in by_variable.items()}
        blocks = [csr_array(gradients[var.id])[_row_major(var.shape)].T for var in variables]
        matrix = csr_array(hstack(blocks))[_row_major(given.shape)]

        # Each atom computes its value and its gradient by separate code, and every bound rests on their agreement.
        for var in variables:
            var.value = self.random.uniform(-1, 1, var.shape)
        point = np.concatenate([np.ravel(var.value) for var in variables])
        slack = 1e-9 * (abs(matrix) @ abs(point) + np.abs(np.nan_to_num(constants))) + 1e-12
        if not np.isclose(matrix @ point + constants, _dense(expression.value).ravel(), 0, slack).all():
            raise InputError(f"{place} cannot be read, since cvxpy's gradient of it disagrees with its value")
        return matrix, [name for var in variables for name in self.names[var.id]], constants
