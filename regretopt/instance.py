"""`Instance`: the options, rules, criteria and display settings that an instance file describes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from regretopt.model.catalog import Catalog
from regretopt.model.configurations import Model
from regretopt.model.orders import Orders
from regretopt.model.terms import Constraint, Linear
from regretopt.utility.criteria import Criterion, Quantities


@dataclass(frozen=True)
class Display:
    """How options are shown to customers, besides their criteria."""

    title: str | None = None
    image: str | None = None
    link: str | None = None
    show: tuple[str, ...] = ()
    hide: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Instance:
    """A problem as its author stated it, before any scale is computed."""

    name: str
    options: Catalog | Model
    rules: tuple[Constraint, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    relative: bool = True
    """Whether each criterion is scaled from 0 to 1, with weights that sum to 1."""
    known: tuple[str, ...] = ()
    """Linear constraints on the weights, as text."""
    display: Display = field(default_factory=Display)
    orders: Orders | None = None

    @cached_property
    def quantities(self) -> Quantities:
        return Quantities(self.options)

    @property
    def numbers(self) -> dict[str, Linear]:
        """The expression for the raw value of each criterion, except those with `prefer = "any"`."""
        return {c.name: self.quantities.number(c) for c in self.criteria if c.prefer != "any"}

    @property
    def stated_units(self) -> dict[str, str]:
        """The units that the criteria give to a model's numbers, which have none of their own."""
        is_model = isinstance(self.options, Model)
        return {c.name: c.unit for c in self.criteria if is_model and c.unit and not c.value}
