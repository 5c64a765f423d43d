"""XCSP 2.1 constraint networks whose constraints are tables."""

import numpy as np

from regretopt import limits
from regretopt.arrays import Ints
from regretopt.io.models.xml_tree import Element
from regretopt.model.configurations import Model
from regretopt.model.terms import Constraint, Formula, Not, Table, Variable


def read_xcsp(document: Element, file_name: str) -> Model:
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
