"""Parses a UVL file and its imports into one tree of features."""

from __future__ import annotations

import math
import re
import threading
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.indenter import DedentError, Indenter

from regretopt import limits
from regretopt.errors import InputError, located
from regretopt.io.files import read_text
from regretopt.model.rules.syntax import check_nesting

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


def _parse_uvl(text: str) -> Node:
    """Parse one file's text. Comments are blanked out first, keeping line numbers and indentation."""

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


def _first_line(node: Node) -> int:
    while isinstance(child := next(part for part in node.children if part is not None), Tree):
        node = child
    return int(child.line)


def dotted(reference: Node) -> str:
    """Return a reference as a dotted name."""
    for part in reference.children:
        if "." in part:
            raise InputError(f"line {_first_line(reference)}: a name cannot hold a dot: {part}")
    return ".".join(str(part).strip('"') for part in reference.children)


class FeatureGroup(NamedTuple):
    """A group of child features. `kind` is its keyword, or its cardinality as written."""

    kind: str
    members: list[Feature]
    place: str


@dataclass(eq=False)
class Feature:
    """A feature as the file declares it, before a feature cardinality is expanded into copies."""

    name: str
    place: str
    parent: Feature | None
    kind: str = "Boolean"
    copies: tuple[int, int] = (1, 1)
    amounts: dict[str, float] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    keys: set[str] = field(default_factory=set)
    """The names of all its attributes, whatever their values."""
    groups: list[FeatureGroup] = field(default_factory=list)

    def lineage(self) -> list[Feature]:
        """Return the features from the root down to this one."""
        line = [self]
        while line[-1].parent:
            line.append(line[-1].parent)
        return line[::-1]


class ParsedConstraint(NamedTuple):
    """A parsed constraint. Its names are relative to `prefix`, the aliases through which its file was imported."""

    node: Node
    prefix: str
    place: str
    text: str


class Outline:
    """The features and constraints of a file and of all that it imports."""

    def __init__(self, path: Path) -> None:
        self.features: dict[str, Feature] = {}
        self.constraints: list[ParsedConstraint] = []
        self.notes: list[str] = []
        self.files_read = 0
        self.root = _File(self, path, "", ()).root(None, 0)
        numeric = {key for feature in self.features.values() for key in feature.amounts}
        for feature in self.features.values():
            if odd := (feature.keys & numeric) - feature.amounts.keys():
                raise InputError(f"{feature.place}: {min(odd)} is a number for other features, and not for this one")


def cardinality(text: str) -> tuple[int, float]:
    low, _, high = text.strip("[] ").partition("..")
    return int(low), math.inf if "*" in high else int(high or low)


class _File:
    """Adds one file's features and constraints to the outline."""

    def __init__(self, outline: Outline, path: Path, prefix: str, importers: tuple[Path, ...]) -> None:
        outline.files_read += 1
        limits.at_most(outline.files_read - 1, limits.IMPORTS, "imports")
        if path.resolve() in importers:
            raise InputError("this file imports itself")
        self.outline, self.path, self.prefix, self.importers = outline, path, prefix, (*importers, path.resolve())
        text = read_text(path)
        self.lines, self.sections = text.split("\n"), _parse_uvl(text).children
        self.imports: dict[str, tuple[Path, int]] = {}
        self.used: set[str] = set()
        for line in self._within("imports"):
            source, alias = line.children
            target = path.parent.joinpath(*dotted(source).split(".")[:-1], dotted(source).split(".")[-1] + ".uvl")
            if "/" in dotted(source) or "\0" in dotted(source) or not target.is_file():
                raise InputError(f"line {_first_line(line)}: cannot import {dotted(source)}: there is no {target}")
            if dotted(alias or source) in self.imports:
                raise InputError(f"line {_first_line(line)}: two imports are named {dotted(alias or source)!r}")
            self.imports[dotted(alias or source)] = target, _first_line(line)

    def _within(self, section: str) -> list[Node]:
        return [child for found in self.sections if found.data == section for child in found.children]

    def _place(self, line: int) -> str:
        return f"{self.path.name} line {line}"

    def root(self, parent: Feature | None, depth: int) -> Feature:
        roots = self._within("features")
        if len(roots) != 1:
            raise InputError(f"line {_first_line(roots[1]) if roots else 1}: there must be one features section")
        root = self._feature(roots[0], parent, depth)
        for node in self._within("constraints"):
            self._constraint(node)
        for alias in self.imports.keys() - self.used:
            self.outline.notes.append(f"{self._place(self.imports[alias][1])}: {alias} is imported but never used")
        return root

    def _constraint(self, node: Node) -> None:
        line = _first_line(node)
        with located(f"line {line}"):
            check_nesting(node)
        text = "".join(self.lines[line - 1 : line]).strip()[:200]
        self.outline.constraints.append(ParsedConstraint(node.children[0], self.prefix, self._place(line), text))

    def _feature(self, node: Node, parent: Feature | None, depth: int) -> Feature:
        kind, reference, copies, attributes, *groups = node.children
        name, line = dotted(reference), _first_line(reference)
        if depth > limits.TREE_DEPTH // 2:
            raise InputError(f"line {line}: features are nested too deeply: the limit is {limits.TREE_DEPTH // 2}")
        if "." in name:
            feature = self._imported(name, line, parent, depth)
        elif self.prefix + name in self.outline.features:
            raise InputError(f"line {line}: two features are named {name!r}")
        else:
            feature = self.outline.features[self.prefix + name] = Feature(self.prefix + name, self._place(line), parent)
        feature.kind = str(kind or feature.kind)
        if copies:
            least, most = cardinality(copies)
            if math.isinf(most):
                raise InputError(f"line {line}: the unbounded feature cardinality {copies} has no finite linear form")
            if not max(least, 1) <= most <= limits.VARIABLES:
                raise InputError(f"line {line}: the feature cardinality {copies} is empty or too large")
            feature.copies = least, int(most)
        if attributes:
            self._attributes(feature, attributes, "", depth)
        for group in groups:
            keyword, *members = group.children
            if keyword.type == "CARDINALITY" and cardinality(keyword)[0] > cardinality(keyword)[1]:
                raise InputError(f"line {keyword.line}: the group cardinality {keyword} is empty")
            children = [self._feature(member, feature, depth + 1) for member in members]
            feature.groups.append(FeatureGroup(str(keyword), children, self._place(keyword.line)))
        return feature

    def _imported(self, name: str, line: int, parent: Feature | None, depth: int) -> Feature:
        alias = name.rpartition(".")[0]
        if alias not in self.imports or alias in self.used:
            raise InputError(f"line {line}: {alias} is not imported, or is used twice")
        self.used.add(alias)
        with located(f"line {line}: {self.imports[alias][0].name}"):
            imported = _File(self.outline, self.imports[alias][0], f"{self.prefix}{alias}.", self.importers)
            root = imported.root(parent, depth + 2)
        if root.name != self.prefix + name:
            raise InputError(f"line {line}: {name} is not the root of what it imports")
        return root

    def _attributes(self, feature: Feature, attributes: Node, within: str, depth: int) -> None:
        if depth > limits.TREE_DEPTH:
            raise InputError(f"{feature.place}: attributes are nested too deeply")
        for item in attributes.children:
            if item.data == "constraint":
                self._constraint(item)
                continue
            key, value = within + item.children[0].strip('"'), item.children[1]
            if key in feature.keys:
                raise InputError(f"line {item.children[0].line}: {feature.name} has the attribute {key} twice")
            feature.keys.add(key)
            if isinstance(value, Token) and value.type != "SIGNED":
                feature.texts[key] = value[1:-1]
            elif isinstance(value, Token):
                feature.amounts[key] = float(value)
            elif value is not None and value.data == "attributes":
                self._attributes(feature, value, f"{key}.", depth + 1)
