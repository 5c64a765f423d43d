"""What stored interviews and priors share: format versions, and the scale that they were saved with.

Records of version 1 stored no units, so those are inferred from the numbers that they did store.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from regretopt.errors import InputError, listing
from regretopt.io.instances.schema import explain
from regretopt.model.catalog import Catalog
from regretopt.model.names import Names, fold
from regretopt.model.units import conversion, converted, relatives
from regretopt.problem import Problem
from regretopt.utility.criteria import Axis, Criterion
from regretopt.utility.scale import Scale

Record = TypeVar("Record", bound=BaseModel)

AXIS_FIELDS = ("low", "high", "levels", "knots", "frequencies", "is_listed")


def read_record(
    data: object, shape: type[Record], upgrades: Mapping[int, Callable[[Any], Any]] | None = None
) -> Record:
    """Check a stored record's format, upgrade it to the current version, and validate it.

    `shape` has the fields `format` and `version`, whose defaults are what this release writes. Each of `upgrades`
    converts the data of its version to the next.
    """
    kind, version = shape.model_fields["format"].default, shape.model_fields["version"].default
    if not isinstance(data, dict) or data.get("format") != kind:
        raise InputError(f"this is not a saved {kind}")
    for older, upgrade in sorted((upgrades or {}).items()):
        try:
            data = upgrade(data) if data.get("version") == older else data
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise InputError(f"this {kind} of version {older} is damaged: {error!r}") from None
    if data.get("version") != version:
        raise InputError(
            f"its format version is {data.get('version')}, and this release reads {version}; upgrade regretopt"
        )
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise explain(error) from None


def former_unit(names: Names, name: str, seen: Sequence[Any]) -> str:
    """Infer the unit of stored numbers: the one in which most match the column's values. A tie keeps its unit."""
    unit = names.unit_of(name)
    numbers = np.array([value for value in seen if isinstance(value, int | float) and value])
    if not unit or not isinstance(names, Catalog) or not len(numbers):
        return unit
    today = np.unique(names.column(name).quantities.values)

    def fitting(candidate: str) -> int:
        converted = numbers * (conversion(candidate, unit) or np.nan)
        return sum(bool(np.isclose(today, number, rtol=1e-9, atol=0).any()) for number in set(converted.tolist()))

    return max([unit, *relatives(unit)], key=fitting)


class Stored(BaseModel):
    """The base class of stored data: immutable, with no unknown keys and only finite numbers."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def rescaling(then: str, now: str) -> float | None:
    """Return the factor from a criterion's saved unit to its current one, or None if there is none.

    Naming the unit of bare numbers changes nothing.
    """
    if any(unit.startswith("=") for unit in (then, now)):
        return 1.0 if then == now else None
    return conversion(then, now) if then and now else 1.0


class SavedAxis(Stored):
    """One criterion's scale as it was saved, with the settings that define the criterion in `meaning`."""

    meaning: dict[str, Any]
    low: float
    high: float
    levels: tuple[str, ...] | None = None
    unit: str | None = None
    """As in `Problem.criterion_units`. None in records of version 1."""
    knots: tuple[float, ...] | None = None
    frequencies: tuple[float, ...] = ()
    is_listed: bool = False

    def today(self, criterion: Criterion, unit: str, now: Axis) -> Axis | None:
        """Return the saved axis in the criterion's current unit, or None if it no longer applies."""
        factor = rescaling(self.unit or "", unit)
        if factor is None or self.meaning.get("order") != (list(criterion.order) if criterion.order else None):
            return None
        stored = (self.low, self.high, *(self.knots or ()))
        low, high, *knots = (converted(value, factor) for value in stored)
        if self.knots is None:  # version 1
            return replace(now, low=low, high=high, levels=self.levels, frequencies=())
        return Axis(low, high, self.levels, tuple(knots), self.frequencies, self.is_listed, now.is_curved)


class SavedScale(Stored):
    """A problem's scale as it was saved, so that stored weights keep their meaning when the options change."""

    relative: bool
    criteria: dict[str, SavedAxis]

    @classmethod
    def of(cls, problem: Problem) -> SavedScale:
        scale, units = problem.scale, problem.criterion_units
        axes = {
            c.name: SavedAxis(
                meaning=_meaning(c, scale), unit=units[c.name], **{key: getattr(a, key) for key in AXIS_FIELDS}
            )
            for c, a in zip(scale.criteria, scale.axes, strict=True)
        }
        return cls(relative=scale.relative, criteria=axes)

    def with_units(self, problem: Problem, seen: Mapping[str, Sequence[Any]]) -> SavedScale:
        """Fill in the units that were not stored, from the ends of the scale and the values `seen` in each column."""
        today = {fold(criterion.name): criterion for criterion in problem.scale.criteria}
        others = {fold(name): values for name, values in seen.items()}

        def unit(name: str, axis: SavedAxis) -> str:
            if (criterion := today.get(fold(name))) is None or axis.meaning.get("value") != criterion.value:
                return "=" * ("value" in axis.meaning)
            if criterion.value or not problem.criterion_units[criterion.name]:
                return problem.criterion_units[criterion.name]
            return former_unit(problem.instance.options, name, [axis.low, axis.high, *others.get(fold(name), ())])

        axes = {
            name: axis.model_copy(update={"unit": unit(name, axis)}) if axis.unit is None else axis
            for name, axis in self.criteria.items()
        }
        return SavedScale(relative=self.relative, criteria=axes)

    def apply(self, problem: Problem) -> Problem:
        """Return the problem on this scale. Raises an error if its criteria have changed."""
        now = {criterion.name: _meaning(criterion, problem.scale) for criterion in problem.scale.criteria}
        then = {name: axis.meaning for name, axis in self.criteria.items()}
        if self.relative == problem.scale.relative:
            _refuse_changed([name for name in then | now if then.get(name) != now.get(name)])
        return self.with_units(problem, {}).carried_over(problem)

    def carried_over(self, problem: Problem, shown: Sequence[Mapping[str, Any]] = ()) -> Problem:
        """Return the problem on this scale, allowing for criteria that were added or removed.

        The scale of a new criterion also covers the raw values that were `shown`.
        """
        scale, saved = problem.scale, {fold(name): axis for name, axis in self.criteria.items()}
        if self.relative != scale.relative:
            raise InputError(f"it was saved on {'a relative' if self.relative else 'an absolute'} scale")
        kept = {c: saved[fold(c.name)] for c in scale.criteria if fold(c.name) in saved}
        reversed_criteria = [c.name for c, axis in kept.items() if axis.meaning.get("prefer") != c.prefer]
        _refuse_changed(reversed_criteria if kept else list(self.criteria))
        axes = []
        for criterion, now in zip(scale.criteria, scale.axes, strict=True):
            unit = problem.criterion_units[criterion.name]
            then = kept[criterion].today(criterion, unit, now) if criterion in kept else None
            values = [each[criterion.name] for each in shown if criterion.name in each]
            if criterion.prefer == "any":
                grown = Axis.of_levels([*((then or now).levels or ()), *(now.levels or ()), *values], scale.relative)
                axes.append(replace(then or now, high=grown.high, levels=grown.levels))
            elif then and not then.is_constant:
                axes.append(then)
            else:
                # It has no scale worth keeping, and must count wherever its values differ.
                shown_at = [at for at in map(criterion.position, values) if at is not None]
                ends = now if criterion.range else Axis.spanning([now.low, now.high, *shown_at])
                axes.append(replace(now, low=ends.low, high=ends.high))
        return problem.on_scale(replace(scale, axes=tuple(axes)))


def _refuse_changed(names: list[str]) -> None:
    if names:
        raise InputError(f"it was saved with other criteria: {listing(names)} changed since")


def _meaning(criterion: Criterion, scale: Scale) -> dict[str, Any]:
    """Return the settings that determine a criterion's features. Labels are not among them, so they may change."""
    keys = ("prefer", "order", "breaks", "value", *(() if scale.relative else ("weight",)))
    values = {key: getattr(criterion, key) for key in keys}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items() if value}
