"""Reads MPS files, in free or fixed form, with any number of objectives."""

import math
import re
from collections.abc import Callable

from regretopt.errors import InputError, unknown
from regretopt.io.models.linear import (
    Objective,
    ParsedColumn,
    ParsedProgram,
    Sense,
    Sum,
    as_limit,
    plus,
    sides,
)
from regretopt.model.configurations import Model

PREAMBLE = ("NAME", "OBJSENSE", "OBJSENS", "OBJNAME")
SECTIONS = (*PREAMBLE, "ROWS", "COLUMNS", "RHS", "RANGES", "BOUNDS", "ENDATA")
SECTIONS_WITH_A_ROW = ("QCMATRIX", "QSECTION", "CSECTION")
SENSES: dict[str, Sense] = {
    **dict.fromkeys(("MAX", "MAXIMIZE", "MAXIMISE"), "high"),
    **dict.fromkeys(("MIN", "MINIMIZE", "MINIMISE"), "low"),
}
OPERATORS = {"L": "<", "G": ">", "E": "="}
BARE_BOUNDS = {"FR": (-math.inf, math.inf), "MI": (-math.inf, None), "PL": (None, math.inf), "BV": (0.0, 1.0)}
NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[ed][-+]?[0-9]+)?|inf|infinity)", re.IGNORECASE)
FIXED_FIELDS = re.compile(r" (..) (.{8})  (.{8})  (.{12})   (.{8})  (.{12})")
FIXED_WIDTH = 61


def read_mps(text: str, file_name: str) -> Model:
    """Read the text in free form, or else in fixed form, which allows spaces in names.

    If both fail, the error comes from the form that got further.
    """
    lines, failures = text.split("\n"), []
    for split in (str.split, _fixed_fields):
        reader = _Reader(split)
        try:
            reader.read(lines)
        except InputError as error:
            failures.append((reader.line, error))
        else:
            return reader.model(file_name)
    line, cause = max(failures, key=lambda failure: failure[0])
    raise InputError(f"line {line}: {cause}")


def _fixed_fields(line: str) -> list[str]:
    if not (found := FIXED_FIELDS.fullmatch(line.rstrip().ljust(FIXED_WIDTH))):
        raise InputError("the fields are not in the columns of the fixed form")
    return [field.strip() for field in found.groups() if field.strip()]


def _number(word: str) -> float:
    if not NUMBER.fullmatch(word):
        raise InputError(f"{word!r} is not a number")
    return float(word.lower().replace("d", "e"))


class _Reader:
    """Parses an MPS file line by line. `split` divides a line into its fields."""

    def __init__(self, split: Callable[[str], list[str]]) -> None:
        self.split, self.line, self.section = split, 1, ""
        self.seen: set[str] = set()
        self.sense: Sense | None = None
        self.commented_sense: Sense = "low"
        self.main: str | None = None
        self.kinds: dict[str, str] = {}
        self.bodies: dict[str, Sum] = {}
        self.weights: dict[str, float] = {}
        self.columns: dict[str, ParsedColumn] = {}
        self.in_marker = False
        self.set_names: dict[str, str] = {}
        self.vectors: dict[str, dict[str, float]] = {"RHS": {}, "RANGES": {}}
        self.lowers: dict[str, float] = {}
        self.uppers: dict[str, float] = {}

    def read(self, lines: list[str]) -> None:
        for at, line in enumerate(lines, 1):
            if not (words := line.split()):
                continue
            self.line = at
            if line.startswith("*SENSE:"):  # PuLP states the sense nowhere else
                self.commented_sense = SENSES.get(line[7:].strip().upper(), "low")
            elif line[0] == "*":
                continue
            elif self.section == "ENDATA":
                raise InputError(f"{words[0]!r} comes after ENDATA")
            elif self._is_heading(line, words):
                self._open(words[0].upper())
                if words[1:]:
                    self._preamble(line.split(None, 1)[1].strip())
            elif self.section in PREAMBLE:
                self._preamble(line.strip(), is_own_line=True)
            else:
                self._data(self.split(line))
        if self.section != "ENDATA":
            raise InputError("the file ends without ENDATA, so it may be cut short")

    def _is_heading(self, line: str, words: list[str]) -> bool:
        word = words[0].upper()
        if len(words) == 1:
            awaits_value = self.section in PREAMBLE[1:] and not (self.main if self.section == "OBJNAME" else self.sense)
            return word in SECTIONS or not (line[0].isspace() or awaits_value)
        if word in PREAMBLE:
            return "ROWS" not in self.seen or (len(words) == 2 and not line[0].isspace())
        return word in SECTIONS_WITH_A_ROW and not line[0].isspace()

    def _open(self, section: str) -> None:
        if section not in SECTIONS:
            raise InputError(f"the section {section} is not supported")
        if section in self.seen:
            raise InputError(f"the section {section} comes twice")
        if self.in_marker:
            raise InputError("an INTORG marker has no INTEND")
        if section == "ENDATA" and self.main is not None and self.kinds.get(self.main) != "N":
            raise InputError(f"OBJNAME names {self.main}, which is no N row")
        self.seen.add(section)
        self.section = section

    def _preamble(self, value: str, is_own_line: bool = False) -> None:
        if self.section == "OBJNAME" and self.main is None:
            self.main = value
        elif self.section.startswith("OBJSENS") and self.sense is None and value.upper() in SENSES:
            self.sense = SENSES[value.upper()]
        elif self.section != "NAME" or is_own_line:
            raise InputError(f"unexpected {value[:40]!r} in {self.section}")

    def _data(self, fields: list[str]) -> None:
        match self.section:
            case "COLUMNS":
                self._column(fields)
            case "ROWS":
                self._row(fields)
            case "RHS" | "RANGES":
                self._vector(fields)
            case "BOUNDS":
                self._bound(fields[0].upper(), fields[1:])
            case _:
                raise InputError("expected a section such as NAME or ROWS")

    def _row(self, fields: list[str]) -> None:
        kind = fields[0].upper()
        if kind not in ("N", *OPERATORS) or len(fields) not in ((2, 6) if kind == "N" else (2,)):
            raise InputError("a row is N, L, G or E, and a name")
        if (name := fields[1]) in self.kinds:
            raise InputError(f"two rows are named {name!r}")
        self.kinds[name], self.bodies[name] = kind, Sum()
        if fields[2:]:
            _priority, self.weights[name], *_tolerances = map(_number, fields[2:])

    def _entries(self, fields: list[str]) -> list[tuple[str, float]]:
        if len(fields) not in (2, 4):
            raise InputError("expected one or two pairs of a row and a number")
        for row in fields[::2]:
            if row not in self.kinds:
                raise unknown("row", row, self.kinds)
        return list(zip(fields[::2], map(_number, fields[1::2]), strict=True))

    def _column(self, fields: list[str]) -> None:
        if len(fields) == 3 and fields[1].strip("'").upper() == "MARKER" and fields[1] not in self.kinds:
            if fields[2].strip("'").upper() != ("INTEND" if self.in_marker else "INTORG"):
                raise InputError(f"the marker {fields[2]} is not supported here")
            self.in_marker = not self.in_marker
            return
        if len(fields) > 3 and fields[3][0] == "$" and fields[3] not in self.kinds:
            fields = fields[:3]  # the rest is a comment
        if (name := fields[0]) not in self.columns:
            self.columns[name] = ParsedColumn(integer=self.in_marker)
        elif self.columns[name].integer != self.in_marker:
            raise InputError(f"{name} is both inside and outside the integer markers")
        for row, amount in self._entries(fields[1:]):
            if name in (terms := self.bodies[row].terms):
                raise InputError(f"{name} has two coefficients in the row {row}")
            terms[name] = as_limit(amount)

    def _in_set(self, name: str) -> None:
        """Raise an error if the section has more than one named set."""
        if (first := self.set_names.setdefault(self.section, name)) != name:
            raise InputError(f"{self.section} has the sets {first} and {name}, which tools read differently; keep one")

    def _vector(self, fields: list[str]) -> None:
        """Read a line of RHS or RANGES."""
        if len(fields) % 2:
            self._in_set(fields[0])
        for row, amount in self._entries(fields[len(fields) % 2 :]):
            if row in self.vectors[self.section]:
                raise InputError(f"the row {row} comes twice in {self.section}")
            if self.section == "RANGES" and self.kinds[row] == "N":
                raise InputError(f"the objective {row} cannot have a range")
            self.vectors[self.section][row] = as_limit(amount)

    def _bound(self, kind: str, fields: list[str]) -> None:
        if kind in ("SC", "SI"):
            raise InputError("semi-continuous variables are not supported")
        if kind not in (*BARE_BOUNDS, "LO", "LI", "UP", "UI", "FX"):
            raise InputError(f"the bound type {kind} is not supported")
        # The set's name may be left out, and so may a number that the type does not need.
        has_number = kind not in BARE_BOUNDS or len(fields) == 3
        has_number |= len(fields) == 2 and fields[1] not in self.columns and fields[0] in self.columns
        if len(fields) - has_number not in (1, 2):
            raise InputError("a bound is a type, a set, a column and a number")
        value = as_limit(_number(fields.pop())) if has_number else 0.0
        if fields[1:]:
            self._in_set(fields[0])
        if (name := fields[-1]) not in self.columns:
            raise unknown("column", name, self.columns)
        lower, upper = BARE_BOUNDS.get(kind) or (None if kind[0] == "U" else value, None if kind[0] == "L" else value)
        for stated, end, inward in ((self.lowers, lower, 1), (self.uppers, upper, -1)):
            if end is not None:
                if inward * end < inward * stated.get(name, end):
                    raise InputError(f"{kind} undoes an earlier bound of {name}, which tools read differently")
                stated[name] = end
        self.columns[name].integer |= kind in ("BV", "LI", "UI")

    def model(self, file_name: str) -> Model:
        for name, column in self.columns.items():
            is_binary = column.integer and name not in self.lowers
            column.upper = self.uppers.get(name, 1.0 if is_binary else math.inf)
            column.lower = self.lowers.get(name, -math.inf if column.upper < 0 else 0.0)
        program = ParsedProgram(self.columns)
        for name, kind in self.kinds.items():
            body, side = self.bodies[name], self.vectors["RHS"].get(name, 0.0)
            if kind == "N":
                sense = self.sense or self.commented_sense
                program.objectives[name] = Objective(Sum(body.terms, 0.0 - side), sense, self.weights.get(name, 1.0))
                continue
            lower, upper = sides(OPERATORS[kind], side)
            if (width := self.vectors["RANGES"].get(name)) is not None:
                is_below = kind == "L" or (kind == "E" and width < 0)
                lower, upper = (plus(side, -abs(width)), side) if is_below else (side, plus(side, abs(width)))
            program.rows.add(f"{file_name} row {name}", body, lower, upper)
        return program.model(self.main or next(iter(program.objectives), None))
