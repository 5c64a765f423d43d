"""Priors over the weights, stated in the user's terms.

Weights as unconstrained coordinates, so that a Gaussian can describe people.

Weights are built from blocks of shares that each sum to 1: the criteria; the segments of a criterion with
breaks; and, as a block of two, a level's worth within its criterion or an absolute weight within its bounds.
A block of m shares has m - 1 coordinates: orthonormal contrasts of the shares' logarithms. The default
prior is uniform on every block.

What is believed of the weights before any answer. Priors are stated in the user's terms, and are plain data.

Every prior except a table of scenarios is cut off at the edge of the weight polytope.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from regretopt.arrays import Bools, Floats
from regretopt.bayes.fitted import PRIOR_UPGRADES, Appeal, Curves, FittedPrior
from regretopt.bayes.scenarios import read_scenarios
from regretopt.errors import InputError, listing, located
from regretopt.io.files import read_document
from regretopt.io.instances.schema import explain
from regretopt.io.records import Stored, read_record
from regretopt.model.names import resolve
from regretopt.model.terms import Value
from regretopt.problem import Problem
from regretopt.tolerances import SMALLEST_SHARE, TINY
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


UNLIKE_OTHERS = 0.03
"""The share of people for whom a fitted prior is taken to be wrong."""

Positive = Annotated[float, Field(gt=0)]


class Default(Stored):
    """Criteria's weights are uniform, and then so are the worths and segments within each."""

    kind: Literal["default"] = "default"

    def log_density(self, weights: Floats, scale: Scale) -> Floats:
        inner_parts = scale.inner_parts
        if not inner_parts.any():
            return np.zeros(len(weights))
        totals = weights @ scale.shares[inner_parts > 0].T
        return -np.log(np.maximum(totals, TINY)) @ inner_parts[inner_parts > 0]


class Uniform(Stored):
    """Uniform on the polytope, so a criterion with many levels tends to weigh more."""

    kind: Literal["uniform"] = "uniform"

    def log_density(self, weights: Floats, scale: Scale) -> Floats:
        return np.zeros(len(weights))


class Gaussian(Stored):
    """Over the parameters in `mean`, and flat over the rest. Give `sd`, or `covariance` in the order of `mean`."""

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


class LogisticNormal(Stored):
    """A Gaussian on the coordinates of ratios.py. Blocks that it does not name stay as in the default prior."""

    kind: Literal["logistic-normal"] = "logistic-normal"
    blocks: list[tuple[str, tuple[str, ...]]]
    mean: list[float]
    covariance: list[list[float]]

    def log_density(self, weights: Floats, scale: Scale) -> Floats:
        return self.on(scale)(weights)

    def on(self, scale: Scale) -> Callable[[Floats], Floats]:
        """The log density, ready for many calls."""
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
        """Weights with everybody's curves alike. None unless its blocks are exactly those of the scale."""
        if self.blocks != (blocks := blocks_of(scale)):
            return None
        normals = rng.standard_normal((size, len(self.mean)))
        return Ratios(scale, blocks).weights(self.mean + normals @ np.linalg.cholesky(self.covariance).T)


Density = Default | Uniform | Gaussian | LogisticNormal


class Part(Stored):
    share: Positive
    prior: Annotated[Density, Field(discriminator="kind")]


class Mixture(Stored):
    """Kinds of people. Each part is cut off at the polytope first, and then has its share."""

    kind: Literal["mixture"] = "mixture"
    parts: Annotated[list[Part], Field(min_length=1)]


class Scenarios(Stored):
    """Equally likely weight vectors, by parameter."""

    kind: Literal["scenarios"] = "scenarios"
    columns: Annotated[dict[str, Annotated[list[float], Field(min_length=1)]], Field(min_length=1)]


class Learned(Stored):
    """A fitted prior, for one person's context."""

    kind: Literal["learned"] = "learned"
    parts: Annotated[list[Part], Field(min_length=1)]
    curves: Curves = {}
    appeal: Appeal | None = None


Prior = Annotated[Density | Mixture | Learned | Scenarios, Field(discriminator="kind")]


def prior_data(source: Any) -> Any:
    """A TOML or JSON file's contents, so that many interviews read it only once. Anything else as it is."""
    if not isinstance(source, str | os.PathLike) or Path(source).suffix.lower() not in (".json", ".toml"):
        return source
    with located(source):
        if not isinstance(data := read_document(Path(source)), dict):
            raise InputError("a prior is one table of keys")
    return data


def open_prior(source: Any, problem: Problem, context: Mapping[str, Value] | None = None) -> tuple[Prior, Problem]:
    """From "default" or "uniform", a dict, a TOML or JSON file, a table of scenarios, or what `fit` made.

    A fitted prior brings the scale that it was fitted on, so the problem is returned too.
    """
    source = prior_data(source)
    if isinstance(source, dict) and "format" in source:
        source = read_record(source, FittedPrior, PRIOR_UPGRADES)
    if not isinstance(source, FittedPrior):
        return _stated(source, problem.scale), problem
    mean, covariance = source.population.given(context or {})
    like_others = LogisticNormal(blocks=source.blocks, mean=mean.tolist(), covariance=covariance.tolist())
    parts = [Part(share=1 - UNLIKE_OTHERS, prior=like_others), Part(share=UNLIKE_OTHERS, prior=Default())]
    return Learned(parts=parts, curves=source.curves, appeal=source.appeal), source.scale.apply(problem)


def _stated(source: Any, scale: Scale) -> Prior:
    if source is None or isinstance(source, Density | Mixture | Learned | Scenarios):
        return source or Default()
    if isinstance(source, str) and source in ("default", "uniform"):
        source = {"kind": source}
    if not isinstance(source, dict):
        weights = read_scenarios(source, scale)
        rows = list(map(scale.named, weights))
        return Scenarios(columns={name: [row[name] for row in rows] for name in rows[0]})
    try:
        return TypeAdapter(Prior).validate_python(source)
    except ValidationError as error:
        raise InputError(f"prior: {explain(error)}") from None
