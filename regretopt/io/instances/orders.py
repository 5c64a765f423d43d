"""Reads a table of past orders as configurations of a model.

A wide table has a row for each build and a column for each variable. A long one has a row for each part of an order.
Whatever an order does not say, or says of a part that the model lacks, is left unknown. Notes quote no cell of a column
that is ignored, since those may hold customers' names.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from regretopt import limits
from regretopt.arrays import Bools, Floats, Ints
from regretopt.display import brief
from regretopt.errors import InputError, listing, located
from regretopt.io.tables.cells import LARGEST_EXACT, is_missing, typed_number
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable, Layout, frame_table, read_table, rows_table
from regretopt.model.catalog import NO, YES, FaultKind, cell_text
from regretopt.model.configurations import Model
from regretopt.model.names import fold, label
from regretopt.model.orders import Orders
from regretopt.model.terms import Atom, Variable

YES_WORDS = YES | {"t", "on", "with", "included", "selected", "ja", "oui", "si", "sí", "sì", "sim", "wahr", "vrai"}
NO_WORDS = NO | {"f", "off", "without", "none", "nein", "nee", "non", "não", "falsch", "faux"}
ORDER_HEADINGS = ("order", "order id", "order no", "order number", "order #")
PART_HEADINGS = ("part", "part name", "feature", "option", "parts", "features", "options")
QUOTED_CELL = re.compile(r" \(['\"].*['\"]\)(?= is a )")
"""Matches the text that a table's note quotes from a row that was left out."""
SEPARATOR = re.compile(r"[ _]+|(?<=[^\W\d_])-(?=\w)|(?<=\d)-(?=[^\W\d_])|\.$")
"""Matches what separates the words of a name, and a closing full stop, but no minus sign or hyphen between digits."""
LIST_SEPARATOR = re.compile("[;,|]")

T = TypeVar("T")


def read_orders(source: Any, model: Model, labels: Mapping[str, str], layout: Layout = Layout()) -> Orders:
    """Read orders from a path, a data frame or a list of dicts. The display `labels` serve as names too."""
    layout, is_file = replace(layout, units=0), isinstance(source, str | PathLike)
    if is_file:
        expected = [*(variable.name for variable in model.variables), *labels.values(), "count", "order", "part"]
        table = read_table(Path(source), expected, layout, is_value=_value_test(model, labels))
    with located(source) if is_file else nullcontext():
        if not is_file:
            with located("orders"):
                table = _table_in_memory(source, layout)
        return _OrderReader(table, model, labels).read()


def _table_in_memory(source: Any, layout: Layout) -> DataTable:
    if hasattr(source, "columns"):
        return frame_table(source, layout)
    if isinstance(source, Sequence) and all(isinstance(row, Mapping) for row in source):
        return rows_table(source, layout)
    raise InputError(f"give a path, a data frame or a list with a dict for each row, not {brief(source)}")


class _Spellings(Generic[T]):
    """Finds things by name: exactly, else ignoring case, else ignoring the separators of words too."""

    def __init__(self, *vocabularies: Iterable[tuple[str, T]]) -> None:
        """A name in an earlier vocabulary wins over an equally close one in a later."""
        self._indexes: list[dict[tuple[int, str], set[T]]] = []
        for vocabulary in vocabularies:
            index: dict[tuple[int, str], set[T]] = {}
            self._indexes.append(index)
            for name, thing in vocabulary:
                for key in enumerate(self._forms(name)):
                    index.setdefault(key, set()).add(thing)

    @staticmethod
    def _forms(name: str) -> tuple[str, str, str]:
        return name, fold(name), SEPARATOR.sub("", fold(name))

    def find(self, name: str) -> T | None:
        """Return the thing of this name, or None if there is none or several."""
        for key in enumerate(self._forms(name)):
            for index in self._indexes:
                if found := index.get(key):
                    return next(iter(found)) if len(found) == 1 else None
        return None


def _truth(text: str, cross_is_no: bool = False) -> bool | None:
    """Read a word or mark for yes or no. An x is a tick, unless it stands beside real ticks."""
    if (word := fold(text)) == "x":
        return not cross_is_no
    return True if word in YES_WORDS else False if word in NO_WORDS else None


def _value_test(model: Model, labels: Mapping[str, str]) -> Callable[[str], bool]:
    """Return a test of whether a cell holds a yes, a no, or parts or values of the model."""
    values = [(v.name, label(value)) for v in model.variables for value in v.values]
    names = [*labels.values(), *(name for pair in values for name in (*pair, "=".join(pair)))]
    known = _Spellings((name, True) for name in names)

    def is_value(text: str) -> bool:
        pieces = (piece.strip() for piece in LIST_SEPARATOR.split(text))
        return _truth(text) is not None or bool(known.find(text)) or all(map(known.find, pieces))

    return is_value


def _number(text: str) -> float | None:
    """Read a number that may have a unit or a decimal comma."""
    if (typed := typed_number(text)) is not None:
        with suppress(ValueError):
            return typed.value("," if re.search(r",\d{1,2}$", typed.digits) else ".")
    return None


def _rows_by_cell(column: TableColumn) -> list[Ints]:
    """Return the rows that hold each of a column's distinct cells."""
    ends = np.bincount(column.codes, minlength=len(column.cells)).cumsum()
    return np.split(np.argsort(column.codes, kind="stable"), ends[:-1])


class _OrderReader:
    """Turns one table into states, and keeps account of what could not be used."""

    def __init__(self, table: DataTable, model: Model, labels: Mapping[str, str]) -> None:
        self.model, self.labels = model, labels
        self.columns = dict(table.columns)
        """The columns that have not been read yet."""
        self.size = len(table)
        self.notes = [QUOTED_CELL.sub("", note) for note in table.notes]
        self.retired: defaultdict[str, list[int]] = defaultdict(list)
        """For each part or value that the model lacks, the orders that name it."""
        self.blank_is_absent: list[str] = []
        """The columns in which an empty cell was read as no or none."""
        self.variables = _Spellings(
            ((variable.name, variable) for variable in model.variables),
            ((labels[variable.name], variable) for variable in model.variables if variable.name in labels),
        )

    @cached_property
    def parts(self) -> _Spellings[Atom]:
        """The names of single choices: a feature, `variable=value`, or a value that only one variable has."""
        features = [(v.name, (v, 1)) for v in self.model.variables if v.is_boolean]
        values = [(v, at, label(value)) for v in self.model.variables for at, value in enumerate(v.values)]
        named = [*features, *((f"{v.name}={text}", (v, at)) for v, at, text in values)]
        return _Spellings(
            named,
            ((self.labels[name], atom) for name, atom in named if name in self.labels),
            ((text, (v, at)) for v, at, text in values if not v.is_boolean),
        )

    def read(self) -> Orders:
        variables = self._take_variable_columns()
        count = self._take("count")
        order, part = self._heading(*ORDER_HEADINGS), self._heading(*PART_HEADINGS)
        # Either form may have further columns that happen to be named as the other form's are.
        listed = (name for cell in (self.columns[part].cells if part else ()) for name in self._listed(cell_text(cell)))
        if order and part and (not variables or any(map(self.parts.find, listed))):
            states, counts = self._long(self.columns.pop(order), self.columns.pop(part), count)
            self.columns |= {column.name: column for column in variables.values()}
        else:
            states, counts = self._wide(variables), np.nan_to_num(self._counts(count), nan=1)
        return self._orders(states, counts)

    def _heading(self, *names: str) -> str | None:
        headings = _Spellings((heading, heading) for heading in self.columns)
        return next(filter(None, map(headings.find, names)), None)

    def _take(self, name: str) -> TableColumn | None:
        return self.columns.pop(heading) if (heading := self._heading(name)) else None

    def _take_variable_columns(self) -> dict[Variable, TableColumn]:
        headings: defaultdict[Variable, list[str]] = defaultdict(list)
        for heading in self.columns:
            if (variable := self.variables.find(heading)) is not None:
                headings[variable].append(heading)
        for variable, found in headings.items():
            if len(found) > 1 and variable.name not in found:
                raise InputError(f"the columns {listing(map(repr, found))} all stand for {variable.name}; keep one")
        return {v: self.columns.pop(v.name if v.name in found else found[0]) for v, found in headings.items()}

    def _counts(self, column: TableColumn | None) -> Floats:
        """Return each row's count, which is NaN if it has none."""
        if column is None:
            return np.full(self.size, np.nan)
        found = column.quantities
        if found.fault:
            bad = column.codes == found.fault.cell
        else:
            counts = np.where(column.missing, np.nan, found.values[column.codes])
            bad = ~column.missing & ~((counts >= 0) & (counts <= LARGEST_EXACT) & (counts == np.round(counts)))
        if bad.any():
            row = int(bad.argmax())
            cause = f"{column.text(row)!r} is not a count, which is a whole number from 0"
            if found.fault and found.fault.kind is FaultKind.DECIMAL_MARK:
                cause = found.fault.cause
            raise InputError(f"column {column.name}, row {column.lines[row]}: {cause}")
        if column.missing.any():
            self.notes.append(f"{column.name} is empty in {column.missing.sum():,} of the rows; the default is 1")
        return counts

    def _unknown_states(self, size: int) -> Floats:
        limits.at_most(size * len(self.model.variables), limits.CELLS, "orders times variables")
        return np.full((size, len(self.model.variables)), np.nan)

    def _wide(self, variables: dict[Variable, TableColumn]) -> Floats:
        indicators = {
            atom: self.columns.pop(heading)
            for heading in list(self.columns)
            if "=" in heading and (atom := self.parts.find(heading)) is not None
        }
        if not variables and not indicators:
            names = listing(variable.name for variable in self.model.variables)
            raise InputError(
                f"no column of the orders is a variable of the model ({names}), and they have no columns order and part"
            )
        states, position = self._unknown_states(self.size), self.model.position
        says_no = any(
            _truth(cell_text(cell)) is False for v, column in variables.items() if v.is_boolean for cell in column.cells
        )
        for variable, column in variables.items():
            states[:, position[variable]] = self._column_states(variable, column, says_no)
        for variable, column in variables.items():
            self._read_named_children(variable, column, states)
        for (variable, at), column in indicators.items():
            is_ticked = np.array([bool(_truth(cell_text(cell))) for cell in column.cells])[column.codes]
            states[is_ticked, position[variable]] = at
        # A row that lacks even the values that others spell out, such as a subtotal, is no build without extras.
        if any(column.name not in self.blank_is_absent and not column.missing.all() for column in variables.values()):
            states[np.all([column.missing for column in (*variables.values(), *indicators.values())], axis=0)] = np.nan
        return states

    @cached_property
    def _children(self) -> dict[Variable, list[Variable]]:
        children: dict[Variable, list[Variable]] = {}
        for group in self.model.groups:
            if len(group.children) > 1:
                children.setdefault(group.parent, []).extend(group.children)
        return children

    def _named_children(self, parent: Variable, text: str) -> set[Variable]:
        """Return the features that a cell lists, as "Diesel" in the column Engine, if all are the parent's own."""
        for names in ([text], LIST_SEPARATOR.split(text)):
            found = [self.variables.find(name.strip()) for name in names]
            if all(each in self._children.get(parent, ()) for each in found):
                return set(filter(None, found))
        return set()

    def _read_named_children(self, parent: Variable, column: TableColumn, states: Floats) -> None:
        for code, cell in enumerate(column.cells if parent in self._children else ()):
            if named := self._named_children(parent, cell_text(cell)):
                children = self._children[parent]
                states[np.ix_(column.codes == code, self.model.positions(children))] = [c in named for c in children]

    def _column_states(self, variable: Variable, column: TableColumn, table_says_no: bool) -> Floats:
        texts = list(map(cell_text, column.cells))
        if variable.values:
            states = self._value_indices(variable, texts)
        else:
            states = column.readable_quantities.values.astype(float)
            states = np.full(len(texts), np.nan) if column.readable_quantities.fault else states
            is_whole = (states == np.round(states)) | (not variable.integer)
            states[~(is_whole & (states >= variable.lower) & (states <= variable.upper))] = np.nan
        is_blank = np.isnan(states) & np.array(list(map(is_missing, texts)))
        if (is_retired := np.isnan(states) & ~is_blank).any():
            for text, rows in compress(zip(texts, _rows_by_cell(column), strict=True), is_retired):
                self.retired[f"{variable.name} = {text[:40]!r}"] += rows.tolist()
        # People tick what was ordered and leave the rest empty, and pandas reads the word None as an empty cell.
        absent = next((at for at, value in enumerate(variable.values) if fold(value) in ("false", "no", "none")), None)
        is_ticked = not (variable.is_boolean and table_says_no) or "x" in map(fold, texts)
        is_empty = is_blank & np.array([text != "?" for text in texts])
        has_gaps = is_empty.any() and (variable.is_boolean or not is_blank.all())
        if absent is not None and absent not in states and is_ticked and has_gaps:
            states[is_empty] = absent
            self.blank_is_absent.append(column.name)
        return np.asarray(states[column.codes])

    def _value_indices(self, variable: Variable, texts: list[str]) -> Floats:
        """Return the index of the value that each text names, or NaN."""
        names = list(map(label, variable.values))
        keys = [f"{variable.name}={name}" for name in names]
        spellings = _Spellings(
            ((name, at) for at, name in enumerate(names)),
            ((self.labels[key], at) for at, key in enumerate(keys) if key in self.labels),
        )
        truths = [_truth(name) for name in names]
        numbers = [float(name) if re.fullmatch(r"-?\d+(\.\d+)?", name) else None for name in names]
        cross_is_no = any(not text.isascii() and _truth(text) for text in texts)

        def index(text: str) -> float:
            if (at := spellings.find(text)) is not None:
                return at
            if set(truths) == {False, True} and (truth := _truth(text, cross_is_no)) is not None:
                return truths.index(truth)
            if (number := _number(text)) is not None and numbers.count(number) == 1:
                return numbers.index(number)
            return 1 if self._named_children(variable, text) else np.nan

        return np.array(list(map(index, texts)), float)

    def _listed(self, text: str) -> list[str]:
        """Split a cell that lists several parts. One part's name may contain a separator, so the whole comes first."""
        names = [name.strip() for name in LIST_SEPARATOR.split(text)]
        return names if self.parts.find(text) is None and any(map(self.parts.find, names)) else [text]

    def _long(self, order: TableColumn, part: TableColumn, count: TableColumn | None) -> tuple[Floats, Floats]:
        """Return the state and the count of each order. A row with no order continues the one above."""
        if order.missing[0]:
            raise InputError(f"column {order.name}, row {order.lines[0]}: the first part belongs to no order")
        stated = np.maximum.accumulate(np.where(order.missing, 0, np.arange(self.size)))
        ids = np.unique(list(map(fold, order.cells)), return_inverse=True)[1]
        owners = np.unique(ids[order.codes[stated]], return_inverse=True)[1]
        states = self._unknown_states(owners.max() + 1)
        is_known, is_ambiguous = np.zeros(len(states), bool), np.zeros(states.shape, bool)
        cells = zip(map(cell_text, part.cells), _rows_by_cell(part), strict=True)
        for text, rows in ((name, rows) for cell, rows in cells for name in self._listed(cell)):
            own = np.unique(owners[rows])
            if (atom := self.parts.find(text)) is not None:
                at = self.model.position[atom[0]]
                is_ambiguous[own, at] |= ~np.isnan(states[own, at]) & (states[own, at] != atom[1])
                states[own, at], is_known[own] = atom[1], True
            elif is_missing(text):
                is_known[own] = True  # a build with no extras
            else:
                self.retired[repr(text[:40])] += own.tolist()
        if np.isnan(states).all():
            names = listing(variable.name for variable in self.model.variables)
            raise InputError(f"nothing in the column {part.name} is a part of the model ({names})")
        self._complete_features(states)
        states[is_ambiguous], states[~is_known] = np.nan, np.nan
        return states, self._order_counts(count, owners)

    def _complete_features(self, states: Floats) -> None:
        """Select the features that the listed ones imply in the tree, and deselect the rest.

        A group that lacks a choice it must have stays unknown, since that part may have been retired.
        """
        model = self.model
        groups = [(model.position[g.parent], model.positions(g.children), g.least) for g in model.groups]
        is_feature = np.array([variable.is_boolean for variable in model.variables])
        selected = (states == 1) & is_feature
        roots = {parent for parent, _, _ in groups} - {at for _, children, _ in groups for at in children.tolist()}
        selected[:, list(roots)] = True
        undecided: Bools = np.zeros(states.shape, bool)
        marked = -1
        while marked < (marked := int(selected.sum())):
            for parent, children, least in groups:
                selected[:, parent] |= selected[:, children].any(axis=1)
                if least == len(children):
                    selected[:, children] |= selected[:, [parent]]
        marked = -1
        while marked < (marked := int(undecided.sum())):
            for parent, children, least in groups:
                is_short = selected[:, parent] & (selected[:, children].sum(axis=1) < least)
                undecided[:, children] |= (is_short | undecided[:, parent])[:, None] & ~selected[:, children]
        decided = is_feature & ~undecided & np.isnan(states)
        states[decided] = selected[decided]

    def _order_counts(self, column: TableColumn | None, owners: Ints) -> Floats:
        by_row, counts = self._counts(column), np.full(owners.max() + 1, np.nan)
        np.fmax.at(counts, owners, by_row)
        if column is not None and (differs := by_row < counts[owners]).any():
            raise InputError(
                f"column {column.name}, row {column.lines[differs.argmax()]}: another row of this order has another"
                " count; it says how often the whole order was sold"
            )
        return np.nan_to_num(counts, nan=1)

    def _orders(self, states: Floats, counts: Floats) -> Orders:
        """Merge equal orders, leave out the empty ones, and say what was not used."""
        is_used = ~np.isnan(states).all(axis=1) & (counts > 0)
        if not counts.any():
            raise InputError("every count of the orders is 0")
        sold = Counter({name: int(counts[rows].sum()) for name, rows in self.retired.items()})
        retired = listing(f"{name} ({count:,})" for name, count in (+sold).most_common())
        if not is_used.any():
            raise InputError("no order has a value that the model knows" + (retired and f"; they have {retired}"))
        affected = int(counts[list({row for rows in self.retired.values() for row in rows})].sum())
        unusable, states = int(counts[~is_used].sum()), states[is_used]
        unstated = [self.model.variables[at].name for at in np.flatnonzero(np.isnan(states).all(axis=0))]
        remarks = [
            (self.columns, f"these columns are no variables of the model, and are ignored: {listing(self.columns)}"),
            (unstated, f"no order says anything of {listing(unstated)}"),
            (self.blank_is_absent, f"an empty cell is read as not ordered in {listing(self.blank_is_absent)}"),
            (affected, f"{affected:,} name something that the model lacks, which is taken as unknown: {retired}"),
            (unusable, f"{unusable:,} have no value that the model knows, and are left out"),
        ]
        # NaN equals nothing, so rows are compared as bytes.
        states = np.ascontiguousarray(np.where(np.isnan(states), np.nan, states + 0.0))
        keys = states.view(np.dtype((np.void, states.strides[0]))).ravel()
        _, first, builds = np.unique(keys, return_index=True, return_inverse=True)
        merged = np.bincount(builds, counts[is_used]).astype(float)
        notes = (*self.notes, *(remark for applies, remark in remarks if applies))
        return Orders(self.model, states[first], merged, unusable, affected, notes)
