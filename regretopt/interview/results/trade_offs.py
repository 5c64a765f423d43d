"""Computes marginal rates of substitution: how much of one criterion a unit of each other is worth.

A rate is a ratio of two linear functions of the weights. Its proven range comes from Dinkelbach's method over the
weights that the answers allow, and its likely value from the posterior.
"""

from dataclasses import dataclass

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.display import Displayed
from regretopt.errors import InputError
from regretopt.interview.state import InterviewState
from regretopt.model.names import label
from regretopt.regret.adversaries.base import WorstCase, against_one_rival
from regretopt.regret.union import over_union
from regretopt.spaces.base import Point
from regretopt.tolerances import CLOSED
from regretopt.utility.criteria import Criterion
from regretopt.utility.polytope import WeightSet

NUDGE = 1e-4
"""Slopes are measured this far to each side, as a share of the range, so that at a bend they are the mean of two."""
QUANTILES = (0.05, 0.5, 0.95)


@dataclass(frozen=True, repr=False)
class TradeOff(Displayed):
    """What one unit of a criterion is worth, in units of another, at the recommendation."""

    name: str
    """The criterion's name."""
    low: float
    """The least worth that the answers allow, on the conditions of `max_regret`."""
    likely: float
    """The median worth among people who answered like this."""
    high: float
    """The greatest worth that the answers allow. It is infinite if the other criterion may be worth nothing here."""
    probable: tuple[float, float]
    """An estimate of the range that holds the worth for nine in ten of those people."""
    step: str
    """The change that has this worth, in words, such as "1 kg less"."""


def is_numeraire(criterion: Criterion) -> bool:
    """Whether worth can be counted in this criterion: it is a number of which more, or less, is better."""
    return criterion.prefer in ("high", "low") and not (criterion.is_categorical or criterion.is_personal)


def trade_offs(state: InterviewState, values: dict[str, float | str], name: str, deadline: Deadline) -> list[TradeOff]:
    """Returns the worth of each other criterion that varies, in units of `name`, at an option with these raw values."""
    scale, weights = state.problem.scale, state.belief.weights
    numeraire = scale.index(name)
    title = scale.criteria[numeraire].title
    if not is_numeraire(scale.criteria[numeraire]):
        raise InputError(f'worth cannot be counted in {title}: name a numeric criterion that prefers "high" or "low"')
    cost, _ = _unit_step(state, values, numeraire)
    start = _maximum(weights, cost / np.abs(cost).max(), deadline) if cost.any() else None
    if start is None or start.attained <= CLOSED:
        raise InputError(f"worth cannot be counted in {title}, since a change in it is worth nothing at this option")
    can_be_negative = _maximum(weights, -cost / np.abs(cost).max(), deadline).bound > CLOSED
    (sample, chances), found = state.belief.posterior.sample, []
    for at, (criterion, axis) in enumerate(zip(scale.criteria, scale.axes, strict=True)):
        if at == numeraire or axis.is_constant:
            continue
        gain, step = _unit_step(state, values, at)
        low, high = -np.inf, np.inf
        if not can_be_negative:
            low, high = (
                sign * _greatest_ratio(weights, sign * gain, cost, start.weights, deadline) for sign in (-1, 1)
            )
            low = max(low, 0.0) if weights.certain.ceiling(-gain) <= 0 else low
        with np.errstate(divide="ignore", invalid="ignore"):
            rates = np.where(sample @ gain == 0, 0.0, (sample @ gain) / (sample @ cost))
        # The posterior allows for slips, so it can stray beyond the range, whose conditions are assumed here.
        quantiles = np.quantile(rates, QUANTILES, weights=chances, method="inverted_cdf")
        least, likely, most = (np.clip(quantiles, low, high) + 0.0).tolist()
        found.append(TradeOff(criterion.name, low + 0.0, likely, high + 0.0, (least, most), step))
    return found


def _unit_step(state: InterviewState, values: dict[str, float | str], at: int) -> tuple[Floats, str]:
    """Returns the change of features that one unit of a criterion makes near these values, and that unit in words."""
    scale = state.problem.scale
    criterion, axis = scale.criteria[at], scale.axes[at]
    own = values[criterion.name]

    def features(value: float | str) -> Floats:
        return scale.features_of({criterion.name: value})

    if criterion.is_personal:
        return features(1.0) - features(0.0), "having it"
    if criterion.order:
        levels, place = list(map(label, criterion.order)), criterion.position(own) or 0.0
        upper = round(place * (len(levels) - 1)) + (place <= axis.low)
        lower, higher = levels[(upper := min(upper, len(levels) - 1)) - 1 : upper + 1]
        return features(higher) - features(lower), f"{higher} instead of {lower}"
    if criterion.is_categorical:
        others = [features(level) for level in axis.levels or () if (features(level) != features(own)).any()]
        return features(own) - np.mean(others or [features(own)], axis=0), f"{label(own)} instead of an average other"
    here, nudge = float(own), NUDGE * (axis.high - axis.low or 1.0)
    below, above = here - nudge * (here - nudge >= axis.low), here + nudge * (here + nudge <= axis.high)
    above += nudge * (above == below)
    slopes, one = (features(above) - features(below)) / (above - below), f"1 {state.problem.unit_of(criterion) or ''}"
    return (-slopes, f"{one.strip()} less") if criterion.prefer == "low" else (slopes, f"{one.strip()} more")


def _maximum(weights: WeightSet, direction: Floats, deadline: Deadline) -> WorstCase:
    """Maximises direction . w over a set of weights that is not empty."""
    rival, nothing = Point.unscored(None, direction), np.zeros((1, len(direction)))
    case = over_union(weights, lambda polytope: against_one_rival(rival, polytope, nothing), deadline)
    assert case is not None
    return case


def _greatest_ratio(weights: WeightSet, above: Floats, below: Floats, start: Floats, deadline: Deadline) -> float:
    """Returns the supremum of above . w / below . w, or infinity if none is proven in time.

    The denominator must not be negative for any of the weights, and must be positive at `start`.
    """
    if not above.any():
        return 0.0
    sizes = np.abs(above).max(), np.abs(below).max()
    above, below, point = above / sizes[0], below / sizes[1], start
    while not deadline.expired and below @ point > CLOSED:
        ratio = (above @ point) / (below @ point)
        case = _maximum(weights, (above - ratio * below) / max(1.0, abs(ratio)), deadline)
        if case.bound <= CLOSED:
            return float(ratio * sizes[0] / sizes[1])
        if case.attained <= CLOSED / 2:
            break  # the solver can neither improve on this ratio nor prove it
        point = case.weights
    return np.inf
