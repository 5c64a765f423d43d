"""The people of a simulation, from what `users` says: a number, a table of weights, or a table of ratings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regretopt import limits
from regretopt.arrays import Floats
from regretopt.bayes.posterior import Posterior
from regretopt.bayes.priors import Default
from regretopt.bayes.scenarios import CONTEXT_PREFIX, read_scenarios
from regretopt.bench.people import SHAPES, Person, Rater, Simulated, bent, with_ideals
from regretopt.errors import InputError, listing, one_of
from regretopt.io.tables.table import DataTable, as_table
from regretopt.model.names import fold
from regretopt.problem import Problem
from regretopt.tolerances import ROUNDED_SCENARIOS

RATING_COLUMNS = ("person", "item", "rating")


def people_of(problem: Problem, users: Any, values: str | None, seed: int) -> Sequence[Person]:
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
    if len(strays := np.flatnonzero(~problem.weights.contains(weights, ROUNDED_SCENARIOS))):
        raise InputError(f"the weights of user {listing(strays + 1)} break the instance's own bounds or known lines")
    return weights


def _context(table: DataTable | None, row: int) -> dict[str, Any]:
    columns = [column for name, column in (table.columns if table else {}).items() if name.startswith(CONTEXT_PREFIX)]
    return {c.name.removeprefix(CONTEXT_PREFIX): c.shown(row, as_number=False) for c in columns if not c.missing[row]}


def _raters(problem: Problem, table: DataTable) -> list[Rater]:
    """Everyone must have rated every option, or their best one is unknown."""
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
