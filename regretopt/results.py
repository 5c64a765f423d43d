"""The results of a search: `Result`, its witness and its status."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.display import Displayed, Row, brief
from regretopt.model.options import Option, rows_of
from regretopt.spaces.base import Point
from regretopt.utility.scale import Scale

Status = Literal["optimal", "time_limit", "interrupted", "heuristic"]
Progress = Callable[[float, float], None]
"""Called with the lower and the upper bound whenever either moves."""


def no_progress(lower: float, upper: float) -> None:
    """Ignore progress reports."""


def is_closed(lower: float, upper: float, gap: float, cut_short: bool) -> bool:
    """Return whether bounds on the internal scale are close enough to prove a set optimal.

    A finished search is allowed the tolerances of its MIPs, and a little more only where that is small beside the
    value.
    """
    return upper - lower <= gap * abs(upper) + (1e-12 if cut_short else min(1e-7 + 1e-4 * abs(upper), 1e-6))


def status_of(closed: bool, cut_short: bool, deadline: Deadline) -> Status:
    if closed:
        return "optimal"
    return "heuristic" if not cut_short else "interrupted" if deadline.interrupted else "time_limit"


@dataclass(frozen=True)
class Found:
    """A set of options, with bounds on the optimum on the internal scale."""

    points: list[Point]
    lower: float
    upper: float


@dataclass(frozen=True, repr=False)
class Witness(Displayed):
    """The worst case for a set: weights under which a rival option beats everything in it by the most."""

    weights: dict[str, float]
    """The weights, by the names in `Problem.parameters`."""
    rival: Option
    """The best option under those weights."""
    regret: float
    """The rival's utility less that of the best option in the set."""

    def _mention(self) -> str:
        return f"Witness(rival={brief(self.rival)}, regret={self.regret:.6g})"

    curves: dict[str, float] = field(default_factory=dict)
    """Where value functions may be curved, the part of each weight that lies on each bend. The rest is linear."""

    @classmethod
    def of(cls, scale: Scale, inner_weights: Floats, rival: Option, inner_regret: float) -> "Witness":
        return cls(
            scale.named(inner_weights), rival, scale.border.loss(max(inner_regret, 0.0)), scale.shapes(inner_weights)
        )


@dataclass(frozen=True, repr=False)
class SampleNote(Displayed):
    """The sample of weights for which a Bayesian result's bounds hold."""

    size: int
    """The number of weight vectors."""
    out_of_sample: float | None = None
    """The set's value on a fresh sample, if the weights were drawn from a prior."""
    standard_error: float | None = None
    """The standard error of `out_of_sample`."""


@dataclass(frozen=True, repr=False)
class Result(Displayed):
    """The result of `solve`. `to_frame` gives a row for each option.

    The optimum lies between `lower` and `upper`, and `options` is proven to achieve `value`.
    """

    status: Status
    """One of "optimal"; "time_limit" or "interrupted" if cut short; "heuristic" if it ended without a proof."""
    objective: str
    """The objective that was asked for."""
    value: float
    """The value of the objective that the set is proven to achieve."""
    lower: float
    """The optimum is at least this."""
    upper: float
    """The optimum is at most this."""
    options: tuple[Option, ...]
    """The best set that was found."""
    witness: Witness | None = None
    """For regret, the weights under which the set loses most."""
    money: float | None = None
    """A bound on the regret in the unit of the money criterion, where one exists."""
    sample: SampleNote | None = None
    """For expected utility, the sample for which the bounds hold."""
    seconds: dict[str, float] = field(default_factory=dict)
    """The seconds taken to "load" and to "solve", and the part of solving that went to "build" MIPs."""
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict, repr=False)
    """On a relative scale, the span of each numeric criterion that the weights and the regret refer to."""

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data, as `regretopt solve --json` prints it."""
        return {"set" if key == "options" else key: value for key, value in asdict(self).items()}

    def _rows(self) -> list[Row]:
        return rows_of(self.options)
