"""All that people said, beyond the features of what they chose."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from regretopt.arrays import Floats
from regretopt.bayes.fitted import Identity
from regretopt.interview.log.preferences import AboutCriterion
from regretopt.model.terms import Value
from regretopt.problem import Problem


class Pair(NamedTuple):
    """One option was preferred to another."""

    winner: Identity
    loser: Identity
    lead: Floats
    """In features, with curves."""
    wishes: tuple[float, ...] = ()
    """The winner's lead on each of the person's wishes."""


@dataclass
class Respondent:
    pairs: list[Pair] = field(default_factory=list)
    statements: list[AboutCriterion] = field(default_factory=list)
    ratings: dict[Identity, float] = field(default_factory=dict)
    """From 0 at their lowest to 1 at their highest."""
    weight: float = 1.0
    """Their survey weight."""
    context: Mapping[str, Value] = field(default_factory=dict)


class Testimony(NamedTuple):
    problem: Problem
    """With the curves that an interview allows."""
    people: list[Respondent]
