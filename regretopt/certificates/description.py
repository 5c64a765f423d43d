"""Describes a problem's options, criteria and rules as a certificate states them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, Protocol, cast, runtime_checkable

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.certificates.checker import CONDITION, MOST_OPTIONS, Budget, CertificateError, Json, Table, step
from regretopt.errors import InputError
from regretopt.model.catalog import Catalog
from regretopt.model.configurations import Model
from regretopt.model.names import fold, label
from regretopt.model.options import Option
from regretopt.model.terms import Constraint
from regretopt.problem import Problem
from regretopt.spaces.base import Capability
from regretopt.spaces.factory import MEMORY_MB
from regretopt.spaces.listed import MOST_CONFIGURATIONS, Enumeration, ListedSpace, enumerate_model
from regretopt.spaces.mip.variable_bounds import dominance_bounds
from regretopt.utility.criteria import NiceToHave
from regretopt.utility.scale import Scale
from regretopt.utility.value_functions import Taste, ValueFunction
from regretopt.utility.weights import relation_rows


@runtime_checkable
class PublicOptions(Protocol):
    """The options of the service's public view. Their own ids could reveal hidden rows or parts."""

    def public_id(self, option: Option) -> str: ...


def listed_space(problem: Problem) -> ListedSpace:
    """Return all of a problem's options as a list, or raise an error that says why there can be no certificate."""
    options, space = problem.instance.options, problem.space.raw
    if not problem.space.can(Capability.STATES):
        why = "these come from an optimiser"
    elif dominance_bounds(problem.instance):
        why = "this model has variables without bounds"
    elif isinstance(space, ListedSpace):
        if len(space.rows) <= MOST_OPTIONS:
            return space
        why = f"there are more than {MOST_OPTIONS:,}"
    elif any(not (v.values or v.integer or v.is_fixed) for v in cast(Model, options).variables):
        why = "this model has continuous variables"
    elif listing := enumerate_model(cast(Model, options), MEMORY_MB * 1e6):
        return ListedSpace(listing).restricted(problem.instance.rules)
    else:
        why = f"this model has too many to list, or more than {MOST_CONFIGURATIONS:,} partial ones on the way"
    raise InputError(f"there is no certificate, since one must list every option, and {why}")


class OptionTable:
    """The table of options in a certificate. Columns are added as criteria and rules need them."""

    def __init__(self, problem: Problem) -> None:
        self._instance, self._space = problem.instance, listed_space(problem)
        self._evaluator = self._space.listing.evaluator(self._space.rows)
        options, listing, rows = problem.instance.options, self._space.listing, self._space.rows.tolist()
        self.is_public = isinstance(options, PublicOptions)
        if isinstance(listing, Enumeration):
            ids = [listing.model.id_of(listing.states[row]) for row in rows]
        else:
            ids = [listing.ids[row] for row in rows]
        self.ids = [self._public_id(Option(each, {})) for each in ids]
        self._entries = self._first = np.arange(len(ids))
        """The table's entry for each option of the space, and one option for each entry."""
        if self.is_public and isinstance(options, Model):
            self._merge_alike(problem.scale, options)
        self.columns: dict[str, list[Any]] = {}

    def _public_id(self, option: Option) -> str:
        options = self._instance.options
        return options.public_id(option) if isinstance(options, PublicOptions) else option.id

    def _merge_alike(self, scale: Scale, model: Model) -> None:
        """Merge options that differ only in hidden parts, and sort them, so that no count or order reveals those."""
        quantities = list(scale.basis(self._instance.quantities).quantities)
        for name in model.properties:
            with suppress(InputError):  # the name is private
                quantities.append(model.number(name))
        keys = list(zip(self.ids, map(tuple, self._evaluator.values(quantities).tolist()), strict=True))
        distinct = sorted(set(keys))
        entries = {key: at for at, key in enumerate(distinct)}
        self._entries = np.array([entries[key] for key in keys])
        self._first = np.unique(self._entries, return_index=True)[1]
        self.ids = [
            f"{name} #{at + 1}" if at else name
            for name, alike in groupby(name for name, _ in distinct)
            for at, _ in enumerate(alike)
        ]

    def to_dict(self) -> Json:
        return {"ids": self.ids, "columns": self.columns}

    def entry(self, option_id: str) -> int | None:
        """Return an option's position in the table, or None if it is not there."""
        point = self._space.find(option_id)
        return None if point is None else int(self._entries[np.searchsorted(self._space.rows, cast(int, point.key))])

    def id_of(self, option: Option) -> str:
        """Return the id by which a certificate names an option, which may be gone by now."""
        return self._public_id(option) if (at := self.entry(option.id)) is None else self.ids[at]

    def removed_by(self, exclusions: Iterable[str | Constraint]) -> list[int]:
        """Return the entries that break one of these constraints, or have one of these ids."""
        kept: Bools = np.ones(len(self._entries), bool)
        for each in exclusions:
            if isinstance(each, Constraint):
                kept &= self._evaluator.holds(each.formula)
            elif (point := self._space.find(each)) is not None:
                kept &= self._space.rows != point.key
        return np.setdiff1d(np.arange(len(self.ids)), self._entries[kept]).tolist()

    def add_criteria(self, scale: Scale) -> None:
        for function in scale.functions:
            raw = self._evaluator.values(function.quantities(self._instance.quantities))
            self.columns[function.criterion.name] = stated_values(function, raw[self._first])

    def column(self, name: str) -> list[Any]:
        """Return the values of a catalog's column, or of a model's variable or property, for a rule that names it."""
        options, values = self._instance.options, list[Any]()
        if isinstance(options, Catalog):
            column, is_number = options.column(name), options.is_numeric(name)
            values = [column.shown(row, is_number) for row in self._space.rows.tolist()]
        elif options.is_numeric(name):
            values = self._evaluator.value(options.number(name)).tolist()
        else:
            variable = options.choice(name)
            values = [label(variable.values[at]) for at in self._evaluator.indices(variable).tolist()]
        return [values[at] for at in self._first.tolist()]

    def is_plain(self, rule: str, meets: list[bool]) -> bool:
        """Return whether the checker agrees on which options meet a rule. If so, add the columns that it reads."""
        conditions = [CONDITION.fullmatch(text.strip()) for text in rule.split(" and ")]
        with suppress(CertificateError, InputError):
            names = [each["name"].strip("`") for each in conditions if each]
            columns = self.columns | {name: self.column(name) for name in names if name not in self.columns}
            with step(rule):
                Table({"ids": self.ids, "columns": columns}, Budget()).check_rule(rule, meets)
            self.columns = columns
            return True
        return False


def stated_values(function: ValueFunction, raw: Floats) -> list[Any]:
    """Convert a criterion's raw columns (n, r) to numbers or levels."""
    if isinstance(function, Taste):
        return [function.levels[row.argmax()] if row.any() else None for row in raw]
    if order := function.criterion.order:
        return [label(order[round(place * (len(order) - 1))]) for place in raw[:, 0].tolist()]
    return list(raw[:, 0].tolist())


def criteria_of(scale: Scale) -> list[Json]:
    """Describe each criterion, with the curves that a regret bound covers, in users' units."""
    described = []
    for at, (criterion, axis, own) in enumerate(zip(scale.criteria, scale.axes, scale.slices, strict=True)):
        factor = float(scale.unit / scale.border.weight_unit[own.start])
        curves = [
            {"name": term.name, "knots": list(map(float, curve.knots)), "heights": list((curve * factor).heights)}
            for term, curve in zip(scale.parameters[own], scale.curves[own], strict=True)
            if term.is_proven and criterion.prefer != "any"
        ]
        levels = list(axis.levels or ())
        favourites = (level for level in levels if axis.favourite is not None and fold(level) == fold(axis.favourite))
        is_wish = isinstance(criterion, NiceToHave)
        described.append(
            {
                "name": criterion.name,
                "prefer": criterion.prefer,
                "weight": criterion.weight and list(criterion.weight),
                "order": criterion.order and list(map(label, criterion.order)),
                "levels": levels,
                "favourite": next(favourites, None),
                "ideal": axis.ideal,
                "enough": axis.enough,
                "ignored": axis.is_ignored or not scale.counts[at],
                "wish": {"rule": criterion.value, "units": dict(cast(NiceToHave, criterion).units)}
                if is_wish
                else None,
                "axis": {
                    "low": axis.low,
                    "high": axis.high,
                    "knots": list(axis.knots),
                    "is_listed": axis.is_listed,
                    "is_curved": axis.is_curved,
                },
                "curves": curves,
            }
        )
    return described


def relations_of(texts: Sequence[str], source: str, scale: Scale) -> list[Json]:
    """Describe relations between weights as inequalities, each with a coefficient for each name."""
    can_be_named, is_wish = ~scale.is_shape & scale.counts[scale.owners], [c.is_personal for c in scale.criteria]
    relations = []
    for rows, limits in (relation_rows(text, scale) for text in texts):
        without_wishes = not rows[:, np.array(is_wish)[scale.owners]].any()
        for row, limit in zip(rows, limits.tolist(), strict=True):
            terms: Mapping[str, float] = {scale.names[at]: float(row[at]) for at in np.flatnonzero(row * can_be_named)}
            relations.append(
                {"source": source, "terms": terms, "at_most": limit + 0.0, "without_wishes": without_wishes}
            )
    return relations
