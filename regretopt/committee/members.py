"""Each member's model, and the options that every member accepts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.bayes.search import BayesSearch
from regretopt.deadline import Deadline, Share
from regretopt.errors import InfeasibleError, InputError, OutOfTimeError
from regretopt.interview.belief.feasible import FeasibleSet, WidenedBounds
from regretopt.interview.belief.item_effects import ItemEffectPool, ItemEffectSample, scenarios_for
from regretopt.interview.log.history import Restriction, Said, Statement
from regretopt.interview.log.requirements import Required
from regretopt.interview.results.estimates import Estimates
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
    """One member's model. Options come and go in the committee's joint features, and losses on its shared scale.

    Call `scout` before any other method.
    """

    def __init__(
        self, state: InterviewState, space: ScoredSpace, joint: ScoredSpace, places: Ints, unit: float
    ) -> None:
        """`places` gives the index of each of the member's features among the joint ones."""
        self.state, self.space, self._joint, self._places = state, space, joint, places
        self._rate = state.problem.scale.unit / unit
        self._latest: Estimates | None = None

    def scout(self, deadline: Deadline) -> list[Point]:
        """Fills the member's pool with likely best options, and returns them unless all options are listed anyway."""
        problem, belief = self.state.problem, self.state.belief
        pool = Pool(self.space, problem.signs, deadline.share(Share.COMMITTEE_POOL))
        self._pool = ItemEffectPool(pool, [belief.item_effects], problem) if belief.item_effects else pool
        self._sample = scenarios_for(self._pool, belief.posterior)
        self._shortfalls = BayesSearch(self._pool, self._sample, deadline=deadline, prove=False).scout()
        if self._pool.complete:
            return []
        return self._joint.adopted(self.space, [self._pool.point(at) for at in range(len(self._pool.features))])

    def joint_weights(self, weights: Floats) -> Floats:
        """Converts the member's weights to weights on the joint features."""
        return np.bincount(self._places, weights * self._rate, len(self._joint.basis)).astype(float)

    def own(self, point: Point) -> Point:
        """Converts an option to the member's features, and adds it to their pool."""
        own = self.space.adopted(self._joint, [point])[0]
        self._pool.add([own])
        return own

    def _estimates(self) -> Estimates:
        """Returns the estimates, which are computed again only when the pool has grown."""
        if self._latest is None or len(self._latest.expected) != len(self._pool.features):
            self._latest = Estimates(self._pool, self._sample, self.state.problem.scale, self._shortfalls)
        return self._latest

    def expectation(self) -> tuple[Floats, float]:
        """Returns the mean weights and the expected best utility, which give any option's expected loss."""
        estimates, some = self._estimates(), self._pool.point(0)
        return self.joint_weights(self._sample.mean), self._rate * (
            estimates.expected_loss([some]) + estimates.utility(some)
        )

    def item_effects(self, features: Floats) -> Floats:
        """Returns the member's expected utility from these options beyond their criteria."""
        if not isinstance(self._sample, ItemEffectSample):
            return np.zeros(len(features))
        factor_scores = self._sample.chances @ self._sample.factor_scores
        return self._rate * self._sample.pool.effects_of(features[:, self._places]) @ factor_scores

    @property
    def uncertainty(self) -> float:
        """The member's expected loss if they chose alone, which only more answers can reduce."""
        estimates = self._estimates()
        return self._rate * estimates.expected_loss([self._pool.point(int(estimates.expected.argmax()))])

    def likely_losses(self, point: Point, bound: float) -> tuple[float, float]:
        """Returns an option's expected and probable loss, assuming that its regret bound holds."""
        own, most = self.own(point), bound / self._rate
        estimates = self._estimates()
        expected, probable = estimates.expected_loss([own], most), estimates.probable_loss(own)
        return min(self._rate * expected, bound), min(self._rate * probable, bound)

    def worst_case(self, point: Point, deadline: Deadline, prove: bool) -> WorstCase:
        """Bounds an option's max regret for this member."""
        case = RegretSearch.over(self._pool, self.state.belief.weights, deadline, prove=prove).worst_case(
            [self.own(point)]
        )
        rival = self._joint.adopted(self.space, [case.rival])[0]
        return WorstCase(self._rate * case.attained, self._rate * case.bound, self.joint_weights(case.weights), rival)


def member_models(
    feasible: FeasibleSet, states: Sequence[InterviewState]
) -> tuple[ScoredSpace, Signs, list[MemberModel]]:
    """Returns the feasible options in the members' joint features, the signs that weights may have, and the models."""
    quantities, features = dict[Linear, int](), dict[tuple[int, Polyline], int]()
    bases, places = [], list[Ints]()
    for state in states:
        is_same = state.problem.instance is feasible.problem.instance
        bases.append(
            basis := (state.problem if is_same else feasible.problem.on_scale(state.problem.scale)).space.basis
        )
        columns = [quantities.setdefault(quantity, len(quantities)) for quantity in basis.quantities]
        own = zip((columns[at] for at in basis.columns), basis.curves, strict=True)
        places.append(np.array([features.setdefault(feature, len(features)) for feature in own]))
    joint = feasible.space.scored_by(
        Basis(tuple(quantities), np.array([column for column, _ in features]), tuple(curve for _, curve in features))
    )
    rises, falls = np.zeros((2, len(features)), bool)
    for state, at in zip(states, places, strict=True):
        rises[at[state.problem.signs[0]]] = falls[at[state.problem.signs[1]]] = True
    spaces = {basis: feasible.space.scored_by(basis) for basis in dict.fromkeys(bases)}
    unit = feasible.problem.scale.unit
    members = [
        MemberModel(state, spaces[basis], joint, at, unit)
        for state, basis, at in zip(states, bases, places, strict=True)
    ]
    return joint, (rises, falls), members


class ClashError(InfeasibleError):
    """No option suits every member.

    Attributes:
        clash: The fewest statements that cannot all hold, each with the name of the member who made it.
    """

    def __init__(self, clash: Sequence[tuple[str, Said]], minimal: bool = True) -> None:
        lines = [f"{name} {_in_words(said)}" for name, said in clash]
        super().__init__("no option suits every member, since these cannot all hold:", lines, minimal)
        self.clash = tuple(clash)


def _in_words(said: Said) -> str:
    if said.kind == Required.kind:
        return f"requires {said.about}"
    return f"ruled out the options of question {said.about.removeprefix('q')}"


@dataclass(frozen=True, eq=False)
class _MemberRestriction(Statement):
    """A member's statement, read on their own problem, since what a "none" rules out depends on their scale."""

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


def joint_feasible_set(
    problem: Problem, states: Mapping[str, InterviewState], known: Sequence[str], deadline: Deadline
) -> FeasibleSet:
    """Returns the options that all members accept, or raises ClashError. A feasible `known` id saves a search."""
    standing = [
        each for state in states.values() for each in state.history.statements.values() if state.bounds.holds(each)
    ]
    bounds = WidenedBounds.of(problem, standing, None)
    if bounds.set_aside:
        raise InputError(f"the members' rules cannot be taken together: {bounds.set_aside[0].cause}")
    whole = FeasibleSet.whole(bounds.problem)
    restrictions = [
        _MemberRestriction(name, each, state.base)
        for name, state in states.items()
        for each in state.feasible.statements
    ]
    feasible = whole.after(restrictions, deadline.share(Share.JOINT_FEASIBLE_SET))
    if not any(map(feasible.space.find, known)) and feasible.space.is_empty(deadline):
        raise _smallest_clash(whole, restrictions, deadline)
    return feasible


def _smallest_clash(whole: FeasibleSet, restrictions: list[_MemberRestriction], deadline: Deadline) -> ClashError:
    """Builds the error that names the fewest restrictions that leave no option."""
    # Requirements come first, as they are easier to reconsider than a "none".
    ordered, is_decided = sorted(restrictions, key=lambda each: each.statement.kind != Required.kind), True

    def can_hold(places: Sequence[int]) -> bool:
        nonlocal is_decided
        try:
            return not whole.after([ordered[at] for at in places], deadline.share(Share.CONFLICT_TEST)).space.is_empty(
                deadline
            )
        except OutOfTimeError:
            is_decided = False
            return True

    clash = [ordered[at] for at in smallest_conflict(len(restrictions), can_hold, deadline)]
    return ClashError([(each.member, each.statement.said()) for each in restrictions if each in clash], is_decided)
