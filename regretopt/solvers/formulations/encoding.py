"""Reduces a model's constraints and features to linear rows over scaled columns.

A two-valued variable is one binary column, a larger choice is one-hot, and a number is itself.
Logic is enforced through gates: `enforce(formula, gate)` adds rows that say "gate = 1 implies formula",
where the gate is an integer-valued affine expression that never exceeds 1. See models/space.md.

A solver's tolerances are absolute, so each numeric column gets a tight range and a unit that suits it.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.errors import InputError, located
from regretopt.model.bounds import MAX_CHAIN_LENGTH, implied_bounds, unconditional_rows
from regretopt.model.configurations import Model
from regretopt.model.rows import RowBuffer, Rows
from regretopt.model.terms import (
    CONTINUOUS_RESOLUTION,
    ITSELF,
    LARGEST_COEFFICIENT,
    AllOf,
    AnyOf,
    Compare,
    Formula,
    Linear,
    Member,
    Not,
    Table,
    Variable,
    indicator,
    push_negation,
    whole_multiple,
)
from regretopt.solvers.program import Program
from regretopt.solvers.solver import Solver
from regretopt.solvers.verification import UnboundedError
from regretopt.tolerances import EXACT_SOLUTION
from regretopt.utility.basis import Basis
from regretopt.utility.criteria import WantedCondition

TIGHTENING_ROUNDS = 5
"""How many rounds tighten the bounds of every wide variable. Later rounds serve only those that are still wide."""
WIDE = 2**16
"""A variable with a range of more units than this is rescaled.

Beside a binary, one of its units could be worth less than a solver's tolerance, and be ignored in a proof.
"""
TINY_RANGE, AS_IF_ZERO = 2**-6, 1e-8
"""A range below the first is scaled up, since tolerances would be too large a share of it. Below the second it is 0."""
LOOSENING, FINEST_LOOSENING = 1 / 8, 2**-12
"""An implied bound moves out by the first share of its variable's range, or by the second of itself if that is more."""
LOOSE_BIG_M = 16
"""A big-M is left as it was written unless it is this many times too large."""
ROOM_FOR_TERMS = 16
"""A row's term may be this many times as wide. It is then rounded by a hundredth of a solver's tolerance."""


def column_ranges(model: Model) -> dict[Variable, tuple[float, float]]:
    """Return bounds for each numeric variable's column, using what the rows imply where its own are missing or wide.

    Reading a model already drops bounds that its own rows keep out of reach. Wide ones are still tightened here,
    because the rows now include the instance's rules and the user's requirements.
    """
    implied, (own_lower, own_upper, origin, magnitude, is_discrete) = implied_bounds(model), model.domains
    lower, upper, places = own_lower.copy(), own_upper.copy(), model.positions(list(implied))
    lower[places], upper[places] = np.reshape(list(implied.values()), (-1, 2)).T
    # Presolve may take an implied bound that is all but tight in place of its row, and then cut off the optimum.
    slack = LOOSENING * np.where((lower < upper) & np.isfinite(upper - lower), upper - lower, magnitude)
    below, above = (np.maximum(slack, FINEST_LOOSENING * np.abs(end - origin)) for end in (lower, upper))
    lower = np.where(is_discrete, lower, np.maximum(lower - below, own_lower))
    upper = np.where(is_discrete, upper, np.minimum(upper + above, own_upper))
    _tighten(model, lower, upper)
    ends = zip(lower.tolist(), upper.tolist(), strict=True)
    return {variable: pair for variable, pair in zip(model.variables, ends, strict=True) if not variable.values}


def _tighten(model: Model, lower: Floats, upper: Floats) -> None:
    """Tighten the bounds of the wide variables, in place.

    No term can exceed its minimum by more than its row's slack when all terms are at their minimum. Each gets twice
    that, since presolve may take a bound that is nearly tight in place of the row.
    """
    widest = WIDE * model.domains.magnitude
    if not (wide := (upper - lower > widest) & np.isfinite(upper - lower)).any():
        return
    matrix, limits, magnitudes = unconditional_rows(model)
    rows, columns, amounts = matrix.tocoo().row, matrix.indices, matrix.data
    for done in range(TIGHTENING_ROUNDS + MAX_CHAIN_LENGTH):
        anchors = np.where(amounts > 0, lower[columns], upper[columns])
        least, size = (np.bincount(rows, terms, len(limits)) for terms in (amounts * anchors, abs(amounts * anchors)))
        reach = (2 * np.maximum(limits - least, 0) + 1e-9 * (magnitudes + size))[rows] / np.abs(amounts)
        reach = np.where(model.domains.is_discrete[columns], np.floor(reach), reach)
        if done >= TIGHTENING_ROUNDS:
            wide &= upper - lower > widest
        if not (gives := wide[columns] & (reach < (upper - lower)[columns])).any():
            break
        rises, falls = gives & (amounts > 0), gives & (amounts < 0)
        np.minimum.at(upper, columns[rises], anchors[rises] + reach[rises])
        # Rows that conflict must leave the bounds in order.
        np.maximum.at(lower, columns[falls], np.minimum(anchors[falls] - reach[falls], upper[columns[falls]]))


def with_tight_big_ms(row: Linear, ends: dict[Variable, tuple[float, float]]) -> Linear:
    """Reduce each big-M in a row that is at most 0 to twice what the ranges need. The solutions are the same.

    A solver takes 1e-9 for 0, which a big-M of 1e9 turns into a whole unit.
    """
    switches = {(v, *parts) for v, parts in row.by_variable().items() if len(v.values) == 2 and len(parts) == 1}
    if not (switches and row.resolution) or (needed := 2 * row.span(ends)[1]) <= row.resolution:
        return row
    loose = {atom: c for atom, c in row.terms.items() if abs(c) > LOOSE_BIG_M * needed and atom in switches}
    # Where a switch enforces the row, the row stays as it was. A positive one does so at 1, so the constant moves.
    constant = math.fsum([row.constant, *(part for c in loose.values() if c > 0 for part in (c, -needed))])
    return Linear({**row.terms, **{atom: math.copysign(needed, c) for atom, c in loose.items()}}, constant)


def _is_whole(numbers: Floats) -> Bools:
    return np.asarray((numbers == numbers.round()) & (np.abs(numbers) <= LARGEST_COEFFICIENT))


def unit_for(size: float) -> int:
    """Return the least power of two that brings this size within WIDE. Dividing by one is exact."""
    return 1 << math.ceil(math.log2(size / WIDE)) if WIDE < size < math.inf else 1


def column_unit(variable: Variable, low: float, high: float) -> float:
    """Return a power of two in which a continuous variable's range is neither wide nor tiny."""
    size, usual = max(abs(low - variable.origin), abs(high - variable.origin)), variable.magnitude
    if AS_IF_ZERO * usual < size < TINY_RANGE * usual:
        return 2.0 ** math.floor(math.log2(size))
    return usual * unit_for((high - low) / usual)


@dataclass(frozen=True)
class ColumnSum:
    """An affine expression, with a coefficient for each column's index."""

    terms: dict[int, float] = field(default_factory=dict)
    constant: float = 0.0


ONE = ColumnSum({}, 1.0)


def combine(parts: Iterable[tuple[float, ColumnSum]]) -> ColumnSum:
    """Return the sum of (factor, expression) pairs."""
    terms: dict[int, float] = {}
    constant = 0.0
    for factor, part in parts:
        constant += factor * part.constant
        for column, coefficient in part.terms.items():
            terms[column] = terms.get(column, 0.0) + factor * coefficient
    return ColumnSum({column: coefficient for column, coefficient in terms.items() if coefficient}, constant)


class ProgramColumn(NamedTuple):
    name: str
    lower: float
    upper: float
    integer: bool


class Encoding:
    """A model as columns and linear rows. It is immutable: `requiring` and `scored` return extended copies."""

    def __init__(self, model: Model) -> None:
        self.model, self._bounds = model, column_ranges(model)
        self.columns: list[ProgramColumn] = []
        self._rows = RowBuffer()
        self.one_hot: list[list[int]] = []
        self._first_column: dict[Variable, int] = {}
        self._units = {v: column_unit(v, *ends) for v, ends in self._bounds.items() if not v.integer}
        self._is_narrowed = any(high - low < v.upper - v.lower for v, (low, high) in self._bounds.items())
        for variable in model.variables:
            self._declare(variable)
        for constraint in model.constraints:
            with located(constraint.name[:200]):
                self._enforce(constraint.formula, ONE)
        self.features: list[ColumnSum] = []

    def requiring(self, formulas: Iterable[Formula]) -> Encoding:
        """Return a copy that also enforces these formulas."""
        other = self._copy()
        for formula in formulas:
            other._enforce(formula, ONE)
        return other

    def scored(self, basis: Basis, reach: Callable[[], tuple[Floats, Floats]], whole: bool = False) -> Encoding:
        """Return a copy with the basis's features. Each is its first segment's line, plus a hinge for each knot.

        `reach` gives proven ends of the raw columns, and is asked only if a bent one has none of its own.
        With `whole`, hinges over whole numbers add only whole-number columns.
        """
        other, knots = self._copy(), dict[int, set[float]]()
        for column, curve in zip(basis.columns.tolist(), basis.curves, strict=True):
            knots.setdefault(column, set()).update(curve.bends)
        hinges = {}
        for column in (column for column in knots if knots[column]):
            low, high = basis.quantities[column].span(self._bounds)
            if math.isinf(high - low):
                low, high = (float(ends[column]) for ends in reach())
            hinges[column] = other._hinges(basis.quantities[column], sorted(knots[column]), low, high, whole)
        other.features = []
        for column, curve in zip(basis.columns.tolist(), basis.curves, strict=True):
            (start, height), slope = curve.anchor, float(curve.slopes[0])
            line = [(slope, other._affine(basis.quantities[column] - start))] if slope else []
            bends = [(change, hinges[column][knot]) for knot, change in curve.bends.items()]
            other.features.append(combine([*line, (height, ONE), *bends]))
        return other

    def program(self) -> Program:
        """Return the columns and rows as a program with no objective."""
        width, (lower, upper, integer) = len(self.columns), self._column_arrays()
        row_lower, row_upper = self._rows.limits().T.copy()
        matrix = self._rows.matrix(width)
        return Program(
            np.zeros(width), 0.0, matrix, row_lower, row_upper, lower, upper, integer > 0, [None] * width, "space"
        )

    def _column_arrays(self) -> Floats:
        """Return the columns' lower bounds, upper bounds and integrality, with shape (3, columns)."""
        return np.array([[column[field] for column in self.columns] for field in (1, 2, 3)], float)

    def _copy(self) -> Encoding:
        other = copy.copy(self)
        other.columns, other._rows, other.one_hot = list(self.columns), self._rows.copy(), list(self.one_hot)
        other._first_column = dict(self._first_column)
        return other

    @property
    def has_whole_features(self) -> bool:
        """Whether the features read only bounded whole numbers, as the adversary's MIP needs."""
        read = (self.columns[at] for feature in self.features for at in feature.terms)
        return all(column.integer and math.isfinite(column.upper - column.lower) for column in read)

    def decode(self, values: Floats) -> Floats:
        """Return the state of the model's variables that a solver's column values stand for."""
        firsts, lower, upper, integer, units, choices = self._layout
        own = values[firsts]
        own[(units > 1) & (np.abs(own) < EXACT_SOLUTION)] = 0  # in large units, a solver's noise would break a rule
        state = np.clip(np.where(integer, own.round(), own), lower, upper) * units
        domains = self.model.domains
        state = np.clip(state + domains.origin, domains.lower, domains.upper)
        for at, size in choices:
            state[at] = values[firsts[at] : firsts[at] + size].argmax()
        return state

    @cached_property
    def _layout(self) -> tuple[Ints, Floats, Floats, Floats, Floats, list[tuple[int, int]]]:
        """Each variable's first column, with its bounds, kind and unit; and each one-hot choice's place and size."""
        firsts = np.array([self._first_column[variable] for variable in self.model.variables], int)
        lower, upper, integer = self._column_arrays()[:, firsts]
        sizes = enumerate(len(variable.values) for variable in self.model.variables)
        units = np.array([self._units.get(variable, 1) for variable in self.model.variables], float)
        return firsts, lower, upper, integer, units, [(at, size) for at, size in sizes if size not in (0, 2)]

    def _column(self, name: str, lower: float = 0, upper: float = 1, integer: bool = True) -> ColumnSum:
        self.columns.append(ProgramColumn(name, lower, upper, integer))
        return ColumnSum({len(self.columns) - 1: 1.0})

    def _row(self, *parts: tuple[float, ColumnSum], equality: bool = False) -> None:
        body = combine(parts)
        if body.terms:
            limit = 0.0 - body.constant
            self._rows.add(body.terms, body.terms.values(), limit if equality else -math.inf, limit)
        elif body.constant > 0 or (equality and body.constant):
            # Solvers and file formats need a variable in each row, even in one that is plainly false.
            self._row((1, ONE), (-1, self._column("impossible", 0, 0)))

    def _declare(self, variable: Variable) -> None:
        first = self._first_column[variable] = len(self.columns)
        if not variable.values:
            (low, high), unit = self._bounds[variable], self._units.get(variable, 1)
            name = variable.name + f" from {variable.origin:.15g}" * bool(variable.origin)
            name += f" over {unit:.0f}" * (unit > 1) + f" times {1 / unit:.0f}" * (unit < 1)
            low, high = (low - variable.origin) / unit, (high - variable.origin) / unit
            self.columns.append(ProgramColumn(name, low, high, variable.integer))
        elif len(variable.values) == 2:
            self._column(variable.name if variable.is_boolean else f"{variable.name}={variable.values[1]}")
        else:
            picks = [self._column(f"{variable.name}={value}") for value in variable.values]
            self._row(*((1, pick) for pick in picks), (-1, ONE), equality=True)
            self.one_hot.append(list(range(first, len(self.columns))))
        if variable.definition is not None:
            self._enforce(variable.definition, self._atom(variable, 1))
            if not isinstance(variable, WantedCondition):
                self._enforce(Not(variable.definition), self._atom(variable, 0))

    def _atom(self, variable: Variable, index: int) -> ColumnSum:
        """Return the expression for a numeric variable, or for the indicator of one value of a choice."""
        if variable not in self._first_column:
            self._declare(variable)
        first = self._first_column[variable]
        if len(variable.values) == 2:
            return ColumnSum({first: 1.0}) if index else ColumnSum({first: -1.0}, 1.0)
        if index == ITSELF:
            return ColumnSum({first: float(self._units.get(variable, 1))}, variable.origin)
        return ColumnSum({first + index: 1.0})

    def _affine(self, linear: Linear) -> ColumnSum:
        parts = [(coefficient, self._atom(*atom)) for atom, coefficient in linear.terms.items()]
        return combine([*parts, (linear.constant, ONE)])

    def _enforce(self, formula: Formula, gate: ColumnSum) -> None:
        formula = push_negation(formula)
        match formula:
            case Rows() if gate == ONE:
                self._enforce_rows(formula)
            case AllOf():
                for part in formula.parts:
                    self._enforce(part, gate)
            case AnyOf():
                self._enforce_any(formula, gate)
            case Member():
                self._row((1, gate), (-1, self._affine(indicator(formula))))
            case Compare():
                self._enforce_comparison(formula, gate)
            case Table():
                self._enforce_table(formula, gate)

    def _enforce_any(self, formula: AnyOf, gate: ColumnSum) -> None:
        pending, literals, compound = list(formula.parts), [], []
        while pending:
            part = push_negation(pending.pop())
            if isinstance(part, AnyOf):
                pending += part.parts
            elif isinstance(part, Member):
                literals.append(self._affine(indicator(part)))
            else:
                compound.append(part)
        # A clause that passes its remainder on as a gate needs no new binary, but loosens a big-M.
        last = compound.pop() if compound and (len(compound) + len(literals) <= 2) else None
        for part in compound:
            literals.append(self._column("either"))
            self._enforce(part, literals[-1])
        remainder = combine([(1, gate), *((-1, literal) for literal in literals)])
        if last is None:
            self._row((1, remainder))
        else:
            self._enforce(last, remainder)

    def _enforce_rows(self, rows: Rows) -> None:
        """Add a block of rows, scaled as `_enforce_comparison` scales one.

        That method takes the few that need more: those with a loose big-M, with no terms, or with fractional
        coefficients on integer variables alone.
        """
        places = np.array([self._first_column[variable] for variable in rows.variables], int)
        low, high = np.reshape([self._bounds.get(variable, (0, 1)) for variable in rows.variables], (-1, 2)).T
        (least, most), resolutions = rows.spans(low, high), rows.resolutions
        amounts, columns, owners = rows.matrix.data, rows.matrix.indices, rows.entry_rows

        is_switch = np.array([bool(variable.values) for variable in rows.variables])
        has_big_m = rows.greatest(np.abs(amounts) * is_switch[columns]) > LOOSE_BIG_M * 2 * most
        is_continuous = (resolutions > 0) & ~(has_big_m & (2 * most > resolutions) & ~rows.is_equation)
        is_whole = rows.greatest(1.0 * ~(rows.domains.is_discrete[columns] & _is_whole(amounts))) == 0
        is_whole &= _is_whole(rows.constants) & (np.diff(rows.matrix.indptr) > 0)
        divisors = np.where(is_whole, np.abs(rows.constants), 1).astype(np.int64)
        np.gcd.at(divisors, owners[is_whole[owners]], amounts[is_whole[owners]].astype(np.int64))
        factors = np.ones(rows.height)
        finest = np.vectorize(self._finest, [float])(resolutions[is_continuous], (most - least)[is_continuous])
        factors[is_continuous] = CONTINUOUS_RESOLUTION / finest

        scaled = rows.matrix.copy()
        scaled.data = amounts * factors[owners] / divisors[owners]
        limits = 0.0 - (rows.matrix @ rows.domains.origin + rows.constants) * factors / divisors
        scaled.data *= np.array([self._units.get(variable, 1) for variable in rows.variables], float)[columns]
        farthest = np.nan_to_num(np.abs(self._column_arrays()[:2, places]), posinf=0).max(axis=0)
        sizes = rows.greatest(np.abs(scaled.data) * np.maximum(farthest / ROOM_FOR_TERMS, 1)[columns])
        units = np.vectorize(unit_for, [float])(sizes * is_continuous)
        scaled.data /= units[owners]
        limits = np.column_stack([np.where(rows.is_equation, limits, -np.inf), limits]) / units[:, None]

        start = 0
        for stop in [*np.flatnonzero(~(is_continuous | is_whole)).tolist(), rows.height]:
            if start < stop:
                self._rows.extend(scaled[start:stop], places, limits[start:stop])
            if stop < rows.height:
                self._enforce_comparison(rows.comparison(stop), ONE)
            start = stop + 1

    def _finest(self, resolution: float, width: float) -> float:
        """Return the difference that a solver must resolve in a row whose values span this width.

        Where rows keep the variables far within their bounds, the row is scaled to the range that is left.
        """
        return (
            min(resolution, CONTINUOUS_RESOLUTION * width) if self._is_narrowed and width > resolution else resolution
        )

    def _enforce_comparison(self, formula: Compare, gate: ColumnSum) -> None:
        if formula.operator == "<=":
            formula = replace(formula, linear=with_tight_big_ms(formula.linear, self._bounds))
        whole = whole_multiple(formula.linear)
        if whole:
            linear, margin = whole, 1.0
        elif resolution := formula.linear.resolution:
            low, high = formula.linear.span(self._bounds)
            finest = self._finest(resolution, high - low)
            linear, margin = (
                formula.linear * (CONTINUOUS_RESOLUTION / finest),
                CONTINUOUS_RESOLUTION * (resolution / finest),
            )
        else:
            # Any margin could cut off an option that only just holds. One that only just fails is caught when checked.
            linear, margin = formula.linear * (1 / max(map(abs, formula.linear.terms.values()), default=1.0)), 0.0
        if formula.operator == "<":
            linear += margin if linear.terms or linear.constant else 1.0
        if formula.linear.resolution:
            linear *= 1 / self._row_unit(self._affine(linear))
        if gate == ONE:
            self._row((1, self._affine(linear)), equality=formula.operator == "==")
            return
        for side in [linear, linear * -1.0] if formula.operator == "==" else [linear]:
            big_m = side.span(self._bounds)[1]
            if math.isinf(big_m) and math.isinf(big_m := self._greatest(side)):
                raise InputError("a condition on an unbounded number has no finite linear form; give it bounds")
            if big_m > 0:
                self._row((1, self._affine(side)), (big_m, gate), (-big_m, ONE))

    def _greatest(self, linear: Linear) -> float:
        """Bound an expression by the linear relaxation of the rows so far, where its variables' bounds do not."""
        target = self._affine(linear)
        cost = np.zeros(len(self.columns))
        cost[list(target.terms)] = list(target.terms.values())
        size = np.abs(cost).max()
        try:
            program = replace(self.program(), cost=-cost / size, integer=np.zeros(len(cost), bool))
            greatest = target.constant - size * Solver().solve(program).bound
        except UnboundedError:
            return math.inf
        return max(greatest, 0.0) * (1 + LOOSENING) + LOOSENING * size

    def _row_unit(self, row: ColumnSum) -> int:
        """Return a divisor that keeps a row's coefficients within WIDE, and its rounding within tolerance."""
        ends = [(c, end) for at, c in row.terms.items() for end in (self.columns[at].lower, self.columns[at].upper)]
        terms = [abs(coefficient * end) / ROOM_FOR_TERMS for coefficient, end in ends if math.isfinite(end)]
        return unit_for(max([*map(abs, row.terms.values()), *terms]))

    def _enforce_table(self, table: Table, gate: ColumnSum) -> None:
        picks = [self._column("tuple") for _ in table.rows]
        if gate != ONE:
            self._row((1, gate), *((-1, pick) for pick in picks))
        for variable, taken in zip(table.variables, table.rows.T, strict=True):
            for index in range(len(variable.values)):
                supports = ((1, picks[row]) for row in np.flatnonzero(taken == index))
                self._row(*supports, (-1, self._atom(variable, index)), equality=gate == ONE)

    def _hinges(
        self, quantity: Linear, knots: list[float], low: float, high: float, whole: bool
    ) -> dict[float, ColumnSum]:
        """Encode max(quantity - knot, 0) exactly for each of the increasing knots, with one binary each."""
        hinges, past_earlier, width = {}, None, high - low
        for knot in knots:
            excess = self._affine(quantity - knot)
            if not low < knot < high:
                hinges[knot] = excess if knot <= low else ColumnSum()
                continue
            # Rows count in shares of the range, so that a solver's tolerance means the same in any unit.
            excess, past = combine([(1 / width, excess)]), self._column("past")
            columns = [self.columns[at] for at in excess.terms]
            if whole and all(column.integer and math.isfinite(column.upper - column.lower) for column in columns):
                hinge = self._product(past, excess)
            else:
                hinge = self._column("hinge", 0, (high - knot) / width, integer=False)
            below = (knot - low) / width
            self._row((-1, hinge))
            self._row((1, excess), (-1, hinge))
            self._row((1, hinge), (-(high - knot) / width, past))
            self._row((1, hinge), (-1, excess), (below, past), (-below, ONE))
            if past_earlier is not None:
                self._row((1, past), (-1, past_earlier))
            hinges[knot], past_earlier = combine([(width, hinge)]), past
        return hinges

    def _product(self, switch: ColumnSum, factor: ColumnSum) -> ColumnSum:
        """Linearise switch * factor exactly, for a binary switch, by McCormick's inequalities."""
        parts = [(factor.constant, switch)]
        for index, coefficient in factor.terms.items():
            _, low, high, integer = self.columns[index]
            column, product = ColumnSum({index: 1.0}), self._column("product", min(low, 0), max(high, 0), integer)
            self._row((1, product), (-high, switch))
            self._row((-1, product), (low, switch))
            self._row((1, product), (-1, column), (low, ONE), (-low, switch))
            self._row((-1, product), (1, column), (-high, ONE), (high, switch))
            parts.append((coefficient, product))
        return combine(parts)
