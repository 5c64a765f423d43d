"""UVL text as a syntax tree."""

import re
import threading
from functools import cache
from typing import Any

from lark import Lark, Tree, UnexpectedCharacters, UnexpectedToken
from lark.indenter import DedentError, Indenter

from regretopt.errors import InputError

Node = Any
"""A lark Tree, whose children are trees, tokens or None as the grammar says."""

GRAMMAR = r"""
start: _NL? (namespace | include | imports | features | constraints)*
namespace: "namespace" reference _NL
include: "include" _NL (_INDENT (LEVEL _NL)+ _DEDENT)?
imports: "imports" _NL (_INDENT import_line+ _DEDENT)?
import_line: reference ["as" reference] _NL
features: "features" _NL _INDENT feature _DEDENT
constraints: "constraints" _NL (_INDENT (constraint _NL)+ _DEDENT)?

feature: [TYPE] reference ["cardinality" CARDINALITY] [attributes] _NL (_INDENT group+ _DEDENT)?
group: (GROUP | CARDINALITY) _NL _INDENT feature+ _DEDENT
attributes: "{" (_attribute ("," _attribute)*)? "}"
_attribute: attribute | "constraint" constraint | "constraints" "[" (constraint ("," constraint)*)? "]"
attribute: (NAME | QUOTED) [value]
?value: SIGNED | STRING | QUOTED | "true" -> other | "false" -> other | attributes
    | "[" (value ("," value)*)? "]" -> other

constraint: equivalence
?equivalence: implication ("<=>" implication)*
?implication: disjunction ("=>" disjunction)*
?disjunction: conjunction ("|" conjunction)*
?conjunction: negation ("&" negation)*
?negation: comparison | "!" negation -> negated
?comparison: sum (COMPARATOR sum)?
?sum: product (ADDER product)*
?product: signed (MULTIPLIER signed)*
?signed: atom | ADDER signed -> sign
?atom: NUMBER -> number | STRING -> text | reference | "(" equivalence ")"
    | NAME "(" sum ("," sum)* ")" -> call
reference: (NAME | QUOTED) ("." (NAME | QUOTED))*

TYPE.2: /(Boolean|Integer|Real|String)(?=[ \t]+(?!cardinality\b)[\w"])/
GROUP: "or" | "alternative" | "optional" | "mandatory"
LEVEL: /(Boolean|Arithmetic|Type)(\.(\*|[a-z-]+))?/
CARDINALITY: /\[ *[0-9]{1,9} *(\.\. *([0-9]{1,9}|\*) *)?\]/
COMPARATOR: /==|!=|<=(?!>)|>=|<(?!=)|>/
ADDER: "+" | "-"
MULTIPLIER: "*" | "/"
NUMBER: /[0-9]*\.?[0-9]+/
SIGNED: /-?[0-9]*\.?[0-9]+/
STRING: /'[^'\n]*'/
NAME: /[^\W\d][\w#§%?\\';]*/
QUOTED: /"[^"\n]+"/
_NL: /(\n[\t ]*)+/
%declare _INDENT _DEDENT
%ignore /[\t ]+/
"""

COMMENT = re.compile(r"""("[^"\n]*"|(?<![\w'])'[^'\n]*')|//[^\n]*|/\*.*?(?:\*/|\Z)[ \t]*""", re.DOTALL)
_PARSING = threading.Lock()
"""The indenter has state while it reads a file, so threads take turns."""


class _Indentation(Indenter):
    NL_type = "_NL"
    OPEN_PAREN_types = ("LPAR", "LSQB", "LBRACE")  # type: ignore[assignment]
    CLOSE_PAREN_types = ("RPAR", "RSQB", "RBRACE")  # type: ignore[assignment]
    INDENT_type = "_INDENT"
    DEDENT_type = "_DEDENT"
    tab_len = 8

    def handle_NL(self, token: Any) -> Any:
        try:
            yield from super().handle_NL(token)
        except DedentError:
            raise InputError(f"line {token.end_line}: this indentation matches no line above it") from None


def parse_uvl(text: str) -> Node:
    def blank(found: re.Match[str]) -> str:
        if found[0].startswith("/*") and not found[0][2:].rstrip().endswith("*/"):
            raise InputError(f"line {text.count(chr(10), 0, found.start()) + 1}: this comment is never closed")
        if found[1]:
            return found[1]
        before = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
        # What follows a comment that opens its line keeps that line's indentation.
        return " " + "\n" * found[0].count("\n") if before.strip() else ("\n" + before) * found[0].count("\n")

    try:
        with _PARSING:
            return _parser().parse(COMMENT.sub(blank, text) + "\n")
    except UnexpectedCharacters as error:
        raise InputError(f"line {error.line}: unexpected {error.char!r}") from None
    except UnexpectedToken as error:
        kinds = {"_INDENT": "indentation", "_DEDENT": "end of a block", "_NL": "end of line", "$END": "end of file"}
        line = error.token.end_line if error.token.type in ("_INDENT", "_DEDENT") else error.line
        raise InputError(
            f"line {line or 1}: unexpected {kinds.get(error.token.type, repr(str(error.token)))}"
        ) from None


@cache
def _parser() -> Lark:
    return Lark(GRAMMAR, parser="lalr", postlex=_Indentation(), maybe_placeholders=True)


def first_line(node: Node) -> int:
    while isinstance(child := next(part for part in node.children if part is not None), Tree):
        node = child
    return int(child.line)


def dotted(reference: Node) -> str:
    for part in reference.children:
        if "." in part:
            raise InputError(f"line {first_line(reference)}: a name cannot hold a dot: {part}")
    return ".".join(str(part).strip('"') for part in reference.children)
