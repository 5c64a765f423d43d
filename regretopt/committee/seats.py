"""Each member's own view of the options that all accept, and one basis that holds every member's features."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.bayes.search import BayesSearch
from regretopt.deadline import Deadline
from regretopt.interview.appeal import AppealingPool, AppealingSample
from regretopt.interview.estimates import Estimates
from regretopt.interview.offer import Offer
from regretopt.interview.step import Step
from regretopt.model.terms import Linear
from regretopt.regret.adversaries.base import WorstCase
from regretopt.regret.search import RegretSearch
from regretopt.search.pool import Pool
from regretopt.spaces.base import Point, Signs
from regretopt.spaces.scored import ScoredSpace
from regretopt.utility.basis import Basis, Polyline


class Seat:
    """Points come and go in the joint basis, and losses in the inner units of the offer's scale."""

    def __init__(self, step: Step, space: ScoredSpace, joint: ScoredSpace, places: Ints, unit: float) -> None:
        """`places` says where each of the member's features stands among the joint ones."""
        self.step, self.space, self._joint, self._places = step, space, joint, places
        self._rate = step.problem.scale.unit / unit

    def scout(self, deadline: Deadline) -> list[Point]:
        """Stocks the member's pool, and returns what that found where options are not listed."""
        problem, appeal, posterior = self.step.problem, self.step.belief.appeal, self.step.belief.posterior
        self._pool, self._sample = Pool(self.space, problem.signs, deadline.share(0.3)), posterior.sample
        if appeal and posterior.leanings is not None:
            self._pool = AppealingPool(self._pool, appeal, problem)
            self._sample = AppealingSample.of(self._sample, posterior.leanings, self._pool)
        self._shortfalls = BayesSearch(self._pool, self._sample, deadline=deadline, prove=False).scout()
        if self._pool.complete:
            return []
        return self._joint.adopted(self.space, [self._pool.point(at) for at in range(len(self._pool.features))])

    def lifted(self, weights: Floats) -> Floats:
        """The same utility, as weights on the joint features."""
        return np.bincount(self._places, weights * self._rate, len(self._joint.basis)).astype(float)

    def _own(self, point: Point) -> Point:
        own = self.space.adopted(self._joint, [point])[0]
        self._pool.add([own])
        return own

    def _estimates(self) -> Estimates:
        return Estimates(self._pool, self._sample, self.step.problem.scale, self._shortfalls)

    def expectation(self) -> tuple[Floats, float]:
        """Weights and a utility: an option's expected loss is how far it falls short of that, but for its `appeal`."""
        estimates, some = self._estimates(), self._pool.point(0)
        return self.lifted(self._sample.mean), self._rate * (estimates.expected_loss([some]) + estimates.utility(some))

    def appeal(self, features: Floats) -> Floats:
        """What the member is expected to see in these options beyond their criteria."""
        if not isinstance(self._sample, AppealingSample):
            return np.zeros(len(features))
        leanings = self._sample.chances @ self._sample.leanings
        return self._rate * self._sample.pool.appeal_of(features[:, self._places]) @ leanings

    @property
    def uncertainty(self) -> float:
        """What the member would be expected to lose even if they chose alone, for lack of answers."""
        estimates = self._estimates()
        return self._rate * estimates.expected_loss([self._pool.point(int(estimates.expected.argmax()))])

    def likely_losses(self, point: Point, bound: float) -> tuple[float, float]:
        """The expected and the probable loss. They are shown beside the bound, and so take its conditions to hold."""
        own, most = self._own(point), bound / self._rate
        estimates = self._estimates()
        return min(self._rate * estimates.expected_loss([own], most), bound), min(
            self._rate * estimates.probable_loss(own), bound
        )

    def worst_case(self, point: Point, deadline: Deadline, prove: bool) -> WorstCase:
        case = RegretSearch.over(self._pool, self.step.belief.weights, deadline, prove=prove).worst_case(
            [self._own(point)]
        )
        rival = self._joint.adopted(self.space, [case.rival])[0]
        return WorstCase(self._rate * case.attained, self._rate * case.bound, self.lifted(case.weights), rival)


def seated(offer: Offer, steps: Sequence[Step]) -> tuple[ScoredSpace, Signs, list[Seat]]:
    """The offer under the joint basis, the signs that any member's weights may have there, and a seat for each."""
    quantities, features = dict[Linear, int](), dict[tuple[int, Polyline], int]()
    bases, places = [], list[Ints]()
    for step in steps:
        is_same = step.problem.instance is offer.problem.instance
        bases.append(basis := (step.problem if is_same else offer.problem.on_scale(step.problem.scale)).space.basis)
        columns = [quantities.setdefault(quantity, len(quantities)) for quantity in basis.quantities]
        own = zip((columns[at] for at in basis.columns), basis.curves, strict=True)
        places.append(np.array([features.setdefault(feature, len(features)) for feature in own]))
    joint = offer.space.scored_by(
        Basis(tuple(quantities), np.array([column for column, _ in features]), tuple(curve for _, curve in features))
    )
    rises, falls = np.zeros((2, len(features)), bool)
    for step, at in zip(steps, places, strict=True):
        rises[at[step.problem.signs[0]]] = falls[at[step.problem.signs[1]]] = True
    spaces = {basis: offer.space.scored_by(basis) for basis in dict.fromkeys(bases)}
    unit = offer.problem.scale.unit
    seats = [Seat(step, spaces[basis], joint, at, unit) for step, basis, at in zip(steps, bases, places, strict=True)]
    return joint, (rises, falls), seats
