"""What a search returns."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from regretopt.deadline import Deadline
from regretopt.model.options import Option
from regretopt.spaces.base import Point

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


@dataclass(frozen=True)
class Witness:
    """Weights under which the rival beats everything in the set, and by how much."""

    weights: dict[str, float]
    rival: Option
    regret: float


@dataclass(frozen=True)
class SampleNote:
    """The bounds are for a sample of this size. Where it was drawn from a prior, a fresh one checks the value."""

    size: int
    out_of_sample: float | None = None
    standard_error: float | None = None


@dataclass(frozen=True)
class Result:
    """The optimum lies in [lower, upper], and `options` is proven to achieve `value`."""

    status: Status
    objective: str
    value: float
    lower: float
    upper: float
    options: tuple[Option, ...]
    witness: Witness | None = None
    money: float | None = None
    """A bound on the regret in the unit of the money criterion, where one exists."""
    sample: SampleNote | None = None
    seconds: dict[str, float] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return {"set" if key == "options" else key: value for key, value in asdict(self).items()}
