"""How fast rankings close the bound, for people inside its class who misjudge each option by up to 0.005.

Name parts to run only those: catalogs, noise, laptop_shop, pc_richmond, depots. PEOPLE sets how many are simulated, and
SEED their seed. There is no time budget, so that a busy machine gives the same result, unless BUDGET sets one.
"""

import os
import runpy
import sys
import time
from collections import Counter

import numpy as np
from common import CASES, case, mean_and_error

import regretopt
from regretopt.bayes.likelihood import Response
from regretopt.bench.simulation import Behaviour
from regretopt.bench.users import people_of

PEOPLE, SEED = int(os.environ.get("PEOPLE", 100)), int(os.environ.get("SEED", 2027))
BUDGET = float(os.environ["BUDGET"]) if "BUDGET" in os.environ else None
TOLERANCE = 0.03


def interviewed(problem, number, favourites, form, misjudge, most):
    """Returns the number of answers, the bound, the true loss, the reason to stop and each question's CPU seconds."""
    k = 2 if form == "best" else 4
    interview = regretopt.Interview(problem, k, number, tolerance=TOLERANCE, max_questions=most, time_budget=BUDGET)
    for opener in interview.unstated:
        interview.settle(opener, favourites[opener.name])
    own = interview._state.problem  # with the curves and favourites that the bound allows for
    (person,) = people_of(own, 1, "straight", SEED * 1000 + number)
    behaviour, rng = Behaviour(Response(), form, misjudge), np.random.default_rng([SEED, number])
    seconds, started = [], time.process_time()
    while question := interview.ask():
        seconds.append(time.process_time() - started)
        answer = behaviour.answer(np.array([person.utility(own, option.id) for option in question.options]), rng)
        started = time.process_time()
        interview.tell(question, **answer)
    best = interview.recommend()
    loss = person.best_utility(own) - person.utility(own, best.option.id)
    return len(seconds), best.max_regret, loss, interview.stop_reason, seconds, best.mistakes


def report(name, problem, form, most, misjudge=0.005):
    has_tastes = regretopt.Interview(problem).unstated
    tastes = (
        [person.favourites for person in people_of(problem, PEOPLE, "curved", SEED)] if has_tastes else [{}] * PEOPLE
    )
    runs = [interviewed(problem, number, own, form, misjudge, most) for number, own in enumerate(tastes)]
    counts, bounds, losses, reasons, seconds, mistakes = zip(*runs, strict=True)
    counts, bounds, losses = map(np.array, (counts, bounds, losses))
    print(
        f"{name}, {form}, {PEOPLE} people who misjudge by {misjudge}: median {np.median(counts)} answers,"
        f" {np.mean((counts <= 12) & (bounds <= TOLERANCE + 1e-7)):.0%} proven within 12,"
        f" bound {mean_and_error(bounds.tolist())}, loss {losses.mean():.4f},"
        f" false for {np.mean(losses > bounds + 1e-7):.0%} (by up to {max(0, (losses - bounds).max()):.3f}),"
        f" conflicts for {np.mean(np.array(mistakes) > 0):.0%},"
        f" median {1000 * np.median(np.concatenate(seconds)):.0f} ms of CPU, {dict(Counter(reasons))}",
        flush=True,
    )


def against_pairs(name, problem):
    for form in ("ranking", "best"):
        report(name, problem, form, 12)


def main(part):
    if part == "catalogs":
        for name in ("computers", "laptops"):
            for form in ("ranking", "best-worst"):
                report(name, case(name), form, 30)
    elif part == "noise":
        report("laptops", case("laptops"), "ranking", 30, misjudge=0.02)
    elif part == "depots":
        against_pairs(part, regretopt.load(runpy.run_path(str(CASES / "depots.py"))["build"]()))
    else:
        against_pairs(part, case(part))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("catalogs", "noise", "laptop_shop", "pc_richmond", "depots"):
        main(part)
