"""The text of an LP file as sections of tokens."""

import re
from typing import NamedTuple

from regretopt.errors import InputError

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


def lp_sections(text: str) -> list[Section]:
    """Without the closing End."""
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
