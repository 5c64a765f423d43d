"""Recorded choices as arrays, whatever they were read from."""

from dataclasses import dataclass, replace

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.bayes.fitted import Regressor


@dataclass(frozen=True)
class Recorded:
    """Q questions of at most K options, in the table's order, from P people."""

    names: list[str]
    features: Floats
    """(Q, K, d)"""
    offered: Bools
    """(Q, K): false for padding."""
    chosen: Ints
    person: Ints
    regressors: list[Regressor]
    contexts: Floats
    """(P, regressors), standardised. 0 where a value is missing."""
    notes: tuple[str, ...]
    weights: Floats | None = None
    """(P,): survey weights, all above 0."""
    price: int | None = None
    """The feature in which willingness to pay is measured."""
    is_survey: bool = False
    """The features are the analyst's choice, not an instance's criteria."""

    @property
    def leads(self) -> Floats:
        """(Q, K, d): each option's features less the chosen one's."""
        chosen = self.features[np.arange(len(self.chosen)), self.chosen]
        return (self.features - chosen[:, None]) * self.offered[..., None]

    @property
    def sizes(self) -> Floats:
        """(d,): the typical lead in each feature."""
        return np.sqrt(np.square(self.leads).mean(axis=(0, 1)))

    def of_people(self, people: Ints) -> "Recorded":
        """Unweighted. Whoever is listed twice becomes two people."""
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
