"""Default interviews of people with straight values, who give the wrong answer to some pairs.

The people and their losses are computed here, from the catalog alone. So with an earlier release first on PYTHONPATH,
the script interviews the same people, who slip at the same question numbers.
"""

import argparse
import csv
import json
import statistics
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from common import DATA, mean_and_error

import regretopt

CRITERIA = {
    "boston": (
        ("crim", "indus", "nox", "age", "dis", "tax", "ptratio", "lstat", "medv"),
        ("zn", "chas", "rm", "rad"),
    ),
    "cars93": (("Price", "Turn.circle"), ("MPG.city", "Horsepower", "Passengers", "Fuel.tank.capacity")),
    "favourite": (("a", "b"), ("c", "d", "e", "f")),
}
"""For each catalog, the criteria on which low is better, and those on which high is."""


def values_of(name):
    """Returns a catalog's table of values. In `favourite`, one row is the best for about half of all people."""
    low, high = CRITERIA[name]
    if name != "favourite":
        with (DATA / "catalogs" / f"{name}.csv").open() as file:
            return np.array([[float(row[column]) for column in (*low, *high)] for row in csv.DictReader(file)])
    quality = np.random.default_rng(546).beta(2, 3, (546, 6))
    quality[0] = 0.7, 0.65, 0.75, 0.7, 0.65, 0.75
    return (100 * np.where(np.arange(6) < len(low), 1 - quality, quality)).round(1)


def load(name):
    """Returns the problem, and each row's values from 0 at the catalog's worst to 1 at its best."""
    (low, high), values = CRITERIA[name], values_of(name)
    names = [f"x{at}" for at in range(values.shape[1])]
    with tempfile.TemporaryDirectory() as folder:
        rows = [["id", *names], *([at, *row] for at, row in enumerate(values.tolist()))]
        Path(folder, "rows.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        lines = [f'{x} = {{ prefer = "{"low" if at < len(low) else "high"}" }}' for at, x in enumerate(names)]
        path = Path(folder, "catalog.toml")
        path.write_text("\n".join(["[catalog]", 'file = "rows.csv"', 'id = "id"', "[criteria]", *lines]))
        problem = regretopt.load(path)
    values = values * np.repeat([-1, 1], [len(low), len(high)])
    return problem, (values - values.min(axis=0)) / np.ptp(values, axis=0)


def interview_person(problem, worths, slips, seed, number):
    """Returns the person's true loss, and the options of each question with the chosen one first."""
    rng = np.random.default_rng([seed, number])
    utilities = worths @ rng.dirichlet(np.ones(worths.shape[1]))
    interview, answers = regretopt.Interview(problem, seed=int(rng.integers(2**31))), []
    while question := interview.ask():
        rows = [int(option.id) for option in question.options]
        choice = int(utilities[rows].argmax()) ^ (rng.random() < slips)
        interview.tell(question, choice)
        answers.append([rows[choice], rows[1 - choice]])
    return float(utilities.max() - utilities[int(interview.recommend().option.id)]), answers


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogs", nargs="*", default=list(CRITERIA))
    parser.add_argument("--people", type=int, default=300)
    parser.add_argument("--slips", type=float, default=0.1, help="the share of answers that are flipped")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--save", type=Path, help="a folder for each person's loss and answers")
    args = parser.parse_args()
    for name in args.catalogs:
        problem, worths = load(name)
        runs = {}
        for number in range(args.people):
            with suppress(regretopt.RegretoptError):  # in 0.1.0, a weight LP fails for a few people
                runs[number] = interview_person(problem, worths, args.slips, args.seed, number)
        questions = statistics.fmean(len(answers) for _, answers in runs.values())
        lost = mean_and_error([loss for loss, _ in runs.values()])
        print(f"{name}: {len(runs)} people finished, {questions:.1f} questions, loss {lost}", flush=True)
        if args.save:
            (args.save / f"{name}-{args.slips}-{args.seed}.json").write_text(json.dumps(runs))
