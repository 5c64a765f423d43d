"""XCSP 2.1 constraint networks whose constraints are tables."""

import numpy as np

from regretopt import limits
from regretopt.arrays import Ints
from regretopt.formats.xml_tree import Element
from regretopt.problem.model import Model
from regretopt.problem.terms import Constraint, Formula, Not, Table, Variable


def read_xcsp(document: Element, file_name: str) -> Model:
    for element in document.children:
        if element.tag not in ("presentation", "domains", "variables", "relations", "predicates", "constraints"):
            raise element.error(f"<{element.tag}> is not supported")
        if element.tag == "presentation" and element.attributes.get("type", "CSP") != "CSP":
            raise element.error(f"the type {element['type']} is not supported, only CSP")
    domains = {element["name"]: _domain(element) for element in document.within("domains")}
    variables: dict[str, Variable] = {}
    for element in document.within("variables"):
        if element["domain"] not in domains or element["name"] in variables:
            raise element.error(f"variable {element['name']} is repeated, or its domain is unknown")
        variables[element["name"]] = Variable(element["name"], domains[element["domain"]])
    relations = {element["name"]: element for element in document.within("relations")}
    constraints = []
    for element in document.within("constraints"):
        if element["reference"] not in relations:
            raise element.error(
                f"{element['reference']} is a predicate or global constraint; only tables are supported"
            )
        scope = element["scope"].split()
        if not scope or not all(name in variables for name in scope):
            raise element.error(f"the scope of {element['name']} is empty or has an unknown variable")
        formula = _table(relations[element["reference"]], [variables[name] for name in scope])
        constraints.append(
            Constraint(f"{file_name} line {element.line}: {element['name']} on {element['scope']}", formula)
        )
    return Model(tuple(variables.values()), tuple(constraints))


def _domain(element: Element) -> tuple[int, ...]:
    try:
        spans = [range(int(word.split("..")[0]), int(word.split("..")[-1]) + 1) for word in element.text.split()]
        size = sum(map(len, spans))
        np.array([(span.start, span.stop) for span in spans], np.int64)
    except (ValueError, OverflowError):
        raise element.error("a domain is whole numbers and ranges such as 1..5") from None
    if not 0 < size <= limits.DOMAIN:
        raise element.error(f"a domain needs between 1 and {limits.DOMAIN:,} values")
    return tuple(sorted({value for span in spans for value in span}))


def _table(relation: Element, scope: list[Variable]) -> Formula:
    if relation["semantics"] not in ("supports", "conflicts"):
        raise relation.error(f"{relation['semantics']} relations are not supported")
    try:
        listed = [row.split() for row in relation.text.split("|")] if relation.text else []
        values = np.array(listed, np.int64).reshape(len(listed), len(scope))
    except (ValueError, OverflowError):
        raise relation.error(f"each tuple needs {len(scope)} whole numbers") from None
    columns: dict[Variable, Ints] = {}
    possible = np.ones(len(values), bool)
    for variable, column in zip(scope, values.T, strict=True):
        domain = np.array(variable.values)
        indices = np.minimum(np.searchsorted(domain, column), len(domain) - 1)
        possible &= (domain[indices] == column) & (columns.setdefault(variable, indices) == indices)
    table = Table(tuple(columns), np.column_stack(list(columns.values()))[possible])
    return table if relation["semantics"] == "supports" else Not(table)
