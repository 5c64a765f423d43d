"""An option as people see it, and writing its values back into the user's model."""

from dataclasses import dataclass, field
from typing import Any

from regretopt.display import Displayed, Row, brief
from regretopt.model.front_ends import write_back

@dataclass(frozen=True, repr=False)
class Option(Displayed):
    """Something that can be recommended. It hashes, `print` shows all of it, and its frame has one row."""

    id: str
    """Names it wherever an option is asked for."""
    attributes: dict[str, Any] = field(hash=False)
    """Its values, in their original units."""

    def __str__(self) -> str:
        return f"Option(id={self.id!r}, attributes={self.attributes!r})"

    def load_into(self, model: Any) -> None:
        """Set every variable of the Pyomo model that it came from. If it does not fit, nothing is changed."""
        write_back(self.attributes, model)

    def _mention(self) -> str:
        return f"Option({brief(self.id)})"

    def _rows(self) -> list[Row]:
        heading = "id"
        while self.attributes.get(heading, self.id) != self.id:
            heading = f"option_{heading}"
        return [{heading: self.id, **self.attributes}]


def rows_of(options: tuple[Option, ...]) -> list[Row]:
    return [row for option in options for row in option._rows()]
