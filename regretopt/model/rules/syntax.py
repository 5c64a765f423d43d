"""The grammar of rules. Text is parsed into a tree here, and is never evaluated as Python."""

import re
from functools import cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from regretopt import limits
from regretopt.errors import InputError

Node = Tree[Token]

KEYWORDS = ("and", "or", "not", "in", "contains", "true", "false")
ARITHMETIC = ("number", "measure", "name", "negative", "sum", "product", "call")

NUMBER = r"(?>([0-9]+(_[0-9]+)*(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?)"
_SIGN = r"[A-Z]{0,2}[$£¥\u20a0-\u20bf]"
_WORD = r"(?!(and|or|not|contains|true|false)\b|in\s*\[)[^\W\d_]\w*"
UNIT = rf"({_SIGN}|%|°\w*|{_WORD})((\.? +| *\/ *|(?<=lb)-|(?<=ft)-|·){_WORD}){{0,3}}"
MEASURE = rf"{NUMBER}(\x22| *({UNIT}|`([^`]|``)+`))|{_SIGN} *{NUMBER}([kKM]\b)?"

GRAMMAR = r"""
?start: implication
?implication: disjunction ("->" implication)?
?disjunction: conjunction ("or" conjunction)*
?conjunction: negation ("and" negation)*
?negation: comparison | "not" negation -> negated
?comparison: sum (COMPARATOR sum)*
    | sum "in" values -> among
    | sum "not" "in" values -> not_among
    | sum "contains" STRING -> contains
values: "[" (sum ("," sum)* ","?)? "]"
?sum: product ((PLUS | MINUS) product)*
?product: signed (MULTIPLIER signed)*
?signed: atom | MINUS signed -> negative
?atom: NUMBER -> number
    | MEASURE -> measure
    | NAME "(" implication ("," implication)* ")" -> call
    | STRING -> text
    | (NAME | QUOTED_NAME) -> name
    | "true" -> true
    | "false" -> false
    | "(" implication ")"

COMPARATOR: "==" | "!=" | "<=" | ">=" | "<" | ">"
PLUS: "+"
MINUS: "-"
MULTIPLIER: "*" | "/"
STRING: /'([^']|'')*'/ | /"([^"]|"")*"/
NAME: /[^\W\d][\w.]*((?<!\bin)\[[^\]]+\])?/
QUOTED_NAME: /`([^`]|``)+`/
%ignore /\s+/
"""


@cache
def _parser() -> Lark:
    return Lark(f"{GRAMMAR}NUMBER: /{NUMBER}/\nMEASURE.2: /{MEASURE}/", parser="lalr", lexer="basic")


def parse(text: str) -> Node:
    """Parse a rule or expression, or raise an error that names the character at fault."""
    limits.at_most(len(text), limits.RULE_CHARACTERS, "characters in a rule")
    try:
        tree = _parser().parse(text)
    except UnexpectedCharacters as error:
        hints = {"=": "; write == to compare", "&": "; write and", "|": "; write or", "!": "; write not"}
        hint = "; the quote is not closed" if error.char in "'\"`" else hints.get(error.char, "")
        raise InputError(f"unexpected {error.char!r} at character {error.column}{hint}") from None
    except UnexpectedToken as error:
        if error.token.type == "$END":
            raise InputError("the expression ends too early") from None
        hint = "; a name with spaces goes in backticks" if error.token.type == "NAME" else ""
        raise InputError(f"unexpected {str(error.token)!r} at character {error.column}{hint}") from None
    check_nesting(tree)
    return tree


def check_nesting(tree: Node) -> None:
    """Raise an error if the tree is too deep to process recursively."""
    level = [tree]
    for _ in range(limits.NESTING):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
        if not level:
            return
    raise InputError(f"the expression is nested too deeply: the limit is {limits.NESTING} levels")


def unquote(token: object) -> str:
    """Return a string or name without its quotes or backticks."""
    text = str(token)
    return text[1:-1].replace(text[0] * 2, text[0]) if text[0] in "'\"`" else text


def measure(node: Node) -> tuple[float, str]:
    """Return the number and the unit of a leaf such as 16GB or $500."""
    text = str(node.children[0])
    found = re.search(NUMBER, text)
    assert found is not None
    sign, unit = text[: found.start()].strip(), text[found.end() :].strip()
    return float(found[0]), unquote(unit) if unit.startswith("`") else f"{sign} {unit}".strip()


def written_measure(amount: float, unit: str) -> str:
    """Write a number and its unit, if it has one, as a rule spells them."""
    return f"{amount} {unit if not unit or re.fullmatch(UNIT, unit) else quote(unit, '`')}".strip()


def quote(text: str, mark: str = "'") -> str:
    """Write text as a rule's string or, with a backtick as `mark`, as a name."""
    return mark + text.replace(mark, mark * 2) + mark


def written_name(name: str) -> str:
    """Write a name as a rule spells it, in backticks where needed."""
    return name if name.isidentifier() and name not in KEYWORDS else quote(name, "`")


def names_in(text: str) -> list[str]:
    """Return the distinct names that a rule uses."""
    return list(dict.fromkeys(unquote(node.children[0]) for node in parse(text).find_data("name")))
