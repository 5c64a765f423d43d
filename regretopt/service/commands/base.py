"""What all commands share: their base classes, and the limits on what a client may send."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StrictBool, model_validator

from regretopt.errors import unknown
from regretopt.explain.phrases import levels_in_order
from regretopt.interview.interview import Interview
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold, label
from regretopt.model.rules import syntax
from regretopt.model.rules.binding import value_rule
from regretopt.model.rules.condition import Operator
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.responses import State
from regretopt.service.storage.interviews import StoredInterview

MOST_OPTIONS, MOST_RULES, MOST_LISTED = 6, 50, 50

Result = TypeVar("Result")
Text = Annotated[str, Field(max_length=500)]
SearchText = Annotated[str, Field(max_length=100)]
Value = StrictBool | int | float | Text
Offset = Annotated[int, Field(ge=0)]
PageSize = Annotated[int, Field(ge=1, le=MOST_LISTED)]
OptionId = Annotated[str, Field(max_length=10_000)]
"""It may be long, since a configuration's id spells out its parts."""


class Body(BaseModel):
    """Anything that a client sends."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Command(Body, Generic[Result]):
    """A request on one interview, which `Service.execute` carries out."""

    metric: ClassVar[str]
    """The command's `step` label in the metrics."""

    def apply(self, public: PublicProblemView, interview: Interview) -> None:
        """Changes the interview. A command that only reads leaves this as it is."""

    @abstractmethod
    def result(self, stored: StoredInterview) -> Result:
        """Returns the response, once any change is stored."""


class StateCommand(Command[State]):
    """A command whose response is the interview's state."""

    def result(self, stored: StoredInterview) -> State:
        return State.of(stored)


class GetState(StateCommand):
    """Returns the state, and changes nothing."""

    metric = "state"


class Requirement(Body):
    """A rule, or a name to compare with a value."""

    rule: Text | None = None
    name: Text | None = None
    operator: Operator = "=="
    value: Value = True

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.rule is None) == (self.name is None):
            raise ValueError("give either rule, or name and value")
        return self

    def text(self, public: PublicProblemView) -> str:
        """Returns the requirement in the rule language."""
        if self.name is None:
            return str(self.rule)
        if (
            self.operator == ">="
            and isinstance(self.value, str)
            and (order := levels_in_order(public.problem, self.name))
        ):
            if fold(self.value) not in (folded := list(map(fold, order))):
                raise unknown(f"level of {self.name}", self.value, map(label, order))
            levels = (syntax.quote(label(level)) for level in order[folded.index(fold(self.value)) :])
            return f"{syntax.written_name(self.name)} in [{', '.join(levels)}]"
        return value_rule(self.name, self.operator, self.value, required_unit(public, self.name))


def required_unit(public: PublicProblemView, name: str) -> str:
    """Returns the displayed unit if a rule on this name must state it, because the column's cells mix units."""
    options = public.problem.instance.options
    is_mixed = isinstance(options, Catalog) and options.shows_numbers(name) and options.column(name).has_mixed_units
    return options.unit_of(name) if is_mixed else ""
