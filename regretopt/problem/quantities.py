"""Reads a column's cells as numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats

Cell = str | float
MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "-", "–", "—", "?"])


class Fault(NamedTuple):
    cell: int
    cause: str


@dataclass(frozen=True)
class Quantities:
    values: Floats
    unit: str = ""
    fault: Fault | None = None


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.strip().casefold() in MISSING


def read_quantities(cells: Sequence[Cell]) -> Quantities:
    values = np.full(len(cells), np.nan)
    for at, cell in enumerate(cells):
        if is_missing(cell):
            continue
        try:
            values[at] = float(cell)
        except ValueError:
            values[at] = math.inf
        if not math.isfinite(values[at]):
            return Quantities(values, fault=Fault(at, f"{cell!r} is not a number"))
    return Quantities(values)
