"""Interviews simulated users, whose true utilities show the real loss of each recommendation."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from regretopt import limits
from regretopt.arrays import Floats
from regretopt.bayes.likelihood import Response
from regretopt.bench.executor import Executor
from regretopt.bench.users import Person, people_of
from regretopt.display import Displayed, Row
from regretopt.errors import checked_keywords, one_of
from regretopt.interview.export import choices_csv
from regretopt.interview.interview import Interview
from regretopt.interview.questions.stopping import Stop
from regretopt.interview.questions.strategies import Strategy, StrategyName
from regretopt.io.priors import prior_data
from regretopt.problem import Problem
from regretopt.solvers.solver import AnySolver
from regretopt.tolerances import PROOF_SLACK

MEASURES = ("loss", "max_regret", "expected_loss", "probable_loss")
AnswerForm = Literal["best", "best-worst", "ranking"]


@checked_keywords
def simulate(
    problem: Problem,
    users: Any = 20,
    response: str = "noiseless",
    seed: int = 0,
    *,
    values: Literal["curved", "diminishing", "straight"] | None = None,
    openers: bool = False,
    answers: AnswerForm = "best",
    misjudge: float = 0.0,
    assumed_response: str | None = None,
    shape: Literal["curved", "straight"] | None = None,
    k: int = 2,
    strategy: StrategyName | Strategy = "default",
    stop: Stop = "default",
    prior: Any = None,
    tolerance: float | None = None,
    mistakes: int = 0,
    margin: float | None = None,
    tie_margin: float | None = None,
    max_questions: int | None = None,
    time_budget: float | None = 2.0,
    solver: AnySolver | None = None,
    executor: Executor = Executor(),
) -> Simulation:
    """Interviews simulated users, whose true utilities show the real loss of each recommendation.

    Args:
        problem: A problem from `load`.
        users: How many users to draw, a table of their weights and `context.` columns, or a table of real ratings with
            the columns person, item and rating.
        response: How the users answer: "noiseless", "constant:P" or "logistic:G".
        seed: The seed of all random draws.
        values: The shape of the users' value functions. By default drawn users on a relative scale have "curved" ones,
            and others "straight" ones. With "diminishing", every numeric criterion has diminishing returns.
        openers: Whether the users first state their favourite levels and ideal values.
        answers: What the users say of each question: the "best", the "best-worst" or a whole "ranking".
        misjudge: In each question, a user misjudges each option's utility by a uniform amount up to this, either way.
        assumed_response: The response model that the interviews assume. By default they infer the error rate.
        shape: As for `Interview`.
        k: As for `Interview`.
        strategy: As for `Interview`.
        stop: As for `Interview`.
        prior: As for `Interview`.
        tolerance: As for `Interview`.
        mistakes: As for `Interview`.
        margin: As for `Interview`.
        tie_margin: As for `Interview`.
        max_questions: As for `Interview`.
        time_budget: As for `Interview`.
        solver: As for `Interview`.
        executor: Where the interviews run. By default they run in this process.

    Returns:
        Each user's true and reported losses after every question.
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
        "margin": margin,
        "tie_margin": tie_margin,
        "max_questions": max_questions,
        "time_budget": time_budget,
    }
    trial = Interview(problem, seed=seed, solver=solver, **settings)
    problem = trial.problem
    one_of("answers", answers, get_args(AnswerForm))
    limits.within("misjudge", misjudge, 0, 1e300)
    behaviour = Behaviour(
        Response.parse(response, k).in_inner_units(problem.scale), answers, problem.scale.border.inner_loss(misjudge)
    )
    problem.require_criteria()
    people = list(enumerate(people_of(problem, users, values, seed)))
    return Simulation(
        problem, executor.map(partial(interview_user, problem, behaviour, settings, openers, seed), people)
    )


@dataclass(frozen=True)
class Behaviour:
    """How simulated users answer. `misjudge` is on the normalised scale."""

    response: Response
    form: AnswerForm = "best"
    misjudge: float = 0.0

    def answer(self, utilities: Floats, rng: np.random.Generator) -> dict[str, Any]:
        """Draws an answer to options with these true utilities, as keywords for `Interview.tell`."""
        if self.misjudge:
            utilities = utilities + rng.uniform(-self.misjudge, self.misjudge, len(utilities))
        if self.form == "ranking":
            return {"choice": self.response.ranking(utilities, rng)}
        best = self.response.answer(utilities, rng)
        if self.form == "best" or isinstance(best, str):
            return {"choice": best}
        return {"best": best, "worst": self.response.worst(utilities, best, rng)}


def mean_curve(series: list[list[float]]) -> Floats:
    """Averages series of different lengths, extending each with its last value."""
    longest = max(map(len, series))
    return np.mean([np.pad(values, (0, longest - len(values)), "edge") for values in series], axis=0)


@dataclass(frozen=True, repr=False)
class Run(Displayed):
    """One user's interview. Each list has an entry before any answer, and one after each answer."""

    loss: list[float]
    """The recommendation's true loss: the utility of the user's best option minus its own."""
    max_regret: list[float]
    """The bound on that loss that the interview reported."""
    expected_loss: list[float]
    """The interview's estimate of that loss."""
    probable_loss: list[float]
    """The 90% quantile of that loss under the interview's posterior."""
    seconds: list[float]
    """The time from an answer to the next question and recommendation."""
    stop_reason: str | None
    """Why the interview ended."""
    record: dict[str, Any] = field(repr=False)
    """The interview, as `Interview.to_dict` returns it."""


@dataclass(frozen=True, repr=False)
class Simulation(Displayed):
    """The results of `simulate`. As a data frame, it has a row for each user after each number of questions."""

    problem: Problem
    """The problem, on the scale that the interviews used."""
    runs: list[Run]
    """One `Run` for each user."""

    def choices(self) -> str:
        """Returns the users' choices as CSV text, in the form that `fit` reads."""
        return choices_csv((run.record for run in self.runs), self.problem)

    def curve(self, measure: str) -> Floats:
        """Returns the mean of a measure over the users after 0, 1, 2, ... questions.

        Args:
            measure: "loss", "max_regret", "expected_loss" or "probable_loss".
        """
        return mean_curve([getattr(run, measure) for run in self.runs])

    def _share_beyond(self, claim: str) -> float:
        """Returns the share of users whose final true loss exceeds this reported measure."""
        slack = self.problem.scale.border.loss(PROOF_SLACK)
        return float(np.mean([run.loss[-1] > getattr(run, claim)[-1] + slack for run in self.runs]))

    def to_dict(self) -> dict[str, Any]:
        """Returns the results as plain data, as `regretopt simulate --json` prints them."""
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


def interview_user(
    problem: Problem, behaviour: Behaviour, settings: dict[str, Any], openers: bool, seed: int, user: tuple[int, Person]
) -> Run:
    """Runs one user's interview to its end. The user's number seeds it, so it is the same in any process."""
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
        answer = {"choice": "tie"} if person.says_ties and not np.ptp(utilities) else behaviour.answer(utilities, rng)
        started = time.perf_counter()
        interview.tell(question, **answer)
