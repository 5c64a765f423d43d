"""Records of version 1 stored no units. The numbers that they did store show which those were."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regretopt.model.catalog import Catalog
from regretopt.model.names import Names
from regretopt.model.units import conversion, relatives


def former_unit(names: Names, name: str, seen: Sequence[Any]) -> str:
    """The unit in which most of these earlier numbers are values that the column still has; in doubt, today's."""
    unit = names.unit_of(name)
    numbers = np.array([value for value in seen if isinstance(value, int | float) and value])
    if not unit or not isinstance(names, Catalog) or not len(numbers):
        return unit
    today = np.unique(names.column(name).quantities.values)

    def fitting(candidate: str) -> int:
        converted = numbers * (conversion(candidate, unit) or np.nan)
        return sum(bool(np.isclose(today, number, rtol=1e-9, atol=0).any()) for number in set(converted.tolist()))

    return max([unit, *relatives(unit)], key=fitting)
