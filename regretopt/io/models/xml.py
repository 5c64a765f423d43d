"""Reads the XML formats: FeatureIDE's feature models and XCSP 2.1 constraint networks."""

import io
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from lxml import etree

from regretopt import limits
from regretopt.arrays import Ints
from regretopt.errors import InputError, located, unknown
from regretopt.io.models.feature_tree import FeatureTree
from regretopt.model.configurations import Model
from regretopt.model.terms import (
    AllOf,
    AnyOf,
    Constraint,
    Formula,
    Not,
    Table,
    Variable,
    compare,
    equals,
    equivalent,
    implies,
    indicator,
    total,
)

TOO_DEEP = f"elements are nested too deeply (the limit is {limits.TREE_DEPTH}), or entities expand too far"

FEATURES = ("and", "or", "alt", "feature")
REMARKS = ("description", "graphics", "property", "tags")
SECTIONS = ("struct", "constraints", "properties", "calculations", "comments", "featureOrder")
NUMERIC_TYPES = ("double", "long")
SIGNS = {"conj": " and ", "disj": " or ", "imp": " -> ", "eq": " <-> "}


@dataclass(eq=False)
class Element:
    """An XML element that knows its line, for error messages."""

    tag: str
    attributes: Mapping[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    text: str = ""

    def __getitem__(self, attribute: str) -> str:
        if attribute not in self.attributes:
            raise self.error(f"<{self.tag}> needs {attribute}")
        return self.attributes[attribute]

    def within(self, section: str) -> Iterator["Element"]:
        """Yield the children of each child with the tag `section`."""
        return (element for child in self.children if child.tag == section for element in child.children)

    def allow_children(self, *tags: str) -> None:
        for child in self.children:
            if child.tag not in tags:
                raise child.error(f"<{child.tag}> is not supported in <{self.tag}>")

    def allow_attributes(self, *names: str) -> None:
        for name in self.attributes:
            if name not in names:
                raise self.error(f"{name} is not supported in <{self.tag}>")

    def error(self, cause: str) -> InputError:
        return InputError(f"line {self.line}: {cause}")


def parse_xml(data: bytes) -> Element:
    """Parse a document and return its root. Entities are rejected, and nothing is fetched."""
    # `huge_tree` lifts libxml2's own limit of 256 levels, which is below ours.
    events = etree.iterparse(
        io.BytesIO(data), ("start", "end"), resolve_entities="internal", load_dtd=False, no_network=True, huge_tree=True
    )
    ancestors = [Element("", {}, 0)]
    try:
        for event, node in events:
            if event == "end":
                ancestors.pop().text = "".join(filter(None, [node.text, *(child.tail for child in node)])).strip()
                continue
            if len(ancestors) == 1:
                _refuse_entities(node.getroottree().docinfo)
            element = Element(node.tag.rpartition("}")[2], node.attrib, node.sourceline)
            if len(ancestors) > limits.TREE_DEPTH:
                raise element.error(f"elements are nested too deeply: the limit is {limits.TREE_DEPTH}")
            ancestors[-1].children.append(element)
            ancestors.append(element)
    except etree.XMLSyntaxError as error:
        cause = TOO_DEEP if error.code == etree.ErrorTypes.ERR_RESOURCE_LIMIT else f"not valid XML: {error.msg}"
        raise InputError(f"line {error.lineno or 1}: {cause}") from None
    return ancestors[0].children[0]


def _refuse_entities(document: Any) -> None:
    if document.system_url is not None or (document.internalDTD is not None and document.internalDTD.entities()):
        raise InputError("XML entities and external references are not allowed")


def read_featureide(document: Element, file_name: str) -> Model:
    reader = _FeatureIdeReader(file_name)
    document.allow_children(*SECTIONS, *REMARKS)
    roots = [element for element in document.within("struct") if element.tag not in REMARKS]
    if len(roots) != 1:
        raise document.error("<struct> needs exactly one root feature")
    reader.tree.root(reader.feature(roots[0], {}), reader.place(roots[0]))
    for rule in document.within("constraints"):
        if rule.tag in REMARKS:
            continue
        if rule.tag != "rule" or len(_operands(rule)) != 1:
            raise rule.error("<constraints> holds <rule> elements, each with exactly one formula")
        formula, text = reader.formula(_operands(rule)[0])
        reader.tree.rule(reader.place(rule), text[:200], formula)
    return replace(reader.tree.model(reader.notes), shown_units=reader.units)


def _flag(element: Element, name: str) -> bool:
    if (value := element.attributes.get(name, "false")) not in ("true", "false"):
        raise element.error(f"{name} is true or false, not {value!r}")
    return value == "true"


def _operands(element: Element) -> list[Element]:
    return [child for child in element.children if child.tag not in REMARKS]


class _FeatureIdeReader:
    """Reads the features and constraints of a FeatureIDE model into a `FeatureTree`."""

    def __init__(self, file_name: str) -> None:
        self.tree, self._file_name = FeatureTree(), file_name
        self._named: dict[str, Variable] = {}
        self._is_numeric: dict[str, bool] = {}
        self.units: dict[str, str] = {}
        self.notes: list[str] = []

    def place(self, element: Element) -> str:
        return f"{self._file_name} line {element.line}"

    def feature(self, element: Element, inherited: Mapping[str, str]) -> Variable:
        """Add a feature and its subtree, and return its variable.

        `inherited` has the types of the ancestors' recursive attributes, which FeatureIDE states only once.
        """
        if element.tag not in FEATURES:
            raise element.error(f"<{element.tag}> is not supported in a feature tree")
        element.allow_attributes("name", "mandatory", "abstract", "hidden", "coordinates")
        if element["name"] in self._named:
            raise element.error(f"two features are named {element['name']!r}")
        variable = self._named[element["name"]] = self.tree.feature(element["name"])
        types, seen = dict(inherited), set()
        for attribute in (child for child in element.children if child.tag == "attribute"):
            if (name := attribute["name"]) in seen:
                raise attribute.error(f"{variable.name} has the attribute {name} twice")
            seen.add(name)
            kind = attribute.attributes.get("type") or inherited.get(name) or attribute["type"]
            self._attribute(variable, attribute, kind.lower())
            if _flag(attribute, "recursive"):
                types[name] = kind
        children = {child: self.feature(child, types) for child in _operands(element) if child.tag != "attribute"}
        if children and element.tag in ("or", "alt"):
            most = 1 if element.tag == "alt" else len(children)
            self.tree.group(variable, list(children.values()), 1, most, self.place(element))
        else:
            for child, feature in children.items():
                self.tree.child(variable, feature, _flag(child, "mandatory"), self.place(child))
        return variable

    def _attribute(self, feature: Variable, attribute: Element, kind: str) -> None:
        attribute.allow_attributes("name", "type", "value", "unit", "recursive", "configurable")
        attribute.allow_children(*REMARKS)
        name, is_numeric = attribute["name"], kind in NUMERIC_TYPES
        if not is_numeric and kind not in ("string", "boolean"):
            raise attribute.error(f"the type of {name} is double, long, string or boolean, not {kind!r}")
        if attribute.text:
            raise attribute.error(f'write the value of {name} as value="..."')
        if self._is_numeric.setdefault(name, is_numeric) != is_numeric:
            raise attribute.error(f"{name} is a number for some features and not for others")
        unit = attribute.attributes.get("unit", "").strip()
        if is_numeric and unit and self.units.setdefault(name, unit) != unit:
            raise attribute.error(f"{name} is in {unit} here and in {self.units[name]} above; use one unit")
        if is_numeric and attribute.attributes.get("value"):
            self.tree.attribute(feature, name, _amount(attribute))
        elif is_numeric and _flag(attribute, "configurable"):
            self.notes.append(f"{self.place(attribute)}: the configurable {name} has no value, and counts as 0")

    def formula(self, element: Element) -> tuple[Formula, str]:
        """Return a constraint's formula, and its text for messages."""
        if element.tag == "var":
            element.allow_children()
            if element.text not in self._named:
                with located(f"line {element.line}"):
                    raise unknown("feature", element.text, self._named)
            return equals(self._named[element.text]), element.text
        # FeatureIDE nests a long disjunction pair by pair.
        pending, operands = _operands(element)[::-1], []
        while pending:
            if (child := pending.pop()).tag == element.tag and child.tag in ("conj", "disj") and _operands(child):
                pending += _operands(child)[::-1]
            else:
                operands.append(self.formula(child))
        parts, texts = tuple(part for part, _ in operands), [text for _, text in operands]
        text = f"({SIGNS[element.tag].join(texts)})" if element.tag in SIGNS else f"{element.tag} {', '.join(texts)}"
        match element.tag, len(parts):
            case "not", 1:
                return Not(parts[0]), text
            case "conj", _ if parts:
                return AllOf(parts), text
            case "disj", _ if parts:
                return AnyOf(parts), text
            case "imp", 2:
                return implies(*parts), text
            case "eq", 2:
                return equivalent(*parts), text
            case "atmost1", _:
                return compare(total(map(indicator, parts)), "<=", 1), text
        raise element.error(f"<{element.tag}> with {len(parts)} operands is not supported in a rule")


def _amount(attribute: Element) -> float:
    try:
        if math.isfinite(amount := float(attribute["value"])):
            return amount
    except ValueError:
        pass
    raise attribute.error(f"{attribute['value']!r} is not a number")


def read_xcsp(document: Element, file_name: str) -> Model:
    """Read an XCSP 2.1 network, whose constraints must all be tables."""
    for element in document.children:
        if element.tag not in ("presentation", "domains", "variables", "relations", "predicates", "constraints"):
            raise element.error(f"<{element.tag}> is not supported")
        if element.tag == "presentation" and element.attributes.get("type", "CSP") != "CSP":
            raise element.error(f"the type {element['type']} is not supported, only CSP")
        if element.tag == "constraints":
            element.allow_attributes("nbConstraints")
    domains = {name: _domain(element) for name, element in _members(document, "domain").items()}
    variables: dict[str, Variable] = {}
    for element in _members(document, "variable").values():
        if element["domain"] not in domains:
            raise element.error(f"the domain of the variable {element['name']} is unknown")
        variables[element["name"]] = Variable(element["name"], domains[element["domain"]])
    relations = _members(document, "relation")
    for element in document.within("predicates"):
        if element["name"] in relations:
            raise element.error(f"{element['name']} names both a predicate and a relation")
    constraints = []
    for element in _listed(document, "constraint"):
        if element["reference"] not in relations:
            raise element.error(
                f"{element['reference']} is a predicate or global constraint; only tables are supported"
            )
        scope = element["scope"].split()
        if not scope or not all(name in variables for name in scope):
            raise element.error(f"the scope of {element['name']} is empty or has an unknown variable")
        element.allow_children()
        _check_count(element, "arity", len(scope))
        formula = _table(relations[element["reference"]], [variables[name] for name in scope])
        constraints.append(
            Constraint(f"{file_name} line {element.line}: {element['name']} on {element['scope']}", formula)
        )
    return Model(tuple(variables.values()), tuple(constraints))


def _check_count(element: Element, attribute: str, count: int) -> None:
    if (stated := element.attributes.get(attribute, str(count)).strip()) != str(count):
        raise element.error(f"{attribute} promises {stated}, and there are {count}")


def _listed(document: Element, tag: str) -> list[Element]:
    for section in document.children:
        if section.tag == f"{tag}s":
            section.allow_children(tag)
            _check_count(section, f"nb{tag.title()}s", len(section.children))
    return list(document.within(f"{tag}s"))


def _members(document: Element, tag: str) -> dict[str, Element]:
    members: dict[str, Element] = {}
    for element in _listed(document, tag):
        element.allow_children()
        if members.setdefault(element["name"], element) is not element:
            raise element.error(f"two {tag}s are named {element['name']!r}")
    return members


def _domain(element: Element) -> tuple[int, ...]:
    try:
        ends = [word.split("..", 1) for word in element.text.split()]
        spans = [range(int(end[0]), int(end[-1]) + 1) for end in ends]
        size = sum(map(len, spans))
        np.array([(span.start, span.stop) for span in spans], np.int64)
    except (ValueError, OverflowError):
        raise element.error("a domain is whole numbers and ranges such as 1..5") from None
    if not all(spans):
        raise element.error("a range in this domain runs backwards")
    if not 0 < size <= limits.DOMAIN:
        raise element.error(f"a domain needs between 1 and {limits.DOMAIN:,} values")
    values = tuple(sorted({value for span in spans for value in span}))
    _check_count(element, "nbValues", len(values))
    return values


def _table(relation: Element, scope: list[Variable]) -> Formula:
    """Return a relation as a table constraint on the scope, without the tuples that lie outside the domains."""
    if relation["semantics"] not in ("supports", "conflicts"):
        raise relation.error(f"{relation['semantics']} relations are not supported")
    try:
        listed = [row.split() for row in relation.text.split("|")] if relation.text else []
        values = np.array(listed, np.int64).reshape(len(listed), len(scope))
    except (ValueError, OverflowError):
        raise relation.error(f"each tuple needs {len(scope)} whole numbers") from None
    _check_count(relation, "arity", len(scope))
    _check_count(relation, "nbTuples", len(listed))
    columns: dict[Variable, Ints] = {}
    possible = np.ones(len(values), bool)
    for variable, column in zip(scope, values.T, strict=True):
        domain = np.array(variable.values)
        indices = np.minimum(np.searchsorted(domain, column), len(domain) - 1)
        possible &= (domain[indices] == column) & (columns.setdefault(variable, indices) == indices)
    table = Table(tuple(columns), np.column_stack(list(columns.values()))[possible])
    return table if relation["semantics"] == "supports" else Not(table)
