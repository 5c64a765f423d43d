"""Boxes of raw values that hold every option, each with a bound on the regret that its options can cause.

Branch and bound. A box is trimmed by the proven half-spaces, and bounded by the regret against its best corner. The
worst boxes are halved where their corner flatters them most. Each box belongs to a piece of the weights, and where
its worst weights break too many answers, the piece branches instead.
"""

from __future__ import annotations

import heapq
import itertools
from dataclasses import dataclass, replace

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline
from regretopt.regret.adversaries.corners import Corners
from regretopt.regret.adversaries.pieces import Piece
from regretopt.search.pool import Pool
from regretopt.tolerances import CLOSED
from regretopt.utility.polytope import WeightSet

BATCH = 24
"""The most boxes that are halved at once. Trimming one takes nearly as long as trimming many."""


@dataclass
class Box:
    low: Floats
    high: Floats
    piece: Piece
    bound: float
    rival: Floats
    extra: float = 0.0
    spreads: Floats | None = None
    weights: Floats | None = None
    """The worst for this rival, once its LP is solved."""


class Cover:
    def __init__(self, pool: Pool, weights: WeightSet, members: Floats) -> None:
        self._pool, self._weights, self._members = pool, weights, members
        self.corners = Corners(pool.space, weights.certain)
        self._pieces: dict[tuple[tuple[int, ...], tuple[int, ...]], Piece] = {}
        self._heap: list[tuple[float, int, Box]] = []
        self._ages = itertools.count(0, -1)
        self.lps = 0
        low, high = pool.space.raw.extent
        whole = self.corners.of(low[None], high[None])
        self.is_finite = bool(np.isfinite(whole.features).all() and np.isfinite(whole.extra).all())
        if self.is_finite:
            self._add([Box(low, high, Piece(weights, members), np.inf, whole.features[0])])

    @property
    def bound(self) -> float:
        return self._heap[0][2].bound if self._heap else -np.inf if self.is_finite else np.inf

    def worst(self, count: int, floor: float, deadline: Deadline) -> list[Box]:
        """The worst boxes above the floor, with their weights."""
        boxes = self._taken(count, floor, deadline)
        for box in boxes:
            self._push(box)
        return boxes

    def split(self, floor: float, deadline: Deadline) -> bool:
        """Halves the worst boxes. Whether there was one to halve."""
        boxes = self._taken(min(2 + len(self._heap) // 3, BATCH), floor, deadline)
        if not boxes:
            return False
        stakes = self.corners.stakes(np.array([box.weights for box in boxes]), np.array([box.spreads for box in boxes]))
        middles, halves = np.mean(self.near_sides(boxes), axis=0), []
        for box, column, middle, stake in zip(boxes, stakes.argmax(axis=1), middles, stakes.max(axis=1), strict=True):
            if stake <= CLOSED:
                self._push(box)
                continue
            lower, upper = replace(box, high=box.high.copy()), replace(box, low=box.low.copy())
            below = np.floor(middle[column]) if self.corners.whole[column] else middle[column]
            lower.high[column], upper.low[column] = below, below + self.corners.whole[column]
            halves += [lower, upper]
        self._add(halves)
        return bool(stakes[0].max() > CLOSED)

    def trim(self, floor: float) -> None:
        """Heeds new half-spaces in the boxes above the floor."""
        boxes = []
        while self._heap and self.bound > floor:
            boxes.append(heapq.heappop(self._heap)[2])
        self._add(boxes)

    def near_sides(self, boxes: list[Box]) -> tuple[Floats, Floats]:
        """Their sides (n, r), with any that lies far beyond the scale brought in: little of interest is out there."""
        low, high = np.array([box.low for box in boxes]), np.array([box.high for box in boxes])
        first, last = self.corners.scale
        low = np.maximum(low, np.minimum(first, high - np.maximum((last - first) / 2, first - high)))
        return low, np.minimum(high, np.maximum(last, low + np.maximum((last - first) / 2, low - last)))

    def _push(self, box: Box) -> None:
        heapq.heappush(self._heap, (-box.bound, next(self._ages), box))

    def _add(self, boxes: list[Box]) -> None:
        if not boxes:
            return
        low, high = np.array([box.low for box in boxes]), np.array([box.high for box in boxes])
        low, high = self.corners.rounded(*self._pool.half_spaces.trimmed(low, high))
        kept = np.flatnonzero((low <= high).all(axis=1))
        boxes, low, high = [boxes[at] for at in kept], low[kept], high[kept]
        rivals, bounds = self.corners.of(low, high), np.empty(len(boxes))
        for piece in {box.piece for box in boxes}:
            own = [box.piece is piece for box in boxes]
            bounds[own] = piece.ceiling(rivals.features[own]) + rivals.extra[own]
        for at, box in enumerate(boxes):
            rival, extra = rivals.features[at], float(rivals.extra[at])
            weights = box.weights if extra == box.extra and (rival == box.rival).all() else None
            bound = min(box.bound, float(bounds[at]))
            self._push(Box(low[at], high[at], box.piece, bound, rival, extra, rivals.spreads[at], weights))

    def _taken(self, count: int, floor: float, deadline: Deadline) -> list[Box]:
        """Solves the LPs of the worst boxes until `count` of them stay the worst, and takes those off the heap."""
        taken: list[Box] = []
        while len(taken) < count and self._heap and self.bound > floor and not (self.lps and deadline.expired):
            box = heapq.heappop(self._heap)[2]
            if box.weights is not None:
                taken.append(box)
                continue
            self.lps += 1
            if (lead := box.piece.lead(box.rival)) is None:
                continue
            box.bound = min(box.bound, lead.bound + box.extra)
            branches = box.piece.branches(lead.weights)
            for branch in branches:
                if branch not in self._pieces:
                    self._pieces[branch] = Piece(self._weights, self._members, *branch)
                self._push(replace(box, piece=self._pieces[branch]))
            if not branches:
                box.weights = lead.weights
                self._push(box)
        return taken
