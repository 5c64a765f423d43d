"""Suggestions that are learned from Renault's past orders: corrections, calibration and speed.

Name models to run only those: medium, big. With `--validation SEED`, the 300 reported sales are left out altogether
and others are held out, which is how to choose a setting.
"""

import argparse
import statistics
import time
from collections import defaultdict

import numpy as np
import pandas as pd
from common import DATA, mean_and_error

import regretopt

HELD_OUT, FEW = 300, 500
CALIBRATED_ORDERS, RANDOM_PICKS = 100, 3
BANDS = [0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0]


def timed(action):
    """Returns the result and the CPU seconds."""
    started = time.process_time()
    return action(), time.process_time() - started


def load(name, orders):
    return regretopt.load({"model": {"file": str(DATA / "models" / f"renault_{name}.xml")}}, orders=orders)


def valid_sales(name):
    """One row for each sale that keeps to the model's rules, in a seeded random order."""
    table = pd.read_csv(DATA / "orders" / f"renault_{name}.csv").apply(pd.to_numeric, errors="coerce")
    table = table.dropna().astype(int)
    counts = table.pop("count")
    learned = load(name, table.head(1)).orders
    states = np.full((len(table), len(learned.model.variables)), np.nan)
    for at, variable in enumerate(learned.model.variables):
        if variable.name in table:
            states[:, at] = pd.Index(variable.values).get_indexer(table[variable.name])
    sales = table.loc[table.index.repeat(counts * np.isfinite(learned.log_probabilities(states)))]
    return sales.iloc[np.random.default_rng(0).permutation(len(sales))]


def nearest_order_corrections(past, wanted):
    """Suggests the picks, and otherwise the past order that agrees with most of them: the best seller among equals."""
    builds, counts = np.unique(past.to_numpy(), axis=0, return_counts=True)
    builds, corrections = builds[np.argsort(-counts, kind="stable")], []
    for order in wanted.to_numpy():
        is_picked, agreement = np.zeros(len(order), bool), np.zeros(len(builds))
        while (is_wrong := (builds[agreement.argmax()] != order) & ~is_picked).any():
            column = is_wrong.argmax()
            is_picked[column] = True
            agreement += builds[:, column] == order[column]
        corrections.append(int(is_picked.sum()))
    return corrections


def corrections_and_seconds(problem, wanted):
    """Customers who have made the same picks see the same build, so each sequence of picks is played once."""
    interview, model = regretopt.Interview(problem), problem.orders.model
    corrections, seconds, states = [], [], []

    def pick(name, value):
        interview.fix(name, value)
        return interview.likely(), interview.next_choice

    def play(orders, picks):
        build = interview.likely().attributes
        assert all(build[name] == value for name, value in picks.items())
        states.append([variable.values.index(build[variable.name]) for variable in model.variables])
        groups = defaultdict(list)
        for order in orders:
            groups[next(((name, value) for name, value in order.items() if build[name] != value), None)].append(order)
        corrections.extend([len(picks)] * len(groups.pop(None, [])))
        for (name, value), group in groups.items():
            seconds.append(timed(lambda: pick(name, value))[1])  # noqa: B023
            play(group, {**picks, name: value})
            interview.undo()

    play(wanted.to_dict("records"), {})
    evaluator = model.evaluator(np.array(states, float))
    assert all(evaluator.holds(constraint.formula).all() for constraint in model.constraints)
    return corrections, seconds


def print_reliability(problem, wanted):
    """Picks some of each order's values at random, and after each pick compares the chances with the rest of it."""
    rng, rows = np.random.default_rng(0), []
    for order in wanted.head(CALIBRATED_ORDERS).to_dict("records"):
        interview = regretopt.Interview(problem)
        for _ in range(RANDOM_PICKS):
            if names := [name for name in interview.open_choices if name in order]:
                picked = str(rng.choice(names))
                interview.fix(picked, order[picked])
                chances = interview.chances()
                rows += [(p, value == order[name]) for name in order for value, p in chances[name].items()]
    table = pd.DataFrame(rows, columns=["given", "seen"]).query("1e-9 < given < 1 - 1e-9")
    for band, own in table.groupby(pd.cut(table.given, BANDS), observed=True):
        print(f"    {band}: {len(own):6,} values are given {own.given.mean():.1%}, and {own.seen.mean():.1%} turn up")


def measure(name, validation):
    sales = valid_sales(name)
    if validation is not None:
        sales = sales.iloc[HELD_OUT:].sample(frac=1, random_state=validation)
    wanted, rest = sales.iloc[:HELD_OUT], sales.iloc[HELD_OUT:]
    least = min(timed(lambda: load(name, rest.head(1)))[1] for _ in range(2))
    for past in (rest, rest.head(FEW)):
        problem, loading = timed(lambda: load(name, past))  # noqa: B023
        nearest = nearest_order_corrections(past, wanted)
        ours, seconds = corrections_and_seconds(problem, wanted)
        print(
            f"{name}, {len(past):,} past orders: {mean_and_error(ours, 2)} corrections,"
            f" nearest order {mean_and_error(nearest, 2)}, ratio {sum(ours) / sum(nearest):.3f}\n"
            f"  loading takes {loading:.2f} s, and {least:.2f} s with one order\n"
            f"  a pick takes {statistics.median(seconds) * 1e3:.0f} ms in the median,"
            f" {np.quantile(seconds, 0.95) * 1e3:.0f} ms at the 95th percentile"
        )
        print_reliability(problem, wanted)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["medium", "big"])
    parser.add_argument("--validation", type=int, metavar="SEED")
    arguments = parser.parse_args()
    for each in arguments.models:
        measure(each, arguments.validation)
