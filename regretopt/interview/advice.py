"""The choice of one step, and the judgements around it. Each is made only when something needs it."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from regretopt.arrays import Floats
from regretopt.bayes.search import BayesSearch
from regretopt.deadline import NEVER
from regretopt.interview.appeal import AppealingPool, AppealingSample
from regretopt.interview.aspirations import scout_wishes
from regretopt.interview.estimates import Estimates
from regretopt.interview.step import Step
from regretopt.interview.verdicts import Verdicts
from regretopt.regret.adversaries.unlisted import tightened
from regretopt.regret.minimax import Minimax, minimax
from regretopt.spaces.base import Capability, Point, stack
from regretopt.spaces.dominance import dominating
from regretopt.tolerances import PROOF_SLACK

if TYPE_CHECKING:
    from regretopt.interview.recommendation import Recommendation

CONFIDENT_LOSS = 0.004
"""As a share of the spread of what is still on offer."""

MINIMAX_STRATEGIES = ("regret", "regret-iteration", "current")


class Advice:
    def __init__(self, step: Step, safest: bool = False) -> None:
        self.step, self._budget = step, step.budget
        self.out_of_questions = False
        self.out_of_time = False
        """Whether a question might still have been found with more time."""
        self.stopped: str | None = None
        self.recommendations: dict[int, Recommendation] = {}
        self._concluded: Minimax | None = None
        self._prove_safest = safest
        self._by_regret = safest or step.settings.strategy in MINIMAX_STRATEGIES

    def start_over(self) -> None:
        """Drops every cached judgement, so that it is made again with more time. The pool keeps what was found."""
        for name, member in vars(Advice).items():
            if isinstance(member, cached_property):
                vars(self).pop(name, None)
        self._concluded = None
        self.recommendations.clear()

    @property
    def search(self) -> BayesSearch:
        """Its pool holds a good option for each of the likelier scenarios."""
        return self._scouted[0]

    @cached_property
    def _scouted(self) -> tuple[BayesSearch, Floats | None]:
        search = self.step.bayes(NEVER)
        if isinstance(search.pool, AppealingPool) and (leanings := self.step.belief.posterior.leanings) is not None:
            search = replace(search, sample=AppealingSample.of(search.sample, leanings, search.pool))
        with self._budget.stage(0.3) as deadline:
            shortfalls = (search := replace(search, deadline=deadline)).scout()
            scout_wishes(self.step, search)
            if not (search.pool.complete or (space := self.step.space).can(Capability.BATCHES)) and space.formulation:
                # Rounded options do for questions, but the one to recommend is worth an exact solve.
                search.pool.add(space.best(search.sample.mean[None], deadline.share(0.8)).points)
        return search, shortfalls

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates(self.search.pool, self.search.sample, self.step.problem.scale, self._scouted[1])

    @cached_property
    def verdicts(self) -> Verdicts:
        return Verdicts(self.step)

    @cached_property
    def expected_best(self) -> Point:
        """The option with the best expected utility."""
        return self.search.pool.point(int(self.estimates.expected.argmax()))

    @cached_property
    def favourite(self) -> Point:
        """The same among those that have not lost to one that is still on offer."""
        pool, unbeaten = self.search.pool, []
        # A solver may find a known plan again with other last digits, and the earlier one must stay the favourite.
        for row in np.argsort(-self.estimates.expected.round(10), kind="stable").tolist():
            unbeaten.append(self.verdicts.unbeaten(point := pool.point(row)))
            if unbeaten[-1] == point:
                break
        return max(unbeaten, key=self.estimates.utility)

    def _bounded(self, point: Point) -> Minimax:
        search = self.step.regret(NEVER)
        with self._budget.stage(0.4) as deadline:
            return Minimax([point], replace(search, deadline=deadline).worst_case([point]))

    @cached_property
    def _safest(self) -> Minimax:
        search = replace(self.step.regret(NEVER), prove=self._prove_safest)
        with self._budget.stage(0.4) as deadline:
            found = minimax(replace(search, deadline=deadline), 1)
        believed = self.verdicts.unbeaten(found.points[0])
        return found if believed == found.points[0] else self._bounded(believed)

    @property
    def choice(self) -> Minimax:
        """With whatever work `conclude` has put into it."""
        return self._concluded or self._first_choice

    @cached_property
    def _first_choice(self) -> Minimax:
        return self._undominated(self._safest_or_favourite())

    def _undominated(self, choice: Minimax) -> Minimax:
        """Replaces the choice by a known option that dominates it, for which its bound holds too."""
        pool, case = self.step.pool, choice.case
        if pool.complete or (row := dominating(choice.points[0].features, pool.features, pool.signs)) is None:
            return choice
        if self.verdicts.unbeaten(better := pool.point(row)) != better:
            return choice  # the person has turned it down
        rival = pool.point(int((pool.features @ case.weights).argmax()))
        attained = min(float(case.weights @ (rival.features - better.features)), case.bound)
        return replace(choice, points=[better], case=case._replace(attained=attained, rival=rival))

    def _safest_or_favourite(self) -> Minimax:
        step = self.step
        if self._by_regret:
            return self._safest
        favourite = self._bounded(self.favourite)
        if step.tolerance is None or favourite.upper <= step.tolerance + PROOF_SLACK:
            return favourite
        # Someone who asked for a proof gets the option that has one. The pool shows cheaply if any could.
        enough, likely = step.tolerance + PROOF_SLACK, self.search.sample.weights[:200]
        witnesses = np.vstack([likely[step.belief.weights.contains(likely)][:30], favourite.case.weights])
        hopeless = step.pool.regrets(witnesses).max(axis=0).min() > enough
        return favourite if hopeless or self._safest.upper > enough else self._safest

    def conclude(self) -> None:
        """Work on the choice that only a recommendation is worth. The last gets the time that is left."""
        earlier, step = self.choice, self.step
        if step.pool.complete:
            return
        self._concluded = self._tightened if self.stopped and step.settings.time_budget is not None else self._polished
        if self._concluded is not earlier:
            self.recommendations.clear()

    @cached_property
    def _polished(self) -> Minimax:
        step, choice = self.step, self._first_choice
        with self._budget.stage() as deadline:
            points = step.problem.efficient(step.space, choice.points, step.problem.signs, deadline.share(0.4))
        if points == choice.points:
            return self._undominated(choice)
        case = self._bounded(points[0]).case
        return self._undominated(Minimax(points, case._replace(bound=min(case.bound, choice.upper))))

    @cached_property
    def _tightened(self) -> Minimax:
        step, choice = self.step, self._polished
        with self._budget.stage() as deadline:
            case = tightened(step.pool, step.belief.weights, stack(choice.points), choice.case, deadline.share(0.8))
        if case is not choice.case:
            choice = Minimax(choice.points, case._replace(bound=max(case.bound, 0.0)))
        return self._undominated(choice)

    @cached_property
    def plain_choice(self) -> list[Point]:
        """With no parts that serve no criterion."""
        points = self.choice.points
        with self._budget.stage(0.4) as deadline:
            return self.step.problem.readable(self.step.space, points, deadline)

    @property
    def worth_remembering(self) -> str | None:
        """The id of the recommendation, if one was made and finding it again would take a solver."""
        if self.step.pool.complete or "_first_choice" not in vars(self):
            return None
        return self.step.space.option(self.choice.points[0]).id

    @property
    def negligible_loss(self) -> float:
        return CONFIDENT_LOSS * self.estimates.spread

    @property
    def needs_more_options(self) -> bool:
        """Whether the known options hold no question worth asking, and time ran out in the search for others."""
        return self.estimates.is_thin and self.estimates.loss_within_pool <= self.negligible_loss

    @cached_property
    def is_confident(self) -> bool:
        loss = self.estimates.expected_loss(self._safest.points if self._by_regret else [self.favourite])
        return loss <= self.negligible_loss and not self.step.belief.posterior.is_rough
