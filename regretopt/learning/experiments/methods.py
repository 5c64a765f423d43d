"""The methods of a study by name: how each learns from choices, and how it scores candidate designs.

The names that begin with "default" are this package's. The others are those of Zhou and Yu.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from regretopt.arrays import Floats
from regretopt.learning.choice_models import ChoiceModel, Observed
from regretopt.learning.experiments import networks
from regretopt.learning.experiments.evidence import Ensemble, Laplace
from regretopt.learning.experiments.networks import PointNetworks, Variational

PAPER_DRAWS, DEFAULT_DRAWS = 1_500, 400
ALTERNATIONS = 10
_with_learned_prior = partial(Variational.fit, learn_prior=True)


class Learner(Protocol):
    """A fitted model of how context determines people's parameters."""

    def draws(self, contexts: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Draws people's hidden parameters from the posterior, with shape (draws, n, H)."""


class Period(NamedTuple):
    """What a method may use to score one period's candidate designs."""

    model: ChoiceModel
    data: Observed
    learner: Callable[[], Learner]
    contexts: Floats
    designs: Floats
    rng: np.random.Generator

    def by_design(self, measure: Callable[[Floats], Floats], draws: int = PAPER_DRAWS) -> Floats:
        """Applies `measure` to each design's log-probabilities under posterior draws."""
        hidden = self.learner().draws(self.contexts, draws, self.rng)
        return np.array([measure(logs) for logs in networks.design_logs(self.model, hidden, self.designs)])


@dataclass(frozen=True)
class Method:
    """A way to learn, and a way to score designs."""

    learn: Callable[[ChoiceModel, Observed, np.random.Generator], Learner]
    score: Callable[[Period], Floats]
    """Returns scores (designs, people), or (designs, 1) where people make no difference. The largest is taken."""
    rescales: bool = False
    """True for the default methods, which rescale options, keep rationality positive and start with varied designs."""


def _gain(period: Period) -> Floats:
    return period.by_design(networks.information_gain)


def _median_gain(period: Period) -> Floats:
    """Selects the design whose information gain is the median."""
    ranks = np.argsort(np.argsort(_gain(period).sum(axis=1)))
    return (ranks == len(ranks) // 2)[:, None] * 1.0


def _alternating(period: Period) -> Floats:
    """Optimises the design and the network's weights in turn, until the design no longer changes."""
    learner, chosen = period.learner(), -1
    assert isinstance(learner, Variational)
    for _ in range(ALTERNATIONS):
        hidden = learner.draws(period.contexts, PAPER_DRAWS, period.rng)
        each = networks.design_logs(period.model, hidden, period.designs)
        scores = np.array([np.log(np.maximum(networks.divergences(logs).sum(axis=1), 1e-12)).mean() for logs in each])
        if chosen == (chosen := int(scores.argmax())):
            break
        learner = learner.trained(period.data, period.rng, (period.contexts, period.designs[chosen]))
    return scores[:, None]


def _least_confident(period: Period) -> Floats:
    return period.by_design(lambda logs: -logs.max(axis=-1).mean(axis=0))


def _random(period: Period) -> Floats:
    return period.rng.random((len(period.designs), len(period.contexts)))


def _fixed(mean: float, variance: float) -> Callable[[Period], Floats]:
    """Scores a design by a fixed combination of its options' means and variances."""
    return lambda period: period.designs[..., :2].sum(axis=1) @ np.array([[mean], [variance]])


def _one_point(model: ChoiceModel, data: Observed, rng: np.random.Generator) -> PointNetworks:
    return PointNetworks.fit(model, data, rng, count=1)


def _laplace(model: ChoiceModel, data: Observed, rng: np.random.Generator) -> Laplace:
    point = _one_point(model, data, rng)
    return Laplace(model, point.network, data, point.best.astype(float), np.ones(len(point.best)))


_default_gain = partial(Period.by_design, measure=networks.information_gain, draws=DEFAULT_DRAWS)

METHODS = {
    "default": Method(Ensemble.fit, _default_gain, rescales=True),
    "default-random": Method(Ensemble.fit, _random, rescales=True),
    "default-linear": Method(partial(Ensemble.fit, linear=True), _default_gain, rescales=True),
    "ID": Method(partial(Variational.fit, learn_prior=False), _gain),
    "ID-LP": Method(_with_learned_prior, _gain),
    "I-ID-LP": Method(_with_learned_prior, _alternating),
    "minEIG": Method(_with_learned_prior, lambda period: -_gain(period)),
    "medEIG": Method(_with_learned_prior, _median_gain),
    "PreEntropy": Method(_with_learned_prior, lambda period: period.by_design(networks.predictive_entropy)),
    "MinMaxPro": Method(_one_point, _least_confident),
    "LaplaceInfer": Method(_laplace, _gain),
    "Random": Method(PointNetworks.fit, _random),
    "MaxMean": Method(PointNetworks.fit, _fixed(1, 0)),
    "MaxVar": Method(PointNetworks.fit, _fixed(0, 1)),
    "MaxMean+Var": Method(PointNetworks.fit, _fixed(1, 1)),
    "MaxMean-Var": Method(PointNetworks.fit, _fixed(1, -1)),
}
