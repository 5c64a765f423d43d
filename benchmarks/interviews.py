"""Straight-line interviews with straight-line users. Name parts to run only those: shipped, proof, grids, speed."""

import statistics
import sys

import numpy as np
from common import CASES, DATA, final_losses, mean_and_error

import regretopt

USERS = 100
STRAIGHT = {"shape": "straight", "values": "straight"}


def report(name, result, after=()):
    summary = result.to_dict()
    final, curves = summary["final"], summary["curves"]
    steps = "".join(f"; after {n}: loss {curves['loss'][n]:.4f}, bound {curves['max_regret'][n]:.4f}" for n in after)
    print(
        f"{name}: {summary['questions']:.1f} questions, loss {mean_and_error(final_losses(result))},"
        f" claimed {final['expected_loss']:.4f}, median {summary['median_seconds']:.3f} s{steps}",
        flush=True,
    )


def shipped():
    problem = regretopt.load(CASES / "computers.toml")
    for response in ("noiseless", "constant:0.1", "logistic:30"):
        report(f"computers, {response}", regretopt.simulate(problem, USERS, response, **STRAIGHT))
    others = np.random.default_rng(0).dirichlet(np.ones(7), USERS)
    for share in (0.7, 1.0):
        thrifty = np.column_stack([np.full(USERS, share), (1 - share) * others])
        report(f"computers, price weighs {share}", regretopt.simulate(problem, thrifty, **STRAIGHT))


def proof():
    for name in ("computers", "boston"):
        result = regretopt.simulate(
            regretopt.load(CASES / f"{name}.toml"), USERS, tolerance=0, max_questions=15, **STRAIGHT
        )
        assert all(np.all(np.array(run.loss) <= np.array(run.max_regret) + 1e-9) for run in result.runs)
        report(f"{name}, tolerance 0", result, after=(5, 10, 15))


def grids():
    for name in ("grid_4x4", "grid_5x5"):
        problem, users = regretopt.load(CASES / f"{name}.toml"), DATA / "users" / f"{name}.csv"
        settings = {"strategy": "eus", "tolerance": 0, "max_questions": 10, **STRAIGHT}
        results = [regretopt.simulate(problem, users, "indifferent:1", seed, **settings) for seed in range(10)]
        losses = [result.curve("loss")[-1] for result in results]
        print(f"{name}: loss after 10 questions {mean_and_error(losses, 2)}", flush=True)


def speed():
    problem = regretopt.load(CASES / "boston.toml")
    results = [regretopt.solve(problem, 4, objective="eus", samples=1000, seed=seed) for seed in range(5)]
    assert all(result.status == "optimal" for result in results)
    seconds = [result.seconds["solve"] for result in results]
    print(
        f"boston, exact EUS, k=4, 1,000 scenarios: median {statistics.median(seconds):.2f} s, most {max(seconds):.2f} s"
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("shipped", "proof", "grids", "speed"):
        globals()[part]()
