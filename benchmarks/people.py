"""Default interviews with people whose values bend, and with real people. Name parts to run only those.

The parts are losses, proofs, real, calibration, critiques, alike, easy and speed. PEOPLE sets how many are simulated.
"""

import os
import sys
from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
from common import DATA, calibration_of, case, final_losses, mean_and_error

import regretopt
from regretopt.bench.users import people_of
from regretopt.interview.questions import strategies

USERS = int(os.environ.get("PEOPLE", 100))


def report(name, problem, users=USERS, **settings):
    result = regretopt.simulate(problem, users, **settings)
    summary = result.to_dict()
    final = summary["final"]
    print(
        f"{name} {settings}: {summary['questions']:.1f} questions, loss {mean_and_error(final_losses(result))},"
        f" {calibration_of(result)},"
        f" bound {final['max_regret']:.3f} (false for {summary['beyond_max_regret']:.0%}),"
        f" median {1000 * summary['median_seconds']:.0f} ms",
        flush=True,
    )
    return result


def losses():
    for name in ("computers", "laptops", "laptop_shop"):
        report(name, case(name), max_questions=12)
    report("laptop_shop", case("laptop_shop"), max_questions=6, openers=True)


def proofs():
    for name in ("computers", "laptops", "laptop_shop"):
        report(name, case(name), max_questions=20, tolerance=0, openers=True)


def real():
    for name in ("chocolate", "computers"):
        folder = DATA / "people" / name
        ratings = pd.read_csv(folder / "ratings.csv")
        result = report(name, regretopt.load(folder / "instance.toml"), ratings, max_questions=6)
        held_out = [run for person, run in zip(ratings.person.unique(), result.runs, strict=True) if person % 2]
        print(f"  the {len(held_out)} who played no part in tuning: {calibration_of(replace(result, runs=held_out))}")


def calibration():
    for name in ("computers", "laptop_shop"):
        report(name, case(name), response="constant:0.1")


def what_is_missing(problem, person, option, ideal):
    """The criterion on which the person would gain most by moving from this option to their best one, and which way."""
    scale, basis = problem.scale, person.basis(problem)
    here = problem.point(option.id).values
    gains = np.add.reduceat(person.weights * (basis.features(ideal.values) - basis.features(here)), scale.starts)
    gains[[criterion.prefer == "any" for criterion in scale.criteria]] = 0
    column = basis.columns[scale.starts[at := gains.argmax()]]
    if gains[at] <= 0:
        return None
    return scale.criteria[at].name, "more" if ideal.values[column] > here[column] else "less"


def critiques():
    """Before pairs 2, 4 and 6, each says what they miss most in the recommendation. Both arms answer six pairs."""
    for name in ("laptops", "laptop_shop"):
        problem, means = case(name), []
        for critiquing in (False, True):
            lost = []
            for number, person in enumerate(people_of(problem, USERS, None, 0)):
                space = problem.space.scored_by(person.basis(problem))
                ideal = space.best(person.weights[None]).points[0]
                interview = regretopt.Interview(problem, seed=number, max_questions=6)
                for asked in range(6):
                    best = interview.recommend().option
                    if critiquing and asked % 2 and (wanted := what_is_missing(problem, person, best, ideal)):
                        interview.critique(best, *wanted)
                    if question := interview.ask():
                        interview.tell(question, np.argmax([person.utility(problem, o.id) for o in question.options]))
                lost.append(person.best_utility(problem) - person.utility(problem, interview.recommend().option.id))
            means.append(mean_and_error(lost))
        print(f"{name}: loss after 6 pairs {means[0]}, and with three critiques {means[1]}", flush=True)


def alike():
    """Asks for 100 random laptops "but cheaper". The class, TypeName, is not shown, so the offer cannot rely on it."""
    problem = case("laptop_shop")
    catalog, interview = problem.instance.options, regretopt.Interview(problem)
    laptops = {option.id: option.attributes for option in map(catalog.option, range(len(catalog)))}
    kinds = (["Company"], ["Inches"], ["TypeName"], ["Company", "Inches"], ["Company", "Inches", "TypeName"])
    kept, possible = np.zeros(len(kinds), int), np.zeros(len(kinds), int)
    for number in np.random.default_rng(0).choice(list(laptops), 100, replace=False).tolist():
        interview.critique(number, "Price_euros", "less")
        own, offer = laptops[number], next(o.attributes for o in interview.ask().options if o.id != number)
        interview.undo()
        cheaper = [other for other in laptops.values() if other["Price_euros"] < own["Price_euros"]]
        for at, names in enumerate(kinds):
            kept[at] += all(offer[name] == own[name] for name in names)
            possible[at] += any(all(other[name] == own[name] for name in names) for other in cheaper)
    for names, count, most in zip(kinds, kept, possible, strict=True):
        print(f"same {', '.join(names)}: {count} offers, of {most} laptops that have such a cheaper one", flush=True)


def easy():
    for share in (strategies.NEARLY_AS_USEFUL, 1.001):
        with mock.patch.object(strategies, "NEARLY_AS_USEFUL", share):
            result = report(f"laptops, easy share {share}", case("laptops"), max_questions=6)
        shown = [event["options"] for run in result.runs for event in run.record["events"] if "options" in event]
        differing = [sum(a["values"][name] != b["values"][name] for name in a["values"]) for a, b in shown]
        print(f"  pairs differ in {np.mean(differing):.2f} of 6 criteria")


def speed():
    for name in ("computers", "laptops", "laptop_shop", "pc_richmond"):
        report(name, case(name), 10, max_questions=12)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("losses", "proofs", "real", "calibration", "critiques", "alike", "easy", "speed"):
        globals()[part]()
