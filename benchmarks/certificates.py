"""Times the making and checking of certificates after ten rankings of four.

python benchmarks/certificates.py INSTANCE [MISTAKES...]
"""

import json
import sys
import time

import numpy as np

import regretopt

PEOPLE, RANKINGS, FIRST_SEED = 5, 10, 7000


def interviewed(problem, mistakes, seed):
    """Returns the interview of a person with straight values and random weights."""
    weights = np.random.default_rng(seed).dirichlet(np.ones(problem.weights.dimension))
    interview = regretopt.Interview(problem, k=4, seed=seed, tolerance=0.03, mistakes=mistakes)
    while len(interview.answers) < RANKINGS and (question := interview.ask()):
        utilities = np.array([problem.point(option.id).features @ weights for option in question.options])
        interview.tell(question, np.argsort(-utilities).tolist())
    return interview


def main(path, *mistakes):
    problem = regretopt.load(path)
    for allowed in map(int, mistakes or [0]):
        rows = []
        for seed in range(FIRST_SEED, FIRST_SEED + PEOPLE):
            interview = interviewed(problem, allowed, seed)
            reported, started = interview.recommend().max_regret, time.process_time()
            text, made = json.dumps(interview.certificate()), time.process_time()
            proven = regretopt.verify(json.loads(text), problem)
            rows.append([made - started, time.process_time() - made, len(text) / 1e6, abs(proven - reported)])
        making, checking, size, gap = np.max(rows, axis=0)
        print(
            f"{allowed} mistakes, the worst of {PEOPLE} people: made in {making:.2f} CPU s, checked in {checking:.2f},"
            f" {size:.2f} MB, {gap:.1e} from the reported bound"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
