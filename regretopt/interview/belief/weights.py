"""The weights that a person's statements allow, and the posterior over them.

Whether answers can all be right, and if not, how few must be wrong and which few conflict.

Weights that are indifferent to everything satisfy any choices. So answers are consistent only when
some weights satisfy every strict choice by a positive margin.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from regretopt.bayes.likelihood import Observation, Response
from regretopt.bayes.posterior import Posterior, posterior_after
from regretopt.deadline import Deadline, TimeBudget
from regretopt.interview.belief.item_effects import allowing_for_appeal, appeal_in, with_appeal
from regretopt.interview.log.answers import Reply
from regretopt.interview.log.history import SetAside, Statement, interpret
from regretopt.interview.settings import InterviewSettings
from regretopt.model.conflicts import minimal_conflict
from regretopt.problem import Problem
from regretopt.solvers.hitting_set import smallest_hitting_set
from regretopt.solvers.lp import narrowed, widest_margin
from regretopt.tolerances import LEAST_MARGIN, ROUNDED_SCENARIOS
from regretopt.utility.polytope import Cut, Polytope, WeightSet


class Consistency:
    def __init__(self, polytope: Polytope, cuts: Sequence[Cut]) -> None:
        self._polytope, self._cuts = polytope, cuts
        self._everything = range(len(cuts))

    def _holds(self, kept: Iterable[int]) -> bool:
        widest = widest_margin(self._polytope, [self._cuts[at] for at in kept])
        return widest is not None and widest[0] > LEAST_MARGIN

    def fewest_mistakes(self, deadline: Deadline) -> list[int]:
        """The answers to give up must meet every conflict. Out of time, some that are enough."""
        conflicts: list[list[int]] = []
        dropped: list[int] = []
        while not self._holds(kept := [at for at in self._everything if at not in dropped]):
            if deadline.expired:
                return sorted(set(self._everything) - set(_grown([], len(self._cuts), self._holds)))
            conflicts.append(minimal_conflict(kept, self._holds))
            dropped = smallest_hitting_set(conflicts, len(self._cuts))
        return dropped

    def smallest_conflict(self, deadline: Deadline) -> list[int]:
        return [] if self._holds(self._everything) else smallest_conflict(len(self._cuts), self._holds, deadline)


def _grown(kept: Iterable[int], count: int, holds: Callable[[list[int]], bool]) -> list[int]:
    """A set that holds, with every other item that fits."""
    grown = list(kept)
    for at in range(count):
        if at not in grown and holds([*grown, at]):
            grown.append(at)
    return grown


def smallest_conflict(count: int, holds: Callable[[list[int]], bool], deadline: Deadline) -> list[int]:
    """Of items that do not all hold. It must meet whatever each set that holds leaves out.

    Out of time, a conflict that is only minimal.
    """
    minimal = minimal_conflict(range(count), holds)
    left_out: list[list[int]] = []
    candidate: list[int] = []
    while len(candidate) < len(minimal) and not deadline.expired:
        if not holds(candidate):
            return candidate
        grown = _grown(candidate, count, holds)
        if len(grown) == count:  # a test that was cut short errs towards holding
            break
        left_out.append([at for at in range(count) if at not in grown])
        candidate = smallest_hitting_set(left_out, count)
    return minimal


PARTICLES = 1_500


class Belief:
    """Work that the latest statement leaves valid is taken over from `earlier`."""

    def __init__(
        self,
        problem: Problem,
        settings: InterviewSettings,
        statements: Sequence[Statement],
        budget: TimeBudget,
        earlier: Belief | None = None,
    ) -> None:
        self.problem, self._settings, self._budget = problem, settings, budget
        self.set_aside: list[SetAside] = []
        self.certain = problem.weights
        self._certainties: list[str] = [cut.name for cut in interpret(statements, self._believe, self.set_aside)]
        self._observed: dict[tuple[str, str], tuple[Statement, Observation | None]] = (
            dict(earlier._observed) if earlier and earlier.problem is problem else {}
        )
        self.observations = interpret(statements, self._observe, self.set_aside)
        self.cuts = [observation.cut for observation in self.observations if observation.rivals is None]
        self.appeal, self._evidence = appeal_in(settings.prior, problem), self.observations
        if self.appeal:
            replies = {reply.subject: reply for reply in statements if isinstance(reply, Reply)}
            margin = problem.scale.border.inner_loss(settings.tie_margin)
            self._evidence = [with_appeal(o, replies[o.cut.name], self.appeal, margin) for o in self.observations]
            self.observations = list(map(allowing_for_appeal, self.observations, self._evidence))
        stated = settings.response
        self._response = Response.parse(stated, settings.k).in_inner_units(problem.scale) if stated else None
        self._updates: _Updates = (
            earlier._updates
            if earlier and (earlier.problem, earlier._certainties) == (problem, self._certainties)
            else self._before_answers()
        )

    def _believe(self, statement: Statement) -> Cut | None:
        if cut := statement.certainty(self.problem):
            self.certain = narrowed(self.certain, [cut])
        return cut

    def _observe(self, statement: Statement) -> Observation | None:
        if statement.key not in self._observed or self._observed[statement.key][0] != statement:
            self._observed[statement.key] = statement, statement.observation(self.problem, self._settings)
        return self._observed[statement.key][1]

    def _before_answers(self) -> _Updates:
        prior, rng = self._settings.prior, np.random.default_rng([self._settings.seed, 0])
        with self._budget.stage(0.3) as deadline:
            start = Posterior.before_answers(prior, self.certain, self.problem.scale, PARTICLES, rng, deadline)
        start = start.with_factor_scores(self.appeal.factors, rng) if self.appeal else start
        return _Updates(start.within(self.certain, ROUNDED_SCENARIOS) if start.is_table else start)

    @cached_property
    def suspects(self) -> list[int]:
        """The fewest cuts without which the rest hold together."""
        with self._budget.stage(0.25) as deadline:
            return Consistency(self.certain, self.cuts).fewest_mistakes(deadline)

    @cached_property
    def conflict(self) -> tuple[str, ...]:
        """The ids of a smallest set of questions whose answers cannot all hold."""
        if not self.suspects:
            return ()
        with self._budget.stage(0.5) as deadline:
            return tuple(self.cuts[at].name for at in Consistency(self.certain, self.cuts).smallest_conflict(deadline))

    @cached_property
    def weights(self) -> WeightSet:
        return WeightSet.of(self.certain, self.cuts, max(self._settings.mistakes, len(self.suspects)), self.suspects)

    @cached_property
    def posterior(self) -> Posterior:
        # Answers that conflict disprove the noiseless model, so the error rate is learned after all.
        response = None if self._response == Response() and self.suspects else self._response
        start = self._updates.latest
        if start.response != response or not start.leads_to(self._evidence):
            start = self._updates.first.responding(response)
        with self._budget.stage(0.4) as deadline:
            self._updates.latest = posterior_after(start, self._evidence, self._settings.seed, deadline)
        return self._updates.latest.reweighted(self._evidence)


class _Updates:
    """Kept from step to step, so that one more answer costs one update."""

    def __init__(self, first: Posterior) -> None:
        self.first = self.latest = first
