"""An interview as it is saved: its settings, its scale and its events."""

from typing import Annotated, Literal

from pydantic import Field

from regretopt import limits
from regretopt.bayes.priors import Prior
from regretopt.interview.log import Event
from regretopt.space.saved_scale import SavedScale, Stored


class Settings(Stored):
    k: Annotated[int, Field(ge=2, le=limits.SET_SIZE)]
    seed: Annotated[int, Field(ge=0)]
    strategy: str
    prior: Prior
    context: dict[str, bool | float | str]
    response: str | None
    tolerance: Annotated[float, Field(ge=0)] | None
    mistakes: Annotated[int, Field(ge=0, le=limits.MISTAKES)]
    tie_margin: Annotated[float, Field(gt=0)]
    max_questions: Annotated[int, Field(ge=0, le=limits.QUESTIONS)] | None
    time_budget: Annotated[float, Field(ge=0)] | None


class Record(Stored):
    format: Literal["regretopt interview"] = "regretopt interview"
    version: int = 1
    problem: str
    settings: Settings
    scale: SavedScale
    events: list[Event]
