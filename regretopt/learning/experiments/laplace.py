"""A Gaussian posterior over a network's weights, with the Gauss-Newton curvature as its precision.

The network is linearised at the mean, so each person's hidden parameters are Gaussian too. The prior is
independent Gaussians whose precisions (P,) are given.

With no `offsets` this is Laplace's approximation. With them, the likelihood is averaged over points that
stand for each person's Gaussian, and a fixed point is the full-covariance variational posterior.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regretopt.arrays import Floats
from regretopt.learning.choice_models import ChoiceModel, Observed, log_softmax, negative_log_likelihood, over_options
from regretopt.learning.experiments.perceptron import Perceptron


@dataclass(frozen=True)
class Laplace:
    model: ChoiceModel
    network: Perceptron
    data: Observed
    weights: Floats
    precisions: Floats
    offsets: Floats | float = 0.0
    """(points, n, H), added to each person's hidden parameters."""

    @cached_property
    def _layers(self) -> list[Floats]:
        return self.network.forward(self.weights[None], self.data.contexts)

    @property
    def hidden(self) -> Floats:
        """(1, n, H), at the mean."""
        return self._layers[-1]

    @cached_property
    def _surprise(self) -> tuple[Floats, Floats]:
        return negative_log_likelihood(self.model, self._layers[-1] + self.offsets, self.data)

    @property
    def energy(self) -> float:
        """The negative log posterior, up to a constant."""
        return float(self._surprise[0].mean(axis=0).sum() + self.precisions @ self.weights**2 / 2)

    @property
    def gradient(self) -> Floats:
        by_weights = self.network.gradient(self.weights[None], self._layers, self._surprise[1].mean(axis=0)[None])
        return by_weights[0] + self.precisions * self.weights

    @cached_property
    def curvature(self) -> Floats:
        hidden, offered = self._layers[-1] + self.offsets, self.data.offered
        chances = np.exp(log_softmax(self.model.logits(hidden, offered)))
        slopes = np.stack(self.model.slopes(hidden, offered))
        centred = np.sqrt(chances / len(hidden)) * (slopes - over_options(slopes * chances)[..., None])
        directions = _root(np.einsum("hsnk,gsnk->nhg", centred, centred)).transpose(2, 0, 1)
        rows = self.network.jacobian(self.weights[None], self._layers, directions).reshape(-1, len(self.weights))
        return rows.T @ rows + np.diag(self.precisions)

    @cached_property
    def covariance(self) -> Floats:
        return np.linalg.inv(self.curvature)

    def _roots(self, layers: list[Floats]) -> Floats:
        """(n, H, H): a square root of each person's covariance."""
        size = self.model.hidden
        directions = np.broadcast_to(np.eye(size)[:, None], (size, len(layers[0]), size))
        jacobian = self.network.jacobian(self.weights[None], layers, directions)
        spread = (jacobian.reshape(-1, len(self.weights)) @ self.covariance).reshape(jacobian.shape)
        return _root(np.einsum("hnp,gnp->nhg", spread, jacobian))

    def spread_out(self) -> Laplace:
        """With the 2H points that match each person's present mean and covariance."""
        arms = np.sqrt(self.model.hidden) * self._roots(self._layers).transpose(2, 0, 1)
        return replace(self, offsets=np.vstack([arms, -arms]))

    @property
    def evidence_bound(self) -> float:
        """The variational lower bound on the log evidence."""
        ratio = np.log(self.precisions).sum() - np.linalg.slogdet(self.curvature)[1]
        return (
            -self.spread_out().energy
            + float(ratio + len(self.weights) - self.precisions @ np.diag(self.covariance)) / 2
        )

    def draws(self, contexts: Floats, count: int, rng: np.random.Generator) -> Floats:
        """(count, n, H). Each person's marginal is right, which is all that predictions and summed gains need."""
        layers = self.network.forward(self.weights[None], contexts)
        noise = rng.standard_normal((self.model.hidden, (count + 1) // 2))
        return layers[-1] + (self._roots(layers) @ np.hstack([noise, -noise])[:, :count]).transpose(2, 0, 1)


def _root(matrices: Floats) -> Floats:
    jitter = 1e-10 * (1 + np.trace(matrices, axis1=1, axis2=2))[:, None, None]
    return np.linalg.cholesky(matrices + jitter * np.eye(matrices.shape[1]))
