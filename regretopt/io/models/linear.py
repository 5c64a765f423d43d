"""A parsed linear program and its conversion to a `Model`, shared by the LP and MPS readers and the front ends."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from regretopt import limits
from regretopt.arrays import Floats
from regretopt.errors import InputError
from regretopt.model.bounds import origins_and_magnitudes, without_idle_bounds
from regretopt.model.configurations import Model
from regretopt.model.rows import RowBuffer, Rows
from regretopt.model.terms import ITSELF, Constraint, Linear, Variable, boolean, total

Sense = Literal["high", "low"]
OBJECTIVE = "objective"
INFINITY = 1e20
"""A number in a file that is at least this large means infinity."""
INTEGRALITY = 1e-6
"""An integer's bound that is this near to a whole number is that number, as solvers take it."""


@dataclass
class ParsedColumn:
    lower: float = 0.0
    upper: float = math.inf
    integer: bool = False


@dataclass
class Sum:
    """A linear expression, with its coefficients by column name."""

    terms: dict[str, float] = field(default_factory=dict)
    constant: float = 0.0

    def add(self, name: str, amount: float) -> None:
        self.terms[name] = plus(self.terms[name], amount) if name in self.terms else amount


class ParsedRows:
    """Named rows over named columns, which are kept as a sparse matrix."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._buffer = RowBuffer()
        self._places: dict[str, int] = {}
        """The buffer's column for each name, in the order of first use."""

    def add(self, name: str, body: Sum, lower: float, upper: float) -> None:
        """Add the row `lower <= body <= upper`."""
        if not math.isfinite(body.constant):
            raise InputError(f"{name} has a coefficient that is not a finite number")
        if body.constant:
            lower, upper = plus(lower, -body.constant), plus(upper, -body.constant)
        self.names.append(name)
        self._buffer.add(self._placed(body.terms), body.terms.values(), lower, upper)

    def extend(self, names: Iterable[str], matrix: Any, columns: Sequence[str], limits: Floats) -> None:
        """Add the rows of a CSR matrix whose columns have these names. `limits` has shape (rows, 2)."""
        used, places = np.unique(matrix.indices), np.zeros(len(columns), int)
        places[used] = self._placed(columns[at] for at in used.tolist())
        self.names += names
        self._buffer.extend(matrix, places, limits)

    def _placed(self, columns: Iterable[str]) -> list[int]:
        places = self._places
        return [places.setdefault(column, len(places)) for column in columns]

    def arrays(self, columns: Iterable[str]) -> tuple[Any, Floats]:
        """Return the CSR matrix with these columns, and each row's limits. A row that cannot be used is an error."""
        order, limits = self._placed(columns), self._buffer.limits()
        matrix = self._buffer.matrix(len(order))[:, order]
        matrix.sort_indices()
        for row in matrix.tocoo().row[~np.isfinite(matrix.data)]:
            raise InputError(f"{self.names[row]} has a coefficient that is not a finite number")
        for row in np.flatnonzero(~((limits[:, 0] < np.inf) & (limits[:, 1] > -np.inf))):
            raise InputError(f"{self.names[row]} has a limit that no number can meet")
        return matrix, limits


@dataclass
class Objective:
    body: Sum
    sense: Sense
    weight: float = 1.0
    """Its weight in a multi-objective file. A negative one reverses the sense."""


@dataclass
class ParsedProgram:
    columns: dict[str, ParsedColumn] = field(default_factory=dict)
    rows: ParsedRows = field(default_factory=ParsedRows)
    objectives: dict[str, Objective] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def model(self, main: str | None, expressions: Mapping[str, Sum] | None = None) -> Model:
        """Build the model. Objectives and `expressions` become properties, and `main` is also named `objective`."""
        limits.at_most(len(self.columns), limits.VARIABLES, "variables")
        matrix, row_limits = self.rows.arrays(self.columns)
        variables = self._variables(matrix, row_limits)
        atoms = {name: (variable, 1 if variable.values else ITSELF) for name, variable in variables.items()}

        def linear(place: str, body: Sum) -> Linear:
            if not all(map(math.isfinite, (body.constant, *body.terms.values()))):
                raise InputError(f"{place} has a coefficient that is not a finite number")
            return Linear({atoms[name]: amount for name, amount in body.terms.items() if amount}, body.constant)

        rows = _one_sided(tuple(variables.values()), matrix, row_limits, self.rows.names)
        constraints = (Constraint("the model's own constraints", rows),) if rows.height else ()
        properties = {name: linear(name, body) for name, body in (expressions or {}).items()}
        senses: dict[str, Sense] = {}
        notes = list(self.notes)
        for name, objective in self.objectives.items():
            if name in variables and objective.body != Sum({name: 1.0}):
                notes.append(f"{name} is a variable, so the objective of that name is {name}.{OBJECTIVE}")
                key = f"{name}.{OBJECTIVE}"
            else:
                key = name
            properties[key] = linear(name, objective.body)
            senses[key] = "high" if (objective.sense == "high") == (objective.weight >= 0) else "low"
            if name == main and not any(OBJECTIVE in names for names in (variables, properties, self.objectives)):
                properties[OBJECTIVE], senses[OBJECTIVE] = properties[key], senses[key]
        return Model(rows.variables, constraints, properties, tuple(notes), senses=senses)

    def _variables(self, rows: Any, row_limits: Floats) -> dict[str, Variable]:
        """Build the variables, with redundant huge bounds removed and their magnitudes estimated."""
        from scipy.sparse import vstack

        places, costs = {name: at for at, name in enumerate(self.columns)}, RowBuffer()
        for terms in (objective.body.terms for objective in self.objectives.values()):
            costs.add([places[name] for name in terms], terms.values(), -math.inf, math.inf)
        matrix = vstack([rows, costs.matrix(len(places))], format="csr")
        bounds = np.reshape([(column.lower, column.upper) for column in self.columns.values()], (-1, 2))
        integer = np.array([column.integer for column in self.columns.values()], bool)
        bounds = without_idle_bounds(matrix, row_limits, bounds.astype(float), integer)
        facts = np.column_stack([bounds, *origins_and_magnitudes(matrix, row_limits, bounds, integer)]).tolist()
        return {
            name: _variable(name, ParsedColumn(low, high, column.integer), origin, magnitude)
            for (name, column), (low, high, origin, magnitude) in zip(self.columns.items(), facts, strict=True)
        }


def plus(first: float, second: float) -> float:
    """Add two numbers, and drop the rounding error where they cancel."""
    return total([Linear({}, first), Linear({}, second)]).constant if first and second else first + second


def as_limit(value: float) -> float:
    """Return the number, or infinity if it is large enough to mean that."""
    return value if abs(value) < INFINITY else math.copysign(math.inf, value)


def sides(operator: str, value: float) -> Sequence[float]:
    """Return the lower and upper limit that `<`, `=` or `>` a value sets."""
    return -math.inf if operator == "<" else value, math.inf if operator == ">" else value


def _variable(name: str, column: ParsedColumn, origin: float, magnitude: float) -> Variable:
    lower, upper = column.lower, column.upper
    if column.integer:
        lower = math.ceil(lower - INTEGRALITY) if math.isfinite(lower) else lower
        upper = math.floor(upper + INTEGRALITY) if math.isfinite(upper) else upper
    elif lower > upper and math.isclose(lower, upper, rel_tol=1e-12):
        lower = upper
    if not lower <= upper or lower == math.inf or upper == -math.inf:
        raise InputError(f"no value lies within the bounds of {name}, from {column.lower:g} to {column.upper:g}")
    if column.integer and (lower, upper) == (0, 1):
        return boolean(name)
    return Variable(name, (), lower, upper, column.integer, origin=origin, magnitude=magnitude)


def _one_sided(variables: tuple[Variable, ...], matrix: Any, limits: Floats, names: Sequence[str]) -> Rows:
    """Write each row as an equation, or as an inequality for each finite limit."""
    is_equation = limits[:, 0] == limits[:, 1]
    sources, side = np.nonzero(np.isfinite(limits) & np.column_stack([~is_equation, np.ones(len(limits), bool)]))
    signs, signed = 2.0 * side - 1, matrix[sources]
    signed.data *= np.repeat(signs, np.diff(signed.indptr))
    return Rows(variables, signed, 0.0 - signs * limits[sources, side], is_equation[sources], names, sources)
