"""DIMACS CNF, with variables named by comments such as `c 12 Wheels`."""

import re
from collections import Counter

from regretopt import limits
from regretopt.errors import InputError
from regretopt.problem.model import Model
from regretopt.problem.terms import AnyOf, Constraint, Variable, boolean, equals

NAME = re.compile(r"c\s+([0-9]{1,9})\$?\s+(\S.*)")
HEADER = re.compile(r"p\s+cnf\s+([0-9]{1,12})\s+([0-9]{1,12})")
LITERAL = re.compile(r"-?[0-9]{1,12}")


def read_dimacs(text: str, file_name: str) -> Model:
    lines = [line.strip() for line in text.splitlines()]
    names = {int(found[1]): found[2] for line in lines if (found := NAME.fullmatch(line))}
    body = [(at, line) for at, line in enumerate(lines, 1) if line and not line.startswith("c")]
    if not body or not (header := HEADER.fullmatch(body[0][1])):
        raise InputError(f"line {body[0][0] if body else 1}: expected a header such as p cnf 3 2")
    limits.at_most(int(header[1]), limits.VARIABLES, "variables")
    variables = tuple(boolean(names.get(at, f"x{at}")) for at in range(1, int(header[1]) + 1))
    for name, count in Counter(variable.name for variable in variables).most_common(1):
        if count > 1:
            raise InputError(f"two variables are named {name!r}")
    clauses: list[Constraint] = []
    literals: list[int] = []
    for at, line in body[1:]:
        if line == "%":  # SATLIB's end mark
            break
        for word in line.split():
            if not LITERAL.fullmatch(word) or abs(int(word)) > len(variables):
                raise InputError(f"line {at}: {word!r} is not one of the {len(variables)} variables")
            if int(word):
                literals.append(int(word))
            else:
                clauses.append(_clause(literals, variables, f"{file_name} line {at}"))
                literals = []
    if literals or len(clauses) != int(header[2]):
        seen = f"{len(clauses)}{' and one with no closing 0' if literals else ''}"
        raise InputError(f"line {body[0][0]}: the header promises {header[2]} clauses, and there are {seen}")
    return Model(variables, tuple(clauses))


def _clause(literals: list[int], variables: tuple[Variable, ...], place: str) -> Constraint:
    text = " or ".join(("not " if literal < 0 else "") + variables[abs(literal) - 1].name for literal in literals)
    formula = AnyOf(tuple(equals(variables[abs(literal) - 1], int(literal > 0)) for literal in literals))
    return Constraint(f"{place}: {text[:200]}", formula)
