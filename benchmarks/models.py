"""Interviews on optimisation models: true loss, claims and time after 12 questions.

python benchmarks/models.py [PEOPLE] [PART ...] [--budget SECONDS] [--cpu]
"""

import argparse
import runpy
import time
import tomllib
from types import SimpleNamespace

from common import CASES, calibration_of, case, final_losses, mean_and_error

# isort: split
import numpy as np
import pyomo.environ as pyo

import regretopt
from regretopt import deadline
from regretopt.bench import simulation

QUESTIONS = 12


def depots(*size):
    return regretopt.load(runpy.run_path(str(CASES / "depots.py"))["build"](*size))


def programme(criteria=30, projects=40, seed=0):
    """A budget for projects that each have a set-up cost, judged by many continuous benefits."""
    rng, model = np.random.default_rng(seed), pyo.ConcreteModel("programme")
    model.started = pyo.Var(range(projects), domain=pyo.Binary)
    model.funding = pyo.Var(range(projects), bounds=(0, 1))
    model.link = pyo.Constraint(range(projects), rule=lambda m, p: m.funding[p] <= m.started[p])
    setup = rng.uniform(0.1, 0.5, projects).tolist()
    spent = sum(model.funding[p] + setup[p] * model.started[p] for p in range(projects))
    model.budget = pyo.Constraint(expr=spent <= projects / 4)
    for at, worths in enumerate(rng.exponential(1, (criteria, projects)).tolist()):
        benefit = sum(worth * model.funding[p] for p, worth in enumerate(worths))
        model.add_component(f"benefit{at}", pyo.Objective(expr=benefit, sense=pyo.maximize))
    return regretopt.load(model)


def car_with_30_criteria():
    """The car, with 18 more criteria that each count a few of its parts."""
    car, rng = case("car"), np.random.default_rng(0)
    parts = [variable for variable in car.instance.options.variables if len(variable.values) > 1]
    criteria = tomllib.loads((CASES / "car.toml").read_text())["criteria"]
    for at in range(30 - len(criteria)):
        drawn = [parts[part] for part in rng.choice(len(parts), 8, replace=False)]
        terms = [f"{rng.integers(1, 10)} * ({v.name} == {v.values[rng.integers(len(v.values))]!r})" for v in drawn]
        criteria[f"extra{at}"] = {"value": " + ".join(terms)}
    return regretopt.load(CASES / "car.toml", criteria=criteria)


PARTS = {
    "depots": (depots, "diminishing"),
    "large-depots": (lambda: depots(30, 100), "diminishing"),
    "car": (lambda: case("car"), "curved"),
    "car-30": (car_with_30_criteria, "curved"),
    "programme-30": (programme, "diminishing"),
    "pc": (lambda: case("pc_richmond"), "curved"),
}


def report(name, people, budget):
    build, values = PARTS[name]
    result = regretopt.simulate(
        build(), people, values=values, openers=True, max_questions=QUESTIONS, time_budget=budget
    )
    summary = result.to_dict()
    losses, probable, bounds = (
        np.hstack([getattr(run, measure) for run in result.runs]) for measure in ("loss", "probable_loss", "max_regret")
    )
    print(
        f"{name}, {people} people: {summary['questions']:.1f} questions, loss {mean_and_error(final_losses(result))},",
        f"expected {summary['final']['expected_loss']:.4f}, bound {summary['final']['max_regret']:.3f};",
        f"{calibration_of(result)} at the end,",
        f"{np.mean(losses > probable + 1e-7):.0%} at all steps;",
        f"beyond the bound {np.mean(losses > bounds + 1e-7):.0%};",
        f"over all steps, loss {losses.mean():.4f} and bound {bounds.mean():.3f};",
        f"median question {summary['median_seconds']:.3f} s",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("people", type=int, nargs="?", default=20)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--budget", type=float, default=2.0)
    parser.add_argument("--cpu", action="store_true", help="count times and budgets in CPU seconds, on a busy machine")
    arguments = parser.parse_args()
    if arguments.cpu:
        deadline.time = simulation.time = SimpleNamespace(perf_counter=time.process_time)
    for part in arguments.parts or PARTS:
        report(part, arguments.people, arguments.budget)
