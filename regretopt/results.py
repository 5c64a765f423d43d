"""What a search returns."""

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
    """The default: tell nobody."""


def is_closed(lower: float, upper: float, gap: float, cut_short: bool) -> bool:
    """Whether bounds in inner units prove a set optimal.

    A finished search is allowed the margins of its MIPs, and a little more only where that is slight beside the value.
    """
    return upper - lower <= gap * abs(upper) + (1e-12 if cut_short else min(1e-7 + 1e-4 * abs(upper), 1e-6))


def status_of(closed: bool, cut_short: bool, deadline: Deadline) -> Status:
    if closed:
        return "optimal"
    return "heuristic" if not cut_short else "interrupted" if deadline.interrupted else "time_limit"


@dataclass(frozen=True)
class Found:
    """A set with bounds on the optimum, in inner units."""

    points: list[Point]
    lower: float
    upper: float


@dataclass(frozen=True, repr=False)
class Witness(Displayed):
    """Weights under which the rival beats everything in the set, and by how much."""

    weights: dict[str, float]
    """By parameter."""
    rival: Option
    """The best option under them."""
    regret: float
    """Its lead over the best of the set."""

    def _mention(self) -> str:
        return f"Witness(rival={brief(self.rival)}, regret={self.regret:.6g})"

    curves: dict[str, float] = field(default_factory=dict)
    """Where values may bend, how much of each criterion's weight lies on which bend. The rest is on a straight line."""

    @classmethod
    def of(cls, scale: Scale, inner_weights: Floats, rival: Option, inner_regret: float) -> "Witness":
        return cls(
            scale.named(inner_weights), rival, scale.border.loss(max(inner_regret, 0.0)), scale.shapes(inner_weights)
        )


@dataclass(frozen=True, repr=False)
class SampleNote(Displayed):
    """The bounds are for a sample of this size. Where it was drawn from a prior, a fresh one checks the value."""

    size: int
    """How many weight vectors."""
    out_of_sample: float | None = None
    """The value on the fresh sample."""
    standard_error: float | None = None
    """Of that estimate."""


@dataclass(frozen=True, repr=False)
class Result(Displayed):
    """The optimum lies in [lower, upper], and `options` is proven to achieve `value`. Its frame has a row for each."""

    status: Status
    """"optimal"; "time_limit" or "interrupted" if cut short; "heuristic" if it ended without a proof."""
    objective: str
    """As asked."""
    value: float
    """What the set is proven to achieve."""
    lower: float
    """The optimum is at least this."""
    upper: float
    """The optimum is at most this."""
    options: tuple[Option, ...]
    """The set."""
    witness: Witness | None = None
    """For regret: the weights under which it loses most."""
    money: float | None = None
    """A bound on the regret in the unit of the money criterion, where one exists."""
    sample: SampleNote | None = None
    """For expected utility: the sample that the bounds are for."""
    seconds: dict[str, float] = field(default_factory=dict)
    """For "load" and "solve", and how much of the latter went to "build" MIPs."""
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict, repr=False)
    """On a relative scale, the span of each numeric criterion that the weights and the regret refer to."""

    def to_dict(self) -> dict[str, Any]:
        """What `regretopt solve --json` prints."""
        return {"set" if key == "options" else key: value for key, value in asdict(self).items()}

    def _rows(self) -> list[Row]:
        return rows_of(self.options)
