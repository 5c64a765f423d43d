"""Covers the options with boxes of raw criterion values, and bounds a set's regret against each box.

This is spatial branch and bound. A box is trimmed by the half-spaces that weighted-sum solves have proven, and its
bound is the regret against its best corner. The worst boxes are halved along the column on which that corner
overestimates most.

Where some answers may be wrong, each box also belongs to a region of the weights. If its worst-case weights break too
many answers, the region branches instead, as in `union.py`. `rival_scan.py` explains how one LP's duals bound the
regret against every other rival. Neighbouring boxes mostly share an optimal basis, so few need an LP of their own.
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
from regretopt.search import HalfSpaces, Pool
from regretopt.solvers.lp import DenseLp, epigraph
from regretopt.spaces.base import Extent
from regretopt.spaces.scored import ScoredSpace
from regretopt.tolerances import CLOSED, FEASIBILITY, WHOLE_NUMBER
from regretopt.utility.basis import Basis
from regretopt.utility.polytope import Polytope, WeightSet

REMEMBERED_BASES = 256
RIDGE = 1e-13
NEARLY_SOLVED = 0.04
"""A box is halved without its own LP if that could remove no more than this share of its excess over the floor."""
BATCH = 48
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
    branches: list[tuple[tuple[int, ...], tuple[int, ...]]]
    """The subregions that exclude those weights, if they break too many answers."""


class _Basis(NamedTuple):
    """An optimal basis of a region's LP."""

    duals: Floats
    """Its `_dual_map`."""
    is_possible: bool
    """Whether its weights break no more answers than are allowed."""


def _dual_map(polytope: Polytope, vertex: Floats) -> Floats:
    """Return the matrix (d, rows) that maps an objective to the rows' duals at a vertex, by complementary slackness.

    The duals are optimal for every objective that has its maximum there. For any other, their positive parts still give
    a bound, which is good if the maximum is near.
    """
    tight = np.flatnonzero(polytope.rows @ vertex > polytope.limits - FEASIBILITY)
    basic = np.flatnonzero((polytope.lower < vertex) & ((vertex < polytope.upper) | polytope.simplex))
    active = np.vstack([polytope.rows[tight], polytope.simplex])[:, basic]
    gram, duals = active @ active.T, np.zeros((polytope.dimension, len(polytope.rows)))
    # The ridge picks one solution at a degenerate vertex, in a quarter of the time of a pseudo-inverse.
    gram.flat[:: len(gram) + 1] += RIDGE * (gram.trace() or 1.0)
    duals[basic[:, None], tight] = np.linalg.solve(gram, active)[:-1].T
    duals[:, : polytope.worth_count] = 0  # `Polytope.ceiling` enforces those rows
    return duals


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
        self._lifted = epigraph(self._polytope, self._offsets / self._size)
        self._lp = DenseLp(self._lifted)
        self._bases = deque[_Basis](maxlen=REMEMBERED_BASES)
        self._vertices: Floats = np.empty((0, self._lifted.dimension))

    def lead(self, rival: Floats) -> Lead | None:
        """Maximise a rival's lead over the set by one LP. None if the region is empty."""
        objective = np.append(rival - self._members[0], -self._size)
        if (optimum := self._lp.maximise(objective)) is None:
            return None
        weights = optimum.point[:-1]
        branches = self.branches(weights)
        self._bases.append(_Basis(_dual_map(self._lifted, optimum.point), not branches))
        self._vertices = np.concatenate([self._vertices, optimum.point[None]])[-REMEMBERED_BASES:]
        return Lead(float(self._dual_bound(objective[:-1], optimum.prices)), weights, branches)

    def _dual_bound(self, ahead: Floats, prices: Floats) -> Floats:
        """Bound the lead of rivals (..., d), measured from the first member, by any non-negative duals (..., rows)."""
        polytope = self._polytope
        prices, shares = prices[..., : len(polytope.rows)], prices[..., len(polytope.rows) :]
        totals = shares.sum(axis=-1, keepdims=True)
        shift = prices @ polytope.rows + (shares / np.where(totals > 0, totals, 1)) @ self._offsets
        bounds: Floats = polytope.ceiling(ahead - shift) + prices @ polytope.limits
        return bounds

    def estimates(self, rivals: Floats) -> tuple[Floats, Floats, Floats]:
        """Bound the lead of each rival (n, d) from the bases of earlier LPs, without solving another.

        Returns upper bounds, the best known weights, and the leads under them. A lead is `-inf` if its weights break
        too many answers.
        """
        if not self._bases:
            return np.full(len(rivals), np.inf), np.zeros_like(rivals), np.full(len(rivals), -np.inf)
        objectives = np.column_stack([rivals - self._members[0], np.full(len(rivals), -self._size)])
        leads = objectives @ self._vertices.T
        nearest = leads.argmax(axis=1)
        maps, is_possible = zip(*(self._bases[at] for at in nearest.tolist()), strict=True)
        prices = np.maximum(np.einsum("nd,ndr->nr", objectives, np.array(maps)), 0)
        attained = np.where(is_possible, leads.max(axis=1), -np.inf)
        return self._dual_bound(objectives[:, :-1], prices), self._vertices[nearest, :-1], attained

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
    """The worst weights that are known for this rival."""
    lead: float = -np.inf
    """The rival's lead under them. No LP could bring the bound below it."""


class BoxCover:
    """Boxes that together contain every option, in a heap ordered by their regret bounds."""

    def __init__(self, pool: Pool, weights: WeightSet, members: Floats) -> None:
        self._pool, self._weights, self._members = pool, weights, members
        self.corners = BoxCorners(pool.space, weights.certain)
        self._regions: dict[tuple[tuple[int, ...], tuple[int, ...]], WeightRegion] = {}
        self._heap: list[tuple[float, int, Box]] = []
        self._ages = itertools.count(0, -1)
        self.lps = self.halved = 0
        low, high = pool.space.raw.extent
        whole = self.corners.of(low[None], high[None])
        self.is_finite = bool(np.isfinite(whole.features).all() and np.isfinite(whole.extra).all())
        if self.is_finite:
            self._add([Box(low, high, WeightRegion(weights, members), np.inf, whole.features[0])])

    @property
    def bound(self) -> float:
        return self._heap[0][2].bound if self._heap else -np.inf if self.is_finite else np.inf

    def worst(self, count: int, floor: float, deadline: Deadline) -> list[Box]:
        """Return up to `count` of the worst boxes whose bounds exceed `floor`, each with its worst weights."""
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
                self._solve(box)  # it cannot be halved, so an estimate of its bound will not do
                continue
            lower = Box(box.low, box.high.copy(), box.region, box.bound, box.rival)
            upper = Box(box.low.copy(), box.high, box.region, box.bound, box.rival)
            below = np.floor(middle[column]) if self.corners.whole[column] else middle[column]
            lower.high[column], upper.low[column] = below, below + self.corners.whole[column]
            halves += [lower, upper]
            self.halved += 1
        self._add(halves)
        return bool(branching_scores[0].max() > CLOSED)

    def trim(self, cuts: HalfSpaces, floor: float) -> None:
        """Bound again the boxes above `floor` that these new half-spaces shrink."""
        if not (boxes := [box for _, _, box in self._heap if box.bound > floor]):
            return
        low, high = np.array([box.low for box in boxes]), np.array([box.high for box in boxes])
        new_low, new_high = cuts.trimmed(low, high)
        shrunk = [boxes[at] for at in np.flatnonzero(((new_low > low) | (new_high < high)).any(axis=1))]
        gone = set(map(id, shrunk))
        self._heap = [entry for entry in self._heap if id(entry[2]) not in gone]
        heapq.heapify(self._heap)
        self._add(shrunk)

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
        rivals = self.corners.of(low, high)
        (bounds, leads), weights = np.empty((2, len(boxes))), np.empty_like(rivals.features)
        for region in {box.region for box in boxes}:
            own = np.array([box.region is region for box in boxes])
            bounds[own], weights[own], leads[own] = region.estimates(rivals.features[own])
        bounds = np.minimum(bounds + rivals.extra, [box.bound for box in boxes])
        rows = zip(bounds.tolist(), *rivals, weights, (leads + rivals.extra).tolist(), strict=True)
        for at, (bound, *known) in enumerate(rows):
            self._push(Box(low[at], high[at], boxes[at].region, bound, *known))

    def _pop_worst(self, count: int, floor: float, deadline: Deadline) -> list[Box]:
        """Solve the worst boxes' LPs, where needed, until `count` stay the worst, and take those off the heap."""
        taken: list[Box] = []
        while len(taken) < count and self._heap and self.bound > floor and not (self.lps and deadline.expired):
            box = heapq.heappop(self._heap)[2]
            if box.lead == -np.inf or box.bound - box.lead > NEARLY_SOLVED * (box.bound - floor):
                self._solve(box)
            else:
                taken.append(box)
        return taken

    def _solve(self, box: Box) -> None:
        """Bound a box by its own LP and put it on the heap, once for each branch if its region must branch."""
        self.lps += 1
        if (lead := box.region.lead(box.rival)) is None:
            return
        box.bound = min(box.bound, lead.bound + box.extra)
        for branch in lead.branches:
            if branch not in self._regions:
                self._regions[branch] = WeightRegion(self._weights, self._members, *branch)
            self._push(replace(box, region=self._regions[branch], lead=-np.inf))
        if not lead.branches:
            box.weights, box.lead = lead.weights, box.bound
            self._push(box)
