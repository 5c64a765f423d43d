"""Criteria as users state them, the raw columns that they read, and the range and knots of each."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.errors import InputError, listing, located
from regretopt.model.names import Names, fold, label, level_indices
from regretopt.model.rules import syntax
from regretopt.model.rules.binding import read_expression, read_rule
from regretopt.model.terms import Linear, Member, Value, Variable, indicator, number, variables_in
from regretopt.tolerances import CONSTANT_AXIS

QUANTILES = (0.15, 0.35, 0.55, 0.75, 0.9)
WIDEST_GAP = 1 / 3
"""The widest gap between knots, as a share of the range. The quantiles of skewed values would leave wider ones."""
IDEALS = 12
SAME_KNOT = 1e-9
"""Knots closer than this share of the range are one."""


@dataclass(frozen=True)
class Criterion:
    """One attribute that the user cares about, with the settings of its `criteria` entry."""

    name: str
    prefer: Literal["high", "low", "any", "ideal"] = "high"
    order: tuple[Value, ...] | None = None
    breaks: tuple[float, ...] | None = None
    value: str | None = None
    weight: tuple[float, float] | None = None
    range: tuple[float, float] | None = None
    label: str | None = None
    unit: str | None = None
    money: bool = False
    shape: Literal["curved", "straight"] | None = None

    is_personal: ClassVar[bool] = False
    """Whether one person added it during an interview, so that it is not part of the instance."""

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def is_categorical(self) -> bool:
        """Whether its values are named levels, ordered or not, and not numbers."""
        return bool(self.order) or self.prefer == "any"

    @property
    def sources(self) -> list[str]:
        """The columns, attributes or properties that it reads."""
        return syntax.names_in(self.value) if self.value else [self.name]

    @property
    def expression(self) -> str:
        """The text by which a rule refers to the criterion."""
        return f"({self.value})" if self.value else syntax.written_name(self.name)

    def quantity(self, names: Names) -> Linear:
        """Return its raw value: the column, the expression, or the level's position in `order` from 0 to 1."""
        with located(f"criteria.{self.name}"):
            if self.value is not None:
                return read_expression(self.value, names, self.unit)
            if self.order is None:
                return names.number(self.name)
            variable, steps = names.choice(self.name), len(self.order) - 1
            places = [(level_indices(variable, level), at / steps) for at, level in enumerate(self.order)]
            return Linear({(variable, index): place for indices, place in places for index in indices if place})

    def position(self, value: object) -> float | None:
        """Return a number as it is, or a level's position in the order. None if the value is neither."""
        if not self.order:
            return float(value) if isinstance(value, int | float) else None
        places = {fold(level): at / (len(self.order) - 1) for at, level in enumerate(self.order)}
        return places.get(fold(value)) if isinstance(value, str | int | float) else None

    def check_order_covers(self, variable: Variable, present: list[int]) -> None:
        """Raise InputError if some option has a level that `order` lacks."""
        ordered = {fold(level) for level in self.order or ()}
        if strays := [label(variable.values[at]) for at in present if fold(variable.values[at]) not in ordered]:
            raise InputError(f"criteria.{self.name}: order lacks {listing(map(repr, strays))}")


@dataclass(frozen=True)
class Axis:
    """The domain of a criterion: the range of its raw values or, for a categorical one, its levels."""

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
    """Whether its value function may be curved. For a categorical criterion, whether people have favourites."""

    # What one person has stated directly: a satiation level, an ideal, a favourite, or indifference.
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
        """Create a categorical axis, with each level in its first spelling. One level alone is a relative constant."""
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
        """The frequency of each level. One that was added later counts as the rarest."""
        known = list(self.frequencies or [1.0])
        return (known + [min(known)] * len(self.levels or ()))[: len(self.levels or ())]


def _merged(axis: Axis, values: Floats) -> Floats:
    """Sort values, clip them to the axis, and merge those that differ only by rounding, such as 0.1 + 0.2 and 0.3."""
    ordered = np.sort(np.clip(values, axis.low, axis.high))
    close = max(SAME_KNOT * (axis.high - axis.low), 1e-13 * max(abs(axis.low), abs(axis.high)))
    is_new = np.diff(ordered, prepend=-np.inf) > close
    kept = ordered[is_new]
    kept[kept - axis.low <= close], kept[axis.high - kept <= close] = axis.low, axis.high
    return kept[np.cumsum(is_new) - 1]


def _rounded_shares(axis: Axis, lengths: Floats) -> Floats:
    """Express lengths as shares of the axis, rounded so that equal ones tie in any unit."""
    return (lengths / (axis.high - axis.low)).round(12)


def with_bends(axis: Axis, values: Floats | None) -> Axis:
    """Place the knots of a curve at quantiles of the options' values, or evenly if there are none."""
    if axis.is_constant:
        return axis
    spread = np.linspace(axis.low, axis.high, 6) if values is None else _merged(axis, values)
    distinct = np.unique(spread)
    if len(distinct) <= len(QUANTILES) + 2:
        return replace(axis, knots=replace(axis, knots=tuple(distinct.tolist())).inner_knots)
    knots = np.unique([axis.low, *np.quantile(spread, QUANTILES, method="nearest"), axis.high])
    while (gaps := _rounded_shares(axis, np.diff(knots))).max() > WIDEST_GAP:
        at = int(gaps.argmax())
        knots = np.insert(knots, at + 1, (knots[at] + knots[at + 1]) / 2)
    return replace(axis, knots=tuple(knots[1:-1].tolist()))


def with_ideals(axis: Axis, values: Floats | None) -> Axis:
    """Choose candidate ideal points: quantiles of the values, and then the values furthest from those chosen."""
    if axis.is_constant:
        return axis
    spread = np.linspace(axis.low, axis.high, 7) if values is None else _merged(axis, values)
    distinct, counts = np.unique(spread, return_counts=True)
    peaks = np.unique(np.quantile(spread, np.linspace(0, 1, IDEALS), method="nearest")).tolist()
    while len(peaks) < min(IDEALS, len(distinct)):
        gaps = np.abs(distinct[:, None] - peaks).min(axis=1) * np.sqrt(counts)
        peaks = sorted([*peaks, float(distinct[_rounded_shares(axis, gaps).argmax()])])
    nearest = _rounded_shares(axis, np.abs(distinct[:, None] - peaks)).argmin(axis=1)
    return replace(axis, knots=tuple(peaks), frequencies=shares_of(np.bincount(nearest, counts, len(peaks))))


def shares_of(counts: Floats | Ints) -> tuple[float, ...]:
    return tuple((counts / counts.sum()).round(5).tolist())


class Quantities:
    """Caches each criterion's raw columns.

    A condition in one is a new variable each time it is read, and a space recognises only a column that it has met.
    """

    def __init__(self, names: Names) -> None:
        self._names = names
        self._made: dict[tuple[Criterion, str | None], Linear] = {}

    def number(self, criterion: Criterion) -> Linear:
        key = criterion, None
        return self._made[key] if key in self._made else self._made.setdefault(key, criterion.quantity(self._names))

    def level(self, criterion: Criterion, level: str) -> Linear:
        """Return the indicator of the options that have this level."""
        if (criterion, level) not in self._made:
            variable = self._names.choice(criterion.name)
            self._made.setdefault((criterion, level), indicator(Member(variable, level_indices(variable, level))))
        return self._made[criterion, level]


class WantedCondition(Variable):
    """An indicator that utility never falls with, so that a program need only enforce "true implies the condition"."""


@dataclass(frozen=True)
class NiceToHave(Criterion):
    """A wish: a criterion that is 1 where a rule holds. Its name and its `value` are the rule."""

    units: tuple[tuple[str, str], ...] = ()
    """What the rule's bare numbers mean, by column."""
    earlier: tuple[tuple[str, tuple[bool | None, ...]], ...] = ()
    """For each question asked before the wish, which options meet it. None for one that was gone by then."""

    is_personal = True

    def quantity(self, names: Names) -> Linear:
        rule = read_rule(self.name, names, levels_must_exist=False, gaps_fail=True, units=dict(self.units))
        # Negating a condition on a continuous number needs a margin, and the options within it would be lost.
        if any(number(variable).resolution for variable in variables_in(rule.formula) if not variable.values):
            return number(WantedCondition("condition", (False, True), definition=rule.formula))
        return indicator(rule.formula)
