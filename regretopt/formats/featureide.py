"""FeatureIDE's XML feature models, with their numeric attributes."""

import math

from regretopt.errors import located, unknown
from regretopt.formats.feature_tree import FeatureTree
from regretopt.formats.xml_tree import Element
from regretopt.problem.model import Model
from regretopt.problem.terms import (
    AllOf,
    AnyOf,
    Formula,
    Not,
    Variable,
    compare,
    equals,
    equivalent,
    implies,
    indicator,
    total,
)

FEATURES = ("and", "or", "alt", "feature")
REMARKS = ("description", "graphics", "property", "tags")
SIGNS = {"conj": " and ", "disj": " or ", "imp": " -> ", "eq": " <-> "}


def read_featureide(document: Element, file_name: str) -> Model:
    reader = _Reader(file_name)
    roots = [element for element in document.within("struct") if element.tag not in REMARKS]
    if len(roots) != 1:
        raise document.error("<struct> needs exactly one root feature")
    reader.tree.root(reader.feature(roots[0]), reader.place(roots[0]))
    for rule in document.within("constraints"):
        for element in _operands(rule) if rule.tag not in REMARKS else ():
            formula, text = reader.formula(element)
            reader.tree.rule(reader.place(rule), text[:200], formula)
    return reader.tree.model()


def _operands(element: Element) -> list[Element]:
    return [child for child in element.children if child.tag not in REMARKS]


class _Reader:
    def __init__(self, file_name: str) -> None:
        self.tree, self._file_name = FeatureTree(), file_name
        self._named: dict[str, Variable] = {}

    def place(self, element: Element) -> str:
        return f"{self._file_name} line {element.line}"

    def feature(self, element: Element) -> Variable:
        if element.tag not in FEATURES:
            raise element.error(f"<{element.tag}> is not supported in a feature tree")
        if element["name"] in self._named:
            raise element.error(f"two features are named {element['name']!r}")
        variable = self._named[element["name"]] = self.tree.feature(element["name"])
        children = {}
        for child in _operands(element):
            if child.tag != "attribute":
                children[child] = self.feature(child)
            elif child.attributes.get("type") in ("double", "long") and child.attributes.get("value"):
                self.tree.attribute(variable, child["name"], _amount(child))
        if children and element.tag in ("or", "alt"):
            most = 1 if element.tag == "alt" else len(children)
            self.tree.group(variable, list(children.values()), 1, most, self.place(element))
        else:
            for child, feature in children.items():
                self.tree.child(variable, feature, child.attributes.get("mandatory") == "true", self.place(child))
        return variable

    def formula(self, element: Element) -> tuple[Formula, str]:
        """With its text, for messages."""
        if element.tag == "var":
            if element.text not in self._named:
                with located(f"line {element.line}"):
                    raise unknown("feature", element.text, self._named)
            return equals(self._named[element.text]), element.text
        # FeatureIDE nests a long disjunction pair by pair.
        pending, operands = _operands(element)[::-1], []
        while pending:
            if (child := pending.pop()).tag == element.tag and child.tag in ("conj", "disj"):
                pending += _operands(child)[::-1]
            else:
                operands.append(self.formula(child))
        parts, texts = tuple(part for part, _ in operands), [text for _, text in operands]
        text = f"({SIGNS[element.tag].join(texts)})" if element.tag in SIGNS else f"{element.tag} {', '.join(texts)}"
        match element.tag, len(parts):
            case "not", 1:
                return Not(parts[0]), text
            case "conj", _:
                return AllOf(parts), text
            case "disj", _:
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
