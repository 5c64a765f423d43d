"""What a fitted prior is worth to the next people. Name parts to run only those: simulated and real."""

import io
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from common import CASES, DATA, calibration_of, final_losses, mean_and_error

import regretopt
from regretopt.context import fit

FITTED, TESTED, CONTEXTS = 300, 200, 4


def people(problem):
    """Log-weights are a linear function of four traits (sd 1.5) plus a residual (sd 0.4). Other numbers say nothing."""
    rng, count, size = np.random.default_rng(0), FITTED + TESTED, len(problem.parameters)
    traits, others = rng.normal(size=(2, count, CONTEXTS))
    logs = traits @ rng.normal(0, 0.75, (CONTEXTS, size)) + rng.normal(0, 0.4, (count, size))
    table = pd.DataFrame(np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True), columns=problem.parameters)
    return table.join([pd.DataFrame(traits).add_prefix("context.x"), pd.DataFrame(others).add_prefix("context.y")])


def replayed(name, half):
    """Every other person is interviewed, with a prior fitted on the ratings of the rest."""
    problem = regretopt.load(DATA / "people" / name / "instance.toml")
    ratings = pd.read_csv(DATA / "people" / name / "ratings.csv")
    prior = fit(ratings[ratings.person % 2 != half], problem=problem).prior
    tested = ratings[ratings.person % 2 == half]
    result = regretopt.simulate(problem, tested, prior=prior, max_questions=6, time_budget=None)
    print(f"{name}, half {half}: loss {result.curve('loss').round(3)} after 0 to 6 pairs", flush=True)
    return result


def real():
    for name in ("chocolate", "computers"):
        halves = [replayed(name, half) for half in (0, 1)]
        both = replace(halves[0], runs=halves[0].runs + halves[1].runs)
        print(
            f"{name}, {len(both.runs)} real people: loss {mean_and_error(final_losses(both))}, {calibration_of(both)}",
            flush=True,
        )


def simulated():
    """Fitted on 300 interviews, and tried on 200 people for three questions."""
    problem = regretopt.load(CASES / "computers.toml")
    users = people(problem)
    choices = pd.read_csv(io.StringIO(regretopt.simulate(problem, users[:FITTED]).choices()))
    traits, others = ([f"context.{letter}{at}" for at in range(CONTEXTS)] for letter in "xy")
    for name, context in {"informative": traits, "useless": others, "no context": [], "default": None}.items():
        prior = None if context is None else fit(choices, context=context, problem=problem).prior
        tested = users[FITTED:][[*problem.parameters, *(context or ())]]
        result = regretopt.simulate(problem, tested, prior=prior, max_questions=3)
        first = mean_and_error([run.loss[0] for run in result.runs])
        print(f"{name}: loss {first} at first, {mean_and_error(final_losses(result))} after 3", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("simulated", "real"):
        globals()[part]()
