"""Interviews with simulated users, whose true weights show what each recommendation really loses."""

import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np

from regretopt.arrays import Floats
from regretopt.bayes.likelihood import Response
from regretopt.bench.executor import Executor
from regretopt.bench.users import Person, people_of
from regretopt.display import Displayed, Row
from regretopt.errors import checked_keywords
from regretopt.interview.export import choices_csv
from regretopt.interview.interview import Interview
from regretopt.interview.questions.stopping import Stop
from regretopt.interview.questions.strategies import Strategy, StrategyName
from regretopt.io.priors import prior_data
from regretopt.problem import Problem
from regretopt.solvers.solver import AnySolver
from regretopt.tolerances import PROOF_SLACK

MEASURES = ("loss", "max_regret", "expected_loss", "probable_loss")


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
    probable_loss: list[float]
    """What nine in ten were said not to exceed."""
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
        """The mean "loss", "max_regret", "expected_loss" or "probable_loss" after 0, 1, 2, ... questions."""
        return mean_curve([getattr(run, measure) for run in self.runs])

    def _share_beyond(self, claim: str) -> float:
        slack = self.problem.scale.border.loss(PROOF_SLACK)
        return float(np.mean([run.loss[-1] > getattr(run, claim)[-1] + slack for run in self.runs]))

    def to_dict(self) -> dict[str, Any]:
        """What `regretopt simulate --json` prints."""
        return {
            "users": len(self.runs),
            "questions": float(np.mean([len(run.loss) - 1 for run in self.runs])),
            "median_seconds": float(np.median([seconds for run in self.runs for seconds in run.seconds])),
            "beyond_probable_loss": self._share_beyond("probable_loss"),
            "beyond_max_regret": self._share_beyond("max_regret"),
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
    values: Literal["curved", "diminishing", "straight"] | None = None,
    openers: bool = False,
    assumed_response: str | None = None,
    shape: Literal["curved", "straight"] | None = None,
    k: int = 2,
    strategy: StrategyName | Strategy = "default",
    stop: Stop = "default",
    prior: Any = None,
    tolerance: float | None = None,
    mistakes: int = 0,
    tie_margin: float | None = None,
    max_questions: int | None = None,
    time_budget: float | None = 2.0,
    solver: AnySolver | None = None,
    executor: Executor = Executor(),
) -> Simulation:
    """Interview simulated users, whose true weights show what each recommendation really loses.

    Args:
        problem: From `load`.
        users: How many to draw, a table of their weights and `context.` columns, or a table of real ratings with
            the columns person, item and rating.
        response: How they answer: "noiseless", "constant:P" or "logistic:G".
        seed: Seeds everything random.
        values: Whether simulated users' values bend. By default those of drawn users do, on a relative scale.
            With "diminishing", every number has diminishing returns.
        openers: Whether they first state their favourites and ideal values.
        assumed_response: What the interviews believe of that. By default they learn it.
        shape, k, strategy, stop, prior, tolerance, mistakes, tie_margin, max_questions, time_budget, solver: As
            for `Interview`.
        executor: Where the interviews run; by default, in this process.
    """
    settings: dict[str, Any] = {
        "response": assumed_response,
        "prior": prior_data(prior),
        "shape": shape,
        "k": k,
        "strategy": strategy,
        "stop": stop,
        "tolerance": tolerance,
        "mistakes": mistakes,
        "tie_margin": tie_margin,
        "max_questions": max_questions,
        "time_budget": time_budget,
    }
    trial = Interview(problem, seed=seed, solver=solver, **settings)
    problem = trial.problem
    behaviour = Response.parse(response, k).in_inner_units(problem.scale)
    people = list(enumerate(people_of(problem, users, values, seed)))
    return Simulation(
        problem, executor.map(partial(interview_user, problem, behaviour, settings, openers, seed), people)
    )


def interview_user(
    problem: Problem, response: Response, settings: dict[str, Any], openers: bool, seed: int, user: tuple[int, Person]
) -> Run:
    (number, person), steps = user, []
    rng, ideal = np.random.default_rng([seed, 4, number]), person.best_utility(problem)
    started = time.perf_counter()
    interview = Interview(problem, seed=int(rng.integers(2**31)), context=person.context, **settings)
    for opener in interview.openers if openers else ():
        if opener.name in person.favourites:
            interview.settle(opener, person.favourites[opener.name])
    while True:
        question, best = interview.ask(), interview.recommend()
        seconds = time.perf_counter() - started
        loss = problem.scale.border.loss(max(ideal - person.utility(problem, best.option.id), 0.0))
        steps.append((loss, best.max_regret, best.expected_loss, best.probable_loss, seconds))
        if question is None:
            losses, bounds, means, quantiles, times = map(list, zip(*steps, strict=True))
            return Run(losses, bounds, means, quantiles, times, interview.stop_reason, interview.to_dict())
        utilities = np.array([person.utility(problem, option.id) for option in question.options])
        choice = "tie" if person.says_ties and not np.ptp(utilities) else response.answer(utilities, rng)
        started = time.perf_counter()
        interview.tell(question, choice)
