"""The parts of the report that describe one person: their answers, weights, value curves and trade-offs."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import TimeBudget
from regretopt.errors import InputError
from regretopt.explain import phrases
from regretopt.explain.labels import format_rounded, format_value, name_label, rounded, value_label
from regretopt.interview.log.answers import Reply
from regretopt.interview.log.questions import RawValues
from regretopt.interview.results.trade_offs import TradeOff, is_numeraire, trade_offs
from regretopt.interview.state import InterviewState
from regretopt.model.names import fold, label
from regretopt.model.options import Option
from regretopt.problem import Problem
from regretopt.regret.union import ranges
from regretopt.utility.criteria import Criterion

MOST_LEVELS = 6
BAND = (0.05, 0.95)
NO_LIMIT = "no limit"
UNRANKED = {"tie": "about equal", "none": "ruled out", "skip": "skipped"}


@dataclass(frozen=True)
class Presentation:
    """How the report names criteria and options. The service passes one that shows only what customers may see."""

    problem: Problem
    """The problem whose labels are used. Its criteria are in the order of the interview's."""
    option: Callable[[Option], Option] = lambda option: option
    """Gives an option the id and the attributes to show."""

    def name(self, option: Option) -> str | None:
        """Returns a catalog row's title, or None for a configuration or a plan."""
        return phrases.mention(self.problem, self.option(option))


class AnswerRow(NamedTuple):
    place: str
    """Where the answer put the option, such as "best" or "2nd"."""
    name: str | None
    values: list[str]


class AnswerTable(NamedTuple):
    number: int
    rows: list[AnswerRow]
    note: str


class WeightRow(NamedTuple):
    title: str
    span: str
    low: str
    likely: str
    high: str


class Curve(NamedTuple):
    """A value function, in coordinates from 0 to 1."""

    title: str
    ends: tuple[str, str]
    line: list[tuple[float, float]]
    band: list[tuple[float, float]]
    """The outline of the region that holds the curve for nine people in ten."""
    choice: tuple[float, float]


class Levels(NamedTuple):
    """A categorical criterion's part-worths from 0 to 1, each with its level and whether the choice has that."""

    title: str
    bars: list[tuple[str, float, bool]]
    left_out: int


class RateRow(NamedTuple):
    title: str
    step: str
    likely: str
    probable: str
    proven: str


@dataclass(frozen=True, eq=False)
class Person:
    """One person's preferences, and the option that was chosen for them or their committee."""

    state: InterviewState
    choice: RawValues
    """The chosen option's raw values on this person's criteria."""
    shown: Presentation
    name: str = ""

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        return self.state.problem.scale.criteria

    @cached_property
    def titles(self) -> dict[str, str]:
        """Each criterion's label, by its name. Wishes come after the problem's own criteria."""
        problem = self.shown.problem
        stated = [name_label(problem, criterion.name) for criterion in problem.scale.criteria]
        wishes = [f"Wish: {phrases.rule_in_words(problem, each.title)}" for each in self.criteria[len(stated) :]]
        return dict(zip((criterion.name for criterion in self.criteria), stated + wishes, strict=True))

    def text(self, name: str, value: float | str | None) -> str:
        """Formats a raw value of a criterion, with its unit."""
        scale = self.state.problem.scale
        criterion, axis = scale.criteria[at := scale.index(name)], scale.axes[at]
        if value is None or criterion.is_personal:
            return format_value(None if value is None else bool(value))
        if isinstance(value, str) or criterion.is_categorical:
            return value_label(self.shown.problem.instance.display, name, value) or label(value)
        if not self.state.problem.is_listed:
            value = rounded([value], axis.high - axis.low)[0]  # a solver's last digits say nothing
        return format_value(value, self.state.problem.unit_of(criterion))

    def worths(self, values: RawValues) -> Floats:
        """Returns the expected utility that each criterion gives an option with these raw values, in users' units."""
        scale = self.state.problem.scale
        return scale.border.loss(np.add.reduceat(scale.features_of(values) * self._mean, scale.starts))

    @cached_property
    def _mean(self) -> Floats:
        return self.state.belief.posterior.sample.mean

    @cached_property
    def expected_weights(self) -> dict[str, float]:
        scale = self.state.problem.scale
        return scale.criterion_weights(scale.shares @ self._mean)

    @cached_property
    def question_numbers(self) -> dict[str, int]:
        """The number under which the report lists each answered question, by its id."""
        return {reply.subject: at for at, reply in enumerate(self.state.history.all(Reply), 1)}

    @property
    def statements(self) -> list[str]:
        """All that the person said besides their answers."""
        lapsed = {(each.kind, each.subject) for each in self.state.set_aside}
        return [
            phrases.preference_in_words(self.shown.problem, said.kind, said.about, said.value, said.unit)
            + " (set aside, since the options have changed)" * ((said.kind, said.about) in lapsed)
            for said in (each.said() for each in self.state.history.statements.values())
            if said.kind != Reply.kind
        ]

    @cached_property
    def answers(self) -> list[AnswerTable]:
        """Each answered question, with its options in the order that the answer gave them."""
        state, tables = self.state, []
        notes = dict.fromkeys(state.belief.conflict, "This answer and those marked like it cannot all be right.")
        notes |= {each.subject: "Set aside, since the options have changed." for each in state.set_aside}
        for reply in state.history.all(Reply):
            options, values = reply.asked.question(state.problem).options, reply.asked.raw_values(state.problem)
            rows = [
                AnswerRow(place, self.shown.name(options[at]), [self.text(n, values[at].get(n)) for n in self.titles])
                for at, place in _places(reply).items()
            ]
            tables.append(AnswerTable(self.question_numbers[reply.subject], rows, notes.get(reply.subject, "")))
        return tables

    @property
    def weights(self) -> list[WeightRow]:
        """Each criterion's weight, with the range of values that it refers to."""
        problem, scale, rows = self.state.problem, self.state.problem.scale, []
        with TimeBudget(self.state.settings.time_budget).stage() as deadline:
            ends = ranges(self.state.belief.weights, scale.shares, deadline)
        lows, highs = map(scale.criterion_weights, ends)
        for at, name in enumerate(self.titles):
            low, high = lows[name], highs[name]
            likely = min(max(self.expected_weights[name], low), high)
            amounts = _outwards(low, math.floor, scale.relative), likely, _outwards(high, math.ceil, scale.relative)
            rows.append(WeightRow(self.titles[name], self._span(at), *(phrases.weight(problem, w) for w in amounts)))
        return rows

    def _span(self, at: int) -> str:
        scale = self.state.problem.scale
        criterion, axis = scale.criteria[at], scale.axes[at]
        if axis.is_ignored or axis.is_constant:
            return "said not to matter" if axis.is_ignored else "the same for every option"
        if criterion.prefer == "any":
            return f"the least liked to {axis.favourite or 'the most liked'}"
        if criterion.order:
            worst, best = (criterion.order[round(end * (len(criterion.order) - 1))] for end in (axis.low, axis.high))
            return f"{self.text(criterion.name, label(worst))} to {self.text(criterion.name, label(best))}"
        if not scale.relative:
            return f"each {self.state.problem.unit_of(criterion) or 'unit'}"
        worst, best, enough = (self.text(criterion.name, end) for end in (*scale.functions[at].ends, axis.enough))
        if criterion.prefer == "ideal":
            return f"the furthest from the ideal to the nearest, within {worst} to {best}"
        return f"{worst} to {best}" if axis.enough is None else f"{worst} to {enough}, which is enough"

    @property
    def curves(self) -> list[Curve | Levels]:
        """The likely value function of each criterion that counts."""
        scale = self.state.problem.scale
        return [
            self._levels(at) if criterion.is_categorical else self._curve(at)
            for at, (criterion, axis) in enumerate(zip(scale.criteria, scale.axes, strict=True))
            if not (axis.is_constant or axis.is_ignored or criterion.is_personal)
        ]

    def _heights(self, name: str, values: list[float] | list[str]) -> Floats:
        """Returns the value of each of these raw values in each scenario, rescaled to run from 0 to 1."""
        scale = self.state.problem.scale
        heights = self.state.belief.posterior.sample.weights @ np.transpose(
            [scale.features_of({name: value}) for value in values]
        )
        heights -= heights.min(axis=1, keepdims=True)
        return heights / np.maximum(heights.max(axis=1, keepdims=True), np.finfo(float).tiny)

    def _curve(self, at: int) -> Curve:
        scale, chances = self.state.problem.scale, self.state.belief.posterior.sample.chances
        name, axis = scale.criteria[at].name, scale.axes[at]
        knots = [axis.low, axis.high, *(knot for curve in scale.curves[scale.slices[at]] for knot in curve.knots)]
        values = np.unique(np.clip(knots, axis.low, axis.high))
        heights, places = self._heights(name, values.tolist()), (values - axis.low) / (axis.high - axis.low)
        mean = chances @ heights
        lower, upper = np.quantile(heights, BAND, axis=0, weights=chances, method="inverted_cdf")
        own = float(np.clip((float(self.choice[name]) - axis.low) / (axis.high - axis.low), 0, 1))
        return Curve(
            self.titles[name],
            (self.text(name, axis.low), self.text(name, axis.high)),
            list(zip(places, mean, strict=True)),
            [*zip(places, upper, strict=True), *zip(places[::-1], lower[::-1], strict=True)],
            (own, float(np.interp(own, places, mean))),
        )

    def _levels(self, at: int) -> Levels:
        criterion, axis = self.criteria[at], self.state.problem.scale.axes[at]
        ordered = [label(v) for v in criterion.order or () if axis.low <= (criterion.position(v) or 0.0) <= axis.high]
        name, levels = criterion.name, ordered or list(axis.levels or ())
        means = self.state.belief.posterior.sample.chances @ self._heights(name, levels)
        bars = sorted(
            (
                (self.text(name, level), float(mean), fold(level) == fold(self.choice[name]))
                for level, mean in zip(levels, means, strict=True)
            ),
            key=lambda bar: -bar[1],
        )
        kept = [bar for place, bar in enumerate(bars) if place < MOST_LEVELS or bar[2]]
        return Levels(self.titles[name], kept, len(bars) - len(kept))

    @cached_property
    def numeraires(self) -> list[Criterion]:
        """The criteria in which worth can be counted: money first, and then in the order of the instance."""
        axes = zip(self.criteria, self.state.problem.scale.axes, strict=True)
        usable = [each for each, axis in axes if is_numeraire(each) and not (axis.is_constant or axis.is_ignored)]
        return sorted(usable, key=lambda criterion: not criterion.money)

    @property
    def rates(self) -> tuple[str, list[RateRow]]:
        """The title of the first criterion that is worth something at the choice, and the trade-offs in it."""
        for numeraire in self.numeraires:
            with suppress(InputError), TimeBudget(self.state.settings.time_budget).stage() as deadline:
                found = trade_offs(self.state, self.choice, numeraire.name, deadline)
                unit = self.state.problem.unit_of(numeraire)
                return self.titles[numeraire.name], [_rate_row(each, self.titles, unit) for each in found]
        return "", []


def _outwards(weight: float, way: Callable[[float], int], is_relative: bool) -> float:
    """Rounds a limit on a weight to the digits that are shown, in the direction that keeps it true."""
    step = 1e-3 if is_relative else 10.0 ** (math.floor(math.log10(abs(weight) or 1)) - 3)
    return way(round(weight / step, 3)) * step


def _places(reply: Reply) -> dict[int, str]:
    """Says where an answer put each option of its question, by index and best first."""
    everything = range(len(reply.asked.options))
    if isinstance(reply.choice, str):
        return dict.fromkeys(everything, UNRANKED[reply.choice])
    if reply.ranking and len(reply.ranking) > 1:
        first = {at: f"{n}{({1: 'st', 2: 'nd', 3: 'rd'}).get(n, 'th')}" for n, at in enumerate(reply.ranking, 1)}
    else:
        first = {reply.choice: "preferred" if reply.worst is None else "best"}
    last = {} if reply.worst is None else {reply.worst: "worst"}
    return first | {at: "" for at in everything if at not in first | last} | last


def _rate_row(rate: TradeOff, titles: Mapping[str, str], unit: str | None) -> RateRow:
    """Formats a trade-off. The proven range is rounded outwards."""

    def between(low: float, high: float) -> str:
        if math.isinf(high) and low in (0, -math.inf):
            return NO_LIMIT
        if math.isinf(low):
            return f"at most {format_rounded(high, unit, way=math.ceil)}"
        if math.isinf(high):
            return f"at least {format_rounded(low, unit, way=math.floor)}"
        return f"{format_rounded(low, way=math.floor)} to {format_rounded(high, unit, way=math.ceil)}"

    likely = format_rounded(rate.likely, unit) if math.isfinite(rate.likely) else NO_LIMIT
    return RateRow(titles[rate.name], rate.step, likely, between(*rate.probable), between(rate.low, rate.high))
