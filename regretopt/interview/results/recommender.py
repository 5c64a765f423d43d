"""Computes the recommendation, its max regret and expected loss, avoiding options that lost a comparison.

Who beat whom. An option has an appeal that its criteria miss, so a direct answer outranks the model.

The choice of one step, and the judgements around it. Each is made only when something needs it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.bayes.search import SCOUTED_SCENARIOS, BayesSearch, Sample
from regretopt.deadline import NEVER
from regretopt.errors import InputError, OutOfTimeError
from regretopt.interview.belief.item_effects import AppealingPool, AppealingSample
from regretopt.interview.log.answers import Preferred
from regretopt.interview.log.preferences import Wished
from regretopt.interview.log.requirements import Required
from regretopt.interview.state import InterviewState
from regretopt.regret.minimax import Minimax, minimax
from regretopt.regret.search import tightened
from regretopt.search import Pool
from regretopt.spaces.base import Capability, Point, best_rows, stack
from regretopt.spaces.dominance import dominating, undominated
from regretopt.tolerances import PROOF_SLACK
from regretopt.utility.scale import Scale

if TYPE_CHECKING:
    from regretopt.interview.results.recommendation import Recommendation
    from regretopt.interview.state import InterviewState


SCENARIOS = 40


def scout_wishes(step: InterviewState, search: BayesSearch) -> None:
    """A circuit is blind to a wish as a criterion, but takes it as a limit at little cost. So each is tried as one."""
    if search.pool.complete or not step.space.can(Capability.BATCHES | Capability.RESTRICTION):
        return
    wishes = [statement for statement in step.model.statements if isinstance(statement, Wished)]
    weights, deadline = np.vstack([search.sample.mean, search.sample.first(SCENARIOS).weights]), search.deadline
    for group in [wishes] * (len(wishes) > 1) + [[wish] for wish in wishes]:
        if deadline.expired:
            return
        with suppress(InputError, OutOfTimeError):  # a wish was set aside, or is left to the next step
            if (key := tuple(wish.rule for wish in group)) not in step.meeting:
                required = [Required(rule=wish.rule, units=wish.units).restriction(step.base) for wish in group]
                rules = [rule for each in required for rule in each.requirements]
                step.meeting[key] = step.space.restricted(rules, deadline)
            if not step.meeting[key].is_empty(deadline):
                search.pool.add(step.meeting[key].propose(weights, deadline))


PROBABLE = 0.93
"""The claim is nine in ten. The belief is a sample under a prior that nobody fits exactly, so it needs a margin."""
MOST_JUDGED = 10_000
CONTENDERS = 40
MISFIT = 0.04
"""The standard deviation by which a real person's values stray from the nearest curve, as a share of a criterion's
weight and where two options are as far apart on it as can be. It is set by `benchmarks/people.py calibration`."""


class Estimates:
    """In inner units."""

    def __init__(self, pool: Pool, sample: Sample, scale: Scale, shortfalls: Floats | None) -> None:
        """`shortfalls` are from `BayesSearch.scout`."""
        self._pool, self._scale, self._features = pool, scale, sample.described(pool.features)
        self._described, self._mean = sample.described, sample.joint.mean
        is_small = pool.complete and len(pool.features) < MOST_JUDGED
        self.sample = sample if is_small else sample.first(SCOUTED_SCENARIOS)
        """The scenarios whose best option is known."""
        self._joint = sample.joint if is_small else sample.joint.first(SCOUTED_SCENARIOS)
        self.winners: Ints = best_rows(self._features, self._joint.weights)
        self._ideal = np.einsum("gd,gd->g", self._features[self.winners], self._joint.weights)
        self._best_known = float(self._joint.chances @ self._ideal)
        self.is_thin = shortfalls is None
        """Whether too few solves finished to tell what the pool lacks. Losses are then bounds for each scenario."""
        if shortfalls is None:
            ceilings = np.minimum(
                pool.space.ceiling(self._joint.weights), pool.space.extent.ceiling(self._joint.weights)
            )
            self._ideal = np.maximum(self._ideal, ceilings)
        elif solved := len(shortfalls):
            self._ideal[solved:] += np.resize(shortfalls, len(self._ideal) - solved)
        self.expected: Floats = self._features @ self._mean
        """Each option of the pool's utility."""

    def utility(self, point: Point) -> float:
        return float(self._described(point.features[None])[0] @ self._mean)

    def losses(self, members: list[Point]) -> Floats:
        """For each scenario, with its favourite of the members."""
        return np.maximum(self._ideal - (self._described(stack(members)) @ self._joint.weights.T).max(axis=0), 0.0)

    def expected_loss(self, members: list[Point], at_most: float = np.inf) -> float:
        return float(self.sample.chances @ np.minimum(self.losses(members), at_most))

    @property
    def loss_within_pool(self) -> float:
        """The least expected loss against the pool's own options: all that questions about them could gain."""
        return self._best_known - float((self._features @ (self._joint.chances @ self._joint.weights)).max())

    def probable_loss(self, point: Point) -> float:
        """Nine in ten lose no more. No person is exactly in the model, so near rivals may win by chance."""
        weights, chances = self.sample
        rows = np.argsort(-self.expected)[:CONTENDERS]
        rivals, ahead = self._pool.features[rows], self._features[rows] - self._described(point.features[None])
        totals, apart = weights @ self._scale.shares.T, self._scale.distances(rivals, point.features)
        strays = np.abs(totals) * np.random.default_rng(0).standard_normal(totals.shape)
        signs = np.sign(np.add.reduceat(rivals - point.features, self._scale.starts, axis=1))
        leads = ahead @ self._joint.weights.T + MISFIT * (signs * np.sqrt(apart)) @ strays.T
        losses = np.maximum(self.losses([point]), leads.max(axis=0))
        return float(np.quantile(losses, PROBABLE, weights=chances, method="inverted_cdf"))

    @cached_property
    def chances(self) -> Floats:
        """Of each option of the pool being the best."""
        return np.bincount(self.winners, self.sample.chances, len(self._features)).astype(float)

    def chance(self, point: Point) -> float:
        return float(self.chances[(self._features == self._described(point.features[None])).all(axis=1)].sum())

    @cached_property
    def spread(self) -> float:
        """How much the choice matters: from the best option to the worst that nothing dominates."""
        weights, chances = self._joint.first(100)
        features = self._features[:: len(self._features) // 2_000 + 1]
        if not (self._pool.complete or self._pool.space.can(Capability.BATCHES)):
            # A solver's first feasible plan may be absurd, and would make any loss look slight.
            features = features[undominated(features, *self._pool.signs)]
        return float(chances @ np.ptp(features @ weights.T, axis=0))

    def contenders(self, size: int) -> Ints:
        """Options of the pool, those likeliest to be the best first."""
        return np.lexsort((-self.expected, -self.chances))[:size]


def content(features: Floats) -> bytes:
    """Equal for options that no weights can tell apart."""
    return (features.round(10) + 0.0).tobytes()


class PreferenceGraph:
    def __init__(self, step: InterviewState) -> None:
        self._step = step
        self._defeats: defaultdict[bytes, list[tuple[Preferred, bytes]]] = defaultdict(list)
        self._among_twins: list[tuple[Preferred, int]] = []
        """Each answer and place in which an option lost to one that the model cannot tell from it."""
        for observation in step.belief.observations:
            if isinstance(reply := step.history.statements[Preferred.kind, observation.cut.name], Preferred):
                shown = list(map(content, observation.features))
                win = reply, shown[reply.choice]
                self._among_twins += [
                    (reply, at) for at, own in enumerate(shown) if own == win[1] and at != win[0].choice
                ]
                for loser in set(shown) - {win[1]}:
                    self._defeats[loser].append(win)

    def _above(self, start: bytes) -> set[bytes]:
        """Whatever beat it, directly or through others."""
        found, pending = set[bytes](), [start]
        while pending:
            fresh = {winner for _, winner in self._defeats.get(pending.pop(), ())} - found
            found |= fresh
            pending += fresh
        return found

    def _on_offer(self, reply: Preferred, winner: bytes) -> list[Point]:
        return [point for point in self._step.now(reply.subject, reply.choice) if content(point.features) == winner]

    def defeats(self, point: Point) -> Iterator[tuple[Preferred, Point]]:
        """The answers in which it lost to an option that is still on offer, and that it has not beaten in turn."""
        own = content(point.features)
        for reply, winner in self._defeats.get(own, ()):
            if own not in self._above(winner):
                yield from ((reply, still) for still in self._on_offer(reply, winner)[:1])

    def unbeaten(self, point: Point) -> Point:
        """Itself, or the option at the end of the chain of those that beat it."""
        while defeat := next(self.defeats(point), None):
            point = defeat[1]
        for reply, at in self._among_twins * len(self._among_twins):  # once for each link that a chain may have
            if point in self._step.now(reply.subject, at):
                point = next(iter(self._on_offer(reply, content(point.features))), point)
        return point


CONFIDENT_LOSS = 0.004
"""As a share of the spread of what is still on offer."""

MINIMAX_STRATEGIES = ("regret", "regret-iteration", "current")


class Recommender:
    def __init__(self, step: InterviewState, safest: bool = False) -> None:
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
        for name, member in vars(Recommender).items():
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
        if (
            isinstance(search.pool, AppealingPool)
            and (factor_scores := self.step.belief.posterior.factor_scores) is not None
        ):
            search = replace(search, sample=AppealingSample.of(search.sample, factor_scores, search.pool))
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
    def verdicts(self) -> PreferenceGraph:
        return PreferenceGraph(self.step)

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
