"""The multinomial logit, by Newton's method: P(option) is proportional to exp(coefficients . features)."""

from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.errors import InputError
from regretopt.learning.choice_models import log_softmax
from regretopt.learning.fitting.recorded import Recorded

MOST_STEPS = 60


class Logit(NamedTuple):
    coefficients: Floats
    """NaN for a feature that the choices cannot tell apart from earlier ones."""
    standard_errors: Floats
    log_likelihood: float
    converged: bool


def leads(recorded: Recorded) -> Floats:
    """(Q, K, d): each option's features less the chosen one's."""
    chosen = recorded.features[np.arange(len(recorded.chosen)), recorded.chosen]
    return (recorded.features - chosen[:, None]) * recorded.offered[..., None]


def fit_logit(recorded: Recorded) -> Logit:
    differences, padding = leads(recorded), np.where(recorded.offered, 0, -1e300)
    sizes = np.sqrt(np.square(differences).mean(axis=(0, 1)))
    used = _identified(differences.reshape(-1, len(sizes)) / np.where(sizes > 0, sizes, 1))
    if not used:
        raise InputError("there is nothing to learn: the options within each question do not differ")
    scaled, chosen = differences[..., used] / sizes[used], (np.arange(len(padding)), recorded.chosen)

    def log_likelihood(at: Floats) -> float:
        return float(log_softmax(scaled @ at + padding)[chosen].sum())

    estimate, converged = np.zeros(len(used)), False
    for _ in range(MOST_STEPS):
        chances = np.exp(log_softmax(scaled @ estimate + padding))[..., None]
        means = (chances * scaled).sum(axis=1)
        rows = (np.sqrt(chances) * (scaled - means[:, None])).reshape(-1, len(used))
        covariance = np.linalg.pinv(rows.T @ rows, hermitian=True)
        step, now = -covariance @ means.sum(axis=0), log_likelihood(estimate)
        if converged := bool(np.abs(step).max(initial=0) < 1e-8):
            break
        estimate += next((step / 2**n for n in range(30) if log_likelihood(estimate + step / 2**n) >= now - 1e-9), 0)
    coefficients, errors = np.full((2, len(sizes)), np.nan)
    coefficients[used], errors[used] = estimate / sizes[used], np.sqrt(np.diag(covariance)) / sizes[used]
    return Logit(
        coefficients, errors, log_likelihood(estimate), converged and bool(np.abs(estimate).max(initial=0) < 100)
    )


def _identified(columns: Floats) -> list[int]:
    gram, used = columns.T @ columns / len(columns), list[int]()
    for at in range(len(gram)):
        if np.linalg.eigvalsh(gram[np.ix_([*used, at], [*used, at])])[0] > 1e-9:
            used.append(at)
    return used
