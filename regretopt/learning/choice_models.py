"""Choice models for designed experiments, with their likelihoods and gradients.

A model turns people's latent (`hidden`) parameters (..., n, H) and the offered options (n, K, F) into logits (..., n,
K).
"""

from dataclasses import dataclass

import numpy as np

from regretopt.arrays import Floats, Ints


@dataclass(frozen=True)
class MeanVariance:
    """An investor's choice model, with the logit rationality * (mean - risk aversion * variance).

    The paper's networks output rationality itself. With `positive` they output its logarithm.
    """

    positive: bool = False
    hidden = 2
    spread = 3.0
    """The typical difference between options that the priors are made for."""

    def parameters(self, hidden: Floats) -> Floats:
        """Converts a network's outputs to risk aversion and rationality."""
        if not self.positive:
            return hidden
        return np.stack([hidden[..., 0], np.exp(np.minimum(hidden[..., 1], 5))], axis=-1)

    def in_units(self, parameters: Floats, units: Floats) -> Floats:
        """Converts parameters for options that were divided by `units` back to the original units."""
        return parameters * [units[0] / units[1], 1 / units[0]]

    def logits(self, hidden: Floats, offered: Floats) -> Floats:
        parameters = self.parameters(hidden)
        return parameters[..., 1:] * (offered[..., 0] - parameters[..., :1] * offered[..., 1])

    def slopes(self, hidden: Floats, offered: Floats) -> list[Floats]:
        """Returns the logits' derivative with respect to each hidden parameter."""
        parameters = self.parameters(hidden)
        utilities = offered[..., 0] - parameters[..., :1] * offered[..., 1]
        return [-parameters[..., 1:] * offered[..., 1], utilities * parameters[..., 1:] if self.positive else utilities]


@dataclass(frozen=True)
class LinearUtility:
    """A choice model in which options are feature vectors, and the hidden parameters are their weights."""

    hidden: int
    spread = 1.0

    def parameters(self, hidden: Floats) -> Floats:
        return hidden

    def in_units(self, parameters: Floats, units: Floats) -> Floats:
        return parameters / units

    def logits(self, hidden: Floats, offered: Floats) -> Floats:
        return np.einsum("...h,...kh->...k", hidden, offered)

    def slopes(self, hidden: Floats, offered: Floats) -> list[Floats]:
        return [np.broadcast_to(offered[..., at], (*hidden.shape[:-1], offered.shape[-2])) for at in range(self.hidden)]


ChoiceModel = MeanVariance | LinearUtility


@dataclass(frozen=True)
class Observed:
    """The context of n people, the options that each was offered, and the index that each chose."""

    contexts: Floats
    """(n, c)"""
    offered: Floats
    """(n, K, F)"""
    choices: Ints
    """(n,)"""

    def __len__(self) -> int:
        return len(self.choices)

    @property
    def chosen(self) -> Floats:
        """The choices as one-hot rows (n, K)."""
        return np.eye(self.offered.shape[1], dtype=self.offered.dtype)[self.choices]


def over_options(values: Floats) -> Floats:
    """Sums over the last axis. A product is far quicker than NumPy's reduction of so short an axis."""
    return values @ np.ones(values.shape[-1], values.dtype)


def log_softmax(logits: Floats) -> Floats:
    """Returns log-probabilities over the last axis, with the same care for a short axis as `over_options`."""
    top = logits[..., 0]
    for option in range(1, logits.shape[-1]):
        top = np.maximum(top, logits[..., option])
    behind = logits - top[..., None]
    return behind - np.log(over_options(np.exp(behind)))[..., None]


def to_hidden(model: ChoiceModel, hidden: Floats, offered: Floats, by_logits: Floats) -> Floats:
    """Converts a gradient with respect to the logits to one with respect to the hidden parameters."""
    return np.stack([over_options(by_logits * slope) for slope in model.slopes(hidden, offered)], axis=-1)


def negative_log_likelihood(model: ChoiceModel, hidden: Floats, data: Observed) -> tuple[Floats, Floats]:
    """Returns each choice's negative log-likelihood (..., n), and its gradient in the hidden parameters."""
    logs, chosen = log_softmax(model.logits(hidden, data.offered)), data.chosen
    return -over_options(logs * chosen), to_hidden(model, hidden, data.offered, np.exp(logs) - chosen)
