"""The scale of each criterion, fixed once, and the parameters that it expands to.

Users see weights w and features f. Inside, both are of order 1, so that one tolerance fits every problem:

    inner weight = w / weight_unit        inner feature = (f - origin) * weight_unit / unit

Differences of inner utility times `unit` are differences of utility. On a relative scale nothing changes.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from regretopt import limits
from regretopt.arrays import Bools, Floats
from regretopt.errors import InputError, located
from regretopt.instance import Instance
from regretopt.model.names import fold, label, level_indices
from regretopt.model.terms import Feature, Linear, Member, indicator
from regretopt.spaces.base import Space, stack
from regretopt.utility.criteria import Criterion


@dataclass(frozen=True)
class Axis:
    """The ends of one criterion's raw values, or for a matter of taste its levels."""

    low: float = 0.0
    high: float = 1.0
    levels: tuple[str, ...] | None = None

    @property
    def is_constant(self) -> bool:
        return self.low == self.high

    def with_levels(self, levels: Iterable[object], relative: bool) -> Axis:
        """A level that appeared later gets a worth of its own. Nothing else moves."""
        known: dict[str, str] = {}
        for level in (*(self.levels or ()), *levels):
            if isinstance(level, str | int | float):
                known.setdefault(fold(level), label(level))
        return Axis(0.0, float(len(known) > 1 or not relative), tuple(known.values()))

    def covering(self, positions: Iterable[float | None]) -> Axis:
        ends = [self.low, self.high, *(position for position in positions if position is not None)]
        return self if math.isclose(min(ends), max(ends), rel_tol=1e-13) else Axis(min(ends), max(ends))


def position(criterion: Criterion, value: object) -> float | None:
    """A number as it is, and a level as its place in the order. None if it is neither."""
    if not criterion.order:
        return float(value) if isinstance(value, int | float) else None
    places = {fold(level): at / (len(criterion.order) - 1) for at, level in enumerate(criterion.order)}
    return places.get(fold(value)) if isinstance(value, str | int | float) else None


class Parameter(NamedTuple):
    """A `share` counts towards its criterion's weight; a `worth` lies between 0 and that weight."""

    name: str
    criterion: int
    role: Literal["share", "worth"] = "share"
    level: str | None = None
    segment: tuple[float, float] | None = None


@dataclass(frozen=True)
class Scale:
    criteria: tuple[Criterion, ...]
    axes: tuple[Axis, ...]
    relative: bool

    @classmethod
    def observe(cls, instance: Instance, space: Space) -> Scale:
        """From the options that satisfy the rules."""
        criteria, relative, names = instance.criteria, instance.relative, instance.options
        graded = [criterion for criterion in criteria if criterion.prefer != "any"]
        raw = space.measured([Feature(instance.quantities[criterion.name]) for criterion in graded])
        axes = {}
        if graded:
            extremes = stack(raw.best(np.vstack([np.eye(len(graded)), -np.eye(len(graded))])).points)
            for criterion, low, high in zip(graded, extremes.min(axis=0), extremes.max(axis=0), strict=True):
                observed = (low, low) if math.isclose(low, high, rel_tol=1e-13) else (low, high)
                low, high = criterion.range or observed
                axes[criterion.name] = Axis(float(low), float(high))
        for criterion in criteria:
            if criterion.order:
                variable = names.choice(criterion.name)
                criterion.check_order_covers(variable, space.possible(variable))
            elif criterion.prefer == "any":
                with located(f"criteria.{criterion.name}"):
                    variable = names.choice(criterion.name)
                levels = tuple(label(variable.values[at]) for at in space.possible(variable))
                axes[criterion.name] = Axis(0.0, float(len(levels) > 1 or not relative), levels)
        scale = cls(tuple(criteria), tuple(axes[criterion.name] for criterion in criteria), relative)
        limits.at_most(len(scale.parameters), limits.PARAMETERS, "parameters")
        return scale

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        found = []
        for at, (criterion, axis) in enumerate(zip(self.criteria, self.axes, strict=True)):
            inner = [knot for knot in criterion.breaks or () if axis.low < knot < axis.high]
            if inner:
                for low, high in pairwise([axis.low, *inner, axis.high]):
                    found.append(Parameter(f"{criterion.name}[{label(low)}..{label(high)}]", at, segment=(low, high)))
            else:
                found.append(Parameter(criterion.name, at))
            found += [Parameter(f"{criterion.name}[{level}]", at, "worth", level) for level in axis.levels or ()]
        if len({parameter.name for parameter in found}) < len(found):
            raise InputError("criteria: two parameters have the same name")
        return tuple(found)

    @cached_property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    @cached_property
    def shares(self) -> Bools:
        """(criteria, parameters): which parameters add up to each criterion's weight."""
        owners = np.array([p.criterion if p.role == "share" else -1 for p in self.parameters])
        return np.arange(len(self.criteria))[:, None] == owners

    @cached_property
    def weight_unit(self) -> Floats:
        if self.relative:
            return np.ones(len(self.parameters))
        return np.array([max(map(abs, self.criteria[p.criterion].weight or ())) or 1.0 for p in self.parameters])

    @cached_property
    def _spans(self) -> Floats:
        """How far each feature moves, in users' terms."""
        widths = [self.axes[p.criterion].high - self.axes[p.criterion].low for p in self.parameters]
        return np.ones(len(widths)) if self.relative else np.array(widths)

    @cached_property
    def unit(self) -> float:
        return float((self._spans * self.weight_unit).max(initial=0.0)) or 1.0

    @cached_property
    def whole_way(self) -> float:
        """The inner utility from worst on everything to best on everything, at the largest weights."""
        sizes = self._spans * self.weight_unit / self.unit
        return 1.0 if self.relative else float(sizes[self.shares.argmax(axis=1)].sum())

    @cached_property
    def origin(self) -> Floats:
        """The features, in users' terms, of an option that is worst on everything."""
        if self.relative:
            return np.zeros(len(self.parameters))
        ends = [(self.criteria[p.criterion].prefer, self.axes[p.criterion]) for p in self.parameters]
        return np.array([-axis.high if prefer == "low" else axis.low for prefer, axis in ends])

    @cached_property
    def _sizes(self) -> Floats:
        """How far each inner feature moves."""
        return self._spans * self.weight_unit / self.unit

    def _stretch(self, parameter: Parameter) -> tuple[float, float]:
        return parameter.segment or (self.axes[parameter.criterion].low, self.axes[parameter.criterion].high)

    def features(self, instance: Instance) -> list[Feature]:
        """The inner features."""
        features = []
        for parameter, size in zip(self.parameters, self._sizes, strict=True):
            criterion = self.criteria[parameter.criterion]
            if parameter.level is not None:
                variable = instance.options.choice(criterion.name)
                features.append(Feature(indicator(Member(variable, level_indices(variable, parameter.level))), size))
            elif criterion.prefer == "any":
                features.append(Feature(Linear()))
            else:
                features.append(self._graded(parameter, instance.quantities[criterion.name], size))
        return features

    def _graded(self, parameter: Parameter, raw: Linear, size: float) -> Feature:
        axis, (low, high) = self.axes[parameter.criterion], self._stretch(parameter)
        if axis.is_constant and self.relative:
            return Feature(Linear())
        slope = size / (high - low) if high > low else self.weight_unit[self.names.index(parameter.name)] / self.unit
        worst, sign = (high, -1) if self.criteria[parameter.criterion].prefer == "low" else (low, 1)
        # The outer segments run on, for options that a changed catalog puts beyond the scale.
        floor, ceiling = low - worst if low > axis.low else -np.inf, high - worst if high < axis.high else np.inf
        return Feature(raw - worst, sign * slope, 0.0, floor, ceiling)

    def features_of(self, values: Mapping[str, float | str]) -> Floats:
        """The inner features of an option with these raw values. A criterion that has none adds nothing."""
        features = np.zeros(len(self.parameters))
        for at, (parameter, size) in enumerate(zip(self.parameters, self._sizes, strict=True)):
            criterion = self.criteria[parameter.criterion]
            if criterion.name not in values:
                continue
            value = values[criterion.name]
            if criterion.prefer == "any":
                features[at] = size * (parameter.level is not None and fold(value) == fold(parameter.level))
            elif (place := position(criterion, value)) is None:
                raise InputError(f"{criterion.name} can no longer be {'unknown' if value is None else label(value)}")
            else:
                feature = self._graded(parameter, Linear({}, place), size)
                features[at] = feature.of(np.array(feature.linear.constant))
        return features

    def named(self, inner_weights: Floats) -> dict[str, float]:
        return dict(zip(self.names, (inner_weights * self.weight_unit + 0.0).tolist(), strict=True))

    def baseline(self, inner_weights: Floats) -> Floats:
        """The utility that an inner utility of 0 stands for."""
        return inner_weights @ (self.weight_unit * self.origin)
