"""Finds the option whose greatest regret to any member is least, by constraint generation.

A witness is one member's possible weights with the utility of a real option under them. An option's regret is at least
its shortfall under every witness. The master problem finds the option for which that lower bound is least, and each
member's adversary gives an upper bound for that option, with a new witness.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from regretopt.arrays import Floats
from regretopt.committee.members import MemberModel
from regretopt.deadline import Deadline, Share
from regretopt.interview.belief.item_effects import ItemEffectPool
from regretopt.search import Pool
from regretopt.solvers.formulations.encoding import Encoding
from regretopt.solvers.lp import DenseLp, with_level
from regretopt.spaces.base import Point, Signs, stack
from regretopt.spaces.scored import ScoredSpace
from regretopt.tolerances import MARGIN, NEARLY_CLOSED, PROOF_SLACK
from regretopt.utility.polytope import Polytope

MOST_WEIGHTED_SUMS = 30
"""How many weighted sums one round may ask of a space that cannot be put into a MIP."""


class Compromise:
    """The state of the search. `lower` and `upper` bound the minimax regret, and `best` attains `upper`."""

    def __init__(self, space: ScoredSpace, signs: Signs, members: Sequence[MemberModel], deadline: Deadline) -> None:
        self._space, self._members = space, members
        pool = Pool(space, signs, deadline.share(Share.COMMITTEE_POOL))
        if effects := [own for member in members if (own := member.state.belief.item_effects)]:
            pool = ItemEffectPool(pool, effects, members[0].state.problem)
        self._pool = pool
        for at, member in enumerate(members):
            pool.add(member.scout(deadline.share(1 / (len(members) - at + 1))))
        self._means, self._ideals = map(np.array, zip(*(member.expectation() for member in members), strict=True))
        if not pool.complete:
            pool.add(space.propose(self._means.mean(axis=0)[None], deadline))
            pool.add(self._solve_master(self._means, self._ideals, deadline)[0])
        self._weights, self._utilities = np.zeros((1, len(space.basis))), np.zeros(1)
        self._known_lower_bounds = np.empty(0)
        self._tie = NEARLY_CLOSED if pool.complete else PROOF_SLACK
        self._bounded: set[int] = set()
        self.bounds: dict[Point, Floats] = {}
        """For each option that was bounded, a bound on each member's regret."""
        self.lower = 0.0
        self.cut_short = False

    @property
    def upper(self) -> float:
        return min((float(each.max()) for each in self.bounds.values()), default=np.inf)

    @property
    def best(self) -> Point:
        """The option with the least bound. Ties go to the least expected loss."""
        most = self.upper + self._tie
        tied = [point for point, bounds in self.bounds.items() if bounds.max() <= most]
        return min(tied, key=lambda point: self._expected(point.features[None])[0])

    @property
    def best_guess(self) -> Point:
        """Of the options known, the one whose greatest expected loss is least."""
        return self._pool.point(int(self._expected(self._pool.features).argmin()))

    def much_fairer(self, by: float, deadline: Deadline) -> Point | None:
        """Returns the best guess, with its bounds, if its greatest expected loss is lower than that of `best`.

        It must be lower by more than `by`, and by more than the best guess's bound is higher.
        """
        guess, upper = self.best_guess, self.upper
        gain = float(np.subtract(*self._expected(stack([self.best, guess]))))
        if gain <= by:
            return None
        bounds = self.bounds.setdefault(guess, np.full(len(self._members), np.inf))
        for at, member in enumerate(self._members):
            case = member.worst_case(guess, deadline.share(1 / (len(self._members) - at)), prove=self._pool.complete)
            bounds[at] = min(bounds[at], case.bound)
        return guess if bounds.max() - upper < gain else None

    def _expected(self, features: Floats) -> Floats:
        """Returns each option's greatest expected loss to any member. The others' losses only break ties."""
        effects = np.transpose([member.item_effects(features) for member in self._members])
        losses = self._ideals - features @ self._means.T - effects
        return losses.max(axis=1) + PROOF_SLACK * losses.sum(axis=1)

    @property
    def _lower_bounds(self) -> Floats:
        """Each pool option's greatest shortfall under the witnesses so far."""
        fresh = self._pool.features[len(self._known_lower_bounds) :]
        self._known_lower_bounds = np.append(
            self._known_lower_bounds, (self._utilities - fresh @ self._weights.T).max(axis=1)
        )
        return self._known_lower_bounds

    def search(self, deadline: Deadline) -> None:
        """Narrows the bounds until they meet or time runs out. At least one option is always bounded."""
        # Proving a bound on unlisted options may take all the time there is, so quick bounds come first.
        for prove, share in [(True, 1.0)] if self._pool.complete else [(False, Share.QUICK_BOUNDS), (True, 1.0)]:
            stage, self._bounded = deadline.share(share), set()
            if not self.bounds:
                self._bound(int(self._expected(self._pool.features).argmin()), stage, prove)
            while not stage.expired and (at := self._next(stage)) is not None:
                self._bound(at, stage, prove)
            if self._pool.complete:
                self.lower = float(self._lower_bounds.min())
            while not stage.expired and (at := self._next_in_tie()) is not None:
                self._bound(at, stage, prove)
            if self.upper <= self.lower + self._tie:
                return

    def _next(self, deadline: Deadline) -> int | None:
        """Returns the option with the least lower bound, or None if it was bounded and the space has none better."""
        if self.upper <= self.lower + self._tie:
            return None
        if (at := int(self._lower_bounds.argmin())) not in self._bounded:
            return at
        if self._pool.complete:
            return None
        found, lower = self._solve_master(
            self._weights, self._utilities, turn := deadline.share(Share.COMMITTEE_MASTER)
        )
        self.cut_short |= self._space.cut_short(turn)
        least, self.lower = self._lower_bounds[at], max(self.lower, lower)
        self._pool.add(found)
        return int(self._lower_bounds.argmin()) if self._lower_bounds.min() < least - MARGIN else None

    def _next_in_tie(self) -> int | None:
        """Returns an option that may be as safe as the best and has a lower expected loss, if there is one."""
        expected = self._expected(self._pool.features)
        is_open = (self._lower_bounds <= self.upper + self._tie) & (
            expected < self._expected(self.best.features[None])[0]
        )
        is_open[list(self._bounded)] = False
        return int(np.where(is_open, expected, np.inf).argmin()) if is_open.any() else None

    def _bound(self, at: int, deadline: Deadline, prove: bool) -> None:
        """Runs each member's adversary on one option, until one shows that it cannot be the best."""
        point, most = self._pool.point(at), self.upper + self._tie
        self._bounded.add(at)
        bounds = self.bounds.setdefault(point, np.full(len(self._members), np.inf))
        share = 1.0 if self._pool.complete else Share.MEMBER_BOUNDS / len(self._members)
        # Whoever is expected to lose most is likeliest to show that the others need not be asked.
        for member in np.argsort(self._means @ point.features - self._ideals, kind="stable").tolist():
            case = self._members[member].worst_case(point, turn := deadline.share(share), prove)
            self.cut_short |= self._space.cut_short(turn)
            bounds[member] = min(bounds[member], case.bound)
            self._pool.add([case.rival])
            utility = case.weights @ case.rival.features
            self._known_lower_bounds = np.maximum(self._lower_bounds, utility - self._pool.features @ case.weights)
            self._weights, self._utilities = (
                np.vstack([self._weights, case.weights]),
                np.append(self._utilities, utility),
            )
            if case.attained > most:
                return

    def _solve_master(self, weights: Floats, utilities: Floats, deadline: Deadline) -> tuple[list[Point], float]:
        """Returns options whose greatest shortfall from these utilities is small, and a lower bound for all options."""
        if (formulation := self._space.formulation) is None:
            return self._by_weighted_sums(weights, utilities, deadline)

        def build(encoding: Encoding) -> Any:
            from regretopt.solvers.formulations.models import master_model

            return master_model(encoding, 1, weights, utilities, utilities)

        return formulation.solve(build, deadline)

    def _by_weighted_sums(self, weights: Floats, utilities: Floats, deadline: Deadline) -> tuple[list[Point], float]:
        """Solves the master without a MIP. Any mixture of witnesses gives a lower bound, by one weighted sum."""
        features, found, lower = self._pool.features, list[Point](), 0.0
        for _ in range(MOST_WEIGHTED_SUMS):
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
    """Returns the mixture of witnesses that maximises the least mean shortfall (options, witnesses), and that value."""
    options, count = shortfalls.shape
    shares = Polytope.box(np.zeros(count), np.ones(count), np.ones(count, bool))
    levelled = with_level(shares, np.column_stack([-shortfalls, np.ones(options)]), np.zeros(options), -np.inf, np.inf)
    optimum = DenseLp(levelled).maximise(np.eye(1, count + 1, count)[0])
    assert optimum is not None
    mix = np.maximum(optimum.point[:-1], 0)
    return mix / mix.sum(), float(optimum.point[-1])
