"""The multinomial logit, by Newton's method: P(option) is proportional to exp(coefficients . features)."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.errors import InputError, listing
from regretopt.learning.choice_models import log_softmax
from regretopt.learning.fitting.observations import ChoiceArrays
from regretopt.tolerances import TINY

MOST_STEPS = 60
FEWEST_CLUSTERS = 10
"""With fewer people, the spread between them says too little about the errors."""
SIGNIFICANCE = 0.05
"""The level of the test for whether people's coefficients differ."""


class Logit(NamedTuple):
    """The maximum-likelihood estimate of a multinomial logit."""

    coefficients: Floats
    """NaN for a criterion that the choices cannot tell apart from earlier ones."""
    covariance: Floats
    errors_kind: str
    """How `covariance` was estimated: "clustered" by person, "robust" to weights, or "classical"."""
    classical_errors: Floats
    log_likelihood: float
    converged: bool
    varies: Bools
    """For each coefficient, whether the choices clearly show that it differs between people."""

    @property
    def standard_errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))

    def willingness_to_pay(self, price: int) -> tuple[Floats, Floats] | None:
        """Returns each feature's worth in money, and its standard error by the delta method.

        Returns None unless the price's coefficient is clearly negative.
        """
        if not (slope := self.coefficients[price]) < -2 * self.standard_errors[price]:
            return None
        amounts, gradients = -self.coefficients / slope, np.eye(len(self.coefficients))
        gradients[:, price] += amounts
        return amounts, np.sqrt(np.diag(gradients @ self.covariance @ gradients.T)) / -slope


def fit_logit(recorded: ChoiceArrays) -> Logit:
    """Maximises the likelihood by Newton's method with step halving.

    Collinear or separating features are an error in a survey. With an instance they are allowed, since a prior needs
    neither unique nor finite coefficients.
    """
    differences, sizes = recorded.differences, recorded.typical_differences
    padding = np.where(recorded.offered, 0, -1e300)
    columns = differences.reshape(padding.size, len(sizes)) / np.where(sizes > 0, sizes, 1)
    if not (used := _independent_columns(columns)):
        raise InputError("there is nothing to learn: the options within each question do not differ")
    if recorded.is_survey and len(used) < len(sizes):
        raise _collinearity_error(columns, used, recorded.names)
    scaled, chosen = differences[..., used] / sizes[used], (np.arange(len(padding)), recorded.chosen)
    given = np.ones(len(padding)) if recorded.weights is None else recorded.weights[recorded.person]
    weights = given / given.mean()

    def log_likelihood(at: Floats) -> float:
        return float(weights @ log_softmax(scaled @ at + padding)[chosen])

    estimate, converged = np.zeros(len(used)), False
    for _ in range(MOST_STEPS):
        probabilities = np.exp(log_softmax(scaled @ estimate + padding))[..., None]
        means = (probabilities * scaled).sum(axis=1)
        rows = (np.sqrt(weights[:, None, None] * probabilities) * (scaled - means[:, None])).reshape(-1, len(used))
        information, scores = rows.T @ rows, -weights[:, None] * means
        inverse = np.linalg.pinv(information, hermitian=True)
        step, now = inverse @ scores.sum(axis=0), log_likelihood(estimate)
        if converged := bool(np.abs(step).max(initial=0) < 1e-8):
            break
        estimate += next((step / 2**n for n in range(30) if log_likelihood(estimate + step / 2**n) >= now - 1e-9), 0)
    # On the way to infinity the likelihood flattens until the steps stop, which looks like convergence.
    if not converged or np.linalg.eigvalsh(information)[0] < 1e-9 * len(padding):
        separating = [recorded.names[used[at]] for at in _separating_features(columns[:, used])]
        converged = converged and not separating
        if recorded.is_survey and not converged:
            raise _separation_error(separating)
    kind, sandwich = _covariance(recorded, inverse, scores)
    coefficients, classical = np.full((2, len(sizes)), np.nan)
    coefficients[used], classical[used] = estimate / sizes[used], np.sqrt(np.diag(inverse)) / sizes[used]
    covariance = np.full((len(sizes), len(sizes)), np.nan)
    covariance[np.ix_(used, used)] = sandwich / np.outer(sizes[used], sizes[used])
    varies = np.zeros(len(sizes), bool)
    varies[used] = _heterogeneity_test(
        recorded, -means, (probabilities * np.square(scaled - means[:, None])).sum(axis=1)
    )
    total = log_likelihood(estimate) * float(given.mean())
    return Logit(coefficients, covariance, kind, classical, total, converged, varies)


def _heterogeneity_test(recorded: ChoiceArrays, scores: Floats, curvatures: Floats) -> Bools:
    """Tests whether each coefficient varies between people: a one-sided score test with Bonferroni's correction.

    `scores` and `curvatures` (Q, d) are each choice's first and negated second derivatives. If people are alike, the
    square of a person's score has their curvature as its mean.
    """
    from scipy.special import ndtri  # slow to import

    own_scores, own_curvatures = (
        np.column_stack([np.bincount(recorded.person, column) for column in each.T]) for each in (scores, curvatures)
    )
    weights = 1.0 if recorded.weights is None else recorded.weights[:, None]
    excess, weighted = weights * (np.square(own_scores) - own_curvatures), weights * own_scores
    # What the scores explain is absorbed by the estimate of the coefficients.
    residuals = excess - weighted @ np.linalg.lstsq(weighted, excess, rcond=None)[0]
    errors = np.sqrt(np.square(residuals).sum(axis=0))
    return np.asarray(excess.sum(axis=0) > -ndtri(SIGNIFICANCE / len(errors)) * errors + TINY)


def _covariance(recorded: ChoiceArrays, inverse: Floats, scores: Floats) -> tuple[str, Floats]:
    """Returns the kind of standard errors and the covariance: for G clusters, the sandwich times G / (G - 1)."""
    people = len(recorded.contexts)
    totals: Floats
    if FEWEST_CLUSTERS <= people < len(scores):
        kind, totals = "clustered", np.column_stack([np.bincount(recorded.person, s) for s in scores.T]) * 1.0
    elif recorded.weights is not None and len(scores) > 1:
        kind, totals = "robust", scores
    else:
        return "classical", inverse
    influences = totals @ inverse
    return kind, influences.T @ influences * len(totals) / (len(totals) - 1)


def _independent_columns(columns: Floats) -> list[int]:
    """Lists the columns that are not linear combinations of earlier ones."""
    gram, used = columns.T @ columns / len(columns), list[int]()
    for at in range(len(gram)):
        if np.linalg.eigvalsh(gram[np.ix_([*used, at], [*used, at])])[0] > 1e-9:
            used.append(at)
    return used


def _collinearity_error(columns: Floats, used: list[int], names: list[str]) -> InputError:
    spare = next(at for at in range(len(names)) if at not in used)
    if not columns[:, spare].any():
        return InputError(f"{names[spare]} never differs within a question, so it has no coefficient; leave it out")
    shares = np.linalg.lstsq(columns[:, used], columns[:, spare], rcond=None)[0]
    others = listing(names[at] for at, share in zip(used, shares, strict=True) if abs(share) > 1e-4)
    return InputError(
        f"{names[spare]} is collinear with {others}, so the choices cannot tell them apart; leave one out"
    )


def _separating_features(differences: Floats) -> list[int]:
    """Finds a minimal set of features that separates the choices.

    Along some direction in those features, some options lose to the chosen one and none beats it.
    """
    from scipy.optimize import linprog  # slow to import

    def direction(features: list[int]) -> list[int]:
        rows = np.unique(differences[:, features], axis=0)
        signed = np.hstack([rows, -rows])
        bounds = [0] * len(rows) + [-len(rows)]
        found = linprog(np.ones(signed.shape[1]), np.vstack([signed, signed.sum(axis=0)]), bounds)
        sizes = np.abs(np.subtract(*np.split(found.x, 2))) if found.success else np.zeros(len(features))
        return list(compress(features, sizes > 1e-6 * sizes.max()))

    needed = direction(list(range(differences.shape[1])))
    for spare in list(needed):
        if spare in needed and len(needed) > 1:
            needed = direction([at for at in needed if at != spare]) or needed
    return needed


def _separation_error(names: list[str]) -> InputError:
    if not names:
        return InputError(f"the logit did not converge in {MOST_STEPS} steps; leave out features that are nearly alike")
    return InputError(
        f"no choice goes against {'a mix of ' * (len(names) > 1)}{listing(names)}, so the logit has no finite estimate "
        "(separation). Leave a feature out, merge a level that is always or never chosen, or add choices"
    )
