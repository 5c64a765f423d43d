"""Each member's model, and the options that every member accepts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.bayes.search import BayesSearch
from regretopt.deadline import Deadline
from regretopt.errors import InfeasibleError, InputError, OutOfTimeError
from regretopt.interview.belief.feasible import FeasibleSet, WidenedBounds
from regretopt.interview.belief.item_effects import AppealingPool, AppealingSample
from regretopt.interview.log.history import Restriction, Said, Statement
from regretopt.interview.log.requirements import Required
from regretopt.interview.results.recommender import Estimates
from regretopt.interview.state import InterviewState
from regretopt.model.terms import Linear
from regretopt.problem import Problem
from regretopt.regret.adversaries.base import WorstCase
from regretopt.regret.search import RegretSearch
from regretopt.search import Pool
from regretopt.solvers.hitting_set import smallest_conflict
from regretopt.spaces.base import Point, Signs
from regretopt.spaces.scored import ScoredSpace
from regretopt.utility.basis import Basis, Polyline


class MemberModel:
    """Points come and go in the joint basis, and losses in the inner units of the offer's scale."""

    def __init__(self, step: InterviewState, space: ScoredSpace, joint: ScoredSpace, places: Ints, unit: float) -> None:
        """`places` says where each of the member's features stands among the joint ones."""
        self.step, self.space, self._joint, self._places = step, space, joint, places
        self._rate = step.problem.scale.unit / unit

    def scout(self, deadline: Deadline) -> list[Point]:
        """Stocks the member's pool, and returns what that found where options are not listed."""
        problem, appeal, posterior = self.step.problem, self.step.belief.appeal, self.step.belief.posterior
        self._pool, self._sample = Pool(self.space, problem.signs, deadline.share(0.3)), posterior.sample
        if appeal and posterior.factor_scores is not None:
            self._pool = AppealingPool(self._pool, appeal, problem)
            self._sample = AppealingSample.of(self._sample, posterior.factor_scores, self._pool)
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
        factor_scores = self._sample.chances @ self._sample.factor_scores
        return self._rate * self._sample.pool.appeal_of(features[:, self._places]) @ factor_scores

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


def seated(offer: FeasibleSet, steps: Sequence[InterviewState]) -> tuple[ScoredSpace, Signs, list[MemberModel]]:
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
    seats = [
        MemberModel(step, spaces[basis], joint, at, unit) for step, basis, at in zip(steps, bases, places, strict=True)
    ]
    return joint, (rises, falls), seats


class ClashError(InfeasibleError):
    """No option suits every member. `clash` has the fewest statements that cannot all hold, with whose each is."""

    def __init__(self, clash: Sequence[tuple[str, Said]], minimal: bool = True) -> None:
        lines = [f"{name} {_in_words(said)}" for name, said in clash]
        super().__init__("no option suits every member, since these cannot all hold:", lines, minimal)
        self.clash = tuple(clash)


def _in_words(said: Said) -> str:
    if said.kind == Required.kind:
        return f"requires {said.about}"
    return f"ruled out the options of question {said.about.removeprefix('q')}"


@dataclass(frozen=True, eq=False)
class _Objection(Statement):
    """A member's statement as they meant it. What a "none" rules out of a continuum depends on their own scale."""

    kind = "objection"
    restricts = True

    member: str
    statement: Statement
    own_problem: Problem

    @property
    def subject(self) -> str:
        return self.statement.subject

    def restriction(self, problem: Problem) -> Restriction:
        return self.statement.restriction(self.own_problem)


def joint_offer(
    problem: Problem, steps: Mapping[str, InterviewState], known: Sequence[str], deadline: Deadline
) -> FeasibleSet:
    """Raises ClashError if it would be empty. If all accept one of the `known` ids, that takes no search."""
    standing = [each for step in steps.values() for each in step.history.statements.values() if step._room.holds(each)]
    room = WidenedBounds.of(problem, standing, None)
    if room.set_aside:
        raise InputError(f"the members' rules cannot be taken together: {room.set_aside[0].cause}")
    whole = FeasibleSet.whole(room.problem)
    owned = [_Objection(name, each, step.base) for name, step in steps.items() for each in step.offer.statements]
    offer = whole.after(owned, deadline.share(0.2))
    if not any(map(offer.space.find, known)) and offer.space.is_empty(deadline):
        raise _smallest_clash(whole, owned, deadline)
    return offer


def _smallest_clash(whole: FeasibleSet, owned: list[_Objection], deadline: Deadline) -> ClashError:
    # Requirements come first, as they are easier to reconsider than a "none".
    ordered, is_decided = sorted(owned, key=lambda each: each.statement.kind != Required.kind), True

    def can_hold(places: Sequence[int]) -> bool:
        nonlocal is_decided
        try:
            return not whole.after([ordered[at] for at in places], deadline.share(0.1)).space.is_empty(deadline)
        except OutOfTimeError:
            is_decided = False
            return True

    clash = [ordered[at] for at in smallest_conflict(len(owned), can_hold, deadline)]
    return ClashError([(each.member, each.statement.said()) for each in owned if each in clash], is_decided)
