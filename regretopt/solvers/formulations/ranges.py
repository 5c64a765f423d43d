"""The range and the unit of each numeric variable's column. A solver's tolerances are absolute, so both matter."""

import math

from regretopt.model.bounds import implied_bounds, unconditional_rows
from regretopt.model.configurations import Model
from regretopt.model.terms import Linear, Variable

ROUNDS = 5
WIDE = 2**16
"""Beside a binary, one unit of a much wider variable can be worth less than a solver's tolerance. The solver then
proves an optimum that ignores it."""
TINY_RANGE, AS_IF_ZERO = 2**-6, 1e-8
"""A solver's tolerance is too large a share of a tiny range. Below the second, a range is only rounding around 0."""
LOOSENING, FINEST_LOOSENING = 1 / 8, 2**-12
"""An implied bound moves out by the first share of its variable's range, or by the second of itself if that is more."""
LOOSE_BIG_M = 16
"""A big-M is left as it was written unless it is this many times too large."""
ROOM_FOR_TERMS = 16
"""A row's term may be this many times as wide. It is then rounded by a hundredth of a solver's tolerance."""


def column_ranges(model: Model) -> dict[Variable, tuple[float, float]]:
    """Bounds for each numeric variable's column. One that is missing, or so wide that it probably stands for none,
    gives way to what the rows imply."""
    ends = {v: (v.lower, v.upper) for v in model.variables if not v.values}
    ends |= {variable: _loosened(variable, *implied) for variable, implied in implied_bounds(model).items()}
    if not (wide := {v for v, (low, high) in ends.items() if WIDE * v.magnitude < high - low < math.inf}):
        return ends
    for row in [row for row in unconditional_rows(model) if not wide.isdisjoint(row.by_variable())] * ROUNDS:
        _tighten(ends, wide, row)
    return ends


def _loosened(variable: Variable, low: float, high: float) -> tuple[float, float]:
    """Implied bounds, moved well clear of the rows that imply them.

    Presolve may take a bound that is all but tight in place of its row, and then cut off the optimum.
    """
    if variable.integer:
        return low, high
    room = LOOSENING * ((high - low if math.isfinite(high - low) else 0.0) or variable.magnitude)
    below, above = (max(room, FINEST_LOOSENING * abs(end - variable.origin)) for end in (low, high))
    return max(low - below, variable.lower), min(high + above, variable.upper)


def _tighten(ends: dict[Variable, tuple[float, float]], wide: set[Variable], row: Linear) -> None:
    """No term of a row that is at most 0 can rise above its least by more than the room that all of them leave.

    Each gets twice that, since a solver may take a bound that is all but tight in place of the row.
    """
    least = [Linear({(v, at): c for at, c in parts.items()}).span(ends)[0] for v, parts in row.by_variable().items()]
    room = 2 * max(-row.constant - sum(least), 0) + 1e-9 * (row.magnitude + sum(map(abs, least)))
    for (variable, _), coefficient in row.terms.items():
        if variable in wide and coefficient and math.isfinite(reach := room / abs(coefficient)):
            (low, high), reach = ends[variable], math.floor(reach) if variable.integer else reach
            ends[variable] = (low, min(high, low + reach)) if coefficient > 0 else (max(low, high - reach), high)


def with_tight_big_ms(row: Linear, ends: dict[Variable, tuple[float, float]]) -> Linear:
    """A row that is at most 0, with each big-M cut down to twice what the ranges need. The solutions are the same.

    A solver takes 1e-9 for 0, which a big-M of 1e9 turns into a whole unit.
    """
    switches = {(v, *parts) for v, parts in row.by_variable().items() if len(v.values) == 2 and len(parts) == 1}
    if not (switches and row.resolution) or (needed := 2 * row.span(ends)[1]) <= row.resolution:
        return row
    loose = {atom: c for atom, c in row.terms.items() if abs(c) > LOOSE_BIG_M * needed and atom in switches}
    # Where a switch enforces the row, the row stays as it was. A positive one does so at 1, so the constant moves.
    constant = math.fsum([row.constant, *(part for c in loose.values() if c > 0 for part in (c, -needed))])
    return Linear({**row.terms, **{atom: math.copysign(needed, c) for atom, c in loose.items()}}, constant)


def unit_for(size: float) -> int:
    """The least power of two, which costs no digit, in which something of this size is not wide."""
    return 1 << math.ceil(math.log2(size / WIDE)) if WIDE < size < math.inf else 1


def column_unit(variable: Variable, low: float, high: float) -> float:
    """A power of two in which a continuous variable is neither wide nor tiny."""
    size, usual = max(abs(low - variable.origin), abs(high - variable.origin)), variable.magnitude
    if AS_IF_ZERO * usual < size < TINY_RANGE * usual:
        return 2.0 ** math.floor(math.log2(size))
    return usual * unit_for((high - low) / usual)
