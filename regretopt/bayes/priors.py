"""What is believed of the weights before any answer. Priors are stated in the user's terms, and are plain data.

Every prior except a table of scenarios is cut off at the edge of the weight polytope.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from regretopt.arrays import Floats
from regretopt.bayes.scenarios import read_scenarios
from regretopt.errors import InputError, listing, located
from regretopt.formats.documents import read_document
from regretopt.formats.schema import explain
from regretopt.problem.names import resolve
from regretopt.space.saved_scale import Stored
from regretopt.space.scale import Scale

Positive = Annotated[float, Field(gt=0)]


class Default(Stored):
    """Criteria's weights are uniform, and then so are the worths and segments within each."""

    kind: Literal["default"] = "default"

    def log_density(self, weights: Floats, scale: Scale) -> Floats:
        inner_parts = np.bincount([parameter.criterion for parameter in scale.parameters]) - 1
        if not inner_parts.any():
            return np.zeros(len(weights))
        totals = weights @ scale.shares[inner_parts > 0].T
        return -np.log(np.maximum(totals, 1e-300)) @ inner_parts[inner_parts > 0]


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
        columns = [scale.names.index(resolve("parameter", name, scale.names)) for name in self.mean]
        offsets = (weights * scale.weight_unit)[:, columns] - list(self.mean.values())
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


class Part(Stored):
    share: Positive
    prior: Annotated[Default | Uniform | Gaussian, Field(discriminator="kind")]


class Mixture(Stored):
    """Kinds of people. Each part is cut off at the polytope first, and then has its share."""

    kind: Literal["mixture"] = "mixture"
    parts: Annotated[list[Part], Field(min_length=1)]


class Scenarios(Stored):
    """Equally likely weight vectors, by parameter."""

    kind: Literal["scenarios"] = "scenarios"
    columns: Annotated[dict[str, Annotated[list[float], Field(min_length=1)]], Field(min_length=1)]


Prior = Annotated[Default | Uniform | Gaussian | Mixture | Scenarios, Field(discriminator="kind")]


def read_prior(source: Any, scale: Scale) -> Prior:
    """From "default" or "uniform", a dict, a TOML or JSON file of that dict, or a table of scenarios."""
    if source is None or isinstance(source, Stored):
        return source or Default()  # type: ignore[return-value]
    if isinstance(source, str) and source in ("default", "uniform"):
        source = {"kind": source}
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in (".json", ".toml"):
        with located(source):
            return read_prior(dict(read_document(Path(source))), scale)
    if not isinstance(source, dict):
        weights = read_scenarios(source, scale) * scale.weight_unit
        return Scenarios(columns=dict(zip(scale.names, weights.T.tolist(), strict=True)))
    try:
        return TypeAdapter(Prior).validate_python(source)
    except ValidationError as error:
        raise InputError(f"prior: {explain(error)}") from None
