"""A parsed linear program and its conversion to a `Model`, shared by the LP, MPS and Pyomo readers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from regretopt import limits
from regretopt.errors import InputError
from regretopt.model.bounds import origins_and_magnitudes, without_idle_bounds
from regretopt.model.configurations import Model
from regretopt.model.terms import ITSELF, AllOf, Compare, Constraint, Linear, Variable, boolean, total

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


@dataclass
class ParsedRow:
    name: str
    body: Sum
    lower: float
    upper: float


@dataclass
class Objective:
    body: Sum
    sense: Sense
    weight: float = 1.0
    """Its weight in a multi-objective file. A negative one reverses the sense."""


@dataclass
class ParsedProgram:
    columns: dict[str, ParsedColumn] = field(default_factory=dict)
    rows: list[ParsedRow] = field(default_factory=list)
    objectives: dict[str, Objective] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def model(self, main: str | None, expressions: Mapping[str, Sum] | None = None) -> Model:
        """Build the model. Objectives and `expressions` become properties, and `main` is also named `objective`."""
        limits.at_most(len(self.columns), limits.VARIABLES, "variables")
        variables = self._variables()
        atoms = {name: (variable, 1 if variable.values else ITSELF) for name, variable in variables.items()}

        def linear(place: str, body: Sum) -> Linear:
            if not all(map(math.isfinite, (body.constant, *body.terms.values()))):
                raise InputError(f"{place} has a coefficient that is not a finite number")
            return Linear({atoms[name]: amount for name, amount in body.terms.items() if amount}, body.constant)

        constraints = tuple(_constraint(row, linear(row.name, row.body)) for row in self.rows)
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
        return Model(tuple(variables.values()), constraints, properties, tuple(notes), senses=senses)

    def _variables(self) -> dict[str, Variable]:
        """Build the variables, with redundant huge bounds removed and their magnitudes estimated."""
        from scipy.sparse import csr_array

        places = {name: at for at, name in enumerate(self.columns)}
        sums = [row.body for row in self.rows] + [objective.body for objective in self.objectives.values()]
        columns = [places[name] for body in sums for name in body.terms]
        coefficients = [amount for body in sums for amount in body.terms.values()]
        starts = np.cumsum([0, *(len(body.terms) for body in sums)])
        matrix = csr_array((coefficients, columns, starts), (len(sums), len(places)), float)
        row_limits = np.reshape([(r.lower - r.body.constant, r.upper - r.body.constant) for r in self.rows], (-1, 2))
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


def _constraint(row: ParsedRow, body: Linear) -> Constraint:
    if not (row.lower < math.inf and row.upper > -math.inf):
        raise InputError(f"{row.name} has a limit that no number can meet")

    def beyond(end: float) -> Linear:
        return Linear(body.terms, plus(body.constant, -end))

    if row.lower == row.upper:
        return Constraint(row.name, AllOf((Compare(beyond(row.lower), "=="),)))
    floor = [Compare(beyond(row.lower) * -1.0, "<=")] if math.isfinite(row.lower) else []
    ceiling = [Compare(beyond(row.upper), "<=")] if math.isfinite(row.upper) else []
    return Constraint(row.name, AllOf((*floor, *ceiling)))
