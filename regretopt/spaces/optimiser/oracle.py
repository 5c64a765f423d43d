"""Calls the user's optimiser, checks its answers against each other, and caches them."""

import threading
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, cast

import numpy as np
from cachetools import FIFOCache
from pydantic_core import to_jsonable_python

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.display import brief
from regretopt.errors import ExtensionError, listing
from regretopt.model.configurations import tidy
from regretopt.spaces.base import Point
from regretopt.spaces.tracer import Sandwich

Optimise = Callable[[dict[str, float]], Mapping[str, Any]]

TIE_BREAKS = (1e-4, 1e-7)
"""The weights that a criterion of weight 0 gets in further calls, as shares of the greatest effect."""
SPREAD_TOLERANCE, SIZE_TOLERANCE = 1e-6, 1e-11
"""An answer may fall this short of another option, as a solver's tolerances and rounding allow."""
USUAL_GAP = 1e-4
"""The relative gap at which HiGHS, Gurobi and CPLEX stop unless they are told otherwise."""
CACHED_ANSWERS = 20_000
MOST_SEARCH_CALLS = 60
ROUGH_GAP = 1e-3
"""An estimate makes no call if a known option is proven this near the best, as a share of the criteria's spreads."""
MOST_TRACED, MOST_TRACED_CRITERIA = 150, 5
"""With more half-spaces or criteria, calls go to the sums that are asked for, and not to the whole front."""
MOST_HALF_SPACES = 2_000
IN_CONE = 1e-13
"""A direction within this relative distance of a cone lies in it, up to rounding."""

_ONE_CALL_AT_A_TIME = threading.RLock()


class Oracle:
    """The user's function, and the options that it has returned.

    Options are numbered in order of appearance. Those that agree on every criterion count as one.
    """

    def __init__(self, function: Optimise, signs: Mapping[str, float], gap: float) -> None:
        """`signs` is 1 where more of a criterion is better and -1 where less is.

        `gap` is the function's relative gap.
        """
        # Solvers differ on whether a gap is a share of the solution's value or of the bound.
        self._gap = gap / (1 - gap)
        self._function, self.names, self.signs = function, tuple(signs), np.array(list(signs.values()), float)
        self.values: Floats = np.empty((0, len(signs)))
        """(options, criteria)"""
        self.attributes: list[dict[str, Any]] = []
        self._rows: dict[tuple[float, ...], int] = {}
        self._answers = FIFOCache[tuple[float, ...], int](CACHED_ANSWERS)
        self._fault: str | None = None
        self._front: Sandwich | None = None
        """The options and half-spaces of the answers so far. None until the criteria's spreads are known."""
        self._efficient: set[int] = set()
        """The options that were best for weights that no solver would overlook on any criterion."""
        rows = [self.ask(axis) for axis in np.diag(self.signs)]
        leaders = self.values[rows]
        self.ideal: Floats = leaders.diagonal() + self.signs * self._gap * np.abs(leaders.diagonal())
        """The ideal point: no option is better on any criterion."""
        widths, sizes = np.ptp(leaders, axis=0), np.abs(leaders).max(axis=0)
        self.spreads = np.where(widths > 1e-9 * sizes, widths, np.where(sizes > 0, sizes, 1))
        """About how much each criterion varies."""
        self.equal_weights: Floats = self.signs / self.spreads
        """Coefficients that weigh all the criteria about equally."""
        self._front = Sandwich(self.signs * self.spreads, (), np.empty((0, len(signs))), np.empty(0))
        for key, row in self._answers.items():
            self._extend_front(key, row)
        # With two criteria this is the one call that shows whether anything lies between the ends.
        self.ask(self.equal_weights)

    def require_consistency(self) -> None:
        """Raise ExtensionError if the function has ever contradicted itself."""
        if self._fault:
            raise ExtensionError(self._fault)

    def most(self, coefficients: Floats) -> float:
        """Return an upper bound on a weighted sum, and find an undominated option within the gap of it."""
        if not coefficients.any():
            self.ask(self.equal_weights)
            return 0.0
        reached, bound = self._optimum(coefficients)
        if not coefficients.all():
            nudge = np.where(coefficients == 0, self.equal_weights, 0) * np.abs(coefficients * self.spreads).max()
            for share in TIE_BREAKS:
                if self._is_reached_efficiently(coefficients, reached):
                    break
                self._optimum(nudged := coefficients + share * nudge)
                if self.values[(self.values @ nudged).argmax()] @ coefficients >= reached - self.slack(coefficients):
                    break
        return max(bound, float((self.values @ coefficients).max()))

    def _is_reached_efficiently(self, coefficients: Floats, reached: float) -> bool:
        with _ONE_CALL_AT_A_TIME:
            return bool((self.values[list(self._efficient)] @ coefficients >= reached - self.slack(coefficients)).any())

    def roughly_most(self, coefficients: Floats, deadline: Deadline) -> float:
        """Return an upper bound on a weighted sum, and find an option within `ROUGH_GAP` of it if there is time.

        The calls go to the widest gap of the whole front while that is cheap, since each then serves many sums.
        """
        if not coefficients.all():
            return self.most(coefficients)
        allowed = np.abs(coefficients) @ (ROUGH_GAP * self.spreads + self._gap * np.abs(self.ideal))
        while True:
            self.require_consistency()
            front = cast(Sandwich, self._front)
            bound, reached = float(front.ceiling(coefficients[None])[0]), float((self.values @ coefficients).max())
            if bound - reached <= allowed or deadline.expired:
                return max(bound, reached)
            if len(self.signs) > MOST_TRACED_CRITERIA or len(front.bounds) >= MOST_TRACED:
                return self.most(coefficients)
            if front.has_solved(widest := front.direction(front.widest[1])):
                return self.most(coefficients)
            self.ask(widest)
            if self._front is front:
                return self.most(coefficients)

    def _extend_front(self, key: tuple[float, ...], row: int) -> None:
        if self._front is None:
            return
        if (effects := np.abs(key * self.spreads)).min() >= TIE_BREAKS[0] / 2 * effects.max():
            self._efficient.add(row)
        if len(self._front.bounds) < MOST_HALF_SPACES:
            reached, point = float(self.values[row] @ key), Point.unscored(row, self.values[row].copy())
            self._front = self._front.extended(point, np.array(key), reached + self._gap * abs(reached))

    def _optimum(self, coefficients: Floats) -> tuple[float, float]:
        """Return a weighted sum that a known option reaches, and a bound. Calls the function only if it has to."""
        with _ONE_CALL_AT_A_TIME:
            self.require_consistency()
            if _key(coefficients) not in self._answers and (implied := self._implied(coefficients)):
                return implied
            row = self.ask(coefficients)
            reached = float(self.values[row] @ coefficients)
            return reached, reached + self._gap * abs(reached)

    def _implied(self, coefficients: Floats) -> tuple[float, float] | None:
        """Derive `_optimum` from earlier answers, or return None.

        An option that is best for some directions is best for their non-negative combinations.
        """
        from scipy.optimize import nnls

        leader = self.values[(self.values @ coefficients).argmax()]
        asked = np.array(list(self._answers))
        sums = (asked * self.values[list(self._answers.values())]).sum(axis=1)
        if not (leads := asked @ leader >= sums - self.slack(asked)).any():
            return None
        directions, target = asked[leads] * self.spreads, coefficients * self.spreads
        lengths = np.linalg.norm(directions, axis=1)
        shares, residual = nnls((directions / lengths[:, None]).T, target, maxiter=50 * len(directions))
        if residual > IN_CONE * np.linalg.norm(target):
            return None
        reached = float(leader @ coefficients)
        return reached, reached + self._gap * float(shares / lengths @ np.abs(sums[leads]))

    def slack(self, coefficients: Floats) -> Any:
        """Return the rounding error of a weighted sum. Sums that differ by no more are equal."""
        return np.abs(coefficients) @ (SIZE_TOLERANCE * np.abs(self.values).max(axis=0))

    def ask(self, coefficients: Floats) -> int:
        """Return the number of the option that the function gives for these coefficients. Answers are cached."""
        key = _key(coefficients)
        with _ONE_CALL_AT_A_TIME:
            self.require_consistency()
            if key not in self._answers:
                known, row = len(self.values), self._add(self._call(key))
                self._answers[key] = row
                self._check([key], slice(None))
                if row == known:
                    self._check(list(self._answers), slice(row, None))
                self._extend_front(key, row)
            return self._answers[key]

    def _call(self, key: tuple[float, ...]) -> dict[str, Any]:
        try:
            answer = self._function(dict(zip(self.names, key, strict=True)))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise ExtensionError(f"the optimiser raised {cause} (for the weights {self._named(key)})") from error
        try:
            return _attributes(answer, self.names)
        except ValueError as error:
            raise ExtensionError(f"the optimiser returned {error} (for the weights {self._named(key)})") from None

    def _add(self, attributes: dict[str, Any]) -> int:
        values = tuple(float(tidy(attributes[name])) for name in self.names)
        if values not in self._rows:
            self.attributes.append(attributes)
            self.values = np.vstack([self.values, values])
            self._rows[values] = len(self.values) - 1
        return self._rows[values]

    def _check(self, asked: list[tuple[float, ...]], rivals: slice) -> None:
        """Check that no rival beats an answer by more than the gap. Every bound rests on that, so a fault is final."""
        weights, answers, others = np.array(asked), self.values[[self._answers[k] for k in asked]], self.values[rivals]
        allowed = self.slack(weights) + SPREAD_TOLERANCE * np.abs(weights) @ np.ptp(self.values, axis=0)
        sums = (weights * answers).sum(axis=1)
        excess = weights @ others.T - (sums + self._gap * np.abs(sums) + allowed)[:, None]
        if excess.max() > 0:
            at, rival = np.unravel_index(excess.argmax(), excess.shape)
            self._fault = (
                f"the optimiser does not maximise the weighted sum, so no bound would hold: for the weights"
                f" {self._named(asked[at])} it returned {self._named(answers[at])}, but its own option"
                f" {self._named(others[rival])} is better. Check its signs, and load the problem again with"
                " gap= at least its solver's relative gap"
            )
            self.require_consistency()

    def _named(self, numbers: Any) -> str:
        return listing((f"{name}={number:.9g}" for name, number in zip(self.names, numbers, strict=True)), 30)

    def row_of(self, values: Floats) -> int | None:
        """Find the option with these values, or return None.

        A stored option counts once the function returns it again.
        """
        key, calls = tuple(values.tolist()), 0
        while key not in self._rows and calls < MOST_SEARCH_CALLS:
            known, calls = len(self.values), calls + 1
            if (coefficients := self._most_favourable(values)) is None:
                break
            self.most(coefficients)
            if len(self.values) == known:
                break
        return self._rows.get(key)

    def _most_favourable(self, values: Floats) -> Floats | None:
        """Find the coefficients under which these values lead the known options by most. None if they never lead."""
        from scipy.optimize import linprog

        leads = (values - self.values) * self.equal_weights
        if not np.isfinite(leads).all():
            return None
        margin = np.eye(1, len(values) + 1, len(values))
        rows = np.column_stack([-leads, np.ones(len(leads))])
        found = linprog(
            -margin[0], rows, np.zeros(len(rows)), 1 - margin, [1], [(0, 1)] * len(values) + [(-1e-9, None)]
        )
        return np.maximum(found.x[:-1], 0) * self.equal_weights if found.success else None


def _key(coefficients: Floats) -> tuple[float, ...]:
    return tuple((coefficients / np.abs(coefficients).max() + 0.0).tolist())


def _attributes(answer: object, criteria: tuple[str, ...]) -> dict[str, Any]:
    """Return a JSON-compatible copy of an answer, or raise ValueError with a description of what is wrong."""
    if not isinstance(answer, Mapping):
        raise ValueError(f"{brief(answer)}, not a dict of the option's attributes")
    if missing := [name for name in criteria if name not in answer]:
        raise ValueError(
            f"a dict that lacks {listing(map(repr, missing))}; it has {listing(map(brief, answer)) or 'no key'}"
        )
    attributes = {}
    for name, value in answer.items():
        if not isinstance(name, str):
            raise ValueError(f"a dict with the key {brief(name)}, which is not text")
        try:
            plain = float(value) if isinstance(value, Decimal | Fraction) else value
            attributes[name] = to_jsonable_python(plain, inf_nan_mode="null", fallback=_plain)
        except (ValueError, TypeError):
            raise ValueError(
                f"{name} = {brief(value)}, which is not a number, text, or a list or dict of those"
            ) from None
    for name in criteria:
        number = attributes[name]
        if not isinstance(number, int | float) or not abs(number) < 1e300:
            raise ValueError(f"{name} = {brief(answer[name])}, which is not a finite number")
    return attributes


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(type(value).__name__)
