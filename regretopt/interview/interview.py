"""The interview that the library, the terminal and the HTTP service all drive."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from regretopt import limits
from regretopt.bayes.priors import open_prior
from regretopt.errors import InfeasibleError, InputError, located, one_of
from regretopt.formats.documents import read_json
from regretopt.formats.saving import read_record, write_text
from regretopt.formats.schema import explain
from regretopt.interview import log
from regretopt.interview.knowledge import Knowledge
from regretopt.interview.log import Asked, Choice, Event, History, Question
from regretopt.interview.recommendation import Advice, Recommendation
from regretopt.interview.record import Record, Settings
from regretopt.interview.stopping import stop_reason
from regretopt.interview.strategies import STRATEGIES, next_question
from regretopt.problem.rules import read_rule, value_rule
from regretopt.problem.terms import Value
from regretopt.space.base import Point
from regretopt.space.problem import Problem
from regretopt.space.saved_scale import SavedScale

TIE_SHARE = 0.02
EVENTS = TypeAdapter(list[Event])


class StaleQuestionError(InputError):
    """An answer to a question that is not the one being asked."""


@dataclass(frozen=True)
class Answer:
    question: Question
    choice: Choice
    max_regret_before: float


class Interview:
    """Asks, learns and recommends. A step that raises leaves the interview as it was. See docs/interviews.md."""

    def __init__(
        self,
        problem: Problem,
        k: int = 2,
        seed: int = 0,
        *,
        strategy: str = "default",
        prior: Any = None,
        context: Mapping[str, Value] | None = None,
        response: str | None = None,
        tolerance: float | None = None,
        mistakes: int = 0,
        tie_margin: float | None = None,
        max_questions: int | None = None,
        time_budget: float | None = 2.0,
    ) -> None:
        prior, problem = open_prior(prior, problem, context)
        try:
            settings = Settings(
                k=k,
                seed=seed,
                strategy=strategy,
                prior=prior,
                context=dict(context or {}),
                response=response,
                tolerance=tolerance,
                mistakes=mistakes,
                tie_margin=TIE_SHARE * problem.scale.unit if tie_margin is None else tie_margin,
                max_questions=max_questions,
                time_budget=time_budget,
            )
        except ValidationError as error:
            raise explain(error) from None
        self._open(problem, settings, [])

    def _open(self, problem: Problem, settings: Settings, events: list[Event]) -> None:
        problem.require_criteria()
        one_of("strategy", settings.strategy, STRATEGIES)
        self.problem, self.settings, self._events = problem, settings, events
        self._history = History.of(events)
        self._advice = Advice(Knowledge(problem, settings, self._history))
        self._exhausted = False

    @property
    def _knowledge(self) -> Knowledge:
        return self._advice.knowledge

    def _step(self, *events: Event, must_leave_options: bool = False) -> None:
        history = History.of([*self._events, *events])
        knowledge = Knowledge(self.problem, self.settings, history, self._knowledge)
        if must_leave_options:
            knowledge.require_options()
        self._events += events
        self._history, self._advice, self._exhausted = history, Advice(knowledge), False

    def ask(self) -> Question | None:
        """The pending question, or a new one. None when a stop rule holds."""
        pending = self._history.pending
        if pending is not None and self._still_offered(pending):
            return pending.question
        if self._exhausted or stop_reason(self._advice):
            return None
        points = next_question(self._advice)
        if points is None:
            self._exhausted = True
            return None
        number = 1 + sum(isinstance(event, Asked) for event in self._events)
        self._events.append(
            asked := Asked(
                id=f"q{number}",
                options=tuple(map(self._shown, points)),
                max_regret=self._advice.choice.upper * self.problem.scale.unit,
            )
        )
        self._history = History.of(self._events)
        return asked.question

    def _shown(self, point: Point) -> log.Shown:
        option = self._knowledge.space.option(point)
        features = {
            name: value for name, value in zip(self.problem.parameters, point.features.tolist(), strict=True) if value
        }
        return log.Shown(id=option.id, attributes=option.attributes, features=features)

    def _still_offered(self, asked: Asked) -> bool:
        points = [self._knowledge.space.find(shown.id) for shown in asked.options]
        shown = self._knowledge.features(asked)
        return all(
            p is not None and np.allclose(p.features, row, 0, 1e-12) for p, row in zip(points, shown, strict=True)
        )

    def tell(self, question: Question | str, choice: int | str) -> None:
        """Answer the pending question with the index chosen, "tie", "none" or "skip". Repeating it does nothing."""
        answer, history = self._answer(question, choice), self._history
        if history.answers.get(answer.question) == answer.choice:
            return
        if answer.question in history.answers:
            raise StaleQuestionError(f"question {answer.question} already has another answer; revise it instead")
        if history.pending is None or history.pending.id != answer.question:
            raise StaleQuestionError(f"question {answer.question!r} is not the one being asked")
        self._step(answer, must_leave_options=answer.choice == "none")

    def revise(self, question: Question | str, choice: int | str) -> None:
        """Change any earlier answer."""
        answer = self._answer(question, choice)
        if answer.question not in self._history.answers:
            raise StaleQuestionError(f"question {answer.question!r} has no answer to change")
        if self._history.answers[answer.question] != answer.choice:
            self._step(answer, must_leave_options=answer.choice == "none")

    @staticmethod
    def _answer(question: Question | str, choice: Any) -> log.Answered:
        is_index = isinstance(choice, Integral) and not isinstance(choice, bool)
        if not is_index and choice not in ("tie", "none", "skip"):
            raise InputError(f'an answer is an index, "tie", "none" or "skip", not {choice!r}')
        return log.Answered(question=_id_of(question), choice=int(choice) if is_index else choice)

    def withdraw(self, question: Question | str) -> None:
        """Forget any earlier answer."""
        self._step(log.Withdrawn(question=_id_of(question)))

    def require(self, rule: str) -> None:
        """Offer only options that satisfy the rule. Raises InfeasibleError, with the conflict, if none would."""
        read_rule(rule, self.problem.instance.options)
        if rule not in self._history.rules:
            self._step(log.Required(rule=rule), must_leave_options=True)

    def assume(self, relation: str) -> None:
        """State a linear relation between weights. Unlike an answer, it is never doubted."""
        self._step(log.Assumed(relation=relation))

    def go_on(self, tolerance: float = 0.0) -> None:
        """Keep asking until `max_regret` is at most the tolerance."""
        limits.within("tolerance", tolerance, 0, 1e300)
        self._step(log.Continued(tolerance=tolerance))

    def undo(self) -> None:
        """Take back the last answer, change, requirement or assumption."""
        if not self._history.steps:
            raise InputError("there is nothing to undo")
        self._step(log.Undone())

    def lift(self, rule: str) -> None:
        """Drop any earlier requirement."""
        self._step(log.Lifted(rule=rule))

    def fix(self, name: str, value: Value = True) -> None:
        self.require(value_rule(name, "==", value))

    def forbid(self, name: str, value: Value = True) -> None:
        self.require(value_rule(name, "!=", value))

    def possible(self, name: str) -> list[Value]:
        """The values of an attribute or column that some remaining option has."""
        return self.problem.values_in(self._knowledge.space, name)

    def _supposing(self, choice: str | Mapping[str, Value]) -> Knowledge:
        rules = (
            [choice] if isinstance(choice, str) else [value_rule(name, "==", value) for name, value in choice.items()]
        )
        for rule in rules:
            read_rule(rule, self.problem.instance.options)
        history = History.of([*self._events, *(log.Required(rule=rule) for rule in rules)])
        knowledge = Knowledge(self.problem, self.settings, history, self._knowledge)
        knowledge.require_options()
        return knowledge

    def complete(self, choice: str | Mapping[str, Value]) -> Recommendation:
        """The least-regret option among those that fit a partial choice, or a rule. Nothing is recorded."""
        return Advice(self._supposing(choice), safest=True).recommendation(1)

    def why_not(self, choice: str | Mapping[str, Value]) -> list[str]:
        """A minimal set of rules that makes a partial choice impossible; empty if it is possible."""
        try:
            self._supposing(choice)
        except InfeasibleError as error:
            return list(error.conflict)
        return []

    def recommend(self, k: int = 1) -> Recommendation:
        limits.whole("k", k, 1, limits.SET_SIZE)
        self._knowledge.require_options()
        return self._advice.recommendation(k)

    @property
    def stop_reason(self) -> str | None:
        """The name of the stop rule that holds, if one does."""
        if self._history.pending is not None and self._still_offered(self._history.pending):
            return None
        return stop_reason(self._advice, self._exhausted)

    @property
    def answers(self) -> list[Answer]:
        return [Answer(asked.question, choice, asked.max_regret) for asked, choice in self._history.answered()]

    @property
    def requirements(self) -> list[str]:
        return list(self._history.rules)

    @property
    def assumptions(self) -> list[str]:
        return list(self._history.relations)

    @property
    def can_undo(self) -> bool:
        return self._history.steps > 0

    @property
    def conflict(self) -> list[Answer]:
        """A smallest set of answers that cannot all hold; empty when there is none."""
        return [answer for answer in self.answers if answer.question.id in self._knowledge.conflict]

    @property
    def events(self) -> tuple[Event, ...]:
        return tuple(self._events)

    def catch_up(self, events: Sequence[Mapping[str, Any]]) -> None:
        """Take in events that another copy of this interview added to their shared log."""
        self._step(*EVENTS.validate_python(events))

    def to_dict(self) -> dict[str, Any]:
        scale = SavedScale.of(self.problem.scale)
        return Record(problem=self.problem.name, settings=self.settings, scale=scale, events=self._events).model_dump(
            mode="json"
        )

    @classmethod
    def from_dict(cls, data: object, problem: Problem) -> Interview:
        record, interview = read_record(data, Record), cls.__new__(cls)
        interview._open(record.scale.apply(problem), record.settings, list(record.events))
        return interview

    def save(self, path: str | os.PathLike[str]) -> None:
        write_text(Path(path), json.dumps(self.to_dict(), indent=1))

    @classmethod
    def load(cls, path: str | os.PathLike[str], problem: Problem) -> Interview:
        """The problem's options may have changed since; its criteria may not."""
        with located(path):
            return cls.from_dict(read_json(Path(path)), problem)


def _id_of(question: Question | str) -> str:
    return question.id if isinstance(question, Question) else str(question)
