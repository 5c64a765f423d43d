"""Reduces a model to finite variables under clauses, sums and tables.

Every helper variable is a function of the model's own, so the number of solutions does not change.
A budget has too many partial sums to compile, and is kept aside.
"""

import math
from collections.abc import Sequence

from regretopt.deadline import NEVER, Deadline
from regretopt.model.configurations import Model
from regretopt.model.exact import whole_multiple
from regretopt.model.terms import (
    ITSELF,
    AllOf,
    AnyOf,
    Compare,
    Formula,
    Linear,
    Member,
    Not,
    Table,
    Variable,
    conjuncts,
    equals,
    indicator,
    push_negation,
    total,
)
from regretopt.spaces.compiled.propagators import Clause, Propagator, Sum, Tuples

LARGEST_INTEGER_DOMAIN = 2_000
MOST_PARTIAL_SUMS = 200
WIDEST_SUM = 12


class NotCompilable(Exception):
    pass


def check_time(deadline: Deadline) -> None:
    if deadline.expired:
        raise NotCompilable("time ran out")


def domain_of(variable: Variable) -> Sequence[float]:
    """The states that a variable can take."""
    if variable.values:
        return range(len(variable.values))
    if variable.is_fixed:
        return [variable.lower]
    if not variable.integer or variable.upper - variable.lower >= LARGEST_INTEGER_DOMAIN:
        raise NotCompilable(f"{variable.name} has too many values")
    return range(int(variable.lower), int(variable.upper) + 1)


def worths_of(variable: Variable, parts: dict[int, float]) -> list[float]:
    """What each of the variable's states adds to a linear term."""
    return [parts.get(int(state), 0.0) if variable.values else parts[ITSELF] * state for state in domain_of(variable)]


def _whole(linear: Linear) -> Linear | None:
    """Its whole-valued multiple, with each fixed variable as the constant that it is."""
    if fixed := [Linear({}, amount * v.lower) for (v, _), amount in linear.terms.items() if v.is_fixed]:
        free = {atom: amount for atom, amount in linear.terms.items() if not atom[0].is_fixed}
        linear = total([Linear(free, linear.constant), *fixed])
    return whole_multiple(linear)


def as_budget(formula: Formula, counts_too: bool = False) -> Linear | None:
    """A whole-valued term that must be at most 0, if the formula is an inequality with many partial sums."""
    if not isinstance(formula, Compare) or formula.operator == "==" or not (whole := _whole(formula.linear)):
        return None
    grouped, (low, high) = whole.by_variable(), whole.span()
    ways = math.prod(len(set(worths_of(variable, parts))) for variable, parts in grouped.items())
    # A model's own counts are the cardinalities of groups, which are local and compile well.
    is_count = all(abs(coefficient) == 1 for coefficient in whole.terms.values()) and high - low <= len(whole.terms)
    is_wide = len(grouped) > WIDEST_SUM or min(ways, high - low) > MOST_PARTIAL_SUMS
    if len(grouped) < 2 or not is_wide or (is_count and not counts_too):
        return None
    return whole + float(formula.operator == "<")


class ConstraintNetwork:
    def __init__(self, model: Model, watched: Sequence[Linear], deadline: Deadline = NEVER) -> None:
        """`watched` terms will be optimised, so their hidden variables are needed too."""
        self.index: dict[Variable, int] = {}
        self.sizes: list[int] = []
        self.propagators: list[Propagator] = []
        self.budgets: list[Linear] = []
        for variable in model.variables:
            self._declare(variable)
        for constraint in model.constraints:
            check_time(deadline)
            for part in conjuncts(constraint.formula):
                if budget := as_budget(part):
                    self.budgets.append(budget)
                else:
                    self._enforce(part, {})
        for linear in (*watched, *self.budgets):
            for variable in linear.by_variable():
                self._declare(variable)

    def _declare(self, variable: Variable) -> int:
        if variable not in self.index:
            self.index[variable] = at = len(self.sizes)
            self.sizes.append(len(domain_of(variable)))
            if variable.definition is not None:
                self._enforce(variable.definition, {at: 0b01})
                self._enforce(Not(variable.definition), {at: 0b10})
        return self.index[variable]

    def _enforce(self, formula: Formula, unless: dict[int, int]) -> None:
        """The formula holds, unless some variable of `unless` takes one of its values there."""
        match formula := push_negation(formula):
            case AllOf():
                for part in formula.parts:
                    self._enforce(part, unless)
            case AnyOf() | Member():
                self._enforce_any([formula], dict(unless))
            case Compare():
                self._enforce_sum(formula, unless)
            case Table() if not unless:
                scope = [self._declare(variable) for variable in formula.variables]
                self.propagators.append(Tuples(scope, [self.sizes[at] for at in scope], formula.rows))
            case Table():
                rows = (AllOf(tuple(map(equals, formula.variables, row))) for row in formula.rows.tolist())
                self._enforce(AnyOf(tuple(rows)), unless)

    def _enforce_any(self, pending: list[Formula], literals: dict[int, int]) -> None:
        compound: Formula | None = None
        while pending:
            part = push_negation(pending.pop())
            if isinstance(part, AnyOf):
                pending += part.parts
            elif isinstance(part, Member):
                at = self._declare(part.variable)
                literals[at] = literals.get(at, 0) | sum(1 << value for value in part.indices)
            elif compound is None:
                compound = part
            else:
                pending.append(equals(*next(iter(indicator(part).terms))))
        if compound is None:
            self.propagators.append(Clause(literals))
        else:
            self._enforce(compound, literals)

    def _enforce_sum(self, formula: Compare, unless: dict[int, int]) -> None:
        whole = _whole(formula.linear)
        if whole is None:
            raise NotCompilable("a comparison has no whole-number form")
        if formula.operator == "==" and unless:
            for side in (whole, whole * -1.0):
                self._enforce_sum(Compare(side, "<="), unless)
            return
        worths = {self._declare(v): [int(w) for w in worths_of(v, parts)] for v, parts in whole.by_variable().items()}
        most = -int(whole.constant) - (formula.operator == "<")
        excuse = max(sum(map(max, worths.values())) - most, 0)
        for at, values in unless.items():
            own = worths.get(at, [0] * self.sizes[at])
            worths[at] = [worth - excuse * (values >> value & 1) for value, worth in enumerate(own)]
        if worths:
            self.propagators.append(Sum(worths, most if formula.operator == "==" else -math.inf, most))
        elif most < 0 or (most and formula.operator == "=="):
            self.propagators.append(Clause({}))
