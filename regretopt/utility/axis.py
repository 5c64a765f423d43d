"""What is fixed about one criterion when a problem loads."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from regretopt.model.names import fold, label
from regretopt.tolerances import CONSTANT_AXIS


@dataclass(frozen=True)
class Axis:
    """The ends of its raw values, or for a matter of taste its levels."""

    low: float = 0.0
    high: float = 1.0
    levels: tuple[str, ...] | None = None
    knots: tuple[float, ...] = ()
    """Where a curve may bend, or an ideal may lie."""
    frequencies: tuple[float, ...] = ()
    """The share of the options that have each level, or lie nearest to each ideal."""
    is_listed: bool = False
    """Whether the options could be listed, so that no solver has to optimise its curves."""
    is_curved: bool = False
    """Whether values may bend. For a taste, whether people have favourites."""

    # What one person has said outright.
    enough: float | None = None
    ideal: float | None = None
    favourite: str | None = None
    is_ignored: bool = False

    @classmethod
    def spanning(cls, values: Iterable[float]) -> Axis:
        ends = sorted(map(float, values))
        return cls(ends[0], ends[0] if math.isclose(ends[0], ends[-1], rel_tol=CONSTANT_AXIS) else ends[-1])

    @classmethod
    def of_levels(cls, levels: Iterable[object], relative: bool) -> Axis:
        """Each in its first spelling. On a relative scale, one level alone is a constant."""
        known: dict[str, str] = {}
        for level in levels:
            if isinstance(level, str | int | float):
                known.setdefault(fold(level), label(level))
        return cls(0.0, float(len(known) > 1 or not relative), tuple(known.values()))

    @property
    def is_constant(self) -> bool:
        return self.low == self.high

    @property
    def inner_knots(self) -> tuple[float, ...]:
        return tuple(knot for knot in self.knots if self.low < knot < self.high)

    @property
    def level_shares(self) -> list[float]:
        """A level that came later counts as the rarest."""
        known = list(self.frequencies or [1.0])
        return (known + [min(known)] * len(self.levels or ()))[: len(self.levels or ())]
