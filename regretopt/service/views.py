"""What clients receive."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from regretopt.api.checking import CriterionSummary, summarise_criteria
from regretopt.explain.comparison import Line, compare_options, title_of
from regretopt.interview.interview import Interview
from regretopt.interview.questions import Choice, Question
from regretopt.interview.recommendation import Recommendation
from regretopt.interview.statements.statement import SetAside
from regretopt.model.catalog import Catalog
from regretopt.model.options import Option
from regretopt.problem import Problem
from regretopt.service.storefront import Storefront
from regretopt.service.storefront.models import PublicModel

MOST_LISTED_VALUES = 100


@dataclass
class OptionView:
    id: str
    attributes: dict[str, Any]
    title: str | None
    image: str | None
    link: str | None


@dataclass
class QuestionView:
    id: str
    options: list[OptionView]
    lines: list[Line]
    """The options side by side: the criteria, then what else differs."""


@dataclass
class AnswerView:
    question: str
    choice: Choice
    options: list[str]
    max_regret_before: float


@dataclass
class RecommendationView:
    option: OptionView
    expected_loss: float
    max_regret: float
    mistakes: int
    expected_loss_money: float | None
    max_regret_money: float | None
    weight_ranges: dict[str, tuple[float, float]]
    expected_weights: dict[str, float]
    rival: OptionView | None
    options: list[OptionView]
    lines: list[Line]
    shortlist_max_regret: float
    cut_short: bool
    """Whether time ran out. The bounds hold, but a better option may exist."""


@dataclass
class State:
    id: str
    problem: str
    answers: list[AnswerView]
    question: QuestionView | None
    stop_reason: str | None
    recommendation: RecommendationView | None
    """Null only if a changed catalog has left no option."""
    requirements: list[str]
    assumptions: list[str]
    conflict: list[QuestionView]
    """A smallest set of answered questions whose answers cannot all hold."""
    can_undo: bool
    set_aside: list[SetAside]
    """What the person said that no longer applies, since the options changed."""


@dataclass
class ProblemView:
    name: str
    title: str
    relative: bool
    criteria: list[CriterionSummary]
    attributes: dict[str, list[Any]]
    choosable: list[str]
    """The attributes that the page offers to fix."""
    labels: dict[str, str]
    """What to call a part, a property or `variable=value`."""
    groups: dict[str, tuple[str, ...]]
    """Headings, each with its parts."""


def _options(problem: Problem, options: Sequence[Option]) -> list[OptionView]:
    def address(option: Option, column: str | None) -> str | None:
        value = option.attributes.get(column) if column else None
        # Any other scheme, such as javascript:, could run on the shop's page.
        return value if isinstance(value, str) and value.lower().startswith(("https://", "http://", "/")) else None

    display = problem.instance.display
    return [
        OptionView(o.id, o.attributes, title_of(problem, o), address(o, display.image), address(o, display.link))
        for o in options
    ]


def _question(front: Storefront, question: Question) -> QuestionView:
    problem, options = front.displayed, list(map(front.option, question.options))
    return QuestionView(question.id, _options(problem, options), compare_options(problem, options))


def recommendation_view(front: Storefront, best: Recommendation) -> RecommendationView:
    problem, shortlist = front.displayed, list(map(front.option, best.options))
    options = _options(problem, shortlist)
    return RecommendationView(
        options[0],
        best.expected_loss,
        best.max_regret,
        best.mistakes,
        best.expected_loss_money,
        best.max_regret_money,
        best.weight_ranges,
        best.expected_weights,
        _options(problem, [front.option(best.witness.rival)])[0] if best.witness else None,
        options,
        compare_options(problem, shortlist, whole=True),
        best.shortlist_max_regret,
        best.cut_short,
    )


def state_view(key: str, name: str, front: Storefront, interview: Interview) -> State:
    """The interview's question has been asked and stored already."""
    question, reason = interview.ask(), interview.stop_reason
    answers = [
        AnswerView(
            a.question.id, a.choice, [front.option(option).id for option in a.question.options], a.max_regret_before
        )
        for a in interview.answers
    ]
    return State(
        key,
        name,
        answers,
        _question(front, question) if question else None,
        reason,
        None if reason == "no_options" else recommendation_view(front, interview.recommend()),
        interview.requirements,
        interview.assumptions,
        [_question(front, answer.question) for answer in interview.conflict],
        interview.can_undo,
        interview.set_aside,
    )


def attribute_names(problem: Problem) -> list[str]:
    """Those with few enough values to list."""
    options = problem.instance.options
    if isinstance(options, Catalog):
        return [name for name, column in options.columns.items() if len(column.cells) <= MOST_LISTED_VALUES]
    return [v.name for v in cast(PublicModel, options).visible if v.values]


def problem_view(name: str, front: Storefront) -> ProblemView:
    problem, display = front.problem, front.problem.instance.display
    attributes = {attribute: problem.values_in(problem.space, attribute) for attribute in attribute_names(problem)}
    options, criteria = problem.instance.options, []
    for summary, shown in zip(summarise_criteria(problem), front.displayed.scale.criteria, strict=True):
        title = shown.label or display.labels.get(shown.name, shown.name)
        criteria.append(replace(summary, label=title, is_column=shown.name == summary.name))
    offered = list(attributes)
    if isinstance(options, Catalog):
        graded = [options.column(criterion.name).name for criterion in criteria if criterion.levels]
        offered = list(dict.fromkeys([*graded, *display.show]))
    choosable = [attribute for attribute in offered if len(attributes.get(attribute, ())) > 1]
    labels, groups = dict(display.labels), dict(display.groups)
    return ProblemView(name, problem.name, problem.scale.relative, criteria, attributes, choosable, labels, groups)
