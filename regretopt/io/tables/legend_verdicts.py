"""Tells whether a row near the edge of a table is an option or a legend."""

from enum import Enum

import numpy as np

from regretopt.io.tables.cell_numbers import read_quantities
from regretopt.io.tables.cells import is_missing, looks_numeric
from regretopt.io.tables.decimal_marks import DecimalHints
from regretopt.io.tables.grids import Rows
from regretopt.io.tables.legend_words import LABELS, direction_in, is_label, names_a_unit, token, worded_direction
from regretopt.model.column import Cell, cell_text
from regretopt.model.names import fold

SAMPLE = 20
"""A row is judged against this many others."""


class Verdict(Enum):
    OPTION, UNCLEAR, LEGEND = range(3)


def _number(cell: Cell) -> float:
    readings = (read_quantities([cell], DecimalHints(mark)) for mark in ".,")
    return next((float(each.values[0]) for each in readings if not each.fault), np.nan)


class Candidate:
    """A row, split into its names and the values that it has in columns of numbers."""

    def __init__(self, rows: Rows, at: int, numeric: set[int], kind: str, has_directions: bool) -> None:
        self.row, self.is_first, self.numeric = rows[at], at < 2, numeric
        self.kind, self.has_directions = kind, has_directions
        self.others = [row for row in rows[:SAMPLE] if row is not self.row and not any(map(is_label, row[:2]))]
        self.names = [cell for at, cell in enumerate(self.row) if at not in numeric and not is_missing(cell)]
        self.values = {at: self.row[at] for at in sorted(numeric) if cell_text(self.row[at])}
        # The label may stand in a column of row numbers.
        if 0 in self.values and LABELS[kind].fullmatch(fold(self.row[0])) and not worded_direction(self.row[0]):
            self.names.insert(0, self.values.pop(0))
        self.is_labelled = bool(self.names and LABELS[kind].fullmatch(fold(self.names[0])))

    def verdict(self) -> Verdict:
        judge = {"directions": self._directions, "units": self._units, "weights": self._weights}[self.kind]
        return judge() if self.values else Verdict.OPTION

    @property
    def is_nameless(self) -> bool:
        """Where the options have names."""
        return not self.names and len(self.numeric) < len(self.row)

    def _outliers(self) -> int:
        """How many values lie far below all others of their column."""
        count = 0
        for at, cell in self.values.items():
            own, others = _number(cell), [number for row in self.others if not np.isnan(number := _number(row[at]))]
            count += bool(others and (0 <= 5 * own < min(others) or (own < 0 <= min(others) and max(others) > 1)))
        return count

    def _directions(self) -> Verdict:
        cells = list(self.values.values())
        is_headed = self.is_labelled or bool(self.names and self.row[0] == self.names[0])
        self.names = self.names[:is_headed] + [name for name in self.names[is_headed:] if not direction_in(name)]
        words = sum(bool(worded_direction(cell)) or token(cell) in ("+", "b", "c") for cell in cells)
        if len(self.names) > 1:
            return Verdict.UNCLEAR if self.is_labelled and all(map(direction_in, cells)) and words else Verdict.OPTION
        if not all(direction_in(cell) or is_missing(cell) for cell in cells):
            are_flags = all(fold(cell) in ("0", "1", "true", "false", "yes", "no") for cell in cells)
            is_mostly_words = words > 1 and 2 * words > len(cells) and not any(map(looks_numeric, cells))
            return Verdict.UNCLEAR if is_mostly_words or (self.is_labelled and (words or are_flags)) else Verdict.OPTION
        if words:
            is_plain = (
                self.is_labelled
                or not self.names
                or sum(bool(worded_direction(cell)) for cell in cells) == len(cells) > 1
            )
            return Verdict.LEGEND if is_plain else Verdict.UNCLEAR
        if all(map(is_missing, cells)):
            return Verdict.UNCLEAR if self.is_labelled else Verdict.OPTION
        is_odd = self._outliers() > 0
        has_minus = any(_number(cell) < 0 for cell in cells)
        if self.is_labelled:
            return Verdict.LEGEND if is_odd and (has_minus or self._outliers() > 1) else Verdict.UNCLEAR
        if self.is_nameless and is_odd:
            return Verdict.LEGEND if has_minus else Verdict.UNCLEAR
        return Verdict.UNCLEAR if is_odd and has_minus and len(cells) > 1 else Verdict.OPTION

    def _units(self) -> Verdict:
        cells = [cell for cell in self.values.values() if not is_missing(cell)]
        known, numbers = sum(map(names_a_unit, cells)), sum(map(looks_numeric, cells))
        if not cells or (numbers and not (self.is_labelled and known)):
            return Verdict.OPTION
        if self.is_labelled:
            return Verdict.LEGEND if (known or len(self.names) == 1) and numbers < known + 1 else Verdict.UNCLEAR
        if known and not self.names:
            return Verdict.LEGEND
        return Verdict.UNCLEAR if known > 1 or (self.is_first and self.is_nameless) else Verdict.OPTION

    def _weights(self) -> Verdict:
        numbers = np.array([_number(cell) for cell in self.values.values() if not is_missing(cell)])
        if len(numbers) < 2 or not ((numbers >= 0) & (numbers <= 100)).all():
            return Verdict.OPTION
        if len(self.names) > 1 and not (self.is_labelled and all(map(looks_numeric, self.names[1:]))):
            return Verdict.OPTION
        are_percent = all(cell_text(cell).endswith("%") for cell in self.values.values())
        are_shares = abs(numbers.sum() / (100 if are_percent else 1) - 1) < 0.025
        if self.is_labelled:
            are_points = (self.has_directions and numbers.max() <= 10) or (numbers.sum() == 100 and self._outliers())
            return Verdict.LEGEND if are_shares or are_points else Verdict.UNCLEAR
        outliers = self._outliers() if are_shares else 0
        if are_shares and self.is_nameless:
            return Verdict.LEGEND if outliers else Verdict.UNCLEAR
        return Verdict.UNCLEAR if outliers == len(numbers) else Verdict.OPTION
