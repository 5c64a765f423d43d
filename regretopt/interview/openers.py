"""What is best asked outright. No number of pairs finds a brand that was never shown."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from regretopt.display import Displayed
from regretopt.interview.statements.requirements import Required
from regretopt.interview.statements.wishes import Favoured
from regretopt.interview.step import Step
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


def openers(step: Step) -> list[Opener]:
    """The budget first. Those that are settled are left out."""
    problem, found = step.base, []
    settled = {favoured.criterion for favoured in step.history.all(Favoured)} | step.history.unlimited
    rules = [required.rule for required in step.history.all(Required)]
    for criterion, axis in zip(problem.scale.criteria, problem.scale.axes, strict=True):
        if axis.is_constant or criterion.name in settled:
            continue
        named, ends = (criterion.name, criterion.title, problem.unit_of(criterion)), (tidy(axis.low), tidy(axis.high))
        if criterion.money and not is_limited(criterion, rules):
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


def is_limited(criterion: Criterion, rules: Iterable[str]) -> bool:
    """Whether the requirements already speak of it."""
    return {fold(name) for rule in rules for name in syntax.names_in(rule)}.issuperset(map(fold, criterion.sources))
