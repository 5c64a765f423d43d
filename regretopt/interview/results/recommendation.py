"""What to recommend, and what can be claimed for it."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from regretopt.arrays import Floats
from regretopt.bayes.search import lazy_greedy
from regretopt.deadline import Deadline
from regretopt.display import Displayed, Row
from regretopt.interview.results.recommender import Recommender
from regretopt.model.options import Option, rows_of
from regretopt.regret.search import money_bound
from regretopt.regret.union import reach
from regretopt.results import Witness
from regretopt.spaces.base import Point, distinct, stack
from regretopt.tolerances import OPEN_GAP, PROOF_SLACK


@dataclass(frozen=True, repr=False)
class Recommendation(Displayed):
    """The best option so far, and what can be claimed for it. Its frame has a row for each of `options`."""

    option: Option
    """What to take."""
    probable_loss: float
    """Nine in ten people who answered like this lose no more. Never above `max_regret`."""
    expected_loss: float
    """What they lose on average."""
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
    """`max_regret` in the money criterion's unit, where a bound exists and is below the highest price on offer."""
    probable_loss_money: float | None
    """`probable_loss` at the expected worth of money, where that is at most a quarter of the option's price."""
    expected_loss_money: float | None
    """The same for `expected_loss`."""
    options: tuple[Option, ...]
    """The shortlist, `option` first."""
    shortlist_expected_loss: float
    """`expected_loss` for the best of `options`."""
    shortlist_max_regret: float
    """Proven for the best of `options`."""
    cut_short: bool
    """Whether time ran out. The bounds hold all the same, but may be loose, and a better option may exist. If too few
    solves finished to estimate the losses, those are bounds too."""
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict, repr=False, kw_only=True)
    """On a relative scale, the span of each numeric criterion that the weights and the losses refer to."""

    def to_dict(self) -> dict[str, Any]:
        """As data that JSON can hold."""
        return asdict(self)

    def _rows(self) -> list[Row]:
        return rows_of(self.options)


def recommend(advice: Recommender, k: int) -> Recommendation:
    advice.conclude()
    if k not in advice.recommendations:
        if advice.recommendations:
            advice.step.budget.renew()
        with advice.step.budget.stage():
            advice.recommendations[k] = _recommend(advice, k)
    return advice.recommendations[k]


def _recommend(advice: Recommender, k: int) -> Recommendation:
    step, scale, estimates = advice.step, advice.step.problem.scale, advice.estimates
    points, case, loss = advice.choice.points, advice.choice.case, scale.border.loss
    readable, shortlist, shortlist_bound = advice.plain_choice, points, case.bound
    with step.budget.stage() as deadline:
        if k > 1:
            shortlist = _shortlist(advice, k, deadline.share(0.3))
            shortlist_bound = min(case.bound, step.regret(deadline.share(0.5)).worst_case(shortlist).bound)
            readable = readable + step.problem.readable(step.space, shortlist, deadline.share(0.5))[1:]
        ends = [sign * reach(step.belief.weights, sign * scale.shares, deadline.share(0.3)) for sign in (-1.0, 1.0)]
        # The estimates are shown beside the bound, so they too take it that the bound's conditions hold.
        probable, expected = (
            min(estimates.probable_loss(points[0]), case.bound),
            estimates.expected_loss(points, case.bound),
        )
        in_money = _in_money(advice, probable, expected, deadline)
    lows, highs = map(scale.criterion_weights, ends)
    options = tuple(map(step.space.option, readable if len(set(readable)) == len(shortlist) else shortlist))
    return Recommendation(
        option=options[0],
        probable_loss=loss(probable),
        expected_loss=loss(expected),
        max_regret=loss(case.bound),
        mistakes=step.belief.weights.mistakes,
        witness=Witness.of(scale, case.weights, step.space.option(case.rival), case.attained)
        if case.attained > PROOF_SLACK
        else None,
        weight_ranges={name: (low, highs[name]) for name, low in lows.items()},
        expected_weights=scale.criterion_weights(scale.shares @ advice.search.sample.mean),
        max_regret_money=in_money[0],
        probable_loss_money=in_money[1],
        expected_loss_money=in_money[2],
        options=options,
        shortlist_expected_loss=loss(estimates.expected_loss(shortlist, shortlist_bound)),
        shortlist_max_regret=loss(shortlist_bound),
        cut_short=step.budget.cut_short
        or estimates.is_thin
        or (step.settings.time_budget is not None and case.bound - case.attained > OPEN_GAP),
        ranges=step.problem.ranges,
    )


def _shortlist(advice: Recommender, k: int, deadline: Deadline) -> list[Point]:
    """What adds most expected utility; then, once nothing does, the runners-up."""
    search, first = advice.search, advice.choice.points[0]
    rows, utilities = search.candidates()
    utilities = np.vstack([search.sample.utilities(first.features[None]), utilities])
    ranked = [*lazy_greedy(utilities, k, [0]), *np.argsort(-utilities.sum(axis=1))[: k + 1].tolist()]
    points = distinct(search.pool.point(rows[at - 1]) if at else first for at in ranked)
    return advice.step.space.filled(points[:k], k, deadline)


def _in_money(advice: Recommender, probable: float, expected: float, deadline: Deadline) -> list[float | None]:
    """The bound and the two estimates. One that is out of proportion to the prices would only mislead."""
    step, scale, choice = advice.step, advice.step.problem.scale, advice.choice
    at = next((at for at, criterion in enumerate(scale.criteria) if criterion.money and scale.counts[at]), None)
    if at is None:
        return [None] * 3
    column = step.space.basis.columns[scale.starts[at]]
    price, dearest = float(choice.points[0].values[column]), float(step.space.raw.extent.highest[column])
    bound = money_bound(step.regret(deadline), stack(choice.points), choice.case, step.problem.money_slopes)
    worth = _worth_of_money(advice, column)
    estimates = [
        min(loss / worth, np.inf if bound is None else bound) if worth > 0 else np.inf for loss in (probable, expected)
    ]
    return [
        bound if bound is not None and bound <= dearest else None,
        *(each if max(estimates) <= abs(price) / 4 else None for each in estimates),
    ]


def _worth_of_money(advice: Recommender, column: int) -> float:
    """The expected utility of one unit, around the price of the recommendation."""
    basis, values = advice.step.space.basis, advice.choice.points[0].values
    nudge: Floats = np.eye(1, len(values), column)[0] * (0.1 * abs(values[column]) or 1.0)
    change = (basis.features(values - nudge) - basis.features(values + nudge)) @ advice.search.sample.mean
    return float(abs(change) / (2 * nudge[column]))
