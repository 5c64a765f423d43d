"""The replies of the assistant's tools: the service's responses, cut down to what a language model needs.

They are made only from those responses, so they hold nothing that is private. The sentences that guide the assistant
never include a shop's text, which stays in fields of its own.
"""

import re
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, Context
from string import ascii_lowercase
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer

from regretopt.explain.comparison import Line
from regretopt.service import responses
from regretopt.service.commands.configurator import GroupChange, GroupView, PartName, PartView
from regretopt.service.responses import ExplanationView, OptionView, ProblemView, RecommendationView, State

Value = bool | int | float | str
FEW_VALUES, PAGE = 8, 50
LONGEST_TEXT = 200

STOPPED = {
    "confident": "Further answers would probably change little. That is an estimate, not a proof.",
    "tolerance": "The proven bound is within the tolerance.",
    "proven": "The proven bound is 0.",
    "max_questions": "The planned number of questions has been asked.",
    "margin": "Only close calls are left.",
    "stalled": "Answers no longer lower the proven bound.",
    "exhausted": "No question is left that is worth asking.",
    "out_of_time": "No further question was found in time.",
}
FOLLOWS = {"orders": "what similar customers ordered", "preferences": "what is known of their preferences"}
VERDICTS = {
    "proven": "Proven, on the conditions of the bound: the recommendation is at least as good for them as the rival.",
    "likely": "Not proven: the recommendation is probably better for them than the rival.",
    "doubtful": "Not proven, and doubtful: the rival may well suit them better.",
    "excluded": "The rival breaks a requirement, or was ruled out by an answer.",
    "alone": "There is no other option to compare with.",
}


class Reply(BaseModel):
    """The base class of all replies. A field that has its default value is left out."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    @model_serializer(mode="wrap")
    def _without_defaults(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = type(self).model_fields
        return {name: value for name, value in serialize(self).items() if not _same(value, fields[name].default)}


class Criterion(Reply):
    name: str
    label: str | None = None
    prefer: str
    """high, low, any (a matter of taste) or ideal (each person has an ideal value)."""
    unit: str | None = None
    range: tuple[float, float] | None = None
    in_rules: str | None = None
    """What to write for it in a rule, if not its name."""


class Attribute(Reply):
    name: str
    label: str | None = None
    values: list[Value | None]
    more_values: int = 0


class Problem(Reply):
    name: str
    title: str
    kind: str
    """catalog, configurator or optimisation model."""
    criteria: list[Criterion] = []
    attributes: list[Attribute] = []
    more_attributes: int = 0

    @classmethod
    def of(cls, problem: ProblemView, **details: Any) -> Self:
        kind = "configurator" if problem.has_parts else "optimisation model" if problem.is_model else "catalog"
        return cls(name=problem.name, title=problem.title, kind=kind, **details)

    @classmethod
    def in_detail(cls, problem: ProblemView) -> Self:
        criteria = [
            Criterion(
                name=each.name,
                label=_unless(each.label, each.name),
                prefer=each.prefer,
                unit=each.unit,
                range=problem.ranges.get(each.name, each.range),
                in_rules=_unless(each.expression, each.name),
            )
            for each in problem.criteria
        ]
        names = [] if problem.has_parts else list(problem.attributes)  # parts are browsed by group
        attributes = [attribute_of(problem, name, 0, FEW_VALUES) for name in names[:PAGE]]
        return cls.of(problem, criteria=criteria, attributes=attributes, more_attributes=len(names[PAGE:]))


class Problems(Reply):
    problems: list[Problem]


class Option(Reply):
    id: str
    title: str | None = None
    values: dict[str, Value | None] = {}
    link: str | None = None
    on_offer: bool = True
    """False if the person's requirements or answers rule it out."""


class Question(Reply):
    id: str
    options: list[Option]
    """Each with the values in which they differ."""
    in_common: dict[str, Value | None] = {}

    @classmethod
    def of(cls, problem: ProblemView, question: responses.QuestionView) -> Self:
        differing = [line for line in question.lines if line.differs]
        options = options_of(question.options, question_ids(problem, question), differing)
        in_common = values_of([line for line in question.lines if not line.differs], 0)
        return cls(id=question.id, options=options, in_common=in_common)


class Opener(Reply):
    kind: str
    name: str
    unit: str | None = None
    range: tuple[int | float, int | float] | None = None
    examples: list[Value] = []


class Statement(Reply):
    kind: str
    about: str
    value: Value | None = None


class Interview(Reply):
    interview: str
    problem: str
    answered: int
    said: list[Statement] = []
    """The requirements, wishes and other statements in force."""
    undone: Statement | None = None
    no_longer_applies: list[str] = []
    """What was said about options that the shop has since changed."""
    contradictory_answers: list[str] = []
    """Questions whose answers cannot all hold. Ask which one to undo."""
    openers: list[Opener] = []
    """What is worth asking outright, and passing to state_preference."""
    question: Question | None = None
    next_step: str

    @classmethod
    def of(cls, problem: ProblemView, state: State) -> Self:
        openers = [
            Opener(
                kind=o.kind,
                name=o.name,
                unit=o.unit,
                range=o.range,
                examples=[] if o.range else [*o.choices[:FEW_VALUES]],
            )
            for o in state.openers
        ]
        return cls(
            interview=state.id,
            problem=state.problem,
            answered=len(state.answers),
            said=statements_of(state),
            undone=_undone(problem, state),
            no_longer_applies=[each.message for each in state.set_aside],
            contradictory_answers=[question.id for question in state.conflict],
            openers=[] if state.answers else openers,
            question=Question.of(problem, state.question) if state.question else None,
            next_step=_next_step(problem, state),
        )


class Products(Reply):
    total: int
    products: list[Option]


class Part(Reply):
    name: str
    value: Value = True
    label: str | None = None
    family: str | None = None
    price: int | float | None = None
    in_build: bool = False
    picked: bool = False
    """Whether the person asked for it."""
    possible: bool = True
    """False if it clashes with the rules or with what the person has said."""
    usual: bool = False
    """Whether past customers with the same picks usually took it."""

    @classmethod
    def of(cls, part: PartView) -> Self:
        label = "none of these" if part.label is None else part.label
        return cls(
            name=part.name,
            value=part.value,
            label=None if label in (part.name, str(part.value)) else label,
            family=part.family,
            price=part.price,
            in_build=part.in_best_guess,
            picked=part.picked is not None,
            possible=part.possible,
            usual=part.usual,
        )


class Group(Reply):
    group: str
    label: str | None = None
    in_build: str | None = None
    """What the present build has of this group."""
    several_allowed: bool = False
    fee: int | float = 0
    """What having any of its parts costs on top of their own prices."""
    parts: list[Part] = []
    more_parts: int = 0

    @classmethod
    def of(cls, group: GroupView, skipped: int = 0) -> Self:
        return cls(
            group=group.name,
            label=_unless(group.label, group.name),
            in_build=_labels(group.chosen),
            several_allowed=bool(group.parts) and not group.is_alternative,
            fee=group.fee or 0,
            parts=list(map(Part.of, group.parts)),
            more_parts=max(0, group.total - skipped - len(group.parts)) if group.parts else 0,
        )


class Change(Reply):
    group: str
    removed: str
    added: str
    forced: bool
    """True if the rules or requirements forbid what was there, and false if only the suggestion changed."""
    price_change: int | float | None = None

    @classmethod
    def of(cls, change: GroupChange) -> Self:
        removed, added, forced = _labels(change.before), _labels(change.after), change.cause == "rule"
        return cls(group=change.label, removed=removed, added=added, forced=forced, price_change=change.price)


class Build(Reply):
    price: Value | None = None
    rest_follows: str
    """What fills in the parts that the person has not picked."""
    said: list[str] = []
    """The picks and other requirements in force."""
    also_changed: list[Change] = []
    next_choice: Group | None = None
    """With past orders, the open choice that settles the most."""
    groups: list[Group] = []
    more_groups: int = 0


class Loss(Reply):
    meaning: str
    loss: float
    in_money: str | None = None


class Reasons(Reply):
    rival: Option | None = None
    """With the values in which it differs from the recommendation."""
    verdict: str
    estimated_chance: float | None = None
    """That the recommendation is at least as good for the person as the rival."""
    better_on: list[str] = []
    worse_on: list[str] = []
    proven_by_answers: list[str] = []
    rival_breaks: list[str] = []

    @classmethod
    def of(cls, found: ExplanationView, rival_id: str) -> Self:
        rival = None
        if found.rival:
            values = values_of([line for line in found.lines if line.differs], 1)
            rival = Option(id=rival_id, title=found.rival.title, values=values)
        is_estimate = found.verdict in ("likely", "doubtful")
        return cls(
            rival=rival,
            verdict=VERDICTS[found.verdict],
            estimated_chance=min(round(found.chance, 2), 0.99) if is_estimate else None,
            better_on=[each.label for each in found.gains],
            worse_on=[each.label for each in found.losses],
            proven_by_answers=[each.about for each in found.answers],
            rival_breaks=found.excluded_by,
        )


class Recommendation(Reply):
    option: Option
    wishes_met: dict[str, bool] = {}
    proven: Loss | None = None
    estimated: Loss | None = None
    reasons: Reasons | None = None
    alternatives: list[Option] = []
    """The next best by estimate, with the values in which they differ from the recommendation."""
    how_to_report: str


def losses_of(problem: ProblemView, best: RecommendationView, margin: float) -> tuple[Loss, Loss]:
    """Returns the proven bound and the estimated loss, each with a sentence that claims no more than is true."""
    unit = next((each.unit for each in problem.criteria if each.money), None)

    def amount(loss: float) -> str:
        if problem.relative:
            return f"{100 * _round_up(loss):g}% of the way from worst to best on every criterion"
        return f"{_round_up(loss):g} units of utility"

    def loss_of(meaning: str, loss: float, money: float | None) -> Loss:
        in_money = None if money is None else str(with_unit(_round_up(money), unit))
        return Loss(meaning=meaning, loss=_round_up(loss), in_money=in_money)

    by = f" by more than {amount(best.max_regret)}" if best.max_regret > 0 else ""
    wrong = f"at most {best.mistakes} of their answers were" if best.mistakes else "none of their answers was"
    proven = (
        f"No option that their requirements and answers allow is better for this person{by}. This holds if only the "
        "criteria and their wishes matter to them, in a weighted sum; the shop's data and what they stated outright "
        f"are right; and {wrong} wrong{' beyond a close call' if margin else ''}."
    )
    estimated = (
        "Not proven, and from a model of preferences, not from real customers' results: about nine in ten people who "
        f"would answer like this lose at most {amount(best.probable_loss)}."
    )
    return (
        loss_of(proven, best.max_regret, best.max_regret_money),
        loss_of(estimated, best.probable_loss, best.probable_loss_money),
    )


def how_to_report(problem: ProblemView, state: State, best: RecommendationView) -> str:
    """Tells the assistant how much it may claim for the recommendation."""
    if not problem.criteria:
        return (
            "This build is valid and meets every requirement. There are no criteria, so nothing is proven about how "
            "well it suits the person: call it a suggestion, not the best."
        )
    if is_only_likeliest(state, best):
        advice = [
            "It meets every requirement. Call it a suggestion from what similar customers ordered, not the best for "
            "this person. Reasons and runners-up come once they have chosen between builds in a question."
        ]
    elif best.max_regret > 0:
        advice = ["It meets every requirement. Call it the best guess so far: it is not proven to be the best."]
    else:
        advice = ["It meets every requirement, and is proven to be a best option on the conditions in `proven`."]
    if best.max_regret > 0 and state.question:
        advice.append("A question is open, and answering it may change the recommendation.")
    elif state.make_sure:
        advice.append("To lower the proven bound, call request_question with kind make_sure.")
    if best.cut_short:
        advice.append("Time ran out: the bound holds, but a better option may exist.")
    return " ".join(advice)


def is_only_likeliest(state: State, build: RecommendationView) -> bool:
    """Whether past orders gave this build, and the criteria alone would recommend another."""
    return state.recommendation is not None and state.recommendation.option.id != build.option.id


def attribute_of(problem: ProblemView, name: str, offset: int, size: int) -> Attribute:
    """Returns an attribute with a page of its values."""
    values = problem.attributes[name][offset:]
    labels = problem.labels | {each.name: each.label for each in problem.criteria}
    label = _unless(labels.get(name), name)
    return Attribute(name=name, label=label, values=values[:size], more_values=len(values[size:]))


def mentioned_in(problem: ProblemView, text: str) -> list[Criterion | Attribute]:
    """Returns the criteria and attributes whose name or label is in a text, each with its range or values."""

    def is_mentioned(*names: str | None) -> bool:
        return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE) for name in names if name)

    criteria = [each for each in Problem.in_detail(problem).criteria if is_mentioned(each.name, each.label)]
    tastes, numbers = {c.name for c in criteria if not c.range}, [c for c in criteria if c.range]
    names = [
        name
        for name, values in problem.attributes.items()
        if (name in tastes or is_mentioned(name, problem.labels.get(name)))
        and all(name != each.name for each in numbers)
        and not all(isinstance(value, bool) for value in values)
    ]
    found: list[Criterion | Attribute] = [*numbers, *(attribute_of(problem, name, 0, PAGE) for name in names)]
    return found[:FEW_VALUES]


def question_ids(problem: ProblemView, question: responses.QuestionView) -> list[str]:
    """Returns the ids of a question's options. A model's own ids are too long to copy, so they become q1a, q1b..."""
    if problem.is_model:
        return [question.id + letter for letter in ascii_lowercase[: len(question.options)]]
    return [option.id for option in question.options]


def options_of(options: Iterable[OptionView], ids: Iterable[str], lines: Sequence[Line]) -> list[Option]:
    """Returns options that are side by side in `lines`, each with its own values."""
    return [
        Option(id=id, title=option.title, link=option.link, values=values_of(lines, at))
        for at, (option, id) in enumerate(zip(options, ids, strict=True))
    ]


def values_of(lines: Iterable[Line], at: int) -> dict[str, Value | None]:
    """Returns one option's column of a comparison, by label."""
    values: dict[str, Value | None] = {}
    for line in lines:
        if line.label_key:  # only a part of the price
            continue
        value = line.value_labels[at] if line.value_labels and line.value_labels[at] else line.values[at]
        value = "none" if line.parts and value is False else with_unit(value, line.unit)
        detail = line.details[at] if line.details else None
        key = f"{line.label} ({line.name})" if line.label in values else line.label
        values[key] = f"{value} ({detail})" if detail else value
    return values


def with_unit(value: Any, unit: str | None) -> Value | None:
    """Returns a number with its unit, or a text cut to a length that suits a reply."""
    if isinstance(value, str):
        return value if len(value) <= LONGEST_TEXT else f"{value[:LONGEST_TEXT]}…"
    return f"{value:.12g} {unit}" if unit and value is not None else value


def statements_of(state: State) -> list[Statement]:
    """Returns what the person has said outright."""
    return [_statement(said) for said in state.statements if said.kind != "answer"]


def _statement(said: responses.SaidView) -> Statement:
    is_ignored = said.kind == "favourite" and said.value is None
    return Statement(kind=said.kind, about=said.about, value="does not matter" if is_ignored else said.value)


def _undone(problem: ProblemView, state: State) -> Statement | None:
    if (said := state.undone) is None:
        return None
    if said.kind == "answer":  # its value is a position, which an assistant never sees
        return Statement(kind=said.kind, about=said.about)
    if said.kind == "option to consider" and problem.is_model:
        return Statement(kind=said.kind, about="a build or plan")
    return _statement(said)


def _next_step(problem: ProblemView, state: State) -> str:
    if state.recommendation is None:
        return "The shop's options have changed, and none meets the requirements. Ask which one to undo."
    if not problem.criteria and state.question is None:
        return "There are no criteria to ask about. Configure with browse_parts and pick_part."
    if state.question is None:
        return f"{STOPPED.get(state.stop_reason or '', 'The questions are over.')} Call get_recommendation."
    if state.question.purpose == "again":
        return "An earlier answer may have been a slip, so this is asked again. Pass the reply to answer_question."
    openers = "Ask about the openers first, if the person has not covered them. " * bool(
        state.openers and not state.answers
    )
    return f"{openers}Show the person the question, and pass their reply to answer_question."


def _round_up(number: float) -> float:
    """Rounds to three digits, upwards so that a bound stays true."""
    return float(Context(prec=3, rounding=ROUND_CEILING).create_decimal(repr(float(number))))


def _labels(parts: Iterable[PartName]) -> str:
    return ", ".join(part.label for part in parts if part.label) or "none"


def _unless(text: str | None, same: str) -> str | None:
    return None if text == same else text


def _same(value: object, default: object) -> bool:
    return type(value) is type(default) and value == default  # in Python, 1 == True
