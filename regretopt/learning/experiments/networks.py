"""The neural networks of Zhou and Yu, and the expected information gain of a design.

The gain is the expected fall in the entropy of a network's weights w:

    EIG(d) = sum over people of E_w KL( p(y | x, d, w) || p(y | x, d) )

Throughout, `logs` are log-probabilities with shape (S weight draws, n people, K options).
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.learning.choice_models import (
    ChoiceModel,
    Observed,
    log_softmax,
    negative_log_likelihood,
    over_options,
    to_hidden,
)

FOLDS = 5
RATE, MOST_EPOCHS, PATIENCE = 0.01, 400, 15
TINY = 1e-300
KL_WEIGHT, GAIN_WEIGHT = 50, 500
VARIATIONAL_RATE, STEPS = 0.1, 150
CANDIDATE_PRIORS, LEARNED_PRIOR_SD = 20, 100.0
Planned = tuple[Floats, Floats]
"""The next people's contexts (n, c), and a design (K, F)."""


@dataclass(frozen=True)
class Perceptron:
    """A multilayer perceptron's architecture. Its weights are flat vectors, with a matrix and a bias for each layer."""

    widths: tuple[int, ...]
    smooth: bool = False
    """Whether the activation is tanh, and not ReLU."""

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        return [shape for inputs, outputs in pairwise(self.widths) for shape in ((inputs, outputs), (1, outputs))]

    @cached_property
    def _slices(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise([0, *accumulate(rows * columns for rows, columns in self.shapes)])]

    @cached_property
    def tensor_of(self) -> Ints:
        """The index of the matrix or bias that each of the P weights belongs to."""
        return np.repeat(np.arange(len(self.shapes)), [rows * columns for rows, columns in self.shapes])

    def tensors(self, weights: np.ndarray) -> list[np.ndarray]:
        return [weights[:, part].reshape(-1, *shape) for part, shape in zip(self._slices, self.shapes, strict=True)]

    def initial(self, count: int, rng: np.random.Generator) -> Floats:
        fan_in = np.repeat(self.widths[:-1], 2)
        return rng.uniform(-1, 1, (count, len(self.tensor_of))) / np.sqrt(fan_in)[self.tensor_of]

    def forward(self, weights: Floats, contexts: Floats) -> list[Floats]:
        """Returns each layer's activations. The last are the outputs (S, n, H)."""
        tensors, layers = self.tensors(weights), [contexts]
        for at in range(len(self.widths) - 1):
            layer = layers[-1] @ tensors[2 * at]
            layer += tensors[2 * at + 1]
            if at < len(self.widths) - 2:
                layer = np.tanh(layer, out=layer) if self.smooth else np.maximum(layer, 0, out=layer)
            layers.append(layer)
        return layers

    def _errors(self, weights: Floats, layers: list[Floats], by_output: Floats) -> Iterator[tuple[int, Floats, Floats]]:
        """Backpropagates, yielding each matrix's index, its input, and the gradient at its output."""
        tensors, error = self.tensors(weights), by_output
        for at in reversed(range(len(self.widths) - 1)):
            yield 2 * at, layers[at], error
            if at:
                error = error @ np.ascontiguousarray(tensors[2 * at].transpose(0, 2, 1))
                error *= 1 - layers[at] ** 2 if self.smooth else layers[at] > 0

    def gradient(self, weights: Floats, layers: list[Floats], by_output: Floats) -> Floats:
        """Returns the gradient in the weights (S, P), summed over the people."""
        gradient, everyone = np.empty_like(weights), np.ones(by_output.shape[1], weights.dtype)
        for at, inputs, error in self._errors(weights, layers, by_output):
            gradient[:, self._slices[at]] = (inputs.swapaxes(-1, -2) @ error).reshape(len(weights), -1)
            gradient[:, self._slices[at + 1]] = everyone @ error
        return gradient

    def jacobian(self, weights: Floats, layers: list[Floats], directions: Floats) -> Floats:
        """Returns each person's gradient (m, n, P) of `directions` (m, n, H) times the output, for one network."""
        jacobian = np.empty((*directions.shape[:2], weights.shape[1]))
        for at, inputs, error in self._errors(weights, layers, directions):
            jacobian[..., self._slices[at]] = (inputs[..., :, None] * error[..., None, :]).reshape(*error.shape[:2], -1)
            jacobian[..., self._slices[at + 1]] = error
        return jacobian


class Adam:
    """The Adam optimiser, with its usual decay rates."""

    def __init__(self, rate: float) -> None:
        self._rate, self._steps = rate, 0
        self._mean: Floats | float = 0.0
        self._square: Floats | float = 0.0

    def step(self, gradient: Floats) -> Floats:
        """Returns the step to subtract from the weights."""
        self._steps += 1
        self._mean = mean = 0.9 * self._mean + 0.1 * gradient
        self._square = square = 0.999 * self._square + 0.001 * gradient**2
        return self._rate * mean / (1 - 0.9**self._steps) / (np.sqrt(square / (1 - 0.999**self._steps)) + 1e-8)


def paper_network(model: ChoiceModel, data: Observed) -> Perceptron:
    return Perceptron((data.contexts.shape[1], 16, 16, model.hidden))


def single_precision(data: Observed) -> Observed:
    return Observed(data.contexts.astype(np.float32), data.offered.astype(np.float32), data.choices)


@dataclass(frozen=True)
class PointNetworks:
    """Networks with point estimates of their weights, each trained with early stopping on a held-out fold."""

    network: Perceptron
    weights: Floats
    losses: Floats
    """Each network's loss on its held-out fold."""

    @classmethod
    def fit(
        cls, model: ChoiceModel, data: Observed, rng: np.random.Generator, count: int = FOLDS, folds: int = FOLDS
    ) -> PointNetworks:
        """Trains `count` networks. With `folds` = 1 all hold out the same fifth, so their losses can be compared."""
        network, data = paper_network(model, data), single_precision(data)
        held_out = rng.permutation(len(data)) % FOLDS == (np.arange(count) % folds)[:, None]
        validation, training = (
            (part / np.maximum(part.sum(axis=1, keepdims=True), 1)).astype(np.float32) for part in (held_out, ~held_out)
        )
        weights = network.initial(count, rng).astype(np.float32)
        best, losses, stale, adam = weights.copy(), np.full(count, np.inf), np.zeros(count, int), Adam(RATE)
        gradient = np.zeros_like(weights)
        for _ in range(MOST_EPOCHS):
            if not len(active := np.flatnonzero(stale <= PATIENCE)):
                break
            layers = network.forward(weights[active], data.contexts)
            each, by_hidden = negative_log_likelihood(model, layers[-1], data)
            now = (each * validation[active]).sum(axis=1)
            improved = active[now < losses[active]]
            losses[active] = np.minimum(now, losses[active])
            stale += 1
            best[improved], stale[improved] = weights[improved], 0
            gradient[active] = network.gradient(weights[active], layers, by_hidden * training[active, :, None])
            weights -= adam.step(gradient)
        return cls(network, best, losses)

    @property
    def best(self) -> Floats:
        return self.weights[self.losses.argmin()]

    def draws(self, contexts: Floats, count: int, rng: np.random.Generator) -> Floats:
        return self.network.forward(self.weights.astype(float), contexts)[-1]


def design_logs(model: ChoiceModel, hidden: Floats, designs: Floats) -> Iterator[Floats]:
    """Yields the log-probabilities of the choices under each design."""
    return (log_softmax(model.logits(hidden, design[None])) for design in designs)


def divergences(logs: Floats) -> Floats:
    """Returns the KL divergence of each draw's prediction from the mean prediction, with shape (S, n)."""
    probabilities = np.exp(logs)
    return over_options(probabilities * (logs - np.log(probabilities.mean(axis=0) + TINY)))


def information_gain(logs: Floats) -> Floats:
    """Returns each person's expected information gain."""
    return divergences(logs).mean(axis=0)


def predictive_entropy(logs: Floats) -> Floats:
    mean = np.exp(logs).mean(axis=0)
    return -over_options(mean * np.log(mean + TINY))


def log_gain(logs: Floats) -> tuple[float, Floats]:
    """Returns E_w log sum of KL, which I-ID-LP maximises, and its gradient in the logits. It needs float64."""
    probabilities = np.exp(logs)
    mean = probabilities.mean(axis=0) + TINY
    totals = np.maximum(divergences(logs).sum(axis=1), 1e-12)
    share = 1 / (len(logs) * totals)[:, None, None]
    by_probabilities = share * (logs - np.log(mean)) - (share * probabilities).mean(axis=0) / mean
    return float(np.log(totals).mean()), probabilities * (
        by_probabilities - over_options(probabilities * by_probabilities)[..., None]
    )


@dataclass(frozen=True)
class Variational:
    """The paper's Bayesian network: independent Gaussian weights, fitted by variational inference.

    The loss is mean NLL + (50 / N) KL(q || prior), with the KL averaged within each tensor. I-ID-LP adds -(500 / N)
    E[log sum KL] for the design that it is about to use.
    """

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
        """Trains further with Adam. A planned design takes fewer steps, and several draws to estimate its gain."""
        state, adam = self.state.copy(), Adam(VARIATIONAL_RATE)
        steps, draws = (STEPS, 1) if planned is None else (STEPS // 6, 6)
        for _ in range(steps):
            state -= adam.step(self.loss(state, data, rng.standard_normal((draws, state.shape[1])), planned)[1])
        return replace(self, state=state)

    def loss(
        self, state: Floats, data: Observed, noise: Floats, planned: Planned | None = None
    ) -> tuple[float, Floats]:
        """Returns the loss for the weights mean + sd * noise, and its gradient in the state."""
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
