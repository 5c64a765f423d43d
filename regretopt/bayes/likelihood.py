"""Response models, and the likelihood of a person's answers under them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.errors import InputError, one_of
from regretopt.tolerances import LEAST_CHANCE, TIED_UTILITY
from regretopt.utility.polytope import Cut
from regretopt.utility.scale import Scale

KINDS = ("noiseless", "constant", "logistic", "indifferent")
ERROR_RATES = np.array([0.0, 0.05, 0.2])
"""The error rates that a person may have when no response model is given."""
ERROR_RATE_PRIOR = np.array([0.5, 0.3, 0.2])
NONE_DESPITE_BEST = 0.05
"""How much less likely "none of these" is from someone whose best option is among them."""
STEEP = 1e12
"""The penalty's slope for an impossible answer. It is finite, so that tempering can lead particles back."""


@dataclass(frozen=True)
class Response:
    """A model of how a person answers.

    With `noiseless` they choose the best option. With `constant`, each other option has probability `level`. With
    `logistic`, probabilities are a softmax of `level` times utility. `indifferent` is logistic, except that the person
    says "tie" with probability exp(-level * the utilities' range).
    """

    kind: str = "noiseless"
    level: float = 0.0

    @classmethod
    def parse(cls, text: str, k: int) -> Response:
        """Reads a model such as "logistic:10", for questions of k options."""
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
        """Returns choice probabilities over the last axis, given no tie. Equal best options share theirs."""
        behind = utilities - utilities.max(axis=-1, keepdims=True)
        odds = np.exp(self.level * behind) if self.is_logistic else (behind >= -TIED_UTILITY) * 1.0
        shares = odds / odds.sum(axis=-1, keepdims=True)
        return shares if self.is_logistic else self.level + (1 - self.level * utilities.shape[-1]) * shares

    def answer(self, utilities: Floats, rng: np.random.Generator) -> int | str:
        """Draws an answer: an option's index, or "tie"."""
        if self.kind == "indifferent" and rng.random() < math.exp(-self.level * np.ptp(utilities)):
            return "tie"
        return int(rng.choice(len(utilities), p=self.probabilities(utilities)))

    def ranking(self, utilities: Floats, rng: np.random.Generator) -> list[int] | str:
        """Draws a ranking, best first, as successive choices among the options left, or "tie"."""
        if isinstance(best := self.answer(utilities, rng), str):
            return best
        ranked = [best]
        while left := [at for at in range(len(utilities)) if at not in ranked]:
            ranked.append(int(rng.choice(left, p=self.probabilities(utilities[left]))))
        return ranked

    def worst(self, utilities: Floats, best: int, rng: np.random.Generator) -> int:
        """Draws the worst of the options other than `best`, as a choice by negated utility."""
        left = [at for at in range(len(utilities)) if at != best]
        return int(rng.choice(left, p=self.probabilities(-utilities[left])))


class Order(NamedTuple):
    """What an answer says of the order of a question's options, by their indices."""

    size: int
    """How many options were shown."""
    top: tuple[int, ...]
    """The options that were put first, best first. A plain choice has one."""
    worst: int | None = None

    @property
    def rest(self) -> list[int]:
        """The options that are not among `top`."""
        return [at for at in range(self.size) if at not in self.top]

    @property
    def pairs(self) -> tuple[tuple[int, int], ...]:
        """Every (better, worse) that the answer states. A margin does not add up, so not only neighbours count."""
        ranked = [*self.top, *self.rest]
        pairs = [(better, worse) for place, better in enumerate(self.top) for worse in ranked[place + 1 :]]
        return (*pairs, *((at, self.worst) for at in self.rest if self.worst is not None and at != self.worst))

    @property
    def extremes(self) -> list[tuple[int, int]]:
        """The pairs of the best option with each of those that were put last."""
        last = [self.worst] if self.worst is not None else self.rest or [self.top[-1]]
        return [(self.top[0], at) for at in last]


class Observation(NamedTuple):
    """One answer, as evidence on the weights."""

    features: Floats
    """The features (k, d) of the options shown."""
    chosen: int | None
    """The index of the option that was put first, or None for a tie or "none of these"."""
    cut: Cut
    """The weights under which the answer is right, to within the margin."""
    rivals: Floats | None = None
    """For "none of these", options (m, d) of which the person would probably rather have one."""
    order: Order | None = None
    """What a choice or a ranking says of the order of the options."""
    margin: float = 0.0
    strict_cut: Cut | None = None
    """The weights under which the best option beats those that were put last, with no margin."""

    @property
    def key(self) -> tuple[str, Order | None, float, bool]:
        return self.cut.name, self.order, self.margin, self.rivals is None

    @property
    def pairs(self) -> tuple[tuple[int, int], ...]:
        """Every (better, worse) that the answer states, as indices of `features`."""
        return self.order.pairs if self.order else ()

    @property
    def stages(self) -> list[Observation]:
        """The answer as successive choices, whose likelihoods multiply, as in the Plackett-Luce model.

        Each place of a ranking is a choice among the options left, and the worst is a choice by negated utility.
        """
        if (order := self.order) is None:
            return [self]
        if order.size == 2 and len(order.top) == 1 and order.worst is None and self.strict_cut:
            return [self._replace(cut=self.strict_cut, margin=0.0)]
        left, choices = list(range(order.size)), []
        for at in order.top:
            choices.append((self.features[left], left.index(at)))
            left.remove(at)
        if order.worst is not None:
            choices.append((-self.features[left], left.index(order.worst)))
        # A ranking has many close calls, and those within the margin must not count as errors.
        margin = self.margin if len(order.pairs) >= order.size else 0.0
        return [Observation.of_order(shown, Order(len(shown), (at,)), margin) for shown, at in choices]

    @classmethod
    def of_none(cls, features: Floats, rivals: Floats, name: str = "") -> Observation:
        return cls(features, None, Cut.of(features[:0], name=name), rivals)

    @classmethod
    def of_choice(cls, features: Floats, chosen: int, name: str = "") -> Observation:
        return cls.of_order(features, Order(len(features), (chosen,)), name=name)

    @classmethod
    def of_order(cls, features: Floats, order: Order, margin: float = 0.0, name: str = "") -> Observation:
        cut, strict = Cut.of_pairs(features, order.pairs, margin, name), Cut.of_pairs(features, order.extremes)
        return cls(features, order.top[0], cut, None, order, margin, strict)

    @classmethod
    def of_tie(cls, features: Floats, margin: float, name: str = "") -> Observation:
        differences = np.array([first - second for first, second in itertools.permutations(features, 2)])
        return cls(features, None, Cut.of(differences, margin, name))


class Likelihood:
    """The likelihood of some answers. With no response model, it is averaged over ERROR_RATES."""

    def __init__(self, observations: Sequence[Observation], response: Response | None) -> None:
        self._response = response
        self._observations = [stage for seen in observations for stage in seen.stages if len(stage.cut.rows)]
        self._none_answers = [(seen.features, seen.rivals) for seen in observations if seen.rivals is not None]
        cuts = [seen.cut for seen in self._observations]
        if cuts:
            self._rows = np.vstack([cut.rows for cut in cuts])
            self._limits = np.concatenate([cut.limits for cut in cuts])[:, None]
            self._starts = np.cumsum([0, *(len(cut.rows) for cut in cuts[:-1])])
        self._others = np.array([len(seen.features) - 1.0 for seen in self._observations])
        self._are_pairs = not (self._others > 1).any()

    def __call__(self, weights: Floats) -> Floats:
        """Returns the log-likelihood of each weight vector, up to a constant."""
        logarithm = self._of_choices(weights)
        for shown, rivals in self._none_answers:
            was_best = (shown @ weights.T).max(axis=0) >= (rivals @ weights.T).max(axis=0)
            logarithm += np.log(NONE_DESPITE_BEST) * was_best
        return logarithm

    def _of_choices(self, weights: Floats) -> Floats:
        response = self._response
        if not self._observations:
            return np.zeros(len(weights))
        if response is not None and response.is_logistic:
            return np.sum([_logistic(seen, weights, response) for seen in self._observations], axis=0)
        leads = self._rows.astype(weights.dtype, copy=False) @ weights.T
        has_several_rows = len(self._rows) > len(self._starts)
        if response is None:
            wrong = leads > self._limits.astype(weights.dtype, copy=False)
            wrong = np.logical_or.reduceat(wrong, self._starts) if has_several_rows else wrong
            # Bytes are summed several times as fast as booleans, which are converted first.
            counts = wrong.view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(wrong)))
            by_count = _log_likelihood_by_errors(len(wrong)).take(counts)
            return by_count if self._are_pairs else by_count - np.log(self._others) @ wrong
        excess = np.maximum.reduceat(leads - self._limits, self._starts) if has_several_rows else leads - self._limits
        if response.kind == "constant":
            return np.log(response.level / (1 - response.level * self._others)) @ (excess > 0)
        return -STEEP * np.maximum(excess, 0).sum(axis=0)


@cache
def _log_likelihood_by_errors(answers: int) -> Floats:
    count = np.arange(answers + 1)[:, None]
    return np.log((ERROR_RATES**count * (1 - ERROR_RATES) ** count[::-1]) @ ERROR_RATE_PRIOR)


def _logistic(seen: Observation, weights: Floats, response: Response) -> Floats:
    utilities = response.level * (seen.features @ weights.T)
    behind = utilities - utilities.max(axis=0)
    if seen.chosen is None:
        return behind.min(axis=0)
    chosen = behind[seen.chosen] - np.log(np.exp(behind).sum(axis=0))
    return chosen + np.log(LEAST_CHANCE - np.expm1(behind.min(axis=0))) if response.kind == "indifferent" else chosen
