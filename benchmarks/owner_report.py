"""How near the weights in the owner's report come to those of simulated customers, whose values bend."""

import numpy as np
from common import case

import regretopt
from regretopt.service.report.population import Customer, population_of

CUSTOMERS, QUESTIONS, RESPONSE = 120, 6, "logistic:40"
MEAN_SHARES, AGREEMENT = np.array([0.25, 0.25, 0.2, 0.15, 0.1, 0.05, 0, 0]), 12


def percentages(shares, shown):
    return " | ".join(f"{share:.0%}" if is_shown else "none" for share, is_shown in zip(shares, shown, strict=True))


def main():
    problem = case("computers")
    weights = np.random.default_rng(0).dirichlet(AGREEMENT * MEAN_SHARES, CUSTOMERS)
    runs = regretopt.simulate(problem, weights, RESPONSE, values="curved", max_questions=QUESTIONS).runs
    customers = [Customer.of(regretopt.Interview.from_dict(run.record, problem)._step, problem.scale) for run in runs]
    print(f"| | {' | '.join(problem.parameters)} |")
    for size in (20, CUSTOMERS):
        swings, chances, counts = population_of(customers[:size], len(MEAN_SHARES))
        shares = swings / swings.sum(axis=1, keepdims=True)
        reported = np.quantile(shares, 0.5, axis=0, weights=chances, method="inverted_cdf")
        print(f"| {size}, true | {percentages(np.median(weights[:size], axis=0), MEAN_SHARES >= 0)} |")
        print(f"| {size}, reported | {percentages(reported, counts)} |")


if __name__ == "__main__":
    main()
