"""Every method by name: how it learns, and how it scores candidate designs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from regretopt.arrays import Floats
from regretopt.learning.choice_models import ChoiceModel, Observed
from regretopt.learning.experiments import networks
from regretopt.learning.experiments.evidence import Committee, Laplace
from regretopt.learning.experiments.networks import PointNetworks, Variational

PAPER_DRAWS, OWN_DRAWS = 1_500, 400
ALTERNATIONS = 10


class Learner(Protocol):
    def draws(self, contexts: Floats, count: int, rng: np.random.Generator) -> Floats:
        """(draws, n, H) hidden parameters."""


class Period(NamedTuple):
    model: ChoiceModel
    data: Observed
    learner: Callable[[], Learner]
    contexts: Floats
    designs: Floats
    rng: np.random.Generator

    def by_design(self, measure: Callable[[Floats], Floats], draws: int = PAPER_DRAWS) -> Floats:
        hidden = self.learner().draws(self.contexts, draws, self.rng)
        return np.array([measure(logs) for logs in networks.design_logs(self.model, hidden, self.designs)])


@dataclass(frozen=True)
class Method:
    learn: Callable[[ChoiceModel, Observed, np.random.Generator], Learner]
    score: Callable[[Period], Floats]
    """(designs, people), or (designs, 1) where people make no difference. The largest is taken."""
    is_ours: bool = False


def _gain(period: Period) -> Floats:
    return period.by_design(networks.information_gain)


def _median_gain(period: Period) -> Floats:
    ranks = np.argsort(np.argsort(_gain(period).sum(axis=1)))
    return (ranks == len(ranks) // 2)[:, None] * 1.0


def _alternating(period: Period) -> Floats:
    """The design and the weights are optimised in turn, until the design stays."""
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


def _least_sure(period: Period) -> Floats:
    return period.by_design(lambda logs: -logs.max(axis=-1).mean(axis=0))


def _random(period: Period) -> Floats:
    return period.rng.random((len(period.designs), len(period.contexts)))


def _fixed(mean: float, variance: float) -> Callable[[Period], Floats]:
    return lambda period: period.designs[..., :2].sum(axis=1) @ np.array([[mean], [variance]])


def _one_point(model: ChoiceModel, data: Observed, rng: np.random.Generator) -> PointNetworks:
    return PointNetworks.fit(model, data, rng, count=1)


def _laplace(model: ChoiceModel, data: Observed, rng: np.random.Generator) -> Laplace:
    point = _one_point(model, data, rng)
    return Laplace(model, point.network, data, point.best.astype(float), np.ones(len(point.best)))


_with_learned_prior = partial(Variational.fit, learn_prior=True)
_own_gain = partial(Period.by_design, measure=networks.information_gain, draws=OWN_DRAWS)

METHODS = {
    "default": Method(Committee.fit, _own_gain, is_ours=True),
    "default-random": Method(Committee.fit, _random, is_ours=True),
    "default-linear": Method(partial(Committee.fit, linear=True), _own_gain, is_ours=True),
    "ID": Method(partial(Variational.fit, learn_prior=False), _gain),
    "ID-LP": Method(_with_learned_prior, _gain),
    "I-ID-LP": Method(_with_learned_prior, _alternating),
    "minEIG": Method(_with_learned_prior, lambda period: -_gain(period)),
    "medEIG": Method(_with_learned_prior, _median_gain),
    "PreEntropy": Method(_with_learned_prior, lambda period: period.by_design(networks.predictive_entropy)),
    "MinMaxPro": Method(_one_point, _least_sure),
    "LaplaceInfer": Method(_laplace, _gain),
    "Random": Method(PointNetworks.fit, _random),
    "MaxMean": Method(PointNetworks.fit, _fixed(1, 0)),
    "MaxVar": Method(PointNetworks.fit, _fixed(0, 1)),
    "MaxMean+Var": Method(PointNetworks.fit, _fixed(1, 1)),
    "MaxMean-Var": Method(PointNetworks.fit, _fixed(1, -1)),
}
