"""How close `trade_offs` comes to the true rates of simulated people, and how long a decision report takes.

Name straight or diminishing to run only those people. PEOPLE sets how many are simulated.
They rank sets of four, and misjudge each option by up to .005.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import case, timed

import regretopt
from regretopt.bench.users import people_of

USERS, RANKINGS, SEED = int(os.environ.get("PEOPLE", 40)), 8, 2207


def true_slopes(problem, person, option):
    """The person's utility for one unit of improvement in each numeric criterion, near this option."""
    basis, values, slopes = person.basis(problem), problem.point(option.id).values, {}
    for criterion, axis, start in zip(problem.scale.criteria, problem.scale.axes, problem.scale.starts, strict=True):
        if not criterion.is_categorical:
            column, ends = basis.columns[start], np.array([values, values])
            nudges = 1e-6 * (axis.high - axis.low) * np.array([-1, 1])
            ends[:, column] = np.clip(values[column] + nudges, axis.low, axis.high)
            slopes[criterion.name] = abs(np.diff(basis.features(ends) @ person.weights)[0] / np.ptp(ends[:, column]))
    return slopes


def measure(name, money, values):
    problem, rng, rows = case(name), np.random.default_rng(SEED), []
    for person in people_of(problem, USERS, values, SEED):
        shape = "straight" if values == "straight" else None
        interview = regretopt.Interview(problem, k=4, tolerance=0.015, shape=shape)
        while len(interview.answers) < RANKINGS and (question := interview.ask()):
            utilities = [person.utility(problem, each.id) + rng.uniform(-0.005, 0.005) for each in question.options]
            interview.tell(question, np.argsort(utilities)[::-1].tolist())
        slopes = true_slopes(problem, person, interview.recommend().option)
        rows += [
            (slopes[rate.name] / slopes[money], rate.low, rate.likely, rate.high, *rate.probable)
            for rate in interview.trade_offs(money)
            if rate.name in slopes and slopes[money] > 0
        ]
    true, low, likely, high, least, most = np.transpose(rows)
    with np.errstate(divide="ignore"), tempfile.TemporaryDirectory() as folder:
        factor = np.exp(np.median(np.abs(np.log(likely / true))))
        _, seconds = timed(lambda: interview.report(Path(folder) / "report.html"))
    print(
        f"{name}, {values}: {len(rows)} rates; the likely one is off by a median factor of {factor:.2f};"
        f" the probable range holds {np.mean((least <= true) & (true <= most)):.0%};"
        f" the proven range holds {np.mean((low <= true) & (true <= high)):.0%},"
        f" and has an upper end for {np.isfinite(high).mean():.0%}; the last report took {seconds:.1f} s",
        flush=True,
    )


if __name__ == "__main__":
    for kind in sys.argv[1:] or ("straight", "diminishing"):
        measure("laptops", "Price_euros", kind)
