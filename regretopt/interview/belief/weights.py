"""The weights that a person's statements allow, and the posterior over them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from regretopt.arrays import Floats
from regretopt.bayes.likelihood import Observation, Response
from regretopt.bayes.posterior import Posterior, posterior_after
from regretopt.deadline import Deadline, Share, TimeBudget
from regretopt.errors import OutOfTimeError
from regretopt.interview.belief.item_effects import item_effects_in, relaxed_for_item_effects, with_item_effects
from regretopt.interview.log.answers import Reply
from regretopt.interview.log.history import SetAside, Statement, interpret
from regretopt.interview.settings import InterviewSettings
from regretopt.problem import Problem
from regretopt.solvers.hitting_set import greedy_correction, smallest_conflict, smallest_corrections
from regretopt.solvers.lp import narrowed, widest_margin
from regretopt.tolerances import LEAST_MARGIN, ROUNDED_SCENARIOS
from regretopt.utility.polytope import Cut, Polytope, WeightSet

PARTICLES = 1_500


class Belief:
    """What is known of a person's weights: the set that is still possible, and the posterior.

    An answer becomes a cut in `Statement.observation`. Assumptions narrow `certain`, the polytope that holds even if
    answers are wrong. Work that the latest statement leaves valid is reused from `earlier`.
    """

    def __init__(
        self,
        problem: Problem,
        settings: InterviewSettings,
        statements: Sequence[Statement],
        budget: TimeBudget,
        earlier: Belief | None = None,
    ) -> None:
        self.problem, self._settings, self._budget = problem, settings, budget
        self.set_aside: list[SetAside] = []
        self.certain = problem.weights
        self._certainties: list[str] = [cut.name for cut in interpret(statements, self._assume, self.set_aside)]
        self._observed: dict[tuple[str, str], tuple[Statement, Observation | None]] = (
            dict(earlier._observed)
            if earlier and earlier.problem is problem and earlier._settings.margin == settings.margin
            else {}
        )
        self.observations = interpret(statements, self._observe, self.set_aside)
        self._answers = [observation for observation in self.observations if observation.rivals is None]
        self.cuts = [observation.cut for observation in self._answers]
        self.item_effects, self._evidence = item_effects_in(settings.prior, problem), self.observations
        if self.item_effects:
            replies = {reply.subject: reply for reply in statements if isinstance(reply, Reply)}
            margin = problem.scale.border.inner_loss(settings.tie_margin)
            self._evidence = [
                with_item_effects(o, replies[o.cut.name], self.item_effects, margin) for o in self.observations
            ]
            self.observations = list(map(relaxed_for_item_effects, self.observations, self._evidence))
        stated = settings.response
        self._response = Response.parse(stated, settings.k).in_inner_units(problem.scale) if stated else None
        same = earlier if earlier and (earlier.problem, earlier._certainties) == (problem, self._certainties) else None
        self._cache: _PosteriorCache = same._cache if same else self._sample_prior()
        self._conflicts: list[list[Cut]] = [
            conflict for conflict in (same._conflicts if same else ()) if set(conflict) <= set(self.cuts)
        ]
        """Sets of cuts that are known not to hold together, so that each is searched for only once."""
        strict = [seen.strict_cut or seen.cut for seen in self._answers] if settings.margin else None
        witness = same._consistency.witness if same else None
        witness = witness if witness is not None and self.certain.contains(witness) else None
        self._consistency: Consistency = Consistency(self.certain, self.cuts, strict, witness)

    def _assume(self, statement: Statement) -> Cut | None:
        """Narrows `certain` by a statement that is taken as true, such as an assumption about the weights."""
        if cut := statement.certainty(self.problem):
            self.certain = narrowed(self.certain, [cut])
        return cut

    def _observe(self, statement: Statement) -> Observation | None:
        if statement.key not in self._observed or self._observed[statement.key][0] != statement:
            self._observed[statement.key] = statement, statement.observation(self.problem, self._settings)
        return self._observed[statement.key][1]

    def _sample_prior(self) -> _PosteriorCache:
        """Samples the prior within `certain`."""
        prior, rng = self._settings.prior, np.random.default_rng([self._settings.seed, 0])
        with self._budget.stage(Share.PRIOR_SAMPLE) as deadline:
            start = Posterior.before_answers(prior, self.certain, self.problem.scale, PARTICLES, rng, deadline)
        start = start.with_factor_scores(self.item_effects.factors, rng) if self.item_effects else start
        return _PosteriorCache(start.within(self.certain, ROUNDED_SCENARIOS) if start.is_table else start)

    @cached_property
    def suspects(self) -> list[int]:
        """The indices of the fewest cuts without which the rest hold together."""
        conflicts = [[self.cuts.index(cut) for cut in conflict] for conflict in self._conflicts]
        with self._budget.stage(Share.FEWEST_MISTAKES) as deadline:
            suspects = self._consistency.fewest_mistakes(deadline, conflicts)
        self._conflicts = [[self.cuts[at] for at in conflict] for conflict in conflicts]
        return suspects

    @cached_property
    def conflict(self) -> tuple[str, ...]:
        """The ids of a smallest set of questions whose answers cannot all hold."""
        if not self.suspects:
            return ()
        with self._budget.stage(Share.SMALLEST_CONFLICT) as deadline:
            return tuple(self.cuts[at].name for at in self._consistency.smallest_conflict(deadline))

    @cached_property
    def weights(self) -> WeightSet:
        """The weights under which at most the allowed number of answers is wrong. Regret is bounded over these."""
        return WeightSet.of(self.certain, self.cuts, max(self._settings.mistakes, len(self.suspects)), self.suspects)

    @cached_property
    def posterior(self) -> Posterior:
        """The posterior after every answer, updated from the latest one that was computed where possible."""
        # Answers that conflict disprove the noiseless model, so the error rate is learned after all.
        response = None if self._response == Response() and self.suspects else self._response
        start = self._cache.latest
        if start.response != response or not start.leads_to(self._evidence):
            start = self._cache.first.responding(response)
        with self._budget.stage(Share.POSTERIOR) as deadline:
            self._cache.latest = posterior_after(start, self._evidence, self._settings.seed, deadline)
        return self._cache.latest.reweighted(self._evidence)


class Consistency:
    """Tests whether the cuts of a person's answers can all hold in a polytope of weights.

    Weights that are indifferent to everything satisfy any choices. So answers are consistent only when some weights
    satisfy every strict choice by a positive lead.

    Cuts with a margin would hide even A > B > C > A, behind weights under which the three are about equal. So each
    answer's entry in `strict`, its best option against its last with no margin, must hold with the others' too.
    """

    def __init__(
        self,
        polytope: Polytope,
        cuts: Sequence[Cut],
        strict: Sequence[Cut] | None = None,
        witness: Floats | None = None,
    ) -> None:
        self._polytope, self._cuts = polytope, cuts
        self._systems = [cuts] if strict is None else [strict, cuts]
        self.witness = witness
        """The point that the latest LP found. It often satisfies the next cuts too, which saves an LP."""

    def _holds(self, kept: Iterable[int]) -> bool:
        indices = list(kept)
        return all(self._is_feasible([cuts[at] for at in indices]) for cuts in self._systems)

    def _is_feasible(self, cuts: Sequence[Cut]) -> bool:
        if self.witness is not None and all(
            (cut.limits - cut.rows @ self.witness).min(initial=1) > 2 * LEAST_MARGIN for cut in cuts
        ):
            return True
        if (widest := widest_margin(self._polytope, cuts)) is None or widest[0] <= LEAST_MARGIN:
            return False
        self.witness = widest[1]
        return True

    def fewest_mistakes(self, deadline: Deadline, conflicts: list[list[int]] | None = None) -> list[int]:
        """Returns the fewest cuts without which the rest hold. If time runs out, it may return more than needed.

        The search starts from `conflicts`, sets of cuts that cannot hold together, and appends those that it finds.
        """
        known = [] if conflicts is None else conflicts
        try:
            return next(smallest_corrections(len(self._cuts), self._holds, deadline, known, prefer_first=False))
        except OutOfTimeError:
            return greedy_correction(len(self._cuts), self._holds)

    def smallest_conflict(self, deadline: Deadline) -> list[int]:
        """Returns the fewest cuts that cannot hold together, or none if all hold."""
        count = len(self._cuts)
        return [] if self._holds(range(count)) else smallest_conflict(count, self._holds, deadline)


class _PosteriorCache:
    """The prior sample and the latest posterior, which steps share so that one more answer costs one update."""

    def __init__(self, first: Posterior) -> None:
        self.first = self.latest = first
