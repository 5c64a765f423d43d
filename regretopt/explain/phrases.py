"""Puts losses, options, rules and stated preferences into words, for the terminal and the decision report."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import ROUND_CEILING, Context

from regretopt.errors import InputError
from regretopt.explain.comparison import Line, compare_options, shown_unit, title_of
from regretopt.explain.labels import format_value, name_label, value_label
from regretopt.explain.messages import OPERATOR_WORDS, message
from regretopt.explain.plans import has_plans, summarise_plans
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold
from regretopt.model.options import Option
from regretopt.model.rules import syntax
from regretopt.model.rules.condition import Condition
from regretopt.problem import Problem


def loss(problem: Problem, value: float) -> str:
    """Formats a loss, rounded up so that a bound stays a bound."""
    value = round(value / problem.scale.unit, 7) * problem.scale.unit
    if problem.scale.relative:
        return f"{_ceiling(100 * value, 3):g}%"
    return format_value(_ceiling(value, 5))


def _ceiling(value: float, digits: int) -> float:
    return float(Context(digits, ROUND_CEILING).create_decimal(f"{value:.6g}"))


def weight(problem: Problem, value: float) -> str:
    return f"{round(100 * value, 1) + 0.0:g}%" if problem.scale.relative else f"{value:.4g}"


def money(problem: Problem, value: float) -> str:
    """Formats a loss in money, rounded up."""
    criterion = next(criterion for criterion in problem.scale.criteria if criterion.money)
    return format_value(_ceiling(value, 3), problem.unit_of(criterion) or f"in {criterion.title}")


def chance_in_words(chance: float) -> str:
    """Formats an estimated probability, which is never shown as 0% or 100%."""
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"


def line_value(line: Line, at: int) -> str:
    """Formats one option's value on a row of a comparison."""
    if line.parts and not line.parts[at]:
        return "none"
    return line.value_labels[at] or format_value(line.values[at], line.unit)


def mention(problem: Problem, option: Option) -> str | None:
    """Returns a catalog row's title, with its id if that differs, or None for an option without a title."""
    title = title_of(problem, option)
    return title if title in (None, option.id) else f"{title} (#{option.id})"


def summaries(problem: Problem, options: Sequence[Option], parts: bool = True) -> list[str]:
    """Describes each option's criteria on one line. With `parts`, one without a title also gets those that differ."""
    if has_plans(problem):
        objectives = summarise_plans(problem, options).objectives
        return [", ".join(f"{line.label} {line.texts[at]}" for line in objectives) for at in range(len(options))]
    lines, criteria = compare_options(problem, options), {fold(c.name) for c in problem.scale.criteria}
    if title_of(problem, options[0]) or not parts:
        lines = [line for line in lines if fold(line.name) in criteria] or lines
    return [", ".join(f"{line.label} {line_value(line, at)}" for line in lines) for at in range(len(options))]


def rule_in_words(problem: Problem, rule: str) -> str:
    """Describes a simple condition in words. Any other rule is shown as written, with labels for its names."""
    if (condition := Condition.parse(rule)) is None:
        return in_labels(problem, rule)
    name, value = condition.name, condition.value
    title = name_label(problem, name)
    if isinstance(value, bool) and not isinstance(problem.instance.options, Catalog):
        return title if value else message("buildWithout", part=title)
    shown = value_label(problem.instance.display, name, value)
    shown = shown or format_value(value, condition.unit or shown_unit(problem, name), digits=12)
    return f"{title} {OPERATOR_WORDS[condition.operator]} {shown}"


def in_labels(problem: Problem, rule: str) -> str:
    """Replaces the names in a rule with their labels. Text that is not a rule is returned unchanged."""
    titles = {fold(name): text for name, text in problem.instance.display.labels.items()}
    titles |= {fold(c.name): name_label(problem, c.name) for c in problem.scale.criteria if not c.value}
    with suppress(InputError):
        return renamed(rule, lambda name: titles.get(fold(name)))
    return rule


def renamed(rule: str, new_name: Callable[[str], str | None]) -> str:
    """Replaces each name in a rule for which `new_name` gives another."""
    tokens = [node.children[0] for node in syntax.parse(rule).find_data("name")]
    for start, end in sorted(((token.start_pos, token.end_pos) for token in tokens), reverse=True):  # type: ignore[union-attr]
        if name := new_name(syntax.unquote(rule[start:end])):
            rule = rule[:start] + name + rule[end:]
    return rule


def preference_in_words(problem: Problem, kind: str, about: str, value: float | str | None, unit: str | None) -> str:
    """Describes any statement but an answer, given the fields of its `Said`."""
    if kind in ("requirement", "wish"):
        return message("saidWish" if kind == "wish" else "mustHave", rule=rule_in_words(problem, about))
    if kind not in ("favourite", "enough"):
        return f"{in_labels(problem, about)} (about the weights)"
    name = name_label(problem, about)
    if value is None:
        return message("saidIgnored", name=name)
    unit = unit or next((criterion.unit for criterion in problem.scale.criteria if criterion.name == about), None)
    return message("saidEnough" if kind == "enough" else "saidFavourite", name=name, value=format_value(value, unit))
