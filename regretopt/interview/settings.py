"""The settings of an interview, which are saved with it."""

from typing import Annotated

from pydantic import Field

from regretopt import limits
from regretopt.bayes.priors import Prior
from regretopt.io.records import Stored

CUSTOM = "custom"
"""Saved in place of a user's own strategy or stop rule: a saved interview never holds code."""
MARGINS_IN_TOLERANCE = 3
"""A bound cannot fall much below twice the margin, so the default margin is at most a third of the tolerance."""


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
    margin: Annotated[float, Field(ge=0)] = 0.0
    """By how much an option that was put first may be worse than one that follows. Earlier releases saved none."""
    margin_is_default: bool = False
    """Whether the margin was left unstated, and so shrinks if the interview goes on to a small tolerance."""
    max_questions: Annotated[int, Field(ge=0, le=limits.QUESTIONS)] | None
    time_budget: Annotated[float, Field(ge=0)] | None

    def going_on(self, tolerance: float | None, k: int | None) -> "InterviewSettings":
        """Return the settings that are in force with this tolerance and this size of question, where given."""
        shrinks = self.margin_is_default and tolerance is not None
        margin = min(self.margin, (tolerance or 0.0) / MARGINS_IN_TOLERANCE) if shrinks else self.margin
        return self.model_copy(update={"k": k or self.k, "margin": margin})
