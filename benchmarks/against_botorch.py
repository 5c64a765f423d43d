"""The default interview against BoTorch's pairwise Gaussian process with EUBO, on the same people, whose values bend.

BoTorch is no dependency: uv run --with botorch --with "torch<2.10" python benchmarks/against_botorch.py
Both choose pairs among the undominated rows, on one thread. EUBO is maximised over all pairs.
Name response models to run only those.
"""

import sys
import time
import warnings

import numpy as np
import torch
from botorch.exceptions import ModelFittingError
from botorch.fit import fit_gpytorch_mll
from botorch.models import PairwiseGP, PairwiseLaplaceMarginalLogLikelihood
from common import case
from gpytorch.kernels import LinearKernel, ScaleKernel
from scipy.stats import norm

import regretopt
from regretopt.bayes.likelihood import Response
from regretopt.bench.users import people_of

USERS, QUESTIONS = 20, 12


def fitted(rows, comparisons, kernel):
    """The posterior over all rows. The RBF kernel is the default of BoTorch, with its priors."""
    shown, pairs = np.unique(comparisons, return_inverse=True)
    module = ScaleKernel(LinearKernel()) if kernel == "linear" else None
    model = PairwiseGP(torch.tensor(rows[shown]), torch.tensor(pairs.reshape(-1, 2)), covar_module=module)
    try:
        fit_gpytorch_mll(PairwiseLaplaceMarginalLogLikelihood(model.likelihood, model))
    except ModelFittingError:
        model.eval()  # keeps the starting hyperparameters
    with torch.no_grad():
        posterior = model.posterior(torch.tensor(rows)).distribution
        return posterior.mean.numpy(), posterior.covariance_matrix.numpy()


def best_pair(mean, covariance, asked):
    """EUBO's closed form for every pair at once, which is kinder to BoTorch than calling it pair by pair."""
    spread = np.sqrt(np.maximum(np.diag(covariance)[:, None] + np.diag(covariance) - 2 * covariance, 1e-12))
    lead = mean[:, None] - mean
    values = np.triu(mean + lead * norm.cdf(lead / spread) + spread * norm.pdf(lead / spread) + 1e6, 1)
    for pair in asked:
        values[min(pair), max(pair)] = 0
    return np.unravel_index(values.argmax(), values.shape)


def peer(rows, utilities, response, kernel, rng):
    comparisons, seconds, pair = [], [], rng.choice(len(rows), 2, replace=False)
    for _ in range(QUESTIONS):
        chosen = response.answer(utilities[list(pair)], rng)
        comparisons.append((pair[chosen], pair[1 - chosen]))
        started = time.perf_counter()
        mean, covariance = fitted(rows, comparisons, kernel)
        pair = best_pair(mean, covariance, comparisons)
        seconds.append(time.perf_counter() - started)
    return utilities.max() - utilities[mean.argmax()], seconds


def main():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    warnings.simplefilter("ignore")
    for name in ("computers", "laptops"):
        problem = case(name)
        front = problem.space.front(problem.signs)
        rows, raw = problem.space.matrix[front], np.array([problem.space.point(at).values for at in front])
        users = [person.basis(problem).features(raw) @ person.weights for person in people_of(problem, USERS, None, 0)]
        for response in sys.argv[1:] or ("noiseless", "logistic:30"):
            ours = regretopt.simulate(problem, USERS, response, max_questions=QUESTIONS).to_dict()
            cells = [f"{ours['final']['loss']:.4f}, {ours['median_seconds']:.3f} s"]
            for kernel in ("linear", "rbf"):
                rng = np.random.default_rng(0)
                runs = [peer(rows, own, Response.parse(response, 2), kernel, rng) for own in users]
                cells.append(f"{np.mean([loss for loss, _ in runs]):.4f}, {np.median([s for _, s in runs]):.3f} s")
            print(f"| {name} | {response} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
