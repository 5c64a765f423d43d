"""What one person's statements say of their weights: where those can lie, and where they probably do."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from regretopt.bayes.likelihood import Observation
from regretopt.bayes.posterior import Posterior, posterior_after
from regretopt.bayes.responses import Response
from regretopt.deadline import TimeBudget
from regretopt.interview.appeal import allowing_for_appeal, appeal_in, with_appeal
from regretopt.interview.consistency import Consistency
from regretopt.interview.settings import InterviewSettings
from regretopt.interview.statements.answers import Reply
from regretopt.interview.statements.statement import SetAside, Statement, interpret
from regretopt.problem import Problem
from regretopt.solvers.feasible_weights import narrowed
from regretopt.tolerances import ROUNDED_SCENARIOS
from regretopt.utility.polytope import Cut, WeightSet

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
        start = start.leaning(self.appeal.factors, rng) if self.appeal else start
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
