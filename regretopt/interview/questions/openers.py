"""The opening questions, which ask outright for a budget, favourites and ideal values that pairs would find slowly."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from regretopt.deadline import Share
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
    """What is asked: the most that they will pay, their favourite level of a taste, or their ideal value."""
    name: str
    """The name of the criterion."""
    label: str
    """The criterion's label."""
    unit: str | None
    """The unit of `range` and of numeric `choices`."""
    range: tuple[float, float] | None
    """The least and greatest value; None for a taste."""
    choices: tuple[str | float, ...]
    """Suggested answers: levels with the commonest first, or typical values in rising order."""


def openers(state: InterviewState) -> list[Opener]:
    """Lists the opening questions that are not yet settled, the budget first."""
    problem, found = state.base, []
    settled = {favoured.criterion for favoured in state.history.all(Favoured)} | state.history.unlimited
    rules = [required.rule for required in state.history.all(Required)]
    for criterion, axis in zip(problem.scale.criteria, problem.scale.axes, strict=True):
        if axis.is_constant or criterion.name in settled:
            continue
        named, ends = (criterion.name, criterion.title, problem.unit_of(criterion)), (tidy(axis.low), tidy(axis.high))
        if criterion.money and not _has_ceiling(criterion, rules):
            found.append(Opener("budget", *named, ends, ()))
        elif criterion.prefer == "ideal":
            found.append(Opener("ideal", *named, ends, tuple(map(tidy, axis.knots))))
        elif criterion.prefer == "any":
            with state.budget.stage(Share.OPENER_LEVELS) as deadline:
                left = set(map(fold, problem.values_in(state.feasible.space, criterion.name, deadline)))
            ranked = [(axis.levels or ())[at] for at in np.argsort(-np.array(axis.level_shares), kind="stable")]
            if len(levels := tuple(level for level in ranked if fold(level) in left) or tuple(ranked)) > 1:
                found.append(Opener("favourite", *named, None, levels))
    return sorted(found, key=lambda opener: opener.kind != "budget")


def _has_ceiling(criterion: Criterion, rules: Iterable[str]) -> bool:
    """Whether the requirements already bound the criterion from above."""
    return {name for rule in rules for name in _capped(syntax.parse(rule))}.issuperset(map(fold, criterion.sources))


def _capped(node: syntax.Node, holds: bool = True) -> set[str]:
    """Returns the names that a condition bounds from above, or that its negation does if `holds` is false."""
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
