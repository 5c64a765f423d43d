"""The kinds of value function, each a weighted sum of fixed curves. A criterion gets the first kind that suits it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.errors import InputError
from regretopt.model.names import fold, label
from regretopt.model.terms import Linear
from regretopt.tolerances import TINY
from regretopt.utility.basis import FLAT, Polyline
from regretopt.utility.criteria import Axis, Criterion, Quantities

Role = Literal["share", "shape", "worth"]
"""What a parameter is. A criterion's shares sum to its weight.

A shape is a share that only bends the curve, and that users never name. A worth is a level's part-worth, between 0 and
the criterion's weight.
"""

SPARSITY = 2.5
"""The prior's standard deviation of the log-odds in a mix of shapes. It is wide, so that one shape can dominate."""
LOGARITHM_KNOTS = 24
LINE_ODDS = 1.5
"""The logarithm of how much the prior favours the straight line, and the logarithm, over one ramp."""
HALF_RISE = 0.2
"""A threshold rises from this share of the scale before a knot to as much after it."""
SEGMENTS_A_SIDE = 6
PEAK_ODDS = 1.5
"""A peak's odds in the prior are its share of the options to this power."""
HAS_LEVEL = Polyline((0.0, 1.0), (0.0, 1.0))
FAVOURITE_ODDS = 0.55
"""With this multiple of its log-frequency added to its score, a level is the favourite about as often as it occurs."""
KEENNESS = 0.7
"""The logarithm of the median rate at which part-worths fall behind the favourite's."""
STATED_LEAD = 0.5
EVEN_ODDS = 2.0
"""The logarithm of how much the prior favours even spacing over one step."""


class Term(NamedTuple):
    """One unknown parameter, and the curve that it multiplies: 0 at the worst, 1 at the best."""

    name: str
    curve: Polyline
    column: int = 0
    """Which of its criterion's raw columns the curve reads."""
    role: Role = "share"
    is_proven: bool = True
    """Whether regret bounds cover this term. If not, only the Bayesian belief uses it."""


@dataclass(frozen=True)
class ValueFunction(ABC):
    """A criterion's value is the sum of its terms. The defaults suit one number with one unknown weight."""

    criterion: Criterion
    axis: Axis

    @classmethod
    @abstractmethod
    def claims(cls, criterion: Criterion, axis: Axis) -> bool:
        """Test whether this kind of value function suits the criterion."""

    @abstractmethod
    def terms(self) -> list[Term]:
        """Return the function's terms, of which the first is a share."""

    def quantities(self, source: Quantities) -> list[Linear]:
        """Return the raw columns that a space must measure."""
        return [source.number(self.criterion)]

    def raw(self, value: float | str | None) -> list[float]:
        """Return the values of those columns for an option whose number or level was logged."""
        if (position := self.criterion.position(value)) is None:
            raise InputError(f"{self.criterion.name} can no longer be {'unknown' if value is None else label(value)}")
        return [position]

    def profile(self, normals: Floats) -> Floats:
        """Sample the default prior: map standard Gaussians (terms, n) to each term's multiple of the weight."""
        return np.ones_like(normals)

    def through(self, *points: tuple[float, float]) -> Polyline:
        """Return the curve through these (raw value, height) points, in any order."""
        knots, heights = zip(*sorted(dict(points).items()), strict=True)
        return Polyline(knots, heights)

    @property
    def ends(self) -> tuple[float, float]:
        """The worst and the best raw value. A constant criterion's are one unit apart."""
        low, high = self.axis.low, self.axis.high
        step = max(1.0, abs(low)) * self.axis.is_constant
        return (high, low - step) if self.criterion.prefer == "low" else (low, high + step)


def sparse_mix(normals: Floats, log_odds: Floats) -> Floats:
    """Return shares (terms, n) that sum to 1, by a softmax. Single precision is enough, and much quicker."""
    odds = np.exp(SPARSITY * normals.astype(np.float32, copy=False) + log_odds.astype(np.float32)[:, None]).astype(
        float
    )
    return odds * (1 / odds.sum(axis=0))


class Diminishing(ValueFunction):
    """Diminishing returns: any mix of the straight line and of ramps that level off at a knot.

    Those mixes are exactly the concave piecewise-linear functions on the knots. Where less is better, people also think
    in ratios, so that 100 off 500 feels like more than 100 off 5,000. That is convex, and is a term of its own.

    Some people have a threshold, below which a criterion is worth nothing. The belief allows for that, so that it does
    not dismiss a criterion too early. The regret bound does not, since it could then never close: someone might care
    only about an interval that no question has shown.
    """

    @classmethod
    def claims(cls, criterion: Criterion, axis: Axis) -> bool:
        return axis.is_curved and bool(axis.inner_knots)

    def terms(self) -> list[Term]:
        (worst, best), name, enough = self.ends, self.criterion.name, self.axis.enough
        terms = [Term(name, self.through((worst, 0.0), (best, 1.0)))]
        if self._in_ratios:
            knots = np.geomspace(best, worst, LOGARITHM_KNOTS).tolist()
            heights = np.linspace(1, 0, LOGARITHM_KNOTS).tolist()
            terms.append(Term(f"{name}[in ratios]", self.through(*zip(knots, heights, strict=True)), role="shape"))
        terms += [
            Term(f"{name}[enough at {knot:.15g}]", self.through((worst, 0.0), (knot, 1.0), (best, 1.0)), role="shape")
            for knot in self.axis.inner_knots
            if enough is None or (enough - knot) * (best - worst) > 0
        ]
        return terms + self._thresholds

    @cached_property
    def _thresholds(self) -> list[Term]:
        if not self.axis.is_listed or self.axis.enough is not None:
            return []
        (worst, best), terms = self.ends, []
        places = {round((knot - worst) / (best - worst), 1) for knot in self.axis.inner_knots}
        for middle in sorted(place for place in places if place > HALF_RISE):
            start, end = (worst + (middle + side) * (best - worst) for side in (-HALF_RISE, HALF_RISE))
            top = [(end, 1.0)] if middle + HALF_RISE < 0.99 else []
            curve = self.through((worst, 0.0), (start, 0.0), *top, (best, 1.0))
            terms.append(Term(f"{self.criterion.name}[threshold at {middle}]", curve, role="shape", is_proven=False))
        return terms

    @property
    def _in_ratios(self) -> bool:
        return self.criterion.prefer == "low" and self.axis.is_listed and 0 < 1.5 * self.axis.low < self.axis.high

    def profile(self, normals: Floats) -> Floats:
        return sparse_mix(normals, LINE_ODDS * (np.arange(len(normals)) <= self._in_ratios))


class Ideal(ValueFunction):
    """A single-peaked value: a mix of linear and quadratic losses around candidate ideal points."""

    @classmethod
    def claims(cls, criterion: Criterion, axis: Axis) -> bool:
        return criterion.prefer == "ideal" and not axis.is_constant

    @property
    def _peaks(self) -> tuple[float, ...]:
        axis = self.axis
        return (axis.knots or (axis.low, axis.high)) if axis.ideal is None else (axis.ideal,)

    def terms(self) -> list[Term]:
        name = self.criterion.name
        shapes = {
            f"{name}[{word} {peak:.15g}]": self._falling(peak, power)
            for peak in self._peaks
            for word, power in (("at", 1), ("around", 2))
        }
        terms = [Term(name, curve, role="shape") for name, curve in shapes.items()]
        return [terms[0]._replace(name=name, role="share"), *terms[1:]]

    def _falling(self, peak: float, power: int) -> Polyline:
        """Return the curve that falls from 1 at the value nearest to the peak to 0 at the far end of the scale."""
        low, high = self.axis.low, self.axis.high
        furthest, nearest = max(peak - low, high - peak), max(low - peak, peak - high, 0)
        distances = np.append(0, np.linspace(nearest, furthest, 1 + (SEGMENTS_A_SIDE if power > 1 else 1)))
        heights = (furthest**power - distances**power) / (furthest**power - nearest**power)
        return self.through(
            *((float(peak + side * d), float(h)) for d, h in zip(distances, heights, strict=True) for side in (-1, 1))
        )

    def profile(self, normals: Floats) -> Floats:
        shares = self.axis.frequencies if len(self.axis.frequencies) == len(self._peaks) else [1.0] * len(self._peaks)
        return sparse_mix(normals, PEAK_ODDS * np.log(np.repeat(shares, 2) + 0.01))


class Segmented(ValueFunction):
    """A monotone piecewise-linear value, with one weight for each segment between the stated `breaks`."""

    @classmethod
    def claims(cls, criterion: Criterion, axis: Axis) -> bool:
        return any(axis.low < knot < axis.high for knot in criterion.breaks or ())

    def terms(self) -> list[Term]:
        low, high = self.axis.low, self.axis.high
        knots = [low, *(knot for knot in self.criterion.breaks or () if low < knot < high), high]
        left, right = (1.0, 0.0) if self.criterion.prefer == "low" else (0.0, 1.0)
        return [
            Term(
                f"{self.criterion.name}[{label(start)}..{label(end)}]",
                self.through((low, left), (start, left), (end, right), (high, right)),
            )
            for start, end in pairwise(knots)
        ]

    def profile(self, normals: Floats) -> Floats:
        """Sample uniformly among the ways to split the weight."""
        from scipy.special import log_ndtr

        exponentials = TINY - log_ndtr(normals.astype(float))
        return exponentials / exponentials.sum(axis=0)


class Straight(ValueFunction):
    """A linear value, from 0 at the worst to 1 at the best."""

    @classmethod
    def claims(cls, criterion: Criterion, axis: Axis) -> bool:
        return True

    def terms(self) -> list[Term]:
        worst, best = self.ends
        return [Term(self.criterion.name, self.through((worst, 0.0), (best, 1.0)))]


class Taste(ValueFunction):
    """A categorical criterion with no agreed order, which has a part-worth for each level."""

    @classmethod
    def claims(cls, criterion: Criterion, axis: Axis) -> bool:
        return criterion.prefer == "any"

    @property
    def levels(self) -> tuple[str, ...]:
        return self.axis.levels or ()

    def terms(self) -> list[Term]:
        """Return the weight and the part-worths. A stated favourite is worth the whole weight."""
        name, favourite = self.criterion.name, self._favourite
        worths = [
            Term(f"{name}[{level}]", FLAT if at == favourite else HAS_LEVEL, at, "worth")
            for at, level in enumerate(self.levels)
        ]
        return [Term(name, FLAT) if favourite is None else Term(name, HAS_LEVEL, favourite), *worths]

    @property
    def _favourite(self) -> int | None:
        stated = self.axis.favourite
        return None if stated is None else list(map(fold, self.levels)).index(fold(stated))

    def quantities(self, source: Quantities) -> list[Linear]:
        return [source.level(self.criterion, level) for level in self.levels]

    def raw(self, value: float | str | None) -> list[float]:
        taken = None if value is None else fold(value)
        return [float(fold(level) == taken) for level in self.levels]

    def profile(self, normals: Floats) -> Floats:
        """Sample uniform part-worths or, where people have favourites, ones that decay from the favourite's."""
        if not self.axis.is_curved:
            from scipy.special import ndtr

            profile = ndtr(normals)
        else:
            scores = normals + np.append(0, FAVOURITE_ODDS * np.log(np.array(self.axis.level_shares) + 1e-3))[:, None]
            top = scores[1:].max(axis=0) + (0 if self._favourite is None else STATED_LEAD)
            profile = np.exp(np.minimum(scores - top, 0) * np.exp(KEENNESS + normals[0]))
        profile[0] = 1
        return profile


class Uneven(ValueFunction):
    """An ordinal criterion whose levels may be unevenly spaced: a mix of the straight line and of single steps."""

    @classmethod
    def claims(cls, criterion: Criterion, axis: Axis) -> bool:
        return axis.is_curved and (axis.high - axis.low) * (len(criterion.order or "_") - 1) > 1.5

    def terms(self) -> list[Term]:
        (worst, best), name, order = self.ends, self.criterion.name, self.criterion.order or ()
        places = [at / (len(order) - 1) for at in range(len(order))]
        steps = [
            Term(
                f"{name}[at least {label(level)}]",
                self.through((min(below, worst) - 1, 0.0), (below, 0.0), (place, 1.0), (best + 1, 1.0)),
                role="shape",
            )
            for level, below, place in zip(order[1:], places, places[1:], strict=False)
            if worst < place <= (best if self.axis.enough is None else min(best, self.axis.enough))
        ]
        return [Term(name, self.through((worst, 0.0), (best, 1.0))), *steps]

    def profile(self, normals: Floats) -> Floats:
        return sparse_mix(normals, EVEN_ODDS * (np.arange(len(normals)) == 0))


KINDS: tuple[type[ValueFunction], ...] = (Taste, Ideal, Segmented, Uneven, Diminishing, Straight)


def value_function(criterion: Criterion, axis: Axis) -> ValueFunction:
    return next(kind for kind in KINDS if kind.claims(criterion, axis))(criterion, axis)
