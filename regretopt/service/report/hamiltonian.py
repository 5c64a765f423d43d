"""Hamiltonian Monte Carlo, with a step size and a metric that are tuned during the warm-up."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from regretopt.arrays import Floats

LEAPFROG_STEPS, ACCEPTANCE = 64, 0.7
METRIC_UPDATES, WARM_UP = (8, 20, 40), 55
"""In iterations. The step size settles between the last update of the metric and the end of the warm-up."""


def hamiltonian_draws(
    log_density: Callable[[Floats], tuple[float, Floats]], size: int, dense: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """Endless draws from a density that is given as its logarithm and that one's gradient.

    It should be no wider than a standard Gaussian. The metric allows for correlations among the first `dense`
    coordinates, and leaves the others as they are.
    """
    point, step, root, gradients = np.zeros(size), 0.02, np.eye(dense), list[Floats]()
    height, gradient = log_density(point)

    def scaled(vector: Floats) -> Floats:
        return np.concatenate([root @ vector[:dense], vector[dense:]])

    for iteration in count(1):
        momentum, stride = rng.standard_normal(size), step * rng.uniform(0.5, 1.3)
        energy, proposed, slope, path = momentum @ momentum / 2 - height, point, gradient, []
        with np.errstate(all="ignore"):  # a path that diverges is rejected
            for leap in range(LEAPFROG_STEPS):
                momentum += (stride if leap else stride / 2) * scaled(slope)
                proposed = proposed + stride * scaled(momentum)
                proposed_height, slope = log_density(proposed)
                path.append(slope[:dense])
            momentum += stride / 2 * scaled(slope)
            energy_error = momentum @ momentum / 2 - proposed_height - energy
        chance = float(np.exp(np.minimum(-energy_error, 0))) if np.isfinite(energy_error) else 0.0
        if is_accepted := rng.random() < chance:
            point, height, gradient = proposed, proposed_height, slope
        if iteration > WARM_UP:
            yield point
            continue
        step *= np.exp((chance - ACCEPTANCE) * (0.6 if iteration <= METRIC_UPDATES[-1] else 0.2))
        gradients += path if is_accepted else [gradient[:dense]]
        if iteration in METRIC_UPDATES:
            # The covariance of the gradient is the mean curvature. The metric's root undoes it.
            curvatures, axes = np.linalg.eigh(np.transpose(gradients) @ gradients / len(gradients))
            root, gradients = axes / np.sqrt(np.maximum(curvatures, 1)) @ axes.T, []
