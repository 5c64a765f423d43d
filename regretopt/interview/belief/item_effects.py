"""A prior's appeal of particular options, in one interview. It reaches the belief, and never the bound."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.bayes.fitted import Identity, ItemEffects, identity
from regretopt.bayes.likelihood import Observation
from regretopt.bayes.priors import Learned, Prior
from regretopt.bayes.search import Sample
from regretopt.interview.log.answers import Reply
from regretopt.interview.log.questions import Shown, distinguishing_columns
from regretopt.model.options import Option
from regretopt.problem import Problem
from regretopt.search import Pool
from regretopt.spaces.base import Capability, Front, Point, stack
from regretopt.utility.polytope import Cut

SAME_SIGNATURE = 1e-12
PLAUSIBLE = 2.0
"""How many standard deviations of appeal may explain an answer before it is taken for a slip."""


def appeal_in(prior: Prior, problem: Problem) -> ItemEffects | None:
    return prior.appeal if isinstance(prior, Learned) and problem.space.can(Capability.LISTED) else None


def identity_of(option: Option, problem: Problem) -> Identity:
    return identity(option.id, option.attributes, distinguishing_columns(problem.instance, option.id) is not None)


def appeal_of(options: Sequence[Option], appeal: ItemEffects | None, problem: Problem) -> Floats:
    """What the leanings multiply: no columns without an appeal."""
    return appeal.of(identity_of(option, problem) for option in options) if appeal else np.empty((len(options), 0))


def identities(options: Sequence[Shown]) -> list[Identity]:
    return [identity(shown.id, shown.attributes, shown.key is not None) for shown in options]


def with_appeal(seen: Observation, reply: Reply, appeal: ItemEffects, tie_margin: float) -> Observation:
    """The same answer, as evidence on the weights and the leanings together."""
    features, name = np.hstack([seen.features, appeal.of(identities(reply.asked.options))]), seen.cut.name
    if seen.rivals is not None:
        return Observation.of_none(features, np.hstack([seen.rivals, appeal.of(identities(reply.rivals))]), name)
    if seen.chosen is None:
        return Observation.of_tie(features, tie_margin, name)
    return Observation.of_choice(features, seen.chosen, name)


def allowing_for_appeal(seen: Observation, joint: Observation) -> Observation:
    """Its cut holds the weights under which some plausible appeal makes the answer right."""
    size, rows = seen.features.shape[1], joint.cut.rows
    room = PLAUSIBLE * np.linalg.norm(rows[:, size + 1 :], axis=1) - rows[:, size]
    return seen._replace(cut=Cut.of(rows[:, :size], joint.cut.limits + room, seen.cut.name))


def _places(features: Floats, among: Floats) -> Ints:
    """For each row, a row of `among` that equals it, or -1."""
    if not len(among):
        return np.full(len(features), -1)
    direction = np.random.default_rng(0).uniform(0.5, 1, features.shape[1])
    known, wanted = among @ direction, features @ direction
    order = np.argsort(known, kind="stable")
    found = order[np.minimum(np.searchsorted(known[order], wanted - SAME_SIGNATURE), len(order) - 1)]
    return np.where(np.abs(known[found] - wanted) <= SAME_SIGNATURE, found, -1)


class AppealingPool(Pool):
    """The undominated options, and those with appeal, which may be best although others beat them on paper.

    Of options that the criteria cannot tell apart, the most appealing stands for all.
    """

    def __init__(self, pool: Pool, appeal: ItemEffects, problem: Problem) -> None:
        vars(self).update(vars(pool))
        known = [point for name, _ in appeal.options if (point := pool.space.find(name))]
        replaced = _places(pool.features, stack(known).reshape(-1, pool.features.shape[1])) >= 0
        points = [*known, *map(pool.point, np.flatnonzero(replaced).tolist())]
        rows = appeal_of(list(map(pool.space.option, points)), appeal, problem)
        order, features = np.argsort(-rows[:, 0], kind="stable"), stack(points).reshape(-1, pool.features.shape[1])
        leaders = order[np.unique(_places(features[order], features[order]))]
        self._known, self._rows = features[leaders], np.vstack([rows[leaders], np.zeros(rows.shape[1])])
        others = np.flatnonzero(~replaced)

        def point_at(at: int) -> Point:
            return points[leaders[at]] if at < len(leaders) else pool.point(int(others[at - len(leaders)]))

        self.features = np.vstack([self._known, pool.features[others]])
        self._front = Front(self.features, point_at)

    def appeal_of(self, features: Floats) -> Floats:
        """(n, 1 + factors)"""
        return self._rows[_places(features, self._known)]


class AppealingSample(Sample):
    """Scenarios in which each person also has leanings, so that utilities include the appeal."""

    pool: AppealingPool
    factor_scores: Floats

    @classmethod
    def of(cls, sample: Sample, factor_scores: Floats, pool: AppealingPool) -> AppealingSample:
        made = cls(*sample)
        made.pool, made.factor_scores = pool, factor_scores
        return made

    @property
    def joint(self) -> Sample:
        return Sample(np.hstack([self.weights, self.factor_scores]), self.chances)

    def described(self, features: Floats) -> Floats:
        return np.hstack([features, self.pool.appeal_of(features)])

    def utilities(self, features: Floats) -> Floats:
        return self.joint.utilities(self.described(features))
