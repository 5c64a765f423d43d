"""A table with a row for each question, and headers such as price1, price_A or TRAIN_TT."""

import re
import shlex
from collections.abc import Mapping

import numpy as np

from regretopt import limits
from regretopt.arrays import Ints
from regretopt.errors import InputError, listing, unknown
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.learning.fitting.surveys.long import MOST_OPTIONS
from regretopt.learning.fitting.surveys.questions import Family, Questions, Survey, plain
from regretopt.model.names import fold

SEPARATORS = ("_", ".", " ", "-", "")


def wide_questions(table: DataTable, survey: Survey) -> Questions:
    names, choice = list(survey.features), table[survey.choice]
    headers = {fold(name): column for name, column in table.columns.items()}
    listed = list(survey.options) or _labels(table, names, choice)
    limits.at_most(len(listed), MOST_OPTIONS, "options in one question")
    if len(set(map(plain, listed))) < max(len(listed), 2):
        raise InputError(f"--options needs two or more different names, not {listing(listed)}")
    none = None if survey.none is None else plain(survey.none)
    labels = listed + [str(survey.none)] * (none is not None and none not in map(plain, listed))
    declines = np.array([plain(label) == none for label in labels])
    families = {stem: _family(headers, stem, labels) for stem in [*_stems(table, labels), *names]}
    for name in names:
        excused = (declines | (name in survey.partial)).tolist()
        _refuse_partial(table, name, families[name], labels, excused, bool(survey.options))
    chosen = _chosen(choice, labels, len(survey.options))
    for at, label in enumerate(listed if len(names) == 1 and not survey.options else ()):
        if len(label) > 1 and not label.isdigit() and at not in chosen and (column := families[names[0]][at]):
            raise InputError(
                f"nobody chose {label}, so column {column.name} may not be an option's; list them with --options"
            )
    rows, alternatives = np.indices((len(table), len(labels)))
    return Questions(rows, rows >= 0, declines[alternatives], chosen, labels, alternatives, families)


def _labels(table: DataTable, names: list[str], choice: TableColumn) -> list[str]:
    """Every option that any feature has a column for, with the option last or first, whichever fits more headers."""

    def found(template: str) -> list[str]:
        # The longest name claims a header: beside a feature x1, x12 is not the x of an option 12.
        pattern = "|".join(re.escape(fold(name)) for name in sorted(names, key=len, reverse=True))
        matches = (re.fullmatch(template.format(pattern), " ".join(key.split()), re.I) for key in table.columns)
        return [match[match.lastindex or 0] for match in matches if match]

    every = max(found(r"(?:{})(?:[._ -]?([0-9]+)|[._ -](\w+))"), found(r"(\w+?)[._ -](?:{})"), key=len)
    labels, answers = {fold(label): label for label in every}, list(map(plain, choice.cells))

    def is_another_attribute(key: str) -> bool:
        """As per_kg_A is, beside per_kg_B, A and B."""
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
    either = "|".join(re.escape(label) for label in sorted(labels, key=len, reverse=True))
    patterns = (rf"(.+?)[._ -]?(?:{either})", rf"(?:{either})[._ -]?(.+)")
    matches = (re.fullmatch(pattern, name, re.I) for name in table.columns for pattern in patterns)
    return list({fold(match[1]): match[1] for match in matches if match}.values())


def _family(headers: Mapping[str, TableColumn], stem: str, labels: list[str]) -> Family:
    def column(label: str) -> TableColumn | None:
        spellings = (fold(mark.join(parts)) for mark in SEPARATORS for parts in ((stem, label), (label, stem)))
        return next((headers[spelling] for spelling in spellings if spelling in headers), None)

    return list(map(column, labels))


def _refuse_partial(
    table: DataTable, name: str, family: Family, labels: list[str], excused: list[bool], are_listed: bool
) -> None:
    if not (present := [(label, column) for label, column in zip(labels, family, strict=True) if column]):
        if fold(name) in map(fold, table.columns):
            raise InputError(
                f"column {name} is the same for all of a question's options; if it is about people, use --context"
            )
        raise InputError(f"no header joins {name!r} with any of the options {listing(labels)}")
    for label, column, is_excused in zip(labels, family, excused, strict=True):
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
    """A choice ends in an option's name, or counts the `listed` ones from 1."""
    choice.refuse_missing()
    variable, codes = choice.levels
    keys, values = list(map(plain, labels)), list(map(plain, variable.values))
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
