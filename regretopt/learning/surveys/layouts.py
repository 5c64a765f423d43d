"""Reads a survey's questions from either layout of its table.

A long table has a row for each option of each question. A wide table has a row for each question, and headers such as
price1, price_A or TRAIN_TT. Both become `Questions`, in which a place is one option's position in one question.
"""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from regretopt import limits
from regretopt.arrays import Bools, Floats, Ints
from regretopt.errors import InputError, listing, unknown
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.model.catalog import NO, YES
from regretopt.model.names import fold

AttributeColumns = Sequence[TableColumn | None]
"""For each place in a question, the column that holds one attribute of the option there."""
MISSING_ADVICE = (
    ". If the option was not on offer, add --available COLUMN or --placeholder {name}=blank; "
    'if it never has a {name}, --partial {name}; if it is "none of these", --none'
)

ALTERNATIVE_COLUMNS = ("alternative", "alt", "option", "concept")
MOST_OPTIONS = 200
SEPARATORS = ("_", ".", " ", "-", "")


@dataclass(frozen=True)
class Survey:
    """The arguments of `fit` that say how to read a table."""

    choice: str = "choice"
    question: str | None = None
    person: str | None = None
    features: Sequence[str] = ()
    context: Sequence[str] | None = None
    options: Sequence[str] = ()
    alternative: str | None = None
    available: str | None = None
    placeholder: Sequence[str] = ()
    constants: bool = False
    categorical: Sequence[str] = ()
    partial: Sequence[str] = ()
    none: str | None = None
    weights: str | None = None
    price: str | None = None


@dataclass(frozen=True)
class Questions:
    """A survey's Q questions, with K places for options in each."""

    rows: Ints
    """(Q, K): the table's row for each place, or -1 where it has none."""
    offered: Bools
    declines: Bools
    """(Q, K): true for "none of these"."""
    chosen: Ints
    labels: list[str]
    """The alternatives' names, if they have any."""
    alternatives: Ints
    """(Q, K): indices of `labels`."""
    attributes: Mapping[str, AttributeColumns]
    """Each attribute's columns, by the name of a long table's column or the stem of a wide table's headers."""

    @property
    def at_chosen(self) -> tuple[Ints, Ints]:
        """The indices that select each question's chosen place from a (Q, K) array."""
        return np.arange(len(self.chosen)), self.chosen

    @property
    def taken(self) -> Bools:
        """A (Q, K) mask of the chosen places."""
        return np.asarray(self.chosen[:, None] == np.arange(self.rows.shape[1]))

    @property
    def described(self) -> Bools:
        """A (Q, K) mask of the places that have features: those on offer, except "none of these"."""
        return self.offered & ~self.declines

    def only(self, kept: Bools) -> "Questions":
        """Returns the questions for which `kept` is true."""
        names = ("rows", "offered", "declines", "chosen", "alternatives")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def each(self, name: str, read: Callable[[TableColumn], Floats | Bools], elsewhere: float) -> Floats:
        """Applies `read` to an attribute's columns, giving a (Q, K) array with `elsewhere` where there is no cell."""
        attribute, found = self.attributes[name], np.full(self.rows.shape, elsewhere)
        by_row = {column: read(column) for column in set(attribute) if column}
        for at, column in enumerate(attribute):
            if column:
                found[:, at] = by_row[column][self.rows[:, at]]
        return np.where(self.rows >= 0, found, elsewhere)

    def cells(self, name: str, places: Bools) -> tuple[TableColumn, Bools]:
        """Returns the attribute's first column that has any of these places, and a mask of its rows for them."""
        attribute = self.attributes[name]
        first = next(column for at, column in enumerate(attribute) if column and places[:, at].any())
        own = [at for at, column in enumerate(attribute) if column is first]
        return first, row_mask(first, self.rows[:, own][places[:, own]])

    def where(self, name: str, places: Bools) -> str:
        """Names the attribute's cells at these places, for an error message."""
        column, rows = self.cells(name, places)
        return column.where(rows)

    def stacked(self, name: str, places: Bools) -> TableColumn:
        """Returns an attribute's cells at these places as one column. Other cells are never read."""
        if (gaps := places & (self.each(name, blanks, 0.0) == 1)).any():
            raise InputError(f"{self.where(name, gaps)}: the value is missing{MISSING_ADVICE.format(name=name)}")
        cells, lines = np.empty(places.shape, object), np.zeros(places.shape, int)
        columns = {at: column for at, column in enumerate(self.attributes[name]) if column}
        for at, column in columns.items():
            rows = self.rows[places[:, at], at]
            column.refuse_errors(row_mask(column, rows))
            cells[places[:, at], at] = np.array(column.cells, object)[column.codes[rows]]
            lines[places[:, at], at] = column.lines[rows]
        first = next(iter(columns.values()))
        whole = TableColumn.of(name, cells[places].tolist(), lines[places], first.decimal_hints, first.source)
        return replace(whole, unit=first.unit)


def row_mask(column: TableColumn, rows: Ints) -> Bools:
    return np.isin(np.arange(len(column.codes)), rows)


def normal_label(value: object) -> str:
    """Normalises a name or a code, so that 1, "1" and "1.0" are the same."""
    return fold(str(value)).removesuffix(".0")


def blanks(column: TableColumn) -> Bools:
    """Marks the rows that have no value. Stata and SAS write a missing value as a full stop."""
    return column.missing | np.array([normal_label(cell) == "." for cell in column.cells])[column.codes]


def yes_no(column: TableColumn) -> Floats:
    """Reads each row as 1 for yes, 0 for no, and NaN for anything else."""
    meanings = dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0)
    return np.array([meanings.get(normal_label(cell), np.nan) for cell in column.cells])[column.codes]


def level_codes(column: TableColumn) -> Ints:
    """Returns the index of each row's value among the column's distinct values. None may be missing."""
    column.refuse_missing()
    return column.levels[1]


def long_questions(table: DataTable, people: Ints | None, survey: Survey) -> Questions:
    """Reads a table that has a row for each option of each question."""
    if survey.question is None:
        raise InputError("name the column that tells the questions apart, with --question")
    choice, rows = table[survey.choice], _rows_by_question(table[survey.question], people)
    labels, codes = _alternatives(table, survey)
    offered, alternatives, marked = rows >= 0, codes[rows], yes_no(choice)
    if (odd := np.isnan(marked)).any():
        raise InputError(f"{choice.where(odd)}: a choice is marked 1 or 0, not {choice.text(int(odd.argmax()))!r}")
    taken, declines = (marked[rows] == 1) & offered, np.zeros_like(offered)
    attributes = {name: [table[name]] * rows.shape[1] for name in [*table.columns, *survey.features]}
    if survey.none is not None and normal_label(survey.none) in (keys := list(map(normal_label, labels))):
        declines = offered & (alternatives == keys.index(normal_label(survey.none)))
    elif survey.none is not None:  # it has no rows, and was chosen where nothing else was
        if taken.any(axis=1).all():
            raise InputError(
                f"--none {survey.none}: every question has a chosen row, and no alternative has that name. "
                + (f"They are {listing(labels)}" if labels else "Name their column with --alternative")
            )
        taken = np.column_stack([taken, ~taken.any(axis=1)])
        last = ((0, 0), (0, 1))
        rows, alternatives = np.pad(rows, last, constant_values=-1), np.pad(alternatives, last)
        offered, declines = np.pad(offered, last, constant_values=True), np.pad(declines, last, constant_values=True)
    if len(faulty := np.flatnonzero(taken.sum(axis=1) != 1)):
        count = taken[faulty[0]].sum()
        advice = '; if that means "none of these", add --none none' * int(count == 0 and survey.none is None)
        advice += "; if each person's questions are numbered afresh, add --person" * int(count > 1 and people is None)
        place = choice.where(row_mask(choice, rows[faulty[0]]))
        raise InputError(f"{place}: a question needs one chosen option, and has {count}{advice}")
    return Questions(rows, offered, declines, taken.argmax(axis=1), labels, alternatives, attributes)


def _rows_by_question(question: TableColumn, people: Ints | None) -> Ints:
    """Groups rows into a (Q, K) array, padded with -1. Questions may be numbered afresh for each person."""
    groups: dict[tuple[int, int], list[int]] = {}
    owners = [0] * len(question.codes) if people is None else people.tolist()
    for row, key in enumerate(zip(owners, level_codes(question).tolist(), strict=True)):
        groups.setdefault(key, []).append(row)
    widest = max(map(len, groups.values()))
    limits.at_most(widest, MOST_OPTIONS, "options in one question")
    return np.array([rows + [-1] * (widest - len(rows)) for rows in groups.values()])


def _alternatives(table: DataTable, survey: Survey) -> tuple[list[str], Ints]:
    """Returns the alternatives' names, and each row's index among them.

    A row's position cannot be used, since an option that was not on offer may have no row.
    """
    headers = set(map(normal_label, table.columns))
    name = survey.alternative or next((name for name in ALTERNATIVE_COLUMNS if name in headers), None)
    is_needed = survey.alternative or survey.constants or survey.options or survey.partial
    if name is None and is_needed:
        raise InputError("name the column that says which alternative each row is, with --alternative")
    if name is None or (table[name].unknown.any() and not is_needed and survey.none is None):
        return [], np.zeros(len(table), int)
    codes, found = level_codes(table[name]), [str(value) for value in table[name].levels[0].values]
    if not survey.options:
        return found, codes
    labels, keys = list(survey.options), list(map(normal_label, found))
    if absent := [label for label in labels if normal_label(label) not in keys]:
        raise unknown(f"option in column {name}", absent[0], found)
    labels += [label for label in found if survey.none is not None and normal_label(label) == normal_label(survey.none)]
    order = list(map(normal_label, labels))
    if others := [label for label in found if normal_label(label) not in order]:
        raise InputError(f"--options leaves out {listing(others)}, which column {name} has")
    return labels, np.array([order.index(key) for key in keys])[codes]


def wide_questions(table: DataTable, survey: Survey) -> Questions:
    """Reads a table that has a row for each question."""
    names, choice = list(survey.features), table[survey.choice]
    headers = {fold(name): column for name, column in table.columns.items()}
    listed = list(survey.options) or _labels(table, names, choice)
    limits.at_most(len(listed), MOST_OPTIONS, "options in one question")
    if len(set(map(normal_label, listed))) < max(len(listed), 2):
        raise InputError(f"--options needs two or more different names, not {listing(listed)}")
    none = None if survey.none is None else normal_label(survey.none)
    labels = listed + [str(survey.none)] * (none is not None and none not in map(normal_label, listed))
    declines = np.array([normal_label(label) == none for label in labels])
    attributes = {stem: _attribute_columns(headers, stem, labels) for stem in [*_stems(table, labels), *names]}
    for name in names:
        excused = (declines | (name in survey.partial)).tolist()
        _check_complete(table, name, attributes[name], labels, excused, bool(survey.options))
    chosen = _chosen(choice, labels, len(survey.options))
    for at, label in enumerate(listed if len(names) == 1 and not survey.options else ()):
        if len(label) > 1 and not label.isdigit() and at not in chosen and (column := attributes[names[0]][at]):
            raise InputError(
                f"nobody chose {label}, so column {column.name} may not be an option's; list them with --options"
            )
    rows, alternatives = np.indices((len(table), len(labels)))
    return Questions(rows, rows >= 0, declines[alternatives], chosen, labels, alternatives, attributes)


def _labels(table: DataTable, names: list[str], choice: TableColumn) -> list[str]:
    """Finds the options' names in the headers, after or before the features' names, whichever fits more headers."""

    def found(template: str) -> list[str]:
        # The longest name claims a header: beside a feature x1, x12 is not the x of an option 12.
        pattern = "|".join(re.escape(fold(name)) for name in sorted(names, key=len, reverse=True))
        matches = (re.fullmatch(template.format(pattern), " ".join(key.split()), re.I) for key in table.columns)
        return [match[match.lastindex or 0] for match in matches if match]

    every = max(found(r"(?:{})(?:[._ -]?([0-9]+)|[._ -](\w+))"), found(r"(\w+?)[._ -](?:{})"), key=len)
    labels, answers = {fold(label): label for label in every}, list(map(normal_label, choice.cells))

    def is_another_attribute(key: str) -> bool:
        """Recognises per_kg_A in price_per_kg_A, which is no option if per_kg_B, A and B are found too."""
        parts = key.split("_")
        forms = [[*parts[:-1], other] for other in labels if parts[-1] in labels and len(parts) > 1]
        forms += [[other, *parts[1:]] for other in labels if parts[0] in labels and len(parts) > 1]
        return sum("_".join(form) in labels for form in forms) > 1 and not any(a.endswith(key) for a in answers)

    limits.at_most(len(labels), 2 * MOST_OPTIONS, "options in one question")
    own = [label for key, label in labels.items() if not is_another_attribute(key)]
    if len(own) < 2:
        has = set(map(fold, table.columns))
        raise unknown("column", next(name for name in names if fold(name) not in has), table.columns)
    return own


def _stems(table: DataTable, labels: list[str]) -> list[str]:
    """Lists what is left of the headers once an option's name is removed, such as price for price_A."""
    either = "|".join(re.escape(label) for label in sorted(labels, key=len, reverse=True))
    patterns = (rf"(.+?)[._ -]?(?:{either})", rf"(?:{either})[._ -]?(.+)")
    matches = (re.fullmatch(pattern, name, re.I) for name in table.columns for pattern in patterns)
    return list({fold(match[1]): match[1] for match in matches if match}.values())


def _attribute_columns(headers: Mapping[str, TableColumn], stem: str, labels: list[str]) -> AttributeColumns:
    """Finds the column that joins `stem` with each option's name."""

    def column(label: str) -> TableColumn | None:
        spellings = (fold(mark.join(parts)) for mark in SEPARATORS for parts in ((stem, label), (label, stem)))
        return next((headers[spelling] for spelling in spellings if spelling in headers), None)

    return list(map(column, labels))


def _check_complete(
    table: DataTable, name: str, attribute: AttributeColumns, labels: list[str], excused: list[bool], are_listed: bool
) -> None:
    """Raises an error if an option lacks a column for this feature and is not excused from having one."""
    if not (present := [(label, column) for label, column in zip(labels, attribute, strict=True) if column]):
        if fold(name) in map(fold, table.columns):
            raise InputError(
                f"column {name} is the same for all of a question's options; if it is about people, use --context"
            )
        raise InputError(f"no header joins {name!r} with any of the options {listing(labels)}")
    for label, column, is_excused in zip(labels, attribute, excused, strict=True):
        if not column and not is_excused:
            other, header = present[0][0], present[0][1].name
            is_last = fold(header).startswith(fold(name)) and fold(header).endswith(fold(other))
            lacking = header[: -len(other)] + label if is_last else label + header[len(other) :]
            advice = "check --options" if are_listed else f"if {label} is no option, list them with --options"
            raise InputError(
                f"column {lacking} is missing: option {label} has no {name}. "
                f"If {name} does not apply to it, add --partial {name}; or {advice}"
            )


def _chosen(choice: TableColumn, labels: list[str], listed: int) -> Ints:
    """Returns each row's chosen place. A choice ends in an option's name, or counts the `listed` ones from 1."""
    choice.refuse_missing()
    variable, codes = choice.levels
    keys, values = list(map(normal_label, labels)), list(map(normal_label, variable.values))
    ending = re.compile(rf"(?:.*?[._ ]|(?!-)\D*(?=[0-9]))??({'|'.join(map(re.escape, keys))})")
    places = {value: keys.index(match[1]) for value in values if (match := ending.fullmatch(value))}
    counted = {str(at + 1): at for at in range(listed)}
    if len(places) < len(values) or counted.keys() == set(keys[:listed]):
        named = {value: at for value, at in places.items() if not (listed and value.isdigit())}
        places = named | counted | {key: at for at, key in enumerate(keys) if at >= listed}
    for at, value in enumerate(values):
        if value not in places:
            counts = value.isdigit() and not listed and not any(map(str.isdigit, keys))
            advice = (
                "list them with --options, in the order in which the choice counts them"
                if counts
                else f'if it means "none of these", add --none {shlex.quote(str(variable.values[at]))}'
            )
            if value == "0" and str(len(labels)) not in values and not counts:
                advice = f"if the choice counts from 0, add 1 to it; {advice}"
            raise InputError(
                f"{choice.where(codes == at)}: {variable.values[at]!r} names none of the options {listing(labels)}"
                f"{', which count from 1' * bool(listed and value.isdigit())}; {advice}"
            )
    for at, value in enumerate(values):
        rivals = [other for other in values if places[other] == places[value] and other != value]
        if rivals and len(value) >= max(map(len, rivals)):  # as "Neither A nor B" is, beside "Option B"
            raise InputError(
                f"{choice.where(codes == at)}: {variable.values[at]!r} and {rivals[0]!r} would both mean the option "
                f'{labels[places[value]]}. Write each option one way, and name "none of these" with --none'
            )
    return np.array([places[value] for value in values])[codes]
