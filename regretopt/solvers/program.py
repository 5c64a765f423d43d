"""A mixed-integer program as sparse matrices: the form that every back end takes.

Minimise cost @ x + offset subject to row_lower <= matrix @ x <= row_upper and lower <= x <= upper.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.tolerances import AT_EXTREME, RELAXED_SOLUTION

_COMPILER_LOCK = threading.Lock()  # the compiler's first use is not thread-safe


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise `cost @ x + offset`, with `row_lower <= matrix @ x <= row_upper` and `lower <= x <= upper`."""

    cost: Floats
    """The objective's coefficient of each variable."""
    offset: float
    """The objective's constant."""
    matrix: Any
    """A SciPy `csr_array`, rows by variables."""
    row_lower: Floats
    """The lower limit of each row. This and the other limits may be infinite."""
    row_upper: Floats
    """The upper limit of each row."""
    lower: Floats
    """The lower bound of each variable."""
    upper: Floats
    """The upper bound of each variable."""
    integer: Bools
    """Which variables are whole numbers."""
    variables: list[Any]
    """The Pyomo variable behind each column, or None for one that was not compiled from Pyomo."""
    name: str
    """The program's role in the search, such as "master"."""
    needs_heuristics: bool = False
    """A hint that branching alone will be slow to find good solutions."""

    @classmethod
    def compile(cls, model: Any) -> Program:
        """Convert a Pyomo model. Maximisation is negated, and every variable gets a column, even an unused one."""
        import pyomo.environ as pyo
        from pyomo.repn.plugins.standard_form import LinearStandardFormCompiler, StandardFormFormat

        with _COMPILER_LOCK:
            form = LinearStandardFormCompiler().write(model, format=StandardFormFormat.MIXED_STANDARD_FORM)
        used = {id(variable) for variable in form.columns}
        variables = [*form.columns, *(v for v in model.component_data_objects(pyo.Var) if id(v) not in used)]
        bounds = np.array([(v.value, v.value) if v.fixed else v.bounds for v in variables], float).reshape(-1, 2)
        sides, rhs = np.array([int(row.bound_type) for row in form.rows]), np.array(form.rhs, float)
        matrix = form.A.tocsr()
        matrix.resize((len(rhs), len(variables)))
        cost = np.zeros(len(variables))
        if form.c.shape[0]:
            cost[: len(used)] = form.c.toarray()[0]
        return cls(
            cost,
            float(form.c_offset[0]) if form.c.shape[0] else 0.0,
            matrix,
            np.where(sides <= 0, rhs, -np.inf),
            np.where(sides >= 0, rhs, np.inf),
            np.where(np.isnan(bounds[:, 0]), -np.inf, bounds[:, 0]),
            np.where(np.isnan(bounds[:, 1]), np.inf, bounds[:, 1]),
            np.array([variable.is_integer() for variable in variables], bool),
            variables,
            model.name,
            getattr(model, "needs_heuristics", False),
        )

    def rows(self) -> Iterator[tuple[float, float, list[int], list[float]]]:
        """Yield each row's lower limit, upper limit, columns and coefficients."""
        starts, columns, values = self.matrix.indptr.tolist(), self.matrix.indices.tolist(), self.matrix.data.tolist()
        for row, limits in enumerate(zip(self.row_lower.tolist(), self.row_upper.tolist(), strict=True)):
            yield *limits, columns[starts[row] : starts[row + 1]], values[starts[row] : starts[row + 1]]

    def one_sided_rows(self) -> tuple[Ints, Any, Floats]:
        """Split ranged rows in two.

        Returns each one's index in the matrix, its sense "<", "=" or ">", and its limit.
        """
        equal = self.row_lower == self.row_upper
        sides = {"<": np.isfinite(self.row_upper) & ~equal, "=": equal, ">": np.isfinite(self.row_lower) & ~equal}
        rows = np.concatenate([np.flatnonzero(side) for side in sides.values()])
        senses = np.repeat(list(sides), [side.sum() for side in sides.values()])
        return rows, senses, np.where(senses == "<", self.row_upper[rows], self.row_lower[rows])

    def objective(self, values: Floats) -> float:
        """Return the cost of a solution, including the offset."""
        return float(self.cost @ values) + self.offset

    def violation(self, values: Floats) -> float:
        """Return the largest violation of a row, a bound or integrality, beyond the rounding of large sums."""
        if not np.isfinite(values).all():
            return np.inf
        sums, whole = self.matrix @ values, values[self.integer]
        rounding = np.minimum(AT_EXTREME * (abs(self.matrix) @ np.abs(values)), RELAXED_SOLUTION)
        rows = np.maximum(self.row_lower - sums, sums - self.row_upper) - rounding
        bounds = np.maximum(self.lower - values, values - self.upper)
        return float(np.concatenate([rows, bounds, np.abs(whole - whole.round())]).max(initial=0.0))

    def admits(self, values: Floats, slack: float = RELAXED_SOLUTION) -> bool:
        """Test whether the values are a solution, to within `slack`."""
        return self.violation(values) <= slack

    def columns_of(self, variables: Iterable[Any]) -> list[int]:
        """Return the column indices of these Pyomo variables."""
        position = {id(variable): at for at, variable in enumerate(self.variables)}
        return [position[id(variable)] for variable in variables]


@dataclass(frozen=True)
class Outcome:
    """What a back end found."""

    values: Floats | None
    """The best solution found, or None."""
    bound: float
    """A proven lower bound, with the offset: `inf` if there is no solution, `-inf` if nothing is proven."""
    cut_short: bool = False
    """Whether time ran out."""


INFEASIBLE = Outcome(None, np.inf)
UNKNOWN = Outcome(None, -np.inf, cut_short=True)
