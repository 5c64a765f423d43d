"""Computes the recommendation, its max regret and its expected loss."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from regretopt.arrays import Floats
from regretopt.bayes.search import BayesSearch, lazy_greedy
from regretopt.deadline import NEVER, Deadline, Share
from regretopt.display import Displayed, Row
from regretopt.errors import InputError, OutOfTimeError
from regretopt.interview.belief.item_effects import scenarios_for
from regretopt.interview.log.answers import Preferred, Reply
from regretopt.interview.log.preferences import Wished
from regretopt.interview.log.requirements import Critiqued, Required
from regretopt.interview.results.estimates import Estimates
from regretopt.interview.results.preference_graph import PreferenceGraph
from regretopt.interview.state import InterviewState
from regretopt.model.options import Option, rows_of
from regretopt.regret.minimax import Minimax, minimax
from regretopt.regret.search import money_bound, tightened
from regretopt.regret.union import ranges
from regretopt.results import Witness
from regretopt.spaces.base import Capability, Point, distinct, stack
from regretopt.spaces.dominance import dominating
from regretopt.spaces.mip.traced import TracedSpace
from regretopt.spaces.mip.wishes import WishedSpace
from regretopt.tolerances import OPEN_GAP, PROOF_SLACK

WISH_SCENARIOS = 40
CONFIDENT_LOSS = 0.004
"""The expected loss that counts as negligible, as a share of the range of utility of the feasible options."""
CONFIDENT_LOSS_ON_FRONT = CONFIDENT_LOSS / 20
"""The same on an LP's traced front. That is flat around the best plan, so a slight loss still allows a distant plan,
and its steep ends stretch the range. With so few weights, each answer removes much of the loss that is left."""
MINIMAX_STRATEGIES = ("regret", "regret-iteration", "current")


@dataclass(frozen=True, repr=False)
class Recommendation(Displayed):
    """The best option so far, with its proven bound and estimated losses. Its frame has a row for each of `options`."""

    option: Option
    """The recommended option."""
    probable_loss: float
    """A loss of utility, against their best option, that nine in ten people who answered like this do not exceed.
    It is an estimate, and never above `max_regret`."""
    expected_loss: float
    """The average loss of people who answered like this."""
    max_regret: float
    """A proven bound on the loss of `option` against the best option, if at most `mistakes` answers were wrong."""
    mistakes: int
    """How many wrong answers the bounds allow for."""
    witness: Witness | None
    """The rival that could still beat `option`, and under which weights. None when nothing can."""
    weight_ranges: dict[str, tuple[float, float]]
    """The least and greatest possible weight of each criterion, on the same condition as `max_regret`."""
    expected_weights: dict[str, float]
    """Each criterion's mean weight, given the answers."""
    max_regret_money: float | None
    """`max_regret` in the money criterion's unit, where a bound exists and is below the highest price on offer."""
    probable_loss_money: float | None
    """`probable_loss` at the expected worth of money, where that is at most a quarter of the option's price."""
    expected_loss_money: float | None
    """`expected_loss` in money, on the same condition."""
    options: tuple[Option, ...]
    """The shortlist, `option` first."""
    shortlist_expected_loss: float
    """`expected_loss` for the best of `options`."""
    shortlist_max_regret: float
    """`max_regret` for the best of `options`."""
    cut_short: bool
    """Whether time ran out. The bounds hold all the same, but may be loose, and a better option may exist. If too few
    solves finished to estimate the losses, those are bounds too."""
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict, repr=False, kw_only=True)
    """On a relative scale, the span of each numeric criterion that the weights and the losses refer to."""

    def to_dict(self) -> dict[str, Any]:
        """Returns the recommendation as data that JSON can hold."""
        return asdict(self)

    def _rows(self) -> list[Row]:
        return rows_of(self.options)


class Recommender:
    """Chooses the option to recommend in one state of an interview. Each result is computed on first use.

    By default that is the option with the best expected utility that has not lost a comparison. With `safest`, or a
    regret strategy, it is the minimax-regret option.
    """

    def __init__(self, state: InterviewState, safest: bool = False) -> None:
        self.state, self._budget = state, state.budget
        self.out_of_questions = False
        """Whether the search for another question found none."""
        self.out_of_time = False
        """Whether a question might still have been found with more time."""
        self.stopped: str | None = None
        """The reason to stop, once a stop rule has held."""
        self._safest_required = safest
        self._refinement: Literal["none", "efficient", "tightened"] = "none"
        self._recommendations: dict[int, Recommendation] = {}

    def recommend(self, k: int) -> Recommendation:
        """Returns the recommendation with a shortlist of k options, after refining the choice if a solver found it."""
        state, earlier = self.state, self.choice
        if not state.pool.complete:
            # Only the final recommendation may spend the rest of the budget on its bound.
            self._refinement = "tightened" if self.stopped and state.settings.time_budget is not None else "efficient"
        if self.choice is not earlier:
            self._recommendations.clear()
        if k not in self._recommendations:
            if self._recommendations:
                self._budget.renew()
            with self._budget.stage():
                build = _recommend if state.problem.scale.criteria else _recommend_without_criteria
                self._recommendations[k] = build(self, k)
        return self._recommendations[k]

    @property
    def choice(self) -> Minimax:
        """The option to recommend and its worst case, as far as `recommend` has refined them."""
        if self._refinement == "none":
            return self._first_choice
        return self._efficient if self._refinement == "efficient" else self._tightened

    @property
    def _by_regret(self) -> bool:
        return self._safest_required or self.state.settings.strategy in MINIMAX_STRATEGIES

    def start_over(self) -> None:
        """Drops every cached result, so that it is computed again with more time. The pool keeps the options found."""
        for name, member in vars(Recommender).items():
            if isinstance(member, cached_property):
                vars(self).pop(name, None)
        self._refinement = "none"
        self._recommendations.clear()

    @property
    def search(self) -> BayesSearch:
        """A Bayesian search whose pool holds a good option for each of the likelier scenarios."""
        return self._scouted[0]

    @cached_property
    def _scouted(self) -> tuple[BayesSearch, Floats | None]:
        state, space = self.state, self.state.space
        sample = scenarios_for(state.pool, state.belief.posterior)
        with self._budget.stage(Share.SCOUTING) as deadline:
            search = replace(state.bayes(deadline), sample=sample)
            shortfalls = search.scout()
            _scout_wishes(state, search)
            if not (search.pool.complete or space.can(Capability.BATCHES)) and space.formulation:
                # Rounded options do for questions, but the one to recommend is worth an exact solve.
                search.pool.add(space.best(sample.mean[None], deadline.share(Share.BEST_FOR_MEAN_WEIGHTS)).points)
        return search, shortfalls

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates(self.search.pool, self.search.sample, self.state.problem.scale, self._scouted[1])

    @cached_property
    def preferences(self) -> PreferenceGraph:
        return PreferenceGraph(self.state)

    @cached_property
    def best_expected(self) -> Point:
        """The option with the best expected utility."""
        return self.search.pool.point(int(self.estimates.expected.argmax()))

    @cached_property
    def favourite(self) -> Point:
        """The option with the best expected utility among those that have not lost to a feasible one."""
        pool, unbeaten = self.search.pool, []
        # A solver may find a known plan again with other last digits, and the earlier one must stay the favourite.
        for row in np.argsort(-self.estimates.expected.round(10), kind="stable").tolist():
            unbeaten.append(self.preferences.unbeaten(point := pool.point(row)))
            if unbeaten[-1] == point:
                break
        return max(unbeaten, key=self.estimates.utility)

    @property
    def is_held_back(self) -> bool:
        """Whether an option that lost a comparison has a clearly better expected utility than the favourite."""
        utility = self.estimates.utility
        return utility(self.best_expected) - utility(self.favourite) > self.negligible_loss / 2

    def passed_over(self) -> tuple[str, Point] | None:
        """Returns the option that the person last asked to see and then chose, with the id of that question.

        Returns None if it is the recommendation, is no longer on offer, or has lost a comparison since.
        """
        history = self.state.history
        reply = next((each for each in reversed(history.all(Reply)) if each.subject in history.requests), None)
        if not isinstance(reply, Preferred):
            return None
        request = history.requests[reply.subject]
        if (reply.asked.options[reply.choice].id == request.option) == isinstance(request, Critiqued):
            return None  # they kept the critiqued option, or turned down the considered one
        for point in self.state.still_feasible(reply.subject, reply.choice)[:1]:
            if point not in (*self.choice.points, *self.trimmed_choice) and self.preferences.unbeaten(point) == point:
                return reply.subject, point
        return None

    def _bounded(self, point: Point) -> Minimax:
        """Bounds one option's max regret."""
        search = self.state.regret(NEVER)
        with self._budget.stage(Share.REGRET_BOUND) as deadline:
            return Minimax([point], replace(search, deadline=deadline).worst_case([point]))

    @cached_property
    def _safest(self) -> Minimax:
        """The minimax-regret option, or the option that beat it in a comparison."""
        search = replace(self.state.regret(NEVER), prove=self._safest_required)
        with self._budget.stage(Share.REGRET_BOUND) as deadline:
            found = minimax(replace(search, deadline=deadline), 1)
        believed = self.preferences.unbeaten(found.points[0])
        return found if believed == found.points[0] else self._bounded(believed)

    @cached_property
    def _first_choice(self) -> Minimax:
        return self._undominated(self._safest_or_favourite())

    def _undominated(self, choice: Minimax) -> Minimax:
        """Replaces the choice by a known option that dominates it, for which its bound holds too."""
        pool, case = self.state.pool, choice.case
        if pool.complete or (row := dominating(choice.points[0].features, pool.features, pool.signs)) is None:
            return choice
        if self.preferences.unbeaten(better := pool.point(row)) != better:
            return choice  # the person has turned it down
        rival = pool.point(int((pool.features @ case.weights).argmax()))
        attained = min(float(case.weights @ (rival.features - better.features)), case.bound)
        return replace(choice, points=[better], case=case._replace(attained=attained, rival=rival))

    def _safest_or_favourite(self) -> Minimax:
        state = self.state
        if self._by_regret:
            return self._safest
        favourite = self._bounded(self.favourite)
        if state.tolerance is None or favourite.upper <= state.tolerance + PROOF_SLACK:
            return favourite
        # With a tolerance, prefer an option that is proven within it. The pool shows cheaply whether any could be.
        enough, likely = state.tolerance + PROOF_SLACK, self.search.sample.weights[:200]
        witnesses = np.vstack(
            [likely[state.belief.weights.contains(likely)][:30], favourite.case.witnesses_in(state.belief.weights)]
        )
        hopeless = state.pool.regrets(witnesses).max(axis=0).min() > enough
        return favourite if hopeless or self._safest.upper > enough else self._safest

    @cached_property
    def _efficient(self) -> Minimax:
        """The first choice, replaced by an option that dominates it if a solver finds one."""
        state, choice = self.state, self._first_choice
        with self._budget.stage() as deadline:
            points = state.problem.efficient(
                state.space, choice.points, state.problem.signs, deadline.share(Share.EFFICIENT_OPTION)
            )
        if points == choice.points:
            return self._undominated(choice)
        case = self._bounded(points[0]).case
        return self._undominated(Minimax(points, case._replace(bound=min(case.bound, choice.upper))))

    @cached_property
    def _tightened(self) -> Minimax:
        """The efficient choice, with its bound tightened in the time that is left."""
        state, choice = self.state, self._efficient
        with self._budget.stage() as deadline:
            case = tightened(
                state.pool, state.belief.weights, stack(choice.points), choice.case, deadline.share(Share.TIGHTER_BOUND)
            )
        if case is not choice.case:
            choice = Minimax(choice.points, case._replace(bound=max(case.bound, 0.0)))
        return self._undominated(choice)

    @cached_property
    def trimmed_choice(self) -> list[Point]:
        """The choice without any parts that serve no criterion."""
        points = self.choice.points
        with self._budget.stage(Share.NEEDLESS_PARTS) as deadline:
            return self.state.problem.aligned(self.state.space, points, deadline)

    def choice_among(self, points: list[Point]) -> Point:
        """Returns the one of these that stands for the choice, though it may differ in what no criterion reads."""
        return min(points, key=lambda point: np.abs(point.features - self.choice.points[0].features).sum())

    @property
    def remembered_id(self) -> str | None:
        """The id of the recommendation, if one was made and finding it again would take a solver."""
        if self.state.pool.complete or "_first_choice" not in vars(self):
            return None
        return self.state.space.option(self.choice.points[0]).id

    @property
    def negligible_loss(self) -> float:
        return CONFIDENT_LOSS * self.estimates.spread

    @property
    def needs_more_options(self) -> bool:
        """Whether the known options hold no question worth asking, and time ran out in the search for others."""
        return self.estimates.is_undersampled and self.estimates.loss_within_pool <= self.negligible_loss

    @cached_property
    def is_confident(self) -> bool:
        """Whether the expected loss is negligible, by a posterior that had time to converge."""
        loss = self.estimates.expected_loss(self._safest.points if self._by_regret else [self.favourite])
        is_traced = isinstance(self.state.space.raw, TracedSpace | WishedSpace)
        enough = CONFIDENT_LOSS_ON_FRONT * self.estimates.spread if is_traced else self.negligible_loss
        return loss <= enough and not self.state.belief.posterior.is_rough


def _scout_wishes(state: InterviewState, search: BayesSearch) -> None:
    """Adds to the pool good options that meet each wish, and all wishes.

    A compiled circuit cannot optimise a wish as a criterion, but can cheaply impose it as a requirement.
    """
    if search.pool.complete or not state.space.can(Capability.BATCHES | Capability.RESTRICTION):
        return
    wishes = [statement for statement in state.model.statements if isinstance(statement, Wished)]
    weights, deadline = np.vstack([search.sample.mean, search.sample.first(WISH_SCENARIOS).weights]), search.deadline
    for group in [wishes] * (len(wishes) > 1) + [[wish] for wish in wishes]:
        if deadline.expired:
            return
        with suppress(InputError, OutOfTimeError):  # a wish was set aside, or is left to the next step
            if (key := tuple(wish.rule for wish in group)) not in state.wish_spaces:
                required = [Required(rule=wish.rule, units=wish.units).restriction(state.base) for wish in group]
                rules = [rule for each in required for rule in each.requirements]
                state.wish_spaces[key] = state.space.restricted(rules, deadline)
            if not state.wish_spaces[key].is_empty(deadline):
                search.pool.add(state.wish_spaces[key].propose(weights, deadline))


def _recommend(recommender: Recommender, k: int) -> Recommendation:
    """Gathers the bounds, estimates and shortlist for the recommender's choice."""
    state, scale, estimates = recommender.state, recommender.state.problem.scale, recommender.estimates
    points, case, loss = recommender.choice.points, recommender.choice.case, scale.border.loss
    readable, shortlist, shortlist_bound = recommender.trimmed_choice, points, case.bound
    with state.budget.stage() as deadline:
        if k > 1:
            shortlist = _shortlist(recommender, k, deadline.share(Share.SHORTLIST))
            shortlist_bound = min(
                case.bound, state.regret(deadline.share(Share.SHORTLIST_BOUND)).worst_case(shortlist).bound
            )
            readable = (
                readable + state.problem.aligned(state.space, shortlist, deadline.share(Share.SHORTLIST_PARTS))[1:]
            )
        ends = ranges(state.belief.weights, scale.shares, deadline.share(Share.WEIGHT_RANGES))
        # The estimates are shown beside the bound, so they too assume that the bound's conditions hold.
        probable, expected = (
            min(estimates.probable_loss(points[0]), case.bound),
            estimates.expected_loss(points, case.bound),
        )
        in_money = _in_money(recommender, probable, expected, deadline)
    lows, highs = map(scale.criterion_weights, ends)
    options = tuple(map(state.space.option, readable if len(set(readable)) == len(shortlist) else shortlist))
    return Recommendation(
        option=options[0],
        probable_loss=loss(probable),
        expected_loss=loss(expected),
        max_regret=loss(case.bound),
        mistakes=state.belief.weights.mistakes,
        witness=Witness.of(scale, case.weights, state.space.option(case.rival), case.attained)
        if case.attained > PROOF_SLACK
        else None,
        weight_ranges={name: (low, highs[name]) for name, low in lows.items()},
        expected_weights=scale.criterion_weights(scale.shares @ recommender.search.sample.mean),
        max_regret_money=in_money[0],
        probable_loss_money=in_money[1],
        expected_loss_money=in_money[2],
        options=options,
        shortlist_expected_loss=loss(estimates.expected_loss(shortlist, shortlist_bound)),
        shortlist_max_regret=loss(shortlist_bound),
        cut_short=state.budget.cut_short
        or estimates.is_undersampled
        or (state.settings.time_budget is not None and case.bound - case.attained > OPEN_GAP),
        ranges=state.problem.ranges,
    )


def _recommend_without_criteria(recommender: Recommender, k: int) -> Recommendation:
    """Returns the recommendation when no option is better than another, so that every loss is 0."""
    state = recommender.state
    with state.budget.stage() as deadline:
        options = tuple(map(state.space.option, state.space.filled(recommender.trimmed_choice, k, deadline)))
    return Recommendation(
        option=options[0],
        probable_loss=0.0,
        expected_loss=0.0,
        max_regret=0.0,
        mistakes=0,
        witness=None,
        weight_ranges={},
        expected_weights={},
        max_regret_money=None,
        probable_loss_money=None,
        expected_loss_money=None,
        options=options,
        shortlist_expected_loss=0.0,
        shortlist_max_regret=0.0,
        cut_short=state.budget.cut_short,
    )


def _shortlist(recommender: Recommender, k: int, deadline: Deadline) -> list[Point]:
    """Adds to the choice the options that most raise the expected utility of the set, and then the runners-up."""
    search, first = recommender.search, recommender.choice.points[0]
    rows, utilities = search.candidates()
    utilities = np.vstack([search.sample.utilities(first.features[None]), utilities])
    ranked = [*lazy_greedy(utilities, k, [0]), *np.argsort(-utilities.sum(axis=1))[: k + 1].tolist()]
    points = distinct(search.pool.point(rows[at - 1]) if at else first for at in ranked)
    return recommender.state.space.filled(points[:k], k, deadline)


def _in_money(recommender: Recommender, probable: float, expected: float, deadline: Deadline) -> list[float | None]:
    """Converts the bound and the two estimates to money, with None for any that is out of proportion to the prices."""
    state, scale, choice = recommender.state, recommender.state.problem.scale, recommender.choice
    at = next((at for at, criterion in enumerate(scale.criteria) if criterion.money and scale.counts[at]), None)
    if at is None:
        return [None] * 3
    column = state.space.basis.columns[scale.starts[at]]
    price, dearest = float(choice.points[0].values[column]), float(state.space.raw.extent.highest[column])
    bound = money_bound(state.regret(deadline), stack(choice.points), choice.case, state.problem.money_slopes)
    worth = _worth_of_money(recommender, column)
    estimates = [
        min(loss / worth, np.inf if bound is None else bound) if worth > 0 else np.inf for loss in (probable, expected)
    ]
    return [
        bound if bound is not None and bound <= dearest else None,
        *(each if max(estimates) <= abs(price) / 4 else None for each in estimates),
    ]


def _worth_of_money(recommender: Recommender, column: int) -> float:
    """Returns the expected utility of one unit of money, near the price of the recommendation."""
    basis, values = recommender.state.space.basis, recommender.choice.points[0].values
    nudge: Floats = np.eye(1, len(values), column)[0] * (0.1 * abs(values[column]) or 1.0)
    change = (basis.features(values - nudge) - basis.features(values + nudge)) @ recommender.search.sample.mean
    return float(abs(change) / (2 * nudge[column]))
