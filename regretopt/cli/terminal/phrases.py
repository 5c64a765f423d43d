"""Reads what a person types in the words that they see: labels for names, and values without quotes."""

import re
from collections.abc import Callable
from contextlib import suppress

from regretopt.errors import InputError, listing, unknown
from regretopt.explain.labels import attribute_names, called
from regretopt.interview.statements.requirements import Required
from regretopt.model.names import fold, label
from regretopt.model.rules import syntax
from regretopt.problem import Problem
from regretopt.utility.criteria import Criterion

COMPARISON = re.compile(r"(==|!=|<=|>=|<|>|=|is not\b|is\b|contains\b)?\s*(.*)", re.IGNORECASE | re.DOTALL)
SIGNS = {"=": "==", "is": "==", "is not": "!="}


def criterion_named(problem: Problem, name: str) -> Criterion | None:
    return next((criterion for criterion in problem.scale.criteria if criterion.name == name), None)


def _names(problem: Problem) -> dict[str, str]:
    """By each folded way to say it. A true name wins over another's label."""
    own, criteria = attribute_names(problem), problem.scale.criteria
    labels = {fold(text): name for name, text in problem.instance.display.labels.items() if name in own}
    labels |= {fold(criterion.title): criterion.name for criterion in criteria}
    return labels | {fold(name): name for name in [*own, *(criterion.name for criterion in criteria)]}


def leading_name(problem: Problem, text: str) -> tuple[str, str]:
    """The criterion or column that the text begins with, and the rest."""
    names = _names(problem)
    for end in reversed([found.end() for found in re.finditer(r"[^\s<>=!]+", text)]):
        if name := names.get(fold(text[:end].strip("`"))):
            return name, text[end:].strip()
    titles = [criterion.title for criterion in problem.scale.criteria]
    if not text.strip():
        raise InputError(f"name one of {listing(titles, 20)}")
    raise unknown("name", text.split()[0], [*titles, *problem.instance.display.show])


def name_of(problem: Problem, text: str) -> str:
    name, rest = leading_name(problem, text)
    if rest:
        raise InputError(f"type only the name, without {rest!r}")
    return name


def leading_criterion(problem: Problem, text: str) -> tuple[str, str]:
    name, rest = leading_name(problem, text)
    if criterion_named(problem, name) is None:
        titles = listing((criterion.title for criterion in problem.scale.criteria), 20)
        raise InputError(f"{name} counts only if you wish for something about it. The criteria are {titles}")
    return name, rest


def rule_of(problem: Problem, text: str) -> str:
    """A rule as it stands; or else one for a phrase such as `Dell`, `screen 14` or `brand is not HP`."""
    try:
        Required.of(text, problem)
    except InputError:
        with suppress(InputError):
            Required.of(relabelled := _relabelled(problem, text), problem)
            return relabelled
        if (rule := _bare_value(problem, text) or _comparison(problem, text)) is None:
            if re.fullmatch(r"[\w -]+", text) and fold(text) not in _names(problem):
                raise InputError(
                    f"no option shows {text!r}. Type a value that you have seen, or a name and a value;"
                    " possible and a name lists its values"
                ) from None
            raise
        return rule
    return text


def _relabelled(problem: Problem, rule: str) -> str:
    names = _names(problem)
    if part := names.get(fold(rule)):  # a label such as "400 W" does not parse as a name
        return _expression(problem, part)
    return _renamed(rule, lambda typed: (name := names.get(fold(typed))) and _expression(problem, name))


def in_labels(problem: Problem, rule: str) -> str:
    """A rule with the names that people see."""
    titles = {fold(name): text for name, text in problem.instance.display.labels.items()}
    titles |= {fold(c.name): called(problem, c.name) for c in problem.scale.criteria if not c.value}
    with suppress(InputError):  # a reason that is no rule stays as it is
        return _renamed(rule, lambda name: titles.get(fold(name)))
    return rule


def _renamed(rule: str, new_name: Callable[[str], str | None]) -> str:
    tokens = [node.children[0] for node in syntax.parse(rule).find_data("name")]
    for start, end in sorted(((token.start_pos, token.end_pos) for token in tokens), reverse=True):  # type: ignore[union-attr]
        if name := new_name(syntax.unquote(rule[start:end])):
            rule = rule[:start] + name + rule[end:]
    return rule


def _expression(problem: Problem, name: str) -> str:
    criterion = criterion_named(problem, name)
    return criterion.expression if criterion else syntax.written_name(name)


def _levels(problem: Problem, name: str) -> list[str]:
    """Empty for a number."""
    source, criterion = problem.instance.options, criterion_named(problem, name)
    is_number = not (criterion.order or criterion.prefer == "any") if criterion else source.is_numeric(name)
    return [] if is_number else [label(value) for value in source.choice(name).values]


def _bare_value(problem: Problem, text: str) -> str | None:
    """A level of a criterion, or else words that occur in what is shown."""
    value = fold(text.strip("'\""))
    criteria, shown = [criterion.name for criterion in problem.scale.criteria], problem.instance.display.show
    names = [name for name in criteria if value in map(fold, _levels(problem, name))] or [
        name for name in shown if value and any(value in fold(level) for level in _levels(problem, name))
    ]
    if len(names) > 1:
        raise InputError(f"{text!r} could be about {listing(names)}; type that name before it")
    return _compared(problem, names[0], "", text) if names else None


def _comparison(problem: Problem, text: str) -> str | None:
    try:
        name, rest = leading_name(problem, text)
    except InputError:
        return None
    found = COMPARISON.fullmatch(rest)
    if not found or not found[2] or re.search(r"[<>=]", found[2]):
        return None
    sign = (found[1] or "").lower()
    return _compared(problem, name, SIGNS.get(sign, sign), found[2])


def _compared(problem: Problem, name: str, sign: str, value: str) -> str:
    """With no sign, a value means that much or better."""
    criterion, subject = criterion_named(problem, name), _expression(problem, name)
    if not (levels := _levels(problem, name)):
        usual = {"high": ">=", "low": "<="}.get(criterion.prefer if criterion else "", "==")
        return f"{subject} {sign or usual} {value}"
    value, folded = value.strip("'\""), list(map(fold, levels))
    if not sign and criterion and criterion.order and fold(value) in (order := list(map(fold, criterion.order))):
        place = order.index(fold(value))
        good = order[: place + 1] if criterion.prefer == "low" else order[place:]
        return f"{subject} in [{', '.join(syntax.quote(level) for level in levels if fold(level) in good)}]"
    sign = sign or ("==" if criterion else "contains")
    spelt = levels[folded.index(fold(value))] if fold(value) in folded else value
    return f"{subject} {sign} {syntax.quote(spelt)}"
