"""The space of an optimiser's options.

The function takes no constraints. So under a requirement or a wish, the option is the best of those that it has
returned, and the bound, which holds for all options, comes from Lagrangian relaxation. A gap may remain between the
two.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.deadline import NEVER, Deadline
from regretopt.errors import InputError, OutOfTimeError, listing
from regretopt.model.configurations import Model
from regretopt.model.options import Option
from regretopt.model.terms import ITSELF, Compare, Constraint, Formula, Linear, conjuncts
from regretopt.spaces.base import Capability, Optima, Point, Signs, Space, stack
from regretopt.spaces.optimiser.oracle import Oracle

MULTIPLIER_STEPS = 12
EXPLORING_CALLS, COMPROMISES = 64, 12


@dataclass(frozen=True, eq=False)
class OptimiserModel(Model):
    """A model with one variable for each criterion, whose feasible values only the oracle knows."""

    oracle: Oracle = field(kw_only=True)
    details: tuple[str, ...] = ()
    """The other attributes that its first options had."""


class UnreachedError(InputError, OutOfTimeError):
    """No weighted sum led to an option that meets the requirements, though one may exist."""


class Limit(NamedTuple):
    """The constraint row @ values + constant <= 0, which improving a criterion never breaks."""

    row: Floats
    constant: float
    is_strict: bool = False


class OptimiserSpace(Space):
    """The options that an oracle can return, less those that break a rule or were ruled out."""

    capabilities = Capability.RESTRICTION

    def __init__(
        self,
        model: OptimiserModel,
        quantities: Sequence[Linear] = (),
        rules: Sequence[Constraint] = (),
        ruled_out: frozenset[int] = frozenset(),
    ) -> None:
        self.model, self.quantities, self._oracle = model, tuple(quantities), model.oracle
        self._rules, self._ruled_out = tuple(rules), ruled_out
        self._known: tuple[Floats, Bools] = np.empty((0, len(quantities))), np.empty(0, bool)

    def measured(self, quantities: Sequence[Linear]) -> Space:
        return OptimiserSpace(self.model, quantities, self._rules, self._ruled_out)

    def restricted(self, constraints: Sequence[Constraint], deadline: Deadline = NEVER) -> Space:
        return OptimiserSpace(self.model, self.quantities, (*self._rules, *constraints), self._ruled_out)

    def without(self, points: Sequence[Point]) -> Space:
        rows = self._ruled_out.union(cast(int, point.key) for point in points)
        return OptimiserSpace(self.model, self.quantities, self._rules, rows)

    def _row(self, linear: Linear) -> Floats:
        return np.array([linear.terms.get((variable, ITSELF), 0.0) for variable in self.model.variables])

    @cached_property
    def _slopes(self) -> Floats:
        """(columns, criteria)"""
        return np.reshape([self._row(each) for each in self.quantities], (-1, len(self.model.variables)))

    @property
    def askable(self) -> Signs:
        gains = self._slopes * self._oracle.signs
        return (gains >= 0).all(axis=1), (gains <= 0).all(axis=1)

    def extremes(self) -> tuple[Floats, Optima]:
        """Find each column's extremes, and try compromises where one is the same at all of them.

        Such a criterion may still be worse between the extremes, and must not be taken as constant.
        """
        (directions, optima), (rises, falls) = super().extremes(), self.askable
        widths = np.ptp(stack(optima.points), axis=0)
        flat = np.flatnonzero((widths == 0) & (rises != falls))
        if not len(flat) or np.count_nonzero(widths) < 2:
            return directions, optima
        ways = rises * 1.0 - falls
        shares = np.random.default_rng(0).dirichlet(np.ones(len(widths)), COMPROMISES)
        between = self.best(shares * ways / np.where(widths > 0, widths, np.inf)).points
        worst = [between[int((stack(between)[:, at] * ways[at]).argmin())] for at in flat]
        directions = np.vstack([directions, np.zeros((len(worst), len(widths)))])
        gaps = np.append(optima.bounds - optima.values, np.zeros(len(worst)))
        return directions, Optima.of([*optima.points, *worst], directions, gaps)

    def _limits(self, formulas: Iterable[Formula]) -> list[Limit]:
        """Return the linear limits that the formulas state as conjuncts, and their sum if there are several."""
        limits = [
            Limit(self._row(part.linear), part.linear.constant, part.operator == "<")
            for formula in formulas
            for part in conjuncts(formula)
            if isinstance(part, Compare) and all(at == ITSELF for _, at in part.linear.terms)
        ]
        limits = [limit for limit in limits if limit.row.any() and (limit.row * self._oracle.signs <= 0).all()]
        if len(limits) > 1:  # their sum leads to options that meet them all
            shares = np.array([1 / (np.abs(limit.row) @ self._oracle.spreads) for limit in limits])
            rows, constants = np.array([each.row for each in limits]), np.array([each.constant for each in limits])
            limits.append(Limit(shares @ rows, float(shares @ constants)))
        return limits

    @cached_property
    def _required(self) -> list[Limit]:
        return self._limits(rule.formula for rule in self._rules)

    @cached_property
    def _conditions(self) -> list[tuple[int, float, list[Limit]]]:
        """For each condition in a column, such as a wish: the column, the condition's coefficient, and its limits."""
        return [
            (column, coefficient, self._limits([variable.definition]) if at == 1 else [])
            for column, quantity in enumerate(self.quantities)
            for (variable, at), coefficient in quantity.terms.items()
            if variable.definition is not None
        ]

    def _table(self) -> tuple[Floats, Bools]:
        """Return the columns of every known option, and whether each is feasible."""
        (columns, is_feasible), values = self._known, self._oracle.values
        if len(columns) < len(values):
            evaluator = self.model.evaluator(values[len(columns) :])
            admitted = ~np.isin(np.arange(len(columns), len(values)), list(self._ruled_out))
            for rule in self._rules:
                admitted &= evaluator.holds(rule.formula)
            columns, is_feasible = (
                np.vstack([columns, evaluator.values(self.quantities)]),
                np.append(is_feasible, admitted),
            )
            self._known = columns, is_feasible
        return columns, is_feasible

    def best(self, directions: Floats, deadline: Deadline = NEVER) -> Optima:
        return self._optima(directions, deadline, is_rough=False)

    def estimate(self, directions: Floats, deadline: Deadline = NEVER) -> Optima:
        return self._optima(directions, deadline, is_rough=True)

    def _optima(self, directions: Floats, deadline: Deadline, is_rough: bool) -> Optima:
        if self.is_empty():
            raise self._unreached()
        bounds = np.array([self._bound(direction, deadline, is_rough) for direction in directions])
        columns, is_feasible = self._table()
        rows = np.flatnonzero(is_feasible)
        chosen = [self._leader(rows, columns[rows], direction) for direction in directions]
        optima = Optima.of([Point.unscored(row, columns[row]) for row in chosen], directions)
        is_closed = bounds <= optima.values + 1e-12 * np.abs(directions) @ np.abs(columns).max(axis=0)
        return optima._replace(bounds=np.where(is_closed, optima.values, bounds))

    def _leader(self, rows: Ints, columns: Floats, direction: Floats) -> int:
        """Return the best row. Ties go to the best on equal weights, which none of the others dominates."""
        sums = columns @ direction
        tied = rows[sums >= sums.max() - 1e-12 * np.abs(direction) @ np.abs(columns).max(axis=0)]
        return int(tied[(self._oracle.values[tied] @ self._oracle.equal_weights).argmax()])

    def _bound(self, direction: Floats, deadline: Deadline, is_rough: bool) -> float:
        """Return an upper bound on a weighted sum of the columns, over all options that meet the requirements."""
        oracle, coefficients = self._oracle, direction @ self._slopes
        # The function is never asked to make a criterion worse, so nothing bounds such a direction.
        is_askable = coefficients * oracle.signs >= 0
        asked = np.where(is_askable, coefficients, 0)
        top = float(asked @ oracle.ideal)
        if not deadline.expired:
            top = oracle.roughly_most(asked, deadline) if is_rough else oracle.most(asked)
        top = min([top, *(self._within(limit, asked, deadline) for limit in self._required)])
        bonuses = [
            (min([top, *(self._within(limit, asked, deadline) for limit in limits)]), gain)
            for column, coefficient, limits in self._conditions
            if (gain := direction[column] * coefficient) > 0
        ]
        # An option whose sum is s can meet only the conditions that allow a sum of s or more.
        levels = [top, *(most for most, _ in bonuses)]
        total = max(level + sum(gain for most, gain in bonuses if most >= level) for level in levels)
        constant = direction @ np.array([quantity.constant for quantity in self.quantities])
        return float(total + constant) if is_askable.all() else np.inf

    def _within(self, limit: Limit, coefficients: Floats, deadline: Deadline) -> float:
        """Bound a weighted sum under one limit, by Handler and Zang's search for the best Lagrange multiplier."""
        oracle, bound = self._oracle, np.inf
        if deadline.expired:
            return bound
        oracle.most(-limit.row)
        for _ in range(MULTIPLIER_STEPS):
            values = oracle.values
            sums, excesses = values @ coefficients, values @ limit.row + limit.constant
            inside = excesses <= 0
            if deadline.expired or not inside.any() or sums[inside].max() >= sums.max():
                break
            # The multiplier that is best if the known options are all: the slope of their hull at the limit.
            ahead = np.flatnonzero(sums > sums[inside].max())
            slopes = (sums[ahead, None] - sums[inside]) / (excesses[ahead, None] - excesses[inside])
            heights = sums[inside] - slopes * excesses[inside]
            multiplier = float(slopes[heights >= heights.max()].min())
            bound = min(bound, oracle.most(coefficients - multiplier * limit.row) - multiplier * limit.constant)
            if len(oracle.values) == len(values):
                break
        return bound

    def is_empty(self, deadline: Deadline = NEVER) -> bool:
        """Test for emptiness. Raises UnreachedError if no option is found and none is proven impossible."""
        oracle = self._oracle
        oracle.require_consistency()  # every search and recommendation begins here, even one that was already made
        if self._table()[1].any():
            return False
        for limit in self._required:
            least = limit.constant - oracle.most(-limit.row)
            if least > oracle.slack(limit.row) or (limit.is_strict and least >= 0):
                return True
            self._within(limit, oracle.equal_weights, NEVER)
        for shares in np.random.default_rng(0).dirichlet(np.full(len(oracle.signs), 0.5), EXPLORING_CALLS):
            if self._table()[1].any():
                return False
            oracle.most(shares * oracle.equal_weights)
        if self._table()[1].any():
            return False
        raise self._unreached()

    def _unreached(self) -> UnreachedError:
        wanted = [f"meets {listing(rule.name for rule in self._rules)}"] if self._rules else []
        wanted += ["has not been ruled out"] if self._ruled_out else []
        return UnreachedError(
            f"the optimiser gave no option that {' and '.join(wanted)}. It takes only weights, so one may still exist"
        )

    def admitted(self, points: Sequence[Point]) -> list[Point]:
        is_feasible = self._table()[1]
        return [point for point in points if is_feasible[cast(int, point.key)]]

    def option(self, point: Point) -> Option:
        row = cast(int, point.key)
        return Option(self.model.option(self._oracle.values[row]).id, deepcopy(self._oracle.attributes[row]))

    def find(self, option_id: str) -> Point | None:
        values = self.model.state_of(option_id)
        if values is None or (row := self._oracle.row_of(values)) is None:
            return None
        columns, is_feasible = self._table()
        return Point.unscored(row, columns[row]) if is_feasible[row] else None
