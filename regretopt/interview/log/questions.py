"""Questions as people see them and as the log stores them, and finding their options again after a change."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, StrictInt

from regretopt.arrays import Bools, Floats
from regretopt.display import Displayed, Row
from regretopt.errors import InputError, listing
from regretopt.instance import Instance
from regretopt.io.records import Stored, rescaling
from regretopt.model.catalog import Catalog, CatalogColumn
from regretopt.model.configurations import Model
from regretopt.model.names import fold, label, level_indices
from regretopt.model.options import Option, rows_of
from regretopt.model.terms import Constraint, Not
from regretopt.model.units import conversion, currency_of
from regretopt.problem import Problem
from regretopt.spaces.scored import ScoredSpace
from regretopt.tolerances import SAME_NUMBER
from regretopt.utility.criteria import NiceToHave

VOLATILE = re.compile(
    "price|preis|prix|precio|cost|stock|availab|quantity|qty|inventory|rating|review|sale|discount|deliver|updated"
    "|link|url|image|picture"
)
"""Columns that change while a product stays the same."""


def distinguishing_columns(instance: Instance, option_id: str) -> tuple[str, ...] | None:
    """The most lasting columns that tell a row from all others. None where the id does that."""
    catalog = instance.options
    if not isinstance(catalog, Catalog) or not catalog.ids_are_positions:
        return None
    lasting, row = _lasting(instance, catalog), catalog.row_of(option_id)
    texts = sorted(
        (c for c in lasting if c.quantities.fault), key=lambda c: (c.name != instance.display.title, -len(c.cells))
    )
    has_name = bool(texts) and (texts[0].name == instance.display.title or 2 * len(texts[0].cells) > len(catalog))
    key, alike = list[str](), np.ones(len(catalog), bool)
    for column in dict.fromkeys([*texts, *lasting, *catalog.columns.values()]):
        # Without a name, a few numbers that happen to be unique today would be a poor key tomorrow.
        if key and alike.sum() == 1 and (has_name or column not in lasting):
            break
        key.append(column.name)
        alike &= column.codes == column.codes[row]
    return tuple(key)


def _lasting(instance: Instance, catalog: Catalog) -> list[CatalogColumn]:
    passing = {fold(criterion.name) for criterion in instance.criteria if criterion.money}
    passing |= set(map(fold, filter(None, (instance.display.link, instance.display.image))))
    return [
        column
        for name, column in catalog.columns.items()
        if fold(name) not in passing and not VOLATILE.search(fold(name)) and not currency_of(column.quantities.unit)
    ]


def recognise(instance: Instance, shown: Option, key: Sequence[str] | None) -> list[str | Constraint]:
    """What the option is today: ids, or a constraint that only its successors break. Nothing if it is gone."""
    options = instance.options
    if isinstance(options, Model):
        return _configuration(options, shown)
    if key is None and not options.ids_are_positions:
        return [shown.id]
    shared = {name: value for name, value in shown.attributes.items() if name in options.columns}
    agreement = {name: _holds(options.columns[name], value) for name, value in shared.items()}
    key = [name for name in key or [c.name for c in _lasting(instance, options)] if name in shared] or list(shared)
    if not key:
        return []
    scores = np.sum(list(agreement.values()), axis=0) * np.all([agreement[name] for name in key], axis=0)
    return [options.ids[row] for row in np.flatnonzero(scores == max(scores.max(), 1)).tolist()]


def with_duplicates(instance: Instance, shown: Option, found: list[str | Constraint]) -> list[str | Constraint]:
    """What `recognise` found, and the rows of a catalog that list the same product under another id.

    They have its name, and agree with it on every criterion and every column that is displayed.
    """
    catalog = instance.options
    if not isinstance(catalog, Catalog):
        return found
    rows = [row for each in found if isinstance(each, str) and (row := catalog.row_of(each)) is not None]
    duplicates = []
    for option in map(catalog.option, rows) if rows else [shown]:
        if columns := _describing_columns(instance, catalog, option):
            same = np.all([_holds(column, option.attributes.get(column.name)) for column in columns], axis=0)
            duplicates += [catalog.ids[row] for row in np.flatnonzero(same).tolist()]
    return list(dict.fromkeys([*found, *duplicates]))


def _describing_columns(instance: Instance, catalog: Catalog, option: Option) -> list[CatalogColumn]:
    """The columns by which a person tells products apart. Empty if only its id names the option."""
    read = {fold(name) for criterion in instance.criteria for name in criterion.sources}
    if title := instance.display.title:
        seen = read | {fold(title), *map(fold, instance.display.show)}
        columns = [column for name, column in catalog.columns.items() if fold(name) in seen]
        return columns if option.attributes.get(title) is not None else []
    columns = [c for name, c in catalog.columns.items() if label(option.attributes.get(name) or "") != option.id]
    texts = (column for column in columns if fold(column.name) not in read and column.quantities.fault)
    return columns if any(2 * len(column.cells) > len(catalog) for column in texts) else []


def _holds(column: CatalogColumn, value: Any) -> Bools:
    if value is None:
        return column.missing if column.borrowed is None else column.borrowed
    if isinstance(value, int | float) and not column.quantities.fault:
        return np.isclose(column.numbers(), value, rtol=SAME_NUMBER, atol=0)
    variable, levels = column.levels
    return np.isin(levels, list(level_indices(variable, value)))


def _configuration(model: Model, shown: Option) -> list[str | Constraint]:
    """A part that is new is left out of it, and any value of a new attribute will do."""
    if model.state_of(shown.id) is not None:
        return [shown.id]
    names = {variable.name for variable in model.variables}
    if any(value is True and name not in names for name, value in shown.attributes.items()):
        return []
    settled = [v for v in model.variables if v.name in shown.attributes or v.is_boolean]
    state = np.zeros(len(model.variables))
    for variable in settled:
        value, values = shown.attributes.get(variable.name, False), list(map(label, variable.values))
        if label(value) not in values if values else isinstance(value, str):
            return []
        state[model.position[variable]] = values.index(label(value)) if values else value
    if len(settled) == len(model.variables):
        return [model.option(state).id]
    return [Constraint("an option was ruled out", Not(model.is_exactly(state, set(settled))))] if settled else []


Choice = StrictInt | Literal["tie", "none", "skip"]
Purpose = Literal["requested", "again", "unlike"]
RawValues = dict[str, float | str]


@dataclass(frozen=True, repr=False)
class Question(Displayed):
    """Which of these do you prefer? It hashes, and its frame has a row for each option."""

    id: str
    """Unique within its interview."""
    options: tuple[Option, ...]
    """In the order in which to show them."""
    purpose: Purpose | None = None
    """`requested` by a critique or `consider`; asked `again` since the answer seemed a slip; or with an option `unlike`
    any so far."""

    def _rows(self) -> list[Row]:
        return rows_of(self.options)


@dataclass(frozen=True, repr=False)
class Answer(Displayed):
    """What a person said to a question."""

    question: Question
    """As it was shown."""
    choice: Choice
    """The index chosen, "tie", "none" or "skip"."""
    max_regret_before: float
    """Of the recommendation when the question was asked."""


class Shown(Stored):
    """An option as it was when shown. An answer keeps its meaning whatever happens to the catalog."""

    id: str
    attributes: dict[str, Any]
    values: RawValues
    """Each criterion's number or level."""
    key: tuple[str, ...] | None = None
    """Where the id is only a row's number, the columns that told this row from the others."""
    wishes: dict[str, bool] = {}
    """Whether it met each of those made so far."""

    @classmethod
    def of(cls, problem: Problem, option: Option) -> Shown:
        key = distinguishing_columns(problem.instance, option.id)
        values, personal = problem.raw_values(option.id), [c.name for c in problem.scale.criteria if c.is_personal]
        wishes = {name: bool(values.pop(name)) for name in personal}
        return cls(id=option.id, attributes=option.attributes, values=values, key=key, wishes=wishes)


class Asked(Stored):
    event: Literal["asked"] = "asked"
    id: str
    options: Annotated[tuple[Shown, ...], Field(min_length=2)]
    column_units: dict[str, str] | None
    """Of the options' attributes. None where a record of version 1 left them unsaid."""
    criterion_units: dict[str, str] | None
    """Of the options' values."""
    max_regret: float
    """Of the recommendation at the time."""
    recommended: str | None = None
    """Its id, where finding it again would take a solver, or the question sets it against a surprise."""
    purpose: Purpose | None = None

    is_step: ClassVar[bool] = False

    def question(self, problem: Problem) -> Question:
        """With its numbers in the units that the columns have today."""
        then = self.column_units or {}
        factors = {name: conversion(unit, problem.column_units.get(name, unit)) for name, unit in then.items()}

        def today(name: str, value: Any) -> Any:
            factor = factors.get(name) or 1.0
            return float(f"{value * factor:.14g}") if factor != 1 and isinstance(value, int | float) else value

        options = (Option(o.id, {name: today(name, v) for name, v in o.attributes.items()}) for o in self.options)
        return Question(self.id, tuple(options), self.purpose)

    def lapsed(self, problem: Problem) -> list[str]:
        """The criteria of then that are gone, or measure something else now."""
        units = {fold(name): unit for name, unit in problem.criterion_units.items()}
        return [
            name
            for name in self.options[0].values
            if fold(name) not in units or rescaling(self._unit_then(name), units[fold(name)]) is None
        ]

    def _unit_then(self, criterion: str) -> str:
        return (self.criterion_units or {}).get(criterion, "")

    def raw_values(self, problem: Problem) -> list[RawValues]:
        """In today's units. A criterion added since is read from the attributes, or else made no difference."""
        lapsed, options = self.lapsed(problem), self.question(problem).options
        logged = {fold(name): name for name in self.options[0].values if name not in lapsed}
        columns = {fold(name): name for name in options[0].attributes}
        found: list[RawValues] = [{} for _ in options]
        for criterion in problem.scale.criteria:
            values: Sequence[Any] = ()
            if isinstance(criterion, NiceToHave):
                values = dict(criterion.earlier).get(self.id) or [o.wishes.get(criterion.name) for o in self.options]
            elif name := logged.get(fold(criterion.name)):
                factor = rescaling(self._unit_then(name), problem.criterion_units[criterion.name]) or 1.0
                values = [_times(shown.values.get(name), factor) for shown in self.options]
            elif criterion.value is None and (name := columns.get(fold(criterion.name))):
                values = [option.attributes.get(name) for option in options]
            for own, value in zip(found, values, strict=False):
                own[criterion.name] = value
        return found

    def is_current(self, problem: Problem, on_offer: ScoredSpace) -> bool:
        """Whether each of its options is still on offer, and as it was shown."""
        for option, then in zip(self.question(problem).options, self.raw_values(problem), strict=True):
            point = on_offer.find(option.id)
            if point is None or not on_offer.option(point).attributes.items() <= option.attributes.items():
                return False
            if not all(_is_same(then.get(name), now) for name, now in problem.raw_values(option.id).items()):
                return False
        return True

    def alongside(self, others: Sequence[Shown]) -> Asked:
        """Other options of the same moment, in the same units."""
        return self.model_copy(update={"id": "", "options": tuple(others)})

    def features(self, problem: Problem) -> Floats:
        """(k, d) on the problem's scale. Raises InputError if the choice may have turned on something that is gone."""
        lapsed = [name for name in self.lapsed(problem) if len({o.values.get(name) for o in self.options}) > 1]
        if lapsed:
            raise InputError(f"its options differed in {listing(lapsed)}, which is no longer compared")
        return np.array([problem.scale.features_of(values) for values in self.raw_values(problem)])


def _times(value: float | str | None, factor: float) -> float | str | None:
    return value * factor if isinstance(value, float) else value


def _is_same(then: float | str | None, now: float | str) -> bool:
    if isinstance(then, float) and isinstance(now, float):
        return math.isclose(then, now, rel_tol=SAME_NUMBER)
    return then == now
