"""How near the owner's report and `fit` come to the known weights of ten populations of truthful customers.

    owner_report.py SEED... [--customers 60] [--random CUSTOMERS] [--cache FOLDER] [--no-fit]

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

ANSWERS = 6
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


def interviews(population, problem, customers, random, rng):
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

    def choice(question, favourite, powers, weights):
        return int(np.argmax([values(each, favourite) ** powers @ weights for each in question.options]))

    # The default questions depend only on the answers so far, so customers who answer alike share one interview.
    questions, records = {}, {}
    for customer in range(customers):
        mean, favourite = rng.choice(means), rng.choice(population.favourites)
        weights = rng.dirichlet(population.agreement * mean / mean.sum())
        powers = np.exp(rng.uniform(*np.log(population.powers), len(names)))
        settings = {"strategy": "random", "seed": customer} if customer < random else {}
        path = start = (settings.get("seed"),)
        while path in questions:
            path += (choice(questions[path], favourite, powers, weights),)
        if path not in records:
            interview, path = regretopt.Interview(problem, max_questions=ANSWERS, time_budget=None, **settings), start
            while question := interview.ask():
                questions[path] = question
                path += (choice(question, favourite, powers, weights),)
                interview.tell(question, path[-1])
            records[path] = interview.to_dict()
        yield weights.tolist(), records[path]


def simulated(number, seed, problem, cache, size, random=0):
    """The true weights (customers, criteria), and the interviews."""
    file = cache and cache / f"{seed}-{number}-{size}-{random}.json"
    if file and file.exists():
        customers = json.loads(file.read_text())
    else:
        customers = list(interviews(POPULATIONS[number], problem, size, random, np.random.default_rng([seed, number])))
    if file:
        file.write_text(json.dumps(customers))
    weights, records = zip(*customers, strict=True)
    return np.array(weights), records


def reported(problem, weights, records):
    """For each criterion: the true median share, the report's, and the ends of its interval. None if it gives none."""
    front, steps = (
        PublicProblemView(problem),
        (regretopt.Interview.from_dict(record, problem)._state for record in records),
    )
    tally = Tally(customers=[Customer.of(step, problem.scale) for step in steps], recommended=[None] * len(records))
    if (estimates := render.weights_of(front, tally)) is None:
        return None
    shares = {weight.title: weight.share for weight in estimates}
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
    if not (tables := [table for table in tables if table is not None]):
        return "- | - | -"
    worst = np.mean([np.abs(table[:, 1] - table[:, 0]).max() for table in tables])
    truth, _, low, high = np.vstack(tables).T
    return f"{100 * worst:.1f} | {100 * np.mean(high - low):.0f} | {np.mean((low <= truth) & (truth <= high)):.0%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="+")
    parser.add_argument("--customers", type=int, default=60)
    parser.add_argument("--no-fit", action="store_true")
    parser.add_argument("--random", type=int, default=0)
    parser.add_argument("--cache", type=Path)
    given, reports, fits = parser.parse_args(), [], []
    print("| population | report: worst error | width | holds the truth | fit: worst error | width | holds the truth |")
    for number, population in enumerate(POPULATIONS):
        problem = shop(population.shop)
        samples = [simulated(number, seed, problem, given.cache, given.customers, given.random) for seed in given.seeds]
        reports += [reported(problem, *sample) for sample in samples]
        fits += [None if given.no_fit else fitted(problem, *sample) for sample in samples]
        print(
            f"| {population.name} | {scores(reports[-len(samples) :])} | {scores(fits[-len(samples) :])} |", flush=True
        )
    print(f"| all | {scores(reports)} | {scores(fits)} |")
    print(f"The report could not tell in {sum(table is None for table in reports)} of {len(reports)} samples.")


if __name__ == "__main__":
    main()
