"""What follows from a history: the options still on offer and the weights still possible."""

from __future__ import annotations

import itertools
from functools import cached_property

import numpy as np

from regretopt.arrays import Floats
from regretopt.bayes.likelihood import Observation
from regretopt.bayes.posterior import Posterior
from regretopt.bayes.search import BayesSearch
from regretopt.deadline import Deadline
from regretopt.errors import InfeasibleError
from regretopt.interview.belief import Belief
from regretopt.interview.consistency import Consistency
from regretopt.interview.log import Asked, Choice, History
from regretopt.interview.record import Settings
from regretopt.problem.polytope import Cut, Polytope, WeightSet
from regretopt.problem.rules import read_rule
from regretopt.regret.search import RegretSearch
from regretopt.search.pool import Pool
from regretopt.space.base import Space
from regretopt.space.feasibility import no_option_error
from regretopt.space.problem import Problem
from regretopt.space.weights import narrowed, read_relation


class Knowledge:
    """Immutable. Work that does not depend on the latest step is taken over from `earlier`."""

    def __init__(self, problem: Problem, settings: Settings, history: History, earlier: Knowledge | None = None):
        self.problem, self.settings, self.history = problem, settings, history
        self._narrowing = (tuple(history.rules), frozenset(problem.ids_now(history.ruled_out())))
        self.pool = self._pool(earlier)
        self.certain: Polytope = narrowed(problem.weights, [read_relation(r, problem.scale) for r in history.relations])
        same_relations = earlier is not None and earlier.history.relations == history.relations
        self._belief: Belief = (
            earlier._belief if earlier and same_relations else Belief(settings, self.certain, problem.scale)
        )

    def _pool(self, earlier: Knowledge | None) -> Pool:
        rules, ruled_out = self._narrowing
        if earlier is not None and earlier._narrowing == self._narrowing:
            return earlier.pool
        space, instance = self.problem.space, self.problem.instance
        if rules:
            constraints = [read_rule(rule, instance.options, levels_must_exist=False) for rule in rules]
            space = space.restricted(constraints)
        space = space.without(sorted(ruled_out)) if ruled_out else space
        narrower = earlier and set(earlier._narrowing[0]) <= set(rules) and earlier._narrowing[1] <= ruled_out
        return earlier.pool.narrowed(space) if earlier and narrower else Pool(space, self.problem.signs)

    @property
    def space(self) -> Space:
        return self.pool.space

    def require_options(self) -> None:
        """Raises with the reason if nothing is left."""
        if not self.space.is_empty():
            return
        instance = self.problem.instance
        rules = [read_rule(rule, instance.options, levels_must_exist=False) for rule in self.history.rules]
        if self.problem.space.restricted(rules).is_empty():
            raise no_option_error(instance, rules)
        raise InfeasibleError("every option that is left was ruled out with 'none'", self.history.rules)

    @property
    def tolerance(self) -> float | None:
        """In inner units."""
        stated = self.settings.tolerance if self.history.tolerance is None else self.history.tolerance
        return None if stated is None else stated / self.problem.scale.unit

    def deadline(self, share: float = 1.0) -> Deadline:
        return Deadline(None if self.settings.time_budget is None else share * self.settings.time_budget)

    def features(self, asked: Asked) -> Floats:
        return np.array(
            [[shown.features.get(name, 0.0) for name in self.problem.parameters] for shown in asked.options]
        )

    @cached_property
    def cuts(self) -> list[Cut]:
        """One for each answer that says something about the weights, named by its question."""
        return [self._cut(asked, choice) for asked, choice in self.history.answered() if choice not in ("none", "skip")]

    def _cut(self, asked: Asked, choice: Choice) -> Cut:
        features = self.features(asked)
        if isinstance(choice, int):
            return Cut.best_of(features, choice, asked.id)
        differences = np.array([first - second for first, second in itertools.permutations(features, 2)])
        return Cut.of(differences, self.settings.tie_margin / self.problem.scale.unit, asked.id)

    @cached_property
    def suspects(self) -> list[int]:
        return Consistency(self.certain, self.cuts).fewest_mistakes(self.deadline(0.25))

    @cached_property
    def conflict(self) -> tuple[str, ...]:
        """The ids of a smallest set of questions whose answers cannot all hold."""
        if not self.suspects:
            return ()
        return tuple(
            self.cuts[at].name for at in Consistency(self.certain, self.cuts).smallest_conflict(self.deadline())
        )

    @cached_property
    def weights(self) -> WeightSet:
        return WeightSet.of(self.certain, self.cuts, max(self.settings.mistakes, len(self.suspects)), self.suspects)

    @cached_property
    def posterior(self) -> Posterior:
        observations = []
        for cut in self.cuts:
            choice, features = self.history.answers[cut.name], self.features(self.history.questions[cut.name])
            observations.append(Observation(features, choice if isinstance(choice, int) else None, cut))
        return self._belief.given(observations, conflicting=self.settings.response is not None and bool(self.suspects))

    def regret(self, deadline: Deadline) -> RegretSearch:
        # Listed options are searched afresh in milliseconds, and then the same log always gives the same question.
        pool = Pool(self.space, self.pool.signs) if self.pool.complete else self.pool
        return RegretSearch.over(pool, self.weights, deadline, prove=False)

    def bayes(self, deadline: Deadline) -> BayesSearch:
        return BayesSearch(self.pool, self.posterior.sample, deadline=deadline, prove=False)
