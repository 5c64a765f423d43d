"""Uses a fitted prior's item effects, the appeal of particular options beyond their criteria, in an interview.

Item effects change the posterior and relax the cuts of answers. They are no part of the utility that regret measures.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.bayes.fitted import Identity, ItemEffects, identity
from regretopt.bayes.likelihood import Observation
from regretopt.bayes.posterior import Posterior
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
PLAUSIBLE_DEVIATIONS = 2.0
"""How many standard deviations of item effects may explain an answer before it counts as a mistake."""


def item_effects_in(prior: Prior, problem: Problem) -> ItemEffects | None:
    """Returns the prior's item effects, if it has any and the problem's options are listed."""
    return prior.appeal if isinstance(prior, Learned) and problem.space.can(Capability.LISTED) else None


def identity_of(option: Option, problem: Problem) -> Identity:
    return identity(option.id, option.attributes, distinguishing_columns(problem.instance, option.id) is not None)


def effects_of(options: Sequence[Option], effects: ItemEffects | None, problem: Problem) -> Floats:
    """Returns each option's mean effect and factor loadings, (n, 1 + factors), or no columns without item effects."""
    return effects.of(identity_of(option, problem) for option in options) if effects else np.empty((len(options), 0))


def identities(options: Sequence[Shown]) -> list[Identity]:
    return [identity(shown.id, shown.attributes, shown.key is not None) for shown in options]


def with_item_effects(seen: Observation, reply: Reply, effects: ItemEffects, tie_margin: float) -> Observation:
    """Restates an answer as evidence on the weights and the person's factor scores together."""
    features, name = np.hstack([seen.features, effects.of(identities(reply.asked.options))]), seen.cut.name
    if seen.rivals is not None:
        return Observation.of_none(features, np.hstack([seen.rivals, effects.of(identities(reply.rivals))]), name)
    if seen.order is None:
        return Observation.of_tie(features, tie_margin, name)
    return Observation.of_order(features, seen.order, seen.margin, name)


def relaxed_for_item_effects(seen: Observation, joint: Observation) -> Observation:
    """Relaxes an answer's cut to the weights under which some plausible item effects make the answer right."""
    size, rows = seen.features.shape[1], joint.cut.rows
    slack = PLAUSIBLE_DEVIATIONS * np.linalg.norm(rows[:, size + 1 :], axis=1) - rows[:, size]
    return seen._replace(cut=Cut.of(rows[:, :size], joint.cut.limits + slack, seen.cut.name))


def _matching_rows(features: Floats, among: Floats) -> Ints:
    """Returns for each row the index of an equal row of `among`, or -1."""
    if not len(among):
        return np.full(len(features), -1)
    direction = np.random.default_rng(0).uniform(0.5, 1, features.shape[1])
    known, wanted = among @ direction, features @ direction
    order = np.argsort(known, kind="stable")
    found = order[np.minimum(np.searchsorted(known[order], wanted - SAME_SIGNATURE), len(order) - 1)]
    return np.where(np.abs(known[found] - wanted) <= SAME_SIGNATURE, found, -1)


class ItemEffectPool(Pool):
    """The undominated options and those with an item effect, which can be best although they are dominated.

    Of options with equal features, the one with the greatest mean effect stands for all. A committee passes each
    member's effects.
    """

    def __init__(self, pool: Pool, effects: Sequence[ItemEffects], problem: Problem) -> None:
        vars(self).update(vars(pool))
        names = dict.fromkeys(name for own in effects for name, _ in own.options)
        known = [point for name in names if (point := pool.space.find(name))]
        replaced = _matching_rows(pool.features, stack(known).reshape(-1, pool.features.shape[1])) >= 0
        points = [*known, *map(pool.point, np.flatnonzero(replaced).tolist())]
        options = list(map(pool.space.option, points))
        tables = [effects_of(options, own, problem) for own in effects]
        rows, mean_effects = np.hstack(tables), sum(table[:, 0] for table in tables)
        order, features = np.argsort(-mean_effects, kind="stable"), stack(points).reshape(-1, pool.features.shape[1])
        representatives = order[np.unique(_matching_rows(features[order], features[order]))]
        self._known, self._rows = features[representatives], np.vstack([rows[representatives], np.zeros(rows.shape[1])])
        others = np.flatnonzero(~replaced)

        def point_at(at: int) -> Point:
            return (
                points[representatives[at]]
                if at < len(representatives)
                else pool.point(int(others[at - len(representatives)]))
            )

        self.features = np.vstack([self._known, pool.features[others]])
        self._front = Front(self.features, point_at)

    def effects_of(self, features: Floats) -> Floats:
        """Returns the mean effect and factor loadings of the options with these features, (n, 1 + factors)."""
        return self._rows[_matching_rows(features, self._known)]


class ItemEffectSample(Sample):
    """Scenarios that hold a person's factor scores beside their weights, so that utilities include item effects."""

    pool: ItemEffectPool
    factor_scores: Floats

    @property
    def joint(self) -> Sample:
        return Sample(np.hstack([self.weights, self.factor_scores]), self.chances)

    def described(self, features: Floats) -> Floats:
        return np.hstack([features, self.pool.effects_of(features)])

    def utilities(self, features: Floats) -> Floats:
        return self.joint.utilities(self.described(features))


def scenarios_for(pool: Pool, posterior: Posterior) -> Sample:
    """Returns the posterior's sample. Its utilities include item effects if the pool has them."""
    if posterior.factor_scores is None or not isinstance(pool, ItemEffectPool):
        return posterior.sample
    sample = ItemEffectSample(*posterior.sample)
    sample.pool, sample.factor_scores = pool, posterior.factor_scores
    return sample
