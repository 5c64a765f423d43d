"""The responses that clients receive.

Each model lists its fields, so a new attribute of a library result stays private until it is added here. Options
reach a client only through `OptionView.of` and `comparison`, which remove what is private.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import BaseModel

from regretopt.api.checking import CriterionSummary, summarise_criteria
from regretopt.explain.comparison import Line, compare_options, itemised, shown_unit, title_of
from regretopt.explain.labels import value_label
from regretopt.explain.parts import parts_list
from regretopt.explain.plans import has_plans
from regretopt.interview.interview import Interview
from regretopt.interview.log.answers import Answered
from regretopt.interview.log.events import describe_step, last_step
from regretopt.interview.log.history import Said, SetAside, Undone
from regretopt.interview.log.questions import Asked, Choice, Purpose, Question
from regretopt.interview.log.requirements import Considered, Critiqued
from regretopt.interview.making_sure import Round, next_round
from regretopt.interview.questions.openers import Opener
from regretopt.interview.results.explanation import Difference, Explanation, Ranked
from regretopt.interview.results.recommendation import Recommendation
from regretopt.model.catalog import Catalog
from regretopt.model.configurations import tidy
from regretopt.model.options import Option
from regretopt.model.rules.clause import Clause
from regretopt.model.rules.condition import Condition
from regretopt.model.terms import Value
from regretopt.service.errors import clauses_of, conditions_of
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.storage.interviews import StoredInterview

RULE_KINDS = ("requirement", "wish")
"""The kinds of statement whose `about` is a rule."""


class View(BaseModel):
    """The base class of all responses."""

    @classmethod
    def copied_from(cls, result: object, /, **given: Any) -> Self:
        """Makes the response, taking each field that is not `given` from the result's attribute of the same name."""
        return cls(**{name: getattr(result, name) for name in cls.model_fields if name not in given}, **given)


class OptionView(View):
    id: str
    attributes: dict[str, Any]
    title: str | None
    summary: str | None
    """For a configuration, which has no title, a name made of its main parts."""
    image: str | None
    link: str | None
    gone: bool = False
    """Whether the option has changed or left the catalog since it was shown like this."""

    @classmethod
    def of(cls, public: PublicProblemView, option: Option) -> Self:
        shown, display = public.option(option), public.problem.instance.display
        image, link = _safe_address(shown, display.image), _safe_address(shown, display.link)
        title, summary = title_of(public.displayed, shown), public.summary(shown)
        return cls.copied_from(shown, title=title, summary=summary, image=image, link=link, gone=False)


class QuestionView(View):
    id: str
    options: list[OptionView]
    lines: list[Line]
    """The options side by side: the criteria, then whatever else differs."""
    purpose: Purpose | None
    """`requested`, asked `again` since the answer seemed a slip, or with an option `unlike` any so far."""

    @classmethod
    def of(cls, public: PublicProblemView, question: Question) -> Self:
        options = [OptionView.of(public, option) for option in question.options]
        return cls.copied_from(question, options=options, lines=comparison(public, question.options))

    @classmethod
    def of_answered(cls, public: PublicProblemView, interview: Interview, question: Question) -> Self:
        """Shows an earlier question as it was asked, and marks the options that are gone."""
        asked = next(event for event in interview.events if isinstance(event, Asked) and event.id == question.id)
        view = cls.of(public, question)
        for shown, option, stored in zip(view.options, question.options, asked.options, strict=True):
            shown.gone = not public.still_has(option, stored.key)
        if any(shown.gone for shown in view.options):  # today's prices of the parts may not be those of that time
            view.lines = [replace(line, prices=()) for line in view.lines if not line.label_key]
        return view


class OpenerView(View):
    kind: Literal["budget", "favourite", "ideal"]
    name: str
    label: str
    unit: str | None
    range: tuple[int | float, int | float] | None
    """The least and greatest value, or null for a taste."""
    choices: tuple[Value, ...]
    """Levels with the commonest first, or typical values in rising order."""

    @classmethod
    def of(cls, public: PublicProblemView, opener: Opener) -> Self:
        return cls.copied_from(opener, label=public.titles[opener.name])


class SaidView(View):
    kind: str
    """`answer`, `requirement`, `assumption`, `wish`, `favourite` or `enough`."""
    about: str
    """The id of the question, the rule, the relation or the criterion."""
    value: Value | None
    """The choice, the favourite (null if the criterion does not matter), or how much is enough."""
    unit: str | None
    label: str | None
    """The label of the criterion, or of the one thing that a rule names."""
    ranking: tuple[int, ...] | None
    worst: int | None

    @classmethod
    def of(cls, public: PublicProblemView, said: Said, **given: Any) -> Self:
        unit, label = said.unit, None
        criterion = next((each for each in public.problem.scale.criteria if each.name == said.about), None)
        if _subject_kind(said) in RULE_KINDS:
            label = public.label_of_rule(said.about)
        elif _subject_kind(said) in ("favourite", "enough", "no budget") and criterion:
            label = public.titles[criterion.name]
            # A unit that only the instance states is not in the log.
            unit = unit or (public.problem.unit_of(criterion) if isinstance(said.value, float) else None)
        return cls.copied_from(said, **{"unit": unit, "label": label, **given})


class StatementView(SaidView):
    question: QuestionView | None
    """For an answer, the question as it was shown."""


class ObstacleView(View):
    """A statement that the person would have to take back before a new requirement can be met."""

    kind: str
    """`requirement` or `answer`."""
    about: str
    label: str | None
    """The label of the one thing that a requirement names, or the titles of `options`."""
    options: list[OptionView]
    """The options that would meet the new requirement, had the answer not ruled them out."""


class AnswerView(View):
    question: str
    choice: Choice
    """The index of the option that was put first, or "tie", "none" or "skip"."""
    ranking: tuple[int, ...] | None
    """The indices that were ranked, best first, if the answer was an order."""
    worst: int | None
    """The index of the worst option, if the answer was a best and a worst."""
    options: list[str]
    max_regret_before: float


class WishView(View):
    rule: str
    met: list[bool]
    """Whether each of the options beside it meets the wish."""


class RecommendationView(View):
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
    wishes: list[WishView]

    @classmethod
    def of(cls, public: PublicProblemView, interview: Interview, best: Recommendation) -> Self:
        options = [OptionView.of(public, option) for option in best.options]
        rival = OptionView.of(public, best.witness.rival) if best.witness else None
        lines = comparison(public, best.options, whole=True)
        wishes = _wishes(interview, best.options)
        return cls.copied_from(best, option=options[0], options=options, rival=rival, lines=lines, wishes=wishes)


class ProgressView(View):
    start: float
    """The greatest max regret since the tolerance was set."""
    max_regret: float
    tolerance: float
    share: float
    """How much of the way from `start` to `tolerance` is done, from 0 to 1."""
    answers: int
    most_answers: int


class RequestView(View):
    """What the person asked the pending question to show."""

    option: OptionView
    """The option that they asked to consider, or critiqued. A critiqued product may be outside the question."""
    name: str | None
    label: str | None
    direction: Literal["more", "less"] | None
    """With `name` and its `label`, what a critique asked for. They are null for an option to consider."""

    @classmethod
    def of(cls, public: PublicProblemView, interview: Interview, question: Question) -> Self | None:
        state = interview._state
        if (request := state.history.requests.get(question.id)) is None or (point := state.requested_option) is None:
            return None
        option = OptionView.of(public, state.problem.space.option(point))
        if isinstance(request, Critiqued):
            return cls.copied_from(request, option=option, label=public.label(request.name))
        return cls(option=option, name=None, label=None, direction=None)


class PassedOverView(View):
    """An option that the person asked to see and then chose, which is not the recommendation."""

    question: str
    """The id of the question in which they chose it."""
    option: OptionView

    @classmethod
    def of(cls, public: PublicProblemView, interview: Interview) -> Self | None:
        if (found := interview._recommender.passed_over()) is None:
            return None
        return cls(question=found[0], option=OptionView.of(public, interview._state.space.option(found[1])))


class State(View):
    id: str
    problem: str
    problem_version: str
    """The problem's `version` today. If a client knows another, it should read the problem again."""
    answers: list[AnswerView]
    question: QuestionView | None
    request: RequestView | None
    passed_over: PassedOverView | None
    stop_reason: str | None
    recommendation: RecommendationView | None
    """Null only if a changed catalog has left no option."""
    progress: ProgressView | None
    """How far the bound has closed, if the interview has a tolerance."""
    make_sure: Round | None
    """What making sure would take, or null if it would not help."""
    margin: float
    """The margin for close calls that the bounds allow for."""
    requirements: list[str]
    assumptions: list[str]
    conflict: list[QuestionView]
    """A smallest set of answered questions whose answers cannot all hold."""
    can_undo: bool
    set_aside: list[SetAside]
    """What the person said that no longer applies, since the options changed."""
    openers: list[OpenerView]
    """The opening questions, such as the budget, that are not yet settled."""
    statements: list[SaidView]
    """Everything that the person has said and not taken back, oldest first."""
    revision: int
    """Rises with every step, including an undo."""
    undone: SaidView | None
    """In the response to an undo, what it took back."""
    conditions: dict[str, Condition]
    """The parsed form of each rule in `statements`, `set_aside` and `undone` that is `name operator value`."""
    clauses: dict[str, Clause]
    """The parsed form of each of the other rules."""

    @classmethod
    def of(cls, stored: StoredInterview) -> Self:
        public, interview = stored.public, stored.interview
        question, has_options = interview.ask(), interview.stop_reason != "no_options"
        answers = [
            AnswerView.copied_from(a, question=a.question.id, options=[public.option(o).id for o in a.question.options])
            for a in interview.answers
        ]
        statements, undone = [SaidView.of(public, said) for said in interview.statements], _undone(stored)
        rules = [said.about for said in (*statements, undone) if said and _subject_kind(said) in RULE_KINDS]
        rules += [each.subject for each in interview.set_aside if each.kind in RULE_KINDS]
        return cls.copied_from(
            interview,
            id=stored.id,
            problem=stored.problem,
            problem_version=public.version,
            answers=answers,
            question=QuestionView.of(public, question) if question else None,
            recommendation=RecommendationView.of(public, interview, interview.recommend()) if has_options else None,
            request=RequestView.of(public, interview, question) if question else None,
            passed_over=PassedOverView.of(public, interview) if has_options else None,
            progress=ProgressView.copied_from(progress) if (progress := interview.progress) else None,
            make_sure=next_round(interview),
            conflict=[QuestionView.of_answered(public, interview, answer.question) for answer in interview.conflict],
            openers=[OpenerView.of(public, opener) for opener in interview.openers],
            statements=statements,
            revision=revision_of(interview),
            undone=undone,
            conditions=conditions_of(rules),
            clauses=clauses_of(rules),
        )


class DifferenceView(View):
    name: str
    label: str
    unit: str | None
    values: tuple[Value, Value]
    """The recommendation's value, then the rival's. For a wish, whether it is met."""
    value_labels: tuple[str | None, str | None]
    worth: float
    """What the difference is probably worth to the person. It is negative where the rival is ahead."""

    @classmethod
    def of(cls, public: PublicProblemView, difference: Difference) -> Self:
        name, values = difference.name, (difference.value, difference.rival_value)
        labels = [value_label(public.problem.instance.display, name, value) for value in values]
        title = public.titles.get(name, difference.label)
        return cls.copied_from(difference, label=title, values=values, value_labels=labels)


class ExplanationView(View):
    option: OptionView
    rival: OptionView | None
    verdict: Literal["proven", "likely", "doubtful", "excluded", "alone"]
    chance: float
    """The probability that the option is at least as good as the rival."""
    gains: list[DifferenceView]
    losses: list[DifferenceView]
    answers: list[StatementView]
    """If the verdict is proven, the fewest answers that prove it."""
    excluded_by: list[str]
    """The requirements that an excluded rival breaks. It is empty if the rival was ruled out with "none"."""
    lines: list[Line]
    wishes: list[WishView]

    @classmethod
    def of(cls, public: PublicProblemView, interview: Interview, found: Explanation) -> Self:
        proof = {answer.question.id for answer in found.answers}
        return cls.copied_from(
            found,
            option=OptionView.of(public, found.option),
            rival=OptionView.of(public, found.rival) if found.rival else None,
            gains=[DifferenceView.of(public, each) for each in found.gains],
            losses=[DifferenceView.of(public, each) for each in found.losses],
            answers=[said for said in statement_views(public, interview) if said.question and said.about in proof],
            lines=comparison(public, filter(None, (found.option, found.rival))),
            wishes=_wishes(interview, filter(None, (found.option, found.rival))),
        )


class PlaceView(View):
    option: OptionView
    chance: float
    """The probability of being the best of all options."""
    expected_loss: float


class RankingView(View):
    places: list[PlaceView]
    lines: list[Line]

    @classmethod
    def of(cls, public: PublicProblemView, ranking: Sequence[Ranked]) -> Self:
        places = [PlaceView.copied_from(each, option=OptionView.of(public, each.option)) for each in ranking]
        return cls(places=places, lines=comparison(public, (each.option for each in ranking)))


class Match(View):
    option: OptionView
    on_offer: bool


class Matches(View):
    total: int
    matches: list[Match]


class ProblemView(View):
    name: str
    title: str
    version: str
    """Changes with the public rows, columns, parts, criteria and labels."""
    relative: bool
    criteria: list[CriterionSummary]
    ranges: dict[str, tuple[int | float, int | float]]
    """For a catalog, the least and greatest value on offer of each numeric criterion, whose own range may differ."""
    attributes: dict[str, list[Any]]
    choosable: list[str]
    """The attributes whose value the page lets the person fix."""
    labels: dict[str, str]
    """The labels of parts, properties and `variable=value`."""
    groups: dict[str, tuple[str, ...]]
    """Headings, each with its parts."""
    openers: list[OpenerView]
    """The opening questions of a new interview."""
    is_model: bool
    has_parts: bool
    """Whether it is a product to configure, and not a catalog or an optimisation model."""
    has_orders: bool
    """Whether suggestions draw on past orders."""
    part_groups: dict[str, str]
    """The label of each feature's group, since a name such as "Home" says little alone."""

    @classmethod
    def of(cls, name: str, public: PublicProblemView) -> Self:
        problem, display, options = public.problem, public.problem.instance.display, public.problem.instance.options
        attributes = {each: problem.values_in(problem.space, each) for each in public.listed_attributes}
        criteria = [
            replace(
                summary,
                unit=summary.unit or shown_unit(public.displayed, shown.name),
                label=public.titles[summary.name],
                is_column=shown.name == summary.name,
            )
            for summary, shown in zip(summarise_criteria(problem), public.displayed.scale.criteria, strict=True)
        ]
        offered, is_model, ranges = list(attributes), not isinstance(options, Catalog), {}
        if isinstance(options, Catalog):
            rows = options.evaluator(problem.space.rows)
            numbers = {each.name: rows.value(problem.instance.numbers[each.name]) for each in criteria if each.range}
            ranges = {name: (tidy(min(each)), tidy(max(each))) for name, each in numbers.items()}
            graded = [options.column(criterion.name).name for criterion in criteria if criterion.levels]
            offered = list(dict.fromkeys([*graded, *display.show]))
        has_parts = is_model and bool(attributes) and not has_plans(problem)
        groups = parts_list(problem.instance).groups if has_parts else []
        return cls(
            name=name,
            title=problem.name,
            version=public.version,
            relative=problem.scale.relative,
            criteria=criteria,
            ranges=ranges,
            attributes=attributes,
            choosable=[attribute for attribute in offered if len(attributes.get(attribute, ())) > 1],
            labels=dict(display.labels),
            groups=dict(display.groups),
            openers=[OpenerView.of(public, opener) for opener in public.openers],
            is_model=is_model,
            has_parts=has_parts,
            has_orders=problem.instance.orders is not None,
            part_groups={part.variable.name: group.label for group in groups if group.owner for part in group.parts},
        )


def comparison(public: PublicProblemView, options: Iterable[Option], whole: bool = False) -> list[Line]:
    """Lays out the public attributes of some options side by side."""
    shown = list(map(public.option, options))
    return itemised(public.displayed, shown, compare_options(public.displayed, shown, whole=whole))


def _wishes(interview: Interview, options: Iterable[Option]) -> list[WishView]:
    """Says which of these options meet each wish that is in force."""
    problem = interview._state.problem
    wishes = [criterion for criterion in problem.scale.criteria if criterion.is_personal]
    values = [problem.raw_values(option.id) for option in options if wishes]
    return [WishView(rule=wish.title, met=[bool(own[wish.name]) for own in values]) for wish in wishes]


def statement_views(public: PublicProblemView, interview: Interview) -> list[StatementView]:
    """Returns the person's statements, with each answer's question as it was shown."""
    questions = {a.question.id: QuestionView.of_answered(public, interview, a.question) for a in interview.answers}
    return [
        StatementView.of(public, said, question=questions[said.about] if said.kind == "answer" else None)
        for said in interview.statements
    ]


def revision_of(interview: Interview) -> int:
    """Counts the steps that the person has taken, including each undo."""
    return sum(event.is_step for event in interview.events)


def _subject_kind(said: Said | SaidView) -> object:
    """Returns the statement's kind or, for a retraction, the kind of what it took back."""
    return said.value if said.kind == "retraction" else said.kind


def _undone(stored: StoredInterview) -> SaidView | None:
    """Describes the step that the current request took back, if it was an undo."""
    public, events, position = stored.public, stored.interview.events, stored.first_added
    if position is None or not isinstance(events[position], Undone):
        return None
    step = last_step(events[:position])
    said = describe_step(step)
    match step:
        case Critiqued():
            return SaidView.of(public, said, about=step.name, value=step.direction, label=public.label(step.name))
        case Considered():
            point = public.problem.space.find(step.option)
            option = OptionView.of(public, public.problem.space.option(point) if point else Option(step.option, {}))
            return SaidView.of(public, said, about=option.id if point else "", label=option.title)
        case Answered(choice=int(choice)):
            asked = next(event for event in events if isinstance(event, Asked) and event.id == step.question)
            chosen = asked.question(stored.interview.problem).options[choice]
            return SaidView.of(public, said, label=OptionView.of(public, chosen).title)
    return SaidView.of(public, said)


def _safe_address(option: Option, column: str | None) -> str | None:
    """Returns the web address in a column. Any other scheme, such as javascript:, could run on the shop's page."""
    value = option.attributes.get(column) if column else None
    return value if isinstance(value, str) and value.lower().startswith(("https://", "http://", "/")) else None
