"""The users of simulated interviews: drawn ones with known utilities, and real ones replayed from their ratings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from regretopt import limits
from regretopt.arrays import Floats
from regretopt.bayes.posterior import Posterior
from regretopt.bayes.priors import Default
from regretopt.errors import InputError, listing, one_of
from regretopt.io.priors import CONTEXT_PREFIX, RATING_COLUMNS, read_scenarios
from regretopt.io.tables.table import DataTable, as_table
from regretopt.model.names import fold
from regretopt.model.terms import Value
from regretopt.problem import Problem
from regretopt.spaces.base import Capability
from regretopt.tolerances import ROUNDED_SCENARIOS
from regretopt.utility.basis import FLAT, Basis, Polyline
from regretopt.utility.value_functions import ValueFunction

GRID = np.linspace(0, 1, 65)
SAMPLED_OPTIONS = 2_000
LITTLE_BEYOND = 0.1
"""The share of a criterion's weight that stays linear for a user with a satiation level."""
SHAPES = ("straight", "diminishing", "enough", "threshold", "logarithm")


class Person(Protocol):
    """A user whose true utilities are known."""

    @property
    def says_ties(self) -> bool: ...

    @property
    def context(self) -> Mapping[str, Any]: ...

    @property
    def favourites(self) -> Mapping[str, Value]:
        """What the user would say if asked: a favourite level or an ideal number, by criterion."""

    def utility(self, problem: Problem, option_id: str) -> float:
        """Returns the user's true utility for an option, in normalised units."""

    def best_utility(self, problem: Problem) -> float: ...


def people_of(problem: Problem, users: Any, values: str | None, seed: int) -> Sequence[Person]:
    """Makes the users that `simulate` was asked for: a number to draw, a table of weights, or a table of ratings."""
    table, is_drawn = as_table(users), isinstance(users, int)
    if table and set(RATING_COLUMNS) <= set(map(fold, table.columns)):
        return _raters(problem, table)
    weights, rng = user_weights(problem, users, seed), np.random.default_rng([seed, 6])
    usual = "curved" if is_drawn and problem.scale.relative else "straight"
    if one_of("values", values or usual, ("curved", "diminishing", "straight")) != "straight":
        if not problem.scale.relative:
            raise InputError("people whose values bend need a relative scale")
        people = bent(problem, weights, rng, ("diminishing",) if values == "diminishing" else SHAPES)
    else:
        people = list(map(Simulated, weights)) if is_drawn else with_ideals(problem, weights, rng)
    return [replace(person, context=_context(table, row)) for row, person in enumerate(people)]


def user_weights(problem: Problem, users: Any, seed: int) -> Floats:
    """Draws a number of users' weights from the default prior, or reads and checks a table of them."""
    if isinstance(users, int):
        limits.whole("users", users, 1, limits.SAMPLES)
        rng = np.random.default_rng([seed, 3])
        scale = problem.scale
        weights = Posterior.before_answers(Default(), problem.weights, scale, users, rng).weights.copy()
        # These people are inside the bound's class, so a share that only the belief allows goes to the straight line.
        outside = weights * [not term.is_proven for term in scale.parameters]
        weights[:, scale.starts] += np.add.reduceat(outside, scale.starts, axis=1)
        return weights - outside
    weights = read_scenarios(users, problem.scale)
    if problem.weights.simplex.any():
        weights /= np.maximum(weights @ problem.weights.simplex, 1e-300)[:, None]
    if len(outliers := np.flatnonzero(~problem.weights.contains(weights, ROUNDED_SCENARIOS))):
        raise InputError(f"the weights of user {listing(outliers + 1)} break the instance's own bounds or known lines")
    return weights


@dataclass(frozen=True, eq=False)
class Simulated:
    """A user whose utility is linear in the problem's features, with `curves` in place of some of those."""

    says_ties = False

    weights: Floats
    curves: Mapping[int, Polyline] = field(default_factory=dict)
    favourites: Mapping[str, Value] = field(default_factory=dict)
    context: Mapping[str, Any] = field(default_factory=dict)

    def basis(self, problem: Problem) -> Basis:
        own = problem.space.basis
        return Basis(own.quantities, own.columns, tuple(self.curves.get(*each) for each in enumerate(own.curves)))

    def utility(self, problem: Problem, option_id: str) -> float:
        return float(self.weights @ self.basis(problem).features(problem.point(option_id).values))

    def best_utility(self, problem: Problem) -> float:
        return float(problem.space.scored_by(self.basis(problem)).best(self.weights[None]).values[0])


@dataclass(frozen=True, eq=False)
class Rater:
    """A real person. Their utility runs from 0 at the option that they rated lowest to 1 at the highest."""

    says_ties = True

    ratings: dict[str, float]
    context: Mapping[str, Any] = field(default_factory=dict)
    favourites: Mapping[str, Value] = field(default_factory=dict)

    def utility(self, problem: Problem, option_id: str) -> float:
        lowest, highest = min(self.ratings.values()), max(self.ratings.values())
        return (self.ratings[option_id] - lowest) / (highest - lowest) if highest > lowest else 1.0

    def best_utility(self, problem: Problem) -> float:
        return 1.0


def bent(
    problem: Problem, weights: Floats, rng: np.random.Generator, shapes: tuple[str, ...] = SHAPES
) -> list[Simulated]:
    """Makes users with these weights, and random non-linear values wherever the instance allows them."""
    raw, scale = _sample_values(problem, rng), problem.scale
    is_curved = [c.prefer == "ideal" or not (c.breaks or c.shape == "straight") for c in scale.criteria]
    return [_UserSampler(problem, raw, shapes, own.copy(), rng).person(is_curved) for own in weights]


def with_ideals(problem: Problem, weights: Floats, rng: np.random.Generator) -> list[Simulated]:
    """Makes users with these weights and linear values. Ideal values are drawn, since a table cannot give them."""
    ideals = [criterion.prefer == "ideal" for criterion in problem.scale.criteria]
    raw = _sample_values(problem, rng) if any(ideals) else np.empty(0)
    return [_UserSampler(problem, raw, (), own.copy(), rng).person(ideals) for own in weights]


def _sample_values(problem: Problem, rng: np.random.Generator) -> Floats:
    size = SAMPLED_OPTIONS if problem.space.can(Capability.BATCHES) else 12
    return np.array([point.values for point in problem.space.sample(size, rng)])


@dataclass
class _UserSampler:
    """Draws one user's value functions and favourites."""

    problem: Problem
    raw: Floats
    """The raw values of some options, whose quantiles people's thresholds follow."""
    shapes: tuple[str, ...]
    weights: Floats
    rng: np.random.Generator
    favourites: dict[str, Value] = field(default_factory=dict)

    def person(self, is_curved: Sequence[bool]) -> Simulated:
        scale, curves = self.problem.scale, dict[int, Polyline]()
        for at in np.flatnonzero(scale.counts & is_curved).tolist():
            function, own, criterion = scale.functions[at], scale.slices[at], scale.criteria[at]
            values = self.raw[:, self.problem.space.basis.columns[own]]
            if criterion.prefer == "any":
                self._draw_favourite(function, own, values[:, 1:])
                continue
            self.weights[own] = self.weights[own].sum() * np.eye(1, own.stop - own.start)
            draw = (
                self._draw_ideal
                if criterion.prefer == "ideal"
                else self._draw_ordinal
                if criterion.order
                else self._draw_curve
            )
            curves |= dict.fromkeys(range(own.start, own.stop), FLAT) | {own.start: draw(function, values[:, 0])}
        return Simulated(self.weights, curves, self.favourites)

    def _draw_favourite(self, function: ValueFunction, own: slice, levels: Floats) -> None:
        worths = self.rng.uniform(0, 0.5 * self.rng.integers(2), len(levels[0]))
        worths[favourite := self.rng.choice(levels).argmax()] = 1
        weights = self.weights.copy()
        weights[own.start + 1 : own.stop] = weights[own.start] * worths
        if self.problem.weights.contains(weights):  # a known line may say otherwise
            self.weights = weights
            self.favourites[function.criterion.name] = (function.axis.levels or ())[favourite]

    def _draw_ideal(self, function: ValueFunction, values: Floats) -> Polyline:
        ideal = self.favourites[function.criterion.name] = float(self.rng.choice(values))
        knots = np.union1d(function.axis.low + GRID * (function.axis.high - function.axis.low), [ideal])
        distances = np.abs(knots - ideal)
        heights = 1 - (distances / distances.max()) ** self.rng.uniform(1, 2)
        return function.through(*zip(knots.tolist(), heights.tolist(), strict=True))

    def _draw_ordinal(self, function: ValueFunction, values: Floats) -> Polyline:
        worst, best = function.ends
        places = np.linspace(worst, best, 1 + round((best - worst) * (len(function.criterion.order or ()) - 1)))
        heights = [0.0, *np.sort(self.rng.random(len(places) - 2)).tolist(), 1.0]
        return function.through(*zip(places.tolist(), heights, strict=True))

    def _draw_curve(self, function: ValueFunction, values: Floats) -> Polyline:
        (worst, best), rng = function.ends, self.rng
        level = float(np.clip(np.quantile((values - worst) / (best - worst), rng.uniform(0.1, 0.9)), GRID[1], 1))
        x = np.union1d(GRID, [round(level, 9)])
        match rng.choice(self.shapes):
            case "diminishing":
                heights = 1 - np.exp(-rng.uniform(1, 8) * x)
            case "enough":
                heights = (1 - LITTLE_BEYOND) * np.minimum(x / level, 1) + LITTLE_BEYOND * x
            case "threshold":
                heights = np.tanh((x - level) / rng.uniform(0.1, 0.3))
            case "logarithm" if min(worst, best) > 0:
                heights = np.log(worst + x * (best - worst))
            case _:
                return function.through((worst, 0.0), (best, 1.0))
        heights = (heights - heights[0]) / (heights[-1] - heights[0])
        return function.through(*zip((worst + x * (best - worst)).tolist(), heights.tolist(), strict=True))


def _context(table: DataTable | None, row: int) -> dict[str, Any]:
    columns = [column for name, column in (table.columns if table else {}).items() if name.startswith(CONTEXT_PREFIX)]
    return {c.name.removeprefix(CONTEXT_PREFIX): c.shown(row, as_number=False) for c in columns if not c.missing[row]}


def _raters(problem: Problem, table: DataTable) -> list[Rater]:
    """Reads a table of ratings. Everyone must have rated every option, or their best one would be unknown."""
    person, item, rating = (table[name] for name in RATING_COLUMNS)
    for column in (person, item, rating):
        column.refuse_missing()
    if not problem.scale.relative:
        raise InputError("ratings are replayed on a relative scale")
    people: dict[str, Rater] = {}
    for row, number in enumerate(rating.numbers().tolist()):
        own = people.setdefault(person.text(row), Rater({}, _context(table, row))).ratings
        if item.text(row) in own:
            raise InputError(f"person {person.text(row)} rated {item.text(row)} twice")
        if problem.space.find(item.text(row)):
            own[item.text(row)] = number
    if short := [name for name, rater in people.items() if len(rater.ratings) != problem.space.count()]:
        raise InputError(f"person {listing(short)} did not rate every option; an item is an option's id")
    return list(people.values())
