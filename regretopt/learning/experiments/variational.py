"""The paper's Bayesian network: independent Gaussian weights, fitted by variational inference.

loss = mean NLL + (50 / N) KL(q || prior)        with the KL averaged within each tensor
I-ID-LP adds  -(500 / N) E[log sum KL]           for the design that it is about to use
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from regretopt.arrays import Floats
from regretopt.learning.choice_models import ChoiceModel, Observed, log_softmax, negative_log_likelihood, to_hidden
from regretopt.learning.experiments.information import log_gain
from regretopt.learning.experiments.perceptron import Adam, Perceptron
from regretopt.learning.experiments.point import PointNetworks, paper_network

KL_WEIGHT, GAIN_WEIGHT = 50, 500
RATE, STEPS = 0.1, 150
CANDIDATE_PRIORS, LEARNED_PRIOR_SD = 20, 100.0

Planned = tuple[Floats, Floats]
"""The next people's contexts (n, c), and a design (K, F)."""


@dataclass(frozen=True)
class Variational:
    model: ChoiceModel
    network: Perceptron
    state: Floats
    """(2, P): the weights' means, and the logarithms of their standard deviations."""
    prior_mean: Floats
    prior_sd: float

    @classmethod
    def fit(cls, model: ChoiceModel, data: Observed, rng: np.random.Generator, learn_prior: bool) -> Variational:
        network = paper_network(model, data)
        if learn_prior:
            mean = PointNetworks.fit(model, data, rng, CANDIDATE_PRIORS, folds=1).best.astype(float)
            start = cls(model, network, np.array([mean, np.log(0.5 * np.abs(mean) + 1e-8)]), mean, LEARNED_PRIOR_SD)
        else:
            mean = network.initial(1, rng)[0]
            start = cls(model, network, np.array([mean, np.full_like(mean, np.log(0.1))]), mean, 1.0)
        return start.trained(data, rng)

    def trained(self, data: Observed, rng: np.random.Generator, planned: Planned | None = None) -> Variational:
        """A planned design only adjusts a trained network, and its gain needs several draws to be seen at all."""
        state, adam = self.state.copy(), Adam(RATE)
        steps, draws = (STEPS, 1) if planned is None else (STEPS // 6, 6)
        for _ in range(steps):
            state -= adam.step(self.loss(state, data, rng.standard_normal((draws, state.shape[1])), planned)[1])
        return replace(self, state=state)

    def loss(
        self, state: Floats, data: Observed, noise: Floats, planned: Planned | None = None
    ) -> tuple[float, Floats]:
        """For the weights mean + sd * noise, with its gradient by the state."""
        mean, sd = state[0], np.exp(state[1])
        weights, network = mean + sd * noise, self.network
        layers = network.forward(weights, data.contexts)
        each, by_hidden = negative_log_likelihood(self.model, layers[-1], data)
        value, by_weights = float(each.mean()), network.gradient(weights, layers, by_hidden / each.size)
        if planned is not None:
            layers, offered = network.forward(weights, planned[0]), planned[1][None]
            gain, by_logits = log_gain(log_softmax(self.model.logits(layers[-1], offered)))
            by_gain = network.gradient(weights, layers, to_hidden(self.model, layers[-1], offered, by_logits))
            value, by_weights = value - GAIN_WEIGHT / len(data) * gain, by_weights - GAIN_WEIGHT / len(data) * by_gain
        share = KL_WEIGHT / len(data) / np.bincount(network.tensor_of)[network.tensor_of]
        offset, ratio = (mean - self.prior_mean) / self.prior_sd, sd / self.prior_sd
        value += float(share @ ((ratio**2 + offset**2 - 1) / 2 - np.log(ratio)))
        by_mean = by_weights.sum(axis=0) + share * offset / self.prior_sd
        return value, np.array([by_mean, (by_weights * noise).sum(axis=0) * sd + share * (ratio**2 - 1)])

    def draws(self, contexts: Floats, count: int, rng: np.random.Generator) -> Floats:
        weights = self.state[0] + np.exp(self.state[1]) * rng.standard_normal((count, self.state.shape[1]), np.float32)
        return self.network.forward(weights.astype(np.float32), contexts.astype(np.float32))[-1].astype(float)
