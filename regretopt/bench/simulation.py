"""Interviews with simulated users, whose true weights show what each recommendation really loses."""

import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from regretopt import limits
from regretopt.arrays import Floats
from regretopt.bayes.posterior import Posterior
from regretopt.bayes.priors import Default, prior_data
from regretopt.bayes.responses import Response
from regretopt.bayes.scenarios import CONTEXT_PREFIX, read_scenarios
from regretopt.bench.executor import Executor
from regretopt.display import Displayed, Row
from regretopt.errors import InputError, listing
from regretopt.interview.choices import choices_csv
from regretopt.interview.interview import Interview
from regretopt.interview.stopping import Stop
from regretopt.interview.strategies import Strategy, StrategyName
from regretopt.io.tables.table import as_table
from regretopt.keywords import checked_keywords
from regretopt.problem import Problem
from regretopt.tolerances import ROUNDED_SCENARIOS

MEASURES = ("loss", "max_regret", "expected_loss")


def mean_curve(series: list[list[float]]) -> Floats:
    """A user who has stopped keeps their last value."""
    longest = max(map(len, series))
    return np.mean([np.pad(values, (0, longest - len(values)), "edge") for values in series], axis=0)


@dataclass(frozen=True, repr=False)
class Run(Displayed):
    """One user. Each list has an entry before any answer and one after each."""

    loss: list[float]
    """What the recommendation truly loses."""
    max_regret: list[float]
    """Its bound."""
    expected_loss: list[float]
    """Its estimate."""
    seconds: list[float]
    """From an answer to the next question and the recommendation."""
    stop_reason: str | None
    """Why the interview ended."""
    record: dict[str, Any] = field(repr=False)
    """The interview's `to_dict`."""


@dataclass(frozen=True, repr=False)
class Simulation(Displayed):
    """What `simulate` saw. Its frame has a row for each user after each number of questions."""

    problem: Problem
    """On the scale that the interviews used."""
    runs: list[Run]
    """One for each user."""

    def choices(self) -> str:
        """What the users chose, as CSV for `fit`."""
        return choices_csv((run.record for run in self.runs), self.problem)

    def curve(self, measure: str) -> Floats:
        """The mean "loss", "max_regret" or "expected_loss" after 0, 1, 2, ... questions."""
        return mean_curve([getattr(run, measure) for run in self.runs])

    def to_dict(self) -> dict[str, Any]:
        """What `regretopt simulate --json` prints."""
        return {
            "users": len(self.runs),
            "questions": float(np.mean([len(run.loss) - 1 for run in self.runs])),
            "median_seconds": float(np.median([seconds for run in self.runs for seconds in run.seconds])),
            "final": {measure: float(self.curve(measure)[-1]) for measure in MEASURES},
            "curves": {measure: self.curve(measure).tolist() for measure in MEASURES},
            "runs": [{key: value for key, value in vars(run).items() if key != "record"} for run in self.runs],
        }

    def _facts(self) -> Row:
        summary = self.to_dict()
        return {
            "problem": self.problem.name,
            "users": summary["users"],
            "questions": summary["questions"],
            **summary["final"],
        }

    def _rows(self) -> list[Row]:
        columns = (*MEASURES, "seconds")
        return [
            {"user": user, "questions": asked, **{name: getattr(run, name)[asked] for name in columns}}
            for user, run in enumerate(self.runs)
            for asked in range(len(run.loss))
        ]


@checked_keywords
def simulate(
    problem: Problem,
    users: Any = 20,
    response: str = "noiseless",
    seed: int = 0,
    *,
    assumed_response: str | None = None,
    k: int = 2,
    strategy: StrategyName | Strategy = "default",
    stop: Stop = "default",
    prior: Any = None,
    tolerance: float | None = None,
    mistakes: int = 0,
    tie_margin: float | None = None,
    max_questions: int | None = None,
    time_budget: float | None = 2.0,
    executor: Executor = Executor(),
) -> Simulation:
    """Interview simulated users, whose true weights show what each recommendation really loses.

    Args:
        problem: From `load`.
        users: How many to draw from the default prior, or a table of their weights and `context.` columns.
        response: How they answer: "noiseless", "constant:P" or "logistic:G".
        seed: Seeds everything random.
        assumed_response: What the interviews believe of that. By default they learn it.
        k, strategy, stop, prior, tolerance, mistakes, tie_margin, max_questions, time_budget: As for `Interview`.
        executor: Where the interviews run; by default, in this process.
    """
    settings: dict[str, Any] = {
        "response": assumed_response,
        "prior": prior_data(prior),
        "k": k,
        "strategy": strategy,
        "stop": stop,
        "tolerance": tolerance,
        "mistakes": mistakes,
        "tie_margin": tie_margin,
        "max_questions": max_questions,
        "time_budget": time_budget,
    }
    trial = Interview(problem, seed=seed, **settings)
    problem = trial.problem
    behaviour = Response.parse(response, k).in_inner_units(problem.scale)
    weights = user_weights(problem, users, seed)
    people = list(zip(range(len(weights)), weights, _contexts(users, len(weights)), strict=True))
    return Simulation(problem, executor.map(partial(interview_user, problem, behaviour, settings, seed), people))


def user_weights(problem: Problem, users: Any, seed: int) -> Floats:
    if isinstance(users, int):
        limits.whole("users", users, 1, limits.SAMPLES)
        rng = np.random.default_rng([seed, 3])
        return Posterior.before_answers(Default(), problem.weights, problem.scale, users, rng).weights
    weights = read_scenarios(users, problem.scale)
    if problem.weights.simplex.any():
        weights /= np.maximum(weights @ problem.weights.simplex, 1e-300)[:, None]
    if len(strays := np.flatnonzero(~problem.weights.contains(weights, ROUNDED_SCENARIOS))):
        raise InputError(f"the weights of user {listing(strays + 1)} break the instance's own bounds or known lines")
    return weights


def _contexts(users: Any, count: int) -> list[dict[str, Any]]:
    table = as_table(users)
    columns = [column for name, column in (table.columns if table else {}).items() if name.startswith(CONTEXT_PREFIX)]
    return [
        {c.name.removeprefix(CONTEXT_PREFIX): c.shown(row, as_number=False) for c in columns if not c.missing[row]}
        for row in range(count)
    ]


def interview_user(
    problem: Problem, response: Response, settings: dict[str, Any], seed: int, user: tuple[int, Floats, dict[str, Any]]
) -> Run:
    number, weights, context = user
    rng = np.random.default_rng([seed, 4, number])
    ideal = problem.space.best(weights[None]).values[0]
    steps = []
    started = time.perf_counter()
    interview = Interview(problem, seed=int(rng.integers(2**31)), context=context, **settings)
    while True:
        question, best = interview.ask(), interview.recommend()
        seconds = time.perf_counter() - started
        loss = problem.scale.border.loss(max(float(ideal - weights @ problem.point(best.option.id).features), 0.0))
        steps.append((loss, best.max_regret, best.expected_loss, seconds))
        if question is None:
            losses, bounds, estimates, times = map(list, zip(*steps, strict=True))
            return Run(losses, bounds, estimates, times, interview.stop_reason, interview.to_dict())
        choice = response.answer(np.array([problem.point(o.id).features for o in question.options]) @ weights, rng)
        started = time.perf_counter()
        interview.tell(question, choice)
