"""The state of an interview, as derived from its log."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from regretopt.arrays import Floats
from regretopt.bayes.search import BayesSearch
from regretopt.deadline import Deadline, Share, TimeBudget
from regretopt.errors import InputError
from regretopt.interview.belief.feasible import FeasibleSet, PersonalModel, WidenedBounds
from regretopt.interview.belief.item_effects import ItemEffectPool
from regretopt.interview.belief.weights import Belief
from regretopt.interview.log.answers import Reply
from regretopt.interview.log.history import Event, History, SetAside, Statement
from regretopt.interview.log.questions import recognise
from regretopt.interview.log.requirements import Critiqued
from regretopt.interview.settings import InterviewSettings
from regretopt.model.catalog import Catalog
from regretopt.problem import Problem
from regretopt.regret.search import RegretSearch
from regretopt.search import Pool
from regretopt.spaces.base import Capability, Point
from regretopt.spaces.scored import ScoredSpace


class InterviewState:
    """The feasible options and the belief about the weights that follow from a history, under one time budget.

    Args:
        problem: The problem as loaded.
        settings: The interview's settings.
        history: The replayed log.
        earlier: Another state of the same interview, whose results are reused where they still hold.
        recommended: The id of the option that was recommended when the interview was saved.
    """

    def __init__(
        self,
        problem: Problem,
        settings: InterviewSettings,
        history: History,
        earlier: InterviewState | None = None,
        recommended: str | None = None,
    ) -> None:
        self._saved_settings, self.history = settings, history
        self.settings = settings = settings.going_on(history.tolerance, history.k)
        """The settings in force, with the `k` and the margin that `go_on` may have changed."""
        self.budget = TimeBudget(settings.time_budget)
        self.bounds: WidenedBounds = WidenedBounds.of(
            problem, list(history.statements.values()), earlier.bounds if earlier else None
        )
        self.base: Problem = self.bounds.problem
        """The problem as loaded, with wider variable bounds if a requirement needs them."""
        statements = list(filter(self.bounds.holds, history.statements.values()))
        if earlier and earlier.base is not self.base:
            earlier = None  # the variable bounds changed, so no cached result holds
        with self.budget.stage():
            with self.budget.stage(Share.FEASIBLE_SET) as deadline:
                start = earlier.feasible if earlier else FeasibleSet.whole(self.base)
                self.feasible: FeasibleSet = start.after(statements, deadline)
                self.removed_picks: list[Statement] = self.feasible.picks_of_removed_parts(deadline)
                """The picks of parts that are no longer offered. They are set aside, so that the rest stays."""
                if self.removed_picks:
                    self.feasible = start.after([s for s in statements if s not in self.removed_picks], deadline)
            self.model: PersonalModel = PersonalModel.of(
                self.base, settings, statements, earlier.model if earlier else None
            )
            self.problem: Problem = self.model.problem
            """The problem with this person's wishes, favourites and satiation levels."""
            self.belief: Belief = Belief(
                self.problem, settings, statements, self.budget, earlier.belief if earlier else None
            )
            same = earlier if earlier and earlier.problem is self.problem else None
            self.space: ScoredSpace = (
                same.space
                if same and same.feasible is self.feasible
                else self.feasible.space.scored_by(self.problem.space.basis)
            )
            self._points: dict[str, Point | None] = same._points if same and same.space is self.space else {}
            self.wish_spaces: dict[tuple[str, ...], ScoredSpace] = (
                same.wish_spaces if same and same.space is self.space else {}
            )
            """The options that meet some of the wishes, by their rules. Filled as they are needed."""
            with self.budget.stage(Share.POOL) as deadline:
                self.pool: Pool = self._pool(same, recommended, deadline)

    def after(self, problem: Problem, events: Iterable[Event]) -> InterviewState:
        """Return the state that this whole log gives on the problem as loaded, reusing what still holds of this one."""
        return InterviewState(problem, self._saved_settings, History.of(events), self)

    def _pool(self, earlier: InterviewState | None, recommended: str | None, deadline: Deadline) -> Pool:
        """Build the pool of candidate options from which the searches start."""
        if earlier and earlier.feasible is self.feasible:
            return earlier.pool
        if self.belief.item_effects:  # only catalogs have item effects, and their pool is complete from the start
            return ItemEffectPool(
                Pool(self.space, self.problem.signs, deadline), [self.belief.item_effects], self.problem
            )
        if earlier and earlier.feasible.includes(self.feasible):
            return earlier.pool.narrowed(self.space, deadline)
        pool = Pool(self.space, self.problem.signs, deadline)
        if not pool.complete:
            # Start from the options already shown or found, in case there is no time to search for better ones.
            questions = self.history.questions.values()
            pool.add(self._points_of([recommended, *(asked.recommended for asked in questions)]))
            pool.add(
                point
                for asked in questions
                for at in range(len(asked.options))
                for point in self.still_feasible(asked.id, at)
            )
            pool.add(self.problem.known_plans(self.space, self.problem.signs))
        return pool

    def _points_of(self, ids: Iterable[object]) -> list[Point]:
        """Look up those of these ids that are still feasible, and cache the results."""
        names = [each for each in dict.fromkeys(ids) if isinstance(each, str)]
        self._points.update({name: self.space.find(name) for name in names if name not in self._points})
        return [point for name in names if (point := self._points[name])]

    def still_feasible(self, question: str, at: int) -> list[Point]:
        """Find an option of an earlier question among the feasible options. The list is empty if it is gone."""
        asked = self.history.questions[question]
        option = asked.question(self.problem).options[at]
        if not self.space.can(Capability.STATES):
            return self._points_of([option.id])  # only the space can read its ids
        return self._points_of(recognise(self.problem.instance, option, asked.options[at].key))

    @cached_property
    def shown_features(self) -> dict[str, Floats]:
        """The features of each answered question's options, by its id, where they can still be computed."""
        known = {observation.cut.name: observation.features for observation in self.belief.observations}
        for reply in self.history.all(Reply):
            with suppress(InputError):
                known[reply.subject] = (
                    known[reply.subject] if reply.subject in known else reply.asked.features(self.problem)
                )
        return known

    @property
    def requested_option(self) -> Point | None:
        """The option that the next question must be about, if there is one. It is on offer, unless it was critiqued."""
        if (request := self.history.request) is None:
            return None
        is_example = isinstance(request, Critiqued) and isinstance(self.base.instance.options, Catalog)
        return (self.problem.space if is_example else self.space).find(request.option)

    @property
    def set_aside(self) -> list[SetAside]:
        """The statements that no longer apply to the options."""
        cause = InputError("that part is no longer offered")
        restrictions = [
            *self.feasible.set_aside,
            *(SetAside.of(s.key, s.description, cause) for s in self.removed_picks),
        ]
        return [*self.bounds.set_aside, *restrictions, *self.model.set_aside, *self.belief.set_aside]

    def require_options(self, earlier: InterviewState | None = None) -> None:
        """Raise InfeasibleError, with the conflict, if no option is left or has a part picked since `earlier`."""
        new = [s for s in self.removed_picks if earlier and s is not earlier.history.statements.get(s.key)]
        with self.budget.stage() as deadline:
            self.feasible.after([*self.feasible.statements, *new], deadline).require_options(deadline)

    @property
    def has_options(self) -> bool:
        with self.budget.stage() as deadline:
            return not self.space.is_empty(deadline)

    @property
    def tolerance(self) -> float | None:
        """The max regret at which to stop, on the normalised scale."""
        stated = self.settings.tolerance if self.history.tolerance is None else self.history.tolerance
        return None if stated is None else self.problem.scale.border.inner_loss(stated)

    @property
    def margin(self) -> float:
        """The margin for close calls, on the normalised scale."""
        return self.problem.scale.border.inner_loss(self.settings.margin)

    def regret(self, deadline: Deadline) -> RegretSearch:
        """Set up a minimax regret search over the weights that are still possible."""
        # Listed options are searched afresh in milliseconds, and then the same log always gives the same question.
        pool = Pool(self.space, self.pool.signs) if self.pool.complete else self.pool
        return RegretSearch.over(pool, self.belief.weights, deadline, prove=False)

    def bayes(self, deadline: Deadline) -> BayesSearch:
        """Set up an expected utility search over the posterior sample."""
        return BayesSearch(self.pool, self.belief.posterior.sample, deadline=deadline, prove=False)
