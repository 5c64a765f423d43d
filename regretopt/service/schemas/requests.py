"""What clients send."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, model_validator

from regretopt import limits
from regretopt.interview.log.questions import Choice
from regretopt.model.catalog import Catalog
from regretopt.model.configurations import Model
from regretopt.model.rules.binding import value_rule

MOST_OPTIONS, MOST_RULES, MOST_MISTAKES = 6, 50, 2
MOST_WISHES, MOST_LISTED = 10, 50

Text = Annotated[str, Field(max_length=500)]
Value = StrictBool | int | float | Text
OptionId = Annotated[str, Field(max_length=10_000)]
"""A configuration's spells out its parts."""
Tolerance = Annotated[float, Field(ge=0)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Requirement(Body):
    """A rule, or a name to compare with a value."""

    rule: Text | None = None
    name: Text | None = None
    operator: Literal["==", "!=", "<=", ">="] = "=="
    value: Value = True

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.rule is None) == (self.name is None):
            raise ValueError("give either rule, or name and value")
        return self

    def text(self, options: Catalog | Model) -> str:
        if self.name is None:
            return str(self.rule)
        return value_rule(self.name, self.operator, self.value, _unit(self.name, options))


class NewRequirement(Requirement):
    replace: bool = False
    """Whether it takes the place of a bound in the same direction on the same name; or, with `==`, of another `==`."""


class Undo(Body):
    revision: int | None = None
    """That of the state which the person sees."""


class Start(Body):
    problem: Text
    k: Annotated[int, Field(ge=2, le=MOST_OPTIONS)] = 2
    tolerance: Tolerance | None = None
    require: Annotated[list[Text | Requirement], Field(max_length=MOST_RULES)] | Text = []
    context: Annotated[dict[Text, Value], Field(max_length=100)] = {}
    mistakes: Annotated[int, Field(ge=0, le=MOST_MISTAKES)] = 0
    strategy: Text = "default"
    max_questions: Annotated[int, Field(ge=0, le=limits.QUESTIONS)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0


class Revision(Body):
    choice: Choice


class AnswerBody(Revision):
    question: Text


class Assumption(Body):
    relation: Text


class Continuation(Body):
    tolerance: Tolerance = 0


class Named(Body):
    name: Text
    """A criterion's, or that of its line."""


class Enough(Named):
    value: Value
    """A level, or a number in the displayed unit."""


class Settlement(Named):
    value: Value | None
    """Null is no budget, or that the criterion does not matter."""


class Consideration(Body):
    option: OptionId


class Critique(Consideration):
    name: Text
    """A criterion, or any number that is shown."""
    direction: Literal["more", "less"]


class Search(Body):
    q: Annotated[str, Field(max_length=100)] = ""
    size: Annotated[int, Field(ge=1, le=MOST_LISTED)] = 10
    offset: Annotated[int, Field(ge=0)] = 0
    excluded: bool = False
    """Whether to include options that the person's requirements or answers have ruled out."""


class PartialChoice(Body):
    values: Annotated[dict[Text, Value], Field(max_length=200)]

    def choice(self, options: Catalog | Model) -> str | dict[str, Value]:
        """The values as they are, unless one needs its unit."""
        if not any(_unit(name, options) for name in self.values):
            return self.values
        return " and ".join(value_rule(name, "==", value, _unit(name, options)) for name, value in self.values.items())


def _unit(name: str, options: Catalog | Model) -> str:
    """A number is in the unit that the API displays. A rule must say so where the cells have several."""
    needs_unit = isinstance(options, Catalog) and options.shows_numbers(name) and options.column(name).has_mixed_units
    return options.unit_of(name) if needs_unit else ""
