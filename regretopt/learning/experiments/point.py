"""The paper's point networks: trained side by side, each stopped early on the fold that it does not see."""

from dataclasses import dataclass

import numpy as np

from regretopt.arrays import Floats
from regretopt.learning.choice_models import ChoiceModel, Observed, negative_log_likelihood
from regretopt.learning.experiments.perceptron import Adam, Perceptron

FOLDS = 5
RATE, MOST_EPOCHS, PATIENCE = 0.01, 400, 15


def paper_network(model: ChoiceModel, data: Observed) -> Perceptron:
    return Perceptron((data.contexts.shape[1], 16, 16, model.hidden))


def single_precision(data: Observed) -> Observed:
    return Observed(data.contexts.astype(np.float32), data.offered.astype(np.float32), data.choices)


@dataclass(frozen=True)
class PointNetworks:
    network: Perceptron
    weights: Floats
    losses: Floats
    """Each network's loss on its held-out fold."""

    @classmethod
    def fit(
        cls, model: ChoiceModel, data: Observed, rng: np.random.Generator, count: int = FOLDS, folds: int = FOLDS
    ) -> "PointNetworks":
        """With `folds` = 1 all hold out the same fifth, so that their losses can be compared."""
        network, data = paper_network(model, data), single_precision(data)
        held_out = rng.permutation(len(data)) % FOLDS == (np.arange(count) % folds)[:, None]
        judging, learning = (
            (part / np.maximum(part.sum(axis=1, keepdims=True), 1)).astype(np.float32) for part in (held_out, ~held_out)
        )
        weights = network.initial(count, rng).astype(np.float32)
        best, losses, stale, adam = weights.copy(), np.full(count, np.inf), np.zeros(count, int), Adam(RATE)
        gradient = np.zeros_like(weights)
        for _ in range(MOST_EPOCHS):
            if not len(going := np.flatnonzero(stale <= PATIENCE)):
                break
            layers = network.forward(weights[going], data.contexts)
            each, by_hidden = negative_log_likelihood(model, layers[-1], data)
            now = (each * judging[going]).sum(axis=1)
            improved = going[now < losses[going]]
            losses[going] = np.minimum(now, losses[going])
            stale += 1
            best[improved], stale[improved] = weights[improved], 0
            gradient[going] = network.gradient(weights[going], layers, by_hidden * learning[going, :, None])
            weights -= adam.step(gradient)
        return cls(network, best, losses)

    @property
    def best(self) -> Floats:
        return self.weights[self.losses.argmin()]

    def draws(self, contexts: Floats, count: int, rng: np.random.Generator) -> Floats:
        return self.network.forward(self.weights.astype(float), contexts)[-1]
