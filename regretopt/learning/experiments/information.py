"""How much a design teaches. `logs` are log-probabilities (S weight draws, n people, K options).

    EIG(d) = sum over people of  E_w KL( p(y | x, d, w) || p(y | x, d) )

which is the expected fall in the entropy of the weights.
"""

from collections.abc import Iterator

import numpy as np

from regretopt.arrays import Floats
from regretopt.learning.choice_models import ChoiceModel, log_softmax, over_options

TINY = 1e-300


def design_logs(model: ChoiceModel, hidden: Floats, designs: Floats) -> Iterator[Floats]:
    return (log_softmax(model.logits(hidden, design[None])) for design in designs)


def divergences(logs: Floats) -> Floats:
    """(S, n): how far each draw's prediction is from the mean prediction."""
    chances = np.exp(logs)
    return over_options(chances * (logs - np.log(chances.mean(axis=0) + TINY)))


def information_gain(logs: Floats) -> Floats:
    """(n,)"""
    return divergences(logs).mean(axis=0)


def predictive_entropy(logs: Floats) -> Floats:
    mean = np.exp(logs).mean(axis=0)
    return -over_options(mean * np.log(mean + TINY))


def log_gain(logs: Floats) -> tuple[float, Floats]:
    """E_w log sum over people of KL, which I-ID-LP maximises, and its gradient by the logits. Needs float64."""
    chances = np.exp(logs)
    mean = chances.mean(axis=0) + TINY
    totals = np.maximum(divergences(logs).sum(axis=1), 1e-12)
    share = 1 / (len(logs) * totals)[:, None, None]
    by_chances = share * (logs - np.log(mean)) - (share * chances).mean(axis=0) / mean
    return float(np.log(totals).mean()), chances * (by_chances - over_options(chances * by_chances)[..., None])
