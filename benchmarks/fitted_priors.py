"""What a fitted prior is worth to the next people. Name parts to run only those: simulated and real."""

import io
import sys

import numpy as np
import pandas as pd
from common import CASES, DATA

import regretopt
from regretopt.context import fit

FITTED, TESTED, CONTEXTS = 300, 200, 4


def people(problem, informative):
    """Log-weights are a linear function of four traits (sd 1.5) plus a residual (sd 0.4)."""
    rng, count = np.random.default_rng(0), FITTED + TESTED
    traits, others = rng.normal(size=(2, count, CONTEXTS))
    logs = traits @ rng.normal(0, 0.75, (CONTEXTS, len(problem.parameters))) + rng.normal(
        0, 0.4, (count, len(problem.parameters))
    )
    table = pd.DataFrame(np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True), columns=problem.parameters)
    return table.join(pd.DataFrame(traits if informative else others).add_prefix("context.x"))


def real():
    """Each half of the people is interviewed with a prior fitted on the other half's ratings."""
    for name in ("chocolate", "computers"):
        problem = regretopt.load(DATA / "people" / name / "instance.toml")
        ratings, runs = pd.read_csv(DATA / "people" / name / "ratings.csv"), []
        halves = [ratings[ratings.person % 2 == half] for half in (0, 1)]
        for fitted, tested in (halves, halves[::-1]):
            prior = fit(fitted, problem=problem).prior
            runs += regretopt.simulate(problem, tested, prior=prior, max_questions=6, time_budget=None).runs
        loss, probable, bound = np.array([(run.loss[-1], run.probable_loss[-1], run.max_regret[-1]) for run in runs]).T
        print(
            f"{name}, {len(runs)} people: loss {np.mean([run.loss[0] for run in runs]):.4f} at first,"
            f" {loss.mean():.4f} ± {loss.std() / len(runs) ** 0.5:.4f} after 6 pairs;"
            f" beyond probable loss {np.mean(loss > probable + 1e-9):.0%},"
            f" beyond the bound {np.mean(loss > bound + 1e-9):.0%}",
            flush=True,
        )


def simulated():
    """Fitted on 300 interviews, and tried on 200 people for three questions."""
    problem = regretopt.load(CASES / "computers.toml")
    for informative in (True, False):
        users = people(problem, informative)
        choices = pd.read_csv(io.StringIO(regretopt.simulate(problem, users[:FITTED]).choices()))
        priors = {
            "default": None,
            "population": fit(choices, context=[], problem=problem).prior,
            "with context": fit(choices, problem=problem).prior,
        }
        for name, prior in priors.items():
            results = [
                regretopt.simulate(problem, users[FITTED:], seed=seed, prior=prior, max_questions=3)
                for seed in (0, 1, 2)
            ]
            curve = np.mean([result.curve("loss") for result in results], axis=0)
            kind = "informative" if informative else "useless"
            print(f"{kind} context, {name} prior: loss {curve[0]:.4f} at first, {curve[3]:.4f} after 3", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("simulated", "real"):
        globals()[part]()
