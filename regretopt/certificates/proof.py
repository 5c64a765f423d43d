"""Finds the multipliers that prove one person's bound. The constraints are those that the checker builds."""

from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.certificates.checker import MOST_STEPS, Json, Person
from regretopt.errors import InputError, SolverError
from regretopt.regret.adversaries.base import against_one_rival
from regretopt.regret.union import over_union
from regretopt.solvers.lp import DenseLp, with_level
from regretopt.spaces.base import Point
from regretopt.spaces.dominance import undominated
from regretopt.utility.polytope import ROUNDING, Cut, PartWorths, Polytope, WeightSet
from regretopt.utility.scale import Scale

SLACK = 1e-9
"""How far above the reported bound, on the normalised scale, a vector's bound may be and still cover a rival."""


class _Vector(NamedTuple):
    multipliers: Floats
    questions: frozenset[str]
    bounds: Floats
    """For each undominated rival."""


class Prover:
    """Solves the dual LPs of one person's proof, on the normalised scale."""

    def __init__(self, person: Person, scale: Scale) -> None:
        self._person, self._unit = person, scale.unit
        units = dict(zip((c.name for c in scale.criteria), scale.border.weight_unit[scale.starts], strict=True))
        self._weight_units = np.array([units[c.name] for c in person.counted for _ in c.names])
        self._ends = np.array([(0, 1) if person.relative else c.weight for c in person.counted], float).reshape(-1, 2)
        self._ends /= np.array([units[c.name] for c in person.counted])[:, None]
        constraints = list(person.constraints.values())
        self._questions = [each.question for each in constraints]
        rows = np.array([each.row for each in constraints], float).reshape(len(constraints), person.size)
        rows *= self._weight_units
        limits, sizes = np.array([each.limit for each in constraints], float), np.abs(rows).max(axis=1, initial=0)
        # As in the interview, options that differ by rounding alone give no constraint.
        is_answer = np.array([question is not None for question in self._questions], bool)
        is_void = (sizes <= ROUNDING * self._unit * is_answer) & (limits >= 0)
        self._sizes = np.where(is_void, np.inf, np.where(sizes > 0, sizes, np.abs(limits)))
        self._rows, self._limits = rows / self._sizes[:, None], limits / self._sizes
        self._all_weights = self._polytope()
        self._vectors: list[_Vector] = []

    def _polytope(self) -> Polytope:
        """Return the weights that are possible before any statement."""
        person, tastes, cuts = self._person, [], []
        lower, upper, shares = np.zeros(person.size), np.ones(person.size), np.zeros(person.size, bool)
        for criterion, (low, high) in zip(person.counted, self._ends, strict=True):
            own = np.arange(person.size)[criterion.own]
            shares[own[: criterion.shares]] = True
            if len(own) > criterion.shares:
                tastes.append(PartWorths(own[0], own[1:]))
            if criterion.shares == 1:
                lower[own[0]], upper[own[0]] = low, high
            elif not person.relative:
                total = np.isin(np.arange(person.size), own) * 1.0
                cuts.append(Cut(np.array([total, -total]), np.array([high, -low])))
        return Polytope.box(lower, upper, shares & person.relative, tastes).cut(*cuts)

    def _ceiling(self, directions: Floats) -> Floats:
        """Compute `Person.ceiling` for each direction (n, d), in floating point."""
        parts = np.array(
            [
                own[:, : c.shares].max(axis=1) + np.maximum(own[:, c.shares :], 0).sum(axis=1)
                for c in self._person.counted
                for own in [directions[:, c.own]]
            ]
        )
        if self._person.relative:
            return np.asarray(parts.max(axis=0))
        return np.asarray(np.maximum(parts * self._ends[:, :1], parts * self._ends[:, 1:]).sum(axis=0))

    def proof(self, chosen: int, rivals: list[int], bound: float) -> Json:
        """Return a proof that option `chosen` loses at most `bound` to the rivals, or else the true maximum."""
        person = self._person
        reasons: list[int | list[int] | None] = [None] * len(person.table.ids)
        if not person.size:
            return {"multipliers": [{}], "rivals": [[0] for _ in reasons], "example_weights": []}
        features = self._features()
        leads = features[rivals] - features[chosen]
        front, leaders = _dominance(leads, self._all_weights)
        for row, leader in zip(rivals, leaders.tolist(), strict=True):
            reasons[row] = rivals[leader]
        self._leads, self._target = leads[front], bound / self._unit + SLACK
        self._lp, self._steps = DenseLp(self._all_weights), 0
        self._add(np.zeros(len(self._limits)))
        for at in np.argsort(-self._vectors[0].bounds, kind="stable").tolist():
            reasons[rivals[front[at]]] = self._cover(at)
        keys, factors = list(person.constraints), self._unit / self._sizes
        multipliers = [
            {keys[at]: float(vector.multipliers[at] * factors[at]) for at in np.flatnonzero(vector.multipliers)}
            for vector in self._vectors
        ]
        return {"multipliers": multipliers, "rivals": reasons, "example_weights": self._example().tolist()}

    def _features(self) -> Floats:
        blocks = []
        for criterion in self._person.counted:
            column = self._person.table.columns[criterion.name]
            places = {value: at for at, value in enumerate(dict.fromkeys(column))}
            # Subtracting first keeps the digits of small differences between large values.
            origin = criterion.features(column[0])
            distinct = [[a - b for a, b in zip(criterion.features(value), origin, strict=True)] for value in places]
            blocks.append(np.array(distinct, float)[[places[value] for value in column]])
        return np.asarray(np.hstack(blocks) * self._weight_units / self._unit)

    def _cover(self, rival: int) -> list[int]:
        """Return vectors that bound the loss to a rival, one of which is left whichever answers are wrong."""
        used, seen, waiting = list[int](), set[frozenset[str]](), [frozenset[str]()]
        fitting = [at for at, vector in enumerate(self._vectors) if vector.bounds[rival] <= self._target]
        fitting.sort(key=lambda at: len(self._vectors[at].questions))
        while waiting:
            if (wrong := waiting.pop()) in seen:
                continue
            seen.add(wrong)
            self._steps += 20 + len(used)
            if self._steps > MOST_STEPS:
                raise InputError(f"with {self._person.mistakes} mistakes, a certificate would be too large to check")
            found = next((at for at in (*used, *fitting) if wrong.isdisjoint(self._vectors[at].questions)), None)
            if found is None:
                found = self._add(self._solve(rival, wrong))
            if found not in used:
                used.append(found)
            if len(wrong) < self._person.mistakes:
                waiting += [wrong | {question} for question in sorted(self._vectors[found].questions)]
        return used

    def _solve(self, rival: int, wrong: frozenset[str]) -> Floats:
        """Return the best multipliers for a rival that use none of the wrong answers."""
        kept = np.array([question not in wrong for question in self._questions], bool) & (self._sizes < np.inf)
        rows, limits, multipliers = self._rows[kept], self._limits[kept], np.zeros(len(kept))
        known = len(self._all_weights.rows)
        self._lp.load(self._all_weights.cut(Cut(rows, limits)))
        if (optimum := self._lp.maximise(self._leads[rival])) is not None:
            multipliers[kept] = optimum.prices[known:]
            return multipliers
        # No weights are left. The duals of the least violation are a Farkas vector, and a multiple proves any bound.
        self._lp.load(with_level(self._all_weights, np.column_stack([rows, -np.ones(len(rows))]), limits, 0, np.inf))
        if (optimum := self._lp.maximise(np.append(np.zeros(rows.shape[1]), -1))) is not None:
            prices = optimum.prices[known:]
            if (gap := -(self._ceiling(-(prices @ rows)[None])[0] + prices @ limits)) > 0:
                multipliers[kept] = prices * 2 * max(self._vectors[0].bounds.max(), 0) / gap
        return multipliers

    def _add(self, multipliers: Floats) -> int:
        questions = frozenset(filter(None, (self._questions[at] for at in np.flatnonzero(multipliers))))
        bounds = self._ceiling(self._leads - multipliers @ self._rows) + multipliers @ self._limits
        self._vectors.append(_Vector(multipliers, questions, bounds))
        return len(self._vectors) - 1

    def _example(self) -> Floats:
        """Return weights, in users' units, that break no more answers than are allowed."""
        cuts = {}
        for question in dict.fromkeys([None, *self._questions]):
            own = np.array([each == question for each in self._questions], bool)
            cuts[question] = Cut(self._rows[own], self._limits[own])
        weights = WeightSet.of(self._all_weights.cut(cuts.pop(None)), list(cuts.values()), self._person.mistakes)
        nothing = np.zeros((1, self._person.size))
        case = over_union(weights, lambda piece: against_one_rival(Point.unscored(None, nothing[0]), piece, nothing))
        if case is None:
            raise SolverError("no weights were found that fit the statements, so there is no certificate")
        return np.asarray(np.maximum(case.weights, self._all_weights.lower) * self._weight_units)


def _dominance(features: Floats, weights: Polytope) -> tuple[Ints, Ints]:
    """Return the undominated rows, and for every row one of those that is at least as good."""
    rises, falls = weights.upper > 0, weights.lower < 0
    front = undominated(features, rises, falls)
    goods = np.hstack([features[:, rises], -features[:, falls]])
    leaders, left = np.arange(len(features)), np.setdiff1d(np.arange(len(features)), front)
    for row in front[np.argsort(-goods[front].sum(axis=1), kind="stable")].tolist():
        beaten = (goods[left] <= goods[row]).all(axis=1)
        leaders[left[beaten]], left = row, left[~beaten]
    return np.concatenate([front, left]), leaders
