"""Turns a tally into the report: one HTML file in which no figure describes fewer than `FEWEST` interviews."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import jinja2
import numpy as np

from regretopt.arrays import Floats
from regretopt.explain.comparison import compare_options, title_of
from regretopt.explain.labels import format_rounded, format_value
from regretopt.explain.phrases import line_value, mention
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold
from regretopt.model.terms import Value
from regretopt.problem import Problem
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.report.aggregate import FEWEST_CHOICES, Need, Tally, level_label
from regretopt.service.report.estimator import shares_of, swings_of
from regretopt.tolerances import TINY
from regretopt.utility.criteria import Axis, Criterion

OPENING = '<meta name="generator" content="regretopt report">'
"""Marks a file as a report, which a later report may overwrite."""
WIDE_INTERVAL = 0.2
"""With an interval wider than this, the page warns that the answers do not settle the shares."""
MANY_CUSTOMERS = 50
"""With this many customers, wide intervals come from their questions more than from their number."""
FEWEST = 5
MOST_ROWS, MOST_NEVER, MOST_DIFFERENCES = 20, 200, 3
CLEAR_SHARE = 0.02
"""A criterion clearly counts if its share's interval starts here or higher."""


def report_html(name: str, public: PublicProblemView, tally: Tally) -> str:
    """Returns the report as HTML that loads nothing else."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("regretopt.service.report"),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"rounded": format_rounded, "people": _people, "percent": "{:.0%}".format}
    money, weights = _money_criterion(public), weights_of(public, tally)
    most, never, never_count = recommended(public, tally)
    return templates.get_template("report.html").render(
        name=name,
        title=public.problem.name,
        tally=tally,
        fewest=FEWEST,
        is_rough=any(weight.share.high - weight.share.low > WIDE_INTERVAL for weight in weights or ()),
        many=MANY_CUSTOMERS,
        fewest_choices=FEWEST_CHOICES,
        weights=weights,
        price=money and public.titles[money[0].name],
        currency=money and public.problem.unit_of(money[0]),
        dearest=money and money[1].high,
        tastes=tastes(public, tally),
        ideals=ideals(public, tally),
        things="products" if isinstance(public.problem.instance.options, Catalog) else "parts",
        most=most,
        never=never,
        never_count=never_count,
        unmet=unmet(tally),
        leaving=leaving(tally),
    )


def _people(count: int) -> str:
    return f"fewer than {FEWEST}" if 0 < count < FEWEST else f"{count:,}"


class Estimate(NamedTuple):
    """An estimate with the ends of its 90% interval."""

    low: float
    middle: float
    high: float

    @classmethod
    def of_median(cls, values: Floats) -> "Estimate":
        """Estimates the median from posterior draws (draws, customers), resampling customers as they are a sample."""
        resampled = np.take_along_axis(values, np.random.default_rng(0).integers(values.shape[1], size=values.shape), 1)
        return cls(*np.quantile(np.median(resampled, axis=1), [0.05, 0.5, 0.95]).tolist())

    def widened_to_percents(self) -> "Estimate":
        return Estimate(math.floor(100 * self.low) / 100, self.middle, math.ceil(100 * self.high) / 100)


class Weight(NamedTuple):
    """How much one criterion counts for the customers."""

    title: str
    step: str
    """The change from the criterion's worst value to its best, in words."""
    share: Estimate
    """The median customer's share of the total weight."""
    middle_half: tuple[float, float]
    """The quartiles of customers' shares."""
    worth: Estimate | None
    """That change's worth in money, if it and the price both clearly count and it is below the highest price."""
    is_money: bool

    @property
    def counts(self) -> bool:
        return self.share.low >= CLEAR_SHARE


class Counts(NamedTuple):
    """The commonest names with their counts, leaving out those that could single someone out."""

    rows: list[tuple[str, int]]
    others: int
    """How many are in groups too small to name."""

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


def _money_criterion(public: PublicProblemView) -> tuple[Criterion, Axis] | None:
    pairs = zip(public.problem.scale.criteria, public.problem.scale.axes, strict=True)
    return next(((c, axis) for c, axis in pairs if c.money and c.prefer == "low" and not axis.is_constant), None)


def weights_of(public: PublicProblemView, tally: Tally) -> list[Weight] | None:
    """Estimates each criterion's weight, the heaviest first. Returns None if the estimate does not converge."""
    if tally.replayed < FEWEST:
        return []
    scale, found = public.problem.scale, dict[int, Weight]()
    swings = swings_of(tally.customers, len(scale.criteria))
    if swings is None:
        return None
    shares = shares_of(swings)
    for at, (criterion, axis) in enumerate(zip(scale.criteria, scale.axes, strict=True)):
        if not axis.is_constant:
            share = Estimate.of_median(shares[..., at]).widened_to_percents()
            lower, upper = np.median(np.quantile(shares[..., at], [0.25, 0.75], axis=1), axis=1).tolist()
            title, step = public.titles[criterion.name], _swing_in_words(public, criterion, axis)
            found[at] = Weight(title, step, share, (lower, upper), None, criterion.money)
    if (money := _money_criterion(public)) and found[price := scale.criteria.index(money[0])].counts:
        rates = (money[1].high - money[1].low) / np.maximum(swings[..., price], TINY)
        for at, weight in found.items():
            worth = Estimate.of_median(swings[..., at] * rates)
            if weight.counts and not weight.is_money and worth.middle <= money[1].high:
                found[at] = weight._replace(worth=worth)
    return sorted(found.values(), key=lambda weight: -weight.share.middle)


def _swing_in_words(public: PublicProblemView, criterion: Criterion, axis: Axis) -> str:
    if criterion.prefer in ("any", "ideal") or min(criterion.weight or (0,)) < 0:
        return "their favourite instead of the one they like least"
    if criterion.order:
        places = (round(end * (len(criterion.order) - 1)) for end in (axis.low, axis.high))
        ends = [level_label(public, criterion.name, criterion.order[at]) for at in places]
    else:
        ends = [format_value(float(f"{end:.4g}"), public.problem.unit_of(criterion)) for end in (axis.low, axis.high)]
    worst, best = reversed(ends) if criterion.prefer == "low" else ends
    return f"{best} instead of {worst}"


def tastes(public: PublicProblemView, tally: Tally) -> list[Taste]:
    """Counts the stated favourites of each criterion. A level that the shop does not have is never named."""
    found = []
    for criterion, axis in zip(public.problem.scale.criteria, public.problem.scale.axes, strict=True):
        said, unit = tally.favourites.get(criterion.name, []), public.problem.unit_of(criterion)
        known = {fold(level): level_label(public, criterion.name, level) for level in axis.levels or ()}
        names = ["Does not matter" for value in said if value is None]
        if criterion.prefer == "ideal":
            names += [
                f"About {format_rounded(value, unit, axis.high - axis.low)}"
                for value in said
                if isinstance(value, float)
            ]
        else:
            names += [known[fold(value)] for value in said if value is not None and fold(value) in known]
        if len(names) >= FEWEST:
            found.append(Taste(public.titles[criterion.name], len(names), Counts.of(names)))
    return found


def ideals(public: PublicProblemView, tally: Tally) -> dict[str, str]:
    """Describes each criterion's typical ideal value. Quartiles need many people, or each would be one person's."""
    found = {}
    for criterion, axis in zip(public.problem.scale.criteria, public.problem.scale.axes, strict=True):
        values = [value for value in tally.favourites.get(criterion.name, []) if isinstance(value, float)]
        if criterion.prefer == "ideal" and len(values) >= FEWEST:
            unit, quartiles = public.problem.unit_of(criterion), np.quantile(values, [0.25, 0.5, 0.75]).tolist()
            low, middle, high = (format_rounded(each, unit, axis.high - axis.low) for each in quartiles)
            half = f"; the middle half, {low} to {high}" * (len(values) >= 4 * FEWEST)
            found[public.titles[criterion.name]] = f"The typical ideal is {middle}{half}."
    return found


def recommended(public: PublicProblemView, tally: Tally) -> tuple[Counts, list[str], int]:
    """Returns the most recommended products or parts, the first of those never recommended, and their number."""
    problem, options = public.displayed, public.problem.instance.options
    if tally.replayed < FEWEST:
        return Counts([], 0), [], 0
    if isinstance(options, Catalog):
        won = {option.id for option in tally.recommended}
        never = [row for row in public.problem.space.rows.tolist() if options.ids[row] not in won]
        names = _product_names(problem, options, won.union(options.ids[row] for row in never[:MOST_NEVER]))
        listed = [names[options.ids[row]] for row in never[:MOST_NEVER]]
        return Counts.of(names[option.id] for option in tally.recommended), listed, len(never)

    def parts(name: str, values: Iterable[Value | None]) -> list[str]:
        title, had = public.label(name), (value for value in values if value is not None and value is not False)
        return [title if value is True else f"{title}: {level_label(public, name, value)}" for value in had]

    offered = {name: public.problem.values_in(public.problem.space, name) for name in public.listed_attributes}
    offered = {name: values for name, values in offered.items() if len(values) > 1}
    chosen = [part for name in offered for part in parts(name, (o.attributes.get(name) for o in tally.recommended))]
    unchosen = sorted({part for name, values in offered.items() for part in parts(name, values)}.difference(chosen))
    return Counts(Counts.of(chosen).rows, 0), unchosen[:MOST_NEVER], len(unchosen)


def _product_names(problem: Problem, catalog: Catalog, ids: set[str]) -> dict[str, str]:
    """Names these products by their titles. One that shares its title also gets its id, and what differs."""
    column = problem.instance.display.title
    by_title: defaultdict[str, list[int]] = defaultdict(list)
    for row, own in enumerate(catalog.ids):
        by_title[fold(catalog.column(column).text(row) or own) if column else own].append(row)
    names = {}
    for rows in by_title.values():
        if ids.isdisjoint(catalog.ids[row] for row in rows):
            continue
        twins = list(map(catalog.option, rows))
        lines = [line for line in compare_options(problem, twins) if line.differs][:MOST_DIFFERENCES]
        for at, option in enumerate(twins):
            name = title_of(problem, option) if len(twins) == 1 else mention(problem, option)
            details = ", ".join(f"{line.label} {line_value(line, at)}" for line in lines)
            names[option.id] = f"{name}: {details}" if details else str(name)
    return names


def unmet(tally: Tally) -> Counts:
    """Counts unmet requirements, once an interview. Those that differ only in their amounts form one group."""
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
    """Counts where people left, pooling neighbouring numbers of answers until each group is large enough."""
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
