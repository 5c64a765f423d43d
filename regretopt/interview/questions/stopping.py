"""The rules that end an interview."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from regretopt.display import Displayed, brief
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
from regretopt.interview.state import InterviewState
from regretopt.tolerances import PROOF_SLACK

MOST_QUESTIONS, MOST_QUESTIONS_FOR_PROOF = 20, 100
STOP_REASONS = (
    "confident",
    "proven",
    "tolerance",
    "margin",
    "stalled",
    "max_questions",
    "exhausted",
    "out_of_time",
    "no_options",
)
STALL_ANSWERS, STALL_SHARE = 5, 0.03
"""Rankings have stalled once so many in a row, and as many again for each mistake, moved the bound by less than this
share of it."""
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
    if state.requested_option is not None and not recommender.out_of_questions:
        return None  # what a person asks for is always shown
    rules: list[StopRule] = []
    # By default a proof does not end the interview while it rests on answers, any of which may be a mistake.
    if state.tolerance is not None or recommender.out_of_questions or not state.belief.cuts:
        rules += [STOP_RULES["proven"], STOP_RULES["tolerance"]]
    if state.history.tolerance is None:  # `go_on` overrules them
        if chosen is None:
            raise InputError("this interview was saved with a stop rule of your own: load it with stop=")
        rules += chosen
    for rule in rules:
        if reason := _checked_reason(rule, view):
            return reason
    if state.tolerance is not None and _is_within_margins(recommender, 1):
        return "margin"
    if _has_asked_enough(recommender):
        return "max_questions"
    if recommender.out_of_questions and recommender.out_of_time:
        return "out_of_time"
    if not recommender.out_of_questions and not _has_stalled(recommender):
        return None
    if _is_within_margins(recommender, 2):
        return "margin"
    return "exhausted" if recommender.out_of_questions else "stalled"


def _is_within_margins(recommender: Recommender, count: int) -> bool:
    margin = recommender.state.margin
    return margin > 0 and recommender.choice.upper <= count * margin + PROOF_SLACK


def _has_stalled(recommender: Recommender) -> bool:
    """Whether the latest rankings have left the bound where it was. Pairs may do that for long, and then go on."""
    state = recommender.state
    replies = _replies_since_going_on(state)
    is_ranking = state.history.k or any(reply.ranking or reply.worst is not None for reply in replies)
    if state.tolerance is None or state.settings.k == 2 or not is_ranking:
        return False
    count = STALL_ANSWERS * (1 + state.belief.weights.mistakes)
    bounds = [reply.asked.max_regret for reply in replies[-count:]]
    bounds.append(state.problem.scale.border.loss(recommender.choice.upper))
    return len(replies) >= count and min(bounds) >= (1 - STALL_SHARE) * max(bounds)


def _replies_since_going_on(state: InterviewState) -> list[Reply]:
    return state.history.all(Reply)[state.history.answers_before_going_on :]


@dataclass(frozen=True, repr=False)
class Progress(Displayed):
    """How far an interview has come towards its tolerance, since it began or since `go_on`."""

    start: float
    """The greatest bound since then."""
    max_regret: float
    """The bound now."""
    tolerance: float
    """The bound at which the interview ends."""
    share: float
    """How much of the way is done, from 0 to 1. A bound falls by a steady factor, so this is on a logarithmic scale
    unless the tolerance is 0."""
    answers: int
    """How many questions were answered since then."""
    most_answers: int
    """After how many the interview ends in any case."""


def progress(recommender: Recommender) -> Progress | None:
    """Measures the progress towards the tolerance. Returns None if there is no tolerance."""
    state, loss = recommender.state, recommender.state.problem.scale.border.loss
    if state.tolerance is None or not state.has_options:
        return None
    replies, now, goal = _replies_since_going_on(state), loss(recommender.choice.upper), loss(state.tolerance)
    start = max([now, *(reply.asked.max_regret for reply in replies)])
    if _is_within_tolerance(recommender):
        share = 1.0
    else:
        share = math.log(start / now) / math.log(start / goal) if goal else 1 - now / start
    return Progress(start, now, goal, share, len(replies), _most_questions(state))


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
    return questions_left(recommender.state) <= 0


def questions_left(state: InterviewState) -> int:
    """Returns how many more answers the interview may take before it ends in any case."""
    return _most_questions(state) - len(_replies_since_going_on(state))


def _most_questions(state: InterviewState) -> int:
    default = MOST_QUESTIONS if state.tolerance is None else MOST_QUESTIONS_FOR_PROOF
    return next(
        most for most in (state.history.max_questions, state.settings.max_questions, default) if most is not None
    )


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
