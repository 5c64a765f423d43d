"""Reads LP files as CPLEX, Gurobi, HiGHS, GLPK and Pyomo write them, with any number of objectives."""

import difflib
import math
import re
from itertools import islice
from typing import NamedTuple

from regretopt.errors import InputError
from regretopt.io.models.linear import (
    OBJECTIVE,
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

HEADING = re.compile(
    r"""\s*(?:
    (?P<high>max(?:imi[sz]e|imum)?) | (?P<low>min(?:imi[sz]e|imum)?)
    | (?P<rows>subject\s+to|such\s+that|s\.t\.?|st\.?) | (?P<bounds>bounds?)
    | (?P<unsupported>sos[12]?|gen(?:eral)?\s+cons(?:traints?|trs?)?|gencons|lazy\s+constraints|user\s+cuts|pwl(?:obj)?
        |scenario)
    | (?P<general>gen(?:erals?)?|int(?:egers?)?) | (?P<binary>bin(?:ary|aries)?)
    | (?P<semi>semi-continuous|semi-integers?|semis?) | (?P<end>end)
    )(?:\s+multi-objectives?)?(?=[\s:]|$)(?!\s*[<>=])(?P<colon>\s*:)?""",
    re.IGNORECASE | re.VERBOSE,
)
LP_SOLVE = re.compile(r"^(?:max|min)(?:imi[sz]e)? *:[^\\\n]*;[ \t]*$", re.IGNORECASE | re.MULTILINE)
LEADING_LABEL = re.compile(r"\s*([^\s:<>=]+)\s*:")
TOKEN = re.compile(
    r"""(?P<indicator><?->) | (?P<sign>[-+]) | (?P<operator>=[<>]|[<>=]=?)
    | (?P<number>(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<name>[^-+\s<>=:*^\[\].,;/()] (?:[^-+\s<>=:*^\[\]]|\[[^\s\[\]]*\])*) (?P<label>\s*:)?
    | (?P<other>\S)""",
    re.VERBOSE,
)

INFINITE = ("inf", "infinity")
SETTINGS = ("priority", "weight", "abstol", "reltol")
LONG_HEADINGS = ("bounds", "generals", "integers", "binary", "binaries", "semicontinuous")
REVERSED = {"<": ">", ">": "<", "=": "="}
NO_NAME = re.compile(r"[,;/]$|[\u00b2\u00b3\u00b7\u00d7\u00f7\u2010-\u2015\u2200-\u22ff]")
"""Matches what cannot be a variable's name: punctuation at the end, or typeset mathematics."""
ARITHMETIC = re.compile(r"[/,;]")


def read_lp(text: str, file_name: str) -> Model:
    reader, sections = _Reader(file_name), _sections(text)
    for section in sections:
        reader.read(section)
    for heading, _ in sections:
        if heading.text in reader.program.columns:
            raise heading.error(f"{heading.text} is both a section and a variable; rename the variable")
    return reader.model()


class Token(NamedTuple):
    kind: str
    text: str
    line: int

    def error(self, cause: str) -> InputError:
        return InputError(f"line {self.line}: {cause}")

    def unexpected(self, wanted: str) -> InputError:
        if self.kind == "indicator":
            return self.error("an indicator is not supported")
        if self.text in ("[", "^"):
            return self.error("a quadratic term is not supported")
        if self.text in ("(", ")"):
            return self.error("the LP format has no parentheses; multiply them out")
        return self.error(f"expected {wanted}, not {repr(self.text) if self.text else 'the end of the section'}")


class Section(NamedTuple):
    heading: Token
    tokens: list[Token]


def _sections(text: str) -> list[Section]:
    """Split the text into sections of tokens, without the closing End."""
    if found := LP_SOLVE.search(text):
        line_number = text.count("\n", 0, found.start()) + 1
        raise InputError(f"line {line_number}: this is lp_solve's LP format, which is not supported; save it as MPS")
    sections: list[Section] = []
    for at, whole in enumerate(text.split("\n"), 1):
        line = whole.partition("\\")[0].rstrip()
        if found := HEADING.match(line):
            kind = next(kind for kind, word in found.groupdict().items() if word)
            # With a colon it names a row, unless it opens the file or is the awaited `Subject To:`.
            if not (found["colon"] and sections) or (kind == "rows" and sections[-1].heading.kind in ("high", "low")):
                if kind == "unsupported":
                    raise InputError(f"line {at}: the section {found[kind]} is not supported")
                sections.append(Section(Token(kind, found[kind], at), []))
                line = line[found.end() :]
        if line and not sections:
            raise InputError(f"line {at}: expected Maximize, Minimize or Subject To")
        if line:
            sections[-1].tokens.extend(_tokens(line, at))
    ends = [section for section in sections if section.heading.kind == "end"]
    if not ends:
        last = text.rstrip().count("\n") + 1
        raise InputError(f"line {last}: the file ends without End, so it may be cut short")
    if ends[0].tokens or ends[0] is not sections[-1]:
        raise ends[0].heading.error("there is more text after End")
    return sections[:-1]


def _tokens(line: str, at: int) -> list[Token]:
    label = LEADING_LABEL.match(line) if ":" in line else None
    tokens = [Token("label", label[1], at)] if label else []
    for found in TOKEN.finditer(line, label.end() if label else 0):
        tokens.append(Token(found.lastgroup or "", found["name"] or found[0], at))
    return tokens


def _refuse_misspelt_heading(token: Token) -> None:
    if headings := difflib.get_close_matches(token.text.lower(), LONG_HEADINGS, n=1, cutoff=0.8):
        raise token.error(f"{token.text!r} is in no row; if it means the section {headings[0]}, start a line with that")


class _Reader:
    """Parses the sections of an LP file into a `ParsedProgram`."""

    def __init__(self, file_name: str) -> None:
        self.file_name, self.program = file_name, ParsedProgram()
        self.first_use: dict[str, Token] = {}
        self.binaries: set[str] = set()
        self.only_on_right: dict[str, Token] = {}
        self.pending: list[Token] = []
        """The rest of the section, last token first."""

    def read(self, section: Section) -> None:
        heading, tokens = section
        self.pending = [Token("end", "", (tokens or [heading])[-1].line), *reversed(tokens)]
        if heading.kind in ("high", "low"):
            self._objective("high" if heading.kind == "high" else "low")
        while self.pending[-1].kind != "end":
            match heading.kind:
                case "high" | "low" if self.pending[-1].kind == "label":
                    self._objective("high" if heading.kind == "high" else "low")
                case "rows":
                    self._row()
                case "bounds":
                    self._bound()
                case "general" | "binary":
                    self._integer(heading.kind == "binary")
                case "semi":  # HiGHS writes this heading even when nothing is under it
                    raise heading.error("semi-continuous variables are not supported")
                case _:
                    raise self.pending[-1].unexpected("+, - or Subject To")

    def model(self) -> Model:
        columns = self.program.columns
        for name, token in self.only_on_right.items():  # such as the k of 5k
            raise token.error(f"{name!r} stands where a number belongs, and is no variable elsewhere")
        for name in self.binaries:
            columns[name] = ParsedColumn(max(columns[name].lower, 0.0), min(columns[name].upper, 1.0), True)
        for name, token in self.first_use.items():
            # The format allows these marks in a name, so `x/2` would be a new variable beside x.
            if (mark := ARITHMETIC.search(name)) and name[: mark.start()] in columns:
                raise token.error(f"{name!r} reads as one name; the LP format has no {mark[0]} after a variable")
        if not self.program.objectives:
            self.program.objectives[OBJECTIVE] = Objective(Sum(), "low")
        return self.program.model(next(iter(self.program.objectives)))

    def _take(self, kind: str, wanted: str) -> Token:
        if self.pending[-1].kind != kind:
            raise self.pending[-1].unexpected(wanted)
        return self.pending.pop()

    def _label(self) -> str | None:
        return self.pending.pop().text if self.pending[-1].kind == "label" else None

    def _operator(self) -> str:
        return self._take("operator", "+, -, <=, >= or =").text.strip("=") or "="

    def _sign(self) -> float:
        sign = 1.0
        while self.pending[-1].kind == "sign":
            sign = -sign if self.pending.pop().text == "-" else sign
        return sign

    def _at_number(self) -> bool:
        kind, text, _ = self.pending[-1]
        return kind == "number" or (kind == "name" and text.lower() in INFINITE)

    def _number(self) -> float:
        sign = self._sign()
        if not self._at_number():
            raise self.pending[-1].unexpected("a number")
        return as_limit(sign * float(self.pending.pop().text))

    def _variable(self) -> str:
        token = self._take("name", "a number or a variable")
        if (name := token.text) not in self.first_use:
            if name.count("(") != name.count(")"):
                raise token._replace(text="(").unexpected("a name")
            if NO_NAME.search(name) or name.lower() in (*INFINITE, "nan"):
                raise token.error(f"{name!r} cannot be the name of a variable")
            self.first_use[name], self.program.columns[name] = token, ParsedColumn()
        self.only_on_right.pop(name, None)
        return name

    def _sum(self, within_line: bool = False) -> Sum:
        """Parse a linear expression. A right side ends `within_line`, since a row with no name may follow."""
        body, pending = Sum(), self.pending
        if pending[-1].kind in ("operator", "label", "end") and not within_line:
            return body
        while True:
            amount, line = self._sign(), pending[-1].line
            is_constant = False
            if self._at_number():
                amount *= as_limit(float(pending.pop().text))
                if pending[-1].text == "*":
                    pending.pop()
                else:
                    is_constant = pending[-1].kind != "name" or (within_line and pending[-1].line != line)
            if is_constant:
                body.constant = plus(body.constant, amount)
            else:
                body.add(self._variable(), amount)
            if pending[-1].kind != "sign" or (within_line and pending[-1].line != line):
                return body

    def _objective(self, sense: Sense) -> None:
        start, settings = self.pending[-1], {}
        if (name := self._label() or OBJECTIVE) in self.program.objectives:
            raise start.error(f"two objectives are named {name!r}")
        while self.pending[-1].text.lower() in SETTINGS and self.pending[-2].text == "=":
            setting, _ = self.pending.pop(), self.pending.pop()
            settings[setting.text.lower()] = self._number()
        self.program.objectives[name] = Objective(self._sum(), sense, settings.get("weight", 1.0))

    def _row(self) -> None:
        start, label = self.pending[-1], self._label()
        if start.kind == "name" and start.text not in self.first_use and self.pending[-2].line != start.line:
            _refuse_misspelt_heading(start)
        is_empty = self.pending[-1].kind == "operator"
        left, operator = self._sum(), self._operator()
        number_first = not (left.terms or is_empty)
        if self.pending[-1].kind in ("operator", "label", "end"):
            raise self.pending[-1].unexpected("a number")
        known = len(self.first_use)
        right = self._sum(within_line=not number_first)
        if number_first and self.pending[-1].kind == "operator":
            if label is None and self.pending[-1].line != start.line:
                raise start.error("this may be one ranged row or two rows; give each row a name")
            second, last = self._operator(), self._sum(within_line=True)
            if second != operator or operator == "=" or last.terms:
                raise start.error("a ranged row has the form 1 <= x + y <= 5")
            lower, upper = (left.constant, last.constant)[:: 1 if operator == "<" else -1]
            body = right
        elif number_first:
            body, (lower, upper) = right, sides(REVERSED[operator], left.constant)
        else:
            if right.terms and self.pending[-1].kind in ("sign", "operator"):
                raise start.error("it is unclear where this row ends; move its variables to the left side")
            for name in islice(reversed(self.first_use), len(self.first_use) - known):
                self.only_on_right[name] = self.first_use[name]
            for name, amount in right.terms.items():
                left.add(name, -amount)
            body, (lower, upper) = left, sides(operator, right.constant)
        place = f"row {label}" if label else f"line {start.line}"
        self.program.rows.add(f"{self.file_name} {place}", body, lower, upper)

    def _bound(self) -> None:
        start, stated = self.pending[-1], []
        if start.kind == "sign" or self._at_number():
            value = self._number()
            stated.append((REVERSED[self._operator()], value))
        column = self.program.columns[name := self._variable()]
        if not stated and self.pending[-1].text.lower() == "free":
            if column.upper < math.inf:  # cbc keeps the upper bound, and glpsol drops it
                raise start.error(f"{name} is free but has an upper bound, which tools read differently; keep one")
            self.pending.pop()
            stated = [(">", -math.inf), ("<", math.inf)]
        elif not stated or self.pending[-1].kind == "operator":
            stated.append((self._operator(), self._number()))
        if stated[1:] and {operator for operator, _ in stated} != {"<", ">"}:
            raise start.error("a bound has the form 1 <= x <= 5")
        for operator, value in stated:
            column.lower = column.lower if operator == "<" else value
            column.upper = column.upper if operator == ">" else value

    def _integer(self, is_binary: bool) -> None:
        token = self.pending[-1]
        if token.kind != "name":
            raise token.unexpected("a variable")
        if token.text not in self.first_use:
            self._refuse_misspelt_variable(token)
        self.program.columns[name := self._variable()].integer = True
        if is_binary:
            self.binaries.add(name)

    def _refuse_misspelt_variable(self, token: Token) -> None:
        """Raise an error if a variable that is in no row looks like a misspelt heading or another variable."""
        name = token.text
        _refuse_misspelt_heading(token)
        listed = (later.text for later in self.pending)
        for other in (name.lower(), name.upper(), name.capitalize()):
            if other in self.first_use and not self.program.columns[other].integer and other not in listed:
                raise token.error(f"{name!r} is in no row; did you mean {other!r}?")
