"""How near the owner's report and `fit` come to the known weights of ten populations of truthful customers.

    owner_report.py SEED... [--random CUSTOMERS] [--cache FOLDER]

A seed draws each population's mean weights and its customers. `--random` gives so many of them random pairs in place of
the default questions. The folder keeps their interviews for the next run.
"""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import case

import regretopt
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.report import render
from regretopt.service.report.aggregate import Tally
from regretopt.service.report.estimator import Customer

CUSTOMERS, ANSWERS = 60, 6
STYLES = ("over-ear", "on-ear", "in-ear")
LEVELS = {"none": 0, "basic": 1, "good": 2, "excellent": 3, "no": 0, "yes": 1}


class Population(NamedTuple):
    name: str
    shop: str = "headphones"
    favourites: tuple[str, ...] = STYLES
    """Each customer likes one of these."""
    agreement: float = 30
    """The concentration of the Dirichlet distribution of their weights."""
    segments: int = 1
    powers: tuple[float, float] = (1, 1)
    """A value is a power of the way from worst to best. Each customer's powers are drawn from this range."""
    heavy: str | None = None
    idle: tuple[str, ...] = ()


POPULATIONS = [
    Population("all like over-ear", favourites=("over-ear",)),
    Population("all like in-ear, and it matters", favourites=("in-ear",), heavy="style"),
    Population("favourites differ"),
    Population("price comes first", favourites=("on-ear", "on-ear", "over-ear"), heavy="price"),
    Population("weights differ widely", agreement=5),
    Population("two segments", favourites=("over-ear", "in-ear"), segments=2),
    Population("diminishing returns", favourites=("over-ear",), powers=(0.4, 0.9)),
    Population("nearly alike; battery is ignored", favourites=("on-ear",), agreement=200, idle=("battery",)),
    Population("computers; two criteria are ignored", "computers", agreement=12, idle=("multi", "premium")),
    Population("computers; curves of every kind", "computers", powers=(0.5, 1.6)),
]


def shop(name):
    return regretopt.load("example:headphones") if name == "headphones" else case(name)


def interviews(population, problem, random, rng):
    """Each customer's true weights, and their saved interview."""
    criteria = problem.scale.criteria
    names = [criterion.name for criterion in criteria]
    means = rng.dirichlet([8 if name == population.heavy else 1.5 for name in names], population.segments)
    means *= [name not in population.idle for name in names]

    def numbers(option):
        cells = [option.attributes[name] for name in names]
        return np.array([LEVELS.get(cell, 0) if isinstance(cell, str) else cell for cell in cells], float)

    catalog = np.array([numbers(problem.space.option(problem.space.point(at))) for at in range(problem.space.count())])
    least, spans = catalog.min(axis=0), np.maximum(np.ptp(catalog, axis=0), 1e-9)
    is_low, is_taste = (np.array([criterion.prefer == kind for criterion in criteria]) for kind in ("low", "any"))

    def values(option, favourite):
        way = (numbers(option) - least) / spans
        return np.where(is_taste, option.attributes.get("style") == favourite, np.where(is_low, 1 - way, way))

    for customer in range(CUSTOMERS):
        mean, favourite = rng.choice(means), rng.choice(population.favourites)
        weights = rng.dirichlet(population.agreement * mean / mean.sum())
        powers = np.exp(rng.uniform(*np.log(population.powers), len(names)))
        settings = {"strategy": "random", "seed": customer} if customer < random else {}
        interview = regretopt.Interview(problem, max_questions=ANSWERS, time_budget=None, **settings)
        while question := interview.ask():
            utilities = [values(each, favourite) ** powers @ weights for each in question.options]
            interview.tell(question, int(np.argmax(utilities)))
        yield weights.tolist(), interview.to_dict()


def simulated(number, seed, problem, cache, random=0):
    """The true weights (customers, criteria), and the interviews."""
    file = cache and cache / f"{seed}-{number}-{random}.json"
    if file and file.exists():
        customers = json.loads(file.read_text())
    else:
        customers = list(interviews(POPULATIONS[number], problem, random, np.random.default_rng([seed, number])))
    if file:
        file.write_text(json.dumps(customers))
    weights, records = zip(*customers, strict=True)
    return np.array(weights), records


def reported(problem, weights, records):
    """For each criterion: the true median share, the report's, and the ends of its interval."""
    front, steps = (
        PublicProblemView(problem),
        (regretopt.Interview.from_dict(record, problem)._state for record in records),
    )
    tally = Tally(customers=[Customer.of(step, problem.scale) for step in steps], recommended=[None] * len(records))
    shares = {weight.title: weight.share for weight in render.weights_of(front, tally)}
    found = [shares[front.titles[criterion.name]] for criterion in problem.scale.criteria]
    return np.column_stack([np.median(weights, axis=0), [(each.middle, each.low, each.high) for each in found]])


def fitted(problem, weights, records):
    """The same for the mean weights of `fit`. Battery is left out, since it has one for each segment."""
    summary = regretopt.fit(list(records), problem=problem).to_dict()
    means, intervals = summary["population"]["mean"], summary["population_intervals"]["mean"]
    truths = zip(problem.scale.criteria, weights.mean(axis=0), strict=True)
    return np.array([(truth, means[c.name], *intervals[c.name]) for c, truth in truths if c.name in means])


def scores(tables):
    """The worst error, the width of an interval, and how often one holds the truth."""
    worst = np.mean([np.abs(table[:, 1] - table[:, 0]).max() for table in tables])
    truth, _, low, high = np.vstack(tables).T
    return f"{100 * worst:.1f} | {100 * np.mean(high - low):.0f} | {np.mean((low <= truth) & (truth <= high)):.0%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="+")
    parser.add_argument("--random", type=int, default=0)
    parser.add_argument("--cache", type=Path)
    given, reports, fits = parser.parse_args(), [], []
    print("| population | report: worst error | width | holds the truth | fit: worst error | width | holds the truth |")
    for number, population in enumerate(POPULATIONS):
        problem = shop(population.shop)
        samples = [simulated(number, seed, problem, given.cache, given.random) for seed in given.seeds]
        reports += [reported(problem, *sample) for sample in samples]
        fits += [fitted(problem, *sample) for sample in samples]
        print(
            f"| {population.name} | {scores(reports[-len(samples) :])} | {scores(fits[-len(samples) :])} |", flush=True
        )
    print(f"| all | {scores(reports)} | {scores(fits)} |")


if __name__ == "__main__":
    main()
