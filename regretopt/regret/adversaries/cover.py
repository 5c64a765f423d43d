"""Covers the options with boxes of raw criterion values, and bounds a set's regret against each box.

This is spatial branch and bound. A box is trimmed by the half-spaces that weighted-sum solves have proven, and its
bound is the regret against its best corner. The worst boxes are halved along the column on which that corner
overestimates most.

Where some answers may be wrong, each box also belongs to a region of the weights. If its worst-case weights break too
many answers, the region branches instead, as in `union.py`. `rival_scan.py` explains how one LP's duals bound the
regret against every other rival.
"""

from __future__ import annotations

import heapq
import itertools
from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.deadline import Deadline
from regretopt.model.terms import ITSELF, Linear
from regretopt.search import Pool
from regretopt.solvers.lp import DenseLp, epigraph
from regretopt.spaces.base import Extent
from regretopt.spaces.scored import ScoredSpace
from regretopt.tolerances import CLOSED, WHOLE_NUMBER
from regretopt.utility.basis import Basis
from regretopt.utility.polytope import Polytope, WeightSet

REMEMBERED_DUALS = 48
BATCH = 24
"""The most boxes that are halved at once. Trimming one takes nearly as long as trimming many."""


class Rivals(NamedTuple):
    """Optimistic rivals: under any weights w, no option in box i is worth more than features[i] @ w + extra[i]."""

    features: Floats
    extra: Floats
    spreads: Floats
    """How much each feature varies within each box, up to 1."""


class BoxCorners:
    """Computes the best corner of a box of raw values, and how much each column contributes to its overestimate."""

    def __init__(self, space: ScoredSpace, polytope: Polytope) -> None:
        self._basis, self._polytope = space.basis, polytope
        self.whole: Bools = np.array([_is_whole(quantity) for quantity in space.basis.quantities], bool)
        self._tastes = [np.append(owner, worths) for owner, worths in polytope.tastes]
        self._most_levels = [
            float(space.ceiling(np.isin(np.arange(polytope.dimension), taste)[None] * 1.0)[0]) for taste in self._tastes
        ]
        self._reads = np.eye(len(self.whole))[space.basis.columns]
        self.scale = _knot_extent(space.basis)

    def rounded(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Round the boxes' sides inwards on the columns that take only whole numbers."""
        return (
            np.where(self.whole, np.ceil(low - WHOLE_NUMBER), low),
            np.where(self.whole, np.floor(high + WHOLE_NUMBER), high),
        )

    def of(self, low: Floats, high: Floats) -> Rivals:
        """Return the optimistic rival of each box (n, r)."""
        least, most = self._basis.extremes(low, high)
        lower, upper = self._polytope.lower, self._polytope.upper
        features = np.where(upper > 0, most, np.where(lower < 0, least, 0))
        either_sign = (lower < 0) & (upper > 0)
        extra = (most - least)[:, either_sign] @ -lower[either_sign]
        spreads = np.minimum(most - least, 1)
        for taste, levels in zip(self._tastes, self._most_levels, strict=True):
            # An option has only one level of a categorical criterion, and none is worth more than its weight.
            several = np.flatnonzero((most[:, taste].sum(axis=1) > levels) & (least[:, taste] >= 0).all(axis=1))
            features[np.ix_(several, taste)] = levels * np.eye(1, len(taste))
            spreads[np.ix_(several, taste)] /= len(taste)
        return Rivals(features, extra, spreads)

    def branching_scores(self, weights: Floats, spreads: Floats) -> Floats:
        """Return by how much each raw column can lower each box's utility below its corner's, as (n, r)."""
        lower, upper = self._polytope.lower, self._polytope.upper
        sensitivities = np.abs(weights) - np.where((lower < 0) & (upper > 0), lower, 0)
        for taste in self._tastes:
            sensitivities[:, taste] = sensitivities[:, taste[:1]]
        branching_scores: Floats = (sensitivities * spreads) @ self._reads
        return branching_scores

    def gains(self, weights: Floats, low: Floats, high: Floats) -> Floats:
        """Return the utility that each raw column adds from a finite box's low side to its high side, as (n, r)."""
        gains: Floats = (weights * (self._basis.features(high) - self._basis.features(low))) @ self._reads
        return gains


def _knot_extent(basis: Basis) -> Extent:
    """Return, for each raw column, the outermost knots of the curves that are not flat on it."""
    knots: list[list[float]] = [[] for _ in basis.quantities]
    for column, curve in zip(basis.columns, basis.curves, strict=True):
        knots[column] += curve.knots if curve.slopes.any() else ()
    return Extent(*(np.array([end(own or (0.0, 1.0)) for own in knots]) for end in (min, max)))


def _is_whole(quantity: Linear) -> bool:
    """Test whether a quantity is a whole-number combination of indicators, as that of a level or a wish is."""
    numbers = (quantity.constant, *quantity.terms.values())
    indicators = bool(quantity.terms) and all(index != ITSELF for _, index in quantity.terms)
    return indicators and all(float(number).is_integer() for number in numbers)


class Lead(NamedTuple):
    """An upper bound on how far a rival can be ahead of a set, and the weights at which the LP found the maximum."""

    bound: float
    weights: Floats


class WeightRegion:
    """The weights that satisfy the `kept` answers. The `dropped` ones count as mistakes, and the rest are relaxed."""

    def __init__(
        self, weights: WeightSet, members: Floats, kept: tuple[int, ...] = (), dropped: tuple[int, ...] = ()
    ) -> None:
        self._weights, self._members, self._dropped = weights, members, dropped
        self._spare = weights.mistakes - len(dropped)
        self._kept = kept if self._spare else tuple(at for at in range(len(weights.doubted)) if at not in dropped)
        self._polytope = weights.certain.cut(*(weights.doubted[at] for at in self._kept))
        self._offsets = members - members[0]
        self._size = np.abs(self._offsets).max() or 1.0
        self._lp = DenseLp(epigraph(self._polytope, self._offsets / self._size))
        self._duals = deque[tuple[Floats, float]](maxlen=REMEMBERED_DUALS)

    def lead(self, rival: Floats) -> Lead | None:
        """Maximise a rival's lead over the set by one LP. None if the region is empty."""
        polytope, ahead = self._polytope, rival - self._members[0]
        if (optimum := self._lp.maximise(np.append(ahead, -self._size))) is None:
            return None
        prices, shares = optimum.prices[: len(polytope.rows)], optimum.prices[len(polytope.rows) :]
        shift = prices @ polytope.rows + (shares @ self._offsets / shares.sum() if shares.any() else 0)
        self._duals.append((shift, constant := float(prices @ polytope.limits)))
        return Lead(float(polytope.ceiling(ahead - shift)) + constant, optimum.point[:-1])

    def ceiling(self, rivals: Floats) -> Floats:
        """Bound the lead of each rival (n, d) from the duals of the latest LPs, without solving another."""
        if not self._duals:
            return np.full(len(rivals), np.inf)
        shifts, constant = map(np.array, zip(*self._duals, strict=True))
        bounds: Floats = self._polytope.ceiling((rivals - self._members[0])[:, None] - shifts) + constant
        return bounds.min(axis=1)

    def branches(self, weights: Floats) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
        """Return the (kept, dropped) answers of subregions that exclude these weights and no possible ones.

        The list is empty if these weights break no more answers than are allowed.
        """
        broken = self._weights.broken_by(weights, self._kept + self._dropped)
        if len(broken) <= self._spare:
            return []
        return [
            (tuple(sorted((*self._kept, cut))), tuple(sorted((*self._dropped, *broken[:place]))))
            for place, cut in enumerate(broken[: self._spare + 1])
        ]


@dataclass
class Box:
    """A node of the search: a box of raw values, a region of weights, and a bound on the regret within both."""

    low: Floats
    high: Floats
    region: WeightRegion
    bound: float
    rival: Floats
    extra: float = 0.0
    spreads: Floats | None = None
    weights: Floats | None = None
    """The worst-case weights for this rival, once its LP is solved."""


class BoxCover:
    """Boxes that together contain every option, in a heap ordered by their regret bounds."""

    def __init__(self, pool: Pool, weights: WeightSet, members: Floats) -> None:
        self._pool, self._weights, self._members = pool, weights, members
        self.corners = BoxCorners(pool.space, weights.certain)
        self._regions: dict[tuple[tuple[int, ...], tuple[int, ...]], WeightRegion] = {}
        self._heap: list[tuple[float, int, Box]] = []
        self._ages = itertools.count(0, -1)
        self.lps = 0
        low, high = pool.space.raw.extent
        whole = self.corners.of(low[None], high[None])
        self.is_finite = bool(np.isfinite(whole.features).all() and np.isfinite(whole.extra).all())
        if self.is_finite:
            self._add([Box(low, high, WeightRegion(weights, members), np.inf, whole.features[0])])

    @property
    def bound(self) -> float:
        return self._heap[0][2].bound if self._heap else -np.inf if self.is_finite else np.inf

    def worst(self, count: int, floor: float, deadline: Deadline) -> list[Box]:
        """Return up to `count` of the worst boxes whose bounds exceed `floor`, with their LPs solved."""
        boxes = self._pop_worst(count, floor, deadline)
        for box in boxes:
            self._push(box)
        return boxes

    def split(self, floor: float, deadline: Deadline) -> bool:
        """Halve the worst boxes, and return whether the worst could be halved."""
        boxes = self._pop_worst(min(2 + len(self._heap) // 3, BATCH), floor, deadline)
        if not boxes:
            return False
        branching_scores = self.corners.branching_scores(
            np.array([box.weights for box in boxes]), np.array([box.spreads for box in boxes])
        )
        middles, halves = np.mean(self.clipped_sides(boxes), axis=0), []
        for box, column, middle, score in zip(
            boxes, branching_scores.argmax(axis=1), middles, branching_scores.max(axis=1), strict=True
        ):
            if score <= CLOSED:
                self._push(box)
                continue
            lower, upper = replace(box, high=box.high.copy()), replace(box, low=box.low.copy())
            below = np.floor(middle[column]) if self.corners.whole[column] else middle[column]
            lower.high[column], upper.low[column] = below, below + self.corners.whole[column]
            halves += [lower, upper]
        self._add(halves)
        return bool(branching_scores[0].max() > CLOSED)

    def trim(self, floor: float) -> None:
        """Apply the pool's latest half-spaces to the boxes whose bounds exceed `floor`."""
        boxes = []
        while self._heap and self.bound > floor:
            boxes.append(heapq.heappop(self._heap)[2])
        self._add(boxes)

    def clipped_sides(self, boxes: list[Box]) -> tuple[Floats, Floats]:
        """Return the boxes' sides (n, r), clipped near to the scale's ends so that their midpoints are useful."""
        low, high = np.array([box.low for box in boxes]), np.array([box.high for box in boxes])
        first, last = self.corners.scale
        low = np.maximum(low, np.minimum(first, high - np.maximum((last - first) / 2, first - high)))
        return low, np.minimum(high, np.maximum(last, low + np.maximum((last - first) / 2, low - last)))

    def _push(self, box: Box) -> None:
        heapq.heappush(self._heap, (-box.bound, next(self._ages), box))

    def _add(self, boxes: list[Box]) -> None:
        """Trim and bound boxes, and put those that are not empty on the heap."""
        if not boxes:
            return
        low, high = np.array([box.low for box in boxes]), np.array([box.high for box in boxes])
        low, high = self.corners.rounded(*self._pool.half_spaces.trimmed(low, high))
        kept = np.flatnonzero((low <= high).all(axis=1))
        boxes, low, high = [boxes[at] for at in kept], low[kept], high[kept]
        rivals, bounds = self.corners.of(low, high), np.empty(len(boxes))
        for region in {box.region for box in boxes}:
            own = [box.region is region for box in boxes]
            bounds[own] = region.ceiling(rivals.features[own]) + rivals.extra[own]
        for at, box in enumerate(boxes):
            rival, extra = rivals.features[at], float(rivals.extra[at])
            weights = box.weights if extra == box.extra and (rival == box.rival).all() else None
            bound = min(box.bound, float(bounds[at]))
            self._push(Box(low[at], high[at], box.region, bound, rival, extra, rivals.spreads[at], weights))

    def _pop_worst(self, count: int, floor: float, deadline: Deadline) -> list[Box]:
        """Solve the LPs of the worst boxes until `count` of them stay the worst, and take those off the heap."""
        taken: list[Box] = []
        while len(taken) < count and self._heap and self.bound > floor and not (self.lps and deadline.expired):
            box = heapq.heappop(self._heap)[2]
            if box.weights is not None:
                taken.append(box)
                continue
            self.lps += 1
            if (lead := box.region.lead(box.rival)) is None:
                continue
            box.bound = min(box.bound, lead.bound + box.extra)
            branches = box.region.branches(lead.weights)
            for branch in branches:
                if branch not in self._regions:
                    self._regions[branch] = WeightRegion(self._weights, self._members, *branch)
                self._push(replace(box, region=self._regions[branch]))
            if not branches:
                box.weights = lead.weights
                self._push(box)
        return taken
