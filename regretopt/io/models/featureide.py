"""FeatureIDE's XML feature models, with their numeric attributes."""

import math
from collections.abc import Mapping
from dataclasses import replace

from regretopt.errors import located, unknown
from regretopt.io.models.feature_tree import FeatureTree
from regretopt.io.models.xml_tree import Element
from regretopt.model.configurations import Model
from regretopt.model.terms import (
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
SECTIONS = ("struct", "constraints", "properties", "calculations", "comments", "featureOrder")
NUMERIC_TYPES = ("double", "long")
SIGNS = {"conj": " and ", "disj": " or ", "imp": " -> ", "eq": " <-> "}


def read_featureide(document: Element, file_name: str) -> Model:
    reader = _Reader(file_name)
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


class _Reader:
    def __init__(self, file_name: str) -> None:
        self.tree, self._file_name = FeatureTree(), file_name
        self._named: dict[str, Variable] = {}
        self._is_numeric: dict[str, bool] = {}
        self.units: dict[str, str] = {}
        self.notes: list[str] = []

    def place(self, element: Element) -> str:
        return f"{self._file_name} line {element.line}"

    def feature(self, element: Element, inherited: Mapping[str, str]) -> Variable:
        """`inherited` has the types of the recursive attributes above, which FeatureIDE states only once."""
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
        """With its text, for messages."""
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
