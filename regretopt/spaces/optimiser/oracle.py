"""Calls the user's function, checks what it returns, and remembers it."""

import threading
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from regretopt.arrays import Floats
from regretopt.display import brief
from regretopt.errors import ExtensionError, listing
from regretopt.model.configurations import tidy

Optimise = Callable[[dict[str, float]], Mapping[str, Any]]

TIE_BREAKS = (1e-4, 1e-7)
"""What a criterion of no weight gets in a second call, as a share of the greatest effect."""
SLIP_OF_SPREAD, SLIP_OF_SIZE = 1e-6, 1e-11
"""An answer may fall this short of another option, as a solver's tolerances and rounding allow."""
MOST_REMEMBERED = 20_000
MOST_SEARCH_CALLS = 60

_ONE_CALL_AT_A_TIME = threading.RLock()


class Oracle:
    """Options are numbered as they turn up. Those that agree on every criterion are one."""

    def __init__(self, function: Optimise, signs: Mapping[str, float]) -> None:
        """`signs` is 1 for each criterion where more is better, and -1 where less is."""
        self._function, self.names, self.signs = function, tuple(signs), np.array(list(signs.values()), float)
        self.values: Floats = np.empty((0, len(signs)))
        """(options, criteria)"""
        self.attributes: list[dict[str, Any]] = []
        self._rows: dict[tuple[float, ...], int] = {}
        self._answers: dict[tuple[float, ...], int] = {}
        self._fault: str | None = None
        rows = [self.ask(axis) for axis in np.diag(self.signs)]
        leaders = self.values[rows]
        self.ideal: Floats = leaders.diagonal()
        widths, sizes = np.ptp(leaders, axis=0), np.abs(leaders).max(axis=0)
        self.spreads = np.where(widths > 1e-9 * sizes, widths, np.where(sizes > 0, sizes, 1))
        """About how much each criterion varies."""
        self.all_round: Floats = self.signs / self.spreads

    def require_trust(self) -> None:
        if self._fault:
            raise ExtensionError(self._fault)

    def most(self, coefficients: Floats) -> float:
        """The greatest weighted sum. Afterwards an option that reaches it, and that none dominates, is known."""
        if not coefficients.any():
            self.ask(self.all_round)
            return 0.0
        row = self.ask(coefficients)
        reached = self.values[row] @ coefficients
        if not coefficients.all():
            nudge = np.where(coefficients == 0, self.all_round, 0) * np.abs(coefficients * self.spreads).max()
            for share in TIE_BREAKS:
                row = self.ask(coefficients + share * nudge)
                if self.values[row] @ coefficients >= reached - self.slack(coefficients):
                    break
        return float((self.values @ coefficients).max())

    def slack(self, coefficients: Floats) -> Any:
        """Weighted sums that differ by no more than this are equal."""
        return np.abs(coefficients) @ (SLIP_OF_SIZE * np.abs(self.values).max(axis=0))

    def ask(self, coefficients: Floats) -> int:
        key = tuple((coefficients / np.abs(coefficients).max() + 0.0).tolist())
        with _ONE_CALL_AT_A_TIME:
            self.require_trust()
            if key not in self._answers:
                known, row = len(self.values), self._add(self._call(key))
                if len(self._answers) >= MOST_REMEMBERED:
                    del self._answers[next(iter(self._answers))]
                self._answers[key] = row
                self._check([key], slice(None))
                if row == known:
                    self._check(list(self._answers), slice(row, None))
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
        """Every bound rests on the answers being optimal, so after one that is not, none is given."""
        weights, answers, others = np.array(asked), self.values[[self._answers[k] for k in asked]], self.values[rivals]
        allowed = self.slack(weights) + SLIP_OF_SPREAD * np.abs(weights) @ np.ptp(self.values, axis=0)
        excess = weights @ others.T - ((weights * answers).sum(axis=1) + allowed)[:, None]
        if excess.max() > 0:
            at, rival = np.unravel_index(excess.argmax(), excess.shape)
            self._fault = (
                f"the optimiser does not maximise the weighted sum, so no bound would hold: for the weights"
                f" {self._named(asked[at])} it returned {self._named(answers[at])}, but its own option"
                f" {self._named(others[rival])} is better. Check its signs, set any solver's gap to 0,"
                " and load the problem again"
            )
            self.require_trust()

    def _named(self, numbers: Any) -> str:
        return listing((f"{name}={number:.9g}" for name, number in zip(self.names, numbers, strict=True)), 30)

    def row_of(self, values: Floats) -> int | None:
        """An option of an earlier process is believed only once the function has returned it again."""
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
        """The coefficients under which these values lead the known options by most. None if they always trail."""
        from scipy.optimize import linprog

        leads = (values - self.values) * self.all_round
        if not np.isfinite(leads).all():
            return None
        margin = np.eye(1, len(values) + 1, len(values))
        rows = np.column_stack([-leads, np.ones(len(leads))])
        found = linprog(
            -margin[0], rows, np.zeros(len(rows)), 1 - margin, [1], [(0, 1)] * len(values) + [(-1e-9, None)]
        )
        return np.maximum(found.x[:-1], 0) * self.all_round if found.success else None


def _attributes(answer: object, criteria: tuple[str, ...]) -> dict[str, Any]:
    """A copy that JSON can hold, as a saved interview must. Raises ValueError with what was returned instead."""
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
