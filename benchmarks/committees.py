"""Measures the joint bound and the fairness of the choice, for committees of three who give ten rankings each.

In the order `rounds` the members take turns, in `serial` each finishes before the next begins, and in `unaimed` they
have ordinary interviews.
"""

import argparse
import sys
import time

from common import case, mean_and_error  # isort: skip

import numpy as np

import regretopt
from regretopt.bench.users import user_weights

NAMES, RANKINGS, MISJUDGEMENT = ("Ann", "Bo", "Cy"), 10, 0.005


def run(problem, curved, weights, order, rng):
    """Returns the decision, and the median CPU seconds for a question and its answer."""
    committee, seconds = regretopt.Committee(problem, NAMES, time_budget=None), []
    tastes = dict(zip(NAMES, weights, strict=True))
    for name in sorted(NAMES * RANKINGS) if order == "serial" else NAMES * RANKINGS:
        started = time.process_time()
        question = committee.interviews[name].ask() if order == "unaimed" else committee.ask(name)
        if question is not None:
            seen = np.array([curved.point(option.id).features @ tastes[name] for option in question.options])
            seen += rng.uniform(-MISJUDGEMENT, MISJUDGEMENT, len(seen))
            committee.tell(name, question, np.argsort(-seen).tolist())
            seconds.append(time.process_time() - started)
    decision = committee.decide(time_limit=None)
    return decision, np.median(seconds)


def report(name, count, seed, order):
    problem = case(name)
    curved = regretopt.Interview(problem)._state.problem
    features = np.array([curved.space.point(at).features for at in range(curved.space.count())])
    rows, false = [], 0
    for at, weights in enumerate(user_weights(curved, len(NAMES) * count, seed).reshape(count, len(NAMES), -1)):
        decision, seconds = run(problem, curved, weights, order, np.random.default_rng([seed, at]))
        utilities = features @ weights.T
        losses = utilities.max(axis=0) - weights @ curved.point(decision.option.id).features
        fairest = (utilities.max(axis=0) - utilities).max(axis=1).min()
        false += any(losses > [member.max_regret + 1e-9 for member in decision.members.values()])
        rows.append((decision.max_regret, losses.max() - fairest, fairest, seconds))
        print(name, at, false, *np.round(rows[-1], 4), file=sys.stderr, flush=True)
    bounds, excess, fairest, seconds = np.transpose(rows)
    print(
        f"{name}, {order}, {count} committees: bound {mean_and_error(bounds, 3)} ({sum(bounds <= 0.2)} at most .2, "
        f"worst {bounds.max():.3f}, {false} false); over the fairest {mean_and_error(excess)} "
        f"({sum(excess <= 0.03)} within .03, worst {excess.max():.3f}); the fairest loses {fairest.mean():.3f} "
        f"({sum(fairest > 0.2)} over .2); {1000 * np.median(seconds):.0f} ms a question",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("orders", nargs="+", choices=("rounds", "serial", "unaimed"))
    parser.add_argument("--committees", type=int, default=33)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--cases", nargs="+", default=("computers", "laptops"))
    arguments = parser.parse_args()
    for order in arguments.orders:
        for name in arguments.cases:
            report(name, arguments.committees, arguments.seed, order)
