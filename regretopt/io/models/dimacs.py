"""Reads DIMACS CNF files, whose variables may be named by comments such as `c 12 Wheels`."""

import re
from collections import Counter

from regretopt import limits
from regretopt.errors import InputError
from regretopt.model.configurations import Model
from regretopt.model.terms import AnyOf, Constraint, Variable, boolean, equals

NAME = re.compile(r"c\s+([0-9]{1,9})(\$?)\s+(\S.*)")
COUNT_COMMENT = re.compile(r"(variables|vars|clauses)\b")
HEADER = re.compile(r"p\s+cnf\s+([0-9]{1,12})\s+([0-9]{1,12})")
LITERAL = re.compile(r"-?[0-9]{1,12}")
PROJECTION = re.compile(r"c\s+(?:p\s+show|ind)((?:\s+[0-9]{1,12})+)")
WEIGHT = re.compile(r"(c\s+p\s+weight|c\s+w|w)\s+-?[0-9]+\s+[-0-9.]|p\s+wcnf|c\s+weights\s+[0-9.]")
PROOF_EFFORT = 5.0
"""The limit on proving that auxiliary variables follow from the others, in CP-SAT's deterministic seconds."""

Lines = list[tuple[int, str]]


def read_dimacs(text: str, file_name: str) -> Model:
    lines = [(at, line.strip()) for at, line in enumerate(text.split("\n"), 1) if line.strip()]
    for at, line in lines:
        if WEIGHT.match(line):
            raise InputError(f"line {at}: weights are not supported; give them in a table of properties")
    comments = [(at, line) for at, line in lines if line.startswith("c")]
    body = [(at, line) for at, line in lines if not line.startswith("c")]
    if not body or not (header := HEADER.fullmatch(body[0][1])):
        raise InputError(f"line {body[0][0] if body else 1}: expected a header such as p cnf 3 2")
    limits.at_most(count := int(header[1]), limits.VARIABLES, "variables")
    names = _names(comments, body[0][0], count)
    variables = tuple(boolean(names.get(at, f"x{at}")) for at in range(1, count + 1))
    for name, uses in Counter(variable.name for variable in variables).most_common(1):
        if uses > 1:
            raise InputError(f"two variables are named {name!r}")
    clauses = _clauses(body[1:], count)
    if len(clauses) != int(header[2]):
        raise InputError(f"line {body[0][0]}: the header promises {header[2]} clauses, and there are {len(clauses)}")
    if (hidden := _auxiliary(comments, count)) and not _determined(set(hidden), [c for _, c in clauses], count):
        raise InputError(
            f"line {min(hidden.values())}: projection is not supported, and the auxiliary variables are not known to"
            " follow from the others, so one option could count several times"
        )
    return Model(variables, tuple(_clause(literals, variables, f"{file_name} line {at}") for at, literals in clauses))


def _names(comments: Lines, header_line: int, count: int) -> dict[int, str]:
    """Return the names that comments give to variables, by index.

    Below the header, a comment of several words is a remark, unless the comments then name every variable.
    """
    above: dict[int, str] = {}
    below: dict[int, str] = {}
    for at, line in comments:
        if (found := NAME.fullmatch(line)) and 1 <= (index := int(found[1])) <= count:
            if at > header_line:
                below |= {} if index in below or COUNT_COMMENT.match(found[3]) else {index: found[3]}
            elif index not in above or COUNT_COMMENT.match(above[index]):
                above[index] = found[3]
            elif above[index] != found[3] and not COUNT_COMMENT.match(found[3]):
                raise InputError(f"line {at}: variable {index} is named both {above[index]!r} and {found[3]!r}")
    if len(above) < count:
        above = {index: name for index, name in above.items() if not COUNT_COMMENT.match(name)}
    if len(below | above) == count:
        return below | above
    return {index: name for index, name in below.items() if len(name.split()) == 1} | above


def _clauses(body: Lines, count: int) -> list[tuple[int, list[int]]]:
    """Return each clause with its line number. The last needs no closing 0."""
    if (end := next((index for index, (_, line) in enumerate(body) if line == "%"), None)) is not None:
        if rest := [at for at, line in body[end + 1 :] if line != "0"]:
            raise InputError(f"line {rest[0]}: there is more text after the end mark %")
        body = body[:end]
    clauses = []
    literals: list[int] = []
    for at, line in body:
        for word in line.split():
            if not LITERAL.fullmatch(word) or abs(int(word)) > count:
                raise InputError(f"line {at}: {word!r} is not one of the {count} variables")
            if int(word):
                literals.append(int(word))
            else:
                clauses.append((at, literals))
                literals = []
    return [*clauses, (body[-1][0], literals)] if literals else clauses


def _auxiliary(comments: Lines, count: int) -> dict[int, int]:
    """Return the variables marked with `$` or left out of a projection, each with the line that says so."""
    hidden = {int(found[1]): at for at, line in comments if (found := NAME.fullmatch(line)) and found[2]}
    if shown := {at: found[1].split() for at, line in comments if (found := PROJECTION.fullmatch(line))}:
        kept = {int(word) for words in shown.values() for word in words}
        hidden |= dict.fromkeys(set(range(1, count + 1)) - kept, min(shown))
    return {index: at for index, at in hidden.items() if 1 <= index <= count}


def _determined(hidden: set[int], clauses: list[list[int]], count: int) -> bool:
    """Return whether it is proven that no two solutions differ in the hidden variables alone (Padoa's test)."""
    from ortools.sat.python import cp_model

    model = cp_model.CpModel()
    first = {index: model.new_bool_var("") for index in range(1, count + 1)}
    second = first | {index: model.new_bool_var("") for index in hidden}
    for clause in clauses:
        for copy in (first, second):
            model.add_bool_or([copy[literal] if literal > 0 else ~copy[-literal] for literal in clause])
    differs = {index: model.new_bool_var("") for index in hidden}
    for index, flag in differs.items():
        model.add_bool_and([first[index], ~second[index]]).only_enforce_if(flag)
    model.add_bool_or(differs.values())
    solver = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.catch_sigint_signal = 1, False
    solver.parameters.max_deterministic_time = PROOF_EFFORT
    return bool(solver.solve(model) == cp_model.INFEASIBLE)


def _clause(literals: list[int], variables: tuple[Variable, ...], place: str) -> Constraint:
    text = " or ".join(("not " if literal < 0 else "") + variables[abs(literal) - 1].name for literal in literals)
    formula = AnyOf(tuple(equals(variables[abs(literal) - 1], int(literal > 0)) for literal in literals))
    return Constraint(f"{place}: {text[:200]}", formula)
