"""Reduces a model to finite variables under clauses, sums and tables, each with its propagator.

A variable is an index, and its domain a bitset of values. Every auxiliary variable is a function of the model's own, so
the number of solutions does not change. A budget is an inequality with too many partial sums to compile; it is kept
aside, for `queries.py` to enforce.

A propagator's `revise(domains)` returns None on a contradiction. Otherwise it returns the domains that it narrows, and
whether the constraint is then entailed. `residue(domains)` returns what else, besides the unassigned variables'
domains, determines the remaining solutions. The compiler's cache uses it as part of its key.
"""

import math
from collections.abc import Hashable, Sequence
from functools import lru_cache, reduce
from operator import and_, getitem, or_

import numpy as np

from regretopt.arrays import Bools, Ints
from regretopt.deadline import NEVER, Deadline
from regretopt.model.configurations import Model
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
    whole_multiple,
)

Revision = tuple[Sequence[tuple[int, int]], bool] | None
HOLDS: Revision = ((), True)
UNDECIDED: Revision = ((), False)
LARGEST_INTEGER_DOMAIN = 2_000
MOST_PARTIAL_SUMS = 200
WIDEST_SUM = 12


@lru_cache(1024)
def values_of(domain: int) -> tuple[int, ...]:
    """Return the values in a bitset, in increasing order."""
    values = []
    while domain:
        lowest = domain & -domain
        values.append(lowest.bit_length() - 1)
        domain ^= lowest
    return tuple(values)


class Clause:
    """The constraint that some variable takes one of its listed values."""

    def __init__(self, literals: dict[int, int]) -> None:
        self.scope, self._literals = list(literals), list(literals.items())

    def revise(self, domains: list[int]) -> Revision:
        supported, last = 0, (0, 0)
        for variable, wanted in self._literals:
            if left := domains[variable] & wanted:
                if left == domains[variable]:
                    return HOLDS
                supported, last = supported + 1, (variable, left)
        return UNDECIDED if supported > 1 else ((last,), True) if supported else None


class Sum:
    """The constraint that the whole-number contributions of the values taken sum to between `least` and `most`."""

    def __init__(self, contributions: dict[int, list[int]], least: float, most: float) -> None:
        self.scope, self._least, self._most = list(contributions), least, most
        self._terms = [(variable, table, dict[int, tuple[int, int]]()) for variable, table in contributions.items()]

    def _ends(self, domains: list[int]) -> list[tuple[int, int]]:
        ends = []
        for variable, table, known in self._terms:
            if (domain := domains[variable]) not in known:
                contributions = [table[value] for value in values_of(domain)]
                known[domain] = min(contributions), max(contributions)
            ends.append(known[domain])
        return ends

    def revise(self, domains: list[int]) -> Revision:
        ends = self._ends(domains)
        low, high = map(sum, zip(*ends, strict=True))
        if low > self._most or high < self._least:
            return None
        if low >= self._least and high <= self._most:
            return HOLDS
        above, below, narrowed = self._most - low, high - self._least, []
        slack = min(above, below)
        for (variable, table, _), (least, most) in zip(self._terms, ends, strict=True):
            if most - least > slack:
                fitting = (
                    value for value in values_of(domains[variable]) if most - below <= table[value] <= least + above
                )
                narrowed.append((variable, sum(1 << value for value in fitting)))
        return narrowed, False

    def residue(self, domains: list[int]) -> Hashable:
        return sum(low for low, _ in self._ends(domains))


class _Unions(dict[int, int]):
    """For each domain of one variable, the rows of a table that have a value in it. Computed on first use."""

    def __init__(self, supports: list[int]) -> None:
        self._supports = supports

    def __missing__(self, domain: int) -> int:
        rows = self[domain] = reduce(or_, map(self._supports.__getitem__, values_of(domain)), 0)
        return rows


class Tuples:
    """The constraint that the values form one row of a table. Sets of rows are bitsets too."""

    def __init__(self, scope: list[int], sizes: list[int], rows: Ints) -> None:
        rows = rows[np.lexsort(rows.T[::-1].astype(np.min_scalar_type(max(sizes))))]
        self.scope, self._rows = scope, rows[np.diff(rows, axis=0, prepend=-1).any(axis=1)]
        self._supports = [
            _bitsets(np.ascontiguousarray(column) == np.arange(size)[:, None])
            for column, size in zip(self._rows.T, sizes, strict=True)
        ]
        self._unions = list(map(_Unions, self._supports))
        self._revisions: dict[tuple[int, ...], Revision] = {}
        self._residues: dict[tuple[int, ...], int] = {}
        self._projections: dict[bytes, int] = {}

    def _live(self, own: tuple[int, ...]) -> int:
        return reduce(and_, map(getitem, self._unions, own))

    def revise(self, domains: list[int]) -> Revision:
        own = tuple(map(domains.__getitem__, self.scope))
        if own not in self._revisions:
            self._revisions[own] = self._revise(own)
        return self._revisions[own]

    def _revise(self, own: tuple[int, ...]) -> Revision:
        if not (live := self._live(own)):
            return None
        left, narrowed = list(own), []
        for at, domain in enumerate(own):
            if domain & (domain - 1):
                supports = self._supports[at]
                for value in values_of(domain):
                    if not supports[value] & live:
                        left[at] ^= 1 << value
                if left[at] != domain:
                    narrowed.append((self.scope[at], left[at]))
        is_entailed = live.bit_count() == math.prod(map(int.bit_count, left))
        # The narrowed domains are revised next, and have the same rows.
        self._revisions[tuple(left)] = HOLDS if is_entailed else UNDECIDED
        return narrowed, is_entailed

    def residue(self, domains: list[int]) -> Hashable:
        """Identify the remaining rows, projected on the unassigned variables, so that equal subproblems merge."""
        own = tuple(map(domains.__getitem__, self.scope))
        if own not in self._residues:
            packed = np.frombuffer(self._live(own).to_bytes(len(self._rows) // 8 + 1, "little"), np.uint8)
            rows = self._rows[np.flatnonzero(np.unpackbits(packed, bitorder="little"))]
            projection = rows[:, [at for at, domain in enumerate(own) if domain & (domain - 1)]].astype(np.int32)
            self._residues[own] = self._projections.setdefault(projection.tobytes(), len(self._projections))
        return self._residues[own]


Propagator = Clause | Sum | Tuples


def _bitsets(members: Bools) -> list[int]:
    """Return each row of a Boolean matrix as a bitset."""
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(members, axis=1, bitorder="little")]


class NotCompilable(Exception):
    """The model cannot be compiled, or not within the time and memory allowed."""

    pass


def check_time(deadline: Deadline) -> None:
    if deadline.expired:
        raise NotCompilable("time ran out")


def domain_of(variable: Variable) -> Sequence[float]:
    """Return the values that a variable can take in a state. Raises NotCompilable if they are too many."""
    if variable.values:
        return range(len(variable.values))
    if variable.is_fixed:
        return [variable.lower]
    if not variable.integer or variable.upper - variable.lower >= LARGEST_INTEGER_DOMAIN:
        raise NotCompilable(f"{variable.name} has too many values")
    return range(int(variable.lower), int(variable.upper) + 1)


def contributions_of(variable: Variable, parts: dict[int, float]) -> list[float]:
    """Return what each value of a variable adds to a linear expression."""
    return [parts.get(int(state), 0.0) if variable.values else parts[ITSELF] * state for state in domain_of(variable)]


def _whole(linear: Linear) -> Linear | None:
    """Scale an expression to whole numbers, with fixed variables as constants. None if that is impossible."""
    if fixed := [Linear({}, amount * v.lower) for (v, _), amount in linear.terms.items() if v.is_fixed]:
        free = {atom: amount for atom, amount in linear.terms.items() if not atom[0].is_fixed}
        linear = total([Linear(free, linear.constant), *fixed])
    return whole_multiple(linear)


def as_budget(formula: Formula, counts_too: bool = False) -> Linear | None:
    """If a formula is an inequality with many partial sums, return it as a whole-valued expression <= 0."""
    if not isinstance(formula, Compare) or formula.operator == "==" or not (whole := _whole(formula.linear)):
        return None
    grouped, (low, high) = whole.by_variable(), whole.span()
    ways = math.prod(len(set(contributions_of(variable, parts))) for variable, parts in grouped.items())
    # A model's own counts are the cardinalities of groups, which are local and compile well.
    is_count = all(abs(coefficient) == 1 for coefficient in whole.terms.values()) and high - low <= len(whole.terms)
    is_wide = len(grouped) > WIDEST_SUM or min(ways, high - low) > MOST_PARTIAL_SUMS
    if len(grouped) < 2 or not is_wide or (is_count and not counts_too):
        return None
    return whole + float(formula.operator == "<")


class ConstraintNetwork:
    """A model's variables, propagators and budgets, as the compiler takes them."""

    def __init__(self, model: Model, watched: Sequence[Linear], deadline: Deadline = NEVER) -> None:
        """The `watched` expressions will be optimised, so their auxiliary variables are declared too."""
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
        """Require the formula to hold, unless some variable in `unless` takes one of the values listed there."""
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
        contributions = {
            self._declare(v): [int(w) for w in contributions_of(v, parts)] for v, parts in whole.by_variable().items()
        }
        most = -int(whole.constant) - (formula.operator == "<")
        big_m = max(sum(map(max, contributions.values())) - most, 0)
        for at, values in unless.items():
            own = contributions.get(at, [0] * self.sizes[at])
            contributions[at] = [contribution - big_m * (values >> value & 1) for value, contribution in enumerate(own)]
        if contributions:
            self.propagators.append(Sum(contributions, most if formula.operator == "==" else -math.inf, most))
        elif most < 0 or (most and formula.operator == "=="):
            self.propagators.append(Clause({}))
