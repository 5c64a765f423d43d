"""A prior fitted to other people: coordinates of the weights = mean + effects of context + a personal residual."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from regretopt.arrays import Floats
from regretopt.bayes.appeal import Appeal
from regretopt.errors import InputError, one_of
from regretopt.io.records.saved_scale import SavedScale, Stored
from regretopt.model.names import fold
from regretopt.model.terms import Value

FURTHEST = 4.0
"""Context is not extrapolated beyond this many standard deviations."""


Curves = dict[str, list[Annotated[float, Field(ge=-10, le=10)]]]
"""For each criterion that bends, the means of the Gaussians behind its profile, one a term."""


class Regressor(Stored):
    """A numeric column of context, or with `level` whether a column has that level; standardised."""

    name: str
    level: str | None = None
    centre: float
    spread: Annotated[float, Field(gt=0)]

    @property
    def label(self) -> str:
        return self.name if self.level is None else f"{self.name}[{self.level}]"

    def of(self, value: Value) -> float:
        try:
            number = float(value if self.level is None else fold(value) == fold(self.level))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"the context {self.name} must be a number, not {value!r}")
        return float(np.clip((number - self.centre) / self.spread, -FURTHEST, FURTHEST))


class Population(Stored):
    regressors: list[Regressor]
    mean: list[float]
    effects: list[list[float]]
    """One row a regressor."""
    covariance: list[list[float]]

    def given(self, context: Mapping[str, Value]) -> tuple[Floats, Floats]:
        """One person's mean and covariance. Context that is not known widens the covariance by its effect."""
        known: Sequence[str] = [regressor.name for regressor in self.regressors]
        for name in context if known else ():
            one_of("context", name, known)
        # A level that nobody had before says nothing yet.
        understood = {
            r.name
            for r in self.regressors
            if r.name in context and (r.level is None or fold(r.level) == fold(context[r.name]))
        }
        mean, covariance = np.array(self.mean), np.array(self.covariance)
        for regressor, effect in zip(self.regressors, np.array(self.effects), strict=True):
            if regressor.name in understood:
                mean += regressor.of(context[regressor.name]) * effect
            else:
                covariance += np.outer(effect, effect)
        return mean, covariance


PRIOR_UPGRADES = {1: lambda prior: prior | {"version": 2}}
"""Version 1 stored no units, which the scale then works out."""


class FittedPrior(Stored):
    format: Literal["regretopt prior"] = "regretopt prior"
    version: int = 2
    scale: SavedScale
    blocks: list[tuple[str, tuple[str, ...]]]
    population: Population
    curves: Curves = {}
    appeal: Appeal | None = None

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        population, size = self.population, len(self.population.mean)
        rows = [*population.effects, *population.covariance]
        if (
            len(rows) != len(population.regressors) + size
            or any(len(row) != size for row in rows)
            or len(population.covariance) != size
        ):
            raise ValueError("its arrays do not fit together")
        return self
