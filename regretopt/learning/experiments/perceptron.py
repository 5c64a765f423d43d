"""A small perceptron from contexts (n, c) to hidden parameters (n, H), for S weight vectors (S, P) at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from regretopt.arrays import Floats, Ints


@dataclass(frozen=True)
class Perceptron:
    """Its tensors are a matrix and a bias for each layer."""

    widths: tuple[int, ...]
    smooth: bool = False
    """tanh, in place of ReLU."""

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        return [shape for inputs, outputs in pairwise(self.widths) for shape in ((inputs, outputs), (1, outputs))]

    @cached_property
    def _slices(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise([0, *accumulate(rows * columns for rows, columns in self.shapes)])]

    @cached_property
    def tensor_of(self) -> Ints:
        """(P,): which tensor each weight belongs to."""
        return np.repeat(np.arange(len(self.shapes)), [rows * columns for rows, columns in self.shapes])

    def tensors(self, weights: np.ndarray) -> list[np.ndarray]:
        return [weights[:, part].reshape(-1, *shape) for part, shape in zip(self._slices, self.shapes, strict=True)]

    def initial(self, count: int, rng: np.random.Generator) -> Floats:
        fan_in = np.repeat(self.widths[:-1], 2)
        return rng.uniform(-1, 1, (count, len(self.tensor_of))) / np.sqrt(fan_in)[self.tensor_of]

    def forward(self, weights: Floats, contexts: Floats) -> list[Floats]:
        """Each layer's activations. The last are the outputs (S, n, H)."""
        tensors, layers = self.tensors(weights), [contexts]
        for at in range(len(self.widths) - 1):
            layer = layers[-1] @ tensors[2 * at]
            layer += tensors[2 * at + 1]
            if at < len(self.widths) - 2:
                layer = np.tanh(layer, out=layer) if self.smooth else np.maximum(layer, 0, out=layer)
            layers.append(layer)
        return layers

    def _errors(self, weights: Floats, layers: list[Floats], by_output: Floats) -> Iterator[tuple[int, Floats, Floats]]:
        """Backpropagation: each matrix's place, its input, and the gradient by its output."""
        tensors, error = self.tensors(weights), by_output
        for at in reversed(range(len(self.widths) - 1)):
            yield 2 * at, layers[at], error
            if at:
                error = error @ np.ascontiguousarray(tensors[2 * at].transpose(0, 2, 1))
                error *= 1 - layers[at] ** 2 if self.smooth else layers[at] > 0

    def gradient(self, weights: Floats, layers: list[Floats], by_output: Floats) -> Floats:
        """(S, P), summed over the people."""
        gradient, everyone = np.empty_like(weights), np.ones(by_output.shape[1], weights.dtype)
        for at, inputs, error in self._errors(weights, layers, by_output):
            gradient[:, self._slices[at]] = (inputs.swapaxes(-1, -2) @ error).reshape(len(weights), -1)
            gradient[:, self._slices[at + 1]] = everyone @ error
        return gradient

    def jacobian(self, weights: Floats, layers: list[Floats], directions: Floats) -> Floats:
        """For one weight vector (1, P): each person's gradient of directions (m, n, H) . output, as (m, n, P)."""
        jacobian = np.empty((*directions.shape[:2], weights.shape[1]))
        for at, inputs, error in self._errors(weights, layers, directions):
            jacobian[..., self._slices[at]] = (inputs[..., :, None] * error[..., None, :]).reshape(*error.shape[:2], -1)
            jacobian[..., self._slices[at + 1]] = error
        return jacobian


class Adam:
    def __init__(self, rate: float) -> None:
        self._rate, self._steps = rate, 0
        self._mean: Floats | float = 0.0
        self._square: Floats | float = 0.0

    def step(self, gradient: Floats) -> Floats:
        """What to subtract."""
        self._steps += 1
        self._mean = mean = 0.9 * self._mean + 0.1 * gradient
        self._square = square = 0.999 * self._square + 0.001 * gradient**2
        return self._rate * mean / (1 - 0.9**self._steps) / (np.sqrt(square / (1 - 0.999**self._steps)) + 1e-8)
