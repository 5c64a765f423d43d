"""The parts of a fitted prior that go beyond a distribution of weights: context effects and item effects.

An item effect is the utility of a particular option that its criteria do not explain:

    utility = weights . features + mean + loadings . z,   z ~ N(0, I) for each person

It is linear in a person's factor scores (1, z), so it acts as further features with further weights.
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
"""An option's id, and a digest of its attributes if the id is only a row number."""
Utility = Annotated[float, Field(ge=-LARGEST_UTILITY, le=LARGEST_UTILITY)]
MOST_DEVIATIONS = 4.0
"""Context is not extrapolated beyond this many standard deviations."""
Curves = dict[str, list[Annotated[float, Field(ge=-10, le=10)]]]
"""For each non-linear criterion, the mean of the Gaussian behind each term of its value function."""


class PriorModel(BaseModel):
    """The base class of the parts of a prior, which are immutable and can be stored as JSON."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def identity(option_id: str, attributes: Mapping[str, Any], is_row_number: bool) -> Identity:
    """Identifies an option across catalogs. A row number may pass to another product, so it gets a digest too."""
    if not is_row_number:
        return option_id, ""
    return option_id, hashlib.sha256(json.dumps(attributes, sort_keys=True, default=str).encode()).hexdigest()[:8]


class ItemEffects(PriorModel):
    """The mean item effect and the factor loadings of some options."""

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
        """Returns each option's mean and loadings (options, 1 + factors), which are 0 for an unknown option."""
        nothing = [0.0] * (1 + self.factors)
        return np.array([self._by_option.get(option, nothing) for option in options]).reshape(-1, len(nothing))


class Regressor(PriorModel):
    """A standardised context variable: a numeric column, or with `level` the indicator of that level."""

    name: str
    level: str | None = None
    centre: float
    spread: Annotated[float, Field(gt=0)]

    @property
    def label(self) -> str:
        return self.name if self.level is None else f"{self.name}[{self.level}]"

    def of(self, value: Value) -> float:
        """Standardises one person's value."""
        try:
            number = float(value if self.level is None else fold(value) == fold(self.level))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"the context {self.name} must be a number, not {value!r}")
        return float(np.clip((number - self.centre) / self.spread, -MOST_DEVIATIONS, MOST_DEVIATIONS))


class Population(PriorModel):
    """A Gaussian over people's log-ratio coordinates, whose mean is linear in their context."""

    regressors: list[Regressor]
    mean: list[float]
    effects: list[list[float]]
    """The change in the mean for one standard deviation of each regressor, a row for each."""
    covariance: list[list[float]]

    def given(self, context: Mapping[str, Value]) -> tuple[Floats, Floats]:
        """Returns one person's mean and covariance. Unknown context adds the variance of its effect."""
        known: Sequence[str] = [regressor.name for regressor in self.regressors]
        for name in context if known else ():
            one_of("context", name, known)
        # A level that nobody had before says nothing yet.
        usable = {
            r.name
            for r in self.regressors
            if r.name in context and (r.level is None or fold(r.level) == fold(context[r.name]))
        }
        mean, covariance = np.array(self.mean), np.array(self.covariance)
        for regressor, effect in zip(self.regressors, np.array(self.effects), strict=True):
            if regressor.name in usable:
                mean += regressor.of(context[regressor.name]) * effect
            else:
                covariance += np.outer(effect, effect)
        return mean, covariance
