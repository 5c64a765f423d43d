"""Evaluates linear expressions and formulas over many options at once."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.model.terms import (
    ITSELF,
    AllOf,
    AnyOf,
    Compare,
    Formula,
    Linear,
    Member,
    Not,
    Table,
    Variable,
)

ROUNDING = 4e-15
"""Relative slack in comparisons, so that 0.1 + 0.2 <= 0.3."""
SOLVER_ROUNDING = 1e-13
"""The relative slack where a variable is continuous, since its value carries a solver's rounding error."""


def rounding_slack(magnitude: Floats) -> Floats:
    """Return the rounding error to allow in a sum. The cap keeps large integers, such as product codes, apart."""
    return np.minimum(ROUNDING * magnitude, 0.25)


def comparison_slack(magnitude: Floats, resolution: Floats | float) -> Floats:
    """Return how far a comparison may be violated and still hold."""
    return np.where(resolution, resolution / 4 + SOLVER_ROUNDING * magnitude, rounding_slack(magnitude))


class Evaluator:
    """Evaluates terms over `size` options. `states(variable)` gives the variable's state in each of them."""

    def __init__(self, size: int, states: Callable[[Variable], Floats | Ints]) -> None:
        self.size = size
        self._states = states
        self._auxiliary: dict[Variable, Ints] = {}

    def indices(self, variable: Variable) -> Ints:
        """Return the index of a categorical variable's value in each option."""
        if variable.definition is None:
            return self._states(variable).astype(np.intp, copy=False)
        if variable not in self._auxiliary:
            self._auxiliary[variable] = self.holds(variable.definition).astype(np.int8)
        return self._auxiliary[variable]

    def value(self, linear: Linear) -> Floats:
        """Return the expression's value in each option. A value within rounding error of 0 is 0."""
        value, magnitude = self._value_and_magnitude(linear)
        return np.where(np.abs(value) <= rounding_slack(magnitude), 0.0, value)

    def values(self, linears: Sequence[Linear]) -> Floats:
        """Return the expressions' values, with shape (size, len(linears))."""
        matrix = np.empty((self.size, len(linears)))
        for column, linear in enumerate(linears):
            matrix[:, column] = self.value(linear)
        return matrix

    def holds(self, formula: Formula) -> Bools:
        """Return whether the formula is true in each option."""
        match formula:
            case Member():
                wanted = np.zeros(len(formula.variable.values), bool)
                wanted[list(formula.indices)] = True
                return wanted[self.indices(formula.variable)]
            case Not():
                return ~self.holds(formula.part)
            case AllOf() | AnyOf():
                conjunction = isinstance(formula, AllOf)
                combine = np.logical_and if conjunction else np.logical_or
                result = np.full(self.size, conjunction)
                for part in formula.parts:
                    combine(result, self.holds(part), out=result)
                return result
            case Compare():
                value, magnitude = self._value_and_magnitude(formula.linear)
                slack = comparison_slack(magnitude, formula.linear.resolution)
                if formula.operator == "==":
                    return np.abs(value) <= slack
                return value <= slack if formula.operator == "<=" else value < -slack
            case Table():
                taken = np.column_stack([self.indices(variable) for variable in formula.variables])
                return np.isin(_row_keys(taken), _row_keys(formula.rows))

    def _value_and_magnitude(self, linear: Linear) -> tuple[Floats, Floats]:
        value = np.full(self.size, linear.constant, float)
        magnitude = np.abs(value)
        for variable, parts in linear.by_variable().items():
            term: Floats
            if variable.values:
                coefficients = np.zeros(len(variable.values))
                coefficients[list(parts)] = list(parts.values())
                term = coefficients[self.indices(variable)]
            else:
                term = parts[ITSELF] * self._states(variable)
            value += term
            magnitude += np.abs(term)
        return value, magnitude


class MatrixEvaluator(Evaluator):
    """An evaluator over states of shape (options, variables), which adds up long sums with one table lookup."""

    def __init__(self, states: Floats | Ints, position: Mapping[Variable, int]) -> None:
        super().__init__(len(states), lambda variable: states[:, position[variable]])
        self._matrix, self._position = states, position

    def _value_and_magnitude(self, linear: Linear) -> tuple[Floats, Floats]:
        if len(linear.terms) < 16 or self.size > 2_000:
            return super()._value_and_magnitude(linear)
        if linear.numeric_terms:
            variables, coefficients = linear.numeric_terms
            terms = self._matrix[:, [self._position[variable] for variable in variables]] * coefficients
        elif linear.lookup:
            variables, starts, table = linear.lookup
            terms = table[
                self._matrix[:, [self._position[variable] for variable in variables]].astype(np.intp) + starts
            ]
        elif all(part.terms for part in linear.by_kind):
            numeric, categorical = map(self._value_and_magnitude, linear.by_kind)
            return numeric[0] + categorical[0], numeric[1] + categorical[1]
        else:
            return super()._value_and_magnitude(linear)
        return terms.sum(axis=1) + linear.constant, np.abs(terms).sum(axis=1) + abs(linear.constant)


def _row_keys(rows: Ints) -> np.ndarray:
    """Pack each row into one sortable item."""
    packed = np.ascontiguousarray(rows, np.int32)
    return packed.view(np.dtype((np.void, 4 * packed.shape[1]))).ravel()
