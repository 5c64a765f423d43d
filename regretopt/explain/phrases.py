"""Puts losses, options, rules and stated preferences into words, for the terminal and the decision report."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import ROUND_CEILING, Context
from typing import Any

from regretopt.errors import InputError
from regretopt.explain.comparison import Line, compare_options, shown_unit, title_of
from regretopt.explain.labels import format_value, name_label, value_label
from regretopt.explain.messages import OPERATOR_WORDS, message
from regretopt.explain.plans import has_plans, summarise_plans
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold, level_indices
from regretopt.model.options import Option
from regretopt.model.rules import syntax
from regretopt.model.rules.clause import Clause
from regretopt.model.rules.condition import Condition
from regretopt.model.terms import Value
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


def line_price(line: Line, at: int) -> str | None:
    """Formats what a part adds to one option's price, unless it adds nothing or the row is itself an amount."""
    if line.label_key or not line.prices or not (price := line.prices[at]):
        return None
    return ("+" if price > 0 else "") + format_value(price, line.price_unit, digits=12)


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
    """Describes a rule in words, with labels for its names. Text that is not a rule is returned unchanged."""
    return _clause_in_words(problem, clause) if (clause := Clause.parse(rule)) else rule


def _clause_in_words(problem: Problem, clause: Clause) -> str:
    if clause.condition:
        return _condition_in_words(problem, clause.condition)
    if clause.kind == "name":
        return name_label(problem, str(clause.value))
    if clause.kind == "sign":
        return OPERATOR_WORDS.get(str(clause.value), str(clause.value))
    if clause.kind == "value":
        return format_value(clause.value, clause.unit, digits=12)
    parts = [_clause_in_words(problem, part) for part in clause.parts]
    if clause.kind == "formula":
        return "".join(
            text if at == 0 or parts[at - 1].endswith("(") or text in (")", ",") else f" {text}"
            for at, text in enumerate(parts)
        )
    if clause.kind in ("among", "not_among", "contains"):
        return _listing_in_words(problem, clause, parts)
    if clause.kind == "not":
        return message("ruleNot", rule=parts[0])
    parts = [
        f"({text})" if part.kind in ("all", "any", "if") else text
        for part, text in zip(clause.parts, parts, strict=True)
    ]
    if clause.kind == "if":
        return message("ruleIf", condition=parts[0], rule=parts[1])
    return (" and " if clause.kind == "all" else " or ").join(parts)


def _listing_in_words(problem: Problem, clause: Clause, parts: list[str]) -> str:
    """Describes a subject and its values. The best few levels of an ordered criterion read "at least" the worst."""
    subject, *values = clause.parts
    if subject.kind == "name" and values and all(each.kind == "value" for each in values):
        name, given = str(subject.value), {fold(each.value) for each in values if each.value is not None}
        order = levels_in_order(problem, name)
        if clause.kind == "among" and len(given) > 1 and given == set(map(fold, order[-len(given) :])):
            return _condition_in_words(problem, Condition(name, ">=", order[-len(given)]))
        parts[1:] = [_amount(problem, name, each.value, each.unit) for each in values]
    operator = {"among": "is", "not_among": "isNot", "contains": "contains"}[clause.kind]
    return f"{parts[0]} {message(operator)} {' or '.join(parts[1:]) or message('ruleNothing')}"


def levels_in_order(problem: Problem, name: str) -> list[Value]:
    """Lists the levels that options have of an ordered criterion, the worst first. Any other name has none."""
    criterion = next((each for each in problem.scale.criteria if fold(each.name) == fold(name)), None)
    if criterion is None or not criterion.order:
        return []
    variable = problem.instance.options.choice(criterion.name)
    return [level for level in criterion.order if level_indices(variable, level)]


def _condition_in_words(problem: Problem, condition: Condition) -> str:
    name, value = condition.name, condition.value
    title = name_label(problem, name)
    if isinstance(value, bool) and not isinstance(problem.instance.options, Catalog):
        return title if value else message("buildWithout", part=title)
    return f"{title} {OPERATOR_WORDS[condition.operator]} {_amount(problem, name, value, condition.unit)}"


def _amount(problem: Problem, name: str, value: Any, unit: str | None) -> str:
    shown = value_label(problem.instance.display, name, value)
    return shown or format_value(value, unit or shown_unit(problem, name), digits=12)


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
        relation = re.sub(
            r"\s*([<>]=?|[=!]=)\s*", lambda sign: f" {OPERATOR_WORDS[sign[1]]} ", in_labels(problem, about)
        )
        return f"{relation} (about the weights)"
    name = name_label(problem, about)
    if value is None:
        return message("saidIgnored", name=name)
    unit = unit or next((criterion.unit for criterion in problem.scale.criteria if criterion.name == about), None)
    return message("saidEnough" if kind == "enough" else "saidFavourite", name=name, value=format_value(value, unit))
