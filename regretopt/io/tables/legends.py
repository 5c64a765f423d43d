"""Finds a decision matrix's legends: the rows that give its criteria's directions, units and weights.

A row is taken for a legend only if it could not be an option. If it could be either, the user is asked to say which.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from itertools import islice

import numpy as np

from regretopt.errors import InputError
from regretopt.io.tables.cells import Rows, filled, is_missing, looks_numeric
from regretopt.io.tables.column import DecimalHints, read_quantities
from regretopt.model.catalog import Cell, cell_text
from regretopt.model.names import fold
from regretopt.model.units import currency_of, is_unit

LABELS = {
    kind: re.compile(rf"((criteri(on|a)|attribute)s?[ _])?({words})([ _](of[ _])?criteri(on|a))?( ?\(.*\))?[:?]?")
    for kind, words in {
        "directions": r"(types?|directions?|sense|objectives?|goals?|impacts?|prefer(ence|red)?|better|polarity|signs?"
        r"|optimi[sz]\w+|optimum|nature|orientation|(min|max) ?(/|or|_|-)? ?(min|max)|benefit ?/ ?cost|cost ?/ ?benefit"
        r"|benefi(t|cial)|typ|richtung|ziel)([ _](type|direction))?",
        "units": r"units?( of measure(ment)?)?|uom|measure|einheit(en)?|unités?|unidad(es)?|jednostka",
        "weights": r"weights?|weightings?|weightage|importance|priority|w_?[ij]?|gewicht(e|ung)?|poids|pesos?|wag[ai]",
    }.items()
}
WORDS = {
    "high": re.compile(
        r"max(imum|imi[sz](e|ation))?\.?|benefit|beneficial|profit|gain|positive|nutzen|[↑▲⬆⇧↗△]\ufe0f?"
        r"|(the )?(high(er|est)?|more|larger|bigger|up)(([ -](is|the))?[ -]better)?"
    ),
    "low": re.compile(
        r"min(imum|imi[sz](e|ation))?\.?|cost|non[ -]?benefi(t|cial)|loss|negative|kosten|[↓▼⬇⇩↘▽]\ufe0f?"
        r"|(the )?(low(er|est)?|less|smaller|down)(([ -](is|the))?[ -]better)?"
    ),
}
SIGNS = {"+": "high", "-": "low", "b": "high", "c": "low"}
ONES = re.compile(r"[-+]?1([.,]0+)?")
OTHER_UNIT = re.compile(r"%|°[cf]?|k[$€£]|euros?|dollars?|(point|star|piece)s?|pts|pcs|score")

COMPARED_ROWS = 20
"""A row is judged against this many others."""

EDGE_ROWS, SAMPLE_VALUES, SEARCHED_ROWS = 5, 20, 2_000
"""Legends lie this near the top or the bottom. A column is judged by this many values, from this many rows."""


@dataclass
class Legends:
    """What the legends say, by the position of each column, with notes for the user."""

    directions: dict[int, str] = field(default_factory=dict)
    units: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def take_legends(lines: list[int], rows: Rows, stated: Mapping[str, int | None], noun: str, strict: bool) -> Legends:
    """Find the legends, remove them from both lists, and return what they say.

    `stated` has each kind's line number, 0 for none, or None to look for it. A doubtful row is an error if `strict`,
    and otherwise stays, with a note.
    """
    found = {kind: line for kind, line in stated.items() if line}
    for kind, line in found.items():
        if line not in lines or list(found.values()).count(line) > 1:
            raise InputError(f"{kind} = {line}: that {noun} is empty, is outside the table, or has another use")
    taken = {kind: rows.pop(_removed(lines, line)) for kind, line in found.items()}
    legends = Legends()
    numeric = {at for at in range(len(rows[0]) if rows else 0) if holds_numbers(rows, at)}
    for kind in (kind for kind in LABELS if stated[kind] is None):
        edges = sorted({*range(len(rows))[:EDGE_ROWS], *range(len(rows))[-EDGE_ROWS:]})
        verdicts = {lines[at]: _Candidate(rows, at, numeric, kind, "directions" in taken).verdict() for at in edges}
        suspects = [line for line, verdict in verdicts.items() if verdict != _RowKind.OPTION]
        sure = [line for line in suspects if verdicts[line] == _RowKind.LEGEND]
        if len(sure) == 1:
            found[kind], taken[kind] = sure[0], rows.pop(_removed(lines, sure[0]))
        elif suspects:
            line = (sure or suspects)[0]
            doubt = f"{noun} {line} ({_opening(rows[lines.index(line)])}) may be an option, or hold the {kind}"
            if strict:
                raise InputError(
                    f"{doubt}; say which under [catalog] with {kind} = {line}, or {kind} = 0 for an option "
                    f"(for init, --{kind})"
                )
            legends.notes.append(f"{doubt}; it is read as an option")
    for kind, row in taken.items():
        use = {
            "directions": "a criterion with no prefer follows them",
            "units": "they are those of bare numbers",
            "weights": "they are not used, as weights come from the answers and from [weights]",
        }[kind]
        legends.notes.append(f"{noun} {found[kind]} ({_opening(row)}) holds {kind}, and is not an option: {use}")
    if "directions" in taken:
        legends.directions = _directions(taken["directions"], rows, f"{noun} {found['directions']}")
    if "units" in taken:
        texts = {at: _unit_in(cell) for at, cell in enumerate(taken["units"]) if holds_numbers(rows, at)}
        legends.units = {at: unit for at, unit in texts.items() if not is_missing(unit) and not _is_label(unit)}
    return legends


def _removed(lines: list[int], line: int) -> int:
    """Remove a line number from the list, and return the position that it had."""
    at = lines.index(line)
    del lines[at]
    return at


def _opening(row: list[Cell]) -> str:
    return repr(", ".join(filter(None, map(cell_text, row)))[:40])


def _directions(row: list[Cell], options: Rows, place: str) -> dict[int, str]:
    # Beside words or numbers, a dash means that there is no direction.
    has_signs = all(_normalised(cell) in ("+", "-") for cell in row[1:] if _direction_in(cell))
    directions = {}
    for at, cell in enumerate(row):
        if (sense := _direction_in(cell)) and (has_signs or not is_missing(cell)):
            directions[at] = sense
        elif at and not is_missing(cell) and not _is_label(cell) and holds_numbers(options, at):
            raise InputError(f"{place}: {cell_text(cell)[:40]!r} is not a direction; write max or min")
    return directions


def holds_numbers(rows: Rows, at: int) -> bool:
    cells = list(islice((row[at] for row in rows[:SEARCHED_ROWS] if not is_missing(row[at])), SAMPLE_VALUES))
    numbers = sum(map(looks_numeric, cells))
    return numbers > 0 and (
        2 * numbers >= len(cells)
        or all(looks_numeric(cell) or _direction_in(cell) or _names_a_unit(cell) for cell in cells)
    )


def is_like_legend(row: list[Cell]) -> bool:
    """Judge a row by its own cells alone, which is enough above the header, where no option can be."""
    first, *rest = filled(row) or [""]
    if len(rest) < 2 - (row[:1] == [""]):
        return False
    if LABELS["weights"].fullmatch(fold(first)):
        return all(map(looks_numeric, rest))
    if LABELS["units"].fullmatch(fold(first)):
        return all(_names_a_unit(cell) or is_missing(cell) for cell in rest)
    return all(map(_direction_in, rest))


def is_like_heading(cell: Cell) -> bool:
    """Return whether a cell is text that no legend holds."""
    return not (is_missing(cell) or looks_numeric(cell) or _direction_in(cell) or _names_a_unit(cell))


def _normalised(cell: Cell) -> str:
    return fold(cell).replace("−", "-").replace("–", "-").removeprefix("'")


def _worded_direction(cell: Cell) -> str | None:
    """Return "high" or "low" for a word or arrow such as "max", "↓" or "cost (-)", and otherwise None."""
    text = _normalised(cell)
    bare = re.sub(r"\(.*\)|[↑↓]", "", text).strip() or text.strip("()")
    return next((sense for sense, words in WORDS.items() if words.fullmatch(bare)), None)


def _direction_in(cell: Cell) -> str | None:
    """Like `_worded_direction`, but also accept signs and codes such as "+", "c" and "-1"."""
    text = _normalised(cell).strip("()")
    return (
        _worded_direction(cell)
        or SIGNS.get(text)
        or (SIGNS["-" if "-" in text else "+"] if ONES.fullmatch(text) else None)
    )


def _is_label(cell: Cell) -> bool:
    """Return whether a cell is the label of a legend, such as "Weights"."""
    return len(fold(cell)) > 2 and any(label.fullmatch(fold(cell)) for label in LABELS.values())


def _unit_in(cell: Cell) -> str:
    """Return the unit in a cell such as "(kg)" or "in kg"."""
    return re.sub(r"^[(\[](.*)[)\]]$|^in (.+)", lambda found: found[1] or found[2] or "", cell_text(cell))


def _names_a_unit(cell: Cell) -> bool:
    first = _unit_in(cell).partition("/")[0].strip()
    return bool(currency_of(first) or is_unit(first) or OTHER_UNIT.fullmatch(fold(first)))


class _RowKind(Enum):
    OPTION, UNCLEAR, LEGEND = range(3)


def _number(cell: Cell) -> float:
    readings = (read_quantities([cell], DecimalHints(mark)) for mark in ".,")
    return next((float(each.values[0]) for each in readings if not each.fault), np.nan)


class _Candidate:
    """A row that may be a legend of one kind, split into its text cells and its cells in numeric columns."""

    def __init__(self, rows: Rows, at: int, numeric: set[int], kind: str, has_directions: bool) -> None:
        self.row, self.is_first, self.numeric = rows[at], at < 2, numeric
        self.kind, self.has_directions = kind, has_directions
        self.others = [row for row in rows[:COMPARED_ROWS] if row is not self.row and not any(map(_is_label, row[:2]))]
        self.names = [cell for at, cell in enumerate(self.row) if at not in numeric and not is_missing(cell)]
        self.values = {at: self.row[at] for at in sorted(numeric) if cell_text(self.row[at])}
        # The label may stand in a column of row numbers.
        if 0 in self.values and LABELS[kind].fullmatch(fold(self.row[0])) and not _worded_direction(self.row[0]):
            self.names.insert(0, self.values.pop(0))
        self.is_labelled = bool(self.names and LABELS[kind].fullmatch(fold(self.names[0])))

    def verdict(self) -> _RowKind:
        judge = {"directions": self._directions, "units": self._units, "weights": self._weights}[self.kind]
        return judge() if self.values else _RowKind.OPTION

    @property
    def is_nameless(self) -> bool:
        """Whether the row has no name, although the options have."""
        return not self.names and len(self.numeric) < len(self.row)

    def _outliers(self) -> int:
        """Count the values that lie far below all others of their column."""
        count = 0
        for at, cell in self.values.items():
            own, others = _number(cell), [number for row in self.others if not np.isnan(number := _number(row[at]))]
            count += bool(others and (0 <= 5 * own < min(others) or (own < 0 <= min(others) and max(others) > 1)))
        return count

    def _directions(self) -> _RowKind:
        cells = list(self.values.values())
        is_headed = self.is_labelled or bool(self.names and self.row[0] == self.names[0])
        self.names = self.names[:is_headed] + [name for name in self.names[is_headed:] if not _direction_in(name)]
        words = sum(bool(_worded_direction(cell)) or _normalised(cell) in ("+", "b", "c") for cell in cells)
        if len(self.names) > 1:
            return (
                _RowKind.UNCLEAR if self.is_labelled and all(map(_direction_in, cells)) and words else _RowKind.OPTION
            )
        if not all(_direction_in(cell) or is_missing(cell) for cell in cells):
            are_flags = all(fold(cell) in ("0", "1", "true", "false", "yes", "no") for cell in cells)
            is_mostly_words = words > 1 and 2 * words > len(cells) and not any(map(looks_numeric, cells))
            return (
                _RowKind.UNCLEAR if is_mostly_words or (self.is_labelled and (words or are_flags)) else _RowKind.OPTION
            )
        if words:
            is_plain = (
                self.is_labelled
                or not self.names
                or sum(bool(_worded_direction(cell)) for cell in cells) == len(cells) > 1
            )
            return _RowKind.LEGEND if is_plain else _RowKind.UNCLEAR
        if all(map(is_missing, cells)):
            return _RowKind.UNCLEAR if self.is_labelled else _RowKind.OPTION
        is_odd = self._outliers() > 0
        has_minus = any(_number(cell) < 0 for cell in cells)
        if self.is_labelled:
            return _RowKind.LEGEND if is_odd and (has_minus or self._outliers() > 1) else _RowKind.UNCLEAR
        if self.is_nameless and is_odd:
            return _RowKind.LEGEND if has_minus else _RowKind.UNCLEAR
        return _RowKind.UNCLEAR if is_odd and has_minus and len(cells) > 1 else _RowKind.OPTION

    def _units(self) -> _RowKind:
        cells = [cell for cell in self.values.values() if not is_missing(cell)]
        known, numbers = sum(map(_names_a_unit, cells)), sum(map(looks_numeric, cells))
        if not cells or (numbers and not (self.is_labelled and known)):
            return _RowKind.OPTION
        if self.is_labelled:
            return _RowKind.LEGEND if (known or len(self.names) == 1) and numbers < known + 1 else _RowKind.UNCLEAR
        if known and not self.names:
            return _RowKind.LEGEND
        return _RowKind.UNCLEAR if known > 1 or (self.is_first and self.is_nameless) else _RowKind.OPTION

    def _weights(self) -> _RowKind:
        numbers = np.array([_number(cell) for cell in self.values.values() if not is_missing(cell)])
        if len(numbers) < 2 or not ((numbers >= 0) & (numbers <= 100)).all():
            return _RowKind.OPTION
        if len(self.names) > 1 and not (self.is_labelled and all(map(looks_numeric, self.names[1:]))):
            return _RowKind.OPTION
        are_percent = all(cell_text(cell).endswith("%") for cell in self.values.values())
        are_shares = abs(numbers.sum() / (100 if are_percent else 1) - 1) < 0.025
        if self.is_labelled:
            are_points = (self.has_directions and numbers.max() <= 10) or (numbers.sum() == 100 and self._outliers())
            return _RowKind.LEGEND if are_shares or are_points else _RowKind.UNCLEAR
        outliers = self._outliers() if are_shares else 0
        if are_shares and self.is_nameless:
            return _RowKind.LEGEND if outliers else _RowKind.UNCLEAR
        return _RowKind.UNCLEAR if outliers == len(numbers) else _RowKind.OPTION
