"""A scale as it is stored with interviews and priors."""

from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict

from regretopt.errors import InputError, listing
from regretopt.problem.criteria import Criterion
from regretopt.space.problem import Problem
from regretopt.space.scale import Axis, Scale


class Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class SavedAxis(Stored):
    meaning: dict[str, Any]
    low: float
    high: float
    levels: tuple[str, ...] | None = None


class SavedScale(Stored):
    relative: bool
    criteria: dict[str, SavedAxis]

    @classmethod
    def of(cls, scale: Scale) -> "SavedScale":
        axes = {
            criterion.name: SavedAxis(
                meaning=_meaning(criterion, scale), low=axis.low, high=axis.high, levels=axis.levels
            )
            for criterion, axis in zip(scale.criteria, scale.axes, strict=True)
        }
        return cls(relative=scale.relative, criteria=axes)

    def apply(self, problem: Problem) -> Problem:
        """The problem's options of today on this scale. Its criteria must still mean the same."""
        now = {criterion.name: _meaning(criterion, problem.scale) for criterion in problem.scale.criteria}
        then = {name: axis.meaning for name, axis in self.criteria.items()}
        if self.relative != problem.scale.relative:
            raise InputError(f"it was saved on {'a relative' if self.relative else 'an absolute'} scale")
        if changed := [name for name in then | now if then.get(name) != now.get(name)]:
            raise InputError(f"it was saved with other criteria: {listing(changed)} changed since")
        axes = tuple(Axis(axis.low, axis.high, axis.levels) for axis in map(self.criteria.__getitem__, now))
        return problem.on_scale(replace(problem.scale, axes=axes))


def _meaning(criterion: Criterion, scale: Scale) -> dict[str, Any]:
    """What decides the features. Labels and units may change freely."""
    keys = ("prefer", "order", "breaks", "value", *(() if scale.relative else ("weight",)))
    values = {key: getattr(criterion, key) for key in keys}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items() if value}
