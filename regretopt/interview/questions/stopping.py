"""The rules that end an interview."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from regretopt.display import brief
from regretopt.errors import InputError, one_of
from regretopt.interview.log.answers import Reply
from regretopt.interview.questions.overrides import doubted, has_learned_enough, is_ready, unlike_any_seen
from regretopt.interview.questions.view import InterviewView, blamed_on
from regretopt.interview.results.recommender import Recommender
from regretopt.interview.settings import CUSTOM
from regretopt.tolerances import PROOF_SLACK

MOST_QUESTIONS, MOST_QUESTIONS_FOR_PROOF = 20, 100

STOP_REASONS = {
    "confident": "More questions are unlikely to find anything better.",
    "proven": "No other option can be better.",
    "tolerance": "The worst case is within the tolerance.",
    "max_questions": "That was the last question.",
    "exhausted": "No new question is left to ask.",
    "out_of_time": "The solver found no further question in time, so a better option may exist.",
    "no_options": "No option is left.",
}


class StopRule(Protocol):
    """Any function or callable object of this form."""

    def __call__(self, view: InterviewView, /) -> str | None:
        """The reason to stop, which becomes `stop_reason`, or None to go on."""


StopName = Literal["default", "confident", "proven", "tolerance", "max_questions"]
Stop = StopName | StopRule | Sequence[StopName | StopRule]


@dataclass(frozen=True)
class BuiltInStopRule:
    name: str
    reason: str = field(repr=False)
    holds: Callable[[Recommender], bool] = field(repr=False)

    def __call__(self, view: InterviewView, /) -> str | None:
        return self.reason if self.holds(view._advice) else None


def stops_as_confident(advice: Recommender) -> bool:
    return is_ready(advice) and _is_confident(advice) and not advice.step.history.request


def _is_confident(advice: Recommender) -> bool:
    """Not before an answer in doubt was asked again, and an option unlike the others was shown."""
    if not has_learned_enough(advice) or doubted(advice):
        return False
    return not is_ready(advice) or unlike_any_seen(advice) is None


def _is_confident_without_tolerance(advice: Recommender) -> bool:
    return advice.step.tolerance is None and _is_confident(advice)


def _is_proven(advice: Recommender) -> bool:
    return advice.choice.upper <= PROOF_SLACK


def _is_within_tolerance(advice: Recommender) -> bool:
    tolerance = advice.step.tolerance
    return tolerance is not None and advice.choice.upper <= tolerance + PROOF_SLACK


def _has_asked_enough(advice: Recommender) -> bool:
    step, most = advice.step, advice.step.settings.max_questions
    if most is None:
        most = MOST_QUESTIONS if step.tolerance is None else MOST_QUESTIONS_FOR_PROOF
    return len(step.history.all(Reply)) - step.history.answers_before_going_on >= most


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
    return [_rule_of(rule) for rule in (stop if isinstance(stop, list | tuple) else [stop])]


def _rule_of(rule: object) -> StopRule:
    if isinstance(rule, str):
        return STOP_RULES[one_of("stop rule", rule, STOP_RULES)]
    if not callable(rule) or isinstance(rule, type):
        raise InputError(f"a stop rule is a name, a function or a callable object, not {brief(rule)}")
    return rule


def stop_names(rules: Sequence[StopRule]) -> tuple[str, ...]:
    return tuple(rule.name if isinstance(rule, BuiltInStopRule) else CUSTOM for rule in rules)


def stop_reason(advice: Recommender, chosen: Sequence[StopRule] | None) -> str | None:
    """`chosen` is None where an interview was loaded without the user's own rules."""
    step, view = advice.step, InterviewView(advice)
    if not step.has_options:
        return "no_options"
    if (request := step.history.request) and step.space.find(request.option) and not advice.out_of_questions:
        return None  # what a person asks for is always shown
    rules: list[StopRule] = []
    # By default a proof does not end the interview while it rests on answers, any of which may be a slip.
    if step.tolerance is not None or advice.out_of_questions or not step.belief.cuts:
        rules += [STOP_RULES["proven"], STOP_RULES["tolerance"]]
    if step.history.tolerance is None:  # `go_on` overrules them
        if chosen is None:
            raise InputError("this interview was saved with a stop rule of your own: load it with stop=")
        rules += chosen
    for rule in (*rules, STOP_RULES["max_questions"]):
        if reason := _verdict(rule, view):
            return reason
    if not advice.out_of_questions:
        return None
    return "out_of_time" if advice.out_of_time else "exhausted"


def _verdict(rule: StopRule, view: InterviewView) -> str | None:
    if isinstance(rule, BuiltInStopRule):
        return rule(view)
    with blamed_on("stop rule", rule):
        reason: object = rule(view)
        if reason is None or (isinstance(reason, str) and reason):
            return reason
        raise InputError(f"it must return a reason as text, or None, not {brief(reason)}")
