"""The rules that end an interview."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from regretopt.display import brief
from regretopt.errors import InputError, one_of
from regretopt.interview.log.answers import Reply
from regretopt.interview.questions.overrides import (
    doubted_answer,
    has_learned_enough,
    may_stop_as_confident,
    novel_option,
)
from regretopt.interview.questions.view import InterviewView, reporting_failure_of
from regretopt.interview.results.recommendation import Recommender
from regretopt.interview.settings import CUSTOM
from regretopt.tolerances import PROOF_SLACK

MOST_QUESTIONS, MOST_QUESTIONS_FOR_PROOF = 20, 100
STOP_REASONS = ("confident", "proven", "tolerance", "max_questions", "exhausted", "out_of_time", "no_options")
StopName = Literal["default", "confident", "proven", "tolerance", "max_questions"]


class StopRule(Protocol):
    """A rule for ending an interview. Any function or callable object with this signature is one."""

    def __call__(self, view: InterviewView, /) -> str | None:
        """Returns the reason to stop, which becomes `stop_reason`, or None to go on."""


@dataclass(frozen=True)
class BuiltInStopRule:
    name: str
    reason: str = field(repr=False)
    holds: Callable[[Recommender], bool] = field(repr=False)

    def __call__(self, view: InterviewView, /) -> str | None:
        return self.reason if self.holds(view._recommender) else None


def stop_reason(recommender: Recommender, chosen: Sequence[StopRule] | None) -> str | None:
    """Returns the reason to stop now, or None. `chosen` is None if an interview was loaded without its own rules."""
    state, view = recommender.state, InterviewView(recommender)
    if not state.has_options:
        return "no_options"
    if (request := state.history.request) and state.space.find(request.option) and not recommender.out_of_questions:
        return None  # what a person asks for is always shown
    rules: list[StopRule] = []
    # By default a proof does not end the interview while it rests on answers, any of which may be a mistake.
    if state.tolerance is not None or recommender.out_of_questions or not state.belief.cuts:
        rules += [STOP_RULES["proven"], STOP_RULES["tolerance"]]
    if state.history.tolerance is None:  # `go_on` overrules them
        if chosen is None:
            raise InputError("this interview was saved with a stop rule of your own: load it with stop=")
        rules += chosen
    for rule in (*rules, STOP_RULES["max_questions"]):
        if reason := _checked_reason(rule, view):
            return reason
    if not recommender.out_of_questions:
        return None
    return "out_of_time" if recommender.out_of_time else "exhausted"


def _checked_reason(rule: StopRule, view: InterviewView) -> str | None:
    if isinstance(rule, BuiltInStopRule):
        return rule(view)
    with reporting_failure_of("stop rule", rule):
        reason: object = rule(view)
        if reason is None or (isinstance(reason, str) and reason):
            return reason
        raise InputError(f"it must return a reason as text, or None, not {brief(reason)}")


Stop = StopName | StopRule | Sequence[StopName | StopRule]


def stops_as_confident(recommender: Recommender) -> bool:
    """Whether the interview's own stop rules would now end it as confident."""
    return may_stop_as_confident(recommender) and _is_confident(recommender) and not recommender.state.history.request


def _is_confident(recommender: Recommender) -> bool:
    """Whether the expected loss is negligible, no answer is in doubt, and a novel option was shown if one is due."""
    if not has_learned_enough(recommender) or doubted_answer(recommender):
        return False
    return not may_stop_as_confident(recommender) or novel_option(recommender) is None


def _is_confident_without_tolerance(recommender: Recommender) -> bool:
    return recommender.state.tolerance is None and _is_confident(recommender)


def _is_proven(recommender: Recommender) -> bool:
    return recommender.choice.upper <= PROOF_SLACK


def _is_within_tolerance(recommender: Recommender) -> bool:
    tolerance = recommender.state.tolerance
    return tolerance is not None and recommender.choice.upper <= tolerance + PROOF_SLACK


def _has_asked_enough(recommender: Recommender) -> bool:
    state, most = recommender.state, recommender.state.settings.max_questions
    if most is None:
        most = MOST_QUESTIONS if state.tolerance is None else MOST_QUESTIONS_FOR_PROOF
    return len(state.history.all(Reply)) - state.history.answers_before_going_on >= most


STOP_RULES: dict[str, StopRule] = {
    rule.name: rule
    for rule in (
        BuiltInStopRule("default", "confident", _is_confident_without_tolerance),
        BuiltInStopRule("confident", "confident", _is_confident),
        BuiltInStopRule("proven", "proven", _is_proven),
        BuiltInStopRule("tolerance", "tolerance", _is_within_tolerance),
        BuiltInStopRule("max_questions", "max_questions", _has_asked_enough),
    )
}
"""The built-in stop rules by name, for your own to call."""


def stop_rules_of(stop: object) -> list[StopRule]:
    """Resolves the `stop` argument, which is one name or rule or a list of them."""
    return [_rule_of(rule) for rule in (stop if isinstance(stop, list | tuple) else [stop])]


def _rule_of(rule: object) -> StopRule:
    if isinstance(rule, str):
        return STOP_RULES[one_of("stop rule", rule, STOP_RULES)]
    if not callable(rule) or isinstance(rule, type):
        raise InputError(f"a stop rule is a name, a function or a callable object, not {brief(rule)}")
    return rule


def stop_names(rules: Sequence[StopRule]) -> tuple[str, ...]:
    return tuple(rule.name if isinstance(rule, BuiltInStopRule) else CUSTOM for rule in rules)
