"""The settings of an interview, which are saved with it."""

from typing import Annotated

from pydantic import Field

from regretopt import limits
from regretopt.bayes.priors import Prior
from regretopt.io.records import Stored

CUSTOM = "custom"
"""Saved in place of a user's own strategy or stop rule: a saved interview never holds code."""


class InterviewSettings(Stored):
    """The arguments of `Interview`, validated and with their defaults filled in."""

    k: Annotated[int, Field(ge=2, le=limits.SET_SIZE)]
    seed: Annotated[int, Field(ge=0)]
    strategy: str
    stop: tuple[str, ...] = ("default",)
    curved: tuple[str, ...] = ()
    """The criteria whose values may bend. An interview keeps the model that it began with."""
    prior: Prior
    context: dict[str, bool | float | str]
    response: str | None
    tolerance: Annotated[float, Field(ge=0)] | None
    mistakes: Annotated[int, Field(ge=0, le=limits.MISTAKES)]
    tie_margin: Annotated[float, Field(gt=0)]
    max_questions: Annotated[int, Field(ge=0, le=limits.QUESTIONS)] | None
    time_budget: Annotated[float, Field(ge=0)] | None
