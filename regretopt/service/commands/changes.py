"""The commands that start or change an interview: answers, requirements, wishes, and taking them back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated, Literal, Self

from pydantic import Field, StrictInt, model_validator

from regretopt import limits
from regretopt.errors import InfeasibleError, InputError, Reason, unknown
from regretopt.interview.interview import Interview, StaleQuestionError
from regretopt.interview.log import parsing
from regretopt.interview.log.answers import Reply
from regretopt.interview.log.history import History, Said, Statement
from regretopt.interview.log.questions import Choice
from regretopt.interview.log.requirements import Required, superseded
from regretopt.interview.making_sure import make_sure
from regretopt.interview.repair import Refusal, require_or_repair
from regretopt.model.names import Names, fold, level_indices
from regretopt.model.rules.binding import value_rule
from regretopt.model.rules.condition import Condition, conditions_in
from regretopt.service.commands.base import (
    MOST_OPTIONS,
    MOST_RULES,
    Body,
    OptionId,
    Requirement,
    StateCommand,
    Text,
    Value,
)
from regretopt.service.errors import ApiError, StaleStateError, clauses_of, conditions_of, no_option_error
from regretopt.service.public.problem import PublicProblemView, inner_id
from regretopt.service.responses import ObstacleView, OptionView, revision_of
from regretopt.service.storage.database import Json

MOST_MISTAKES, MOST_WISHES = 2, 10
LONGEST_LEVEL = 40
"""Longer text is a message rather than the name of a level, and is kept out of the owner's report."""

Tolerance = Annotated[float, Field(ge=0)]
QuestionCount = Annotated[int, Field(ge=0, le=limits.QUESTIONS)]
QuestionSize = Annotated[int, Field(ge=2, le=MOST_OPTIONS)]


class Start(Body):
    """The problem of a new interview, and the settings that a customer may choose."""

    problem: Text
    k: QuestionSize = 2
    tolerance: Tolerance | None = None
    require: Annotated[list[Text | Requirement], Field(max_length=MOST_RULES)] | Text = []
    context: Annotated[dict[Text, Value], Field(max_length=100)] = {}
    mistakes: Annotated[int, Field(ge=0, le=MOST_MISTAKES)] = 0
    margin: Tolerance | None = None
    strategy: Text = "default"
    max_questions: QuestionCount | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0

    def rules(self, public: PublicProblemView) -> Iterator[str]:
        """Yields the requirements in the rule language."""
        for rule in [self.require] if isinstance(self.require, str) else self.require:
            yield rule if isinstance(rule, str) else rule.text(public)


class AnswerFields(Body):
    """An answer: either `choice`, or `best` and perhaps `worst`. Options are counted from 0."""

    choice: Choice | Annotated[list[StrictInt], Field(min_length=1, max_length=MOST_OPTIONS)] | None = None
    """The best option; an order with the best first, which may rank only the top; or "tie", "none" or "skip"."""
    best: StrictInt | None = None
    worst: StrictInt | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.choice is None) == (self.best is None) or (self.best is None and self.worst is not None):
            raise ValueError("give either choice, or best and perhaps worst")
        return self


class Answer(AnswerFields, StateCommand):
    """Answers the open question. Repeating an answer changes nothing, and contradicting one is an error."""

    metric = "answer"
    question: Text

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        try:
            interview.tell(self.question, self.choice, best=self.best, worst=self.worst)
        except StaleQuestionError as error:
            standing = next((each.choice for each in interview.answers if each.question.id == self.question), None)
            code = "stale_question" if standing is None else "already_answered"
            raise StaleStateError(code, str(error), standing=standing) from None


class ChangeAnswer(AnswerFields, StateCommand):
    """Changes the answer to an earlier question."""

    metric = "change"
    question: str

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        _check_answered(interview, self.question)
        interview.revise(self.question, self.choice, best=self.best, worst=self.worst)


class WithdrawAnswer(StateCommand):
    """Takes back the answer to an earlier question."""

    metric = "withdraw"
    question: str

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        _check_answered(interview, self.question)
        interview.withdraw(self.question)


class Require(Requirement, StateCommand):
    """Adds a requirement. If no option would be left, the error has the `conflict` and the `obstacles`."""

    metric = "require"
    replace: bool = False
    """Whether it replaces a bound in the same direction on the same name or, with `==`, another `==`."""
    instead_of: str | None = None
    """A requirement that it replaces, in the same step."""

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        rule = self.text(public)
        if self.instead_of is None or self.instead_of in superseded(rule, interview.requirements):
            require(public, interview, rule, self.replace or self.instead_of is not None)
        else:
            interview.exchange([_statement(interview, Required.kind, self.instead_of)], [rule])


class Lift(StateCommand):
    """Takes back a requirement."""

    metric = "lift"
    rule: str

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        interview.lift(self.rule)


class Assume(StateCommand):
    """Assumes a relation between weights."""

    metric = "assume"
    relation: Text

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        check_rule_limit(interview)
        interview.assume(self.relation)


class SettleOpener(StateCommand):
    """Sets a budget, a favourite or an ideal value, in place of any earlier one."""

    metric = "settle"
    name: Text
    value: Value | None
    """Null means that there is no budget, or that the criterion does not matter."""

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        name, openers = public.criterion(self.name), {each.name: each for each in (*public.openers, *interview.openers)}
        if name not in openers:
            raise unknown("opener", name, list(openers))
        if openers[name].kind == "budget" and self.value is not None:
            require(public, interview, parsing.budget(interview.problem, name, self.value), replace=True)
        else:
            interview.settle(openers[name], self.value)


class Wish(Requirement, StateCommand):
    """Adds a rule that is nice to have. `==` on a taste or an ideal criterion names the favourite."""

    metric = "wish"
    instead_of: str | None = None
    """A wish that it replaces, in the same step."""

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        earlier = None if self.instead_of is None else _statement(interview, "wish", self.instead_of)
        interview.wish(self.text(public), instead_of=earlier)
        # Checked afterwards, since only the interview knows whether the rule is a new wish.
        if sum(said.kind == "wish" for said in interview.statements) > MOST_WISHES:
            reason = Reason.of("tooManyWishes", count=MOST_WISHES)
            raise ApiError("too_many_rules", f"an interview can hold {MOST_WISHES} wishes", reason)


class Enough(StateCommand):
    """Says that doing better than this level, or this number in the displayed unit, is worth nothing."""

    metric = "enough"
    name: Text
    value: Value

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        interview.enough(public.criterion(self.name), self.value)


class Ignore(StateCommand):
    """Says that a criterion does not matter."""

    metric = "ignore"
    name: Text

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        interview.ignore(public.criterion(self.name))


class Critique(StateCommand):
    """Makes the next question compare an option with a similar one that has more, or less, of a displayed number."""

    metric = "critique"
    option: OptionId
    name: Text
    direction: Literal["more", "less"]

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        name = public.criterion_or_attribute(self.name)
        _with_inner_id(public, interview, self.option, lambda option: interview.critique(option, name, self.direction))


class Consider(StateCommand):
    """Makes the next question include an option. If it is not feasible, the error has the `conflict`."""

    metric = "consider"
    option: OptionId

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        _with_inner_id(public, interview, self.option, interview.consider)


class Retract(StateCommand):
    """Takes back any of the state's `statements`."""

    metric = "retract"
    kind: Text
    about: str

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        interview.retract(_statement(interview, self.kind, self.about))


class Undo(StateCommand):
    """Takes back the last step. It is an error if `revision` is given and is not that of the latest state."""

    metric = "undo"
    revision: int | None = None

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        if self.revision not in (None, revision_of(interview)):
            raise StaleStateError("stale_revision", "the interview has changed since; nothing was undone")
        interview.undo()


class Continue(StateCommand):
    """Keeps asking until max regret is proven to be within the tolerance."""

    metric = "continue"
    tolerance: Tolerance = 0
    k: QuestionSize | None = None
    max_questions: QuestionCount | None = None

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        interview.go_on(self.tolerance, self.k, self.max_questions)


class MakeSure(StateCommand):
    """Goes on with a few sets of four, as the state's `make_sure` describes."""

    metric = "continue"

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        make_sure(interview)


def _statement(interview: Interview, kind: str, about: str) -> Said:
    said = next((said for said in interview.statements if (said.kind, said.about) == (kind, about)), None)
    if said is None:
        raise ApiError("unknown_statement", f"there is no {kind} {about!r} to take back")
    return said


def _check_answered(interview: Interview, question: str) -> None:
    if all(answer.question.id != question for answer in interview.answers):
        raise ApiError("unknown_statement", f"question {question!r} has no answer")


def _with_inner_id(public: PublicProblemView, interview: Interview, public_id: str, say: Callable[[str], None]) -> None:
    """Calls `say` with an option's inner id, which no error may quote, since it can reveal hidden parts or rows."""
    option = inner_id(public, interview, public_id)
    try:
        say(option)
    except InfeasibleError as error:
        error.args = (str(error).replace(repr(option), repr(public_id)),)
        raise


def check_rule_limit(interview: Interview) -> None:
    """Raises an error if the interview can take no more requirements or assumptions."""
    if len(interview.requirements) + len(interview.assumptions) >= MOST_RULES:
        raise ApiError("too_many_rules", f"an interview can hold {MOST_RULES} requirements and assumptions")


def require(public: PublicProblemView, interview: Interview, rule: str, replace: bool = False) -> None:
    """Adds a requirement, or raises an error that says what the person could give up to get it."""
    if not (replace and superseded(rule, interview.requirements)):
        check_rule_limit(interview)
    with recording_unknown_level(rule, interview.problem.instance.options):
        refusal = require_or_repair(interview, public.displayed, rule, replace)
    if refusal is None:
        return
    found = refusal.obstacles
    obstacles = None if found is None else [_obstacle(public, refusal, each) for each in found]
    error = no_option_error(refusal.error, obstacles=obstacles, remedies=refusal.remedies)
    error.members["conditions"] |= conditions_of(each.about for each in obstacles or () if each.kind == Required.kind)
    error.members["clauses"] |= clauses_of(each.about for each in obstacles or () if each.kind == Required.kind)
    # Demand is not unmet if the shop has such an option and the person ruled it out.
    if all(each.kind == Required.kind for each in obstacles or ()):
        error.unmet = conflicting_requirements(interview, [rule], refusal.error)
    raise error


def _obstacle(public: PublicProblemView, refusal: Refusal, statement: Statement) -> ObstacleView:
    kind, about = statement.key
    if not isinstance(statement, Reply):
        return ObstacleView(kind=kind, about=about, label=public.label_of_rule(about), options=[])
    options = [OptionView.of(public, option) for option in refusal.unblocked(statement)]
    titles = ", ".join(option.title for option in options if option.title)
    return ObstacleView(kind=kind, about=about, label=titles or None, options=options)


def conflicting_requirements(interview: Interview, rules: Sequence[str], error: InfeasibleError) -> list[Json]:
    """Returns those of the rejected rules and of the person's earlier requirements that are in the conflict."""
    said = [*History.of(interview.events).all(Required), *(Required.of(rule, interview.problem) for rule in rules)]
    return [each.model_dump(mode="json") for each in said if each.rule in error.conflict]


@contextmanager
def recording_unknown_level(rule: str, options: Names) -> Iterator[None]:
    """Records as unmet demand a level that no option has. It may be a typing slip, or what the shop lacks."""
    try:
        yield
    except InputError as invalid:
        error = ApiError("invalid", str(invalid), invalid.reason)
        with suppress(InputError):
            error.unmet = _first_unknown_level(rule, options)
        raise error from None


def _first_unknown_level(rule: str, options: Names) -> list[Json]:
    """Returns a requirement for just that level in normalised spelling, so that no other typed text is stored."""
    for condition in conditions_in(rule):
        match condition:
            case Condition(name, "==", str(typed)) if 0 < len(level := fold(typed)) <= LONGEST_LEVEL:
                if not level_indices(options.choice(name), level):
                    return [Required(rule=value_rule(name, "==", level), units={}).model_dump(mode="json")]
    return []
