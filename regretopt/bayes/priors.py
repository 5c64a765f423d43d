"""Priors over the weights. They are plain data, stated in the user's units.

Every prior except a table of scenarios is truncated to the weight polytope.

A fitted prior is Gaussian in log-ratio coordinates. Weights are built from blocks of shares that each sum to 1: the
criteria; the segments of a criterion with breaks; and, as a block of two, a level's worth within its criterion or an
absolute weight within its bounds. A block of m shares has m - 1 coordinates, which are orthonormal contrasts of the
shares' logarithms. The default prior is uniform on every block.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from regretopt import limits
from regretopt.arrays import Bools, Floats
from regretopt.bayes.fitted import Curves, ItemEffects, PriorModel
from regretopt.errors import InputError, listing
from regretopt.model.names import resolve
from regretopt.tolerances import SMALLEST_SHARE, TINY
from regretopt.utility.scale import Scale

Positive = Annotated[float, Field(gt=0)]


class Default(PriorModel):
    """The prior under which criteria's weights are uniform, and so are the worths and segments within each."""

    kind: Literal["default"] = "default"

    def log_density(self, weights: Floats, scale: Scale) -> Floats:
        inner_parts = scale.inner_parts
        if not inner_parts.any():
            return np.zeros(len(weights))
        totals = weights @ scale.shares[inner_parts > 0].T
        return -np.log(np.maximum(totals, TINY)) @ inner_parts[inner_parts > 0]


class Uniform(PriorModel):
    """The uniform prior on the polytope, under which a criterion with many levels tends to weigh more."""

    kind: Literal["uniform"] = "uniform"

    def log_density(self, weights: Floats, scale: Scale) -> Floats:
        return np.zeros(len(weights))


class Gaussian(PriorModel):
    """A Gaussian on the parameters in `mean`, flat in the rest. Give `sd`, or `covariance` in the order of `mean`."""

    kind: Literal["gaussian"] = "gaussian"
    mean: Annotated[dict[str, float], Field(min_length=1)]
    sd: Positive | dict[str, Positive] | None = None
    covariance: list[list[float]] | None = None

    def log_density(self, weights: Floats, scale: Scale) -> Floats:
        forms = np.array([scale.forms[resolve("parameter", name, scale.forms)] for name in self.mean])
        offsets = scale.border.weights(weights) @ forms.T - list(self.mean.values())
        return -0.5 * np.square(offsets @ self._whitening()).sum(axis=1)

    def _whitening(self) -> Floats:
        if (self.sd is None) == (self.covariance is None):
            raise InputError("a Gaussian prior needs either sd or covariance")
        if self.sd is not None:
            spread = self.sd if isinstance(self.sd, dict) else dict.fromkeys(self.mean, self.sd)
            if odd := set(spread) ^ set(self.mean):
                raise InputError(f"a Gaussian prior needs both a mean and an sd for {listing(sorted(odd))}")
            return np.diag([1 / spread[name] for name in self.mean])
        try:
            return np.linalg.inv(np.linalg.cholesky(np.reshape(self.covariance or [], (len(self.mean),) * 2))).T
        except ValueError:
            raise InputError("the covariance must be positive definite, with a row for each mean") from None


class LogisticNormal(PriorModel):
    """A Gaussian on the log-ratio coordinates. Blocks that it does not name stay as in the default prior."""

    kind: Literal["logistic-normal"] = "logistic-normal"
    blocks: list[tuple[str, tuple[str, ...]]]
    mean: list[float]
    covariance: list[list[float]]

    def log_density(self, weights: Floats, scale: Scale) -> Floats:
        return self.on(scale)(weights)

    def on(self, scale: Scale) -> Callable[[Floats], Floats]:
        """Returns the log density as a function, with the setup done once."""
        try:
            ratios, mean = Ratios(scale, [Block(*block) for block in self.blocks]), np.array(self.mean)[:, None]
            whitening = np.linalg.inv(np.linalg.cholesky(self.covariance))

            def log_density(weights: Floats) -> Floats:
                coordinates, default_there = ratios.coordinates(weights)
                distances = np.square(whitening @ (coordinates.T - mean)).sum(axis=0)
                return Default().log_density(weights, scale) - default_there - 0.5 * distances

            log_density(np.ones((1, len(scale.names))))
        except (ValueError, KeyError):
            raise InputError("the fitted prior is damaged, or is for other criteria") from None
        return log_density

    def draws(self, scale: Scale, size: int, rng: np.random.Generator) -> Floats | None:
        """Draws weights, all with the mean value function. Returns None unless its blocks are those of the scale."""
        if self.blocks != (blocks := blocks_of(scale)):
            return None
        normals = rng.standard_normal((size, len(self.mean)))
        return Ratios(scale, blocks).weights(self.mean + normals @ np.linalg.cholesky(self.covariance).T)


Density = Default | Uniform | Gaussian | LogisticNormal


class Part(PriorModel):
    share: Positive
    prior: Annotated[Density, Field(discriminator="kind")]


class Mixture(PriorModel):
    """A mixture of priors. Each part is truncated to the polytope before it is given its share."""

    kind: Literal["mixture"] = "mixture"
    parts: Annotated[list[Part], Field(min_length=1)]


class Scenarios(PriorModel):
    """Equally likely weight vectors, by parameter."""

    kind: Literal["scenarios"] = "scenarios"
    columns: Annotated[dict[str, Annotated[list[float], Field(min_length=1)]], Field(min_length=1)]


class Learned(PriorModel):
    """A fitted prior, conditioned on one person's context."""

    kind: Literal["learned"] = "learned"
    parts: Annotated[list[Part], Field(min_length=1)]
    curves: Curves = {}
    appeal: ItemEffects | None = None


Prior = Annotated[Density | Mixture | Learned | Scenarios, Field(discriminator="kind")]


class Block(NamedTuple):
    """A group of shares that sum to 1."""

    kind: str
    """One of "criteria", "bounds", "segments" and "worth"."""
    members: tuple[str, ...]

    @property
    def size(self) -> int:
        return len(self.members) if self.kind in ("criteria", "segments") else 2


def blocks_of(scale: Scale) -> list[Block]:
    """Lists a scale's blocks, with those across criteria before those within a criterion."""
    varying = list(compress(scale.criteria, scale.counts))
    blocks = [Block("criteria", tuple(c.name for c in varying))] if scale.relative else []
    blocks += [
        Block("bounds", (c.name,)) for c in varying if not scale.relative and c.weight and c.weight[0] < c.weight[1]
    ]
    for own in compress(scale.slices, scale.counts):
        blocks.append(Block("segments", tuple(term.name for term in scale.parameters[own] if term.role == "share")))
        blocks += [Block("worth", (term.name,)) for term in scale.parameters[own] if term.role == "worth"]
    return [block for block in blocks if block.size > 1]


def _relative_shares(totals: Floats, counts: Bools) -> Floats:
    """Rescales criteria's weights to sum to 1, leaving out wishes. An inactive criterion gets an average share."""
    shares = totals / np.maximum(totals.sum(axis=0), SMALLEST_SHARE)
    return shares if counts.all() else np.where(counts[:, None], shares, 1 / len(counts))


class Ratios:
    """Converts between weights and their log-ratio coordinates."""

    def __init__(self, scale: Scale, blocks: Sequence[Block]) -> None:
        from scipy.linalg import helmert

        self._scale, self._blocks = scale, blocks
        self._contrasts = [helmert(block.size) for block in blocks]
        self.dimension = sum(map(len, self._contrasts))
        self._criterion = {criterion.name: at for at, criterion in enumerate(scale.criteria)}
        self._owner, self._ends = scale.owners, scale.weight_bounds

    @cached_property
    def _curves(self) -> Floats:
        """The default prior's mean value function, which stands in for every person's own."""
        within = np.ones(len(self._owner))
        for function, part in zip(self._scale.functions, self._scale.slices, strict=True):
            if self._scale.is_shape[part].any():
                normals = np.random.default_rng(0).standard_normal((part.stop - part.start, 200))
                within[part] = function.profile(normals).mean(axis=1)
        return within

    def _indices(self, block: Block) -> list[int]:
        is_outer = block.kind in ("criteria", "bounds")
        return [self._criterion[name] if is_outer else self._scale.names.index(name) for name in block.members]

    @cached_property
    def _all_indices(self) -> list[list[int]]:
        return list(map(self._indices, self._blocks))

    @cached_property
    def _all_contrasts(self) -> Floats:
        from scipy.linalg import block_diag

        return np.asarray(block_diag(*self._contrasts))

    def coordinates(self, weights: Floats) -> tuple[Floats, Floats]:
        """Returns the coordinates of weights (n, d), and the default prior's unnormalised log density there."""
        columns, parts = weights.T, []
        totals = (self._scale.shares * 1.0) @ columns
        for block, indices in zip(self._blocks, self._all_indices, strict=True):
            if block.kind == "criteria":
                shares = _relative_shares(totals[indices], self._scale.counts[indices])
            elif block.kind == "bounds":
                shares = (totals[indices] - self._ends[indices, :1]) / np.ptp(self._ends[indices])
            else:
                shares = columns[indices] / np.maximum(totals[self._owner[indices[0]]], SMALLEST_SHARE)
            parts += [shares] if len(shares) > 1 else [shares, 1 - shares]
        logs = np.vstack(parts)
        np.log(np.maximum(logs, SMALLEST_SHARE, out=logs), out=logs)
        return (self._all_contrasts @ logs).T, logs.sum(axis=0)

    def weights(self, coordinates: Floats) -> Floats:
        """Returns the normalised weights (n, d) at these coordinates."""
        totals, within = np.tile(self._ends[:, 0], (len(coordinates), 1)), np.tile(self._curves, (len(coordinates), 1))
        columns = np.split(coordinates, np.cumsum([len(contrasts) for contrasts in self._contrasts])[:-1], axis=1)
        if self._scale.relative and not any(block.kind == "criteria" for block in self._blocks):
            totals[:] = self._scale.counts
        for block, indices, contrasts, own in zip(
            self._blocks, self._all_indices, self._contrasts, columns, strict=True
        ):
            odds = np.exp(np.clip(own @ contrasts, -200, 200))
            shares = (odds / odds.sum(axis=1, keepdims=True))[:, : len(block.members)]
            if block.kind in ("criteria", "bounds"):
                totals[:, indices] += shares * np.ptp(self._ends[indices], axis=1)
            else:
                within[:, indices] = shares
        return totals[:, self._owner] * within


def inner_weights(columns: Mapping[str, Floats | Sequence[float]], scale: Scale) -> Floats:
    """Converts columns of weights in the user's units to normalised weight vectors.

    A parameter that multiplies nothing may be left out: a categorical criterion's own weight, or a constant
    criterion's. Value functions are linear, and a criterion's whole weight is split evenly between its segments.
    """
    known = [*scale.names, *scale.forms]
    given = {
        resolve("parameter", name, dict.fromkeys(known)): np.asarray(values, float) for name, values in columns.items()
    }
    if len(given) < len(columns) or not given:
        raise InputError("give each parameter one column")
    size = len(next(iter(given.values())))
    limits.at_most(size, limits.SAMPLES, "scenarios")
    for criterion, part, counts in zip(scale.criteria, scale.slices, scale.counts, strict=True):
        own = scale.names[part]
        given = dict.fromkeys(compress(own, scale.is_shape[part]), np.zeros(size)) | given
        if criterion.breaks and criterion.name in given and criterion.name not in own:
            given = dict.fromkeys(own, given[criterion.name] / len(own)) | given
        if not counts:
            given = dict.fromkeys(own, np.zeros(size)) | given
        elif not scale.is_share[part].all() and all(name in given for name in own[1:]):
            given.setdefault(criterion.name, np.max([given[name] for name in own[1:]], axis=0))
    if missing := [name for name in scale.names if name not in given]:
        raise InputError(f"there is no column for {listing(missing)}")
    return scale.border.inner_weights(np.column_stack([given[name] for name in scale.names]))


def completed(columns: Mapping[str, Sequence[float]], scale: Scale, size: int, rng: np.random.Generator) -> Floats:
    """Converts a table of scenarios to normalised weights, drawing what it cannot give: ideals and wishes' weights."""
    count = len(next(iter(columns.values())))
    # A level that is newer than the table is worth nothing to the people in it.
    absent = [p.name for p in scale.parameters if p.role == "worth"] + [c.name for c in scale.criteria if c.is_personal]
    rows = inner_weights({**dict.fromkeys(absent, [0.0] * count), **columns}, scale)
    unknown = [at for at, c in enumerate(scale.criteria) if c.is_personal or c.prefer == "ideal"]
    rows = np.tile(rows, (-(-size // count) if unknown else 1, 1)) * scale.counts[scale.owners]
    for at in unknown:
        own = scale.slices[at]
        if scale.criteria[at].is_personal:
            rows[:, own.start] = rng.beta(1, len(scale.criteria) - 1, len(rows))
        else:
            profile = scale.functions[at].profile(rng.standard_normal((own.stop - own.start, len(rows))))
            rows[:, own] = rows[:, own].sum(axis=1, keepdims=True) * profile.T
    is_restated = unknown or any(axis.is_ignored for axis in scale.axes)
    return rows / np.maximum(rows @ scale.is_share, 1e-300)[:, None] if scale.relative and is_restated else rows
