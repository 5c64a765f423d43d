"""How people choose among the options that they are shown."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from regretopt.arrays import Floats
from regretopt.errors import InputError, one_of
from regretopt.tolerances import TIED_UTILITY
from regretopt.utility.scale import Scale

KINDS = ("noiseless", "constant", "logistic", "indifferent")


@dataclass(frozen=True)
class Response:
    """`constant`: each wrong option has probability `level`. `logistic`: a softmax of `level` times utility.

    `indifferent` is logistic, except that the person says "tie" with probability exp(-level * the utilities' spread).
    """

    kind: str = "noiseless"
    level: float = 0.0

    @classmethod
    def parse(cls, text: str, k: int) -> Response:
        kind, colon, number = text.partition(":")
        if one_of("response", kind, KINDS) == "noiseless" and not colon:
            return cls()
        try:
            level = float(number)
        except ValueError:
            level = math.nan
        if kind == "noiseless" or not 0 <= level < math.inf:
            raise InputError(f"response {text!r}: write noiseless, constant:P or logistic:G, with a number from 0 up")
        if kind == "constant" and level * k > 1:
            raise InputError(f"response {text!r}: with {k} options, P can be at most 1/{k}")
        return cls() if kind == "constant" and not level else cls(kind, level)

    @property
    def is_logistic(self) -> bool:
        return self.kind in ("logistic", "indifferent")

    def in_inner_units(self, scale: Scale) -> Response:
        return replace(self, level=scale.border.loss(self.level)) if self.is_logistic else self

    def probabilities(self, utilities: Floats) -> Floats:
        """Of each choice, over the last axis, given that one is made. Equal best options share their probability."""
        behind = utilities - utilities.max(axis=-1, keepdims=True)
        odds = np.exp(self.level * behind) if self.is_logistic else (behind >= -TIED_UTILITY) * 1.0
        shares = odds / odds.sum(axis=-1, keepdims=True)
        return shares if self.is_logistic else self.level + (1 - self.level * utilities.shape[-1]) * shares

    def answer(self, utilities: Floats, rng: np.random.Generator) -> int | str:
        if self.kind == "indifferent" and rng.random() < math.exp(-self.level * np.ptp(utilities)):
            return "tie"
        return int(rng.choice(len(utilities), p=self.probabilities(utilities)))
