"""The best corner of a box of raw values: a rival that is at least as good as every option in the box."""

from typing import NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.model.terms import ITSELF, Linear
from regretopt.spaces.base import Extent
from regretopt.spaces.scored import ScoredSpace
from regretopt.tolerances import WHOLE_NUMBER
from regretopt.utility.basis import Basis
from regretopt.utility.curve_table import CurveTable
from regretopt.utility.polytope import Polytope


class Rivals(NamedTuple):
    """Under any weights w, no option in box i is worth more than features[i] @ w + extra[i]."""

    features: Floats
    extra: Floats
    spreads: Floats
    """How much each feature varies within each box, up to 1."""


class Corners:
    def __init__(self, space: ScoredSpace, polytope: Polytope) -> None:
        self._basis, self._polytope = CurveTable(space.basis), polytope
        self.whole: Bools = np.array([_is_whole(quantity) for quantity in space.basis.quantities], bool)
        self._tastes = [np.append(owner, worths) for owner, worths in polytope.tastes]
        self._most_levels = [
            float(space.ceiling(np.isin(np.arange(polytope.dimension), taste)[None] * 1.0)[0]) for taste in self._tastes
        ]
        self._reads = np.eye(len(self.whole))[space.basis.columns]
        self.scale = _knot_extent(space.basis)

    def rounded(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        return (
            np.where(self.whole, np.ceil(low - WHOLE_NUMBER), low),
            np.where(self.whole, np.floor(high + WHOLE_NUMBER), high),
        )

    def of(self, low: Floats, high: Floats) -> Rivals:
        least, most = self._basis.extremes(low, high)
        lower, upper = self._polytope.lower, self._polytope.upper
        features = np.where(upper > 0, most, np.where(lower < 0, least, 0))
        either_sign = (lower < 0) & (upper > 0)
        extra = (most - least)[:, either_sign] @ -lower[either_sign]
        spreads = np.minimum(most - least, 1)
        for taste, levels in zip(self._tastes, self._most_levels, strict=True):
            # An option has one level of a taste, not all of them, and no level is worth more than the taste's weight.
            several = np.flatnonzero((most[:, taste].sum(axis=1) > levels) & (least[:, taste] >= 0).all(axis=1))
            features[np.ix_(several, taste)] = levels * np.eye(1, len(taste))
            spreads[np.ix_(several, taste)] /= len(taste)
        return Rivals(features, extra, spreads)

    def stakes(self, weights: Floats, spreads: Floats) -> Floats:
        """(n, r): by how much each raw column can lower each box's utility below its corner's."""
        lower, upper = self._polytope.lower, self._polytope.upper
        felt = np.abs(weights) - np.where((lower < 0) & (upper > 0), lower, 0)
        for taste in self._tastes:
            felt[:, taste] = felt[:, taste[:1]]
        stakes: Floats = (felt * spreads) @ self._reads
        return stakes

    def gains(self, weights: Floats, low: Floats, high: Floats) -> Floats:
        """(n, r): the utility that each raw column adds from a finite box's low side to its high side."""
        gains: Floats = (weights * (self._basis.features(high) - self._basis.features(low))) @ self._reads
        return gains


def _knot_extent(basis: Basis) -> Extent:
    """For each raw column, the outermost knots of the curves that rise or fall over it."""
    knots: list[list[float]] = [[] for _ in basis.quantities]
    for column, curve in zip(basis.columns, basis.curves, strict=True):
        knots[column] += curve.knots if curve.slopes.any() else ()
    return Extent(*(np.array([end(own or (0.0, 1.0)) for own in knots]) for end in (min, max)))


def _is_whole(quantity: Linear) -> bool:
    """Whether it is a sum of whole numbers, each present or not, as the column of a level or a wish is."""
    numbers = (quantity.constant, *quantity.terms.values())
    indicators = bool(quantity.terms) and all(index != ITSELF for _, index in quantity.terms)
    return indicators and all(float(number).is_integer() for number in numbers)
