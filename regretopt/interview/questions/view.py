"""What a strategy or a stop rule may know of an interview."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from regretopt import limits
from regretopt.errors import ExtensionError, InputError, OutOfTimeError
from regretopt.interview.log.answers import Reply
from regretopt.interview.log.questions import Answer
from regretopt.interview.results.recommendation import Recommendation, Recommender
from regretopt.interview.state import InterviewState
from regretopt.model.options import Option
from regretopt.problem import Problem


def answers_in(state: InterviewState) -> list[Answer]:
    """Lists the answers that are in force, oldest first."""
    replies = state.history.all(Reply)
    return [Answer(r.asked.question(state.problem), r.choice, r.asked.max_regret, r.ranking, r.worst) for r in replies]


class InterviewView:
    """A read-only view of an interview for a strategy or a stop rule. Each figure is computed on first use."""

    def __init__(self, recommender: Recommender) -> None:
        self._recommender, self._state = recommender, recommender.state
        # A revised answer leads to the same question as if it had been given at once.
        steps = self._state.history.steps - self._state.history.revisions
        self._rng = np.random.default_rng([self._state.settings.seed, 2, steps])

    @property
    def problem(self) -> Problem:
        """The problem that the interview is about."""
        return self._state.base

    @property
    def k(self) -> int:
        """The most options that a question may have."""
        return self._state.settings.k

    @property
    def rng(self) -> np.random.Generator:
        """A random generator seeded by the interview's seed and step, so that a run can be repeated."""
        return self._rng

    @property
    def answers(self) -> list[Answer]:
        """The answers that have not been taken back, oldest first."""
        return answers_in(self._state)

    @property
    def max_regret(self) -> float:
        """The proven bound for the option that would be recommended now."""
        return self._state.problem.scale.border.loss(self._recommender.choice.upper)

    @property
    def expected_loss(self) -> float:
        """The expected loss of the option that would be recommended now."""
        return self._state.problem.scale.border.loss(
            self._recommender.estimates.expected_loss(self._recommender.choice.points, self._recommender.choice.upper)
        )

    def recommend(self, k: int = 1) -> Recommendation:
        """Returns the current recommendation with a shortlist of `k` options, as `Interview.recommend` does."""
        limits.whole("k", k, 1, limits.SET_SIZE)
        return self._recommender.recommend(k)

    def sample(self, size: int) -> list[Option]:
        """Returns at most `size` distinct random options of those that are still feasible."""
        limits.whole("size", size, 1, limits.SAMPLES)
        with self._state.budget.stage() as deadline:
            return list(map(self._state.space.option, self._state.space.sample(size, self._rng, deadline)))


@contextmanager
def reporting_failure_of(kind: str, extension: object) -> Iterator[None]:
    """Reports any error raised inside as an ExtensionError that names the user's strategy or stop rule."""
    try:
        yield
    except OutOfTimeError:
        raise
    except Exception as error:
        name = getattr(extension, "__name__", type(extension).__name__)
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise ExtensionError(f"the {kind} {name} failed: {cause}") from error
