"""Finding again an option that was shown before the catalog or the model changed."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from regretopt.arrays import Bools
from regretopt.instance import Instance
from regretopt.model.catalog import Catalog
from regretopt.model.column import CatalogColumn
from regretopt.model.configurations import Model
from regretopt.model.names import fold, label, level_indices
from regretopt.model.options import Option
from regretopt.model.terms import Constraint, Not
from regretopt.model.units import currency_of
from regretopt.tolerances import SAME_NUMBER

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
