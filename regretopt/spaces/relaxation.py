"""Bounds on utility that ignore every constraint, so they hold at once and always."""

from collections.abc import Sequence

import numpy as np

from regretopt.arrays import Floats
from regretopt.model.terms import ITSELF, Feature, Variable


class Relaxation:
    def __init__(self, features: Sequence[Feature]) -> None:
        d = len(features)
        spans = np.array([f.of(np.array(f.linear.span())) for f in features])
        self.lowest, self.highest = np.sort(spans.reshape(d, 2), axis=1).T
        self._constant = np.zeros(d)
        self._bent = np.array([np.isfinite([f.floor, f.ceiling]).any() for f in features], bool)
        self._bent |= np.isinf(self.highest - self.lowest)
        self._effects: dict[Variable, Floats] = {}
        for i in np.flatnonzero(~self._bent).tolist():
            feature = features[i]
            self._constant[i] = feature.linear.constant * feature.slope + feature.offset
            for (variable, index), coefficient in feature.linear.terms.items():
                effect = self._effects.setdefault(variable, np.zeros((len(variable.values) or 2, d)))
                if index == ITSELF and coefficient:
                    effect[:, i] = coefficient * feature.slope * np.array([variable.lower, variable.upper])
                elif index != ITSELF:
                    effect[index, i] = coefficient * feature.slope

    def ceiling(self, weights: Floats) -> Floats:
        """For each row of (m, d), a utility that no option exceeds: each variable takes its own best value."""
        bent = weights[:, self._bent]
        ends = np.where(bent > 0, self.highest[self._bent], np.where(bent < 0, self.lowest[self._bent], 0))
        separate = sum((weights @ effect.T).max(axis=1) for effect in self._effects.values())
        return weights @ self._constant + (bent * ends).sum(axis=1) + separate
