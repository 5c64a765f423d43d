"""The timing table of Viappiani and Boutilier: four ways to a question, with 10,000 scenarios."""

import itertools
import math

import numpy as np
import pandas as pd
from common import CASES, DATA, timed

import regretopt
from regretopt.bench.users import user_weights
from regretopt.io.files import read_document

SCENARIOS, TIMED_SETS = 10_000, 3_000


def every_question(rows, weights, k):
    """Exact EPU from its definition, timed on the first sets and scaled to all of them."""
    utilities = rows @ weights.T

    def some():
        for members in itertools.islice(itertools.combinations(range(len(rows)), k), TIMED_SETS):
            answers = utilities[list(members)].argmax(axis=0) == np.arange(k)[:, None]
            (answers @ weights @ rows.T).max(axis=1).sum()

    return timed(some)[1] * math.comb(len(rows), k) / TIMED_SETS


def main():
    table, criteria = pd.read_csv(DATA / "catalogs" / "boston.csv"), read_document(CASES / "boston.toml")["criteria"]
    for rows in (table.sample(187, random_state=0), table):
        problem = regretopt.load(rows, criteria=criteria)
        weights = user_weights(problem, SCENARIOS, 0)
        for k in (2, 3, 4):
            cells = [f"{every_question(problem.space.matrix, weights, k):,.0f} (extrapolated)"]
            ways = ({"objective": "epu"}, {}, {"method": "greedy"}, {"method": "iteration", "start": "sampled"})
            results = [regretopt.solve(problem, k, scenarios=weights, **{"objective": "eus"} | way) for way in ways]
            assert results[0].status == results[1].status == "optimal"
            gain = results[1].value - regretopt.solve(problem, objective="eus", scenarios=weights).value
            cells += [f"{result.seconds['solve']:.3f}" for result in results]
            shares = ", ".join(f"{1 - (results[1].value - result.value) / gain:.0%}" for result in results[2:])
            print(f"| {len(rows)} | {k} | {' | '.join(cells)} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
