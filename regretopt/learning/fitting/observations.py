"""The typed observations that `fit` learns from.

Interviews, ratings and the service's export are read as respondents, each with a list of choices. The logit and the
hierarchical model take all choices stacked into arrays, which is also the form in which a survey's table is read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.bayes.fitted import Identity, Regressor
from regretopt.bayes.likelihood import Observation, Order
from regretopt.bayes.sampling import systematic_resample
from regretopt.interview.log.preferences import AboutCriterion
from regretopt.model.terms import Value
from regretopt.problem import Problem


class ShownOption(NamedTuple):
    """An option as a respondent saw it. Features are in the problem's normalised (inner) units."""

    identity: Identity
    features: Floats
    curved_features: Floats
    """Its features on the scale that also has the terms of non-linear value functions."""
    wishes: tuple[bool, ...] = ()
    """Whether it meets each of the respondent's wishes."""


class ObservedChoice(NamedTuple):
    """The options that were shown, and what the answer says of their order."""

    options: list[ShownOption]
    order: Order

    @property
    def pairs(self) -> list[tuple[ShownOption, ShownOption]]:
        """The (winner, loser) pairs that the choice implies."""
        return [(self.options[better], self.options[worse]) for better, worse in self.order.pairs]


@dataclass
class Respondent:
    """Everything that is known of one person."""

    choices: list[ObservedChoice] = field(default_factory=list)
    statements: list[AboutCriterion] = field(default_factory=list)
    ratings: dict[Identity, float] = field(default_factory=dict)
    """Rescaled from 0 for the person's lowest rating to 1 for their highest."""
    weight: float = 1.0
    """The person's survey weight."""
    context: Mapping[str, Value] = field(default_factory=dict)

    @property
    def pairs(self) -> list[tuple[ShownOption, ShownOption]]:
        """The (winner, loser) pairs of all the person's choices."""
        return [pair for choice in self.choices for pair in choice.pairs]


class Panel(NamedTuple):
    """Respondents, and the problem on the scale that their `curved_features` refer to."""

    problem: Problem
    people: list[Respondent]


@dataclass(frozen=True)
class ChoiceArrays:
    """The choices of P people in Q questions of at most K options each, in the source's order."""

    names: list[str]
    """The names of the d features."""
    features: Floats
    """(Q, K, d)"""
    offered: Bools
    """(Q, K): false for padding."""
    chosen: Ints
    """(Q,): the index of the chosen option."""
    person: Ints
    """(Q,): the index of the person who chose."""
    regressors: list[Regressor]
    contexts: Floats
    """(P, regressors), standardised. 0 where a value is missing."""
    notes: tuple[str, ...]
    """Remarks for the user on how the source was read."""
    weights: Floats | None = None
    """(P,): survey weights, all above 0."""
    price: int | None = None
    """The feature in which willingness to pay is measured."""
    is_survey: bool = False
    """Whether the features are the analyst's choice, and not an instance's criteria."""
    later_stages: int = 0
    """How many of the Q choices are later places of a ranking, and so are not questions of their own."""

    @property
    def questions(self) -> int:
        """How many questions people answered."""
        return len(self.chosen) - self.later_stages

    def exploded(self, orders: Sequence[Order]) -> "ChoiceArrays":
        """Adds a choice for each later place of each question's order, which gives the rank-ordered logit.

        An order's indices count the options on offer. The worst is a choice among the rest by negated features.
        """
        later = [
            (question, stage)
            for question, order in enumerate(orders)
            if len(order.pairs) >= order.size
            for stage in Observation.of_order(self.features[question, self.offered[question]], order).stages[1:]
            if len(stage.features) > 1
        ]
        if not later:
            return self
        offered = np.arange(self.offered.shape[1]) < np.array([[len(stage.features)] for _, stage in later])
        features = np.zeros((*offered.shape, len(self.names)))
        features[offered] = np.vstack([stage.features for _, stage in later])
        return replace(
            self,
            features=np.concatenate([self.features, features]),
            offered=np.concatenate([self.offered, offered]),
            chosen=np.concatenate([self.chosen, np.array([stage.chosen for _, stage in later])]),
            person=np.concatenate([self.person, self.person[[question for question, _ in later]]]),
            later_stages=len(later),
        )

    @property
    def differences(self) -> Floats:
        """Returns each option's features minus the chosen option's, with shape (Q, K, d)."""
        chosen = self.features[np.arange(len(self.chosen)), self.chosen]
        return (self.features - chosen[:, None]) * self.offered[..., None]

    @property
    def typical_differences(self) -> Floats:
        """Returns the root mean square of each feature's differences."""
        return np.sqrt(np.square(self.differences).mean(axis=(0, 1)))

    def subset(self, people: Ints) -> "ChoiceArrays":
        """Returns these people's choices without weights. Anyone listed twice becomes two people."""
        counts = np.bincount(self.person)
        own = np.split(np.argsort(self.person, kind="stable"), np.cumsum(counts)[:-1])
        asked = np.concatenate([own[at] for at in people])
        return replace(
            self,
            features=self.features[asked],
            offered=self.offered[asked],
            chosen=self.chosen[asked],
            person=np.repeat(np.arange(len(people)), counts[people]),
            contexts=self.contexts[people],
            weights=None,
        )


def resample_people(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Draws people in proportion to their survey weights. Sorting by weight first stratifies the draw."""
    order = np.argsort(weights, kind="stable")
    return order[systematic_resample(weights[order], count, rng)]
