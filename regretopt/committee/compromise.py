"""The option whose greatest regret to any member is least, by constraint generation.

A witness is one member's possible weights with the utility of a real option under them. Any option's regret is at least
its shortfall under every witness, which is its floor. The least floor of all options is a lower bound, and each
member's adversary gives an upper bound on the option that has it, with a new witness.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from regretopt.arrays import Floats
from regretopt.committee.members import MemberModel
from regretopt.deadline import Deadline
from regretopt.interview.belief.item_effects import AppealingPool
from regretopt.search import Pool
from regretopt.solvers.formulations.encoding import Encoding
from regretopt.solvers.lp import DenseLp, with_level
from regretopt.spaces.base import Point, Signs
from regretopt.spaces.scored import ScoredSpace
from regretopt.tolerances import MARGIN, NEARLY_CLOSED, PROOF_SLACK
from regretopt.utility.polytope import Polytope

MIXES = 30
"""How many weighted sums one round may ask of a space that cannot be put into a MIP."""


class Compromise:
    def __init__(self, space: ScoredSpace, signs: Signs, seats: Sequence[MemberModel], deadline: Deadline) -> None:
        self._space, self._seats = space, seats
        pool = Pool(space, signs, deadline.share(0.3))
        for step in (seat.step for seat in seats):
            if step.belief.appeal:
                pool = AppealingPool(pool, step.belief.appeal, step.problem)
        self._pool = pool
        for at, seat in enumerate(seats):
            pool.add(seat.scout(deadline.share(1 / (len(seats) - at + 1))))
        self._means, self._ideals = map(np.array, zip(*(seat.expectation() for seat in seats), strict=True))
        if not pool.complete:
            pool.add(space.propose(self._means.mean(axis=0)[None], deadline))
            pool.add(self._balanced(self._means, self._ideals, deadline)[0])
        self._weights, self._utilities = np.zeros((1, len(space.basis))), np.zeros(1)
        self._known_floors = np.empty(0)
        self._tie = NEARLY_CLOSED if pool.complete else PROOF_SLACK
        self._tried: set[int] = set()
        self.bounds: dict[Point, Floats] = {}
        """For each option that was judged, a bound on each member's regret."""
        self.lower = 0.0
        self.cut_short = False

    @property
    def upper(self) -> float:
        return min((float(each.max()) for each in self.bounds.values()), default=np.inf)

    @property
    def best(self) -> Point:
        most = self.upper + self._tie
        tied = [point for point, bounds in self.bounds.items() if bounds.max() <= most]
        return min(tied, key=lambda point: self._expected(point.features[None])[0])

    @property
    def best_guess(self) -> Point:
        """Of the options known, the one whose greatest expected loss is least."""
        return self._pool.point(int(self._expected(self._pool.features).argmin()))

    def _expected(self, features: Floats) -> Floats:
        """The greatest expected loss of any member. The others' losses only break its ties."""
        losses = self._ideals - features @ self._means.T - np.transpose([seat.appeal(features) for seat in self._seats])
        return losses.max(axis=1) + PROOF_SLACK * losses.sum(axis=1)

    @property
    def _floors(self) -> Floats:
        fresh = self._pool.features[len(self._known_floors) :]
        self._known_floors = np.append(self._known_floors, (self._utilities - fresh @ self._weights.T).max(axis=1))
        return self._known_floors

    def search(self, deadline: Deadline) -> None:
        """However little time there is, one option gets its bounds."""
        # Proving a bound on unlisted options may take all the time there is, so quick bounds come first.
        for prove, share in [(True, 1.0)] if self._pool.complete else [(False, 0.6), (True, 1.0)]:
            stage, self._tried = deadline.share(share), set()
            if not self.bounds:
                self._judge(int(self._expected(self._pool.features).argmin()), stage, prove)
            while not stage.expired and (at := self._next(stage)) is not None:
                self._judge(at, stage, prove)
            if self._pool.complete:
                self.lower = float(self._floors.min())
            while not stage.expired and (at := self._next_in_tie()) is not None:
                self._judge(at, stage, prove)
            if self.upper <= self.lower + self._tie:
                return

    def _next(self, deadline: Deadline) -> int | None:
        """The option with the least floor, unless it was judged and the space has none with less."""
        if self.upper <= self.lower + self._tie:
            return None
        if (at := int(self._floors.argmin())) not in self._tried:
            return at
        if self._pool.complete:
            return None
        found, lower = self._balanced(self._weights, self._utilities, turn := deadline.share(0.5))
        self.cut_short |= self._space.cut_short(turn)
        least, self.lower = self._floors[at], max(self.lower, lower)
        self._pool.add(found)
        return int(self._floors.argmin()) if self._floors.min() < least - MARGIN else None

    def _next_in_tie(self) -> int | None:
        """An option that may be as safe as the best, and is expected to lose less."""
        expected = self._expected(self._pool.features)
        is_open = (self._floors <= self.upper + self._tie) & (expected < self._expected(self.best.features[None])[0])
        is_open[list(self._tried)] = False
        return int(np.where(is_open, expected, np.inf).argmin()) if is_open.any() else None

    def _judge(self, at: int, deadline: Deadline, prove: bool) -> None:
        point, most = self._pool.point(at), self.upper + self._tie
        self._tried.add(at)
        bounds = self.bounds.setdefault(point, np.full(len(self._seats), np.inf))
        share = 1.0 if self._pool.complete else 0.5 / len(self._seats)
        # Whoever is expected to lose most is likeliest to show that the others need not be asked.
        for member in np.argsort(self._means @ point.features - self._ideals, kind="stable").tolist():
            case = self._seats[member].worst_case(point, turn := deadline.share(share), prove)
            self.cut_short |= self._space.cut_short(turn)
            bounds[member] = min(bounds[member], case.bound)
            self._pool.add([case.rival])
            utility = case.weights @ case.rival.features
            self._known_floors = np.maximum(self._floors, utility - self._pool.features @ case.weights)
            self._weights, self._utilities = (
                np.vstack([self._weights, case.weights]),
                np.append(self._utilities, utility),
            )
            if case.attained > most:
                return

    def _balanced(self, weights: Floats, utilities: Floats, deadline: Deadline) -> tuple[list[Point], float]:
        """Options whose greatest shortfall from these utilities is small, and a bound below which none is."""
        if (formulation := self._space.formulation) is None:
            return self._by_weighted_sums(weights, utilities, deadline)

        def build(encoding: Encoding) -> Any:
            from regretopt.solvers.formulations.models import master_model

            return master_model(encoding, 1, weights, utilities, utilities)

        return formulation.solve(build, deadline)

    def _by_weighted_sums(self, weights: Floats, utilities: Floats, deadline: Deadline) -> tuple[list[Point], float]:
        """The greatest shortfall is at least any mean of them, and one weighted sum bounds that for all options."""
        features, found, lower = self._pool.features, list[Point](), 0.0
        for _ in range(MIXES):
            if deadline.expired:
                break
            mix, value = _hardest_mix(utilities - features @ weights.T)
            optimum = self._space.best((mix @ weights)[None], deadline)
            lower = max(lower, float(mix @ utilities - optimum.bounds[0]))
            if mix @ utilities - optimum.values[0] >= value - MARGIN:
                break
            found += optimum.points
            features = np.vstack([features, optimum.points[0].features])
        return found, lower


def _hardest_mix(shortfalls: Floats) -> tuple[Floats, float]:
    """The shares of the witnesses under which the least mean shortfall (options, witnesses) is greatest, and that."""
    options, count = shortfalls.shape
    shares = Polytope.box(np.zeros(count), np.ones(count), np.ones(count, bool))
    levelled = with_level(shares, np.column_stack([-shortfalls, np.ones(options)]), np.zeros(options), -np.inf, np.inf)
    optimum = DenseLp(levelled).maximise(np.eye(1, count + 1, count)[0])
    assert optimum is not None
    mix = np.maximum(optimum.point[:-1], 0)
    return mix / mix.sum(), float(optimum.point[-1])
