"""Summarises the plans of an optimisation model, as data and as HTML."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from regretopt.display import Displayed
from regretopt.explain.labels import format_value, heading_of, name_label, rounded, value_label
from regretopt.instance import Display
from regretopt.model.configurations import Model
from regretopt.model.names import families, fold
from regretopt.model.options import Option
from regretopt.problem import Problem
from regretopt.spaces.optimiser.space import OptimiserModel
from regretopt.utility.criteria import Axis, Criterion

MOST_DECISIONS, MOST_CHOSEN, MOST_AMOUNTS, MOST_CHARACTERS = 12, 12, 4, 200
SOLVER_NOISE = 1e-6
Values = Mapping[str, Sequence[Any]]
"""For each variable, its value in each option."""
TEMPLATE = """{% set width = headings | length + 2 %}<table>
<tr><th></th>{% for heading in headings %}<th>{{ heading }}</th>{% endfor %}<th>worst to best</th></tr>
{% for line in plans.objectives %}<tr><th style="text-align: left">{{ line.label }}</th>{% for text in line.texts %}
<td{% if loop.index0 in line.leaders %} style="font-weight: bold"{% endif %}>{{ text }}{% if line.shares %}
<meter value="{{ line.shares[loop.index0] | round(3) }}"></meter>{% endif %}</td>{% endfor %}
<td>{% if line.shares %}{{ line.worst }} to {{ line.best }}{% endif %}</td></tr>
{% endfor %}{% for line in plans.decisions %}{% if loop.changed(line.group) and line.group %}
<tr><th colspan="{{ width }}" style="text-align: left"><em>{{ line.group }}</em></th></tr>{% endif %}
<tr><td style="text-align: left">{{ line.label }}</td>{% for text in line.texts %}<td>{{ text }}</td>{% endfor %}
<td>{{ line.note }}</td></tr>{% endfor %}</table>
{% if plans.left_out %}<p>And {{ plans.left_out }} more: see <code>to_frame()</code>.</p>{% endif %}"""


@dataclass(frozen=True)
class ObjectiveLine:
    """How the plans do on one criterion. `values`, `texts` and `shares` have an entry for each plan."""

    name: str
    label: str
    values: tuple[Any, ...]
    texts: tuple[str, ...]
    shares: tuple[float, ...] = ()
    """From 0 at the scale's worst, or beyond it, to 1 at its best. Empty where it has no direction."""
    worst: str = ""
    best: str = ""
    leaders: tuple[int, ...] = ()
    """The options that are best on it, where they differ."""


@dataclass(frozen=True)
class DecisionLine:
    """What the plans do with one variable, or with a family of indexed variables."""

    name: str
    label: str
    group: str | None
    size: int
    differing: int
    """How many of its `size` variables differ between the options."""
    texts: tuple[str, ...]
    """The description for each plan."""
    note: str = ""
    """What the texts leave out, such as "61 of 900 differ"."""


@dataclass(frozen=True)
class PlanSummary:
    """Some plans side by side: their objectives, and then their decisions."""

    objectives: tuple[ObjectiveLine, ...]
    decisions: tuple[DecisionLine, ...]
    """Those with no group first, and then group by group."""
    left_out: int
    """How many more decisions there would be."""


def has_plans(problem: Problem) -> bool:
    """Whether the options are an optimisation model's, rather than products or their configurations."""
    model = problem.instance.options
    if not isinstance(model, Model) or model.groups:
        return False
    return isinstance(model, OptimiserModel) or bool(model.senses) or any("[" in v.name for v in model.variables)


def summarise_plans(
    problem: Problem, options: Sequence[Option], whole: bool = False, also: Collection[str] = ()
) -> PlanSummary:
    """Summarises the objectives of some plans and the decisions in which they differ.

    `whole` adds the decisions that they share, unless those are all 0. `also` names decisions to show anyway.
    """
    display, scale = problem.instance.display, problem.scale
    objectives = tuple(
        _objective_line(problem, c, axis, options) for c, axis in zip(scale.criteria, scale.axes, strict=True)
    )
    model, wanted = problem.instance.options, set(map(fold, [*display.show, *also]))
    assert isinstance(model, Model)
    unlisted = {*display.hide, *model.properties}
    criteria = {fold(criterion.name) for criterion in scale.criteria if criterion.value is None}
    names = [
        name
        for name in dict.fromkeys(name for option in options for name in option.attributes)
        if fold(name) not in criteria and (name not in unlisted or fold(name) in wanted)
    ]
    headings = heading_of(display)
    binaries = {variable.name for variable in model.variables if variable.is_boolean}
    stems = {
        name: (stem, index)
        for stem, members in families(v.name for v in model.variables if v.is_boolean or not v.values).items()
        for name, index in members.items()
    }
    lines: dict[tuple[str, str | None], dict[str, str]] = {}
    for name in names:
        stem, index = stems[name] if name in stems and fold(name) not in wanted else (name, "")
        lines.setdefault((stem, headings.get(name)), {})[name] = index
    decisions = []
    for (stem, group), members in lines.items():
        values: Values = {name: [option.attributes.get(name) for option in options] for name in members}
        differing = [name for name, own in values.items() if not all(_same(own[0], other) for other in own)]
        is_used = any(not _is_zero(value) for own in values.values() for value in own)
        if differing or (whole and is_used) or fold(stem) in wanted:
            line = DecisionLine(stem, display.labels.get(stem, stem), group, len(members), len(differing), ())
            if stem in members:
                texts = (value_label(display, stem, value) or _text(value) for value in values[stem])
                decisions.append(replace(line, texts=tuple(texts)))
            else:
                describe = _describe_binaries if binaries.issuperset(members) else _describe_amounts
                decisions.append(describe(line, values, differing, _index_labels(members, display)))
    decisions.sort(key=lambda each: (fold(each.name) not in wanted, not each.differing))
    kept, places = decisions[: MOST_DECISIONS * (1 + whole)], [None, *display.groups]
    kept.sort(key=lambda each: places.index(each.group))
    return PlanSummary(objectives, tuple(kept), len(decisions) - len(kept))


def _objective_line(problem: Problem, criterion: Criterion, axis: Axis, options: Sequence[Option]) -> ObjectiveLine:
    values = tuple(_value(problem, criterion, option) for option in options)
    title = name_label(problem, criterion.name)
    unit, places = problem.unit_of(criterion), [criterion.position(value) for value in values]
    plain = ObjectiveLine(criterion.name, title, values, tuple(format_value(value, unit) for value in values))
    positions = [place for place in places if place is not None]
    if criterion.prefer not in ("high", "low") or axis.is_constant or len(positions) < len(places):
        return plain
    worst, best = (axis.high, axis.low) if criterion.prefer == "low" else (axis.low, axis.high)
    if criterion.order:
        steps = len(criterion.order) - 1
        texts = [*plain.texts, *(format_value(criterion.order[round(end * steps)]) for end in (worst, best))]
    else:
        positions = rounded(positions, axis.high - axis.low)
        ends = rounded([worst, best], axis.high - axis.low)
        texts = [*(format_value(each, unit) for each in positions), *map(format_value, ends)]
    shares = [(position - worst) / (best - worst) for position in positions]
    return replace(
        plain,
        texts=tuple(texts[:-2]),
        shares=tuple(min(max(share, 0.0), 1.0) for share in shares),
        worst=texts[-2],
        best=texts[-1],
        leaders=tuple(at for at, share in enumerate(shares) if share == max(shares) > min(shares)),
    )


def _value(problem: Problem, criterion: Criterion, option: Option) -> Any:
    """Returns a plan's value on a criterion, or None if the model has changed too much since it was shown."""
    model = problem.instance.options
    if criterion.value is None:
        spelt = (value for name, value in option.attributes.items() if fold(name) == fold(criterion.name))
        return option.attributes[criterion.name] if criterion.name in option.attributes else next(spelt, None)
    is_known = isinstance(model, Model) and model.state_of(option.id) is not None
    return problem.raw_values(option.id)[criterion.name] if is_known else None


def _index_labels(members: Mapping[str, str], display: Display) -> dict[str, str]:
    return {name: display.labels.get(name) or (f"({at})" if "," in at else at) for name, at in members.items()}


def _describe_binaries(
    line: DecisionLine, values: Values, differing: list[str], labels: Mapping[str, str]
) -> DecisionLine:
    """Lists the variables that are 1. If they are too many, lists those that differ, or else counts them."""
    options = range(len(next(iter(values.values()))))

    def listed(names: Collection[str]) -> tuple[str, ...] | None:
        chosen = [[labels[name] for name in names if values[name][at]] for at in options]
        return tuple(", ".join(own) for own in chosen) if max(map(len, chosen)) <= MOST_CHOSEN else None

    if texts := listed(values):
        return replace(line, texts=tuple(own or "none" for own in texts))
    if differing and (texts := listed(differing)):
        shared = f"{sum(map(all, values.values())):,} shared"
        return replace(line, texts=tuple(f"{shared} + {own}" if own else shared for own in texts))
    counts = (f"{sum(bool(own[at]) for own in values.values()):,} of {line.size:,}" for at in options)
    return replace(line, texts=tuple(counts), note=_difference_note(line))


def _describe_amounts(
    line: DecisionLine, values: Values, differing: list[str], labels: Mapping[str, str]
) -> DecisionLine:
    """Lists the nonzero variables. If they are too many, lists those that differ, or else counts them."""
    options = range(len(next(iter(values.values()))))
    used = [name for name, own in values.items() if not all(map(_is_zero, own))]
    for names, note in ((used, ""), (differing, _difference_note(line))):
        if 0 < len(names) <= MOST_AMOUNTS:
            texts = (", ".join(f"{labels[name]}: {_text(values[name][at])}" for name in names) for at in options)
            return replace(line, texts=tuple(texts), note=note)
    counts = (sum(not _is_zero(own[at]) for own in values.values()) for at in options)
    out_of = "" if differing else f" of {line.size:,}"
    return replace(
        line, texts=tuple(f"{n:,}{out_of} in use" if n else "none" for n in counts), note=_difference_note(line)
    )


def _difference_note(line: DecisionLine) -> str:
    return f"{line.differing:,} of {line.size:,} differ{'s' * (line.differing == 1)}" if line.differing else ""


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, int | float) and isinstance(other, int | float) and float in (type(one), type(other)):
        return math.isclose(one, other, rel_tol=1e-9, abs_tol=SOLVER_NOISE)
    return bool(one == other)


def _is_zero(value: Any) -> bool:
    return value is None or _same(value, 0)


def _text(value: Any) -> str:
    if isinstance(value, float):
        value = 0 if _is_zero(value) else rounded([value], abs(value))[0]
    text = format_value(value)
    return text if len(text) <= MOST_CHARACTERS else text[:MOST_CHARACTERS] + "..."


def show_as_plans(holder: Displayed, problem: Problem, options: Sequence[Option], whole: bool = False) -> None:
    """Makes a question or a recommendation display this summary in a notebook, not a column for each variable."""
    if holder._table_html is None and has_plans(problem):
        object.__setattr__(holder, "_table_html", _PlansHtml(problem, options, whole))  # no part of its frozen value


@dataclass(frozen=True, eq=False)
class _PlansHtml:
    """Renders a summary only when it is shown, since that reads every variable of every plan."""

    problem: Problem
    options: Sequence[Option]
    whole: bool

    def __call__(self) -> str:
        headings = [f"options[{at}]" for at in range(len(self.options))] if len(self.options) > 1 else ["option"]
        return str(_template().render(plans=summarise_plans(self.problem, self.options, self.whole), headings=headings))

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (self(),)  # a pickled question must not carry the problem


@cache
def _template() -> Any:
    import jinja2

    return jinja2.Environment(autoescape=True).from_string(TEMPLATE)
