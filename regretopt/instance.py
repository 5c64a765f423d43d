"""Everything that an instance file says."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from regretopt.model.catalog import Catalog
from regretopt.model.configurations import Model
from regretopt.model.terms import Constraint, Linear
from regretopt.utility.criteria import Criterion, Quantities


@dataclass(frozen=True)
class Display:
    """What customers see besides the criteria."""

    title: str | None = None
    image: str | None = None
    link: str | None = None
    show: tuple[str, ...] = ()
    hide: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Instance:
    name: str
    options: Catalog | Model
    rules: tuple[Constraint, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    relative: bool = True
    known: tuple[str, ...] = ()
    display: Display = field(default_factory=Display)

    @cached_property
    def quantities(self) -> Quantities:
        return Quantities(self.options)

    @property
    def numbers(self) -> dict[str, Linear]:
        """The raw value of each criterion that has one."""
        return {c.name: self.quantities.number(c) for c in self.criteria if c.prefer != "any"}

    @property
    def stated_units(self) -> dict[str, str]:
        """A model's numbers have no units but those that its criteria state."""
        is_model = isinstance(self.options, Model)
        return {c.name: c.unit for c in self.criteria if is_model and c.unit and not c.value}
