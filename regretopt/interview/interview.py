"""The `Interview` class, which the library, the terminal and the HTTP service all drive.

Each method builds an event, appends it to the log, and derives a new `InterviewState` from the log.
"""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, overload

from pydantic import ValidationError

from regretopt import limits
from regretopt.api.fronts import trade_off_curve
from regretopt.deadline import TimeBudget
from regretopt.display import Displayed, Row, brief
from regretopt.errors import InfeasibleError, InputError, Named, RegretoptError, checked_keywords, located, one_of
from regretopt.explain.plans import show_as_plans
from regretopt.explain.plots import image_html
from regretopt.interview import storage, what_if
from regretopt.interview.belief.feasible import curved_criteria
from regretopt.interview.log import parsing
from regretopt.interview.log.answers import Answered, Reply
from regretopt.interview.log.events import AnyEvent, Continued, describe_step, last_step
from regretopt.interview.log.history import History, Said, SetAside, Undone, not_undone
from regretopt.interview.log.preferences import Assumed, Favoured, SatiationLevel, Wished
from regretopt.interview.log.questions import Answer, Asked, Question, Shown
from regretopt.interview.log.requirements import Considered, Critiqued, Required
from regretopt.interview.questions.openers import Opener, openers
from regretopt.interview.questions.overrides import likely_instead
from regretopt.interview.questions.stopping import (
    STOP_REASONS,
    Progress,
    Stop,
    progress,
    stop_names,
    stop_reason,
    stop_rules_of,
)
from regretopt.interview.questions.strategies import Strategy, StrategyName, next_question, strategy_name, strategy_of
from regretopt.interview.questions.view import answers_in
from regretopt.interview.report.document import Report, interview_report
from regretopt.interview.report.people import Presentation
from regretopt.interview.results import explanation
from regretopt.interview.results.certificate import certificate_for
from regretopt.interview.results.explanation import Explanation, Ranked, plot_seen
from regretopt.interview.results.likely import Likely
from regretopt.interview.results.recommendation import Recommendation, Recommender
from regretopt.interview.results.trade_offs import TradeOff, trade_offs
from regretopt.interview.settings import CUSTOM, InterviewSettings
from regretopt.interview.state import InterviewState
from regretopt.io.files import check_plot_path, read_json, save_chart, write_text
from regretopt.io.instances.schema import explain
from regretopt.io.priors import open_prior
from regretopt.model.options import Option
from regretopt.model.terms import Value
from regretopt.problem import Problem, with_solver
from regretopt.solvers.lp import narrowed
from regretopt.solvers.solver import AnySolver

logger = logging.getLogger(__name__)

TIE_SHARE = 0.02
"""The default tie margin, as a share of the utility scale."""
MARGIN_SHARE = 0.005
"""The default margin for close calls, as a share of the utility scale."""


class StaleQuestionError(InputError):
    """The question that was answered is not the one being asked."""


class Interview(Displayed):
    """Asks a person questions, learns their preferences, and recommends an option with a bound on its regret.

    A method that raises leaves the interview as it was. `to_frame()` gives a row for each answer.

    Args:
        problem: The options and criteria, from `load`.
        k: How many options a question has.
        seed: The seed of every random choice.
        strategy: How questions are chosen: a name in `STRATEGIES`, or a `Strategy`.
        stop: When to end: a name in `STOP_RULES`, a `StopRule`, or a list of which any one suffices. `tolerance`
            and `max_questions` hold besides, and `go_on` overrules it.
        shape: "curved" or "straight", for the criteria whose shape the instance leaves unstated.
        prior: "default", "uniform", a prior as a file or a dict, or a table of scenarios.
        context: What is known of the person, for a fitted prior.
        response: How the person chooses: "noiseless", "constant:P" or "logistic:G". By default it is learned.
        tolerance: Go on until `max_regret` is at most this.
        mistakes: The bounds hold even if this many answers are wrong. A whole ranking is one answer.
        margin: An answer claims only that what was put first is not worse than what follows by more than this. By
            default 0.5% of the scale, or a third of the tolerance if that is less, and 0 with `stop="proven"`.
        tie_margin: The most by which utilities differ in a tie. By default 2% of the scale.
        max_questions: The most questions to ask. By default 20, or 100 with a tolerance.
        time_budget: Seconds for each step, or None for no limit.
        solver: The solver for its MIPs. By default the one that `load` was given. It is not saved.
    """

    @checked_keywords
    def __init__(
        self,
        problem: Problem,
        k: int = 2,
        seed: int = 0,
        *,
        strategy: StrategyName | Strategy = "default",
        stop: Stop = "default",
        shape: Literal["curved", "straight"] | None = None,
        prior: Any = None,
        context: Mapping[str, Value] | None = None,
        response: str | None = None,
        tolerance: float | None = None,
        mistakes: int = 0,
        margin: float | None = None,
        tie_margin: float | None = None,
        max_questions: int | None = None,
        time_budget: float | None = 2.0,
        solver: AnySolver | None = None,
    ) -> None:
        prior, problem = open_prior(prior, with_solver(problem, solver), context)
        chooser, rules = strategy_of(strategy), stop_rules_of(stop)
        default_margin = 0.0 if "proven" in stop_names(rules) else problem.scale.border.loss(MARGIN_SHARE)
        try:
            settings = InterviewSettings(
                k=k,
                seed=seed,
                strategy=strategy_name(chooser),
                stop=stop_names(rules),
                curved=curved_criteria(problem, shape and one_of("shape", shape, ("curved", "straight"))),
                prior=prior,
                context=dict(context or {}),
                response=response,
                tolerance=tolerance,
                mistakes=mistakes,
                margin=default_margin if margin is None else margin,
                margin_is_default=margin is None,
                tie_margin=problem.scale.border.loss(TIE_SHARE) if tie_margin is None else tie_margin,
                max_questions=max_questions,
                time_budget=time_budget,
            )
        except ValidationError as error:
            raise explain(error) from None
        if problem.orders is None:
            problem.require_criteria()
        settings = settings.going_on(settings.tolerance, None)
        self._open(storage.Opened(problem, settings, [], InterviewState(problem, settings, History()), chooser, rules))

    def _open(self, opened: storage.Opened) -> None:
        self.problem, self.settings, self._events = opened.problem, opened.settings, opened.events
        self._strategy, self._stop = opened.strategy, opened.stop
        self._prior_set_aside = opened.set_aside
        self._recommender = Recommender(opened.state)
        self._still_current: tuple[InterviewState, Asked] | None = None
        self._latest_likely: Likely | None = None

    @property
    def _state(self) -> InterviewState:
        return self._recommender.state

    def _after(self, *events: AnyEvent) -> InterviewState:
        """Return the state that these further events would give, without recording them."""
        return self._state.after(self.problem, [*self._events, *events])

    def _log(self, *events: AnyEvent, must_leave_options: bool = False) -> None:
        """Record events. The new state is built first, so nothing is recorded if that fails."""
        state = self._after(*events)
        if must_leave_options:
            state.require_options(self._state)
        self._commit(state, *events)

    def _commit(self, state: InterviewState, *events: AnyEvent) -> None:
        self._events += events
        self._recommender = Recommender(state)

    def ask(self) -> Question | None:
        """Return the pending question, or choose a new one. Returns None when a stop rule holds."""
        with self._state.budget.stage():
            if (pending := self._pending) is None and not self._stops():
                pending = self._new_question()
        if pending is None:
            return None
        question = pending.question(self.problem)
        show_as_plans(question, self.problem, question.options)
        return question

    def _new_question(self) -> Asked | None:
        """Have the strategy choose a question, and record it. Returns None if nothing is left to ask."""
        state, recommender = self._state, self._recommender
        if self._strategy is None:
            raise InputError("this interview was saved with a strategy of your own: load it with strategy=")
        if (found := next_question(recommender, self._strategy)) is None:
            recommender.out_of_questions = True
            self._stops()
            return None
        points, purpose = found
        best = state.space.option(recommender.choice_among(points)).id if purpose == "unlike" else None
        asked = Asked(
            id=f"q{1 + sum(isinstance(event, Asked) for event in self._events)}",
            options=tuple(Shown.of(state.problem, state.space.option(point)) for point in points),
            column_units=self.problem.column_units,
            criterion_units={name: unit for name, unit in self.problem.criterion_units.items() if unit},
            max_regret=state.problem.scale.border.loss(recommender.choice.upper),
            recommended=best or recommender.remembered_id,
            purpose=purpose,
        )
        self._events.append(asked)
        state.history.ask(asked)
        self._still_current = state, asked
        logger.info("question %s: %d options, max regret %.6g", asked.id, len(points), asked.max_regret)
        return asked

    def _stops(self) -> bool:
        """Check the stop rules, and remember the reason if one holds."""
        recommender = self._recommender
        if recommender.stopped is None and (reason := stop_reason(recommender, self._stop)):
            recommender.stopped = reason
            # The reason of a user's own rule may quote the person, so it is not logged.
            logged = reason if reason in STOP_REASONS else CUSTOM
            logger.info("stopped after %d answers: %s", len(self._replies), logged)
        return recommender.stopped is not None

    @property
    def _pending(self) -> Asked | None:
        """The question that awaits an answer, unless one of its options has changed since it was asked."""
        if (asked := self._state.history.pending) is None:
            return None
        if self._still_current != (self._state, asked) and not asked.is_current(self.problem, self._state.space):
            return None
        self._still_current = self._state, asked
        return asked

    def tell(
        self,
        question: Question | str,
        choice: int | str | Sequence[int] | None = None,
        *,
        best: int | None = None,
        worst: int | None = None,
    ) -> None:
        """Answer the pending question. Repeating an answer does nothing.

        Args:
            question: The question from `ask`, or its id.
            choice: The index of the preferred option; a list of indices, best first, which may rank only the top;
                "tie" if they are about equally good; "none" to rule all of them out; or "skip".
            best: In place of `choice`, the index of the best option.
            worst: With `best`, the index of the worst option.

        Raises:
            StaleQuestionError: The question is not the pending one, or already has another answer.
        """
        answer, pending = parsing.answer(question, choice, best, worst), self._state.history.pending
        if (earlier := self._replies.get(answer.question)) is not None:
            if answer.is_same_as(earlier):
                return
            raise StaleQuestionError(f"question {answer.question} already has another answer; revise it instead")
        if pending is None or pending.id != answer.question:
            raise StaleQuestionError(f"question {answer.question!r} is not the one being asked")
        if answer.choice == "none":
            answer = _with_rivals(answer, self._recommender)
        self._log_answer(answer)

    def revise(
        self,
        question: Question | str,
        choice: int | str | Sequence[int] | None = None,
        *,
        best: int | None = None,
        worst: int | None = None,
    ) -> None:
        """Change the answer to any earlier question. The arguments are those of `tell`."""
        answer = parsing.answer(question, choice, best, worst)
        if answer.question not in self._replies:
            raise StaleQuestionError(f"question {answer.question!r} has no answer to change")
        if answer.is_same_as(self._replies[answer.question]):
            return
        if answer.choice == "none":
            with suppress(InputError, InfeasibleError):  # its options may be gone, and rivals are only a hint
                answer = _with_rivals(answer, self._recommender_at(answer.question))
        self._log_answer(answer)

    def _recommender_at(self, question: str) -> Recommender:
        """Rebuild the recommender as it was when this question was asked."""
        asked = self._state.history.questions[question]
        before = takewhile(lambda event: event is not asked, not_undone(self._events))
        state = self._state.after(self.problem, [*before, asked])
        state.require_options()
        return Recommender(state)

    def _log_answer(self, answer: Answered) -> None:
        """Record an answer. `log.answers.Preferred.observation` then turns a choice into a cut on the weights.

        If the chosen option is one that a critique asked for, the critique also becomes a requirement.
        """
        history = self._state.history
        request, asked = history.requests.get(answer.question), history.questions[answer.question]
        chosen = next((option.id for at, option in enumerate(asked.options) if at == answer.choice), None)
        if isinstance(request, Critiqued) and chosen is not None:
            for limit in parsing.confirmed_limits(self._state, request, asked, chosen):
                limited = answer.model_copy(update={"required": (limit,)})
                # The requirement must leave the chosen option on offer, which a change since the question can prevent.
                if (state := self._after(limited)).space.find(chosen) is not None:
                    self._commit(state, limited)
                    return
        self._log(answer, must_leave_options=answer.choice == "none")

    @property
    def _replies(self) -> dict[str, Reply]:
        return {reply.subject: reply for reply in self._state.history.all(Reply)}

    def withdraw(self, question: Question | str) -> None:
        """Take back the answer to any earlier question. If it was the latest answer, the question is asked again."""
        self._log(parsing.revision([Said(Reply.kind, parsing.question_id(question))], reopen=True))

    def require(self, rule: str, replace: bool = False) -> None:
        """Offer only the options that satisfy a rule.

        Args:
            rule: For example `price <= 500`.
            replace: Whether a bound replaces earlier bounds in the same direction on the same name. An `==` or
                an `in` then replaces an earlier one of either.

        Raises:
            InfeasibleError: No option would be left. Its `conflict` lists the rules that cannot hold together.
        """
        required = Required.of(rule, self.problem)
        if replace and (revised := parsing.replacing(self._state.history, rule, required)):
            self._log(revised, must_leave_options=True)
        elif required not in self._state.feasible.statements:
            self._log(required, must_leave_options=True)

    def exchange(self, give_up: Iterable[Said], rules: Iterable[str]) -> None:
        """Take back some of `statements` and require these rules, as one step that `undo` reverses."""
        revised = parsing.revision(give_up, (Required.of(rule, self.problem) for rule in rules))
        if revised.remove or any(each not in self._state.feasible.statements for each in revised.add):
            self._log(revised, must_leave_options=True)

    def assume(self, relation: str) -> None:
        """State a linear relation between weights. Unlike an answer, it is never treated as a possible mistake."""
        assumed = Assumed(relation=relation)
        self._state.problem.require_criteria()
        narrowed(self._state.belief.certain, [assumed.certainty(self._state.problem)])
        if relation not in self.assumptions:
            self._log(assumed)

    @property
    def openers(self) -> list[Opener]:
        """The things that are worth asking directly and are not yet settled: a budget, a favourite, an ideal value."""
        return openers(self._state)

    @property
    def unstated(self) -> list[Opener]:
        """The `openers` that ask for a favourite or an ideal value. Without them, rankings may not close the bound."""
        return [opener for opener in self.openers if opener.kind != "budget"]

    def settle(self, opener: Opener, value: Value | None) -> None:
        """Answer one of `openers`, replacing any earlier answer to it.

        A value of None means that there is no budget, or that the criterion does not matter.
        """
        if not isinstance(opener, Opener):
            raise InputError(f"settle takes one of `openers`, not {brief(opener)}")
        if opener.kind != "budget":
            self._log_preference(parsing.favourite(self.problem, opener.name, value))
        elif value is not None:
            self.require(parsing.budget(self.problem, opener.name, value), replace=True)
        elif event := parsing.no_budget(self._state, opener.name):
            self._log(event)

    def wish(self, rule: str, *, instead_of: Said | None = None) -> None:
        """State a preference that rules no option out.

        `name == value` names the favourite level of a criterion with `prefer = "any"`, or the best value of one with
        `prefer = "ideal"`. Any other rule becomes a new yes-or-no criterion, whose weight is learned like the others.

        Args:
            rule: For example `battery >= 30`.
            instead_of: One of `statements` to take back, in the same step.
        """
        event = parsing.wish(self._state, rule)
        if instead_of is None:
            self._log_preference(event)
        elif not isinstance(instead_of, Said):
            raise InputError(f"instead_of takes one of `statements`, not {brief(instead_of)}")
        else:
            self._log_keeping_statements(parsing.revision([instead_of], [event]), event.key)

    def enough(self, name: str, value: Value) -> None:
        """State that doing better than this value or level of a criterion is worth nothing more."""
        self._log_preference(parsing.enough(self.problem, name, value))

    def ignore(self, name: str) -> None:
        """State that a criterion does not matter."""
        self._log_preference(parsing.favourite(self.problem, name, None))

    def _log_preference(self, event: Favoured | SatiationLevel | Wished) -> None:
        """Record a change to the utility model, unless it repeats one or makes a stated preference meaningless."""
        if (earlier := self._state.history.statements.get(event.key)) and earlier.subject == event.subject:
            return
        self._log_keeping_statements(event, event.key)

    def _log_keeping_statements(self, event: AnyEvent, key: tuple[str, str]) -> None:
        """Record an event, unless the statement with this key, or one that applied before, would be set aside."""
        state, before = self._after(event), {(each.kind, each.subject) for each in self._state.set_aside}
        for lapsed in state.set_aside:
            # An answer about options that are gone may be set aside. What was stated outright must still apply.
            if lapsed.kind != Reply.kind and (lapsed.kind, lapsed.subject) not in before - {key}:
                raise self._refusal(event, lapsed.cause)
        self._commit(state, event)

    def _refusal(self, event: AnyEvent, cause: str) -> InputError:
        """Return the error for a preference that cannot be applied, with the reason that a customer reads."""
        error = InputError(cause)
        if not isinstance(event, Favoured | SatiationLevel):
            return error
        try:
            scale = event.reshaped(self.problem.scale, self.problem)
        except InputError as own:
            error.reason = own.reason
            return error
        # It is sound by itself, so the weights that the owner or the person stated rule it out.
        is_ignored = scale.axes[scale.index(event.criterion)].is_ignored
        return error.because("alwaysCounts", name=Named(event.criterion)) if is_ignored else error

    def critique(self, option: Option | str, name: str, direction: Literal["more", "less"]) -> None:
        """Have the next question compare this option with a similar one that has more, or less, of something.

        `name` is a criterion or a column. If the other option is then chosen, having at least, or at most, as much
        as the chosen one becomes one of the `requirements`. A product of a catalog need not be on offer itself. The
        question then has only similar ones.
        """
        self._log_request(parsing.critique(self._state, option, name, direction))

    def consider(self, option: Option | str) -> None:
        """Have the next question compare this option with the best one so far."""
        self._log_request(parsing.consider(self._state, option))

    def _log_request(self, request: Considered | Critiqued) -> None:
        self._state.problem.require_criteria()
        if request != self._state.history.request:
            self._log(request)

    def is_on_offer(self, option: Option | str) -> bool:
        """Return whether the option meets the requirements and was not ruled out by the answer "none"."""
        return self._state.feasible.space.raw.find(option.id if isinstance(option, Option) else option) is not None

    def retract(self, said: Said) -> None:
        """Take back one of `statements`."""
        if not isinstance(said, Said):
            raise InputError(f"retract takes one of `statements`, not {brief(said)}")
        self._log(parsing.revision([said]))

    def go_on(self, tolerance: float = 0.0, k: int | None = None, max_questions: int | None = None) -> None:
        """Keep asking until `max_regret` is at most the tolerance. Settle what is `unstated` first.

        A margin that was left unstated shrinks to a third of the tolerance if that is less, for earlier answers too.

        Args:
            tolerance: The bound at which to stop.
            k: How many options a question has from now on. Rankings of four close the bound far sooner than pairs.
            max_questions: The most further questions. By default the interview's own limit, counted afresh.
        """
        limits.within("tolerance", tolerance, 0, 1e300)
        if k is not None:
            limits.whole("k", k, 2, limits.SET_SIZE)
        if max_questions is not None:
            limits.whole("max_questions", max_questions, 0, limits.QUESTIONS)
        self._log(Continued(tolerance=tolerance, k=k, max_questions=max_questions))

    @property
    def progress(self) -> Progress | None:
        """How far the bound has closed towards the tolerance, or None if there is no tolerance."""
        return progress(self._recommender)

    @property
    def k(self) -> int:
        """How many options a question has now, which `go_on` may have changed."""
        return self._state.settings.k

    @property
    def margin(self) -> float:
        """The margin for close calls that the bounds now allow for, in the units of `max_regret`."""
        return self._state.settings.margin

    def undo(self) -> Said:
        """Take back the last step.

        Returns:
            What was taken back. Besides the kinds of `statements`, its kind may be `critique`, `option to consider`,
            `no budget`, `continuation`, or `retraction`, whose value is the kind of the statement that holds again.
        """
        if not self.can_undo:
            raise InputError("there is nothing to undo").because("nothingToUndo")
        step = last_step(self._events)
        self._log(Undone())
        return describe_step(step)

    def lift(self, rule: str) -> None:
        """Drop one of `requirements`."""
        self._log(parsing.revision([Said(Required.kind, rule)]))

    def fix(self, name: str, value: Value = True) -> None:
        """Require that an attribute has this value."""
        self.require(parsing.compared(self.problem, name, "==", value))

    def forbid(self, name: str, value: Value = True) -> None:
        """Require that an attribute does not have this value."""
        self.require(parsing.compared(self.problem, name, "!=", value))

    def possible(self, name: str) -> list[Value]:
        """Return the values of an attribute or column that some remaining option has."""
        return self.possible_values([name])[name]

    def possible_values(self, names: Iterable[str]) -> dict[str, list[Value]]:
        """Return `possible` for several names, within one time budget.

        A value that is still undecided when the time runs out counts as possible.
        """
        return what_if.possible_values(self.problem, self._state, names)

    @property
    def _likely(self) -> Likely:
        if self._latest_likely is None or self._latest_likely.recommender is not self._recommender:
            self._latest_likely = Likely(self._recommender)
        return self._latest_likely

    def likely(self) -> Option:
        """Return the valid build that this person most likely wants, by the past orders.

        It meets every requirement, and the wishes and favourites that can be met. Once the person has chosen between
        builds, it is the recommendation. Without orders, this and the next three raise InputError.
        """
        return self._likely.option

    @overload
    def chances(self, name: str) -> dict[Value, float]: ...
    @overload
    def chances(self) -> dict[str, dict[Value, float]]: ...
    def chances(self, name: str | None = None) -> dict[Value, float] | dict[str, dict[Value, float]]:
        """Return the probability of each value of a variable, given all that was said. It is 0 only if impossible.

        Without a name, returns those of every variable, by name.
        """
        return self._likely.all_chances() if name is None else self._likely.chances_of(name)

    @property
    def open_choices(self) -> tuple[str, ...]:
        """The variables that can still take several values, first the one whose answer would settle the most."""
        return self._likely.open_choices

    @property
    def next_choice(self) -> str | None:
        """The variable whose answer would settle the most, or None if all are settled."""
        return next(iter(self.open_choices), None)

    def complete(self, choice: str | Mapping[str, Value]) -> Recommendation:
        """Recommend the option of least max regret among those that fit a partial choice. Nothing is recorded.

        Args:
            choice: Values by the names of their attributes, or a rule.

        Raises:
            InfeasibleError: No remaining option fits.
        """
        return what_if.complete(self.problem, self._state, self._events, choice)

    def why_not(self, choice: str | Mapping[str, Value]) -> list[str]:
        """Return a minimal set of rules that makes a partial choice impossible, or an empty list if it is possible.

        `choice` is as in `complete`. Nothing is recorded.
        """
        return what_if.why_not(self.problem, self._state, self._events, choice)

    def recommend(self, k: int = 1) -> Recommendation:
        """Return the best option so far, in a shortlist of `k`, with a bound on its regret."""
        limits.whole("k", k, 1, limits.SET_SIZE)
        self._state.require_options()
        best = self._recommender.recommend(k)
        show_as_plans(best, self.problem, best.options, whole=True)
        return best

    def certificate(self) -> dict[str, Any]:
        """Return a proof of the recommendation's `max_regret`, as data that JSON can hold and `verify` checks.

        Raises:
            InputError: There is none, since the options cannot be listed. The message says why.
        """
        self._state.problem.require_criteria()
        best = self.recommend()
        return certificate_for(best.option, {None: (self._state, best.max_regret)})

    def trade_offs(self, name: str) -> list[TradeOff]:
        """Return how much of this criterion one unit of each other is worth, at the recommendation.

        A criterion that is the same for every option is left out.

        Raises:
            InputError: The criterion is not a number with a direction, or a change in it is worth nothing there.
        """
        values = self._state.problem.raw_values(self.recommend().option.id)
        with TimeBudget(self.settings.time_budget).stage() as deadline:
            return trade_offs(self._state, values, name, deadline)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the decision report: one HTML file that explains the recommendation, and holds its certificate.

        Raises:
            InputError: The file exists, and is not an earlier report.
        """
        self._report(Presentation(self.problem)).save(path)

    def _report(self, shown: Presentation) -> Report:
        self._state.problem.require_criteria()
        return interview_report(self._recommender, self.recommend(), shown, self.certificate)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """Draw the options seen so far and the recommendation, and return the matplotlib figure.

        They are drawn on the front for an LP with two objectives, and otherwise on parallel axes.
        With a `path`, the figure is also saved as PNG, SVG or PDF.
        """
        self._state.problem.require_criteria()
        check_plot_path(None if path is None else Path(path))
        figure = plot_seen(self._state, self.recommend().option)
        if path is not None:
            save_chart(figure, Path(path))
        return figure

    def explain(self, rival: Option | str | None = None) -> Explanation:
        """Explain why the recommendation beats a rival option, by default the likeliest other one to be best."""
        self._state.problem.require_criteria()
        self.recommend()
        with TimeBudget(self.settings.time_budget).stage() as deadline:
            return explanation.explain(self._recommender, rival.id if isinstance(rival, Option) else rival, deadline)

    def ranking(self, size: int = 10) -> list[Ranked]:
        """Return the best options, the recommendation first, each with its chance of being the best."""
        self._state.problem.require_criteria()
        limits.whole("size", size, 1, limits.RANKING)
        self.recommend()
        with TimeBudget(self.settings.time_budget).stage() as deadline:
            return explanation.ranking(self._recommender, size, deadline)

    @property
    def stop_reason(self) -> str | None:
        """The name of the stop rule that holds, or None if the interview goes on."""
        return None if self._pending else self._recommender.stopped or stop_reason(self._recommender, self._stop)

    @property
    def answers(self) -> list[Answer]:
        """The answers that have not been taken back, oldest first."""
        return answers_in(self._state)

    @property
    def requirements(self) -> list[str]:
        """The rules that the person currently requires."""
        return [required.rule for required in self._state.history.all(Required)]

    @property
    def assumptions(self) -> list[str]:
        """The relations between weights that are currently assumed."""
        return [assumed.relation for assumed in self._state.history.all(Assumed)]

    @property
    def statements(self) -> list[Said]:
        """All that was said and not taken back, oldest first: answers, requirements, wishes and the rest."""
        return [statement.said() for statement in self._state.history.statements.values()]

    @property
    def set_aside(self) -> list[SetAside]:
        """The statements that no longer apply because the options have changed. They stay in the log."""
        return [*self._prior_set_aside, *self._state.set_aside]

    @property
    def can_undo(self) -> bool:
        """Whether there is a step to take back."""
        return self._state.history.steps > 0

    @property
    def conflict(self) -> list[Answer]:
        """A smallest set of answers that cannot all hold; empty when there is none."""
        ids = self._state.belief.conflict
        return [answer for answer in self.answers if answer.question.id in ids] if ids else []

    @property
    def events(self) -> tuple[AnyEvent, ...]:
        """The whole log, oldest event first, including what was taken back."""
        return tuple(self._events)

    def catch_up(self, events: Sequence[Mapping[str, Any]]) -> None:
        """Take in events that another copy of this interview added to their shared log."""
        self._log(*storage.read_events(events))

    def to_dict(self) -> dict[str, Any]:
        """Return the settings and the log as data that JSON can hold."""
        return storage.record_of(self.problem, self.settings, self._events, self._recommender.remembered_id)

    @classmethod
    @checked_keywords
    def from_dict(
        cls,
        data: object,
        problem: Problem,
        *,
        strategy: StrategyName | Strategy | None = None,
        stop: Stop | None = None,
    ) -> Interview:
        """Resume an interview from what `to_dict` returned. The other arguments are those of `load`."""
        interview = cls.__new__(cls)
        interview._open(storage.open_record(data, problem, strategy, stop))
        return interview

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the interview to a JSON file, which `load` reads."""
        write_text(Path(path), json.dumps(self.to_dict(), indent=1))

    @classmethod
    @checked_keywords
    def load(
        cls,
        path: str | os.PathLike[str],
        problem: Problem,
        *,
        strategy: StrategyName | Strategy | None = None,
        stop: Stop | None = None,
        solver: AnySolver | None = None,
    ) -> Interview:
        """Resume an interview from a file that `save` wrote.

        A strategy or stop rule of your own is never saved. Unless you pass it again, the interview opens and
        recommends, but raises InputError when it needs that object to go on.

        Args:
            path: The file.
            problem: The problem as it is today. If its options have changed, the statements that no longer apply are
                listed in `set_aside`.
            strategy: A strategy to use in place of the saved one.
            stop: Stop rules to use in place of the saved ones.
            solver: The solver for its MIPs. By default the problem's own.
        """
        with located(path):
            return cls.from_dict(read_json(Path(path)), with_solver(problem, solver), strategy=strategy, stop=stop)

    def _repr_html_(self) -> str:
        """Show the answers and, for an LP with two objectives, the plot of its front."""
        picture = ""
        with suppress(RegretoptError):  # there may be no option to recommend
            if trade_off_curve(self.problem) is not None:
                picture = image_html(self.plot(), "The front, with the plans seen and the recommendation")
        return super()._repr_html_() + picture

    def _facts(self) -> Row:
        said = {"answers": len(self._replies), "requirements": self.requirements or None}
        return {"problem": self.problem.name, "k": self.k, "strategy": self.settings.strategy, **said}

    def _rows(self) -> list[Row]:
        return [
            {
                "question": answer.question.id,
                "options": tuple(option.id for option in answer.question.options),
                "choice": answer.choice,
                **({"ranking": answer.ranking} if answer.ranking else {}),
                **({} if answer.worst is None else {"worst": answer.worst}),
                "max_regret_before": answer.max_regret_before,
            }
            for answer in self.answers
        ]


def _with_rivals(answer: Answered, recommender: Recommender) -> Answered:
    """Add to the answer "none" the options that were then the likeliest to be best instead."""
    state = recommender.state
    rivals = map(state.space.option, likely_instead(recommender, state.history.questions[answer.question]))
    return answer.model_copy(update={"rivals": tuple(Shown.of(state.problem, each) for each in rivals)})
