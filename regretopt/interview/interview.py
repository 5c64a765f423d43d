"""The interview that the library, the terminal and the HTTP service all drive."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from regretopt import limits
from regretopt.bayes.priors import Default
from regretopt.deadline import TimeBudget
from regretopt.display import Displayed, Row, brief
from regretopt.errors import InfeasibleError, InputError, checked_keywords, located, one_of
from regretopt.explain.plans import show_as_plans
from regretopt.interview.belief.feasible import curved_criteria
from regretopt.interview.log import parsing
from regretopt.interview.log.answers import Answered, Reply
from regretopt.interview.log.events import AnyEvent, Continued, last_step, retold
from regretopt.interview.log.history import History, Said, SetAside, Undone, standing
from regretopt.interview.log.preferences import Assumed, Favoured, SatiationLevel, Wished
from regretopt.interview.log.questions import Answer, Asked, Choice, Question, Shown
from regretopt.interview.log.requirements import Considered, Critiqued, Required
from regretopt.interview.questions.openers import Opener, openers
from regretopt.interview.questions.overrides import likely_instead
from regretopt.interview.questions.stopping import STOP_REASONS, Stop, StopRule, stop_names, stop_reason, stop_rules_of
from regretopt.interview.questions.strategies import Strategy, StrategyName, next_question, strategy_name, strategy_of
from regretopt.interview.questions.view import answers_in
from regretopt.interview.results import explanation
from regretopt.interview.results.explanation import Explanation, Ranked, plot_seen
from regretopt.interview.results.recommendation import Recommendation, recommend
from regretopt.interview.results.recommender import Recommender
from regretopt.interview.settings import CUSTOM, InterviewSettings
from regretopt.interview.state import InterviewState
from regretopt.interview.storage import Record, read_events
from regretopt.io.files import check_plot_path, read_json, save_chart, write_text
from regretopt.io.instances.schema import explain
from regretopt.io.priors import open_prior
from regretopt.io.records import SavedScale
from regretopt.model.options import Option
from regretopt.model.terms import Value
from regretopt.problem import Problem, with_solver
from regretopt.solvers.lp import narrowed
from regretopt.solvers.solver import AnySolver

logger = logging.getLogger(__name__)

TIE_SHARE = 0.02


class StaleQuestionError(InputError):
    """An answer to a question that is not the one being asked."""


class Interview(Displayed):
    """Asks, learns and recommends. A step that raises leaves it as it was. Its frame has a row for each answer.

    Args:
        problem: From `load`.
        k: How many options a question has.
        seed: Seeds everything random.
        strategy: How questions are chosen: a name in `STRATEGIES`, or a `Strategy`.
        stop: When to end: a name in `STOP_RULES`, a `StopRule`, or a list of which any one suffices. `tolerance`
            and `max_questions` hold besides, and `go_on` overrules it.
        shape: "curved" or "straight", for the criteria whose shape the instance leaves unstated.
        prior: "default", "uniform", a prior as a file or a dict, or a table of scenarios.
        context: What is known of the person, for a fitted prior.
        response: How they choose: "noiseless", "constant:P" or "logistic:G". By default it is learned.
        tolerance: Go on until `max_regret` is at most this.
        mistakes: The bounds hold even if this many answers are wrong.
        tie_margin: The most by which utilities differ in a tie. By default 2% of the scale.
        max_questions: By default 20, or 100 with a tolerance.
        time_budget: Seconds for each step, or None for no limit.
        solver: For its MIPs. By default the one that `load` was given. It is not saved.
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
        tie_margin: float | None = None,
        max_questions: int | None = None,
        time_budget: float | None = 2.0,
        solver: AnySolver | None = None,
    ) -> None:
        prior, problem = open_prior(prior, with_solver(problem, solver), context)
        chooser, rules = strategy_of(strategy), stop_rules_of(stop)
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
                tie_margin=problem.scale.border.loss(TIE_SHARE) if tie_margin is None else tie_margin,
                max_questions=max_questions,
                time_budget=time_budget,
            )
        except ValidationError as error:
            raise explain(error) from None
        self._strategy: Strategy | None = chooser
        self._stop: list[StopRule] | None = rules
        self._open(problem, settings, [])

    def _open(
        self, problem: Problem, settings: InterviewSettings, events: list[AnyEvent], recommended: str | None = None
    ) -> None:
        problem.require_criteria()
        self.problem, self.settings, self._events = problem, settings, events
        self._advice = Recommender(InterviewState(problem, settings, History.of(events), recommended=recommended))
        self._lapsed_prior: list[SetAside] = []
        self._still_current: tuple[InterviewState, Asked] | None = None

    @property
    def _step(self) -> InterviewState:
        return self._advice.step

    def _after(self, *events: AnyEvent) -> InterviewState:
        return InterviewState(self.problem, self._step.settings, History.of([*self._events, *events]), self._step)

    def _log(self, *events: AnyEvent, must_leave_options: bool = False) -> None:
        step = self._after(*events)
        if must_leave_options:
            step.require_options()
        self._events += events
        self._advice = Recommender(step)

    def ask(self) -> Question | None:
        """The pending question, or a new one. None when a stop rule holds."""
        step, advice = self._step, self._advice
        with step.budget.stage():
            if (pending := self._pending) is None and not self._stops():
                if self._strategy is None:
                    raise InputError("this interview was saved with a strategy of your own: load it with strategy=")
                if (found := next_question(advice, self._strategy)) is None:
                    advice.out_of_questions = True
                    self._stops()
                    return None
                points, purpose = found
                best = (
                    step.space.option(advice.choice.points[0]).id if purpose == "unlike" else advice.worth_remembering
                )
                pending = Asked(
                    id=f"q{1 + sum(isinstance(event, Asked) for event in self._events)}",
                    options=tuple(Shown.of(step.problem, step.space.option(point)) for point in points),
                    column_units=self.problem.column_units,
                    criterion_units={name: unit for name, unit in self.problem.criterion_units.items() if unit},
                    max_regret=step.problem.scale.border.loss(advice.choice.upper),
                    recommended=best,
                    purpose=purpose,
                )
                self._events.append(pending)
                step.history.ask(pending)
                self._still_current = step, pending
                logger.info("question %s: %d options, max regret %.6g", pending.id, len(points), pending.max_regret)
        if pending is None:
            return None
        question = pending.question(self.problem)
        show_as_plans(question, self.problem, question.options)
        return question

    def _stops(self) -> bool:
        advice = self._advice
        if advice.stopped is None and (reason := stop_reason(advice, self._stop)):
            advice.stopped = reason
            # A user's own reason may quote the person.
            logger.info(
                "stopped after %d answers: %s", len(self._choices), reason if reason in STOP_REASONS else CUSTOM
            )
        return advice.stopped is not None

    @property
    def _pending(self) -> Asked | None:
        """Unless any of its options has changed since."""
        if (asked := self._step.history.pending) is None:
            return None
        if self._still_current != (self._step, asked) and not asked.is_current(self.problem, self._step.space):
            return None
        self._still_current = self._step, asked
        return asked

    def tell(self, question: Question | str, choice: int | str) -> None:
        """Answer the pending question with the index chosen, "tie", "none" or "skip". Repeating it does nothing."""
        answer, pending = self._answer(question, choice), self._step.history.pending
        if (earlier := self._choices.get(answer.question)) == answer.choice:
            return
        if earlier is not None:
            raise StaleQuestionError(f"question {answer.question} already has another answer; revise it instead")
        if pending is None or pending.id != answer.question:
            raise StaleQuestionError(f"question {answer.question!r} is not the one being asked")
        if answer.choice == "none":
            answer = _with_rivals(answer, self._advice)
        self._log_answer(answer)

    def revise(self, question: Question | str, choice: int | str) -> None:
        """Change any earlier answer."""
        answer = self._answer(question, choice)
        if answer.question not in self._choices:
            raise StaleQuestionError(f"question {answer.question!r} has no answer to change")
        if self._choices[answer.question] == answer.choice:
            return
        if answer.choice == "none":
            with suppress(InputError, InfeasibleError):  # the options of then may be gone, and rivals are only a hint
                answer = _with_rivals(answer, self._advice_at(answer.question))
        self._log_answer(answer)

    def _advice_at(self, question: str) -> Recommender:
        """The advice as it was when this question was asked."""
        asked = self._step.history.questions[question]
        before = takewhile(lambda event: event is not asked, standing(self._events))
        step = InterviewState(self.problem, self._step.settings, History.of([*before, asked]), self._step)
        step.require_options()
        return Recommender(step)

    def _log_answer(self, answer: Answered) -> None:
        """Choosing an option that a critique asked for makes the critique a requirement."""
        history = self._step.history
        request, shown = history.requests.get(answer.question), history.questions[answer.question].options
        chosen = next((option.id for at, option in enumerate(shown) if at == answer.choice), None)
        if isinstance(request, Critiqued) and chosen not in (None, request.option):
            limited = answer.model_copy(update={"required": (request.requirement,)})
            # The requirement must leave the chosen option on offer, which a change since the question can prevent.
            if (step := self._after(limited)).space.find(chosen) is not None:
                self._events.append(limited)
                self._advice = Recommender(step)
                return
        self._log(answer, must_leave_options=answer.choice == "none")

    @property
    def _choices(self) -> dict[str, Choice]:
        return {reply.subject: reply.choice for reply in self._step.history.all(Reply)}

    @staticmethod
    def _answer(question: Question | str, choice: Any) -> Answered:
        is_index = isinstance(choice, Integral) and not isinstance(choice, bool)
        if not is_index and choice not in ("tie", "none", "skip"):
            raise InputError(f'an answer is an index, "tie", "none" or "skip", not {choice!r}')
        return Answered(question=_id_of(question), choice=int(choice) if is_index else choice)

    def withdraw(self, question: Question | str) -> None:
        """Forget any earlier answer."""
        self._log(parsing.revision([Said(Reply.kind, _id_of(question))], reopen=True))

    def require(self, rule: str, replace: bool = False) -> None:
        """Offer only options that satisfy the rule. Raises InfeasibleError, with the conflict, if none would.

        With `replace`, a bound takes the place of those in the same direction on the same name, and `==` of `==`.
        """
        required = Required.of(rule, self.problem)
        if replace and (revised := parsing.replacing(self._step.history, rule, required)):
            self._log(revised, must_leave_options=True)
        elif required not in self._step.history.all(Required):
            self._log(required, must_leave_options=True)

    def exchange(self, give_up: Iterable[Said], rules: Iterable[str]) -> None:
        """Take back some of `statements` and require these rules, as one step to undo."""
        revised = parsing.revision(give_up, (Required.of(rule, self.problem) for rule in rules))
        if revised.remove or any(each not in self._step.history.all(Required) for each in revised.add):
            self._log(revised, must_leave_options=True)

    def assume(self, relation: str) -> None:
        """State a linear relation between weights. Unlike an answer, it is never doubted."""
        assumed = Assumed(relation=relation)
        narrowed(self._step.belief.certain, [assumed.certainty(self._step.problem)])
        if relation not in self.assumptions:
            self._log(assumed)

    @property
    def openers(self) -> list[Opener]:
        """What is worth asking outright and not yet settled: a budget, a favourite, an ideal value."""
        return openers(self._step)

    def settle(self, opener: Opener, value: Value | None) -> None:
        """Answer an opener. None is no budget, or that the criterion does not matter. It replaces an earlier answer."""
        if not isinstance(opener, Opener):
            raise InputError(f"settle takes one of `openers`, not {brief(opener)}")
        if opener.kind != "budget":
            self._say(parsing.favourite(self.problem, opener.name, value))
        elif value is not None:
            self.require(parsing.budget(self.problem, opener.name, value), replace=True)
        elif event := parsing.no_budget(self._step, opener.name):
            self._log(event)

    def wish(self, rule: str) -> None:
        """`name == value` names the favourite of a taste, or an ideal value. Any other rule is nice to have."""
        self._say(parsing.wish(self._step, rule))

    def enough(self, name: str, value: Value) -> None:
        """Doing better than this value or level of a criterion is worth nothing."""
        self._say(parsing.enough(self.problem, name, value))

    def ignore(self, name: str) -> None:
        """This criterion does not matter: there is no favourite, and no better or worse."""
        self._say(parsing.favourite(self.problem, name, None))

    def _say(self, event: Favoured | SatiationLevel | Wished) -> None:
        if (earlier := self._step.history.statements.get(event.key)) and earlier.subject == event.subject:
            return
        step, before = self._after(event), {(each.kind, each.subject) for each in self._step.set_aside}
        for lapsed in step.set_aside:
            # An answer on options that are gone may lapse. What was said outright must stay possible.
            if lapsed.kind != Reply.kind and (lapsed.kind, lapsed.subject) not in before - {event.key}:
                raise InputError(lapsed.cause)
        self._events.append(event)
        self._advice = Recommender(step)

    def critique(self, option: Option | str, name: str, direction: Literal["more", "less"]) -> None:
        """The next question sets this option against a similar one with more, or less, of a criterion or column.

        If that one is chosen, having more, or less, than this option becomes one of the `requirements`.
        """
        self._request(parsing.critique(self._step, option, name, direction))

    def consider(self, option: Option | str) -> None:
        """The next question includes this option."""
        self._request(parsing.consider(self._step, option))

    def _request(self, request: Considered | Critiqued) -> None:
        if request != self._step.history.request:
            self._log(request)

    def is_on_offer(self, option: Option | str) -> bool:
        """Whether it meets the requirements and was not ruled out."""
        return self._step.offer.space.raw.find(option.id if isinstance(option, Option) else option) is not None

    def retract(self, said: Said) -> None:
        """Take back any of `statements`."""
        if not isinstance(said, Said):
            raise InputError(f"retract takes one of `statements`, not {brief(said)}")
        self._log(parsing.revision([said]))

    def go_on(self, tolerance: float = 0.0) -> None:
        """Keep asking until `max_regret` is at most the tolerance."""
        limits.within("tolerance", tolerance, 0, 1e300)
        self._log(Continued(tolerance=tolerance))

    def undo(self) -> Said:
        """Take back the last step, and return it.

        Besides the kinds of `statements`, it may be a `critique`, an `option to consider`, `no budget`, a
        `continuation`, or a `retraction` whose value is the kind of what now stands again.
        """
        if not self.can_undo:
            raise InputError("there is nothing to undo")
        step = last_step(self._events)
        self._log(Undone())
        return retold(step)

    def lift(self, rule: str) -> None:
        """Drop any earlier requirement."""
        self._log(parsing.revision([Said(Required.kind, rule)]))

    def fix(self, name: str, value: Value = True) -> None:
        """Require that an attribute has this value."""
        self.require(parsing.compared(self.problem, name, "==", value))

    def forbid(self, name: str, value: Value = True) -> None:
        """Require that it has any other."""
        self.require(parsing.compared(self.problem, name, "!=", value))

    def possible(self, name: str) -> list[Value]:
        """The values of an attribute or column that some remaining option has."""
        return self.possible_values([name])[name]

    def possible_values(self, names: Iterable[str]) -> dict[str, list[Value]]:
        """The same for several, within one time budget. What it leaves undecided counts as possible."""
        with TimeBudget(self.settings.time_budget).stage() as deadline:
            return {name: self.problem.values_in(self._step.offer.space, name, deadline) for name in names}

    def _supposing(self, choice: str | Mapping[str, Value]) -> InterviewState:
        if isinstance(choice, str):
            rules = [choice]
        else:
            rules = [parsing.compared(self.problem, name, "==", value) for name, value in choice.items()]
        step = self._after(*(Required.of(rule, self.problem) for rule in rules))
        step.require_options()
        return step

    def complete(self, choice: str | Mapping[str, Value]) -> Recommendation:
        """The least-regret option among those that fit a partial choice, or a rule. Nothing is recorded."""
        return recommend(Recommender(self._supposing(choice), safest=True), 1)

    def why_not(self, choice: str | Mapping[str, Value]) -> list[str]:
        """A minimal set of rules that makes a partial choice impossible; empty if it is possible."""
        try:
            self._supposing(choice)
        except InfeasibleError as error:
            return list(error.conflict)
        return []

    def recommend(self, k: int = 1) -> Recommendation:
        """The best option so far, in a shortlist of `k`."""
        limits.whole("k", k, 1, limits.SET_SIZE)
        self._step.require_options()
        best = recommend(self._advice, k)
        show_as_plans(best, self.problem, best.options, whole=True)
        return best

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """The options seen and the recommendation, on parallel axes: a matplotlib figure, saved as PNG, SVG or PDF."""
        check_plot_path(None if path is None else Path(path))
        figure = plot_seen(self._step, self.recommend().option)
        if path is not None:
            save_chart(figure, Path(path))
        return figure

    def explain(self, rival: Option | str | None = None) -> Explanation:
        """Why the recommendation wins against this option; by default, against the likeliest other."""
        self.recommend()
        with TimeBudget(self.settings.time_budget).stage() as deadline:
            return explanation.explain(self._advice, rival.id if isinstance(rival, Option) else rival, deadline)

    def ranking(self, size: int = 10) -> list[Ranked]:
        """The best options, the recommendation first, each with its chance of being the best."""
        limits.whole("size", size, 1, limits.RANKING)
        self.recommend()
        with TimeBudget(self.settings.time_budget).stage() as deadline:
            return explanation.ranking(self._advice, size, deadline)

    @property
    def stop_reason(self) -> str | None:
        """The name of the stop rule that holds, if one does."""
        return None if self._pending else self._advice.stopped or stop_reason(self._advice, self._stop)

    @property
    def answers(self) -> list[Answer]:
        """The answers that stand, oldest first."""
        return answers_in(self._step)

    @property
    def requirements(self) -> list[str]:
        """The rules that stand."""
        return [required.rule for required in self._step.history.all(Required)]

    @property
    def assumptions(self) -> list[str]:
        """The relations that stand."""
        return [assumed.relation for assumed in self._step.history.all(Assumed)]

    @property
    def statements(self) -> list[Said]:
        """Everything that stands, oldest first: answers, requirements, assumptions, wishes and the rest."""
        return [statement.said() for statement in self._step.history.statements.values()]

    @property
    def set_aside(self) -> list[SetAside]:
        """What the person said that no longer applies, since the options changed. It stays in the log."""
        return [*self._lapsed_prior, *self._step.set_aside]

    @property
    def can_undo(self) -> bool:
        """Whether there is a step to take back."""
        return self._step.history.steps > 0

    @property
    def conflict(self) -> list[Answer]:
        """A smallest set of answers that cannot all hold; empty when there is none."""
        ids = self._step.belief.conflict
        return [answer for answer in self.answers if answer.question.id in ids] if ids else []

    @property
    def events(self) -> tuple[AnyEvent, ...]:
        """The whole log."""
        return tuple(self._events)

    def catch_up(self, events: Sequence[Mapping[str, Any]]) -> None:
        """Take in events that another copy of this interview added to their shared log."""
        self._log(*read_events(events))

    def to_dict(self) -> dict[str, Any]:
        """The settings and the log, as data that JSON can hold."""
        return Record(
            problem=self.problem.name,
            settings=self.settings,
            scale=SavedScale.of(self.problem),
            events=self._events,
            recommended=self._advice.worth_remembering,
        ).model_dump(mode="json")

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
        """As `load`, from what `to_dict` gave."""
        (record, problem), interview = Record.reopen(data, problem), cls.__new__(cls)
        record = record.model_copy(update={"settings": interview._adopt(record.settings, strategy, stop)})
        try:
            interview._open(problem, record.settings, list(record.events), record.recommended)
        except InputError as error:
            # Of all that is saved, only the prior can still fail to fit the options.
            plain = record.settings.model_copy(update={"prior": Default()})
            interview._open(problem, plain, list(record.events), record.recommended)
            interview.settings = record.settings
            interview._lapsed_prior = [SetAside.of(("prior", ""), "The prior", error)]
        return interview

    def _adopt(self, saved: InterviewSettings, strategy: object, stop: object) -> InterviewSettings:
        """Takes up the given strategy and stop rules, or else the saved ones where those are built in."""
        self._strategy = self._stop = None
        if strategy is not None or saved.strategy != CUSTOM:
            self._strategy = strategy_of(saved.strategy if strategy is None else strategy)
            saved = saved.model_copy(update={"strategy": strategy_name(self._strategy)})
        if stop is not None or CUSTOM not in saved.stop:
            self._stop = stop_rules_of(saved.stop if stop is None else stop)
            saved = saved.model_copy(update={"stop": stop_names(self._stop)})
        return saved

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `to_dict` as JSON."""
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
        """The options may have changed since. What then no longer applies is in `set_aside`.

        `strategy` and `stop` replace the saved ones. Your own objects are never saved: without them the interview
        opens and recommends, but raises InputError when it needs them to go on.
        """
        with located(path):
            return cls.from_dict(read_json(Path(path)), with_solver(problem, solver), strategy=strategy, stop=stop)

    def _facts(self) -> Row:
        said = {"answers": len(self._choices), "requirements": self.requirements or None}
        return {"problem": self.problem.name, "k": self.settings.k, "strategy": self.settings.strategy, **said}

    def _rows(self) -> list[Row]:
        return [
            {
                "question": answer.question.id,
                "options": tuple(option.id for option in answer.question.options),
                "choice": answer.choice,
                "max_regret_before": answer.max_regret_before,
            }
            for answer in self.answers
        ]


def _with_rivals(answer: Answered, advice: Recommender) -> Answered:
    """A "none", with the options that were the likeliest to be best instead."""
    step = advice.step
    rivals = map(step.space.option, likely_instead(advice, step.history.questions[answer.question]))
    return answer.model_copy(update={"rivals": tuple(Shown.of(step.problem, each) for each in rivals)})


def _id_of(question: Question | str) -> str:
    return question.id if isinstance(question, Question) else str(question)
