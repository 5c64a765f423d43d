"""Preferences that a person states directly, as events of the log.

They change the utility model or cut the weights. Unlike answers, they are never treated as possible mistakes.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import ClassVar, Literal

from regretopt.errors import InputError, Named, unknown
from regretopt.interview.log.history import Action, History, Said, Statement
from regretopt.interview.log.requirements import Required
from regretopt.io.records import rescaling
from regretopt.model.names import fold, label
from regretopt.problem import Problem
from regretopt.utility.criteria import SAME_KNOT, Axis, NiceToHave
from regretopt.utility.polytope import Cut
from regretopt.utility.scale import Scale
from regretopt.utility.weights import read_relation

FURTHEST = 1_000
"""How far a stated value may lie outside a criterion's range, in multiples of that range."""


class Wished(Action, Statement):
    """A rule that is nice to have. It becomes a yes-or-no criterion of unknown weight."""

    kind: ClassVar[str] = "wish"
    reshapes: ClassVar[bool] = True

    event: Literal["wished"] = "wished"
    rule: str
    units: dict[str, str]
    earlier: dict[str, tuple[bool | None, ...]]
    """For each question so far, which of its options meet it."""

    @property
    def subject(self) -> str:
        return self.rule

    def apply(self, history: History) -> None:
        history.add(self)

    def reshaped(self, scale: Scale, problem: Problem) -> Scale:
        Required(rule=self.rule, units=self.units).restriction(problem)
        wish = NiceToHave(
            f"({self.rule})",
            value=self.rule,
            label=self.rule,
            weight=None if scale.relative else (0.0, scale.unit),
            units=tuple(self.units.items()),
            earlier=tuple(self.earlier.items()),
        )
        return replace(scale, criteria=(*scale.criteria, wish), axes=(*scale.axes, Axis()))


class AboutCriterion(Action, Statement):
    """A statement that changes one criterion's value function. It replaces an earlier one of its kind there."""

    reshapes: ClassVar[bool] = True

    criterion: str
    value: float | str | None
    unit: str = ""

    def said(self) -> Said:
        return Said(*self.key, self.value, None if self.unit.startswith("=") else self.unit or None)

    def apply(self, history: History) -> None:
        history.add(self)

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.criterion

    def reshaped(self, scale: Scale, problem: Problem) -> Scale:
        at = scale.index(self.criterion)
        return scale.with_axis(at, self.axis(scale, at, problem))

    def axis(self, scale: Scale, at: int, problem: Problem) -> Axis:
        """Return the axis of criterion number `at` with this statement applied."""
        raise NotImplementedError


def _in_current_unit(value: float | str, unit: str, name: str, problem: Problem) -> float | str:
    factor = rescaling(unit, problem.criterion_units[name])
    if factor is None:
        raise InputError(f"{name} measures something else now")
    return value if isinstance(value, str) else value * factor


class Favoured(AboutCriterion):
    """The favourite level of a criterion, or its ideal value. A value of None means that it does not matter."""

    kind: ClassVar[str] = "favourite"

    event: Literal["favoured"] = "favoured"

    @property
    def subject(self) -> str:
        return f"{self.criterion} does not matter" if self.value is None else f"{self.criterion}: {label(self.value)}"

    def axis(self, scale: Scale, at: int, problem: Problem) -> Axis:
        criterion, axis = scale.criteria[at], scale.axes[at]
        if self.value is None:
            return replace(axis, is_ignored=True)
        value = _in_current_unit(self.value, self.unit, criterion.name, problem)
        if criterion.prefer == "ideal" and not isinstance(value, str):
            if not axis.is_constant and abs(value - axis.low) > FURTHEST * (axis.high - axis.low):
                error = InputError(f"{value:g} is far from any {criterion.name}: {axis.low:g} to {axis.high:g}")
                raise error.because("outOfRange", name=Named(criterion.name))
            return replace(axis, ideal=value)
        if fold(value) not in map(fold, axis.levels or ()):
            raise unknown(f"value of {criterion.name}", label(value), axis.levels or ())
        return replace(axis, favourite=label(value))


class SatiationLevel(AboutCriterion):
    """The value of a criterion beyond which doing better is worth nothing more."""

    kind: ClassVar[str] = "enough"

    event: Literal["satisfied"] = "satisfied"
    value: float | str

    @property
    def subject(self) -> str:
        return f"{self.criterion}: {label(self.value)}"

    def axis(self, scale: Scale, at: int, problem: Problem) -> Axis:
        criterion, axis = scale.criteria[at], scale.axes[at]
        if criterion.prefer not in ("high", "low"):
            raise InputError(f"{criterion.name} has no direction, so no amount of it is enough; wish for a value")
        position = criterion.position(_in_current_unit(self.value, self.unit, criterion.name, problem))
        if position is None:
            if criterion.order:
                raise unknown(f"level of {criterion.name}", label(self.value), map(label, criterion.order))
            raise InputError(f"enough of {criterion.name} is a number, not {self.value!r}")
        sign, worst = (-1, axis.high) if criterion.prefer == "low" else (1, axis.low)
        if not axis.is_constant and sign * (position - worst) > FURTHEST * (axis.high - axis.low):
            return axis  # no option comes near that much
        if sign * (position - worst) > SAME_KNOT * (axis.high - axis.low):
            return replace(axis, enough=position)
        # Even the worst end of the range is enough. But a stated or saved range may not cover all of today's options.
        column, extent = problem.space.basis.columns[problem.scale.starts[at]], problem.space.raw.extent
        worst = float((extent.lowest if sign > 0 else extent.highest)[column])
        if not math.isfinite(worst):
            error = InputError(f"enough of {criterion.name} must lie within its scale: {axis.low:g} to {axis.high:g}")
            raise error.because("outOfRange", name=Named(criterion.name))
        if sign * (position - worst) <= SAME_KNOT * (axis.high - axis.low):
            return replace(axis, enough=position, is_ignored=True)
        return replace(axis, enough=position, low=min(axis.low, worst), high=max(axis.high, worst))


class Assumed(Action, Statement):
    """A linear relation between weights."""

    kind: ClassVar[str] = "assumption"

    event: Literal["assumed"] = "assumed"
    relation: str

    @property
    def subject(self) -> str:
        return self.relation

    def apply(self, history: History) -> None:
        history.add(self)

    def certainty(self, problem: Problem) -> Cut:
        return read_relation(self.relation, problem.scale)
