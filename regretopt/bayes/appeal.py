"""The appeal of particular options: the utility that their criteria miss.

    utility = weights . features + mean + loadings . z,   z ~ N(0, I) for each person

It is linear in a person's leanings (1, z), so it acts as further features with further weights.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from regretopt.arrays import Floats
from regretopt.io.records.saved_scale import Stored

MOST_OPTIONS, MOST_FACTORS = 200, 24
"""Every saved interview holds its prior, so it is kept small."""
FURTHEST = 1e6

Identity = tuple[str, str]
Utility = Annotated[float, Field(ge=-FURTHEST, le=FURTHEST)]


def identity(option_id: str, attributes: Mapping[str, Any], is_row_number: bool) -> Identity:
    """A row's number may pass to another product, so it counts only along with a digest of the row."""
    if not is_row_number:
        return option_id, ""
    return option_id, hashlib.sha256(json.dumps(attributes, sort_keys=True, default=str).encode()).hexdigest()[:8]


class Appeal(Stored):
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
