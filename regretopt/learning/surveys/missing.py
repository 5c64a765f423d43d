"""Finds the options of a survey that were not on offer.

Counting such an option as rejected biases every coefficient. A table marks them in an availability column, or fills
their features with a placeholder such as 0, -1 or 999. What the analyst names is left out, and anything else that looks
like such a mark is reported as an error.
"""

import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.errors import InputError, listing, unknown
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.learning.surveys.layouts import AttributeColumns, Questions, Survey, blanks, normal_label, yes_no
from regretopt.model.names import fold, resolve

AVAILABILITY_NAME = re.compile(r"(?:is[._ ]?)?(?:av|avl|avail|available|availability|offered)")
EVERYTHING = "all"
IF_ALL_OFFERED = f"if every option was on offer, say --available {EVERYTHING}"
COINCIDENCE = 1e-3
"""The significance level at which options that were never chosen are taken not to have been on offer."""
BLANK, NOTHING = "blank", "none"
IF_REAL = f"if the numbers are real, add --placeholder {NOTHING}"
NINES = [sign * (10.0**digits - short) for digits in range(2, 10) for short in (1, 2) for sign in (1, -1)]
MISSING_CODES = [-1.0, -9.0, *NINES]
COMMON_PLACEHOLDERS = [0.0, *MISSING_CODES, *(10.0**digits for digits in range(3, 10))]
FAR, FAR_IF_CHOSEN = 3, 6
"""A value that is this many times a feature's other values is taken for a code."""
SHORT_SCALE = 5
"""A scale such as -1, 0, 1, 2 may well start below 0."""


def with_availability(
    questions: Questions, table: DataTable, stated: str | None, used: Collection[str]
) -> tuple[Questions, list[str]]:
    """Applies the availability column, and returns the questions with notes for the user.

    If no column is `stated`, one with a usual name is taken, and any other that acts like one is an error.
    """
    if stated is not None and fold(stated) == EVERYTHING:
        return questions, []
    attributes, notes = questions.attributes, []
    unused = {
        name: attribute for name, attribute in attributes.items() if not any(c and c.name in used for c in attribute)
    }
    if stated is None:
        names = [name for name in unused if AVAILABILITY_NAME.fullmatch(fold(name))]
    elif not (names := [name for name in attributes if fold(name) == fold(stated)][:1]):
        raise unknown("availability column", stated, attributes)
    for name in names:
        offered = _on_offer(questions, name, "" if stated else f"; {IF_ALL_OFFERED}")
        if stated is None and (offered != questions.offered).any():
            notes.append(f"which options were on offer is read from {listing(_headers(attributes[name]))}")
        questions = replace(questions, offered=offered)
    read = {header for name in names for header in _headers(attributes[name])}
    if not stated or not all(attributes[names[0]]):
        for name in unused:
            _check_hidden_availability(questions, name)
        for name, column in table.columns.items():
            words = re.split(r"[\W_0-9]+", fold(name))
            if name not in {*used, *read} and any(map(AVAILABILITY_NAME.fullmatch, words)) and _has_a_no(column):
                raise InputError(
                    f"column {name} seems to say what was on offer, but fits no option. Name it for its option as "
                    f"the features are, and give its stem with --available; or {IF_ALL_OFFERED}"
                )
    return questions, notes


def _headers(attribute: AttributeColumns) -> list[str]:
    return list(dict.fromkeys(column.name for column in attribute if column))


def _has_a_no(column: TableColumn) -> bool:
    return bool(_is_yes_or_no(column) and (yes_no(column) == 0).any())


def _is_yes_or_no(column: TableColumn) -> bool:
    return len(column.cells) < 10 and not np.isnan(yes_no(column)[~column.missing]).any()


def _on_offer(questions: Questions, name: str, advice: str) -> Bools:
    """Reads an availability attribute as a (Q, K) mask. An option that has no column for it is always on offer."""
    found = questions.each(name, yes_no, 1.0)
    if (odd := np.isnan(found)).any():
        column, rows = questions.cells(name, odd)
        raise InputError(
            f"{column.where(rows)}: availability is 1 or 0, not {column.text(int(rows.argmax()))!r}{advice}"
        )
    if (taken := (found == 0) & questions.taken).any():
        raise InputError(f"{questions.where(name, taken)}: the chosen option is marked unavailable{advice}")
    return questions.offered & (found == 1)


def _check_hidden_availability(questions: Questions, name: str) -> None:
    """Raises an error if an unused yes-or-no attribute marks options that were never chosen."""
    attribute = questions.attributes[name]
    if not all(_is_yes_or_no(column) for column in set(attribute) if column):
        return
    found, sizes = questions.each(name, yes_no, np.nan), questions.offered.sum(axis=1)
    for mark in (0, 1):
        left = sizes - (questions.offered & (found == mark)).sum(axis=1)
        # A column that leaves nothing to choose between is a copy of the choice.
        if (found[questions.at_chosen] != mark).all() and left.max() > 1 and np.prod(left / sizes) < COINCIDENCE:
            advice = ("add", "swap its 1 and 0 and add")[mark]
            raise InputError(
                f"no option marked {mark} in {listing(_headers(attribute))} was ever chosen. "
                f"If those were not on offer, {advice} --available {name}; {IF_ALL_OFFERED}"
            )


def without_placeholders(questions: Questions, survey: Survey) -> tuple[Questions, list[str]]:
    """Removes the options that have a stated placeholder, checks for others, and returns notes for the user."""
    stated = [text for text in survey.placeholder if fold(text) != NOTHING]
    are_real = len(stated) < len(survey.placeholder) or fold(survey.available or "") == EVERYTHING
    if are_real and not stated:
        return questions, []
    numbers, notes = {name: questions.each(name, _numbers, np.nan) for name in survey.features}, []
    for text in stated:
        name, places = _placeholder_places(questions, numbers, text)
        if (taken := places & questions.taken).any():
            raise InputError(
                f"{questions.where(name, taken)}: the chosen option has the placeholder {text}. "
                'If it means "none of these", name it with --none, and in a long table its column with --alternative. '
                "If the value is sometimes real, say what was on offer in a column, with --available"
            )
        questions = replace(questions, offered=questions.offered & ~places)
        notes.append(f"{places.sum():,} options with the placeholder {text} were not on offer")
    numbers = {name: np.where(questions.described, values, np.nan) for name, values in numbers.items()}
    if not are_real:
        _check_placeholder_options(questions, numbers)
        for name in survey.features:
            if name not in survey.categorical:
                _check_placeholder_feature(questions, name, numbers[name])
        notes += _opt_out_notes(questions, numbers, survey)
    return questions, notes


def _numbers(column: TableColumn) -> Floats:
    """Reads each row as a number, with NaN for blanks and text."""
    if not column.quantities.fault:
        return column.numbers()
    cells = [cell if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", cell) else "nan" for cell in map(normal_label, column.cells)]
    return np.array(cells, float)[column.codes]


def _placeholder_places(questions: Questions, numbers: Mapping[str, Floats], text: str) -> tuple[str, Bools]:
    """Returns a feature to name in messages, and the places that `0`, `blank` or `price=999` stands for."""
    name, _, value = (part.strip() for part in text.rpartition("="))
    names = [resolve("feature", name, numbers)] if name else list(numbers)
    if fold(value) == BLANK:
        places = np.all([questions.each(each, blanks, 1.0) for each in names], axis=0)
        places &= np.any([questions.each(each, blanks, 0.0) for each in names], axis=0)
    else:
        try:
            places = _all_are(float(value), [numbers[each] for each in names])
        except ValueError:
            raise InputError(
                f"--placeholder is a number, {BLANK}, FEATURE=NUMBER, FEATURE={BLANK} or {NOTHING}, not {text!r}"
            ) from None
    return names[0], _without_opt_outs(questions, places & questions.described)


def _all_are(value: float, numbers: list[Floats]) -> Bools:
    """Marks the places whose numbers all equal `value`. Text, such as a brand, is often left as it was."""
    table = np.array(numbers)
    return np.asarray((table == value).any(axis=0) & ((table == value) | np.isnan(table)).all(axis=0))


def _by_alternative(questions: Questions, places: Bools, values: Floats | None = None) -> Floats:
    """Counts the places of each alternative, or sums `values` over them."""
    counted = None if values is None else values[places]
    return np.bincount(questions.alternatives[places], counted, questions.alternatives.max() + 1) * 1.0


def _without_opt_outs(questions: Questions, places: Bools) -> Bools:
    """Unmarks any alternative that is always marked and yet gets chosen. It is an opt-out, or lacks the feature."""
    is_always = _by_alternative(questions, questions.described & ~places) == 0
    is_real = is_always & (_by_alternative(questions, places & questions.taken) > 0)
    return places & ~is_real[questions.alternatives]


def _opt_out_notes(questions: Questions, numbers: Mapping[str, Floats], survey: Survey) -> list[str]:
    """Warns of an option that is all zeros, which may mean "none of these" and then needs its own constant."""
    zeros = _all_are(0, list(numbers.values()))
    opt_outs = zeros & ~_without_opt_outs(questions, zeros)
    if survey.none is not None or not questions.labels or not opt_outs.any():
        return []
    label = questions.labels[questions.alternatives[opt_outs][0]]
    text = f'the numbers of option {label} are always 0; if it means "none of these", add --none {shlex.quote(label)}'
    if sum(np.array_equal(numbers[name] == 0, opt_outs) for name in survey.categorical) > 1:  # collinear levels
        raise InputError(text)
    return [text] * (not survey.constants)


def _placeholders_among(values: Floats) -> list[float]:
    return [value for value in COMMON_PLACEHOLDERS if (values == value).any()]


def _check_placeholder_options(questions: Questions, numbers: Mapping[str, Floats]) -> None:
    """Raises an error if some options have the same common placeholder in every feature."""
    guesses = np.broadcast_to(1 / np.maximum(questions.offered.sum(axis=1, keepdims=True), 2), questions.rows.shape)
    for value in _placeholders_among(np.array(list(numbers.values()))):
        alike = _all_are(value, list(numbers.values()))
        if not (places := _without_opt_outs(questions, alike)).any():
            continue
        holding = [name for name, values in numbers.items() if (values[places] == value).any()]
        if value > 0 and len(holding) == 1:  # one 99 among minutes is nothing strange
            continue
        is_odd = any(_is_outside_range(value, numbers[n][~alike]) for n in holding)
        is_taken = _by_alternative(questions, places & questions.taken) > 0
        if is_odd and is_taken.any() and not questions.labels and len(holding) > 1 and places.sum(axis=1).max() > 1:
            raise InputError(
                f"{questions.where(holding[0], places & (places.sum(axis=1, keepdims=True) > 1))}: several options of "
                f"one question are all {value:.0f}. If some were not on offer, add --placeholder {value:.0f}, and name "
                f"the column that tells them from an opt-out with --alternative; {IF_REAL}"
            )
        if not is_odd or is_taken.any():
            is_unlikely = _by_alternative(questions, places, np.log1p(-guesses)) < np.log(COINCIDENCE)
            places &= (is_unlikely & ~is_taken)[questions.alternatives]
        if places.any():
            name = next(name for name in holding if (numbers[name][places] == value).any())
            raise InputError(
                f"{questions.where(name, places)}: the option's numbers are all {value:.0f}, and it was never chosen "
                f"then. If it was not on offer, add --placeholder {value:.0f}; {IF_REAL}"
            )


def _is_outside_range(value: float, others: Floats) -> bool:
    """Tells whether a value lies outside the others' range. A feature with one other value is just binary."""
    known = np.unique(others[~np.isnan(others)])
    return len(known) > 1 and not known[0] <= value <= known[-1]


def _check_placeholder_feature(questions: Questions, name: str, values: Floats) -> None:
    """Raises an error if one feature holds what looks like a placeholder or a code for a missing value."""
    for value in _placeholders_among(values):
        others = ~np.isnan(values) & (values != value)
        if (
            not _is_outside_range(value, values[others])
            or not (places := _without_opt_outs(questions, values == value)).any()
        ):
            continue
        if (places & questions.taken).any():
            if value in MISSING_CODES and _is_far(value, values[others], FAR_IF_CHOSEN):
                raise InputError(
                    f"{questions.where(name, places)}: {value:.0f} is far from the other values, like a code for a "
                    f"missing one, but some of these options were chosen. Mend or remove those questions; {IF_REAL}"
                )
        elif _is_far(value, values[others], FAR) or _is_avoided(places, others, abs(values - value), questions.taken):
            raise InputError(
                f"{questions.where(name, places)}: no option whose {name} is {value:.0f} was ever chosen. "
                f"If those were not on offer, add --placeholder {name}={value:.0f}; {IF_REAL}"
            )


def _is_far(value: float, others: Floats, times: float) -> bool:
    """Tells whether a value is `times` as large as the others, or negative where they are not."""
    if not value or not len(real := others[~np.isin(others, NINES)]):
        return False
    is_only_negative = value < 0 <= real.min() and real.max() > SHORT_SCALE
    return bool(is_only_negative or abs(value) >= times * np.abs(real).max())


def _is_avoided(places: Bools, others: Bools, distances: Floats, taken: Bools) -> bool:
    """Tests whether places that were never chosen did significantly worse than the nearest quarter of the others.

    Measured against guessing, a level that is only very bad would look suspect too.
    """
    near = others & (distances <= np.quantile(distances[others], 0.25))
    return bool((near.sum() / (near.sum() + places.sum())) ** (near & taken).sum() < COINCIDENCE)
