"""A prior fitted to other people's choices, with its context effects and item effects.

The appeal of particular options: the utility that their criteria miss.

    utility = weights . features + mean + loadings . z,   z ~ N(0, I) for each person

It is linear in a person's leanings (1, z), so it acts as further features with further weights.
"""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from regretopt.arrays import Floats
from regretopt.errors import InputError, one_of
from regretopt.model.names import fold
from regretopt.model.terms import Value

MOST_OPTIONS, MOST_FACTORS = 200, 24
"""Every saved interview holds its prior, so it is kept small."""
LARGEST_UTILITY = 1e6

Identity = tuple[str, str]
Utility = Annotated[float, Field(ge=-LARGEST_UTILITY, le=LARGEST_UTILITY)]


class PriorModel(BaseModel):
    """The base class of the parts of a prior, which are immutable and can be stored as JSON."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def identity(option_id: str, attributes: Mapping[str, Any], is_row_number: bool) -> Identity:
    """A row's number may pass to another product, so it counts only along with a digest of the row."""
    if not is_row_number:
        return option_id, ""
    return option_id, hashlib.sha256(json.dumps(attributes, sort_keys=True, default=str).encode()).hexdigest()[:8]


class ItemEffects(PriorModel):
    options: Annotated[list[Identity], Field(min_length=1, max_length=MOST_OPTIONS)]
    rows: list[Annotated[list[Utility], Field(min_length=1, max_length=1 + MOST_FACTORS)]]
    """Each option's mean and then its loadings, in inner units."""

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        if len(self.rows) != len(self.options) or len(set(map(len, self.rows))) > 1:
            raise ValueError("its arrays do not fit together")
        return self

    @property
    def factors(self) -> int:
        return len(self.rows[0]) - 1

    @cached_property
    def _by_option(self) -> dict[Identity, list[float]]:
        return dict(zip(self.options, self.rows, strict=True))

    def of(self, options: Iterable[Identity]) -> Floats:
        """(options, 1 + factors). An option that it does not know has none."""
        nothing = [0.0] * (1 + self.factors)
        return np.array([self._by_option.get(option, nothing) for option in options]).reshape(-1, len(nothing))


FURTHEST = 4.0
"""Context is not extrapolated beyond this many standard deviations."""


Curves = dict[str, list[Annotated[float, Field(ge=-10, le=10)]]]
"""For each criterion that bends, the means of the Gaussians behind its profile, one a term."""


class Regressor(PriorModel):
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


class Population(PriorModel):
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
