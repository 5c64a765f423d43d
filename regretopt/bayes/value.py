"""The expected utility of options and of sets, as recommendations and as questions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.bayes.responses import Response


class Sample(NamedTuple):
    weights: Floats
    """(G, d)"""
    chances: Floats
    """(G,), summing to 1"""

    @classmethod
    def even(cls, weights: Floats) -> Sample:
        return cls(weights, np.full(len(weights), 1 / len(weights)))

    @property
    def mean(self) -> Floats:
        return self.chances @ self.weights

    @property
    def joint(self) -> Sample:
        """With whatever else a scenario says of a person, as further weights."""
        return self

    def described(self, features: Floats) -> Floats:
        """What the weights of `joint` multiply."""
        return features

    def first(self, size: int) -> Sample:
        """A smaller sample: the likeliest vectors, or the first where all are alike."""
        kept = np.argsort(-self.chances, kind="stable")[:size]
        return Sample(self.weights[kept], self.chances[kept] / self.chances[kept].sum())

    def utilities(self, features: Floats) -> Floats:
        """(options, G), each scenario's column already multiplied by its chance."""
        return features @ (self.weights * self.chances[:, None]).T


def selection_utilities(sample: Sample, members: Floats, response: Response) -> Floats:
    """For each scenario, the expected utility of what is picked from the members (k, d)."""
    utilities = sample.weights @ members.T
    return (response.probabilities(utilities) * utilities).sum(axis=1)


def eus(sample: Sample, members: Floats, response: Response) -> float:
    return float(sample.chances @ selection_utilities(sample, members, response))


def answer_weights(sample: Sample, members: Floats, response: Response) -> Floats:
    """For each answer that can occur, its probability times the mean weights after it."""
    joint = response.probabilities(sample.weights @ members.T) * sample.chances[:, None]
    return joint[:, joint.any(axis=0)].T @ sample.weights
