"""The default learner: an ensemble of Bayesian networks, from linear to flexible, weighted by their evidence.

No one amount of regularisation suits both nearly linear and strongly curved mappings. So each group of weights gets the
prior precision that the evidence favours (MacKay's updates), which shrinks useless context away, and the families of
networks are averaged by their evidence.

A few hundred choices cannot show a network which of many inputs act non-linearly. Score tests on the linear model's
residuals find those first, and the flexible networks are given only them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.learning.choice_models import ChoiceModel, Observed, log_softmax, negative_log_likelihood, over_options
from regretopt.learning.experiments.networks import Perceptron

ROUNDS, LAPLACE_ROUNDS, STEPS_A_ROUND = 10, 4, 4
MOST_PRODUCTS, FLEXIBLE_UNITS = 8, 6
TEMPERATURE = 3.0
"""The evidence is rough for networks, so its differences are discounted."""


class Inputs(NamedTuple):
    """A network's inputs: some columns of context, and some products of two columns."""

    columns: tuple[int, ...]
    products: tuple[tuple[int, int], ...] = ()

    def of(self, contexts: Floats) -> Floats:
        products = (2 * (contexts[:, i] * contexts[:, j] - (i == j) / 3) for i, j in self.products)
        return np.column_stack([contexts[:, self.columns], *products])


class EnsembleMember(NamedTuple):
    inputs: Inputs
    posterior: Laplace
    evidence: float


@dataclass(frozen=True)
class Ensemble:
    """Networks with their posteriors, and each one's share of the model average."""

    members: list[EnsembleMember]
    shares: Floats

    @classmethod
    def fit(cls, model: ChoiceModel, data: Observed, rng: np.random.Generator, linear: bool = False) -> Ensemble:
        everything = Inputs(tuple(range(data.contexts.shape[1])))
        straight = _fit_member(model, data, everything, 0, rng)
        if linear:
            return cls([straight], np.ones(1))
        # One tanh unit is a linear model that saturates. The two are too alike for the evidence to tell apart.
        families = [[straight, _fit_member(model, data, everything, 1, rng)]]
        curved = _with_products(straight, data, rng)
        if curved is not straight:
            non_linear = Inputs(tuple(sorted({column for pair in curved.inputs.products for column in pair})))
            families += [[curved], [_fit_member(model, data, non_linear, FLEXIBLE_UNITS, rng) for _ in range(2)]]
        evidence = np.array([max(member.evidence for member in family) for family in families]) / TEMPERATURE
        odds = np.exp(evidence - evidence.max())
        shares = np.repeat(odds / odds.sum() / list(map(len, families)), list(map(len, families)))
        return cls([member for family in families for member in family], shares)

    def draws(self, contexts: Floats, count: int, rng: np.random.Generator) -> Floats:
        counts = np.diff(np.round(np.cumsum([0, *self.shares]) * count)).astype(int)
        drawing = [(member, n) for member, n in zip(self.members, counts, strict=True) if n]
        return np.vstack([member.posterior.draws(member.inputs.of(contexts), n, rng) for member, n in drawing])


@dataclass(frozen=True)
class Laplace:
    """A Gaussian posterior over a network's weights, with the Gauss-Newton curvature as its precision.

    The network is linearised at the mean, so each person's hidden parameters are Gaussian too. The prior is independent
    Gaussians with the given `precisions`. With no `offsets` this is Laplace's approximation. With them, the likelihood
    is averaged over sigma points, and a fixed point is the full-covariance variational posterior.
    """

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
        """People's hidden parameters (1, n, H) at the posterior mean."""
        return self._layers[-1]

    @cached_property
    def _losses(self) -> tuple[Floats, Floats]:
        return negative_log_likelihood(self.model, self._layers[-1] + self.offsets, self.data)

    @property
    def energy(self) -> float:
        """The negative log posterior, up to a constant."""
        return float(self._losses[0].mean(axis=0).sum() + self.precisions @ self.weights**2 / 2)

    @property
    def gradient(self) -> Floats:
        by_weights = self.network.gradient(self.weights[None], self._layers, self._losses[1].mean(axis=0)[None])
        return by_weights[0] + self.precisions * self.weights

    @cached_property
    def curvature(self) -> Floats:
        hidden, offered = self._layers[-1] + self.offsets, self.data.offered
        probabilities = np.exp(log_softmax(self.model.logits(hidden, offered)))
        slopes = np.stack(self.model.slopes(hidden, offered))
        centred = np.sqrt(probabilities / len(hidden)) * (slopes - over_options(slopes * probabilities)[..., None])
        directions = _cholesky(np.einsum("hsnk,gsnk->nhg", centred, centred)).transpose(2, 0, 1)
        rows = self.network.jacobian(self.weights[None], self._layers, directions).reshape(-1, len(self.weights))
        return rows.T @ rows + np.diag(self.precisions)

    @cached_property
    def covariance(self) -> Floats:
        return np.linalg.inv(self.curvature)

    def _roots(self, layers: list[Floats]) -> Floats:
        """Returns a square root of each person's covariance, with shape (n, H, H)."""
        size = self.model.hidden
        directions = np.broadcast_to(np.eye(size)[:, None], (size, len(layers[0]), size))
        jacobian = self.network.jacobian(self.weights[None], layers, directions)
        spread = (jacobian.reshape(-1, len(self.weights)) @ self.covariance).reshape(jacobian.shape)
        return _cholesky(np.einsum("hnp,gnp->nhg", spread, jacobian))

    def with_sigma_points(self) -> Laplace:
        """Sets the offsets to the 2H sigma points that match each person's mean and covariance."""
        arms = np.sqrt(self.model.hidden) * self._roots(self._layers).transpose(2, 0, 1)
        return replace(self, offsets=np.vstack([arms, -arms]))

    @property
    def evidence_bound(self) -> float:
        """The variational lower bound on the log evidence."""
        ratio = np.log(self.precisions).sum() - np.linalg.slogdet(self.curvature)[1]
        return (
            -self.with_sigma_points().energy
            + float(ratio + len(self.weights) - self.precisions @ np.diag(self.covariance)) / 2
        )

    def draws(self, contexts: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Draws hidden parameters (count, n, H). Only each person's marginal is right, which is all that is needed."""
        layers = self.network.forward(self.weights[None], contexts)
        noise = rng.standard_normal((self.model.hidden, (count + 1) // 2))
        return layers[-1] + (self._roots(layers) @ np.hstack([noise, -noise])[:, :count]).transpose(2, 0, 1)


def _cholesky(matrices: Floats) -> Floats:
    jitter = 1e-10 * (1 + np.trace(matrices, axis1=1, axis2=2))[:, None, None]
    return np.linalg.cholesky(matrices + jitter * np.eye(matrices.shape[1]))


def _with_products(member: EnsembleMember, data: Observed, rng: np.random.Generator) -> EnsembleMember:
    """Adds, one at a time, the product that best explains the residuals, while the evidence pays for the search."""
    contexts, model = data.contexts, member.posterior.model
    search_cost = np.log(contexts.shape[1] * (contexts.shape[1] + 1) / 2)
    for _ in range(MOST_PRODUCTS):
        residuals = negative_log_likelihood(model, member.posterior.hidden, data)[1][0].T
        scores = np.zeros((contexts.shape[1],) * 2)
        for residual in residuals:
            pull, spread = (contexts.T * residual) @ contexts, (contexts.T**2 * residual**2) @ contexts**2
            centred = contexts**2 - (contexts**2).mean(axis=0)
            np.fill_diagonal(pull, residual @ centred)
            np.fill_diagonal(spread, residual**2 @ centred**2)
            scores = np.maximum(scores, np.triu(pull**2 / (spread + 1e-12)))
        for pair in member.inputs.products:
            scores[pair] = 0
        first, second = map(int, np.unravel_index(scores.argmax(), scores.shape))
        trial = _fit_member(
            model, data, member.inputs._replace(products=(*member.inputs.products, (first, second))), 0, rng
        )
        trial = trial._replace(evidence=trial.evidence - search_cost * len(trial.inputs.products))
        if trial.evidence <= member.evidence:
            break
        member = trial
    return member


def _groups(network: Perceptron, inputs: Inputs) -> tuple[Ints, Floats]:
    """Returns each weight's group, which is -1 for a bias, and its initial prior variance."""
    size, plain = len(network.tensor_of), len(inputs.columns)
    groups, expected = np.full((1, size), -1), np.ones((1, size))
    matrices = list(zip(network.tensors(groups), network.tensors(expected), strict=True))[::2]
    for at, (group, variance) in enumerate(matrices):
        is_last, outputs = at == len(matrices) - 1, np.arange(group.shape[2])
        group[...] = groups.max() + 1 + outputs * is_last
        variance[...] = (0.3 if is_last else 3.0) / group.shape[1]
        if inputs.products:
            group[:, plain:], variance[:, plain:] = groups.max() + 1 + outputs, 0.3
    return groups[0], expected[0]


def _fit_member(
    model: ChoiceModel, data: Observed, inputs: Inputs, units: int, rng: np.random.Generator
) -> EnsembleMember:
    """Fits a network with this many hidden units, alternating between its weights and their prior precisions."""
    data = replace(data, contexts=inputs.of(data.contexts))
    network = Perceptron((data.contexts.shape[1], *[units] * bool(units), model.hidden), smooth=True)
    groups, expected = _groups(network, inputs)
    learned = groups >= 0
    start = rng.standard_normal(len(groups)) * np.sqrt(expected) * (units > 1 or 0.3 * units)
    posterior = _gauss_newton(Laplace(model, network, data, start, 1 / expected), 3 * STEPS_A_ROUND)
    for at in range(ROUNDS):
        determined = 1 - posterior.precisions * np.diag(posterior.covariance)
        counts = np.bincount(groups[learned], determined[learned])[groups[learned]]
        squares = np.bincount(groups[learned], posterior.weights[learned] ** 2)[groups[learned]]
        precisions = posterior.precisions.copy()
        # A fraction of one imagined weight keeps a group from vanishing for good.
        precisions[learned] = (counts + 0.3) / (squares + 0.01 * expected[learned])
        posterior = replace(posterior, precisions=precisions)
        posterior = _gauss_newton(posterior.with_sigma_points() if at >= LAPLACE_ROUNDS else posterior, STEPS_A_ROUND)
    return EnsembleMember(inputs, posterior, posterior.evidence_bound)


def _gauss_newton(posterior: Laplace, steps: int) -> Laplace:
    """Takes Gauss-Newton steps, each halved until it lowers the energy."""
    for _ in range(steps):
        step = np.linalg.solve(posterior.curvature, posterior.gradient)
        tries = (replace(posterior, weights=posterior.weights - step / 2**halvings) for halvings in range(8))
        better = next((trial for trial in tries if trial.energy < posterior.energy - 1e-3), None)
        if better is None:
            break
        posterior = better
    return posterior
