"""What a prior fitted on 300 interviews is worth to the next 200 people, after three questions."""

import io

import numpy as np
import pandas as pd
from common import CASES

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


def main():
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
    main()
