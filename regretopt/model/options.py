"""An option as users see it: an id and its attribute values."""

from dataclasses import dataclass, field
from typing import Any

from regretopt.display import Displayed, Row, brief
from regretopt.model.front_ends import write_back


@dataclass(frozen=True, repr=False)
class Option(Displayed):
    """One option that can be recommended: a catalog's row, a configuration or a model's solution.

    Options are hashable. `print` shows every attribute, and `to_frame` gives one row.
    """

    id: str
    """The identifier to pass wherever a function asks for an option."""
    attributes: dict[str, Any] = field(hash=False)
    """The value of each column, variable and property, in its original unit."""

    def __str__(self) -> str:
        return f"Option(id={self.id!r}, attributes={self.attributes!r})"

    def load_into(self, model: Any) -> None:
        """Set every variable of the Pyomo, PuLP, linopy or cvxpy model that this option came from to its value.

        If the option does not fit the model, this raises `InputError` and changes nothing.
        """
        write_back(self.attributes, model)

    def _mention(self) -> str:
        return f"Option({brief(self.id)})"

    def _rows(self) -> list[Row]:
        heading = "id"
        while self.attributes.get(heading, self.id) != self.id:
            heading = f"option_{heading}"
        return [{heading: self.id, **self.attributes}]


def rows_of(options: tuple[Option, ...]) -> list[Row]:
    """Return a table row for each option."""
    return [row for option in options for row in option._rows()]
