"""The front end for PuLP: reads an `LpProblem`, and writes an option's values back into it."""

import math
from collections.abc import Mapping
from typing import Any

from regretopt.errors import InputError, listing
from regretopt.io.front_ends.linear import LinearFrontEnd, add_column, add_objective, source_of
from regretopt.io.models.linear import OBJECTIVE, ParsedColumn, ParsedProgram, Sum, as_limit
from regretopt.model.front_ends import Source

DUMMY = "__dummy"
"""A variable, fixed at 0, that PuLP leaves in a problem which it has solved with a constant objective."""


class PulpFrontEnd(LinearFrontEnd):
    """Reads a PuLP problem, and sets each variable's `varValue`."""

    reads = writes_to = "a PuLP problem"
    model_class = ("pulp", "LpProblem")

    def read(self, source: Any) -> Source:
        return self.read_with_objectives(source, {} if source.objective is None else {OBJECTIVE: source.objective})

    def read_with_objectives(self, source: Any, objectives: Mapping[str, Any]) -> Source:
        return source_of(self.program(source, objectives), source.name)

    def program(self, source: Any, objectives: Mapping[str, Any]) -> ParsedProgram:
        import pulp

        if sets := [*source.sos1, *source.sos2]:
            raise InputError(f"{listing([str(name) for name in sets])}: SOS constraints are not supported")
        program = ParsedProgram()
        variables = [var for var in source.variables() if var.name != DUMMY]
        for var in variables:
            bounds = _interval(var.lowBound, var.upBound)
            add_column(program, var.name, ParsedColumn(*bounds, var.cat == pulp.LpInteger))
        for number, row in enumerate(source.constraints(), 1):
            # A constraint's limits already include its constant.
            limits = _interval(row.getLb(), row.getUb())
            program.rows.add(row.name or f"_C{number}", Sum(_terms(row)), *limits)
        known = set(map(id, variables))
        for name, given in objectives.items():
            if not isinstance(given, pulp.LpAffineExpression | pulp.LpVariable):
                raise InputError(f"the objective {name} is a {type(given).__name__}, not a linear PuLP expression")
            expression = pulp.LpAffineExpression(given)
            if foreign := [var.name for var in expression if id(var) not in known and var.name != DUMMY]:
                raise InputError(
                    f"the objective {name} uses {listing(foreign)}, which the problem lacks; add it with addVariable"
                )
            terms = _terms(expression)
            is_own = source.objective is not None and terms == _terms(source.objective)
            maximised = is_own and source.sense == pulp.LpMaximize
            add_objective(program, name, Sum(terms, float(expression.constant)), maximised)
        return program

    def assign(self, values: Mapping[str, float], target: Any) -> None:
        import pulp

        for var in target.variables():
            var.varValue, var.dj = 0.0 if var.name == DUMMY else values[var.name], None
        for row in target.constraints():
            row.pi, row.slack = None, -row.value()
        target.assignStatus(pulp.LpStatusOptimal)


def _terms(expression: Any) -> dict[str, float]:
    return {var.name: float(amount) for var, amount in expression.items() if var.name != DUMMY}


def _interval(lower: float | None, upper: float | None) -> tuple[float, float]:
    return -math.inf if lower is None else as_limit(float(lower)), math.inf if upper is None else as_limit(float(upper))
