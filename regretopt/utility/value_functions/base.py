"""What a kind of value function provides: its basis, its constraints and its prior."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.errors import InputError
from regretopt.model.names import label
from regretopt.model.terms import Linear
from regretopt.utility.axis import Axis
from regretopt.utility.basis import Polyline
from regretopt.utility.criteria import Criterion
from regretopt.utility.quantities import Quantities

Role = Literal["share", "shape", "worth"]
"""A criterion's shares add up to its weight. A shape is a share that only bends the curve, and that users never name.
A worth lies between 0 and the criterion's weight."""

SPARSITY = 2.5
"""The spread of the logarithms in a mix of shapes. So wide a one lets a single shape dominate."""


class Term(NamedTuple):
    """One unknown parameter, and the curve that it multiplies: 0 at the worst, 1 at the best."""

    name: str
    curve: Polyline
    column: int = 0
    """Which of its criterion's raw columns the curve reads."""
    role: Role = "share"
    is_proven: bool = True
    """Whether bounds allow for it. If not, only the belief does."""


@dataclass(frozen=True)
class ValueFunction(ABC):
    """A criterion's value is the sum of its terms. The defaults suit one number with one unknown weight."""

    criterion: Criterion
    axis: Axis

    @classmethod
    @abstractmethod
    def claims(cls, criterion: Criterion, axis: Axis) -> bool: ...

    @abstractmethod
    def terms(self) -> list[Term]:
        """The first is a share."""

    def quantities(self, source: Quantities) -> list[Linear]:
        """The raw columns that a space must measure."""
        return [source.number(self.criterion)]

    def raw(self, value: float | str | None) -> list[float]:
        """The same columns, for an option whose number or level was logged."""
        if (position := self.criterion.position(value)) is None:
            raise InputError(f"{self.criterion.name} can no longer be {'unknown' if value is None else label(value)}")
        return [position]

    def profile(self, normals: Floats) -> Floats:
        """The default prior. From one standard Gaussian a term (terms, n): each term as a multiple of the weight."""
        return np.ones_like(normals)

    def through(self, *points: tuple[float, float]) -> Polyline:
        """The curve through these raw values and heights, in any order."""
        knots, heights = zip(*sorted(dict(points).items()), strict=True)
        return Polyline(knots, heights)

    @property
    def ends(self) -> tuple[float, float]:
        """The worst and the best raw value. A constant criterion's are one unit apart."""
        low, high = self.axis.low, self.axis.high
        step = max(1.0, abs(low)) * self.axis.is_constant
        return (high, low - step) if self.criterion.prefer == "low" else (low, high + step)


def sparse_mix(normals: Floats, log_odds: Floats) -> Floats:
    """Shares (terms, n) that sum to 1. Single precision is enough for odds, and much quicker."""
    odds = np.exp(SPARSITY * normals.astype(np.float32) + log_odds.astype(np.float32)[:, None]).astype(float)
    return odds * (1 / odds.sum(axis=0))
