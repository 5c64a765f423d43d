"""One column of a table, read as levels or as numbers when a rule or criterion asks."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.errors import InputError, listing
from regretopt.problem.names import fold
from regretopt.problem.quantities import Cell, Quantities, is_missing, read_quantities
from regretopt.problem.terms import Value, Variable


@dataclass(frozen=True, eq=False)
class Column:
    """Row i holds `cells[codes[i]]`, and is row `lines[i]` of its file."""

    name: str
    cells: list[Cell]
    codes: Ints
    lines: Ints

    @classmethod
    def of(cls, name: str, cells: Iterable[Cell], lines: Ints) -> "Column":
        distinct: dict[Cell, int] = {}
        codes = np.fromiter((distinct.setdefault(cell, len(distinct)) for cell in cells), np.int32, len(lines))
        return cls(name, list(distinct), codes, lines)

    def text(self, row: int) -> str:
        return cell_text(self.cells[self.codes[row]])

    def where(self, rows: Bools) -> str:
        return f"column {self.name}, row{'s' if rows.sum() > 1 else ''} {listing(self.lines[rows].tolist())}"

    @cached_property
    def missing(self) -> Bools:
        return np.array([is_missing(cell) for cell in self.cells], bool)[self.codes]

    @cached_property
    def quantities(self) -> Quantities:
        return read_quantities(self.cells)

    def numbers(self) -> Floats:
        """NaN where the value is missing."""
        if fault := self.quantities.fault:
            raise InputError(f"{self.where(self.codes == fault.cell)}: {fault.cause}")
        return self.quantities.values[self.codes]

    @cached_property
    def levels(self) -> tuple[Variable, Ints]:
        """The distinct levels, each in its commonest spelling, and every row's level."""
        uses = np.bincount(self.codes, minlength=len(self.cells)).tolist()
        spellings: dict[str, Counter[str]] = {}
        keys = [fold(cell) for cell in self.cells]
        for key, cell, count in zip(keys, self.cells, uses, strict=True):
            spellings.setdefault(key, Counter())[cell_text(cell)] += count
        index = {key: at for at, key in enumerate(spellings)}
        variable = Variable(self.name, tuple(counts.most_common(1)[0][0] for counts in spellings.values()))
        return variable, np.array([index[key] for key in keys], np.int32)[self.codes]

    def shown(self, row: int) -> Value | None:
        code = self.codes[row]
        if self.quantities.fault:
            return self.text(row) or None
        value = float(self.quantities.values[code])
        return None if np.isnan(value) else int(value) if value.is_integer() and abs(value) < 1e15 else value


def cell_text(cell: Cell) -> str:
    return " ".join(cell.split()) if isinstance(cell, str) else f"{cell:.15g}"
