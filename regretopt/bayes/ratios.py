"""Weights as unconstrained coordinates, so that a Gaussian can describe people.

Weights are built from blocks of shares that each sum to 1: the criteria; the segments of a criterion with
breaks; and, as a block of two, a level's worth within its criterion or an absolute weight within its bounds.
A block of m shares has m - 1 coordinates: orthonormal contrasts of the shares' logarithms. The default
prior is uniform on every block.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.tolerances import SMALLEST_SHARE
from regretopt.utility.scale import Scale


class Block(NamedTuple):
    kind: str
    """criteria, bounds, segments or worth."""
    members: tuple[str, ...]

    @property
    def size(self) -> int:
        return len(self.members) if self.kind in ("criteria", "segments") else 2


def blocks_of(scale: Scale) -> list[Block]:
    """Outer blocks come first."""
    varying = list(compress(scale.criteria, scale.counts))
    blocks = [Block("criteria", tuple(c.name for c in varying))] if scale.relative else []
    blocks += [
        Block("bounds", (c.name,)) for c in varying if not scale.relative and c.weight and c.weight[0] < c.weight[1]
    ]
    for own in compress(scale.slices, scale.counts):
        blocks.append(Block("segments", tuple(term.name for term in scale.parameters[own] if term.role == "share")))
        blocks += [Block("worth", (term.name,)) for term in scale.parameters[own] if term.role == "worth"]
    return [block for block in blocks if block.size > 1]


def _among_themselves(totals: Floats, counts: Bools) -> Floats:
    """A wish takes weight from all alike. A criterion that cannot count is taken to be neither light nor heavy."""
    shares = totals / np.maximum(totals.sum(axis=0), SMALLEST_SHARE)
    return shares if counts.all() else np.where(counts[:, None], shares, 1 / len(counts))


class Ratios:
    def __init__(self, scale: Scale, blocks: Sequence[Block]) -> None:
        from scipy.linalg import helmert

        self._scale, self._blocks = scale, blocks
        self._contrasts = [helmert(block.size) for block in blocks]
        self.dimension = sum(map(len, self._contrasts))
        self._criterion = {criterion.name: at for at, criterion in enumerate(scale.criteria)}
        self._owner, self._ends = scale.owners, scale.weight_bounds

    @cached_property
    def _curves(self) -> Floats:
        """Everybody has the default prior's mean curve."""
        within = np.ones(len(self._owner))
        for function, part in zip(self._scale.functions, self._scale.slices, strict=True):
            if self._scale.is_shape[part].any():
                normals = np.random.default_rng(0).standard_normal((part.stop - part.start, 200))
                within[part] = function.profile(normals).mean(axis=1)
        return within

    def _places(self, block: Block) -> list[int]:
        is_outer = block.kind in ("criteria", "bounds")
        return [self._criterion[name] if is_outer else self._scale.names.index(name) for name in block.members]

    @cached_property
    def _all_places(self) -> list[list[int]]:
        return list(map(self._places, self._blocks))

    @cached_property
    def _all_contrasts(self) -> Floats:
        from scipy.linalg import block_diag

        return np.asarray(block_diag(*self._contrasts))

    def coordinates(self, weights: Floats) -> tuple[Floats, Floats]:
        """Of inner weights (n, d); and the log of the density that the default prior has there, up to a constant."""
        columns, parts = weights.T, []
        totals = (self._scale.shares * 1.0) @ columns
        for block, places in zip(self._blocks, self._all_places, strict=True):
            if block.kind == "criteria":
                shares = _among_themselves(totals[places], self._scale.counts[places])
            elif block.kind == "bounds":
                shares = (totals[places] - self._ends[places, :1]) / np.ptp(self._ends[places])
            else:
                shares = columns[places] / np.maximum(totals[self._owner[places[0]]], SMALLEST_SHARE)
            parts += [shares] if len(shares) > 1 else [shares, 1 - shares]
        logs = np.vstack(parts)
        np.log(np.maximum(logs, SMALLEST_SHARE, out=logs), out=logs)
        return (self._all_contrasts @ logs).T, logs.sum(axis=0)

    def weights(self, coordinates: Floats) -> Floats:
        totals, within = np.tile(self._ends[:, 0], (len(coordinates), 1)), np.tile(self._curves, (len(coordinates), 1))
        columns = np.split(coordinates, np.cumsum([len(contrasts) for contrasts in self._contrasts])[:-1], axis=1)
        if self._scale.relative and not any(block.kind == "criteria" for block in self._blocks):
            totals[:] = self._scale.counts
        for block, places, contrasts, own in zip(self._blocks, self._all_places, self._contrasts, columns, strict=True):
            odds = np.exp(np.clip(own @ contrasts, -200, 200))
            shares = (odds / odds.sum(axis=1, keepdims=True))[:, : len(block.members)]
            if block.kind in ("criteria", "bounds"):
                totals[:, places] += shares * np.ptp(self._ends[places], axis=1)
            else:
                within[:, places] = shares
        return totals[:, self._owner] * within
