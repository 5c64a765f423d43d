"""What is best asked outright. No number of pairs finds a brand that was never shown."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from regretopt.display import Displayed
from regretopt.interview.log.preferences import Favoured
from regretopt.interview.log.requirements import Required
from regretopt.interview.state import InterviewState
from regretopt.model.configurations import tidy
from regretopt.model.names import fold
from regretopt.model.rules import syntax
from regretopt.utility.criteria import Criterion


@dataclass(frozen=True, repr=False)
class Opener(Displayed):
    """A question to ask before any pair. Answer it with `Interview.settle`."""

    kind: Literal["budget", "favourite", "ideal"]
    """The most that they will pay, the level of a taste that they like best, or their best value."""
    name: str
    """The criterion."""
    label: str
    """What to call it."""
    unit: str | None
    """Of `range` and of numeric `choices`."""
    range: tuple[float, float] | None
    """The least and greatest value; None for a taste."""
    choices: tuple[str | float, ...]
    """Levels, the commonest first; or typical values, rising."""


def openers(step: InterviewState) -> list[Opener]:
    """The budget first. Those that are settled are left out."""
    problem, found = step.base, []
    settled = {favoured.criterion for favoured in step.history.all(Favoured)} | step.history.unlimited
    rules = [required.rule for required in step.history.all(Required)]
    for criterion, axis in zip(problem.scale.criteria, problem.scale.axes, strict=True):
        if axis.is_constant or criterion.name in settled:
            continue
        named, ends = (criterion.name, criterion.title, problem.unit_of(criterion)), (tidy(axis.low), tidy(axis.high))
        if criterion.money and not _has_ceiling(criterion, rules):
            found.append(Opener("budget", *named, ends, ()))
        elif criterion.prefer == "ideal":
            found.append(Opener("ideal", *named, ends, tuple(map(tidy, axis.knots))))
        elif criterion.prefer == "any":
            with step.budget.stage(0.3) as deadline:
                left = set(map(fold, problem.values_in(step.offer.space, criterion.name, deadline)))
            ranked = [(axis.levels or ())[at] for at in np.argsort(-np.array(axis.level_shares), kind="stable")]
            if len(levels := tuple(level for level in ranked if fold(level) in left) or tuple(ranked)) > 1:
                found.append(Opener("favourite", *named, None, levels))
    return sorted(found, key=lambda opener: opener.kind != "budget")


def _has_ceiling(criterion: Criterion, rules: Iterable[str]) -> bool:
    """Whether the requirements already bound it from above."""
    return {name for rule in rules for name in _capped(syntax.parse(rule))}.issuperset(map(fold, criterion.sources))


def _capped(node: syntax.Node, holds: bool = True) -> set[str]:
    """The names that a condition, or without `holds` its negation, puts on the lesser side of a comparison."""
    parts = [child for child in node.children if not isinstance(child, str)]
    match node.data:
        case "negated":
            return _capped(parts[0], not holds)
        case "among" | "not_among" if holds == (node.data == "among"):
            return _names(parts[0])
        case "conjunction" | "disjunction":
            found = [_capped(part, holds) for part in parts]
        case "comparison":
            found = []
            for left, sign, right in zip(parts, node.children[1::2], parts[1:], strict=False):
                sides = {"<": [left], ">": [right], "=": [left, right], "!": []}[str(sign)[0]]
                found.append({name for side in (left, right) if (side in sides) == holds for name in _names(side)})
        case _:
            return set()
    return set.intersection(*found) if holds == (node.data == "disjunction") else set.union(*found)


def _names(node: syntax.Node) -> set[str]:
    return {fold(syntax.unquote(name.children[0])) for name in node.find_data("name")}
