"""From a tally to what may be shown. No figure describes fewer than `FEWEST` interviews."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.explain.comparison import title_of
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold, label
from regretopt.model.terms import Value
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.report.amounts import rounded, written
from regretopt.service.report.needs import Need, level_label
from regretopt.service.report.population import swings_of
from regretopt.service.report.tally import Tally
from regretopt.service.schemas.responses import attribute_names
from regretopt.tolerances import TINY
from regretopt.utility.criteria import Axis, Criterion

FEWEST = 5
MOST_ROWS, MOST_NEVER = 20, 200
CLEAR_SHARE = 0.02
"""A criterion clearly counts if its share's interval starts here or higher."""


class Estimate(NamedTuple):
    """A figure, between the ends of its 90% interval."""

    low: float
    middle: float
    high: float

    @classmethod
    def of_median(cls, values: Floats) -> "Estimate":
        """From posterior draws (draws, customers). Resampling the customers allows for their being a sample."""
        resampled = np.take_along_axis(values, np.random.default_rng(0).integers(values.shape[1], size=values.shape), 1)
        return cls(*np.quantile(np.median(resampled, axis=1), [0.05, 0.5, 0.95]).tolist())

    def widened_to_percents(self) -> "Estimate":
        return Estimate(math.floor(100 * self.low) / 100, self.middle, math.ceil(100 * self.high) / 100)


class Weight(NamedTuple):
    title: str
    step: str
    """From its worst to its best."""
    share: Estimate
    """The median customer's."""
    middle_half: tuple[float, float]
    """The quartiles of customers' shares."""
    worth: Estimate | None
    """In money. None unless both it and the price clearly count, or where it is out of proportion to the prices."""
    is_money: bool

    @property
    def counts(self) -> bool:
        return self.share.low >= CLEAR_SHARE


class Counts(NamedTuple):
    rows: list[tuple[str, int]]
    others: int
    """In groups too small to name."""

    @classmethod
    def of(cls, names: Iterable[str]) -> "Counts":
        counts = Counter(names)
        ranked = sorted(counts.items(), key=lambda row: (-row[1], row[0]))
        rows = [row for row in ranked if row[1] >= FEWEST][:MOST_ROWS]
        return cls(rows, counts.total() - sum(count for _, count in rows))


class Taste(NamedTuple):
    title: str
    stated: int
    counts: Counts


def money_of(front: PublicProblemView) -> tuple[Criterion, Axis] | None:
    pairs = zip(front.problem.scale.criteria, front.problem.scale.axes, strict=True)
    return next(((c, axis) for c, axis in pairs if c.money and c.prefer == "low" and not axis.is_constant), None)


def weights(front: PublicProblemView, tally: Tally) -> list[Weight]:
    """The heaviest first."""
    if tally.replayed < FEWEST:
        return []
    scale, found = front.problem.scale, dict[int, Weight]()
    swings = swings_of(tally.customers, len(scale.criteria))
    shares = swings / np.maximum(swings.sum(axis=2, keepdims=True), TINY)
    for at, (criterion, axis) in enumerate(zip(scale.criteria, scale.axes, strict=True)):
        if not axis.is_constant:
            share = Estimate.of_median(shares[..., at]).widened_to_percents()
            lower, upper = np.median(np.quantile(shares[..., at], [0.25, 0.75], axis=1), axis=1).tolist()
            title, step = front.titles[criterion.name], _step(front, criterion, axis)
            found[at] = Weight(title, step, share, (lower, upper), None, criterion.money)
    if (money := money_of(front)) and found[price := scale.criteria.index(money[0])].counts:
        rates = (money[1].high - money[1].low) / np.maximum(swings[..., price], TINY)
        for at, weight in found.items():
            worth = Estimate.of_median(swings[..., at] * rates)
            if weight.counts and not weight.is_money and worth.middle <= money[1].high:
                found[at] = weight._replace(worth=worth)
    return sorted(found.values(), key=lambda weight: -weight.share.middle)


def _step(front: PublicProblemView, criterion: Criterion, axis: Axis) -> str:
    if criterion.prefer in ("any", "ideal") or min(criterion.weight or (0,)) < 0:
        return "their favourite instead of the one they like least"
    if criterion.order:
        places = (round(end * (len(criterion.order) - 1)) for end in (axis.low, axis.high))
        ends = [level_label(front, criterion.name, label(criterion.order[at])) for at in places]
    else:
        ends = [written(float(f"{end:.4g}"), front.problem.unit_of(criterion)) for end in (axis.low, axis.high)]
    worst, best = reversed(ends) if criterion.prefer == "low" else ends
    return f"{best} instead of {worst}"


def tastes(front: PublicProblemView, tally: Tally) -> list[Taste]:
    """A level that the shop does not have is never named."""
    found = []
    for criterion, axis in zip(front.problem.scale.criteria, front.problem.scale.axes, strict=True):
        said, unit = tally.favourites.get(criterion.name, []), front.problem.unit_of(criterion)
        known = {fold(level): level_label(front, criterion.name, level) for level in axis.levels or ()}
        names = ["Does not matter" for value in said if value is None]
        if criterion.prefer == "ideal":
            names += [
                f"About {rounded(value, unit, axis.high - axis.low)}" for value in said if isinstance(value, float)
            ]
        else:
            names += [known[fold(value)] for value in said if value is not None and fold(value) in known]
        if len(names) >= FEWEST:
            found.append(Taste(front.titles[criterion.name], len(names), Counts.of(names)))
    return found


def ideals(front: PublicProblemView, tally: Tally) -> dict[str, str]:
    """By title, where most people's ideal values lie. The quartiles of a few would each be one person's."""
    found = {}
    for criterion, axis in zip(front.problem.scale.criteria, front.problem.scale.axes, strict=True):
        values = [value for value in tally.favourites.get(criterion.name, []) if isinstance(value, float)]
        if criterion.prefer == "ideal" and len(values) >= FEWEST:
            unit, quartiles = front.problem.unit_of(criterion), np.quantile(values, [0.25, 0.5, 0.75]).tolist()
            low, middle, high = (rounded(each, unit, axis.high - axis.low) for each in quartiles)
            half = f"; the middle half, {low} to {high}" * (len(values) >= 4 * FEWEST)
            found[front.titles[criterion.name]] = f"The typical ideal is {middle}{half}."
    return found


def recommended(front: PublicProblemView, tally: Tally) -> tuple[Counts, list[str], int]:
    """The most recommended; the first of those that never were, and their number. Of a model, they are parts."""
    problem, options = front.displayed, front.problem.instance.options
    if tally.replayed < FEWEST:
        return Counts([], 0), [], 0
    if isinstance(options, Catalog):
        won = {option.id for option in tally.recommended}
        never = [row for row in front.problem.space.rows.tolist() if options.ids[row] not in won]
        titles = [str(title_of(problem, options.option(row))) for row in never[:MOST_NEVER]]
        return Counts.of(str(title_of(problem, option)) for option in tally.recommended), titles, len(never)

    def parts(name: str, values: Iterable[Value | None]) -> list[str]:
        title, had = front.label(name), (value for value in values if value is not None and value is not False)
        return [title if value is True else f"{title}: {level_label(front, name, label(value))}" for value in had]

    offered = {name: front.problem.values_in(front.problem.space, name) for name in attribute_names(problem)}
    offered = {name: values for name, values in offered.items() if len(values) > 1}
    chosen = [part for name in offered for part in parts(name, (o.attributes.get(name) for o in tally.recommended))]
    unchosen = sorted({part for name, values in offered.items() for part in parts(name, values)}.difference(chosen))
    return Counts(Counts.of(chosen).rows, 0), unchosen[:MOST_NEVER], len(unchosen)


def unmet(tally: Tally) -> Counts:
    """Refusals that differ only in their amounts are one group, in which each interview counts once."""
    groups: defaultdict[tuple[str, ...], dict[int, list[Need]]] = defaultdict(dict)
    for interview, refusals in enumerate(tally.unmet):
        for needs in filter(None, refusals):
            groups[tuple(need.words for need in needs)].setdefault(interview, needs)
    named = sorted((group for group in groups.values() if len(group) >= FEWEST), key=len, reverse=True)[:MOST_ROWS]
    rows = [(" and ".join(map(_typical, zip(*group.values(), strict=True))), len(group)) for group in named]
    return Counts(rows, len(tally.unmet) - len(set().union(*named)))


def _typical(needs: Sequence[Need]) -> str:
    amounts = [need.amount for need in needs if need.amount is not None]
    return needs[0].at(float(np.median(amounts))) if amounts else needs[0].words


def leaving(tally: Tally) -> list[tuple[str, int]]:
    """Neighbouring numbers of answers are pooled until each group is large enough."""
    groups: list[list[int]] = []

    def size(group: list[int]) -> int:
        return sum(tally.left_after[answers] for answers in group)

    for answers in sorted(tally.left_after):
        if not groups or size(groups[-1]) >= FEWEST:
            groups.append([])
        groups[-1].append(answers)
    if len(groups) > 1 and size(groups[-1]) < FEWEST:
        groups[-2:] = [groups[-2] + groups[-1]]
    return [(_stage(group[0], group[-1]) if size(group) >= FEWEST else "Left", size(group)) for group in groups]


def _stage(first: int, last: int) -> str:
    if last == 0:
        return "Left before any answer"
    if first < last:
        return f"Left after {first} to {last} answers"
    return f"Left after {last} answer{'s' * (last > 1)}"
