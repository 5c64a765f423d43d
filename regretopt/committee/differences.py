"""Where members disagree, in words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from regretopt.display import Displayed
from regretopt.errors import listing
from regretopt.interview.statements.wishes import Favoured
from regretopt.interview.step import Step
from regretopt.model.names import label
from regretopt.utility.criteria import Criterion

NOTABLE = 0.1
"""As a share of all that matters to a person."""


@dataclass(frozen=True, repr=False)
class Disagreement(Displayed):
    """A criterion that members weigh differently, or on which they named different favourites."""

    criterion: str
    """Its name."""
    shares: dict[str, float]
    """For each member who has said anything, its expected share of all that matters to them."""
    favourites: dict[str, float | str]
    """The favourite or ideal value of each member who named one, if they differ."""
    text: str
    """In one sentence."""


def disagreements(criteria: tuple[Criterion, ...], steps: Mapping[str, Step]) -> tuple[Disagreement, ...]:
    """The widest first. Someone who has said nothing has only the prior's opinions, and is left out."""
    heard = {name: step for name, step in steps.items() if step.history.statements}
    shares, named = (
        {name: _shares(step) for name, step in heard.items()},
        defaultdict[str, dict[str, float | str]](dict),
    )
    for name, step in heard.items():
        for said in (each.said() for each in step.model.statements if isinstance(each, Favoured)):
            if said.value is not None:
                named[said.about][name] = said.value
    found = []
    for criterion in criteria if len(heard) > 1 else ():
        own, favourites = {name: shares[name][criterion.name] for name in heard}, named[criterion.name]
        least, *_, most = sorted(own, key=own.__getitem__)
        if len(set(favourites.values())) > 1:
            liked = listing(f"{name} favours {label(value)}" for name, value in favourites.items())
            found.append(Disagreement(criterion.name, own, favourites, f"On {criterion.title}, {liked}."))
        elif own[most] - own[least] >= NOTABLE:
            text = f"{criterion.title} matters more to {most} ({own[most]:.0%}) than to {least} ({own[least]:.0%})."
            found.append(Disagreement(criterion.name, own, {}, text))
    return tuple(sorted(found, key=lambda each: min(each.shares.values()) - max(each.shares.values())))


def _shares(step: Step) -> dict[str, float]:
    scale = step.problem.scale
    effects = np.abs(scale.shares @ step.belief.posterior.sample.mean)
    if not scale.relative:
        effects *= [np.ptp(scale.curves[start].heights) for start in scale.starts]
    return {c.name: float(effect / (effects.sum() or 1)) for c, effect in zip(scale.criteria, effects, strict=True)}
