"""Linear constraints as sparse matrices, so that a large model needs no Python object for a coefficient."""

from __future__ import annotations

import copy
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.model.terms import ITSELF, AllOf, Compare, Constraint, Linear, Variable, resolution_of


class RowBuffer:
    """Collects rows `lower <= coefficients @ x <= upper` in the flat arrays of a CSR matrix."""

    def __init__(self) -> None:
        self._columns, self._lengths = array("i"), array("i")
        self._coefficients, self._limits = array("d"), array("d")

    def add(self, columns: Iterable[int], coefficients: Collection[float], lower: float, upper: float) -> None:
        self._columns.extend(columns)
        self._coefficients.extend(coefficients)
        self._lengths.append(len(coefficients))
        self._limits.extend((lower, upper))

    def extend(self, matrix: Any, places: Ints, limits: Floats) -> None:
        """Add the rows of a CSR matrix whose columns go to `places`. `limits` has shape (rows, 2)."""
        self._columns.frombytes(places[matrix.indices].astype(np.intc).tobytes())
        self._coefficients.frombytes(matrix.data.astype(float).tobytes())
        self._lengths.frombytes(np.diff(matrix.indptr).astype(np.intc).tobytes())
        self._limits.frombytes(limits.astype(float).tobytes())

    def copy(self) -> RowBuffer:
        return copy.deepcopy(self)

    def matrix(self, width: int) -> Any:
        """Return the coefficients as a `csr_array` with sorted indices and no repeats or zeros."""
        from scipy.sparse import csr_array

        starts = np.append(0, np.cumsum(self._lengths)).astype(np.intc)
        matrix = csr_array((np.array(self._coefficients), np.array(self._columns), starts), (len(starts) - 1, width))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix

    def limits(self) -> Floats:
        """Return each row's lower and upper limit, with shape (rows, 2)."""
        return np.array(self._limits).reshape(-1, 2)


class Domains(NamedTuple):
    """The fields of many variables as arrays. A categorical variable ranges over the indices of its values."""

    lower: Floats
    upper: Floats
    origin: Floats
    magnitude: Floats
    is_discrete: Bools

    @classmethod
    def of(cls, variables: Sequence[Variable]) -> Domains:
        return cls(
            np.array([0 if v.values else v.lower for v in variables], float),
            np.array([len(v.values) - 1 if v.values else v.upper for v in variables], float),
            np.array([v.origin for v in variables], float),
            np.array([v.magnitude for v in variables], float),
            np.array([bool(v.values) or v.integer for v in variables], bool),
        )


class Rows(AllOf):
    """The conjunction of the rows `matrix @ x + constants <= 0`, or `== 0` where `is_equation`.

    The variables x are numeric or Boolean. Bounds, checks and programs read the matrix. To any other code this is an
    `AllOf`, whose parts are made when they are first asked for.
    """

    def __init__(
        self,
        variables: tuple[Variable, ...],
        matrix: Any,
        constants: Floats,
        is_equation: Bools,
        names: Sequence[str],
        sources: Ints,
    ) -> None:
        """`matrix` is a `csr_array` with sorted indices and no zeros.

        Row i comes from the constraint `names[sources[i]]`. One with two limits gives two adjacent rows.
        """
        self.variables, self.matrix, self.constants = variables, matrix, constants
        self.is_equation, self.names, self.sources = is_equation, names, sources

    def __repr__(self) -> str:
        return f"Rows({self.height} rows, {len(self.variables)} variables)"

    @property
    def height(self) -> int:
        return len(self.constants)

    def renamed(self, name: str) -> Rows:
        """Return the same rows, all with this name."""
        other = copy.copy(self)
        other.names = [name] * len(self.names)
        return other

    def comparison(self, row: int) -> Compare:
        entries = slice(*self.matrix.indptr[row : row + 2])
        variables = [self.variables[at] for at in self.matrix.indices[entries].tolist()]
        atoms = [(variable, 1 if variable.values else ITSELF) for variable in variables]
        linear = Linear(dict(zip(atoms, self.matrix.data[entries].tolist(), strict=True)), float(self.constants[row]))
        return Compare(linear, "==" if self.is_equation[row] else "<=")

    @cached_property
    def parts(self) -> tuple[Compare, ...]:
        return tuple(map(self.comparison, range(self.height)))

    @cached_property
    def domains(self) -> Domains:
        return Domains.of(self.variables)

    @cached_property
    def entry_rows(self) -> Ints:
        """The row of each stored entry of the matrix."""
        return np.repeat(np.arange(self.height), np.diff(self.matrix.indptr))

    def greatest(self, entries: Floats) -> Floats:
        """Return each row's greatest of these numbers, one for each stored entry, or 0 if that is more."""
        greatest = np.zeros(self.height)
        np.maximum.at(greatest, self.entry_rows, entries)
        return greatest

    def spans(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        """Return each row's `Linear.span` within these bounds."""
        ends = [self.matrix.data * end[self.matrix.indices] for end in (lower, upper)]
        least, most = (np.bincount(self.entry_rows, pick(*ends), self.height) for pick in (np.minimum, np.maximum))
        return self.constants + least, self.constants + most

    @cached_property
    def magnitudes(self) -> Floats:
        """Each row's `Linear.magnitude`."""
        at_origins = self.constants + self.matrix @ self.domains.origin
        return np.asarray(np.abs(at_origins) + abs(self.matrix) @ self.domains.magnitude)

    @cached_property
    def resolutions(self) -> Floats:
        """Each row's `Linear.resolution`."""
        (lower, upper, origin, magnitude, is_discrete), sizes = self.domains, abs(self.matrix)
        widths = np.where((lower < upper) & np.isfinite(upper - lower), upper - lower, magnitude)
        by_variable = np.column_stack([widths, magnitude, np.abs(origin), np.isinf(upper - lower)])
        reach, usual, offset, open_terms = (sizes @ (by_variable * ~is_discrete[:, None])).T
        discrete = self.greatest(sizes.data * is_discrete[sizes.indices])
        return np.asarray(
            np.vectorize(resolution_of, [float])(self.magnitudes, reach, usual, offset, discrete, open_terms > 0)
        )


def split_blocks(constraints: Iterable[Constraint]) -> tuple[list[Rows], list[Constraint]]:
    """Separate the blocks of rows from the other constraints."""
    blocks, others = [], []
    for constraint in constraints:
        if isinstance(constraint.formula, Rows):
            blocks.append(constraint.formula)
        else:
            others.append(constraint)
    return blocks, others


def individual(constraints: Iterable[Constraint]) -> Iterator[Constraint]:
    """Yield the constraints, with each block of rows taken apart into constraints with the rows' own names."""
    for constraint in constraints:
        if isinstance(rows := constraint.formula, Rows):
            for source, sides in groupby(range(rows.height), rows.sources.__getitem__):
                yield Constraint(rows.names[source], AllOf(tuple(rows.parts[at] for at in sides)))
        else:
            yield constraint
