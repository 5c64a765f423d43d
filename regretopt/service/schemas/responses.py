"""What clients receive.

What organisers and invited people receive. None of it holds an interview's id.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, cast

from regretopt.api.checking import CriterionSummary, summarise_criteria
from regretopt.committee.decision import Decision
from regretopt.committee.members import ClashError
from regretopt.explain.comparison import Line, compare_options, shown_unit, title_of
from regretopt.explain.plans import has_plans
from regretopt.interview.interview import Interview
from regretopt.interview.log.answers import Answered
from regretopt.interview.log.events import last_step, retold
from regretopt.interview.log.history import Said, SetAside, Undone
from regretopt.interview.log.questions import Asked, Choice, Purpose, Question
from regretopt.interview.log.requirements import Considered, Critiqued
from regretopt.interview.questions.openers import Opener
from regretopt.interview.results.recommendation import Recommendation
from regretopt.model.catalog import Catalog
from regretopt.model.options import Option
from regretopt.problem import Problem
from regretopt.results import Status
from regretopt.service.errors import ApiError
from regretopt.service.public.options import PublicModel
from regretopt.service.public.problem import PublicProblemView

MOST_LISTED_VALUES = 100


@dataclass
class OptionView:
    id: str
    attributes: dict[str, Any]
    title: str | None
    image: str | None
    link: str | None
    gone: bool = False
    """Whether this is how it was shown earlier, and it has since changed or left the catalog."""


@dataclass
class QuestionView:
    id: str
    options: list[OptionView]
    lines: list[Line]
    """The options side by side: the criteria, then what else differs."""
    purpose: Purpose | None
    """`requested`, asked `again` since the answer seemed a slip, or with an option `unlike` any so far."""


@dataclass
class OpenerView:
    kind: Literal["budget", "favourite", "ideal"]
    name: str
    label: str
    unit: str | None
    range: tuple[float, float] | None
    """The least and greatest value; null for a taste."""
    choices: tuple[str | int | float, ...]
    """Levels, the commonest first; or typical values, rising."""


@dataclass
class SaidView:
    kind: str
    """`answer`, `requirement`, `assumption`, `wish`, `favourite` or `enough`."""
    about: str
    """The id of the question, the rule, the relation or the criterion."""
    value: int | float | str | None
    """The choice, the favourite (null if the criterion does not matter), or how much is enough."""
    unit: str | None
    label: str | None
    """What to call the criterion, or the one thing that a rule names."""


@dataclass
class StatementView(SaidView):
    question: QuestionView | None
    """Of an answer, as it was shown."""


@dataclass
class AnswerView:
    question: str
    choice: Choice
    options: list[str]
    max_regret_before: float


@dataclass
class RecommendationView:
    option: OptionView
    probable_loss: float
    """Nine in ten people who answered like this lose no more."""
    expected_loss: float
    max_regret: float
    mistakes: int
    probable_loss_money: float | None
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
    openers: list[OpenerView]
    """What is worth asking outright and not yet settled."""
    statements: list[SaidView]
    """All that was said and still stands, oldest first."""
    revision: int
    """Rises with every step, an undo too."""
    undone: SaidView | None
    """In the reply to an undo, what it took back."""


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
    openers: list[OpenerView]
    """Those of a new interview."""
    is_model: bool
    has_parts: bool
    """Whether it is a product to configure, and not a catalog or an optimisation model."""


def option_views(problem: Problem, options: Sequence[Option]) -> list[OptionView]:
    def address(option: Option, column: str | None) -> str | None:
        value = option.attributes.get(column) if column else None
        # Any other scheme, such as javascript:, could run on the shop's page.
        return value if isinstance(value, str) and value.lower().startswith(("https://", "http://", "/")) else None

    display = problem.instance.display
    return [
        OptionView(o.id, o.attributes, title_of(problem, o), address(o, display.image), address(o, display.link))
        for o in options
    ]


def _question(front: PublicProblemView, question: Question) -> QuestionView:
    problem, options = front.displayed, list(map(front.option, question.options))
    return QuestionView(
        question.id, option_views(problem, options), compare_options(problem, options), question.purpose
    )


def _past_question(front: PublicProblemView, interview: Interview, question: Question) -> QuestionView:
    asked = next(event for event in interview.events if isinstance(event, Asked) and event.id == question.id)
    view = _question(front, question)
    for shown, option, then in zip(view.options, question.options, asked.options, strict=True):
        shown.gone = not front.still_has(option, then.key)
    return view


def _openers(front: PublicProblemView, openers: list[Opener]) -> list[OpenerView]:
    return [OpenerView(o.kind, o.name, front.titles[o.name], o.unit, o.range, o.choices) for o in openers]


def _said(front: PublicProblemView, said: Said) -> SaidView:
    view = SaidView(said.kind, said.about, said.value, said.unit, None)
    kind = said.value if said.kind == "retraction" else said.kind
    if kind in ("requirement", "wish"):
        return replace(view, label=front.label_of_rule(said.about))
    criterion = next((each for each in front.problem.scale.criteria if each.name == said.about), None)
    if kind in ("favourite", "enough", "no budget") and criterion:
        # A unit that only the instance states is not in the log.
        stated = front.problem.unit_of(criterion) if isinstance(said.value, float) else None
        return replace(view, unit=said.unit or stated, label=front.titles[criterion.name])
    return view


def _statements(front: PublicProblemView, interview: Interview) -> list[SaidView]:
    return [_said(front, said) for said in interview.statements]


def _undone(front: PublicProblemView, interview: Interview, position: int) -> SaidView | None:
    events = interview.events
    if not isinstance(events[position], Undone):
        return None
    step = last_step(events[:position])
    view = _said(front, retold(step))
    match step:
        case Critiqued():
            return replace(view, about=step.name, value=step.direction, label=front.label(step.name))
        case Considered():
            point = front.problem.space.find(step.option)
            option = front.option(front.problem.space.option(point) if point else Option(step.option, {}))
            return replace(view, about=option.id if point else "", label=title_of(front.displayed, option))
        case Answered(choice=int(choice)):
            asked = next(event for event in events if isinstance(event, Asked) and event.id == step.question)
            chosen = front.option(asked.question(interview.problem).options[choice])
            return replace(view, label=title_of(front.displayed, chosen))
    return view


def statement_views(front: PublicProblemView, interview: Interview) -> list[StatementView]:
    questions = {answer.question.id: _past_question(front, interview, answer.question) for answer in interview.answers}
    return [
        StatementView(**vars(said), question=questions[said.about] if said.kind == "answer" else None)
        for said in _statements(front, interview)
    ]


def recommendation_view(front: PublicProblemView, best: Recommendation) -> RecommendationView:
    problem, shortlist = front.displayed, list(map(front.option, best.options))
    options = option_views(problem, shortlist)
    return RecommendationView(
        options[0],
        best.probable_loss,
        best.expected_loss,
        best.max_regret,
        best.mistakes,
        best.probable_loss_money,
        best.expected_loss_money,
        best.max_regret_money,
        best.weight_ranges,
        best.expected_weights,
        option_views(problem, [front.option(best.witness.rival)])[0] if best.witness else None,
        options,
        compare_options(problem, shortlist, whole=True),
        best.shortlist_max_regret,
        best.cut_short,
    )


def state_view(
    key: str, name: str, front: PublicProblemView, interview: Interview, position: int | None = None
) -> State:
    """The interview's question has been asked and stored already. The request's events begin at `position`."""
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
        [_past_question(front, interview, answer.question) for answer in interview.conflict],
        interview.can_undo,
        interview.set_aside,
        _openers(front, interview.openers),
        _statements(front, interview),
        revision_of(interview),
        None if position is None else _undone(front, interview, position),
    )


def revision_of(interview: Interview) -> int:
    return sum(event.is_step for event in interview.events)


def attribute_names(problem: Problem) -> list[str]:
    """Those with few enough values to list."""
    options = problem.instance.options
    if isinstance(options, Catalog):
        return [name for name, column in options.columns.items() if len(column.cells) <= MOST_LISTED_VALUES]
    return [v.name for v in cast(PublicModel, options).visible if v.values]


def problem_view(name: str, front: PublicProblemView) -> ProblemView:
    problem, display = front.problem, front.problem.instance.display
    attributes = {attribute: problem.values_in(problem.space, attribute) for attribute in attribute_names(problem)}
    options, criteria = problem.instance.options, []
    for summary, shown in zip(summarise_criteria(problem), front.displayed.scale.criteria, strict=True):
        summary = replace(summary, unit=summary.unit or shown_unit(front.displayed, shown.name))
        criteria.append(replace(summary, label=front.titles[summary.name], is_column=shown.name == summary.name))
    offered = list(attributes)
    if isinstance(options, Catalog):
        graded = [options.column(criterion.name).name for criterion in criteria if criterion.levels]
        offered = list(dict.fromkeys([*graded, *display.show]))
    choosable = [attribute for attribute in offered if len(attributes.get(attribute, ())) > 1]
    labels, groups, openers = dict(display.labels), dict(display.groups), _openers(front, front.openers)
    is_model = not isinstance(options, Catalog)
    kinds = is_model, is_model and bool(attributes) and not has_plans(problem)
    return ProblemView(
        name, problem.name, problem.scale.relative, criteria, attributes, choosable, labels, groups, openers, *kinds
    )


@dataclass
class InvitationView:
    problem: str
    title: str


@dataclass
class SeatView:
    seat: str
    """Names the member in the route that removes them."""
    name: str
    answers: int
    statements: int
    """Whatever else they have said, such as requirements and wishes."""


@dataclass
class CommitteeView(InvitationView):
    id: str
    """The organiser's secret."""
    invitation: str
    """For the members."""
    members: list[SeatView]


@dataclass
class MemberView:
    name: str
    expected_loss: float
    probable_loss: float
    max_regret: float
    mistakes: int
    favourite: OptionView


@dataclass
class DisagreementView:
    criterion: str
    label: str
    shares: dict[str, float]
    favourites: dict[str, float | str]


@dataclass
class DecisionView:
    option: OptionView
    options: list[OptionView]
    """That one, and then the best guess if it is another."""
    lines: list[Line]
    best_guess_loss: float
    max_regret: float
    lower: float
    status: Status
    members: list[MemberView]
    disagreements: list[DisagreementView]
    ask_next: str | None


def decision_view(front: PublicProblemView, decision: Decision) -> DecisionView:
    problem, chosen = front.displayed, list(map(front.option, dict.fromkeys([decision.option, decision.best_guess])))
    favourites = option_views(problem, [front.option(member.favourite) for member in decision.members.values()])
    return DecisionView(
        (options := option_views(problem, chosen))[0],
        options,
        compare_options(problem, chosen, whole=True),
        decision.best_guess_loss,
        decision.max_regret,
        decision.lower,
        decision.status,
        [
            MemberView(name, member.expected_loss, member.probable_loss, member.max_regret, member.mistakes, favourite)
            for (name, member), favourite in zip(decision.members.items(), favourites, strict=True)
        ],
        [
            DisagreementView(d.criterion, front.titles[d.criterion], d.shares, d.favourites)
            for d in decision.disagreements
        ],
        decision.ask_next,
    )


def clash_refusal(error: ClashError) -> ApiError:
    clash = [{"member": name, "kind": said.kind, "about": said.about} for name, said in error.clash]
    return ApiError(409, str(error), "clash", clash=clash, minimal=error.minimal)
