"""Questions, as people see them and as the log stores them.

The options may change after a question is asked, so this module also finds a logged option again among today's.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, StrictInt

from regretopt.arrays import Bools, Floats
from regretopt.bayes.likelihood import Order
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


Choice = StrictInt | Literal["tie", "none", "skip"]
Purpose = Literal["requested", "again", "unlike"]
RawValues = dict[str, float | str]


@dataclass(frozen=True, repr=False)
class Question(Displayed):
    """A few options, of which the person is asked to choose the one that they prefer.

    It is hashable, and `to_frame()` gives a row for each option.
    """

    id: str
    """Its id, which is unique within the interview."""
    options: tuple[Option, ...]
    """The options, in the order in which to show them."""
    purpose: Purpose | None = None
    """Why it is asked, if there is a special reason: it was `requested` by a critique or by `consider`, it is asked
    `again` because the answer seemed a mistake, or it shows an option `unlike` any so far."""

    def _rows(self) -> list[Row]:
        return rows_of(self.options)


@dataclass(frozen=True, repr=False)
class Answer(Displayed):
    """A person's answer to a question."""

    question: Question
    """The question as it was shown."""
    choice: Choice
    """The index of the option that was put first, "tie", "none" or "skip"."""
    max_regret_before: float
    """The max regret of the recommendation when the question was asked."""
    ranking: tuple[int, ...] | None = None
    """The indices that were ranked, best first, if the answer was a ranking."""
    worst: int | None = None
    """The index of the worst option, if the answer named the best and the worst."""

    @property
    def pairs(self) -> tuple[tuple[int, int], ...]:
        """Every (better, worse) that the answer states, as indices. It is empty for "tie", "none" and "skip"."""
        if isinstance(self.choice, str):
            return ()
        return Order(len(self.question.options), self.ranking or (self.choice,), self.worst).pairs


class Shown(Stored):
    """An option as it was when it was shown, so that an answer keeps its meaning when the catalog changes."""

    id: str
    attributes: dict[str, Any]
    values: RawValues
    """Each criterion's number or level."""
    key: tuple[str, ...] | None = None
    """Where the id is only a row's number, the columns that told this row from the others."""
    wishes: dict[str, bool] = {}
    """Whether it met each wish that had been made by then."""

    @classmethod
    def of(cls, problem: Problem, option: Option) -> Shown:
        key = distinguishing_columns(problem.instance, option.id)
        values, personal = problem.raw_values(option.id), [c.name for c in problem.scale.criteria if c.is_personal]
        wishes = {name: bool(values.pop(name)) for name in personal}
        return cls(id=option.id, attributes=option.attributes, values=values, key=key, wishes=wishes)


class Asked(Stored):
    """The event of asking a question."""

    event: Literal["asked"] = "asked"
    id: str
    options: Annotated[tuple[Shown, ...], Field(min_length=2)]
    column_units: dict[str, str] | None
    """The units of the options' attributes. None in a record of version 1, which stored no units."""
    criterion_units: dict[str, str] | None
    """The units of the options' values."""
    max_regret: float
    """The max regret of the recommendation at the time."""
    recommended: str | None = None
    """The id of that recommendation, if it would take a solver to find it again or the purpose is "unlike"."""
    purpose: Purpose | None = None

    is_step: ClassVar[bool] = False

    def question(self, problem: Problem) -> Question:
        """Return the question as people see it, with its numbers in the columns' current units."""
        then = self.column_units or {}
        factors = {name: conversion(unit, problem.column_units.get(name, unit)) for name, unit in then.items()}

        def today(name: str, value: Any) -> Any:
            factor = factors.get(name) or 1.0
            return float(f"{value * factor:.14g}") if factor != 1 and isinstance(value, int | float) else value

        options = (Option(o.id, {name: today(name, v) for name, v in o.attributes.items()}) for o in self.options)
        return Question(self.id, tuple(options), self.purpose)

    def lapsed(self, problem: Problem) -> list[str]:
        """List the criteria that have been removed since the question was asked, or now measure something else."""
        units = {fold(name): unit for name, unit in problem.criterion_units.items()}
        return [
            name
            for name in self.options[0].values
            if fold(name) not in units or rescaling(self._unit_then(name), units[fold(name)]) is None
        ]

    def _unit_then(self, criterion: str) -> str:
        return (self.criterion_units or {}).get(criterion, "")

    def raw_values(self, problem: Problem) -> list[RawValues]:
        """Return each option's criterion values, in the current units.

        A criterion that was added since is read from the logged attributes, if they hold it.
        """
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
        """Return whether each of its options is still feasible and unchanged."""
        for option, then in zip(self.question(problem).options, self.raw_values(problem), strict=True):
            point = on_offer.find(option.id)
            if point is None or not on_offer.option(point).attributes.items() <= option.attributes.items():
                return False
            if not all(_is_same(then.get(name), now) for name, now in problem.raw_values(option.id).items()):
                return False
        return True

    def alongside(self, others: Sequence[Shown]) -> Asked:
        """Return a question with other options that were logged at the same time, and so in the same units."""
        return self.model_copy(update={"id": "", "options": tuple(others)})

    def features(self, problem: Problem) -> Floats:
        """Return the options' features on the problem's scale, a row for each option.

        Raises InputError if the options differed in a criterion that is gone, since the choice may have depended on it.
        """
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


def distinguishing_columns(instance: Instance, option_id: str) -> tuple[str, ...] | None:
    """Choose columns that identify a row, preferring those that rarely change. Returns None if its id does that."""
    catalog = instance.options
    if not isinstance(catalog, Catalog) or not catalog.ids_are_positions:
        return None
    stable, row = _stable_columns(instance, catalog), catalog.row_of(option_id)
    texts = sorted(
        (c for c in stable if c.quantities.fault), key=lambda c: (c.name != instance.display.title, -len(c.cells))
    )
    has_name = bool(texts) and (texts[0].name == instance.display.title or 2 * len(texts[0].cells) > len(catalog))
    key, alike = list[str](), np.ones(len(catalog), bool)
    for column in dict.fromkeys([*texts, *stable, *catalog.columns.values()]):
        # Without a name, a few numbers that happen to be unique today would be a poor key tomorrow.
        if key and alike.sum() == 1 and (has_name or column not in stable):
            break
        key.append(column.name)
        alike &= column.codes == column.codes[row]
    return tuple(key)


def _stable_columns(instance: Instance, catalog: Catalog) -> list[CatalogColumn]:
    """List the columns that are unlikely to change while a product stays the same."""
    volatile = {fold(criterion.name) for criterion in instance.criteria if criterion.money}
    volatile |= set(map(fold, filter(None, (instance.display.link, instance.display.image))))
    return [
        column
        for name, column in catalog.columns.items()
        if fold(name) not in volatile and not VOLATILE.search(fold(name)) and not currency_of(column.quantities.unit)
    ]


def recognise(instance: Instance, shown: Option, key: Sequence[str] | None) -> list[str | Constraint]:
    """Find a logged option among today's options.

    Returns the ids that match it, or a constraint that only the matching configurations break. The list is empty if
    the option is gone. `key` is that of `Shown`.
    """
    options = instance.options
    if isinstance(options, Model):
        return _recognise_configuration(options, shown)
    if key is None and not options.ids_are_positions:
        return [shown.id]
    shared = {name: value for name, value in shown.attributes.items() if name in options.columns}
    agreement = {name: _rows_with(options.columns[name], value) for name, value in shared.items()}
    key = [name for name in key or [c.name for c in _stable_columns(instance, options)] if name in shared] or list(
        shared
    )
    if not key:
        return []
    scores = np.sum(list(agreement.values()), axis=0) * np.all([agreement[name] for name in key], axis=0)
    return [options.ids[row] for row in np.flatnonzero(scores == max(scores.max(), 1)).tolist()]


def with_duplicates(instance: Instance, shown: Option, found: list[str | Constraint]) -> list[str | Constraint]:
    """Add to what `recognise` found the catalog's rows that list the same product under another id.

    Such rows have its name, and agree with it on every criterion and every column that is displayed.
    """
    catalog = instance.options
    if not isinstance(catalog, Catalog):
        return found
    rows = [row for each in found if isinstance(each, str) and (row := catalog.row_of(each)) is not None]
    duplicates = []
    for option in map(catalog.option, rows) if rows else [shown]:
        if columns := _describing_columns(instance, catalog, option):
            same = np.all([_rows_with(column, option.attributes.get(column.name)) for column in columns], axis=0)
            duplicates += [catalog.ids[row] for row in np.flatnonzero(same).tolist()]
    return list(dict.fromkeys([*found, *duplicates]))


def _describing_columns(instance: Instance, catalog: Catalog, option: Option) -> list[CatalogColumn]:
    """List the columns by which a person tells products apart. The list is empty if only the id names the option."""
    read = {fold(name) for criterion in instance.criteria for name in criterion.sources}
    if title := instance.display.title:
        seen = read | {fold(title), *map(fold, instance.display.show)}
        columns = [column for name, column in catalog.columns.items() if fold(name) in seen]
        return columns if option.attributes.get(title) is not None else []
    columns = [c for name, c in catalog.columns.items() if label(option.attributes.get(name) or "") != option.id]
    texts = (column for column in columns if fold(column.name) not in read and column.quantities.fault)
    return columns if any(2 * len(column.cells) > len(catalog) for column in texts) else []


def _rows_with(column: CatalogColumn, value: Any) -> Bools:
    """Return a mask of the rows that have this value in the column."""
    if value is None:
        return column.missing if column.borrowed is None else column.borrowed
    if isinstance(value, int | float) and not column.quantities.fault:
        return np.isclose(column.numbers(), value, rtol=SAME_NUMBER, atol=0)
    variable, levels = column.levels
    return np.isin(levels, list(level_indices(variable, value)))


def _recognise_configuration(model: Model, shown: Option) -> list[str | Constraint]:
    """Find a configuration in a changed model. It has none of the new parts, and any value of a new attribute."""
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
