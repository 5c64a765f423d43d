"""Criteria as the user states them, before any scale is fixed."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from regretopt.errors import InputError, listing, located
from regretopt.model.names import Names, fold, label, level_indices
from regretopt.model.rules import syntax
from regretopt.model.rules.binding import read_expression
from regretopt.model.terms import Linear, Value, Variable


@dataclass(frozen=True)
class Criterion:
    name: str
    prefer: Literal["high", "low", "any", "ideal"] = "high"
    order: tuple[Value, ...] | None = None
    breaks: tuple[float, ...] | None = None
    value: str | None = None
    weight: tuple[float, float] | None = None
    range: tuple[float, float] | None = None
    label: str | None = None
    unit: str | None = None
    money: bool = False
    shape: Literal["curved", "straight"] | None = None

    is_personal: ClassVar[bool] = False
    """Whether one person added it, and the instance knows nothing of it."""

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def sources(self) -> list[str]:
        """The columns, attributes or properties that it reads."""
        return syntax.names_in(self.value) if self.value else [self.name]

    @property
    def expression(self) -> str:
        """How a rule refers to it."""
        return f"({self.value})" if self.value else syntax.written_name(self.name)

    def quantity(self, names: Names) -> Linear:
        """Its raw value: the column, the expression, or the level's place in `order` from 0 to 1."""
        with located(f"criteria.{self.name}"):
            if self.value is not None:
                return read_expression(self.value, names, self.unit)
            if self.order is None:
                return names.number(self.name)
            variable, steps = names.choice(self.name), len(self.order) - 1
            places = [(level_indices(variable, level), at / steps) for at, level in enumerate(self.order)]
            return Linear({(variable, index): place for indices, place in places for index in indices if place})

    def position(self, value: object) -> float | None:
        """A number as it is, and a level as its place in the order. None if it is neither."""
        if not self.order:
            return float(value) if isinstance(value, int | float) else None
        places = {fold(level): at / (len(self.order) - 1) for at, level in enumerate(self.order)}
        return places.get(fold(value)) if isinstance(value, str | int | float) else None

    def check_order_covers(self, variable: Variable, present: list[int]) -> None:
        ordered = {fold(level) for level in self.order or ()}
        if strays := [label(variable.values[at]) for at in present if fold(variable.values[at]) not in ordered]:
            raise InputError(f"criteria.{self.name}: order lacks {listing(map(repr, strays))}")
