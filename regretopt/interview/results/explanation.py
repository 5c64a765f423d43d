"""Explains why the recommendation wins and how the other options stand."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress
from typing import Any, Literal

import numpy as np

from regretopt.api.fronts import trade_off_curve
from regretopt.deadline import Deadline
from regretopt.display import Displayed, Row
from regretopt.explain.plots import RawValues, front_panels, parallel_coordinates
from regretopt.interview.belief.item_effects import effects_of
from regretopt.interview.log.answers import Preferred
from regretopt.interview.log.questions import Answer
from regretopt.interview.questions.view import answers_in
from regretopt.interview.results.recommendation import Recommender
from regretopt.interview.state import InterviewState
from regretopt.model.configurations import tidy
from regretopt.model.options import Option
from regretopt.regret.union import greatest_lead
from regretopt.solvers.hitting_set import smallest_conflict
from regretopt.spaces.base import Point, distinct
from regretopt.tolerances import PROOF_SLACK
from regretopt.utility.polytope import ROUNDING, WeightSet


@dataclass(frozen=True, repr=False)
class Difference(Displayed):
    """A criterion or a wish on which two options differ."""

    name: str
    """The criterion's name."""
    label: str
    """The criterion's label."""
    unit: str | None
    """The unit of the two values."""
    value: float | str | bool
    """The recommended option's value. For a wish, whether it is met."""
    rival_value: float | str | bool
    """The rival's value."""
    worth: float
    """The expected utility of that difference to the person. Negative where the rival is ahead."""


@dataclass(frozen=True, repr=False)
class Explanation(Displayed):
    """A comparison of the recommendation with one rival. Its frame has a row for each difference."""

    option: Option
    """The recommended option."""
    rival: Option | None
    """The option that it is compared with, or None if no other is feasible."""
    verdict: Literal["proven", "likely", "doubtful", "excluded", "alone"]
    """`proven`: the rival cannot be better, on the conditions of `max_regret`. `likely` or `doubtful`: `chance` is
    above a half, or is not. `excluded`: the rival is not feasible. `alone`: there is no rival."""
    chance: float
    """The probability that the option is at least as good as the rival."""
    gains: tuple[Difference, ...] = ()
    """The criteria on which the option is ahead, the most valuable first."""
    losses: tuple[Difference, ...] = ()
    """The criteria on which the rival is ahead."""
    answers: tuple[Answer, ...] = ()
    """Where it is proven, the fewest answers that settle it. None are needed if it wins whatever the weights."""
    excluded_by: tuple[str, ...] = ()
    """The requirements that the rival breaks. Empty if it was ruled out with "none"."""
    appeal: float = 0.0
    """The option's expected lead beyond its criteria, where a fitted prior has item effects."""

    def to_dict(self) -> dict[str, Any]:
        """Returns the explanation as data that JSON can hold."""
        return asdict(self)

    def _rows(self) -> list[Row]:
        return [asdict(difference) for difference in (*self.gains, *self.losses)]


@dataclass(frozen=True, repr=False)
class Ranked(Displayed):
    """One place of a ranking."""

    option: Option
    """The option in this place."""
    chance: float
    """The probability that it is the best of all."""
    expected_loss: float
    """Its expected loss against the best option."""


def ranking(recommender: Recommender, size: int, deadline: Deadline) -> list[Ranked]:
    """Lists the recommendation, and then the undominated options by their expected utility."""
    state, estimates, first = recommender.state, recommender.estimates, recommender.choice.points[0]
    rows = np.argsort(-estimates.expected, kind="stable")[: size + 1].tolist()
    points = state.space.filled(distinct([first, *map(state.pool.point, rows)])[:size], size, deadline)
    points[1:] = sorted(points[1:], key=lambda point: estimates.expected_loss([point]))
    ranked, counted = [], set()
    for point in points:
        # Of options with equal features, the first gets the chance that they share.
        chance = 0.0 if point.features.tobytes() in counted else estimates.chance(point)
        counted.add(point.features.tobytes())
        loss = estimates.expected_loss([point], recommender.choice.upper if point == first else np.inf)
        option = state.space.option(recommender.trimmed_choice[0] if point == first else point)
        ranked.append(Ranked(option, chance, state.problem.scale.border.loss(loss)))
    return ranked


def explain(recommender: Recommender, rival_id: str | None, deadline: Deadline) -> Explanation:
    """Compares the recommendation with a rival, which by default is the likeliest other best option."""
    state, best = recommender.state, recommender.choice.points[0]
    option = state.space.option(recommender.trimmed_choice[0])
    is_named = rival_id is not None and str(rival_id) != option.id
    rival = state.problem.point(str(rival_id)) if is_named else _runner_up(recommender, deadline)
    if rival is None:
        return Explanation(option, None, "alone", 1.0)
    other, sample = state.problem.space.option(rival), recommender.search.sample
    differences = _differences(recommender, option, other, best.features - rival.features)
    gains, losses = (tuple(each for each in differences if (each.worth >= 0) == ahead) for ahead in (True, False))
    beyond_criteria = np.subtract(*effects_of([option, other], state.belief.item_effects, state.problem))
    lead, (weights, chances) = np.append(best.features - rival.features, beyond_criteria), sample.joint
    chance = min(float(chances @ (weights @ lead >= -PROOF_SLACK)), 1.0)
    appeal = state.problem.scale.border.loss(float(beyond_criteria @ sample.joint.mean[len(best.features) :]))
    explanation = Explanation(
        option, other, "likely" if chance > 0.5 else "doubtful", chance, gains, losses, appeal=appeal
    )
    if state.space.find(other.id) is None:
        return replace(explanation, verdict="excluded", excluded_by=tuple(state.feasible.reasons_against(other.id)))
    settling = _settling_answers(recommender, best, rival, deadline)
    return explanation if settling is None else replace(explanation, verdict="proven", chance=1.0, answers=settling)


def _runner_up(recommender: Recommender, deadline: Deadline) -> Point | None:
    best, contenders = (
        recommender.choice.points[0],
        map(recommender.state.pool.point, recommender.estimates.contenders(2).tolist()),
    )
    others = [point for point in contenders if not np.array_equal(point.features, best.features)]
    return next(iter(others or recommender.state.space.filled([best], 2, deadline)[1:]), None)


def _differences(recommender: Recommender, option: Option, rival: Option, lead: np.ndarray) -> list[Difference]:
    """Lists the criteria on which two options differ, by the size of the difference in expected utility."""
    problem, scale = recommender.state.problem, recommender.state.problem.scale
    worths = scale.border.loss(np.add.reduceat(lead * recommender.search.sample.mean, scale.starts))
    own, other = problem.raw_values(option.id), problem.raw_values(rival.id)
    found = []
    # More than enough of something, or of what does not matter, is neither a gain nor a loss.
    counts = np.maximum.reduceat(np.abs(lead), scale.starts) > ROUNDING
    for criterion, worth in compress(zip(scale.criteria, worths.tolist(), strict=True), counts):
        values = [own[criterion.name], other[criterion.name]]
        if values[0] != values[1] and not scale.axes[scale.index(criterion.name)].is_ignored:
            shown = [
                each if isinstance(each, str) else bool(each) if criterion.is_personal else tidy(each)
                for each in values
            ]
            found.append(
                Difference(criterion.name, criterion.title, problem.unit_of(criterion), shown[0], shown[1], worth)
            )
    return sorted(found, key=lambda difference: -abs(difference.worth))


def _settling_answers(
    recommender: Recommender, best: Point, rival: Point, deadline: Deadline
) -> tuple[Answer, ...] | None:
    """Returns the fewest answers that prove the rival no better, or None if it could still be better."""
    belief = recommender.state.belief

    def rival_can_win(kept: list[int]) -> bool:
        weights = WeightSet.of(belief.certain, [belief.cuts[at] for at in kept], belief.weights.mistakes)
        return greatest_lead(weights, rival.features, best.features[None], deadline) > PROOF_SLACK

    if greatest_lead(belief.weights, rival.features, best.features[None], deadline) > PROOF_SLACK:
        return None
    ids = {belief.cuts[at].name for at in smallest_conflict(len(belief.cuts), rival_can_win, deadline)}
    return tuple(answer for answer in answers_in(recommender.state) if answer.question.id in ids)


def plot_seen(state: InterviewState, recommended: Option) -> Any:
    """Plots the recommendation and the options that were shown, on the front or in parallel coordinates."""
    problem, seen = state.base, dict[str, RawValues]()
    for asked in state.history.questions.values():
        seen.update(zip((shown.id for shown in asked.options), asked.raw_values(problem), strict=True))
    seen.pop(recommended.id, None)
    winners = {reply.asked.options[reply.choice].id for reply in state.history.all(Preferred)}
    preferred, others = ([seen[each] for each in seen if (each in winners) == won] for won in (True, False))
    best = problem.raw_values(recommended.id)
    if (curve := trade_off_curve(problem)) is None:
        return parallel_coordinates(problem, best, preferred, others)
    marked: dict[str, Sequence[RawValues]] = {"passed over": others, "preferred": preferred, "recommended": [best]}
    return front_panels(problem, *curve, is_convex=True, marked=marked)
