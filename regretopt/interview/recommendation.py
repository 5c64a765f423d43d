"""What to recommend, and what can be claimed for it."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from regretopt.bayes import selection
from regretopt.bayes.search import SCOUTED_SCENARIOS, BayesSearch
from regretopt.bayes.value import Sample
from regretopt.deadline import NEVER, Deadline
from regretopt.display import Displayed, Row
from regretopt.interview.step import Step
from regretopt.model.options import Option, rows_of
from regretopt.regret.minimax import Minimax, minimax
from regretopt.regret.money import money_bound
from regretopt.regret.union import reach
from regretopt.results import Witness
from regretopt.spaces.base import Point, best_rows, distinct, stack
from regretopt.tolerances import OPEN_GAP, PROOF_SLACK

CONFIDENT_LOSS = 0.002
"""As a share of the way from worst on everything to best on everything."""

MINIMAX_STRATEGIES = ("regret", "regret-iteration", "current")


@dataclass(frozen=True, repr=False)
class Recommendation(Displayed):
    """The best option so far, and what can be claimed for it. Its frame has a row for each of `options`."""

    option: Option
    """What to take."""
    expected_loss: float
    """An estimate under the prior, allowing for slips."""
    max_regret: float
    """Proven for `option`, if at most `mistakes` answers were wrong."""
    mistakes: int
    """How many wrong answers the bounds allow for."""
    witness: Witness | None
    """The rival that could still beat `option`, and under which weights. None when nothing can."""
    weight_ranges: dict[str, tuple[float, float]]
    """What is left for each criterion's weight, on the same condition as `max_regret`."""
    expected_weights: dict[str, float]
    """Each criterion's mean weight, given the answers."""
    max_regret_money: float | None
    """`max_regret` in the money criterion's unit, where a bound exists."""
    expected_loss_money: float | None
    """An estimate: `expected_loss` at the expected worth of money."""
    options: tuple[Option, ...]
    """The shortlist, `option` first."""
    shortlist_expected_loss: float
    """`expected_loss` for the best of `options`."""
    shortlist_max_regret: float
    """Proven for the best of `options`."""
    cut_short: bool
    """Whether time ran out. The bounds hold all the same, but may be loose, and a better option may exist."""

    def to_dict(self) -> dict[str, Any]:
        """As data that JSON can hold."""
        return asdict(self)

    def _rows(self) -> list[Row]:
        return rows_of(self.options)


class Advice:
    """The parts of a recommendation, each computed only when a stop rule, a strategy or a caller needs it."""

    def __init__(self, step: Step, safest: bool = False) -> None:
        self.step, self._budget = step, step.budget
        self.out_of_questions = False
        self.stopped: str | None = None
        """Why `ask` gave no question. It is kept, since a user's rule may not say the same twice."""
        self._prove_safest = safest
        self._by_regret = safest or step.settings.strategy in MINIMAX_STRATEGIES
        self._scouted = False
        self._recommendations: dict[int, Recommendation] = {}

    def scouted(self, search: BayesSearch) -> BayesSearch:
        if not self._scouted:
            search.scout()
            self._scouted = True
        return search

    @cached_property
    def _search(self) -> BayesSearch:
        search = self.step.bayes(NEVER)
        with self._budget.stage(0.3) as deadline:
            return self.scouted(replace(search, deadline=deadline))

    @cached_property
    def _favourite(self) -> Point:
        """The option with the best expected utility."""
        pool, mean = self._search.pool, self._search.sample.mean
        utilities = pool.features @ mean
        if self.step.belief.posterior.is_rough and not self.step.belief.suspects:
            # A belief formed in a hurry may not have taken in every answer.
            ranked = (pool.point(int(row)) for row in np.argsort(-utilities, kind="stable"))
            return next((point for point in ranked if point not in self.step.beaten), pool.point(0))
        return pool.point(int(utilities.argmax()))

    @cached_property
    def _safest(self) -> Minimax:
        search = replace(self.step.regret(NEVER), prove=self._prove_safest)
        with self._budget.stage(0.4) as deadline:
            return minimax(replace(search, deadline=deadline), 1)

    @cached_property
    def choice(self) -> Minimax:
        step = self.step
        if self._by_regret:
            return self._safest
        points, search = [self._favourite], step.regret(NEVER)
        with self._budget.stage(0.4) as deadline:
            favourite = Minimax(points, replace(search, deadline=deadline).worst_case(points))
        if step.tolerance is None or favourite.upper <= step.tolerance + PROOF_SLACK:
            return favourite
        # Someone who asked for a proof gets the option that has one. The pool shows cheaply if any could.
        enough, likely = step.tolerance + PROOF_SLACK, self._search.sample.weights[:200]
        witnesses = np.vstack([likely[step.belief.weights.contains(likely)][:30], favourite.case.weights])
        hopeless = search.pool.regrets(witnesses).max(axis=0).min() > enough
        return favourite if hopeless or self._safest.upper > enough else self._safest

    @property
    def worth_remembering(self) -> str | None:
        """The id of the recommendation, if one was made and finding it again would take a solver."""
        if self.step.pool.complete or "choice" not in vars(self):
            return None
        return self.step.space.option(self.choice.points[0]).id

    @cached_property
    def _judged_by(self) -> tuple[Sample, float]:
        """The scenarios whose best option is known, and the mean utility of that option."""
        pool, sample = self._search.pool, self._search.sample
        sample = sample if pool.complete and len(pool.features) < 10_000 else sample.first(SCOUTED_SCENARIOS)
        best = pool.features[best_rows(pool.features, sample.weights)]
        return sample, float(sample.chances @ (best * sample.weights).sum(axis=1))

    def expected_loss(self, members: list[Point]) -> float:
        sample, ideal = self._judged_by
        return max(ideal - float(sample.utilities(stack(members)).max(axis=0).sum()), 0.0)

    @cached_property
    def is_confident(self) -> bool:
        loss = self.expected_loss(self._safest.points if self._by_regret else [self._favourite])
        return loss <= CONFIDENT_LOSS * self.step.problem.scale.whole_way and not self.step.belief.posterior.is_rough

    @cached_property
    def _plain_choice(self) -> list[Point]:
        points = self.choice.points
        with self._budget.stage(0.4) as deadline:
            return self.step.problem.readable(self.step.space, points, deadline)

    def recommendation(self, k: int) -> Recommendation:
        if k not in self._recommendations:
            if self._recommendations:
                self._budget.renew()
            with self._budget.stage():
                self._recommendations[k] = self._recommend(k)
        return self._recommendations[k]

    def _recommend(self, k: int) -> Recommendation:
        step, scale = self.step, self.step.problem.scale
        points, case, slopes = self.choice.points, self.choice.case, step.problem.money_slopes
        mean, readable, shortlist, shortlist_case = self._search.sample.mean, self._plain_choice, points, case
        with self._budget.stage() as deadline:
            if k > 1:
                shortlist = self._shortlist(k, deadline.share(0.3))
                shortlist_case = step.regret(deadline.share(0.5)).worst_case(shortlist)
                readable = readable + step.problem.readable(step.space, shortlist, deadline.share(0.5))[1:]
            weight_ranges = self._weight_ranges(deadline.share(0.5))
            money = money_bound(step.regret(deadline), stack(points), case, slopes)
        witness = Witness(scale.named(case.weights), step.space.option(case.rival), scale.border.loss(case.attained))
        options = tuple(map(step.space.option, readable if len(set(readable)) == len(shortlist) else shortlist))
        expected_loss, worth_of_money = (
            self.expected_loss(points),
            float((slopes @ mean).mean()) if len(slopes) else 0.0,
        )
        return Recommendation(
            option=options[0],
            expected_loss=scale.border.loss(expected_loss),
            max_regret=scale.border.loss(case.bound),
            mistakes=step.belief.weights.mistakes,
            witness=witness if case.attained > PROOF_SLACK else None,
            weight_ranges=weight_ranges,
            expected_weights=scale.criterion_weights(scale.shares @ mean),
            max_regret_money=money,
            expected_loss_money=expected_loss / worth_of_money if worth_of_money > 0 else None,
            options=options,
            shortlist_expected_loss=scale.border.loss(self.expected_loss(shortlist)),
            shortlist_max_regret=scale.border.loss(min(case.bound, shortlist_case.bound)),
            cut_short=self._budget.cut_short or case.bound - case.attained > OPEN_GAP,
        )

    def _shortlist(self, k: int, deadline: Deadline) -> list[Point]:
        """What adds most expected utility; then, once nothing does, the runners-up."""
        search, first = self._search, self.choice.points[0]
        rows, utilities = search.candidates()
        utilities = np.vstack([search.sample.utilities(first.features[None]), utilities])
        ranked = [*selection.lazy_greedy(utilities, k, [0]), *np.argsort(-utilities.sum(axis=1))[: k + 1].tolist()]
        points = distinct(search.pool.point(rows[at - 1]) if at else first for at in ranked)
        return self.step.space.filled(points[:k], k, deadline)

    def _weight_ranges(self, deadline: Deadline) -> dict[str, tuple[float, float]]:
        scale, weights = self.step.problem.scale, self.step.belief.weights
        lows, highs = (
            scale.criterion_weights(sign * reach(weights, sign * scale.shares, deadline)) for sign in (-1.0, 1.0)
        )
        return {name: (low, highs[name]) for name, low in lows.items()}
